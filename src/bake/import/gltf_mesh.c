/* glTF meshes. Adding one only counts its primitives and adds their materials. Loading it joins them into one list
 * of triangles, or into batches. */
#include "bake/core/batches.h"
#include "bake/import/gltf_primitive.h"

/* A mesh's JSON is parsed again when it is loaded, so this is all that is kept of it. */
typedef struct mesh_plan {
    const gltf_pose *pose; /* or NULL */
    size_t index;
    struct primitive_material {
        uint32_t in_file, in_mesh;
    } materials[]; /* for each primitive that has triangles */
} mesh_plan;

/* A node's weights take the place of the mesh's. */
static gltf_pose pose_of(const mesh_plan *plan, const json_t *mesh) {
    gltf_pose pose = plan->pose ? *plan->pose : (gltf_pose){0};
    pose.weights = WEIR_OR(pose.weights, json_object_get(mesh, "weights"));
    return pose;
}

/* What the mesh's JSON takes once parsed. */
static uint64_t json_bytes(const gltf_importer *gltf, const mesh_plan *plan) {
    enum { BYTES_PER_BYTE_OF_TEXT = 16 };
    return BYTES_PER_BYTE_OF_TEXT * weir_gltf_text_bytes(gltf, GLTF_MESHES, plan->index);
}

static bool has_normal_map(const gltf_importer *gltf, const gltf_material *material) {
    return gltf->scene->materials.data[material->number].maps[WEIR_MAP_NORMAL].texture != 0;
}

/* Loading */

/* A mesh whose JSON has been parsed again, and cut into slices. */
typedef struct open_mesh {
    json_t *json;
    gltf_pose pose;
    primitive_slice *slices;
    size_t slice_count;
    size_t *batch_ends; /* by batch: the slice after its last */
} open_mesh;

/* The caller frees the JSON whatever the outcome. */
static weir_status open_slices(const weir_scene_mesh *source, size_t slice_triangles, weir_scope *scope,
                               open_mesh *mesh, weir_error *error) {
    /* The text of a file with more is released as it is read. A site may have thousands of files with fewer. */
    enum { FEW_MESHES = 10000 };
    const gltf_importer *gltf = source->importer;
    const mesh_plan *plan = source->item;
    WEIR_TRY(weir_gltf_parse_again(gltf, GLTF_MESHES, plan->index, &mesh->json, error));
    if (gltf->tables[GLTF_MESHES].count <= FEW_MESHES)
        weir_input_release(gltf->text->file);
    const json_t *primitives = json_object_get(mesh->json, "primitives");
    size_t count = json_array_size(primitives);
    primitive_plan *primitive = WEIR_NEW(scope, primitive_plan, count);
    mesh->slices = WEIR_NEW(scope, primitive_slice, count + source->triangles / slice_triangles);
    if (scope->failed)
        return WEIR_OUT_OF_MEMORY(error);
    mesh->pose = pose_of(plan, mesh->json);
    const struct primitive_material *numbers = plan->materials;
    for (size_t i = 0; i < count; i++) {
        if (!weir_primitive_has_triangles(json_array_get(primitives, i)))
            continue;
        WEIR_TRY(weir_primitive_count(gltf, json_array_get(primitives, i), primitive, error));
        const gltf_material *material = &gltf->materials[numbers->in_file];
        primitive->material = numbers++->in_mesh;
        primitive->uv_sets = material->uv_sets;
        primitive->uses_tangents = has_normal_map(gltf, material);
        primitive->drops_alpha = gltf->scene->materials.data[material->number].flags & WEIR_MATERIAL_IGNORES_ALPHA;
        for (size_t first = 0, size; first < primitive->triangles; first += size) {
            size = primitive->compression ? primitive->triangles
                                          : WEIR_MIN(primitive->triangles - first, slice_triangles);
            mesh->slices[mesh->slice_count++] = (primitive_slice){primitive, first, size};
        }
        primitive++;
    }
    return WEIR_OK;
}

static weir_status load_mesh(const weir_scene_mesh *source, weir_scope *scope, weir_source_mesh *loaded,
                             weir_error *error) {
    open_mesh mesh = {0};
    weir_status status = open_slices(source, SIZE_MAX, scope, &mesh, error);
    if (status == WEIR_OK)
        status =
            weir_primitives_load(source->importer, &mesh.pose, mesh.slices, mesh.slice_count, scope, loaded, error);
    json_decref(mesh.json);
    return status;
}

