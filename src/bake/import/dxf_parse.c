/* Parses a DXF of text, after Autodesk's DXF Reference. The file is pairs of lines, a group code and a value, and
 * each code 0 starts a record. Surfaces come from 3DFACE, SOLID, MESH, and the POLYLINEs that are meshes. */
#include "bake/import/dxf.h"
#include "bake/import/lines.h"
#include "bake/import/text.h"

#include <stdio.h>

/* Group codes. Y is 10 more than X, and Z 20. */
enum {
    TYPE = 0,
    NAME = 2,
    LAYER = 8,
    POINT = 10,
    SCALE = 41,
    SPACING = 44,
    ANGLE = 50,
    COLOR_INDEX = 62,
    PAPER_SPACE = 67,
    FLAGS = 70,
    INDEX = 71, /* the first of four */
    LIST_ITEM = 90,
    MESH_VERTICES = 92,
    MESH_FACES = 93,
    MESH_EDGES = 94,
    PLAIN_CODES = 100,
    EXTRUSION = 210,
    TRUE_COLOR = 420
};
enum { CLOSED_IN_M = 1, POLYGON_MESH = 16, CLOSED_IN_N = 32, POLYFACE_MESH = 64 }; /* flags of a POLYLINE */
enum { FITTED_VERTEX = 8, MESH_VERTEX = 64 };                                      /* and of a VERTEX */
enum { INDEX_BY_BLOCK = 0, INDEX_BY_LAYER = 256, NAME_BYTES = 256 };

typedef struct dxf_record {
    char type[32], name[NAME_BYTES], layer[NAME_BYTES];
    double values[PLAIN_CODES], extrusion[3];
    int64_t true_color; /* negative if it has none */
    bool has_fourth_point;
    int list; /* of a MESH: the code that began the list being read */
} dxf_record;

typedef struct dxf_parser {
    dxf_drawing *drawing;
    weir_heap *heap;
    weir_lines lines;
    dxf_record record;
    weir_map layer_colors; /* by a hash of the name; without their alpha */
    uint32_t block;        /* the part being defined, or WEIR_NONE */
    bool in_entities;
    bool in_unit; /* the last variable that the header named is the unit */
    /* The surface being read: */
    dxf_record polyline; /* with no flags unless it is a mesh that has not ended */
    WEIR_ARRAY(vec3) points;
    WEIR_ARRAY(dxf_triangle) triangles;
    WEIR_ARRAY(uint32_t) face_list; /* of a MESH: each face's count, and then its corners */
} dxf_parser;

/* Names are the same in either letter case. */
static uint64_t key_of(bool is_block, const char *name) {
    char upper[NAME_BYTES];
    size_t length = 0;
    for (; name[length]; length++)
        upper[length] =
            (char)(name[length] >= 'a' && name[length] <= 'z' ? name[length] - 'a' + 'A' : name[length]);
    return weir_hash_bytes(is_block, upper, length).low;
}

static uint32_t whole(double value) {
    return fabs(value) <= INT32_MAX ? (uint32_t)fabs(value) : 0;
}

static vec3 point_of(const dxf_record *record, int number) {
    const double *values = record->values + POINT + number;
    return (vec3){values[0], values[10], values[20]};
}

/* The AutoCAD Color Index: nine named colours, 24 hues in five shades that are each full and pale, and six greys.
 */
static uint32_t indexed_color(uint32_t index) {
    static const uint32_t named[] = {0xffffff, 0x0000ff, 0x00ffff, 0x00ff00, 0xffff00,
                                     0xff0000, 0xff00ff, 0xffffff, 0x808080, 0xc0c0c0};
    static const uint32_t shades[] = {255, 204, 153, 127, 76}, greys[] = {51, 91, 132, 173, 214, 255};
    if (index < 10)
        return 0xff000000u | named[index];
    if (index >= 250)
        return 0xff000000u | greys[WEIR_MIN(index, 255) - 250] * 0x010101;
    uint32_t color = 0xff000000u;
    for (int channel = 0; channel < 3; channel++) {
        int away = ((int)index / 10 - 1 - 8 * channel + 24) % 24; /* hues from this primary's */
        uint32_t quarters = (uint32_t)WEIR_CLAMP(8 - WEIR_MIN(away, 24 - away), 0, 4);
        color |= shades[index % 10 / 2] * (index % 2 ? 4 + quarters : 2 * quarters) / 8 << 8 * channel;
    }
    return color;
}

