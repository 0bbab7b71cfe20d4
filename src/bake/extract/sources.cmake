weir_list(SOURCES extract.c file_names.c mesh.c model.c sidecars.c texture.c)
