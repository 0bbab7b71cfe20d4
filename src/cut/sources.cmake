weir_list(SOURCES draws.c place.c refine.c sections.c)
