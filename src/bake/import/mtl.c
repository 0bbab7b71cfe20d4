/* Opening a library only indexes its "newmtl" lines by name. A definition is parsed when a face uses it. Beside the
 * classic statements, this reads the usual PBR extension (Pr, Pm, Ke, norm and their maps). */
#include "bake/import/mtl.h"

#include "bake/import/files.h"
#include "bake/import/legacy_material.h"

#include <glib.h>
#include <stdio.h>

uint64_t weir_mtl_key(text_span name) {
    /* Unicode normalisation takes quadratic time in a run of accents, so long names are left as they are. */
    enum { MAX_COMPOSED_BYTES = 1024 };
    bool valid = name.length <= MAX_COMPOSED_BYTES && g_utf8_validate(name.start, (gssize)name.length, NULL);
    char *composed = valid ? g_utf8_normalize(name.start, (gssize)name.length, G_NORMALIZE_NFC) : NULL;
    uint64_t key =
        weir_hash_bytes(0, composed ? composed : name.start, composed ? strlen(composed) : name.length).low;
    g_free(composed);
    return key;
}

static weir_status index_library(mtl_libraries *libraries, mtl_definition library, weir_error *error) {
    bool warned = false;
    for (const char *line = library.start; line < library.end; line = text_next_line(line, library.end)) {
        const char *at = line;
        text_span word = text_word(&at);
        if (!warned && !weir_text_is_keyword(word)) {
            weir_log_write(&libraries->scene->desc->log,
                           "%s: lines such as \"%.*s\" are not understood, and are dropped", library.path,
                           text_quoted_length(word), word.start);
            warned = true;
        }
        if (!text_is(word, "newmtl"))
            continue;
        mtl_definition definition = library;
        definition.start = text_next_line(line, library.end);
        if (weir_map_put(libraries->memory.heap, &libraries->by_name, weir_mtl_key(text_rest(at)),
                         (uint32_t)libraries->definitions.count) == WEIR_NONE ||
            !WEIR_PUSH(libraries->memory.heap, &libraries->definitions, definition))
            return WEIR_OUT_OF_MEMORY(error);
    }
    return WEIR_OK;
}

/* `key` is the hash of a statement or the address of a library's bytes. */
static weir_status remember(mtl_libraries *libraries, uint64_t key, bool *seen, weir_error *error) {
    *seen = weir_map_get(&libraries->seen, key) != WEIR_NONE;
    return weir_map_put(libraries->memory.heap, &libraries->seen, key, 0) != WEIR_NONE ? WEIR_OK
                                                                                       : WEIR_OUT_OF_MEMORY(error);
}

static weir_status open_library(mtl_libraries *libraries, text_span name, weir_error *error) {
    char *folder = weir_scope_string(&libraries->memory, name.start, name.length);
    const char *path;
    if (!folder)
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(weir_scene_find_file(libraries->scene, libraries->model, folder, &path, error));
    /* Cuts the copy of the name down to its folder. */
    while (name.length && folder[name.length - 1] != '/' && folder[name.length - 1] != '\\')
        folder[--name.length] = 0;
    weir_mapping file;
    weir_status status = weir_scene_map_file(libraries->scene, path, &file, error);
    if (status == WEIR_TRUNCATED)
        return WEIR_OK; /* it is empty */
    if (status == WEIR_OK)
        status = weir_check_encoding(file, error);
    WEIR_TRY(weir_error_name(error, status, path));
    bool seen;
    WEIR_TRY(remember(libraries, (uintptr_t)file.bytes, &seen, error));
    if (seen)
        return WEIR_OK;
    size_t bom = weir_bom_bytes(file);
    size_t size = file.size - bom;
    char *text = weir_scope_string(&libraries->memory, (const char *)file.bytes + bom, size);
    if (!text)
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < size; i++)
        if (text[i] == '\r')
            text[i] = '\n';
    text[size] = '\n';
    return index_library(libraries, (mtl_definition){path, folder, text, text + size + 1}, error);
}

/* People rename a model and its library together, and the model still has the old name inside. */
static weir_status open_namesake(mtl_libraries *libraries, text_span stated, bool *found, weir_error *error) {
    const char *model = weir_base_name(libraries->model);
    char name[WEIR_PATH_MAX];
    snprintf(name, sizeof name, "%.*s.mtl", (int)(weir_stem_end(model) - model), model);
    weir_error cause;
    weir_status status = open_library(libraries, (text_span){name, strlen(name)}, &cause);
    *found = status == WEIR_OK;
    if (*found)
        weir_log_write(&libraries->scene->desc->log, "%s: taking %s for the library %.*s, which is missing",
                       libraries->model, name, text_quoted_length(stated), stated.start);
    return *found || status == WEIR_NOT_FOUND ? WEIR_OK : weir_error_copy(error, &cause);
}

