/* The frame loop. Loading runs as fast as bytes arrive, in frames that draw nothing. Pictures are drawn only as
 * fast as the device finishes them, and on a slow one they take at most a share of its time while pages are still
 * coming.
 *
 * A view is finished in steps: the model and its textures; then, the first time, its shadows, whose pages would
 * delay those; and in software last of all its smooth edges. */
#include "base/clock.h"
#include "pack/format.h"
#include "web/runtime/web.h"

#include <math.h>

/* As ../src/messages.ts has them. */
typedef enum page_state { STATE_LOADING, STATE_SETTLED, STATE_LIMITED, STATE_FAILED } page_state;
typedef enum failure_kind {
    FAILURE_NONE,
    FAILURE_MISSING,
    FAILURE_NETWORK,
    FAILURE_CHANGED,
    FAILURE_DAMAGED,
    FAILURE_TRUNCATED,
    FAILURE_UNSUPPORTED,
    FAILURE_MEMORY,
    FAILURE_DEVICE
} failure_kind;

void page_report(page_state state, double progress, failure_kind failure, const char *message, bool is_final)
    WEB_IMPORT("report");
/* The device has finished a picture. */
void page_drew(double triangles, double seconds) WEB_IMPORT("drew");
double web_step(void) WEB_EXPORT("step");

/* In seconds. */
static const double MOST_LOADING_TIME = 0.012, MOST_FIRST_LOADING_TIME = 0.05, STEP_TIME = 0.008, POLL_TIME = 0.5;
/* How long a slow device rests after a picture while pages are coming, in multiples of that picture's time. */
static const double REST = 2;

static struct {
    uint64_t number, finished;
    weir_stream_stats stats;
    uint64_t triangles; /* of the last list */
    uint32_t missing_geometry;
    uint64_t loads_when_settled;

    bool stale_picture;
    uint32_t feedback_due;   /* frames of it that are still to be drawn, for every pixel to have been seen */
    uint64_t feedback_frame; /* the last that drew any */
    bool shadows_have_begun;

    /* The last picture: */
    uint64_t picture_frame;
    bool is_drawing, is_finished_look;
    double drawn_at, ended_at, coarseness;
} loop;

typedef struct frame_plan {
    double now, coarseness;
    bool is_moving;
    bool draws_feedback, draws_picture;
} frame_plan;

static bool is_software(void) {
    return session.device & DEVICE_SOFTWARE;
}

static bool wants_shadows(void) {
    weir_lighting lighting = scene_lighting(&session.shown);
    return lighting.shadows && !lighting.unlit && session.may_have_shadows;
}

static bool has_pages_coming(void) {
    const weir_counters *total = &loop.stats.residency.total;
    return total->loading_pages || total->pending_pages || loop.stats.residency.choice.missing_pages ||
           loop.missing_geometry;
}

static bool is_stream_still(void) {
    return loop.stats.state != WEIR_STREAM_LOADING && !loop.feedback_due && loop.feedback_frame <= loop.finished;
}

static bool is_all_loaded(void) {
    return is_stream_still() && (loop.shadows_have_begun || !wants_shadows());
}

static void ask_for_feedback(void) {
    loop.feedback_due = session.feedback_period;
}

static weir_status draw_picture(const frame_plan *plan, const uint32_t size[2], const weir_view *view,
                                const weir_lighting *lighting, weir_error *error) {
    loop.is_finished_look = plan->coarseness == 1 && (!is_software() || session.samples == 1 || is_all_loaded());
    picture_begin(&session.picture, size, view, is_software() && !loop.is_finished_look ? 1 : session.samples);
    WEIR_TRY(weir_gl_draw_pbr(session.gl, 0, lighting, error));
    WEIR_TRY(picture_show(&session.picture, view, error));
    loop.picture_frame = loop.number;
    loop.stale_picture = false;
    loop.is_drawing = true;
    loop.drawn_at = weir_clock_seconds();
    loop.coarseness = plan->coarseness;
    return WEIR_OK;
}

/* A page that arrives is first drawn in the next frame. */
static void follow_commands(const weir_commands *commands, const weir_shadow_work *shadow_work) {
    for (size_t i = 0; i < commands->slab_command_count; i++)
        if (commands->slab_commands[i].pool == WEIR_FORMAT_GEOMETRY)
            ask_for_feedback();
    loop.stale_picture |= commands->slab_command_count || shadow_work->pass_count;
}

