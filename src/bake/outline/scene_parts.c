/* Flattens a baked scene's tree of nodes into outline parts. A mesh's arrays are converted once, and its instances
 * share them. */
#include "bake/outline/scene_parts.h"
#include "base/srgb.h"

/* In a scene of more than MAX_SCENE_TRIANGLES, a mesh's instances after the first ALWAYS_KEPT_INSTANCES are thinned
 * out, as a sample of a crowd has much the same outline. */
enum { MAX_SCENE_TRIANGLES = 1 << 24, ALWAYS_KEPT_INSTANCES = 4096 };

static const float MAX_EMISSIVE = 1e6f;

typedef struct mesh_parts {
    weir_outline_part *parts; /* one a material, with no transform; NULL until the mesh's first instance */
    uint32_t part_count;
    uint32_t instances_seen;
} mesh_parts;

typedef struct flattener {
    const weir_baked *baked;
    weir_scene_parts *result;
    mesh_parts *meshes;
    uint32_t kept_share; /* of the instances that are thinned out, out of 2^32 */
} flattener;

/* Applies the map's transform to the UVs. Running out of memory shows in the result's scope. */
static weir_outline_paint make_paint(flattener *state, const weir_material_map *map, const float factor[3],
                                     const weir_vertex *vertices, size_t vertex_count) {
    weir_outline_paint paint = {.factor = {factor[0], factor[1], factor[2]}};
    float *uvs = map->texture ? WEIR_NEW(&state->result->memory, float, 2 * vertex_count) : NULL;
    if (!uvs)
        return paint;
    for (size_t i = 0; i < vertex_count; i++) {
        const float *uv = vertices[i].attributes.uv[map->uv_set];
        for (size_t axis = 0; axis < 2; axis++) {
            const float *row = map->transform[axis];
            uvs[2 * i + axis] = row[0] * uv[0] + row[1] * uv[1] + row[2];
        }
    }
    const weir_baked_texture *texture = &state->baked->textures[map->texture - 1];
    paint.rgba = (const uint8_t *)texture->thumbnail;
    paint.width = texture->thumbnail_width;
    paint.height = texture->thumbnail_height;
    memcpy(paint.wrap, texture->info.wrap, sizeof paint.wrap);
    paint.uvs = uvs;
    return paint;
}

static void apply_material(flattener *state, const weir_material *material, const weir_vertex *vertices,
                           weir_outline_part *part) {
    /* Glass mostly shows what is behind it, which is dark more often than not. A material with a transmission map
     * is seldom all glass. */
    double brightness = material->transmission_map.texture ? 1 : 1 - 0.9 * WEIR_CLAMP(material->transmission, 0, 1);
    float color[3];
    vec3_store_float(vec3_scale(VEC3(material->base_color), brightness), color);
    part->color = make_paint(state, &material->maps[WEIR_MAP_BASE_COLOR], color, vertices, part->vertex_count);
    part->emissive =
        make_paint(state, &material->maps[WEIR_MAP_EMISSIVE], material->emissive, vertices, part->vertex_count);

    weir_scene_parts *result = state->result;
    if (!(material->flags & WEIR_MATERIAL_UNLIT))
        result->any_lit = true;
    float emissive = (float)vec3_largest(VEC3(material->emissive));
    result->max_emissive = fmaxf(result->max_emissive, fminf(emissive, MAX_EMISSIVE));
}

static void unpack_vertices(const weir_coarse_level *mesh, float *positions, float *colors) {
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        const weir_vertex *vertex = &mesh->vertices[i];
        for (size_t c = 0; c < 3; c++) {
            positions[3 * i + c] = (float)vertex->position[c];
            colors[3 * i + c] = weir_srgb_decode((uint8_t)(vertex->attributes.color >> 8 * c));
        }
    }
}

/* The coarse level has each material's vertices together, and its triangles too, so a part is a range of each.
 * False when out of memory. */
static bool convert_mesh(flattener *state, size_t number) {
    const weir_scene *scene = &state->baked->scene;
    const weir_scene_mesh *scene_mesh = &scene->meshes.data[number];
    const weir_coarse_level *mesh = &state->result->levels[number];
    weir_scope *memory = &state->result->memory;
    mesh_parts *converted = &state->meshes[number];
    converted->parts = WEIR_NEW(memory, weir_outline_part, scene_mesh->material_count + 1);
    float *positions = WEIR_NEW(memory, float, 3 * (size_t)mesh->vertex_count);
    float *colors = WEIR_NEW(memory, float, 3 * (size_t)mesh->vertex_count);
    uint32_t *indices = WEIR_NEW(memory, uint32_t, 3 * (size_t)mesh->triangle_count);
    if (memory->failed)
        return false;
    unpack_vertices(mesh, positions, colors);

    uint32_t vertex = 0, index = 0;
    while (vertex < mesh->vertex_count) {
        uint32_t first_vertex = vertex, first_index = index;
        uint32_t material = mesh->vertices[vertex].attributes.material;
        while (vertex < mesh->vertex_count && mesh->vertices[vertex].attributes.material == material)
            vertex++;
        for (; index < 3 * mesh->triangle_count && mesh->indices[index] < vertex; index++)
            indices[index] = mesh->indices[index] - first_vertex;
        weir_outline_part *part = &converted->parts[converted->part_count++];
        *part = (weir_outline_part){.positions = positions + 3 * (size_t)first_vertex,
                                    .vertex_count = vertex - first_vertex,
                                    .indices = indices + first_index,
                                    .triangle_count = (index - first_index) / 3,
                                    .colors = colors + 3 * (size_t)first_vertex};
        uint32_t scene_material = scene->mesh_materials.data[scene_mesh->first_material + material];
        apply_material(state, &scene->materials.data[scene_material], mesh->vertices + first_vertex, part);
    }
    return !memory->failed;
}

