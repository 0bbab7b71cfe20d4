/* Opens a viewer's scene, keeps its settings, and derives each frame's view and lighting from them. */
#include "viewer/scene.h"

#include <stdlib.h>

/* Of the environment, once the user has aimed the sun. */
static const float RAKING_DIMMING = 0.7f;

void scene_init(shown_scene *scene) {
    for (int i = 0; i < SETTING_COUNT; i++)
        scene->settings[i] = NAN;
    scene->pixels_per_point = 1;
    scene->open_note = WEIR_NONE;
}

static double setting_or(const shown_scene *scene, scene_setting setting, double fallback) {
    return isnan(scene->settings[setting]) ? fallback : scene->settings[setting];
}

bool scene_is_on(const shown_scene *scene, scene_setting setting) {
    bool by_default = setting == SETTING_LIT
                          ? !scene->info.unlit || scene->info.even_colors || scene->settings[SETTING_COLORS] == 0 ||
                                !isnan(scene->settings[SETTING_AZIMUTH])
                          : setting != SETTING_ORTHOGRAPHIC;
    return setting_or(scene, setting, by_default) != 0;
}

static void set_up_camera(shown_scene *scene) {
    orbit_camera *camera = &scene->camera;
    vec3 eye = camera_eye(camera);
    uint32_t up = camera->is_flat ? 1 : (uint32_t)setting_or(scene, SETTING_UP, scene->info.up_axis);
    bool has_turned = up != camera->up;
    camera->up = up;
    camera->is_orthographic = camera->is_flat || scene_is_on(scene, SETTING_ORTHOGRAPHIC);
    camera->has_side &= !has_turned;
    if (!camera->fitted && has_turned)
        camera_place(camera, eye, camera->target);
    camera_resize(camera, camera->width, camera->height);
}

void scene_prepare(shown_scene *scene, uint32_t width, uint32_t height) {
    orbit_camera *camera = &scene->camera;
    camera->bounds = (box3){VEC3(scene->info.low), VEC3(scene->info.high)};
    camera->width = width;
    camera->height = height;
    camera->is_flat = scene->info.image || scene->info.image_set;
    camera->fitted = true;
    set_up_camera(scene);
}

static weir_status show_node(shown_scene *scene, uint32_t node, weir_error *error) {
    weir_instance_destroy(scene->stream, scene->instance, NULL);
    scene->node = node;
    return weir_instance_create(scene->stream, &(weir_instance_desc){.asset = {scene->pack, node}},
                                &scene->instance, error);
}

weir_status scene_open(shown_scene *scene, const weir_bytes *bytes, weir_error *error) {
    WEIR_TRY(weir_stream_open(scene->stream, bytes, &scene->pack, error));
    return scene->info.image_set == WEIR_IMAGES_STACKED ? WEIR_OK : show_node(scene, 0, error);
}

/* An image's asset is one node. */
static void follow_catalog(shown_scene *scene) {
    uint32_t node = (uint32_t)fmin(setting_or(scene, SETTING_IMAGE, 1), scene->info.assets);
    weir_node_info image;
    if (scene->info.image_set == WEIR_IMAGES_STACKED && node != scene->node &&
        weir_asset_get_info(scene->stream, (weir_asset){scene->pack, node}, &image, NULL) == WEIR_OK) {
        scene->camera.fitted |= scene->node != 0;
        scene->camera.bounds = (box3){VEC3(image.low), VEC3(image.high)};
        scene->measure.count = 0;
        show_node(scene, node, NULL);
        set_up_camera(scene);
    }
    scene->frame = frame_of(scene->stream, (weir_asset){scene->pack, scene->node}, &scene->info);
    scene->frame.up = axis_direction(scene->camera.up);
    if (!scene->frame.is_in_degrees && (scene->frame.is_map || !scene->frame.is_image))
        scene->frame.metres_per_unit = setting_or(scene, SETTING_UNIT, scene->frame.metres_per_unit);
}

bool scene_advance(shown_scene *scene) {
    if (scene->has_catalog ||
        weir_asset_get_metadata(scene->stream, weir_pack_scene(scene->pack), &(weir_metadata){0}, NULL) != WEIR_OK)
        return false;
    scene->has_catalog = true;
    follow_catalog(scene);
    return true;
}

