/* Codes the normals, tangents and colours of a compact group, in the order of its vertices. Normals and tangents
 * are first derived from the triangles. A vertex takes what was derived where that is close enough, unless another
 * page may have the vertex too. Otherwise it gets the nearest point of a grid, which is the same in every page. */
#ifndef WEIR_GEOMETRY_COMPACT_SHADING_H
#define WEIR_GEOMETRY_COMPACT_SHADING_H

#include "geometry/compact_walk.h"

enum { ATTRIBUTE_SCALES = 12 };

/* The notes of two neighbours that come before a vertex which owns an attribute. `last` stands in for them. */
CODER_INLINE void find_parents(const compact_group *group, uint32_t vertex, compact_attribute kind, uint32_t last,
                               uint32_t parents[2]) {
    uint32_t edge = group->vertices[vertex].edge;
    uint32_t first = group->vertices[group->edges[corner_after(edge)].vertex].owners[kind];
    uint32_t second = group->vertices[group->edges[corner_before(edge)].vertex].owners[kind];
    parents[0] = first < vertex ? first : second < vertex ? second : last;
    parents[1] = second < vertex ? second : parents[0];
}

/* Stands before the first vertex. */
enum { NO_PARENT = COMPACT_MOST };

CODER_INLINE void clear_notes(compact_group *group) {
    memset(group->notes, 0, group->vertex_count * sizeof *group->notes);
    group->notes[NO_PARENT] = (compact_note){.miss = 0};
}

/* Normals. One of `bits` lies on the octahedron |x| + |y| + |z| = 2^bits. */

enum { NORMAL_GRIDS = 6, NORMAL_WEIGHTINGS = 3, NORMAL_BLENDS = 4 };
/* After these come the grids from the finest, and then again for a normal that is on the far side from its
 * prediction. */
enum { NORMAL_PREDICTED, NORMAL_ABSENT, NORMAL_OF_PARENT, NORMAL_ON_GRID = NORMAL_OF_PARENT + 2 };

typedef struct normal_modes {
    uint32_t weighting, blend, finest_bits;
} normal_modes;

/* What the encoder gives. */
typedef struct normal_choice {
    float4 normal; /* zero for none */
    uint32_t bits;
    float tolerance; /* the squared distance within which the prediction will do */
} normal_choice;

CODER_INLINE int4 round_to_ints(float4 value) {
    return float4_truncate(value + (float4)(((int4)value & INT32_MIN) | (int4)float4_splat(0.5f)));
}

CODER_INLINE int4 octahedron_point(float4 direction, int32_t radius) {
    int4 point = round_to_ints(direction * ((float)radius / (float4_sum(float4_abs(direction)) + COMPACT_TINY)));
    int32_t left = radius - abs(point[0]), y = WEIR_CLAMP(point[1], -left, left), z = left - abs(y);
    return (int4){point[0], y, direction[2] < 0 ? -z : z};
}

/* As weir_normal_pack. */
CODER_INLINE uint32_t pack_direction(float4 direction) {
    const int32_t radius = WEIR_NORMAL_STEPS / 2;
    int4 point = octahedron_point(direction, radius);
    int32_t x = point[0], y = point[1];
    if (point[2] < 0) {
        x = point[0] < 0 ? abs(point[1]) - radius : radius - abs(point[1]);
        y = point[1] < 0 ? abs(point[0]) - radius : radius - abs(point[0]);
    }
    return (uint32_t)(x + radius) | (uint32_t)(y + radius) << 16;
}

CODER_INLINE float4 unit_or_zero(float4 direction) {
    return direction / (float4_length(direction) + COMPACT_TINY);
}

/* Each face counts by its area and its angle, by its angle, or by its area. */
CODER_INLINE void derive_normals(compact_group *group, uint32_t weighting) {
    clear_notes(group);
    for (uint32_t triangle = 0; triangle < group->triangle_count; triangle++) {
        compact_face face = measure_face(group, triangle);
        float4 weights = weighting == 2 ? float4_splat(1) : face.angles / (weighting ? face.area : 1);
        for (uint32_t corner = 0; corner < 3; corner++)
            group->notes[group->vertices[group->edges[4 * triangle + corner].vertex].owners[SHARED_NORMAL]]
                .derived += face.normal * weights[corner];
    }
    for (uint32_t vertex = 0; vertex < group->vertex_count; vertex++)
        group->notes[vertex].derived = unit_or_zero(group->notes[vertex].derived);
}

