/* Vertex normals for the faces of a mesh that have none: smooth where the surface is, and split at its creases and
 * between its smoothing groups. */
#ifndef WEIR_BAKE_NORMALS_H
#define WEIR_BAKE_NORMALS_H

#include "bake/cluster/lattice_mesh.h"

/* A triangle, measured before its corners are rounded. */
typedef struct shaded_face {
    float normal[3]; /* zero if it has no area */
    uint32_t
        group; /* what its corners have for a normal: WEIR_NO_NORMAL or a smoothing group, or else it is left */
    float weights[3]; /* by corner */
} shaded_face;

/* One face's share in the normals at a position. */
typedef struct face_share {
    float normal[3];
    uint32_t group;
    float weight;
} face_share;

static inline bool face_is_smoothed(const shaded_face *face) {
    return face->group > WEIR_SMOOTHING_OFF;
}

static inline face_share share_of_corner(const shaded_face *face, size_t corner) {
    return (face_share){{face->normal[0], face->normal[1], face->normal[2]}, face->group, face->weights[corner]};
}

shaded_face weir_face_measure(const weir_source_mesh *source, size_t triangle, double step);

/* All of a source's faces, for weir_mesh_round to keep in step with its triangles. NULL when out of memory. */
shaded_face *weir_faces_measure(weir_heap *heap, const weir_source_mesh *source, double step);

/* For a leaf of a large mesh: all the faces of all leaves, at the positions that it shares. Each position's are
 * consecutive, and in an order that every leaf agrees on. */
typedef struct border_share {
    uint64_t key; /* the lattice_point_key */
    face_share share;
} border_share;

typedef struct leaf_border {
    const bool *is_shared; /* by position id */
    WEIR_ARRAY(border_share) shares;
    weir_map first_shares; /* by key */
} leaf_border;

/* Gives the normals, and copies the vertices that need several into new arrays from `scope`. `border` is NULL for a
 * whole mesh, which gets none if all its faces are flat. False when out of memory. */
bool weir_normals_derive(weir_scope *scope, const shaded_face *faces, const leaf_border *border,
                         lattice_mesh *mesh);

#endif
