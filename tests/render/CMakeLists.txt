weir_add_test(pictures SOURCES test_pictures.c reference.c LIBRARIES test_stage)
