pkg_check_modules(WINDOW REQUIRED IMPORTED_TARGET glfw3>=3.3 stb)
set(FONT_FOLDERS /usr/share/fonts/truetype/open-sans /usr/share/fonts/open-sans /usr/share/fonts/TTF)
find_file(WEIR_FONT_REGULAR OpenSans-Regular.ttf PATHS ${FONT_FOLDERS} REQUIRED)
find_file(WEIR_FONT_SEMIBOLD NAMES OpenSans-Semibold.ttf OpenSans-SemiBold.ttf PATHS ${FONT_FOLDERS} REQUIRED)

add_library(weir_viewer MODULE view/actions.c view/annotate.c view/canvas.c view/hud.c view/input.c view/loop.c
                               view/notebook.c view/paint.c view/screenshot.c view/signals.c view/statistics.c view/view.c)
target_compile_definitions(weir_viewer PRIVATE GLFW_INCLUDE_NONE WEIR_FONT_REGULAR="${WEIR_FONT_REGULAR}"
                                               WEIR_FONT_SEMIBOLD="${WEIR_FONT_SEMIBOLD}")
target_link_libraries(weir_viewer PRIVATE weir_cli_showing PkgConfig::WINDOW)
# With a RUNPATH of its own, it would not look for the other modules along the program's RPATH.
target_link_options(weir_viewer PRIVATE LINKER:--disable-new-dtags)
set_target_properties(weir_viewer PROPERTIES PREFIX "" OUTPUT_NAME weir-viewer)
add_dependencies(weir_cli weir_viewer)
target_compile_definitions(weir_cli PRIVATE WEIR_HAS_VIEWER)
