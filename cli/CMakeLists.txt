# The weir program, and the modules that it loads on demand.
add_library(weir_cli_shared STATIC bake_cache.c bake_manifest.c buffer.c module.c open_pack.c options.c report.c
  terminal.c)
target_link_libraries(weir_cli_shared PUBLIC weir m PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(weir_cli_shared PRIVATE WEIR_MODULE_SUFFIX="${CMAKE_SHARED_MODULE_SUFFIX}")

# Notes, and the tools that the browser has too.
if(WEIR_VULKAN OR WEIR_BAKE)
  pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
  weir_gather_sources(${PROJECT_SOURCE_DIR}/viewer)
  add_library(weir_cli_tools STATIC ${SOURCES} notes.c sidecars.c)
  target_include_directories(weir_cli_tools PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(weir_cli_tools PUBLIC weir_cli_shared PkgConfig::JANSSON)
endif()

add_executable(weir_cli main.c inspect.c)
target_link_libraries(weir_cli PRIVATE weir_cli_shared)
# RPATH, as RUNPATH is not searched when a sanitizer makes the dlopen call.
target_link_options(weir_cli PRIVATE LINKER:--disable-new-dtags)
set_target_properties(weir_cli PROPERTIES OUTPUT_NAME weir BUILD_RPATH "$ORIGIN/../lib")

if(WEIR_VULKAN)
  add_library(weir_cli_showing STATIC showing.c still.c $<TARGET_OBJECTS:weir_png_writer>)
  target_link_libraries(weir_cli_showing PUBLIC weir_cli_tools weir_png_writer weir_vulkan)
  target_sources(weir_cli PRIVATE render.c render_frames.c render_shots.c)
  target_compile_definitions(weir_cli PRIVATE WEIR_HAS_VULKAN)
  target_link_libraries(weir_cli PRIVATE weir_cli_showing)
endif()

if(WEIR_HTTP)
  add_library(weir_http_module MODULE http.c)
  target_link_libraries(weir_http_module PRIVATE weir_http)
  set_target_properties(weir_http_module PROPERTIES PREFIX "" OUTPUT_NAME weir-http)
  add_dependencies(weir_cli weir_http_module)
endif()

if(WEIR_BAKE)
  add_library(weir_baker MODULE bake.c convert.c depfile.c image_options.c libvips_settings.c outline.c)
  pkg_check_modules(GLIB REQUIRED IMPORTED_TARGET glib-2.0)
  target_link_libraries(weir_baker PRIVATE weir_gltf_writer PkgConfig::GLIB)
  # Linked statically, these need none of the libraries that read models and images.
  add_library(weir_repacker MODULE extract.c merge.c)
  target_link_options(weir_repacker PRIVATE LINKER:--as-needed)
  foreach(module baker repacker)
    target_link_libraries(weir_${module} PRIVATE weir_cli_tools weir_bake)
    set_target_properties(weir_${module} PROPERTIES PREFIX "" OUTPUT_NAME weir-${module})
    add_dependencies(weir_cli weir_${module})
  endforeach()
endif()

if(WEIR_VULKAN AND WEIR_VIEWER)
  include(view/view.cmake)
endif()

if(WEIR_BAKE AND WEIR_WEB)
  include(web.cmake)
endif()
