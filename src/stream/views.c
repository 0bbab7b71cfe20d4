/* Makes each view's draw list, coarsening its cut until that fits. Then prefetches: extrapolates the view's motion,
 * and wants what it will see by the time that a load has finished. */
#include "stream/state.h"

enum { LOOK_AHEAD_SHRINK = 4, MOST_FRAMES_AHEAD = 60, MOST_COARSENINGS = 200 };

/* A subtree narrower than this many times a view's error is drawn as one enlarged leaf. */
static const double PROXY_PIXELS = 2;
/* What a step of coarsening multiplies the error, or that width, by. */
static const double COARSENING = 1.25;
/* Cameras that are farther apart than this from one frame to the next have jumped. */
static const double JUMP_SEPARATION = 0.5;

/* A look ahead is a little wider and finer than the view, for slivers of pages that a small picture would miss. */
static const double AHEAD_WIDENING = 1.03;
static const float AHEAD_BIAS = -0.06f;

/* What is kept from frame to frame of the view with one number. */
typedef struct view_state {
    weir_camera earlier[2]; /* of the last frame and the one before, as far as `known` */
    uint32_t known;
    uint32_t error_steps, proxy_steps; /* how far it is coarsened to fit */
    scene_cut_result cut;
    weir_draws draws, draws_ahead;
} view_state;

struct view_set {
    view_state states[WEIR_MAX_VIEWS];
    weir_draw_list lists[2 * WEIR_MAX_VIEWS];
    uint32_t view_count, list_count;
};

bool weir_views_create(weir_stream *stream) {
    stream->views = weir_alloc(&stream->heap, 1, sizeof *stream->views);
    return stream->views != NULL;
}

void weir_views_destroy(weir_stream *stream) {
    for (size_t i = 0; stream->views && i < WEIR_MAX_VIEWS; i++) {
        weir_draws_free(&stream->heap, &stream->views->states[i].draws);
        weir_draws_free(&stream->heap, &stream->views->states[i].draws_ahead);
    }
    weir_free(&stream->heap, stream->views);
}

static bool same_view(const weir_view *a, const weir_view *b) {
    bool same = a->width == b->width && a->height == b->height && a->fov_y == b->fov_y &&
                a->ortho_height == b->ortho_height && a->error_pixels == b->error_pixels &&
                a->weight == b->weight && a->texture_bias == b->texture_bias && !a->cut_for == !b->cut_for;
    for (int axis = 0; axis < 3; axis++)
        same &= a->eye[axis] == b->eye[axis] && a->target[axis] == b->target[axis] && a->up[axis] == b->up[axis];
    return same;
}

static scene_cut_result cut_once(weir_stream *stream, const view_state *state, weir_camera camera,
                                 weir_draws *draws, weir_urgency urgency) {
    double proxy_pixels = PROXY_PIXELS * camera.view.error_pixels * pow(COARSENING, state->proxy_steps);
    camera.view.error_pixels *= (float)pow(COARSENING, state->error_steps);
    return weir_scene_cut(stream, &(scene_cut_desc){&camera, draws, urgency, proxy_pixels});
}

/* Whichever fills the list, many instances or fine meshes, is coarsened until it fits. It is refined again only
 * when something has changed, so that a still view settles. */
static void cut_to_fit(weir_stream *stream, view_state *state, const weir_camera *camera) {
    if (stream->changed && state->cut.item_count < stream->desc.max_items / 2) {
        if (state->error_steps)
            state->error_steps--;
        else if (state->proxy_steps)
            state->proxy_steps--;
    }
    /* A transient view starts afresh each time, so it takes longer strides. */
    uint32_t stride = camera->view.transient ? 3 : 1;
    weir_urgency urgency = camera->view.predicted ? WEIR_WANTED_AHEAD : WEIR_NEEDED;
    for (;;) {
        state->cut = cut_once(stream, state, *camera, &state->draws, urgency);
        if (state->cut.fits || state->error_steps + state->proxy_steps >= MOST_COARSENINGS)
            return;
        /* A join's parts go back into it as the error rises. */
        bool meshes_are_fine =
            state->cut.item_count + 4 * state->cut.part_count > 4 * state->draws.placements.count;
        if (meshes_are_fine)
            state->error_steps += stride;
        else
            state->proxy_steps += stride;
    }
}