static weir_status run_frame(const frame_plan *plan, weir_error *error) {
    shown_scene *shown = &session.shown;
    const shown_scene whole = session_whole_scene();
    weir_view views[WEIR_MAX_VIEWS] = {scene_view(&whole)};
    if (session.part.width)
        views[0] = camera_view_part(views, session.part.left, session.part.top, session.width, session.height);
    picture_limit(&session.picture, &views->width, &views->height);
    const uint32_t size[2] = {views->width, views->height};
    double downscale = pacing_shrink(&session.pacing, plan->now, plan->coarseness, views);
    views->no_look_ahead = plan->is_moving;
    weir_lighting lighting = scene_lighting(shown);
    lighting.shadows = wants_shadows() && loop.shadows_have_begun && !(is_software() && plan->coarseness > 1);

    float sun[3];
    weir_commands commands;
    weir_shadow_work shadow_work;
    uint32_t view_count =
        1 + weir_shadows_plan(session.shadows, weir_lighting_shadow_sun(&lighting, sun), views, 1);
    WEIR_TRY(weir_stream_update(shown->stream, &(weir_frame){++loop.number, loop.finished, views, view_count},
                                &commands, error));
    weir_shadows_follow(session.shadows, &commands, &shadow_work);
    weir_stream_get_stats(shown->stream, &loop.stats);
    if (loop.triangles != commands.lists->triangles) {
        loop.stale_picture = true;
        ask_for_feedback();
    }
    loop.triangles = commands.lists->triangles;
    loop.missing_geometry = commands.lists->missing_pages;
    WEIR_TRY(weir_gl_begin(session.gl, &commands, error));
    WEIR_TRY(weir_gl_draw_shadows(session.gl, &shadow_work, error));
    if (plan->draws_feedback) {
        WEIR_TRY(weir_gl_draw_feedback(session.gl, 1, &lighting, error));
        loop.feedback_due--;
        loop.feedback_frame = loop.number;
    }
    if (plan->draws_picture) {
        session.pacing.downscale = downscale;
        WEIR_TRY(draw_picture(plan, size, views, &lighting, error));
    }
    follow_commands(&commands, &shadow_work);
    weir_gl_end(session.gl);
    fetch_advance();
    return WEIR_OK;
}

/* Each level of the hierarchy names the next, so this goes on while what has been read gives more to read. */
static weir_status load(const frame_plan *plan, weir_error *error) {
    enum { IDLE_FRAMES = 2 };
    /* The first picture waits for its shaders, and meanwhile the link should be busy. */
    double end = plan->now + (loop.picture_frame ? MOST_LOADING_TIME : MOST_FIRST_LOADING_TIME);
    for (int idle = 0; idle < IDLE_FRAMES && weir_clock_seconds() < end;) {
        uint64_t reads = fetch_finished_reads(), resident = loop.stats.residency.total.resident_pages;
        WEIR_TRY(run_frame(plan, error));
        idle =
            reads == fetch_finished_reads() && resident == loop.stats.residency.total.resident_pages ? idle + 1 : 0;
    }
    return WEIR_OK;
}

static void follow_device(double now) {
    uint64_t fed = weir_gl_get_stats(session.gl).feedback_frames;
    loop.finished = weir_gl_feed(session.gl, session.shown.stream, session.shadows);
    /* The stream counts its quiet frames from what that asks for. */
    if (fed != weir_gl_get_stats(session.gl).feedback_frames)
        weir_stream_unsettle(session.shown.stream);
    if (!loop.is_drawing || loop.finished < loop.picture_frame)
        return;
    loop.is_drawing = false;
    loop.ended_at = now;
    pacing_adapt(&session.pacing, loop.coarseness, now - loop.drawn_at);
    page_drew((double)loop.triangles, now - loop.drawn_at);
}

static bool is_picture_due(const frame_plan *plan) {
    bool needs_finishing =
        !loop.is_finished_look && plan->coarseness == 1 && (loop.coarseness > 1 || is_all_loaded());
    bool is_resting = is_software() && !plan->is_moving &&
                      (has_pages_coming() || loop.feedback_frame > loop.finished) &&
                      plan->now < loop.ended_at + REST * (loop.ended_at - loop.drawn_at);
    bool is_device_free =
        !loop.is_drawing || (plan->is_moving && !is_software() && plan->now < loop.drawn_at + 0.025);
    return (loop.triangles || loop.picture_frame) && (loop.stale_picture || needs_finishing) && is_device_free &&
           !is_resting;
}

