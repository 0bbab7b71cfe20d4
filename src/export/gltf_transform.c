/* A node's transform in a form that glTF allows. A matrix must decompose into a translation, a rotation and a
 * scale, which readers check in floats to a fixed tolerance; so only one of moderate scale is written as it is. Any
 * other is decomposed here, and a shear by a singular value decomposition (Hestenes's one-sided Jacobi method). */
#include "export/gltf_writer.h"

#include "base/vector.h"

typedef struct basis {
    vec3 axes[3]; /* a matrix's columns */
} basis;

static const basis IDENTITY = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

/* The largest cosine between two axes. */
static double skew_of(const basis *matrix) {
    double skew = 0;
    for (int i = 0; i < 3; i++) {
        vec3 a = matrix->axes[i], b = matrix->axes[(i + 1) % 3];
        double lengths = vec3_length(a) * vec3_length(b);
        if (lengths > 0)
            skew = fmax(skew, fabs(vec3_dot(a, b)) / lengths);
    }
    return skew;
}

static bool survives_floats(const basis *matrix) {
    bool moderate = true;
    for (int i = 0; i < 3; i++)
        moderate &= vec3_length(matrix->axes[i]) >= 1e-3 && vec3_length(matrix->axes[i]) <= 4;
    return moderate && skew_of(matrix) <= 1e-6;
}

/* glTF's matrix is 4x4, column by column. */
void weir_gltf_set_matrix(weir_gltf_writer *writer, json_t *node, const weir_transform *transform) {
    for (int column = 0; column < 4; column++) {
        for (int row = 0; row < 3; row++)
            weir_gltf_append(writer, node, "matrix", json_real(transform->m[row][column]));
        weir_gltf_append(writer, node, "matrix", json_real(column == 3 ? 1 : 0));
    }
}

static void turn_axes(basis *matrix, int i, int j, double angle) {
    vec3 a = matrix->axes[i], b = matrix->axes[j];
    matrix->axes[i] = vec3_add_scaled(vec3_scale(a, cos(angle)), b, sin(angle));
    matrix->axes[j] = vec3_add_scaled(vec3_scale(b, cos(angle)), a, -sin(angle));
}

/* Multiplies the matrix by the rotation that makes its axes perpendicular, and returns that. */
static basis remove_shear(basis *matrix) {
    enum { SWEEPS = 8 };
    basis rotation = IDENTITY;
    for (int step = 0; step < 3 * SWEEPS; step++) {
        int i = step % 3, j = (step + 1) % 3;
        vec3 a = matrix->axes[i], b = matrix->axes[j];
        if (vec3_dot(a, b) == 0)
            continue;
        double angle = atan(2 * vec3_dot(a, b) / (vec3_dot(a, a) - vec3_dot(b, b))) / 2;
        turn_axes(matrix, i, j, angle);
        turn_axes(&rotation, i, j, angle);
    }
    return rotation;
}

/* The direction of what is left of `axis` across the unit vector `first`, or if nothing is, any direction there. */
static vec3 unit_across(vec3 first, vec3 axis) {
    vec3 across = vec3_cross(vec3_cross(first, axis), first);
    if (!(vec3_length(across) > 1e-3 * vec3_length(axis)))
        across = vec3_cross(first, IDENTITY.axes[fabs(first.x) < 0.5 ? 0 : 1]);
    return vec3_scale(across, 1 / vec3_length(across));
}

/* The rotation of perpendicular axes, some of which may have no length. The longest are trusted most. */
static basis rotation_of(const basis *matrix) {
    const vec3 *axes = matrix->axes;
    int first = 0;
    for (int i = 1; i < 3; i++)
        if (vec3_length(axes[i]) > vec3_length(axes[first]))
            first = i;
    if (!(vec3_length(axes[first]) > 0))
        return IDENTITY;
    int second = (first + 1) % 3;
    if (vec3_length(axes[(first + 2) % 3]) > vec3_length(axes[second]))
        second = (first + 2) % 3;
    int third = 3 - first - second;
    basis rotation;
    rotation.axes[first] = vec3_scale(axes[first], 1 / vec3_length(axes[first]));
    rotation.axes[second] = unit_across(rotation.axes[first], axes[second]);
    rotation.axes[third] = vec3_cross(rotation.axes[(third + 1) % 3], rotation.axes[(third + 2) % 3]);
    return rotation;
}

/* Shepperd's method: each row is the quaternion times one of its components, and the longest is the most exact. */
static void set_rotation(weir_gltf_writer *writer, json_t *node, const basis *rotation, bool inverse) {
    vec3 x = rotation->axes[0], y = rotation->axes[1], z = rotation->axes[2];
    const double rows[4][4] = {{1 + x.x - y.y - z.z, x.y + y.x, x.z + z.x, y.z - z.y},
                               {x.y + y.x, 1 - x.x + y.y - z.z, y.z + z.y, z.x - x.z},
                               {x.z + z.x, y.z + z.y, 1 - x.x - y.y + z.z, x.y - y.x},
                               {y.z - z.y, z.x - x.z, x.y - y.x, 1 + x.x + y.y + z.z}};
    int best = 3;
    for (int i = 0; i < 3; i++)
        if (rows[i][i] > rows[best][best])
            best = i;
    const double *q = rows[best];
    double length = hypot(vec3_length(VEC3(q)), q[3]);
    if (vec3_length(VEC3(q)) > 0)
        weir_gltf_set(
            writer, node, "rotation",
            json_pack("[ffff]", q[0] / length, q[1] / length, q[2] / length, (inverse ? -q[3] : q[3]) / length));
}

json_t *weir_gltf_set_transform(weir_gltf_writer *writer, json_t *node, const weir_transform *transform,
                                double tolerance) {
    const double(*m)[4] = transform->m;
    basis matrix;
    for (int i = 0; i < 3; i++)
        matrix.axes[i] = (vec3){m[0][i], m[1][i], m[2][i]};
    if (survives_floats(&matrix)) {
        weir_gltf_set_matrix(writer, node, transform);
        return node;
    }
    json_t *inner = node;
    if (skew_of(&matrix) > fmax(tolerance, 1e-14)) {
        basis turn = remove_shear(&matrix);
        inner = json_object();
        set_rotation(writer, inner, &turn, true);
        weir_gltf_add_child(writer, node, "children", inner);
    }
    basis rotation = rotation_of(&matrix);
    weir_gltf_set(writer, node, "translation", json_pack("[fff]", m[0][3], m[1][3], m[2][3]));
    set_rotation(writer, node, &rotation, false);
    for (int i = 0; i < 3; i++)
        weir_gltf_append(writer, node, "scale", json_real(vec3_dot(matrix.axes[i], rotation.axes[i])));
    return writer->failed ? NULL : inner;
}
