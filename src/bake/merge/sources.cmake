weir_list(SOURCES choose.c compact_meshes.c compact_textures.c from_shards.c merge.c plan.c recover.c)
