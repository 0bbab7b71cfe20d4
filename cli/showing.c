/* Turns the options that `render` and `view` share into a scene's settings. */
#include "showing.h"

#include <stdlib.h>

static bool read_background(const char *text, double *color) {
    text += *text == '#';
    *color = strcmp(text, "white") == 0 ? 0xffffff : strcmp(text, "black") == 0 ? 0 : NAN;
    if (strlen(text) == 6 && strspn(text, "0123456789abcdefABCDEF") == 6)
        *color = (double)strtoul(text, NULL, 16);
    return !isnan(*color);
}

static bool read_section(const char *text, double *sections) {
    int flipped = *text == '-' ? 3 : 0;
    text += *text == '-' || *text == '+';
    int axis = (*text | 0x20) - 'x';
    return axis >= 0 && axis < 3 && text[1] == '=' && cli_read_numbers(text + 2, "AT", &sections[axis + flipped]);
}

/* Of a choice between on and off, or the like. */
static double on_or_off(uint32_t choice) {
    return choice ? (double)(choice == CLI_ON) : NAN;
}

int cli_showing_finish(const char *command, const cli_showing *showing, shown_scene *scene) {
    const double *camera = showing->camera;
    if (camera[0] == camera[3] && camera[1] == camera[4] && camera[2] == camera[5])
        return cli_misuse(command, "--camera's eye and target must differ");
    if (showing->from && !isnan(camera[0]))
        return cli_misuse(command, "--camera and --from each set the view; give one");
    scene_init(scene);
    double *settings = scene->settings;
    settings[SETTING_LIT] = on_or_off(showing->shade);
    settings[SETTING_COLORS] = on_or_off(showing->colors);
    settings[SETTING_SHADOWS] = on_or_off(showing->shadows);
    settings[SETTING_ORTHOGRAPHIC] = showing->is_orthographic ? 1 : NAN;
    settings[SETTING_UP] = showing->up ? showing->up - 1.0 : NAN;
    settings[SETTING_AZIMUTH] = showing->light[0];
    settings[SETTING_ELEVATION] = showing->light[1];
    if (showing->background && !read_background(showing->background, &settings[SETTING_BACKGROUND]))
        return cli_misuse(command, "--background takes RRGGBB in hexadecimal, white or black, not \"%s\"",
                          showing->background);
    for (size_t i = 0; i < showing->sections.count; i++)
        if (!read_section(showing->sections.items[i], settings + SETTING_SECTION))
            return cli_misuse(command,
                              "--section takes an axis and a coordinate, such as z=1.5 or -x=0, not \"%s\"",
                              showing->sections.items[i]);
    return cli_range_check(command, &showing->deep) ? CLI_OK : CLI_USAGE;
}

void cli_showing_name_files(const cli_showing *showing, const char *input, notes_file *notes,
                            char marks[CLI_PATH_MAX]) {
    cli_sidecar_path(input, CLI_NOTES, notes->path);
    cli_sidecar_path(input, CLI_MARKS, marks);
    if (showing->notes)
        snprintf(notes->path, sizeof notes->path, "%s", showing->notes);
    if (showing->marks)
        snprintf(marks, CLI_PATH_MAX, "%s", showing->marks);
}

void cli_showing_prepare(const cli_showing *showing, const notes_file *notes, shown_scene *scene) {
    if (!showing->up)
        scene_set(scene, SETTING_UP, notes_get_setting(notes, SETTING_UP));
    scene_set(scene, SETTING_UNIT, notes_get_setting(notes, SETTING_UNIT));
    scene_prepare(scene, showing->size[0], showing->size[1]);
    if (showing->from && !scene->camera.is_flat)
        camera_fit_from(&scene->camera, showing->from - 1);
    camera_place(&scene->camera, VEC3(showing->camera), VEC3(showing->camera + 3));
}

weir_status cli_showing_choose_image(const cli_showing *showing, shown_scene *scene, weir_error *error) {
    if (!showing->image)
        return WEIR_OK;
    weir_asset asset;
    TRY(weir_pack_find_asset(scene->stream, scene->pack, showing->image, &asset, error));
    if (scene->info.image_set != WEIR_IMAGES_STACKED && !scene->info.image)
        return WEIR_FAIL(error, WEIR_INVALID, "--image is for a pack of images that have no places on one map");
    const orbit_camera placed = scene->camera;
    scene_set(scene, SETTING_IMAGE, asset.node);
    if (!placed.fitted)
        camera_place(&scene->camera, camera_eye(&placed), placed.target);
    return WEIR_OK;
}

weir_status cli_showing_load_marks(const shown_scene *scene, const char *path, weir_error *error) {
    TRY(weir_marks_load(scene->stream, scene->instance, path, error));
    uint32_t unused = weir_marks_unused(scene->stream, scene->instance);
    if (unused) {
        weir_error_set(error, WEIR_OK, "%s: the marks on %u changed or missing texture%s are kept, but not shown",
                       path, unused, unused == 1 ? "" : "s");
        cli_log().write(NULL, error->message);
    }
    return WEIR_OK;
}
