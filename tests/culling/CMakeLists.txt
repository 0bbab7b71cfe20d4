weir_add_test(culling SOURCES test_culling.c town.c LIBRARIES test_models test_world)
weir_add_test(cuts SOURCES test_cuts.c town.c LIBRARIES test_models test_world)
weir_add_test(lists SOURCES test_lists.c town.c LIBRARIES test_models test_world)
weir_add_test(crowds SOURCES test_crowds.c LIBRARIES test_models test_world)
