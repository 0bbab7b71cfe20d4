/* The triangles round one position of a group that is being simplified, for the kernel in collapse.c. Its
 * neighbours are taken side by side, one a lane. The loops here do not branch on what cannot be predicted. */
#ifndef WEIR_BAKE_ONE_RING_H
#define WEIR_BAKE_ONE_RING_H

#include "bake/cluster/simplifier.h"
#include "base/simd.h"

/* A position with more triangles waits for its neighbours to collapse. */
enum { MAX_VALENCE = 64, MAX_TARGETS = 2 * MAX_VALENCE };

/* The triangles round a position, and the neighbours that it may move onto: its targets. Positions are given here
 * by their offsets in bytes, and their lists are padded to whole vectors. */
typedef struct one_ring {
    uint32_t centre;
    uint32_t triangle_count, target_count, wedge_count;
    /* By triangle, the positions of its other two corners. The next ones are also the first targets. */
    uint32_t next[MAX_TARGETS + WIDE_LANES], previous[MAX_VALENCE + WIDE_LANES];
    uint16_t corners[MAX_VALENCE]; /* by triangle, at the centre */
    uint8_t wedge_of[MAX_VALENCE]; /* by triangle, if there are several wedges */
    uint16_t wedges[MAX_VALENCE];  /* the distinct vertices at the centre */
} one_ring;

typedef struct wide_vector {
    wide_float x, y, z;
} wide_vector;

/* Vectors, one a lane */

WIDE_INLINE wide_vector gather_from(const simplifier *state, const uint32_t *offsets, float4 origin) {
    wide_int words[4];
    wide_gather_words((const uint8_t *)state->positions, offsets, words);
    return (wide_vector){(wide_float)words[0] - origin[0], (wide_float)words[1] - origin[1],
                         (wide_float)words[2] - origin[2]};
}

WIDE_INLINE wide_vector vector_splat(float4 a) {
    return (wide_vector){wide_float_splat(a[0]), wide_float_splat(a[1]), wide_float_splat(a[2])};
}

WIDE_INLINE wide_vector vector_sub(wide_vector a, wide_vector b) {
    return (wide_vector){a.x - b.x, a.y - b.y, a.z - b.z};
}

WIDE_INLINE wide_vector vector_multiply(wide_vector a, wide_vector b) {
    return (wide_vector){a.x * b.x, a.y * b.y, a.z * b.z};
}

WIDE_INLINE wide_vector vector_add_scaled(wide_vector a, wide_vector b, wide_float scale) {
    return (wide_vector){a.x + b.x * scale, a.y + b.y * scale, a.z + b.z * scale};
}

WIDE_INLINE wide_float vector_dot(wide_vector a, wide_vector b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

WIDE_INLINE wide_vector vector_cross(wide_vector a, wide_vector b) {
    return (wide_vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

WIDE_INLINE wide_float wide_abs(wide_float a) {
    return (wide_float)((wide_int)a & INT32_MAX);
}

/* The ring */

static inline float4 point_at(const simplifier *state, uint32_t offset) {
    return state->positions[offset / sizeof(position)].point;
}

static inline void find_wedges(const simplifier *state, one_ring *ring) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < ring->triangle_count; i++) {
        uint32_t wedge = 0;
        /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): each that is counted was stored */
        ring->wedges[count] = state->corners[ring->corners[i]].vertex;
        while (ring->wedges[wedge] != ring->wedges[count])
            wedge++;
        ring->wedge_of[i] = (uint8_t)wedge;
        count += wedge == count;
    }
    ring->wedge_count = count;
}

/* False when there are more than MAX_VALENCE triangles. */
WIDE_INLINE bool gather_ring(simplifier *state, uint32_t centre, one_ring *ring) {
    uint32_t count = 0;
    uint32_t any_bits = 0, all_bits = UINT32_MAX; /* of the corners' vertices */
    for (uint32_t c = state->states[centre].first_corner; c != END_OF_LIST; c = state->corners[c].link) {
        if (count == MAX_VALENCE)
            return false;
        const corner at = state->corners[c];
        uint32_t removed = state->removed[c / 4];
        ring->corners[count] = (uint16_t)c;
        ring->next[count] = at.next_position * (uint32_t)sizeof(position);
        ring->previous[count] = at.previous_position * (uint32_t)sizeof(position);
        any_bits |= at.vertex & (removed - 1);
        all_bits &= at.vertex | (0 - removed);
        count += 1 - removed;
    }
    ring->centre = centre;
    ring->triangle_count = ring->target_count = count;
    ring->wedge_count = 1;
    ring->wedges[0] = (uint16_t)any_bits;
    if (any_bits != all_bits)
        find_wedges(state, ring);
    /* Away from feature edges the ring is closed, so every neighbour is the next corner of some triangle. */
    if (state->states[centre].on_feature) {
        memcpy(ring->next + count, ring->previous, count * sizeof *ring->next);
        ring->target_count += count;
    }
    wide_store(ring->next + ring->target_count, wide_splat(0));
    wide_store(ring->previous + count, wide_splat(0));
    return true;
}

static inline uint32_t target_corner(const one_ring *ring, uint32_t target) {
    if (target < ring->triangle_count)
        return corner_after(ring->corners[target]);
    return corner_before(ring->corners[target - ring->triangle_count]);
}

/* Whether the ring's triangle `i` has the edge to a target, and so vanishes when that edge collapses. */
static inline bool has_edge(const one_ring *ring, uint32_t i, uint32_t offset) {
    return (ring->next[i] == offset) | (ring->previous[i] == offset);
}

/* For a vector of targets, the vertex that each wedge becomes: the one across the edge, or itself if it has no such
 * edge. */
WIDE_INLINE void map_wedges(const simplifier *state, const one_ring *ring, wide_int targets, wide_int *mapped) {
    for (uint32_t wedge = 0; wedge < ring->wedge_count; wedge++)
        mapped[wedge] = wide_splat(ring->wedges[wedge]);
    for (uint32_t i = 0; i < ring->triangle_count; i++) {
        wide_int *vertices = &mapped[ring->wedge_count > 1 ? ring->wedge_of[i] : 0];
        wide_int next = wide_splat(state->corners[corner_after(ring->corners[i])].vertex);
        wide_int previous = wide_splat(state->corners[corner_before(ring->corners[i])].vertex);
        *vertices = wide_select(targets == (int32_t)ring->next[i], next,
                                wide_select(targets == (int32_t)ring->previous[i], previous, *vertices));
    }
}

#endif
