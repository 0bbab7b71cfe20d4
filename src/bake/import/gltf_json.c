/* Typed access to a glTF file's JSON, references between its arrays, and its URIs. */
#include "bake/import/files.h"
#include "bake/import/gltf.h"
#include "bake/import/image_search.h"

#include <glib.h>

/* Exporters in JavaScript write null for what is undefined. */
static const json_t *member(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

float weir_gltf_number(gltf_importer *gltf, const json_t *object, const char *key, float fallback) {
    const json_t *value = member(object, key);
    if (value && !json_is_number(value))
        gltf->mistyped = key;
    return value ? (float)json_number_value(value) : fallback;
}

const char *weir_gltf_string(const json_t *object, const char *key, const char *fallback) {
    const char *value = json_string_value(json_object_get(object, key));
    return value ? value : fallback;
}

json_t *weir_gltf_extension(const json_t *object, const char *name) {
    return json_object_get(json_object_get(object, "extensions"), name);
}

bool weir_gltf_numbers(gltf_importer *gltf, const json_t *object, const char *key, double *values, size_t count) {
    const json_t *array = member(object, key);
    for (size_t i = 0; array && i < count; i++) {
        if (json_array_size(array) != count || !json_is_number(json_array_get(array, i)))
            gltf->mistyped = key;
        values[i] = json_number_value(json_array_get(array, i));
    }
    return array != NULL;
}

void weir_gltf_floats(gltf_importer *gltf, const json_t *object, const char *key, float *values, size_t count) {
    double wide[4];
    assert(count <= WEIR_COUNT(wide));
    if (weir_gltf_numbers(gltf, object, key, wide, count))
        for (size_t i = 0; i < count; i++)
            values[i] = (float)wide[i];
}

const char *weir_gltf_name(const gltf_importer *gltf, const json_t *object) {
    return weir_scene_keep_text(gltf->scene, weir_gltf_string(object, "name", ""));
}

const char *weir_gltf_extras(const gltf_importer *gltf, const json_t *object) {
    const json_t *extras = json_object_get(object, "extras");
    char *text = NULL;
    /* The fewest digits that keep every number, so that 0.1 stays 0.1. */
    for (size_t digits = 15; extras && digits <= 17; digits++) {
        size_t flags = JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits);
        size_t size = json_dumpb(extras, NULL, 0, flags);
        text = weir_scene_keep(gltf->scene, size + 1);
        if (!text)
            break;
        json_dumpb(extras, text, size, flags);
        json_t *again = json_loadb(text, size, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        bool same = json_equal(extras, again);
        json_decref(again);
        if (same)
            break;
    }
    return text;
}

size_t weir_gltf_size_of(const json_t *value) {
    double number = json_is_number(value) ? json_number_value(value) : -1;
    return number >= 0 && number < (double)GLTF_INVALID_SIZE && number == floor(number) ? (size_t)number
                                                                                        : GLTF_INVALID_SIZE;
}

size_t weir_gltf_size(const json_t *object, const char *key) {
    const json_t *value = member(object, key);
    return value ? weir_gltf_size_of(value) : 0;
}

json_t *weir_gltf_element(const gltf_importer *gltf, const char *array, size_t index) {
    return json_array_get(json_object_get(gltf->root, array), index);
}

size_t weir_gltf_count(const gltf_importer *gltf, const char *array) {
    return json_array_size(json_object_get(gltf->root, array));
}

weir_status weir_gltf_lacks(const char *array, size_t index, weir_error *error) {
    if (index == GLTF_INVALID_SIZE)
        return WEIR_FAIL(error, WEIR_DAMAGED, "a reference to its %s is missing or is no index", array);
    return WEIR_FAIL(error, WEIR_DAMAGED, "it refers to %s[%zu], which it does not have", array, index);
}

weir_status weir_gltf_follow(const gltf_importer *gltf, const char *array, const json_t *reference,
                             json_t **element, size_t *index, weir_error *error) {
    size_t at = weir_gltf_size_of(reference);
    *element = weir_gltf_element(gltf, array, at);
    if (index)
        *index = at;
    return json_is_object(*element) ? WEIR_OK : weir_gltf_lacks(array, at, error);
}

weir_status weir_gltf_view_of(const gltf_importer *gltf, const json_t *object, gltf_view *view, weir_error *error) {
    size_t index;
    WEIR_TRY(weir_gltf_index(gltf, GLTF_VIEWS, json_object_get(object, "bufferView"), &index, error));
    *view = gltf->views[index];
    return WEIR_OK;
}

/* Some exporters leave out base64's padding, without which the decoder holds back the last bytes. `to` has room for
 * three. */
static size_t finish_base64(uint8_t *to, int state, unsigned saved) {
    size_t letters = (size_t)abs(state);
    return letters < 2 ? 0 : g_base64_decode_step("==", 4 - letters, to, &state, &saved);
}

/* Its text has only base64's letters, and perhaps backslashes before its slashes, which the decoder skips. */
static weir_status stash_payload(gltf_importer *gltf, gltf_payload payload, gltf_view *bytes, weir_error *error) {
    enum { BLOCK_LETTERS = 1 << 20 };
    uint8_t *block = weir_resize(gltf->scene->memory.heap, NULL, 1, BLOCK_LETTERS);
    weir_status status = block ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
    int state = 0;
    unsigned saved = 0;
    for (size_t at = payload.start; status == WEIR_OK && at < payload.end; at += BLOCK_LETTERS) {
        size_t size = g_base64_decode_step(gltf->text->bytes + at, WEIR_MIN(payload.end - at, BLOCK_LETTERS), block,
                                           &state, &saved);
        if (payload.end - at <= BLOCK_LETTERS)
            size += finish_base64(block + size, state, saved);
        status = weir_stash_append(gltf->scene, block, size, error);
        weir_input_release(gltf->text->file);
    }
    weir_free(gltf->scene->memory.heap, block);
    *bytes = (gltf_view){0};
    return status == WEIR_OK ? weir_gltf_end_stash(gltf, bytes, error) : status;
}

static weir_status decode_data_uri(gltf_importer *gltf, const char *uri, gltf_view *bytes, weir_error *error) {
    const char *marker = strstr(uri, ";base64,");
    if (!marker)
        return WEIR_FAIL(error, WEIR_DAMAGED, "a data URI is not in base64");
    const char *text = marker + strlen(";base64,");
    uint64_t number = *text == '*' ? g_ascii_strtoull(text + 1, NULL, 10) : UINT64_MAX;
    if (number < gltf->text->payloads.count) {
        /* Charged, since a file could name one many times. */
        gltf_payload payload = gltf->text->payloads.data[number];
        WEIR_TRY(weir_scene_charge(gltf->scene, payload.end - payload.start, error));
        return stash_payload(gltf, payload, bytes, error);
    }
    size_t length = strlen(text);
    uint8_t *decoded = WEIR_NEW(&gltf->scene->memory, uint8_t, length / 4 * 3 + 3);
    if (!decoded)
        return WEIR_OUT_OF_MEMORY(error);
    int state = 0;
    unsigned saved = 0;
    size_t size = g_base64_decode_step(text, length, decoded, &state, &saved);
    *bytes = (gltf_view){.bytes = decoded, .size = size + finish_base64(decoded + size, state, saved)};
    return WEIR_OK;
}

weir_status weir_gltf_open_uri(gltf_importer *gltf, const char *uri, bool is_image, gltf_view *bytes,
                               const char **path, weir_error *error) {
    *path = NULL;
    if (g_ascii_strncasecmp(uri, "data:", 5) == 0)
        return decode_data_uri(gltf, uri, bytes, error);
    if (g_ascii_strncasecmp(uri, "file:///", 8) == 0)
        uri += strlen("file://");
    if (strstr(uri, "://"))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it refers to a URL, and Weir bakes local files only");
    /* Many exporters do not escape names, so a name that does not unescape is taken as it stands. */
    char *name = g_uri_unescape_string(uri, NULL);
    weir_status status = is_image
                             ? weir_scene_find_image(gltf->scene, gltf->path, "", name ? name : uri, path, error)
                             : weir_scene_find_file(gltf->scene, gltf->path, name ? name : uri, path, error);
    g_free(name);
    return status;
}
