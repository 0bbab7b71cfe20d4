/* Quadric edge collapse (Garland and Heckbert 1997, with Hoppe's 1999 metric for attributes; see quadric.h) on one
 * group, with the group's border locked. This file sets up the quadrics, and runs the other steps. */
#include "bake/cluster/simplifier.h"

/* Costs are mean squares. The furthest that a surface strays is about this many times their root. */
static const float MAX_OVER_RMS = 2.5f;
/* An edge is a crease if the cosine between its faces is below this. The sides of a thin plate have too little area
 * to hold its edge otherwise. */
static const float CREASE_COSINE = 0.2f;
/* How much more the normals of a polished surface count than a matt one's, and how much more again if it is all
 * metal. A map's glossier parts are assumed to have the roughness given. */
static const float GLOSS_WEIGHT = 8, METAL_WEIGHT = 40, MAPPED_ROUGHNESS = 0.25f;

enum { CACHE_LINE = 64 };

/* Memory. The arrays are as long as this group needs, so that a small one touches few pages. */

static void *take(uintptr_t *next, size_t count, size_t size) {
    uintptr_t start = weir_divide_up(*next, CACHE_LINE) * CACHE_LINE;
    *next = start + count * size;
    return (void *)start; /* NOLINT(performance-no-int-to-ptr): laid out from 0 first, to find the size */
}

/* Returns where the arrays end. */
static uintptr_t lay_out_arrays(simplifier *state, uintptr_t next) {
    const group_mesh *group = state->group;
    state->positions = take(&next, group->position_count, sizeof *state->positions);
    state->states = take(&next, group->position_count, sizeof *state->states);
    state->features = take(&next, group->position_count, sizeof *state->features);
    state->corners = take(&next, group->triangle_count, 4 * sizeof *state->corners);
    state->removed = take(&next, group->triangle_count, sizeof *state->removed);
    state->normals = take(&next, group->triangle_count, sizeof *state->normals);
    for (vertex_attribute *added = state->attributes; added < state->attributes + state->attribute_count; added++) {
        added->values = take(&next, group->vertex_count, sizeof *added->values);
        added->quadrics = take(&next, group->vertex_count, sizeof *added->quadrics);
    }
    return next;
}

static void choose_attributes(simplifier *state) {
    static const uint32_t LAYOUTS[ATTRIBUTE_KINDS] = {WEIR_VERTEX_NORMAL, WEIR_VERTEX_COLOR,
                                                      WEIR_VERTEX_UV0 | WEIR_VERTEX_UV1};
    for (attribute_kind kind = 0; kind < ATTRIBUTE_KINDS; kind++)
        if (state->group->layout & LAYOUTS[kind])
            state->attributes[state->attribute_count++].kind = kind;
}

/* Setting up */

static void add_corner(const simplifier *state, uint32_t number, uint32_t at, corner added) {
    added.link = state->states[at].first_corner;
    state->corners[number] = added;
    state->states[at].first_corner = (uint16_t)number;
}

static void list_corners(simplifier *state, const bool *on_border) {
    const group_mesh *group = state->group;
    const int4 low = float4_truncate(float4_of(group->bounds.low));
    const float4 scale = (float4){1, 1, 1, 0} / state->unit;
    for (uint32_t vertex = group->vertex_count; vertex--;) {
        const lattice_point *point = &group->points[vertex];
        uint32_t number = group->position_of_vertex[vertex];
        state->positions[number] = (position){.point = float4_of_ints(point_lanes(point) - low) * scale};
        state->states[number] = (position_state){
            .first_corner = END_OF_LIST, .first_vertex = (uint16_t)vertex, .locked = on_border[point->position_id]};
    }
    memset(state->removed, 0, group->triangle_count);
    for (uint32_t t = 0; t < group->triangle_count; t++) {
        const uint32_t *vertices = group->indices + 3 * t;
        uint16_t a = group->position_of_vertex[vertices[0]], b = group->position_of_vertex[vertices[1]],
                 c = group->position_of_vertex[vertices[2]];
        add_corner(state, 4 * t, a, (corner){b, c, (uint16_t)vertices[0], 0});
        add_corner(state, 4 * t + 1, b, (corner){c, a, (uint16_t)vertices[1], 0});
        add_corner(state, 4 * t + 2, c, (corner){a, b, (uint16_t)vertices[2], 0});
    }
}

static float4 attribute_value(const weir_attributes *vertex, attribute_kind kind) {
    if (kind == NORMAL_ATTRIBUTE)
        return float4_of(weir_normal_unpack(vertex->normal));
    if (kind == UV_ATTRIBUTE)
        return (float4){vertex->uv[0][0], vertex->uv[0][1], vertex->uv[1][0], vertex->uv[1][1]};
    uint8_t rgba[4];
    memcpy(rgba, &vertex->color, sizeof rgba);
    return (float4){rgba[0], rgba[1], rgba[2], rgba[3]} / 255;
}