CODER_INLINE uint32_t choose_normal_kind(const normal_choice *wanted, const normal_modes *modes, float4 predicted,
                                         bool pinned, const compact_group *group, const uint32_t parents[2]) {
    float4 miss = wanted->normal - predicted;
    if (!float4_dot(wanted->normal, wanted->normal))
        return NORMAL_ABSENT;
    if (!pinned && float4_dot(miss, miss) <= wanted->tolerance)
        return NORMAL_PREDICTED;
    int4 point = octahedron_point(wanted->normal, 1 << wanted->bits);
    for (uint32_t i = 0; i < 2 && parents[i] != NO_PARENT; i++) {
        miss = wanted->normal - group->notes[parents[i]].value;
        uint32_t packed = group->vertices[parents[i]].normal;
        if (packed != WEIR_NO_NORMAL && float4_dot(miss, miss) <= wanted->tolerance &&
            (!pinned || packed == pack_direction(float4_of_ints(point))))
            return NORMAL_OF_PARENT + i;
    }
    int z = dominant_axis(predicted);
    bool is_far = (point[z] < 0) != (predicted[z] < 0);
    return NORMAL_ON_GRID + modes->finest_bits - wanted->bits + is_far * NORMAL_GRIDS;
}

/* Codes the two coordinates that the prediction is least along. */
CODER_INLINE float4 code_normal_on_grid(weir_coder *coder, uint32_t context, uint32_t bits, bool is_far,
                                        float4 predicted, float4 wanted, float *miss) {
    int32_t radius = 1 << bits;
    int z = dominant_axis(predicted), x = axis_after(z), y = axis_after(x);
    int4 point = octahedron_point(predicted, radius);
    int4 residual = WEIR_ENCODING ? octahedron_point(wanted, radius) - point : (int4){0};
    uint32_t scale = scale_of(*miss * (float)radius, ATTRIBUTE_SCALES);
    int32_t first = code_signed(coder, context + scale, residual[x]);
    int32_t second =
        code_signed(coder, context + ATTRIBUTE_SCALES + scale_after(scale, (uint32_t)abs(first), ATTRIBUTE_SCALES),
                    residual[y]);
    *miss = *miss * 0.5f + (fabsf((float)first) + fabsf((float)second)) * 0.25f / (float)radius;
    const int4 AXES = {0, 1, 2, 3};
    float4 normal = float4_of_ints(((point + first) & (AXES == x)) | ((point + second) & (AXES == y)));
    float rest = (float)radius - float4_sum(float4_abs(normal));
    return float4_select(AXES == z, float4_splat((predicted[z] < 0) != is_far ? -rest : rest), normal);
}

/* Follows derive_normals. `wanted` is by vertex. */
CODER_INLINE void code_normals(weir_coder *coder, compact_group *group, const normal_modes *modes,
                               const normal_choice *wanted) {
    /* The weights of the parents' normals, and of what was derived for them. */
    static const float BLENDS[NORMAL_BLENDS][2] = {{0, 0}, {0.25f, -0.25f}, {0.45f, -0.4f}, {0.75f, -0.25f}};
    const float *blend = BLENDS[modes->blend];
    for (uint32_t number = 0, last = NO_PARENT; number < group->vertex_count; number++) {
        compact_vertex *vertex = &group->vertices[number];
        if (vertex->owners[SHARED_NORMAL] != number)
            continue;
        uint32_t parents[2];
        find_parents(group, number, SHARED_NORMAL, NO_PARENT, parents);
        const compact_note *a = &group->notes[parents[0]], *b = &group->notes[parents[1]];
        compact_note *note = &group->notes[number];
        float4 normal = note->derived;
        if (modes->blend)
            normal =
                unit_or_zero(normal + ((a->value + b->value) * blend[0] + (a->derived + b->derived) * blend[1]));
        if (parents[0] == NO_PARENT)
            a = b = &group->notes[last];
        bool pinned = is_pinned(group, vertex);
        uint32_t context = CONTEXT_NORMAL_KIND + 9u * pinned + 3u * a->kind + b->kind;
        uint32_t kind = code_symbol(
            coder, context,
            WEIR_ENCODING ? choose_normal_kind(&wanted[number], modes, normal, pinned, group, parents) : 0);
        note->miss = (a->miss + b->miss) * 0.5f;
        note->value = normal;
        note->kind = kind == NORMAL_PREDICTED ? 0 : 1 + (kind < NORMAL_ON_GRID);
        if (kind >= NORMAL_ON_GRID) {
            uint32_t coarser = (kind - NORMAL_ON_GRID) % NORMAL_GRIDS;
            normal = code_normal_on_grid(coder, CONTEXT_NORMAL + 2u * ATTRIBUTE_SCALES * pinned,
                                         modes->finest_bits - WEIR_MIN(coarser, modes->finest_bits),
                                         kind >= NORMAL_ON_GRID + NORMAL_GRIDS, normal,
                                         WEIR_ENCODING ? wanted[number].normal : normal, &note->miss);
            note->value = unit_or_zero(normal);
        }
        vertex->normal = kind == NORMAL_ABSENT ? WEIR_NO_NORMAL : pack_direction(normal);
        if (kind / 2 == NORMAL_OF_PARENT / 2 && parents[0] != NO_PARENT) {
            note->value = group->notes[parents[kind % 2]].value;
            vertex->normal = group->vertices[parents[kind % 2]].normal;
        }
        last = number;
    }
}

