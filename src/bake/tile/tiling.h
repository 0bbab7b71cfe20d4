/* The state of baking one texture, or the maps of a material that are coded together. tiler.c runs it, and
 * encode_pages.c makes each tile's pages. */
#ifndef WEIR_BAKE_TILE_TILING_H
#define WEIR_BAKE_TILE_TILING_H

#include "bake/compact/compact_texture.h"
#include "bake/tile/mips.h"

typedef struct tiled_map {
    weir_recipe recipe;
    weir_baked_texture *baked;
    weir_pyramid pyramid;
    bool keep_blocks;                    /* the source is already in the pages' form */
    size_t tail_starts[WEIR_MAX_LEVELS]; /* the byte offset of each level in the mip tail */
    uint32_t thumbnail_level;            /* or WEIR_NONE */
    float *deep_thumbnail;               /* which waits for the range */
    atomic_bool tail_is_damaged;         /* at level 0 */
    /* Of level 0 so far, under the tiler's lock: */
    weir_extremes extremes;
    uint64_t squared_error, samples;
} tiled_map;

/* What the stored pages of some tiles of level 0 add to their maps' errors. */
typedef struct tile_errors {
    uint64_t squared_error[WEIR_JOINT_MAPS], samples[WEIR_JOINT_MAPS];
} tile_errors;

typedef struct texture_tiler {
    weir_baker *baker;
    const struct weir_work_item *item; /* if its tiles are saved as they are made */
    weir_lock lock;
    uint32_t count;
    compact_texture *compact; /* of the only map, if its pages are to be so */
    bool is_second_pass;      /* over a huge compact image, which codes its finest level */
    tiled_map maps[WEIR_JOINT_MAPS];
} texture_tiler;

/* Turns a tile of the first map into that of another which has its texels. False if that has no level so large. */
static inline bool tile_of_map(const texture_tiler *tiler, uint32_t map, weir_tile *tile) {
    tile->level -= tiler->maps[0].pyramid.levels - tiler->maps[map].pyramid.levels;
    return tile->level < WEIR_MAX_LEVELS;
}

/* Encodes a tile of the first map, and the same of the others, into the spill file or their mip tails. */
weir_status weir_tile_encode(texture_tiler *tiler, const weir_mips *const *mips, weir_tile tile, uint32_t thread,
                             tile_errors *errors, weir_error *error);

#endif
