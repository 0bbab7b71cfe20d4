/* Imports PLY, as text or in either byte order, in the two passes of chunks.h. A chunk holds records of one
 * element. */
#include "bake/import/ply_cursor.h"

#include "bake/import/formats.h"
#include "bake/import/legacy_material.h"
#include "base/srgb.h"

/* What a chunk's `before` holds: its element, and the numbers of its first record and triangle. If it starts
 * within a record of strips, it also has how many values remain of that. */
enum { ELEMENT, RECORD, TRIANGLE, STRIP_VALUES };

static const char MISMATCH[] = "does not hold the numbers that the header lists";

/* The state of the counting pass. */
typedef struct ply_counter {
    ply_importer *ply;
    uint64_t element, next_record; /* where it goes on */
    size_t record_bytes;           /* the mean of the last chunk's */
    uint64_t strip_values;         /* see take_strips */
} ply_counter;

/* What one chunk holds. */
typedef struct ply_tally {
    uint64_t element, records, triangles, polygons;
    weir_vertex_sample sample;
    ply_alphas alphas;
} ply_tally;

/* The size of the element's binary records, or 0 if they vary. */
static size_t fixed_bytes(const ply_element *element) {
    size_t bytes = 0;
    for (size_t i = 0; i < element->property_count; i++) {
        if (element->properties[i].count_type != PLY_NO_TYPE)
            return 0;
        bytes += TYPE_BYTES[element->properties[i].type];
    }
    return bytes;
}

static void sample_record(const ply_importer *ply, const ply_element *element, const ply_record *record,
                          weir_vertex_sample *sample) {
    if (element == ply->vertices && vec3_finite(VEC3(record->values)))
        sample->bounds = box3_add(sample->bounds, VEC3(record->values));
    if (element == ply->vertices && ply_has(element, PLY_NX, 3) && !sample->has_normals)
        sample->has_normals = weir_normal_pack(VEC3(record->values + PLY_NX)) != WEIR_NO_NORMAL;
    if (ply_has(element, PLY_RED, 3) && !element->white)
        weir_vertex_sample_color(sample, VEC3(record->values + PLY_RED));
}

static void add_alphas(ply_alphas *alphas, double least, double most) {
    alphas->least = least < alphas->least ? least : alphas->least;
    alphas->most = most > alphas->most ? most : alphas->most;
}

/* Of that many binary records, each of `stride` bytes. */
static void scan_alphas(ply_cursor cursor, const ply_element *element, uint64_t count, size_t stride,
                        ply_alphas *alphas) {
    const char *first = cursor.at;
    for (const ply_property *property = element->properties; property < element->alpha; property++)
        first += TYPE_BYTES[property->type];
    for (uint64_t i = 0; i < count; i++) {
        cursor.at = first + i * stride;
        double alpha = read_value(&cursor, element->alpha->type);
        add_alphas(alphas, alpha, alpha);
    }
}

static const char *records_name(const ply_importer *ply, const ply_element *element) {
    if (element == ply->vertices)
        return "vertices";
    return element == ply->faces ? "faces" : "other records";
}

/* Takes whole records of the current element from the chunk, and ends it after them. Only faces, alphas and sampled
 * records are read; others are skipped by line or by stride where that is possible. */
