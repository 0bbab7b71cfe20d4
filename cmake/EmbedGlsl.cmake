# OpenGL compiles its shaders from text, and has no #include.
#
# weir_embed_glsl(NAME SOURCE) writes NAME.h in the current build folder, which defines the string NAME as that file
# with its includes, less comments and indentation. It adds the header to GLSL_HEADERS.
get_filename_component(root ${CMAKE_CURRENT_LIST_DIR} DIRECTORY)
set(WEIR_GLSL_FOLDERS ${root}/shaders ${root}/src/shading)

if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(weir_embed_glsl name source)
    list(TRANSFORM WEIR_GLSL_FOLDERS APPEND /*.glsl OUTPUT_VARIABLE patterns)
    file(GLOB includes ${patterns})
    set(header ${CMAKE_CURRENT_BINARY_DIR}/${name}.h)
    add_custom_command(OUTPUT ${header} DEPENDS ${source} ${includes} ${CMAKE_CURRENT_FUNCTION_LIST_FILE} VERBATIM
      COMMAND ${CMAKE_COMMAND} -DNAME=${name} -DSOURCE=${source} -DOUTPUT=${header} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
    set(GLSL_HEADERS ${GLSL_HEADERS} ${header} PARENT_SCOPE)
  endfunction()
  return()
endif()

file(READ ${SOURCE} text)
while(text MATCHES "#include \"([^\"]*)\"")
  find_file(path ${CMAKE_MATCH_1} PATHS ${WEIR_GLSL_FOLDERS} NO_DEFAULT_PATH NO_CACHE REQUIRED)
  file(READ ${path} included)
  string(REPLACE "${CMAKE_MATCH_0}" "${included}" text "${text}")
  unset(path)
endwhile()
string(REGEX REPLACE " *//[^\n]*" "" text "${text}")
string(REGEX REPLACE "\n[\n ]+" "\n" text "${text}")
string(REPLACE "\n" "\\n\"\n\"" text "${text}")
file(WRITE ${OUTPUT} "static const char ${NAME}[] = \"${text}\";\n")
