pkg_check_modules(VIPS REQUIRED IMPORTED_TARGET vips>=8.12)
pkg_check_modules(IMAGE_FORMATS REQUIRED IMPORTED_TARGET OpenEXR libtiff-4>=4.5 lcms2 libisal)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
pkg_check_modules(DRACO REQUIRED IMPORTED_TARGET draco>=1.5)
pkg_check_modules(PACKAGES REQUIRED IMPORTED_TARGET libzip expat)

weir_gather_sources(cluster compact core extract image import inputs join joint merge out_of_core outline saved tile write)
add_library(weir_bake bake.c ${SOURCES})
add_library(weir::bake ALIAS weir_bake)

# All the code that decides a baked page's bytes.
file(GLOB_RECURSE baking_code CONFIGURE_DEPENDS *.c *.cpp *.h)
foreach(folder base codec container entropy geometry page texture)
  file(GLOB headers_and_sources CONFIGURE_DEPENDS ../${folder}/*.[ch] ../${folder}/*.inc)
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
  PRIVATE PkgConfig::VIPS PkgConfig::JANSSON PkgConfig::DRACO PkgConfig::PACKAGES ZLIB::ZLIB
          PkgConfig::JPEG PkgConfig::ZSTD meshoptimizer::meshoptimizer m)

# The library runs weir-assimp, which base/process.h finds. A static library has no place from which to look, so it
# adds the program's folder to the run path of whatever links it.
add_subdirectory(assimp)
add_dependencies(weir_bake weir_assimp)
set_source_files_properties(import/assimp.c PROPERTIES
  COMPILE_DEFINITIONS WEIR_PROGRAM_FOLDER="${CMAKE_INSTALL_FULL_LIBDIR}/weir")
set(is_program $<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>)
set(built_run_path $<$<OR:${is_program},$<NOT:$<BOOL:${PROJECT_IS_TOP_LEVEL}>>>:LINKER:-rpath,${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/weir>)
if(NOT BUILD_SHARED_LIBS)
  target_link_options(weir_bake INTERFACE $<BUILD_INTERFACE:${built_run_path}>
                      $<INSTALL_INTERFACE:LINKER:-rpath,$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/weir>)
  set_target_properties(weir_bake PROPERTIES WEIR_PKG_CONFIG_FLAGS "-Wl,-rpath,\${libdir}/weir")
endif()
weir_finish_library(weir_bake "Bakes models and images into Weir's packs" weir)
