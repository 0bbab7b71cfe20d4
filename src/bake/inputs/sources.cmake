weir_list(SOURCES inputs.c)
