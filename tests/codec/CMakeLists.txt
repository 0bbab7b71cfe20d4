pkg_check_modules(CODEC_PNG REQUIRED IMPORTED_TARGET libpng)

weir_add_test(codec_decode SOURCES test_decode.c reference.c)
weir_add_test(codec_encode SOURCES test_encode.c pictures.c reference.c LIBRARIES PkgConfig::CODEC_PNG)
weir_add_test(codec_bc6h SOURCES test_bc6h.c pictures.c reference.c)

if(NOT CMAKE_CROSSCOMPILING)
  pkg_check_modules(OSMESA REQUIRED IMPORTED_TARGET osmesa)
  weir_add_test(codec_mesa SOURCES test_mesa.c LIBRARIES PkgConfig::OSMESA)
endif()
