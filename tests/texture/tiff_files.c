/* Packs samples into strips and tiles, and sets their tags. */
#include "texture/tiff_files.h"

#include "base/common.h"

#include <math.h>

/* IEEE 754's binary16, or TIFF's 24 bits, rounded down. */
static uint64_t small_float(double value, int exponent_bits, int fraction_bits) {
    int exponent;
    double fraction = frexp(fabs(value), &exponent) * 2 - 1;
    uint64_t biased = (uint64_t)(exponent + (1 << (exponent_bits - 1)) - 2) | (uint64_t)(value < 0)
                                                                                  << exponent_bits;
    return value != 0 ? biased << fraction_bits | (uint64_t)ldexp(fraction, fraction_bits) : 0;
}

static void put_sample(const tiff_file *desc, uint8_t *row, size_t index, double value) {
    uint64_t stored = 0;
    if (desc->type != SAMPLEFORMAT_IEEEFP)
        stored = (uint64_t)(int64_t)value;
    else if (desc->bits == 64)
        memcpy(&stored, &value, 8);
    else if (desc->bits == 32)
        memcpy(&stored, &(float){(float)value}, 4);
    else
        stored = desc->bits == 16 ? small_float(value, 5, 10) : small_float(value, 7, 16);
    if (desc->bits % 8 == 0)
        memcpy(row + index * desc->bits / 8, &stored, desc->bits / 8);
    for (size_t i = 0, at = index * desc->bits; desc->bits % 8 && i < desc->bits; i++, at++)
        row[at / 8] |= (uint8_t)((stored >> (desc->bits - 1 - i) & 1) << (7 - at % 8));
}

static void write_block(TIFF *tiff, const tiff_file *desc, uint32_t left, uint32_t top, uint16_t plane) {
    uint32_t width = WEIR_OR(desc->tile, desc->width), samples = desc->planar ? 1 : desc->samples;
    uint32_t height = WEIR_OR(desc->tile, WEIR_MIN(desc->strip, desc->height - top));
    size_t row_bytes = weir_divide_up((uint64_t)width * samples * desc->bits, 8);
    uint8_t *block = calloc(height, row_bytes);
    assert_non_null(block);
    for (uint32_t y = top; y < top + height; y++) {
        for (uint32_t i = 0; i < width * samples; i++) {
            uint32_t x = left + i / samples, sample = plane + i % samples;
            const double *values = x < TIFF_HOLE && y < TIFF_HOLE ? desc->hole : desc->rest;
            put_sample(desc, block + (y - top) * row_bytes, i,
                       desc->paint ? desc->paint(x, y, sample) : values[sample]);
        }
    }
    tmsize_t size = (tmsize_t)(height * row_bytes);
    if (desc->tile)
        assert_true(TIFFWriteEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), block, size) > 0);
    else
        assert_true(TIFFWriteEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), block, size) > 0);
    free(block);
}

static void set_text(TIFF *tiff, uint32_t tag, const char *value) {
    TIFFFieldInfo field = {tag, TIFF_VARIABLE, TIFF_VARIABLE, TIFF_ASCII, FIELD_CUSTOM, true, false, "GDAL"};
    if (value && TIFFMergeFieldInfo(tiff, &field, 1) == 0)
        TIFFSetField(tiff, tag, value);
}

static void set_color_tags(TIFF *tiff, const tiff_file *desc) {
    uint16_t extra[8], count = 0;
    for (; desc->extra && desc->extra[count]; count++)
        extra[count] = (uint16_t)(desc->extra[count] - '0');
    if (count)
        TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, count, extra);
    static const uint16_t red[256] = {0, UINT16_MAX}, none[256];
    if (desc->photometric == PHOTOMETRIC_PALETTE)
        TIFFSetField(tiff, TIFFTAG_COLORMAP, red, none, none);
    if (desc->photometric == PHOTOMETRIC_YCBCR && desc->compression == COMPRESSION_JPEG)
        TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    else if (desc->photometric == PHOTOMETRIC_YCBCR) /* two samples of luma, and then one of each chroma */
        TIFFSetField(tiff, TIFFTAG_YCBCRSUBSAMPLING, 2, 1);
    if (desc->profile.size)
        TIFFSetField(tiff, TIFFTAG_ICCPROFILE, (uint32_t)desc->profile.size, desc->profile.bytes);
    set_text(tiff, TIFFTAG_GDAL_NODATA, desc->nodata);
    set_text(tiff, TIFFTAG_GDAL_METADATA, desc->metadata);
}

