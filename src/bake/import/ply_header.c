/* Parses a PLY header: the format, the elements and their properties, and MeshLab's "comment TextureFile" lines. */
#include "bake/import/legacy_material.h"
#include "bake/import/ply.h"
#include "bake/import/text.h"

#include <stdio.h>

static ply_type type_named(text_span word) {
    static const char *const names[][2] = {{"char", "int8"},     {"uchar", "uint8"},   {"short", "int16"},
                                           {"ushort", "uint16"}, {"int", "int32"},     {"uint", "uint32"},
                                           {"float", "float32"}, {"double", "float64"}};
    ply_type type = 0;
    while (type < PLY_NO_TYPE && !text_is(word, names[type][0]) && !text_is(word, names[type][1]))
        type++;
    return type;
}

static ply_role role_named(text_span word, bool list) {
    static const char *const names[][4] = {[PLY_X] = {"x"},
                                           [PLY_Y] = {"y"},
                                           [PLY_Z] = {"z"},
                                           [PLY_NX] = {"nx", "normal_x"},
                                           [PLY_NY] = {"ny", "normal_y"},
                                           [PLY_NZ] = {"nz", "normal_z"},
                                           [PLY_RED] = {"red", "r", "diffuse_red"},
                                           [PLY_GREEN] = {"green", "g", "diffuse_green"},
                                           [PLY_BLUE] = {"blue", "b", "diffuse_blue"},
                                           [PLY_ALPHA] = {"alpha", "a", "diffuse_alpha"},
                                           [PLY_U] = {"s", "u", "texture_u", "texture_s"},
                                           [PLY_V] = {"t", "v", "texture_v", "texture_t"},
                                           [PLY_TEXTURE] = {"texnumber"},
                                           [PLY_CORNERS] = {"vertex_indices", "vertex_index"},
                                           [PLY_CORNER_UVS] = {"texcoord"}};
    size_t first = list ? PLY_VALUES : 0;
    size_t end = list ? WEIR_COUNT(names) : PLY_VALUES;
    for (size_t role = first; role < end; role++)
        for (size_t i = 0; i < 4 && names[role][i]; i++)
            if (text_is(word, names[role][i]))
                return role;
    return PLY_UNUSED;
}

/* "TYPE NAME" or "list COUNT_TYPE TYPE NAME". Of two properties with one role, the first is used. */
static bool read_property(ply_element *element, const char *at) {
    text_span word = text_word(&at);
    bool list = text_is(word, "list");
    ply_property property = {.count_type = list ? type_named(text_word(&at)) : PLY_NO_TYPE};
    property.type = type_named(list ? text_word(&at) : word);
    text_span name = text_word(&at);
    /* A much copied example of the format has "property red uchar". */
    if (!list && property.type == PLY_NO_TYPE) {
        property.type = type_named(name);
        name = word;
    }
    property.role = role_named(name, list);
    snprintf(property.name, sizeof property.name, "%.*s", (int)name.length, name.start);
    if (ply_has(element, property.role, 1))
        property.role = PLY_UNUSED;
    if (property.role == PLY_RED && property.type < PLY_F32)
        element->white = property.type == PLY_U16 ? 65535 : 255;
    if (property.role == PLY_ALPHA)
        element->alpha = &element->properties[element->property_count];
    element->roles |= 1u << property.role;
    element->properties[element->property_count++] = property;
    return property.type != PLY_NO_TYPE && (!list || property.count_type < PLY_F32);
}

static bool read_element(ply_importer *ply, const char *at) {
    text_span name = text_word(&at);
    int64_t count;
    at = text_skip_spaces(at);
    if (!text_integer(&at, &count) || count < 0 || !text_ends(&at))
        return false;
    ply_element *element = &ply->elements[ply->element_count++];
    *element = (ply_element){.count = (uint64_t)count, .properties = ply->properties + ply->property_count};
    snprintf(element->name, sizeof element->name, "%.*s", (int)name.length, name.start);
    bool is_strips = text_is(name, "tristrips");
    if (!ply->vertices && text_is(name, "vertex")) {
        ply->vertices = element;
    } else if (!ply->faces && count && (is_strips || text_is(name, "face"))) {
        ply->faces = element;
        ply->has_strips = is_strips;
    }
    return true;
}

/* The names that "comment TextureFile" gives. */
typedef WEIR_ARRAY(const char *) name_array;

