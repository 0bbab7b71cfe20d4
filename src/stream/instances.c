/* Instances, and the BVH over them. The calls that create, move and destroy them keep the BVH, so an update has
 * little left to do however many there are. Records lie in an array with no gaps, which shrinks as they go; a
 * handle's index leads to its record through a slot. */
#include "stream/state.h"

/* Changes reach the BVH in batches, so that their cache misses overlap. */
enum { BATCH = 64 };
/* What an update may spend on instances whose pack has just come, in the BVH's units of work, or in changes logged.
 */
enum { WORK_PER_UPDATE = 16384 };

typedef struct instance_record {
    weir_instance_state state;
    uint32_t index;          /* its handle's */
    uint32_t bucket;         /* in the BVH */
    uint32_t next, previous; /* among its pack's instances, as an index + 1 */
} instance_record;

/* A slot holds the number of a record, or else this bit and the next free slot's index + 1. */
static const uint32_t FREE_SLOT = 1u << 31;

struct instance_set {
    WEIR_ARRAY(instance_record) records;
    WEIR_ARRAY(uint32_t) slots;
    uint32_t first_free;                /* its index + 1 */
    uint32_t generation;                /* the last given. They share one count, which outlives their slots. */
    weir_bvh tree;                      /* its items are the records' numbers */
    uint32_t stale[BATCH], stale_count; /* the numbers of those whose leaves are out of date */
    uint32_t logged_as_ready;           /* in this update */
};

static instance_record *record_at(const struct instance_set *set, uint32_t index) {
    return &set->records.data[set->slots.data[index]];
}

/* Node 0 is the whole scene, whose bounds come with the header. Others cannot be named before the catalog. */
weir_bvh_leaf weir_instance_leaf(const weir_instance_state *instance) {
    const weir_reader *reader = &instance->pack->reader;
    box3 bounds = BOX3_EMPTY;
    if (instance->node)
        bounds = reader->catalog.nodes[instance->node].bounds;
    else if (instance->pack->stage > READING_HEADER)
        bounds = (box3){VEC3(reader->header.info.low), VEC3(reader->header.info.high)};
    weir_bvh_leaf leaf = weir_bvh_leaf_of(bounds, &instance->at);
    leaf.shown &= !instance->hidden;
    leaf.layers = instance->layers;
    leaf.no_shadow = instance->no_shadow;
    return leaf;
}

static instance_record *record_of_item(const struct instance_set *set, uint32_t item) {
    return &set->records.data[item];
}

static uint32_t item_of(const struct instance_set *set, const instance_record *record) {
    return (uint32_t)(record - set->records.data);
}

static weir_bvh_leaf describe_item(void *set, uint32_t item) {
    return weir_instance_leaf(&record_of_item(set, item)->state);
}

static void item_placed(void *set, uint32_t item, uint32_t bucket) {
    record_of_item(set, item)->bucket = bucket;
}

static void prefetch_item(void *set, uint32_t item) {
    weir_prefetch(record_of_item(set, item), sizeof(instance_record));
}

bool weir_instances_create(weir_stream *stream) {
    struct instance_set *set = stream->instances = weir_alloc(&stream->heap, 1, sizeof *set);
    if (!set)
        return false;
    set->tree = (weir_bvh){.heap = &stream->heap,
                           .describe = describe_item,
                           .placed = item_placed,
                           .prefetch = prefetch_item,
                           .user = set};
    weir_bvh_start(&set->tree);
    return true;
}

void weir_instances_destroy(weir_stream *stream) {
    struct instance_set *set = stream->instances;
    if (!set)
        return;
    weir_changes_free(stream);
    void *blocks[] = {set->records.data, set->slots.data, set->tree.nodes.data, set};
    for (size_t i = 0; i < WEIR_COUNT(blocks); i++)
        weir_free(&stream->heap, blocks[i]);
}

/* Finding them */

