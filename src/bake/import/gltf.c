#include "bake/import/gltf.h"

#include <meshoptimizer.h>

/* Room for the scene's node, the asset's, and a node's instances. */
enum { MAX_DEPTH = WEIR_MAX_NODE_DEPTH - 3 };

static bool is_understood(const char *extension) {
    static const char *const understood[] = {"EXT_mesh_gpu_instancing",    "EXT_meshopt_compression",
                                             "EXT_texture_webp",           "KHR_materials_emissive_strength",
                                             "KHR_materials_transmission", "KHR_materials_unlit",
                                             "KHR_mesh_quantization",      "KHR_texture_transform"};
    for (size_t i = 0; i < WEIR_COUNT(understood); i++)
        if (strcmp(extension, understood[i]) == 0)
            return true;
    return false;
}

static weir_status check_features(const gltf *g, weir_error *error) {
    const char *version = gltf_string(json_object_get(g->root, "asset"), "version", NULL);
    if (!version)
        return WEIR_FAIL(error, WEIR_DAMAGED, "it is JSON but not glTF: it has no asset version");
    if (version[0] != '2')
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is glTF %.16s, and Weir reads glTF 2", version);
    const weir_log *log = &g->scene->desc->log;
    for (int required = 1; required >= 0; required--) {
        const json_t *names = json_object_get(g->root, required ? "extensionsRequired" : "extensionsUsed");
        for (size_t i = 0; i < json_array_size(names); i++) {
            const char *name = json_string_value(json_array_get(names, i));
            if (name && !is_understood(name) && required)
                return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it requires the extension %s, which Weir lacks", name);
            if (name && !is_understood(name))
                weir_log_write(log, "%s: the extension %s is dropped", g->path, name);
        }
    }
    static const char *const dropped[] = {"animations", "skins", "cameras"};
    for (size_t i = 0; i < WEIR_COUNT(dropped); i++)
        if (gltf_count(g, dropped[i]))
            weir_log_write(log, "%s: its %s are dropped", g->path, dropped[i]);
    return WEIR_OK;
}

static weir_status split_glb(gltf *g, gltf_view *text, weir_error *error) {
    enum { JSON_CHUNK = 0x4e4f534a, BINARY_CHUNK = 0x004e4942 };
    weir_fields fields = weir_fields_read(text->bytes, text->size);
    uint32_t header[3] = {0};
    WEIR_FIELD(&fields, header);
    if (fields.failed || header[2] > text->size)
        return WEIR_FAIL(error, WEIR_TRUNCATED, "truncated: it ends at byte %zu, before its stated length",
                         text->size);
    if (header[1] != 2)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is GLB version %u, and Weir reads version 2", header[1]);
    *text = (gltf_view){0};
    while (fields.at < header[2]) {
        uint32_t chunk[2] = {0};
        WEIR_FIELD(&fields, chunk);
        gltf_view content = {.bytes = fields.from + fields.at, .size = chunk[0]};
        if (!weir_fields_skip(&fields, chunk[0]))
            return WEIR_FAIL(error, WEIR_DAMAGED, "a chunk reaches past the end of the file");
        if (chunk[1] == JSON_CHUNK || chunk[1] == BINARY_CHUNK)
            *(chunk[1] == JSON_CHUNK ? text : &g->binary) = content;
    }
    return text->bytes ? WEIR_OK : WEIR_FAIL(error, WEIR_DAMAGED, "it has no JSON chunk");
}

