weir_list(SOURCES canvas.c marked_pages.c marks.c marks_file.c painted_pages.c painter.c sphere_brush.c
  texture_keys.c)
