weir_list(SOURCES asset_names.c baked.c baker.c mesh_codec.c ram_budget.c scene.c)
