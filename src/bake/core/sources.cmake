weir_list(SOURCES asset_names.c baked.c baker.c batches.c block_cache.c file_extension.c image_set.c mesh_codec.c
  ram_budget.c scene.c stored_texels.c tokens.c vertex_table.c)
