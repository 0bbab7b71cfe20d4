/* The log that weir_stream_take_changes reads: a sphere round each place that an instance has entered or left. It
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
    struct change_log *log = &stream->changes;
    if (!log->whole)
        return;
    weir_bvh_leaf leaf = weir_instance_leaf(instance);
    if (leaf.shown)
        log->whole = log->spheres.count < longest_list(instance_count) &&
                     WEIR_PUSH(&stream->heap, &log->spheres, sphere_at(leaf.centre, leaf.radius));
}

void weir_changes_trim(weir_stream *stream, size_t instance_count) {
    struct change_log *log = &stream->changes;
    size_t most = 4 * longest_list(instance_count);
    if (!log->whole)
        log->spheres.count = 0;
    if (log->spheres.capacity > most && !log->spheres.count)
        WEIR_TRIM(&stream->heap, &log->spheres, 0);
    if (log->taken.capacity > most)
        WEIR_TRIM(&stream->heap, &log->taken, 0);
}

void weir_changes_free(weir_stream *stream) {
    weir_free(&stream->heap, stream->changes.spheres.data);
    weir_free(&stream->heap, stream->changes.taken.data);
}

weir_changes weir_stream_take_changes(weir_stream *stream) {
    weir_instances_refit(stream);
    struct change_log *log = &stream->changes;
    weir_changes changes = {.spheres = log->spheres.data,
                            .count = log->spheres.count,
                            .everywhere = !log->whole,
                            .bounds = {.radius = -1}};
    box3 bounds = weir_bvh_bounds(weir_instances_tree(stream));
    if (!box3_empty(bounds))
        changes.bounds = sphere_at(box3_centre(bounds), vec3_length(box3_size(bounds)) / 2);
    *log = (struct change_log){.spheres = log->taken, .taken = log->spheres, .whole = true};
    log->spheres.count = 0;
    return changes;
}
