weir_list(SOURCES camera.c commands.c measure.c overlay.c pacing.c pick.c scene.c tools.c)
