/* A hierarchy with every page decoded, and cuts of it. */
#ifndef WEIR_TEST_CUTS_H
#define WEIR_TEST_CUTS_H

#include "geometry/bounds.h"
#include "hierarchy/built.h"

typedef struct decoded_page {
    weir_bounded_page bounded;
    uint32_t device[WEIR_GEOMETRY_BYTES / 4];
    bool missing; /* set by a test, to make the cut treat it as not resident */
} decoded_page;

typedef struct hierarchy {
    built_mesh built;
    decoded_page *pages; /* the root is last */
    uint32_t page_count;
    WEIR_ARRAY(weir_page_vertex) corners; /* of the last cut */
} hierarchy;

/* Also checks the peak memory against its estimate, and the size of the root. */
hierarchy *hierarchy_build(const weir_source_mesh *source, uint32_t materials);
hierarchy *hierarchy_build_as(const weir_source_mesh *source, uint32_t materials, weir_bake_desc settings);
hierarchy *hierarchy_build_from_leaves(const char *model);
void hierarchy_free(hierarchy *dag);

/* Cuts for a view of all the mesh from `eye`, which is below it in z; or, with NULL, where a pixel is one unit
 * everywhere. Returns the count of triangles. */
size_t hierarchy_cut(hierarchy *dag, const vec3 *eye, double error_pixels);

/* In the units of the source. */
vec3 corner_position(const hierarchy *dag, size_t corner);

/* How many of the cut's edges lack one that runs the other way. */
size_t count_open_edges(const hierarchy *dag);

#endif
