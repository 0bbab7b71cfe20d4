pkg_check_modules(VIPS REQUIRED IMPORTED_TARGET vips>=8.12)
pkg_check_modules(IMAGE_FORMATS REQUIRED IMPORTED_TARGET OpenEXR libtiff-4>=4.5 lcms2 libisal)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
pkg_check_modules(DRACO REQUIRED IMPORTED_TARGET draco>=1.5)
find_package(assimp 5.2 REQUIRED)

weir_gather_sources(cluster compact core extract image import inputs join merge out_of_core outline saved tile write)
add_library(weir_bake bake.c ${SOURCES})
add_library(weir::bake ALIAS weir_bake)

# All the code that decides a baked page's bytes.
file(GLOB_RECURSE baking_code CONFIGURE_DEPENDS *.c *.cpp *.h)
foreach(folder base codec container geometry page texture)
  file(GLOB headers_and_sources CONFIGURE_DEPENDS ../${folder}/*.[ch])
  list(APPEND baking_code ${headers_and_sources})
endforeach()
set(hash_script ${PROJECT_SOURCE_DIR}/cmake/SourceHash.cmake)
add_custom_command(OUTPUT source_hash.h DEPENDS ${baking_code} ${hash_script} VERBATIM
  COMMAND ${CMAKE_COMMAND} "-DFILES=${baking_code}" -DOUTPUT=source_hash.h -P ${hash_script})
add_custom_target(weir_source_hash DEPENDS source_hash.h)
add_dependencies(weir_bake weir_source_hash)
target_include_directories(weir_bake PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

weir_add_kernels(weir_bake ${KERNELS})
target_link_libraries(weir_bake PRIVATE PkgConfig::IMAGE_FORMATS)
if(WEIR_SANITIZE)
  target_compile_definitions(weir_bake PRIVATE WEIR_SANITIZED)
endif()
target_include_directories(weir_bake PRIVATE ..)
target_sources(weir_bake PRIVATE $<TARGET_OBJECTS:weir_png_writer> $<TARGET_OBJECTS:weir_gltf_writer>)
target_link_libraries(weir_bake PUBLIC weir
  PRIVATE PkgConfig::VIPS PkgConfig::JANSSON PkgConfig::DRACO assimp::assimp ZLIB::ZLIB
          PkgConfig::JPEG PkgConfig::ZSTD meshoptimizer::meshoptimizer m)
weir_finish_library(weir_bake "Bakes models and images into Weir's packs" weir)
