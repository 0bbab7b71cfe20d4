# Every test runs in this environment. A sanitizer's finding gets an exit status that no test expects of the weir
# program.
set(TEST_ENVIRONMENT
  ASAN_OPTIONS=exitcode=99:verify_asan_link_order=0 UBSAN_OPTIONS=exitcode=99:print_stacktrace=1
  LSAN_OPTIONS=suppressions=${CMAKE_CURRENT_SOURCE_DIR}/support/leaks.txt:print_suppressions=0
  TSAN_OPTIONS=ignore_noninstrumented_modules=1:halt_on_error=1
  LD_PRELOAD=$<TARGET_FILE:test_keep_loaded>)

# One cmocka program, test_NAME, from the given SOURCES and linked with LIBRARIES. It is left out when one of those
# is a test library whose part of Weir is switched off. Tests that draw get the label "render".
function(weir_add_test name)
  cmake_parse_arguments(TEST "" "" "SOURCES;LIBRARIES" ${ARGN})
  foreach(library IN LISTS TEST_LIBRARIES)
    if(library MATCHES "^test_" AND NOT TARGET ${library})
      return()
    endif()
  endforeach()
  # Tests may call internal functions, which only the libraries' static twins offer.
  list(TRANSFORM TEST_LIBRARIES REPLACE "^weir_(bake|gl|http|vulkan)$" "\\0_static")
  add_executable(test_${name} ${TEST_SOURCES})
  target_link_libraries(test_${name} PRIVATE test_support ${TEST_LIBRARIES})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${TEST_ENVIRONMENT}")
  if(test_stage IN_LIST TEST_LIBRARIES)
    set_tests_properties(${name} PROPERTIES LABELS render)
  endif()
endfunction()

add_subdirectory(codec)
add_subdirectory(overlay)
add_subdirectory(container)
add_subdirectory(import)
add_subdirectory(extract)
add_subdirectory(outline)
add_subdirectory(render)
add_subdirectory(gl)
add_subdirectory(texture)
add_subdirectory(residency)
add_subdirectory(stream)
add_subdirectory(pack)
add_subdirectory(metadata)
add_subdirectory(hierarchy)
add_subdirectory(culling)
add_subdirectory(large)
add_subdirectory(golden)
add_subdirectory(marks)
add_subdirectory(shadows)
add_subdirectory(cli)
add_subdirectory(viewer)
add_subdirectory(examples)
add_subdirectory(delivery)
add_subdirectory(web)
add_subdirectory(saved)
add_subdirectory(fuzz)
