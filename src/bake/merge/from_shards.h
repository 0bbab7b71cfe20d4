/* A merge whose inputs are the shards of one bake. */
#ifndef WEIR_BAKE_MERGE_FROM_SHARDS_H
#define WEIR_BAKE_MERGE_FROM_SHARDS_H

#include "bake/core/baked.h"

#include <weir/merge.h>

/* Whether any input is a shard. */
bool weir_merge_has_shards(const weir_merge_desc *desc);

/* Fills `baked` as the whole bake would have, once its meshes and textures were done. */
weir_status weir_merge_shards(const weir_merge_desc *desc, weir_baker *baker, weir_baked *baked, weir_error *error);

#endif
