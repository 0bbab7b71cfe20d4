pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=7.85)

weir_gather_sources(${CMAKE_CURRENT_SOURCE_DIR})
add_library(weir_http ${SOURCES} cache.c client.c redirect.c transfer.c)
add_library(weir::http ALIAS weir_http)
target_include_directories(weir_http PRIVATE ..)
target_link_libraries(weir_http PUBLIC weir PRIVATE PkgConfig::CURL)
weir_finish_library(weir_http "Streams Weir's packs from web servers" weir)
