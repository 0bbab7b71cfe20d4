/* Imports OFF, as Geomview's manual describes it: an optional keyword whose prefixes say what a vertex has, the
 * counts, and then a line for each vertex and each face. */
#include "bake/import/formats.h"
#include "bake/import/legacy_material.h"
#include "bake/import/lines.h"
#include "bake/import/polygons.h"
#include "bake/import/spool.h"
#include "bake/import/text.h"
#include "bake/import/truncation.h"

typedef struct off_importer {
    weir_scene *scene;
    const char *path;
    weir_lines lines;
    weir_spool *spool;
    int64_t vertices, faces;
    bool has_uvs, has_normals, has_weights;
    bool has_vertex_colors, has_face_colors;
    bool drops_lines, drops_colors, drops_alpha;
    double white; /* of the vertices' colours, and then of the faces'; 0 until it is known */
    box3 bounds;
} off_importer;

/* The next line that is neither blank nor a comment. */
static weir_status next_record(weir_lines *lines, const char **line, weir_error *error) {
    do
        WEIR_TRY(weir_lines_next(lines, line, error));
    while (*line && text_ends(line));
    return *line ? WEIR_OK
                 : WEIR_FAIL(error, WEIR_TRUNCATED,
                             "truncated: it lacks some of the vertices or faces that it counts");
}

static size_t read_numbers(const char **at, double *numbers, size_t most) {
    size_t count = 0;
    while (count < most && !text_ends(at) && text_number(at, &numbers[count]))
        count++;
    return count;
}

static bool read_integer(const char **at, int64_t *value) {
    return !text_ends(at) && text_integer(at, value) && *value >= 0 && *value <= UINT32_MAX;
}

/* Some files have no space between the keyword and the counts. */
static weir_status read_keyword(off_importer *off, const char **at, weir_error *error) {
    const char *end = *at;
    while (*end && strchr("STCN4n", *end))
        end++;
    if (strncasecmp(end, "OFF", WEIR_MIN(3, strcspn(end, "\n"))) != 0 || *end == '\n') {
        if (text_is_digit(**at) || *end == '\n')
            return WEIR_OK;
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "not an OFF: it starts with neither that word nor its counts");
    }
    size_t length = (size_t)(end - *at);
    off->has_uvs = memchr(*at, 'T', length);
    off->has_normals = memchr(*at, 'N', length);
    off->has_weights = memchr(*at, '4', length);
    bool has_dimension = memchr(*at, 'n', length);
    *at = end + WEIR_MIN(3, strcspn(end, "\n"));
    if (strncasecmp(text_skip_spaces(*at), "BINARY", 6) == 0)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is a binary OFF, and Weir reads only the text form");
    int64_t dimension = 3;
    if (has_dimension && text_ends(at))
        WEIR_TRY(next_record(&off->lines, at, error));
    if (has_dimension && (!read_integer(at, &dimension) || dimension != 3))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "its vertices do not have three dimensions");
    return WEIR_OK;
}

static weir_status read_header(off_importer *off, weir_error *error) {
    const char *at;
    WEIR_TRY(next_record(&off->lines, &at, error));
    WEIR_TRY(read_keyword(off, &at, error));
    int64_t *counts[] = {&off->vertices, &off->faces};
    for (int i = 0; i < 2; i++) {
        if (text_ends(&at))
            WEIR_TRY(next_record(&off->lines, &at, error));
        if (!read_integer(&at, counts[i]))
            return weir_lines_fail(&off->lines, "lacks the counts of vertices and faces", error);
    }
    return WEIR_OK;
}

/* The numbers of a vertex that come before its colour. */
static size_t color_column(const off_importer *off) {
    return 3 + (size_t)off->has_weights + 3 * (size_t)off->has_normals;
}

/* Colours run to 1 or to 255. This looks ahead, from the line at `start`, for a value that fits only one range. */
static weir_status find_white(off_importer *off, size_t start, int64_t records, bool of_faces, weir_error *error) {
    weir_lines ahead = {.heap = off->lines.heap, .file = off->lines.file, .next = start, .released = start};
    weir_vertex_sample sample = {.undecided = true};
    weir_status status = WEIR_OK;
    for (const char *at; sample.undecided && records-- && (status = next_record(&ahead, &at, error)) == WEIR_OK;) {
        int64_t skipped = (int64_t)color_column(off);
        double color[3];
        if (of_faces && !read_integer(&at, &skipped))
            break;
        for (; skipped && !text_ends(&at); skipped--)
            text_word(&at);
        if (read_numbers(&at, color, 3) == 3)
            weir_vertex_sample_color(&sample, VEC3(color));
    }
    weir_free(ahead.heap, ahead.line.data);
    off->white = weir_vertex_sample_white(&sample);
    return status;
}

static uint32_t color_of(off_importer *off, const double *color, size_t count) {
    off->drops_alpha |= count > 3 && color[3] != 1 && color[3] < off->white;
    return weir_color_pack(color, off->white);
}

