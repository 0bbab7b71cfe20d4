weir_list(SOURCES catalog.c preview.c preview_levels.c quantisation_error.c roots.c writer.c)
