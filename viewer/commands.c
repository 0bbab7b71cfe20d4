/* The tools' commands. Each interface makes its buttons, keys and help from this table. */
#include "viewer/scene.h"

typedef enum command_action {
    TAKE_TOOL,
    TOGGLE,
    VIEW_FROM,
    NEXT_UP,
    NEXT_BACKGROUND,
    NEXT_UNIT,
    RESET_SUN,
    CUT_ALONG,
    FLIP_SECTION,
    CLEAR_SECTIONS,
    MEASURE_KIND,
    UNDO_POINT,
    CLEAR_MEASURE,
    KEEP_MEASURE,
    STEP_NOTE,
    ASK_FOR_NOTE,
    STEP_IMAGE
} command_action;

enum { MODELS = 1, IMAGES = 2, ALL = 3, STACKS = 4, IN_ROW = 8 /* its key works only while its row is open */ };

typedef struct tool_command {
    const char *label, *help;
    uint8_t row, flags, key, action;
    int8_t argument;
} tool_command;

static const tool_command COMMANDS[] = {
    {"View", "Sides, up axis, background", TOOL_NONE, ALL, 'y', TAKE_TOOL, TOOL_VIEW},
    {"Light", "Drag the light", TOOL_NONE, MODELS, 'r', TAKE_TOOL, TOOL_LIGHT},
    {"Section", "Cut the model open", TOOL_NONE, MODELS, 'j', TAKE_TOOL, TOOL_SECTION},
    {"Measure", "Points, lengths and areas", TOOL_NONE, ALL, 't', TAKE_TOOL, TOOL_MEASURE},
    {"Notes", "Pin notes, and go through them", TOOL_NONE, ALL, 'n', TAKE_TOOL, TOOL_NOTES},
    {"Previous", "The previous image", TOOL_NONE, STACKS, ',', STEP_IMAGE, -1},
    {"Next", "The next image", TOOL_NONE, STACKS, '.', STEP_IMAGE, 1},

    {"Front", "", TOOL_VIEW, MODELS, '1', VIEW_FROM, FROM_FRONT},
    {"Back", "", TOOL_VIEW, MODELS, '2', VIEW_FROM, FROM_BACK},
    {"Right", "", TOOL_VIEW, MODELS, '3', VIEW_FROM, FROM_RIGHT},
    {"Left", "", TOOL_VIEW, MODELS, '4', VIEW_FROM, FROM_LEFT},
    {"Top", "", TOOL_VIEW, MODELS, '5', VIEW_FROM, FROM_TOP},
    {"Bottom", "", TOOL_VIEW, MODELS, '6', VIEW_FROM, FROM_BOTTOM},
    {"Orthographic", "Orthographic, with a scale bar", TOOL_VIEW, MODELS, '0', TOGGLE, SETTING_ORTHOGRAPHIC},
    {"Up: ", "The next up axis", TOOL_VIEW, MODELS, 'u', NEXT_UP, 0},
    {"Background", "The next background", TOOL_VIEW, ALL, 'b', NEXT_BACKGROUND, 0},

    {"Lit", "Lit or unlit", TOOL_LIGHT, MODELS, 'l', TOGGLE, SETTING_LIT},
    {"Colours", "Colours, or plain clay", TOOL_LIGHT, MODELS, 'k', TOGGLE, SETTING_COLORS},
    {"Shadows", "Shadows", TOOL_LIGHT, MODELS, 'h', TOGGLE, SETTING_SHADOWS},
    {"Reset", "", TOOL_LIGHT, MODELS | IN_ROW, '\b', RESET_SUN, 0},

    {"X", "", TOOL_SECTION, MODELS | IN_ROW, 'x', CUT_ALONG, 0},
    {"Y", "", TOOL_SECTION, MODELS | IN_ROW, 'y', CUT_ALONG, 1},
    {"Z", "", TOOL_SECTION, MODELS | IN_ROW, 'z', CUT_ALONG, 2},
    {"Flip", "", TOOL_SECTION, MODELS | IN_ROW, '/', FLIP_SECTION, 0},
    {"Clear", "", TOOL_SECTION, MODELS | IN_ROW, '\b', CLEAR_SECTIONS, 0},

    {"Distance", "", TOOL_MEASURE, ALL | IN_ROW, '7', MEASURE_KIND, MEASURE_DISTANCE},
    {"Path", "", TOOL_MEASURE, ALL | IN_ROW, '8', MEASURE_KIND, MEASURE_PATH},
    {"Area", "", TOOL_MEASURE, ALL | IN_ROW, '9', MEASURE_KIND, MEASURE_AREA},
    {"Undo", "", TOOL_MEASURE, ALL | IN_ROW, '\b', UNDO_POINT, 0},
    {"Clear", "", TOOL_MEASURE, ALL | IN_ROW, 'x', CLEAR_MEASURE, 0},
    {"Keep", "", TOOL_MEASURE, ALL | IN_ROW, '\r', KEEP_MEASURE, 0},
    {"Unit: ", "", TOOL_MEASURE, MODELS | IN_ROW, 'u', NEXT_UNIT, 0},

    {"Previous note", "", TOOL_NOTES, ALL, ',', STEP_NOTE, -1},
    {"Next note", "", TOOL_NOTES, ALL, '.', STEP_NOTE, 1},
    {"Edit", "", TOOL_NOTES, ALL | IN_ROW, '\r', ASK_FOR_NOTE, NOTE_EDIT},
    {"Delete", "", TOOL_NOTES, ALL | IN_ROW, 0, ASK_FOR_NOTE, NOTE_DELETE},
};

