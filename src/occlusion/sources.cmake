weir_list(SOURCES occlusion.c)
