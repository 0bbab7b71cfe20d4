# These run on Node.js's own test runner, and write their files with the weir program.
if(TARGET weir_web AND WEIR_VULKAN AND WEIR_HTTP)
  foreach(name controls firefox pictures problems program tools)
    add_test(NAME web_${name} COMMAND node --test tests/web/${name}.test.mjs WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(web_${name} PROPERTIES TIMEOUT 600 ENVIRONMENT WEIR_PROGRAM=$<TARGET_FILE:weir_cli>)
  endforeach()
endif()
