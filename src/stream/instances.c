/* Instances, and the BVH over them. A change refits the BVH when it is next needed; once changes have left its
 * order poor, it is built anew. */
#include "stream/state.h"

/* Creating an instance disorders the BVH as much as this many moves. */
enum { MOVE_DISORDER = 1, CREATE_DISORDER = 64 };

typedef struct instance_record {
    weir_instance_state state; /* its pack is NULL in a spare record */
    uint32_t leaf;             /* in the BVH, or WEIR_NONE before that is built */
    uint32_t next, previous;   /* among its pack's instances or the spares, as an index + 1 */
    bool hidden;
    bool stale; /* its leaf is out of date */
} instance_record;

/* Every record, spare or not, has a leaf. So the arrays grow only with `records`, and an update allocates nothing.
 */
struct instance_set {
    WEIR_ARRAY(instance_record) records;
    uint32_t first_spare; /* its index + 1 */
    WEIR_ARRAY(uint32_t) stale;
    WEIR_ARRAY(weir_bvh_node) bvh;
    WEIR_ARRAY(weir_keyed) bvh_scratch;
    uint64_t disorder; /* since the BVH was built */
    bool must_rebuild;
    WEIR_ARRAY(weir_sphere) changes; /* for weir_stream_take_changes */
    bool changes_are_whole;
};

bool weir_instances_create(weir_stream *stream) {
    stream->instances = weir_alloc(&stream->heap, 1, sizeof *stream->instances);
    return stream->instances != NULL;
}

void weir_instances_destroy(weir_stream *stream) {
    struct instance_set *set = stream->instances;
    if (!set)
        return;
    void *blocks[] = {set->records.data,     set->stale.data,   set->bvh.data,
                      set->bvh_scratch.data, set->changes.data, set};
    for (size_t i = 0; i < WEIR_COUNT(blocks); i++)
        weir_free(&stream->heap, blocks[i]);
}

static weir_status find_record(const weir_stream *stream, weir_instance handle, instance_record **record,
                               weir_error *error) {
    const struct instance_set *set = stream->instances;
    *record = handle.index < set->records.count ? &set->records.data[handle.index] : NULL;
    if (!*record || !(*record)->state.pack || (*record)->state.generation != handle.generation)
        return WEIR_FAIL(error, WEIR_INVALID, "the instance does not exist");
    return WEIR_OK;
}

weir_status weir_instance_find(const weir_stream *stream, weir_instance handle, weir_instance_state **instance,
                               weir_error *error) {
    instance_record *record;
    WEIR_TRY(find_record(stream, handle, &record, error));
    *instance = &record->state;
    return WEIR_OK;
}

const weir_instance_state *weir_instance_at(const weir_stream *stream, uint32_t index) {
    return &stream->instances->records.data[index].state;
}

weir_instance_state *weir_instances_next(const weir_stream *stream, const weir_instance_state *after) {
    const struct instance_set *set = stream->instances;
    for (size_t i = after ? weir_instance_handle(stream, after).index + 1 : 0; i < set->records.count; i++)
        if (set->records.data[i].state.pack)
            return &set->records.data[i].state;
    return NULL;
}

weir_instance weir_instance_handle(const weir_stream *stream, const weir_instance_state *instance) {
    return (weir_instance){(uint32_t)((const instance_record *)instance - stream->instances->records.data),
                           instance->generation};
}

static void note_change(weir_stream *stream, instance_record *record, uint32_t disorder) {
    struct instance_set *set = stream->instances;
    if (!record->stale)
        set->stale.data[set->stale.count++] = (uint32_t)(record - set->records.data);
    record->stale = true;
    set->disorder += disorder;
    stream->changed = true;
}

static weir_status take_transform(const weir_transform *given, weir_transform *taken, weir_error *error) {
    if (given && !transform_finite(given))
        return WEIR_FAIL(error, WEIR_INVALID, "an instance's transform must be finite");
    *taken = given ? *given : transform_scale_and_move(1, (vec3){0, 0, 0});
    return WEIR_OK;
}

static void make_spare(struct instance_set *set, instance_record *record) {
    record->state.pack = NULL;
    record->next = set->first_spare;
    set->first_spare = (uint32_t)(record - set->records.data) + 1;
}

