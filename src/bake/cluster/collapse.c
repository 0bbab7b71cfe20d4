/* The edge collapses of one group. This is a kernel: a position's neighbours are weighed side by side, one a lane.
 *
 * These are half-edge collapses: a position moves onto a neighbour. A position has several vertices where it lies
 * on a seam (Hoppe's wedges). Each of them merges with the vertex across the collapsing edge. One that has no such
 * edge, on the far side of the seam, moves along with its attributes unchanged, so no triangle ever spans two UV
 * charts.
 *
 * Only moving the border is forbidden. Seams, separate pieces, non-manifold edges and flipped triangles add to a
 * collapse's cost, so they never stall it.
 *
 * Collapses are taken cheapest first from a bucket queue. The queue is lazy: a cost is brought up to date only when
 * its position comes to the front. */
#include "bake/cluster/collapse_cost.h"

/* A cost's bucket is the top bits of its float: the exponent and three more, so eight buckets to an octave. */
enum { BUCKET_SHIFT = 20, BUCKET_COUNT = 1 << (31 - BUCKET_SHIFT) };

/* One collapse */

static void merge_position_quadrics(simplifier *state, uint32_t from, uint32_t to, float4 move) {
    quadric moved = state->positions[from].surface;
    quadric_translate(&moved, move);
    quadric_add(&state->positions[to].surface, &moved);
    if (state->states[from].on_feature) {
        quadric_translate(&state->features[from], move);
        add_feature_quadric(state, to, &state->features[from]);
    }
}

/* `vertex` becomes `target`, which is itself if it only moves. */
static void merge_attribute_quadrics(simplifier *state, uint32_t vertex, uint32_t target, float4 move) {
    for (uint32_t i = 0; i < state->attribute_count; i++) {
        const vertex_attribute *attribute = &state->attributes[i];
        attribute_quadric *moved = &attribute->quadrics[vertex];
        attribute_quadric_translate(moved, move, attribute->values[target] - attribute->values[vertex]);
        if (target != vertex)
            attribute_quadric_add(&attribute->quadrics[target], moved);
    }
}

static void merge_wedges(simplifier *state, const one_ring *ring, uint32_t offset, float4 move) {
    group_mesh *group = state->group;
    uint32_t to = offset / sizeof(position);
    wide_int mapped[MAX_VALENCE];
    map_wedges(state, ring, wide_splat((int32_t)offset), mapped);
    for (uint32_t wedge = 0; wedge < ring->wedge_count; wedge++) {
        uint32_t vertex = ring->wedges[wedge];
        if ((uint32_t)mapped[wedge][0] == vertex) {
            group->points[vertex] = group->points[state->states[to].first_vertex];
            group->position_of_vertex[vertex] = (uint16_t)to;
        }
        merge_attribute_quadrics(state, vertex, (uint32_t)mapped[wedge][0], move);
    }
    for (uint32_t i = 0; i < ring->triangle_count; i++)
        state->corners[ring->corners[i]].vertex = (uint16_t)mapped[ring->wedge_of[i]][0];
}

static void remove_piece(simplifier *state, const one_ring *ring) {
    state->triangles_left -= piece_at(state, ring)->triangles;
    weir_coverage_remove_piece(state->coverage, ring->wedges[0], state->removed);
}

static uint32_t count_vanishing(const one_ring *ring, uint32_t offset) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < ring->triangle_count; i++)
        count += has_edge(ring, i, offset);
    return count;
}

WIDE_INLINE void collapse_edge(simplifier *state, const one_ring *ring, uint32_t target) {
    const uint32_t offset = ring->next[target], to = offset / sizeof(position);
    if (state->coverage && is_last_solid(piece_at(state, ring)) && state->triangles_left > 4) {
        remove_piece(state, ring);
        return;
    }
    /* A group's page is reached only through the triangles that stand for it, so some must be left. */
    if (ring->triangle_count == state->triangles_left && count_vanishing(ring, offset) == state->triangles_left)
        return;
    float4 move = state->positions[to].point - state->positions[ring->centre].point;
    if (state->coverage) {
        wide_vector moves = vector_splat(move);
        area_change change;
        measure_change(state, ring, &moves, &change);
        weir_coverage_collapsed(state->coverage, ring->wedges[0], count_vanishing(ring, offset),
                                -change.area[0] * state->unit * state->unit);
    }
    merge_position_quadrics(state, ring->centre, to, move);
    const uint16_t vertex = state->corners[target_corner(ring, target)].vertex;
    const bool one_wedge = ring->wedge_count == 1;
    if (one_wedge)
        merge_attribute_quadrics(state, ring->wedges[0], vertex, move);
    else
        merge_wedges(state, ring, offset, move);

    uint32_t head = state->states[to].first_corner, vanishing = 0;
    for (uint32_t i = 0; i < ring->triangle_count; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): each that is counted was stored */
        uint32_t c = ring->corners[i], vanishes = has_edge(ring, i, offset);
        state->removed[c / 4] = vanishes;
        state->corners[corner_after(c)].previous_position = (uint16_t)to;
        state->corners[corner_before(c)].next_position = (uint16_t)to;
        if (one_wedge)
            state->corners[c].vertex = vertex;
        state->corners[c].link = (uint16_t)head;
        head = c ^ ((c ^ head) & (0 - vanishes));
        vanishing += vanishes;
    }
    state->states[to].first_corner = (uint16_t)head;
    state->triangles_left -= vanishing;
}

/* The queue */

/* Each bucket heads a list of positions, by the cost that they last had. */
typedef struct bucket_queue {
    uint16_t heads[BUCKET_COUNT];
    uint32_t lowest, highest; /* of the buckets that have been used */
} bucket_queue;

