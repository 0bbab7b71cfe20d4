weir_list(SOURCES compact_page.c convert.c delta.c formats.c joint.c jpeg.c libjpeg.c)
weir_list(KERNELS compact_decode.c deep_texels.c mix.c)
