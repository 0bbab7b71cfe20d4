weir_list(SOURCES arrange.c flat_materials.c joins.c leaf.c parts.c recolor.c ties.c)
