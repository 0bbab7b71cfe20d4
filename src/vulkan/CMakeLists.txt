find_package(Vulkan 1.2 REQUIRED)
find_program(GLSLANG glslangValidator REQUIRED)

file(GLOB SHADER_INCLUDES ${PROJECT_SOURCE_DIR}/shaders/*.glsl ${CMAKE_CURRENT_SOURCE_DIR}/*.glsl)
set(SHADER_HEADERS)

# Compiles SOURCE into the arrays NAME_atlas and NAME_buffer, each in a header of its name.
function(weir_add_shader name source)
  foreach(fetch atlas buffer)
    set(header ${CMAKE_CURRENT_BINARY_DIR}/${name}_${fetch}.h)
    string(TOUPPER WEIR_${fetch} define)
    add_custom_command(OUTPUT ${header}
      COMMAND ${GLSLANG} -V --quiet -I${PROJECT_SOURCE_DIR}/shaders -D${define} ${ARGN} --vn ${name}_${fetch}
              -o ${header} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
      DEPENDS ${source} ${SHADER_INCLUDES} VERBATIM)
    list(APPEND SHADER_HEADERS ${header})
  endforeach()
  set(SHADER_HEADERS ${SHADER_HEADERS} PARENT_SCOPE)
endfunction()

weir_add_shader(depth pbr.vert -DDEPTH_ONLY)
weir_add_shader(vertex pbr.vert)
weir_add_shader(fragment pbr.frag)
weir_add_shader(masked pbr.frag -DMASKED)

add_custom_target(weir_shaders DEPENDS ${SHADER_HEADERS})

add_library(weir_vulkan backend.c context.c device.c frame.c headless.c pbr.c slabs.c)
add_dependencies(weir_vulkan weir_shaders)
add_library(weir::vulkan ALIAS weir_vulkan)
target_include_directories(weir_vulkan PRIVATE ..)
target_include_directories(weir_vulkan SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(weir_vulkan PUBLIC weir Vulkan::Vulkan PRIVATE m)
