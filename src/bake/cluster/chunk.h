/* A chunk: as much of a mesh as the hierarchy builder holds at once, at one level of detail. Most meshes are one
 * chunk. A larger one starts as many, its leaves, and what remains of each is joined with its neighbours'. */
#ifndef WEIR_BAKE_CHUNK_H
#define WEIR_BAKE_CHUNK_H

#include "bake/cluster/group_mesh.h"

/* The most that a leaf should have. It decides the pack's bytes, so it depends on no setting. */
enum { CHUNK_TRIANGLES = 1 << 18 };

/* A position that other leaves use too. It stays where it is until one chunk holds them all. */
typedef struct shared_position {
    uint32_t position_id;           /* no two of a chunk's have the same coordinates */
    uint32_t first_leaf, last_leaf; /* that use it */
} shared_position;

/* Zeroed but for `memory.heap`, it is empty. */
typedef struct mesh_chunk {
    weir_scope memory;      /* holds the mesh's arrays */
    lattice_mesh mesh;      /* on the lattice of the whole; its indices are those of the current level */
    cluster_array clusters; /* of the current level */
    /* By a cluster's `child`. A link to a page counts among `pages`. */
    WEIR_ARRAY(weir_link) links;
    WEIR_ARRAY(shared_position) shared;
    weir_page_list pages; /* of its finer levels, after those of the chunks that it was joined from */
    uint32_t level;       /* the number of the current level */
    uint32_t leaf_count;  /* that it covers, if it is a part of its mesh */
    bool border_lost;     /* a long open border has been simplified */
} mesh_chunk;

typedef struct cluster_range {
    cluster *clusters;
    size_t count;
} cluster_range;

/* A group and its encoded form. Too large for the stack. */
typedef struct group_workspace {
    group_mesh group;
    uint8_t encoded[WEIR_GEOMETRY_RAW_BYTES];
} group_workspace;

/* chunk.c */

void weir_chunk_free(mesh_chunk *chunk);

/* The most triangles that a part of a mesh may be left with. */
size_t weir_chunk_allowance(const mesh_chunk *chunk);

/* Makes the finest level's clusters, from a mesh whose vertices have their materials. */
weir_status weir_chunk_clusterize(weir_baker *baker, uint32_t thread, mesh_chunk *chunk, uint32_t material_count,
                                  uint32_t max_cluster_triangles, weir_error *error);

/* Appends clusters for a range of the level's triangles, which have those materials and that child. */
weir_status weir_chunk_add_clusters(mesh_chunk *chunk, size_t first_triangle, size_t count,
                                    const uint16_t *materials, uint32_t child, weir_error *error);

/* Counts a group as one parent of each distinct child of its clusters. Every parent stores the final count, so this
 * runs for a whole level before any of its groups is encoded. */
void weir_chunk_count_parent(mesh_chunk *chunk, cluster_range members);

/* Leaves the group in `workspace`, with `record` pointing at its encoded form there. `page` is the group's number
 * among the chunk's, or WEIR_NONE for a group of the root. */
weir_status weir_chunk_encode_group(const group_encoding *encoding, const mesh_chunk *chunk, cluster_range members,
                                    uint32_t page, group_workspace *workspace, weir_encoded_group *record,
                                    weir_error *error);

/* remainder.c */

/* What is kept in memory of a chunk whose levels are built. The rest waits in the spill file. */
typedef struct chunk_remainder {
    weir_page_list pages;
    weir_lattice lattice;
    uint64_t offset; /* of its arrays, in the spill file */
    uint32_t vertex_count, triangle_count, cluster_count, link_count, shared_count;
    uint32_t layout, level;
    uint32_t first_leaf, last_leaf; /* that it covers; the caller's to set */
    bool border_lost;
} chunk_remainder;

/* Of its arrays, in the spill file. */
uint64_t weir_remainder_bytes(const chunk_remainder *remainder);

/* Moves the chunk's pages to `remainder`, and spills its current level. */
weir_status weir_remainder_save(weir_baker *baker, mesh_chunk *chunk, chunk_remainder *remainder,
                                weir_error *error);

/* Fills an empty chunk with the remainders of consecutive leaves, welded where they share positions. */
weir_status weir_remainders_join(weir_baker *baker, const chunk_remainder *remainders, size_t count,
                                 mesh_chunk *chunk, weir_error *error);

#endif
