/* In the stash, a mesh is a table of vertex records and then one of triangles, each cut to the fields in use. */
#include "bake/import/spool.h"

#include "bake/core/batches.h"
#include "bake/import/files.h"
#include "bake/import/legacy_material.h"
#include "bake/import/polygons.h"

#include <stdio.h>

enum { BUFFER_BYTES = 128 << 10 };

struct weir_spool {
    weir_scene *scene;
    weir_spooled_mesh mesh; /* the one being written */
    size_t vertex_bytes, triangle_bytes;
    weir_spool_triangle first; /* of the mesh */
    WEIR_ARRAY(uint64_t) batch_ends;
    uint64_t batch_start;
    size_t buffered;
    uint8_t buffer[BUFFER_BYTES];
};

static size_t triangle_bytes(weir_spool_corners corners) {
    static const size_t bytes[] = {offsetof(weir_spool_triangle, colors), offsetof(weir_spool_triangle, colors),
                                   offsetof(weir_spool_triangle, uvs), sizeof(weir_spool_triangle)};
    return bytes[corners];
}

weir_spool *weir_spool_create(weir_scene *scene) {
    weir_spool *spool = weir_alloc(scene->memory.heap, 1, sizeof *spool);
    if (spool)
        spool->scene = scene;
    return spool;
}

void weir_spool_pause(weir_spool *spool) {
    weir_scene_files *files = &spool->scene->files;
    files->stash_start = files->stash_size = weir_round_up(files->stash_size, WEIR_MAPPING_ALIGNMENT);
}

void weir_spool_destroy(weir_spool *spool) {
    if (!spool)
        return;
    weir_spool_pause(spool);
    weir_free(spool->scene->memory.heap, spool->batch_ends.data);
    weir_free(spool->scene->memory.heap, spool);
}

static weir_status flush(weir_spool *spool, weir_error *error) {
    size_t size = spool->buffered;
    spool->buffered = 0;
    return weir_stash_append(spool->scene, spool->buffer, size, error);
}

void weir_spool_begin(weir_spool *spool, uint32_t parts, weir_spool_corners corners) {
    spool->mesh = (weir_spooled_mesh){
        .scene = spool->scene, .offset = spool->scene->files.stash_size, .parts = parts, .corners = corners};
    spool->vertex_bytes = weir_record_bytes(parts);
    spool->triangle_bytes = triangle_bytes(corners);
    spool->batch_ends.count = spool->batch_start = 0;
}

weir_status weir_spool_vertex(weir_spool *spool, vec3 position, const weir_attributes *attributes,
                              weir_error *error) {
    if (spool->mesh.triangles)
        return WEIR_FAIL(error, WEIR_DAMAGED, "a mesh has vertices after its triangles");
    WEIR_TRY(weir_check_index_range(++spool->mesh.vertices, error));
    WEIR_TRY(weir_scene_charge(spool->scene, 1, error));
    if (spool->buffered + spool->vertex_bytes > BUFFER_BYTES)
        WEIR_TRY(flush(spool, error));
    spool->mesh.lacks_normals |= attributes->normal == WEIR_NO_NORMAL;
    weir_source_mesh one = {.positions = &position, .attributes = (weir_attributes *)attributes, .vertex_count = 1};
    weir_records_pack(spool->mesh.parts, &one, spool->buffer + spool->buffered);
    spool->buffered += spool->vertex_bytes;
    return WEIR_OK;
}

static bool end_batch(weir_spool *spool) {
    spool->batch_start = spool->mesh.triangles;
    return WEIR_PUSH(spool->scene->memory.heap, &spool->batch_ends, spool->batch_start);
}

/* Whether its corners may ask something else of a vertex than those of the mesh's first triangle do. */
static bool makes_seams(const weir_spool *spool, const weir_spool_triangle *triangle) {
    weir_spool_corners corners = spool->mesh.corners;
    bool differs = corners == WEIR_CORNERS_UV || (corners && triangle->material != spool->first.material);
    for (int c = 0; corners == WEIR_CORNERS_COLOR && c < 3; c++)
        differs |= triangle->colors[c] != spool->first.colors[0];
    return differs;
}

weir_status weir_spool_triangle_add(weir_spool *spool, const weir_spool_triangle *triangle, weir_error *error) {
    weir_spooled_mesh *mesh = &spool->mesh;
    for (int c = 0; c < 3; c++)
        if (triangle->corners[c] >= mesh->vertices)
            return WEIR_FAIL(error, WEIR_DAMAGED, "a face names vertex %" PRIu32 ", and its mesh has %" PRIu64,
                             triangle->corners[c], mesh->vertices);
    WEIR_TRY(weir_scene_charge(spool->scene, 1, error));
    if (!triangle->continues && mesh->triangles - spool->batch_start >= WEIR_BATCH_TRIANGLES && !end_batch(spool))
        return WEIR_OUT_OF_MEMORY(error);
    if (!mesh->triangles++)
        spool->first = *triangle;
    mesh->has_polygons |= triangle->continues != 0;
    mesh->has_seams |= makes_seams(spool, triangle);
    if (spool->buffered + sizeof *triangle > BUFFER_BYTES)
        WEIR_TRY(flush(spool, error));
    memcpy(spool->buffer + spool->buffered, triangle, sizeof *triangle);
    spool->buffered += spool->triangle_bytes;
    return WEIR_OK;
}

