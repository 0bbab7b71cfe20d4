/* Decides which cuts a frame needs, has them made, and hands over their lists and wants.
 *
 * A view keeps its last cut while that still serves. One that moves steadily also prefetches: it is cut where it
 * will be by the time that a load has finished, once for geometry, and once as a small picture whose feedback wants
 * the textures. */
#include "stream/cuts.h"

enum {
    LOOK_AHEAD_SHRINK = 4,
    MOST_FRAMES_AHEAD = 60,
    FRAMES_PER_LOOK = 8,     /* of a view that culls or is slow, whose wants ahead stand meanwhile */
    MOST_FRAMES_REUSED = 64, /* by a moving view, as each rounds its placements again */
    /* A slow view puts off using new pages for so many frames, while they are under this share of those it met. */
    MOST_FRAMES_PUT_OFF = 16,
    PAGES_PER_ARRIVAL = 64,
    LEAST_ITEM_LIMIT = 1024,
    BYTES_PER_ITEM = WEIR_BYTES_PER_ITEM + 2 * sizeof(pending_want),
    HOST_SHARE_SPARED = 64, /* by lists, for loads */
    LEAST_BYTES_SPARED = 1 << 20,
    MOST_BYTES_KEPT = 1 << 20 /* by a list, when a pack closes */
};

/* A look ahead is a little wider and finer than the view, for slivers of pages that a small picture would miss. */
static const double AHEAD_WIDENING = 1.03;
static const float AHEAD_BIAS = -0.06f;

typedef enum cut_role { CUT_NOW, CUT_AHEAD, CUT_SMALL_AHEAD } cut_role;

/* What is kept from frame to frame of the view with one number. */
typedef struct view_state {
    weir_camera earlier[2]; /* of the last frame and the one before, as far as `known` */
    weir_camera last_cut_for;
    uint32_t known;
    scene_cut *cuts; /* by role; NULL until the view is first used */
    uint64_t cut_frame;
    float clearance;   /* of its list */
    bool may_be_finer; /* though its list is coarsened */
    /* While it is at rest, the steps of coarsening that its cut tries, or WEIR_NONE. */
    uint32_t steps_on_trial;
} view_state;

struct view_set {
    view_state states[WEIR_MAX_VIEWS];
    weir_draw_list lists[2 * WEIR_MAX_VIEWS];
    uint32_t view_count;
    scene_cut *to_make[MOST_CUTS];
    uint32_t make_count;
};

bool weir_views_create(weir_stream *stream) {
    stream->views = weir_alloc(&stream->heap, 1, sizeof *stream->views);
    return stream->views != NULL;
}

void weir_views_forget_cuts(weir_stream *stream, bool free_all) {
    for (view_state *state = stream->views->states; state < stream->views->states + WEIR_MAX_VIEWS; state++) {
        for (size_t role = 0; state->cuts && role < CUTS_PER_VIEW; role++) {
            scene_cut *cut = &state->cuts[role];
            cut->is_made = false;
            if (free_all || weir_draws_bytes(&cut->draws) > MOST_BYTES_KEPT)
                weir_scene_cut_free(cut);
        }
    }
}

uint64_t weir_views_list_bytes(const weir_stream *stream) {
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < stream->views->view_count; i++)
        for (size_t role = 0; stream->views->states[i].cuts && role < CUTS_PER_VIEW; role++)
            bytes += weir_draws_bytes(&stream->views->states[i].cuts[role].draws);
    return bytes;
}

void weir_views_destroy(weir_stream *stream) {
    if (!stream->views)
        return;
    weir_views_forget_cuts(stream, true);
    for (size_t i = 0; i < WEIR_MAX_VIEWS; i++)
        weir_free(&stream->heap, stream->views->states[i].cuts);
    weir_free(&stream->heap, stream->views);
}

/* The camera that a view's geometry is cut for. */
static weir_status prepare_cut_camera(const weir_camera *camera, weir_camera *cut_camera, weir_error *error) {
    *cut_camera = *camera;
    if (!camera->view.cut_for)
        return WEIR_OK;
    weir_view view = *camera->view.cut_for;
    view.width = WEIR_OR(view.width, camera->view.width);
    view.height = WEIR_OR(view.height, camera->view.height);
    /* The same frustum, with faces wound for the view that draws. */
    view.shift[0] *= view.mirrored == camera->view.mirrored ? 1 : -1;
    view.mirrored = camera->view.mirrored;
    return weir_camera_prepare(&view, cut_camera, error);
}

