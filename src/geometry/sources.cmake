weir_list(SOURCES bounds.c bvh.c camera.c page.c)