void scene_free(shown_scene *scene) {
    scene_clear_notes(scene);
    free(scene->notes);
    free(scene->measure.points);
}

static bool is_in_range(scene_setting setting, double value) {
    switch (setting) {
    case SETTING_BACKGROUND:
        return value >= 0 && value <= 0xffffff;
    case SETTING_UP:
        return value >= 0 && value < DIRECTION_COUNT;
    case SETTING_UNIT:
        return value > 0 && isfinite(value);
    case SETTING_IMAGE:
        return value >= 1;
    default:
        return isfinite(value);
    }
}

void scene_set(shown_scene *scene, scene_setting setting, double value) {
    scene->settings[setting] = is_in_range(setting, value) ? value : NAN;
    if (scene->camera.height && (setting == SETTING_UP || setting == SETTING_ORTHOGRAPHIC))
        set_up_camera(scene);
    if (scene->has_catalog && (setting == SETTING_UP || setting == SETTING_UNIT || setting == SETTING_IMAGE))
        follow_catalog(scene);
}

weir_view scene_view(const shown_scene *scene) {
    weir_view view = camera_view(&scene->camera);
    for (uint32_t direction = 0; direction < DIRECTION_COUNT && !scene->camera.is_flat; direction++) {
        double at = scene->settings[SETTING_SECTION + direction];
        if (isnan(at))
            continue;
        double *plane = view.clip_planes[view.clip_plane_count++];
        plane[direction % 3] = direction < 3 ? -1 : 1;
        plane[3] = direction < 3 ? at : -at;
    }
    /* An unlit model's errors do not count its shading, so under light its coarse levels would show their facets.
     */
    view.error_pixels = scene->info.unlit && !scene->camera.is_flat && scene_is_on(scene, SETTING_LIT) ? 0.25f : 1;
    view.occlusion = !view.clip_plane_count;
    return view;
}

bool scene_has_section(const shown_scene *scene) {
    return scene_view(scene).clip_plane_count > 0;
}

static vec3 default_sun(weir_lighting lighting) {
    float sun[3];
    weir_lighting_shadow_sun(&lighting, sun);
    return VEC3(sun);
}

/* What a section has cut away would still cast its shadow, so there are none. */
weir_lighting scene_lighting(const shown_scene *scene) {
    const bool is_model = !(scene->info.image || scene->info.image_set), is_lit = scene_is_on(scene, SETTING_LIT);
    weir_lighting lighting = {
        .unlit = !is_lit || !is_model,
        .all_lit = scene->info.unlit || scene->settings[SETTING_LIT] == 1,
        .plain = !scene_is_on(scene, SETTING_COLORS),
        .cutaway = scene_has_section(scene),
    };
    lighting.shadows = scene_is_on(scene, SETTING_SHADOWS) && !lighting.cutaway;
    vec3_store_float(axis_direction(scene->camera.up), lighting.up);
    double angles[2] = {scene->settings[SETTING_AZIMUTH] * M_PI / 180,
                        setting_or(scene, SETTING_ELEVATION, 0) * M_PI / 180};
    if (isnan(angles[0]))
        camera_angles_of(&scene->camera, default_sun(lighting), angles);
    else
        lighting.dimming = RAKING_DIMMING;
    vec3_store_float(camera_axes_at(&scene->camera, angles[0] + scene->sun_turn, angles[1]).back, lighting.sun);
    return lighting;
}

void scene_aim_sun(shown_scene *scene, vec3 to_sun) {
    double angles[2];
    camera_angles_of(&scene->camera, to_sun, angles);
    for (int i = 0; i < 2; i++)
        scene->settings[SETTING_AZIMUTH + i] = round(angles[i] * 1800 / M_PI) / 10;
}

/* A pack's only asset may have been renamed. */
uint32_t scene_find_asset(const shown_scene *scene, const char *name) {
    weir_asset asset;
    if (!*name || scene->info.assets == 1)
        return 0;
    return weir_pack_find_asset(scene->stream, scene->pack, name, &asset, NULL) == WEIR_OK ? asset.node : WEIR_NONE;
}

const char *scene_asset_name(const shown_scene *scene, uint32_t node) {
    weir_node_info info;
    return node && weir_asset_get_info(scene->stream, (weir_asset){scene->pack, node}, &info, NULL) == WEIR_OK
               ? info.name
               : "";
}
