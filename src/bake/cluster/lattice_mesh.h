/* A whole mesh, quantised and welded: the form in which the hierarchy builder works on it. */
#ifndef WEIR_BAKE_LATTICE_MESH_H
#define WEIR_BAKE_LATTICE_MESH_H

#include "bake/cluster/hierarchy.h"
#include "bake/cluster/source_grid.h"

/* Where a vertex is. On a seam, several vertices with different attributes have one position. */
typedef struct lattice_point {
    int32_t position[3];  /* in steps of the lattice */
    uint32_t position_id; /* the same for all vertices at this position, and below the count of vertices */
} lattice_point;

/* No triangle has two corners at one position. Of equal vertices, triangles use only the first. */
typedef struct lattice_mesh {
    weir_lattice lattice;
    double base_step;            /* that of the sub-lattice which holds the vertices of long edges */
    lattice_point *points;       /* by vertex */
    weir_attributes *attributes; /* by vertex, with tangents as weir_tangent_pack gives them, or 0 for none */
    uint32_t *indices;
    size_t vertex_count, triangle_count;
    weir_dropped_triangles dropped;
    uint32_t layout; /* WEIR_VERTEX_* bits for the attributes that any vertex has */
    /* Of a compact mesh, until it is joined to other chunks. That of positions is in steps of the lattice. */
    source_grid grids[GRID_SUBJECTS];
} lattice_mesh;

/* `number` counts among the mesh's materials, not the scene's. */
static inline const weir_material *mesh_material(const weir_hierarchy_desc *desc, uint32_t number) {
    return &desc->scene->materials.data[desc->scene->mesh_materials.data[desc->mesh->first_material + number]];
}

/* The material that most corners have, or the first corner's if all differ. */
static inline uint32_t triangle_material(const weir_attributes *attributes, const uint32_t corners[3]) {
    uint32_t second = attributes[corners[1]].material;
    return second == attributes[corners[2]].material ? second : attributes[corners[0]].material;
}

/* The WEIR_VERTEX_* bits of the attributes that differ from their defaults. */
static inline uint32_t vertex_layout(const weir_attributes *vertex) {
    uint32_t layout = 0;
    if (vertex->normal != WEIR_NO_NORMAL)
        layout |= WEIR_VERTEX_NORMAL;
    if (vertex->color != UINT32_MAX)
        layout |= WEIR_VERTEX_COLOR;
    if (vertex->glow)
        layout |= WEIR_VERTEX_GLOW;
    if (vertex->uv[0][0] != 0 || vertex->uv[0][1] != 0)
        layout |= WEIR_VERTEX_UV0;
    if (vertex->uv[1][0] != 0 || vertex->uv[1][1] != 0)
        layout |= WEIR_VERTEX_UV1;
    return layout;
}

static inline double power_of_two_above(double value) {
    return ldexp(2, ilogb(value));
}

static inline double largest_coordinate(box3 bounds) {
    return fmax(vec3_largest(bounds.high), vec3_largest(vec3_scale(bounds.low, -1)));
}

/* A tiny edge is under TINY_EDGE_STEPS long. Those that touch form a patch, which is detail if it has DETAIL_EDGES,
 * counted once for each triangle. A box has 36. A sliver has 2, and what marching cubes leaves round a point of its
 * grid has up to 24. */
enum { TINY_EDGE_STEPS = 4, DETAIL_EDGES = 32 };

/* A narrower mesh gets the lattice of one this wide. */
#define MIN_LATTICE_EXTENT 1e-30

/* Leaves a few steps spare for rounding the ends. */
static inline double finest_step_across(double extent) {
    return power_of_two_above(extent / ((1 << WEIR_LATTICE_BITS) - 4));
}

/* The step is a power of two and the origin a multiple of it, so that meshes with one step agree where they meet.
 */
static inline weir_lattice lattice_with_step(box3 bounds, double step) {
    weir_lattice lattice = {.step = step};
    for (int axis = 0; axis < 3; axis++) {
        lattice.origin[axis] = rint(vec3_axis(bounds.low, axis) / step) * step;
        lattice.size[axis] = (uint32_t)rint((vec3_axis(bounds.high, axis) - lattice.origin[axis]) / step);
    }
    return lattice;
}

/* Rounds to the multiples of 2^`spare_bits` steps. The lattice's size is such a multiple. */
static inline lattice_point round_position(const weir_lattice *lattice, vec3 position, int spare_bits) {
    double scale = 1 / (lattice->step * (1 << spare_bits));
    lattice_point point = {.position_id = 0};
    for (int axis = 0; axis < 3; axis++) {
        /* A vertex that no triangle uses may be out of bounds, or NaN. */
        double steps = (vec3_axis(position, axis) - lattice->origin[axis]) * scale + 0.5;
        if (steps > 0)
            point.position[axis] = (int32_t)WEIR_MIN(steps, lattice->size[axis] >> spare_bits) << spare_bits;
    }
    return point;
}

/* For hash tables of vertex numbers with linear probing, where WEIR_NONE is an empty entry. */

#define GOLDEN_RATIO_64 UINT64_C(0x9e3779b97f4a7c15)

