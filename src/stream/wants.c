/* LRU alone never settles when a view wants more than fits. So each frame's wants are ranked by the error that they
 * remove for each byte, and only those that fit are touched and requested. A page's gain is never above its
 * parents', so what is kept can always be drawn. */
#include "stream/state.h"

/* A page that is in, or on its way, keeps its place until another is this much better. */
static const float HYSTERESIS = 1.25f;

/* No more are requested than could start before the next ranking. */
enum { MOST_REQUESTS = 2 * WEIR_READER_PAGES };

void weir_wants_clear(weir_stream *stream) {
    stream->wants.count = 0;
    weir_map_clear(&stream->want_numbers);
}

void weir_wants_add(weir_stream *stream, weir_source source, uint32_t pool, uint32_t page, float gain) {
    uint32_t count = (uint32_t)stream->wants.count;
    if (!weir_map_reserve(&stream->heap, &stream->want_numbers, count + 1) ||
        !WEIR_RESERVE(&stream->heap, &stream->wants, 1) ||
        !WEIR_RESERVE(&stream->heap, &stream->ranking, 2 * (size_t)count + 2)) {
        stream->out_of_memory = true;
        return;
    }
    uint32_t number = weir_map_add(&stream->want_numbers, (uint64_t)source.index << 32 | page, count);
    if (number == count)
        stream->wants.data[stream->wants.count++] = (want){.source = source, .page = page, .pool = pool};
    stream->wants.data[number].gain += gain;
}

static size_t rank(weir_stream *stream) {
    size_t count = 0;
    stream->lost_page = false;
    WEIR_EACH (want, wanted, &stream->wants) {
        wanted->state = weir_residency_find(stream->residency, wanted->source, wanted->page, &wanted->place);
        if (wanted->state == WEIR_PAGE_FAILED) {
            stream->lost_page = true;
            continue;
        }
        bool held = wanted->state == WEIR_PAGE_RESIDENT || wanted->state == WEIR_PAGE_LOADING;
        float score = wanted->gain * (held ? HYSTERESIS : 1) / (float)weir_format_page_bytes(wanted->pool);
        stream->ranking.data[count++] =
            (weir_keyed){~weir_float_bits(score), (uint32_t)(wanted - stream->wants.data)};
    }
    weir_sort(stream->ranking.data, count);
    return count;
}

/* Whether the page lies in a slot that a better want has been charged for. */
static bool shares_a_slot(weir_stream *stream, const want *wanted, uint32_t rank) {
    uint64_t key = (uint64_t)wanted->place.slab << 32 | wanted->place.slot;
    return wanted->state == WEIR_PAGE_RESIDENT && weir_map_add(&stream->want_numbers, key, rank) != rank;
}

void weir_wants_choose(weir_stream *stream) {
    size_t count = rank(stream), requests = 0;
    weir_residency_stats stats;
    weir_residency_get_stats(stream->residency, &stats);
    uint64_t spare_slots[WEIR_FORMAT_COUNT], slabs = 0;
    for (uint32_t pool = 0; pool < WEIR_FORMAT_COUNT; pool++) {
        uint64_t pins = stats.pools[pool].pinned_pages, per_slab = slots_per_slab(&stream->desc.layout, pool);
        slabs += weir_divide_up(pins, per_slab);
        spare_slots[pool] = weir_round_up(pins, per_slab) - pins;
    }
    stream->wanted_bytes = stream->kept_bytes = 0;
    weir_map_clear(&stream->want_numbers);
    weir_keyed *ranking = stream->ranking.data;
    for (uint32_t i = 0; i < count; i++) {
        const want *wanted = &stream->wants.data[ranking[i].value];
        uint64_t *spare = &spare_slots[wanted->pool];
        bool is_free = shares_a_slot(stream, wanted, i);
        if (!is_free && !*spare && slabs < stats.slab_limit) {
            *spare = slots_per_slab(&stream->desc.layout, wanted->pool);
            slabs++;
        }
        uint32_t bytes = is_free ? 0 : weir_format_page_bytes(wanted->pool);
        stream->wanted_bytes += bytes;
        if (!is_free && !*spare) {
            /* Its slot is not kept, so the next page in it is not free. */
            if (wanted->state == WEIR_PAGE_RESIDENT)
                weir_map_remove(&stream->want_numbers, (uint64_t)wanted->place.slab << 32 | wanted->place.slot);
            continue;
        }
        *spare -= !is_free;
        stream->kept_bytes += bytes;
        if (weir_residency_touch(stream->residency, wanted->source, &wanted->page, 1, NULL) &&
            requests < MOST_REQUESTS)
            ranking[requests++] = ranking[i];
    }
    /* The newest request is served first. */
    weir_residency_clear_requests(stream->residency);
    stream->changed |= requests != 0;
    while (requests--) {
        const want *wanted = &stream->wants.data[ranking[requests].value];
        stream->out_of_memory |=
            weir_residency_request(stream->residency, wanted->source, &wanted->page, 1, 0, NULL) != WEIR_OK;
    }
}