static weir_status count_records(const ply_counter *counter, weir_chunk_data *data, ply_tally *tally,
                                 weir_error *error) {
    const ply_importer *ply = counter->ply;
    const ply_element *element = &ply->elements[counter->element];
    uint64_t max_records = element->count - counter->next_record;
    weir_vertex_sample sample = ply->sample;
    ply_cursor cursor = cursor_at(ply, data);
    size_t stride = cursor.text ? 0 : fixed_bytes(element);
    uint64_t taken = 0, triangles = 0, polygons = 0;
    const bool has_alpha = element == ply->colored && element->alpha;
    ply_alphas alphas = {INFINITY, 0};
    ply_record record = {0};
    for (; taken < max_records && find_record(&cursor); taken++) {
        const char *start = cursor.at;
        bool sampled = weir_vertex_sample_wants(&sample, taken);
        if (!sampled && element != ply->faces && !has_alpha && cursor.text) {
            cursor.at = text_next_line(cursor.at, cursor.end);
            continue;
        }
        if (!sampled && stride) {
            uint64_t more = WEIR_MIN(max_records - taken, (size_t)(cursor.end - cursor.at) / stride);
            if (has_alpha)
                scan_alphas(cursor, element, more, stride, &alphas);
            cursor.at += more * stride;
            taken += more;
            break;
        }
        if (!read_record(&cursor, element, &record)) {
            if (cursor.text)
                return weir_chunk_fail(data, start, MISMATCH, error);
            cursor.at = start; /* it goes on in the next chunk */
            break;
        }
        if (sampled)
            sample_record(ply, element, &record, &sample);
        if (has_alpha)
            add_alphas(&alphas, record.values[PLY_ALPHA], record.values[PLY_ALPHA]);
        if (ply->has_strips && element == ply->faces) {
            triangles += count_in_strips(cursor, &record.corners);
            polygons = triangles;
        } else if (record.corners.count > 2) {
            triangles += record.corners.count - 2;
            polygons++;
        }
    }
    data->end = cursor.at;
    *tally = (ply_tally){counter->element, taken, triangles, polygons, sample, alphas};
    return WEIR_OK;
}

static bool cuts_strips(const ply_importer *ply, const ply_element *element) {
    return ply->has_strips && element == ply->faces && !ply->file.text && element->property_count == 1;
}

/* As count_records does. */
static void count_strips(ply_counter *counter, weir_chunk_data *data, ply_tally *tally) {
    const ply_importer *ply = counter->ply;
    ply_cursor cursor = cursor_at(ply, data);
    *tally = (ply_tally){.element = counter->element, .sample = ply->sample, .alphas = ply->alphas};
    data->chunk->before[STRIP_VALUES] = counter->strip_values;
    data->end = data->start;
    for (ply_list list; counter->next_record + tally->records < ply->faces->count &&
                        take_strips(&cursor, ply->faces->properties, &counter->strip_values, &list);) {
        tally->triangles += count_in_strips(cursor, &list);
        data->end = cursor.at;
        if (counter->strip_values)
            break;
        tally->records++;
    }
    tally->polygons = tally->triangles;
}

static void add_records(ply_counter *counter, weir_chunk *chunk, const ply_tally *tally) {
    ply_importer *ply = counter->ply;
    chunk->before[ELEMENT] = counter->element;
    chunk->before[RECORD] = counter->next_record;
    chunk->before[TRIANGLE] = ply->triangles;
    counter->next_record += tally->records;
    weir_vertex_sample_join(&ply->sample, &tally->sample);
    add_alphas(&ply->alphas, tally->alphas.least, tally->alphas.most);
    if (&ply->elements[counter->element] == ply->faces) {
        ply->triangles += tally->triangles;
        ply->polygons += tally->polygons;
    }
}

static weir_status count_chunk(void *context, weir_chunk_data *data, bool *done, weir_error *error) {
    ply_counter *counter = context;
    ply_importer *ply = counter->ply;
    while (counter->next_record == ply->elements[counter->element].count ||
           !ply->elements[counter->element].property_count) {
        counter->element++;
        counter->next_record = 0;
    }
    const ply_element *element = &ply->elements[counter->element];
    ply_tally tally = {0};
    if (cuts_strips(ply, element))
        count_strips(counter, data, &tally);
    else
        WEIR_TRY(count_records(counter, data, &tally, error));
    add_records(counter, data->chunk, &tally);
    counter->record_bytes = (size_t)(data->end - data->start) / WEIR_MAX(tally.records, 1);
    bool complete = counter->next_record == element->count;
    if (!complete && data->last)
        return WEIR_FAIL(error, WEIR_TRUNCATED, "truncated: it has %" PRIu64 " of its %" PRIu64 " %s",
                         counter->next_record, element->count, records_name(ply, element));
    /* Elements after the vertices and faces are not read. */
    *done = complete && element == WEIR_MAX(ply->vertices, ply->faces);
    return WEIR_OK;
}

static size_t likely_record_bytes(const void *context) {
    const ply_counter *counter = context;
    return cuts_strips(counter->ply, &counter->ply->elements[counter->element]) ? 0 : counter->record_bytes;
}

static bool skim_records(const void *context, weir_chunk_data *data, void *tally) {
    return count_records(context, data, tally, NULL) == WEIR_OK;
}

