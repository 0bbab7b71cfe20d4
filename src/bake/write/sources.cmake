weir_list(SOURCES catalog.c coding_summary.c preview.c preview_levels.c quantisation_error.c roots.c writer.c)
