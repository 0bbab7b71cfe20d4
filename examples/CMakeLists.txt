# Each example checks its own result, and is run as a test.
function(weir_add_example name)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_test(NAME example_${name} COMMAND ${name})
endfunction()

weir_add_example(residency_alone weir::weir)