static void destroy(weir_stream *stream, instance_record *record, uint32_t disorder) {
    instance_record *records = stream->instances->records.data;
    if (record->state.override)
        record->state.override->destroy(record->state.override);
    record->state.override = NULL;
    weir_replacements_release(stream, &record->state);
    if (record->previous)
        records[record->previous - 1].next = record->next;
    else
        record->state.pack->first_instance = record->next;
    if (record->next)
        records[record->next - 1].previous = record->previous;
    make_spare(stream->instances, record);
    note_change(stream, record, disorder);
}

static bool add_spares(weir_heap *heap, struct instance_set *set) {
    size_t count = set->records.count, more = count + 8; /* as arrays grow, so that none has room unused */
    if (!WEIR_RESERVE(heap, &set->records, more) || !WEIR_RESERVE(heap, &set->stale, count + more) ||
        !WEIR_RESERVE(heap, &set->bvh, weir_bvh_size(count + more)) ||
        !WEIR_RESERVE(heap, &set->bvh_scratch, 2 * (count + more)))
        return false;
    set->records.count += more;
    for (size_t i = count + more; i-- > count;) {
        set->records.data[i] = (instance_record){.leaf = WEIR_NONE};
        make_spare(set, &set->records.data[i]);
    }
    set->must_rebuild = true;
    return true;
}

weir_status weir_instance_create(weir_stream *stream, const weir_instance_desc *desc, weir_instance *handle,
                                 weir_error *error) {
    struct instance_set *set = stream->instances;
    weir_open_pack *pack;
    weir_transform at;
    WEIR_TRY(weir_pack_find(stream, desc->asset.pack, &pack, error));
    WEIR_TRY(take_transform(desc->at, &at, error));
    if (desc->asset.node && (pack->stage < AWAITING_TABLE || desc->asset.node >= pack->reader.header.info.nodes))
        return WEIR_FAIL(error, WEIR_INVALID, "the pack has no node %u", desc->asset.node);
    if (!set->first_spare && !add_spares(&stream->heap, set))
        return WEIR_OUT_OF_MEMORY(error);
    instance_record *record = &set->records.data[set->first_spare - 1];
    *handle = (weir_instance){set->first_spare - 1, record->state.generation + 1};
    set->first_spare = record->next;
    record->state = (weir_instance_state){.at = at,
                                          .id = desc->id,
                                          .pack = pack,
                                          .node = desc->asset.node,
                                          .generation = handle->generation,
                                          .layers = UINT32_MAX};
    record->hidden = false;
    record->previous = 0;
    record->next = pack->first_instance;
    if (record->next)
        set->records.data[record->next - 1].previous = handle->index + 1;
    pack->first_instance = handle->index + 1;
    note_change(stream, record, CREATE_DISORDER);
    return WEIR_OK;
}

weir_status weir_instance_move(weir_stream *stream, weir_instance handle, const weir_transform *at,
                               weir_error *error) {
    instance_record *record;
    WEIR_TRY(find_record(stream, handle, &record, error));
    WEIR_TRY(take_transform(at, &record->state.at, error));
    note_change(stream, record, MOVE_DISORDER);
    return WEIR_OK;
}

weir_status weir_instance_hide(weir_stream *stream, weir_instance handle, bool hidden, weir_error *error) {
    instance_record *record;
    WEIR_TRY(find_record(stream, handle, &record, error));
    if (record->hidden != hidden)
        note_change(stream, record, MOVE_DISORDER);
    record->hidden = hidden;
    return WEIR_OK;
}

weir_status weir_instance_keep_materials(weir_stream *stream, weir_instance handle, bool keep, weir_error *error) {
    instance_record *record;
    WEIR_TRY(find_record(stream, handle, &record, error));
    if (record->state.keep_materials != keep)
        note_change(stream, record, 0);
    record->state.keep_materials = keep;
    return WEIR_OK;
}

void weir_instance_note_change(weir_stream *stream, weir_instance_state *instance) {
    note_change(stream, (instance_record *)instance, 0);
}

weir_status weir_instance_destroy(weir_stream *stream, weir_instance handle, weir_error *error) {
    instance_record *record;
    WEIR_TRY(find_record(stream, handle, &record, error));
    destroy(stream, record, MOVE_DISORDER);
    return WEIR_OK;
}

