/* Turns stored bytes into a page, on any thread: zstd, then the hash check, then a texture's codec. */
#ifndef WEIR_PACK_UNPACK_H
#define WEIR_PACK_UNPACK_H

#include "pack/format.h"
#include "pack/parent_cache.h"
#include "pack/shared_reads.h"

/* Keeps as many decoders' contexts as have been in use at once. Shared by the readers of a stream. */
typedef struct weir_unpacker {
    weir_heap *heap;
    weir_simd simd;
    weir_lock lock; /* guards `idle` */
    struct weir_unpack_context *idle;
    weir_shared_reads shared_reads;
    weir_parent_cache parents;
} weir_unpacker;

void weir_unpacker_init(weir_unpacker *unpacker, weir_heap *heap);
void weir_unpacker_destroy(weir_unpacker *unpacker);
void weir_unpacker_trim(weir_unpacker *unpacker); /* frees the idle contexts, and what it has cached */

/* Decompresses an extent into `raw` and checks its hash. `stored` may be `raw` itself when the extent is not
 * compressed. A failure's sentence reads on from "X is damaged:". */
weir_status weir_unpack(weir_unpacker *unpacker, uint32_t hash_seed, const weir_extent *extent, const void *stored,
                        void *raw, weir_error *error);

/* As weir_geometry_decode. */
weir_status weir_unpack_geometry(weir_unpacker *unpacker, const uint8_t *raw, size_t size,
                                 weir_geometry_page *groups, void *device, uint32_t *device_bytes,
                                 weir_error *error);

typedef struct weir_texture_unpacking {
    const weir_page_codec_row *codec;
    weir_form form;
    uint32_t joint_map;
    const weir_parent_page *parent;
    /* For a codec that `gives_texels`: */
    bool keeps_texels;   /* the page has room for RGBA8, and gets that in place of its form's blocks */
    weir_hash cache_key; /* if not zero, they also go to the cache of parents */
} weir_texture_unpacking;

/* Runs the codec's `decode_texture`, if it has one, on the `size` raw bytes of a page of a texture. */
weir_status weir_unpack_texture(weir_unpacker *unpacker, const weir_texture_unpacking *how, uint8_t *page,
                                size_t size, weir_error *error);

#endif
