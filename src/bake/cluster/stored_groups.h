/* Reads a baked mesh's groups back from the spill file, for the preview and for joins. A bake and a merge both have
 * their pages there, so they make the same of them. */
#ifndef WEIR_BAKE_STORED_GROUPS_H
#define WEIR_BAKE_STORED_GROUPS_H

#include "bake/cluster/cluster.h"
#include "pack/unpack.h"

/* For one thread. It keeps the page that it read last. */
typedef struct group_reader {
    weir_baker *baker;
    const weir_baked *baked;
    weir_unpacker unpacker;
    uint32_t mesh, target; /* of that page; the mesh is WEIR_NONE if there is none */
    weir_geometry_page page;
    uint32_t raw[WEIR_GEOMETRY_RAW_BYTES / 4], decoded[WEIR_GEOMETRY_RAW_BYTES / 4];
} group_reader;

/* Groups copied out of their pages. A vertex is copied once for each material, and has no position id. */
typedef struct stored_triangles {
    WEIR_ARRAY(lattice_point) points;
    WEIR_ARRAY(weir_attributes) attributes;
    WEIR_ARRAY(uint32_t) indices;
    cluster_array sections; /* a section's child is the target of its link */
} stored_triangles;

/* NULL when out of memory. */
group_reader *weir_group_reader_create(weir_baker *baker, const weir_baked *baked);
void weir_group_reader_destroy(group_reader *reader);

/* `target` is a page or a group of the root, which the mesh has. The group lasts until the next call. Its materials
 * are the mesh's, and its positions within the mesh's lattice. */
weir_status weir_group_reader_load(group_reader *reader, uint32_t mesh, uint32_t target, const weir_group **group,
                                   weir_error *error);

/* Appends the group that was just loaded. False when out of memory. */
bool weir_stored_triangles_add(const group_reader *reader, const weir_group *group, stored_triangles *triangles);
void weir_stored_triangles_clear(stored_triangles *triangles);
void weir_stored_triangles_free(weir_heap *heap, stored_triangles *triangles);

static inline lattice_mesh weir_stored_triangles_mesh(const stored_triangles *triangles) {
    return (lattice_mesh){.points = triangles->points.data,
                          .attributes = triangles->attributes.data,
                          .indices = triangles->indices.data,
                          .vertex_count = triangles->points.count,
                          .triangle_count = triangles->indices.count / 3};
}

#endif
