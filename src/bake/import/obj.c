/* Imports Wavefront OBJ, in the two passes of chunks.h. A file becomes one mesh, so that no crack can open between
 * its groups or materials, except for the groups that must stay separate. */
#include "bake/import/chunks.h"
#include "bake/import/formats.h"
#include "bake/import/legacy_material.h"
#include "bake/import/mtl.h"
#include "bake/import/obj_groups.h"
#include "bake/import/polygons.h"

/* "v", "vt", "vn", "f" and the rest. The first three are in the order of a corner's numbers. */
typedef enum line_kind { POSITION, UV, NORMAL, FACE, OTHER } line_kind;

/* A chunk's `before` holds the counts by line_kind, and then the smoothing group. */
enum { SMOOTHING = FACE + 1 };

/* The triangles from `first` on use one material. */
typedef struct material_run {
    uint64_t first;
    uint32_t material;
} material_run;

typedef struct obj_importer {
    weir_chunked_file file;
    uint64_t counts[4]; /* by line_kind, with triangles counted for FACE */
    uint64_t faces;
    weir_vertex_sample sample;
    bool colored, has_extra_numbers, has_polypaint;
    uint32_t smoothing;  /* what the latest "s" line gives corners for a normal; 0 before the first */
    bool has_bare_faces; /* some have no normals */
    bool names_uvs;      /* some face does */
    material_run *runs;
    size_t run_count;
    bool *hides_colors; /* by material; NULL unless it has colours */
    obj_groups groups;
} obj_importer;

/* Moves `*at` past the keyword, unless the line is of another kind. */
static line_kind kind_of(const char **at) {
    const char *c = text_skip_spaces(*at);
    *at = c;
    if (c[0] == '\n' || c[1] == '\n')
        return OTHER;
    line_kind kind = OTHER;
    if (text_is_space(c[1])) {
        if (c[0] == 'v')
            kind = POSITION;
        else if (c[0] == 'f')
            kind = FACE;
    } else if (c[0] == 'v' && text_is_space(c[2])) {
        if (c[1] == 't')
            kind = UV;
        else if (c[1] == 'n')
            kind = NORMAL;
    }
    if (kind != OTHER)
        *at += 2;
    return kind;
}

/* Returns how many there are, or 0 if anything else is on the line. */
static inline size_t read_numbers(const char **at, double *values, size_t capacity) {
    size_t count = 0;
    for (double unwanted; !text_ends(at); count++)
        if (!text_number(at, count < capacity ? &values[count] : &unwanted))
            return 0;
    return count;
}

/* What follows "s": a group's number, or "off". Any other word is a group too. */
static uint32_t read_smoothing(const char *at) {
    enum { GROUPS = 1 << 30 };
    text_span word = text_word(&at);
    if (!word.length || text_is(word, "off") || text_is(word, "0"))
        return WEIR_SMOOTHING_OFF;
    return WEIR_SMOOTHING_OFF + 1 + (uint32_t)(weir_hash_bytes(0, word.start, word.length).low % GROUPS);
}

/* Notes which numbers a face's first corner has. */
static void sample_face(obj_importer *obj, const char *at) {
    text_span corner = text_word(&at);
    int slashes = 0;
    for (size_t i = 0; i + 1 < corner.length; i++) {
        slashes += corner.start[i] == '/';
        obj->names_uvs |= slashes == 1 && corner.start[i + 1] != '/';
    }
    obj->has_bare_faces |= slashes != 2;
}

/* The state of the counting pass. */
typedef struct obj_counter {
    obj_importer *obj;
    mtl_libraries libraries;
    WEIR_ARRAY(material_run) runs;
    WEIR_ARRAY(const char *) names; /* of the materials that some face uses */
    weir_map numbers;               /* into `names` */
    const char *pending;            /* the material of the next face, if it starts a run */
    uint64_t objects;
    uint64_t dropped; /* points, lines and curves */
    bool warned;      /* of an unknown statement */
    bool separates;   /* some groups may have to stay separate */
} obj_counter;

