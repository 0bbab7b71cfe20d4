/* Writes island.gltf, and a buffer file for each mesh: its interleaved vertices, and then its indices. */
#include "export/gltf_writer.h"
#include "scene.h"

#include <stdio.h>

enum { INDICES_PER_QUAD = 6 };

static size_t index_count(const demo_mesh *mesh) {
    return (size_t)mesh->quads[0] * mesh->quads[1] * INDICES_PER_QUAD;
}

typedef struct mesh_buffer {
    const void *vertices, *indices;
    size_t vertex_bytes, index_bytes;
} mesh_buffer;

static weir_status produce_buffer(const void *context, weir_sink sink, weir_error *error) {
    const mesh_buffer *buffer = context;
    WEIR_TRY(weir_sink_write(sink, buffer->vertices, buffer->vertex_bytes, error));
    return weir_sink_write(sink, buffer->indices, buffer->index_bytes, error);
}

static void triangulate(const demo_mesh *mesh, uint32_t *indices) {
    uint32_t stride = mesh->quads[0] + 1;
    for (uint32_t row = 0; row < mesh->quads[1]; row++) {
        for (uint32_t column = 0; column < mesh->quads[0]; column++) {
            uint32_t i = row * stride + column;
            uint32_t quad[INDICES_PER_QUAD] = {i, i + stride, i + 1, i + 1, i + stride, i + stride + 1};
            memcpy(indices, quad, sizeof quad);
            indices += INDICES_PER_QUAD;
        }
    }
}

/* Writes the mesh's buffer file, and describes it in the primitive. */
static weir_status set_geometry(const demo_scene *scene, const demo_mesh *mesh, weir_gltf_writer *writer,
                                json_t *primitive, weir_error *error) {
    static const weir_gltf_attribute attributes[] = {{"POSITION", 3, offsetof(demo_vertex, at)},
                                                     {"NORMAL", 3, offsetof(demo_vertex, normal)},
                                                     {"TEXCOORD_0", 2, offsetof(demo_vertex, uv)}};
    uint32_t *indices = weir_alloc(scene->memory.heap, index_count(mesh), sizeof *indices);
    if (!indices)
        return WEIR_OUT_OF_MEMORY(error);
    triangulate(mesh, indices);
    mesh_buffer buffer = {.vertices = mesh->vertices,
                          .indices = indices,
                          .vertex_bytes = mesh_vertex_count(mesh) * sizeof(demo_vertex),
                          .index_bytes = index_count(mesh) * sizeof *indices};
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "%s.bin", mesh->surface->name);
    weir_status status = scene_write_file(scene, name, produce_buffer, &buffer, error);
    weir_free(scene->memory.heap, indices);

    weir_gltf_vertices vertices = {
        .bytes = mesh->vertices,
        .count = mesh_vertex_count(mesh),
        .stride = sizeof(demo_vertex),
        .buffer = weir_gltf_add_buffer(writer, name, buffer.vertex_bytes + buffer.index_bytes)};
    weir_gltf_set_attributes(writer, primitive, &vertices, attributes, WEIR_COUNT(attributes));
    weir_gltf_set_indices(writer, primitive, vertices.buffer, buffer.vertex_bytes, index_count(mesh));
    return status;
}

static json_int_t add_material(weir_gltf_writer *writer, const demo_mesh *mesh, json_int_t sampler) {
    json_int_t textures[MAP_COUNT];
    for (int map = 0; map < MAP_COUNT; map++) {
        char name[NAME_BYTES];
        map_file_name(mesh, map, name);
        json_int_t image = weir_gltf_add(writer, "images", json_pack("{ss}", "uri", name));
        textures[map] =
            weir_gltf_add(writer, "textures", json_pack("{sI sI}", "source", image, "sampler", sampler));
    }
    json_t *pbr = json_object();
    weir_gltf_set(writer, pbr, "baseColorTexture", json_pack("{sI}", "index", textures[MAP_COLOR]));
    weir_gltf_set(writer, pbr, "metallicRoughnessTexture", json_pack("{sI}", "index", textures[MAP_ORM]));
    json_t *material = json_pack("{ss so}", "name", mesh->surface->name, "pbrMetallicRoughness", pbr);
    weir_gltf_set(writer, material, "normalTexture", json_pack("{sI}", "index", textures[MAP_NORMAL]));
    weir_gltf_set(writer, material, "occlusionTexture", json_pack("{sI}", "index", textures[MAP_ORM]));
    return weir_gltf_add(writer, "materials", material);
}

/* Meshes keep their numbers in the document. */
static weir_status add_meshes(const demo_scene *scene, weir_gltf_writer *writer, weir_error *error) {
    json_int_t sampler =
        weir_gltf_add_sampler(writer, &(weir_texture_info){.wrap = {WEIR_WRAP_CLAMP, WEIR_WRAP_CLAMP}});
    for (const demo_mesh *mesh = scene->meshes; mesh < scene->meshes + scene->mesh_count; mesh++) {
        json_t *primitive = json_pack("{sI}", "material", add_material(writer, mesh, sampler));
        weir_status status = set_geometry(scene, mesh, writer, primitive, error);
        weir_gltf_add(writer, "meshes",
                      json_pack("{ss s[o]}", "name", mesh->surface->name, "primitives", primitive));
        WEIR_TRY(status);
    }
    return WEIR_OK;
}

static void add_instances(const demo_scene *scene, weir_gltf_writer *writer) {
    json_t *gltf_scene = json_object();
    for (uint32_t i = 0; i < scene->instance_count; i++) {
        json_t *node = json_pack("{si}", "mesh", (int)scene->instances[i].mesh);
        weir_gltf_set_matrix(writer, node, &scene->instances[i].to_world);
        weir_gltf_add_child(writer, gltf_scene, "nodes", node);
    }
    weir_gltf_add_default_scene(writer, gltf_scene);
}

static weir_status produce_json(const void *writer, weir_sink sink, weir_error *error) {
    return weir_gltf_write_json(writer, true, sink, error);
}

weir_status write_gltf(const demo_scene *scene, weir_error *error) {
    weir_gltf_writer writer;
    weir_gltf_writer_init(&writer, json_string("weir-demo-scene"), NULL);
    add_instances(scene, &writer);
    weir_status status = add_meshes(scene, &writer, error);
    if (status == WEIR_OK)
        status = scene_write_file(scene, "island.gltf", produce_json, &writer, error);
    weir_gltf_writer_destroy(&writer);
    return status;
}
