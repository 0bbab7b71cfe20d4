/* The pack that a bake is about to replace, as a store of pages and roots that can be found by their hashes. */
#ifndef WEIR_BAKE_SAVED_OLD_PACK_H
#define WEIR_BAKE_SAVED_OLD_PACK_H

#include "pack/reader.h"

typedef struct weir_old_pack weir_old_pack;

/* NULL if no pack is there, or it cannot be read, for whatever cause. */
weir_old_pack *weir_old_pack_open(weir_unpacker *unpacker, const char *path);
void weir_old_pack_close(weir_old_pack *pack);

/* These two run on any thread, and give false if the pack lacks it. The caller checks the bytes. */
bool weir_old_pack_read_page(const weir_old_pack *pack, const weir_extent *extent, uint8_t *stored);
bool weir_old_pack_read_root(weir_old_pack *pack, weir_hash hash, uint8_t *bytes, size_t size);

#endif
