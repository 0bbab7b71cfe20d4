/* Loads glTF primitives, with morph targets and linear blend skinning applied for the node's pose. Accessors are
 * read a run at a time, except Draco's, which decodes a primitive whole. */
#include "bake/import/gltf_primitive.h"

#include "bake/core/vertex_table.h"
#include "base/srgb.h"

#include <stdio.h>

/* The numbers of so many, as doubles, stay in a core's cache. */
enum { RUN_TRIANGLES = 4096, RUN_VERTICES = 4096 };

/* Counting */

static size_t mode_of(const json_t *primitive) {
    return json_object_get(primitive, "mode") ? weir_gltf_size(primitive, "mode") : TRIANGLES;
}

static const json_t *positions_of(const json_t *primitive) {
    return json_object_get(json_object_get(primitive, "attributes"), "POSITION");
}

bool weir_primitive_has_triangles(const json_t *primitive) {
    return mode_of(primitive) >= TRIANGLES && positions_of(primitive);
}

weir_status weir_primitive_count(const gltf_importer *gltf, const json_t *json, primitive_plan *primitive,
                                 weir_error *error) {
    *primitive = (primitive_plan){.json = json, .mode = mode_of(json)};
    if (primitive->mode > TRIANGLE_FAN)
        return WEIR_FAIL(error, WEIR_DAMAGED, "a primitive's mode is unsound");
    const json_t *indices = json_object_get(json, "indices");
    gltf_array array;
    WEIR_TRY(weir_gltf_measure(gltf, positions_of(json), &array, error));
    WEIR_TRY(weir_check_index_range(array.count, error));
    primitive->listed = array.count;
    primitive->compression = weir_gltf_extension(primitive->json, "KHR_draco_mesh_compression");
    if (primitive->compression) {
        weir_draco stated;
        WEIR_TRY(weir_gltf_view_of(gltf, primitive->compression, &primitive->draco_data, error));
        WEIR_TRY(weir_draco_measure(primitive->draco_data.bytes,
                                    primitive->draco_data.bytes ? primitive->draco_data.size : 0, &stated, error));
        primitive->vertices = WEIR_MAX(primitive->listed, stated.vertices);
        primitive->triangles = stated.triangles;
        return WEIR_OK;
    }
    if (indices)
        WEIR_TRY(weir_gltf_measure(gltf, indices, &array, error));
    if (indices && array.width != 1)
        return WEIR_FAIL(error, WEIR_DAMAGED, "a primitive's indices have the wrong type");
    primitive->indices = array.count;
    primitive->triangles = primitive->mode == TRIANGLES ? array.count / 3 : WEIR_MAX(array.count, 2) - 2;
    primitive->vertices = WEIR_MIN(primitive->listed, 3 * primitive->triangles);
    return WEIR_OK;
}

/* Draco's meshes are all open at once. Other slices take turns. */
uint64_t weir_slice_add_load_bytes(primitive_slice slice, const gltf_pose *pose, uint64_t so_far) {
    const primitive_plan *primitive = slice.primitive;
    enum { BYTES_PER_ATTRIBUTE = 48, SKIN_BYTES = 104, DRACO_BYTES_PER_TRIANGLE = 96, SORT_BYTES = 3 * 32 };
    uint64_t arrays = json_object_size(json_object_get(primitive->json, "attributes"));
    for (size_t t = 0; t < json_array_size(json_object_get(primitive->json, "targets")); t++)
        arrays += json_number_value(json_array_get(pose->weights, t)) != 0 ? 3 : 0;
    uint64_t vertex_bytes = arrays * BYTES_PER_ATTRIBUTE + (pose->joints ? SKIN_BYTES : 0);
    if (primitive->compression)
        return so_far + primitive->draco_data.size + primitive->vertices * vertex_bytes +
               primitive->triangles * DRACO_BYTES_PER_TRIANGLE;
    /* Finding the vertices in use takes a bitmap of those listed, or else a sort. */
    uint64_t bytes = WEIR_MIN(primitive->vertices, RUN_VERTICES) * vertex_bytes +
                     WEIR_MIN(primitive->listed / 5, slice.triangles * SORT_BYTES);
    return WEIR_MAX(so_far, bytes);
}

