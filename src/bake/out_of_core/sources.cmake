weir_list(SOURCES bins.c distribute.c exchange.c fragments.c kd_tree.c large_mesh.c leaf_normals.c leaf_parts.c leaves.c
  saved_chunks.c shared_positions.c)
