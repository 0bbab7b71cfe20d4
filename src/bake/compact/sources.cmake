weir_list(SOURCES choose_coding.c compact_texture.c)
weir_list(KERNELS encode_page.c)