static uint32_t stated_color(const dxf_record *record) {
    uint32_t rgb = (uint32_t)record->true_color;
    if (record->true_color >= 0)
        return 0xff000000u | (rgb >> 16 & 0xff) | (rgb & 0xff00) | (rgb & 0xff) << 16;
    return indexed_color(whole(record->values[COLOR_INDEX]));
}

/* In a block, layer 0 stands for the layer of the insertion. */
static uint32_t layer_color(const dxf_parser *parser, const dxf_record *record) {
    if (parser->block != WEIR_NONE && strcmp(record->layer, "0") == 0)
        return DXF_BY_INSERTS_LAYER;
    return weir_map_get(&parser->layer_colors, key_of(false, record->layer)) | 0xff000000u;
}

static bool is_by_layer(const dxf_record *record) {
    return record->true_color < 0 && record->values[COLOR_INDEX] == INDEX_BY_LAYER;
}

static uint32_t color_of(const dxf_parser *parser, const dxf_record *record) {
    if (is_by_layer(record))
        return layer_color(parser, record);
    return record->true_color < 0 && record->values[COLOR_INDEX] == INDEX_BY_BLOCK ? DXF_BY_BLOCK
                                                                                   : stated_color(record);
}

/* From the record's object coordinates, by the reference's "arbitrary axis algorithm". */
static weir_transform object_to_world(const dxf_record *record) {
    vec3 z = VEC3(record->extrusion);
    z = vec3_length(z) > 0 ? vec3_unit(z) : (vec3){0, 0, 1};
    bool is_near_pole = fabs(z.x) < 1.0 / 64 && fabs(z.y) < 1.0 / 64;
    vec3 x = vec3_unit(vec3_cross(is_near_pole ? (vec3){0, 1, 0} : (vec3){0, 0, 1}, z)), y = vec3_cross(z, x);
    return (weir_transform){{{x.x, y.x, z.x, 0}, {x.y, y.y, z.y, 0}, {x.z, y.z, z.z, 0}}};
}

/* WEIR_NONE when out of memory. */
static uint32_t find_part(dxf_parser *parser, bool is_block, const char *name) {
    dxf_drawing *drawing = parser->drawing;
    uint32_t number =
        weir_map_put(parser->heap, &drawing->part_numbers, key_of(is_block, name), (uint32_t)drawing->parts.count);
    if (number != drawing->parts.count)
        return number;
    dxf_part part = {.name = weir_scene_keep_text(drawing->scene, name), .is_block = is_block};
    return WEIR_PUSH(parser->heap, &drawing->parts, part) ? number : WEIR_NONE;
}

/* NULL when out of memory. */
static dxf_part *part_of(dxf_parser *parser, const dxf_record *record) {
    uint32_t number = parser->block != WEIR_NONE ? parser->block : find_part(parser, false, record->layer);
    return number == WEIR_NONE ? NULL : &parser->drawing->parts.data[number];
}

static weir_status add_polygon(dxf_parser *parser, const uint32_t *corners, size_t count, uint32_t color,
                               weir_error *error) {
    parser->drawing->drops_lines |= count < 3;
    for (size_t c = 2; c < count; c++)
        if (!WEIR_PUSH(parser->heap, &parser->triangles,
                       (dxf_triangle){{corners[0], corners[c - 1], corners[c]}, color, c > 2}))
            return WEIR_OUT_OF_MEMORY(error);
    return WEIR_OK;
}

/* Moves the points and triangles that were gathered to the record's part. */
static weir_status end_surface(dxf_parser *parser, const dxf_record *record, weir_error *error) {
    dxf_part *part = part_of(parser, record);
    if (!part || !WEIR_RESERVE(parser->heap, &part->vertices, parser->points.count) ||
        !WEIR_RESERVE(parser->heap, &part->triangles, parser->triangles.count))
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(weir_check_index_range(part->vertices.count + parser->points.count, error));
    WEIR_EACH (dxf_triangle, triangle, &parser->triangles) {
        for (int c = 0; c < 3; c++) {
            if (triangle->corners[c] >= parser->points.count)
                return WEIR_FAIL(error, WEIR_DAMAGED,
                                 "a face of the %s that ends at line %" PRIu64 " names no vertex", record->type,
                                 parser->lines.number);
            triangle->corners[c] += (uint32_t)part->vertices.count;
        }
        part->inherits |= triangle->color <= DXF_BY_INSERTS_LAYER;
        part->triangles.data[part->triangles.count++] = *triangle;
    }
    WEIR_EACH (vec3, point, &parser->points)
        part->vertices.data[part->vertices.count++] = *point;
    return WEIR_OK;
}

static void begin_surface(dxf_parser *parser) {
    parser->points.count = parser->triangles.count = parser->face_list.count = 0;
}

