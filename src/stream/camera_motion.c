/* Follows a view's camera from frame to frame: where it is heading, for prefetching, and whether it moves so slowly
 * that one cut, made with some slack, can serve several frames. */
#include "stream/cuts.h"

/* Cameras that are farther apart than this from one frame to the next have jumped. */
static const double JUMP_SEPARATION = 0.5;

/* A cut with slack is this much wider than its view. */
static const double SLACK_WIDENING = 1.06;
/* Its eye may move by this share of the distance to the nearest thing drawn, which shifts that by a few pixels. */
static const double MOST_PARALLAX = 0.004;
/* It is made only if it should last so many frames. */
static const double LEAST_FRAMES_SERVED = 3;

/* Looking ahead */

/* Takes a direction through the turn that took one camera to the next. */
static vec3 turn(const weir_camera *from, const weir_camera *to, vec3 a) {
    return vec3_add_scaled(
        vec3_add_scaled(vec3_scale(to->right, vec3_dot(a, from->right)), to->up, vec3_dot(a, from->up)),
        to->forward, vec3_dot(a, from->forward));
}

/* Repeats the last frame's rigid motion, which is exact on lines, circles and spirals. */
bool weir_camera_extrapolate(const weir_camera *before, const weir_camera *now, uint32_t frames,
                             weir_camera *ahead) {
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

bool weir_camera_has_jumped(const weir_camera *before, const weir_camera *now) {
    return separation(now, before) > JUMP_SEPARATION;
}

/* A jump is not motion: the last step must be more like the one before it than like standing still. */
bool weir_camera_moves_steadily(const weir_camera *earlier, const weir_camera *now) {
    weir_camera expected;
    return weir_camera_extrapolate(&earlier[1], &earlier[0], 1, &expected) &&
           separation(now, &expected) < 0.75 * separation(now, &earlier[0]);
}

/* Slack */

/* From the eye to the farthest corner of the picture at unit depth. */
static double longest_ray(const weir_camera *camera) {
    return sqrt(camera->slant[0] * camera->slant[0] + camera->slant[1] * camera->slant[1] - 1);
}

/* How far one camera is from another, in the terms of a slack. It is infinite if they differ in another way. */
static cut_slack gap_between(const weir_camera *a, const weir_camera *b) {
    weir_view moved = b->view;
    memcpy(moved.eye, a->view.eye, sizeof moved.eye);
    memcpy(moved.target, a->view.target, sizeof moved.target);
    memcpy(moved.up, a->view.up, sizeof moved.up);
    moved.near_distance = a->view.near_distance;
    moved.far_distance = a->view.far_distance;
    if (!weir_views_equal(&moved, &a->view))
        return (cut_slack){HUGE_VAL, HUGE_VAL, 0};
    double axes[3] = {vec3_distance(a->right, b->right), vec3_distance(a->up, b->up),
                      vec3_distance(a->forward, b->forward)};
    cut_slack gap = {vec3_distance(a->eye, b->eye), vec3_length(VEC3(axes)) / M_SQRT2, 0};
    if (a->view.ortho_height > 0)
        gap.distance +=
            fmax(fabs(a->view.near_distance - b->view.near_distance), fabs(a->far_depth - b->far_depth));
    return gap;
}

bool weir_slack_covers(cut_slack slack, const weir_camera *cut_for, const weir_camera *now) {
    cut_slack gap = gap_between(cut_for, now);
    /* The near plane must cut nothing that is drawn. */
    return gap.distance <= slack.distance && gap.angle <= slack.angle &&
           (now->view.ortho_height > 0 || 2 * now->view.near_distance * longest_ray(now) < slack.clearance);
}

/* In perspective, half of the widening is for turning and half for parallax. An orthographic view may only slide,
 * and its angle is just what rounding needs. */
cut_slack weir_slack_for(const weir_camera *before, const weir_camera *now, double clearance) {
    const double spare = SLACK_WIDENING - 1;
    cut_slack slack = {spare * fmin(now->half[0], now->half[1]), 1e-9, 0};
    if (now->view.ortho_height == 0) {
        slack.angle = 0.45 * spare * fmin(now->slope[0], now->slope[1]) / pow(longest_ray(now), 2);
        slack.clearance = 0.9 * clearance;
        slack.distance = slack.clearance * fmin(slack.angle, MOST_PARALLAX);
    }
    cut_slack step = {slack.distance / LEAST_FRAMES_SERVED, slack.angle / LEAST_FRAMES_SERVED, slack.clearance};
    return isfinite(slack.distance) && weir_slack_covers(step, before, now) ? slack : (cut_slack){0};
}

weir_camera weir_slack_camera(cut_slack slack, const weir_camera *camera) {
    weir_view view = camera->view;
    weir_view_widen(&view, SLACK_WIDENING);
    view.draw_distance *= SLACK_WIDENING;
    weir_camera wide;
    if (!(slack.distance > 0) || weir_camera_prepare(&view, &wide, NULL) != WEIR_OK)
        return *camera;
    wide.focal = camera->focal;
    if (view.ortho_height > 0) {
        wide.view.far_distance += slack.distance;
        weir_camera_set_depths(&wide, view.near_distance - slack.distance, wide.view.far_distance);
    } else {
        wide.focal /= 1 - MOST_PARALLAX;
        weir_camera_loosen(&wide, slack.distance);
    }
    return wide;
}