weir_status weir_views_prepare(const weir_view *view, weir_camera *camera, weir_error *error) {
    WEIR_TRY(weir_camera_prepare(view, camera, error));
    return prepare_cut_camera(camera, &(weir_camera){0}, error);
}

/* Planning */

static void ask_for(weir_stream *stream, scene_cut *cut, const weir_camera *camera, weir_urgency urgency) {
    cut->stream = stream;
    cut->camera = *camera;
    cut->urgency = urgency;
    stream->views->to_make[stream->views->make_count++] = cut;
}

/* A view that has come to rest is cut exactly, so that a settled picture does not depend on the way there. */
static bool still_serves(const weir_stream *stream, const view_state *state, const weir_camera *camera,
                         bool has_moved) {
    const scene_cut *cut = &state->cuts[CUT_NOW];
    if (!cut->is_made || cut->out_of_memory || stream->changed || camera->view.transient || state->may_be_finer)
        return false;
    bool is_covered = cut->slack.distance > 0
                          ? has_moved && stream->frame - state->cut_frame < MOST_FRAMES_REUSED &&
                                state->clearance >= cut->slack.clearance &&
                                weir_slack_covers(cut->slack, &cut->camera, camera)
                          : weir_views_equal(&cut->camera.view, &camera->view);
    bool is_patient = cut->slack.distance > 0 && stream->frame - state->cut_frame < MOST_FRAMES_PUT_OFF;
    return is_covered && weir_cut_pages_still_serve(cut, is_patient ? cut->pages.count / PAGES_PER_ARRIVAL : 0);
}

/* A coarsened list tries the next finer step while it has room for that, and at rest until one does not fit. */
static void plan_cut(weir_stream *stream, view_state *state, const weir_camera *camera, weir_urgency urgency) {
    scene_cut *cut = &state->cuts[CUT_NOW];
    bool has_moved = !state->known || !weir_views_equal(&state->last_cut_for.view, &camera->view);
    stream->unsettled |= has_moved;
    if (camera->view.occlusion)
        weir_occluders_use(stream, !camera->view.transient && (has_moved || stream->changed));
    if (cut->urgency == urgency && still_serves(stream, state, camera, has_moved))
        return;
    bool is_at_rest = !has_moved && !stream->changed;
    bool tries_finer = is_at_rest ? state->may_be_finer : cut->item_count < cut->item_limit / 2;
    if (camera->view.transient || cut->camera.view.transient)
        cut->coarsening_steps = 0;
    else if (cut->coarsening_steps && tries_finer)
        cut->coarsening_steps--;
    state->may_be_finer |= !is_at_rest;
    state->steps_on_trial = is_at_rest ? cut->coarsening_steps : WEIR_NONE;
    bool may_have_slack = has_moved && state->known && cut->is_made && !stream->changed && !cut->coarsening_steps;
    cut->slack = may_have_slack ? weir_slack_for(&state->last_cut_for, camera, state->clearance) : (cut_slack){0};
    cut->makes_list = true;
    state->cut_frame = stream->frame;
    ask_for(stream, cut, camera, urgency);
}

/* A page must be asked for a load's time before it is drawn, plus the frames that feedback and the cut lag by. */
static uint32_t frames_ahead(const weir_stream *stream, const weir_frame *frame) {
    if (stream->desc.prefetch_frames)
        return WEIR_MIN(stream->desc.prefetch_frames, MOST_FRAMES_AHEAD);
    return (uint32_t)fmin(stream->outcome.load_frames * 1.25 + (double)(frame->number - frame->finished) + 2,
                          MOST_FRAMES_AHEAD);
}