static weir_status run_frames(weir_error *error) {
    double now = weir_clock_seconds();
    follow_device(now);
    frame_plan plan = {now, pacing_coarseness(&session.pacing, now, has_pages_coming()),
                       .is_moving = now < pacing_still_at(&session.pacing)};
    static double last_coarseness;
    bool begins_shadows = !loop.shadows_have_begun && is_stream_still() && !loop.stale_picture && wants_shadows();
    loop.shadows_have_begun |= begins_shadows;
    if (session.has_changed || begins_shadows || plan.coarseness != last_coarseness) {
        loop.stale_picture |= !begins_shadows || session.has_changed;
        ask_for_feedback();
        weir_stream_unsettle(session.shown.stream);
    }
    session.has_changed = false;
    last_coarseness = plan.coarseness;
    /* Shadows are drawn in any frame, so then none may run ahead of the device. */
    if (loop.shadows_have_begun && is_software() && loop.finished < loop.number)
        return WEIR_OK;
    if (!plan.is_moving)
        WEIR_TRY(load(&plan, error));
    plan.draws_feedback = loop.feedback_due && loop.feedback_frame <= loop.finished;
    plan.draws_picture = is_picture_due(&plan);
    return plan.is_moving || plan.draws_feedback || plan.draws_picture ? run_frame(&plan, error) : WEIR_OK;
}

static failure_kind kind_of(weir_status status) {
    if (fetch_found_change())
        return FAILURE_CHANGED;
    switch (status) {
    case WEIR_NOT_FOUND:
        return FAILURE_MISSING;
    case WEIR_IO:
        return FAILURE_NETWORK;
    case WEIR_TRUNCATED:
        return FAILURE_TRUNCATED;
    case WEIR_UNSUPPORTED:
        return FAILURE_UNSUPPORTED;
    case WEIR_NO_MEMORY:
    case WEIR_OVER_BUDGET:
        return FAILURE_MEMORY;
    case WEIR_DEVICE:
        return FAILURE_DEVICE;
    default:
        return FAILURE_DAMAGED;
    }
}

/* Loads reveal further loads, so this is only a guess. */
static double progress(void) {
    const weir_residency_stats *stats = &loop.stats.residency;
    double done = (double)(stats->total.loads - loop.loads_when_settled);
    return done / (done + 2.0 * (double)stats->choice.missing_pages + 2);
}

/* Returns the seconds until it should be called again though nothing has happened: 0 for the next frame, or
 * infinity. */
static double report(void) {
    bool is_done = is_all_loaded() && !session.has_changed && !loop.stale_picture && !loop.is_drawing &&
                   (loop.is_finished_look || !loop.picture_frame);
    if (!is_done) {
        page_report(STATE_LOADING, progress(), FAILURE_NONE, "", false);
        /* Frames stop while a slow device draws, and loading must not. */
        return weir_clock_seconds() < pacing_still_at(&session.pacing) ? 0 : STEP_TIME;
    }
    loop.loads_when_settled = loop.stats.residency.total.loads;
    weir_error failure = loop.stats.failure;
    uint64_t received;
    if (weir_pack_get_received(session.shown.stream, session.shown.pack, &received, NULL) == WEIR_OK &&
        received < session.shown.info.bytes)
        weir_error_short(&failure, received);
    if (failure.status == WEIR_OK) {
        page_report(loop.stats.state == WEIR_STREAM_LIMITED ? STATE_LIMITED : STATE_SETTLED, 1, FAILURE_NONE, "",
                    false);
        return fetch_is_busy() ? POLL_TIME : INFINITY;
    }
    failure_kind kind = kind_of(failure.status);
    page_report(STATE_FAILED, 1, kind, failure.message, false);
    /* The stream finds out only in an update that the server is back, or that the pack has grown. */
    return kind == FAILURE_NETWORK || kind == FAILURE_MISSING || kind == FAILURE_TRUNCATED ? POLL_TIME : INFINITY;
}

double web_step(void) {
    weir_error *failure = &session.failure;
    fetch_advance();
    session_advance();
    if (failure->status == WEIR_OK && session.is_open && run_frames(failure) == WEIR_OK) {
        session_advance();
        weir_error opening;
        weir_status status = weir_pack_status(session.shown.stream, session.shown.pack, &opening);
        if (status != WEIR_OK && status != WEIR_NOT_READY)
            *failure = opening;
    }
    if (failure->status != WEIR_OK) {
        page_report(STATE_FAILED, 1, kind_of(failure->status), failure->message, true);
        return INFINITY;
    }
    return session.is_open ? report() : 0;
}