/* Vertices */

/* A primitive while it is read. Its counts are Draco's own if it is compressed, as the accessors' may differ. */
typedef struct primitive_reader {
    const gltf_importer *gltf;
    const gltf_pose *pose;
    primitive_plan primitive;
    size_t first_triangle; /* of the slice, whose count is in `primitive` */
    weir_draco draco;
    gltf_selection selection; /* the listed vertices in hand */
    weir_scope arrays;        /* the accessors' values, freed after each stage */
} primitive_reader;

/* Leaves `array` empty when `attributes` lacks the name. */
static weir_status read_from(primitive_reader *reader, const json_t *attributes, const json_t *compressed,
                             const char *name, size_t width, gltf_array *array, weir_error *error) {
    const json_t *reference = json_object_get(attributes, name);
    *array = (gltf_array){0};
    if (!reference)
        return WEIR_OK;
    if (json_object_get(compressed, name))
        WEIR_TRY(weir_gltf_read_draco(reader->gltf, reference, &reader->draco, weir_gltf_size(compressed, name),
                                      &reader->arrays, array, error));
    else
        WEIR_TRY(weir_gltf_read(reader->gltf, reference, reader->selection, &reader->arrays, array, error));
    if (array->width < width)
        return WEIR_FAIL(error, WEIR_DAMAGED, "a primitive's %s has the wrong type", name);
    return WEIR_OK;
}

static weir_status read_attribute(primitive_reader *reader, const char *name, size_t width, gltf_array *array,
                                  weir_error *error) {
    return read_from(reader, json_object_get(reader->primitive.json, "attributes"),
                     json_object_get(reader->primitive.compression, "attributes"), name, width, array, error);
}

/* An attribute, plus the weighted displacements of its morph targets. */
static weir_status read_morphed(primitive_reader *reader, const char *name, size_t width, gltf_array *array,
                                weir_error *error) {
    WEIR_TRY(read_attribute(reader, name, width, array, error));
    const json_t *targets = json_object_get(reader->primitive.json, "targets");
    /* A tangent's fourth number is its handedness, which does not morph. */
    size_t moved = WEIR_MIN(width, 3);
    for (size_t t = 0; array->values && t < json_array_size(targets); t++) {
        double weight = json_number_value(json_array_get(reader->pose->weights, t));
        gltf_array displacements = {0};
        if (weight != 0)
            WEIR_TRY(read_from(reader, json_array_get(targets, t), NULL, name, moved, &displacements, error));
        for (size_t i = 0; displacements.values && i < reader->selection.count * moved; i++)
            array->values[i / moved * array->width + i % moved] +=
                weight * displacements.values[i / moved * displacements.width + i % moved];
    }
    return WEIR_OK;
}

static weir_status read_set(primitive_reader *reader, const char *kind, size_t set, size_t width, gltf_array *array,
                            weir_error *error) {
    char name[40];
    snprintf(name, sizeof name, "%s_%zu", kind, set);
    return read_morphed(reader, name, width, array, error);
}

static double *element(const gltf_array *array, size_t index) {
    return array->values + index * array->width;
}

/* The weighted sum of a vertex's joint transforms. */
typedef struct joint_blend {
    weir_transform sum;
    double weight;
} joint_blend;

