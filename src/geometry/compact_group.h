/* The compact coding of a group's vertices and triangles: its contexts, its state, and the numbers that all its
 * parts code. docs/compact-pages.md is the specification. The parts are written once for both directions, as
 * entropy/coder.h describes:
 *
 *   compact_walk.h       the triangles, their sections, and which corners share a vertex
 *   compact_positions.h  each position, as the walk first reaches it
 *   compact_shading.h    normals, tangents and colours
 *   compact_uvs.h        texture coordinates
 *
 * Predictions are made in floats, with only the operations that IEEE 754 rounds alike everywhere. */
#ifndef WEIR_GEOMETRY_COMPACT_GROUP_H
#define WEIR_GEOMETRY_COMPACT_GROUP_H

#include "entropy/coder.h"
#include "geometry/page.h"

#include <stdlib.h>

enum {
    COMPACT_MOST = 4096, /* triangles or vertices of a group */
    COMPACT_INDEX_BITS = 12,
    NO_INDEX = UINT16_MAX,
    FRONT_QUEUES = 16,
    SCALES = 20 /* contexts for one kind of residual, by its expected size in half octaves */
};

/* The first context of each kind. */
enum {
    CONTEXT_STEP = 0,
    CONTEXT_SEED = CONTEXT_STEP + 4 * 4 * 12,
    CONTEXT_SECTION = CONTEXT_SEED + 3,
    CONTEXT_SEAM = CONTEXT_SECTION + 3 * 9 * 2,
    CONTEXT_VERTEX = CONTEXT_SEAM + 3 * 9 * 2,
    CONTEXT_SHARING = CONTEXT_VERTEX + 6,
    CONTEXT_GRAIN = CONTEXT_SHARING + WEIR_SYMBOLS,
    CONTEXT_PREDICTOR = CONTEXT_GRAIN + 2 * 16,
    CONTEXT_PLANE = CONTEXT_PREDICTOR + 4 * 8,
    CONTEXT_PLANE_LIST = CONTEXT_PLANE + 6 * 9,
    CONTEXT_POSITION = CONTEXT_PLANE_LIST + 1,
    CONTEXT_NORMAL_KIND = CONTEXT_POSITION + 2 * 3 * SCALES + 2,
    CONTEXT_NORMAL = CONTEXT_NORMAL_KIND + 2 * 9,
    CONTEXT_TANGENT = CONTEXT_NORMAL + 2 * 2 * 12,
    CONTEXT_COLOR = CONTEXT_TANGENT + 2 * 6 + 3,
    CONTEXT_UV = CONTEXT_COLOR + 4 * 12,
    CONTEXT_UV_SIDE = CONTEXT_UV + 2 * 2 * SCALES,
    GEOMETRY_CONTEXTS
};

extern const weir_prior weir_geometry_priors[GEOMETRY_CONTEXTS];
#define GEOMETRY_PRIORS (&(const weir_priors){weir_geometry_priors, GEOMETRY_CONTEXTS, .rate = 5, .streams = 1})

/* Grids. The coordinates of a point are the multiples of a power of two, or lie on the grid that its source was
 * quantised to. Its *grain* says which, so that it pays only for the bits that it has. */

enum { GRID_FRACTION_BITS = 24, GRID_PHASE_BITS = 14, SOURCE_GRAIN = WEIR_SYMBOLS - 1 };

/* Point `i` of an axis is (offset + i * step) >> GRID_FRACTION_BITS, from the group's base. */
typedef struct compact_grid {
    uint64_t step, offsets[3];
    float4 origin;
    float size, density; /* the step, and its reciprocal */
} compact_grid;

typedef struct compact_grids {
    uint32_t coarsest;   /* grain `g` is a step of 2^(coarsest - g), or of 1 */
    uint32_t is_mixed;   /* otherwise all points have grain 0 */
    uint32_t has_source; /* grid */
    uint32_t phases[3];  /* that grid's offsets, as fractions of its step */
    compact_grid by_grain[WEIR_SYMBOLS];
} compact_grids;

/* What vertices at one position may have in common. */
typedef enum compact_attribute {
    SHARED_NORMAL,
    SHARED_COLORS,
    SHARED_UV0,
    SHARED_UV1,
    SHARED_KINDS
} compact_attribute;

/* The half-edge that leaves corner c of triangle t is number 4t + c. */
typedef struct compact_edge {
    uint16_t position, vertex; /* at its start */
    uint16_t previous, next;   /* on the front */
    uint16_t earlier, later;   /* in its queue */
    uint16_t twin;             /* or NO_INDEX */
    uint8_t state, section;
} compact_edge;

