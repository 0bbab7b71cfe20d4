/* What the pointer does, to the camera or with the tool in hand, and the list of notes. */
#include "viewer/scene.h"

#include <stdlib.h>

/* The sun is on a ball in the window's middle: from the eye at its centre, and raking at its rim. */
static void drag_sun(shown_scene *scene, const double to[2]) {
    const double LOWEST = 0.998;
    const orbit_camera *camera = &scene->camera;
    double radius = 0.42 * WEIR_MIN(camera->width, camera->height);
    vec3 aside = {(to[0] - camera->width / 2.0) / radius, (camera->height / 2.0 - to[1]) / radius, 0};
    double turn = fmin(vec3_length(aside), 1) * LOWEST * M_PI / 2;
    aside = vec3_scale(vec3_unit(aside), sin(turn));
    camera_axes axes = camera_get_axes(camera);
    scene_aim_sun(scene, vec3_add_scaled(vec3_add_scaled(vec3_scale(axes.back, cos(turn)), axes.right, aside.x),
                                         axes.up, aside.y));
    scene_set(scene, SETTING_LIT, 1);
}

/* The plane follows the pointer along its axis. One that faces the eye comes nearer as the pointer goes down. */
static void drag_section(shown_scene *scene, const double step[2]) {
    const orbit_camera *camera = &scene->camera;
    const uint32_t axis = scene->moving_section % 3;
    camera_axes axes = camera_get_axes(camera);
    vec3 along = {vec3_axis(axes.right, (int)axis), -vec3_axis(axes.up, (int)axis), 0};
    if (vec3_length(along) < 0.3)
        along = (vec3){0, vec3_axis(axes.back, (int)axis), 0};
    double *at = &scene->settings[SETTING_SECTION + scene->moving_section];
    *at += (step[0] * along.x + step[1] * along.y) / vec3_dot(along, along) *
           camera_pixel_span(camera, camera->distance);
    *at = WEIR_CLAMP(*at, vec3_axis(camera->bounds.low, (int)axis), vec3_axis(camera->bounds.high, (int)axis));
}

void scene_drag(shown_scene *scene, drag_kind kind, const double to[2], const double step[2]) {
    if (kind == DRAG_PAN || scene->camera.is_flat)
        camera_pan(&scene->camera, step[0], step[1]);
    else if (kind == DRAG_PRIMARY && scene->tool == TOOL_LIGHT)
        drag_sun(scene, to);
    else if (kind == DRAG_PRIMARY && scene->tool == TOOL_SECTION &&
             !isnan(scene->settings[SETTING_SECTION + scene->moving_section]))
        drag_section(scene, step);
    else if (kind == DRAG_LOOK && !scene->camera.is_orthographic && scene->tool == TOOL_NONE)
        camera_look(&scene->camera, step[0], step[1]);
    else
        camera_orbit(&scene->camera, step[0], step[1]);
}

void scene_zoom(shown_scene *scene, double x, double y, double factor) {
    weir_hit hit;
    bool has_hit = !scene->camera.is_orthographic && pick_drawn(scene, x, y, false, &hit) == WEIR_OK;
    camera_zoom(&scene->camera, factor, has_hit ? VEC3(hit.position) : camera_point(&scene->camera, x, y));
}

weir_status scene_focus(shown_scene *scene, double x, double y, bool wait) {
    orbit_camera *camera = &scene->camera;
    if (scene->tool == TOOL_MEASURE || scene->tool == TOOL_NOTES)
        return WEIR_NOT_FOUND;
    if (camera->is_flat) {
        camera_zoom(camera, 0.5, camera_point(camera, x, y));
        return WEIR_OK;
    }
    weir_hit hit;
    WEIR_TRY(pick_drawn(scene, x, y, wait, &hit));
    vec3 eye = camera_eye(camera), point = VEC3(hit.position);
    camera_place(camera, camera->is_orthographic ? vec3_add(eye, vec3_sub(point, camera->target)) : eye, point);
    return WEIR_OK;
}

void scene_fly(shown_scene *scene, const double step[3]) {
    orbit_camera *camera = &scene->camera;
    if (camera->is_flat)
        camera_pan(camera, -step[0] * camera->height, (step[1] + step[2]) * camera->height);
    else
        camera_fly(camera, step);
}

/* Notes and measures */

bool scene_add_note(shown_scene *scene, scene_note note) {
    scene_note *notes = realloc(scene->notes, (scene->note_count + (size_t)1) * sizeof *notes);
    if (!notes) {
        free(note.measure.points);
        return false;
    }
    scene->notes = notes;
    notes[scene->note_count++] = note;
    return true;
}

void scene_clear_notes(shown_scene *scene) {
    while (scene->note_count)
        free(scene->notes[--scene->note_count].measure.points);
    scene->open_note = WEIR_NONE;
}

void scene_open_note(shown_scene *scene, uint32_t number) {
    const scene_note *note = &scene->notes[number];
    scene->open_note = number;
    if (scene->node && note->node && note->node != WEIR_NONE)
        scene_set(scene, SETTING_IMAGE, note->node);
    const weir_transform *from_scene = &scene->frame.from_scene;
    if (camera_place(&scene->camera, transform_point_inverse(from_scene, note->eye),
                     transform_point_inverse(from_scene, note->target)))
        scene_set(scene, SETTING_ORTHOGRAPHIC, note->is_orthographic ? 1 : NAN);
}

static void pin_note(shown_scene *scene, vec3 position, uint32_t node, measure kept) {
    const orbit_camera *camera = &scene->camera;
    scene_note note = {position,
                       transform_point(&scene->frame.from_scene, camera_eye(camera)),
                       transform_point(&scene->frame.from_scene, camera->target),
                       camera->is_orthographic && !camera->is_flat,
                       node,
                       kept};
    if (!scene_add_note(scene, note))
        return;
    scene->open_note = scene->note_count - 1;
    scene->request = NOTE_ADD;
}

void scene_keep_measure(shown_scene *scene) {
    if (!scene->measure.count)
        return;
    pin_note(scene, scene->measure.points[0], scene->measured_node, scene->measure);
    scene->measure = (measure){.kind = scene->measure.kind};
}

bool scene_click(shown_scene *scene, double x, double y) {
    uint32_t pin = scene->tool == TOOL_MEASURE ? WEIR_NONE : overlay_find_pin(scene, x, y);
    scene->open_note = WEIR_NONE;
    if (pin != WEIR_NONE)
        scene_open_note(scene, pin);
    return pin == WEIR_NONE && (scene->tool == TOOL_MEASURE || scene->tool == TOOL_NOTES);
}

void scene_take_point(shown_scene *scene, const surface_pick *pick) {
    measure *taken = &scene->measure;
    if (scene->tool == TOOL_NOTES)
        pin_note(scene, pick->point, pick->node, (measure){0});
    if (scene->tool != TOOL_MEASURE)
        return;
    if (taken->kind == MEASURE_DISTANCE && taken->count >= 2)
        taken->count = 0;
    if (!taken->count)
        scene->measured_node = pick->node;
    measure_add(taken, pick->point);
}
