/* The state of a group that is being simplified, which three steps share: simplify.c sets it up, collapse.c
 * collapses edges, and vertex_fit.c moves what is left to where it fits the old surface best. */
#ifndef WEIR_BAKE_SIMPLIFIER_H
#define WEIR_BAKE_SIMPLIFIER_H

#include "bake/cluster/coverage.h"
#include "bake/cluster/quadric.h"
#include "base/kernel.h"

enum { END_OF_LIST = UINT16_MAX };

/* Relative to a move off the surface. */
static const float FEATURE_WEIGHT = 0.8f, UV_WEIGHT = 0.6f;
/* Added to a divisor that may be zero. */
static const float TINY = 1e-20f;

/* A distinct position in the group, in one cache line. Its quadric includes those of the positions collapsed onto
 * it. */
typedef struct position {
    float4 point; /* in units of the group's size, so that products of several lengths stay in range */
    quadric surface;
} position;

typedef struct position_state {
    uint16_t first_corner; /* heads the list of the corners here */
    uint16_t next_queued;  /* in its bucket */
    uint16_t first_vertex; /* that was here before any collapse */
    bool locked;
    bool on_feature; /* at an end of a feature edge */
} position_state;

typedef struct corner {
    uint16_t next_position, previous_position; /* of its triangle's other two */
    uint16_t vertex;
    uint16_t link; /* to the next in its position's list */
} corner;

/* Both UV sets are one attribute. */
typedef enum attribute_kind { NORMAL_ATTRIBUTE, COLOR_ATTRIBUTE, UV_ATTRIBUTE, ATTRIBUTE_KINDS } attribute_kind;

/* By vertex. */
typedef struct vertex_attribute {
    attribute_kind kind;
    float4 *values;
    attribute_quadric *quadrics;
} vertex_attribute;

typedef struct simplifier {
    group_mesh *group;
    group_coverage *coverage; /* optional */
    float unit;               /* of the points, in steps of the lattice */
    uint32_t triangles_left;
    float reduction; /* as in its simplify_desc */

    /* By position: */
    position *positions;
    position_state *states;
    quadric *features; /* set only for those that are on a feature; their weight is a length */

    corner *corners;

    /* By triangle: */
    bool *removed;
    float4 *normals; /* before any collapse; zero for a triangle with no area */

    uint32_t attribute_count;
    vertex_attribute attributes[ATTRIBUTE_KINDS];
} simplifier;

static inline void triangle_positions(const simplifier *state, uint32_t triangle, position *at[3]) {
    const corner *corners = state->corners + 4 * triangle;
    at[0] = &state->positions[corners[1].previous_position];
    at[1] = &state->positions[corners[0].next_position];
    at[2] = &state->positions[corners[0].previous_position];
}

static inline void add_feature_quadric(simplifier *state, uint32_t number, const quadric *planes) {
    if (state->states[number].on_feature)
        quadric_add(&state->features[number], planes);
    else
        state->features[number] = *planes;
    state->states[number].on_feature = true;
}

/* The mean squared distance of a position from its planes, and from those of its feature edges. */
static inline quadric distance_quadric(const simplifier *state, uint32_t number) {
    const quadric *surface = &state->positions[number].surface, *feature = &state->features[number];
    quadric sum = quadric_scale(surface, 1 / (quadric_weight(surface) + TINY));
    if (state->states[number].on_feature) {
        quadric scaled = quadric_scale(feature, FEATURE_WEIGHT / quadric_weight(feature));
        quadric_add(&sum, &scaled);
    }
    return sum;
}

/* collapse.c. Collapses edges until about half of the triangles are left, and somewhat more while that costs no
 * more than `free_cost`. Returns the highest cost paid, or `free_cost` if that is higher. */
WEIR_KERNEL_DECLARE(float, weir_collapse_edges, (simplifier * state, float free_cost));

/* vertex_fit.c. For a group that has only its remaining triangles. No position moves further than `reach`, in steps
 * of the lattice. Returns how far any did. */
float weir_fit_vertices(simplifier *state, const weir_lattice *lattice, float reach);

#endif