static weir_status parse(gltf *g, weir_mapping file, weir_error *error) {
    gltf_view text = {.bytes = file.bytes, .size = file.size};
    if (text.bytes[0] == 'g')
        WEIR_TRY(split_glb(g, &text, error));
    size_t mark = text.size >= 3 && memcmp(text.bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    while (text.size > mark && !text.bytes[text.size - 1])
        text.size--;
    json_error_t cause;
    g->root = json_loadb((const char *)text.bytes + mark, text.size - mark, JSON_DECODE_INT_AS_REAL, &cause);
    if (g->root)
        return WEIR_OK;
    if (json_error_code(&cause) == json_error_premature_end_of_input)
        return WEIR_FAIL(error, WEIR_TRUNCATED, "truncated: its JSON breaks off at line %d", cause.line);
    return WEIR_FAIL(error, WEIR_DAMAGED, "its JSON is broken at line %d, column %d: %s", cause.line, cause.column,
                     cause.text);
}

static weir_status open_buffer(gltf *g, const json_t *json, gltf_view *buffer, weir_error *error) {
    const char *uri = gltf_string(json, "uri", NULL), *path = NULL;
    size_t length = gltf_size(json, "byteLength");
    if (json_is_true(json_object_get(gltf_extension(json, "EXT_meshopt_compression"), "fallback"))) {
        *buffer = (gltf_view){.size = length};
        return WEIR_OK;
    }
    *buffer = g->binary;
    if (uri)
        WEIR_TRY(gltf_open_uri(g, uri, buffer, &path, error));
    if (path) {
        weir_mapping file;
        WEIR_TRY(weir_error_name(error, weir_scene_map(g->scene, path, &file, error), path));
        *buffer = (gltf_view){.bytes = file.bytes, .size = file.size};
    }
    if (buffer->size < length)
        return WEIR_FAIL(error, WEIR_TRUNCATED, "%s: truncated: it has %zu of its %zu bytes",
                         path ? path : "its buffer", buffer->size, length);
    return WEIR_OK;
}

static weir_status expand_view(gltf *g, const json_t *packed, gltf_view *view, weir_error *error) {
    const char *mode = gltf_string(packed, "mode", ""), *filter = gltf_string(packed, "filter", "NONE");
    size_t count = gltf_size(packed, "count"), stride = view->stride;
    bool vertices = strcmp(mode, "ATTRIBUTES") == 0, triangles = strcmp(mode, "TRIANGLES") == 0;
    bool octahedral = strcmp(filter, "OCTAHEDRAL") == 0, quaternion = strcmp(filter, "QUATERNION") == 0,
         exponential = strcmp(filter, "EXPONENTIAL") == 0;
    /* The decoders assert what is checked here. No mode packs better than 64 to 1. */
    bool sound = vertices
                     ? stride && stride % 4 == 0 && stride <= 256
                     : (stride == 2 || stride == 4) && (triangles ? count % 3 == 0 : strcmp(mode, "INDICES") == 0);
    sound &= octahedral    ? stride == 4 || stride == 8
             : quaternion  ? stride == 8
             : exponential ? vertices
                           : strcmp(filter, "NONE") == 0;
    if (!sound || !view->bytes || count * stride / 64 > view->size)
        return WEIR_FAIL(error, WEIR_DAMAGED, "a compressed buffer view's description is unsound");
    uint8_t *expanded = weir_scope_alloc(&g->scene->memory, count, stride);
    if (!expanded)
        return WEIR_OUT_OF_MEMORY(error);
    if ((vertices    ? meshopt_decodeVertexBuffer
         : triangles ? meshopt_decodeIndexBuffer
                     : meshopt_decodeIndexSequence)(expanded, count, stride, view->bytes, view->size))
        return WEIR_FAIL(error, WEIR_DAMAGED, "a compressed buffer view does not decode");
    if (octahedral || quaternion || exponential)
        (octahedral   ? meshopt_decodeFilterOct
         : quaternion ? meshopt_decodeFilterQuat
                      : meshopt_decodeFilterExp)(expanded, count, stride);
    *view = (gltf_view){expanded, count * stride, vertices ? stride : 0};
    return WEIR_OK;
}

static weir_status open_view(gltf *g, const json_t *json, gltf_view *view, weir_error *error) {
    const json_t *packed = gltf_extension(json, "EXT_meshopt_compression"), *range = packed ? packed : json;
    json_t *buffer;
    size_t index, offset = gltf_size(range, "byteOffset");
    WEIR_TRY(gltf_follow(g, "buffers", json_object_get(range, "buffer"), &buffer, &index, error));
    *view = (gltf_view){.size = gltf_size(range, "byteLength"), .stride = gltf_size(range, "byteStride")};
    if (offset + view->size > g->buffers[index].size)
        return WEIR_FAIL(error, WEIR_DAMAGED, "a buffer view reaches past the end of its buffer");
    view->bytes = g->buffers[index].bytes ? g->buffers[index].bytes + offset : NULL;
    return packed ? expand_view(g, packed, view, error) : WEIR_OK;
}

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

static weir_transform transform_of(const json_t *node) {
    static const char *const keys[3] = {"translation", "rotation", "scale"};
    double matrix[16], pose[3][4];
    memcpy(pose, UNMOVED, sizeof pose);
    for (int i = 0; i < 3; i++)
        gltf_numbers(node, keys[i], pose[i], POSE_WIDTHS[i]);
    weir_transform t = compose(pose[0], pose[1], pose[2]);
    if (gltf_numbers(node, "matrix", matrix, 16))
        for (int i = 0; i < 12; i++)
            t.m[i % 3][i / 3] = matrix[i / 3 * 4 + i % 3];
    return t;
}

static weir_status push_node(gltf *g, weir_node node, weir_error *error) {
    if (!transform_finite(&node.transform))
        return WEIR_FAIL(error, WEIR_DAMAGED, "the transform of node \"%s\" is not finite", node.name);
    return WEIR_PUSH(g->scene->memory.heap, &g->scene->nodes, node) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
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
        WEIR_TRY(push_node(
            g, (weir_node){.name = "", .mesh = mesh, .transform = compose(pose[0], pose[1], pose[2])}, error));
    }
    return WEIR_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_DEPTH */
static weir_status add_node(gltf *g, const json_t *json, size_t index, int depth, weir_error *error) {
    if (depth == MAX_DEPTH)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "its nodes nest more than %d deep", MAX_DEPTH);
    if (g->visited_nodes[index])
        return WEIR_FAIL(error, WEIR_DAMAGED, "nodes[%zu] has two parents, or is its own ancestor", index);
    g->visited_nodes[index] = true;
    uint32_t mesh = WEIR_NONE;
    if (json_object_get(json, "mesh"))
        WEIR_TRY(gltf_add_mesh(g, json_object_get(json, "mesh"), &mesh, error));
    const json_t *instances = json_object_get(gltf_extension(json, "EXT_mesh_gpu_instancing"), "attributes"),
                 *children = json_object_get(json, "children");
    size_t at = g->scene->nodes.count;
    WEIR_TRY(push_node(g,
                       (weir_node){.name = gltf_string(json, "name", ""),
                                   .mesh = instances ? WEIR_NONE : mesh,
                                   .transform = transform_of(json)},
                       error));
    WEIR_TRY(add_instances(g, instances, mesh, error));
    for (size_t i = 0; i < json_array_size(children); i++) {
        json_t *child;
        WEIR_TRY(gltf_follow(g, "nodes", json_array_get(children, i), &child, &index, error));
        WEIR_TRY(add_node(g, child, index, depth + 1, error));
    }
    g->scene->nodes.data[at].descendants = (uint32_t)(g->scene->nodes.count - at - 1);
    return WEIR_OK;
}

