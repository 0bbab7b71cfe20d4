/* Codes a texture's pages compactly. A page is predicted from its parent as that will be decoded, so they are coded
 * from coarse to fine, the reverse of the order in which mips are made. Meanwhile they wait in a scratch file. */
#ifndef WEIR_BAKE_COMPACT_TEXTURE_H
#define WEIR_BAKE_COMPACT_TEXTURE_H

#include "bake/compact/encode_page.h"
#include "bake/core/baked.h"

/* The caller sets the first group of fields, and zeroes the rest. */
typedef struct compact_texture {
    weir_baker *baker;
    weir_baked_texture *baked; /* in BC7, BC5 or BC4, with room for its pages' extents */
    float source_step;         /* with which a JPEG quantised its luma, or 0 */
    bool borders_differ;       /* neighbours that are put may disagree on the texels that they share */
    bool omits_finest;         /* only the samples of level 0 are kept; see weir_compact_encode_finest */
    uint64_t work_per_page;    /* by which each advances the progress */

    weir_pyramid pyramid;
    weir_file file;
    uint8_t *is_predicted; /* by page */
    compact_header header; /* with the step of level 0 */
    uint32_t rough_step;   /* that the coarser levels' steps follow */
    _Atomic uint64_t squared_error;
} compact_texture;

/* What one thread needs. Too large for the stack. */
typedef struct compact_workspace {
    uint32_t texels[WEIR_PAGE_TEXELS], parent[WEIR_PAGE_TEXELS], decoded[WEIR_PAGE_TEXELS];
    uint8_t bytes[WEIR_PAGE_TEXELS];
    compact_page page;
    uint32_t tokens[PAGE_TOKENS];
} compact_workspace;

static inline bool weir_compact_has_alpha(const weir_baked_texture *baked) {
    return baked->info.format == WEIR_FORM_BC7 &&
           (baked->coding.flags & WEIR_CODING_ALPHA || baked->info.meaning == WEIR_MEANING_COLOR);
}

/* Close it whatever the outcome. */
weir_status weir_compact_open(compact_texture *texture, weir_error *error);
void weir_compact_close(compact_texture *texture);

/* Each page is put once, from any thread, as a whole page of RGBA8. One that is predicted is left out of the pack,
 * unless a child needs it. */
weir_status weir_compact_put(compact_texture *texture, weir_tile tile, const uint32_t *texels, bool is_predicted,
                             weir_error *error);

/* Spills the pages, and sets their extents and the texture's error. */
weir_status weir_compact_encode(compact_texture *texture, uint32_t thread, weir_error *error);

/* With `omits_finest`, that leaves level 0 to this, which is given each page again. Returns its squared error. */
weir_status weir_compact_encode_finest(compact_texture *texture, weir_tile tile, const uint32_t *texels,
                                       uint32_t thread, uint64_t *squared_error, weir_error *error);

/* Of level 0. */
float weir_compact_mean_error(const compact_texture *texture, uint64_t squared_error);

/* For choose_coding.c: */

/* Reads a page, and its parent if `with_parent`, and quantises it with that step. Returns the squared error. */
weir_status weir_compact_try(const compact_texture *texture, weir_tile tile, uint32_t step, bool with_parent,
                             compact_workspace *work, uint64_t *squared_error, weir_error *error);
weir_status weir_compact_read(const compact_texture *texture, weir_tile tile, uint32_t *texels, weir_error *error);

/* Texels of content along an axis. */
static inline uint32_t content_of_page(uint32_t side, uint32_t level, uint32_t index) {
    return WEIR_MIN(weir_level_side(side, level) - index * WEIR_PAGE_CONTENT, WEIR_PAGE_CONTENT);
}

/* choose_coding.c. Each looks at some pages of level 0, which are the samples. */

bool weir_compact_is_sample(const compact_texture *texture, uint32_t page);
/* Sets the header, and the rough step. */
weir_status weir_compact_choose_roughly(compact_texture *texture, uint32_t thread, weir_error *error);
/* Once level 1 is coded. */
weir_status weir_compact_choose_finest_step(compact_texture *texture, uint32_t thread, weir_error *error);
/* Once level 0 is coded: lowers its step and returns true, if the samples misled. */
bool weir_compact_correct_step(compact_texture *texture);

#endif
