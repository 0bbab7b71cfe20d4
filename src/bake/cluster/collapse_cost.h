/* What a collapse costs, for the kernel in collapse.c. A cost is a squared length, the sum of:
 *   - the mean squared distance from the planes of the surface;
 *   - the same for planes that hold the feature edges: open edges, seams, material borders and sharp creases;
 *   - the mean squared distance that the texture slides;
 *   - the area whose normal changes, times that change and its square;
 *   - the area whose colour changes, times that change;
 *   - in a group of thin things, the area that is lost and how far that shifts its piece (see coverage.h).
 *     A piece may then also be removed whole, and what is hidden costs less. */
#ifndef WEIR_BAKE_COLLAPSE_COST_H
#define WEIR_BAKE_COLLAPSE_COST_H

#include "bake/cluster/one_ring.h"
#include "base/sort.h"

/* Relative to a move off the surface. Tuned on real models, for the fewest triangles at which no change of level
 * shows. */
static const float NORMAL_WEIGHT = 0.022f, TURN_WEIGHT = 0.006f, COLOR_WEIGHT = 0.12f;
/* Changes that show over no area: of a matt surface's normal, and of sRGB colour from 0 to 1. */
static const float UNSEEN_TURN = 0.015f, UNSEEN_TINT = 0.008f;
/* Among collapses that cost nothing else, short ones keep triangles even. */
static const float LENGTH_WEIGHT = 1e-5f;
/* While coverage is kept: the squared error that a unit of lost area counts as, and the most by which that is
 * raised at random; the weight of a shift of a piece's centre; and the share of its quadric error that a piece in a
 * crowd is charged. */
static const float COVERAGE_WEIGHT = 0.15f, JITTER = 0.3f, SHIFT_WEIGHT = 0.1f, CROWD_SHAPE_WEIGHT = 0.4f;
/* Area that a piece loses by changing its shape counts this many times that of one removed whole. */
static const float RESHAPING_WEIGHT = 2;

WIDE_INLINE wide_float quadric_errors(const quadric *q, wide_vector move) {
    wide_float x = move.x * q->diagonal[0] + 2 * (move.y * q->mixed[0] + q->affine[0]);
    wide_float y = move.y * q->diagonal[1] + 2 * (move.z * q->mixed[1] + q->affine[1]);
    wide_float z = move.z * q->diagonal[2] + 2 * (move.x * q->mixed[2] + q->affine[2]);
    return (move.x * x + move.y * y) + (move.z * z + q->affine[3]);
}

/* If `vertex` makes the moves and becomes the vertices whose values are at `offsets`. */
WIDE_INLINE wide_float attribute_errors(const vertex_attribute *attribute, uint32_t vertex, const uint32_t *offsets,
                                        wide_vector move) {
    const attribute_quadric *q = &attribute->quadrics[vertex];
    wide_int values[4];
    wide_gather_words((const uint8_t *)attribute->values, offsets, values);
    wide_float errors = quadric_errors(&q->unchanged, move);
    WIDE_UNROLL
    for (int k = 0; k < 4; k++) {
        wide_float change = (wide_float)values[k] - attribute->values[vertex][k];
        wide_float predicted =
            (move.x * q->gradient[0][k] + move.y * q->gradient[1][k]) + (move.z * q->gradient[2][k] + q->offset[k]);
        errors += change * (change * q->weight[k] - 2 * predicted);
    }
    return errors;
}

/* From the area times the square of a change, to the area times the change itself, which is what the eye sums. A
 * slight change then counts if it is wide. */
WIDE_INLINE wide_float summed_change(wide_float errors, float area, float unseen) {
    return wide_float_max(wide_sqrt(wide_abs(errors) * area) - area * unseen, (wide_float){0});
}

/* For the vector of targets from `first` on. */
WIDE_INLINE wide_float attribute_costs(const simplifier *state, const one_ring *ring, uint32_t first,
                                       wide_vector move) {
    wide_int mapped[MAX_VALENCE];
    map_wedges(state, ring, wide_load(ring->next + first), mapped);
    wide_float errors[ATTRIBUTE_KINDS] = {{0}};
    for (uint32_t wedge = 0; wedge < ring->wedge_count; wedge++) {
        uint32_t offsets[WIDE_LANES];
        wide_store(offsets, mapped[wedge] * (int32_t)sizeof(float4));
        for (uint32_t i = 0; i < state->attribute_count; i++)
            errors[state->attributes[i].kind] +=
                attribute_errors(&state->attributes[i], ring->wedges[wedge], offsets, move);
    }
    float area = quadric_area(&state->positions[ring->centre].surface);
    wide_float costs =
        wide_abs(errors[NORMAL_ATTRIBUTE] * NORMAL_WEIGHT + errors[UV_ATTRIBUTE] * (UV_WEIGHT / (area + TINY))) +
        summed_change(errors[NORMAL_ATTRIBUTE], area, UNSEEN_TURN) * TURN_WEIGHT +
        summed_change(errors[COLOR_ATTRIBUTE], area, UNSEEN_TINT) * COLOR_WEIGHT;
    /* However wrong the attributes are, they spoil no more than their triangles cover. A NaN gets this cost too. */
    wide_float most = area + vector_dot(move, move);
    return wide_float_select(costs < most, costs, most);
}

