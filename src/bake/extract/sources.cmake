weir_list(SOURCES extract.c file_names.c mesh.c model.c sidecars.c simplified.c simplified_cut.c simplified_images.c
  simplified_mesh.c simplified_ply.c texture.c)
