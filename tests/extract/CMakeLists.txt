weir_add_test(extract SOURCES test_extract.c LIBRARIES test_imported)
