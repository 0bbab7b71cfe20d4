weir_add_test(pictures SOURCES test_pictures.c reference.c LIBRARIES test_stage)
weir_add_test(streaming SOURCES test_streaming.c LIBRARIES test_stage)
