/* The elements of a glTF 2.0 document, and its GLB container. Jansson's calls fail on a NULL value and release what
 * they were given, so one failed allocation passes harmlessly through all later calls. */
#include "export/gltf_writer.h"

#include "base/common.h"

#include <math.h>
#include <stdlib.h>

/* glTF's constants, which are OpenGL's. */
enum { COMPONENT_UNSIGNED_INT = 5125, COMPONENT_FLOAT = 5126 };
enum { TARGET_ARRAY_BUFFER = 34962, TARGET_ELEMENT_ARRAY_BUFFER = 34963 };
enum { SAMPLER_REPEAT = 10497, SAMPLER_CLAMP_TO_EDGE = 33071, SAMPLER_MIRRORED_REPEAT = 33648 };
enum {
    SAMPLER_NEAREST = 9728,
    SAMPLER_LINEAR = 9729,
    SAMPLER_NEAREST_MIPMAP_NEAREST = 9984,
    SAMPLER_NEAREST_MIPMAP_LINEAR = 9986,
    SAMPLER_LINEAR_MIPMAP_LINEAR = 9987
};

void weir_gltf_writer_init(weir_gltf_writer *writer, json_t *generator, json_t *extras) {
    *writer = (weir_gltf_writer){.root = json_object()};
    if (extras)
        weir_gltf_set(writer, writer->root, "extras", extras);
    weir_gltf_set(writer, writer->root, "asset", json_pack("{ss so}", "version", "2.0", "generator", generator));
}

void weir_gltf_writer_destroy(weir_gltf_writer *writer) {
    json_decref(writer->root);
}

void weir_gltf_set(weir_gltf_writer *writer, json_t *object, const char *key, json_t *value) {
    if (json_object_set_new(object, key, value) != 0)
        writer->failed = true;
}

/* The member `key`, which `create` makes if it is absent. */
static json_t *get_or_create(weir_gltf_writer *writer, json_t *object, const char *key, json_t *(*create)(void)) {
    if (!json_object_get(object, key))
        weir_gltf_set(writer, object, key, create());
    return json_object_get(object, key);
}

json_int_t weir_gltf_append(weir_gltf_writer *writer, json_t *object, const char *key, json_t *value) {
    json_t *array = get_or_create(writer, object, key, json_array);
    if (json_array_append_new(array, value) != 0)
        writer->failed = true;
    return (json_int_t)json_array_size(array) - 1;
}

json_int_t weir_gltf_add(weir_gltf_writer *writer, const char *key, json_t *value) {
    return weir_gltf_append(writer, writer->root, key, value);
}

void weir_gltf_set_extension(weir_gltf_writer *writer, json_t *object, const char *name, json_t *value) {
    weir_gltf_set(writer, get_or_create(writer, object, "extensions", json_object), name, value);
    const json_t *used = json_object_get(writer->root, "extensionsUsed");
    for (size_t i = 0; i < json_array_size(used); i++)
        if (strcmp(json_string_value(json_array_get(used, i)), name) == 0)
            return;
    weir_gltf_add(writer, "extensionsUsed", json_string(name));
}

void weir_gltf_add_default_scene(weir_gltf_writer *writer, json_t *scene) {
    json_int_t index = weir_gltf_add(writer, "scenes", scene);
    weir_gltf_set(writer, writer->root, "scene", json_integer(index));
}

void weir_gltf_add_child(weir_gltf_writer *writer, json_t *parent, const char *key, json_t *node) {
    json_int_t index = weir_gltf_add(writer, "nodes", node);
    weir_gltf_append(writer, parent, key, json_integer(index));
}

json_int_t weir_gltf_add_sampler(weir_gltf_writer *writer, const weir_texture_info *texture) {
    static const int modes[] = {[WEIR_WRAP_REPEAT] = SAMPLER_REPEAT,
                                [WEIR_WRAP_CLAMP] = SAMPLER_CLAMP_TO_EDGE,
                                [WEIR_WRAP_MIRROR] = SAMPLER_MIRRORED_REPEAT};
    static const int filters[] = {[WEIR_MINIFY_LINEAR] = SAMPLER_LINEAR_MIPMAP_LINEAR,
                                  [WEIR_MINIFY_NEAREST] = SAMPLER_NEAREST,
                                  [WEIR_MINIFY_NEAREST_MIPMAP_NEAREST] = SAMPLER_NEAREST_MIPMAP_NEAREST,
                                  [WEIR_MINIFY_NEAREST_MIPMAP_LINEAR] = SAMPLER_NEAREST_MIPMAP_LINEAR};
    json_t *sampler = json_pack("{si si}", "wrapS", modes[texture->wrap[0]], "wrapT", modes[texture->wrap[1]]);
    if (texture->magnify || texture->minify) {
        weir_gltf_set(writer, sampler, "magFilter",
                      json_integer(texture->magnify ? SAMPLER_NEAREST : SAMPLER_LINEAR));
        weir_gltf_set(writer, sampler, "minFilter", json_integer(filters[texture->minify]));
    }
    return weir_gltf_add(writer, "samplers", sampler);
}

json_int_t weir_gltf_add_buffer(weir_gltf_writer *writer, const char *uri, uint64_t size) {
    return weir_gltf_add(writer, "buffers", json_pack("{ss* sI}", "uri", uri, "byteLength", (json_int_t)size));
}

static json_t *create_view(json_int_t buffer, uint64_t offset, size_t size, int target) {
    return json_pack("{sI sI sI si}", "buffer", buffer, "byteOffset", (json_int_t)offset, "byteLength",
                     (json_int_t)size, "target", target);
}

