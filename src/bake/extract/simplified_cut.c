/* Finds the cut with a stream whose device is host memory, so it is as free of cracks as a picture is, and only its
 * pages are read. An orthographic view allows the same error everywhere. That error is lowered until the cut has
 * enough triangles, and then bisected among the pages that have come. */
#include "bake/extract/simplified.h"
#include "pack/assets.h"
#include "stream/state.h"

/* A cut with this share of the triangles needs no trimming. */
static const double NEAR_ENOUGH = 0.985;

typedef struct cut_search {
    simplification *state;
    weir_stream *stream;
    weir_pack pack;
    weir_view view;
    uint64_t frame, slab_bytes;
    uint8_t *slabs[WEIR_TABLE_MAX_SLABS]; /* of geometry */
    weir_commands commands;
} cut_search;

/* False when out of memory. */
static bool carry_out(cut_search *search, const weir_command *command) {
    weir_heap *heap = &search->state->job.heap;
    uint8_t **slab = &search->slabs[command->place.slab];
    const size_t offset = (size_t)command->place.slot * command->slot_bytes;
    switch (command->kind) {
    case WEIR_COMMAND_CREATE_SLAB:
        return (*slab = weir_resize(heap, NULL, 1, search->slab_bytes)) != NULL;
    case WEIR_COMMAND_DESTROY_SLAB:
        weir_free(heap, *slab);
        *slab = NULL;
        return true;
    case WEIR_COMMAND_UPLOAD:
        memcpy(*slab + offset, command->data, command->bytes);
        return true;
    case WEIR_COMMAND_MOVE:
        memcpy(*slab + offset, search->slabs[command->from.slab] + (size_t)command->from.slot * command->slot_bytes,
               command->slot_bytes);
        return true;
    default:
        return true;
    }
}

static weir_status settle(cut_search *search, weir_error *error) {
    weir_stream_stats stats;
    do {
        weir_stream_wait(search->stream);
        search->frame++;
        WEIR_TRY(weir_stream_update(search->stream,
                                    &(weir_frame){search->frame, search->frame - 1, &search->view, 1},
                                    &search->commands, error));
        for (size_t i = 0; i < search->commands.slab_command_count; i++) {
            const weir_command *command = &search->commands.slab_commands[i];
            if (command->pool == WEIR_FORMAT_GEOMETRY && !carry_out(search, command))
                return WEIR_OUT_OF_MEMORY(error);
        }
        weir_stream_get_stats(search->stream, &stats);
        WEIR_TRY(weir_parallel_advance(search->state->job.parallel, 0, error));
    } while (stats.state == WEIR_STREAM_LOADING);
    search->state->stream_bytes = stats.read_bytes;
    if (stats.state == WEIR_STREAM_LIMITED)
        return WEIR_FAIL(error, WEIR_NO_MEMORY, "that many triangles do not fit in memory; ask for fewer");
    return stats.state == WEIR_STREAM_FAILED ? weir_error_copy(error, &stats.failure)
                                             : weir_pack_status(search->stream, search->pack, error);
}

static weir_status gather(const cut_search *search, weir_error *error) {
    const weir_material *materials =
        search->stream->packs.handles.data[search->pack.index].pack->reader.catalog.materials;
    return weir_simplified_gather(search->state, search->commands.lists, search->slabs, materials)
               ? WEIR_OK
               : WEIR_OUT_OF_MEMORY(error);
}

/* `pixels` are those of the view, which has the bounds' diagonal in VIEW_SIDE. */
static weir_status count_at(cut_search *search, double pixels, double *count, weir_error *error) {
    search->view.error_pixels = (float)pixels;
    WEIR_TRY(settle(search, error));
    *count = (double)search->commands.lists->triangles;
    if (!search->state->desc->has_box)
        return WEIR_OK;
    WEIR_TRY(gather(search, error));
    *count = (double)search->state->indices.count / 3;
    return WEIR_OK;
}

enum { VIEW_SIDE = 1024 };