static weir_status note_texture(weir_scene *scene, text_span name, name_array *textures, weir_error *error) {
    const char *copy = weir_scope_string(&scene->memory, name.start, name.length);
    return copy && WEIR_PUSH(scene->memory.heap, textures, copy) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

/* `line` ends in a line feed. */
static weir_status read_line(ply_importer *ply, const char *line, name_array *textures, bool *has_format,
                             bool *ended, weir_error *error) {
    const char *at = line;
    text_span word = text_word(&at);
    bool valid = weir_text_is_keyword(word);
    if (text_is(word, "format")) {
        text_span format = text_word(&at);
        ply->file.text = text_is(format, "ascii");
        ply->big_endian = text_is(format, "binary_big_endian");
        valid = ply->file.text || ply->big_endian || text_is(format, "binary_little_endian");
        *has_format = valid;
    } else if (text_is(word, "element")) {
        if (ply->element_count == PLY_MAX_ELEMENTS)
            return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it has more than %d kinds of element", PLY_MAX_ELEMENTS);
        valid = read_element(ply, at);
    } else if (text_is(word, "property")) {
        if (ply->property_count == PLY_MAX_PROPERTIES)
            return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it has more than %d properties", PLY_MAX_PROPERTIES);
        valid = ply->element_count && read_property(&ply->elements[ply->element_count - 1], at);
        ply->property_count++;
    } else if (text_is(word, "comment") && text_is(text_word(&at), "TextureFile")) {
        return note_texture(ply->file.scene, text_rest(at), textures, error);
    }
    *ended = text_is(word, "end_header");
    if (valid)
        return WEIR_OK;
    text_span whole = text_rest(line);
    return WEIR_FAIL(error, WEIR_DAMAGED, "a line of its header is not understood: \"%.*s\"",
                     text_quoted_length(whole), whole.start);
}

/* Binary data may start with either byte of CR LF, so the first line decides which ends the header's lines. */
static char line_terminator(weir_mapping mapping, size_t start) {
    size_t end = start + strlen("ply");
    bool lone_return = end + 1 < mapping.size && mapping.bytes[end] == '\r' && mapping.bytes[end + 1] != '\n' &&
                       mapping.bytes[end + 1] != '\r';
    return lone_return ? '\r' : '\n';
}

static weir_status read_lines(ply_importer *ply, name_array *textures, weir_error *error) {
    weir_mapping mapping = ply->file.mapping;
    size_t at = ply->file.next;
    char terminator = line_terminator(mapping, at);
    bool has_format = false;
    for (bool ended = false; !ended;) {
        const uint8_t *end = memchr(mapping.bytes + at, terminator, mapping.size - at);
        if (!end)
            return WEIR_FAIL(error, WEIR_TRUNCATED, "truncated: its header has no end");
        char line[WEIR_PATH_MAX];
        size_t length = WEIR_MIN((size_t)(end - mapping.bytes) - at, sizeof line - 1);
        memcpy(line, mapping.bytes + at, length);
        line[length] = '\n';
        at = (size_t)(end - mapping.bytes) + 1;
        WEIR_TRY(read_line(ply, line, textures, &has_format, &ended, error));
    }
    ply->file.next = at;
    return has_format ? WEIR_OK : WEIR_FAIL(error, WEIR_DAMAGED, "its header lacks a format");
}

/* What the header describes */

static bool has_property(const ply_element *element, const char *name) {
    for (size_t i = 0; element && i < element->property_count; i++)
        if (strcmp(element->properties[i].name, name) == 0)
            return true;
    return false;
}

static bool has_element(const ply_importer *ply, const char *name) {
    for (size_t i = 0; i < ply->element_count; i++)
        if (ply->elements[i].count && strcmp(ply->elements[i].name, name) == 0)
            return true;
    return false;
}

/* What a file without faces is. */
static const char *other_content(const ply_importer *ply) {
    bool has_gaussians = has_property(ply->vertices, "scale_0") && has_property(ply->vertices, "rot_0");
    if (has_gaussians || has_property(ply->vertices, "packed_rotation"))
        return "a set of Gaussian splats";
    if (has_element(ply, "range_grid"))
        return "a range scan";
    return has_element(ply, "edge") ? "a set of lines" : "a point cloud";
}

static weir_status check_elements(const ply_importer *ply, weir_error *error) {
    if (ply->vertices && !ply->vertices->count)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is empty: its header counts no vertices");
    bool has_positions = ply->vertices && ply_has(ply->vertices, PLY_X, 3);
    if (!ply->faces && (has_positions || has_property(ply->vertices, "packed_position")))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is %s, with no faces, and Weir bakes only meshes",
                         other_content(ply));
    if (!has_positions)
        return WEIR_FAIL(error, WEIR_DAMAGED, "its header lacks vertices with x, y and z");
    if (!ply_has(ply->faces, PLY_CORNERS, 1))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "its faces have no list named vertex_indices");
    return WEIR_OK;
}