CODER_INLINE void code_normal_modes(weir_coder *coder, normal_modes *modes) {
    modes->weighting = code_bits(coder, 2, modes->weighting) % NORMAL_WEIGHTINGS;
    modes->blend = code_bits(coder, 2, modes->blend);
    modes->finest_bits = code_bits(coder, 4, modes->finest_bits);
}

/* Tangents, as turns about the normal that was decoded. */

enum { TANGENT_STEP = 16, TANGENT_TURNS = WEIR_TANGENT_STEPS / TANGENT_STEP };
/* Either of the last two may have TANGENT_MIRRORED added, if its sign is not the one derived. */
enum { TANGENT_ABSENT, TANGENT_PREDICTED, TANGENT_ON_GRID, TANGENT_MIRRORED = 2 };

/* The direction in which U grows over each vertex's faces, with their signed area in the UVs last. */
CODER_INLINE void derive_tangents(compact_group *group, uint32_t set) {
    clear_notes(group);
    for (uint32_t triangle = 0; triangle < group->triangle_count; triangle++) {
        const compact_edge *edges = &group->edges[4 * triangle];
        float4 points[3];
        float u[3], v[3];
        for (int corner = 0; corner < 3; corner++) {
            const compact_vertex *owner =
                &group->vertices[group->vertices[edges[corner].vertex].owners[SHARED_UV0 + set]];
            points[corner] = group->positions[edges[corner].position].point;
            u[corner] = (float)owner->uvs[set][0];
            v[corner] = (float)owner->uvs[set][1];
        }
        float area = (u[1] - u[0]) * (v[2] - v[0]) - (v[1] - v[0]) * (u[2] - u[0]);
        float4 along = (points[1] - points[0]) * (v[2] - v[0]) - (points[2] - points[0]) * (v[1] - v[0]);
        along = float4_select(float4_splat(area) < 0, -along, along) + (float4){0, 0, 0, area};
        for (int corner = 0; corner < 3; corner++)
            group->notes[edges[corner].vertex].derived += along;
    }
}

/* As weir_tangent_pack less one, with no sign. */
CODER_INLINE int32_t turn_about(uint32_t normal, float4 tangent) {
    const float radius = WEIR_NORMAL_STEPS / 2.0f;
    float4 n = {(float)(normal & 0xffff) - radius, (float)(normal >> 16) - radius};
    float z = radius - fabsf(n[0]) - fabsf(n[1]), side = z < 0 ? -1.0f : 1.0f;
    if (z < 0)
        n = (float4){copysignf(radius - fabsf(n[1]), n[0]), copysignf(radius - fabsf(n[0]), n[1])};
    n[2] = z;
    n /= float4_length(n);
    float lean = (tangent[0] * n[0] + tangent[1] * n[1]) / (side + n[2]) + tangent[2];
    float x = tangent[0] - side * n[0] * lean, y = side * tangent[1] - n[1] * lean;
    float share = x / (fabsf(x) + fabsf(y) + COMPACT_TINY);
    return nearest_index((y < 0 ? 3 + share : 1 - share) * (WEIR_TANGENT_STEPS / 4.0f)) % WEIR_TANGENT_STEPS;
}

/* The shorter way round a circle of that many steps. */
CODER_INLINE int32_t wrap_turn(int32_t turn, int32_t steps) {
    return ((turn + steps / 2) & (steps - 1)) - steps / 2;
}

