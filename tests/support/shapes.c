/* Quads and boxes with a normal for each face, as modelling programs export them. */
#include "support/shapes.h"

test_mesh mesh_for_quads(uint32_t room, uint32_t material) {
    return (test_mesh){.positions = keep(room, 12 * sizeof(float)),
                       .normals = keep(room, 12 * sizeof(float)),
                       .indices = keep(room, 6 * sizeof(uint32_t)),
                       .material = material};
}

void mesh_add_quad(test_mesh *mesh, const weir_transform *frame, vec3 a, vec3 b, vec3 c, vec3 d) {
    vec3 corners[4] = {a, b, c, d};
    for (int i = 0; frame && i < 4; i++)
        corners[i] = transform_point(frame, corners[i]);
    vec3 normal = vec3_unit(triangle_normal(corners[0], corners[1], corners[2]));
    uint32_t first = mesh->vertex_count;
    for (int i = 0; i < 4; i++, mesh->vertex_count++) {
        vec3_store_float(corners[i], mesh->positions + 3 * mesh->vertex_count);
        vec3_store_float(normal, mesh->normals + 3 * mesh->vertex_count);
    }
    uint32_t indices[6] = {first, first + 1, first + 2, first, first + 2, first + 3};
    memcpy(mesh->indices + 3 * mesh->triangle_count, indices, sizeof indices);
    mesh->triangle_count += 2;
}

void mesh_add_box(test_mesh *mesh, const weir_transform *frame, vec3 low, vec3 high) {
    /* Bits 0, 1 and 2 of a corner's number choose the high X, Y and Z. */
    static const int faces[6][4] = {{0, 4, 6, 2}, {1, 3, 7, 5}, {0, 1, 5, 4},
                                    {2, 6, 7, 3}, {0, 2, 3, 1}, {4, 5, 7, 6}};
    vec3 corners[8];
    for (int i = 0; i < 8; i++)
        corners[i] = (vec3){i & 1 ? high.x : low.x, i & 2 ? high.y : low.y, i & 4 ? high.z : low.z};
    for (int i = 0; i < 6; i++)
        mesh_add_quad(mesh, frame, corners[faces[i][0]], corners[faces[i][1]], corners[faces[i][2]],
                      corners[faces[i][3]]);
}

test_mesh mesh_transformed(test_mesh mesh, weir_transform by, uint32_t material) {
    vec3 x = transform_column(&by, 0), y = transform_column(&by, 1), z = transform_column(&by, 2);
    for (size_t i = 0; i < mesh.vertex_count; i++) {
        float *position = mesh.positions + 3 * i, *normal = mesh.normals + 3 * i;
        vec3_store_float(transform_point(&by, VEC3(position)), position);
        vec3 turned = vec3_add_scaled(vec3_scale(vec3_cross(y, z), normal[0]), vec3_cross(z, x), normal[1]);
        vec3_store_float(vec3_unit(vec3_add_scaled(turned, vec3_cross(x, y), normal[2])), normal);
    }
    mesh.material = material;
    return mesh;
}

void node_write(FILE *nodes, weir_transform at, const char *rest) {
    fprintf(nodes, "%s{%s", ftell(nodes) ? ",\n" : "", rest);
    for (int column = 0; column < 4 && !transform_is_identity(&at); column++)
        fprintf(nodes, "%s%.17g, %.17g, %.17g, %s", column ? "" : ", \"matrix\": [", at.m[0][column],
                at.m[1][column], at.m[2][column], column == 3 ? "1]" : "0, ");
    fputc('}', nodes);
}