/* A SOLID is flat, and its corners zigzag. Either kind repeats a corner to be a triangle. */
static weir_status take_face(dxf_parser *parser, bool is_solid, weir_error *error) {
    static const uint32_t corners[] = {0, 1, 2, 3}, zigzag[] = {0, 1, 3, 2};
    const dxf_record *record = &parser->record;
    weir_transform to_world = object_to_world(record);
    size_t count = record->has_fourth_point && vec3_distance(point_of(record, 2), point_of(record, 3)) > 0 ? 4 : 3;
    begin_surface(parser);
    for (int c = 0; c < (int)count; c++)
        if (!WEIR_PUSH(parser->heap, &parser->points,
                       is_solid ? transform_point(&to_world, point_of(record, c)) : point_of(record, c)))
            return WEIR_OUT_OF_MEMORY(error);
    if (count == 4 && !is_solid && vec3_distance(point_of(record, 0), point_of(record, 3)) == 0)
        count = 3;
    WEIR_TRY(
        add_polygon(parser, is_solid && count == 4 ? zigzag : corners, count, color_of(parser, record), error));
    return end_surface(parser, record, error);
}

static weir_status take_mesh(dxf_parser *parser, weir_error *error) {
    const uint32_t *list = parser->face_list.data;
    for (size_t at = 0; at < parser->face_list.count; at += 1 + (size_t)list[at]) {
        if (list[at] >= parser->face_list.count - at)
            return weir_lines_fail(&parser->lines, "ends a MESH inside a face", error);
        WEIR_TRY(add_polygon(parser, list + at + 1, list[at], color_of(parser, &parser->record), error));
    }
    return end_surface(parser, &parser->record, error);
}

/* A polyface mesh's faces are VERTEX records too. They count from 1, and a negative number only hides an edge. */
static weir_status take_vertex(dxf_parser *parser, weir_error *error) {
    const dxf_record *record = &parser->record;
    uint32_t flags = whole(record->values[FLAGS]), corners[4], count = 0;
    if (flags & FITTED_VERTEX)
        return WEIR_OK;
    if (flags & MESH_VERTEX || !record->values[INDEX])
        return WEIR_PUSH(parser->heap, &parser->points, point_of(record, 0)) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
    for (int c = 0; c < 4 && whole(record->values[INDEX + c]); c++)
        if (!count || corners[count - 1] != whole(record->values[INDEX + c]) - 1)
            corners[count++] = whole(record->values[INDEX + c]) - 1;
    return add_polygon(parser, corners, count, color_of(parser, is_by_layer(record) ? &parser->polyline : record),
                       error);
}

/* A polygon mesh is a grid of M by N vertices. */
static weir_status end_polyline(dxf_parser *parser, weir_error *error) {
    dxf_record *polyline = &parser->polyline;
    uint32_t flags = whole(polyline->values[FLAGS]), color = color_of(parser, polyline);
    uint32_t m = whole(polyline->values[INDEX]), n = whole(polyline->values[INDEX + 1]);
    polyline->values[FLAGS] = 0;
    if (flags & POLYFACE_MESH || !m || !n)
        return end_surface(parser, polyline, error);
    if ((uint64_t)m * n > parser->points.count)
        return weir_lines_fail(&parser->lines, "ends a polygon mesh that lacks vertices", error);
    for (uint32_t i = 0; i < m - !(flags & CLOSED_IN_M); i++) {
        for (uint32_t j = 0; j < n - !(flags & CLOSED_IN_N); j++) {
            uint32_t row = i * n, next_row = (i + 1) % m * n, next = (j + 1) % n;
            WEIR_TRY(add_polygon(parser, (uint32_t[]){row + j, next_row + j, next_row + next, row + next}, 4, color,
                                 error));
        }
    }
    return end_surface(parser, polyline, error);
}

