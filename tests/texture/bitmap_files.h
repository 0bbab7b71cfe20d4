/* Writes small BMP, TGA, EXR and Radiance files byte by byte, from their specifications. */
#ifndef WEIR_TEST_BITMAP_FILES_H
#define WEIR_TEST_BITMAP_FILES_H

#include "support/files.h"

#define BYTES(...) ((blob){(uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__})})

/* The palette of both formats. */
static const uint32_t BITMAP_PALETTE[4] = {0xff102030, 0xff0000ff, 0xff00ff00, 0xffff0000};

typedef struct bmp_file {
    uint32_t version; /* the size of the info header */
    int32_t width, height;
    uint16_t bits;
    uint32_t compression;
    blob pixels;
    uint32_t masks[4];
    blob profile;
} bmp_file;

blob bmp_generate(bmp_file desc);

/* One row. */
typedef struct tga_file {
    uint8_t type, width, bits, descriptor;
    blob pixels;
    uint8_t map_bits;   /* 24 or 32, for a colour map that starts at index 2, with alpha 0x80 */
    bool has_extension; /* which holds: */
    uint8_t attributes_type;
} tga_file;

blob tga_generate(tga_file desc);

/* Eight by eight uncompressed half floats, with one value in each channel. */
typedef struct exr_file_part {
    const char *name;
    struct {
        const char *name; /* in alphabetical order */
        uint16_t half;
    } channels[12];
} exr_file_part;

enum { HALF_ONE = 0x3c00, HALF_HALF = 0x3800, HALF_SRGB_128 = 0x32e8 };

blob exr_generate(const exr_file_part *parts, uint32_t count, uint8_t compression);

/* `size` is the last line of the header, such as "-Y 2 +X 3". */
blob radiance_generate(const char *size, blob scanlines);

#endif
