/* A write-ahead journal among a spill file's pages. Records are written in batches. Each batch is followed by room
 * for a link to the next, and a link is written after its batch and holds that batch's hash. So whenever the
 * process or the machine stops, the links lead through some first batches that are whole, and nothing is synced. */
#include "bake/saved/journal.h"

#include "pack/format.h"

static const char MAGIC[8] = WEIR_WORK_MAGIC;

enum { HEADER_BYTES = 88, LINK_BYTES = 32, RECORD_HEAD_BYTES = 32 };

/* Returns the hash of the fields, which follows them. */
static weir_hash header_fields(weir_fields *fields, weir_journal_header *header) {
    weir_fields_skip(fields, sizeof MAGIC);
    weir_field_hash(fields, &header->build);
    weir_field_hash(fields, &header->settings);
    WEIR_FIELD(fields, header->shard);
    WEIR_FIELD(fields, header->shard_count);
    weir_field_hash(fields, &header->scene);
    WEIR_FIELD(fields, header->bytes);
    return weir_hash_bytes(0, fields->from ? fields->from : fields->to, fields->at);
}

bool weir_journal_recognise(weir_file file) {
    char start[sizeof MAGIC];
    return weir_file_read(file, 0, start, sizeof start, NULL) == WEIR_OK && memcmp(start, MAGIC, sizeof MAGIC) == 0;
}

weir_status weir_journal_read_header(weir_file file, weir_journal_header *header, weir_error *error) {
    uint8_t bytes[HEADER_BYTES];
    WEIR_TRY(weir_file_read(file, 0, bytes, sizeof bytes, error));
    weir_fields fields = weir_fields_read(bytes, sizeof bytes);
    weir_hash stored = {0}, hash = header_fields(&fields, header);
    weir_field_hash(&fields, &stored);
    return weir_hash_equal(hash, stored) ? WEIR_OK : WEIR_FAIL(error, WEIR_DAMAGED, "its header is damaged");
}

weir_status weir_journal_write_header(weir_file file, weir_journal_header header, weir_error *error) {
    uint8_t bytes[HEADER_BYTES];
    memcpy(bytes, MAGIC, sizeof MAGIC);
    weir_fields fields = weir_fields_write(bytes, sizeof bytes);
    weir_hash hash = header_fields(&fields, &header);
    weir_field_hash(&fields, &hash);
    assert(fields.at == HEADER_BYTES);
    return weir_file_write(file, 0, bytes, sizeof bytes, error);
}

typedef struct batch_link {
    uint64_t offset, size;
    weir_hash hash;
} batch_link;

static void link_fields(weir_fields fields, batch_link *link) {
    WEIR_FIELD(&fields, link->offset);
    WEIR_FIELD(&fields, link->size);
    weir_field_hash(&fields, &link->hash);
}

static void head_fields(weir_fields *fields, weir_record_head *head) {
    weir_field_hash(fields, &head->key);
    WEIR_FIELD(fields, head->source);
    WEIR_FIELD(fields, head->size);
    WEIR_FIELD(fields, head->flags);
}

/* Reading */

typedef struct journal_scan {
    weir_heap *heap;
    weir_file file;
    uint64_t base, size;
    weir_record_filter filter;
    weir_record_index *index;
    WEIR_ARRAY(uint8_t) batch;
} journal_scan;

/* These two give false when out of memory. */
static bool add_place(weir_heap *heap, weir_record_index *index, weir_record_place place) {
    if (!WEIR_RESERVE(heap, &index->places, 1))
        return false;
    uint32_t number = weir_map_put(heap, &index->by_key, place.head.key.low, (uint32_t)index->places.count);
    if (number == WEIR_NONE)
        return false;
    index->places.data[number] = place;
    index->places.count = index->by_key.count;
    return true;
}

static bool index_batch(const journal_scan *scan, const batch_link *link) {
    for (weir_fields fields = weir_fields_read(scan->batch.data, link->size); fields.at < fields.size;) {
        weir_record_place place = {.base = scan->base};
        head_fields(&fields, &place.head);
        place.offset = scan->base + link->offset + fields.at;
        if (!weir_fields_skip(&fields, place.head.size))
            break;
        const weir_map *sources = scan->filter.sources;
        bool wanted = !(place.head.flags & scan->filter.unwanted_flags) &&
                      (!sources || weir_map_get(sources, place.head.source) != WEIR_NONE);
        if (wanted && !add_place(scan->heap, scan->index, place))
            return false;
    }
    return true;
}