static weir_status take_insert(dxf_parser *parser, weir_error *error) {
    const dxf_record *record = &parser->record;
    const double *values = record->values;
    double radians = values[ANGLE] * (M_PI / 180), sine = sin(radians), cosine = cos(radians);
    if (fmod(values[ANGLE], 90) == 0) {
        sine = round(sine);
        cosine = round(cosine);
    }
    vec3 at = point_of(record, 0);
    weir_transform to_world = object_to_world(record);
    weir_transform turn = {{{cosine, -sine, 0, at.x}, {sine, cosine, 0, at.y}, {0, 0, 1, at.z}}};
    dxf_insert insert = {.block = key_of(true, record->name),
                         .placement = transform_multiply(&to_world, &turn),
                         .scale = VEC3(values + SCALE),
                         .columns = WEIR_MAX(whole(values[FLAGS]), 1),
                         .rows = WEIR_MAX(whole(values[INDEX]), 1),
                         .spacing = {values[SPACING], values[SPACING + 1]},
                         .color = color_of(parser, record),
                         .layer_color = layer_color(parser, record)};
    dxf_part *part = part_of(parser, record);
    return part && WEIR_PUSH(parser->heap, &part->inserts, insert) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

static void note_dropped(dxf_drawing *drawing, text_span type) {
    static const char *const lines[] = {"LINE",   "3DLINE",  "POINT",  "POLYLINE", "LWPOLYLINE", "ARC",
                                        "CIRCLE", "ELLIPSE", "SPLINE", "VERTEX",   "RAY",        "XLINE"};
    static const char *const solids[] = {"3DSOLID", "BODY", "REGION"};
    if (text_is_any(type, lines, WEIR_COUNT(lines))) {
        drawing->drops_lines = true;
        return;
    }
    drawing->has_solids |= text_is_any(type, solids, WEIR_COUNT(solids)) || strstr(type.start, "SURFACE");
    char entry[48];
    size_t used = strlen(drawing->dropped), length = (size_t)snprintf(entry, sizeof entry, ", %s", type.start);
    for (const char *at = drawing->dropped; (at = strstr(at, entry)) != NULL; at++)
        if (!at[length] || at[length] == ',')
            return;
    if (!text_is(type, "SEQEND") && used + length < sizeof drawing->dropped)
        memcpy(drawing->dropped + used, entry, length + 1);
}

static bool in_polyline(const dxf_parser *parser) {
    return whole(parser->polyline.values[FLAGS]) & (POLYGON_MESH | POLYFACE_MESH);
}

static weir_status take_entity(dxf_parser *parser, text_span type, weir_error *error) {
    const dxf_record *record = &parser->record;
    if (in_polyline(parser))
        return take_vertex(parser, error);
    if (record->values[PAPER_SPACE] == 1) {
        note_dropped(parser->drawing, (text_span){"paper space", strlen("paper space")});
        return WEIR_OK;
    }
    if (text_is(type, "3DFACE") || text_is(type, "SOLID") || text_is(type, "TRACE"))
        return take_face(parser, !text_is(type, "3DFACE"), error);
    if (text_is(type, "MESH"))
        return take_mesh(parser, error);
    if (text_is(type, "INSERT"))
        return take_insert(parser, error);
    if (text_is(type, "POLYLINE"))
        parser->polyline = *record;
    if (in_polyline(parser))
        begin_surface(parser);
    else
        note_dropped(parser->drawing, type);
    return WEIR_OK;
}

static weir_status end_record(dxf_parser *parser, weir_error *error) {
    const dxf_record *record = &parser->record;
    text_span type = {record->type, strlen(record->type)};
    if (text_is(type, "SECTION") || text_is(type, "ENDSEC") || text_is(type, "ENDBLK")) {
        parser->in_entities = text_is(type, "SECTION") && strcasecmp(record->name, "ENTITIES") == 0;
        parser->block = WEIR_NONE;
    } else if (text_is(type, "LAYER")) {
        uint32_t color = stated_color(record) & 0xffffff;
        if (weir_map_put(parser->heap, &parser->layer_colors, key_of(false, record->name), color) == WEIR_NONE)
            return WEIR_OUT_OF_MEMORY(error);
    } else if (text_is(type, "BLOCK")) {
        parser->block = find_part(parser, true, record->name);
        if (parser->block == WEIR_NONE)
            return WEIR_OUT_OF_MEMORY(error);
        parser->drawing->parts.data[parser->block].base = point_of(record, 0);
    } else if (parser->in_entities || parser->block != WEIR_NONE) {
        return take_entity(parser, type, error);
    }
    return WEIR_OK;
}

static void copy_value(char *to, size_t room, const char *line) {
    text_span value = text_rest(line);
    size_t length = WEIR_MIN(value.length, room - 1);
    memcpy(to, value.start, length);
    to[length] = 0;
}

static weir_status begin_record(dxf_parser *parser, const char *line, weir_error *error) {
    dxf_record *record = &parser->record;
    *record = (dxf_record){.layer = "0", .extrusion = {0, 0, 1}, .true_color = -1};
    record->values[SCALE] = record->values[SCALE + 1] = record->values[SCALE + 2] = 1;
    record->values[COLOR_INDEX] = INDEX_BY_LAYER;
    copy_value(record->type, sizeof record->type, line);
    if (in_polyline(parser) && strcasecmp(record->type, "VERTEX") != 0)
        WEIR_TRY(end_polyline(parser, error));
    if (strcasecmp(record->type, "MESH") == 0) {
        begin_surface(parser);
        record->list = LIST_ITEM;
    }
    return WEIR_OK;
}

/* After its faces, a MESH uses the same codes for edges and for properties of single faces. False when out of
 * memory. */
static bool take_list_value(dxf_parser *parser, int64_t code, double value) {
    dxf_record *record = &parser->record;
    if (code >= MESH_VERTICES && code <= MESH_EDGES && code > record->list)
        record->list = (int)code;
    else if (record->list == MESH_VERTICES && code == POINT)
        return WEIR_PUSH(parser->heap, &parser->points, (vec3){value, 0, 0});
    else if (record->list == MESH_VERTICES && code == POINT + 10 && parser->points.count)
        parser->points.data[parser->points.count - 1].y = value;
    else if (record->list == MESH_VERTICES && code == POINT + 20 && parser->points.count)
        parser->points.data[parser->points.count - 1].z = value;
    else if (record->list == MESH_FACES && code == LIST_ITEM &&
             parser->face_list.count < whole(record->values[MESH_FACES]))
        return WEIR_PUSH(parser->heap, &parser->face_list, whole(value));
    return true;
}

static weir_status take_value(dxf_parser *parser, int64_t code, const char *line, weir_error *error) {
    dxf_record *record = &parser->record;
    bool is_extrusion = code == EXTRUSION || code == EXTRUSION + 10 || code == EXTRUSION + 20;
    double value = 0;
    enum { VARIABLE = 9 };
    bool is_unit = parser->in_unit && code == FLAGS;
    parser->in_unit = code == VARIABLE && text_is(text_rest(line), "$INSUNITS");
    if (code == NAME || code == LAYER)
        copy_value(code == NAME ? record->name : record->layer, NAME_BYTES, line);
    if (!is_extrusion && code != TRUE_COLOR && (code < POINT || code >= PLAIN_CODES))
        return WEIR_OK;
    bool is_geometry = parser->in_entities || parser->block != WEIR_NONE;
    if (!text_ends(&line) && !text_number(&line, &value) && is_geometry)
        return weir_lines_fail(&parser->lines, "is not a number", error);
    if (is_unit)
        parser->drawing->unit = whole(value);
    if (record->list && !take_list_value(parser, code, value))
        return WEIR_OUT_OF_MEMORY(error);
    if (is_extrusion)
        record->extrusion[(code - EXTRUSION) / 10] = value;
    else if (code == TRUE_COLOR)
        record->true_color = fabs(value) <= UINT32_MAX ? (int64_t)value & 0xffffff : -1;
    else if (record->list != MESH_EDGES)
        record->values[code] = value;
    record->has_fourth_point |= code == POINT + 3;
    return WEIR_OK;
}

static weir_status parse_pairs(dxf_parser *parser, weir_error *error) {
    while (strcasecmp(parser->record.type, "EOF") != 0) {
        const char *line;
        int64_t code = 0;
        do
            WEIR_TRY(weir_lines_next(&parser->lines, &line, error));
        while (line && *(line = text_skip_spaces(line)) == '\n');
        if (line && (!text_integer(&line, &code) || !text_ends(&line)))
            return weir_lines_fail(&parser->lines, "is not a group code of DXF", error);
        WEIR_TRY(weir_lines_next(&parser->lines, &line, error));
        if (!line)
            return WEIR_FAIL(error, WEIR_TRUNCATED, "truncated: it lacks the \"EOF\" that ends a DXF of text");
        if (code == TYPE)
            WEIR_TRY(end_record(parser, error));
        WEIR_TRY(code == TYPE ? begin_record(parser, line, error) : take_value(parser, code, line, error));
    }
    return WEIR_OK;
}

weir_status weir_dxf_parse(dxf_drawing *drawing, weir_mapping file, weir_error *error) {
    dxf_parser parser = {.drawing = drawing, .heap = drawing->scene->memory.heap, .block = WEIR_NONE};
    WEIR_TRY(weir_lines_begin(parser.heap, file, &parser.lines, error));
    weir_status status = parse_pairs(&parser, error);
    weir_free(parser.heap, parser.lines.line.data);
    weir_free(parser.heap, parser.layer_colors.cells);
    weir_free(parser.heap, parser.points.data);
    weir_free(parser.heap, parser.triangles.data);
    weir_free(parser.heap, parser.face_list.data);
    return status;
}