static void unpack_attribute(const group_mesh *group, const vertex_attribute *attribute) {
    memset(attribute->quadrics, 0, group->vertex_count * sizeof *attribute->quadrics);
    for (uint32_t i = 0; i < group->vertex_count; i++)
        attribute->values[i] = attribute_value(&group->attributes[i], attribute->kind);
}

/* 1 in the channels of the UV sets that a material's maps use, and of the second set, which is there for an
 * engine's lightmaps if no map uses it. 0 in the rest. */
static float4 used_uv_channels(const weir_material *material) {
    float4 used = {0, 0, 1, 1};
    for (size_t kind = 0; kind < WEIR_ALL_MAPS; kind++) {
        const weir_material_map *map = weir_map_of(material, kind);
        if (map->texture) {
            used[2 * map->uv_set] = 1;
            used[2 * map->uv_set + 1] = 1;
        }
    }
    return used;
}

/* By channel, how much a change in each attribute shows on a material. A highlight moves with the least change of
 * normal, and the more so the sharper it is. */
static void weigh_attributes(const weir_material *material, float4 weights[ATTRIBUTE_KINDS]) {
    bool mapped = material->maps[WEIR_MAP_METAL_ROUGH].texture;
    float gloss = 1 - WEIR_CLAMP(material->roughness * (mapped ? MAPPED_ROUGHNESS : 1), 0, 1);
    float metal = mapped ? 0 : WEIR_CLAMP(material->metallic, 0, 1);
    weights[NORMAL_ATTRIBUTE] = float4_splat(1 + (GLOSS_WEIGHT + METAL_WEIGHT * metal) * gloss * gloss);
    weights[COLOR_ATTRIBUTE] = float4_splat(1);
    weights[UV_ATTRIBUTE] = used_uv_channels(material);
}

/* Lane by lane, the sum of the squares of a triangle's three edges, given two from one corner. */
static float4 squared_edges(float4 u, float4 v) {
    return u * u + v * v + (u - v) * (u - v);
}

/* The squared length that a unit of each UV set spans on a triangle, which turns an error in UV into a distance on
 * the surface. The triangle has the edges `u` and `v` in space, and `uv_u` and `uv_v` in UV. */
static float4 squared_uv_scales(float4 u, float4 v, float4 uv_u, float4 uv_v) {
    float4 by_channel = squared_edges(uv_u, uv_v);
    float4 by_set = by_channel + (float4){by_channel[1], by_channel[0], by_channel[3], by_channel[2]};
    return float4_sum(squared_edges(u, v)) / (by_set + 1e-7f);
}

/* Adds a triangle to the attribute quadrics of its vertices. `u` and `v` are its edges from its first corner. */
static void add_attribute_quadrics(simplifier *state, uint32_t triangle, float4 u, float4 v, float area,
                                   const float4 weights[ATTRIBUTE_KINDS]) {
    const uint32_t *vertices = state->group->indices + 3 * triangle;
    /* The gradients of the barycentric coordinates of the second and third corners. */
    float4 normal = state->normals[triangle] / (2 * area);
    float4 along_u = float4_cross(v, normal), along_v = float4_cross(normal, u);
    for (uint32_t i = 0; i < state->attribute_count; i++) {
        const vertex_attribute *attribute = &state->attributes[i];
        float4 change_u = attribute->values[vertices[1]] - attribute->values[vertices[0]];
        float4 change_v = attribute->values[vertices[2]] - attribute->values[vertices[0]];
        float4 weight = weights[attribute->kind] * area;
        if (attribute->kind == UV_ATTRIBUTE)
            weight *= squared_uv_scales(u, v, change_u, change_v);
        float4 gradient[3], weighted[3];
        for (int axis = 0; axis < 3; axis++) {
            gradient[axis] = change_u * along_u[axis] + change_v * along_v[axis];
            weighted[axis] = gradient[axis] * weight;
        }
        const float4 zero = {0};
        quadric planes = {.diagonal = float4_sum4(weighted[0] * gradient[0], weighted[1] * gradient[1],
                                                  weighted[2] * gradient[2], zero),
                          .mixed = float4_sum4(weighted[0] * gradient[1], weighted[1] * gradient[2],
                                               weighted[2] * gradient[0], zero)};
        for (int c = 0; c < 3; c++) {
            attribute_quadric *sum = &attribute->quadrics[vertices[c]];
            quadric_add_planes(&sum->unchanged, &planes);
            for (int axis = 0; axis < 3; axis++)
                sum->gradient[axis] += weighted[axis];
            sum->weight += weight;
        }
    }
}