static weir_status blend_joints(primitive_reader *reader, joint_blend *blends, weir_error *error) {
    enum { JOINTS_PER_SET = 4 };
    for (size_t set = 0;; set++) {
        gltf_array joints, weights;
        WEIR_TRY(read_set(reader, "JOINTS", set, JOINTS_PER_SET, &joints, error));
        WEIR_TRY(read_set(reader, "WEIGHTS", set, JOINTS_PER_SET, &weights, error));
        if (!joints.values || !weights.values)
            return WEIR_OK;
        for (size_t i = 0; i < reader->selection.count * JOINTS_PER_SET; i++) {
            size_t vertex = i / JOINTS_PER_SET;
            double joint = element(&joints, vertex)[i % JOINTS_PER_SET];
            double weight = element(&weights, vertex)[i % JOINTS_PER_SET];
            if (weight == 0)
                continue;
            if (!(joint >= 0 && joint < (double)reader->pose->joint_count))
                return WEIR_FAIL(error, WEIR_DAMAGED, "a vertex names joint %.0f of %zu", joint,
                                 reader->pose->joint_count);
            blends[vertex].weight += weight;
            for (int row = 0; row < 3; row++)
                for (int column = 0; column < 4; column++)
                    blends[vertex].sum.m[row][column] +=
                        weight * reader->pose->joints[(size_t)joint].m[row][column];
        }
    }
}

/* By the cofactor matrix: the inverse transpose but for its scale, which needs no division. */
static vec3 transform_normal(const weir_transform *transform, vec3 normal) {
    vec3 x = transform_column(transform, 0);
    vec3 y = transform_column(transform, 1);
    vec3 z = transform_column(transform, 2);
    vec3 sum = vec3_scale(vec3_cross(y, z), normal.x);
    sum = vec3_add_scaled(sum, vec3_cross(z, x), normal.y);
    sum = vec3_add_scaled(sum, vec3_cross(x, y), normal.z);
    return vec3_unit(sum);
}

/* Weights that do not sum to one are scaled so that they do, and a vertex with none stays where it is. */
static weir_status apply_skin(primitive_reader *reader, const gltf_array *positions, const gltf_array *normals,
                              const gltf_array *tangents, weir_error *error) {
    joint_blend *blends = WEIR_NEW(&reader->arrays, joint_blend, reader->selection.count);
    if (!blends)
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(blend_joints(reader, blends, error));
    for (size_t i = 0; i < reader->selection.count; i++) {
        const weir_transform *sum = &blends[i].sum;
        if (!(blends[i].weight > 0))
            continue;
        double *position = element(positions, i);
        vec3_store(vec3_scale(transform_point(sum, VEC3(position)), 1 / blends[i].weight), position);
        if (tangents->values)
            vec3_store(transform_direction(sum, VEC3(element(tangents, i))), element(tangents, i));
        if (normals->values)
            vec3_store(transform_normal(sum, VEC3(element(normals, i))), element(normals, i));
    }
    return WEIR_OK;
}

static weir_status load_vertices(primitive_reader *reader, weir_source_mesh *mesh, weir_error *error) {
    gltf_array positions;
    gltf_array normals;
    gltf_array colors;
    gltf_array tangents = {0};
    gltf_array uvs[2] = {0};
    WEIR_TRY(read_morphed(reader, "POSITION", 3, &positions, error));
    WEIR_TRY(read_morphed(reader, "NORMAL", 3, &normals, error));
    if (normals.values && reader->primitive.uses_tangents)
        WEIR_TRY(read_morphed(reader, "TANGENT", 4, &tangents, error));
    if (reader->pose->joints)
        WEIR_TRY(apply_skin(reader, &positions, &normals, &tangents, error));
    WEIR_TRY(read_morphed(reader, "COLOR_0", 3, &colors, error));
    for (int set = 0; set < 2; set++)
        WEIR_TRY(read_set(reader, "TEXCOORD", reader->primitive.uv_sets[set], 2, &uvs[set], error));
    for (size_t i = 0; i < reader->selection.count; i++) {
        weir_attributes vertex = WEIR_NO_ATTRIBUTES;
        vertex.material = reader->primitive.material;
        if (normals.values)
            vertex.normal = weir_normal_pack(VEC3(element(&normals, i)));
        if (tangents.values)
            vertex.tangent = weir_normal_pack(VEC3(element(&tangents, i))) |
                             (element(&tangents, i)[3] < 0 ? WEIR_TANGENT_FLIPPED : 0);
        if (colors.values) {
            const double *color = element(&colors, i);
            vertex.color = weir_srgb_pack((float[]){(float)color[0], (float)color[1], (float)color[2]},
                                          colors.width > 3 && !reader->primitive.drops_alpha ? (float)color[3] : 1);
        }
        for (int set = 0; set < 2; set++)
            for (size_t axis = 0; uvs[set].values && axis < 2; axis++)
                vertex.uv[set][axis] = (float)element(&uvs[set], i)[axis];
        mesh->positions[mesh->vertex_count + i] = VEC3(element(&positions, i));
        mesh->attributes[mesh->vertex_count + i] = vertex;
    }
    mesh->vertex_count += reader->selection.count;
    weir_scope_free(&reader->arrays);
    return WEIR_OK;
}

