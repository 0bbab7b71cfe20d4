weir_list(SOURCES facing.c occlusion.c patches.c sheets.c)
weir_list(KERNELS cells.c)