static weir_status follow_links(journal_scan *scan, uint64_t *at, weir_error *error) {
    /* A torn link may state any size, and no batch is near this one. */
    enum { MAX_BATCH_BYTES = 1 << 30 };
    while (*at + LINK_BYTES <= scan->size) {
        uint8_t bytes[LINK_BYTES];
        batch_link link = {0};
        WEIR_TRY(weir_file_read(scan->file, scan->base + *at, bytes, sizeof bytes, error));
        link_fields(weir_fields_read(bytes, sizeof bytes), &link);
        if (link.offset <= *at || link.offset > scan->size || link.size > scan->size - link.offset ||
            link.size > MAX_BATCH_BYTES)
            break;
        if (!WEIR_RESERVE(scan->heap, &scan->batch, link.size))
            return WEIR_OUT_OF_MEMORY(error);
        WEIR_TRY(weir_file_read(scan->file, scan->base + link.offset, scan->batch.data, link.size, error));
        if (!weir_hash_equal(weir_hash_bytes(0, scan->batch.data, link.size), link.hash))
            break;
        if (!index_batch(scan, &link))
            return WEIR_OUT_OF_MEMORY(error);
        *at = link.offset + link.size;
    }
    return WEIR_OK;
}

weir_status weir_journal_scan(weir_heap *heap, weir_file file, uint64_t base, uint64_t size,
                              weir_record_filter filter, weir_record_index *index, uint64_t *length,
                              weir_error *error) {
    journal_scan scan = {.heap = heap, .file = file, .base = base, .size = size, .filter = filter, .index = index};
    *length = HEADER_BYTES;
    weir_status status = follow_links(&scan, length, error);
    weir_free(heap, scan.batch.data);
    return status;
}

const weir_record_place *weir_record_find(const weir_record_index *index, weir_hash key) {
    uint32_t number = weir_map_get(&index->by_key, key.low);
    const weir_record_place *place = number == WEIR_NONE ? NULL : &index->places.data[number];
    return place && weir_hash_equal(place->head.key, key) ? place : NULL;
}

void weir_record_mark_used(weir_record_index *index, weir_hash key) {
    uint32_t number = weir_map_get(&index->by_key, key.low);
    if (number != WEIR_NONE)
        index->places.data[number].head.size = 0;
}

bool weir_record_index_prune(weir_heap *heap, weir_record_index *index) {
    weir_record_index all = *index;
    *index = (weir_record_index){0};
    bool ok = true;
    WEIR_EACH (const weir_record_place, place, &all.places)
        ok = ok && (!place->head.size || add_place(heap, index, *place));
    weir_record_index_free(heap, &all);
    return ok;
}

void weir_record_index_free(weir_heap *heap, weir_record_index *index) {
    weir_free(heap, index->places.data);
    weir_free(heap, index->by_key.cells);
    *index = (weir_record_index){0};
}

/* Writing */

weir_status weir_journal_start(weir_journal *journal, weir_journal_header header, uint64_t length,
                               weir_error *error) {
    /* The old records go before the new header could vouch for them. */
    WEIR_TRY(weir_file_truncate(journal->file, length, error));
    journal->link = WEIR_MAX(length, HEADER_BYTES);
    *journal->end = journal->link + LINK_BYTES;
    return weir_journal_write_header(journal->file, header, error);
}

bool weir_journal_put(weir_journal *journal, weir_record_head head, const void *body) {
    size_t size = RECORD_HEAD_BYTES + (size_t)head.size;
    if (!WEIR_RESERVE(journal->heap, &journal->batch, size))
        return false;
    weir_fields fields = weir_fields_write(journal->batch.data + journal->batch.count, size);
    head_fields(&fields, &head);
    memcpy(fields.to + fields.at, body, head.size);
    journal->batch.count += size;
    return true;
}

weir_status weir_journal_flush(weir_journal *journal, weir_error *error) {
    size_t size = journal->batch.count;
    if (!size)
        return WEIR_OK;
    batch_link link = {atomic_fetch_add(journal->end, size + LINK_BYTES), size,
                       weir_hash_bytes(0, journal->batch.data, size)};
    uint8_t bytes[LINK_BYTES];
    link_fields(weir_fields_write(bytes, sizeof bytes), &link);
    WEIR_TRY(weir_file_write(journal->file, link.offset, journal->batch.data, size, error));
    WEIR_TRY(weir_file_write(journal->file, journal->link, bytes, sizeof bytes, error));
    journal->link = link.offset + size;
    journal->batch.count = 0;
    return WEIR_OK;
}

bool weir_journal_is_empty(const weir_journal *journal) {
    return journal->link <= HEADER_BYTES;
}
