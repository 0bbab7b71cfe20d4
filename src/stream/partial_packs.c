/* Streams a pack whose source has only a prefix of it, as while it downloads.
 *
 * A page that the source lacks is taken back from the residency service before it counts as failed, and is not
 * wanted again until the source may have grown, which starts a new growth epoch. Reading the pack's last byte, with
 * exponential backoff, finds that out. */
#include "stream/state.h"

enum { SHORTEST_PAUSE = 2, LONGEST_PAUSE = 64 }; /* in frames */

static uint64_t key_of(const page_set *set, uint32_t page) {
    return (uint64_t)set->serial << 32 | page;
}

/* NULL if it has closed. */
static const page_set *set_of_key(weir_open_pack *pack, uint64_t key) {
    EACH_SET (set, pack)
        if (set->serial == key >> 32 && set->source.generation)
            return set;
    return NULL;
}

/* Without memory to report it, the page fails like any other. */
void weir_growth_report(const page_set *set, uint32_t page, uint32_t growth_epoch) {
    weir_stream *stream = set->pack->stream;
    weir_lock_acquire(&stream->lock);
    (void)WEIR_PUSH(&stream->heap, &set->pack->growth.reported, (lacking_page){key_of(set, page), growth_epoch});
    weir_lock_release(&stream->lock);
}

bool weir_growth_lacks(const page_set *set, uint32_t page) {
    return weir_map_get(&set->pack->growth.lacking, key_of(set, page)) != WEIR_NONE;
}

/* Dropping a page unpinned it. Any other page is simply wanted again. */
static weir_status pin_again(weir_open_pack *pack, uint64_t key, weir_error *error) {
    const page_set *set = set_of_key(pack, key);
    uint32_t page = (uint32_t)key;
    bool spent_preview = pack->stage == PACK_READY && set == geometry_set(pack);
    if (!set || spent_preview || page >= pack->reader.header.pinned_pages[set->form])
        return WEIR_OK;
    return weir_page_set_pin(set, page, page + 1, error);
}

static bool pop_report(weir_open_pack *pack, lacking_page *report) {
    weir_lock_acquire(&pack->stream->lock);
    bool any = pack->growth.reported.count != 0;
    if (any)
        *report = pack->growth.reported.data[--pack->growth.reported.count];
    weir_lock_release(&pack->stream->lock);
    return any;
}

static weir_status take_reports(weir_open_pack *pack, weir_error *error) {
    weir_stream *stream = pack->stream;
    pack_growth *growth = &pack->growth;
    for (lacking_page report; pop_report(pack, &report);) {
        const page_set *set = set_of_key(pack, report.key);
        if (!set || !weir_map_reserve(&stream->heap, &growth->lacking, growth->lacking.count + 1) ||
            weir_residency_drop(stream->residency, set->source, (uint32_t)report.key, NULL) != WEIR_OK)
            continue;
        /* The source may have grown since the load began. */
        if (report.growth_epoch == growth->epoch)
            weir_map_add(&growth->lacking, report.key, 0);
        else
            WEIR_TRY(pin_again(pack, report.key, error));
    }
    return WEIR_OK;
}

static void measurement_arrived(weir_reader_op *op, weir_status status) {
    weir_open_pack *pack = op->user;
    weir_pack_end_read(pack, &pack->growth.measurement, status);
}

static void start_measurement(void *argument) {
    weir_open_pack *pack = argument;
    weir_reader_measure(&pack->reader, &pack->growth.measurement.op);
}

static weir_status start_epoch(weir_open_pack *pack, weir_error *error) {
    weir_map *lacking = &pack->growth.lacking;
    pack->growth.epoch++;
    if (!lacking->count)
        return WEIR_OK;
    for (const weir_map_cell *cell = lacking->cells; cell < lacking->cells + lacking->capacity; cell++)
        if (cell->value != WEIR_NONE)
            WEIR_TRY(pin_again(pack, cell->key, error));
    weir_map_clear(lacking);
    return WEIR_OK;
}

static weir_status take_measurement(weir_open_pack *pack, weir_error *error) {
    pack_growth *growth = &pack->growth;
    weir_status status = growth->measurement.status;
    uint64_t limit = pack->reader.limit, before = growth->received;
    /* A short source may not say how much it has. Then it may have grown at any time. */
    bool size_stated = status == WEIR_TRUNCATED && limit != UINT64_MAX;
    growth->unread = false;
    growth->measured = true;
    growth->failure = (weir_error){0};
    if (status == WEIR_OK)
        growth->received = pack->reader.header.info.bytes;
    else if (status == WEIR_TRUNCATED)
        growth->received = size_stated ? limit : pack->reader.reached;
    else
        growth->failure = growth->measurement.op.read.error;
    bool grew = growth->received != before;
    growth->pause = grew ? SHORTEST_PAUSE : WEIR_CLAMP(2 * growth->pause, SHORTEST_PAUSE, LONGEST_PAUSE);
    growth->next_frame = pack->stream->frame + growth->pause;
    if (growth->failure.status != WEIR_OK || (size_stated && !grew))
        return WEIR_OK;
    return start_epoch(pack, error);
}

weir_status weir_growth_advance(weir_open_pack *pack, bool catalog_lacking, weir_error *error) {
    weir_stream *stream = pack->stream;
    pack_growth *growth = &pack->growth;
    uint64_t whole = pack->reader.header.info.bytes;
    if (!growth->measured && pack->reader.bytes.size >= whole) {
        growth->measured = true;
        growth->received = whole;
    }
    WEIR_TRY(take_reports(pack, error));
    stream->changed |= !growth->measured;
    if (growth->measurement.running)
        return WEIR_OK;
    if (growth->unread)
        return take_measurement(pack, error);
    /* The first picture has the link to itself. */
    bool due =
        catalog_lacking || growth->lacking.count || (growth->received < whole && pack->stage > LOADING_PREVIEW);
    if (due && stream->frame >= growth->next_frame) {
        growth->unread = true;
        weir_pack_begin_read(pack, &growth->measurement, start_measurement, measurement_arrived);
    }
    return WEIR_OK;
}

void weir_growth_free(weir_open_pack *pack) {
    weir_free(&pack->stream->heap, pack->growth.reported.data);
    weir_free(&pack->stream->heap, pack->growth.lacking.cells);
}

weir_status weir_pack_get_received(const weir_stream *stream, weir_pack handle, uint64_t *bytes,
                                   weir_error *error) {
    weir_open_pack *pack;
    WEIR_TRY(weir_pack_find(stream, handle, &pack, error));
    WEIR_TRY(weir_error_copy(error, pack->growth.measured ? &pack->growth.failure : &pack->failure));
    if (!pack->growth.measured)
        return WEIR_FAIL(error, WEIR_NOT_READY, "%s: still opening", pack->reader.bytes.name);
    *bytes = pack->growth.received;
    return WEIR_OK;
}
