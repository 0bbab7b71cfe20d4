pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd>=1.4)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash>=0.8)
find_package(meshoptimizer REQUIRED)

include(codec/sources.cmake)
add_library(weir
  base/cpu.c base/hash.c base/heap.c base/status.c
  ${CODEC_SOURCES})
add_library(weir::weir ALIAS weir)
weir_add_kernels(weir ${CODEC_KERNELS})
target_include_directories(weir PUBLIC ${PROJECT_SOURCE_DIR}/include PRIVATE .)
set_source_files_properties(base/status.c PROPERTIES COMPILE_DEFINITIONS WEIR_VERSION="${PROJECT_VERSION}")
target_link_libraries(weir PRIVATE PkgConfig::ZSTD PkgConfig::XXHASH meshoptimizer::meshoptimizer Threads::Threads m)
