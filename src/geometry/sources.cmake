weir_list(SOURCES bounds.c bvh.c bvh_walk.c camera.c compact_decode.c compact_priors.c page.c view_matrices.c)
