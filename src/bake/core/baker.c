/* The baker's lifetime, and its spill file. Each thread has a zstd context, and claims its range of the file with
 * one atomic addition, so spilling takes no lock. */
#include "bake/core/baker.h"

#include "bake/core/baked.h"
#include "bake/core/ram_budget.h"
#include "base/memory.h"

#include <zstd.h>

/* The code and tables of the libraries that a bake pages in as it goes. */
enum { UNREAD_CODE_BYTES = 6 << 20 };

/* How much of the ceiling may be freed blocks that wait to be used again. */
enum { SLACK_SHARE = 32, MAX_SLACK_BYTES = 128 << 20 };

/* Under any ceiling, an import gets far enough to say what it needs. */
enum { LEAST_HEAP_BYTES = 8 << 20 };

typedef struct weir_compressor {
    ZSTD_CCtx *zstd;
    WEIR_ARRAY(uint8_t) buffer;
} weir_compressor;

void weir_baker_init(const weir_bake_desc *desc, weir_baker *baker, weir_baked *baked) {
    *baker = (weir_baker){.heap = {.allocator = desc->allocator}, .desc = *desc, .scratch_beside = desc->output};
    baker->desc.simd = weir_simd_resolve(desc->simd);
    baker->desc.max_ram = WEIR_OR(desc->max_ram, weir_os_memory());
    baker->uncounted_bytes = WEIR_MIN(baker->desc.max_ram / SLACK_SHARE, MAX_SLACK_BYTES);
    weir_allocator blocks = weir_block_cache_init(&baker->blocks, baker->uncounted_bytes);
    if (!desc->allocator.reallocate)
        baker->heap.allocator = blocks;
    if (desc->max_ram && desc->max_ram_is_for_process)
        baker->uncounted_bytes += weir_os_resident_bytes() + UNREAD_CODE_BYTES;
    baker->heap.cap = WEIR_MAX(weir_ram_room(baker), LEAST_HEAP_BYTES);
    *baked = (weir_baked){.scene = {.desc = &baker->desc, .memory = {.heap = &baker->heap}}};
}

weir_status weir_quality_check(weir_quality quality, weir_precision precision, weir_error *error) {
    enum { LEAST_BITS = 8, LEAST_PSNR = 25, MOST_PSNR = 55 };
    if ((unsigned)quality > WEIR_QUALITY_COMPACT)
        return WEIR_FAIL(error, WEIR_INVALID, "a bake needs a known quality");
    if (precision.position_bits &&
        (precision.position_bits < LEAST_BITS || precision.position_bits > WEIR_LATTICE_BITS))
        return WEIR_FAIL(error, WEIR_INVALID, "positions take from %d to %d bits", LEAST_BITS, WEIR_LATTICE_BITS);
    if (precision.texture_psnr != 0 &&
        !(precision.texture_psnr >= LEAST_PSNR && precision.texture_psnr <= MOST_PSNR))
        return WEIR_FAIL(error, WEIR_INVALID, "the PSNR of textures must be from %d to %d dB", LEAST_PSNR,
                         MOST_PSNR);
    if (precision.texture_psnr != 0 && quality != WEIR_QUALITY_COMPACT)
        return WEIR_FAIL(error, WEIR_INVALID, "the PSNR of textures can be set only for the compact quality");
    return WEIR_OK;
}

weir_status weir_baker_start(weir_baker *baker, weir_output *output, weir_error *error) {
    const weir_bake_desc *desc = &baker->desc;
    WEIR_TRY(weir_error_name(error, weir_output_open(desc->output, output, error), desc->output));
    uint32_t threads = weir_ram_afford_threads(baker, baker->largest_stage_bytes);
    baker->parallel = weir_parallel_create(&baker->heap, threads, desc->progress);
    return baker->parallel ? weir_spill_open(baker, error) : WEIR_OUT_OF_MEMORY(error);
}

void weir_baker_free(weir_baker *baker, weir_baked *baked) {
    weir_baked_free(baked);
    for (uint32_t i = 0; baker->compressors && i < weir_parallel_threads(baker->parallel); i++) {
        ZSTD_freeCCtx(baker->compressors[i].zstd);
        weir_free(&baker->heap, baker->compressors[i].buffer.data);
    }
    weir_free(&baker->heap, baker->compressors);
    weir_file_close(&baker->spill);
    weir_parallel_destroy(baker->parallel);
    weir_block_cache_destroy(&baker->blocks);
}

weir_status weir_spill_open(weir_baker *baker, weir_error *error) {
    baker->compressors =
        weir_alloc(&baker->heap, weir_parallel_threads(baker->parallel), sizeof *baker->compressors);
    if (!baker->compressors)
        return WEIR_OUT_OF_MEMORY(error);
    return weir_error_name(error, weir_file_scratch(baker->desc.output, &baker->spill, error), baker->desc.output);
}

static weir_status spill(weir_baker *baker, uint32_t thread, uint32_t hash_seed, int zstd_level, const void *bytes,
                         size_t size, weir_extent *extent, weir_error *error) {
    if (!baker->compressors)
        return WEIR_OK;
    weir_compressor *compressor = &baker->compressors[thread];
    size_t bound = ZSTD_compressBound(size), stored = size;
    if (zstd_level && !compressor->zstd)
        compressor->zstd = ZSTD_createCCtx();
    /* A large catalog shrinks to a fraction, so a buffer that could hold any result is the second choice. */
    for (size_t room = WEIR_MIN(bound, bound / 4 + (1 << 20)); zstd_level; room = bound) {
        if (!compressor->zstd || !WEIR_RESERVE(&baker->heap, &compressor->buffer, room))
            return WEIR_OUT_OF_MEMORY(error);
        stored = ZSTD_compressCCtx(compressor->zstd, compressor->buffer.data, room, bytes, size, zstd_level);
        if (!ZSTD_isError(stored) || room == bound)
            break;
    }
    if (ZSTD_isError(stored))
        return WEIR_OUT_OF_MEMORY(error);

    /* Stored raw if compression gains nothing, or gains more than a reader accepts of a catalog. */
    bool raw = stored >= size || (hash_seed == WEIR_SEED_CATALOG && !weir_catalog_may_shrink(size, stored));
    if (raw)
        stored = size;
    *extent = (weir_extent){.offset = atomic_fetch_add(&baker->spill_size, stored),
                            .stored = (uint32_t)stored,
                            .raw = (uint32_t)size,
                            .hash = weir_hash_bytes(hash_seed, bytes, size)};
    weir_status status =
        weir_file_write(baker->spill, extent->offset, raw ? bytes : compressor->buffer.data, stored, error);
    return weir_error_name(error, status, baker->desc.output);
}

weir_status weir_spill_page(weir_baker *baker, uint32_t thread, weir_page_codec codec, const void *bytes,
                            size_t size, weir_extent *extent, weir_error *error) {
    const weir_page_codec_row *row = weir_page_codec_describe(codec);
    assert(row->has_form_size || (size >= row->least_bytes && size <= row->most_bytes));
    WEIR_TRY(spill(baker, thread, row->hash_seed, row->zstd_level, bytes, size, extent, error));
    extent->codec_tag = row->tag;
    return WEIR_OK;
}

weir_status weir_spill_catalog(weir_baker *baker, const void *bytes, size_t size, weir_extent *extent,
                               weir_error *error) {
    return spill(baker, 0, WEIR_SEED_CATALOG, ZSTD_CLEVEL_DEFAULT, bytes, size, extent, error);
}
