weir_list(SOURCES lighting.c pbr_passes.c)