void weir_instances_follow_pack(const weir_open_pack *pack) {
    instance_record *records = pack->stream->instances->records.data;
    for (uint32_t number = pack->first_instance; number; number = records[number - 1].next)
        note_change(pack->stream, &records[number - 1], CREATE_DISORDER);
}

void weir_instances_close_pack(const weir_open_pack *pack) {
    while (pack->first_instance)
        destroy(pack->stream, &pack->stream->instances->records.data[pack->first_instance - 1], CREATE_DISORDER);
}

/* Until the catalog has come, the header's bounds stand for any node's. */
static weir_bvh_node leaf_of(const struct instance_set *set, uint32_t index) {
    const instance_record *record = &set->records.data[index];
    const weir_open_pack *pack = record->hidden ? NULL : record->state.pack;
    box3 bounds = BOX3_EMPTY;
    if (pack && pack->stage >= AWAITING_TABLE)
        bounds = pack->reader.catalog.nodes[record->state.node].bounds;
    else if (pack && pack->stage > READING_HEADER)
        bounds = (box3){VEC3(pack->reader.header.info.low), VEC3(pack->reader.header.info.high)};
    return weir_bvh_leaf(bounds, &record->state.at, index);
}

static weir_sphere sphere_of(const weir_bvh_node *node) {
    return (weir_sphere){{node->centre.x, node->centre.y, node->centre.z}, node->radius};
}

/* A reader that takes the changes each frame meets each instance at most twice, in two places each time. A longer
 * list has no reader, and is given up. */
static void log_change(weir_heap *heap, struct instance_set *set, const weir_bvh_node *leaf) {
    if (set->changes_are_whole && leaf->radius >= 0)
        set->changes_are_whole =
            set->changes.count < 4 * set->records.count && WEIR_PUSH(heap, &set->changes, sphere_of(leaf));
}

static void rebuild(struct instance_set *set) {
    weir_bvh_node *tree = set->bvh.data;
    for (uint32_t i = 0; i < set->records.count; i++)
        tree[i] = leaf_of(set, i);
    weir_bvh_build(tree, set->records.count, set->bvh_scratch.data);
    for (uint32_t i = 0; i < set->records.count; i++)
        set->records.data[tree[i].item].leaf = i;
    set->must_rebuild = false;
    set->disorder = 0;
}

const weir_bvh_node *weir_instances_refit(weir_stream *stream, size_t *leaves) {
    struct instance_set *set = stream->instances;
    weir_bvh_node *tree = set->bvh.data;
    size_t count = set->records.count, stale = set->stale.count;
    bool rebuilding = set->must_rebuild || set->disorder > count * CREATE_DISORDER / 2;
    bool few_changed = stale < count / 16; /* so that refitting each one's path beats refitting all */
    for (size_t i = 0; i < stale; i++) {
        instance_record *record = &set->records.data[set->stale.data[i]];
        record->stale = false;
        weir_bvh_node leaf = leaf_of(set, set->stale.data[i]);
        log_change(&stream->heap, set, &leaf);
        if (record->leaf != WEIR_NONE)
            log_change(&stream->heap, set, &tree[record->leaf]);
        if (rebuilding)
            continue;
        tree[record->leaf] = leaf;
        if (few_changed)
            weir_bvh_refit(tree, count, record->leaf, record->leaf);
    }
    set->stale.count = 0;
    if (rebuilding)
        rebuild(set);
    else if (stale && !few_changed)
        weir_bvh_refit(tree, count, 0, count - 1);
    *leaves = count;
    return tree;
}

weir_changes weir_stream_take_changes(weir_stream *stream) {
    struct instance_set *set = stream->instances;
    size_t leaves;
    const weir_bvh_node *tree = weir_instances_refit(stream, &leaves);
    weir_changes changes = {.spheres = set->changes.data,
                            .count = set->changes.count,
                            .everywhere = !set->changes_are_whole,
                            .bounds = {.radius = -1}};
    if (leaves)
        changes.bounds = sphere_of(&tree[weir_bvh_size(leaves) - 1]);
    set->changes.count = 0;
    set->changes_are_whole = true;
    return changes;
}
