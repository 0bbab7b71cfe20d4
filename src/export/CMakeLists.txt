# The writers of standard file formats, which the baker, the program and the demo share. They call only Weir's public
# functions, and each user links their objects, so no further library is installed.
function(weir_add_writer target)
  add_library(${target} OBJECT ${ARGN})
  target_include_directories(${target} PUBLIC ..)
  target_link_libraries(${target} PUBLIC weir)
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden)
endfunction()

pkg_check_modules(ISAL REQUIRED IMPORTED_TARGET libisal)
weir_add_writer(weir_png_writer band.c picture_writer.c png_writer.c)
target_link_libraries(weir_png_writer PRIVATE PkgConfig::ISAL PkgConfig::JPEG ZLIB::ZLIB)

if(WEIR_BAKE)
  pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
  weir_add_writer(weir_gltf_writer gltf_transform.c gltf_writer.c)
  target_link_libraries(weir_gltf_writer PUBLIC PkgConfig::JANSSON m)
endif()
