/* The formats that a container can hold, by their numbers in DXGI and in Vulkan. */
#ifndef WEIR_CONTAINER_FORMATS_H
#define WEIR_CONTAINER_FORMATS_H

#include "base/kernel.h"
#include <weir/container.h>

typedef enum weir_number {
    WEIR_NUMBER_UNORM,
    WEIR_NUMBER_SRGB,
    WEIR_NUMBER_SNORM,
    WEIR_NUMBER_FLOAT, /* of 32, 16, 11 or 10 bits, or of 9 with a shared exponent */
    WEIR_NUMBER_UINT,  /* these two are read as if they were normalised */
    WEIR_NUMBER_SINT,
    WEIR_NUMBER_TYPELESS,
    WEIR_NUMBER_KINDS
} weir_number;

/* Bits of a texel. With none, the channel is a constant, and `at` counts its halves. */
typedef struct weir_bit_range {
    uint8_t at, bits;
} weir_bit_range;

/* How stored texels become RGBA. For blocks and palettes it applies to what they decode to. */
typedef struct weir_texel_layout {
    weir_bit_range channels[4];
    uint32_t bytes;
    weir_number number;
    bool premultiplied, lacks_z;
} weir_texel_layout;

typedef struct weir_stored_format {
    const char *refusal; /* the name of a format that is known but not read */
    char name[40];
    weir_texel_layout layout;
    bool is_block, has_alpha;
    weir_block_format block;
} weir_stored_format;

/* These return false for a format that is not read. */
bool weir_format_from_dxgi(uint32_t number, weir_stored_format *format);
bool weir_format_from_vulkan(uint32_t number, weir_stored_format *format);

/* Takes masks in the order RGBA. False if one has a gap or lies outside the texel, or if all are empty. */
bool weir_format_from_masks(const uint32_t masks[4], uint32_t bits, weir_number number, weir_stored_format *format);

/* Each letter of `order` is one of "rgba01". False if not. */
bool weir_format_swizzle(weir_stored_format *format, const char order[4]);

/* 0 if there is none. */
uint32_t weir_format_to_dxgi(weir_block_format block, bool srgb);

/* Converts `count` texels, in place if their size stays the same. */
WEIR_KERNEL_DECLARE(void, weir_convert_row,
                    (const weir_texel_layout *layout, const uint8_t *from, size_t count, weir_texels texels,
                     uint8_t *to));

#endif