/* The end of an element is left to count_chunk. */
static weir_status add_tally(void *context, weir_chunk *chunk, const void *tally, bool *taken, weir_error *error) {
    (void)error;
    ply_counter *counter = context;
    const ply_tally *added = tally;
    *taken = added->element == counter->element &&
             counter->next_record + added->records < counter->ply->elements[counter->element].count;
    if (*taken)
        add_records(counter, chunk, added);
    return WEIR_OK;
}

static const weir_chunk_skimmer SKIMMER = {
    .tally_bytes = sizeof(ply_tally), .record_bytes = likely_record_bytes, .skim = skim_records, .add = add_tally};

/* The state of the parsing pass. */
typedef struct ply_loader {
    const ply_importer *ply;
    weir_polygons polygons;
    uint64_t first_vertex, first_triangle; /* the file's numbers for the mesh's first */
    /* Each is NULL unless the faces have it. */
    float (*uvs)[2];     /* by corner */
    uint32_t *colors;    /* by triangle */
    uint16_t *materials; /* by triangle */
} ply_loader;

static uint32_t color_of(const ply_importer *ply, const ply_element *element, const ply_record *record) {
    uint32_t color =
        weir_color_pack(record->values + PLY_RED, WEIR_OR(element->white, weir_vertex_sample_white(&ply->sample)));
    if (!ply->opaque)
        return color;
    return (color & 0xffffff) |
           (uint32_t)weir_unorm8((float)WEIR_CLAMP(record->values[PLY_ALPHA] / ply->opaque, 0, 1)) << 24;
}

static inline void store_vertex(const ply_loader *loader, const ply_record *record, uint64_t index) {
    const ply_element *element = loader->ply->vertices;
    weir_attributes vertex = WEIR_NO_ATTRIBUTES;
    if (ply_has(element, PLY_NX, 3))
        vertex.normal = weir_normal_pack(VEC3(record->values + PLY_NX));
    if (element == loader->ply->colored)
        vertex.color = color_of(loader->ply, element, record);
    if (ply_has(element, PLY_U, 2)) {
        vertex.uv[0][0] = (float)record->values[PLY_U];
        vertex.uv[0][1] = (float)(1 - record->values[PLY_V]);
    }
    loader->polygons.mesh->positions[index] = VEC3(record->values);
    loader->polygons.mesh->attributes[index] = vertex;
}

static const char NO_SUCH_VERTEX[] = "names a vertex that the file lacks";

static inline bool is_vertex(const ply_loader *loader, double index) {
    return index >= 0 && index < (double)loader->ply->vertices->count && (uint32_t)index == index;
}

/* What a triangle takes from its whole record. Returns what is wrong with that, or NULL. */
static inline const char *paint_triangle(const ply_loader *loader, const ply_record *record, uint64_t triangle) {
    double texture = record->values[PLY_TEXTURE];
    if (loader->colors)
        loader->colors[triangle] = color_of(loader->ply, loader->ply->faces, record);
    if (loader->materials && !(texture < (double)loader->ply->texture_count))
        return "names a texture that the header lacks";
    if (loader->materials)
        loader->materials[triangle] = texture > 0 ? (uint16_t)texture : 0;
    return NULL;
}

/* As store_face does. */
static const char *store_strips(const ply_loader *loader, ply_cursor cursor, const ply_record *record,
                                uint64_t *triangle) {
    strip_reader strip = read_strips(cursor, &record->corners);
    for (double corners[3]; next_in_strip(&strip, corners);) {
        for (int c = 0; c < 3; c++) {
            if (!is_vertex(loader, corners[c]))
                return NO_SUCH_VERTEX;
            loader->polygons.mesh->indices[3 * *triangle + c] = (uint32_t)corners[c];
        }
        const char *fault = paint_triangle(loader, record, (*triangle)++);
        if (fault)
            return fault;
    }
    return strip.cursor.failed ? MISMATCH : NULL;
}

