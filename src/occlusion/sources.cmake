weir_list(SOURCES borders.c connect.c facing.c occlusion.c patches.c regions.c runs.c sheets.c)
weir_list(KERNELS cells.c)
