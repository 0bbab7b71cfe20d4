/* A geometry page's triangles, unpacked for queries on the host. */
#ifndef WEIR_QUERY_TRIANGLES_H
#define WEIR_QUERY_TRIANGLES_H

#include "base/heap.h"
#include "geometry/page.h"

typedef struct weir_corner {
    uint32_t position[3]; /* in steps of the mesh's lattice */
    float uv[2][2];
} weir_corner;

/* A page's triangles are in an order that keeps neighbours together, so a box round this many in a row is small. */
enum { WEIR_BOX_TRIANGLES = 16 };

typedef struct weir_lattice_box {
    uint32_t low[3], high[3];
} weir_lattice_box;

/* A section's triangles. */
typedef struct weir_triangles {
    const weir_corner *corners;
    const uint16_t *indices;
    const weir_lattice_box *boxes;
    uint32_t count;
    box3 bounds;
} weir_triangles;

typedef struct weir_page_triangles {
    weir_geometry_page page;
    size_t section_count;
    weir_triangles sections[];
} weir_page_triangles;

/* One block to free. NULL when out of memory. */
weir_page_triangles *weir_triangles_unpack(weir_heap *heap, const weir_geometry_page *page, const void *device);

static inline const weir_corner *weir_triangle_corner(const weir_triangles *triangles, uint32_t triangle,
                                                      uint32_t corner) {
    return &triangles->corners[triangles->indices[3 * triangle + corner]];
}

/* The box that holds a triangle. */
static inline box3 weir_triangle_box(const weir_triangles *triangles, uint32_t triangle) {
    const weir_lattice_box *box = &triangles->boxes[triangle / WEIR_BOX_TRIANGLES];
    return (box3){VEC3(box->low), VEC3(box->high)};
}

/* A ray in a mesh's lattice, and its nearest hit so far. */
typedef struct weir_cast {
    vec3 origin, direction;
    bool two_sided;
    double distance; /* in lengths of the direction */
    uint32_t triangle;
    double weights[3]; /* of its corners */
} weir_cast;

/* True if it found a nearer hit. */
bool weir_triangles_cast(const weir_triangles *triangles, weir_cast *cast);

#endif
