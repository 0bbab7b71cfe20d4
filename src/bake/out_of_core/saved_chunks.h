/* A large mesh's saved work: what its leaves have in common, and each chunk of its first rounds. */
#ifndef WEIR_BAKE_SAVED_CHUNKS_H
#define WEIR_BAKE_SAVED_CHUNKS_H

#include "bake/cluster/levels.h"
#include "bake/out_of_core/leaves.h"
#include "bake/saved/saved.h"

/* As weir_leaves_open and weir_rounds_run, for a mesh that is an item of the baker's saved work. If every leaf of
 * its share is saved, the mesh is not read. A share that is less than the whole ends with its leaves, and `whole`
 * stays empty. `source` needs only its lanes and its `load`, which is given `leaves`. */
weir_status weir_saved_rounds_run(const levels_desc *levels, leaf_source source, mesh_leaves *leaves,
                                  weir_work_item *item, uint32_t thread, mesh_chunk *whole, weir_baked_mesh *baked,
                                  weir_error *error);

#endif