/* Follows derive_tangents. `wanted` is by vertex, with the turn about the decoded normal. */
CODER_INLINE void code_tangents(weir_coder *coder, compact_group *group, const uint16_t *wanted) {
    for (uint32_t number = 0; number < group->vertex_count; number++) {
        compact_vertex *vertex = &group->vertices[number];
        compact_note *note = &group->notes[number];
        uint32_t normal = group->vertices[vertex->owners[SHARED_NORMAL]].normal;
        uint32_t parent = group->edges[corner_before(vertex->edge)].vertex;
        vertex->tangent = 0;
        if (normal == WEIR_NO_NORMAL)
            continue;
        if (parent >= number)
            parent = number ? number - 1 : NO_PARENT;
        int32_t turn = turn_about(normal, note->derived), wanted_turn = 0;
        bool flipped = note->derived[3] > 0, pinned = is_pinned(group, vertex);
        uint32_t kind = TANGENT_ABSENT;
        if (WEIR_ENCODING && wanted[number]) {
            wanted_turn = (wanted[number] - 1) % WEIR_TANGENT_STEPS;
            bool is_near = abs(wrap_turn(wanted_turn - turn, WEIR_TANGENT_STEPS)) <= 2 * TANGENT_STEP;
            kind = is_near && !pinned ? TANGENT_PREDICTED : TANGENT_ON_GRID;
            kind += (wanted[number] >= WEIR_TANGENT_FLIPPED) != flipped ? TANGENT_MIRRORED : 0;
        }
        kind = code_symbol(coder, CONTEXT_TANGENT + 6u * pinned + group->notes[parent].kind, kind);
        note->kind = (uint8_t)WEIR_MIN(kind, 5);
        note->turn = group->notes[parent].turn;
        if (kind == TANGENT_ABSENT)
            continue;
        if (kind % 2 == TANGENT_ON_GRID % 2) {
            /* Where the parent is far from what was derived, this is likely to be as far. */
            int32_t distance = abs(note->turn), offset = distance > 3 ? note->turn : 0;
            int32_t index = (turn + TANGENT_STEP / 2) / TANGENT_STEP;
            int32_t residual =
                wrap_turn((wanted_turn + TANGENT_STEP / 2) / TANGENT_STEP - index - offset, TANGENT_TURNS);
            residual = code_signed(coder, CONTEXT_TANGENT + 12u + (distance > 0) + (distance > 3), residual);
            note->turn = wrap_turn(residual + offset, TANGENT_TURNS);
            turn = ((index + note->turn) & (TANGENT_TURNS - 1)) * TANGENT_STEP;
        } else {
            note->turn = 0;
        }
        vertex->tangent = (uint16_t)(turn + 1 + ((kind > TANGENT_ON_GRID) != flipped ? WEIR_TANGENT_FLIPPED : 0));
    }
}

/* Colours, without loss. Green goes first, and red and blue are expected to differ from their parents as it did. */

/* `which` is 0 for the colour, or 1 for the glow. When encoding, the vertices have it, and `channels` has a bit for
 * each in which any differs from the first. */
CODER_INLINE void code_colors(weir_coder *coder, compact_group *group, int which, uint32_t channels) {
    static const int SHIFTS[4] = {8, 0, 16, 24};
    clear_notes(group);
    channels = code_bits(coder, 4, channels);
    uint32_t low = code_bits(coder, 16, group->vertices[0].colors[which]);
    group->vertices[0].colors[which] = low | code_bits(coder, 16, group->vertices[0].colors[which] >> 16) << 16;
    for (uint32_t number = 1, last = 0; number < group->vertex_count; number++) {
        compact_vertex *vertex = &group->vertices[number];
        if (vertex->owners[SHARED_COLORS] != number)
            continue;
        uint32_t parents[2], color = group->vertices[0].colors[which];
        find_parents(group, number, SHARED_COLORS, last, parents);
        float4 expected = (group->notes[parents[0]].value + group->notes[parents[1]].value) * 0.5f, misses = {0};
        int32_t green = 0;
        for (int i = 0; i < 4; i++) {
            int shift = SHIFTS[i];
            if (!(channels >> shift / 8 & 1))
                continue;
            int32_t a = group->vertices[parents[0]].colors[which] >> shift & 255;
            int32_t b = group->vertices[parents[1]].colors[which] >> shift & 255;
            int32_t predicted = (a + b + 1) / 2 + (i < 3 ? green : 0);
            float size = i ? expected[i] * 0.6f + misses[i - 1] * (i == 2 ? 0.4f : 0.1f)
                           : expected[0] * 0.6f + (float)abs(a - b) * 0.3f;
            int32_t residual = wrap_turn((int32_t)(vertex->colors[which] >> shift & 255) - predicted, 256);
            residual = code_signed(
                coder, CONTEXT_COLOR + (uint32_t)i * ATTRIBUTE_SCALES + scale_of(size, ATTRIBUTE_SCALES), residual);
            residual = wrap_turn(residual, 256);
            color = (color & ~(255u << shift)) | (uint32_t)((predicted + residual) & 255) << shift;
            misses[i] = (float)abs(residual);
            green = i ? green : residual;
        }
        vertex->colors[which] = color;
        group->notes[number].value = (expected + misses) * 0.5f;
        last = number;
    }
}

#endif
