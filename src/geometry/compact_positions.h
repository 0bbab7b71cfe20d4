/* Codes a position of a compact group, from its neighbours on the walk's front. Two coordinates are predicted by a
 * weighted parallelogram (Touma and Gotsman, "Triangle mesh compression", 1998). The third, which is nearest to the
 * normal, is then predicted from the surface's plane. A mesh of quads may name an exact parallelogram instead. */
#ifndef WEIR_GEOMETRY_COMPACT_POSITIONS_H
#define WEIR_GEOMETRY_COMPACT_POSITIONS_H

#include "geometry/compact_group.h"

enum { PREDICTORS = 8 };

/* What the encoder gives. */
typedef struct position_choice {
    uint32_t steps[3];
    uint32_t grain;
} position_choice;

/* The new triangle lies beyond the edge from `a` to `b`. The rest are offsets from `a`. */
typedef struct gate_view {
    const compact_position *a, *b;
    float4 edge, behind;  /* to `b`, and to the third corner of the triangle that has the edge */
    float4 before, after; /* to the front's positions before `a` and after `b` */
    uint32_t openings[2]; /* at `a` and `b`: 0 for the sharpest to 3 for the widest, or one on the border */
} gate_view;

CODER_INLINE float4 predict_position(const gate_view *gate, uint32_t predictor) {
    /* The weights of `edge`, `behind`, `before` and `after`. */
    static const float4 EXACT[PREDICTORS] = {{0},          {1, -1, 0, 0}, {0, -1, 0, 0}, {2, -1, 0, 0},
                                             {1, 0, 1, 0}, {-1, 0, 0, 1}, {0, 0, 0, 0},  {1, 0, 0, 0}};
    /* Fitted to scans. The gate's start is never more open than its end, unless one is on the border. */
    static const float4 BLENDED[4][4] = {
        {{0.33f, -0.04f, 0.34f, 0.23f},
         {0.24f, -0.2f, 0.39f, 0.35f},
         {0.79f, -0.29f, 0.62f, 0.09f},
         {0.89f, -0.3f, 0.44f, -0.03f}},
        {{0.29f, -0.27f, 0.39f, 0.36f},
         {0.29f, -0.27f, 0.39f, 0.36f},
         {1.08f, -0.48f, 0.47f, -0.04f},
         {1.1f, -0.41f, 0.43f, -0.13f}},
        {{0.8f, -0.6f, 0, 0},
         {0.8f, -0.6f, 0, 0},
         {1.05f, -0.86f, -0.09f, -0.12f},
         {1.03f, -0.71f, -0.04f, -0.17f}},
        {{0.8f, -0.6f, 0, 0}, {0.8f, -0.6f, 0, 0}, {0.8f, -0.6f, 0, 0}, {0.8f, -0.6f, 0, 0}}};
    float4 weights = predictor ? EXACT[predictor] : BLENDED[gate->openings[0]][gate->openings[1]];
    return gate->a->point + ((gate->edge * weights[0] + gate->behind * weights[1]) +
                             (gate->before * weights[2] + gate->after * weights[3]));
}

/* The predictor that misses by the fewest bits. */
static inline uint32_t choose_predictor(const gate_view *gate, const position_choice *wanted, float density) {
    float4 point = {(float)wanted->steps[0], (float)wanted->steps[1], (float)wanted->steps[2]};
    uint32_t best = 0;
    float least = INFINITY;
    for (uint32_t predictor = 0; predictor < PREDICTORS; predictor++) {
        float4 miss = float4_abs(predict_position(gate, predictor) - point) * density;
        miss += 0.5f + float4_sum(miss) * 0.2f;
        float volume = miss[0] * miss[1] * miss[2];
        best = volume < least ? predictor : best;
        least = WEIR_MIN(volume, least);
    }
    return best;
}

CODER_INLINE compact_position *add_position(compact_group *group, uint32_t grain) {
    group->is_damaged |= group->position_count == group->most_vertices;
    compact_position *added = &group->positions[group->position_count];
    group->position_count += !group->is_damaged;
    *added = (compact_position){.vertex = NO_INDEX, .grain = (uint8_t)grain};
    return added;
}