static weir_status start_run(obj_counter *counter, weir_error *error) {
    weir_scope *memory = &counter->obj->file.scene->memory;
    text_span name = {counter->pending, strlen(counter->pending)};
    uint32_t number =
        weir_map_put(memory->heap, &counter->numbers, weir_mtl_key(name), (uint32_t)counter->names.count);
    counter->pending = NULL;
    if (number == WEIR_NONE)
        return WEIR_OUT_OF_MEMORY(error);
    if (number == counter->names.count &&
        !WEIR_PUSH(memory->heap, &counter->names, weir_scope_string(memory, name.start, name.length)))
        return WEIR_OUT_OF_MEMORY(error);
    if (memory->failed ||
        !WEIR_PUSH(memory->heap, &counter->runs, (material_run){counter->obj->counts[FACE], number}))
        return WEIR_OUT_OF_MEMORY(error);
    return WEIR_OK;
}

/* A line of any kind but vertex data and faces. */
static weir_status read_statement(obj_counter *counter, const weir_chunk_data *data, const char *at,
                                  weir_error *error) {
    text_span word = text_word(&at);
    bool is_group = text_is(word, "g"), is_object = text_is(word, "o");
    bool means_nothing =
        !word.length || *word.start == '#' || (is_group && !counter->separates) || text_is(word, "s");
    if (data->is_skimmed && !means_nothing)
        return WEIR_UNSUPPORTED;
    counter->obj->has_polypaint |= text_is(word, "#MRGB");
    if (text_is(word, "s"))
        counter->obj->smoothing = read_smoothing(at);
    if (text_is(word, "mtllib"))
        return weir_mtl_open(&counter->libraries, text_rest(at), error);
    if (text_is(word, "usemtl")) {
        text_span name = text_rest(at);
        counter->pending = weir_scope_string(&counter->libraries.memory, name.start, name.length);
        return counter->pending ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
    }
    static const char *const geometry[] = {"v", "vt", "vn", "f"};
    static const char *const not_faces[] = {"l", "p", "curv", "surf"};
    /* Skipping a vertex would shift every later one. */
    if (!weir_text_is_keyword(word) || text_is_any(word, geometry, WEIR_COUNT(geometry)))
        return weir_chunk_fail(data, word.start, "is not understood", error);
    if (means_nothing)
        return WEIR_OK;
    if (is_object || is_group) {
        obj_importer *obj = counter->obj;
        counter->objects += is_object;
        if (!weir_obj_groups_enter(obj->file.scene, &obj->groups, is_object, at, obj->counts[FACE]))
            return WEIR_OUT_OF_MEMORY(error);
    } else if (text_is_any(word, not_faces, WEIR_COUNT(not_faces))) {
        counter->dropped++;
    } else if (!counter->warned) {
        weir_log_write(&counter->obj->file.scene->desc->log, "%s: statements such as \"%.*s\" are dropped",
                       counter->obj->file.path, text_quoted_length(word), word.start);
        counter->warned = true;
    }
    return WEIR_OK;
}

/* A "v" line has a position, and may have a colour after it. */
static void sample_vertex(obj_importer *obj, const char *at) {
    double values[6] = {0};
    size_t count = read_numbers(&at, values, 6);
    if (count >= 3 && vec3_finite(VEC3(values)))
        obj->sample.bounds = box3_add(obj->sample.bounds, VEC3(values));
    if (count >= 6)
        weir_vertex_sample_color(&obj->sample, VEC3(values + 3));
    obj->colored |= count >= 6;
    obj->has_extra_numbers |= count > 6;
}

static inline weir_status count_face(obj_counter *counter, const weir_chunk_data *data, const char **at,
                                     weir_error *error) {
    /* Counts the starts of words, without a branch. */
    const char *c = *at;
    uint64_t corners = 0;
    for (; *c != '\n' && *c != '#'; c++)
        corners += text_is_space(c[-1]) > text_is_space(c[0]);
    *at = c;
    if (corners < 3) {
        /* In a last line that has no end, this is truncation. */
        if (c == data->start + data->chunk->size)
            return weir_chunk_fail(data, c, "has too few corners", error);
        counter->dropped++;
        return WEIR_OK;
    }
    if (counter->pending)
        WEIR_TRY(start_run(counter, error));
    counter->obj->counts[FACE] += corners - 2;
    counter->obj->faces++;
    return WEIR_OK;
}

