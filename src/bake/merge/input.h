/* One input of a merge, and the calls that recover from it what the baker had before it wrote the pack. */
#ifndef WEIR_BAKE_MERGE_INPUT_H
#define WEIR_BAKE_MERGE_INPUT_H

#include "bake/core/baked.h"
#include "pack/reader.h"

typedef struct merge_input {
    weir_reader reader;
    /* The page that was read last. */
    weir_reader_op op;
    bool has_page;
    weir_geometry_page geometry;                   /* its groups, if it is geometry */
    uint32_t raw[WEIR_MAX_RAW_PAGE_BYTES / 4];     /* decompressed */
    uint32_t decoded[WEIR_MAX_RAW_PAGE_BYTES / 4]; /* its vertices and indices, or its texels */
} merge_input;

/* Copies a mesh's root to the spill file. */
weir_status weir_merge_root(merge_input *input, weir_baker *baker, const weir_mesh *mesh, weir_baked_root *root,
                            weir_error *error);
/* Recovers a texture's mip tail, in the form that `baked` has. */
weir_status weir_merge_tail(merge_input *input, const weir_texture *texture, weir_baked_texture *baked,
                            weir_error *error);
/* Copies a texture's tail out of its page, level after level, and returns its size, which is less than a page's. */
size_t weir_tail_gather(const weir_texture *texture, const uint8_t *page, uint8_t *tail);

/* compact_textures.c */

/* The form that a texture takes when it is made compact; or WEIR_FORM_END if it stays as it is. */
weir_form weir_merge_compact_form(const weir_texture *texture);
/* Decodes the texture's pages, and codes them again into `baked`, which has that form and room for their extents.
 */
weir_status weir_merge_compact_texture(merge_input *input, weir_baker *baker, const weir_texture *texture,
                                       weir_baked_texture *baked, weir_error *error);

/* compact_meshes.c. Builds the hierarchies of the listed meshes again, from their finest levels in the spill file.
 */
weir_status weir_merge_compact_meshes(weir_baker *baker, weir_baked *baked, const uint32_t *meshes, size_t count,
                                      weir_error *error);

#endif
