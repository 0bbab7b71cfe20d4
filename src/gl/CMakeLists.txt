# Only Khronos's header is needed, as the caller supplies the functions.
find_path(GLES_INCLUDE_DIR GLES3/gl3.h REQUIRED)

weir_gather_sources(${CMAKE_CURRENT_SOURCE_DIR})
add_library(weir_gl ${SOURCES})
add_library(weir::gl ALIAS weir_gl)
list(FILTER SOURCES INCLUDE REGEX "\\.h$")
add_custom_target(weir_gl_shaders DEPENDS ${SOURCES})
add_dependencies(weir_gl weir_gl_shaders)
target_include_directories(weir_gl PRIVATE ..)
target_include_directories(weir_gl SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${GLES_INCLUDE_DIR})
target_link_libraries(weir_gl PUBLIC weir PRIVATE m)
weir_finish_library(weir_gl "Weir's OpenGL back end" weir)
