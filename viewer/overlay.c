/* Lays out measures, pins and the scale bar as shapes on the screen. None lies far outside the window. */
#include "viewer/scene.h"

static vec3 project(const shown_scene *scene, vec3 source_point) {
    return camera_project(&scene->camera, frame_to_scene(&scene->frame, source_point));
}

/* How far a projected point is inside one of the window's four sides, or in front of the eye. */
static double inside_by(const orbit_camera *camera, vec3 point, int side) {
    const double insides[] = {point.x, point.y, camera->width * point.z - point.x,
                              camera->height * point.z - point.y, point.z - 1e-6};
    return insides[side];
}

/* Liang and Barsky's, before the division by depth. False if none of it shows. */
static bool clip_segment(const orbit_camera *camera, vec3 a, vec3 b, overlay_shape *shape) {
    double first = 0, last = 1;
    for (int side = 0; side < 5; side++) {
        double from = inside_by(camera, a, side), to = inside_by(camera, b, side);
        if (!(from >= 0 || to >= 0))
            return false;
        first = from < 0 ? fmax(first, from / (from - to)) : first;
        last = to < 0 ? fmin(last, from / (from - to)) : last;
    }
    vec3 start = vec3_add_scaled(a, vec3_sub(b, a), first), end = vec3_add_scaled(a, vec3_sub(b, a), last);
    *shape = (overlay_shape){.at = {start.x / start.z, start.y / start.z}, .to = {end.x / end.z, end.y / end.z}};
    return first <= last;
}

static bool place_point(const shown_scene *scene, vec3 source_point, shape_kind kind, overlay_shape *shape) {
    vec3 point = project(scene, source_point);
    if (!clip_segment(&scene->camera, point, point, shape))
        return false;
    shape->kind = kind;
    return true;
}

/* Its value stands in the middle of an area, and above the middle segment of anything else. */
static void draw_value(const shown_scene *scene, const measure *taken, shape_sink sink) {
    const double LIFT = 16;
    const bool is_area = taken->kind == MEASURE_AREA && taken->count > 2;
    const uint32_t first = is_area ? 0 : (taken->count - 2) / 2, count = is_area ? taken->count : 2;
    vec3 middle = {0, 0, 0};
    for (uint32_t i = first; i < first + count; i++)
        middle = vec3_add_scaled(middle, taken->points[i], 1.0 / count);
    text_buffer text = {0};
    if (is_area)
        text_add_area(&text, &scene->frame, taken);
    else
        text_add_length(&text, &scene->frame, measure_length(&scene->frame, taken),
                        scene->frame.resolution * frame_scale(&scene->frame));
    overlay_shape label;
    if (!place_point(scene, middle, SHAPE_LABEL, &label))
        return;
    label.at[1] -= is_area ? 0 : LIFT * scene->pixels_per_point;
    label.text = text.text;
    sink.draw(sink.user, &label);
}

static void draw_measure(const shown_scene *scene, const measure *taken, shape_sink sink) {
    overlay_shape shape;
    for (uint32_t i = 1; i < taken->count + (taken->kind == MEASURE_AREA && taken->count > 2); i++)
        if (clip_segment(&scene->camera, project(scene, taken->points[i - 1]),
                         project(scene, taken->points[i % taken->count]), &shape))
            sink.draw(sink.user, &shape);
    for (uint32_t i = 0; i < taken->count; i++)
        if (place_point(scene, taken->points[i], SHAPE_DOT, &shape))
            sink.draw(sink.user, &shape);
    if (taken->count > 1)
        draw_value(scene, taken, sink);
}

static bool is_shown(const shown_scene *scene, const scene_note *note) {
    return note->node != WEIR_NONE && (!scene->node || !note->node || note->node == scene->node);
}

/* It was seen from its own view, so from the opposite side it is likely to be hidden. */
static bool faces_away(const shown_scene *scene, const scene_note *note) {
    return !scene->camera.is_flat &&
           vec3_dot(vec3_unit(vec3_sub(note->eye, note->target)), camera_get_axes(&scene->camera).back) < -0.2;
}

static bool place_pin(const shown_scene *scene, uint32_t number, overlay_shape *pin) {
    const scene_note *note = &scene->notes[number];
    if (!is_shown(scene, note) ||
        !place_point(scene, note->position, faces_away(scene, note) ? SHAPE_FAR_PIN : SHAPE_PIN, pin))
        return false;
    pin->note = number;
    return true;
}

void overlay_draw_notes(const shown_scene *scene, shape_sink sink) {
    for (const scene_note *note = scene->notes; note < scene->notes + scene->note_count; note++)
        if (is_shown(scene, note) && !faces_away(scene, note))
            draw_measure(scene, &note->measure, sink);
    if (scene->tool == TOOL_MEASURE)
        draw_measure(scene, &scene->measure, sink);
    overlay_shape pin;
    for (uint32_t i = 0; i < scene->note_count; i++)
        if (place_pin(scene, i, &pin))
            sink.draw(sink.user, &pin);
}

uint32_t overlay_find_pin(const shown_scene *scene, double x, double y) {
    const double reach = (PIN_RADIUS + 4) * scene->pixels_per_point;
    overlay_shape pin;
    for (uint32_t i = scene->note_count; i--;)
        if (place_pin(scene, i, &pin) && vec3_length((vec3){pin.at[0] - x, pin.at[1] - y, 0}) <= reach)
            return i;
    return WEIR_NONE;
}

/* The longest length of 1, 2 or 5 and zeros that is no more than `most`. */
static double round_length(double most) {
    double power = 1;
    while (power > most)
        power /= 10;
    while (power * 10 <= most)
        power *= 10;
    return power * (most >= 5 * power ? 5 : most >= 2 * power ? 2 : 1);
}

/* It is at the top left, past any panel there. Only an orthographic view has one scale. */
void overlay_draw_scale_bar(const shown_scene *scene, shape_sink sink) {
    const orbit_camera *camera = &scene->camera;
    const source_frame *frame = &scene->frame;
    if (!camera->is_orthographic || !scene->has_catalog || (frame->is_image && !frame->is_map))
        return;
    const double point = scene->pixels_per_point, room = 150 * point;
    vec3 middle = camera_point(camera, camera->width / 2.0, camera->height / 2.0);
    vec3 beside = camera_point(camera, camera->width / 2.0 + room, camera->height / 2.0);
    double most = frame_distance(frame, transform_point(&frame->from_scene, middle),
                                 transform_point(&frame->from_scene, beside));
    if (!(most > 1e-30 && most < 1e30))
        return;
    const double length = round_length(most),
                 left = fmax(camera->margins[MARGIN_LEFT] - camera->margins[MARGIN_RIGHT], 0) + 20 * point;
    const double right = left + room * length / most, y = camera->margins[MARGIN_TOP] + 44 * point,
                 tick = 5 * point;
    text_buffer text = {0};
    text_add_length(&text, frame, length, length * 0.9);
    const overlay_shape shapes[] = {{SHAPE_RULE, .at = {left, y}, .to = {right, y}},
                                    {SHAPE_RULE, .at = {left, y - tick}, .to = {left, y + tick}},
                                    {SHAPE_RULE, .at = {right, y - tick}, .to = {right, y + tick}},
                                    {SHAPE_LABEL, .at = {(left + right) / 2, y - 18 * point}, .text = text.text}};
    for (size_t i = 0; i < WEIR_COUNT(shapes); i++)
        sink.draw(sink.user, &shapes[i]);
}
