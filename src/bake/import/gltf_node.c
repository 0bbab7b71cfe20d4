/* Adds the nodes of a glTF file's default scene, depth first, with their EXT_mesh_gpu_instancing instances and the
 * poses of their skins. */
#include "bake/import/gltf.h"

typedef struct node_state {
    uint32_t parent; /* its number + 1, or 0; set only by link_nodes */
    bool added, skinned, animated;
} node_state;

/* The state while the nodes are added. */
typedef struct node_tree {
    gltf_importer *gltf;
    node_state *nodes;
    weir_transform *transforms; /* by node, if the file has skins */
    gltf_pose *skins;           /* each without joints until it is first used */
    weir_scope arrays;
} node_tree;

/* Scale, then rotation by a quaternion of any length, then translation. */
static weir_transform compose(const double translation[3], const double rotation[4], const double scale[3]) {
    double x = rotation[0];
    double y = rotation[1];
    double z = rotation[2];
    double w = rotation[3];
    double squared_length = x * x + y * y + z * z + w * w;
    double s = squared_length > 0 ? 2 / squared_length : 0;
    weir_transform transform = {
        {{1 - s * (y * y + z * z), s * (x * y - z * w), s * (x * z + y * w), translation[0]},
         {s * (x * y + z * w), 1 - s * (x * x + z * z), s * (y * z - x * w), translation[1]},
         {s * (x * z - y * w), s * (y * z + x * w), 1 - s * (x * x + y * y), translation[2]}}};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
            transform.m[row][column] *= scale[column];
    return transform;
}

/* The names, defaults and sizes of translation, rotation and scale (TRS). */
static const char *const TRS_KEYS[3] = {"translation", "rotation", "scale"};
static const double TRS_DEFAULTS[3][4] = {{0, 0, 0}, {0, 0, 0, 1}, {1, 1, 1}};
static const size_t TRS_WIDTHS[3] = {3, 4, 3};

static weir_transform from_columns(const double matrix[16]) {
    weir_transform transform;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            transform.m[row][column] = matrix[column * 4 + row];
    return transform;
}

/* The identity for a NULL node. */
static weir_transform transform_of(gltf_importer *gltf, const json_t *node) {
    double matrix[16], trs[3][4];
    memcpy(trs, TRS_DEFAULTS, sizeof trs);
    for (int i = 0; i < 3; i++)
        weir_gltf_numbers(gltf, node, TRS_KEYS[i], trs[i], TRS_WIDTHS[i]);
    return weir_gltf_numbers(gltf, node, "matrix", matrix, 16) ? from_columns(matrix)
                                                               : compose(trs[0], trs[1], trs[2]);
}

/* Each instance becomes a child node. `attributes` may be NULL. */
static weir_status add_instances(node_tree *tree, const json_t *attributes, uint32_t mesh, weir_error *error) {
    static const char *const keys[3] = {"TRANSLATION", "ROTATION", "SCALE"};
    gltf_importer *gltf = tree->gltf;
    weir_gltf_note_attributes(gltf, attributes);
    gltf_array arrays[3] = {0};
    size_t count = 0;
    for (int i = 0; i < 3; i++) {
        if (!json_object_get(attributes, keys[i]))
            continue;
        WEIR_TRY(weir_gltf_measure(gltf, json_object_get(attributes, keys[i]), &arrays[i], error));
        if (arrays[i].width != TRS_WIDTHS[i] || !arrays[i].count || (count && arrays[i].count != count))
            return WEIR_FAIL(error, WEIR_DAMAGED, "a node's instances have a %s of the wrong type or count",
                             keys[i]);
        count = arrays[i].count;
    }
    WEIR_TRY(weir_scene_charge(gltf->scene, count * WEIR_ELEMENTS_PER_INSTANCE, error));
    WEIR_TRY(weir_scene_reserve_nodes(gltf->scene, count, error));
    for (int i = 0; i < 3; i++)
        if (arrays[i].count)
            WEIR_TRY(weir_gltf_read(gltf, json_object_get(attributes, keys[i]), (gltf_selection){.count = count},
                                    &tree->arrays, &arrays[i], error));
    for (size_t n = 0; n < count; n++) {
        const double *trs[3];
        for (int i = 0; i < 3; i++)
            trs[i] = n < arrays[i].count ? arrays[i].values + n * TRS_WIDTHS[i] : TRS_DEFAULTS[i];
        WEIR_TRY(weir_scene_add_node(
            gltf->scene, (weir_node){.name = "", .mesh = mesh, .transform = compose(trs[0], trs[1], trs[2])},
            error));
    }
    weir_scope_free(&tree->arrays);
    return WEIR_OK;
}