static bool is_in_use(const struct instance_set *set, uint32_t index) {
    return index < set->slots.count && !(set->slots.data[index] & FREE_SLOT);
}

weir_status weir_instance_find(const weir_stream *stream, weir_instance handle, weir_instance_state **instance,
                               weir_error *error) {
    const struct instance_set *set = stream->instances;
    if (!is_in_use(set, handle.index) || record_at(set, handle.index)->state.generation != handle.generation)
        return WEIR_FAIL(error, WEIR_INVALID, "the instance does not exist");
    *instance = &record_at(set, handle.index)->state;
    return WEIR_OK;
}

const weir_instance_state *weir_instance_at(const weir_stream *stream, uint32_t item) {
    return &record_of_item(stream->instances, item)->state;
}

weir_instance_state *weir_instances_next(const weir_stream *stream, const weir_instance_state *after) {
    const struct instance_set *set = stream->instances;
    size_t next = after ? item_of(set, (const instance_record *)after) + (size_t)1 : 0;
    return next < set->records.count ? &set->records.data[next].state : NULL;
}

weir_instance weir_instance_handle(const weir_instance_state *instance) {
    return (weir_instance){((const instance_record *)instance)->index, instance->generation};
}

const weir_bvh *weir_instances_tree(const weir_stream *stream) {
    return &stream->instances->tree;
}

/* Changing them */

void weir_instances_refit(weir_stream *stream) {
    struct instance_set *set = stream->instances;
    for (uint32_t levels = 0; levels <= 2; levels++)
        for (uint32_t i = 0; i < set->stale_count; i++)
            weir_bvh_prefetch(&set->tree, record_of_item(set, set->stale[i])->bucket, levels);
    for (uint32_t i = 0; i < set->stale_count; i++)
        weir_bvh_update(&set->tree, set->stale[i], record_of_item(set, set->stale[i])->bucket);
    set->stale_count = 0;
}

static void log_change(weir_stream *stream, const weir_instance_state *instance) {
    weir_changes_log(stream, instance, stream->instances->records.count);
    stream->changed = true;
}

/* The room for reinsertions is made here, so that an update need not allocate. The BVH can do without it. */
void weir_instance_note_change(weir_stream *stream, weir_instance_state *instance) {
    struct instance_set *set = stream->instances;
    log_change(stream, instance);
    if (set->stale_count == BATCH)
        weir_instances_refit(stream);
    set->stale[set->stale_count++] = item_of(set, (instance_record *)instance);
    weir_bvh_reserve(&set->tree, 2 * WEIR_MIN(set->records.count, BATCH));
}

static weir_status check_transform(const weir_transform *given, weir_error *error) {
    if (given && !transform_finite(given))
        return WEIR_FAIL(error, WEIR_INVALID, "an instance's transform must be finite");
    return WEIR_OK;
}

static weir_transform transform_or_none(const weir_transform *given) {
    return given ? *given : transform_scale_and_move(1, (vec3){0, 0, 0});
}

weir_status weir_instance_move(weir_stream *stream, weir_instance handle, const weir_transform *at,
                               weir_error *error) {
    weir_instance_state *instance;
    WEIR_TRY(weir_instance_find(stream, handle, &instance, error));
    WEIR_TRY(check_transform(at, error));
    weir_instance_note_change(stream, instance);
    instance->at = transform_or_none(at);
    log_change(stream, instance);
    return WEIR_OK;
}

weir_status weir_instance_hide(weir_stream *stream, weir_instance handle, bool hidden, weir_error *error) {
    weir_instance_state *instance;
    WEIR_TRY(weir_instance_find(stream, handle, &instance, error));
    if (instance->hidden == hidden)
        return WEIR_OK;
    weir_instance_note_change(stream, instance);
    instance->hidden = hidden;
    log_change(stream, instance);
    return WEIR_OK;
}