weir_status weir_spool_end(weir_spool *spool, const weir_spooled_mesh **mesh, weir_error *error) {
    WEIR_TRY(flush(spool, error));
    if (!end_batch(spool))
        return WEIR_OUT_OF_MEMORY(error);
    size_t list_bytes = spool->batch_ends.count * sizeof(uint64_t);
    weir_spooled_mesh *kept = weir_scene_keep(spool->scene, sizeof *kept + list_bytes);
    if (!kept)
        return WEIR_OUT_OF_MEMORY(error);
    *kept = spool->mesh;
    kept->batch_ends = memcpy(kept + 1, spool->batch_ends.data, list_bytes);
    kept->batch_count = spool->batch_ends.count;
    *mesh = kept;
    return WEIR_OK;
}

weir_status weir_spool_image(weir_spool *spool, const char *model, const char *name, uint64_t size,
                             weir_spool_source *read, void *user, weir_scene_texture *texture, weir_error *error) {
    weir_scene *scene = spool->scene;
    bool stashed = size >= WEIR_LEAST_STASHED_BYTES;
    size_t label_bytes = strlen(model) + strlen(name) + sizeof ": ";
    char *label = WEIR_NEW(&scene->memory, char, label_bytes);
    uint8_t *small = stashed ? NULL : WEIR_NEW(&scene->memory, uint8_t, size + 1);
    texture->info.name = weir_scene_stem(scene, name);
    if (scene->memory.failed)
        return WEIR_OUT_OF_MEMORY(error);
    snprintf(label, label_bytes, "%s: %s", model, name);
    texture->image = (weir_image){.label = label, .bytes = small, .size = size};
    if (!stashed)
        return read(user, small, size, error);
    weir_spool_pause(spool);
    for (uint64_t done = 0; done < size; done += BUFFER_BYTES) {
        size_t piece = WEIR_MIN(size - done, BUFFER_BYTES);
        WEIR_TRY(read(user, spool->buffer, piece, error));
        WEIR_TRY(weir_stash_append(scene, spool->buffer, piece, error));
    }
    WEIR_TRY(weir_stash_end(scene, &texture->image.mapped_in, NULL, error));
    texture->image.bytes = texture->image.mapped_in.bytes;
    return WEIR_OK;
}

/* Loading */

typedef struct triangle_records {
    const uint8_t *bytes;
    weir_spool_corners corners;
} triangle_records;

/* Only the fields in use may be read. */
static const uint8_t *field_of(const triangle_records *records, size_t triangle, size_t offset) {
    return records->bytes + triangle * triangle_bytes(records->corners) + offset;
}

#define READ_FIELD(to, records, triangle, field, index)                                                            \
    memcpy(to, field_of(records, triangle, offsetof(weir_spool_triangle, field) + (index) * sizeof *(to)),         \
           sizeof *(to))

static void corner_attributes(const void *context, size_t corner, weir_attributes *attributes) {
    const triangle_records *records = context;
    uint16_t material;
    READ_FIELD(&material, records, corner / 3, material, 0);
    attributes->material = material;
    if (records->corners >= WEIR_CORNERS_COLOR)
        READ_FIELD(&attributes->color, records, corner / 3, colors, corner % 3);
    if (records->corners == WEIR_CORNERS_UV)
        READ_FIELD(&attributes->uv[0], records, corner / 3, uvs, corner % 3);
}

static weir_status read_stash(const weir_spooled_mesh *spooled, uint64_t offset, size_t size, weir_scope *scope,
                              const uint8_t **bytes, weir_error *error) {
    uint8_t *to = WEIR_NEW(scope, uint8_t, size);
    *bytes = to;
    return to ? weir_file_read(spooled->scene->files.stash, spooled->offset + offset, to, size, error)
              : WEIR_OUT_OF_MEMORY(error);
}