static const piece_status *piece_at(const simplifier *state, const one_ring *ring) {
    return weir_coverage_piece(state->coverage, ring->wedges[0]);
}

/* What the ring's triangles gain if their centre makes the moves: area; its moment about the piece's centre; and
 * the area tensor, which sums area times the outer square of the normal, and so tells how much faces each way. */
typedef struct area_change {
    wide_float area;
    wide_vector moment;
    wide_vector diagonal, mixed; /* of the tensor, as in a quadric */
} area_change;

/* Of the triangles from `apex` to the ring's far edges. `arm` goes from the piece's centre to the ring's. */
WIDE_INLINE void add_fan(const simplifier *state, const one_ring *ring, wide_vector apex, float4 arm, float sign,
                         area_change *sum) {
    float4 centre = state->positions[ring->centre].point;
    for (uint32_t i = 0; i < ring->triangle_count; i++) {
        float4 next = point_at(state, ring->next[i]) - centre,
               previous = point_at(state, ring->previous[i]) - centre;
        wide_vector normal = vector_cross(vector_sub(vector_splat(next), apex), vector_splat(previous - next));
        wide_float length = wide_sqrt(vector_dot(normal, normal));
        wide_float area = length * (sign / 2), scale = (sign / 2) / (length + TINY);
        wide_vector turned = {normal.y, normal.z, normal.x}, squares = vector_multiply(normal, normal);
        sum->area += area;
        sum->moment =
            vector_add_scaled(sum->moment, vector_sub(apex, vector_splat(-(3 * arm + next + previous))), area / 3);
        sum->diagonal = vector_add_scaled(sum->diagonal, squares, scale);
        sum->mixed = vector_add_scaled(sum->mixed, vector_multiply(normal, turned), scale);
    }
}

static inline void measure_change(const simplifier *state, const one_ring *ring, const wide_vector *move,
                                  area_change *change) {
    float4 arm = state->positions[ring->centre].point - piece_at(state, ring)->centre / state->unit;
    area_change sum = {.area = {0}};
    add_fan(state, ring, vector_splat((float4){0}), arm, -1, &sum);
    add_fan(state, ring, *move, arm, 1, &sum);
    *change = sum;
}

/* A tetrahedron is the least that can be seen from every side. It is never flattened, but removed whole. */
static inline bool is_last_solid(const piece_status *piece) {
    return piece->loose && piece->solid && piece->triangles == 4;
}

static inline float shape_weight(const simplifier *state, const one_ring *ring) {
    if (!state->coverage)
        return 1;
    return weir_coverage_prominence(state->coverage, ring->wedges[0]) *
           (piece_at(state, ring)->in_crowd ? CROWD_SHAPE_WEIGHT : 1);
}

/* What a unit of the piece's area costs to lose: more if the piece will be grown, and half if it is solid, and so
 * hides its own back. Equal costs would be taken in order of place, and empty one side of the group, so they are
 * jittered. */
static inline float area_weight(const simplifier *state, const one_ring *ring) {
    const piece_status *piece = piece_at(state, ring);
    uint32_t hash = state->group->position_ids[ring->centre] * 0x9e3779b1u;
    float jitter = 1 + JITTER * (float)(hash >> 8) / (1 << 24);
    return COVERAGE_WEIGHT * weir_coverage_prominence(state->coverage, ring->wedges[0]) * jitter *
           piece->owed_area / (piece->area + TINY) * (piece->solid ? 0.5f : 1);
}

static inline float piece_area(const simplifier *state, const one_ring *ring) {
    return piece_at(state, ring)->area / (state->unit * state->unit);
}

/* Adds to the costs how much each collapse changes the area that faces each way, and how far it shifts the piece's
 * centre. Growing restores area, but would leave a flattened pipe flat, and a blade that has lost its tip short. */
static inline void add_coverage_costs(const simplifier *state, const one_ring *ring, const wide_vector *move,
                                      wide_float *costs) {
    float area = piece_area(state, ring);
    wide_float lost = wide_float_splat(area);
    if (!is_last_solid(piece_at(state, ring))) {
        area_change change;
        measure_change(state, ring, move, &change);
        lost = RESHAPING_WEIGHT *
               wide_sqrt(vector_dot(change.diagonal, change.diagonal) + 2 * vector_dot(change.mixed, change.mixed));
        *costs += vector_dot(change.moment, change.moment) * (SHIFT_WEIGHT / (area * area + TINY));
    }
    *costs = *costs * shape_weight(state, ring) + lost * area_weight(state, ring);
}

