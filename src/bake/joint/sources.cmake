weir_list(SOURCES choose.c linear_algebra.c planes.c)
weir_list(KERNELS statistics.c)
