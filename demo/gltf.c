/* Writes island.gltf, and a buffer for each part. A part's number is also its mesh's and its material's. */
#include "scene.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

enum { GL_UNSIGNED_INT = 5125, GL_FLOAT = 5126, GL_CLAMP_TO_EDGE = 33071 };

static weir_status write_file(const scene *s, const char *name, const void *bytes, size_t size, weir_error *error) {
    char path[2 * PATH_BYTES];
    snprintf(path, sizeof path, "%s/%s", s->folder, name);
    return weir_file_replace(path, bytes, size, error);
}

/* Takes `item`, and returns its index. */
static int add(json_t *root, const char *list, json_t *item) {
    if (!json_object_get(root, list))
        json_object_set_new(root, list, json_array());
    json_array_append_new(json_object_get(root, list), item);
    return (int)json_array_size(json_object_get(root, list)) - 1;
}

static json_t *accessor(int view, size_t offset, int component, size_t count, const char *type) {
    return json_pack("{si si si si ss}", "bufferView", view, "byteOffset", (int)offset, "componentType", component,
                     "count", (int)count, "type", type);
}

static json_t *positions(const part *p, int view) {
    box3 box = BOX3_EMPTY;
    for (size_t i = 0; i < part_vertices(p); i++)
        box = box3_add(box, VEC3(p->vertices[i].at));
    json_t *json = accessor(view, offsetof(vertex, at), GL_FLOAT, part_vertices(p), "VEC3");
    json_object_set_new(json, "min", json_pack("[fff]", box.low.x, box.low.y, box.low.z));
    json_object_set_new(json, "max", json_pack("[fff]", box.high.x, box.high.y, box.high.z));
    return json;
}

static int add_material(json_t *root, const part *p) {
    int maps[MAP_COUNT];
    for (int map = 0; map < MAP_COUNT; map++) {
        char name[PATH_BYTES];
        map_name(p, map, name);
        int image = add(root, "images", json_pack("{ss}", "uri", name));
        maps[map] = add(root, "textures", json_pack("{si si}", "source", image, "sampler", 0));
    }
    return add(root, "materials",
               json_pack("{ss s{s{si} s{si}} s{si} s{si}}", "name", p->surface->name, "pbrMetallicRoughness",
                         "baseColorTexture", "index", maps[MAP_COLOR], "metallicRoughnessTexture", "index",
                         maps[MAP_ORM], "normalTexture", "index", maps[MAP_NORMAL], "occlusionTexture", "index",
                         maps[MAP_ORM]));
}

static weir_status add_mesh(scene *s, json_t *root, const part *p, weir_error *error) {
    size_t count = part_vertices(p), corners = (size_t)p->quads[0] * p->quads[1] * 6;
    size_t vertex_bytes = count * sizeof(vertex), size = vertex_bytes + corners * sizeof(uint32_t);
    uint32_t *words = weir_alloc(s->memory.heap, size, 1), stride = p->quads[0] + 1;
    if (!words)
        return WEIR_OUT_OF_MEMORY(error);
    memcpy(words, p->vertices, vertex_bytes);
    uint32_t *to = words + vertex_bytes / sizeof *words;
    for (uint32_t row = 0; row < p->quads[1]; row++)
        for (uint32_t i = row * stride; i < row * stride + p->quads[0]; i++, to += 6)
            memcpy(to, (uint32_t[]){i, i + stride, i + 1, i + 1, i + stride, i + stride + 1}, 6 * sizeof *to);
    char name[PATH_BYTES];
    snprintf(name, sizeof name, "%s.bin", p->surface->name);
    weir_status status = write_file(s, name, words, size, error);
    weir_free(s->memory.heap, words);

    int buffer = add(root, "buffers", json_pack("{ss si}", "uri", name, "byteLength", (int)size));
    int view = add(root, "bufferViews",
                   json_pack("{si si si}", "buffer", buffer, "byteLength", (int)vertex_bytes, "byteStride",
                             (int)sizeof(vertex)));
    add(root, "bufferViews",
        json_pack("{si si si}", "buffer", buffer, "byteOffset", (int)vertex_bytes, "byteLength",
                  (int)(size - vertex_bytes)));
    int first = add(root, "accessors", positions(p, view));
    add(root, "accessors", accessor(view, offsetof(vertex, normal), GL_FLOAT, count, "VEC3"));
    add(root, "accessors", accessor(view, offsetof(vertex, uv), GL_FLOAT, count, "VEC2"));
    add(root, "accessors", accessor(view + 1, 0, GL_UNSIGNED_INT, corners, "SCALAR"));
    add(root, "meshes",
        json_pack("{ss s[{s{si si si} si si}]}", "name", p->surface->name, "primitives", "attributes", "POSITION",
                  first, "NORMAL", first + 1, "TEXCOORD_0", first + 2, "indices", first + 3, "material",
                  add_material(root, p)));
    return status;
}

static int add_node(json_t *root, const copy *c) {
    json_t *matrix = json_array();
    for (int i = 0; i < 16; i++)
        json_array_append_new(matrix, json_real(i % 4 < 3 ? c->to_world.m[i % 4][i / 4] : i == 15));
    return add(root, "nodes", json_pack("{si so}", "mesh", (int)c->part, "matrix", matrix));
}

weir_status write_gltf(scene *s, weir_error *error) {
    json_t *root = json_pack("{s{ss ss} si s[{si si}]}", "asset", "version", "2.0", "generator", "weir-demo-scene",
                             "scene", 0, "samplers", "wrapS", GL_CLAMP_TO_EDGE, "wrapT", GL_CLAMP_TO_EDGE);
    weir_status status = WEIR_OK;
    for (uint32_t i = 0; status == WEIR_OK && i < s->part_count; i++)
        status = add_mesh(s, root, &s->parts[i], error);
    json_t *nodes = json_array();
    for (uint32_t i = 0; i < s->copy_count; i++)
        json_array_append_new(nodes, json_integer(add_node(root, &s->copies[i])));
    add(root, "scenes", json_pack("{so}", "nodes", nodes));
    char *text = json_dumps(root, JSON_INDENT(1));
    if (status == WEIR_OK)
        status = text ? write_file(s, "island.gltf", text, strlen(text), error) : WEIR_OUT_OF_MEMORY(error);
    free(text);
    json_decref(root);
    return status;
}
