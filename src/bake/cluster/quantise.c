#include "bake/cluster/cluster.h"

#include <meshoptimizer.h>

static bool triangle_is_finite(const weir_source_mesh *source, const uint32_t *corners) {
    return vec3_finite(source->positions[corners[0]]) && vec3_finite(source->positions[corners[1]]) &&
           vec3_finite(source->positions[corners[2]]);
}

/* The power of two below which a twentieth of the edges lie. */
static double short_edge(const weir_source_mesh *source) {
    enum { LOWEST = -80, OCTAVES = 160, SAMPLES = 1 << 14 };
    size_t counts[OCTAVES] = {0}, total = 0, step = (source->triangle_count * 3 / SAMPLES) / 3 * 3 + 1;
    for (size_t i = 0; i < source->triangle_count * 3; i += step) {
        double length = vec3_distance(source->positions[source->indices[i]],
                                      source->positions[source->indices[i % 3 == 2 ? i - 2 : i + 1]]);
        if (length > 0 && isfinite(length)) {
            counts[WEIR_CLAMP(ilogb(length) - LOWEST, 0, OCTAVES - 1)]++;
            total++;
        }
    }
    int octave = 0;
    for (size_t seen = counts[0]; octave + 1 < OCTAVES && seen * 20 <= total;)
        seen += counts[++octave];
    return ldexp(1, octave + LOWEST);
}

/* The step is a power of two and the origin a multiple of it, so that meshes with one step agree where they meet.
 * It keeps 16 bits across the mesh, 4 across its short edges, and a millimetre if units are metres. */
static weir_grid choose_grid(const weir_source_mesh *source, box3 bounds) {
    if (box3_empty(bounds))
        return (weir_grid){.step = 1};
    double extent = WEIR_MAX(vec3_largest(box3_size(bounds)), 1e-30);
    double step = fmin(ldexp(2, ilogb(extent / 65534)), fmin(short_edge(source) / 16, 1.0 / 1024));
    weir_grid grid = {.step = fmax(step, ldexp(2, ilogb(extent / ((1 << WEIR_GRID_BITS) - 4))))};
    for (int axis = 0; axis < 3; axis++) {
        grid.origin[axis] = rint(vec3_axis(bounds.low, axis) / grid.step) * grid.step;
        grid.size[axis] = (uint32_t)rint((vec3_axis(bounds.high, axis) - grid.origin[axis]) / grid.step);
    }
    return grid;
}

static weir_vertex quantise_vertex(const weir_grid *grid, double uv_steps, vec3 position,
                                   weir_attributes attributes) {
    weir_vertex vertex = {.attributes = attributes};
    for (int axis = 0; axis < 3; axis++) {
        double steps = (vec3_axis(position, axis) - grid->origin[axis]) / grid->step + 0.5;
        vertex.position[axis] = steps > 0 ? (int32_t)WEIR_MIN(steps, grid->size[axis]) : 0;
    }
    for (int i = 0; i < 4; i++) {
        float *uv = &vertex.attributes.uv[i / 2][i % 2];
        /* Adding zero turns -0 into 0, which has other bits. */
        *uv = *uv != 0 && isfinite(*uv) ? (float)(rint(*uv * uv_steps) / uv_steps) + 0.0f : 0;
    }
    return vertex;
}

uint32_t weir_layout_of(const weir_vertex *vertices, size_t count) {
    uint32_t layout = 0;
    for (size_t i = 0; i < count; i++) {
        const weir_attributes *own = &vertices[i].attributes;
        layout |= (own->normal != WEIR_NO_NORMAL ? WEIR_VERTEX_NORMAL : 0) |
                  (own->color != UINT32_MAX ? WEIR_VERTEX_COLOR : 0) | (own->glow ? WEIR_VERTEX_GLOW : 0) |
                  (own->uv[0][0] != 0 || own->uv[0][1] != 0 ? WEIR_VERTEX_UV0 : 0) |
                  (own->uv[1][0] != 0 || own->uv[1][1] != 0 ? WEIR_VERTEX_UV1 : 0);
    }
    return layout;
}

/* Drops the triangles with a corner that is not finite, and bounds the rest. */
static box3 keep_finite(const weir_source_mesh *source, grid_mesh *mesh) {
    box3 bounds = BOX3_EMPTY;
    for (const uint32_t *corners = source->indices; corners < source->indices + source->triangle_count * 3;
         corners += 3) {
        if (!triangle_is_finite(source, corners))
            continue;
        for (int c = 0; c < 3; c++) {
            bounds = box3_add(bounds, source->positions[corners[c]]);
            mesh->indices[mesh->triangle_count * 3 + (size_t)c] = corners[c];
        }
        mesh->triangle_count++;
    }
    return bounds;
}

weir_status weir_mesh_quantise(const weir_source_mesh *source, double texels_per_uv, weir_scope *scope,
                               grid_mesh *mesh, weir_error *error) {
    /* meshoptimizer takes unindexed vertices only in threes, so the first is repeated to fill. */
    size_t count = weir_round_up(source->vertex_count, 3);
    *mesh = (grid_mesh){.vertices = WEIR_NEW(scope, weir_vertex, count),
                        .places = WEIR_NEW(scope, uint32_t, count),
                        .indices = WEIR_NEW(scope, uint32_t, source->triangle_count * 3)};
    uint32_t *remap = scope->failed ? NULL : weir_alloc(scope->heap, count, sizeof *remap);
    if (!remap)
        return WEIR_OUT_OF_MEMORY(error);
    box3 bounds = keep_finite(source, mesh);
    mesh->grid = choose_grid(source, bounds);
    /* A sixteenth of a texel or better. */
    double uv_steps = ldexp(2, ilogb(WEIR_CLAMP(texels_per_uv * 16, 32768, 1e9)));
    for (size_t i = 0; i < count; i++)
        mesh->vertices[i] = i < source->vertex_count ? quantise_vertex(&mesh->grid, uv_steps, source->positions[i],
                                                                       source->attributes[i])
                                                     : mesh->vertices[0];

    struct meshopt_Stream position = {mesh->vertices, sizeof mesh->vertices->position, sizeof *mesh->vertices};
    size_t places = meshopt_generateVertexRemapMulti(mesh->places, NULL, count, count, &position, 1);
    mesh->vertex_count = count;
    /* Two vertices can be the same only if some share a place. A vertex's number never rises, so this works in
     * place. */
    if (places < count) {
        mesh->vertex_count =
            meshopt_generateVertexRemap(remap, NULL, count, mesh->vertices, count, sizeof *mesh->vertices);
        for (size_t i = 0; i < count; i++) {
            mesh->vertices[remap[i]] = mesh->vertices[i];
            mesh->places[remap[i]] = mesh->places[i];
        }
        meshopt_remapIndexBuffer(mesh->indices, mesh->indices, mesh->triangle_count * 3, remap);
    }
    weir_free(scope->heap, remap);

    size_t kept = 0;
    for (const uint32_t *corners = mesh->indices; corners < mesh->indices + mesh->triangle_count * 3;
         corners += 3) {
        uint32_t a = mesh->places[corners[0]], b = mesh->places[corners[1]], c = mesh->places[corners[2]];
        if (a != b && b != c && c != a)
            memmove(mesh->indices + 3 * kept++, corners, 3 * sizeof *corners);
    }
    mesh->triangle_count = kept;
    mesh->layout = weir_layout_of(mesh->vertices, mesh->vertex_count);
    return weir_grid_is_sound(&mesh->grid) ? WEIR_OK
                                           : WEIR_FAIL(error, WEIR_UNSUPPORTED, "its coordinates are too large");
}