/* Stores the face as a fan, from `*triangle` on. Returns what is wrong with it, or NULL. */
static inline const char *store_face(const ply_loader *loader, ply_cursor corners, const ply_record *record,
                                     uint64_t *triangle) {
    if (record->uvs.count && record->uvs.count != 2 * record->corners.count)
        return "does not have one UV for each corner";
    ply_cursor uvs = corners;
    corners.at = record->corners.start;
    uvs.at = record->uvs.start;
    uint32_t fan[3]; /* the first corner, the one before, and the current one */
    float fan_uvs[3][2] = {0};
    for (size_t i = 0; i < record->corners.count; i++) {
        size_t corner = WEIR_MIN(i, 2);
        double index = read_value(&corners, record->corners.type);
        if (!is_vertex(loader, index))
            return NO_SUCH_VERTEX;
        fan[corner] = (uint32_t)index;
        if (record->uvs.count) {
            fan_uvs[corner][0] = (float)read_value(&uvs, record->uvs.type);
            fan_uvs[corner][1] = (float)(1 - read_value(&uvs, record->uvs.type));
        }
        if (i < 2)
            continue;
        uint64_t t = (*triangle)++;
        memcpy(loader->polygons.mesh->indices + 3 * t, fan, sizeof fan);
        fan[1] = fan[2];
        if (i > 2)
            loader->polygons.continues[t] = true;
        if (loader->uvs) {
            memcpy(loader->uvs + 3 * t, fan_uvs, sizeof fan_uvs);
            memcpy(fan_uvs[1], fan_uvs[2], sizeof fan_uvs[1]);
        }
        const char *fault = paint_triangle(loader, record, t);
        if (fault)
            return fault;
    }
    return corners.failed || uvs.failed ? MISMATCH : NULL;
}

static weir_status parse_records(void *context, const weir_chunk_data *data, weir_error *error) {
    const ply_loader *loader = context;
    const ply_importer *ply = loader->ply;
    const ply_element *element = &ply->elements[data->chunk->before[ELEMENT]];
    uint64_t index = data->chunk->before[RECORD] - loader->first_vertex;
    uint64_t triangle = data->chunk->before[TRIANGLE] - loader->first_triangle;
    if (element != ply->vertices && element != ply->faces)
        return WEIR_OK;
    ply_record record = {0};
    const bool is_cut = cuts_strips(ply, element);
    uint64_t strip_values = is_cut ? data->chunk->before[STRIP_VALUES] : 0;
    for (ply_cursor cursor = cursor_at(ply, data); find_record(&cursor);) {
        const char *start = cursor.at, *fault = NULL;
        bool is_read =
            is_cut ? take_strips(&cursor, element->properties, &strip_values, &record.corners) && cursor.at > start
                   : read_record(&cursor, element, &record);
        if (!is_read)
            fault = MISMATCH;
        else if (element == ply->faces && ply->has_strips)
            fault = store_strips(loader, cursor, &record, &triangle);
        else if (element == ply->faces)
            fault = store_face(loader, cursor, &record, &triangle);
        else
            store_vertex(loader, &record, index++);
        if (fault)
            return weir_chunk_fail(data, start, fault, error);
    }
    return WEIR_OK;
}

static void set_corner_attributes(const void *context, size_t corner, weir_attributes *attributes) {
    const ply_loader *loader = context;
    if (loader->uvs)
        memcpy(attributes->uv[0], loader->uvs[corner], sizeof loader->uvs[corner]);
    if (loader->colors)
        attributes->color = loader->colors[corner / 3];
    if (loader->materials)
        attributes->material = loader->materials[corner / 3];
}

static weir_chunk_range whole_file(const ply_importer *ply) {
    return (weir_chunk_range){.count = ply->file.chunks.count, .triangles = ply->triangles};
}

static bool has_face_colors(const ply_importer *ply) {
    return ply->colored == ply->faces;
}

static bool has_corner_attributes(const ply_importer *ply) {
    return ply_has(ply->faces, PLY_CORNER_UVS, 1) || has_face_colors(ply) || ply->texture_count > 1;
}