/* A joint's transform is its inverse bind matrix, followed by those of its node and that node's ancestors. */
static weir_status pose_joints(node_tree *tree, const json_t *skin, gltf_pose *pose, weir_error *error) {
    gltf_importer *gltf = tree->gltf;
    const json_t *names = json_object_get(skin, "joints");
    const json_t *binds = json_object_get(skin, "inverseBindMatrices");
    gltf_array matrices = {0};
    pose->joint_count = json_array_size(names);
    if (binds)
        WEIR_TRY(weir_gltf_read(gltf, binds, (gltf_selection){.count = pose->joint_count, .end = pose->joint_count},
                                &tree->arrays, &matrices, error));
    if (binds && matrices.width != 16)
        return WEIR_FAIL(error, WEIR_DAMAGED, "a skin's inverse bind matrices have the wrong type");
    weir_transform *joints = WEIR_NEW(&gltf->scene->memory, weir_transform, pose->joint_count);
    if (!joints)
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t j = 0; j < pose->joint_count; j++) {
        size_t node;
        WEIR_TRY(weir_gltf_index(gltf, GLTF_NODES, json_array_get(names, j), &node, error));
        joints[j] = binds ? from_columns(matrices.values + 16 * j) : transform_of(gltf, NULL);
        for (int depth = 0; node != WEIR_NONE; node = tree->nodes[node].parent - 1u) {
            WEIR_TRY(weir_scene_check_depth(depth++, error));
            joints[j] = transform_multiply(&tree->transforms[node], &joints[j]);
            pose->animated |= tree->nodes[node].animated;
        }
    }
    pose->joints = joints;
    weir_scope_free(&tree->arrays);
    return WEIR_OK;
}

static bool is_skinned(const json_t *node) {
    return json_object_get(node, "skin") && json_object_get(node, "mesh");
}

/* Nodes with the same skin share a posed mesh, and a node with morph weights has one to itself. */
static weir_status add_posed_mesh(node_tree *tree, const json_t *json, size_t node, uint32_t *mesh,
                                  weir_error *error) {
    gltf_importer *gltf = tree->gltf;
    gltf_pose *pose = NULL;
    if (is_skinned(json)) {
        json_t *skin;
        size_t index;
        WEIR_TRY(weir_gltf_follow(gltf, "skins", json_object_get(json, "skin"), &skin, &index, error));
        pose = &tree->skins[index];
        pose->key = (uint32_t)(1 + index);
        if (!pose->joints)
            WEIR_TRY(pose_joints(tree, skin, pose, error));
    }
    json_t *weights = json_object_get(json, "weights");
    if (weights) {
        gltf_pose *morphed = weir_scene_keep(gltf->scene, sizeof *morphed);
        if (!morphed || json_array_append(gltf->weights, weights) != 0)
            return WEIR_OUT_OF_MEMORY(error);
        *morphed = pose ? *pose : (gltf_pose){0};
        morphed->weights = weights;
        morphed->key = (uint32_t)(1 + weir_gltf_count(gltf, "skins") + node);
        pose = morphed;
    }
    return weir_gltf_add_mesh(gltf, json_object_get(json, "mesh"), pose, mesh, error);
}

/* Is given a node's JSON, which lasts only for the call. */
typedef weir_status (*node_visitor)(node_tree *tree, const json_t *json, size_t node, int depth, weir_error *error);

