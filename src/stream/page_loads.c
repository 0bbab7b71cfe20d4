/* Loads a page of a set. The residency service decides when, and runs weir_page_load as a job. That has the pack's
 * reader fetch, decompress and check it, and decode it if it is a texture's. page_read then gives it the form that
 * its pool takes.
 *
 * A load's buffer holds, in order:
 *   - the page as the device takes it; before that, the compressed bytes of a page that must be converted
 *   - what the host keeps: the groups of geometry, or the maps of a joint page
 *   - a page_load
 *   - the raw bytes of a page that must be converted, or else the compressed bytes; afterwards, a geometry page's
 *     occluders */
#include "stream/state.h"

typedef struct page_load {
    weir_reader_op op;
    weir_load *load;
    const page_set *set;
    uint32_t growth_epoch; /* as it began */
    uint32_t plane;        /* or WEIR_NONE */
    bool is_converted;     /* what the reader gives is not yet what the device takes */
} page_load;

/* The most that the reader needs for any of the set's pages. Predicted ones never load. */
static uint32_t raw_bytes(const page_set *set) {
    const weir_reader *reader = &set->pack->reader;
    /* A compact page goes straight to a pool that holds no blocks. */
    if (weir_form_describe(set->form)->block_compressed && reader->header.info.compact_psnr > 0 &&
        !weir_form_describe(weir_pool_form(set->pool))->block_compressed && !weir_form_describe(set->form)->deep)
        return WEIR_RGBA8_PAGE_BYTES;
    if (set->form != WEIR_FORM_GEOMETRY && reader->catalog.form_tags[set->form] >> WEIR_TAG_EXACT)
        return WEIR_RGBA8_PAGE_BYTES;
    return weir_form_raw_bytes(set->form);
}

static size_t kept_offset(const page_set *set) {
    return WEIR_MAX(weir_format_page_bytes(set->pool), raw_bytes(set));
}

static size_t page_load_offset(const page_set *set) {
    size_t kept =
        set->form == WEIR_FORM_GEOMETRY ? sizeof(weir_bounded_page) : WEIR_JOINT_MAPS * sizeof(weir_joint_map);
    return kept_offset(set) + weir_round_up(kept, 16);
}

uint32_t weir_page_load_bytes(const page_set *set) {
    return (uint32_t)(page_load_offset(set) + sizeof(page_load)) + raw_bytes(set);
}

static size_t groups_offset(void) {
    return weir_form_raw_bytes(WEIR_FORM_GEOMETRY);
}

/* In a load's buffer, a page's `occluders` is their offset. */
const weir_bounded_page *weir_uploaded_page(const void *data, const void **occluders) {
    const weir_bounded_page *page = (const weir_bounded_page *)((const char *)data + groups_offset());
    *occluders = page->occluders ? (const char *)data + page->occluders : NULL;
    return page;
}

const weir_joint_map *weir_uploaded_maps(const page_set *set, const void *data) {
    return (const weir_joint_map *)((const char *)data + kept_offset(set));
}

static const weir_texture *texture_of(const page_set *set, uint32_t page) {
    const weir_reader *reader = &set->pack->reader;
    return weir_texture_of_page(&reader->header, &reader->catalog, set->form, page);
}

uint32_t weir_page_plane(const page_set *set, uint32_t page, weir_joint_tile *joint) {
    const weir_texture *texture = set->takes_planes ? texture_of(set, page) : NULL;
    if (!texture ||
        !weir_joint_tile_find(texture, weir_pyramid_tile(&texture->pyramid, page - texture->first_page), joint))
        return WEIR_NONE;
    return joint->maps[0] == texture ? 0 : 1;
}

weir_status weir_stream_convert_page(const weir_stream *stream, const weir_texture *texture, weir_form from,
                                     weir_form to, const void *page, void *converted, weir_error *error) {
    const weir_stream_desc *desc = &stream->desc;
    /* The caller's decoder knows only the forms of version 1. */
    if (desc->decoder.decode && to == WEIR_FORM_RGBA8 && (from == WEIR_FORM_BC7 || from == WEIR_FORM_BC5))
        return desc->decoder.decode(desc->decoder.user, weir_form_describe(from)->pool, page, converted, error);
    float range[2];
    memcpy(range, desc->range[0] != desc->range[1] ? desc->range : texture->info.range, sizeof range);
    weir_range_expose(range, desc->exposure,
                      texture->coding.flags & WEIR_CODING_LINEAR || !weir_meaning_is_color(texture->info.meaning));
    weir_conversion conversion = weir_conversion_of(&texture->info, &texture->coding, from, to, range);
    conversion.simd = desc->simd;
    weir_page_convert(&conversion, page, converted);
    return WEIR_OK;
}

/* Each tail in a page may have its own range. So a deep page is converted again for each after the first, and
 * that tail is copied from the result. */
static weir_status convert_tails(const page_load *state, weir_error *error) {
    const page_set *set = state->set;
    weir_stream *stream = set->pack->stream;
    weir_form to = weir_pool_form(set->pool);
    const weir_texture *first = NULL;
    uint8_t *other = NULL;
    weir_status status = WEIR_OK;
    memset(state->load->data, 0, weir_format_page_bytes(set->pool));
    for (uint32_t i = 0; status == WEIR_OK && i < set->texture_count; i++) {
        const weir_texture *texture = &set->textures[i];
        if (texture->tail_page != state->load->page)
            continue;
        if (!first) {
            first = texture;
            status = weir_stream_convert_page(stream, first, state->op.decoded_form, to, state->op.raw,
                                              state->load->data, error);
        } else if (weir_form_describe(set->form)->deep && to != WEIR_FORM_BC6H) {
            other = WEIR_OR(other, weir_resize(&stream->heap, NULL, 1, weir_format_page_bytes(set->pool)));
            status = other ? weir_stream_convert_page(stream, texture, set->form, to, state->op.raw, other, error)
                           : WEIR_OUT_OF_MEMORY(error);
            if (status == WEIR_OK)
                weir_tail_copy(texture, to, other, state->load->data);
        }
    }
    weir_free(&stream->heap, other);
    return status;
}

