if(TARGET weir_viewer AND TARGET test_models AND WEIR_HTTP)
  pkg_check_modules(X11 REQUIRED IMPORTED_TARGET x11)
  weir_add_test(viewer SOURCES desktop.c test_viewer.c ../delivery/server.c
                LIBRARIES test_stage PkgConfig::X11 Threads::Threads)
  target_compile_definitions(test_viewer PRIVATE WEIR_PROGRAM="$<TARGET_FILE:weir_cli>")
  add_dependencies(test_viewer weir_cli)
endif()
