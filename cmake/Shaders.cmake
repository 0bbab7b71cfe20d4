# Compiles the GLSL file SOURCE once for each weir_fetch, into the SPIR-V arrays NAME_atlas and NAME_buffer. Each is in
# a header of its name in the current build folder, which is added to SHADER_HEADERS. Further arguments go to glslang.
function(weir_add_shader name source)
  find_program(GLSLANG glslangValidator REQUIRED)
  get_filename_component(source ${source} ABSOLUTE)
  get_filename_component(folder ${source} DIRECTORY)
  file(GLOB includes ${weir_SHADER_DIR}/*.glsl ${folder}/*.glsl ${folder}/../*/*.glsl)
  foreach(fetch atlas buffer)
    set(header ${CMAKE_CURRENT_BINARY_DIR}/${name}_${fetch}.h)
    string(TOUPPER WEIR_${fetch} define)
    add_custom_command(OUTPUT ${header}
      COMMAND ${GLSLANG} -V --quiet -I${weir_SHADER_DIR} -D${define} ${ARGN} --vn ${name}_${fetch} -o ${header} ${source}
      DEPENDS ${source} ${includes} VERBATIM)
    list(APPEND SHADER_HEADERS ${header})
  endforeach()
  set(SHADER_HEADERS ${SHADER_HEADERS} PARENT_SCOPE)
endfunction()
