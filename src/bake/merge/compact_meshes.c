/* Converts a pack's meshes to compact ones. Their levels differ as well as their coding, so the triangles of the
 * finest are read back as if from a model, whole or in batches, and a hierarchy is built from those. */
#include "bake/cluster/stored_groups.h"
#include "bake/core/batches.h"
#include "bake/merge/input.h"
#include "bake/out_of_core/large_mesh.h"

enum { GROUPS_PER_BATCH = WEIR_BATCH_TRIANGLES / GROUP_TRIANGLES };

/* The groups that have the source's triangles, in sections that link to nothing. */
typedef struct stored_mesh {
    weir_baker *baker;
    const weir_baked *baked;
    uint32_t number;
    WEIR_ARRAY(uint32_t) targets;
    WEIR_ARRAY(uint64_t) vertex_ends, triangle_ends; /* by target */
} stored_mesh;

static void keep_finest_sections(stored_triangles *triangles) {
    size_t kept = 0;
    WEIR_EACH (const cluster, section, &triangles->sections) {
        if (section->child != WEIR_NONE)
            continue;
        memmove(triangles->indices.data + kept, triangles->indices.data + 3 * section->first_triangle,
                (size_t)3 * section->triangle_count * sizeof *triangles->indices.data);
        kept += (size_t)3 * section->triangle_count;
    }
    triangles->indices.count = kept;
}

static weir_status read_group(group_reader *reader, uint32_t mesh, uint32_t target, stored_triangles *triangles,
                              weir_error *error) {
    const weir_group *group;
    WEIR_TRY(weir_group_reader_load(reader, mesh, target, &group, error));
    weir_stored_triangles_clear(triangles);
    if (!weir_stored_triangles_add(reader, group, triangles))
        return WEIR_OUT_OF_MEMORY(error);
    keep_finest_sections(triangles);
    return WEIR_OK;
}

/* Of the root, only the finest group can be one. */
static weir_status list_groups(stored_mesh *stored, weir_scene_mesh *mesh, weir_error *error) {
    weir_heap *heap = &stored->baker->heap;
    size_t pages = stored->baked->meshes[stored->number].pages.extents.count;
    group_reader *reader = weir_group_reader_create(stored->baker, stored->baked);
    stored_triangles triangles = {0};
    weir_status status = reader ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
    mesh->vertices = mesh->triangles = 0;
    for (uint32_t page = 0; status == WEIR_OK && page <= pages; page++) {
        uint32_t target = page < pages ? page : weir_target(WEIR_TARGET_ROOT_GROUP, 0);
        status = read_group(reader, stored->number, target, &triangles, error);
        if (status != WEIR_OK || !triangles.indices.count)
            continue;
        mesh->vertices += triangles.points.count;
        mesh->triangles += triangles.indices.count / 3;
        if (!WEIR_PUSH(heap, &stored->targets, target) || !WEIR_PUSH(heap, &stored->vertex_ends, mesh->vertices) ||
            !WEIR_PUSH(heap, &stored->triangle_ends, mesh->triangles))
            status = WEIR_OUT_OF_MEMORY(error);
    }
    weir_stored_triangles_free(heap, &triangles);
    weir_group_reader_destroy(reader);
    return status;
}

/* As an importer gives them. */
static void append_group(const stored_triangles *triangles, const weir_lattice *lattice, weir_source_mesh *mesh) {
    for (size_t i = 0; i < triangles->indices.count; i++)
        mesh->indices[3 * mesh->triangle_count + i] = triangles->indices.data[i] + (uint32_t)mesh->vertex_count;
    mesh->triangle_count += triangles->indices.count / 3;
    for (size_t i = 0; i < triangles->points.count; i++) {
        weir_attributes vertex = triangles->attributes.data[i];
        float tangent[4] = {0};
        if (vertex.tangent)
            weir_tangent_unpack(vertex.normal, vertex.tangent, tangent);
        vertex.tangent = weir_normal_pack(VEC3(tangent)) | (tangent[3] < 0 ? WEIR_TANGENT_FLIPPED : 0);
        /* Those of a damaged pack must not be taken for smoothing groups. */
        vertex.normal = vertex.normal < WEIR_SMOOTHING_OFF ? vertex.normal : WEIR_NO_NORMAL;
        mesh->positions[mesh->vertex_count] =
            vec3_add_scaled(VEC3(lattice->origin), VEC3(triangles->points.data[i].position), lattice->step);
        mesh->attributes[mesh->vertex_count++] = vertex;
    }
}

static uint64_t count_between(const uint64_t *ends, size_t first, size_t end) {
    return (end ? ends[end - 1] : 0) - (first ? ends[first - 1] : 0);
}