/* `vertices` is NULL if the range holds them too. */
static weir_status load_range(const ply_importer *ply, weir_chunk_range range, const weir_table *vertices,
                              weir_scope *scope, weir_source_mesh *mesh, weir_error *error) {
    weir_scope scratch = {.heap = scope->heap};
    ply_loader loader = {.ply = ply,
                         .polygons = {.mesh = mesh, .scope = scope, .context = &loader},
                         .first_triangle = range.first_triangle};
    if (ply_has(ply->faces, PLY_CORNER_UVS, 1))
        loader.uvs = weir_scope_alloc(&scratch, range.triangles * 3, sizeof *loader.uvs);
    if (has_face_colors(ply))
        loader.colors = WEIR_NEW(&scratch, uint32_t, range.triangles);
    if (ply->texture_count > 1)
        loader.materials = WEIR_NEW(&scratch, uint16_t, range.triangles);
    loader.polygons.corner_attributes = has_corner_attributes(ply) ? set_corner_attributes : NULL;
    weir_status status = weir_polygons_begin(&loader.polygons, vertices ? 0 : ply->vertices->count,
                                             ply->polygons == ply->triangles, range.triangles, &scratch, error);
    if (status == WEIR_OK)
        status = weir_chunks_parse(&ply->file, range, parse_records, &loader, error);
    if (status == WEIR_OK && vertices)
        status = weir_polygons_gather(&loader.polygons, vertices, error);
    if (status == WEIR_OK)
        status = weir_polygons_end(&loader.polygons, error);
    weir_scope_free(&scratch);
    return status;
}

static weir_status load_mesh(const weir_scene_mesh *source, weir_scope *scope, weir_source_mesh *mesh,
                             weir_error *error) {
    return load_range(source->importer, whole_file(source->importer), NULL, scope, mesh, error);
}

/* Batches */

/* A number of text is taken as it is spelt, whatever type the header gives it. */
static uint32_t vertex_parts(const ply_importer *ply) {
    const ply_element *element = ply->vertices;
    uint32_t parts = ply->file.text ? WEIR_RECORD_DOUBLES : 0;
    for (const ply_property *property = element->properties;
         property < element->properties + element->property_count; property++)
        if (property->role <= PLY_Z && property->type >= PLY_I32 && property->type != PLY_F32)
            parts |= WEIR_RECORD_DOUBLES;
    parts |= ply_has(element, PLY_NX, 3) ? WEIR_RECORD_NORMAL : 0;
    parts |= ply_has(element, PLY_RED, 3) ? WEIR_RECORD_COLOR : 0;
    return parts | (ply_has(element, PLY_U, 2) ? WEIR_RECORD_UV0 : 0);
}

static weir_status open_batches(weir_batch_reader *reader, weir_error *error) {
    const ply_importer *ply = reader->mesh->importer;
    reader->fill_count = ply->file.chunks.count;
    reader->tables[0] = weir_vertex_table(vertex_parts(ply));
    uint32_t corner_parts = has_corner_attributes(ply) ? WEIR_RECORD_UV0 : 0;
    reader->vertex_bytes = weir_record_bytes(reader->tables[0].parts | corner_parts);
    reader->table_bytes = ply->vertices->count * reader->tables[0].record_bytes;
    return weir_chunks_plan_batches(&ply->file, whole_file(ply), TRIANGLE, reader, error);
}

static weir_status fill_table(const weir_batch_reader *reader, size_t number, weir_scope *scope,
                              weir_error *error) {
    const ply_importer *ply = reader->mesh->importer;
    const weir_chunk *chunk = &ply->file.chunks.data[number];
    if (&ply->elements[chunk->before[ELEMENT]] != ply->vertices)
        return WEIR_OK;
    bool is_last = number + 1 == ply->file.chunks.count || chunk[1].before[ELEMENT] != chunk->before[ELEMENT];
    uint64_t first = chunk->before[RECORD], end = is_last ? ply->vertices->count : chunk[1].before[RECORD];
    weir_source_mesh vertices;
    ply_loader loader = {.ply = ply, .polygons.mesh = &vertices, .first_vertex = first};
    WEIR_TRY(weir_source_mesh_allocate(&vertices, end - first, 0, scope, error));
    WEIR_TRY(weir_chunks_parse(&ply->file, (weir_chunk_range){.first = number, .count = 1}, parse_records, &loader,
                               error));
    return weir_table_write_vertices(reader->tables, first, &vertices, scope, error);
}

static weir_status load_batch(const weir_batch_reader *reader, size_t batch, weir_scope *scope,
                              weir_source_mesh *mesh, weir_error *error) {
    const weir_chunk_range *batches = reader->state;
    return load_range(reader->mesh->importer, batches[batch], reader->tables, scope, mesh, error);
}

