pkg_check_modules(CONTAINER_PNG REQUIRED IMPORTED_TARGET libpng)
pkg_check_modules(CONTAINER_PACKERS REQUIRED IMPORTED_TARGET libzstd zlib)

weir_add_test(container_dds SOURCES test_dds.c files.c)
weir_add_test(container_ktx2 SOURCES test_ktx2.c files.c LIBRARIES PkgConfig::CONTAINER_PACKERS)
weir_add_test(container_corpus SOURCES test_corpus.c files.c LIBRARIES PkgConfig::CONTAINER_PNG)
