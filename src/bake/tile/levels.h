/* The rows that a pass holds, shared by mips.c, which makes them, and gather.c, which finishes them. */
#ifndef WEIR_BAKE_LEVELS_H
#define WEIR_BAKE_LEVELS_H

#include "bake/tile/mips.h"

enum {
    /* How far charts spread into their gutters, in texels of each level. */
    SPREAD = 4,
    MARGIN = WEIR_PAGE_BORDER + SPREAD,
    /* Kept to the end: with repeat, the first and last rows of tiles each need rows of the other. */
    HEAD_ROWS = WEIR_PAGE_CONTENT + MARGIN,
    /* A row of tiles with its margins, the rows being written meanwhile, and those that odd sizes add. */
    RING_ROWS = 2 * WEIR_PAGE_CONTENT + 4 * MARGIN
};

/* The floats that may follow a row's texels: each one's share in use, and its mean normal times that share. */
enum { PLANE_SHARE = 1, PLANE_NORMAL, PLANES_WITH_NORMALS = 4 };

typedef struct mip_level {
    uint32_t width, height;
    size_t stride;
    uint32_t *texels;
    uint32_t rows_done, rows_started, next_tile_row;
    /* Of a mask: alpha above the threshold passes, and that many in 2^32 of the texels at it. */
    _Atomic uint64_t alphas[256];
    uint32_t threshold, passing_ties;
} mip_level;

struct weir_mips {
    const weir_recipe *recipe;
    uint32_t planes, level_count;
    mip_level levels[WEIR_MAX_LEVELS];
    uint8_t *blocks; /* the source's, held as the first level's rows are */
};

static inline size_t held_row(uint32_t y) {
    return y < HEAD_ROWS ? y : HEAD_ROWS + (y - HEAD_ROWS) % RING_ROWS;
}

static inline uint32_t *row_of(const mip_level *level, uint32_t y) {
    return level->texels + held_row(y) * level->stride;
}

static inline float *plane_of(const mip_level *level, uint32_t y, size_t plane) {
    return (float *)(row_of(level, y) + plane * level->width);
}

static inline uint8_t *block_row_of(const weir_mips *mips, uint32_t y) {
    return mips->blocks + held_row(y) / 4 * weir_divide_up(mips->levels[0].width, 4) * 16;
}

/* gather.c. A mask's thresholds come from a pass of their own, whose visitor counts each level's alphas. */
weir_status weir_mask_count(void *user, const weir_mips *mips, weir_tile first, uint32_t count, uint32_t thread,
                            weir_error *error);
void weir_mask_choose_thresholds(weir_mips *mips);

#endif
