/* Streams the views of `weir render`, frame by frame, and keeps count of what that cost. Waiting for the loads and
 * the device at each frame makes a run repeatable. */
#include "render.h"

#include <stdlib.h>

/* The stream draws the parent of a damaged page, so the render goes on, and fails once it has its picture. */
static weir_status put_off_damage(render_run *run, weir_status status, const weir_error *error) {
    if (status != WEIR_DAMAGED)
        return status;
    if (run->damage.status == WEIR_OK)
        run->damage = *error;
    return WEIR_OK;
}

/* Marks that merely lie beside the pack are no reason to have no picture. */
static weir_status load_marks(const render_run *run, weir_error *error) {
    const render_settings *settings = run->settings;
    if (settings->has_no_marks || (!settings->show.marks && !cli_exists(run->marks)))
        return WEIR_OK;
    weir_status status = cli_showing_load_marks(&run->scene, run->marks, error);
    if (status == WEIR_OK || settings->show.marks)
        return status;
    cli_log().write(NULL, error->message);
    return WEIR_OK;
}

/* Brings in the notes, the marks and the discs, as soon as the pack has opened. Fails if it could not be. */
static weir_status follow_opening(render_run *run, weir_error *error) {
    shown_scene *scene = &run->scene;
    if (scene_advance(scene)) {
        notes_show(&run->notes, scene);
        TRY(cli_showing_choose_image(&run->settings->show, scene, error));
    }
    weir_status opened = weir_pack_status(scene->stream, scene->pack, error);
    if (opened == WEIR_NOT_READY || (opened == WEIR_OK && run->is_painted))
        return WEIR_OK;
    if (opened != WEIR_OK)
        return put_off_damage(run, opened, error);
    run->is_painted = true;
    TRY(load_marks(run, error));
    for (size_t i = 0; i < run->settings->disc_count; i++) {
        const paint_disc *disc = &run->settings->discs[i];
        weir_paint paint = {.brush.value = {disc->color[0], disc->color[1], disc->color[2]}};
        TRY(weir_mark_disc(scene->stream, scene->instance, &paint, disc->u, disc->v, disc->radius, NULL, error));
    }
    return WEIR_OK;
}

static weir_status check_failures(const weir_stream_stats *stats, weir_error *error) {
    if (stats->state == WEIR_STREAM_FAILED)
        *error = stats->failure;
    else if (stats->residency.total.failures)
        *error = stats->residency.last_failure;
    else
        return WEIR_OK;
    return error->status;
}

weir_status render_frame(render_run *run, const weir_view *view, bool draw, weir_error *error) {
    weir_stream *stream = weir_headless_stream(run->headless);
    weir_lighting lighting = scene_lighting(&run->scene);
    /* The room doubles whenever it is full. */
    if (!(run->frames & (run->frames + 1))) {
        float *times = realloc(run->update_ms, 2 * (run->frames + 1) * sizeof *times);
        if (!times)
            return WEIR_OUT_OF_MEMORY(error);
        run->update_ms = times;
    }
    weir_stream_wait(stream);
    weir_stream_get_stats(stream, &run->stats);
    uint64_t read_before = run->stats.read_bytes;

    weir_commands commands;
    if (draw)
        TRY(weir_headless_frame(run->headless, view, &lighting, &commands, error));
    else
        TRY(weir_headless_load(run->headless, view, &lighting, &commands, error));
    TRY(weir_headless_finish(run->headless, error));
    TRY(follow_opening(run, error));
    weir_stream_get_stats(stream, &run->stats);
    TRY(put_off_damage(run, check_failures(&run->stats, error), error));

    run->update_ms[run->frames++] = (float)(weir_headless_update_seconds(run->headless) * 1000);
    run->coarsening = commands.lists[0].coarsening;
    run->triangles = commands.lists[0].triangles;
    if (run->triangles && !run->first_picture_bytes)
        run->first_picture_bytes = read_before;
    if (run->stats.residency.used_bytes > run->peak_used_bytes)
        run->peak_used_bytes = run->stats.residency.used_bytes;
    run->quiet_frames = run->stats.state == WEIR_STREAM_LOADING ? 0 : run->quiet_frames + 1;
    run->undrawn_frames = draw ? 0 : run->undrawn_frames + 1;
    return WEIR_OK;
}

void render_note_settled(render_run *run) {
    run->settled_frame = run->frames;
    run->loads_when_settled = run->stats.residency.total.loads;
}

/* Draws only when all that the last picture asked for has arrived. A picture is final if it asks for nothing more,
 * which on a full budget takes two further frames to tell. */
weir_status render_settle(render_run *run, const weir_view *view, weir_error *error) {
    enum { FRAMES_TO_CONFIRM = 2, GUESSED_FRAMES_LEFT = 16 };
    const weir_progress progress = cli_progress("rendering");
    bool has_drawn = false;
    run->quiet_frames = 0;
    run->settled_frame = 0;
    for (uint32_t frame = 0; frame < MAX_FRAMES_TO_SETTLE; frame++) {
        bool nothing_loaded_since_drawing = has_drawn && run->quiet_frames > run->undrawn_frames;
        if (nothing_loaded_since_drawing && run->undrawn_frames == FRAMES_TO_CONFIRM) {
            render_note_settled(run);
            return WEIR_OK;
        }
        bool draw = run->quiet_frames && !nothing_loaded_since_drawing;
        TRY(render_frame(run, view, draw, error));
        has_drawn |= draw;
        if (!progress.report(progress.user, (double)run->frames / (double)(run->frames + GUESSED_FRAMES_LEFT)))
            return WEIR_FAIL(error, WEIR_CANCELLED, "cancelled");
    }
    return render_frame(run, view, true, error);
}

/* A pack that has not all arrived is drawn from what there is, if that is anything. */
static weir_status check_pack_length(render_run *run, weir_error *error) {
    uint64_t received;
    weir_status status = weir_pack_get_received(run->scene.stream, run->scene.pack, &received, error);
    if (status == WEIR_NOT_READY) {
        /* The stream has not opened it, so go by the size that its bytes state, if any. */
        if (!run->bytes.size)
            return WEIR_OK;
        received = run->bytes.size;
    } else {
        TRY(status);
    }
    weir_reach reach = weir_levels_reach(&run->scene.info.levels, received);
    if (reach.complete || run->incomplete)
        return WEIR_OK;
    run->incomplete = true;
    weir_error_set(error, WEIR_TRUNCATED,
                   "%s: %s: it has %" PRIu64 " of its %" PRIu64 " bytes, and %u of its %u levels", run->bytes.name,
                   reach.level ? "incomplete" : "truncated before anything that can be drawn", received,
                   run->scene.info.bytes, reach.level, run->scene.info.levels.count);
    if (!reach.level)
        return WEIR_TRUNCATED;
    cli_log().write(NULL, error->message);
    return WEIR_OK;
}

weir_status render_check_pack(render_run *run, weir_error *error) {
    if (run->damage.status == WEIR_OK)
        return check_pack_length(run, error);
    if (run->first_picture_bytes)
        return WEIR_OK;
    *error = run->damage;
    return error->status;
}
