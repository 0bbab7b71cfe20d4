/* A hierarchy with every page decoded, and cuts of it. */
#ifndef WEIR_TEST_CUTS_H
#define WEIR_TEST_CUTS_H

#include "hierarchy/built.h"

typedef struct decoded_page {
    weir_geometry_page page;
    uint32_t device[WEIR_GEOMETRY_BYTES / 4];
    bool missing;
} decoded_page;

typedef struct hierarchy {
    built_mesh built;
    decoded_page *pages; /* the root is last */
    uint32_t page_count;
    WEIR_ARRAY(weir_page_vertex) corners; /* of the last cut */
} hierarchy;

hierarchy *hierarchy_build(const weir_source_mesh *source, uint32_t materials);
void hierarchy_free(hierarchy *h);

/* Cuts for a view of all the mesh from `eye`, which is below it in z; or, with NULL, where a pixel is one unit
 * everywhere. Returns the count of triangles. */
size_t hierarchy_cut(hierarchy *h, const vec3 *eye, double error_pixels);

vec3 corner_position(const hierarchy *h, size_t corner);

/* How many of the cut's edges lack one that runs the other way. */
size_t open_edges(const hierarchy *h);

#endif
