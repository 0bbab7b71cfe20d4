/* The baker: the settings, threads and spill file that every stage of a bake or a merge works with. Pages are
 * compressed as they are made, in any order, into the spill file, a nameless file beside the output. */
#ifndef WEIR_BAKE_BAKER_H
#define WEIR_BAKE_BAKER_H

#include "bake/core/block_cache.h"
#include "bake/core/tokens.h"
#include "base/file.h"
#include "base/parallel_for.h"
#include "pack/format.h"

#include <weir/bake.h>

struct weir_baked;

typedef struct weir_baker {
    weir_heap heap;
    weir_block_cache blocks; /* under the heap, unless the caller has an allocator */
    weir_bake_desc desc;     /* with its defaults filled in, and its SIMD level resolved */
    weir_parallel *parallel;
    /* For ram_budget.h: what counts against `max_ram` but is not on the heap, and what stages have reserved. */
    uint64_t uncounted_bytes;
    _Atomic uint64_t reserved_bytes;
    uint64_t largest_stage_bytes; /* optional: set before the threads start, so that they leave room for it */
    const char *scratch_beside;   /* the path that scratch files lie beside */
    weir_file spill;
    _Atomic uint64_t spill_size;         /* a thread adds to it to claim a range of the file */
    struct weir_compressor *compressors; /* by thread; NULL until the spill file is opened */
    struct weir_saved *saved;            /* NULL unless work is being saved or restored; see saved/saved.h */
    weir_token_observer observer;        /* optional */
} weir_baker;

/* Sets up a baker and its empty result. That points into the baker, so neither may move until they are freed. */
void weir_baker_init(const weir_bake_desc *desc, weir_baker *baker, struct weir_baked *baked);
void weir_baker_free(weir_baker *baker, struct weir_baked *baked);

/* Refuses a quality or a precision that a caller may not give. */
weir_status weir_quality_check(weir_quality quality, weir_precision precision, weir_error *error);

/* Opens the output, starts the threads, and opens the spill file. */
weir_status weir_baker_start(weir_baker *baker, weir_output *output, weir_error *error);

/* The last step of weir_baker_start, for a caller that has set `parallel` itself. */
weir_status weir_spill_open(weir_baker *baker, weir_error *error);

/* Both compress some bytes and store them, and give an extent whose offset is in the spill file. Unless that is
 * open, they are thrown away. */
weir_status weir_spill_page(weir_baker *baker, uint32_t thread, weir_page_codec codec, const void *bytes,
                            size_t size, weir_extent *extent, weir_error *error);
weir_status weir_spill_catalog(weir_baker *baker, const void *bytes, size_t size, weir_extent *extent,
                               weir_error *error);

#endif
