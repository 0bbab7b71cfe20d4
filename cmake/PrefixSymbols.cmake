# An archive cannot hide what its objects call in each other, so installing gives those names Weir's prefix. Weak
# symbols belong to the C++ runtime, and names that start with an underscore to the toolchain.
function(weir_prefix_symbols archive nm objcopy)
  cmake_path(ABSOLUTE_PATH archive BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
  set(archive "$ENV{DESTDIR}${archive}")
  execute_process(COMMAND ${nm} -g --defined-only ${archive} OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL " [BDRT] [A-Za-z][^\n]*" renames "${listing}")
  list(FILTER renames EXCLUDE REGEX "^ . weir_")
  list(TRANSFORM renames REPLACE "^ . (.*)" "--redefine-sym=\\1=weir_private_\\1")
  if(renames)
    execute_process(COMMAND ${objcopy} ${renames} ${archive} COMMAND_ERROR_IS_FATAL ANY)
  endif()
endfunction()
