# The benchmarks, which scripts/bench builds and runs.
add_library(weir_bench STATIC bench.c)
target_include_directories(weir_bench PUBLIC . ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(weir_bench PUBLIC m)

# One program, bench_NAME, from the given SOURCES and linked with the harness and LIBRARIES.
function(weir_add_bench name)
  cmake_parse_arguments(BENCH "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(bench_${name} ${BENCH_SOURCES})
  target_link_libraries(bench_${name} PRIVATE weir_static weir_bench ${BENCH_LIBRARIES})
endfunction()

pkg_check_modules(OVERLAY_PEERS REQUIRED IMPORTED_TARGET cairo pixman-1)
weir_add_bench(overlay SOURCES overlay.c LIBRARIES PkgConfig::OVERLAY_PEERS)
weir_add_bench(marks SOURCES marks.c)

enable_language(CXX)
pkg_check_modules(ABSL REQUIRED IMPORTED_TARGET absl_flat_hash_map)
weir_add_bench(residency SOURCES residency.c lru_peers.cpp LIBRARIES PkgConfig::ABSL)
weir_add_bench(codec SOURCES codec.c LIBRARIES test_support)

pkg_check_modules(BARE_LOOP REQUIRED IMPORTED_TARGET libzstd libxxhash)
weir_add_bench(stream SOURCES stream.c LIBRARIES test_models PkgConfig::BARE_LOOP)
weir_add_bench(scale SOURCES scale.c LIBRARIES test_models)

if(WEIR_VULKAN)
  add_executable(weir_flight flight.c)
  target_link_libraries(weir_flight PRIVATE weir_vulkan_static weir_bench)
  set_target_properties(weir_flight PROPERTIES OUTPUT_NAME weir-flight)
  add_executable(weir_city_frames city/frames.c city/plan.c)
  target_link_libraries(weir_city_frames PRIVATE weir_vulkan_static weir_bench)
  set_target_properties(weir_city_frames PROPERTIES OUTPUT_NAME weir-city-frames)
endif()

if(WEIR_BAKE)
  find_package(assimp REQUIRED)
  pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET libzip)
  find_package(meshoptimizer REQUIRED)
  pkg_check_modules(IMAGE_PEERS REQUIRED IMPORTED_TARGET vips)
  weir_add_bench(import SOURCES import.c LIBRARIES weir_bake_static assimp::assimp PkgConfig::ZIP)
  weir_add_bench(image SOURCES image.c LIBRARIES weir_bake_static PkgConfig::IMAGE_PEERS)
  pkg_check_modules(STB REQUIRED IMPORTED_TARGET stb)
  weir_add_bench(decode SOURCES decode.c LIBRARIES weir_bake_static PkgConfig::IMAGE_PEERS PkgConfig::STB)
  weir_add_bench(metadata SOURCES metadata.c LIBRARIES weir_bake_static PkgConfig::IMAGE_PEERS)
  weir_add_bench(hierarchy SOURCES hierarchy.c ../tests/hierarchy/built.c LIBRARIES weir_bake_static)
  weir_add_bench(large SOURCES large.c ../tests/large/ring_file.c LIBRARIES weir_bake_static)
  target_link_options(bench_large PRIVATE LINKER:--wrap=weir_parallel_for,--wrap=weir_parallel_for_in_lanes)
  weir_add_bench(outline SOURCES outline.c ../tests/outline/views.c
                 LIBRARIES weir_bake_static meshoptimizer::meshoptimizer)
  weir_add_bench(city SOURCES city/city.c city/models.c city/plan.c LIBRARIES test_models test_world)
  target_compile_definitions(bench_city PRIVATE CITY_FOLDER="${CMAKE_BINARY_DIR}/city")
  weir_add_bench(extremes SOURCES extremes.c LIBRARIES test_models)
  add_dependencies(bench_extremes weir_cli)
endif()

if(WEIR_HTTP AND WEIR_VULKAN AND TARGET test_models)
  weir_add_bench(delivery SOURCES delivery.c ../tests/delivery/link.c ../tests/delivery/server.c
                 LIBRARIES test_models weir_http_static weir_vulkan_static)
endif()
