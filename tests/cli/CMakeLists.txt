if(TARGET weir_cli AND TARGET test_stage)
  weir_add_test(cli SOURCES test_cli.c LIBRARIES test_models)
  add_dependencies(test_cli weir_cli)
endif()
