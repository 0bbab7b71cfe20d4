# One libFuzzer program, fuzz_NAME. Only the fuzz preset builds them; the others declare them for the linter.
add_custom_target(fuzzers)
function(weir_add_fuzzer name)
  cmake_parse_arguments(FUZZ "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(fuzz_${name} EXCLUDE_FROM_ALL fuzz.c ${FUZZ_SOURCES})
  target_link_libraries(fuzz_${name} PRIVATE test_support ${FUZZ_LIBRARIES} -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endfunction()

# Textures and overlays
weir_add_fuzzer(dds SOURCES dds.c container.c LIBRARIES test_containers)
weir_add_fuzzer(ktx2 SOURCES ktx2.c container.c LIBRARIES test_containers)
weir_add_fuzzer(overlay SOURCES overlay.c ../overlay/saved.c)
weir_add_fuzzer(marks SOURCES marks.c ../marks/fixture.c ../overlay/saved.c)
if(WEIR_BAKE)
  pkg_check_modules(PNG_WRITER REQUIRED IMPORTED_TARGET libpng zlib)
  weir_add_fuzzer(png SOURCES png.c ../texture/png_files.c LIBRARIES weir_bake_static PkgConfig::PNG_WRITER)
  weir_add_fuzzer(metadata SOURCES metadata.c LIBRARIES test_credited_files)
  weir_add_fuzzer(image SOURCES image.c LIBRARIES test_images)
endif()

# Packs
if(WEIR_BAKE)
  weir_add_fuzzer(pack SOURCES pack.c LIBRARIES test_packs)
  weir_add_fuzzer(pack_repaired SOURCES pack_repaired.c LIBRARIES test_packs)
endif()

# Models
if(WEIR_BAKE)
  pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
  weir_add_fuzzer(gltf SOURCES gltf.c model.c LIBRARIES test_imported PkgConfig::JANSSON)
  weir_add_fuzzer(obj SOURCES obj.c model.c LIBRARIES test_imported)
  weir_add_fuzzer(ply SOURCES ply.c model.c LIBRARIES test_imported)
  weir_add_fuzzer(dxf SOURCES dxf.c model.c LIBRARIES test_imported)
  weir_add_fuzzer(off SOURCES off.c model.c LIBRARIES test_imported)
  weir_add_fuzzer(threemf SOURCES threemf.c model.c LIBRARIES test_imported)
  weir_add_fuzzer(stl SOURCES stl.c model.c LIBRARIES test_imported)
endif()
