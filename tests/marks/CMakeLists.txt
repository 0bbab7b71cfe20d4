weir_add_test(marks SOURCES test_marks.c ../stream/sim.c LIBRARIES test_models)
weir_add_test(marks_render SOURCES test_render.c LIBRARIES test_stage)
