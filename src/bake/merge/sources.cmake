weir_list(SOURCES choose.c from_shards.c merge.c plan.c recover.c)
