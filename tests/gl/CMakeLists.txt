if(WEIR_GL AND TARGET test_stage)
  pkg_check_modules(EGL REQUIRED IMPORTED_TARGET egl)
  weir_add_test(gl SOURCES test_gl.c gl_stage.c LIBRARIES weir_gl PkgConfig::EGL test_stage)
  # It has no atlases of Vulkan's to try.
  set_tests_properties(gl PROPERTIES LABELS "")
endif()
