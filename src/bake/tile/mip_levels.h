/* The rows of each mip level that are in memory, shared by mips.c, which makes them, and mip_corrections.c, which
 * reads them out. A level keeps its first HEAD_ROWS rows, and after them a ring of the latest RING_ROWS. */
#ifndef WEIR_BAKE_TILE_MIP_LEVELS_H
#define WEIR_BAKE_TILE_MIP_LEVELS_H

#include "bake/tile/mips.h"

enum {
    /* How far UV charts are dilated into their gutters, in texels of each level. */
    DILATION = 4,
    MARGIN = WEIR_PAGE_BORDER + DILATION,
    /* Kept to the end: with repeat, the first and last rows of tiles each need rows of the other. */
    HEAD_ROWS = WEIR_PAGE_CONTENT + MARGIN,
    /* A row of tiles with its margins, the rows being written meanwhile, and those that odd sizes add. */
    RING_ROWS = 2 * WEIR_PAGE_CONTENT + 4 * MARGIN
};

/* The planes of floats that may follow a row's texels, which are plane 0. The first holds the fraction of each
 * texel that lies on UV charts. The next three hold X, Y and Z of its mean normal, times that fraction. */
enum { PLANE_COVERAGE = 1, PLANE_NORMAL, PLANES_WITH_NORMALS = 4 };

typedef struct mip_level {
    uint32_t width, height;
    size_t stride; /* in 32-bit words: a row of texels and its planes */
    uint32_t *texels;
    uint32_t rows_done;
    uint32_t rows_planned;  /* those done and those that the current step makes */
    uint32_t next_tile_row; /* to visit */
    /* For alpha testing: */
    _Atomic uint64_t alpha_histogram[256];
    uint32_t alpha_threshold; /* alpha above it passes; 0 leaves alpha as it is */
    uint32_t tie_pass_limit;  /* of 2^32 texels at the threshold, about this many pass */
} mip_level;

struct weir_mips {
    const weir_recipe *recipe;
    uint32_t planes; /* 0, 1 or PLANES_WITH_NORMALS */
    uint32_t level_count;
    mip_level levels[WEIR_MAX_LEVELS];
    uint8_t *blocks; /* the source's compressed blocks, in the same ring order as the first level's rows */
};

static inline size_t ring_position(uint32_t y) {
    return y < HEAD_ROWS ? y : HEAD_ROWS + (y - HEAD_ROWS) % RING_ROWS;
}

static inline uint32_t *level_row(const mip_level *level, uint32_t y) {
    return level->texels + ring_position(y) * level->stride;
}

static inline float *level_plane(const mip_level *level, uint32_t y, size_t plane) {
    return (float *)(level_row(level, y) + plane * level->width);
}

static inline uint8_t *source_block_row(const weir_mips *mips, uint32_t y) {
    return mips->blocks + ring_position(y) / 4 * weir_divide_up(mips->levels[0].width, 4) * 16;
}

/* Alpha thresholds need a pass before the real one, which fills each level's histogram a run of tiles at a time.
 * The thresholds are then chosen from those. */
void weir_mips_count_alphas(weir_mips *mips, weir_tile first, uint32_t count);
void weir_mips_choose_alpha_thresholds(weir_mips *mips);

/* Copies a region with its alpha and roughness corrected. `on_chart` is optional, and gets 1 for each texel that is
 * not gutter. Returns how many those are. */
size_t weir_mips_copy_region(const weir_mips *mips, weir_mip_region region, uint32_t *texels, uint8_t *on_chart);

/* Raises a texel's roughness. `coverage` points into planes that lie `width` apart. */
uint32_t weir_add_normal_variance(const float *coverage, size_t width, float factor, uint32_t texel);

#endif
