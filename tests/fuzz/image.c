/* Fuzzes the readers of BMP, TGA, TIFF, JPEG and Radiance, EXR's headers, and the conversion of their samples. */
#include "bake/image/reader.h"
#include "fuzz/fuzz.h"
#include "texture/bitmap_files.h"
#include "texture/jpeg_files.h"
#include "texture/tiff_files.h"

#include <vips/vips.h>

void fuzz_make_seeds(void) {
    assert_false(VIPS_INIT("fuzz"));
    static const exr_file_part parts[] = {{"a", {{"Y", HALF_ONE}}}, {"b", {{"C.A", HALF_HALF}, {"C.R", HALF_ONE}}}};
    const blob seeds[] = {
        bmp_generate((bmp_file){40, 3, 3, 8, 1, .pixels = BYTES(0, 3, 1, 2, 3, 0, 0, 0, 0, 2, 1, 1, 9, 2, 0, 1)}),
        bmp_generate((bmp_file){12, 3, 1, 4, .pixels = BYTES(0x12, 0x30, 0, 0)}),
        bmp_generate((bmp_file){124, 2, -1, 16, 3, BYTES(1, 2, 3, 4), {0xf00, 0xf0, 0xf, 0xf000}, BYTES(1, 2)}),
        tga_generate((tga_file){9, 4, 8, 0, BYTES(0x81, 3, 1, 5, 0), .map_bits = 32}),
        tga_generate((tga_file){2, 2, 16, 1, BYTES(1, 2, 3, 255), .has_extension = true, 4}),
        tiff_generate((tiff_file){PHOTOMETRIC_RGB, 5, 16, SAMPLEFORMAT_IEEEFP, COMPRESSION_PACKBITS, 6, 20, 9, "w8",
                                  "01", .tile = 16, .planar = true, .sparse = true, .mask_bits = 1, .nodata = "0"}),
        tiff_generate(
            (tiff_file){PHOTOMETRIC_PALETTE, 1, 2, .width = 9, 9, .strip = 4, .later_pages = 1, .nodata = "7"}),
        tiff_generate((tiff_file){PHOTOMETRIC_MINISBLACK, 4, 12, .width = 5, 3, .extra = "002",
                                  .metadata = "<Item sample=\"1\" role=\"colorinterp\">Alpha</Item>"}),
        tiff_generate((tiff_file){PHOTOMETRIC_YCBCR, 3, .width = 6, 4, .strip = 2}),
        tiff_generate(
            (tiff_file){PHOTOMETRIC_YCBCR, 3, .compression = COMPRESSION_JPEG, .width = 9, 9, .tile = 16}),
        exr_generate(parts, 2, 0),
        radiance_generate("+X 2 -Y 8",
                          BYTES(2, 2, 0, 8, 1, 5, 135, 0, 136, 0, 136, 7, 136, 130, 3, 4, 5, 128, 1, 1, 1, 7)),
        jpeg_generate()};
    for (size_t i = 0; i < WEIR_COUNT(seeds); i++)
        fuzz_seed(seeds[i].bytes, seeds[i].size);
}

void fuzz_input(const uint8_t *bytes, size_t size) {
    enum { MAX_TEXELS = 1 << 16, MAX_BYTES = 1 << 24 };
    if (weir_libvips_reader.recognise(bytes, size))
        return;
    weir_heap heap = {.cap = MAX_BYTES};
    weir_read_options reading = {{.bytes = bytes, .size = size},
                                 &heap,
                                 weir_simd_resolve(size % 4),
                                 .upright = true,
                                 .profile = true,
                                 .color = true,
                                 .floats = size / 4 % 2};
    weir_decoder decoder;
    weir_error error;
    const weir_image_facts *facts = &decoder.facts;
    /* A bake refuses what needs more memory than it has. Past the headers of an EXR, and in libvips, the parsing is
     * not Weir's. */
    bool read = weir_decoder_open(&reading, &decoder, &error) == WEIR_OK && facts->extra_bytes < MAX_BYTES &&
                (uint64_t)facts->width * facts->height <= MAX_TEXELS && decoder.reader != &weir_libvips_reader &&
                decoder.reader != &weir_exr_reader;
    uint32_t *row = read ? malloc(facts->width * weir_texel_words(&reading) * sizeof *row) : NULL;
    for (uint32_t y = 0; read && y < facts->height; y++)
        read = weir_decoder_read(&decoder, (weir_rows){y, 1, row, 0, NULL}, &error) == WEIR_OK;
    free(row);
    weir_decoder_close(&decoder);
    assert_int_equal(heap.used, 0);
}