/* A smooth surface's triangles grow as one over the error, and a rough one's as the square of that. */
static weir_status search_errors(cut_search *search, weir_error *error) {
    enum { BISECTIONS = 8 };
    const double COARSEST = VIEW_SIDE / 2.0, FINEST = 1e-9, wanted = (double)search->state->desc->triangles;
    double coarse = COARSEST, fine = COARSEST, count;
    WEIR_TRY(count_at(search, fine, &count, error));
    for (int stalls = 0; count < NEAR_ENOUGH * wanted && fine > FINEST;) {
        const double before = count;
        coarse = fine;
        fine *= WEIR_CLAMP(sqrt(count / wanted), 0.25, 0.9) / (1 << WEIR_MIN(stalls / 2, 2));
        WEIR_TRY(count_at(search, fine, &count, error));
        stalls = count > before ? 0 : stalls + 1;
    }
    for (int i = 0; count > wanted && fine < coarse && i < BISECTIONS; i++) {
        double middle = sqrt(fine * coarse), found;
        WEIR_TRY(count_at(search, middle, &found, error));
        if (found < NEAR_ENOUGH * wanted) {
            coarse = middle;
        } else {
            fine = middle;
            count = found;
        }
    }
    search->view.error_pixels = (float)fine;
    WEIR_TRY(settle(search, error));
    return gather(search, error);
}

/* The eye is at round coordinates, so that floats hold each mesh's offset from it exactly. */
static weir_view view_of(const simplification *state) {
    const double diagonal = fmax(vec3_length(box3_size(state->bounds)), 1e-30),
                 unit = exp2(floor(log2(diagonal / 8)));
    weir_view view = {
        .width = VIEW_SIDE, .height = VIEW_SIDE, .ortho_height = 1.25 * diagonal, .no_look_ahead = true};
    for (int axis = 0; axis < 3; axis++)
        view.eye[axis] = view.target[axis] = round(vec3_axis(box3_centre(state->bounds), axis) / unit) * unit;
    view.eye[2] += ceil(0.75 * diagonal / unit) * unit;
    for (uint32_t side = 0; state->desc->has_box && side < 6; side++) {
        double *plane = view.clip_planes[view.clip_plane_count++];
        plane[side % 3] = side < 3 ? 1 : -1;
        plane[3] = side < 3 ? -state->desc->low[side] : state->desc->high[side - 3];
    }
    return view;
}

/* The budget is only a ceiling: slabs are allocated as they fill. */
static weir_status open_stream(cut_search *search, weir_error *error) {
    simplification *state = search->state;
    weir_stream_desc desc = {.layout = weir_layout_plan(WEIR_FETCH_ATLAS, UINT64_MAX),
                             .upload_bytes = 256 << 20,
                             .feedback_period = 1,
                             .prefetch_frames = WEIR_NO_PREFETCH,
                             .allocator = state->desc->allocator,
                             .jobs.threads = weir_parallel_threads(state->job.parallel)};
    search->slab_bytes = desc.layout.slab_bytes;
    WEIR_TRY(weir_stream_create(&desc, &search->stream, error));
    weir_bytes shared = state->job.reader.bytes;
    shared.close = NULL;
    WEIR_TRY(weir_stream_open(search->stream, &shared, &search->pack, error));
    weir_instance_desc shown = {.asset = {search->pack, state->node}};
    const weir_transform at =
        weir_node_describe(&state->job.reader.catalog, &state->job.reader.catalog.nodes[state->node]).to_scene;
    /* Any node but the scene can be instanced only once the catalog has come. */
    if (state->node) {
        WEIR_TRY(settle(search, error));
        shown.at = &at;
    }
    return weir_instance_create(search->stream, &shown, &(weir_instance){0}, error);
}

weir_status weir_simplified_cut(simplification *state, weir_error *error) {
    cut_search *search = weir_alloc(&state->job.heap, 1, sizeof *search);
    if (!search)
        return WEIR_OUT_OF_MEMORY(error);
    search->state = state;
    search->view = view_of(state);
    weir_status status = open_stream(search, error);
    if (status == WEIR_OK)
        status = search_errors(search, error);
    weir_stream_destroy(search->stream);
    for (size_t i = 0; i < WEIR_COUNT(search->slabs); i++)
        weir_free(&state->job.heap, search->slabs[i]);
    weir_free(&state->job.heap, search);
    return status;
}