typedef struct compact_position {
    float4 point;
    uint32_t steps[3];     /* from the group's base */
    float angles;          /* the sum of its corners so far, in quarter turns */
    float misses[2];       /* of its prediction, along the surface and across it */
    uint16_t edge;         /* the latest to leave it */
    uint16_t vertex;       /* the latest here */
    uint8_t grain, planes; /* the second has a bit for each axis that is on one */
    uint8_t seams, cuts;   /* how many edges here part vertices, and sections; up to 2 */
    bool is_on_border;
} compact_position;

typedef struct compact_vertex {
    uint16_t position, earlier;    /* the vertex before it at that position, or NO_INDEX */
    uint16_t edge;                 /* that first used it */
    uint16_t owners[SHARED_KINDS]; /* the vertices that hold its attributes */
    uint16_t tangent;
    uint32_t normal, colors[2];
    uint32_t uvs[2][2]; /* in steps from the set's base */
} compact_vertex;

/* What the pass over one attribute keeps of a vertex. */
typedef struct compact_note {
    float4 derived, value;
    float miss;
    int32_t turn;
    uint8_t kind;
} compact_note;

/* A UV is (base + steps) / 2^bits. */
typedef struct compact_uv_set {
    uint32_t bits;
    int32_t base[2];
} compact_uv_set;

/* How a group's positions are predicted: by a blend of their neighbours; by one of several parallelograms; or by
 * the blend and a list of planes. */
typedef enum position_mode {
    POSITIONS_BLENDED,
    POSITIONS_CHOSEN,
    POSITIONS_ON_PLANES,
    POSITION_MODES
} position_mode;

enum { PLANE_BITS = 7, MOST_PLANES = 1 << PLANE_BITS }; /* on an axis, of which the last is never used */

/* Too large for the stack. It needs no initial values. */
typedef struct compact_group {
    compact_grids grids;
    weir_model models[GEOMETRY_CONTEXTS + 1];
    uint32_t layout, most_vertices, section_count;
    uint32_t has_seams, mode;
    uint32_t triangle_count, position_count, vertex_count;
    uint32_t busy_queues; /* a bit for each that has an edge */
    uint32_t last_sharing, last_section;
    compact_uv_set uv_sets[2];
    uint32_t plane_counts[3];
    int32_t planes[3][MOST_PLANES];
    compact_edge edges[4 * COMPACT_MOST + FRONT_QUEUES]; /* the last are the heads of the queues */
    compact_position positions[COMPACT_MOST + 1];        /* a damaged group's excess goes in the last */
    compact_vertex vertices[COMPACT_MOST + 1];
    compact_note notes[COMPACT_MOST + 1];
    uint16_t pending[COMPACT_MOST + 1];
    bool reached[COMPACT_MOST], is_damaged;
} compact_group;

/* compact_decode.c. Fills the group's part of `device`. False if the bytes are unsound. */
bool weir_compact_group_decode(const uint8_t *bytes, size_t size, const weir_group *group,
                               const weir_section *sections, compact_group *workspace, uint32_t *device);

/* Keeps a divisor from being zero. */
#define COMPACT_TINY 1e-10f

/* 0 below a quarter, and one more for each half octave. */
CODER_INLINE uint32_t scale_of(float expected, uint32_t scales) {
    enum { QUARTER = 2 * 125 };
    uint32_t bits;
    memcpy(&bits, &expected, sizeof bits);
    return WEIR_MIN(WEIR_MAX(bits >> 22, QUARTER) - QUARTER, scales - 1);
}

/* Halves go up. */
CODER_INLINE int32_t nearest_index(float value) {
    const float MOST = (float)((1 << WEIR_LATTICE_BITS) - 4);
    float bounded = value > 0 ? value : 0;
    return (int32_t)((bounded < MOST ? bounded : MOST) + 0.5f);
}

CODER_INLINE uint32_t grid_point(const compact_grid *grid, int axis, int32_t index) {
    return (uint32_t)((grid->offsets[axis] + (uint64_t)index * grid->step) >> GRID_FRACTION_BITS) %
           (1u << WEIR_LATTICE_BITS);
}

/* Of the first point at or after a coordinate. */
CODER_INLINE int32_t grid_index(const compact_grid *grid, int axis, uint32_t steps) {
    return (int32_t)((((uint64_t)steps << GRID_FRACTION_BITS) + grid->step - 1 - grid->offsets[axis]) / grid->step);
}

