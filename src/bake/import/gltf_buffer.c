/* Opens a glTF file's buffers and checks its buffer views against them. Views that meshoptimizer compressed are
 * decompressed here, one at a time, so that accessors see plain bytes. */
#include "bake/import/files.h"
#include "bake/import/gltf.h"
#include "base/signatures.h"

#include <meshoptimizer.h>

/* Opening a file for each of a tiny mesh's accessors takes longer than baking the mesh. But descriptors are few. */
static weir_status add_file(gltf_importer *gltf, gltf_file file, weir_error *error) {
    enum { MANY_ACCESSORS = 1024, MAX_HELD_OPEN = 32 };
    weir_scene *scene = gltf->scene;
    if (file.mapping.size <= WEIR_MAX_COPIED_BYTES)
        return WEIR_OK;
    if (!WEIR_RESERVE(scene->memory.heap, &gltf->files, 1))
        return WEIR_OUT_OF_MEMORY(error);
    if (!file.is_stashed && gltf->tables[GLTF_ACCESSORS].count >= MANY_ACCESSORS &&
        scene->files.held_open < MAX_HELD_OPEN) {
        WEIR_TRY(weir_file_open(file.path, &file.held, &(uint64_t){0}, error));
        scene->files.held_open++;
    }
    gltf->files.data[gltf->files.count++] = file;
    return WEIR_OK;
}

weir_status weir_gltf_end_stash(gltf_importer *gltf, gltf_view *bytes, weir_error *error) {
    gltf_file file = {.path = gltf->path, .is_stashed = true};
    WEIR_TRY(weir_stash_end(gltf->scene, &file.mapping, &file.offset, error));
    bytes->bytes = file.mapping.bytes;
    bytes->size = file.mapping.size;
    return add_file(gltf, file, error);
}

gltf_file weir_gltf_file_of(const gltf_importer *gltf, const void *bytes) {
    WEIR_EACH (const gltf_file, file, &gltf->files)
        if ((uintptr_t)bytes - (uintptr_t)file->mapping.bytes < file->mapping.size)
            return *file;
    return (gltf_file){.path = NULL};
}

/* A buffer that only stands in for compressed views need not be tagged as such. It is enough that it has no bytes.
 */
static bool is_fallback(const gltf_importer *gltf, const json_t *json, size_t index) {
    if (json_is_true(json_object_get(weir_gltf_extension(json, gltf->meshopt), "fallback")))
        return true;
    bool has_bytes = weir_gltf_string(json, "uri", NULL) || (index == 0 && gltf->binary.bytes);
    return !has_bytes && (weir_gltf_lists_extension(gltf, "extensionsUsed", gltf->meshopt) ||
                          weir_gltf_lists_extension(gltf, "extensionsRequired", gltf->meshopt));
}

static weir_status open_buffer(gltf_importer *gltf, size_t index, weir_error *error) {
    const json_t *json = weir_gltf_element(gltf, "buffers", index);
    gltf_view *buffer = &gltf->buffers[index];
    const char *uri = weir_gltf_string(json, "uri", NULL);
    const char *path = NULL;
    size_t length = weir_gltf_size(json, "byteLength");
    if (length == GLTF_INVALID_SIZE)
        return WEIR_FAIL(error, WEIR_DAMAGED, "a buffer's byteLength is not a whole number");
    if (is_fallback(gltf, json, index)) {
        *buffer = (gltf_view){.size = length};
        return WEIR_OK;
    }
    *buffer = gltf->binary;
    if (uri)
        WEIR_TRY(weir_gltf_open_uri(gltf, uri, false, buffer, &path, error));
    if (path) {
        weir_mapping file;
        WEIR_TRY(weir_error_name(error, weir_scene_map_file(gltf->scene, path, &file, error), path));
        WEIR_TRY(weir_error_name(error, weir_refuse_placeholder(file.bytes, file.size, error), path));
        *buffer = (gltf_view){.bytes = file.bytes, .size = file.size};
        WEIR_TRY(add_file(gltf, (gltf_file){.mapping = file, .path = path}, error));
    }
    if (buffer->size < length)
        return WEIR_FAIL(error, WEIR_TRUNCATED, "%s: truncated: it has %zu of its %zu bytes",
                         path ? path : "its buffer", buffer->size, length);
    return WEIR_OK;
}

/* How to decompress a view. */
typedef struct view_codec {
    int (*decode)(void *to, size_t count, size_t stride, const unsigned char *from, size_t size);
    void (*unfilter)(void *values, size_t count, size_t stride); /* NULL for no filter */
    bool attributes;                                             /* it holds vertex attributes, and not indices */
} view_codec;

/* These two give false for a name that is unknown, or that does not allow the count or stride. meshoptimizer only
 * asserts as much. */
static bool choose_mode(const char *mode, size_t count, size_t stride, view_codec *codec) {
    if (strcmp(mode, "ATTRIBUTES") == 0) {
        codec->attributes = true;
        codec->decode = meshopt_decodeVertexBuffer;
        return stride && stride % 4 == 0 && stride <= 256;
    }
    if (stride != 2 && stride != 4)
        return false;
    if (strcmp(mode, "TRIANGLES") == 0) {
        codec->decode = meshopt_decodeIndexBuffer;
        return count % 3 == 0;
    }
    codec->decode = meshopt_decodeIndexSequence;
    return strcmp(mode, "INDICES") == 0;
}