/* With all of the mesh's vertices if `whole`, and otherwise with those that the triangles use. */
static weir_status read_range(const weir_scene_mesh *source, uint64_t first, uint64_t count, bool whole,
                              weir_polygons *polygons, weir_scope *scratch, weir_error *error) {
    const weir_spooled_mesh *spooled = source->item;
    weir_table table = weir_vertex_table(spooled->parts);
    table.file = spooled->scene->files.stash;
    table.offset = spooled->offset;
    table.beside = source->file;
    size_t vertex_bytes = spooled->vertices * table.record_bytes, size = triangle_bytes(spooled->corners);
    triangle_records *records = WEIR_NEW(scratch, triangle_records, 1);
    polygons->corner_attributes = spooled->corners ? corner_attributes : NULL;
    polygons->context = records;
    WEIR_TRY(weir_polygons_begin(polygons, whole ? spooled->vertices : 0, !spooled->has_polygons, count, scratch,
                                 error));
    records->corners = spooled->corners;
    WEIR_TRY(read_stash(spooled, vertex_bytes + first * size, count * size, scratch, &records->bytes, error));
    for (size_t t = 0; t < count; t++) {
        uint16_t continues;
        memcpy(polygons->mesh->indices + 3 * t, field_of(records, t, 0), 3 * sizeof(uint32_t));
        READ_FIELD(&continues, records, t, continues, 0);
        if (continues)
            polygons->continues[t] = true;
    }
    if (!whole)
        return weir_polygons_gather(polygons, &table, error);
    const uint8_t *vertices;
    WEIR_TRY(read_stash(spooled, 0, vertex_bytes, scratch, &vertices, error));
    weir_records_unpack(spooled->parts, vertices, polygons->mesh);
    return WEIR_OK;
}

static void hide_colors(const weir_scene_mesh *source, const weir_source_mesh *mesh) {
    const weir_spooled_mesh *spooled = source->item;
    const uint32_t *numbers = spooled->scene->mesh_materials.data + source->first_material;
    for (size_t i = 0; spooled->parts & WEIR_RECORD_COLOR && i < mesh->vertex_count; i++) {
        const weir_material *material = &spooled->scene->materials.data[numbers[mesh->attributes[i].material]];
        if (weir_material_hides_colors(material))
            mesh->attributes[i].color = WEIR_NO_ATTRIBUTES.color;
    }
}

static weir_status load_range(const weir_scene_mesh *source, uint64_t first, uint64_t count, bool whole,
                              weir_scope *scope, weir_source_mesh *mesh, weir_error *error) {
    weir_scope scratch = {.heap = scope->heap};
    weir_polygons polygons = {.mesh = mesh, .scope = scope};
    weir_status status = read_range(source, first, count, whole, &polygons, &scratch, error);
    if (status == WEIR_OK)
        status = weir_polygons_end(&polygons, error);
    if (status == WEIR_OK)
        hide_colors(source, mesh);
    weir_scope_free(&scratch);
    return status;
}

static weir_status load_mesh(const weir_scene_mesh *source, weir_scope *scope, weir_source_mesh *mesh,
                             weir_error *error) {
    return load_range(source, 0, source->triangles, true, scope, mesh, error);
}

static uint64_t batch_start(const weir_spooled_mesh *spooled, size_t batch) {
    return batch ? spooled->batch_ends[batch - 1] : 0;
}

static weir_status open_batches(weir_batch_reader *reader, weir_error *error) {
    (void)error;
    const weir_spooled_mesh *spooled = reader->mesh->item;
    uint32_t parts = spooled->parts | (spooled->corners ? WEIR_RECORD_MATERIAL : 0);
    parts |= spooled->corners >= WEIR_CORNERS_COLOR ? WEIR_RECORD_COLOR : 0;
    reader->vertex_bytes = weir_record_bytes(parts | (spooled->corners == WEIR_CORNERS_UV ? WEIR_RECORD_UV0 : 0));
    reader->batch_count = spooled->batch_count;
    for (size_t batch = 0; batch < spooled->batch_count; batch++) {
        uint64_t count = spooled->batch_ends[batch] - batch_start(spooled, batch);
        weir_batches_allow_for(reader, 3 * count, count, count * triangle_bytes(spooled->corners));
    }
    return WEIR_OK;
}

static weir_status load_batch(const weir_batch_reader *reader, size_t batch, weir_scope *scope,
                              weir_source_mesh *mesh, weir_error *error) {
    const weir_spooled_mesh *spooled = reader->mesh->item;
    uint64_t first = batch_start(spooled, batch);
    return load_range(reader->mesh, first, spooled->batch_ends[batch] - first, false, scope, mesh, error);
}

void weir_spooled_mesh_attach(const weir_spooled_mesh *spooled, weir_scene_mesh *mesh) {
    static const weir_batch_calls batches = {.open = open_batches, .load = load_batch};
    mesh->triangles = spooled->triangles;
    mesh->vertices = spooled->vertices;
    mesh->has_seams = spooled->has_seams;
    if (spooled->lacks_normals)
        mesh->normals = spooled->parts & WEIR_RECORD_NORMAL ? WEIR_NORMALS_COMPLETED : WEIR_NORMALS_DERIVED;
    mesh->load = load_mesh;
    mesh->batches = &batches;
    mesh->load_bytes = spooled->vertices * weir_record_bytes(spooled->parts) +
                       spooled->triangles * triangle_bytes(spooled->corners);
    mesh->item = spooled;
}