static void take_plane(const page_load *state) {
    const weir_reader_op *op = &state->op;
    weir_fields fields = weir_fields_read(op->raw, op->extent.raw);
    weir_joint_header_fields(&fields, (weir_joint_map *)((char *)state->load->data + kept_offset(state->set)));
    memcpy(state->load->data, op->raw + weir_joint_plane_offset(weir_joint_planes_of(op->codec->tag), state->plane),
           weir_format_page_bytes(state->set->pool));
}

/* Pages with one hash share a slot. Those whose texels depend on more than their bytes get no hash, or another. */
static weir_status convert_texture(page_load *state) {
    weir_reader_op *op = &state->op;
    const page_set *set = state->set;
    weir_load *load = state->load;
    if (state->plane != WEIR_NONE || weir_form_describe(set->form)->deep)
        load->hash = (weir_hash){0};
    if (state->plane != WEIR_NONE) {
        take_plane(state);
        return WEIR_OK;
    }
    const weir_texture *texture = texture_of(set, load->page);
    if (!texture)
        return convert_tails(state, &op->read.error);
    if (weir_tag_is_joint(op->codec->tag))
        load->hash.low += (uint64_t)texture->coding.joint_map << 32;
    return weir_stream_convert_page(set->pack->stream, texture, op->decoded_form, weir_pool_form(set->pool),
                                    op->raw, load->data, &op->read.error);
}

static weir_status convert_geometry(weir_reader_op *op, const page_set *set, weir_load *load) {
    weir_bounded_page *bounded = (weir_bounded_page *)((char *)load->data + groups_offset());
    WEIR_TRY(weir_reader_decode_geometry(op, &bounded->page, load->data, &load->bytes));
    weir_page_bound(bounded, load->data);
    bounded->is_sorted = true;
    if (weir_occluders_make(set->pack, load->page, bounded, load->data, op->raw))
        bounded->occluders = (uint64_t)(op->raw - (uint8_t *)load->data);
    else
        bounded->is_sorted = false;
    /* A mesh may have no triangles, but a device has no empty copy. */
    if (!load->bytes) {
        load->bytes = sizeof(uint32_t);
        memset(load->data, 0, load->bytes);
    }
    return WEIR_OK;
}

static void report_failure(const page_load *state, weir_status status) {
    weir_open_pack *pack = state->set->pack;
    weir_load *load = state->load;
    if (status == WEIR_TRUNCATED)
        weir_growth_report(state->set, load->page, state->growth_epoch);
    weir_outage_report(pack, status);
    load->error = state->op.read.error;
    load->error.status = status;
    if (load->page < pack->reader.header.pinned_pages[state->set->form]) {
        weir_lock_acquire(&pack->stream->lock);
        pack->pin_failure = load->error;
        weir_lock_release(&pack->stream->lock);
    }
}

static void page_read(weir_reader_op *op, weir_status status) {
    page_load *state = (page_load *)op;
    /* A residual page's texels depend on more than its bytes, so it shares no slot. */
    state->load->hash = op->extent.codec_tag == WEIR_TAG_RESIDUAL ? (weir_hash){0} : op->extent.hash;
    if (status == WEIR_OK && op->form == WEIR_FORM_GEOMETRY)
        status = convert_geometry(op, state->set, state->load);
    else if (status == WEIR_OK && state->is_converted)
        status = convert_texture(state);
    if (status != WEIR_OK)
        report_failure(state, status);
    weir_load_finish(state->load, status);
}

static bool is_cancelled(const weir_reader_op *op) {
    return weir_load_cancelled(((const page_load *)op)->load);
}

void weir_page_load(void *user, weir_load *load) {
    const page_set *set = user;
    const weir_reader *reader = &set->pack->reader;
    page_load *state = (page_load *)((char *)load->data + page_load_offset(set));
    uint8_t *spare = (uint8_t *)(state + 1);
    state->load = load;
    state->set = set;
    state->growth_epoch = set->pack->growth.epoch;
    state->plane = weir_page_plane(set, load->page, &(weir_joint_tile){0});
    const weir_form_row *form = weir_form_describe(set->form);
    state->is_converted = set->form == WEIR_FORM_GEOMETRY || set->form != weir_pool_form(set->pool) ||
                          (form->deep && !form->block_compressed) ||
                          weir_page_tag(&reader->header, &reader->catalog, set->form, load->page);
    state->op.done = page_read;
    state->op.cancelled = is_cancelled;
    state->op.as_stored = state->plane != WEIR_NONE;
    state->op.may_share = true;
    state->op.only_checks = false;
    state->op.keeps_texels = state->is_converted && raw_bytes(set) >= WEIR_RGBA8_PAGE_BYTES;
    state->op.form = set->form;
    state->op.page = load->page;
    state->op.raw = state->is_converted ? spare : load->data;
    state->op.scratch = state->is_converted ? load->data : spare;
    weir_reader_read_page(&set->pack->reader, &state->op);
}