/* By the specification, spaces separate names. But exporters write one name with spaces, so that is tried first. */
weir_status weir_mtl_open(mtl_libraries *libraries, text_span names, weir_error *error) {
    bool seen;
    WEIR_TRY(remember(libraries, weir_mtl_key(names), &seen, error));
    if (seen || !names.length)
        return WEIR_OK;
    /* No file has a name this long. */
    enum { MAX_ONE_NAME = 255 };
    weir_error cause = {0};
    weir_status status = names.length > MAX_ONE_NAME ? WEIR_NOT_FOUND : open_library(libraries, names, &cause);
    if (status != WEIR_NOT_FOUND)
        return status == WEIR_OK ? WEIR_OK : weir_error_copy(error, &cause);
    bool all_found = true;
    for (const char *at = names.start; at < names.start + names.length;) {
        weir_error failure;
        status = open_library(libraries, text_word(&at), &failure);
        if (status != WEIR_OK && status != WEIR_NOT_FOUND)
            return weir_error_copy(error, &failure);
        if (status != WEIR_OK && cause.status == WEIR_OK)
            cause = failure;
        all_found &= status == WEIR_OK;
    }
    if (!all_found && !libraries->definitions.count)
        WEIR_TRY(open_namesake(libraries, names, &all_found, error));
    if (!all_found)
        weir_log_write(&libraries->scene->desc->log, "%s: %s; its materials become plain grey", libraries->model,
                       cause.message);
    libraries->incomplete |= !all_found;
    return WEIR_OK;
}

static size_t read_numbers(const char **at, double *values, size_t capacity) {
    size_t count = 0;
    for (double value; count < capacity && text_number(at, &value) && isfinite(value);)
        values[count++] = value;
    return count;
}

/* Reads the options that start a map statement, and returns where the file's name starts. */
static const char *read_options(const char *at, weir_legacy_map *map, float *bump_scale) {
    static const char *const with_a_word[] = {"-blendu", "-blendv", "-cc", "-imfchan", "-type", "-colorspace"};
    static const char *const with_numbers[] = {"-t", "-mm", "-boost", "-texres"};
    double scale[3] = {1, 1, 1};
    double offset[3] = {0, 0, 0};
    for (const char *next = at;; at = next) {
        text_span option = text_word(&next);
        double numbers[3];
        if (text_is(option, "-clamp")) {
            weir_wrap wrap = text_is(text_word(&next), "on") ? WEIR_WRAP_CLAMP : WEIR_WRAP_REPEAT;
            map->texture.info.wrap[0] = map->texture.info.wrap[1] = wrap;
        } else if (text_is(option, "-s")) {
            read_numbers(&next, scale, 3);
        } else if (text_is(option, "-o")) {
            read_numbers(&next, offset, 3);
        } else if (text_is(option, "-bm")) {
            *bump_scale = read_numbers(&next, numbers, 1) ? (float)numbers[0] : 1;
        } else if (text_is_any(option, with_a_word, WEIR_COUNT(with_a_word))) {
            text_word(&next);
        } else if (text_is_any(option, with_numbers, WEIR_COUNT(with_numbers))) {
            read_numbers(&next, numbers, 3);
        } else {
            break;
        }
    }
    /* V runs up in OBJ and down in a pack. */
    vec3_store_float((vec3){scale[0], 0, offset[0]}, map->placement.transform[0]);
    vec3_store_float((vec3){0, scale[1], 1 - scale[1] - offset[1]}, map->placement.transform[1]);
    return at;
}

/* An image lies beside its library, or failing that beside the model. */
static weir_status read_map(const mtl_libraries *libraries, const mtl_definition *definition, const char *at,
                            weir_legacy_material *legacy, weir_legacy_map_kind kind, weir_error *error) {
    weir_legacy_map *map = &legacy->maps[kind];
    text_span name = text_rest(read_options(at, map, &legacy->material.normal_scale));
    if (name.length >= 2 && name.start[0] == '"' && name.start[name.length - 1] == '"')
        name = (text_span){name.start + 1, name.length - 2};
    if (!name.length)
        return WEIR_OK;
    char copy[WEIR_PATH_MAX];
    snprintf(copy, sizeof copy, "%.*s", (int)name.length, name.start);
    map->subfolder = definition->folder;
    return weir_legacy_map_open(libraries->scene, libraries->model, copy, map, error);
}

/* The kind of map that a keyword introduces, or -1. */
static int map_named(text_span word) {
    static const struct {
        const char *word;
        weir_legacy_map_kind kind;
    } words[] = {{"map_Kd", WEIR_LEGACY_COLOR},     {"map_d", WEIR_LEGACY_MASK},
                 {"map_Pr", WEIR_LEGACY_ROUGH},     {"map_Pm", WEIR_LEGACY_METAL},
                 {"norm", WEIR_LEGACY_NORMAL},      {"map_Kn", WEIR_LEGACY_NORMAL},
                 {"bump", WEIR_LEGACY_NORMAL},      {"map_bump", WEIR_LEGACY_NORMAL},
                 {"map_ao", WEIR_LEGACY_OCCLUSION}, {"map_Ke", WEIR_LEGACY_EMISSIVE}};
    for (size_t i = 0; i < WEIR_COUNT(words); i++)
        if (text_is(word, words[i].word))
            return (int)words[i].kind;
    return -1;
}

