# `weir publish` and `weir serve`, and the viewer's files, which are at the same place from the program whether it is
# installed or not.
file(RELATIVE_PATH web_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_DATADIR}/weir/web)
get_filename_component(web_files ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${web_folder} ABSOLUTE)
set(WEIR_WEB_FILES "" CACHE PATH "The browser's viewer, if it is already built")
if(WEIR_WEB_FILES)
  add_custom_target(weir_web COMMAND ${CMAKE_COMMAND} -E copy_directory ${WEIR_WEB_FILES} ${web_files})
else()
  include(ExternalProject)
  ExternalProject_Add(weir_web SOURCE_DIR ${PROJECT_SOURCE_DIR}/web BINARY_DIR ${PROJECT_BINARY_DIR}/web BUILD_ALWAYS ON
    CMAKE_ARGS --toolchain ${PROJECT_SOURCE_DIR}/cmake/wasm.cmake -DWEIR_WERROR=${WEIR_WERROR} -DWEIR_WEB_DIST=${web_files}
               -DCMAKE_C_FLAGS= -DCMAKE_CXX_FLAGS= -DCMAKE_EXE_LINKER_FLAGS=
    INSTALL_COMMAND "")
endif()
if(WEIR_INSTALL)
  install(DIRECTORY ${web_files} DESTINATION ${CMAKE_INSTALL_DATADIR}/weir)
endif()

target_sources(weir_baker PRIVATE publish.c)
target_compile_definitions(weir_baker PRIVATE WEIR_WEB_FOLDER="${web_folder}")

pkg_check_modules(MICROHTTPD REQUIRED IMPORTED_TARGET libmicrohttpd>=0.9.71)
add_library(weir_server MODULE serve.c)
target_link_libraries(weir_server PRIVATE weir_cli_shared PkgConfig::MICROHTTPD)
set_target_properties(weir_server PROPERTIES PREFIX "" OUTPUT_NAME weir-server)
add_dependencies(weir_cli weir_server weir_web)
target_compile_definitions(weir_cli PRIVATE WEIR_HAS_WEB)