static weir_status count_lines(void *context, weir_chunk_data *data, bool *done, weir_error *error) {
    obj_counter *counter = context;
    obj_importer *obj = counter->obj;
    memcpy(data->chunk->before, obj->counts, sizeof obj->counts);
    data->chunk->before[SMOOTHING] = obj->smoothing;
    *done = data->last;
    line_kind previous = OTHER;
    for (const char *at = data->start; at < data->end; at = text_next_line(at, data->end)) {
        line_kind kind = kind_of(&at);
        /* A run of faces is of one form. */
        if (kind == FACE && previous != FACE)
            sample_face(obj, at);
        previous = kind;
        if (kind == OTHER) {
            WEIR_TRY(read_statement(counter, data, at, error));
        } else if (kind == FACE) {
            WEIR_TRY(count_face(counter, data, &at, error));
        } else {
            if (kind == POSITION &&
                weir_vertex_sample_wants(&obj->sample, obj->counts[kind] - data->chunk->before[kind]))
                sample_vertex(obj, at);
            obj->counts[kind]++;
        }
    }
    return WEIR_OK;
}

/* A tally is the importer of a file that has only that chunk. */
static bool skim_lines(const void *context, weir_chunk_data *data, void *tally) {
    obj_counter counter = {.obj = tally, .separates = ((const obj_counter *)context)->separates};
    counter.obj->sample.bounds = BOX3_EMPTY;
    bool done;
    return count_lines(&counter, data, &done, NULL) == WEIR_OK && !counter.dropped;
}

static weir_status add_tally(void *context, weir_chunk *chunk, const void *tally, bool *taken, weir_error *error) {
    obj_counter *counter = context;
    obj_importer *obj = counter->obj;
    const obj_importer *added = tally;
    *taken = true;
    if (added->faces && counter->pending)
        WEIR_TRY(start_run(counter, error));
    memcpy(chunk->before, obj->counts, sizeof obj->counts);
    for (int kind = POSITION; kind <= FACE; kind++)
        obj->counts[kind] += added->counts[kind];
    obj->faces += added->faces;
    obj->colored |= added->colored;
    obj->has_extra_numbers |= added->has_extra_numbers;
    obj->has_polypaint |= added->has_polypaint;
    obj->names_uvs |= added->names_uvs;
    obj->has_bare_faces |= added->has_bare_faces;
    chunk->before[SMOOTHING] = obj->smoothing;
    obj->smoothing = WEIR_OR(added->smoothing, obj->smoothing);
    weir_vertex_sample_join(&obj->sample, &added->sample);
    return WEIR_OK;
}

static const weir_chunk_skimmer SKIMMER = {
    .tally_bytes = sizeof(obj_importer), .skim = skim_lines, .add = add_tally};

/* The state of the parsing pass. */
typedef struct obj_loader {
    const obj_importer *obj;
    weir_polygons polygons;
    uint64_t first[4]; /* by line_kind: the file's number for the first that it stores */
    bool skips_vertices, skips_faces;
    float (*uvs)[2];
    uint32_t *normals;
    uint32_t *corners[3]; /* by line_kind: what each corner names, or WEIR_NONE; NULL if the file has none */
    uint16_t *materials;  /* by triangle; NULL if there is only one */
    uint32_t *smoothing;  /* by triangle; NULL unless the mesh has groups, and needs them */
} obj_loader;

/* "v", "v/vt", "v//vn" or "v/vt/vn". A negative number counts back from the last so far. This and the next two
 * return what is wrong with the line, or NULL. */
static inline const char *read_corner(const obj_importer *obj, const char **at, const uint64_t so_far[4],
                                      uint32_t corner[3]) {
    corner[UV] = corner[NORMAL] = WEIR_NONE;
    for (int kind = POSITION; kind <= NORMAL; kind++) {
        int64_t number = 0;
        if ((kind == POSITION || (**at != '/' && !text_is_space(**at))) && !text_integer(at, &number))
            break;
        /* Exporters write 0, or a number of a list that they left out, for an attribute that is absent. */
        if (kind == POSITION || (number && obj->counts[kind])) {
            uint64_t index = number < 0 ? so_far[kind] + (uint64_t)number : (uint64_t)number - 1;
            if (index >= obj->counts[kind])
                return kind == POSITION ? "names a vertex that the file lacks"
                                        : "names a UV or normal that the file lacks";
            corner[kind] = (uint32_t)index;
        }
        if (**at != '/')
            return text_is_space(**at) || **at == '#' ? NULL : "is not a face";
        ++*at;
    }
    return "is not a face";
}

