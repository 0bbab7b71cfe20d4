/* Tangents as MikkTSpace defines them (Mikkelsen, "Simulation of Wrinkled Surfaces Revisited", 2008): at a vertex,
 * the mean of its triangles' directions of U, each laid flat against the normal and weighted by its angle there.
 * Triangles whose UVs are mirrored have a mean of their own, and so a vertex of their own. */
#include "bake/cluster/lattice_mesh.h"

bool weir_mesh_has_normal_map(const weir_hierarchy_desc *desc) {
    for (uint32_t i = 0; i < desc->mesh->material_count; i++)
        if (mesh_material(desc, i)->maps[WEIR_MAP_NORMAL].texture)
            return true;
    return false;
}

/* To 7e-5, and the same on every machine (Abramowitz and Stegun, 4.4.45). */
static double arc_cosine(double cosine) {
    double x = fmin(fabs(cosine), 1);
    double angle = sqrt(1 - x) * (1.5707288 + x * (-0.2121144 + x * (0.0742610 - x * 0.0187293)));
    return cosine < 0 ? M_PI - angle : angle;
}

static vec3 project_to_tangent_plane(vec3 direction, vec3 normal) {
    return vec3_unit(vec3_add_scaled(direction, normal, -vec3_dot(direction, normal)));
}

/* Twice the signed area in the normal map's UVs, or 0 without such a map. glTF's V runs down the image, so a
 * positive area is a mirrored one. `sides` gets the two edges from the first corner, in those UVs. */
static double uv_area(const weir_hierarchy_desc *desc, const lattice_mesh *mesh, const uint32_t corners[3],
                      double sides[2][2]) {
    const weir_material_map *map =
        &mesh_material(desc, triangle_material(mesh->attributes, corners))->maps[WEIR_MAP_NORMAL];
    const float *from = mesh->attributes[corners[0]].uv[map->uv_set];
    for (int side = 0; side < 2; side++) {
        const float *to = mesh->attributes[corners[side + 1]].uv[map->uv_set];
        for (int row = 0; row < 2; row++)
            sides[side][row] = map->transform[row][0] * ((double)to[0] - from[0]) +
                               map->transform[row][1] * ((double)to[1] - from[1]);
    }
    return map->texture ? sides[0][0] * sides[1][1] - sides[0][1] * sides[1][0] : 0;
}

static void add_triangle(const weir_hierarchy_desc *desc, const lattice_mesh *mesh, const uint32_t corners[3],
                         tangent_sums *sums) {
    const weir_attributes *attributes = mesh->attributes;
    if (attributes[corners[0]].tangent && attributes[corners[1]].tangent && attributes[corners[2]].tangent)
        return;
    double sides[2][2];
    double area = uv_area(desc, mesh, corners, sides);
    if (area == 0)
        return;
    bool mirrored = area > 0;
    vec3 at[3];
    for (int c = 0; c < 3; c++)
        at[c] = VEC3(mesh->points[corners[c]].position);
    vec3 along_u = vec3_add_scaled(vec3_scale(vec3_sub(at[1], at[0]), sides[1][1] / area), vec3_sub(at[2], at[0]),
                                   -sides[0][1] / area);
    for (int c = 0; c < 3; c++) {
        if (attributes[corners[c]].tangent || attributes[corners[c]].normal == WEIR_NO_NORMAL)
            continue;
        vec3 normal = weir_normal_unpack(attributes[corners[c]].normal);
        double angle = arc_cosine(vec3_dot(project_to_tangent_plane(vec3_sub(at[(c + 1) % 3], at[c]), normal),
                                           project_to_tangent_plane(vec3_sub(at[(c + 2) % 3], at[c]), normal)));
        float *sum = sums[corners[c]].sum[mirrored];
        vec3_store_float(vec3_add_scaled(VEC3(sum), project_to_tangent_plane(along_u, normal), angle), sum);
        sums[corners[c]].used[mirrored] = true;
    }
}

/* Copies each vertex that has both plain and mirrored triangles. False when out of memory. */
static bool split_mirrored_vertices(const weir_hierarchy_desc *desc, weir_scope *scope, lattice_mesh *mesh,
                                    tangent_sums *sums) {
    size_t count = mesh->vertex_count;
    for (size_t i = 0; i < mesh->vertex_count; i++)
        if (sums[i].used[0] && sums[i].used[1])
            sums[i].copy = (uint32_t)count++;
    if (count == mesh->vertex_count)
        return true;
    if (!weir_mesh_make_room(scope, count, mesh))
        return false;
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        size_t copy = WEIR_OR(sums[i].copy, i);
        mesh->points[copy] = mesh->points[i];
        mesh->attributes[copy] = mesh->attributes[i];
    }
    for (uint32_t *corners = mesh->indices; corners < mesh->indices + mesh->triangle_count * 3; corners += 3) {
        double sides[2][2];
        if (uv_area(desc, mesh, corners, sides) > 0)
            for (int c = 0; c < 3; c++)
                corners[c] = WEIR_OR(sums[corners[c]].copy, corners[c]);
    }
    mesh->vertex_count = count;
    return true;
}

bool weir_tangents_sum(weir_heap *heap, const weir_hierarchy_desc *desc, const lattice_mesh *mesh,
                       tangent_sums **sums) {
    *sums = NULL;
    if (!(mesh->layout & WEIR_VERTEX_NORMAL) || !weir_mesh_has_normal_map(desc))
        return true;
    *sums = weir_alloc(heap, mesh->vertex_count, sizeof **sums);
    for (size_t t = 0; *sums && t < mesh->triangle_count; t++)
        add_triangle(desc, mesh, mesh->indices + 3 * t, *sums);
    return *sums != NULL;
}

bool weir_tangents_apply(const weir_hierarchy_desc *desc, weir_scope *scope, tangent_sums *sums,
                         lattice_mesh *mesh) {
    size_t count = mesh->vertex_count;
    bool ok = split_mirrored_vertices(desc, scope, mesh, sums);
    for (size_t i = 0; ok && i < count; i++) {
        for (int mirrored = 0; mirrored < 2; mirrored++) {
            if (!sums[i].used[mirrored])
                continue;
            weir_attributes *vertex = &mesh->attributes[mirrored && sums[i].copy ? sums[i].copy : i];
            vertex->tangent = weir_tangent_pack(vertex->normal, VEC3(sums[i].sum[mirrored]), mirrored);
        }
    }
    return ok;
}
