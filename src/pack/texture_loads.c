/* Decodes a texture's page once its bytes have come. A predicted page is enlarged from its ancestor's bytes. A
 * residual page needs its parent's texels, which are cached or else are read by an operation of their own. */
#include "pack/reader.h"

typedef void (*decoding_end)(weir_reader_op *op, weir_status status);

typedef struct parent_read {
    weir_reader_op op;
    weir_reader_op *child;
    decoding_end end;
    uint32_t raw[WEIR_PAGE_TEXELS], scratch[WEIR_PAGE_TEXELS];
} parent_read;

/* NULL for a page of tails. */
static const weir_texture *texture_of(const weir_reader_op *op) {
    return weir_texture_of_page(&op->reader->header, &op->reader->catalog, op->form, op->page);
}

static weir_tile stored_tile(const weir_reader_op *op, const weir_texture *texture) {
    return weir_pyramid_tile(&texture->pyramid, op->stored_page - texture->first_page);
}

/* The catalog's hash covers every page of the pack. */
static weir_hash cache_key(const weir_reader_op *op, uint32_t page) {
    weir_hash key = op->reader->header.catalog.hash;
    return (weir_hash){key.low ^ ((uint64_t)op->form << 32 | page), key.high | 1};
}

bool weir_reader_may_be_parent(const weir_reader_op *op) {
    bool has_compact = op->form != WEIR_FORM_GEOMETRY && op->reader->header.info.compact_psnr > 0;
    const weir_texture *texture = has_compact ? texture_of(op) : NULL;
    uint32_t level = texture && texture->coding.flags & WEIR_CODING_COMPACT ? stored_tile(op, texture).level : 0;
    return level && weir_level_is_residual(&texture->pyramid, level - 1);
}

static void enlarge(weir_reader_op *op, const weir_texture *texture) {
    const weir_pyramid *pyramid = &texture->pyramid;
    weir_conversion decoding = {op->decoded_form, WEIR_FORM_RGBA8, .simd = op->reader->unpacker->simd};
    weir_page_convert(&decoding, op->raw, op->scratch);
    weir_pyramid_enlarge(pyramid, stored_tile(op, texture), (const uint32_t *)op->scratch,
                         weir_pyramid_tile(pyramid, op->page - texture->first_page), (uint32_t *)op->raw);
    op->decoded_form = WEIR_FORM_RGBA8;
}

static weir_status decode(weir_reader_op *op, const uint32_t *parent_texels) {
    const weir_page_codec_row *codec = op->codec;
    bool is_predicted = op->stored_page != op->page;
    const weir_texture *texture = codec->tag || is_predicted ? texture_of(op) : NULL;
    weir_texture_unpacking how = {codec, op->form, texture ? texture->coding.joint_map : 0,
                                  .keeps_texels = op->keeps_texels || is_predicted};
    weir_parent_page parent;
    if (texture && parent_texels) {
        parent = weir_parent_of(&texture->pyramid, stored_tile(op, texture), parent_texels);
        how.parent = &parent;
    }
    if (weir_tag_is_compact(codec->tag) && !op->only_checks && weir_reader_may_be_parent(op))
        how.cache_key = cache_key(op, op->stored_page);
    op->decoded_form =
        codec->gives_texels && how.keeps_texels ? WEIR_FORM_RGBA8 : weir_decoded_form(op->form, codec->tag);
    WEIR_TRY(weir_unpack_texture(op->reader->unpacker, &how, op->raw, op->extent.raw, &op->read.error));
    if (texture && is_predicted)
        enlarge(op, texture);
    return WEIR_OK;
}

/* The parent's failure is the child's, and already names the pack and the page. */
static void parent_arrived(weir_reader_op *op, weir_status status) {
    parent_read *read = (parent_read *)op;
    weir_reader_op *child = read->child;
    decoding_end end = read->end;
    bool has_parent = status == WEIR_OK;
    if (has_parent && op->decoded_form != WEIR_FORM_RGBA8)
        weir_page_convert(&(weir_conversion){op->decoded_form, WEIR_FORM_RGBA8, .simd = WEIR_SIMD_BEST}, read->raw,
                          read->scratch);
    if (has_parent)
        status = decode(child, op->decoded_form == WEIR_FORM_RGBA8 ? read->raw : read->scratch);
    else
        child->read.error = op->read.error;
    weir_free(child->reader->memory.heap, read);
    if (has_parent)
        end(child, status);
    else
        child->done(child, status);
}

static bool is_child_cancelled(const weir_reader_op *op) {
    const weir_reader_op *child = ((const parent_read *)op)->child;
    return child->cancelled && child->cancelled(child);
}

static void read_parent(weir_reader_op *child, uint32_t page, decoding_end end) {
    parent_read *read = weir_resize(child->reader->memory.heap, NULL, 1, sizeof *read);
    if (!read) {
        end(child, WEIR_OUT_OF_MEMORY(&child->read.error));
        return;
    }
    read->op = (weir_reader_op){.done = parent_arrived,
                                .form = child->form,
                                .page = page,
                                .raw = (uint8_t *)read->raw,
                                .scratch = (uint8_t *)read->scratch,
                                .cancelled = is_child_cancelled,
                                .may_share = true,
                                .keeps_texels = true};
    read->child = child;
    read->end = end;
    weir_reader_read_page(child->reader, &read->op);
}

void weir_reader_decode_texture(weir_reader_op *op, decoding_end end) {
    if (op->codec->tag != WEIR_TAG_RESIDUAL) {
        end(op, decode(op, NULL));
        return;
    }
    const weir_texture *texture = texture_of(op);
    weir_tile tile = texture ? stored_tile(op, texture) : (weir_tile){0};
    if (!texture || !weir_level_is_residual(&texture->pyramid, tile.level)) {
        end(op, WEIR_FAIL(&op->read.error, WEIR_DAMAGED, "it needs a parent, at a level that may not"));
        return;
    }
    uint32_t page =
        texture->first_page + weir_pyramid_page(&texture->pyramid, weir_pyramid_parent(&texture->pyramid, tile));
    weir_parent_cache *cache = &op->reader->unpacker->parents;
    weir_cached_parent *cached = op->only_checks ? NULL : weir_parent_cache_hold(cache, cache_key(op, page));
    if (!cached && !op->only_checks) {
        read_parent(op, page, end);
        return;
    }
    weir_status status = decode(op, cached ? cached->texels : NULL);
    if (cached)
        weir_parent_cache_release(cache, cached);
    end(op, status);
}