/* `size` is a multiple of 4. Returns the entry at which to start probing. */
static inline size_t hash_to_entry(const void *key, size_t size, uint64_t seed, size_t table_size) {
    uint64_t hash = seed;
    for (size_t at = 0; at < size; at += sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, (const char *)key + at, sizeof word);
        hash = (hash ^ hash >> 29 ^ word) * GOLDEN_RATIO_64;
    }
    return (size_t)((hash >> 32) * table_size >> 32);
}

static inline size_t next_entry(size_t entry, size_t table_size) {
    return entry + 1 < table_size ? entry + 1 : 0;
}

static inline bool same_position(const lattice_point *a, const lattice_point *b) {
    return memcmp(a->position, b->position, sizeof a->position) == 0;
}

static inline uint64_t lattice_point_key(const lattice_point *point) {
    return weir_hash_bytes(0, point->position, sizeof point->position).low;
}

/* lattice.c */

enum { EDGE_OCTAVES = 160 };

/* About how many edges have a length in each octave. Those of a mesh's parts add up. */
typedef struct edge_histogram {
    uint64_t counts[EDGE_OCTAVES];
} edge_histogram;

/* Adds a mesh's edges, from about that many of them. */
void weir_edges_sample(const weir_source_mesh *source, size_t samples, edge_histogram *edges);

/* Which vertices get extra bits, in a mesh that has detail. */
typedef enum refinement { REFINE_SHORT_EDGES, REFINE_DETAIL_ALONE, REFINE_NOTHING } refinement;

/* How all of a mesh is rounded. */
typedef struct lattice_plan {
    box3 bounds; /* of its triangles */
    weir_lattice base;
    double finest_step; /* that WEIR_LATTICE_BITS allows */
    int extra_bits;     /* how many times the lattice halves the base step */
    refinement refined;
} lattice_plan;

/* With no extra bits. */
lattice_plan weir_lattice_plan(const weir_hierarchy_desc *desc, box3 bounds, const edge_histogram *edges);
/* For a whole mesh whose source has a grid no finer than its plan: the lattice that is truest to that. */
lattice_plan weir_lattice_plan_for_grid(const weir_hierarchy_desc *desc, box3 bounds, const edge_histogram *edges);
/* Refuses a mesh in degrees whose shape even the finest lattice would lose. */
weir_status weir_lattice_check(const lattice_plan *plan, const edge_histogram *edges, weir_error *error);
/* Those with a tiny edge on the base lattice. */
size_t weir_count_tiny_triangles(const lattice_plan *plan, const weir_source_mesh *source);
/* Raises the extra bits to what the detail in a part of the mesh wants. False when out of memory. */
bool weir_lattice_plan_detail(weir_heap *heap, const weir_source_mesh *source, lattice_plan *plan);
weir_lattice weir_planned_lattice(const lattice_plan *plan);

/* Sets the mesh's lattice, counts the triangles that it collapses, and writes the points over the positions.
 * `is_shared` is NULL for a whole mesh, whose own detail then decides the extra bits. For a leaf, it marks the
 * vertices that other leaves must round alike. False when out of memory. */
bool weir_mesh_round_positions(weir_heap *heap, const weir_source_mesh *source, const lattice_plan *plan,
                               const bool *is_shared, lattice_mesh *mesh);

/* quantise.c. These work in place: `mesh` takes over the arrays of `source`, which is no longer valid. */

/* All the steps, for a whole mesh. `baked` gets what it records of the rounding, and any small parts. */
weir_status weir_mesh_quantise(weir_baker *baker, const weir_hierarchy_desc *desc, const weir_source_mesh *source,
                               weir_scope *scope, lattice_mesh *mesh, weir_baked_mesh *baked, weir_error *error);
/* The first step: drops the triangles that are not finite, and gives the bounds of the rest. */
weir_status weir_mesh_keep_finite(weir_heap *heap, weir_source_mesh *source, box3 *bounds, weir_error *error);
/* Rounds positions and attributes, and welds. The optional `faces` lose those of the triangles that are dropped.
 * False when out of memory. */
struct shaded_face;
bool weir_mesh_round(weir_heap *heap, const weir_hierarchy_desc *desc, const weir_source_mesh *source,
                     const lattice_plan *plan, const bool *is_shared, struct shaded_face *faces,
                     lattice_mesh *mesh);
/* Moves the vertices to arrays from `scope` that hold `count`. False when out of memory. */
bool weir_mesh_make_room(weir_scope *scope, size_t count, lattice_mesh *mesh);

/* tangents.c */

bool weir_mesh_has_normal_map(const weir_hierarchy_desc *desc);

/* Of one vertex. Both arrays are indexed by whether the triangles are mirrored. */
typedef struct tangent_sums {
    float sum[2][3];
    bool used[2];
    uint32_t copy; /* the vertex that mirrored triangles move to, or 0 */
} tangent_sums;

/* These two give tangents to the vertices of normal-mapped triangles that have none. The caller frees `*sums`,
 * which is NULL if there can be none. False when out of memory. */
bool weir_tangents_sum(weir_heap *heap, const weir_hierarchy_desc *desc, const lattice_mesh *mesh,
                       tangent_sums **sums);
bool weir_tangents_apply(const weir_hierarchy_desc *desc, weir_scope *scope, tangent_sums *sums,
                         lattice_mesh *mesh);

#endif