static const weir_batch_calls BATCH_CALLS = {.open = open_batches, .fill = fill_table, .load = load_batch};

/* The import */

/* What the faces' own attributes take while the mesh is loaded whole. */
static uint64_t corner_bytes(const ply_importer *ply) {
    bool has_uvs = ply_has(ply->faces, PLY_CORNER_UVS, 1);
    return ply->triangles * (has_uvs ? 3 * sizeof(float[2]) : 0);
}

/* Most files have an alpha that is opaque, or all but so after filtering. Some leave it zero. */
static void choose_opacity(ply_importer *ply) {
    const double nearly_opaque = 0.98;
    if (!ply->colored || !ply->colored->alpha)
        return;
    ply_type type = ply->colored->alpha->type;
    double opaque = type == PLY_U16 ? UINT16_MAX : UINT8_MAX;
    if (type >= PLY_F32 && ply->alphas.most <= 1.5)
        opaque = 1;
    if (ply->alphas.least >= nearly_opaque * opaque)
        return;
    if (ply->alphas.most > (1 - nearly_opaque) * opaque)
        ply->opaque = opaque;
    else
        weir_log_write(&ply->file.scene->desc->log, "%s: its alpha is dropped, as it would hide all of it",
                       ply->file.path);
}

/* Some exporters write normals that are all zero. Those that were not sampled may not be. */
static weir_normal_source normals_of(const ply_importer *ply) {
    if (!ply_has(ply->vertices, PLY_NX, 3))
        return WEIR_NORMALS_DERIVED;
    return ply->sample.has_normals ? WEIR_NORMALS_AS_GIVEN : WEIR_NORMALS_COMPLETED;
}

/* A header that counts too few faces would lose the rest unseen. */
static void warn_of_surplus(const ply_importer *ply) {
    const weir_chunked_file *file = &ply->file;
    size_t at = file->next;
    while (at < file->mapping.size && text_is_space((char)file->mapping.bytes[at]))
        at++;
    bool expected = false;
    for (const ply_element *later = WEIR_MAX(ply->vertices, ply->faces) + 1;
         later < ply->elements + ply->element_count; later++)
        expected |= later->count > 0;
    if (at < file->mapping.size && !expected)
        weir_log_write(&file->scene->desc->log,
                       "%s: the %" PRIu64 " bytes after the records that its header counts are dropped", file->path,
                       file->mapping.size - file->next);
}

weir_status weir_import_ply(weir_scene *scene, const char *path, weir_mapping mapping, weir_error *error) {
    weir_chunked_file *file;
    WEIR_TRY(weir_chunks_create(scene, path, mapping, true, sizeof(ply_importer), &file, error));
    ply_importer *ply = (ply_importer *)file;
    size_t first_material = scene->materials.count;
    ply->sample.bounds = BOX3_EMPTY;
    ply->alphas.least = INFINITY;
    WEIR_TRY(weir_ply_read_header(ply, error));
    WEIR_TRY(weir_chunks_count(file, count_chunk, &SKIMMER, &(ply_counter){.ply = ply}, error));
    weir_chunks_warn_if_unterminated(file);
    if (!ply->triangles)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "none of its faces has three corners");
    WEIR_TRY(weir_check_index_range(ply->vertices->count, error));
    warn_of_surplus(ply);
    weir_legacy_material plain = weir_legacy_material_default();
    if (!ply->texture_count)
        WEIR_TRY(weir_legacy_material_add(scene, &plain, error));
    choose_opacity(ply);
    for (size_t i = first_material; ply->opaque && i < scene->materials.count; i++)
        scene->materials.data[i].alpha = WEIR_ALPHA_BLEND;
    weir_legacy_materials_finish(scene, first_material, ply->colored, true);
    weir_scene_guess_up_axis(scene, path, ply->sample.bounds, WEIR_AXIS_Y);
    return weir_scene_add_only_mesh(scene,
                                    (weir_scene_mesh){.file = path,
                                                      .triangles = ply->triangles,
                                                      .vertices = ply->vertices->count,
                                                      .has_seams = has_corner_attributes(ply),
                                                      .normals = normals_of(ply),
                                                      .load = load_mesh,
                                                      .batches = &BATCH_CALLS,
                                                      .load_bytes = corner_bytes(ply),
                                                      .importer = ply},
                                    first_material, error);
}
