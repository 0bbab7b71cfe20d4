#include "bake/import/gltf.h"
#include "base/srgb.h"

enum { TRIANGLES = 4, TRIANGLE_STRIP, TRIANGLE_FAN, MAX_MESH_MATERIALS = 65535 };

/* What is known of a mesh before its arrays are read. */
typedef struct primitive {
    const json_t *json;
    size_t mode, vertices, triangles;
    uint32_t material; /* among the mesh's own */
    bool uses_uv1;
} primitive;

typedef struct mesh_plan {
    const json_t *json;
    size_t count;
    primitive primitives[];
} mesh_plan;

/* Leaves `array` empty when the primitive lacks the attribute. */
static weir_status read_attribute(const gltf *g, const json_t *attributes, const char *name, size_t width,
                                  size_t count, weir_scope *scope, gltf_array *array, weir_error *error) {
    const json_t *reference = json_object_get(attributes, name);
    *array = (gltf_array){0};
    if (!reference)
        return WEIR_OK;
    WEIR_TRY(gltf_read(g, reference, scope, array, error));
    if (array->width < width || array->count < count)
        return WEIR_FAIL(error, WEIR_DAMAGED, "a primitive's %s has the wrong type or too few elements", name);
    return WEIR_OK;
}

/* With the morph targets added in, at the mesh's own weights. */
static weir_status read_posed(const gltf *g, const mesh_plan *plan, const primitive *part, const char *name,
                              weir_scope *scope, gltf_array *array, weir_error *error) {
    WEIR_TRY(
        read_attribute(g, json_object_get(part->json, "attributes"), name, 3, part->vertices, scope, array, error));
    const json_t *targets = json_object_get(part->json, "targets");
    for (size_t t = 0; array->values && t < json_array_size(targets); t++) {
        double weight = json_number_value(json_array_get(json_object_get(plan->json, "weights"), t));
        gltf_array shift = {0};
        if (weight != 0)
            WEIR_TRY(read_attribute(g, json_array_get(targets, t), name, 3, part->vertices, scope, &shift, error));
        for (size_t i = 0; shift.values && i < part->vertices * 3; i++)
            array->values[i / 3 * array->width + i % 3] += weight * shift.values[i / 3 * shift.width + i % 3];
    }
    return WEIR_OK;
}

static weir_status load_vertices(const gltf *g, const mesh_plan *plan, const primitive *part, weir_scope *scope,
                                 weir_source_mesh *mesh, weir_error *error) {
    const json_t *attributes = json_object_get(part->json, "attributes");
    gltf_array positions, normals, colors, uvs[2] = {0};
    WEIR_TRY(read_posed(g, plan, part, "POSITION", scope, &positions, error));
    WEIR_TRY(read_posed(g, plan, part, "NORMAL", scope, &normals, error));
    WEIR_TRY(read_attribute(g, attributes, "COLOR_0", 3, part->vertices, scope, &colors, error));
    WEIR_TRY(read_attribute(g, attributes, "TEXCOORD_0", 2, part->vertices, scope, &uvs[0], error));
    if (part->uses_uv1)
        WEIR_TRY(read_attribute(g, attributes, "TEXCOORD_1", 2, part->vertices, scope, &uvs[1], error));
    for (size_t i = 0; positions.values && i < part->vertices; i++) {
        weir_attributes vertex = WEIR_NO_ATTRIBUTES;
        vertex.material = part->material;
        if (normals.values)
            vertex.normal = weir_normal_pack(VEC3(normals.values + i * normals.width));
        if (colors.values) {
            const double *color = colors.values + i * colors.width;
            vertex.color = weir_srgb_pack((float[]){(float)color[0], (float)color[1], (float)color[2]},
                                          colors.width > 3 ? (float)color[3] : 1);
        }
        for (int set = 0; set < 2; set++)
            for (size_t axis = 0; uvs[set].values && axis < 2; axis++)
                vertex.uv[set][axis] = (float)uvs[set].values[i * uvs[set].width + axis];
        mesh->positions[mesh->vertex_count + i] = VEC3(positions.values + i * positions.width);
        mesh->attributes[mesh->vertex_count + i] = vertex;
    }
    return WEIR_OK;
}

static weir_status load_triangles(const gltf *g, const primitive *part, weir_scope *scope, weir_source_mesh *mesh,
                                  weir_error *error) {
    gltf_array indices;
    WEIR_TRY(read_attribute(g, part->json, "indices", 1, 0, scope, &indices, error));
    uint32_t *to = mesh->indices + mesh->triangle_count * 3;
    for (size_t t = 0; t < part->triangles; t++) {
        size_t corners[][3] = {{3 * t, 3 * t + 1, 3 * t + 2}, {t, t + 1 + t % 2, t + 2 - t % 2}, {t + 1, t + 2, 0}};
        for (int c = 0; c < 3; c++) {
            size_t at = corners[part->mode - TRIANGLES][c];
            double index = indices.values ? indices.values[at * indices.width] : (double)at;
            if (!(index >= 0 && index < (double)part->vertices))
                return WEIR_FAIL(error, WEIR_DAMAGED, "a triangle names vertex %.0f of %zu", index, part->vertices);
            *to++ = (uint32_t)(mesh->vertex_count + (size_t)index);
        }
    }
    return WEIR_OK;
}

