/* A log for each reader of changes: a sphere round each place that an instance has entered or left. Each
 * has two arrays, so that the list that the reader holds lasts while more is logged. */
#include "stream/state.h"

/* A reader that takes the changes each frame meets each instance a few times at most. A longer list has no reader,
 * or says no more than "everywhere" does. */
static size_t longest_list(size_t instance_count) {
    return WEIR_MIN(4 * instance_count + 1024, 1u << 17);
}

static weir_sphere sphere_at(vec3 centre, double radius) {
    return (weir_sphere){{centre.x, centre.y, centre.z}, radius};
}

void weir_changes_log(weir_stream *stream, const weir_instance_state *instance, size_t instance_count) {
    struct change_logs *logs = &stream->changes;
    if (!logs->whole)
        return;
    weir_bvh_leaf leaf = weir_instance_leaf(instance);
    for (uint32_t reader = 0; leaf.shown && reader <= logs->added_readers; reader++) {
        struct change_log *log = &logs->of_reader[reader];
        if (logs->whole >> reader & 1 &&
            !(log->spheres.count < longest_list(instance_count) &&
              WEIR_PUSH(&stream->heap, &log->spheres, sphere_at(leaf.centre, leaf.radius))))
            logs->whole &= ~(1u << reader);
    }
}

void weir_changes_trim(weir_stream *stream, size_t instance_count) {
    size_t most = 4 * longest_list(instance_count);
    for (uint32_t reader = 0; reader <= stream->changes.added_readers; reader++) {
        struct change_log *log = &stream->changes.of_reader[reader];
        if (!(stream->changes.whole >> reader & 1))
            log->spheres.count = 0;
        if (log->spheres.capacity > most && !log->spheres.count)
            WEIR_TRIM(&stream->heap, &log->spheres, 0);
        if (log->taken.capacity > most)
            WEIR_TRIM(&stream->heap, &log->taken, 0);
    }
}

void weir_changes_free(weir_stream *stream) {
    for (uint32_t reader = 0; reader <= stream->changes.added_readers; reader++) {
        weir_free(&stream->heap, stream->changes.of_reader[reader].spheres.data);
        weir_free(&stream->heap, stream->changes.of_reader[reader].taken.data);
    }
}

weir_status weir_stream_add_change_reader(weir_stream *stream, uint32_t *reader, weir_error *error) {
    if (stream->changes.added_readers + 1 == WEIR_MAX_CHANGE_READERS)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a stream has at most %d readers of changes",
                         WEIR_MAX_CHANGE_READERS);
    *reader = ++stream->changes.added_readers;
    return WEIR_OK;
}

weir_changes weir_stream_read_changes(weir_stream *stream, uint32_t reader) {
    weir_instances_refit(stream);
    weir_changes changes = {.everywhere = true, .bounds = {.radius = -1}};
    box3 bounds = weir_bvh_bounds(weir_instances_tree(stream));
    if (!box3_empty(bounds))
        changes.bounds = sphere_at(box3_centre(bounds), vec3_length(box3_size(bounds)) / 2);
    if (reader > stream->changes.added_readers)
        return changes;
    struct change_log *log = &stream->changes.of_reader[reader];
    changes.spheres = log->spheres.data;
    changes.count = log->spheres.count;
    changes.everywhere = !(stream->changes.whole >> reader & 1);
    *log = (struct change_log){.spheres = log->taken, .taken = log->spheres};
    log->spheres.count = 0;
    stream->changes.whole |= 1u << reader;
    return changes;
}

weir_changes weir_stream_take_changes(weir_stream *stream) {
    return weir_stream_read_changes(stream, 0);
}
