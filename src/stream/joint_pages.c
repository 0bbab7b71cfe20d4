/* Joint pages on a device that samples them. Each plane is a page of the residency service in its own right, and a
 * *joint record* in the page tables' buffer ties them together: it has their slots, and each map's weights. The
 * maps' entries point at it while all the planes are resident.
 *
 * There is room for as many records as could be in use at once: one for each joint page of the open packs, or for
 * each plane that the budget could hold. */
#include "stream/layout.h"
#include "stream/state.h"

enum { RECORD_WORDS = WEIR_JOINT_MAPS * WEIR_RECORD_WORDS, RECORD_ALIGNMENT = 4 };

typedef struct joint_record {
    uint64_t key;
    uint32_t first_word;
    uint32_t planes[WEIR_JOINT_PLANES]; /* their entries, or 0; a record with none is free */
    uint32_t next_free;                 /* by number + 1 */
} joint_record;

struct joint_pages {
    WEIR_ARRAY(joint_record) records;
    WEIR_ARRAY(uint32_t) ranges; /* the first word of each that the records lie in */
    weir_map by_key;
    uint32_t first_free; /* by number + 1 */
    size_t refused;      /* a count of records that the budget had no room for, or 0 */
    uint64_t refusing_budget;
    bool waiting; /* for room */
};

bool weir_joint_pages_create(weir_stream *stream) {
    stream->joint = weir_alloc(&stream->heap, 1, sizeof *stream->joint);
    return stream->joint != NULL;
}

static void free_arrays(weir_stream *stream) {
    weir_free(&stream->heap, stream->joint->records.data);
    weir_free(&stream->heap, stream->joint->ranges.data);
    weir_free(&stream->heap, stream->joint->by_key.cells);
    *stream->joint = (struct joint_pages){0};
}

void weir_joint_pages_destroy(weir_stream *stream) {
    if (stream->joint)
        free_arrays(stream);
    weir_free(&stream->heap, stream->joint);
}

static size_t records_needed(const weir_stream *stream) {
    uint64_t tiles = 0;
    WEIR_EACH (const pack_handle, handle, &stream->packs.handles) {
        if (!handle->pack)
            continue;
        bool takes_planes = false;
        EACH_SET (set, handle->pack)
            takes_planes |= set->takes_planes && set->source.generation;
        tiles += takes_planes ? handle->pack->reader.catalog.joint_tiles : 0;
    }
    return (size_t)WEIR_MIN(tiles, stream->desc.layout.budget_bytes / weir_format_page_bytes(WEIR_FORMAT_BC1));
}

static void free_record(struct joint_pages *joint, joint_record *record) {
    *record = (joint_record){.first_word = record->first_word, .next_free = joint->first_free};
    joint->first_free = (uint32_t)(record - joint->records.data) + 1;
}

static weir_status add_records(weir_stream *stream, size_t count) {
    struct joint_pages *joint = stream->joint;
    if (!WEIR_RESERVE(&stream->heap, &joint->records, count) || !WEIR_RESERVE(&stream->heap, &joint->ranges, 1) ||
        !weir_map_reserve(&stream->heap, &joint->by_key, joint->records.count + count))
        return WEIR_NO_MEMORY;
    uint32_t word;
    WEIR_TRY(weir_page_tables_take(stream, (uint32_t)count * RECORD_WORDS + RECORD_ALIGNMENT, &word));
    joint->ranges.data[joint->ranges.count++] = word;
    for (word = (uint32_t)weir_round_up(word, RECORD_ALIGNMENT); count--; word += RECORD_WORDS) {
        joint_record *record = &joint->records.data[joint->records.count++];
        record->first_word = word;
        free_record(joint, record);
    }
    return WEIR_OK;
}

void weir_joint_pages_advance(weir_stream *stream) {
    struct joint_pages *joint = stream->joint;
    if (!(stream->desc.layout.samples & WEIR_SAMPLES_JOINT))
        return;
    size_t needed = records_needed(stream);
    bool was_refused = needed == joint->refused && stream->desc.layout.budget_bytes == joint->refusing_budget;
    if (needed > joint->records.count && !was_refused) {
        weir_status status = add_records(stream, needed - joint->records.count);
        joint->waiting = status == WEIR_NOT_READY;
        joint->refused = joint->waiting || status == WEIR_OK ? 0 : needed;
        joint->refusing_budget = stream->desc.layout.budget_bytes;
        stream->unsettled = true;
        return;
    }
    if (joint->waiting)
        weir_page_tables_release(stream, 0, true);
    joint->waiting = false;
    if (needed)
        return;
    WEIR_EACH (const uint32_t, word, &joint->ranges)
        weir_page_tables_release(stream, *word, false);
    free_arrays(stream);
}

bool weir_joint_pages_are_limited(const weir_stream *stream) {
    return stream->joint->refused > stream->joint->records.count;
}

