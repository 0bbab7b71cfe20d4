/* Progressive order, and what a prefix of something in that order supports. The calls keep no state. */
#ifndef WEIR_ORDER_H
#define WEIR_ORDER_H

#include <weir/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Fills `order` with each y * width + x once, so that every prefix is spread over the whole grid. For tiles in a
 * row, `height` is 1. The grid has at most 2^32 tiles. */
void weir_order_tiles(uint32_t width, uint32_t height, uint32_t *order);

enum { WEIR_MAX_DETAIL_LEVELS = 64 };

/* Where the levels of detail of a file end. */
typedef struct weir_levels {
    uint32_t count;
    uint64_t ends[WEIR_MAX_DETAIL_LEVELS]; /* level n needs ends[n - 1] bytes; they never fall */
    uint64_t bytes;                        /* of the whole */
} weir_levels;

/* For equal tiles after a header: the first tile is level 1, and each doubling of their count adds one. */
weir_levels weir_levels_of_tiles(uint64_t header_bytes, uint32_t tile_bytes, uint32_t tile_count);

typedef struct weir_reach {
    uint32_t level; /* 0 while nothing can be drawn */
    bool complete;
} weir_reach;

/* What the first `received_bytes` support. A pack's levels are in its weir_pack_info. */
weir_reach weir_levels_reach(const weir_levels *levels, uint64_t received_bytes);

#ifdef __cplusplus
}
#endif
#endif