static bool applies(const shown_scene *scene, const tool_command *command) {
    if (command->flags & STACKS)
        return scene->info.image_set == WEIR_IMAGES_STACKED;
    return command->flags & (scene->camera.is_flat ? IMAGES : MODELS);
}

/* The direction of the section across an axis, or WEIR_NONE. */
static uint32_t section_along(const shown_scene *scene, uint32_t axis) {
    for (uint32_t direction = axis; direction < DIRECTION_COUNT; direction += 3)
        if (!isnan(scene->settings[SETTING_SECTION + direction]))
            return direction;
    return WEIR_NONE;
}

static bool is_on(const shown_scene *scene, const tool_command *command) {
    switch (command->action) {
    case TAKE_TOOL:
        return scene->tool == (scene_tool)command->argument;
    case TOGGLE:
        return scene_is_on(scene, (scene_setting)command->argument);
    case CUT_ALONG:
        return section_along(scene, (uint32_t)command->argument) != WEIR_NONE;
    case MEASURE_KIND:
        return scene->measure.kind == (measure_kind)command->argument;
    default:
        return false;
    }
}

bool scene_describe_command(const shown_scene *scene, uint32_t number, scene_button *button) {
    if (number >= WEIR_COUNT(COMMANDS))
        return false;
    const tool_command *command = &COMMANDS[number];
    *button = (scene_button){.help = command->help,
                             .key = command->key,
                             .row = command->row,
                             .applies = applies(scene, command),
                             .is_on = is_on(scene, command)};
    button->is_shown = button->applies && (command->row == TOOL_NONE || command->row == scene->tool) &&
                       (command->action != ASK_FOR_NOTE || scene->open_note != WEIR_NONE) &&
                       (command->action != STEP_NOTE || scene->note_count);
    text_buffer label = {0};
    text_add(&label, "%s", command->label);
    if (command->action == NEXT_UP)
        text_add(&label, "%c%c", scene->camera.up < 3 ? '+' : '-', "XYZ"[scene->camera.up % 3]);
    if (command->action == NEXT_UNIT)
        text_add(&label, "%s", *unit_name(&scene->frame) ? unit_name(&scene->frame) : "none");
    memcpy(button->label, label.text, sizeof button->label - 1);
    return true;
}

/* It takes up that section, or removes it if it is in hand, or makes one that cuts away the half nearer the eye. */
static void cut_along(shown_scene *scene, uint32_t axis) {
    uint32_t direction = section_along(scene, axis);
    if (direction == WEIR_NONE) {
        direction = vec3_axis(camera_get_axes(&scene->camera).back, (int)axis) < -1e-9 ? axis + 3 : axis;
        scene_set(scene, SETTING_SECTION + direction, vec3_axis(box3_centre(scene->camera.bounds), (int)axis));
    } else if (direction == scene->moving_section) {
        scene_set(scene, SETTING_SECTION + direction, NAN);
    }
    scene->moving_section = direction;
}

static void flip_section(shown_scene *scene) {
    uint32_t from = scene->moving_section, to = scene->moving_section = (from + 3) % DIRECTION_COUNT;
    double *sections = scene->settings + SETTING_SECTION, other = sections[to];
    sections[to] = sections[from];
    sections[from] = other;
}

static void next_background(shown_scene *scene) {
    const double now = scene->settings[SETTING_BACKGROUND];
    scene_set(scene, SETTING_BACKGROUND, isnan(now) ? 0xffffff : now > 0x808080 ? 0x808080 : now > 0 ? 0 : NAN);
}

/* The usual two come first. */
static void next_up(shown_scene *scene) {
    static const uint8_t NEXT[DIRECTION_COUNT] = {3, 2, 4, 1, 5, 0};
    scene->camera.fitted = true;
    scene_set(scene, SETTING_UP, NEXT[scene->camera.up]);
}

static uint32_t step_round(uint32_t number, int step, uint32_t count) {
    if (number >= count)
        return step > 0 ? 0 : count - 1;
    return (number + count + (uint32_t)step) % count;
}

/* Clay is nothing without light. */
static void toggle(shown_scene *scene, scene_setting setting) {
    scene_set(scene, setting, !scene_is_on(scene, setting));
    if (setting == SETTING_COLORS && scene->settings[SETTING_LIT] == 0)
        scene_set(scene, SETTING_LIT, 1);
}

