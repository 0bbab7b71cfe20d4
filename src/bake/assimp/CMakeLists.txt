# weir-assimp, the program in which Assimp reads models for weir_bake. It lies in lib/weir, built or installed.
find_package(assimp 5.2 REQUIRED)

add_executable(weir_assimp back_faces.c collada.c fbx.c holes.c importer.cpp main.c materials.c sender.c source.c
                           ../import/text.c)
target_include_directories(weir_assimp PRIVATE ../..)
target_link_libraries(weir_assimp PRIVATE weir_static assimp::assimp ZLIB::ZLIB m)
target_link_options(weir_assimp PRIVATE LINKER:--as-needed)
set(built_folder ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/weir)
set_target_properties(weir_assimp PROPERTIES OUTPUT_NAME weir-assimp RUNTIME_OUTPUT_DIRECTORY $<1:${built_folder}>
                                             INSTALL_RPATH_USE_LINK_PATH ON)
if(WEIR_INSTALL)
  install(TARGETS weir_assimp DESTINATION ${CMAKE_INSTALL_LIBDIR}/weir)
endif()
