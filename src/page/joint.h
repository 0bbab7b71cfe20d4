/* Joint pages: the same tile of up to four maps of a material, coded together. One or two *planes* of blocks hold
 * latent channels, and each map is an affine function of those. Such a function commutes with bilinear filtering,
 * so a device filters the planes as it would any texture. The encoder is in src/bake/joint.
 *
 * A page is a weir_joint_map for each of the four, and then its planes. Every map lists it as its own page. */
#ifndef WEIR_PAGE_JOINT_H
#define WEIR_PAGE_JOINT_H

#include "base/fields.h"
#include "page/formats.h"
#include "page/mix.h"

enum {
    WEIR_JOINT_MAPS = 4,
    WEIR_JOINT_PLANES = 2,
    WEIR_JOINT_HEADER_BYTES = WEIR_JOINT_MAPS * 44,
    WEIR_JOINT_OFFSET_BITS = 4, /* of fraction */
    WEIR_JOINT_WEIGHT_BITS = 6, /* likewise, before a map's `shift` is added */
    WEIR_JOINT_MOST_SHIFT = WEIR_MIX_BITS - WEIR_JOINT_WEIGHT_BITS
};

/* A channel, from 0 to 255, is its offset plus the sum of each weight times that latent less 128. */
typedef struct weir_joint_map {
    uint32_t shift;
    int16_t offsets[4];
    int8_t weights[WEIR_JOINT_PLANES][4][4]; /* by plane, channel and latent */
} weir_joint_map;

typedef struct weir_joint_planes {
    uint32_t count;
    weir_form forms[WEIR_JOINT_PLANES];
} weir_joint_planes;

weir_joint_planes weir_joint_planes_of(uint32_t tag);

/* Where a plane starts in its page. */
size_t weir_joint_plane_offset(weir_joint_planes planes, uint32_t plane);

/* Reads or writes a page's header. Reading refuses nothing, and leaves every shift in range. */
void weir_joint_header_fields(weir_fields *fields, weir_joint_map maps[WEIR_JOINT_MAPS]);

/* The mix that gives a map from that many decoded planes, which the caller sets as its sources. */
weir_mix weir_joint_mix(const weir_joint_map *map, uint32_t planes);

typedef struct weir_joint_scratch {
    uint32_t latents[WEIR_JOINT_PLANES][WEIR_PAGE_TEXELS];
} weir_joint_scratch;

/* A weir_page_codec_row's `decode_texture`. Any bytes are valid. */
weir_status weir_joint_page_decode(const weir_decoder_context *context, weir_form form, uint8_t *page, size_t size,
                                   weir_error *error);

#endif
