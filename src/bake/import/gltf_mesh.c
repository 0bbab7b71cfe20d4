/* glTF meshes. Adding one only counts its primitives and adds their materials. Loading it joins them into one list
 * of triangles, with morph targets and linear blend skinning applied for the node's pose. */
#include "bake/import/gltf.h"
#include "base/srgb.h"

#include <stdio.h>

/* The values of a primitive's "mode". Lower ones are points and lines. */
enum { TRIANGLES = 4, TRIANGLE_STRIP, TRIANGLE_FAN };

/* What is known of a primitive before its accessors are read. */
typedef struct primitive_plan {
    const json_t *json;
    const json_t *compression; /* its KHR_draco_mesh_compression, or NULL */
    gltf_view draco_data;      /* the Draco data */
    size_t mode;
    size_t indices, triangles;
    /* Primitives may share one long list of vertices. One with fewer corners than are listed loads a vertex for
     * each corner instead of the whole list. */
    size_t listed, vertices;
    uint32_t material; /* numbered within the mesh */
    const size_t *uv_sets;
    bool uses_tangents; /* its material has a normal map */
} primitive_plan;

/* A mesh's JSON is parsed again when it is loaded, so this is all that is kept of it. */
typedef struct mesh_plan {
    const gltf_pose *pose; /* or NULL */
    size_t index;
    struct primitive_material {
        uint32_t in_file, in_mesh;
    } materials[]; /* for each primitive that has triangles */
} mesh_plan;