CODER_INLINE void set_point(compact_position *position, const uint32_t steps[3]) {
    for (int axis = 0; axis < 3; axis++)
        position->steps[axis] = steps[axis];
    position->point = float4_of_ints((int4){(int32_t)steps[0], (int32_t)steps[1], (int32_t)steps[2], 0});
}

/* Planes. Many coordinates of a mesh from marching cubes, or of a machined part, have one of a few values. */

/* When encoding, the group has them, in ascending order. */
CODER_INLINE void code_plane_lists(weir_coder *coder, compact_group *group) {
    for (int axis = 0; axis < 3; axis++) {
        int32_t *planes = group->planes[axis], last = 0, gap = 0;
        uint32_t count = group->plane_counts[axis] = code_bits(coder, PLANE_BITS, group->plane_counts[axis]);
        for (uint32_t i = 0; i < count; i++) {
            gap = (gap + code_signed(coder, CONTEXT_PLANE_LIST, WEIR_ENCODING ? planes[i] - last - gap : 0)) &
                  ((1 << WEIR_LATTICE_BITS) - 1);
            last = planes[i] = (last + gap) % (1 << WEIR_LATTICE_BITS);
        }
        for (uint32_t i = count; i < MOST_PLANES; i++)
            planes[i] = 1 << WEIR_LATTICE_BITS;
    }
}

/* The number of the first plane at or after a coordinate. */
CODER_INLINE uint32_t find_plane(const int32_t *planes, int32_t steps) {
    uint32_t first = 0;
    for (uint32_t half = MOST_PLANES / 2; half; half /= 2)
        first += planes[first + half - 1] < steps ? half : 0;
    return first;
}

/* Returns a bit for each axis that is on a plane, and sets those of `steps`. `z` is the normal's axis. */
CODER_INLINE uint32_t code_planes(weir_coder *coder, const compact_group *group, const gate_view *gate, int z,
                                  float4 predicted, const position_choice *wanted, uint32_t steps[3]) {
    enum { MOST_APART = WEIR_SYMBOLS / 2 - 1 };
    uint32_t found = 0, hits = 0;
    for (int i = 0, axis = z; i < 3; i++, axis = axis_after(axis)) {
        const int32_t *planes = group->planes[axis];
        int32_t guess = nearest_index(predicted[axis]);
        int32_t above = (int32_t)find_plane(planes, guess), below = WEIR_MAX(above - 1, 0);
        int32_t up = planes[above] - guess, down = abs(guess - planes[below]);
        /* Offsets count from the nearer plane, towards the other. */
        int32_t nearest = up <= down ? above : below, way = up <= down ? -1 : 1;
        uint32_t closeness =
            (uint32_t)(WEIR_MIN(up, down) < (up + down) / 4) + (WEIR_MIN(up, down) < (up + down) / 16);
        uint32_t neighbours = (gate->a->planes >> axis & 1u) + (gate->b->planes >> axis & 1u), symbol = 0;
        if (WEIR_ENCODING) {
            uint32_t plane = find_plane(planes, (int32_t)wanted->steps[axis]);
            int32_t offset = ((int32_t)plane - nearest) * way;
            if (planes[plane] == (int32_t)wanted->steps[axis] && abs(offset) <= MOST_APART)
                symbol = (uint32_t)(offset + MOST_APART + 1);
        }
        uint32_t order = (uint32_t)(i * (i + 1) / 2) + hits;
        symbol = code_symbol(coder, CONTEXT_PLANE + 9 * order + 3 * closeness + neighbours, symbol);
        steps[axis] = (uint32_t)planes[(nearest + ((int32_t)symbol - MOST_APART - 1) * way) & (MOST_PLANES - 1)] %
                      (1u << WEIR_LATTICE_BITS);
        found |= (uint32_t)(symbol != 0) << axis;
        hits += symbol != 0;
    }
    return found;
}