static void finish_list(weir_stream *stream, const weir_camera *camera, weir_draws *draws, weir_draw_list *list) {
    weir_camera_describe(camera, list);
    /* What no coarsening can shorten, such as one root of many materials, is cut off. */
    draws->ranges.count = WEIR_MIN(draws->ranges.count, stream->desc.max_items);
    stream->out_of_memory |= !weir_draws_finish(&stream->heap, draws, list);
}

/* The camera that a view's geometry is cut for. */
static weir_status prepare_cut_camera(const weir_camera *camera, weir_camera *cut_camera, weir_error *error) {
    weir_view view = camera->view.cut_for ? *camera->view.cut_for : camera->view;
    view.width = WEIR_OR(view.width, camera->view.width);
    view.height = WEIR_OR(view.height, camera->view.height);
    return weir_camera_prepare(&view, cut_camera, error);
}

weir_status weir_views_prepare(const weir_view *view, weir_camera *camera, weir_error *error) {
    WEIR_TRY(weir_camera_prepare(view, camera, error));
    return view->cut_for ? prepare_cut_camera(camera, &(weir_camera){0}, error) : WEIR_OK;
}

/* The placements come out relative to the eye that was cut for, and are moved to the one that draws. */
static void cut_frozen(weir_stream *stream, view_state *state, const weir_camera *camera) {
    weir_camera cut_camera;
    prepare_cut_camera(camera, &cut_camera, NULL);
    cut_to_fit(stream, state, &cut_camera);
    WEIR_EACH (weir_placement, placement, &state->draws.placements)
        for (int axis = 0; axis < 3; axis++)
            placement->to_view_origin[axis][3] += (float)vec3_axis(vec3_sub(cut_camera.eye, camera->eye), axis);
}

/* Takes a direction through the turn that took one camera to the next. */
static vec3 turn(const weir_camera *from, const weir_camera *to, vec3 a) {
    return vec3_add_scaled(
        vec3_add_scaled(vec3_scale(to->right, vec3_dot(a, from->right)), to->up, vec3_dot(a, from->up)),
        to->forward, vec3_dot(a, from->forward));
}

/* Repeats the last frame's rigid motion, which is exact on lines, circles and spirals. */
static bool extrapolate(const weir_camera *before, const weir_camera *now, uint32_t frames, weir_camera *ahead) {
    weir_view view = now->view;
    vec3 eye = now->eye, step = vec3_sub(now->eye, before->eye), forward = now->forward, up = now->up;
    for (uint32_t i = 0; i < frames; i++) {
        step = turn(before, now, step);
        forward = turn(before, now, forward);
        up = turn(before, now, up);
        eye = vec3_add(eye, step);
        view.ortho_height *= before->view.ortho_height > 0 ? now->view.ortho_height / before->view.ortho_height : 1;
    }
    vec3_store(eye, view.eye);
    vec3_store(vec3_add_scaled(eye, forward, vec3_distance(now->eye, VEC3(now->view.target))), view.target);
    vec3_store(up, view.up);
    return weir_camera_prepare(&view, ahead, NULL) == WEIR_OK;
}

/* How far apart two cameras are, as an angle at the target. */
static double separation(const weir_camera *a, const weir_camera *b) {
    double zoom = a->view.ortho_height > 0 && b->view.ortho_height > 0
                      ? fabs(a->view.ortho_height / b->view.ortho_height - 1)
                      : 0;
    return vec3_distance(a->eye, b->eye) / vec3_distance(a->eye, VEC3(a->view.target)) +
           vec3_distance(a->forward, b->forward) + zoom;
}

/* A jump is not motion: the last step must be more like the one before it than like standing still. */
static bool moves_steadily(const view_state *state, const weir_camera *now) {
    weir_camera expected;
    return state->known == 2 && extrapolate(&state->earlier[1], &state->earlier[0], 1, &expected) &&
           separation(now, &expected) < 0.75 * separation(now, &state->earlier[0]);
}

