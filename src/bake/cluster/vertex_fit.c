/* After a group's collapses, moves each remaining vertex to the least error of its quadrics: first its position,
 * and then its attributes there. Half-edge collapses alone leave a sample of the old vertices, which shrinks
 * whatever is convex and makes noise of fine shading. A fitted vertex has about the mean of what it stands for, so
 * the picture changes less from level to level. */
#include "bake/cluster/simplifier.h"

/* Holds a position where its planes leave it free to slide. */
static const float DAMPING = 0.001f;
/* UVs change by multiples of one over this, which keeps them as compressible as they were. */
static const float UV_STEPS = 65536;

static float4 round_lanes(float4 a) {
    const float no_fraction = 12582912; /* adding it rounds what is under 2^22 */
    return (a + no_fraction) - no_fraction;
}

/* The UVs on a feature edge stay as they are, since they could leave their chart. A move there slides the texture,
 * so that counts against it. */
static void hold_textures(simplifier *state, const vertex_attribute *uvs, const uint16_t *vertices,
                          uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        uint32_t number = state->group->position_of_vertex[vertices[i]];
        quadric *surface = &state->positions[number].surface;
        if (!state->states[number].on_feature)
            continue;
        quadric slide = quadric_scale(&uvs->quadrics[vertices[i]].unchanged,
                                      UV_WEIGHT * quadric_weight(surface) / (quadric_area(surface) + TINY));
        quadric_add(surface, &slide);
    }
}

/* In multiples of `grain` steps. It is zero if the quadric has no answer. */
static int4 best_move(const simplifier *state, uint32_t number, float reach, float grain) {
    quadric distance = distance_quadric(state, number);
    float4 move = quadric_best_move(&distance, DAMPING) * state->unit;
    float length = float4_length(move);
    if (!(length <= reach))
        move = length < INFINITY ? move * (reach / length) : (float4){0};
    return float4_truncate(round_lanes(move / grain) * grain);
}

static void store_attribute(attribute_kind kind, float4 value, float4 change, weir_attributes *vertex) {
    if (kind == NORMAL_ATTRIBUTE) {
        uint32_t normal = weir_normal_pack(VEC3(value + change));
        if (vertex->normal == WEIR_NO_NORMAL || normal == WEIR_NO_NORMAL || normal == vertex->normal)
            return;
        vertex->tangent = weir_tangent_repack(vertex->tangent, vertex->normal, normal);
        vertex->normal = normal;
    } else if (kind == COLOR_ATTRIBUTE) {
        float4 bytes = round_lanes(float4_min(float4_max(value + change, (float4){0}), float4_splat(1)) * 255);
        vertex->color = 0;
        for (int k = 0; k < 4; k++)
            vertex->color |= (uint32_t)bytes[k] << 8 * k;
    } else {
        value += round_lanes(change * UV_STEPS) / UV_STEPS;
        memcpy(vertex->uv, &value, sizeof vertex->uv);
    }
}

static void fit_attributes(const simplifier *state, uint32_t vertex, float4 move) {
    group_mesh *group = state->group;
    for (uint32_t i = 0; i < state->attribute_count; i++) {
        const vertex_attribute *attribute = &state->attributes[i];
        if (attribute->kind == UV_ATTRIBUTE && state->states[group->position_of_vertex[vertex]].on_feature)
            continue;
        const attribute_quadric *q = &attribute->quadrics[vertex];
        float4 change = attribute_quadric_predict(q, move) / (q->weight + TINY);
        float size = float4_dot(change, change);
        if (size > 0 && size < INFINITY)
            store_attribute(attribute->kind, attribute->values[vertex], change, &group->attributes[vertex]);
    }
}

/* Those that triangles still use, and that are neither locked nor left for growing to place. */
static uint32_t list_free_vertices(const simplifier *state, uint16_t *vertices) {
    const group_mesh *group = state->group;
    bool used[GROUP_VERTICES];
    memset(used, 0, group->vertex_count);
    for (uint32_t i = 0; i < 3 * group->triangle_count; i++)
        used[group->indices[i]] = true;
    uint32_t count = 0;
    for (uint32_t vertex = 0; vertex < group->vertex_count; vertex++) {
        if (state->coverage && weir_coverage_has_shrunk(state->coverage, vertex))
            continue;
        vertices[count] = (uint16_t)vertex;
        count += used[vertex] & !state->states[group->position_of_vertex[vertex]].locked;
    }
    return count;
}

float weir_fit_vertices(simplifier *state, const weir_lattice *lattice, float reach) {
    group_mesh *group = state->group;
    uint16_t vertices[GROUP_VERTICES];
    uint32_t count = list_free_vertices(state, vertices);
    for (uint32_t i = 0; i < state->attribute_count; i++)
        if (state->attributes[i].kind == UV_ATTRIBUTE)
            hold_textures(state, &state->attributes[i], vertices, count);
    const int4 size = {(int32_t)lattice->size[0], (int32_t)lattice->size[1], (int32_t)lattice->size[2], INT32_MAX};
    /* Where a mesh's lattice is finer than most of it needs, this keeps the low bits of positions zero. */
    const float grain = ldexpf(1, ilogbf(fmaxf(reach / 32, 1)));
    float furthest = 0;
    for (uint32_t i = 0; i < count; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): each that is counted was stored */
        lattice_point *point = &group->points[vertices[i]];
        int4 before = point_lanes(point),
             after = before + best_move(state, group->position_of_vertex[vertices[i]], reach, grain);
        after = int4_min(int4_max(after, (int4){0}), size);
        memcpy(point, &after, sizeof *point);
        float4 move = float4_of_ints(after - before);
        furthest = WEIR_MAX(furthest, float4_dot(move, move));
        if (state->attribute_count)
            fit_attributes(state, vertices[i], move / state->unit);
    }
    return sqrtf(furthest);
}
