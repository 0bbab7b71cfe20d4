# This folder also builds by itself, against an installed Weir.
if(NOT TARGET weir::weir)
  cmake_minimum_required(VERSION 3.22)
  project(weir_examples LANGUAGES C)
  find_package(weir 0.1 REQUIRED)
  find_package(PkgConfig REQUIRED)
  find_package(Threads REQUIRED)
  enable_testing()
endif()

# An example that checks its own result, and is run as a test. Those that need a pack are run by tests/examples.
function(weir_add_example name)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE ${ARGN})
  add_test(NAME example_${name} COMMAND ${name})
endfunction()

weir_add_example(residency_alone weir::weir)

add_executable(terrain terrain.c)
target_link_libraries(terrain PRIVATE weir::weir m)

pkg_check_modules(PNG REQUIRED IMPORTED_TARGET libpng)
add_library(example_picture STATIC picture.c)
target_include_directories(example_picture PUBLIC .)
target_link_libraries(example_picture PRIVATE PkgConfig::PNG)

if(TARGET weir::gl AND NOT CMAKE_CROSSCOMPILING)
  pkg_check_modules(GLES REQUIRED IMPORTED_TARGET egl glesv2)
  add_executable(gles_render gles_render.c)
  target_link_libraries(gles_render PRIVATE weir::gl example_picture PkgConfig::GLES)
endif()

if(TARGET weir::vulkan)
  weir_add_shader(model vulkan/model.vert)
  weir_add_shader(poster vulkan/poster.vert)
  weir_add_shader(material vulkan/material.frag)
  add_executable(vulkan_engine vulkan/main.c vulkan/renderer.c vulkan/services.c ${SHADER_HEADERS})
  target_include_directories(vulkan_engine SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(vulkan_engine PRIVATE weir::vulkan example_picture Threads::Threads m)
  add_custom_target(example_shaders DEPENDS ${SHADER_HEADERS})
  add_dependencies(vulkan_engine example_shaders)
endif()