void scene_run_command(shown_scene *scene, uint32_t number) {
    if (number >= WEIR_COUNT(COMMANDS))
        return;
    const int argument = (int)COMMANDS[number].argument;
    switch ((command_action)COMMANDS[number].action) {
    case TAKE_TOOL:
        scene->tool = scene->tool == (scene_tool)argument ? TOOL_NONE : (scene_tool)argument;
        break;
    case TOGGLE:
        toggle(scene, (scene_setting)argument);
        break;
    case VIEW_FROM:
        camera_fit_from(&scene->camera, (camera_side)argument);
        break;
    case NEXT_UP:
        next_up(scene);
        break;
    case NEXT_BACKGROUND:
        next_background(scene);
        break;
    case NEXT_UNIT:
        scene_set(scene, SETTING_UNIT, unit_after(scene->settings[SETTING_UNIT]));
        break;
    case RESET_SUN:
        scene->settings[SETTING_AZIMUTH] = scene->settings[SETTING_ELEVATION] = scene->settings[SETTING_LIT] = NAN;
        break;
    case CUT_ALONG:
        cut_along(scene, (uint32_t)argument);
        break;
    case FLIP_SECTION:
        flip_section(scene);
        break;
    case CLEAR_SECTIONS:
        for (int i = SETTING_SECTION; i < SETTING_COUNT; i++)
            scene->settings[i] = NAN;
        break;
    case MEASURE_KIND:
        scene->measure.kind = (measure_kind)argument;
        scene->measure.count =
            argument == MEASURE_DISTANCE ? WEIR_MIN(scene->measure.count, 2) : scene->measure.count;
        break;
    case UNDO_POINT:
        scene->measure.count -= scene->measure.count > 0;
        break;
    case CLEAR_MEASURE:
        scene->measure.count = 0;
        break;
    case KEEP_MEASURE:
        scene_keep_measure(scene);
        break;
    case STEP_NOTE:
        if (scene->note_count)
            scene_open_note(scene, step_round(scene->open_note, argument, scene->note_count));
        break;
    case ASK_FOR_NOTE:
        scene->request = scene->open_note == WEIR_NONE ? NOTE_NO_REQUEST : (note_request)argument;
        break;
    case STEP_IMAGE:
        scene->open_note = WEIR_NONE;
        scene_set(scene, SETTING_IMAGE, 1 + step_round(scene->node - 1, argument, scene->info.assets));
        break;
    }
}

/* The open row has the first claim. Escape closes the note, and then the tool. */
bool scene_press_key(shown_scene *scene, int key) {
    if (key == '\033' && (scene->open_note != WEIR_NONE || scene->tool != TOOL_NONE)) {
        scene->tool = scene->open_note == WEIR_NONE ? TOOL_NONE : scene->tool;
        scene->open_note = WEIR_NONE;
        return true;
    }
    for (int any_row = 0; any_row < 2 && key; any_row++) {
        for (uint32_t i = 0; i < WEIR_COUNT(COMMANDS); i++) {
            const tool_command *command = &COMMANDS[i];
            bool is_heard = any_row ? !(command->flags & IN_ROW) : command->row == scene->tool;
            if (command->key == key && is_heard && applies(scene, command)) {
                scene_run_command(scene, i);
                return true;
            }
        }
    }
    return false;
}

static void write_sections(const shown_scene *scene, text_buffer *text) {
    for (uint32_t direction = 0; direction < DIRECTION_COUNT; direction++) {
        double at = scene->settings[SETTING_SECTION + direction];
        if (isnan(at))
            continue;
        text_add(text, "%c %s\t", "XYZ"[direction % 3], direction < 3 ? "up to" : "from");
        text_add_number(text, at, scene->frame.resolution);
        text_add(text, "\n");
    }
    text_add(text, "%s\n", scene_has_section(scene) ? "Drag to move the plane." : "Choose the axis to cut across.");
}

void scene_write_readout(const shown_scene *scene, text_buffer *text) {
    if (scene->node)
        text_add(text, "%s\t%u of %u\n", scene_asset_name(scene, scene->node), scene->node, scene->info.assets);
    if (scene->tool == TOOL_LIGHT) {
        text_add(text, "Drag to aim the light. It rakes from the edge.\n");
    } else if (scene->tool == TOOL_SECTION) {
        write_sections(scene, text);
    } else if (scene->open_note != WEIR_NONE) {
        text_add_measure(text, &scene->frame, &scene->notes[scene->open_note].measure);
    } else if (scene->tool == TOOL_NOTES) {
        text_add(text, "Click the surface to pin a note.\n");
    } else if (scene->tool == TOOL_MEASURE && !scene->measure.count) {
        text_add(text, "Click the surface to add points.\n");
    } else if (scene->tool == TOOL_MEASURE) {
        text_add_measure(text, &scene->frame, &scene->measure);
    }
}
