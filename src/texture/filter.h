/* What the sampler's kernel reads. */
#ifndef WEIR_TEXTURE_FILTER_H
#define WEIR_TEXTURE_FILTER_H

#include "base/kernel.h"
#include "texture/table.h"

#include <weir/sampler.h>

typedef struct weir_host_slab {
    uint8_t *pages; /* NULL unless it holds textures */
    uint32_t format, page_bytes, across, slots;
} weir_host_slab;

struct weir_sampler {
    weir_heap heap;
    weir_layout layout;
    weir_simd simd;
    WEIR_ARRAY(weir_host_slab) slabs;
    uint32_t table_words;
    uint32_t *table;
};

/* NULL if the entry names no slot of a texture slab. */
static inline const uint8_t *weir_sampler_page(const weir_sampler *sampler, uint32_t entry, weir_format *format) {
    if (weir_entry_slab(entry) >= sampler->slabs.count)
        return NULL;
    const weir_host_slab *slab = &sampler->slabs.data[weir_entry_slab(entry)];
    uint32_t slot = weir_entry_slot(entry, slab->across);
    *format = slab->format;
    return slot < slab->slots ? slab->pages + (size_t)slot * slab->page_bytes : NULL;
}

/* The batch's texture has this pyramid, and its table lies within the sampler's. */
WEIR_KERNEL_DECLARE(void, weir_filter_batch,
                    (const weir_sampler *sampler, const weir_sample_batch *batch, const weir_pyramid *pyramid));

#endif
