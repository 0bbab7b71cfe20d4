/* Codes a set of a compact group's texture coordinates, as whole numbers, one chart after another. A triangle is
 * unfolded about the edge that it shares with a known one, which predicts its third corner. */
#ifndef WEIR_GEOMETRY_COMPACT_UVS_H
#define WEIR_GEOMETRY_COMPACT_UVS_H

#include "geometry/compact_shading.h"

/* The unfolded triangle keeps its shape; or the stretch of the known one; or half of each. Or it is ignored. */
typedef enum uv_mode { UV_CONFORMAL, UV_AFFINE, UV_BETWEEN, UV_PARALLELOGRAM, UV_MODES } uv_mode;

typedef struct uv_pass {
    uint32_t set, mode;
    uint32_t last;         /* the vertex that was coded last */
    float rate;            /* steps of UV for one of length, at the start of the last chart */
    const uint8_t *grains; /* the encoder's, by vertex */
} uv_pass;

/* A note's kind is its grain + 1, once its vertex is coded. */

CODER_INLINE uint32_t uv_owner(const compact_group *group, const uv_pass *pass, uint32_t edge) {
    return group->vertices[group->edges[edge].vertex].owners[SHARED_UV0 + pass->set];
}

/* `a` and `b` are the notes of two neighbours. */
CODER_INLINE void code_uv(weir_coder *coder, compact_group *group, uv_pass *pass, uint32_t number, uint32_t context,
                          const compact_note *a, const compact_note *b, float4 predicted, float expected) {
    uint32_t grain = code_grain(coder, &group->grids, CONTEXT_GRAIN + 16,
                                group->positions[group->vertices[number].position].grain,
                                WEIR_MIN(a->kind, b->kind) - 1u, WEIR_ENCODING ? pass->grains[number] : 0);
    const compact_grid *grid = &group->grids.by_grain[grain];
    uint32_t *uv = group->vertices[number].uvs[pass->set];
    uint32_t scale = scale_of(expected * grid->density, SCALES), misses[2];
    uint32_t u = code_coordinate(coder, context + scale, grid, 0, predicted[0], uv[0], misses);
    uint32_t v = code_coordinate(coder, context + SCALES + scale_after(scale, misses[0], SCALES), grid, 1,
                                 predicted[1], uv[1], misses + 1);
    compact_note *note = &group->notes[number];
    float inherited = (a->miss + b->miss) * 0.25f;
    note->miss =
        inherited + (context == CONTEXT_UV ? (float)(misses[0] + misses[1]) * 0.25f * grid->size : inherited);
    note->value = float4_of_ints((int4){(int32_t)u, (int32_t)v});
    uv[0] = u;
    uv[1] = v;
    note->kind = (uint8_t)(grain + 1);
    pass->last = number;
}

/* Where a point lies in the frame of an edge: along it, and away from it, in units of its length. */
CODER_INLINE void unfold(float4 edge, float4 first, float4 second, float along[2], float away[2]) {
    float4 dots = float4_sum4(edge * edge, edge * first, edge * second, (float4){0});
    float4 across[2] = {float4_cross(edge, first), float4_cross(edge, second)};
    float scale = 1 / (dots[0] + COMPACT_TINY);
    for (int i = 0; i < 2; i++) {
        along[i] = dots[1 + i] * scale;
        away[i] = float4_length(across[i]) * scale;
    }
}

/* Codes the third corner of the triangle that has `edge`, whose ends are known. So is the triangle of its twin,
 * unless this starts a chart. */
CODER_INLINE void code_unfolded_uv(weir_coder *coder, compact_group *group, uv_pass *pass, uint32_t edge,
                                   bool starts) {
    const compact_edge *edges = group->edges;
    uint32_t known = starts ? edge : corner_before(edges[edge].twin), third = corner_before(edge);
    uint32_t number = uv_owner(group, pass, third);
    const compact_note *a = &group->notes[uv_owner(group, pass, edge)];
    const compact_note *b = &group->notes[uv_owner(group, pass, corner_after(edge))];
    float4 side = b->value - a->value, behind = group->notes[uv_owner(group, pass, known)].value - a->value;
    float4 offset = side - behind, start = group->positions[edges[edge].position].point,
           square = {side[1], -side[0]};
    if (starts) {
        const uint32_t *uv = group->vertices[number].uvs[pass->set];
        bool mirrored = WEIR_ENCODING &&
                        square[0] * ((float)uv[0] - a->value[0]) + square[1] * ((float)uv[1] - a->value[1]) < 0;
        behind = code_symbol(coder, CONTEXT_UV_SIDE, mirrored) ? square : -square;
    }
    if (starts || pass->mode != UV_PARALLELOGRAM) {
        float along[2], away[2];
        unfold(group->positions[edges[corner_after(edge)].position].point - start,
               group->positions[edges[third].position].point - start,
               group->positions[edges[known].position].point - start, along, away);
        square = float4_select(float4_splat(square[0] * behind[0] + square[1] * behind[1]) > 0, -square, square);
        float4 stretched = (side * along[1] - behind) * (1 / (away[1] + 1.0f / 1024));
        float share = pass->mode == UV_BETWEEN ? 0.5f : (float)pass->mode;
        offset = side * along[0] + (square + (stretched - square) * (starts ? 0 : share)) * away[0];
    }
    float expected = (a->miss + b->miss) * 0.45f + (fabsf(side[0]) + fabsf(side[1])) * (starts ? 0.05f : 0.015f);
    code_uv(coder, group, pass, number, CONTEXT_UV, a, b, a->value + offset, expected);
}

