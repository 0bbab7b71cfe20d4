weir_list(SOURCES borders.c chunk.c clusterize.c coarse_level.c coverage.c group_mesh.c group_step.c growth.c
          hierarchy.c lattice.c levels.c partition.c piece_normals.c pieces.c quantise.c remainder.c root.c rounds.c
          silhouette.c simplify.c simplify_fallbacks.c small_parts.c stored_groups.c tangents.c)
weir_list(SOURCES adjacency.c compact_encode.c exposure.c normals.c snap.c source_grid.c vertex_fit.c)
weir_list(KERNELS collapse.c)