weir_status weir_instance_keep_materials(weir_stream *stream, weir_instance handle, bool keep, weir_error *error) {
    weir_instance_state *instance;
    WEIR_TRY(weir_instance_find(stream, handle, &instance, error));
    if (instance->keep_materials != keep)
        weir_instance_note_change(stream, instance);
    instance->keep_materials = keep;
    return WEIR_OK;
}

/* Creating and destroying them */

static void free_slot(struct instance_set *set, uint32_t index) {
    set->slots.data[index] = FREE_SLOT | set->first_free;
    set->first_free = index + 1;
}

static bool make_room_for_one(weir_stream *stream) {
    struct instance_set *set = stream->instances;
    if (set->records.count == set->records.capacity)
        weir_trim_load_buffers(stream);
    return set->records.count < FREE_SLOT - 1 && WEIR_RESERVE_TIGHTLY(&stream->heap, &set->records, 1) &&
           WEIR_RESERVE_TIGHTLY(&stream->heap, &set->slots, !set->first_free) &&
           weir_bvh_reserve(&set->tree, 2 * (size_t)set->stale_count);
}

weir_status weir_instance_create(weir_stream *stream, const weir_instance_desc *desc, weir_instance *handle,
                                 weir_error *error) {
    struct instance_set *set = stream->instances;
    weir_open_pack *pack;
    WEIR_TRY(weir_pack_find(stream, desc->asset.pack, &pack, error));
    WEIR_TRY(check_transform(desc->at, error));
    if (desc->asset.node && (pack->stage < AWAITING_TABLE || desc->asset.node >= pack->reader.header.info.nodes))
        return WEIR_FAIL(error, WEIR_INVALID, "the pack has no node %u", desc->asset.node);
    if (!make_room_for_one(stream))
        return WEIR_OUT_OF_MEMORY(error);
    if (!set->first_free)
        free_slot(set, (uint32_t)set->slots.count++);
    set->generation = WEIR_OR(set->generation + 1, 1);
    *handle = (weir_instance){set->first_free - 1, set->generation};
    set->first_free = set->slots.data[handle->index] & ~FREE_SLOT;
    set->slots.data[handle->index] = (uint32_t)set->records.count;
    instance_record *record = &set->records.data[set->records.count++];
    *record = (instance_record){.state = {.at = transform_or_none(desc->at),
                                          .id = desc->id,
                                          .pack = pack,
                                          .node = desc->asset.node,
                                          .generation = handle->generation,
                                          .layers = UINT32_MAX},
                                .index = handle->index,
                                .next = pack->first_instance};
    if (record->next)
        record_at(set, record->next - 1)->previous = handle->index + 1;
    pack->first_instance = handle->index + 1;
    pack->instance_count++;
    weir_page_tables_flag_picture(pack);
    weir_bvh_insert(&set->tree, item_of(set, record));
    log_change(stream, &record->state);
    return WEIR_OK;
}

static void unlink_from_pack(struct instance_set *set, const instance_record *record) {
    weir_open_pack *pack = record->state.pack;
    if (pack->first_unplaced == record->index + 1)
        pack->first_unplaced = record->next;
    if (record->previous)
        record_at(set, record->previous - 1)->next = record->next;
    else
        pack->first_instance = record->next;
    if (record->next)
        record_at(set, record->next - 1)->previous = record->previous;
}

/* Moves the last record into the place of one that has gone. */
static void close_gap(struct instance_set *set, uint32_t gap) {
    uint32_t last = (uint32_t)--set->records.count;
    for (uint32_t i = set->stale_count; i-- > 0;) {
        if (set->stale[i] == gap)
            set->stale[i] = set->stale[--set->stale_count];
        else if (set->stale[i] == last)
            set->stale[i] = gap;
    }
    if (gap == last)
        return;
    instance_record *record = record_of_item(set, gap);
    *record = *record_of_item(set, last);
    set->slots.data[record->index] = gap;
    weir_bvh_rename(&set->tree, last, record->bucket, gap);
}