CODER_INLINE uint64_t grid_offset(const compact_grid *grid, uint32_t phase) {
    return grid->step * phase >> GRID_PHASE_BITS;
}

CODER_INLINE uint64_t code_wide_bits(weir_coder *coder, uint64_t value) {
    uint64_t low = code_bits(coder, 20, (uint32_t)value);
    return low | (uint64_t)code_bits(coder, 20, (uint32_t)(value >> 20)) << 20;
}

/* When encoding, the first four fields and any source grid's step are set. */
CODER_INLINE void code_grids(weir_coder *coder, const uint32_t *base, int axes, compact_grids *grids) {
    grids->coarsest = code_bits(coder, 4, grids->coarsest);
    grids->is_mixed = code_bits(coder, 1, grids->is_mixed);
    grids->has_source = grids->is_mixed && code_bits(coder, 1, grids->has_source);
    for (uint32_t grain = 0; grain < WEIR_SYMBOLS; grain++) {
        compact_grid *grid = &grids->by_grain[grain];
        bool is_source = grain == SOURCE_GRAIN && grids->has_source;
        uint32_t shift = grids->coarsest - WEIR_MIN(grain, grids->coarsest);
        grid->step = is_source ? code_wide_bits(coder, grid->step) : 1ull << (shift + GRID_FRACTION_BITS);
        grid->size = (float)grid->step / (1 << GRID_FRACTION_BITS);
        grid->density = 1 / (grid->size + COMPACT_TINY);
        grid->origin = (float4){0};
        for (int axis = 0; axis < axes; axis++) {
            grid->offsets[axis] = is_source
                                      ? grid_offset(grid, code_bits(coder, GRID_PHASE_BITS, grids->phases[axis]))
                                      : (uint64_t)(-base[axis] % (1u << shift)) << GRID_FRACTION_BITS;
            grid->origin[axis] = (float)(grid->offsets[axis] >> GRID_FRACTION_BITS);
        }
    }
}

/* `first` and `second` are the grains of two neighbours. */
CODER_INLINE uint32_t code_grain(weir_coder *coder, const compact_grids *grids, uint32_t context, uint32_t first,
                                 uint32_t second, uint32_t grain) {
    static const uint8_t CLASSES[WEIR_SYMBOLS] = {0, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3};
    return grids->is_mixed ? code_symbol(coder, context + 4 * CLASSES[first] + CLASSES[second], grain) : 0;
}

/* One coordinate, as its distance on the grid from a prediction. `*miss` gets that distance. */
CODER_INLINE uint32_t code_coordinate(weir_coder *coder, uint32_t context, const compact_grid *grid, int axis,
                                      float predicted, uint32_t steps, uint32_t *miss) {
    int32_t index = nearest_index((predicted - grid->origin[axis]) * grid->density);
    int32_t residual = code_signed(coder, context, WEIR_ENCODING ? grid_index(grid, axis, steps) - index : 0);
    *miss = (uint32_t)abs(residual);
    return grid_point(grid, axis, index + residual);
}

/* A scale that has moved a quarter of the way to that of a residual. */
CODER_INLINE uint32_t scale_after(uint32_t scale, uint32_t miss, uint32_t scales) {
    return WEIR_MIN((3 * scale + 2 * weir_bit_length(miss) + 4) / 4, scales - 1);
}

/* A triangle's normal, twice its area, and its corners' angles in quarter turns. Those are measured along a
 * diamond, which needs no trigonometry. */
typedef struct compact_face {
    float4 normal, angles;
    float area;
} compact_face;

CODER_INLINE compact_face measure_face(const compact_group *group, uint32_t triangle) {
    const compact_edge *edges = &group->edges[4 * triangle];
    float4 a = group->positions[edges[0].position].point, b = group->positions[edges[1].position].point,
           c = group->positions[edges[2].position].point;
    compact_face face = {.normal = float4_cross(b - a, c - a)};
    face.area = float4_length(face.normal) + COMPACT_TINY;
    float4 along = float4_sum4((b - a) * (c - a), (c - b) * (a - b), (a - c) * (b - c), (float4){0});
    face.angles = 1 - along / (float4_abs(along) + face.area);
    return face;
}

/* The axis of the largest magnitude, and the first of any that tie. */
CODER_INLINE int dominant_axis(float4 direction) {
    float4 size = float4_abs(direction);
    int axis = size[1] > size[0];
    return size[2] > WEIR_MAX(size[0], size[1]) ? 2 : axis;
}

CODER_INLINE int axis_after(int axis) {
    return (1 | 2 << 2) >> 2 * axis & 3;
}

#endif