static json_t *create_accessor(json_int_t view, int component_type, size_t components, size_t count) {
    static const char *const types[] = {"SCALAR", "VEC2", "VEC3", "VEC4"};
    return json_pack("{sI si sI ss}", "bufferView", view, "componentType", component_type, "count",
                     (json_int_t)count, "type", types[components - 1]);
}

static void set_bounds(weir_gltf_writer *writer, json_t *accessor, const weir_gltf_vertices *vertices,
                       const weir_gltf_attribute *attribute) {
    const uint8_t *first = (const uint8_t *)vertices->bytes + attribute->offset;
    for (size_t component = 0; component < attribute->components; component++) {
        float low = HUGE_VALF, high = -HUGE_VALF;
        for (size_t i = 0; i < vertices->count; i++) {
            float value;
            memcpy(&value, first + i * vertices->stride + component * sizeof value, sizeof value);
            low = WEIR_MIN(low, value);
            high = WEIR_MAX(high, value);
        }
        weir_gltf_append(writer, accessor, "min", json_real(low));
        weir_gltf_append(writer, accessor, "max", json_real(high));
    }
}

void weir_gltf_set_attributes(weir_gltf_writer *writer, json_t *primitive, const weir_gltf_vertices *vertices,
                              const weir_gltf_attribute *attributes, size_t attribute_count) {
    json_t *view = create_view(vertices->buffer, vertices->buffer_offset, vertices->count * vertices->stride,
                               TARGET_ARRAY_BUFFER);
    bool tightly_packed = vertices->stride == attributes[0].components * sizeof(float);
    if (!tightly_packed)
        weir_gltf_set(writer, view, "byteStride", json_integer((json_int_t)vertices->stride));
    json_int_t view_index = weir_gltf_add(writer, "bufferViews", view);

    json_t *by_name = get_or_create(writer, primitive, "attributes", json_object);
    for (size_t i = 0; i < attribute_count; i++) {
        const weir_gltf_attribute *attribute = &attributes[i];
        json_t *accessor = create_accessor(view_index, COMPONENT_FLOAT, attribute->components, vertices->count);
        if (attribute->offset)
            weir_gltf_set(writer, accessor, "byteOffset", json_integer((json_int_t)attribute->offset));
        if (strcmp(attribute->name, "POSITION") == 0) /* glTF requires bounds of this one */
            set_bounds(writer, accessor, vertices, attribute);
        weir_gltf_set(writer, by_name, attribute->name, json_integer(weir_gltf_add(writer, "accessors", accessor)));
    }
}

void weir_gltf_set_indices(weir_gltf_writer *writer, json_t *primitive, json_int_t buffer, uint64_t buffer_offset,
                           size_t count) {
    json_t *view = create_view(buffer, buffer_offset, count * sizeof(uint32_t), TARGET_ELEMENT_ARRAY_BUFFER);
    json_t *accessor =
        create_accessor(weir_gltf_add(writer, "bufferViews", view), COMPONENT_UNSIGNED_INT, 1, count);
    weir_gltf_set(writer, primitive, "indices", json_integer(weir_gltf_add(writer, "accessors", accessor)));
}

/* To be freed. NULL if memory ran out, here or earlier. */
static char *to_text(const weir_gltf_writer *writer, bool indented) {
    size_t layout = indented ? JSON_INDENT(1) : JSON_COMPACT;
    return writer->failed ? NULL : json_dumps(writer->root, layout | JSON_ENSURE_ASCII);
}

weir_status weir_gltf_write_json(const weir_gltf_writer *writer, bool indented, weir_sink sink, weir_error *error) {
    char *text = to_text(writer, indented);
    weir_status status = text ? weir_sink_write(sink, text, strlen(text), error) : WEIR_OUT_OF_MEMORY(error);
    free(text);
    return status;
}

/* A GLB is a header, a chunk of JSON padded with spaces to a multiple of four bytes, and a binary chunk. */
static weir_status write_glb_start(const char *text, uint32_t binary_size, weir_sink sink, weir_error *error) {
    typedef struct chunk_header {
        uint32_t size;
        char type[4];
    } chunk_header;
    size_t length = strlen(text);
    chunk_header json = {(uint32_t)weir_round_up(length, 4), {'J', 'S', 'O', 'N'}};
    chunk_header binary = {binary_size, {'B', 'I', 'N', 0}};
    struct {
        char magic[4];
        uint32_t version, file_size;
    } header = {.magic = {'g', 'l', 'T', 'F'}, .version = 2};
    header.file_size = (uint32_t)(sizeof header + sizeof json + json.size + sizeof binary + binary.size);
    WEIR_TRY(weir_sink_write(sink, &header, sizeof header, error));
    WEIR_TRY(weir_sink_write(sink, &json, sizeof json, error));
    WEIR_TRY(weir_sink_write(sink, text, length, error));
    WEIR_TRY(weir_sink_write(sink, "   ", json.size - length, error));
    return weir_sink_write(sink, &binary, sizeof binary, error);
}

weir_status weir_gltf_begin_glb(const weir_gltf_writer *writer, uint32_t binary_size, weir_sink sink,
                                weir_error *error) {
    char *text = to_text(writer, false);
    weir_status status = text ? write_glb_start(text, binary_size, sink, error) : WEIR_OUT_OF_MEMORY(error);
    free(text);
    return status;
}