static bool choose_filter(const char *filter, size_t stride, view_codec *codec) {
    if (strcmp(filter, "OCTAHEDRAL") == 0) {
        codec->unfilter = meshopt_decodeFilterOct;
        return stride == 4 || stride == 8;
    }
    if (strcmp(filter, "QUATERNION") == 0) {
        codec->unfilter = meshopt_decodeFilterQuat;
        return stride == 8;
    }
    if (strcmp(filter, "EXPONENTIAL") == 0) {
        codec->unfilter = meshopt_decodeFilterExp;
        return codec->attributes;
    }
    return strcmp(filter, "NONE") == 0;
}

enum { VERTEX_CODEC_1 = 0xa1 }; /* the first byte of such a stream */

static weir_status refuse_later_codec(const char *feature, weir_error *error) {
    return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                     "its KHR_meshopt_compression uses %s, which this Weir cannot decode; compress it with "
                     "EXT_meshopt_compression",
                     feature);
}

static weir_status decode_view(const gltf_importer *gltf, const view_codec *codec, size_t count, weir_scope *scope,
                               gltf_view *view, weir_error *error) {
    size_t stride = view->stride;
    uint8_t *bytes = weir_scope_alloc(scope, count, stride);
    if (!bytes)
        return WEIR_OUT_OF_MEMORY(error);
    bool decoded = codec->decode(bytes, count, stride, view->bytes, view->size) == 0;
    if (!decoded && codec->attributes && view->size && view->bytes[0] == VERTEX_CODEC_1)
        return refuse_later_codec("version 1 of meshoptimizer's vertex codec", error);
    if (!decoded)
        return WEIR_FAIL(error, WEIR_DAMAGED, "a compressed buffer view does not decode");
    weir_mapping_release(weir_gltf_file_of(gltf, view->bytes).mapping);
    if (codec->unfilter)
        codec->unfilter(bytes, count, stride);
    *view = (gltf_view){.bytes = bytes, .size = count * stride, .stride = codec->attributes ? stride : 0};
    return WEIR_OK;
}

static weir_status decompress_view(gltf_importer *gltf, const json_t *extension, gltf_view *view,
                                   weir_error *error) {
    enum { MAX_RATIO = 1024 }; /* no mode compresses better */
    size_t count = weir_gltf_size(extension, "count");
    size_t stride = view->stride;
    if (strcmp(weir_gltf_string(extension, "filter", ""), "COLOR") == 0)
        return refuse_later_codec("the COLOR filter", error);
    view_codec codec = {0};
    bool valid = choose_mode(weir_gltf_string(extension, "mode", ""), count, stride, &codec) &&
                 choose_filter(weir_gltf_string(extension, "filter", "NONE"), stride, &codec);
    if (!valid || !view->bytes || count * stride / MAX_RATIO > view->size)
        return WEIR_FAIL(error, WEIR_DAMAGED, "a compressed buffer view's description is unsound");
    WEIR_TRY(weir_scene_charge(gltf->scene, count * stride / 4, error));
    WEIR_TRY(weir_scene_check_memory(gltf->scene, "a meshopt-compressed buffer view cannot be read in parts, so it",
                                     count * stride + view->size, error));
    weir_scope scratch = {.heap = gltf->scene->memory.heap};
    bool is_stashed = count * stride >= WEIR_LEAST_STASHED_BYTES;
    weir_status status =
        decode_view(gltf, &codec, count, is_stashed ? &scratch : &gltf->scene->memory, view, error);
    if (status == WEIR_OK && is_stashed)
        status = weir_stash_append(gltf->scene, view->bytes, view->size, error);
    if (status == WEIR_OK && is_stashed)
        status = weir_gltf_end_stash(gltf, view, error);
    weir_scope_free(&scratch);
    return status;
}

static weir_status locate_range(const gltf_importer *gltf, const json_t *range, gltf_view *view,
                                weir_error *error) {
    json_t *buffer;
    size_t index;
    size_t offset = weir_gltf_size(range, "byteOffset");
    WEIR_TRY(weir_gltf_follow(gltf, "buffers", json_object_get(range, "buffer"), &buffer, &index, error));
    *view = (gltf_view){.size = weir_gltf_size(range, "byteLength"), .stride = weir_gltf_size(range, "byteStride")};
    if (offset + view->size > gltf->buffers[index].size)
        return WEIR_FAIL(error, WEIR_DAMAGED, "a buffer view reaches past the end of its buffer");
    view->bytes = gltf->buffers[index].bytes ? gltf->buffers[index].bytes + offset : NULL;
    return WEIR_OK;
}

static bool open_plain_view(const gltf_importer *gltf, const json_t *json, size_t index) {
    return !weir_gltf_extension(json, gltf->meshopt) &&
           locate_range(gltf, json, &gltf->views[index], NULL) == WEIR_OK;
}

static weir_status open_view(gltf_importer *gltf, json_t *json, size_t index, weir_error *error) {
    const json_t *compression = weir_gltf_extension(json, gltf->meshopt);
    WEIR_TRY(locate_range(gltf, compression ? compression : json, &gltf->views[index], error));
    return compression ? decompress_view(gltf, compression, &gltf->views[index], error) : WEIR_OK;
}

weir_status weir_gltf_open_buffers(gltf_importer *gltf, weir_error *error) {
    /* The later extension allows streams that meshoptimizer may be too old for, so its fallback is preferred. */
    bool later = weir_gltf_lists_extension(gltf, "extensionsRequired", "KHR_meshopt_compression");
    gltf->meshopt = later ? "KHR_meshopt_compression" : "EXT_meshopt_compression";
    WEIR_TRY(add_file(gltf, (gltf_file){.mapping = gltf->text->file, .path = gltf->path}, error));
    for (size_t i = 0; i < weir_gltf_count(gltf, "buffers"); i++)
        WEIR_TRY(open_buffer(gltf, i, error));
    return weir_gltf_read_table(gltf, GLTF_VIEWS, open_plain_view, open_view, error);
}