/* A primitive while it is read. Its counts are Draco's own if it is compressed, as the accessors' may differ. */
typedef struct primitive_reader {
    const gltf_importer *gltf;
    const gltf_pose *pose;
    primitive_plan primitive;
    weir_draco draco;
    gltf_selection selection; /* of the listed vertices */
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

static weir_status read_set(primitive_reader *reader, const char *kind, size_t set, size_t width, gltf_array *array,
                            weir_error *error) {
    char name[40];
    snprintf(name, sizeof name, "%s_%zu", kind, set);
    return read_attribute(reader, name, width, array, error);
}

/* An attribute, plus the weighted displacements of its morph targets. */
static weir_status read_morphed(primitive_reader *reader, const char *name, size_t width, gltf_array *array,
                                weir_error *error) {
    WEIR_TRY(read_attribute(reader, name, width, array, error));
    const json_t *targets = json_object_get(reader->primitive.json, "targets");
    for (size_t t = 0; array->values && t < json_array_size(targets); t++) {
        double weight = json_number_value(json_array_get(reader->pose->weights, t));
        gltf_array displacements = {0};
        if (weight != 0)
            WEIR_TRY(read_from(reader, json_array_get(targets, t), NULL, name, 3, &displacements, error));
        for (size_t i = 0; displacements.values && i < reader->primitive.vertices * 3; i++)
            array->values[i / 3 * array->width + i % 3] +=
                weight * displacements.values[i / 3 * displacements.width + i % 3];
    }
    return WEIR_OK;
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
        for (size_t i = 0; i < reader->primitive.vertices * JOINTS_PER_SET; i++) {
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
    joint_blend *blends = WEIR_NEW(&reader->arrays, joint_blend, reader->primitive.vertices);
    if (!blends)
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(blend_joints(reader, blends, error));
    for (size_t i = 0; i < reader->primitive.vertices; i++) {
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
    WEIR_TRY(read_attribute(reader, "COLOR_0", 3, &colors, error));
    for (int set = 0; set < 2; set++)
        WEIR_TRY(read_set(reader, "TEXCOORD", reader->primitive.uv_sets[set], 2, &uvs[set], error));
    for (size_t i = 0; i < reader->primitive.vertices; i++) {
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
                                          colors.width > 3 ? (float)color[3] : 1);
        }
        for (int set = 0; set < 2; set++)
            for (size_t axis = 0; uvs[set].values && axis < 2; axis++)
                vertex.uv[set][axis] = (float)element(&uvs[set], i)[axis];
        mesh->positions[mesh->vertex_count + i] = VEC3(element(&positions, i));
        mesh->attributes[mesh->vertex_count + i] = vertex;
    }
    return WEIR_OK;
}

/* Turns consecutive indices into triangles, and checks them. Draco's are in `to` already, and a primitive without
 * indices takes its vertices in order. A strip or fan is one run. */
static weir_status load_run(primitive_reader *reader, gltf_selection run, size_t triangles, uint32_t *to,
                            weir_error *error) {
    const primitive_plan *primitive = &reader->primitive;
    const json_t *reference = json_object_get(primitive->json, "indices");
    gltf_array indices = {0};
    if (reference && !primitive->compression)
        WEIR_TRY(weir_gltf_read(reader->gltf, reference, run, &reader->arrays, &indices, error));
    for (size_t t = 0; t < triangles; t++) {
        /* For a list, a strip and a fan. */
        size_t corners[][3] = {{3 * t, 3 * t + 1, 3 * t + 2}, {t, t + 1 + t % 2, t + 2 - t % 2}, {t + 1, t + 2, 0}};
        for (int c = 0; c < 3; c++, to++) {
            size_t at = corners[primitive->mode - TRIANGLES][c];
            double index;
            if (primitive->compression)
                index = *to;
            else if (indices.values)
                index = indices.values[at];
            else
                index = (double)(run.first + at);
            if (!(index >= 0 && index < (double)primitive->listed))
                return WEIR_FAIL(error, WEIR_DAMAGED, "a triangle names vertex %.0f of %zu", index,
                                 primitive->listed);
            *to = (uint32_t)index;
        }
    }
    weir_scope_free(&reader->arrays);
    return WEIR_OK;
}

static weir_status load_triangles(primitive_reader *reader, uint32_t *to, weir_error *error) {
    /* The indices of so many, as doubles, stay in a core's cache. */
    enum { RUN_TRIANGLES = 4096 };
    const primitive_plan *primitive = &reader->primitive;
    if (primitive->compression)
        weir_draco_indices(&reader->draco, to);
    if (primitive->mode != TRIANGLES)
        return load_run(reader, (gltf_selection){.count = primitive->indices}, primitive->triangles, to, error);
    for (size_t t = 0; t < primitive->triangles; t += RUN_TRIANGLES) {
        size_t count = WEIR_MIN(primitive->triangles - t, RUN_TRIANGLES);
        WEIR_TRY(load_run(reader, (gltf_selection){.count = 3 * count, .first = 3 * t}, count, to + 3 * t, error));
    }
    return WEIR_OK;
}

static weir_status load_primitive(primitive_reader *reader, weir_source_mesh *mesh, weir_error *error) {
    const primitive_plan *primitive = &reader->primitive;
    uint32_t *corners = mesh->indices + mesh->triangle_count * 3;
    WEIR_TRY(load_triangles(reader, corners, error));
    reader->selection = (gltf_selection){.count = primitive->vertices,
                                         .end = primitive->listed,
                                         .list = primitive->vertices < primitive->listed ? corners : NULL};
    WEIR_TRY(load_vertices(reader, mesh, error));
    weir_scope_free(&reader->arrays);
    /* From the primitive's numbers for its vertices to the mesh's. */
    if (reader->selection.list) {
        for (size_t i = 0; i < 3 * primitive->triangles; i++)
            corners[i] = (uint32_t)(mesh->vertex_count + i);
    } else if (mesh->vertex_count) {
        for (size_t i = 0; i < 3 * primitive->triangles; i++)
            corners[i] += (uint32_t)mesh->vertex_count;
    }
    mesh->vertex_count += primitive->vertices;
    mesh->triangle_count += primitive->triangles;
    return WEIR_OK;
}

static weir_status load_primitives(primitive_reader *readers, size_t count, weir_scope *scope,
                                   weir_source_mesh *mesh, weir_error *error) {
    size_t vertices = 0, triangles = 0;
    for (primitive_reader *reader = readers; reader < readers + count; reader++) {
        if (reader->primitive.compression) {
            WEIR_TRY(weir_draco_open(reader->primitive.draco_data.bytes, reader->primitive.draco_data.size,
                                     &reader->draco, error));
            reader->primitive.vertices = reader->primitive.listed = reader->draco.vertices;
            reader->primitive.triangles = reader->draco.triangles;
        }
        vertices += reader->primitive.vertices;
        triangles += reader->primitive.triangles;
    }
    WEIR_TRY(weir_source_mesh_allocate(mesh, vertices, triangles, scope, error));
    mesh->vertex_count = mesh->triangle_count = 0;
    for (primitive_reader *reader = readers; reader < readers + count; reader++)
        WEIR_TRY(load_primitive(reader, mesh, error));
    return WEIR_OK;
}

static size_t mode_of(const json_t *primitive) {
    return json_object_get(primitive, "mode") ? weir_gltf_size(primitive, "mode") : TRIANGLES;
}

static const json_t *positions_of(const json_t *primitive) {
    return json_object_get(json_object_get(primitive, "attributes"), "POSITION");
}

static bool has_triangles(const json_t *primitive) {
    return mode_of(primitive) >= TRIANGLES && positions_of(primitive);
}

/* Fills all of the plan but what its material decides. */
static weir_status count_primitive(const gltf_importer *gltf, const json_t *json, primitive_plan *primitive,
                                   weir_error *error) {
    *primitive = (primitive_plan){.json = json, .mode = mode_of(json)};
    if (primitive->mode > TRIANGLE_FAN)
        return WEIR_FAIL(error, WEIR_DAMAGED, "a primitive's mode is unsound");
    const json_t *indices = json_object_get(json, "indices");
    gltf_array array;
    WEIR_TRY(weir_gltf_measure(gltf, positions_of(json), &array, error));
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

/* A node's weights take the place of the mesh's. */
static gltf_pose pose_of(const mesh_plan *plan, const json_t *mesh) {
    gltf_pose pose = plan->pose ? *plan->pose : (gltf_pose){0};
    pose.weights = WEIR_OR(pose.weights, json_object_get(mesh, "weights"));
    return pose;
}

/* Gives a reader for each primitive that has triangles. They point into `json`, which is the mesh's. */
static weir_status open_readers(const weir_scene_mesh *source, const json_t *json, weir_scope *scope,
                                primitive_reader **readers, size_t *count, weir_error *error) {
    const gltf_importer *gltf = source->importer;
    const mesh_plan *plan = source->item;
    const json_t *primitives = json_object_get(json, "primitives");
    gltf_pose *pose = WEIR_NEW(scope, gltf_pose, 1);
    *readers = WEIR_NEW(scope, primitive_reader, json_array_size(primitives));
    if (scope->failed)
        return WEIR_OUT_OF_MEMORY(error);
    *pose = pose_of(plan, json);
    for (size_t i = 0; i < json_array_size(primitives); i++) {
        if (!has_triangles(json_array_get(primitives, i)))
            continue;
        primitive_plan primitive;
        WEIR_TRY(count_primitive(gltf, json_array_get(primitives, i), &primitive, error));
        const gltf_material *material = &gltf->materials[plan->materials[*count].in_file];
        primitive.material = plan->materials[*count].in_mesh;
        primitive.uv_sets = material->uv_sets;
        primitive.uses_tangents = gltf->scene->materials.data[material->number].maps[WEIR_MAP_NORMAL].texture != 0;
        (*readers)[(*count)++] =
            (primitive_reader){.gltf = gltf, .pose = pose, .primitive = primitive, .arrays = {.heap = scope->heap}};
    }
    return WEIR_OK;
}

static weir_status load_mesh(const weir_scene_mesh *source, weir_scope *scope, weir_source_mesh *mesh,
                             weir_error *error) {
    const mesh_plan *plan = source->item;
    json_t *json;
    WEIR_TRY(weir_gltf_parse_again(source->importer, GLTF_MESHES, plan->index, &json, error));
    primitive_reader *readers;
    size_t count = 0;
    weir_status status = open_readers(source, json, scope, &readers, &count, error);
    if (status == WEIR_OK)
        status = load_primitives(readers, count, scope, mesh, error);
    for (size_t i = 0; i < count; i++) {
        weir_draco_close(&readers[i].draco);
        weir_scope_free(&readers[i].arrays);
    }
    json_decref(json);
    return status;
}

/* Each morph target in use, and each set of joints, is another pass over the vertices. */
static weir_status charge_for_primitive(const gltf_importer *gltf, const primitive_plan *primitive,
                                        const gltf_pose *pose, weir_error *error) {
    size_t targets = json_array_size(json_object_get(primitive->json, "targets"));
    size_t passes = 1;
    if (pose->joints)
        passes +=
            json_object_size(json_object_get(primitive->json, "attributes")) / 2; /* a set takes two attributes */
    for (size_t t = 0; t < targets; t++)
        if (json_number_value(json_array_get(pose->weights, t)) != 0)
            passes++;
    return weir_scene_charge(gltf->scene, (primitive->vertices + 1) * passes + primitive->triangles + targets,
                             error);
}

/* Once for each file. glTF numbers its sets without gaps, so any primitive that loses one loses one of the first
 * three. */
static void warn_of_dropped_uv_set(gltf_importer *gltf, const primitive_plan *primitive) {
    static const char *const names[] = {"TEXCOORD_0", "TEXCOORD_1", "TEXCOORD_2"};
    const json_t *attributes = json_object_get(primitive->json, "attributes");
    for (size_t set = 0; set < WEIR_COUNT(names) && !gltf->warned_of_uv_set; set++) {
        if (set == primitive->uv_sets[0] || set == primitive->uv_sets[1] ||
            !json_object_get(attributes, names[set]))
            continue;
        weir_log_write(&gltf->scene->desc->log, "%s: %s is dropped, as a vertex keeps two UV sets", gltf->path,
                       names[set]);
        gltf->warned_of_uv_set = true;
    }
}

static weir_status plan_primitive(gltf_importer *gltf, const json_t *json, const gltf_pose *pose,
                                  weir_scene_mesh *mesh, struct primitive_material *numbers, weir_error *error) {
    primitive_plan primitive;
    WEIR_TRY(count_primitive(gltf, json, &primitive, error));
    WEIR_TRY(charge_for_primitive(gltf, &primitive, pose, error));
    const gltf_material *material;
    WEIR_TRY(weir_gltf_add_material(gltf, json_object_get(json, "material"), &material, error));
    numbers->in_file = (uint32_t)(material - gltf->materials);
    WEIR_TRY(weir_scene_use_material(gltf->scene, mesh, material->number, &numbers->in_mesh, error));
    primitive.uv_sets = material->uv_sets;
    warn_of_dropped_uv_set(gltf, &primitive);
    gltf->needs_views |= primitive.compression != NULL;
    mesh->vertices += primitive.vertices;
    mesh->triangles += primitive.triangles;
    return WEIR_OK;
}

static weir_status plan_mesh(gltf_importer *gltf, const json_t *json, size_t index, const gltf_pose *node_pose,
                             weir_error *error) {
    weir_scene *scene = gltf->scene;
    const json_t *primitives = json_object_get(json, "primitives");
    mesh_plan *plan = weir_scene_keep(scene, sizeof *plan + json_array_size(primitives) * sizeof *plan->materials);
    if (!plan)
        return WEIR_OUT_OF_MEMORY(error);
    plan->pose = node_pose;
    plan->index = index;
    gltf_pose pose = pose_of(plan, json);
    weir_scene_mesh mesh = {.name = weir_gltf_name(gltf, json),
                            .extras = weir_gltf_extras(gltf, json),
                            .file = gltf->path,
                            .first_material = (uint32_t)scene->mesh_materials.count,
                            .load = load_mesh,
                            .importer = gltf,
                            .item = plan};
    struct primitive_material *next = plan->materials;
    for (size_t i = 0; i < json_array_size(primitives); i++) {
        const json_t *primitive = json_array_get(primitives, i);
        if (has_triangles(primitive))
            WEIR_TRY(plan_primitive(gltf, primitive, &pose, &mesh, next++, error));
        else
            weir_log_write(&scene->desc->log, "%s: a primitive of mesh \"%s\" has no triangles, and is dropped",
                           gltf->path, mesh.name);
    }
    return WEIR_PUSH(scene->memory.heap, &scene->meshes, mesh) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

weir_status weir_gltf_add_mesh(gltf_importer *gltf, const json_t *reference, const gltf_pose *pose,
                               uint32_t *number, weir_error *error) {
    weir_scene *scene = gltf->scene;
    size_t index;
    WEIR_TRY(weir_gltf_index(gltf, GLTF_MESHES, reference, &index, error));
    *number = weir_map_put(scene->memory.heap, &gltf->meshes, (uint64_t)(pose ? pose->key : 0) << 32 | index,
                           (uint32_t)scene->meshes.count);
    if (*number == WEIR_NONE)
        return WEIR_OUT_OF_MEMORY(error);
    if (*number < scene->meshes.count)
        return WEIR_OK;
    /* Charged, since each pose of the mesh parses it, and makes a copy of its name and extras. */
    WEIR_TRY(weir_scene_charge(scene, weir_gltf_text_bytes(gltf, GLTF_MESHES, index), error));
    json_t *json;
    WEIR_TRY(weir_gltf_parse(gltf, GLTF_MESHES, index, &json, error));
    weir_status status = plan_mesh(gltf, json, index, pose, error);
    json_decref(json);
    return status;
}
