/* A large mesh as leaves in scratch files: compact pieces that the hierarchy builder can take one at a time.
 *   distribute.c        reads the mesh, plans its lattice, and sorts its triangles into leaves
 *   shared_positions.c  finds the positions that several leaves use
 *   leaf_parts.c        detaches small parts
 *   leaf_normals.c      derives normals that agree along the leaves' borders
 *   leaves.c            completes the lattice, and loads a leaf
 * What a leaf holds depends only on the mesh. */
#ifndef WEIR_BAKE_LEAVES_H
#define WEIR_BAKE_LEAVES_H

#include "bake/cluster/chunk.h"
#include "bake/cluster/normals.h"
#include "bake/out_of_core/exchange.h"
#include "bake/out_of_core/kd_tree.h"

/* What a leaf is planned to have at most, from a sample. Half as many again is eleven standard errors. */
enum { LEAF_TRIANGLES = CHUNK_TRIANGLES / 2 };

/* The progress that sorting a triangle into its leaf makes; see WORK_PER_TRIANGLE. */
enum { DISTRIBUTION_WORK = 4 };

typedef struct leaf_record {
    _Atomic uint64_t source_triangles;
    _Atomic uint64_t tiny_triangles; /* those with a tiny edge on the base lattice */
    _Atomic uint64_t specks;         /* see small_parts.h */
    int extra_bits;                  /* that its detail wants */
    /* Once it has been loaded: */
    uint64_t triangles;
    weir_dropped_triangles dropped;
} leaf_record;

/* A vertex of a leaf that lies outside the leaf's box, or so near its side that it may round to a point beyond. */
typedef struct border_note {
    vec3 position;
    uint64_t leaf;
} border_note;

typedef struct mesh_leaves {
    weir_baker *baker;
    const weir_hierarchy_desc *desc;
    uint32_t lanes;             /* of the mesh's reservation */
    const char *fragments_path; /* optional: a name for their file, so that a bake can resume from it */

    lattice_plan plan;
    kd_tree tree;
    leaf_record *records; /* by leaf */
    uint64_t infinite_triangles;
    scratch_bins fragments; /* by leaf */
    scratch_bins notes;     /* until the shared positions are found */
    leaf_exchange positions, faces, tangents;
} mesh_leaves;

static inline uint32_t leaf_count(const mesh_leaves *leaves) {
    return (uint32_t)leaves->tree.leaves.count;
}

/* About how many the leaves have in all, once they are found. */
static inline uint64_t shared_position_count(const mesh_leaves *leaves) {
    return leaves->positions.replies.file_size / sizeof(leaf_message);
}

/* distribute.c. Fills all down to `notes`, but for the plan's extra bits. */
weir_status weir_leaves_distribute(mesh_leaves *leaves, uint32_t thread, weir_error *error);

/* shared_positions.c */

/* Turns the notes into the replies of `positions`, once the plan is complete. */
weir_status weir_shared_positions_find(mesh_leaves *leaves, uint32_t thread, weir_error *error);

/* Which leaves use the position of each of a leaf's vertices. */
typedef struct leaf_sharing {
    bool *is_shared;
    uint32_t (*users)[2]; /* of those that are: the first and the last */
} leaf_sharing;

weir_status weir_shared_positions_read(const mesh_leaves *leaves, uint32_t leaf, const weir_source_mesh *source,
                                       weir_scope *scope, leaf_sharing *sharing, weir_error *error);

/* leaf_parts.c. Lists them in `baked`. */
weir_status weir_leaves_detach_parts(mesh_leaves *leaves, uint32_t thread, weir_baked_mesh *baked,
                                     weir_error *error);

/* leaf_normals.c */

/* Fills the replies of `faces`. */
weir_status weir_leaves_exchange_faces(mesh_leaves *leaves, uint32_t thread, weir_error *error);
/* For a leaf that has been rounded. `is_shared` is by position id. */
weir_status weir_leaf_derive_normals(const mesh_leaves *leaves, uint32_t leaf, const shaded_face *faces,
                                     const bool *is_shared, mesh_chunk *chunk, weir_error *error);

/* leaves.c */

/* Gives `visit` an empty chunk for each leaf, in their lanes. */
typedef weir_status (*leaf_visitor)(void *context, uint32_t leaf, mesh_chunk *chunk, weir_error *error);
weir_status weir_leaves_visit(const mesh_leaves *leaves, uint32_t thread, leaf_visitor visit, void *context,
                              weir_error *error);

/* For leaves that have their first four fields. Small parts go to `baked`. Close them whatever the outcome. */
weir_status weir_leaves_open(mesh_leaves *leaves, uint32_t thread, weir_baked_mesh *baked, weir_error *error);
void weir_leaves_close(mesh_leaves *leaves);

/* Fills an empty chunk's mesh and shared positions, and the leaf's record. Runs on any thread. */
weir_status weir_leaf_load(mesh_leaves *leaves, uint32_t leaf, mesh_chunk *chunk, weir_error *error);

/* Once all are loaded: gives `baked` what it records of the rounding. */
void weir_leaves_report(const mesh_leaves *leaves, weir_baked_mesh *baked);

#endif
