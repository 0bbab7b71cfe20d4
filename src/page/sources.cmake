weir_list(SOURCES convert.c delta.c formats.c joint.c jpeg.c)
weir_list(KERNELS deep_texels.c mix.c)