static inline const char *read_face(const obj_loader *loader, const char **at, uint64_t so_far[4]) {
    uint32_t fan[3][3]; /* the first corner, the one before, and the current one */
    for (size_t count = 0; !text_ends(at); count++) {
        const char *fault = read_corner(loader->obj, at, so_far, fan[WEIR_MIN(count, 2)]);
        if (fault)
            return fault;
        if (count < 2)
            continue;
        uint64_t triangle = so_far[FACE]++ - loader->first[FACE];
        for (int kind = POSITION; kind <= NORMAL; kind++)
            for (size_t c = 0; loader->corners[kind] && c < 3; c++)
                loader->corners[kind][3 * triangle + c] = fan[c][kind];
        if (count > 2)
            loader->polygons.continues[triangle] = true;
        memcpy(fan[1], fan[2], sizeof fan[1]);
    }
    return NULL;
}

static inline const char *read_vertex(const obj_loader *loader, line_kind kind, const char **at, uint64_t index) {
    double values[6] = {0};
    size_t count = read_numbers(at, values, 6);
    if (count < (kind == UV ? 1 : 3))
        return kind == UV ? "is not a UV" : "does not have three numbers";
    if (kind == UV) {
        loader->uvs[index][0] = (float)values[0];
        loader->uvs[index][1] = (float)(1 - values[1]);
    } else if (kind == NORMAL) {
        loader->normals[index] = weir_normal_pack(VEC3(values));
    } else {
        weir_source_mesh *mesh = loader->polygons.mesh;
        mesh->positions[index] = VEC3(values);
        mesh->attributes[index] = WEIR_NO_ATTRIBUTES;
        if (count >= 6)
            mesh->attributes[index].color =
                weir_color_pack(values + 3, weir_vertex_sample_white(&loader->obj->sample));
    }
    return NULL;
}

/* Some writers give each vertex a UV, and leave it to the reader to pair them. */
static bool pairs_uvs(const obj_importer *obj) {
    return !obj->names_uvs && obj->counts[UV] == obj->counts[POSITION];
}

static void pair_uvs(const obj_loader *loader) {
    for (size_t i = 0;
         pairs_uvs(loader->obj) && loader->corners[UV] && i < 3 * loader->polygons.mesh->triangle_count; i++)
        if (loader->corners[UV][i] == WEIR_NONE)
            loader->corners[UV][i] = loader->corners[POSITION][i];
}

static weir_status parse_lines(void *context, const weir_chunk_data *data, weir_error *error) {
    const obj_loader *loader = context;
    uint64_t so_far[4];
    memcpy(so_far, data->chunk->before, sizeof so_far);
    uint32_t smoothing = WEIR_OR((uint32_t)data->chunk->before[SMOOTHING], WEIR_NO_NORMAL);
    for (const char *at = data->start; at < data->end; at = text_next_line(at, data->end)) {
        line_kind kind = kind_of(&at);
        const char *fault = NULL;
        uint64_t triangle = so_far[FACE];
        if (kind == FACE && !loader->skips_faces)
            fault = read_face(loader, &at, so_far);
        for (; loader->smoothing && triangle < so_far[FACE]; triangle++)
            loader->smoothing[triangle - loader->first[FACE]] = smoothing;
        if (loader->smoothing && kind == OTHER && text_is(text_word(&at), "s"))
            smoothing = read_smoothing(at);
        if (kind < FACE && !loader->skips_vertices)
            fault = read_vertex(loader, kind, &at, so_far[kind] - loader->first[kind]);
        if (kind < FACE)
            so_far[kind]++;
        if (fault)
            return weir_chunk_fail(data, at, fault, error);
    }
    return WEIR_OK;
}

static void set_corner_attributes(const void *context, size_t corner, weir_attributes *attributes) {
    static const float no_uv[2] = {0, 0};
    const obj_loader *loader = context;
    uint32_t uv = loader->corners[UV] ? loader->corners[UV][corner] : WEIR_NONE;
    uint32_t normal = loader->corners[NORMAL] ? loader->corners[NORMAL][corner] : WEIR_NONE;
    memcpy(attributes->uv[0], uv == WEIR_NONE ? no_uv : loader->uvs[uv], sizeof no_uv);
    attributes->normal = normal == WEIR_NONE ? WEIR_NO_NORMAL : loader->normals[normal];
    if (attributes->normal == WEIR_NO_NORMAL && loader->smoothing)
        attributes->normal = loader->smoothing[corner / 3];
    attributes->material = loader->materials ? loader->materials[corner / 3] : 0;
    if (loader->obj->hides_colors && loader->obj->hides_colors[attributes->material])
        attributes->color = WEIR_NO_ATTRIBUTES.color;
}

