weir_add_test(shadows SOURCES test_shadows.c LIBRARIES test_stage)
