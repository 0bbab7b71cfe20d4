/* The plan of a merge: which assets the result has and in what order, and so the number there of each record of the
 * inputs. It is made from their catalogs, before any page is read. */
#ifndef WEIR_BAKE_MERGE_PLAN_H
#define WEIR_BAKE_MERGE_PLAN_H

#include "pack/reader.h"

#include <weir/merge.h>

/* The tables of a catalog whose records refer to each other by number. */
enum { MERGE_NODES, MERGE_MESHES, MERGE_MESH_MATERIALS, MERGE_MATERIALS, MERGE_TEXTURES, MERGE_TABLE_COUNT };

typedef struct merge_asset {
    const char *name;
    uint64_t triangles;
    uint32_t input;
    /* Assets are in order of this in the result. It is the number of the asset, or of the first that it replaces,
     * or WEIR_NONE if it is left out. */
    uint32_t place;
    bool image;
} merge_asset;

typedef struct merge_source {
    const char *path;
    weir_pack_info info;
    weir_hash catalog_hash;
    size_t first_asset, asset_count, kept_assets;
    uint32_t counts[MERGE_TABLE_COUNT];
    uint32_t *numbers[MERGE_TABLE_COUNT]; /* in the result, of each record; WEIR_NONE if it is left out */
} merge_source;

typedef struct merge_plan {
    const weir_merge_desc *desc;
    weir_scope memory;
    weir_unpacker unpacker;
    merge_source *sources;          /* one for each input */
    WEIR_ARRAY(merge_asset) assets; /* of all the inputs, in turn */
    /* Of the result: */
    size_t counts[MERGE_TABLE_COUNT];
    uint32_t up_axis;
    bool image;
} merge_plan;

/* plan.c */

/* The plan may not move until it is freed. */
void weir_merge_plan_init(merge_plan *plan, const weir_merge_desc *desc, weir_heap *heap);
weir_status weir_merge_plan_make(merge_plan *plan, weir_error *error);
void weir_merge_plan_free(merge_plan *plan);

/* Opens an input again, and fails if it is no longer the pack that was planned for. On success, the caller destroys
 * the reader. */
weir_status weir_merge_reopen(merge_plan *plan, const merge_source *source, weir_reader *reader, weir_error *error);

/* choose.c */

/* Removes and replaces assets by changing their places, and warns of names that are still shared. It leaves at
 * least one. */
weir_status weir_merge_choose_assets(merge_plan *plan, weir_error *error);

#endif
