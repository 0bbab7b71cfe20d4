#include "bake/import/gltf.h"

typedef struct node_state {
    const json_t *json;
    struct node_state *parent;
    bool added;
} node_state;

static weir_transform compose(const double move[3], const double turn[4], const double scale[3]) {
    double x = turn[0], y = turn[1], z = turn[2], w = turn[3], length = x * x + y * y + z * z + w * w,
           s = length > 0 ? 2 / length : 0;
    weir_transform t = {{{1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), move[0]},
                         {s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), move[1]},
                         {s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), move[2]}}};
    for (int i = 0; i < 9; i++)
        t.m[i / 3][i % 3] *= scale[i % 3];
    return t;
}

static const double UNMOVED[3][4] = {{0, 0, 0}, {0, 0, 0, 1}, {1, 1, 1}};
static const size_t POSE_WIDTHS[3] = {3, 4, 3};

static weir_transform from_columns(const double matrix[16]) {
    weir_transform t;
    for (int i = 0; i < 12; i++)
        t.m[i % 3][i / 3] = matrix[i / 3 * 4 + i % 3];
    return t;
}

static weir_transform transform_of(const json_t *node) {
    static const char *const keys[3] = {"translation", "rotation", "scale"};
    double matrix[16], pose[3][4];
    memcpy(pose, UNMOVED, sizeof pose);
    for (int i = 0; i < 3; i++)
        gltf_numbers(node, keys[i], pose[i], POSE_WIDTHS[i]);
    return gltf_numbers(node, "matrix", matrix, 16) ? from_columns(matrix) : compose(pose[0], pose[1], pose[2]);
}

static weir_status add_instances(gltf *g, const json_t *attributes, uint32_t mesh, weir_error *error) {
    static const char *const keys[3] = {"TRANSLATION", "ROTATION", "SCALE"};
    gltf_array arrays[3] = {0};
    size_t count = 0;
    for (int i = 0; i < 3; i++) {
        if (!json_object_get(attributes, keys[i]))
            continue;
        WEIR_TRY(gltf_read(g, json_object_get(attributes, keys[i]), &g->scene->memory, &arrays[i], error));
        if (arrays[i].width != POSE_WIDTHS[i] || (count && arrays[i].count != count))
            return WEIR_FAIL(error, WEIR_DAMAGED, "a node's instances have a %s of the wrong type or count",
                             keys[i]);
        count = arrays[i].count;
    }
    for (size_t n = 0; n < count; n++) {
        const double *pose[3];
        for (int i = 0; i < 3; i++)
            pose[i] = n < arrays[i].count ? arrays[i].values + n * POSE_WIDTHS[i] : UNMOVED[i];
        WEIR_TRY(weir_scene_add_node(
            g->scene, (weir_node){.name = "", .mesh = mesh, .transform = compose(pose[0], pose[1], pose[2])},
            error));
    }
    return WEIR_OK;
}

static weir_status follow_node(const gltf *g, node_state *nodes, const json_t *reference, node_state **node,
                               weir_error *error) {
    json_t *json;
    size_t index;
    WEIR_TRY(gltf_follow(g, "nodes", reference, &json, &index, error));
    *node = &nodes[index];
    return WEIR_OK;
}

/* Each joint takes a vertex from the mesh to the scene. */
static weir_status pose_joints(gltf *g, node_state *nodes, const json_t *skin, gltf_pose *pose, weir_error *error) {
    const json_t *names = json_object_get(skin, "joints"), *binds = json_object_get(skin, "inverseBindMatrices");
    gltf_array matrices = {0};
    pose->joint_count = json_array_size(names);
    if (binds)
        WEIR_TRY(gltf_read(g, binds, &g->scene->memory, &matrices, error));
    if (binds && (matrices.width != 16 || matrices.count < pose->joint_count))
        return WEIR_FAIL(error, WEIR_DAMAGED, "a skin lacks an inverse bind matrix for some joint");
    weir_transform *joints = WEIR_NEW(&g->scene->memory, weir_transform, pose->joint_count);
    if (!joints)
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t j = 0; j < pose->joint_count; j++) {
        node_state *node;
        WEIR_TRY(follow_node(g, nodes, json_array_get(names, j), &node, error));
        joints[j] = binds ? from_columns(matrices.values + 16 * j) : transform_of(NULL);
        for (int depth = 0; node; node = node->parent) {
            WEIR_TRY(weir_scene_check_depth(depth++, error));
            weir_transform own = transform_of(node->json);
            joints[j] = transform_join(&own, &joints[j]);
        }
    }
    pose->joints = joints;
    return WEIR_OK;
}

static bool is_skinned(const json_t *node) {
    return json_object_get(node, "skin") && json_object_get(node, "mesh");
}

