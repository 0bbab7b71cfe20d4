/* Meshes as an importer would give them, with a vertex for each corner. */
#ifndef WEIR_TEST_SOURCE_MESHES_H
#define WEIR_TEST_SOURCE_MESHES_H

#include "bake/core/scene.h"
#include "support/files.h"

static inline double random_unit(uint64_t *seed) {
    return random_below(seed, 1 << 24) / (double)(1 << 24);
}

/* Empty, with room for this many triangles. */
static inline weir_source_mesh mesh_create(size_t triangles) {
    return (weir_source_mesh){.positions = keep(3 * triangles, sizeof(vec3)),
                              .attributes = keep(3 * triangles, sizeof(weir_attributes)),
                              .indices = keep(3 * triangles, sizeof(uint32_t))};
}

/* Each corner gets a separate vertex, which the baker welds. */
static inline weir_attributes *add_corner(weir_source_mesh *mesh, vec3 at) {
    mesh->positions[mesh->vertex_count] = at;
    mesh->attributes[mesh->vertex_count] = WEIR_NO_ATTRIBUTES;
    mesh->indices[mesh->vertex_count] = (uint32_t)mesh->vertex_count;
    mesh->vertex_count++;
    mesh->triangle_count = mesh->vertex_count / 3;
    return &mesh->attributes[mesh->vertex_count - 1];
}

/* The corners of the two triangles of a unit square. */
static const int QUAD[6][2] = {{0, 0}, {0, 1}, {1, 0}, {1, 0}, {0, 1}, {1, 1}};

typedef struct torus_desc {
    int side;  /* in quads, each way round */
    int chart; /* the side of its UV charts, in quads; 0 for no UVs */
    uint32_t materials;
    double thickness; /* the radius of its tube; 0 for 0.4 */
    vec3 centre;
} torus_desc;

/* Charts are a quarter of a unit wide and a unit apart in U. Materials go by chart. */
static inline void add_torus(weir_source_mesh *mesh, torus_desc torus) {
    for (int corner = 0; corner < torus.side * torus.side * 6; corner++) {
        int i = corner / 6 % torus.side, j = corner / 6 / torus.side;
        int di = QUAD[corner % 6][0], dj = QUAD[corner % 6][1];
        double u = (i + di) % torus.side * 2 * M_PI / torus.side;
        double v = (j + dj) % torus.side * 2 * M_PI / torus.side;
        double radius = WEIR_OR(torus.thickness, 0.4) * (1 + 0.1 * sin(5 * u) * sin(3 * v));
        double out = 1 + radius * cos(v);
        weir_attributes *attributes =
            add_corner(mesh, vec3_add(torus.centre, (vec3){out * cos(u), radius * sin(v), out * sin(u)}));
        if (!torus.chart)
            continue;
        int chart = i / torus.chart + j / torus.chart * (torus.side / torus.chart + 1);
        attributes->normal = weir_normal_pack((vec3){cos(v) * cos(u), sin(v), cos(v) * sin(u)});
        attributes->uv[0][0] = (float)chart + (float)(i % torus.chart + di) / (float)torus.chart / 4;
        attributes->uv[0][1] = (float)(j % torus.chart + dj) / (float)torus.chart / 4;
        attributes->material = (uint32_t)chart * 7919 % WEIR_OR(torus.materials, 1);
    }
}

static inline weir_source_mesh make_torus(torus_desc torus) {
    weir_source_mesh mesh = mesh_create(2 * (size_t)torus.side * (size_t)torus.side);
    add_torus(&mesh, torus);
    return mesh;
}

#endif