/* Geometry is wanted as the view would want it. Textures are left to a small picture's feedback. */
static void look_ahead(weir_stream *stream, view_state *state, const weir_camera *now, uint32_t frames,
                       weir_draw_list *list) {
    weir_camera ahead;
    if (!moves_steadily(state, now) || !extrapolate(&state->earlier[0], now, frames, &ahead))
        return;
    cut_once(stream, state, ahead, NULL, WEIR_WANTED_AHEAD);
    weir_view small = ahead.view;
    small.fov_y = (float)(2 * atan(tan(small.fov_y / 2.0) * AHEAD_WIDENING));
    small.ortho_height *= AHEAD_WIDENING;
    small.texture_bias += AHEAD_BIAS - (float)log2(AHEAD_WIDENING);
    small.width = (uint32_t)weir_divide_up(small.width, LOOK_AHEAD_SHRINK);
    small.height = (uint32_t)weir_divide_up(small.height, LOOK_AHEAD_SHRINK);
    if (!weir_page_tables_exist(stream) || weir_camera_prepare(&small, &ahead, NULL) != WEIR_OK)
        return;
    cut_once(stream, state, ahead, &state->draws_ahead, WEIR_NOT_WANTED);
    weir_draw_list *list_ahead = &stream->views->lists[stream->views->list_count];
    *list_ahead = (weir_draw_list){.shrink = LOOK_AHEAD_SHRINK};
    finish_list(stream, &ahead, &state->draws_ahead, list_ahead);
    list->ahead = stream->views->list_count++;
}

/* A page must be asked for a load's time before it is drawn, plus the frames that feedback and the cut lag by. */
static uint32_t frames_ahead(const weir_stream *stream, const weir_frame *frame) {
    if (stream->desc.prefetch_frames == WEIR_NO_PREFETCH)
        return 0;
    if (stream->desc.prefetch_frames)
        return WEIR_MIN(stream->desc.prefetch_frames, MOST_FRAMES_AHEAD);
    return (uint32_t)fmin(stream->outcome.load_frames * 1.25 + (double)(frame->number - frame->finished) + 2,
                          MOST_FRAMES_AHEAD);
}

static void notice_changes(weir_stream *stream, view_state *state, const weir_camera *camera) {
    if (camera->view.transient || state->earlier[0].view.transient) {
        state->known = state->error_steps = state->proxy_steps = 0;
        stream->changed = true;
    }
    stream->changed |= !same_view(&state->earlier[0].view, &camera->view);
    if (!camera->view.predicted && state->known && separation(camera, &state->earlier[0]) > JUMP_SEPARATION)
        weir_feedback_discount(stream);
}

void weir_views_cut(weir_stream *stream, const weir_frame *frame, const weir_camera *cameras,
                    weir_commands *commands) {
    struct view_set *views = stream->views;
    uint32_t frames = frames_ahead(stream, frame);
    stream->changed |= views->view_count != frame->view_count;
    for (uint32_t i = frame->view_count; i < views->view_count; i++)
        views->states[i].known = 0;
    views->list_count = views->view_count = frame->view_count;
    for (uint32_t i = 0; i < frame->view_count; i++) {
        view_state *state = &views->states[i];
        const weir_camera *camera = &cameras[i];
        weir_draw_list *list = &views->lists[i];
        notice_changes(stream, state, camera);
        if (camera->view.cut_for)
            cut_frozen(stream, state, camera);
        else
            cut_to_fit(stream, state, camera);
        /* A predicted view's list is for feedback alone, at its full size. */
        *list =
            (weir_draw_list){.shrink = camera->view.predicted ? 1 : 0, .missing_pages = state->cut.missing_pages};
        finish_list(stream, camera, &state->draws, list);
        if (frames && !camera->view.predicted && !camera->view.cut_for)
            look_ahead(stream, state, camera, frames, list);
        state->earlier[1] = state->earlier[0];
        state->earlier[0] = *camera;
        state->known = WEIR_MIN(state->known + 1, 2u);
    }
    commands->lists = views->lists;
    commands->list_count = views->list_count;
}
