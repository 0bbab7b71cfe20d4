/* Fuzzes the fast path for PNG, without the libvips that takes over when it declines. */
#include "bake/image/reader.h"
#include "fuzz/fuzz.h"
#include "texture/png_files.h"

#include <png.h>
#include <zlib.h>

void fuzz_make_seeds(void) {
    for (int kind = 0; kind < PNG_KINDS; kind++) {
        picture texels;
        blob file = read_file(write_noise_png(kind, PNG_ALL_FILTERS, 5, 6, &texels));
        fuzz_seed(file.bytes, file.size);
    }
}

/* Otherwise nearly every mutation would stop at a chunk's CRC. A chunk is a length, a name, its data and the CRC.
 */
static void repair_checksums(uint8_t *bytes, size_t size) {
    for (size_t at = 8; at + 12 <= size;) {
        size_t length = png_get_uint_32(bytes + at);
        if (length > size - at - 12)
            return;
        png_save_uint_32(bytes + at + 8 + length, (uint32_t)crc32(0, bytes + at + 4, (uInt)length + 4));
        at += 12 + length;
    }
}

void fuzz_input(const uint8_t *bytes, size_t size) {
    if (!weir_png_reader.recognise(bytes, size))
        return;
    uint8_t *file = malloc(size);
    repair_checksums(memcpy(file, bytes, size), size);
    weir_heap heap = {0};
    weir_decoder decoder = {
        .reading.simd = weir_simd_resolve(size % 4), .file = {file, size}, .memory.heap = &heap};
    weir_error error;
    weir_status status = weir_png_reader.open(&decoder, &error);
    uint32_t *row = status == WEIR_OK ? malloc(decoder.facts.width * sizeof *row) : NULL;
    for (uint32_t y = 0; status == WEIR_OK && y < decoder.facts.height; y++)
        status = weir_png_reader.read(&decoder, (weir_rows){y, 1, row, 0, NULL}, &error);
    weir_png_reader.close(decoder.state);
    weir_scope_free(&decoder.memory);
    free(row);
    free(file);
}
