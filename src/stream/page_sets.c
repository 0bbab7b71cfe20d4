/* A pack's pages of one form, as a source of the residency service: pinning them, wanting them and loading them.
 *
 * The service decides when a page loads, and runs load_page as a job. That has the pack's reader fetch, decompress
 * and check it, and decode it if it is a texture's. page_read then gives it the form that its pool takes.
 *
 * A load's buffer holds, in order:
 *   - the page as the device takes it; before that, the compressed bytes of a page that must be converted
 *   - for geometry, what the host keeps
 *   - a page_load
 *   - the raw bytes of a page that must be converted, or else the compressed bytes; afterwards, a geometry page's
 * occluders */
#include "stream/layout.h"
#include "stream/state.h"

typedef struct page_load {
    weir_reader_op op;
    weir_load *load;
    const page_set *set;
    uint32_t growth_epoch; /* as it began */
} page_load;

static size_t groups_offset(void) {
    return weir_form_raw_bytes(WEIR_FORM_GEOMETRY);
}

static size_t page_load_offset(const page_set *set) {
    if (set->form == WEIR_FORM_GEOMETRY)
        return groups_offset() + weir_round_up(sizeof(weir_bounded_page), 16);
    return WEIR_MAX(weir_format_page_bytes(set->pool), weir_form_raw_bytes(set->form));
}

/* In a load's buffer, a page's `occluders` is their offset. */
const weir_bounded_page *weir_uploaded_page(const void *data, const void **occluders) {
    const weir_bounded_page *page = (const weir_bounded_page *)((const char *)data + groups_offset());
    *occluders = page->occluders ? (const char *)data + page->occluders : NULL;
    return page;
}

/* Whether what the reader gives is not yet what the device takes. */
static bool is_converted(const page_set *set) {
    return set->form == WEIR_FORM_GEOMETRY || set->form != weir_pool_form(set->pool);
}

weir_status weir_stream_page_to_rgba8(const weir_stream *stream, weir_form form, const uint8_t *blocks,
                                      uint8_t *rgba, weir_error *error) {
    const weir_page_decoder *decoder = &stream->desc.decoder;
    weir_format pool = weir_form_describe(form)->pool;
    /* The caller's decoder knows only the forms that have a weir_format. */
    if (decoder->decode && weir_pool_form(pool) == form)
        return decoder->decode(decoder->user, pool, blocks, rgba, error);
    return weir_form_to_rgba8(form, stream->desc.simd, blocks, rgba, error);
}

static weir_status convert(weir_reader_op *op, const page_set *set, weir_load *load) {
    if (set->form != WEIR_FORM_GEOMETRY)
        return weir_stream_page_to_rgba8(set->pack->stream, set->form, op->raw, load->data, &op->read.error);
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
    const page_load *state = (const page_load *)op;
    if (status == WEIR_OK && is_converted(state->set))
        status = convert(op, state->set, state->load);
    state->load->hash = op->extent.hash;
    if (status != WEIR_OK)
        report_failure(state, status);
    weir_load_finish(state->load, status);
}

static bool is_cancelled(const weir_reader_op *op) {
    return weir_load_cancelled(((const page_load *)op)->load);
}

static void load_page(void *user, weir_load *load) {
    const page_set *set = user;
    page_load *state = (page_load *)((char *)load->data + page_load_offset(set));
    uint8_t *spare = (uint8_t *)(state + 1);
    state->load = load;
    state->set = set;
    state->growth_epoch = set->pack->growth.epoch;
    state->op.done = page_read;
    state->op.cancelled = is_cancelled;
    state->op.as_stored = false;
    state->op.form = set->form;
    state->op.page = load->page;
    state->op.raw = is_converted(set) ? spare : load->data;
    state->op.scratch = is_converted(set) ? load->data : spare;
    weir_reader_read_page(&set->pack->reader, &state->op);
}

static void source_closed(void *user) {
    ((page_set *)user)->in_use = false;
}

/* The catalog lists textures in order of form. */
static void find_textures(page_set *set) {
    const weir_reader *reader = &set->pack->reader;
    for (uint32_t i = 0; i < reader->header.info.textures; i++) {
        if (reader->catalog.textures[i].info.format != set->form)
            continue;
        if (!set->texture_count)
            set->textures = &reader->catalog.textures[i];
        set->texture_count++;
    }
}

weir_status weir_page_set_open(page_set *set, weir_open_pack *pack, weir_form form, weir_error *error) {
    weir_stream *stream = pack->stream;
    const weir_header *header = &pack->reader.header;
    *set = (page_set){
        .pack = pack, .form = form, .pool = weir_layout_pool(stream->desc.layout.fetch, stream->desc.decode, form)};
    if (form != WEIR_FORM_GEOMETRY)
        find_textures(set);
    if (!header->form_pages[form])
        return WEIR_OK;
    WEIR_TRY(weir_layout_check_pool(&stream->desc.layout, set->pool, header->pinned_pages[form], error));
    weir_source_desc desc = {.pool = set->pool,
                             .page_count = header->form_pages[form],
                             .load_bytes =
                                 (uint32_t)(page_load_offset(set) + sizeof(page_load)) + weir_form_raw_bytes(form),
                             .load = load_page,
                             .closed = source_closed,
                             .user = set};
    WEIR_TRY(weir_source_open(stream->residency, &desc, &set->source, error));
    set->in_use = true;
    while (stream->packs.sets_by_source.count <= set->source.index)
        if (!WEIR_PUSH(&stream->heap, &stream->packs.sets_by_source, NULL))
            return WEIR_OUT_OF_MEMORY(error);
    stream->packs.sets_by_source.data[set->source.index] = set;
    return WEIR_OK;
}

void weir_page_set_close(page_set *set) {
    if (!set->source.generation)
        return;
    weir_stream *stream = set->pack->stream;
    if (set->source.index < stream->packs.sets_by_source.count)
        stream->packs.sets_by_source.data[set->source.index] = NULL;
    weir_source_close(stream->residency, set->source);
    set->source = (weir_source){0};
}

weir_status weir_page_set_pin(const page_set *set, uint32_t first, uint32_t end, weir_error *error) {
    for (uint32_t page = first; page < end; page++)
        WEIR_TRY(weir_residency_pin(set->pack->stream->residency, set->source, page, error));
    return WEIR_OK;
}

weir_status weir_page_set_check_pins(page_set *set, uint32_t end, weir_error *error) {
    for (; set->pins_arrived < end; set->pins_arrived++) {
        weir_stream *stream = set->pack->stream;
        weir_page_state state = weir_residency_find(stream->residency, set->source, set->pins_arrived, NULL);
        if (state == WEIR_PAGE_FAILED) {
            weir_lock_acquire(&stream->lock);
            weir_status status = weir_error_copy(error, &set->pack->pin_failure);
            weir_lock_release(&stream->lock);
            return status;
        }
        if (state != WEIR_PAGE_RESIDENT)
            return WEIR_NOT_READY;
    }
    return WEIR_OK;
}

void weir_page_set_want(const page_set *set, uint32_t page, float gain, weir_urgency urgency) {
    weir_stream *stream = set->pack->stream;
    if (weir_growth_lacks(set, page))
        return;
    weir_want want = {.page = page, .gain = gain * weir_urgency_weight(urgency), .ahead = urgency != WEIR_NEEDED};
    stream->out_of_memory |= weir_residency_want(stream->residency, set->source, &want, 1, NULL) == WEIR_NO_MEMORY;
}
