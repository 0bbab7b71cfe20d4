weir_list(SOURCES camera.c navigation.c pacing.c)
