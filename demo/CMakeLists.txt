pkg_check_modules(PNG REQUIRED IMPORTED_TARGET libpng>=1.6.22)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
pkg_check_modules(VIPS REQUIRED IMPORTED_TARGET vips>=8.12)

add_executable(weir_demo_scene main.c gltf.c island.c light.c maps.c noise.c temple.c)
target_include_directories(weir_demo_scene PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(weir_demo_scene PRIVATE weir PkgConfig::PNG PkgConfig::JANSSON m)
set_target_properties(weir_demo_scene PROPERTIES OUTPUT_NAME weir-demo-scene)

add_executable(weir_demo_strip strip.c)
target_link_libraries(weir_demo_strip PRIVATE PkgConfig::VIPS)
set_target_properties(weir_demo_strip PROPERTIES OUTPUT_NAME weir-demo-strip)