static void add_triangle_quadrics(simplifier *state, const weir_hierarchy_desc *desc) {
    const group_mesh *group = state->group;
    float4 weights[ATTRIBUTE_KINDS] = {{0}};
    for (uint32_t t = 0; t < group->triangle_count; t++) {
        position *at[3];
        triangle_positions(state, t, at);
        float4 u = at[1]->point - at[0]->point;
        float4 v = at[2]->point - at[0]->point;
        float4 normal = float4_cross(u, v);
        float area = float4_length(normal) / 2;
        state->normals[t] = (float4){0};
        if (state->attribute_count && (!t || group->materials[t] != group->materials[t - 1]))
            weigh_attributes(mesh_material(desc, group->materials[t]), weights);
        if (!(area > 1e-12f))
            continue;
        state->normals[t] = normal / (2 * area);
        /* Weighted by its area, a large face would outvote the bevel beside it. */
        quadric plane = quadric_of_plane(state->normals[t], sqrtf(area), area);
        for (int c = 0; c < 3; c++)
            quadric_add_planes(&at[c]->surface, &plane);
        if (state->attribute_count)
            add_attribute_quadrics(state, t, u, v, area, weights);
    }
}

/* A bit for each of a triangle's edges that is a feature: one with no twin, or with another material or a crease on
 * its far side. */
static unsigned find_features(const simplifier *state, uint32_t t) {
    const group_mesh *group = state->group;
    unsigned features = 0;
    float4 products[3];
    for (uint32_t c = 0; c < 3; c++) {
        uint32_t twin = group->twins[4 * t + c], other = WEIR_MIN(twin / 4, group->triangle_count - 1);
        features |= (unsigned)((twin == NO_TWIN) | (group->materials[other] != group->materials[t])) << c;
        products[c] = state->normals[other] * state->normals[t];
    }
    float4 cosines = float4_sum4(products[0], products[1], products[2], float4_splat(1));
    return features | (unsigned)float4_bits(cosines <= CREASE_COSINE);
}

/* Holds each feature edge with a plane through it, at right angles to its triangle and weighted by its length. */
static void add_feature_edges(simplifier *state) {
    for (uint32_t t = 0; t < state->group->triangle_count; t++) {
        for (unsigned features = find_features(state, t); features; features &= features - 1) {
            uint32_t c = 4 * t + (uint32_t)__builtin_ctz(features);
            uint32_t from = state->corners[corner_before(c)].next_position, to = state->corners[c].next_position;
            float4 across =
                float4_cross(state->positions[to].point - state->positions[from].point, state->normals[t]);
            float length = float4_length(across) + 1e-12f;
            quadric plane = quadric_of_plane(across / length, length, 0);
            add_feature_quadric(state, from, &plane);
            add_feature_quadric(state, to, &plane);
        }
    }
}

/* Every triangle is written, and a removed one then overwritten, which saves a branch. */
static void store_remaining_triangles(const simplifier *state, group_mesh *group) {
    uint32_t kept = 0;
    for (uint32_t t = 0, count = group->triangle_count; t < count; t++) {
        for (uint32_t c = 0; c < 3; c++)
            group->indices[3 * kept + c] = state->corners[4 * t + c].vertex;
        group->materials[kept] = group->materials[t];
        kept += !state->removed[t];
    }
    group->triangle_count = kept;
}

bool weir_simplify(const simplify_desc *desc, group_mesh *group, simplify_result *result) {
    /* A power of two, so that dividing by it leaves collinear points collinear. */
    float unit = ldexpf(1, ilogb(vec3_largest(box3_size(group->bounds)) + 1));
    simplifier state = {.group = group, .coverage = desc->coverage, .unit = unit, .reduction = desc->reduction};
    choose_attributes(&state);
    void *memory = weir_resize(desc->heap, NULL, 1, lay_out_arrays(&state, 0) + CACHE_LINE);
    if (!memory)
        return false;
    lay_out_arrays(&state, (uintptr_t)memory);
    list_corners(&state, desc->on_border);
    for (uint32_t i = 0; i < state.attribute_count; i++)
        unpack_attribute(group, &state.attributes[i]);
    add_triangle_quadrics(&state, desc->hierarchy);
    add_feature_edges(&state);

    float error_per_rms = unit * MAX_OVER_RMS;
    float free_rms = desc->free_error / error_per_rms;
    float cost = WEIR_KERNEL_PICK(weir_collapse_edges, desc->simd)(&state, free_rms * free_rms);
    store_remaining_triangles(&state, group);
    *result = (simplify_result){.error = sqrtf(cost) * error_per_rms};
    result->moved = weir_fit_vertices(&state, desc->lattice, result->error);
    weir_free(desc->heap, memory);
    return true;
}