static uint64_t key_of(const weir_open_pack *pack, const weir_joint_tile *joint) {
    const weir_texture *first = joint->maps[0];
    return (uint64_t)pack->serial << 32 | weir_table_word(first->first_word, &first->pyramid, joint->tiles[0]);
}

static uint32_t page_of_map(const weir_joint_tile *joint, uint32_t map) {
    return joint->maps[map]->first_page + weir_pyramid_page(&joint->maps[map]->pyramid, joint->tiles[map]);
}

/* The planes are of no use apart, so each gets a share of the gain by its size, and they rank together. */
void weir_joint_pages_want(weir_open_pack *pack, const weir_joint_tile *joint, float gain, weir_urgency urgency) {
    const weir_joint_planes *planes = &joint->planes;
    /* Until there is room, a new page might find no record. */
    const struct joint_pages *pages = pack->stream->joint;
    if (pages->waiting && weir_map_get(&pages->by_key, key_of(pack, joint)) == WEIR_NONE)
        return;
    float all_bytes = (float)(weir_joint_plane_offset(*planes, planes->count) - WEIR_JOINT_HEADER_BYTES);
    for (uint32_t plane = 0; plane < planes->count; plane++) {
        weir_format pool = planes->forms[plane] == WEIR_FORM_BC1 ? WEIR_FORMAT_BC1 : WEIR_FORMAT_BC7;
        weir_page_set_want(weir_page_set_of_pool(pack, joint->maps[plane]->info.format, pool),
                           page_of_map(joint, plane), gain * (float)weir_format_page_bytes(pool) / all_bytes,
                           urgency);
    }
}

/* NULL if none is free. */
static joint_record *start_record(weir_stream *stream, uint64_t key, const weir_joint_map maps[WEIR_JOINT_MAPS]) {
    struct joint_pages *joint = stream->joint;
    if (!joint->first_free)
        return NULL;
    assert(joint->records.data);
    joint_record *record = &joint->records.data[joint->first_free - 1];
    weir_map_add(&joint->by_key, key, joint->first_free - 1);
    joint->first_free = record->next_free;
    record->key = key;
    for (uint32_t map = 0; map < WEIR_JOINT_MAPS; map++) {
        uint32_t words[WEIR_RECORD_WORDS] = {maps[map].shift};
        memcpy(words + WEIR_RECORD_OFFSETS, maps[map].offsets, sizeof maps[map].offsets);
        memcpy(words + WEIR_RECORD_WEIGHTS, maps[map].weights, sizeof maps[map].weights);
        weir_table_set_words(weir_stream_table(stream), record->first_word + map * WEIR_RECORD_WORDS, words,
                             WEIR_RECORD_WORDS);
    }
    return record;
}

static bool is_whole(const joint_record *record, const weir_joint_tile *joint) {
    return record->planes[0] && (joint->planes.count == 1 || record->planes[1]);
}

void weir_joint_pages_follow(const page_set *set, const weir_joint_tile *joint, uint32_t plane,
                             const weir_command *command) {
    weir_stream *stream = set->pack->stream;
    uint64_t key = key_of(set->pack, joint);
    uint32_t number = weir_map_get(&stream->joint->by_key, key);
    joint_record *record = number == WEIR_NONE ? NULL : &stream->joint->records.data[number];
    if (!record && command->kind == WEIR_COMMAND_UPLOAD)
        record = start_record(stream, key, weir_uploaded_maps(set, command->data));
    if (!record)
        return;
    bool was_whole = is_whole(record, joint);
    record->planes[plane] = command->kind == WEIR_COMMAND_EVICT
                                ? 0
                                : weir_layout_entry(&stream->desc.layout, set->pool, 0, command->place);
    bool whole = is_whole(record, joint);
    weir_table *table = weir_stream_table(stream);
    for (uint32_t i = 0; i < joint->count; i++) {
        uint32_t at = record->first_word + joint->maps[i]->coding.joint_map * WEIR_RECORD_WORDS;
        if (whole) {
            uint32_t words[] = {(record->planes[0] & ~31u) | (table->words[at] & 31), record->planes[1]};
            weir_table_set_words(table, at, words, WEIR_JOINT_PLANES);
        }
        if (whole != was_whole && !(whole && set->retiring))
            weir_base_tile_set(set->pack, joint->maps[i], joint->tiles[i],
                               weir_joint_entry(joint->tiles[i].level, at), whole);
    }
    if (!record->planes[0] && !record->planes[1]) {
        weir_map_remove(&stream->joint->by_key, key);
        free_record(stream->joint, record);
    }
}

void weir_joint_pages_forget_pack(const weir_open_pack *pack) {
    struct joint_pages *joint = pack->stream->joint;
    WEIR_EACH (joint_record, record, &joint->records) {
        if ((record->planes[0] || record->planes[1]) && record->key >> 32 == pack->serial) {
            weir_map_remove(&joint->by_key, record->key);
            free_record(joint, record);
        }
    }
}
