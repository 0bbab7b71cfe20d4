/* A fragment is a small indexed mesh, stored as a block of a bin. A bin's fragments load as one mesh. */
#ifndef WEIR_BAKE_FRAGMENTS_H
#define WEIR_BAKE_FRAGMENTS_H

#include "bake/core/scene.h"
#include "bake/out_of_core/bins.h"

/* `order` is its place among the bin's fragments, and no other has it. Running out of memory fails the flush. */
void weir_fragment_add(bin_writer *writer, size_t bin, uint32_t order, const weir_source_mesh *mesh);

/* Allocates from `scope`. A vertex that several fragments use is there once for each. */
weir_status weir_fragments_load(const scratch_bins *bins, size_t bin, weir_scope *scope, weir_source_mesh *mesh,
                                weir_error *error);

#endif
