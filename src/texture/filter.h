/* The CPU sampler's state, shared by sampler.c, which keeps it up to date, and the kernel in filter.c, which
 * reads it. */
#ifndef WEIR_TEXTURE_FILTER_H
#define WEIR_TEXTURE_FILTER_H

#include "base/kernel.h"
#include "texture/table.h"

#include <weir/sampler.h>

/* The host's stand-in for a slab of device memory. */
typedef struct weir_host_slab {
    uint8_t *pages;  /* NULL unless it holds textures */
    uint32_t format; /* a weir_format */
    uint32_t page_bytes;
    uint32_t across; /* slots in a row of the device's atlas, by which table entries name them */
    uint32_t slots;
} weir_host_slab;

/* The head of a texture's table (table.h), and the fields of its flags. */
enum { HEAD_WIDTH, HEAD_HEIGHT };

static inline weir_wrap head_wrap(const uint32_t *head, int axis) {
    return (head[WEIR_TABLE_FLAGS] >> 2 * axis) & 3;
}

static inline bool head_is_srgb(const uint32_t *head) {
    return (head[WEIR_TABLE_FLAGS] >> 4) & 1;
}

static inline weir_magnify head_magnify(const uint32_t *head) {
    return (head[WEIR_TABLE_FLAGS] >> 5) & 1;
}

static inline weir_minify head_minify(const uint32_t *head) {
    return (head[WEIR_TABLE_FLAGS] >> 6) & 3;
}

static inline uint32_t head_levels(const uint32_t *head) {
    return (head[WEIR_TABLE_FLAGS] >> 8) & 127;
}

struct weir_sampler {
    weir_heap heap;
    weir_layout layout;
    weir_simd simd;
    WEIR_ARRAY(weir_host_slab) slabs;
    uint32_t table_words;
    uint32_t *table; /* a copy of the page tables */
};

/* The bytes of the page that a table entry points at. NULL if it names no slot of a texture slab. */
static inline const uint8_t *weir_sampler_page(const weir_sampler *sampler, uint32_t entry, weir_format *format) {
    if (weir_entry_slab(entry) >= sampler->slabs.count)
        return NULL;
    const weir_host_slab *slab = &sampler->slabs.data[weir_entry_slab(entry)];
    uint32_t slot = weir_entry_slot(entry, slab->across);
    *format = slab->format;
    return slot < slab->slots ? slab->pages + (size_t)slot * slab->page_bytes : NULL;
}

/* Samples a whole batch. Its texture has this pyramid, and its table lies within the sampler's. */
WEIR_KERNEL_DECLARE(void, weir_filter_batch,
                    (const weir_sampler *sampler, const weir_sample_batch *batch, const weir_pyramid *pyramid));

#endif
