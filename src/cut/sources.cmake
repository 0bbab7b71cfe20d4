weir_list(SOURCES cut.c draws.c refine.c)