/* Triangles */

static weir_status read_indices(primitive_reader *reader, size_t first, size_t count, gltf_array *indices,
                                weir_error *error) {
    const json_t *reference = json_object_get(reader->primitive.json, "indices");
    if (reference)
        return weir_gltf_read(reader->gltf, reference, (gltf_selection){.count = count, .first = first},
                              &reader->arrays, indices, error);
    /* A primitive without indices takes its vertices in order. */
    *indices = (gltf_array){.values = WEIR_NEW(&reader->arrays, double, count)};
    for (size_t i = 0; indices->values && i < count; i++)
        indices->values[i] = (double)(first + i);
    return indices->values ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

static weir_status check_index(const primitive_plan *primitive, double index, weir_error *error) {
    if (index >= 0 && index < (double)primitive->listed)
        return WEIR_OK;
    return WEIR_FAIL(error, WEIR_DAMAGED, "a triangle names vertex %.0f of %zu", index, primitive->listed);
}

/* Gives the corners of `count` triangles, from the primitive's triangle `first` on. */
static weir_status load_run(primitive_reader *reader, size_t first, size_t count, uint32_t *to, weir_error *error) {
    size_t mode = reader->primitive.mode;
    gltf_array indices, hub = {0};
    if (mode == TRIANGLES)
        WEIR_TRY(read_indices(reader, 3 * first, 3 * count, &indices, error));
    else
        WEIR_TRY(read_indices(reader, first, count + 2, &indices, error));
    if (mode == TRIANGLE_FAN)
        WEIR_TRY(read_indices(reader, 0, 1, &hub, error));
    for (size_t t = 0; t < count; t++) {
        size_t odd = (first + t) % 2;
        /* For a list, a strip and a fan. */
        size_t corners[][3] = {{3 * t, 3 * t + 1, 3 * t + 2}, {t, t + 1 + odd, t + 2 - odd}, {t + 1, t + 2, 0}};
        for (int c = 0; c < 3; c++) {
            double index = hub.values && c == 2 ? *hub.values : indices.values[corners[mode - TRIANGLES][c]];
            WEIR_TRY(check_index(&reader->primitive, index, error));
            *to++ = (uint32_t)index;
        }
    }
    weir_scope_free(&reader->arrays);
    return WEIR_OK;
}

/* Slices. Each appends its vertices to the mesh, and fills `corners` with numbers that count from its first. */

static weir_status load_plain(primitive_reader *reader, uint32_t *corners, weir_scope *scratch,
                              weir_source_mesh *mesh, weir_error *error) {
    size_t triangles = reader->primitive.triangles;
    for (size_t t = 0; t < triangles; t += RUN_TRIANGLES)
        WEIR_TRY(load_run(reader, reader->first_triangle + t, WEIR_MIN(triangles - t, RUN_TRIANGLES),
                          corners + 3 * t, error));
    weir_index_set used;
    if (!weir_indices_compact(corners, 3 * triangles, scratch, &used))
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t first = 0; first < used.count; first += RUN_VERTICES) {
        uint32_t *list = used.numbers + first;
        size_t count = WEIR_MIN(used.count - first, RUN_VERTICES);
        reader->selection = (gltf_selection){.count = count, .end = reader->primitive.listed};
        if (list[count - 1] - list[0] == count - 1)
            reader->selection.first = list[0];
        else
            reader->selection.list = list;
        WEIR_TRY(load_vertices(reader, mesh, error));
    }
    return WEIR_OK;
}

