weir_list(SOURCES bounds.c bvh.c bvh_walk.c camera.c page.c view_matrices.c)
