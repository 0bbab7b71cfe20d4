weir_add_test(outline SOURCES test_outline.c views.c LIBRARIES test_models)
