weir_add_test(stream_budget SOURCES test_budget.c sim.c LIBRARIES test_models)
weir_add_test(stream_scene SOURCES test_scene.c sim.c LIBRARIES test_models)