/* Diffuse colour, emission, opacity, transparency, Phong exponent, roughness and metalness. */
enum { KD, KE, D, TR, NS, PR, PM, FACTOR_COUNT };
static const char *const FACTOR_KEYWORDS[FACTOR_COUNT] = {"Kd", "Ke", "d", "Tr", "Ns", "Pr", "Pm"};

typedef struct mtl_factor {
    bool given;
    double values[3];
} mtl_factor;

/* Three numbers, or one that stands for all three. */
static mtl_factor read_factor(const char **at) {
    mtl_factor factor = {0};
    size_t count = read_numbers(at, factor.values, 3);
    if (count == 1)
        factor.values[1] = factor.values[2] = factor.values[0];
    factor.given = (count == 1 || count == 3) && text_ends(at);
    return factor;
}

static void apply_factors(const mtl_factor factors[FACTOR_COUNT], weir_material *material) {
    if (factors[KD].given)
        vec3_store_float(VEC3(factors[KD].values), material->base_color);
    if (factors[KE].given)
        vec3_store_float(VEC3(factors[KE].values), material->emissive);
    if (factors[D].given)
        material->base_color[3] = (float)factors[D].values[0];
    else if (factors[TR].given)
        material->base_color[3] = (float)(1 - factors[TR].values[0]);
    if (factors[PR].given)
        material->roughness = (float)factors[PR].values[0];
    else if (factors[NS].given)
        material->roughness = weir_roughness_of_exponent(factors[NS].values[0]);
    if (factors[PM].given)
        material->metallic = (float)factors[PM].values[0];
}

static bool is_map_statement(text_span word) {
    static const char *const others[] = {"bump", "norm", "disp", "refl", "decal"};
    return (word.length > 4 && g_ascii_strncasecmp(word.start, "map_", 4) == 0) ||
           text_is_any(word, others, WEIR_COUNT(others));
}

static weir_status read_definition(const mtl_libraries *libraries, const mtl_definition *definition,
                                   weir_legacy_material *legacy, weir_error *error) {
    const weir_log *log = &libraries->scene->desc->log;
    const char *name = legacy->material.name;
    mtl_factor factors[FACTOR_COUNT] = {0};
    for (const char *at = definition->start; at < definition->end; at = text_next_line(at, definition->end)) {
        text_span word = text_word(&at);
        if (text_is(word, "newmtl"))
            break;
        if (map_named(word) >= 0 && !libraries->colors_instead)
            WEIR_TRY(read_map(libraries, definition, at, legacy, map_named(word), error));
        else if (is_map_statement(word))
            weir_log_write(log, "%s: the %.*s of material \"%s\" is dropped", definition->path, (int)word.length,
                           word.start, name);
        for (int i = 0; i < FACTOR_COUNT; i++) {
            if (!text_is(word, FACTOR_KEYWORDS[i]))
                continue;
            factors[i] = read_factor(&at);
            if (!factors[i].given)
                weir_log_write(log, "%s: the %s of material \"%s\" is not understood, and is dropped",
                               definition->path, FACTOR_KEYWORDS[i], name);
        }
    }
    apply_factors(factors, &legacy->material);
    return WEIR_OK;
}

weir_status weir_mtl_add_material(mtl_libraries *libraries, const char *name, weir_error *error) {
    weir_legacy_material legacy = weir_legacy_material_default();
    legacy.material.name = name;
    uint32_t number = weir_map_get(&libraries->by_name, weir_mtl_key((text_span){name, strlen(name)}));
    /* Some scanners write one material, and never say to use it. */
    if (number == WEIR_NONE && !*name && libraries->definitions.count == 1)
        number = 0;
    if (number != WEIR_NONE)
        WEIR_TRY(read_definition(libraries, &libraries->definitions.data[number], &legacy, error));
    else if (*name && !libraries->incomplete)
        weir_log_write(&libraries->scene->desc->log, "%s: no library defines material \"%s\", so it is plain grey",
                       libraries->model, name);
    return weir_legacy_material_add(libraries->scene, &legacy, error);
}

void weir_mtl_close(mtl_libraries *libraries) {
    weir_free(libraries->memory.heap, libraries->definitions.data);
    weir_free(libraries->memory.heap, libraries->by_name.cells);
    weir_free(libraries->memory.heap, libraries->seen.cells);
    weir_scope_free(&libraries->memory);
}
