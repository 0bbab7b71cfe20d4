/* What the stream asks of a weir_layout, beyond the public calls that plan one. */
#ifndef WEIR_STREAM_LAYOUT_H
#define WEIR_STREAM_LAYOUT_H

#include "texture/table.h"

#include <weir/stream.h>

enum {
    WEIR_TABLE_STEP = 16384,   /* words that the tables' buffer grows by; no device rounds 64 KiB up */
    WEIR_FIRST_TABLE_WORD = 64 /* so that word 0 is no texture's handle */
};

bool weir_layout_decodes_on_residency(weir_fetch fetch, weir_decode decode);
bool weir_layout_has_pool(const weir_layout *layout, weir_format pool);
/* The pool that the plain pages of a form go to. */
weir_format weir_layout_pool(const weir_layout *layout, weir_decode decode, weir_form form);
/* Whether the planes of joint pages go to the device as they are. */
bool weir_layout_samples_joint(const weir_layout *layout, weir_decode decode);
/* The page table's entry for a slot. */
uint32_t weir_layout_entry(const weir_layout *layout, weir_format pool, uint32_t level, weir_place place);
weir_status weir_layout_check_decode(weir_fetch fetch, weir_decode decode, weir_error *error);
/* Refuses a fixed pool that cannot hold that many pinned pages. */
weir_status weir_layout_check_pool(const weir_layout *layout, weir_format pool, uint32_t pins, weir_error *error);
/* The size of the buffer that holds so many words of page tables. */
uint32_t weir_layout_table_size(uint64_t words);
/* The least budget in which the layout holds the pack's pinned pages and tables. */
uint64_t weir_layout_need(const weir_layout *layout, weir_decode decode, const weir_pack_info *pack);

static inline uint32_t weir_layout_slab_slots(const weir_layout *layout, weir_format pool) {
    struct weir_slab_shape shape = weir_layout_shape(layout, pool);
    return shape.across * shape.down;
}

#endif