static weir_status visit_node(node_tree *tree, size_t node, int depth, node_visitor visit, weir_error *error) {
    json_t *json;
    WEIR_TRY(weir_gltf_parse(tree->gltf, GLTF_NODES, node, &json, error));
    weir_status status = visit(tree, json, node, depth, error);
    json_decref(json);
    return status;
}

static weir_status add_node(node_tree *tree, const json_t *json, size_t node, int depth, weir_error *error);

/* `list` holds their numbers. It recurses through add_node, no deeper than a pack's nodes. */
static weir_status add_listed_nodes(node_tree *tree, const json_t *list, int depth, weir_error *error) {
    for (size_t i = 0; i < json_array_size(list); i++) {
        size_t node;
        WEIR_TRY(weir_gltf_index(tree->gltf, GLTF_NODES, json_array_get(list, i), &node, error));
        WEIR_TRY(visit_node(tree, node, depth, add_node, error));
    }
    return WEIR_OK;
}

static weir_status add_node(node_tree *tree, const json_t *json, size_t node, int depth, weir_error *error) {
    gltf_importer *gltf = tree->gltf;
    node_state *state = &tree->nodes[node];
    WEIR_TRY(weir_scene_check_depth(depth, error));
    if (state->added)
        return WEIR_FAIL(error, WEIR_DAMAGED, "nodes[%zu] has two parents, or is its own ancestor", node);
    state->added = true;
    weir_gltf_note_extensions(gltf, json);
    if (json_is_false(json_object_get(weir_gltf_extension(json, "KHR_node_visibility"), "visible"))) {
        weir_gltf_note_loss(gltf, "its ", "invisible nodes", "are dropped");
        return WEIR_OK;
    }
    state->skinned = is_skinned(json);
    const json_t *instances = json_object_get(weir_gltf_extension(json, "EXT_mesh_gpu_instancing"), "attributes");
    weir_transform transform = transform_of(gltf, json);
    double parent_scale = gltf->node_scale;
    gltf->node_scale *= cbrt(fabs(transform_determinant(&transform)));
    uint32_t mesh = WEIR_NONE;
    if (json_object_get(json, "mesh") && !state->skinned)
        WEIR_TRY(add_posed_mesh(tree, json, node, &mesh, error));
    size_t at = gltf->scene->nodes.count;
    WEIR_TRY(weir_scene_add_node(gltf->scene,
                                 (weir_node){.name = weir_gltf_name(gltf, json),
                                             .extras = weir_gltf_extras(gltf, json),
                                             .mesh = instances ? WEIR_NONE : mesh,
                                             .transform = transform,
                                             .flags = state->animated ? WEIR_NODE_MOVABLE : 0},
                                 error));
    WEIR_TRY(add_instances(tree, instances, mesh, error));
    WEIR_TRY(add_listed_nodes(tree, json_object_get(json, "children"), depth + 1, error));
    weir_scene_close_node(gltf->scene, at);
    gltf->node_scale = parent_scale;
    return WEIR_OK;
}

/* A skinned mesh is placed by its joints alone, so it hangs from the asset and not from its own node. */
static weir_status add_skinned_node(node_tree *tree, const json_t *json, size_t node, int depth,
                                    weir_error *error) {
    (void)depth;
    weir_node posed = {.name = weir_gltf_name(tree->gltf, json), .transform = transform_of(tree->gltf, NULL)};
    WEIR_TRY(add_posed_mesh(tree, json, node, &posed.mesh, error));
    if (tree->nodes[node].animated || tree->skins[weir_gltf_size(json, "skin")].animated)
        posed.flags = WEIR_NODE_MOVABLE;
    return weir_scene_add_node(tree->gltf->scene, posed, error);
}