/* The first vertex decides whether they have colours, as files have those under a plain OFF too. */
static weir_status read_vertex(off_importer *off, int64_t number, weir_error *error) {
    const char *at;
    double values[16] = {0};
    size_t start = off->lines.next, column = color_column(off), uv_count = off->has_uvs ? 2 : 0;
    WEIR_TRY(next_record(&off->lines, &at, error));
    size_t count = read_numbers(&at, values, WEIR_COUNT(values));
    if (count < column + uv_count)
        return weir_lines_fail(&off->lines, "is not a vertex", error);
    size_t color_count = count - column - uv_count;
    if (number == 0) {
        off->has_vertex_colors = color_count >= 3;
        if (off->has_vertex_colors)
            WEIR_TRY(find_white(off, start, off->vertices, false, error));
        uint32_t parts = (off->has_vertex_colors ? WEIR_RECORD_COLOR : 0) | (off->has_uvs ? WEIR_RECORD_UV0 : 0) |
                         (off->has_normals ? WEIR_RECORD_NORMAL : 0);
        weir_spool_begin(off->spool, parts | WEIR_RECORD_DOUBLES,
                         off->has_vertex_colors ? WEIR_CORNERS_PLAIN : WEIR_CORNERS_COLOR);
    }
    weir_attributes attributes = WEIR_NO_ATTRIBUTES;
    vec3 position = off->has_weights ? vec3_scale(VEC3(values), 1 / values[3]) : VEC3(values);
    if (off->has_normals)
        attributes.normal = weir_normal_pack(VEC3(values + column - 3));
    if (off->has_vertex_colors && color_count >= 3)
        attributes.color = color_of(off, values + column, color_count);
    else
        off->drops_colors |= color_count > 0;
    if (off->has_uvs) {
        attributes.uv[0][0] = (float)values[count - 2];
        attributes.uv[0][1] = (float)(1 - values[count - 1]);
    }
    if (vec3_finite(position))
        off->bounds = box3_add(off->bounds, position);
    return weir_spool_vertex(off->spool, position, &attributes, error);
}

static weir_status read_face(off_importer *off, int64_t number, weir_error *error) {
    const char *at;
    size_t start = off->lines.next;
    int64_t count, index;
    WEIR_TRY(next_record(&off->lines, &at, error));
    if (!read_integer(&at, &count))
        return weir_lines_fail(&off->lines, "is not a face", error);
    const char *corners = at;
    for (int64_t c = 0; c < count; c++)
        if (!read_integer(&at, &index) || index >= off->vertices)
            return weir_lines_fail(&off->lines, "lacks a corner, or names no vertex", error);
    double values[4];
    size_t color_count = read_numbers(&at, values, 4);
    uint32_t color = UINT32_MAX;
    if (color_count >= 3 && !off->has_vertex_colors) {
        if (!off->has_face_colors)
            WEIR_TRY(find_white(off, start, off->faces - number, true, error));
        off->has_face_colors = true;
        color = color_of(off, values, color_count);
    } else {
        off->drops_colors |= color_count > 0;
    }
    off->drops_lines |= count < 3;
    weir_spool_triangle triangle = {.colors = {color, color, color}};
    for (int64_t c = 0; c < count && read_integer(&corners, &index); c++) {
        triangle.corners[WEIR_MIN(c, 2)] = (uint32_t)index;
        if (c < 2)
            continue;
        WEIR_TRY(weir_spool_triangle_add(off->spool, &triangle, error));
        triangle.corners[1] = triangle.corners[2];
        triangle.continues = true;
    }
    return WEIR_OK;
}

static void list_dropped(const off_importer *off) {
    const weir_log *log = &off->scene->desc->log;
    weir_warn_if_unterminated(off->scene, off->path, off->lines.file.bytes[off->lines.file.size - 1]);
    if (off->drops_lines)
        weir_log_write(log, "%s: its points and lines are dropped", off->path);
    if (off->drops_alpha)
        weir_log_write(log, "%s: the alpha of its colours is dropped", off->path);
    if (off->drops_colors)
        weir_log_write(log, "%s: its indices into a colour map, and faces' colours beside vertices', are dropped",
                       off->path);
}

static weir_status read_model(off_importer *off, weir_error *error) {
    weir_scene *scene = off->scene;
    WEIR_TRY(read_header(off, error));
    if (!off->vertices)
        return WEIR_OK;
    weir_legacy_material plain = weir_legacy_material_default();
    size_t material = scene->materials.count;
    WEIR_TRY(weir_legacy_material_add(scene, &plain, error));
    for (int64_t v = 0; v < off->vertices; v++)
        WEIR_TRY(read_vertex(off, v, error));
    for (int64_t f = 0; f < off->faces; f++)
        WEIR_TRY(read_face(off, f, error));
    const weir_spooled_mesh *spooled;
    weir_scene_mesh mesh = {.file = off->path};
    WEIR_TRY(weir_spool_end(off->spool, &spooled, error));
    weir_spooled_mesh_attach(spooled, &mesh);
    WEIR_TRY(weir_scene_add_only_mesh(scene, mesh, material, error));
    weir_legacy_materials_finish(scene, material, off->has_vertex_colors || off->has_face_colors,
                                 off->has_vertex_colors);
    weir_scene_guess_up_axis(scene, off->path, off->bounds, WEIR_AXIS_Y);
    list_dropped(off);
    return WEIR_OK;
}

weir_status weir_import_off(weir_scene *scene, const char *path, weir_mapping file, weir_error *error) {
    off_importer off = {.scene = scene, .path = path, .bounds = BOX3_EMPTY};
    WEIR_TRY(weir_lines_begin(scene->memory.heap, file, &off.lines, error));
    off.spool = weir_spool_create(scene);
    weir_status status = off.spool ? read_model(&off, error) : WEIR_OUT_OF_MEMORY(error);
    weir_spool_destroy(off.spool);
    weir_free(scene->memory.heap, off.lines.line.data);
    return status;
}