/* The last run that starts at that triangle or before. */
static size_t run_of(const obj_importer *obj, uint64_t triangle) {
    size_t low = 0;
    for (size_t high = obj->run_count; high - low > 1;) {
        size_t middle = (low + high) / 2;
        if (obj->runs[middle].first <= triangle)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* Makes room for that many triangles. */
static weir_status begin_faces(obj_loader *loader, uint64_t triangles, const weir_scene_mesh *source,
                               weir_scope *scratch, weir_error *error) {
    const obj_importer *obj = loader->obj;
    bool several_materials = source->material_count > 1;
    bool has_groups = obj->smoothing && source->normals != WEIR_NORMALS_AS_GIVEN;
    loader->smoothing = has_groups ? WEIR_NEW(scratch, uint32_t, triangles) : NULL;
    if (obj->counts[UV] || obj->counts[NORMAL] || several_materials || has_groups)
        loader->polygons.corner_attributes = set_corner_attributes;
    loader->polygons.context = loader;
    WEIR_TRY(weir_polygons_begin(&loader->polygons, loader->skips_vertices ? 0 : obj->counts[POSITION],
                                 obj->faces == obj->counts[FACE], triangles, scratch, error));
    loader->corners[POSITION] = loader->polygons.mesh->indices;
    for (int kind = UV; kind <= NORMAL; kind++)
        loader->corners[kind] = obj->counts[kind] ? WEIR_NEW(scratch, uint32_t, triangles * 3) : NULL;
    loader->materials = several_materials ? WEIR_NEW(scratch, uint16_t, triangles) : NULL;
    if (scratch->failed)
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t t = 0, run = run_of(obj, loader->first[FACE]); loader->materials && t < triangles; t++) {
        if (run + 1 < obj->run_count && obj->runs[run + 1].first == loader->first[FACE] + t)
            run++;
        loader->materials[t] = (uint16_t)obj->runs[run].material;
    }
    return WEIR_OK;
}

/* Makes room for that many of each. */
static weir_status begin_attributes(obj_loader *loader, const uint64_t counts[3], weir_scope *scope,
                                    weir_error *error) {
    loader->uvs = weir_scope_alloc(scope, counts[UV], sizeof *loader->uvs);
    loader->normals = WEIR_NEW(scope, uint32_t, counts[NORMAL]);
    return scope->failed ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
}

static weir_chunk_range whole_file(const obj_importer *obj) {
    return (weir_chunk_range){.count = obj->file.chunks.count, .triangles = obj->counts[FACE]};
}

static weir_status parse_mesh(obj_loader *loader, const weir_scene_mesh *source, weir_scope *scratch,
                              weir_error *error) {
    const obj_importer *obj = loader->obj;
    WEIR_TRY(begin_faces(loader, obj->counts[FACE], source, scratch, error));
    WEIR_TRY(begin_attributes(loader, obj->counts, scratch, error));
    WEIR_TRY(weir_chunks_parse(&obj->file, whole_file(obj), parse_lines, loader, error));
    pair_uvs(loader);
    return weir_polygons_end(&loader->polygons, error);
}

static weir_status load_mesh(const weir_scene_mesh *source, weir_scope *scope, weir_source_mesh *mesh,
                             weir_error *error) {
    obj_loader loader = {.obj = source->importer, .polygons = {.mesh = mesh, .scope = scope}};
    weir_scope scratch = {.heap = scope->heap};
    weir_status status = parse_mesh(&loader, source, &scratch, error);
    weir_scope_free(&scratch);
    if (status == WEIR_OK)
        weir_obj_groups_keep(&loader.obj->groups, source->item, 0, mesh);
    return status;
}

/* Batches. The tables are numbered by line_kind. */

static weir_status open_batches(weir_batch_reader *reader, weir_error *error) {
    const obj_importer *obj = reader->mesh->importer;
    reader->fill_count = obj->file.chunks.count;
    /* Only a sample of the vertices was looked at for colours. */
    reader->tables[POSITION] = weir_vertex_table(WEIR_RECORD_DOUBLES | WEIR_RECORD_COLOR);
    reader->tables[UV].record_bytes = obj->counts[UV] ? sizeof(float[2]) : 0;
    reader->tables[NORMAL].record_bytes = obj->counts[NORMAL] ? sizeof(uint32_t) : 0;
    for (int kind = POSITION; kind <= NORMAL; kind++) {
        reader->vertex_bytes += reader->tables[kind].record_bytes;
        reader->table_bytes += obj->counts[kind] * reader->tables[kind].record_bytes;
    }
    return weir_chunks_plan_batches(&obj->file, whole_file(obj), FACE, reader, error);
}

static weir_status fill_tables(const weir_batch_reader *reader, size_t number, weir_scope *scope,
                               weir_error *error) {
    const obj_importer *obj = reader->mesh->importer;
    const weir_chunk *chunk = &obj->file.chunks.data[number];
    const uint64_t *first = chunk->before,
                   *ends = number + 1 < obj->file.chunks.count ? chunk[1].before : obj->counts;
    uint64_t counts[] = {ends[POSITION] - first[POSITION], ends[UV] - first[UV], ends[NORMAL] - first[NORMAL]};
    if (!counts[POSITION] && !counts[UV] && !counts[NORMAL])
        return WEIR_OK;
    weir_source_mesh vertices;
    obj_loader loader = {.obj = obj, .polygons.mesh = &vertices, .skips_faces = true};
    memcpy(loader.first, first, sizeof loader.first);
    WEIR_TRY(weir_source_mesh_allocate(&vertices, counts[POSITION], 0, scope, error));
    WEIR_TRY(begin_attributes(&loader, counts, scope, error));
    WEIR_TRY(weir_chunks_parse(&obj->file, (weir_chunk_range){.first = number, .count = 1}, parse_lines, &loader,
                               error));
    WEIR_TRY(weir_table_write_vertices(&reader->tables[POSITION], first[POSITION], &vertices, scope, error));
    WEIR_TRY(weir_table_write(&reader->tables[UV], first[UV], counts[UV], loader.uvs, error));
    return weir_table_write(&reader->tables[NORMAL], first[NORMAL], counts[NORMAL], loader.normals, error);
}

static weir_status load_batch(const weir_batch_reader *reader, size_t batch, weir_scope *scope,
                              weir_source_mesh *mesh, weir_error *error) {
    weir_chunk_range range = ((const weir_chunk_range *)reader->state)[batch];
    obj_loader loader = {.obj = reader->mesh->importer,
                         .polygons = {.mesh = mesh, .scope = scope},
                         .first[FACE] = range.first_triangle,
                         .skips_vertices = true};
    WEIR_TRY(begin_faces(&loader, range.triangles, reader->mesh, scope, error));
    WEIR_TRY(weir_chunks_parse(&loader.obj->file, range, parse_lines, &loader, error));
    pair_uvs(&loader);
    void *values[3] = {0};
    for (int kind = UV; kind <= NORMAL; kind++) {
        weir_index_set used = {0};
        if (loader.corners[kind] && !weir_indices_compact(loader.corners[kind], 3 * range.triangles, scope, &used))
            return WEIR_OUT_OF_MEMORY(error);
        WEIR_TRY(weir_table_gather(&reader->tables[kind], used, scope, &values[kind], error));
    }
    loader.uvs = values[UV];
    loader.normals = values[NORMAL];
    WEIR_TRY(weir_polygons_gather(&loader.polygons, &reader->tables[POSITION], error));
    WEIR_TRY(weir_polygons_end(&loader.polygons, error));
    weir_obj_groups_keep(&loader.obj->groups, reader->mesh->item, range.first_triangle, mesh);
    return WEIR_OK;
}

static const weir_batch_calls BATCH_CALLS = {.open = open_batches, .fill = fill_tables, .load = load_batch};

/* The import */

/* What the UVs, the normals and the corners' numbers for them take while the mesh is loaded whole. */
static uint64_t corner_bytes(const obj_importer *obj) {
    uint64_t lists = (obj->counts[UV] != 0) + (obj->counts[NORMAL] != 0);
    return obj->counts[UV] * sizeof(float[2]) +
           (obj->counts[NORMAL] + (3 * lists + (obj->smoothing != 0)) * obj->counts[FACE]) * sizeof(uint32_t);
}

static weir_status choose_colors(obj_importer *obj, size_t first_material, weir_error *error) {
    weir_scene *scene = obj->file.scene;
    if (!obj->colored)
        return WEIR_OK;
    obj->hides_colors = WEIR_NEW(&scene->memory, bool, scene->materials.count - first_material);
    if (!obj->hides_colors)
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t i = first_material; i < scene->materials.count; i++)
        obj->hides_colors[i - first_material] = weir_material_hides_colors(&scene->materials.data[i]);
    weir_legacy_materials_note_colors(scene, obj->file.path, first_material);
    return WEIR_OK;
}

