/* Decompresses and checks stored bytes, on any thread. */
#ifndef WEIR_PACK_UNPACK_H
#define WEIR_PACK_UNPACK_H

#include "base/os.h"
#include "pack/format.h"

/* Keeps as many zstd contexts as have been in use at once. Shared by the readers of a stream. */
typedef struct weir_unpacker {
    weir_heap *heap;
    weir_lock lock;
    struct weir_unpack_context *idle;
} weir_unpacker;

void weir_unpacker_init(weir_unpacker *unpacker, weir_heap *heap);
void weir_unpacker_destroy(weir_unpacker *unpacker);

/* `stored` may be `raw` itself when the extent is not compressed. A failure's sentence reads on from "X is
 * damaged:". */
weir_status weir_unpack(weir_unpacker *unpacker, uint32_t kind, const weir_extent *extent, const void *stored,
                        void *raw, weir_error *error);

#endif