static void plan_small_picture(weir_stream *stream, scene_cut *cut, weir_view view) {
    weir_view_widen(&view, AHEAD_WIDENING);
    view.texture_bias += AHEAD_BIAS - (float)log2(AHEAD_WIDENING);
    view.width = (uint32_t)weir_divide_up(view.width, LOOK_AHEAD_SHRINK);
    view.height = (uint32_t)weir_divide_up(view.height, LOOK_AHEAD_SHRINK);
    weir_camera small;
    cut->makes_list = true;
    if (weir_page_tables_exist(stream) && weir_camera_prepare(&view, &small, NULL) == WEIR_OK)
        ask_for(stream, cut, &small, WEIR_NOT_WANTED);
}

static void plan_look_ahead(weir_stream *stream, const weir_frame *frame, view_state *state,
                            const weir_camera *now) {
    const weir_view *view = &now->view;
    scene_cut *cuts = state->cuts;
    bool looks = stream->desc.prefetch_frames != WEIR_NO_PREFETCH && !view->no_look_ahead && !view->predicted &&
                 !view->cut_for && state->known == 2 && weir_camera_moves_steadily(state->earlier, now);
    /* A texture's page stays wanted for a period of feedback. */
    uint32_t interval = view->occlusion || cuts[CUT_NOW].slack.distance > 0
                            ? WEIR_MIN(FRAMES_PER_LOOK, stream->desc.feedback_period)
                            : 1;
    uint32_t turn = (uint32_t)((stream->frame + (uint64_t)(state - stream->views->states)) % interval);
    /* Views take turns, as do the two kinds, to spread their cost. Nothing is shaded in a shadow's view but its
     * cut-outs. */
    bool wants_geometry = turn == 0, wants_textures = turn == interval / 2 && !view->shadow;
    cuts[CUT_SMALL_AHEAD].is_made = false;
    cuts[CUT_AHEAD].is_made &= looks && !wants_geometry;
    weir_camera ahead;
    if (!looks || !(wants_geometry || wants_textures) ||
        !weir_camera_extrapolate(&state->earlier[0], now, frames_ahead(stream, frame) + interval - 1, &ahead))
        return;
    cuts[CUT_AHEAD].coarsening_steps = cuts[CUT_SMALL_AHEAD].coarsening_steps = cuts[CUT_NOW].coarsening_steps;
    if (wants_geometry)
        ask_for(stream, &cuts[CUT_AHEAD], &ahead, WEIR_WANTED_AHEAD);
    if (wants_textures)
        plan_small_picture(stream, &cuts[CUT_SMALL_AHEAD], ahead.view);
}

static void plan_view(weir_stream *stream, const weir_frame *frame, view_state *state, const weir_camera *camera) {
    if (camera->view.transient || state->earlier[0].view.transient)
        state->known = 0;
    stream->unsettled |= !weir_views_equal(&state->earlier[0].view, &camera->view);
    if (!camera->view.predicted && state->known && weir_camera_has_jumped(&state->earlier[0], camera))
        weir_feedback_discount(stream);
    if (!state->cuts && (state->cuts = weir_alloc(&stream->heap, CUTS_PER_VIEW, sizeof *state->cuts)))
        for (size_t role = 0; role < CUTS_PER_VIEW; role++)
            state->cuts[role].stream = stream;
    if (!state->cuts) {
        stream->out_of_memory = true;
        return;
    }
    weir_camera cut_camera;
    prepare_cut_camera(camera, &cut_camera, NULL);
    plan_cut(stream, state, &cut_camera, camera->view.predicted ? WEIR_WANTED_AHEAD : WEIR_NEEDED);
    plan_look_ahead(stream, frame, state, camera);
    state->last_cut_for = cut_camera;
    state->earlier[1] = state->earlier[0];
    state->earlier[0] = *camera;
    state->known = WEIR_MIN(state->known + 1, 2u);
}

/* The lists that are to be made share the host memory that is left, each on top of the room that it has. Once other
 * things have taken half of what was spared, they give up a quarter. */