/* Infinity if the piece may not be removed whole. */
static inline float removal_cost(const simplifier *state, const one_ring *ring) {
    if (!state->coverage || !piece_at(state, ring)->removable ||
        piece_at(state, ring)->triangles == state->triangles_left)
        return INFINITY;
    return fabsf(piece_area(state, ring)) * area_weight(state, ring);
}

/* Whether the collapse turns the normal of any remaining triangle by more than about 75 degrees; or by more
 * than 45, in a smooth group that is shaded by its faces. */
WIDE_INLINE bool flips_triangle(const simplifier *state, const one_ring *ring, uint32_t offset) {
    float4 centre = state->positions[ring->centre].point;
    wide_vector move = vector_splat(point_at(state, offset) - centre);
    const float secant_squared = state->coverage || state->group->layout & WEIR_VERTEX_NORMAL ? 16 : 2;
    wide_int flips = {0};
    for (uint32_t first = 0; first < ring->triangle_count; first += WIDE_LANES) {
        wide_vector next = gather_from(state, ring->next + first, centre);
        wide_vector far_edge = vector_sub(gather_from(state, ring->previous + first, centre), next);
        wide_vector before = vector_cross(next, far_edge), after = vector_cross(vector_sub(next, move), far_edge);
        wide_float dot = vector_dot(before, after), before_squared = vector_dot(before, before);
        wide_int remains = (wide_load(ring->next + first) != (int32_t)offset) &
                           (wide_load(ring->previous + first) != (int32_t)offset) &
                           (wide_ramp() < (int32_t)(ring->triangle_count - first));
        flips |= remains & (before_squared > 0) &
                 (dot * wide_abs(dot) * secant_squared <= before_squared * vector_dot(after, after));
    }
    return wide_any(flips);
}

/* A choice is a cost with a target's number in place of its lowest bits, so the least choice is the best. */
enum { TARGET_MASK = MAX_TARGETS - 1 };

static inline float float_of_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float cost_of(int32_t choice) {
    return float_of_bits((uint32_t)(choice & ~TARGET_MASK));
}

/* Fills `choices` by target, and returns the least. */
WIDE_INLINE int32_t weigh_targets(const simplifier *state, const one_ring *ring, int32_t *choices) {
    const quadric distance = distance_quadric(state, ring->centre);
    wide_int least = wide_splat(INT32_MAX);
    for (uint32_t first = 0; first < ring->target_count; first += WIDE_LANES) {
        wide_vector move = gather_from(state, ring->next + first, state->positions[ring->centre].point);
        wide_float costs = wide_abs(quadric_errors(&distance, move)) + vector_dot(move, move) * LENGTH_WEIGHT;
        if (state->attribute_count)
            costs += attribute_costs(state, ring, first, move);
        if (state->coverage) {
            wide_vector moves = move;
            wide_float sums = costs;
            add_coverage_costs(state, ring, &moves, &sums);
            costs = sums;
        }
        wide_int numbers = wide_ramp() + (int32_t)first;
        wide_int chosen =
            wide_select(numbers < (int32_t)ring->target_count,
                        ((wide_int)costs & (INT32_MAX & ~TARGET_MASK)) | numbers, wide_splat(INT32_MAX));
        wide_store(choices + first, chosen);
        least = wide_min(least, chosen);
    }
    return wide_least(least);
}

/* A collapse that flips a triangle costs its squared length more, which is checked only while the cost is below
 * `limit`. The ring has a triangle. */
WIDE_INLINE int32_t cheapest_collapse(const simplifier *state, const one_ring *ring, float limit) {
    int32_t choices[MAX_TARGETS];
    int32_t best = weigh_targets(state, ring, choices);
    int32_t best_flipping = INT32_MAX;
    while (cost_of(best) < limit && flips_triangle(state, ring, ring->next[best & TARGET_MASK])) {
        uint32_t offset = ring->next[best & TARGET_MASK];
        float4 move = point_at(state, offset) - state->positions[ring->centre].point;
        float cost = cost_of(best) + float4_dot(move, move) * shape_weight(state, ring);
        best_flipping =
            WEIR_MIN(best_flipping, ((int32_t)weir_float_bits(cost) & ~TARGET_MASK) | (best & TARGET_MASK));
        best = INT32_MAX;
        for (uint32_t i = 0; i < ring->target_count; i++) {
            choices[i] = ring->next[i] == offset ? INT32_MAX : choices[i];
            best = WEIR_MIN(best, choices[i]);
        }
        if (best_flipping <= best)
            return best_flipping;
    }
    return best;
}

#endif