static weir_status add_posed_mesh(gltf *g, node_state *nodes, const node_state *node, uint32_t *mesh,
                                  weir_error *error) {
    gltf_pose pose = {.weights = json_object_get(node->json, "weights")};
    if (is_skinned(node->json)) {
        json_t *skin;
        size_t index;
        WEIR_TRY(gltf_follow(g, "skins", json_object_get(node->json, "skin"), &skin, &index, error));
        WEIR_TRY(pose_joints(g, nodes, skin, &pose, error));
        pose.key = (uint32_t)(1 + index);
    }
    if (pose.weights)
        pose.key = (uint32_t)(1 + gltf_count(g, "skins") + (size_t)(node - nodes));
    return gltf_add_mesh(g, json_object_get(node->json, "mesh"), pose, mesh, error);
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than a pack's nodes */
static weir_status add_node(gltf *g, node_state *nodes, node_state *node, int depth, weir_error *error) {
    WEIR_TRY(weir_scene_check_depth(depth, error));
    if (node->added)
        return WEIR_FAIL(error, WEIR_DAMAGED, "nodes[%td] has two parents, or is its own ancestor", node - nodes);
    node->added = true;
    const json_t *json = node->json, *children = json_object_get(json, "children"),
                 *instances = json_object_get(gltf_extension(json, "EXT_mesh_gpu_instancing"), "attributes");
    uint32_t mesh = WEIR_NONE;
    if (json_object_get(json, "mesh") && !is_skinned(json))
        WEIR_TRY(add_posed_mesh(g, nodes, node, &mesh, error));
    size_t at = g->scene->nodes.count;
    WEIR_TRY(weir_scene_add_node(g->scene,
                                 (weir_node){.name = gltf_string(json, "name", ""),
                                             .extras = gltf_extras(g, json),
                                             .mesh = instances ? WEIR_NONE : mesh,
                                             .transform = transform_of(json)},
                                 error));
    WEIR_TRY(add_instances(g, instances, mesh, error));
    for (size_t i = 0; i < json_array_size(children); i++) {
        node_state *child;
        WEIR_TRY(follow_node(g, nodes, json_array_get(children, i), &child, error));
        WEIR_TRY(add_node(g, nodes, child, depth + 1, error));
    }
    g->scene->nodes.data[at].descendants = (uint32_t)(g->scene->nodes.count - at - 1);
    return WEIR_OK;
}

/* A file with no scene is a library, and all its top nodes are taken. */
static weir_status add_scene(gltf *g, node_state *nodes, weir_error *error) {
    json_t *scene = json_array_get(json_object_get(g->root, "scenes"), 0);
    for (node_state *node = nodes; !scene && node < nodes + gltf_count(g, "nodes"); node++)
        if (!node->parent)
            WEIR_TRY(add_node(g, nodes, node, 0, error));
    if (scene && json_object_get(g->root, "scene"))
        WEIR_TRY(gltf_follow(g, "scenes", json_object_get(g->root, "scene"), &scene, NULL, error));
    if (gltf_count(g, "scenes") > 1)
        weir_log_write(&g->scene->desc->log, "%s: all but its default scene are dropped", g->path);
    const json_t *roots = json_object_get(scene, "nodes");
    for (size_t i = 0; i < json_array_size(roots); i++) {
        node_state *root;
        WEIR_TRY(follow_node(g, nodes, json_array_get(roots, i), &root, error));
        WEIR_TRY(add_node(g, nodes, root, 0, error));
    }
    return WEIR_OK;
}

weir_status gltf_add_nodes(gltf *g, weir_error *error) {
    size_t count = gltf_count(g, "nodes");
    node_state *nodes = WEIR_NEW(&g->scene->memory, node_state, count);
    if (!nodes)
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        nodes[i].json = json_array_get(json_object_get(g->root, "nodes"), i);
        const json_t *children = json_object_get(nodes[i].json, "children");
        for (size_t c = 0; c < json_array_size(children); c++) {
            node_state *child;
            WEIR_TRY(follow_node(g, nodes, json_array_get(children, c), &child, error));
            child->parent = &nodes[i];
        }
    }
    WEIR_TRY(add_scene(g, nodes, error));
    /* A skinned mesh is placed by its joints alone, so it hangs from the asset and not from its own node. */
    for (const node_state *node = nodes; node < nodes + count; node++) {
        if (!node->added || !is_skinned(node->json))
            continue;
        weir_node posed = {.name = gltf_string(node->json, "name", ""), .transform = transform_of(NULL)};
        WEIR_TRY(add_posed_mesh(g, nodes, node, &posed.mesh, error));
        WEIR_TRY(weir_scene_add_node(g->scene, posed, error));
    }
    return WEIR_OK;
}