/* Small primitives share a batch. One that Draco compresses is never cut, so its batch may be of any size. */
static weir_status open_batches(weir_batch_reader *reader, weir_error *error) {
    open_mesh *mesh = reader->state = WEIR_NEW(&reader->memory, open_mesh, 1);
    if (!mesh)
        return WEIR_OUT_OF_MEMORY(error);
    reader->state_bytes = json_bytes(reader->mesh->importer, reader->mesh->item);
    WEIR_TRY(open_slices(reader->mesh, WEIR_BATCH_TRIANGLES, &reader->memory, mesh, error));
    reader->vertex_bytes = weir_record_bytes(WEIR_RECORD_NORMAL | WEIR_RECORD_COLOR | WEIR_RECORD_UV0);
    mesh->batch_ends = WEIR_NEW(&reader->memory, size_t, mesh->slice_count);
    if (!mesh->batch_ends)
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t end = 0; end < mesh->slice_count; mesh->batch_ends[reader->batch_count++] = end) {
        uint64_t triangles = 0, vertices = 0, load_bytes = 0;
        do {
            const primitive_slice *slice = &mesh->slices[end++];
            triangles += slice->triangles;
            vertices += slice->primitive->compression ? slice->primitive->vertices : 3 * slice->triangles;
            load_bytes = weir_slice_add_load_bytes(*slice, &mesh->pose, load_bytes);
        } while (end < mesh->slice_count && triangles + mesh->slices[end].triangles <= WEIR_BATCH_TRIANGLES);
        weir_batches_allow_for(reader, vertices, triangles, load_bytes);
    }
    return WEIR_OK;
}

static void close_batches(weir_batch_reader *reader) {
    if (reader->state)
        json_decref(((open_mesh *)reader->state)->json);
}

static weir_status load_batch(const weir_batch_reader *reader, size_t batch, weir_scope *scope,
                              weir_source_mesh *loaded, weir_error *error) {
    const open_mesh *mesh = reader->state;
    size_t first = batch ? mesh->batch_ends[batch - 1] : 0;
    return weir_primitives_load(reader->mesh->importer, &mesh->pose, mesh->slices + first,
                                mesh->batch_ends[batch] - first, scope, loaded, error);
}

static const weir_batch_calls BATCH_CALLS = {.open = open_batches, .close = close_batches, .load = load_batch};

/* Adding */

/* Each morph target in use, and each set of joints, is another pass over the vertices. */
static weir_status charge_for_primitive(const gltf_importer *gltf, const primitive_plan *primitive,
                                        const gltf_pose *pose, weir_error *error) {
    size_t targets = json_array_size(json_object_get(primitive->json, "targets"));
    size_t passes = 1;
    if (pose->joints)
        passes +=
            json_object_size(json_object_get(primitive->json, "attributes")) / 2; /* a set takes two attributes */
    for (size_t t = 0; t < targets; t++)
        if (json_number_value(json_array_get(pose->weights, t)) != 0)
            passes++;
    return weir_scene_charge(gltf->scene, (primitive->vertices + 1) * passes + primitive->triangles + targets,
                             error);
}

/* glTF numbers its UV sets without gaps, so any primitive that loses one loses one of the first three. */
static void note_losses(gltf_importer *gltf, const json_t *primitive, const gltf_material *material,
                        const gltf_pose *pose) {
    static const char *const names[] = {"TEXCOORD_0", "TEXCOORD_1", "TEXCOORD_2"};
    const json_t *attributes = json_object_get(primitive, "attributes");
    for (size_t set = 0; set < WEIR_COUNT(names); set++)
        if (set != material->uv_sets[0] && set != material->uv_sets[1] && json_object_get(attributes, names[set]))
            weir_gltf_note_loss(gltf, "", names[set], "is dropped, as a vertex keeps two UV sets");
    if (json_object_get(attributes, "TANGENT") && !has_normal_map(gltf, material))
        weir_gltf_note_loss(gltf, "", "TANGENT", "is dropped where the material has no normal map");
    if (!pose->joints && json_object_get(attributes, "JOINTS_0"))
        weir_gltf_note_loss(gltf, "", "JOINTS_0", "is dropped, with its weights, where the node has no skin");
    if (json_array_size(json_object_get(primitive, "targets")))
        weir_gltf_note_loss(gltf, "its ", "morph targets", "are baked at their default weights, and then dropped");
    weir_gltf_note_attributes(gltf, attributes);
    weir_gltf_note_extensions(gltf, primitive);
    weir_gltf_note_extras(gltf, primitive, "primitives");
}

