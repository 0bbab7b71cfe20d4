/* The connected pieces of a group, and what each covers: the state that coverage.c and its helpers share.
 *
 * What a piece covers is eight numbers, its measures: its projected area along seven directions, and its plain
 * area. */
#ifndef WEIR_BAKE_PIECES_H
#define WEIR_BAKE_PIECES_H

#include "bake/cluster/coverage.h"
#include "bake/cluster/silhouette.h"

enum { DIRECTIONS = 7, MEASURES = DIRECTIONS + 1, PLAIN_AREA = DIRECTIONS };

/* A piece has at least three positions. */
enum { MAX_PIECES = GROUP_VERTICES / 3 + 1, END_OF_LIST = UINT16_MAX };

/* It asks for no more alignment than the heap gives. */
typedef float measure_lanes __attribute__((vector_size(4 * MEASURES), aligned(16)));

/* By axis, the components of the directions: the axes and the diagonals of a cube. */
#define DIAGONAL 0.57735027f
static const measure_lanes DIRECTION[3] = {{1, 0, 0, DIAGONAL, DIAGONAL, DIAGONAL, -DIAGONAL},
                                           {0, 1, 0, DIAGONAL, DIAGONAL, -DIAGONAL, DIAGONAL},
                                           {0, 0, 1, DIAGONAL, -DIAGONAL, DIAGONAL, DIAGONAL}};

/* All its sums are over the triangles that it stands for, and its means are weighted by their areas. */
typedef struct piece {
    piece_status status;
    float covered[MEASURES];
    float4 colour;          /* linear */
    float4 original_colour; /* before it took over any other piece */
    float4 uv;
    float size; /* the diagonal of its bounds */
    float normal_agreement;
    float prominence;
    uint16_t material;
    uint16_t first_triangle, first_position; /* of its lists, in the group as it last was indexed */
    bool has_free_position;
    bool grows;
    bool moves; /* to its status's centre, as it took over pieces close by */
} piece;

typedef struct position {
    float4 point;  /* in steps of the lattice, from the group's origin */
    float4 growth; /* how far growing has moved it */
    /* Sums over its triangles: */
    float4 normal;        /* of their normals, weighted by area */
    float4 area_gradient; /* of how their areas grow as it moves */
    float area;
    uint32_t edge_balance; /* 0 unless it is on an open edge */
    uint16_t next;         /* in its piece */
    bool locked;
} position;

/* The area vectors of a vertex's triangles, summed for each of the two ways that they face. */
typedef struct two_sides {
    float4 front, back;
} two_sides;

struct group_coverage {
    const bool *on_border;
    vec3 origin;
    float4 size;                    /* of the group as it was gathered */
    bool mostly_thin;               /* so that its silhouette says something of its thin pieces */
    silhouette gathered_silhouette; /* if so, as it was gathered */
    float visible_area;             /* see weir_coverage_visible_area */
    uint32_t piece_count;
    uint16_t piece_of_vertex[GROUP_VERTICES];
    float prominences[GROUP_VERTICES]; /* by vertex */
    piece pieces[MAX_PIECES];
    float4 heirs[3]
                [MAX_PIECES / 4 + 1]; /* by axis and piece: its centre, or infinity if it can take no area over */

    /* Of the group as it last was indexed: */
    position positions[GROUP_VERTICES];
    uint16_t next_triangles[GROUP_TRIANGLES]; /* in its piece */

    measure_lanes gradients[GROUP_VERTICES][3]; /* of a piece's measures, by position and axis, while it is grown */
    two_sides sides[GROUP_VERTICES];            /* by vertex, while normals are refitted */
};

static inline position *corner_of(group_coverage *coverage, const group_mesh *group, uint32_t triangle,
                                  uint32_t corner) {
    return &coverage->positions[group->position_of_vertex[group->indices[3 * triangle + corner % 3]]];
}

static inline piece *piece_of(group_coverage *coverage, const group_mesh *group, uint32_t triangle) {
    return &coverage->pieces[coverage->piece_of_vertex[group->indices[3 * triangle]]];
}

/* Its normal, as long as its area. */
static inline float4 area_vector(group_coverage *coverage, const group_mesh *group, uint32_t triangle) {
    float4 first = corner_of(coverage, group, triangle, 0)->point;
    return float4_cross(corner_of(coverage, group, triangle, 1)->point - first,
                        corner_of(coverage, group, triangle, 2)->point - first) /
           2;
}

/* Adds those of a triangle with that area vector. */
static inline void add_measures(float4 vector, float covered[MEASURES]) {
    measure_lanes along = DIRECTION[0] * vector[0] + DIRECTION[1] * vector[1] + DIRECTION[2] * vector[2];
    along[PLAIN_AREA] = float4_length(vector);
    for (int k = 0; k < MEASURES; k++)
        covered[k] += fabsf(along[k]);
}

/* pieces.c */

/* Reads where the group's positions now are, and counts each piece's triangles and area. */
void weir_pieces_measure(group_coverage *coverage, const group_mesh *group);

/* After measuring: lists each piece's triangles and positions, and sums what each position has of its triangles. */
void weir_pieces_index(group_coverage *coverage, const group_mesh *group);

/* Whether an indexed piece is narrow enough for simplifying at this error to take much of it away. */
bool weir_piece_is_thin(const group_coverage *coverage, const piece *part, float error);

/* growth.c. Both move the positions of indexed pieces. */

typedef struct growth_limits {
    float4 low, high; /* the corners of the lattice */
    float reach;      /* the farthest that either call may move a position */
} growth_limits;

/* Moves a loose piece whole, to bring its centroid towards the centre of its status. */
void weir_piece_move_to_centre(group_coverage *coverage, const piece *part, growth_limits room);

/* Moves its free positions until it has the measures `part->covered`, or is as near as it can come. */
void weir_piece_grow(group_coverage *coverage, const group_mesh *group, const piece *part, growth_limits room);

/* piece_normals.c */

/* The mean cosine between its normals and its faces; 0 if it has none, or they are to be left alone. */
float weir_piece_normal_agreement(group_coverage *coverage, const group_mesh *group, const piece *part);

/* Replaces the normals of the grown pieces that no longer follow their surface. It may split vertices. */
void weir_pieces_refit_normals(group_coverage *coverage, group_mesh *group);

#endif