static weir_status link_node(node_tree *tree, const json_t *json, size_t node, int depth, weir_error *error) {
    (void)depth;
    if (tree->transforms)
        tree->transforms[node] = transform_of(tree->gltf, json);
    const json_t *children = json_object_get(json, "children");
    for (size_t i = 0; i < json_array_size(children); i++) {
        size_t child;
        WEIR_TRY(weir_gltf_index(tree->gltf, GLTF_NODES, json_array_get(children, i), &child, error));
        tree->nodes[child].parent = (uint32_t)node + 1;
    }
    return WEIR_OK;
}

/* Finds every node's parent. That parses them all once more, so it is done only for a skin's joints, or to find
 * the top nodes. */
static weir_status link_nodes(node_tree *tree, weir_error *error) {
    gltf_importer *gltf = tree->gltf;
    size_t count = gltf->tables[GLTF_NODES].count;
    if (weir_gltf_count(gltf, "skins"))
        tree->transforms = WEIR_NEW(&gltf->importing, weir_transform, count);
    else if (weir_gltf_count(gltf, "scenes"))
        return WEIR_OK;
    if (gltf->importing.failed)
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t node = 0; node < count; node++)
        WEIR_TRY(visit_node(tree, node, 0, link_node, error));
    return WEIR_OK;
}

/* A file with no scene is a library, and all its top nodes are taken. */
static weir_status add_scene(node_tree *tree, weir_error *error) {
    gltf_importer *gltf = tree->gltf;
    json_t *scene = weir_gltf_element(gltf, "scenes", 0);
    for (size_t node = 0; !scene && node < gltf->tables[GLTF_NODES].count; node++)
        if (!tree->nodes[node].parent)
            WEIR_TRY(visit_node(tree, node, 0, add_node, error));
    if (scene && json_object_get(gltf->root, "scene"))
        WEIR_TRY(weir_gltf_follow(gltf, "scenes", json_object_get(gltf->root, "scene"), &scene, NULL, error));
    if (weir_gltf_count(gltf, "scenes") > 1)
        weir_log_write(&gltf->scene->desc->log, "%s: all but its default scene are dropped", gltf->path);
    return add_listed_nodes(tree, json_object_get(scene, "nodes"), 0, error);
}

/* Marks the node whose transform a channel changes. Animations are dropped, so one that is unsound is ignored. */
static void mark_target(node_tree *tree, const json_t *target) {
    const char *path = weir_gltf_string(target, "path", "");
    size_t node = weir_gltf_size_of(json_object_get(target, "node"));
    for (int i = 0; i < 3 && node < tree->gltf->tables[GLTF_NODES].count; i++)
        tree->nodes[node].animated |= strcmp(path, TRS_KEYS[i]) == 0;
}

static weir_status add_tree(node_tree *tree, weir_error *error) {
    for (size_t a = 0; a < weir_gltf_count(tree->gltf, "animations"); a++) {
        const json_t *channels = json_object_get(weir_gltf_element(tree->gltf, "animations", a), "channels");
        for (size_t c = 0; c < json_array_size(channels); c++)
            mark_target(tree, json_object_get(json_array_get(channels, c), "target"));
    }
    WEIR_TRY(link_nodes(tree, error));
    WEIR_TRY(add_scene(tree, error));
    for (size_t node = 0; node < tree->gltf->tables[GLTF_NODES].count; node++)
        if (tree->nodes[node].skinned)
            WEIR_TRY(visit_node(tree, node, 0, add_skinned_node, error));
    return WEIR_OK;
}

weir_status weir_gltf_add_nodes(gltf_importer *gltf, weir_error *error) {
    weir_scope *memory = &gltf->scene->memory;
    gltf->node_scale = 1;
    node_tree tree = {.gltf = gltf,
                      .nodes = WEIR_NEW(&gltf->importing, node_state, gltf->tables[GLTF_NODES].count),
                      .skins = WEIR_NEW(memory, gltf_pose, weir_gltf_count(gltf, "skins")),
                      .arrays = {.heap = memory->heap}};
    weir_status status = tree.nodes && tree.skins ? add_tree(&tree, error) : WEIR_OUT_OF_MEMORY(error);
    weir_scope_free(&tree.arrays);
    return status;
}
