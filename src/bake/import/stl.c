/* Imports STL, in the two passes of chunks.h. The file repeats each vertex in every facet that uses it. So the
 * counting pass estimates how many are distinct, which sizes the mesh, and the parsing pass welds them as they
 * come. Facets' normals are ignored, as they say no more than the corners do. */
#include "bake/import/stl.h"

#include "bake/import/formats.h"
#include "bake/import/legacy_material.h"
#include "bake/import/polygons.h"
#include "bake/import/text.h"
#include "bake/import/welder.h"

/* The state of the parsing pass. */
typedef struct stl_loader {
    weir_polygons polygons;
    weir_welder welder;
    uint64_t first_triangle; /* the solid's number for the mesh's first */
} stl_loader;

/* Corners that wait for their chunk's turn to be welded. */
struct stl_corners {
    stl_loader *loader;
    const weir_chunk_data *data;
    uint64_t triangle; /* the number of the next, in the mesh */
    weir_corner *corners;
    size_t count, room;
};

static weir_status weld_corners(stl_corners *waiting, weir_error *error) {
    WEIR_TRY(weir_chunk_await_turn(waiting->data, error));
    size_t count = waiting->count;
    waiting->count = 0;
    return weir_welder_add(&waiting->loader->welder, waiting->corners, count, error);
}

weir_status weir_stl_add_triangle(stl_corners *waiting, const vec3 positions[3], uint32_t color, bool continues,
                                  weir_error *error) {
    if (waiting->count == waiting->room)
        WEIR_TRY(weld_corners(waiting, error));
    for (int c = 0; c < 3; c++)
        waiting->corners[waiting->count++] = weir_corner_make(positions[c], color);
    if (continues)
        waiting->loader->polygons.continues[waiting->triangle] = true;
    waiting->triangle++;
    return WEIR_OK;
}

static weir_status parse_chunk(void *context, const weir_chunk_data *data, weir_error *error) {
    /* Room for all of a usual chunk, since facets of text are seldom smaller than binary ones. */
    enum { MAX_TRIANGLES = 6000 };
    weir_heap *heap = data->file->scene->memory.heap;
    stl_loader *loader = context;
    stl_corners waiting = {.loader = loader,
                           .data = data,
                           .triangle = data->chunk->before[STL_TRIANGLE] - loader->first_triangle,
                           .room = 3 * WEIR_MIN(data->chunk->size / STL_FACET_BYTES + 1, MAX_TRIANGLES)};
    waiting.corners = weir_resize(heap, NULL, waiting.room, sizeof *waiting.corners);
    if (!waiting.corners)
        return WEIR_OUT_OF_MEMORY(error);
    weir_status status = data->file->text ? weir_stl_parse_text(data, &waiting, error)
                                          : weir_stl_parse_binary(data, &waiting, error);
    if (status == WEIR_OK)
        status = weld_corners(&waiting, error);
    weir_free(heap, waiting.corners);
    return status;
}

static weir_chunk_range whole_solid(const stl_solid *solid) {
    return (weir_chunk_range){
        .first = solid->first_chunk, .count = solid->chunk_count, .triangles = solid->triangles};
}

static weir_status load_range(const weir_scene_mesh *source, weir_chunk_range range, weir_scope *scope,
                              weir_source_mesh *mesh, weir_error *error) {
    const stl_importer *stl = source->importer;
    const stl_solid *solid = source->item;
    weir_scope scratch = {.heap = scope->heap};
    stl_loader loader = {.polygons = {.mesh = mesh, .scope = scope}, .first_triangle = range.first_triangle};
    weir_status status =
        weir_polygons_begin(&loader.polygons, range.is_batch ? 3 * range.triangles : source->vertices,
                            solid->facets == solid->triangles, range.triangles, &scratch, error);
    if (status == WEIR_OK)
        status = weir_welder_begin(&loader.welder, mesh, &scratch, error);
    if (status == WEIR_OK)
        status = weir_chunks_parse(&stl->file, range, parse_chunk, &loader, error);
    if (status == WEIR_OK)
        status = weir_polygons_end(&loader.polygons, error);
    weir_scope_free(&scratch);
    return status;
}

static weir_status load_mesh(const weir_scene_mesh *source, weir_scope *scope, weir_source_mesh *mesh,
                             weir_error *error) {
    return load_range(source, whole_solid(source->item), scope, mesh, error);
}

static weir_status open_batches(weir_batch_reader *reader, weir_error *error) {
    const stl_importer *stl = reader->mesh->importer;
    reader->vertex_bytes = weir_record_bytes(stl->file.text ? WEIR_RECORD_DOUBLES : WEIR_RECORD_COLOR);
    return weir_chunks_plan_batches(&stl->file, whole_solid(reader->mesh->item), STL_TRIANGLE, reader, error);
}