/* Without UVs a texture could only hide the colours. */
static weir_status add_textures(ply_importer *ply, const name_array *names, weir_error *error) {
    weir_scene *scene = ply->file.scene;
    bool has_uvs = ply_has(ply->vertices, PLY_U, 2) || ply_has(ply->faces, PLY_CORNER_UVS, 1);
    bool any_found = false;
    WEIR_EACH (const char *const, name, names) {
        if (ply->colored && !has_uvs) {
            weir_log_write(&scene->desc->log, "%s: the texture %s is dropped, as it has no UVs", ply->file.path,
                           *name);
            continue;
        }
        weir_legacy_material legacy = weir_legacy_material_default();
        weir_legacy_map *map = &legacy.maps[WEIR_LEGACY_COLOR];
        WEIR_TRY(weir_legacy_map_open(scene, ply->file.path, *name, map, error));
        legacy.material.name = map->texture.info.name;
        any_found |= !map->is_missing;
        ply->texture_count++;
        WEIR_TRY(weir_legacy_material_add(scene, &legacy, error));
    }
    /* See weir_material_hides_colors. */
    if (any_found)
        ply->colored = NULL;
    return WEIR_OK;
}

static bool is_kept(const ply_importer *ply, const ply_element *element, ply_role role) {
    if (role >= PLY_RED && role <= PLY_ALPHA)
        return element == ply->colored;
    if (element == ply->faces)
        return role == PLY_CORNERS || role == PLY_TEXTURE || (role == PLY_CORNER_UVS && !ply->has_strips);
    if (role >= PLY_NX && role <= PLY_NZ)
        return ply_has(element, PLY_NX, 3);
    return role <= PLY_Z || ((role == PLY_U || role == PLY_V) && ply_has(element, PLY_U, 2));
}

/* Takes the roles from the properties that are not kept, and lists those, as many to a notice as fit. */
static void drop_properties(const ply_importer *ply, ply_element *element) {
    enum { LIST_BYTES = 200 };
    char list[LIST_BYTES + sizeof element->properties->name + 2];
    size_t length = 0;
    for (size_t i = 0; i < element->property_count; i++) {
        ply_property *property = &element->properties[i];
        if (!is_kept(ply, element, property->role)) {
            length +=
                (size_t)snprintf(list + length, sizeof list - length, "%s%s", length ? ", " : "", property->name);
            element->roles &= ~(1u << property->role);
            property->role = PLY_UNUSED;
        }
        if (length >= LIST_BYTES || (length && i + 1 == element->property_count)) {
            weir_log_write(&ply->file.scene->desc->log,
                           "%s: these properties of its element \"%s\" are dropped: %s", ply->file.path,
                           element->name, list);
            length = 0;
        }
    }
    if (!ply_has(element, PLY_ALPHA, 1))
        element->alpha = NULL;
}

weir_status weir_ply_read_header(ply_importer *ply, weir_error *error) {
    name_array textures = {0};
    weir_status status = read_lines(ply, &textures, error);
    if (status == WEIR_OK)
        status = check_elements(ply, error);
    if (status == WEIR_OK && ply_has(ply->faces, PLY_RED, 3))
        ply->colored = ply->faces;
    if (status == WEIR_OK && ply_has(ply->vertices, PLY_RED, 3))
        ply->colored = ply->vertices;
    if (status == WEIR_OK)
        status = add_textures(ply, &textures, error);
    weir_free(ply->file.scene->memory.heap, textures.data);
    WEIR_TRY(status);
    for (ply_element *element = ply->elements; element < ply->elements + ply->element_count; element++) {
        if (element == ply->vertices || element == ply->faces)
            drop_properties(ply, element);
        else if (element->count)
            weir_log_write(&ply->file.scene->desc->log, "%s: its element \"%s\" is dropped", ply->file.path,
                           element->name);
    }
    return WEIR_OK;
}
