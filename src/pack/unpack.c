/* Decompression and decoding, with a free list of contexts so that a warm stream allocates none. */
#include "pack/unpack.h"

#include <zstd.h>

typedef struct weir_unpack_context {
    ZSTD_DCtx *zstd;
    size_t zstd_bytes; /* charged to the heap */
    weir_scratch scratch;
    struct weir_unpack_context *next;
} unpack_context;

void weir_unpacker_init(weir_unpacker *unpacker, weir_heap *heap) {
    *unpacker = (weir_unpacker){.heap = heap};
    weir_lock_init(&unpacker->lock);
    weir_shared_reads_init(&unpacker->shared_reads, heap);
    weir_parent_cache_init(&unpacker->parents, heap);
}

static void destroy_context(weir_heap *heap, unpack_context *context) {
    ZSTD_freeDCtx(context->zstd);
    weir_free(heap, context->scratch.bytes);
    weir_heap_refund(heap, context->zstd_bytes);
    weir_free(heap, context);
}

void weir_unpacker_trim(weir_unpacker *unpacker) {
    weir_shared_reads_trim(&unpacker->shared_reads);
    weir_parent_cache_trim(&unpacker->parents);
    weir_lock_acquire(&unpacker->lock);
    for (unpack_context *context; (context = unpacker->idle) != NULL;) {
        unpacker->idle = context->next;
        destroy_context(unpacker->heap, context);
    }
    weir_lock_release(&unpacker->lock);
}

void weir_unpacker_destroy(weir_unpacker *unpacker) {
    weir_unpacker_trim(unpacker);
    weir_shared_reads_destroy(&unpacker->shared_reads);
    weir_parent_cache_destroy(&unpacker->parents);
    weir_lock_destroy(&unpacker->lock);
}

static unpack_context *take_context(weir_unpacker *unpacker) {
    weir_lock_acquire(&unpacker->lock);
    unpack_context *context = unpacker->idle;
    if (context)
        unpacker->idle = context->next;
    weir_lock_release(&unpacker->lock);
    if (context)
        return context;
    context = weir_alloc(unpacker->heap, 1, sizeof *context);
    if (!context)
        return NULL;
    /* zstd's stable interface takes no allocator, so its memory is only counted. */
    context->zstd = ZSTD_createDCtx();
    if (!context->zstd || !weir_heap_charge(unpacker->heap, ZSTD_sizeof_DCtx(context->zstd))) {
        destroy_context(unpacker->heap, context);
        return NULL;
    }
    context->scratch.heap = unpacker->heap;
    context->zstd_bytes = ZSTD_sizeof_DCtx(context->zstd);
    return context;
}

static void return_context(weir_unpacker *unpacker, unpack_context *context) {
    weir_lock_acquire(&unpacker->lock);
    context->next = unpacker->idle;
    unpacker->idle = context;
    weir_lock_release(&unpacker->lock);
}

weir_status weir_unpack_geometry(weir_unpacker *unpacker, const uint8_t *raw, size_t size,
                                 weir_geometry_page *groups, void *device, uint32_t *device_bytes,
                                 weir_error *error) {
    unpack_context *context = take_context(unpacker);
    if (!context)
        return WEIR_OUT_OF_MEMORY(error);
    weir_status status = weir_geometry_decode(raw, size, &context->scratch, groups, device, device_bytes, error);
    return_context(unpacker, context);
    return status;
}

static weir_status decode_texture(weir_unpacker *unpacker, unpack_context *context,
                                  const weir_texture_unpacking *how, uint8_t *page, size_t size,
                                  weir_error *error) {
    const weir_page_codec_row *codec = how->codec;
    size_t texel_bytes = codec->gives_texels ? WEIR_RGBA8_PAGE_BYTES : 0;
    uint8_t *scratch = weir_scratch_take(&context->scratch, texel_bytes + codec->scratch_bytes);
    if (!scratch)
        return WEIR_OUT_OF_MEMORY(error);
    weir_decoder_context given = {scratch + texel_bytes, context->zstd, unpacker->simd,     codec->tag,
                                  how->joint_map,        how->parent,   (uint32_t *)scratch};
    WEIR_TRY(codec->decode_texture(&given, how->form, page, size, error));
    if (!codec->gives_texels)
        return WEIR_OK;
    if (how->cache_key.low | how->cache_key.high)
        weir_parent_cache_add(&unpacker->parents, how->cache_key, given.texels);
    weir_conversion conversion = {WEIR_FORM_RGBA8, how->keeps_texels ? WEIR_FORM_RGBA8 : how->form,
                                  .simd = unpacker->simd};
    weir_page_convert(&conversion, given.texels, page);
    return WEIR_OK;
}

weir_status weir_unpack_texture(weir_unpacker *unpacker, const weir_texture_unpacking *how, uint8_t *page,
                                size_t size, weir_error *error) {
    if (!how->codec->decode_texture)
        return WEIR_OK;
    unpack_context *context = take_context(unpacker);
    if (!context)
        return WEIR_OUT_OF_MEMORY(error);
    weir_status status = decode_texture(unpacker, context, how, page, size, error);
    return_context(unpacker, context);
    return status;
}

weir_status weir_unpack(weir_unpacker *unpacker, uint32_t hash_seed, const weir_extent *extent, const void *stored,
                        void *raw, weir_error *error) {
    if (extent->stored != extent->raw) {
        unpack_context *context = take_context(unpacker);
        if (!context)
            return WEIR_OUT_OF_MEMORY(error);
        size_t size = ZSTD_decompressDCtx(context->zstd, raw, extent->raw, stored, extent->stored);
        return_context(unpacker, context);
        if (size != extent->raw)
            return WEIR_FAIL(error, WEIR_DAMAGED, "it does not decompress");
    } else if (stored != raw) {
        memcpy(raw, stored, extent->raw);
    }
    return weir_hash_equal(extent->hash, weir_hash_bytes(hash_seed, raw, extent->raw))
               ? WEIR_OK
               : WEIR_FAIL(error, WEIR_DAMAGED, "its hash is wrong");
}
