/* Reads, checks, edits and writes a file of notes. */
#include "notes.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

static const char *const KINDS[] = {"distance", "path", "area"};
static const char *const DIRECTIONS[DIRECTION_COUNT] = {"x", "y", "z", "-x", "-y", "-z"};
static const char UNIT_KEY[] = "metres_per_unit";

static json_t *list_of(const notes_file *file) {
    return json_object_get(file->root, "notes");
}

/* NAN if it is none of them. */
static double find_word(const json_t *word, const char *const *words, size_t count) {
    const char *text = json_string_value(word);
    for (size_t i = 0; text && i < count; i++)
        if (strcasecmp(text + (*text == '+'), words[i]) == 0)
            return (double)i;
    return NAN;
}

/* The third number may be left out, as on an image. */
static bool read_point(json_t *json, vec3 *point) {
    *point = (vec3){0, 0, 0};
    return json_unpack(json, "[FFF!]", &point->x, &point->y, &point->z) == 0 ||
           json_unpack(json, "[FF!]", &point->x, &point->y) == 0;
}

static bool read_measure(json_t *json, measure *taken) {
    json_t *points = json_object_get(json, "points");
    double kind = find_word(json_object_get(json, "kind"), KINDS, CLI_COUNT(KINDS));
    if (isnan(kind) || !json_is_array(points))
        return false;
    taken->kind = (measure_kind)kind;
    vec3 point;
    for (size_t i = 0; i < json_array_size(points); i++)
        if (!read_point(json_array_get(points, i), &point) || !measure_add(taken, point))
            return false;
    return true;
}

/* Returns what is wrong with it, or NULL. Its points are to be freed either way. */
static const char *read_note(json_t *json, scene_note *note) {
    *note = (scene_note){0};
    const char *text;
    if (json_unpack(json, "{s?s s?s s?s}", "title", &text, "text", &text, "asset", &text) != 0)
        return "it must be an object, whose \"title\", \"text\" and \"asset\" are text in quotes";
    if (!read_point(json_object_get(json, "position"), &note->position))
        return "its \"position\" must be [x, y, z]";
    json_t *view = json_object_get(json, "view"), *measured = json_object_get(json, "measure");
    if (view && (!read_point(json_object_get(view, "eye"), &note->eye) ||
                 !read_point(json_object_get(view, "target"), &note->target)))
        return "its \"view\" needs an \"eye\" and a \"target\", each [x, y, z]";
    note->is_orthographic = json_is_true(json_object_get(view, "orthographic"));
    if (measured && !read_measure(measured, &note->measure))
        return "its \"measure\" needs a \"kind\" of distance, path or area, and \"points\", each [x, y, z]";
    return NULL;
}

double notes_get_setting(const notes_file *file, scene_setting setting) {
    if (setting == SETTING_UP)
        return find_word(json_object_get(file->root, "up"), DIRECTIONS, DIRECTION_COUNT);
    double metres = json_number_value(json_object_get(file->root, UNIT_KEY));
    return setting == SETTING_UNIT && metres > 0 ? metres : NAN;
}

static weir_status check(const notes_file *file, weir_error *error) {
    if (!json_is_array(list_of(file)))
        return WEIR_FAIL(error, WEIR_DAMAGED, "%s: it must be an object, whose \"notes\" are a list", file->path);
    if (json_object_get(file->root, "up") && isnan(notes_get_setting(file, SETTING_UP)))
        return WEIR_FAIL(error, WEIR_DAMAGED, "%s: \"up\" must be x, y, z, -x, -y or -z", file->path);
    if (json_object_get(file->root, UNIT_KEY) && isnan(notes_get_setting(file, SETTING_UNIT)))
        return WEIR_FAIL(error, WEIR_DAMAGED, "%s: \"%s\" must be a number above 0", file->path, UNIT_KEY);
    for (size_t i = 0; i < json_array_size(list_of(file)); i++) {
        scene_note note;
        const char *fault = read_note(json_array_get(list_of(file), i), &note);
        free(note.measure.points);
        if (fault)
            return WEIR_FAIL(error, WEIR_DAMAGED, "%s: note %zu: %s", file->path, i + 1, fault);
    }
    return WEIR_OK;
}

/* Editors on Windows may start it with a byte-order mark. */
static weir_status parse(notes_file *file, FILE *text, weir_error *error) {
    char start[3] = {0};
    size_t size = fread(start, 1, sizeof start, text);
    if (memcmp(start, "\xff\xfe", 2) == 0 || memcmp(start, "\xfe\xff", 2) == 0)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "%s: it is in UTF-16; save it as UTF-8", file->path);
    if (memcmp(start, "\xef\xbb\xbf", 3) != 0)
        fseek(text, 0, SEEK_SET);
    json_error_t failure;
    file->root = size || ferror(text) ? json_loadf(text, 0, &failure) : json_object();
    return file->root ? WEIR_OK
                      : WEIR_FAIL(error, WEIR_DAMAGED, "%s: line %d is not JSON in UTF-8: %s", file->path,
                                  failure.line, failure.text);
}

