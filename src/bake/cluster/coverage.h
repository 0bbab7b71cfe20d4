/* Keeps the coverage of thin things, such as leaves, needles, wires and pipes, while a group is simplified.
 *
 * Edge collapse removes them with almost no quadric error, all at about the same level. So the area that a collapse
 * loses counts as error, a piece that vanishes hands its area to a neighbour, and what remains is then grown to
 * cover what it all did (Cook et al., "Stochastic Simplification of Aggregate Detail", 2007).
 *
 * A piece is a connected part of a group. The calls go in the order in which they are declared. */
#ifndef WEIR_BAKE_COVERAGE_H
#define WEIR_BAKE_COVERAGE_H

#include "bake/cluster/exposure.h"
#include "bake/cluster/group_mesh.h"

/* NULL when out of memory. One block to free. */
group_coverage *weir_coverage_create(weir_heap *heap, const group_mesh *group, const bool *on_border);

/* Whether thin pieces lost coverage, and whether they are much of their group. */
typedef enum coverage_loss { NO_LOSS, LOSS_IN_PARTS, LOSS_THROUGHOUT } coverage_loss;

/* After simplifying with no regard to coverage, at this error. If any was lost, the group should be gathered again,
 * and go through the calls below with a new group_coverage. */
coverage_loss weir_coverage_find_loss(group_coverage *coverage, const group_mesh *simplified, float error);

/* Notes what each piece covers from each side, and how it looks. With `fog`, which is optional, also how much of it
 * is hidden by what lies within `range`. */
void weir_coverage_prepare(group_coverage *coverage, const group_mesh *group, coverage_loss loss,
                           const density_grid *fog, float range);

/* How much of the picture the group fills, on average over directions, in square steps of the lattice. Infinity
 * without fog, or if the group is not like foliage. */
float weir_coverage_visible_area(const group_coverage *coverage);

/* The share of a squared error at a vertex that counts, which is less where it is mostly hidden. */
float weir_coverage_prominence(const group_coverage *coverage, uint32_t vertex);

/* What the simplifier needs to know of the piece that a vertex is in. Areas are in square steps of the lattice. */
typedef struct piece_status {
    float4 centre;      /* of what it stands for, from the low corner of the group's bounds */
    float area;         /* that it has now */
    float owed_area;    /* that it stands for, and will be grown to */
    uint32_t triangles; /* that it has now */
    bool loose;         /* it has no position on the group's border */
    bool in_crowd;      /* it is one of very many small pieces, so that its own shape is hardly seen */
    bool removable;     /* it is loose and one of many, so it may vanish whole */
    bool solid;         /* it has no open edge */
} piece_status;

const piece_status *weir_coverage_piece(const group_coverage *coverage, uint32_t vertex);

/* Whether the piece that a vertex is in has lost area, and so may be grown. */
bool weir_coverage_has_shrunk(const group_coverage *coverage, uint32_t vertex);

/* Tells of a collapse in the piece that a vertex is in. */
void weir_coverage_collapsed(group_coverage *coverage, uint32_t vertex, uint32_t lost_triangles, float lost_area);

/* Marks in `removed` all the triangles of the piece that a vertex is in. */
void weir_coverage_remove_piece(group_coverage *coverage, uint32_t vertex, bool *removed);

/* Moves the free positions of the pieces that are thin at this error, within the lattice. A piece may shift by the
 * error, and grow by as much again, or a few times that if it is hidden. Tints those that took over others' area,
 * and refits their normals. Area that went to a thick piece is let go. */
void weir_coverage_restore(group_coverage *coverage, group_mesh *simplified, const weir_lattice *lattice,
                           float error);

#endif
