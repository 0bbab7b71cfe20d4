/* Decides whether and how the same tile of several maps is coded as one joint page, and encodes it. */
#ifndef WEIR_BAKE_JOINT_CHOOSE_H
#define WEIR_BAKE_JOINT_CHOOSE_H

#include "page/joint.h"

/* A page is visibly damaged where a channel is further off than this. */
enum { WEIR_MOST_TEXEL_ERROR = 48 };

typedef struct weir_joint_source {
    const uint32_t *texels; /* NULL for a map that takes no part */
    weir_form form;         /* that it would have alone */
    uint32_t channels;      /* how many of the first may vary; with 1, the next two repeat it */
    double weight;          /* of its squared error, from 1 */
} weir_joint_source;

typedef struct weir_joint_desc {
    weir_joint_source maps[WEIR_JOINT_MAPS];
    uint32_t width, height; /* multiples of 4, up to a page's */
    weir_simd simd;
    weir_effort effort;
} weir_joint_desc;

typedef struct weir_joint_result {
    uint32_t maps; /* a bit for each that the page holds; the others are better left alone */
    weir_page_codec codec;
    uint64_t squared_errors[WEIR_JOINT_MAPS]; /* summed over texels and channels */
    weir_joint_map decoders[WEIR_JOINT_MAPS];
    uint8_t blocks[WEIR_JOINT_PLANES][WEIR_PAGE_TEXELS]; /* in rows of the tile's width */
} weir_joint_result;

void weir_joint_choose(const weir_joint_desc *desc, weir_joint_result *result);

#endif
