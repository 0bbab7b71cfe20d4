weir_list(SOURCES backend.c feedback.c layout.c lists.c pbr.c programs.c slabs.c)

include(${CMAKE_CURRENT_LIST_DIR}/../../cmake/EmbedGlsl.cmake)
weir_embed_glsl(gl_prefix ${CMAKE_CURRENT_LIST_DIR}/../../shaders/weir_gl.glsl)
weir_embed_glsl(gl_pbr ${CMAKE_CURRENT_LIST_DIR}/pbr.glsl)
list(APPEND SOURCES ${GLSL_HEADERS})