static weir_normal_source normals_of(const obj_importer *obj) {
    if (obj->counts[NORMAL])
        return obj->has_bare_faces ? WEIR_NORMALS_COMPLETED : WEIR_NORMALS_AS_GIVEN;
    return obj->smoothing ? WEIR_NORMALS_COMPLETED : WEIR_NORMALS_DERIVED;
}

static weir_status count_and_add(obj_counter *counter, weir_error *error) {
    obj_importer *obj = counter->obj;
    weir_scene *scene = obj->file.scene;
    const char *path = obj->file.path;
    obj->sample.bounds = BOX3_EMPTY;
    WEIR_TRY(weir_chunks_count(&obj->file, count_lines, &SKIMMER, counter, error));
    weir_chunks_warn_if_unterminated(&obj->file);
    if (!obj->faces)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it has no faces%s",
                         obj->counts[POSITION] ? ", and Weir does not bake points or lines" : "");
    uint64_t vertices = WEIR_MAX(WEIR_MAX(obj->counts[POSITION], obj->counts[UV]), obj->counts[NORMAL]);
    WEIR_TRY(weir_check_index_range(vertices, error));
    if (counter->dropped)
        weir_log_write(&scene->desc->log, "%s: its %" PRIu64 " points, lines and curves are dropped", path,
                       counter->dropped);
    if (obj->counts[UV] && pairs_uvs(obj))
        weir_log_write(&scene->desc->log,
                       "%s: its faces name no UVs, so each vertex takes the UV of its own number", path);
    if (obj->has_extra_numbers)
        weir_log_write(&scene->desc->log, "%s: the numbers after its vertices' colours are dropped", path);
    if (obj->has_polypaint)
        weir_log_write(&scene->desc->log, "%s: the ZBrush polypaint in its #MRGB comments is dropped", path);
    if (counter->objects > 1)
        weir_log_write(&scene->desc->log, "%s: its %" PRIu64 " objects become one mesh%s", path, counter->objects,
                       obj->groups.runs.count ? ", but for those that are to stay separate" : "");
    obj->run_count = counter->runs.count;
    obj->runs = WEIR_NEW(&scene->memory, material_run, obj->run_count);
    if (!obj->runs)
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < obj->run_count; i++)
        obj->runs[i] = counter->runs.data[i];
    size_t first_material = scene->materials.count;
    counter->libraries.colors_instead = obj->colored && !obj->counts[UV];
    WEIR_EACH (const char *, name, &counter->names)
        WEIR_TRY(weir_mtl_add_material(&counter->libraries, *name, error));
    WEIR_TRY(choose_colors(obj, first_material, error));
    weir_legacy_materials_finish(scene, first_material, obj->colored, true);
    weir_scene_guess_up_axis(scene, path, obj->sample.bounds, WEIR_AXIS_Y);
    return weir_obj_groups_add_meshes(scene, &obj->groups,
                                      (weir_scene_mesh){.file = path,
                                                        .triangles = obj->counts[FACE],
                                                        .vertices = vertices,
                                                        .has_seams = obj->counts[UV] || obj->counts[NORMAL] ||
                                                                     counter->names.count > 1 || obj->smoothing,
                                                        .normals = normals_of(obj),
                                                        .load = load_mesh,
                                                        .batches = &BATCH_CALLS,
                                                        .load_bytes = corner_bytes(obj),
                                                        .importer = obj},
                                      first_material, error);
}

weir_status weir_import_obj(weir_scene *scene, const char *path, weir_mapping mapping, weir_error *error) {
    weir_chunked_file *file;
    WEIR_TRY(weir_chunks_create(scene, path, mapping, true, sizeof(obj_importer), &file, error));
    weir_heap *heap = scene->memory.heap;
    obj_counter counter = {.obj = (obj_importer *)file,
                           .libraries = {.scene = scene, .model = path, .memory = {.heap = heap}},
                           .pending = "",
                           .separates = scene->desc->separate_count > 0};
    weir_status status = count_and_add(&counter, error);
    weir_obj_groups_close(scene, &counter.obj->groups);
    weir_mtl_close(&counter.libraries);
    weir_free(heap, counter.runs.data);
    weir_free(heap, counter.names.data);
    weir_free(heap, counter.numbers.cells);
    return status;
}
