/* Bakes, as meshes of their own, the separate pieces of a mesh that no lattice across it could hold. */
#ifndef WEIR_BAKE_SMALL_PARTS_H
#define WEIR_BAKE_SMALL_PARTS_H

#include "bake/cluster/lattice_mesh.h"

/* A speck has only tiny edges, even on the finest lattice across the mesh. A piece is a small part if it has this
 * many, which are as many edges as make a patch detail. */
enum { PART_SPECKS = DETAIL_EDGES / 3 + 1 };

/* Up to PART_SPECKS. `bounds` are those of the whole mesh's triangles, which are all finite. */
size_t weir_count_specks(const weir_source_mesh *source, box3 bounds);

/* Moves small parts from `source` to the spill file, and lists them in `baked`. */
weir_status weir_small_parts_detach(weir_baker *baker, weir_source_mesh *source, box3 bounds,
                                    weir_baked_mesh *baked, weir_error *error);

/* Its two steps, between which a leaf of a large mesh may overrule where a piece goes. */

enum { TOO_WIDE = UINT8_MAX };

/* A connected piece is known by its root, which is one of its vertices. */
typedef struct mesh_pieces {
    uint32_t *roots;   /* by vertex; WEIR_NONE if no triangle uses it */
    uint8_t *specks;   /* by root: up to PART_SPECKS, or TOO_WIDE if it reaches past a region's side from there */
    uint32_t *regions; /* by root: that of the mesh which it leaves for, or WEIR_NONE */
} mesh_pieces;

double weir_region_side(box3 bounds);
uint32_t weir_region_at(box3 bounds, vec3 position);

/* False when out of memory. */
bool weir_small_parts_judge(const weir_source_mesh *source, box3 bounds, weir_scope *scope, mesh_pieces *pieces);
weir_status weir_small_parts_spill(weir_baker *baker, weir_source_mesh *source, const mesh_pieces *pieces,
                                   weir_baked_mesh *baked, weir_error *error);

/* Appends to the scene a mesh for each small part of the meshes from `first` on, with an empty baked mesh. */
weir_status weir_small_parts_add_meshes(const weir_baker *baker, weir_baked *baked, size_t first,
                                        weir_error *error);

/* Once all are baked: gives each node a child for each small part of its mesh. */
weir_status weir_small_parts_add_nodes(weir_baked *baked, weir_error *error);

#endif