static uint32_t choose_kept_share(const weir_baked *baked, const weir_coarse_level *levels) {
    uint64_t triangles = 1;
    WEIR_EACH (const weir_node, node, &baked->scene.nodes)
        if (node->mesh != WEIR_NONE)
            triangles += levels[node->mesh].triangle_count;
    return (uint32_t)WEIR_MIN(((uint64_t)MAX_SCENE_TRIANGLES << 32) / triangles, UINT32_MAX);
}

/* Multiples of the golden ratio pick instances evenly, and fall in step with no row of a regular layout. */
static bool keeps_instance(const flattener *state, uint32_t instance) {
    const uint32_t golden_ratio = 2654435769u; /* its fraction, out of 2^32 */
    return instance <= ALWAYS_KEPT_INSTANCES || instance * golden_ratio <= state->kept_share;
}

/* False when out of memory. */
static bool add_instance(flattener *state, uint32_t number, const weir_transform *lattice_to_world) {
    weir_scene_parts *result = state->result;
    mesh_parts *converted = &state->meshes[number];
    if (!result->levels[number].triangle_count || !keeps_instance(state, ++converted->instances_seen))
        return true;
    weir_transform *kept = WEIR_NEW(&result->memory, weir_transform, 1);
    if (!kept || (!converted->parts && !convert_mesh(state, number)))
        return false;
    *kept = *lattice_to_world;
    for (uint32_t i = 0; i < converted->part_count && converted->parts[i].triangle_count; i++) {
        weir_outline_part part = converted->parts[i];
        part.transform = kept;
        if (!WEIR_PUSH(result->memory.heap, &result->parts, part))
            return false;
    }
    return true;
}

static weir_transform place_lattice(const weir_transform *to_world, const weir_lattice *lattice) {
    weir_transform from_lattice = weir_lattice_transform(lattice);
    return transform_multiply(to_world, &from_lattice);
}

/* Only the first join, which is the outermost, may have a level.
 * NOLINTNEXTLINE(misc-no-recursion): no deeper than WEIR_MAX_NODE_DEPTH */
static bool add_subtree(flattener *state, const weir_node *node, const weir_transform *to_world) {
    const weir_baked *baked = state->baked;
    if (baked->joins.count && node == baked->scene.nodes.data + baked->joins.data->node) {
        uint32_t mesh = (uint32_t)(baked->scene.meshes.count - baked->joins.count);
        weir_transform frame = transform_multiply(to_world, &baked->joins.data->frame);
        weir_transform placed = place_lattice(&frame, &baked->join_meshes.data->lattice);
        if (!add_instance(state, mesh, &placed))
            return false;
    }
    if (node->mesh != WEIR_NONE) {
        const weir_baked_mesh *mesh = &baked->meshes[node->mesh];
        weir_transform placed = place_lattice(to_world, &mesh->lattice);
        if (baked->scene.meshes.data[node->mesh].triangles)
            state->result->bounds = box3_join(state->result->bounds,
                                              box3_transform((box3){{0, 0, 0}, VEC3(mesh->lattice.size)}, &placed));
        if (!add_instance(state, node->mesh, &placed))
            return false;
    }
    for (const weir_node *child = node + 1; child <= node + node->descendants; child += 1 + child->descendants) {
        weir_transform child_to_world = transform_multiply(to_world, &child->transform);
        if (!add_subtree(state, child, &child_to_world))
            return false;
    }
    return true;
}

bool weir_scene_parts_start(const weir_baked *baked, weir_scene_parts *result) {
    result->bounds = BOX3_EMPTY;
    result->levels = WEIR_NEW(&result->memory, weir_coarse_level, baked->scene.meshes.count);
    result->level_count = result->levels ? baked->scene.meshes.count : 0;
    return result->levels != NULL;
}

bool weir_scene_parts_build(const weir_baked *baked, weir_scene_parts *result) {
    flattener state = {.baked = baked, .result = result, .kept_share = choose_kept_share(baked, result->levels)};
    state.meshes = WEIR_NEW(&result->memory, mesh_parts, baked->scene.meshes.count);
    weir_transform to_world = baked->scene.nodes.data->transform;
    return state.meshes && add_subtree(&state, baked->scene.nodes.data, &to_world);
}

void weir_scene_parts_free(weir_scene_parts *parts) {
    for (size_t i = 0; i < parts->level_count; i++)
        weir_free(parts->memory.heap, parts->levels[i].vertices);
    weir_free(parts->memory.heap, parts->parts.data);
    weir_scope_free(&parts->memory);
}