/* A file with no scene is a library, and all its top nodes are taken. */
static weir_status add_top_nodes(gltf *g, weir_error *error) {
    const json_t *nodes = json_object_get(g->root, "nodes");
    bool *is_child = WEIR_NEW(&g->scene->memory, bool, json_array_size(nodes));
    if (!is_child)
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t i = 0, index; i < json_array_size(nodes); i++) {
        json_t *children = json_object_get(json_array_get(nodes, i), "children"), *child;
        for (size_t c = 0; c < json_array_size(children); c++) {
            WEIR_TRY(gltf_follow(g, "nodes", json_array_get(children, c), &child, &index, error));
            is_child[index] = true;
        }
    }
    for (size_t i = 0; i < json_array_size(nodes); i++)
        if (!is_child[i])
            WEIR_TRY(add_node(g, json_array_get(nodes, i), i, 0, error));
    return WEIR_OK;
}

static weir_status add_scene(gltf *g, weir_error *error) {
    json_t *scene = json_array_get(json_object_get(g->root, "scenes"), 0), *node;
    if (!scene)
        return add_top_nodes(g, error);
    if (json_object_get(g->root, "scene"))
        WEIR_TRY(gltf_follow(g, "scenes", json_object_get(g->root, "scene"), &scene, NULL, error));
    if (gltf_count(g, "scenes") > 1)
        weir_log_write(&g->scene->desc->log, "%s: all but its default scene are dropped", g->path);
    const json_t *roots = json_object_get(scene, "nodes");
    for (size_t i = 0, index; i < json_array_size(roots); i++) {
        WEIR_TRY(gltf_follow(g, "nodes", json_array_get(roots, i), &node, &index, error));
        WEIR_TRY(add_node(g, node, index, 0, error));
    }
    return WEIR_OK;
}

static void release(void *importer) {
    gltf *g = importer;
    json_decref(g->root);
    weir_free(g->scene->memory.heap, g->textures.cells);
}

weir_status weir_import_gltf(weir_scene *scene, const char *path, weir_mapping file, weir_error *error) {
    weir_scope *memory = &scene->memory;
    gltf *g = WEIR_NEW(memory, gltf, 1);
    if (!g || !WEIR_PUSH(memory->heap, &scene->owners, (weir_scene_owner){release, g}))
        return WEIR_OUT_OF_MEMORY(error);
    g->scene = scene;
    g->path = path;
    WEIR_TRY(parse(g, file, error));
    WEIR_TRY(check_features(g, error));
    g->buffers = WEIR_NEW(memory, gltf_view, gltf_count(g, "buffers"));
    g->views = WEIR_NEW(memory, gltf_view, gltf_count(g, "bufferViews"));
    g->meshes = WEIR_NEW(memory, uint32_t, gltf_count(g, "meshes"));
    g->materials = WEIR_NEW(memory, uint32_t, gltf_count(g, "materials") + 1);
    g->visited_nodes = WEIR_NEW(memory, bool, gltf_count(g, "nodes"));
    if (memory->failed)
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < gltf_count(g, "buffers"); i++)
        WEIR_TRY(open_buffer(g, json_array_get(json_object_get(g->root, "buffers"), i), &g->buffers[i], error));
    for (size_t i = 0; i < gltf_count(g, "bufferViews"); i++)
        WEIR_TRY(open_view(g, json_array_get(json_object_get(g->root, "bufferViews"), i), &g->views[i], error));
    size_t meshes_before = scene->meshes.count;
    WEIR_TRY(add_scene(g, error));
    for (size_t i = meshes_before; i < scene->meshes.count; i++)
        if (scene->meshes.data[i].triangles)
            return WEIR_OK;
    return WEIR_FAIL(error, WEIR_UNSUPPORTED, "its scene has no triangles");
}