static void release(weir_stream *stream, weir_instance_state *instance) {
    log_change(stream, instance);
    if (instance->override)
        instance->override->destroy(instance->override);
    instance->override = NULL;
    weir_replacements_release(stream, instance);
    instance->pack->instance_count--;
}

static void destroy(weir_stream *stream, instance_record *record) {
    struct instance_set *set = stream->instances;
    weir_bvh_prefetch(&set->tree, record->bucket, 0);
    release(stream, &record->state);
    unlink_from_pack(set, record);
    weir_bvh_remove(&set->tree, item_of(set, record), record->bucket);
    free_slot(set, record->index);
    close_gap(set, item_of(set, record));
}

/* Drops the free slots at the end, and has the lowest of the others reused first. */
static void trim_slots(weir_heap *heap, struct instance_set *set) {
    size_t count = set->slots.count;
    while (count && !is_in_use(set, (uint32_t)count - 1))
        count--;
    if (count > set->slots.count / 2)
        return;
    set->slots.count = count;
    set->first_free = 0;
    for (uint32_t index = (uint32_t)count; index-- > 0;)
        if (!is_in_use(set, index))
            free_slot(set, index);
    WEIR_TRIM(heap, &set->slots, count);
}

static void give_back_memory(weir_stream *stream) {
    struct instance_set *set = stream->instances;
    size_t capacity = set->records.capacity, nodes = set->tree.nodes.count;
    WEIR_TRIM(&stream->heap, &set->records, set->records.count);
    if (set->records.capacity == capacity)
        return;
    WEIR_TRIM(&stream->heap, &set->tree.nodes, nodes ? nodes + 4 * (size_t)BATCH : 0);
    trim_slots(&stream->heap, set);
}

weir_status weir_instance_destroy(weir_stream *stream, weir_instance handle, weir_error *error) {
    weir_instance_state *instance;
    WEIR_TRY(weir_instance_find(stream, handle, &instance, error));
    destroy(stream, (instance_record *)instance);
    give_back_memory(stream);
    return WEIR_OK;
}

/* Following their packs */

/* If they are all that there are, the BVH need not be taken apart. */
void weir_instances_close_pack(const weir_open_pack *pack) {
    struct instance_set *set = pack->stream->instances;
    if (pack->instance_count == set->records.count) {
        WEIR_EACH (instance_record, record, &set->records)
            release(pack->stream, &record->state);
        set->records.count = set->slots.count = set->tree.nodes.count = set->first_free = set->stale_count = 0;
        weir_bvh_start(&set->tree);
    }
    while (pack->instance_count)
        destroy(pack->stream, record_at(set, pack->first_instance - 1));
    give_back_memory(pack->stream);
}

/* Past an update's share of work, all the world is said to have changed. */
void weir_instances_note_ready(const weir_open_pack *pack) {
    weir_stream *stream = pack->stream;
    for (uint32_t number = pack->first_instance; number && stream->changes.whole;) {
        const instance_record *record = record_at(stream->instances, number - 1);
        log_change(stream, &record->state);
        if (++stream->instances->logged_as_ready >= WORK_PER_UPDATE)
            stream->changes.whole = 0;
        number = record->next;
    }
}

void weir_instances_advance(weir_stream *stream) {
    struct instance_set *set = stream->instances;
    weir_instances_refit(stream);
    weir_changes_trim(stream, set->records.count);
    set->logged_as_ready = 0;
    uint64_t most_work = set->tree.work + WORK_PER_UPDATE;
    WEIR_EACH (const pack_handle, handle, &stream->packs.handles) {
        weir_open_pack *pack = handle->pack;
        while (pack && pack->first_unplaced && set->tree.work < most_work) {
            instance_record *record = record_at(set, pack->first_unplaced - 1);
            weir_instance_note_change(stream, &record->state);
            pack->first_unplaced = record->next;
        }
    }
    weir_instances_refit(stream);
}