static weir_status load_compressed(primitive_reader *reader, uint32_t *corners, weir_source_mesh *mesh,
                                   weir_error *error) {
    weir_draco_indices(&reader->draco, corners);
    for (size_t i = 0; i < 3 * reader->primitive.triangles; i++)
        WEIR_TRY(check_index(&reader->primitive, corners[i], error));
    reader->selection = (gltf_selection){.count = reader->primitive.listed, .end = reader->primitive.listed};
    return load_vertices(reader, mesh, error);
}

static weir_status load_slice(primitive_reader *reader, weir_source_mesh *mesh, weir_error *error) {
    uint32_t *corners = mesh->indices + 3 * mesh->triangle_count, first_vertex = (uint32_t)mesh->vertex_count;
    weir_scope scratch = {.heap = reader->arrays.heap};
    weir_status status = reader->primitive.compression ? load_compressed(reader, corners, mesh, error)
                                                       : load_plain(reader, corners, &scratch, mesh, error);
    weir_scope_free(&scratch);
    for (size_t i = 0; first_vertex && i < 3 * reader->primitive.triangles; i++)
        corners[i] += first_vertex;
    mesh->triangle_count += reader->primitive.triangles;
    return status;
}

static weir_status load_slices(primitive_reader *readers, size_t count, weir_scope *scope, weir_source_mesh *mesh,
                               weir_error *error) {
    size_t vertices = 0, triangles = 0;
    for (primitive_reader *reader = readers; reader < readers + count; reader++) {
        primitive_plan *primitive = &reader->primitive;
        if (primitive->compression) {
            WEIR_TRY(
                weir_draco_open(primitive->draco_data.bytes, primitive->draco_data.size, &reader->draco, error));
            weir_mapping_release(weir_gltf_file_of(reader->gltf, primitive->draco_data.bytes).mapping);
            primitive->listed = reader->draco.vertices;
            primitive->triangles = reader->draco.triangles;
        }
        vertices +=
            primitive->compression ? primitive->listed : WEIR_MIN(primitive->listed, 3 * primitive->triangles);
        triangles += primitive->triangles;
    }
    WEIR_TRY(weir_source_mesh_allocate(mesh, vertices, triangles, scope, error));
    mesh->vertex_count = mesh->triangle_count = 0;
    for (primitive_reader *reader = readers; reader < readers + count; reader++)
        WEIR_TRY(load_slice(reader, mesh, error));
    return WEIR_OK;
}

weir_status weir_primitives_load(const gltf_importer *gltf, const gltf_pose *pose, const primitive_slice *slices,
                                 size_t count, weir_scope *scope, weir_source_mesh *mesh, weir_error *error) {
    primitive_reader *readers = WEIR_NEW(scope, primitive_reader, count);
    if (!readers)
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        readers[i] = (primitive_reader){.gltf = gltf,
                                        .pose = pose,
                                        .primitive = *slices[i].primitive,
                                        .first_triangle = slices[i].first_triangle,
                                        .arrays = {.heap = scope->heap}};
        readers[i].primitive.triangles = slices[i].triangles;
    }
    weir_status status = load_slices(readers, count, scope, mesh, error);
    for (size_t i = 0; i < count; i++) {
        weir_draco_close(&readers[i].draco);
        weir_scope_free(&readers[i].arrays);
    }
    return status;
}