static void write_directory(TIFF *tiff, tiff_file desc, uint32_t subfile_type) {
    desc.bits = WEIR_OR(desc.bits, 8);
    desc.strip = desc.tile ? 0 : WEIR_OR(desc.strip, desc.height);
    const uint32_t tags[][2] = {{TIFFTAG_SUBFILETYPE, subfile_type},
                                {TIFFTAG_IMAGEWIDTH, desc.width},
                                {TIFFTAG_IMAGELENGTH, desc.height},
                                {TIFFTAG_BITSPERSAMPLE, desc.bits},
                                {TIFFTAG_SAMPLESPERPIXEL, desc.samples},
                                {TIFFTAG_SAMPLEFORMAT, desc.type},
                                {TIFFTAG_PLANARCONFIG, desc.planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG},
                                {TIFFTAG_COMPRESSION, desc.compression},
                                {TIFFTAG_ORIENTATION, desc.orientation},
                                {TIFFTAG_TILEWIDTH, desc.tile},
                                {TIFFTAG_TILELENGTH, desc.tile},
                                {TIFFTAG_ROWSPERSTRIP, desc.strip}};
    for (size_t i = 0; i < WEIR_COUNT(tags); i++)
        assert_true(!tags[i][1] || TIFFSetField(tiff, tags[i][0], tags[i][1]));
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, desc.photometric);
    set_color_tags(tiff, &desc);
    if (desc.photometric == PHOTOMETRIC_YCBCR && desc.compression != COMPRESSION_JPEG) {
        desc.width /= 2;
        desc.samples = 4;
    }
    uint16_t planes = desc.planar ? desc.samples : 1;
    for (uint16_t plane = 0; plane < planes; plane++)
        for (uint32_t top = 0; top < desc.height; top += desc.tile + desc.strip)
            for (uint32_t left = 0; left < desc.width; left += WEIR_OR(desc.tile, desc.width))
                if (!desc.sparse || left || top)
                    write_block(tiff, &desc, left, top, plane);
    assert_true(TIFFWriteDirectory(tiff));
}

blob tiff_generate(tiff_file desc) {
    const char *path = scratch("generated.tif");
    TIFF *tiff = TIFFOpen(path, WEIR_OR(desc.mode, "w"));
    assert_non_null(tiff);
    desc.width = WEIR_OR(desc.width, 48);
    desc.height = WEIR_OR(desc.height, 40);
    write_directory(tiff, desc, 0);
    tiff_file mask = {PHOTOMETRIC_MASK,
                      1,
                      (uint16_t)desc.mask_bits,
                      .compression = COMPRESSION_ADOBE_DEFLATE,
                      .width = desc.width,
                      .height = desc.height,
                      .tile = TIFF_HOLE,
                      .sparse = desc.sparse,
                      .rest = {(1 << desc.mask_bits) - 1}};
    tiff_file small = {PHOTOMETRIC_MINISBLACK, 1, .width = 3, .height = 3};
    if (desc.mask_bits || desc.later_pages)
        write_directory(tiff, small, FILETYPE_REDUCEDIMAGE);
    if (desc.mask_bits) {
        write_directory(tiff, mask, FILETYPE_MASK);
        write_directory(tiff, small, FILETYPE_REDUCEDIMAGE | FILETYPE_MASK);
    }
    for (uint32_t page = 0; page < desc.later_pages; page++)
        write_directory(tiff, small, FILETYPE_PAGE);
    TIFFClose(tiff);
    return read_file(path);
}
