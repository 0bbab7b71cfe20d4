weir_list(SOURCES fingerprints.c items.c journal.c old_pack.c record.c saved.c scene_records.c shards.c)
