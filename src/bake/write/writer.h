/* The state of writing a pack, shared by catalog.c and roots.c, which number the pages, and writer.c, which lays
 * them out. */
#ifndef WEIR_BAKE_WRITER_H
#define WEIR_BAKE_WRITER_H

#include "bake/outline/scene_parts.h"
#include "bake/write/write.h"

/* Pages of one level of one mesh or texture, or the pinned pages of a format. */
typedef struct spilled_run {
    weir_run run;
    const weir_extent *pages; /* in the spill file */
} spilled_run;

/* An entry of the pack's index. */
typedef struct listed_page {
    weir_extent extent; /* its offset counts from the start of the body */
    uint64_t spill_offset;
    bool duplicate; /* of an earlier page, whose bytes it shares */
} listed_page;

typedef struct pack_writer {
    weir_baker *baker;
    const weir_baked *baked;
    weir_header *header;
    weir_output *output;
    weir_scope memory;
    weir_catalog catalog;
    uint32_t *texture_sources;                       /* the scene's number for each of the catalog's */
    WEIR_ARRAY(weir_extent) shared[WEIR_FORM_COUNT]; /* the pages of roots or of tails */
    WEIR_ARRAY(spilled_run) runs;
    listed_page *pages;              /* in the order of the file */
    weir_map by_hash;                /* into `pages`, to find duplicates */
    uint64_t body_start, body_bytes; /* the body follows the catalog: each part of the index, then its pages */
    uint8_t *page; /* the pinned page being filled; later a buffer for the header, preview and index */
} pack_writer;

/* catalog.c */

/* Fills all of the catalog but its runs and index, and spills the pages of roots and tails. */
weir_status weir_writer_fill_catalog(pack_writer *writer, weir_error *error);
/* Spills the page being filled as the form's next shared page. */
weir_status weir_writer_add_shared(pack_writer *writer, weir_form form, size_t size, weir_error *error);

/* roots.c. Packs the roots into pages, chooses those to pin, and tells the catalog's meshes where theirs are. */
weir_status weir_writer_pack_roots(pack_writer *writer, weir_error *error);

/* coding_summary.c. Sets the info's figures of joint materials. */
void weir_joint_summarise(const weir_catalog *catalog, weir_pack_info *info);
/* The info's `compact_psnr`. */
float weir_compact_summarise(const weir_catalog *catalog, uint32_t textures);

/* quantisation_error.c */
double weir_quantisation_error(const weir_catalog *catalog, uint32_t nodes);

/* preview_levels.c. Reads the levels from which the preview is made, and builds `parts`. */
weir_status weir_preview_gather(weir_baker *baker, const weir_baked *baked, weir_scene_parts *parts,
                                weir_error *error);

#endif