/* The first triangle of a chart, from its longest edge. The first corner is predicted by the last that was coded,
 * and the second by the first. */
CODER_INLINE void code_chart_start(weir_coder *coder, compact_group *group, uv_pass *pass, uint32_t triangle) {
    uint32_t first = 4 * triangle;
    float longest = -1;
    for (uint32_t edge = 4 * triangle; edge < 4 * triangle + 3; edge++) {
        float length = float4_length(group->positions[group->edges[edge].position].point -
                                     group->positions[group->edges[corner_after(edge)].position].point);
        first = length > longest ? edge : first;
        longest = WEIR_MAX(length, longest);
    }
    const uint32_t ends[2] = {uv_owner(group, pass, first), uv_owner(group, pass, corner_after(first))};
    for (int end = 0; end < 2; end++) {
        bool is_alone = !group->notes[ends[!end]].kind;
        const compact_note *from = &group->notes[is_alone ? pass->last : ends[!end]];
        if (!group->notes[ends[end]].kind)
            code_uv(coder, group, pass, ends[end], CONTEXT_UV + 2 * SCALES, from, from, from->value,
                    is_alone ? INFINITY : longest * pass->rate);
    }
    pass->rate =
        (pass->rate + float4_length(group->notes[ends[0]].value - group->notes[ends[1]].value) / (longest + 1)) *
        0.5f;
    if (!group->notes[uv_owner(group, pass, corner_before(first))].kind)
        code_unfolded_uv(coder, group, pass, first, true);
}

/* Breadth first. Which edges lead on cannot be predicted, so they are listed without a branch. */
CODER_INLINE void code_chart(weir_coder *coder, compact_group *group, uv_pass *pass, uint32_t first_triangle) {
    code_chart_start(coder, group, pass, first_triangle);
    group->reached[first_triangle] = true;
    group->pending[0] = (uint16_t)(4 * first_triangle);
    for (uint32_t done = 0, count = 1; done < count; done++) {
        uint32_t entry = group->pending[done];
        const uint32_t edges[4] = {entry, corner_after(entry), corner_before(entry), entry};
        uint32_t owners[4];
        for (int i = 0; i < 4; i++)
            owners[i] = uv_owner(group, pass, edges[i]);
        if (!group->notes[owners[2]].kind)
            code_unfolded_uv(coder, group, pass, entry, false);
        for (int i = done != 0; i < 3; i++) {
            uint32_t twin = group->edges[edges[i]].twin;
            twin = twin == NO_INDEX ? entry : twin;
            bool leads_on = (uint32_t)!group->reached[twin / 4] &
                            (owners[i] == uv_owner(group, pass, corner_after(twin))) &
                            (owners[i + 1] == uv_owner(group, pass, twin));
            group->reached[twin / 4] |= leads_on;
            group->pending[count] = (uint16_t)twin;
            count += leads_on;
        }
    }
}

/* When encoding, the vertices have their UVs, and the group has the set's description and grids. */
CODER_INLINE void code_uvs(weir_coder *coder, compact_group *group, uv_pass pass) {
    compact_uv_set *set = &group->uv_sets[pass.set];
    pass.mode = code_bits(coder, 2, pass.mode);
    set->bits = code_bits(coder, 5, set->bits);
    for (int axis = 0; axis < 2; axis++)
        set->base[axis] = code_signed(coder, CONTEXT_UV + 3 * SCALES - 1, set->base[axis]);
    code_grids(coder, (const uint32_t *)set->base, 2, &group->grids);
    clear_notes(group);
    group->notes[NO_PARENT].kind = 1;
    pass.last = NO_PARENT;
    memset(group->reached, 0, group->triangle_count);
    for (uint32_t triangle = 0; triangle < group->triangle_count; triangle++)
        if (!group->reached[triangle])
            code_chart(coder, group, &pass, triangle);
}

#endif