static void limit_items(weir_stream *stream) {
    const struct view_set *views = stream->views;
    uint64_t spared = WEIR_MAX(stream->desc.host_bytes / HOST_SHARE_SPARED, (uint64_t)LEAST_BYTES_SPARED);
    uint64_t unused = stream->desc.host_bytes - WEIR_MIN(stream->heap.used, stream->desc.host_bytes);
    uint64_t left = unused - WEIR_MIN(spared, unused);
    for (uint32_t i = 0; i < views->make_count; i++) {
        scene_cut *cut = views->to_make[i];
        uint64_t held = weir_draws_bytes(&cut->draws);
        uint64_t fitting = WEIR_MAX((held + left / views->make_count) / BYTES_PER_ITEM, (uint64_t)cut->item_count);
        if (unused < spared / 2 && held > (uint64_t)LEAST_ITEM_LIMIT * BYTES_PER_ITEM) {
            weir_draws_free(&stream->heap, &cut->draws);
            fitting = held / BYTES_PER_ITEM * 3 / 4;
        }
        cut->item_room = (size_t)WEIR_MAX(fitting, (uint64_t)LEAST_ITEM_LIMIT);
        cut->item_limit = WEIR_MIN(cut->item_room, WEIR_OR(stream->desc.max_items, UINT32_MAX));
    }
}

/* Handing over */

static void note_result(weir_stream *stream, view_state *state) {
    const scene_cut *cut = &state->cuts[CUT_NOW];
    state->clearance = weir_draws_clearance(&cut->draws);
    if (!cut->coarsening_steps || cut->camera.view.transient || cut->coarsening_steps > state->steps_on_trial)
        state->may_be_finer = false;
    stream->unsettled |= state->may_be_finer;
}

static weir_draw_list list_of(scene_cut *cut, const weir_camera *camera, uint32_t shrink) {
    if (vec3_distance(cut->list_eye, camera->eye) > 0)
        weir_draws_move_eye(&cut->draws, vec3_sub(camera->eye, cut->list_eye));
    cut->list_eye = camera->eye;
    weir_draw_list list = cut->list;
    weir_camera_describe(camera, &list);
    list.shrink = shrink;
    list.coarsening = weir_scene_cut_coarsening(cut);
    cut->stream->out_of_memory |= cut->out_of_memory;
    return list;
}

static void hand_over(weir_stream *stream, uint32_t index, const weir_camera *camera, weir_commands *commands) {
    view_state *state = &stream->views->states[index];
    weir_draw_list *list = &stream->views->lists[index];
    if (!state->cuts) {
        *list = (weir_draw_list){.coarsening = 1};
        weir_camera_describe(camera, list);
        return;
    }
    scene_cut *cut = &state->cuts[CUT_NOW], *small = &state->cuts[CUT_SMALL_AHEAD];
    if (state->cut_frame == stream->frame)
        note_result(stream, state);
    /* A predicted view's list is for feedback alone, at its full size. */
    *list = list_of(cut, camera, camera->view.predicted ? 1 : 0);
    list->missing_pages = weir_cut_pages_hand_over(cut);
    for (size_t i = 0; i < cut->overrides.count; i++)
        cut->overrides.data[i]->drawn_frame = stream->frame;
    stream->outcome.lists_coarsened |= cut->coarsening_steps && !camera->view.predicted;
    if (state->cuts[CUT_AHEAD].is_made)
        weir_cut_pages_hand_over(&state->cuts[CUT_AHEAD]);
    if (small->is_made) {
        list->ahead = commands->list_count++;
        stream->views->lists[list->ahead] = list_of(small, &small->camera, LOOK_AHEAD_SHRINK);
    }
}

void weir_views_cut(weir_stream *stream, const weir_frame *frame, const weir_camera *cameras,
                    weir_commands *commands) {
    struct view_set *views = stream->views;
    stream->unsettled |= views->view_count != frame->view_count;
    for (uint32_t i = frame->view_count; i < views->view_count; i++) {
        views->states[i].known = 0;
        if (views->states[i].cuts)
            views->states[i].cuts[CUT_NOW].is_made = false;
    }
    views->view_count = frame->view_count;
    views->make_count = 0;
    for (uint32_t i = 0; i < frame->view_count; i++)
        plan_view(stream, frame, &views->states[i], &cameras[i]);
    stream->unsettled |= stream->changed;
    stream->changed = stream->outcome.lists_coarsened = false;
    limit_items(stream);
    weir_cut_jobs_run(stream, views->to_make, views->make_count);

    commands->lists = views->lists;
    commands->list_count = frame->view_count;
    for (uint32_t i = 0; i < frame->view_count; i++)
        hand_over(stream, i, &cameras[i], commands);
}
