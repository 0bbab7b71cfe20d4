weir_add_test(batches SOURCES test_batches.c ring_file.c LIBRARIES test_imported)
weir_add_test(leaves SOURCES test_leaves.c ring_file.c ../hierarchy/built.c ../hierarchy/cuts.c LIBRARIES test_imported)
# A sanitizer's own memory would count against the ceiling.
if(TARGET weir_cli AND TARGET test_models AND NOT WEIR_SANITIZE)
  weir_add_test(ram_ceiling SOURCES test_ram_ceiling.c ring_file.c LIBRARIES test_models)
  add_dependencies(test_ram_ceiling weir_cli)
endif()