static weir_status load_mesh(const weir_scene_mesh *source, weir_scope *scope, weir_source_mesh *mesh,
                             weir_error *error) {
    const mesh_plan *plan = source->item;
    *mesh = (weir_source_mesh){.positions = WEIR_NEW(scope, vec3, source->vertices),
                               .attributes = WEIR_NEW(scope, weir_attributes, source->vertices),
                               .indices = WEIR_NEW(scope, uint32_t, source->triangles * 3)};
    weir_status status = scope->failed ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
    for (const primitive *part = plan->primitives; status == WEIR_OK && part < plan->primitives + plan->count;
         part++) {
        weir_scope arrays = {.heap = scope->heap};
        status = load_vertices(source->importer, plan, part, &arrays, mesh, error);
        weir_scope_free(&arrays);
        if (status == WEIR_OK)
            status = load_triangles(source->importer, part, &arrays, mesh, error);
        weir_scope_free(&arrays);
        mesh->vertex_count += part->vertices;
        mesh->triangle_count += part->triangles;
    }
    return status;
}

static weir_status plan_material(gltf *g, weir_scene_mesh *mesh, primitive *part, weir_error *error) {
    weir_scene *scene = g->scene;
    uint32_t number;
    WEIR_TRY(gltf_add_material(g, json_object_get(part->json, "material"), &number, error));
    for (int map = 0; map < WEIR_MAP_COUNT; map++)
        part->uses_uv1 |= scene->materials.data[number].maps[map].uv_set == 1;
    while (part->material < mesh->material_count &&
           scene->mesh_materials.data[mesh->first_material + part->material] != number)
        part->material++;
    if (part->material < mesh->material_count)
        return WEIR_OK;
    if (mesh->material_count++ == MAX_MESH_MATERIALS)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a mesh has more than %d materials", MAX_MESH_MATERIALS);
    return WEIR_PUSH(scene->memory.heap, &scene->mesh_materials, number) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

static weir_status plan_primitive(gltf *g, const json_t *json, weir_scene_mesh *mesh, mesh_plan *plan,
                                  weir_error *error) {
    primitive part = {.json = json, .mode = json_object_get(json, "mode") ? gltf_size(json, "mode") : TRIANGLES};
    const json_t *position = json_object_get(json_object_get(json, "attributes"), "POSITION"),
                 *indices = json_object_get(json, "indices");
    if (part.mode > TRIANGLE_FAN)
        return WEIR_FAIL(error, WEIR_DAMAGED, "a primitive's mode is unsound");
    if (part.mode < TRIANGLES || !position) {
        weir_log_write(&g->scene->desc->log, "%s: a primitive of mesh \"%s\" has no triangles, and is dropped",
                       g->path, mesh->name);
        return WEIR_OK;
    }
    gltf_array array;
    WEIR_TRY(gltf_measure(g, position, &array, error));
    part.vertices = array.count;
    if (indices)
        WEIR_TRY(gltf_measure(g, indices, &array, error));
    part.triangles = part.mode == TRIANGLES ? array.count / 3 : WEIR_MAX(array.count, 2) - 2;
    WEIR_TRY(plan_material(g, mesh, &part, error));
    mesh->vertices += part.vertices;
    mesh->triangles += part.triangles;
    plan->primitives[plan->count++] = part;
    return WEIR_OK;
}

weir_status gltf_add_mesh(gltf *g, const json_t *reference, uint32_t *number, weir_error *error) {
    weir_scene *scene = g->scene;
    json_t *json;
    size_t index;
    WEIR_TRY(gltf_follow(g, "meshes", reference, &json, &index, error));
    if (!g->meshes[index]) {
        const json_t *primitives = json_object_get(json, "primitives");
        mesh_plan *plan =
            weir_scope_alloc(&scene->memory, 1, sizeof *plan + json_array_size(primitives) * sizeof(primitive));
        if (!plan)
            return WEIR_OUT_OF_MEMORY(error);
        plan->json = json;
        weir_scene_mesh mesh = {.name = gltf_string(json, "name", ""),
                                .file = g->path,
                                .first_material = (uint32_t)scene->mesh_materials.count,
                                .load = load_mesh,
                                .importer = g,
                                .item = plan};
        for (size_t i = 0; i < json_array_size(primitives); i++)
            WEIR_TRY(plan_primitive(g, json_array_get(primitives, i), &mesh, plan, error));
        if (!WEIR_PUSH(scene->memory.heap, &scene->meshes, mesh))
            return WEIR_OUT_OF_MEMORY(error);
        g->meshes[index] = (uint32_t)scene->meshes.count;
    }
    *number = g->meshes[index] - 1;
    return WEIR_OK;
}