/* Returns its number. */
CODER_INLINE uint32_t code_position(weir_coder *coder, compact_group *group, const gate_view *gate,
                                    const position_choice *wanted) {
    const compact_position *a = gate->a, *b = gate->b;
    uint32_t grain = code_grain(coder, &group->grids, CONTEXT_GRAIN, a->grain, b->grain, wanted->grain);
    const compact_grid *grid = &group->grids.by_grain[grain];
    float4 normal = float4_cross(gate->edge, gate->behind), third = gate->behind - gate->edge;
    float4 squares = float4_sum4(gate->edge * gate->edge, gate->behind * gate->behind, third * third, (float4){0});
    uint32_t predictor = 0, context = CONTEXT_POSITION;
    if (group->mode == POSITIONS_CHOSEN) {
        uint32_t shape = (squares[0] > squares[1]) + 2u * (squares[0] > squares[2]);
        predictor =
            code_symbol(coder, CONTEXT_PREDICTOR + 8 * shape + 2 * gate->openings[0] + (gate->openings[1] > 1),
                        WEIR_ENCODING ? choose_predictor(gate, wanted, grid->density) : 0) %
            PREDICTORS;
        context += 3 * SCALES;
    }
    float4 predicted = predict_position(gate, predictor);
    float length = sqrtf(float4_sum(squares));
    float along = ((a->misses[0] + b->misses[0]) * 0.25f + length * 0.06f) * grid->density;
    float across = ((a->misses[1] + b->misses[1]) * 0.3f + length * 0.005f) * grid->density;

    compact_position *added = add_position(group, grain);
    int z = dominant_axis(normal), x = axis_after(z), y = axis_after(x);
    uint32_t planes = 0, steps[3];
    if (group->mode == POSITIONS_ON_PLANES) {
        planes = code_planes(coder, group, gate, z, predicted, wanted, steps);
        if (planes >> z & 1 && planes != 7) {
            /* Another axis is predicted from the surface instead. */
            z = planes >> x & 1 || (!(planes >> y & 1) && fabsf(normal[y]) > fabsf(normal[x])) ? y : x;
            x = axis_after(z);
            y = axis_after(x);
            across = WEIR_MIN(across * (float4_length(normal) / (fabsf(normal[z]) + COMPACT_TINY)), along);
        }
    }
    uint32_t scale = scale_of(along, SCALES), usual = (uint32_t)nearest_index(along),
             misses[3] = {usual, usual, usual};
    if (!(planes >> x & 1))
        steps[x] = code_coordinate(coder, context + scale, grid, x, predicted[x], wanted->steps[x], misses);
    if (!(planes >> y & 1))
        steps[y] = code_coordinate(coder, context + SCALES + scale_after(scale, misses[0], SCALES), grid, y,
                                   predicted[y], wanted->steps[y], misses + 1);
    float rise = (normal[x] * ((float)steps[x] - predicted[x]) + normal[y] * ((float)steps[y] - predicted[y])) /
                 (normal[z] + COMPACT_TINY);
    if (planes && !(fabsf(rise) < length * 0.5f))
        rise = 0;
    scale = scale_after(scale_of(across, SCALES), (misses[0] + misses[1]) / 4, SCALES);
    if (!(planes >> z & 1))
        steps[z] = code_coordinate(coder, context + 2 * SCALES + scale, grid, z, predicted[z] - rise,
                                   wanted->steps[z], misses + 2);
    set_point(added, steps);
    added->planes = (uint8_t)planes;
    added->misses[0] = (float)(misses[0] + misses[1]) * 0.3f * grid->size + (a->misses[0] + b->misses[0]) * 0.2f;
    added->misses[1] = (float)misses[2] * 0.6f * grid->size + (a->misses[1] + b->misses[1]) * 0.2f;
    return (uint32_t)(added - group->positions);
}

/* One that starts a piece is predicted by the position before it. */
CODER_INLINE uint32_t code_lone_position(weir_coder *coder, compact_group *group, uint32_t corner,
                                         const position_choice *wanted) {
    compact_position last =
        group->position_count ? group->positions[group->position_count - 1] : (compact_position){0};
    uint32_t grain = code_grain(coder, &group->grids, CONTEXT_GRAIN, last.grain, last.grain, wanted->grain);
    const compact_grid *grid = &group->grids.by_grain[grain];
    compact_position *added = add_position(group, grain);
    uint32_t steps[3], miss;
    for (int axis = 0; axis < 3; axis++)
        steps[axis] = code_coordinate(coder, CONTEXT_POSITION + 6 * SCALES + (corner != 0), grid, axis,
                                      last.point[axis], wanted->steps[axis], &miss);
    added->misses[0] = last.misses[0];
    added->misses[1] = last.misses[1];
    set_point(added, steps);
    return (uint32_t)(added - group->positions);
}

#endif