/* A position with an infinite cost leaves the queue for good. */
static void enqueue(simplifier *state, bucket_queue *queue, uint32_t number, float cost) {
    if (!(cost < INFINITY))
        return;
    uint32_t bucket = weir_float_bits(cost) >> BUCKET_SHIFT;
    state->states[number].next_queued = queue->heads[bucket];
    queue->heads[bucket] = (uint16_t)number;
    queue->lowest = WEIR_MIN(queue->lowest, bucket);
    queue->highest = WEIR_MAX(queue->highest, bucket);
}

/* A position with too many triangles is tried again an octave later, up to a cost that no collapse has. */
static float retry_cost(float limit) {
    const float first_retry = 1e-8f, last_retry = 1e6f;
    if (limit >= last_retry)
        return INFINITY;
    return WEIR_MAX(limit * 2, first_retry);
}

/* Collapses the position if that costs less than `limit`, and returns the cost paid. Otherwise it is queued. */
static float collapse_or_enqueue(simplifier *state, bucket_queue *queue, uint32_t number, float limit) {
    one_ring ring;
    if (!gather_ring(state, number, &ring)) {
        enqueue(state, queue, number, retry_cost(limit));
        return 0;
    }
    if (!ring.triangle_count)
        return 0;
    int32_t choice = cheapest_collapse(state, &ring, limit);
    float cost_to_remove = removal_cost(state, &ring), cost = WEIR_MIN(cost_of(choice), cost_to_remove);
    if (!(cost < limit)) {
        enqueue(state, queue, number, cost);
        return 0;
    }
    if (cost == cost_to_remove)
        remove_piece(state, &ring);
    else
        collapse_edge(state, &ring, choice & TARGET_MASK);
    return cost;
}

/* Lowers each position's entry to the least that its planes alone charge for a move to the next corner of a
 * triangle, times their weight. This takes the triangles in order, which is much quicker than gathering rings. */
static void find_least_errors(const simplifier *state, float *least) {
    for (uint32_t t = 0; t < state->group->triangle_count; t++) {
        position *at[3];
        triangle_positions(state, t, at);
        float4 terms[3];
        WIDE_UNROLL
        for (int c = 0; c < 3; c++) {
            const quadric *planes = &at[c]->surface;
            float4 move = at[(c + 1) % 3]->point - at[c]->point;
            terms[c] = move * (move * (planes->diagonal + quadric_weight(planes) * LENGTH_WEIGHT) +
                               2 * planes->mixed * float4_yzx(move));
        }
        float4 errors = float4_sum4(terms[0], terms[1], terms[2], terms[2]);
        WIDE_UNROLL
        for (int c = 0; c < 3; c++)
            least[at[c] - state->positions] = WEIR_MIN(least[at[c] - state->positions], errors[c]);
    }
}

/* Queues each free position at its cost, or at a lower bound on that. Returns how many are locked. */
static uint32_t fill_queue(simplifier *state, bucket_queue *queue) {
    memset(queue->heads, 0xff, sizeof queue->heads); /* END_OF_LIST */
    queue->lowest = BUCKET_COUNT;
    queue->highest = 0;
    float least[GROUP_VERTICES];
    const uint32_t count = state->group->position_count;
    for (uint32_t number = 0; number < count; number++)
        least[number] = INFINITY;
    find_least_errors(state, least);
    uint32_t locked_count = 0;
    for (uint32_t number = 0; number < count; number++) {
        if (state->states[number].locked)
            locked_count++;
        else if (state->states[number].on_feature || state->coverage)
            collapse_or_enqueue(state, queue, number, 0); /* no cost is below 0 */
        else
            enqueue(state, queue, number,
                    fabsf(least[number]) / (quadric_weight(&state->positions[number].surface) + TINY));
    }
    return locked_count;
}

/* The queue's order is scattered over more memory than the nearest cache holds. */
static void prefetch_position(const simplifier *state, uint32_t number) {
    __builtin_prefetch(&state->positions[number]);
    if (state->states[number].first_corner != END_OF_LIST)
        __builtin_prefetch(&state->corners[state->states[number].first_corner]);
}

float WEIR_KERNEL(weir_collapse_edges)(simplifier *state, float free_cost) {
    uint32_t triangle_count = state->group->triangle_count;
    state->triangles_left = triangle_count;
    bucket_queue queue;
    uint32_t locked_count = fill_queue(state, &queue);

    /* A locked position keeps about one triangle, so at most two thirds of the others are removed: a group that is
     * mostly border is better left to the next level, unless bytes count for more. Collapses that do not raise the
     * error may go further. */
    uint32_t target = WEIR_MAX(triangle_count / 2, (triangle_count + 2 * locked_count) / 3);
    if (state->reduction > 2)
        target = WEIR_MAX((uint32_t)((float)triangle_count / state->reduction),
                          (triangle_count + 11 * locked_count) / 12);
    uint32_t target_if_free = target * 3 / 4;
    float highest_cost = free_cost;
    for (uint32_t bucket = queue.lowest; bucket <= queue.highest; bucket++) {
        while (queue.heads[bucket] != END_OF_LIST) {
            float limit = float_of_bits((bucket + 1) << BUCKET_SHIFT);
            if (state->triangles_left <= (limit <= highest_cost ? target_if_free : target))
                return highest_cost;
            uint32_t number = queue.heads[bucket];
            queue.heads[bucket] = state->states[number].next_queued;
            if (queue.heads[bucket] != END_OF_LIST)
                prefetch_position(state, queue.heads[bucket]);
            float cost = collapse_or_enqueue(state, &queue, number, limit);
            highest_cost = WEIR_MAX(highest_cost, cost);
        }
    }
    return highest_cost;
}
