weir_add_test(fixed_pools SOURCES test_fixed_pools.c LIBRARIES test_models)
weir_add_test(guide SOURCES test_guide.c)
weir_add_test(examples SOURCES test_examples.c LIBRARIES test_stage)
if(TARGET test_examples)
  # A back end that was written against the first release, and must keep working.
  pkg_check_modules(GLES REQUIRED IMPORTED_TARGET egl glesv2)
  add_executable(own_backend own_backend/main.c own_backend/backend.c own_backend/program.c)
  target_link_libraries(own_backend PRIVATE weir::weir example_picture PkgConfig::GLES)
  target_compile_definitions(own_backend PRIVATE WEIR_SHADERS="${weir_SHADER_DIR}"
                                                 OWN_SHADERS="${CMAKE_CURRENT_SOURCE_DIR}/own_backend")
  add_dependencies(test_examples gles_render own_backend terrain vulkan_engine)
endif()