static weir_status plan_primitive(gltf_importer *gltf, const json_t *json, const gltf_pose *pose,
                                  weir_scene_mesh *mesh, struct primitive_material *numbers,
                                  uint64_t *most_compressed, weir_error *error) {
    primitive_plan primitive;
    WEIR_TRY(weir_primitive_count(gltf, json, &primitive, error));
    WEIR_TRY(charge_for_primitive(gltf, &primitive, pose, error));
    const gltf_material *material;
    WEIR_TRY(weir_gltf_add_material(gltf, json_object_get(json, "material"), &material, error));
    numbers->in_file = (uint32_t)(material - gltf->materials);
    WEIR_TRY(weir_scene_use_material(gltf->scene, mesh, material->number, &numbers->in_mesh, error));
    note_losses(gltf, json, material, pose);
    gltf->needs_views |= primitive.compression != NULL;
    mesh->vertices += primitive.vertices;
    mesh->triangles += primitive.triangles;
    *most_compressed = WEIR_MAX(*most_compressed, primitive.compression ? primitive.triangles : 0);
    mesh->load_bytes =
        weir_slice_add_load_bytes((primitive_slice){&primitive, 0, primitive.triangles}, pose, mesh->load_bytes);
    return WEIR_OK;
}

static weir_status plan_mesh(gltf_importer *gltf, const json_t *json, size_t index, const gltf_pose *node_pose,
                             weir_error *error) {
    weir_scene *scene = gltf->scene;
    const json_t *primitives = json_object_get(json, "primitives");
    mesh_plan *plan = weir_scene_keep(scene, sizeof *plan + json_array_size(primitives) * sizeof *plan->materials);
    if (!plan)
        return WEIR_OUT_OF_MEMORY(error);
    plan->pose = node_pose;
    plan->index = index;
    gltf_pose pose = pose_of(plan, json);
    weir_scene_mesh mesh = {.name = weir_gltf_name(gltf, json),
                            .extras = weir_gltf_extras(gltf, json),
                            .file = gltf->path,
                            .first_material = (uint32_t)scene->mesh_materials.count,
                            .load = load_mesh,
                            .importer = gltf,
                            .item = plan};
    uint64_t most_compressed = 0; /* triangles in one primitive */
    struct primitive_material *next = plan->materials;
    for (size_t i = 0; i < json_array_size(primitives); i++) {
        const json_t *primitive = json_array_get(primitives, i);
        if (weir_primitive_has_triangles(primitive))
            WEIR_TRY(plan_primitive(gltf, primitive, &pose, &mesh, next++, &most_compressed, error));
        else
            weir_log_write(&scene->desc->log, "%s: a primitive of mesh \"%s\" has no triangles, and is dropped",
                           gltf->path, mesh.name);
    }
    /* Batches would save nothing if one were most of the mesh. */
    mesh.batches = 3 * most_compressed > mesh.triangles ? NULL : &BATCH_CALLS;
    mesh.load_bytes += json_bytes(gltf, plan);
    return WEIR_PUSH(scene->memory.heap, &scene->meshes, mesh) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

weir_status weir_gltf_add_mesh(gltf_importer *gltf, const json_t *reference, const gltf_pose *pose,
                               uint32_t *number, weir_error *error) {
    weir_scene *scene = gltf->scene;
    size_t index;
    WEIR_TRY(weir_gltf_index(gltf, GLTF_MESHES, reference, &index, error));
    *number = weir_map_put(scene->memory.heap, &gltf->meshes, (uint64_t)(pose ? pose->key : 0) << 32 | index,
                           (uint32_t)scene->meshes.count);
    if (*number == WEIR_NONE)
        return WEIR_OUT_OF_MEMORY(error);
    if (*number < scene->meshes.count)
        return WEIR_OK;
    /* Charged, since each pose of the mesh parses it, and makes a copy of its name and extras. */
    WEIR_TRY(weir_scene_charge(scene, weir_gltf_text_bytes(gltf, GLTF_MESHES, index), error));
    json_t *json;
    WEIR_TRY(weir_gltf_parse(gltf, GLTF_MESHES, index, &json, error));
    weir_status status = plan_mesh(gltf, json, index, pose, error);
    json_decref(json);
    return status;
}
