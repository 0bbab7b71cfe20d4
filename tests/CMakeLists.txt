pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# One cmocka program, test_NAME, from the given SOURCES and linked with LIBRARIES.
function(weir_add_test name)
  cmake_parse_arguments(TEST "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(test_${name} ${TEST_SOURCES})
  target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(test_${name} PRIVATE WEIR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_link_libraries(test_${name} PRIVATE weir PkgConfig::CMOCKA m ${TEST_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

add_subdirectory(codec)
add_subdirectory(overlay)
add_subdirectory(container)