static weir_status load_groups(const stored_mesh *stored, size_t first, size_t end, weir_scope *scope,
                               weir_source_mesh *loaded, weir_error *error) {
    size_t vertices = count_between(stored->vertex_ends.data, first, end);
    *loaded = (weir_source_mesh){
        .positions = WEIR_NEW(scope, vec3, vertices),
        .attributes = WEIR_NEW(scope, weir_attributes, vertices),
        .indices = WEIR_NEW(scope, uint32_t, 3 * count_between(stored->triangle_ends.data, first, end))};
    group_reader *reader = scope->failed ? NULL : weir_group_reader_create(stored->baker, stored->baked);
    stored_triangles triangles = {0};
    weir_status status = reader ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
    for (size_t i = first; status == WEIR_OK && i < end; i++) {
        status = read_group(reader, stored->number, stored->targets.data[i], &triangles, error);
        if (status == WEIR_OK)
            append_group(&triangles, &stored->baked->meshes[stored->number].lattice, loaded);
    }
    weir_stored_triangles_free(&stored->baker->heap, &triangles);
    weir_group_reader_destroy(reader);
    return status;
}

static weir_status load_whole(const weir_scene_mesh *mesh, weir_scope *scope, weir_source_mesh *loaded,
                              weir_error *error) {
    const stored_mesh *stored = mesh->item;
    return load_groups(stored, 0, stored->targets.count, scope, loaded, error);
}

static weir_status open_batches(weir_batch_reader *reader, weir_error *error) {
    (void)error;
    const stored_mesh *stored = reader->mesh->item;
    reader->batch_count = weir_divide_up(stored->targets.count, GROUPS_PER_BATCH);
    reader->vertex_bytes = sizeof(vec3) + sizeof(weir_attributes);
    weir_batches_allow_for(reader, (uint64_t)3 * WEIR_BATCH_TRIANGLES, WEIR_BATCH_TRIANGLES,
                           reader->mesh->load_bytes);
    return WEIR_OK;
}

static weir_status load_batch(const weir_batch_reader *reader, size_t batch, weir_scope *scope,
                              weir_source_mesh *loaded, weir_error *error) {
    const stored_mesh *stored = reader->mesh->item;
    size_t first = batch * GROUPS_PER_BATCH;
    return load_groups(stored, first, WEIR_MIN(first + GROUPS_PER_BATCH, stored->targets.count), scope, loaded,
                       error);
}

/* Fills `rebuilt`, which the caller frees. */
static weir_status rebuild(stored_mesh *stored, uint32_t thread, weir_baked_mesh *rebuilt, weir_error *error) {
    enum { READER_BYTES = 4 << 20 };
    static const weir_batch_calls batches = {.open = open_batches, .load = load_batch};
    weir_baker *baker = stored->baker;
    const weir_scene *scene = &stored->baked->scene;
    weir_scene_mesh mesh = scene->meshes.data[stored->number];
    mesh.normals = WEIR_NORMALS_AS_GIVEN;
    mesh.rounded_to = stored->baked->meshes[stored->number].lattice.step;
    mesh.load = load_whole;
    mesh.batches = &batches;
    mesh.load_bytes = READER_BYTES;
    mesh.item = stored;
    WEIR_TRY(list_groups(stored, &mesh, error));
    weir_mesh_needs needs;
    WEIR_TRY(weir_mesh_measure(scene, &mesh, &needs, error));
    weir_parallel_expect(baker->parallel, weir_mesh_work(scene, &mesh));
    WEIR_TRY(weir_error_name(error, weir_ram_reserve(baker, thread, &needs.memory, error), mesh.file));
    weir_status status = weir_mesh_build(baker, thread, &(weir_hierarchy_desc){.scene = scene, .mesh = &mesh},
                                         needs.memory.lanes, rebuilt, error);
    weir_ram_return(baker, &needs.memory);
    return status;
}

typedef struct mesh_conversion {
    weir_baker *baker;
    weir_baked *baked;
    const uint32_t *meshes;
} mesh_conversion;

/* The errors of the two roundings add up. */
static weir_status convert_mesh(void *context, size_t index, uint32_t thread, weir_error *error) {
    const mesh_conversion *conversion = context;
    weir_heap *heap = &conversion->baker->heap;
    stored_mesh stored = {conversion->baker, conversion->baked, .number = conversion->meshes[index]};
    weir_baked_mesh *baked = &conversion->baked->meshes[stored.number], rebuilt = {0};
    weir_status status = rebuild(&stored, thread, &rebuilt, error);
    bool has_moved = rebuilt.base_step > baked->base_step;
    rebuilt.base_step = has_moved ? rebuilt.base_step + baked->base_step : baked->base_step;
    weir_baked_mesh_free(heap, baked);
    *baked = rebuilt;
    conversion->baked->scene.meshes.data[stored.number].triangles = rebuilt.triangles;
    weir_free(heap, stored.targets.data);
    weir_free(heap, stored.vertex_ends.data);
    weir_free(heap, stored.triangle_ends.data);
    return status;
}

weir_status weir_merge_compact_meshes(weir_baker *baker, weir_baked *baked, const uint32_t *meshes, size_t count,
                                      weir_error *error) {
    return weir_parallel_for(baker->parallel, 0, count, convert_mesh, &(mesh_conversion){baker, baked, meshes},
                             error);
}
