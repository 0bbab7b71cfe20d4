/* Builds a texture's mip levels in one pass from top to bottom, and hands them to a visitor in tiles the size of a
 * page's content. Only a few hundred rows of each level are held at a time. */
#ifndef WEIR_BAKE_MIPS_H
#define WEIR_BAKE_MIPS_H

#include "bake/tile/recipe.h"
#include "base/parallel_for.h"
#include "texture/pyramid.h"

typedef struct weir_mips weir_mips;

enum { WEIR_TILES_PER_VISIT = 4 };

/* Several textures go in step if each has the size of a level of the first. */
typedef struct weir_mips_desc {
    const weir_recipe *recipes[WEIR_JOINT_MAPS]; /* any that are NULL come last */
    weir_parallel *parallel;
    bool keep_blocks; /* for weir_mips_source_blocks; needs the facts' `blocks` */
    /* Called on any thread, for up to WEIR_TILES_PER_VISIT tiles in a row of the first texture. It may gather them
     * with their borders, and likewise those of the others' levels of that size. */
    weir_status (*visit)(void *user, const weir_mips *const *mips, weir_tile first, uint32_t count, uint32_t thread,
                         weir_error *error);
    void *user;
} weir_mips_desc;

/* The bytes that weir_mips_run needs for one texture, its decoders included. */
uint64_t weir_mips_memory(const weir_recipe *recipe);

/* Advances the progress of `parallel` by the number of texels. A failure to read names the image. */
weir_status weir_mips_run(const weir_mips_desc *desc, uint32_t thread, weir_error *error);

/* A rectangle of texels, at most a page with its border. Texels outside the level follow the texture's wrap mode.
 */
typedef struct weir_mip_region {
    uint32_t level;
    int32_t left, top;
    uint32_t width, height;
} weir_mip_region;

/* For a visitor: copies a region without row padding, with the corrections of mip_corrections.c applied. */
void weir_mips_gather(const weir_mips *mips, weir_mip_region region, uint32_t *texels);

/* The same for a recipe that reads floats, with no corrections. */
void weir_mips_gather_floats(const weir_mips *mips, weir_mip_region region, float *texels);

/* prediction.c. Whether the next level, enlarged, is as good as these gathered texels of a page. */
bool weir_mips_parent_predicts(const weir_mips *mips, weir_mip_region region, const uint32_t *texels);

/* For each block of a region on the first level, the source's block that holds its first texel. */
void weir_mips_source_blocks(const weir_mips *mips, weir_mip_region region, uint8_t *blocks);

#endif