static weir_status load_batch(const weir_batch_reader *reader, size_t batch, weir_scope *scope,
                              weir_source_mesh *mesh, weir_error *error) {
    const weir_chunk_range *batches = reader->state;
    return load_range(reader->mesh, batches[batch], scope, mesh, error);
}

static const weir_batch_calls BATCH_CALLS = {.open = open_batches, .load = load_batch};

void weir_stl_add_counts(stl_counter *counter, weir_chunk *chunk, const stl_counter *added) {
    chunk->before[STL_TRIANGLE] = counter->solid.triangles;
    counter->solid.facets += added->solid.facets;
    counter->solid.triangles += added->solid.triangles;
    weir_hyperloglog_join(&counter->corners, &added->corners);
}

weir_status weir_stl_end_solid(stl_counter *counter, weir_error *error) {
    const weir_chunked_file *file = &counter->stl->file;
    weir_scene *scene = file->scene;
    stl_solid *solid = WEIR_NEW(&scene->memory, stl_solid, 1);
    if (!solid)
        return WEIR_OUT_OF_MEMORY(error);
    *solid = counter->solid;
    solid->chunk_count = file->chunks.count + 1 - solid->first_chunk;
    weir_scene_mesh mesh = {.name = solid->name,
                            .file = file->path,
                            .triangles = solid->triangles,
                            .vertices = weir_hyperloglog_bound(&counter->corners),
                            .normals = WEIR_NORMALS_DERIVED,
                            .load = load_mesh,
                            .batches = &BATCH_CALLS,
                            .importer = counter->stl,
                            .item = solid};
    counter->solid = (stl_solid){.name = "", .first_chunk = file->chunks.count + 1};
    memset(&counter->corners, 0, sizeof counter->corners);
    return weir_scene_add_mesh(scene, mesh, scene->materials.count - 1, error);
}

weir_status weir_stl_fail_truncated(const char *detail, weir_error *error) {
    return WEIR_FAIL(error, WEIR_TRUNCATED,
                     "truncated: it lacks the triangles that it counts, or its \"endsolid\"%s", detail);
}

/* The first word decides nothing, as binary headers start with "solid" too. */
static weir_status choose_form(weir_mapping file, bool *text, weir_error *error) {
    *text = false;
    if (weir_stl_is_binary(file))
        return WEIR_OK;
    WEIR_TRY(weir_check_encoding(file, error));
    bool plain = weir_is_plain_text(file.bytes, WEIR_MIN(file.size, STL_FIRST_FACET + STL_FACET_BYTES));
    *text = weir_stl_has_statement(file, !plain);
    if (plain && !*text && file.size >= STL_FIRST_FACET)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                         "not an STL: it is text, with no \"solid\" or \"facet\" at its start");
    return WEIR_OK;
}

/* Packs have always had a node between the asset's and the solids', under these names. */
static const char *top_node_name(const stl_importer *stl, size_t first_mesh) {
    if (!stl->file.text)
        return "<STL_BINARY>";
    const weir_scene *scene = stl->file.scene;
    for (size_t i = first_mesh; i < scene->meshes.count; i++)
        if (!*scene->meshes.data[i].name)
            return "<STL_ASCII>";
    return "";
}

weir_status weir_import_stl(weir_scene *scene, const char *path, weir_mapping mapping, weir_error *error) {
    bool text;
    weir_chunked_file *file;
    WEIR_TRY(choose_form(mapping, &text, error));
    WEIR_TRY(weir_chunks_create(scene, path, mapping, text, sizeof(stl_importer), &file, error));
    size_t top = scene->nodes.count, first_mesh = scene->meshes.count;
    weir_legacy_material plain = weir_legacy_material_default();
    plain.material.name = "DefaultMaterial";
    WEIR_TRY(weir_legacy_material_add(scene, &plain, error));
    WEIR_TRY(weir_scene_add_plain_node(scene, "", WEIR_NONE, error));
    stl_counter counter = {.stl = (stl_importer *)file, .solid = {.name = ""}};
    WEIR_TRY(text ? weir_stl_count_text(&counter, error) : weir_stl_count_binary(&counter, error));
    scene->nodes.data[top].name = top_node_name(counter.stl, first_mesh);
    weir_scene_close_node(scene, top);
    weir_legacy_materials_finish(scene, scene->materials.count - 1, counter.stl->colored, false);
    weir_scene_guess_up_axis(scene, path, BOX3_EMPTY, WEIR_AXIS_Z);
    return WEIR_OK;
}