weir_status notes_read(notes_file *file, weir_error *error) {
    notes_close(file);
    FILE *text = fopen(file->path, "rb");
    if (!text && errno != ENOENT && errno != ENAMETOOLONG)
        return WEIR_FAIL(error, WEIR_IO, "%s: cannot open it: %s", file->path, strerror(errno));
    weir_status status = WEIR_OK;
    if (text) {
        status = parse(file, text, error);
        fclose(text);
    } else {
        file->root = json_object();
    }
    if (status == WEIR_OK && !list_of(file))
        json_object_set_new(file->root, "notes", json_array());
    if (status == WEIR_OK)
        status = check(file, error);
    if (status != WEIR_OK)
        notes_close(file);
    return status;
}

/* Jansson gives each number of a list a line. This puts a point on one. No text in JSON holds a line break. */
static void join_number_lines(char *json) {
    char *to = json;
    for (const char *from = json; *from;) {
        size_t gap = *from == '\n' ? 1 + strspn(from + 1, " ") : 0;
        bool starts_number = from[gap] && strchr("-0123456789", from[gap]);
        if (gap && (starts_number || (from[gap] == ']' && strchr("0123456789", from[-1])))) {
            if (to[-1] == ',')
                *to++ = ' ';
            from += gap;
        }
        *to++ = *from++;
    }
    *to = 0;
}

weir_status notes_write(const notes_file *file, weir_error *error) {
    if (!file->root)
        return WEIR_FAIL(error, WEIR_INVALID, "%s: not replaced, as it did not load; mend it first", file->path);
    char *json = json_dumps(file->root, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    if (!json)
        return WEIR_OUT_OF_MEMORY(error);
    join_number_lines(json);
    size_t length = strlen(json);
    json[length] = '\n';
    weir_status status = weir_file_replace(file->path, json, length + 1, error);
    free(json);
    return status;
}

void notes_close(notes_file *file) {
    json_decref(file->root);
    file->root = NULL;
}

static void set_or_remove(json_t *object, const char *key, json_t *value) {
    if (value)
        json_object_set_new(object, key, value);
    else
        json_object_del(object, key);
}

void notes_keep_settings(notes_file *file, const shown_scene *scene) {
    const uint32_t up = scene->camera.up;
    const double metres = scene->settings[SETTING_UNIT];
    bool is_turned = up != scene->info.up_axis && !scene->camera.is_flat;
    set_or_remove(file->root, "up", is_turned ? json_string(DIRECTIONS[up]) : NULL);
    set_or_remove(file->root, UNIT_KEY, isnan(metres) ? NULL : json_real(metres));
}

const char *notes_get_text(const notes_file *file, uint32_t note, const char *key) {
    const char *text = json_string_value(json_object_get(json_array_get(list_of(file), note), key));
    return text ? text : "";
}

void notes_set_text(notes_file *file, uint32_t note, const char *key, const char *text) {
    json_object_set_new(json_array_get(list_of(file), note), key, json_string(text));
}

void notes_show(const notes_file *file, shown_scene *scene) {
    scene_clear_notes(scene);
    for (uint32_t i = 0; i < json_array_size(list_of(file)); i++) {
        scene_note note;
        read_note(json_array_get(list_of(file), i), &note);
        note.node = scene_find_asset(scene, notes_get_text(file, i, "asset"));
        if (!scene_add_note(scene, note))
            return;
    }
}

static json_t *write_point(vec3 point) {
    return json_pack("[fff]", point.x, point.y, point.z);
}

uint32_t notes_add(notes_file *file, const shown_scene *scene) {
    const scene_note *note = &scene->notes[scene->note_count - 1];
    json_t *json =
        json_pack("{ss ss so so* s{so so so*}}", "title", "", "text", "", "position", write_point(note->position),
                  "asset", json_string(scene_asset_name(scene, note->node)), "view", "eye", write_point(note->eye),
                  "target", write_point(note->target), "orthographic", note->is_orthographic ? json_true() : NULL);
    if (note->measure.count) {
        json_t *points = json_array();
        for (uint32_t i = 0; i < note->measure.count; i++)
            json_array_append_new(points, write_point(note->measure.points[i]));
        json_object_set_new(json, "measure",
                            json_pack("{ss so}", "kind", KINDS[note->measure.kind], "points", points));
    }
    json_array_append_new(list_of(file), json);
    return (uint32_t)json_array_size(list_of(file)) - 1;
}

void notes_remove(notes_file *file, uint32_t note) {
    json_array_remove(list_of(file), note);
}

/* Two at one position are one note, of which `to` has the version that counts. */
void notes_join(notes_file *to, const notes_file *from) {
    json_object_update_missing(to->root, from->root);
    const size_t count = json_array_size(list_of(to));
    for (size_t i = 0; i < json_array_size(list_of(from)); i++) {
        json_t *note = json_array_get(list_of(from), i), *position = json_object_get(note, "position");
        size_t same = 0;
        while (same < count &&
               !json_equal(position, json_object_get(json_array_get(list_of(to), same), "position")))
            same++;
        if (same == count)
            json_array_append(list_of(to), note);
    }
}
