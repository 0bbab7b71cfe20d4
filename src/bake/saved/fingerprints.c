/* Lists the files that each input uses, through the hook that tells a caller of them, and hashes them in blocks on
 * all threads. */
#include "bake/saved/fingerprints.h"

#include "base/sort.h"
#include "source_hash.h"

#include <zstd.h>

weir_hash weir_hash_more(weir_hash so_far, const void *bytes, size_t size) {
    const weir_hash both[] = {so_far, weir_hash_bytes(0, bytes, size)};
    return weir_hash_bytes(0, both, sizeof both);
}

weir_hash weir_settings_hash(const weir_bake_desc *desc) {
    const weir_image_options *images = &desc->images;
    const uint32_t settings[] = {desc->quality,
                                 desc->keep_gutters,
                                 images->meaning,
                                 weir_float_bits(images->cutoff),
                                 images->wrap ? images->wrap[0] : WEIR_NONE,
                                 images->wrap ? images->wrap[1] : WEIR_NONE,
                                 images->as_stored,
                                 images->normal_y_down,
                                 images->dxt5nm,
                                 weir_float_bits(images->range[0]),
                                 weir_float_bits(images->range[1]),
                                 weir_float_bits(images->exposure),
                                 desc->separate_maps,
                                 desc->precision.position_bits,
                                 weir_float_bits(desc->precision.texture_psnr)};
    weir_hash hash = weir_hash_bytes(0, settings, sizeof settings);
    /* These names may divide an OBJ file. */
    for (size_t i = 0; i < desc->separate_count; i++)
        hash = weir_hash_more(hash, desc->separate[i], strlen(desc->separate[i]));
    return hash;
}

weir_hash weir_build_hash(void) {
    return weir_hash_bytes(ZSTD_versionNumber(), WEIR_SOURCE_HASH, sizeof WEIR_SOURCE_HASH);
}

/* Listing */

/* All zeros if nothing is there. */
static weir_path_info stamp_of(const char *path) {
    char resolved[WEIR_PATH_MAX];
    weir_path_info stamp = {0};
    if (weir_path_resolve(path, resolved, NULL) == WEIR_OK)
        weir_path_describe(resolved, &stamp);
    return stamp;
}

/* False when out of memory. */
static bool list_use(weir_sources *sources, const char *path) {
    weir_scene *scene = sources->scene;
    weir_heap *heap = scene->memory.heap;
    weir_source first = {.path = scene->desc->inputs[scene->input],
                         .first_mesh = (uint32_t)scene->meshes.count,
                         .first_use = (uint32_t)sources->uses.count};
    if (sources->inputs.count == scene->input && !WEIR_PUSH(heap, &sources->inputs, first))
        return false;
    uint32_t number = weir_map_put(heap, &sources->by_path, weir_hash_bytes(0, path, strlen(path)).low,
                                   (uint32_t)sources->files.count);
    if (number == sources->files.count) {
        weir_source_file file = {.path = weir_scope_string(&scene->memory, path, strlen(path)),
                                 .stamp = stamp_of(path)};
        if (!file.path || !WEIR_PUSH(heap, &sources->files, file))
            return false;
    }
    return number != WEIR_NONE && WEIR_PUSH(heap, &sources->uses, number);
}

static weir_status note_file(void *user, const char *path, weir_error *error) {
    weir_sources *sources = user;
    /* Until the scene has its root, folders are being searched. */
    if (sources->scene->nodes.count && !list_use(sources, path))
        return WEIR_OUT_OF_MEMORY(error);
    weir_file_hook hook = sources->callers_hook;
    return hook.read ? hook.read(hook.user, path, error) : WEIR_OK;
}

void weir_sources_watch(weir_sources *sources, weir_bake_desc *desc, weir_scene *scene) {
    *sources = (weir_sources){.scene = scene, .callers_hook = desc->files_read};
    desc->files_read = (weir_file_hook){note_file, sources};
}

static const uint32_t *uses_of(const weir_sources *sources, size_t input) {
    return sources->uses.data +
           (input < sources->inputs.count ? sources->inputs.data[input].first_use : sources->uses.count);
}

weir_status weir_sources_check(const weir_sources *sources, size_t input, weir_error *error) {
    for (const uint32_t *use = uses_of(sources, input); use < uses_of(sources, input + 1); use++) {
        const weir_source_file *file = &sources->files.data[*use];
        weir_path_info stamp = stamp_of(file->path);
        if (stamp.size != file->stamp.size || stamp.changed != file->stamp.changed)
            return WEIR_FAIL(error, WEIR_IO, "%s: it changed during the bake", file->path);
    }
    return WEIR_OK;
}

void weir_sources_free(weir_sources *sources) {
    weir_heap *heap = sources->scene->memory.heap;
    weir_free(heap, sources->inputs.data);
    weir_free(heap, sources->files.data);
    weir_free(heap, sources->uses.data);
    weir_free(heap, sources->by_path.cells);
}

/* Hashing */

/* A thread hashes a block, a piece at a time. */
enum { BLOCK_BYTES = 16 << 20, PIECE_BYTES = 256 << 10 };

typedef struct file_block {
    weir_source_file *file;
    uint64_t offset;
    weir_hash hash;
} file_block;

typedef struct block_list {
    weir_heap *heap;
    WEIR_ARRAY(file_block) blocks;
} block_list;

static weir_status hash_block(void *context, size_t index, uint32_t thread, weir_error *error) {
    (void)thread;
    const block_list *list = context;
    file_block *block = &list->blocks.data[index];
    uint8_t *piece = weir_resize(list->heap, NULL, 1, PIECE_BYTES);
    if (!piece)
        return WEIR_OUT_OF_MEMORY(error);
    weir_file file = {0};
    uint64_t end = WEIR_MIN(block->offset + BLOCK_BYTES, block->file->stamp.size);
    weir_status status = weir_file_open(block->file->path, &file, &(uint64_t){0}, error);
    for (uint64_t at = block->offset; status == WEIR_OK && at < end; at += PIECE_BYTES) {
        size_t size = (size_t)WEIR_MIN(end - at, PIECE_BYTES);
        status = weir_file_read(file, at, piece, size, error);
        if (status == WEIR_OK)
            block->hash = weir_hash_more(block->hash, piece, size);
    }
    weir_file_close(&file);
    weir_free(list->heap, piece);
    return weir_error_name(error, status, block->file->path);
}

/* A file's name counts, since it may decide its format, or its place in a UDIM set. Its folder does not. */
static weir_status hash_files(weir_sources *sources, weir_parallel *parallel, block_list *list, weir_error *error) {
    WEIR_EACH (weir_source_file, file, &sources->files) {
        const char *name = weir_base_name(file->path);
        file->hash = weir_hash_bytes(0, name, strlen(name));
        for (uint64_t at = 0; file->stamp.kind == WEIR_PATH_FILE && at < file->stamp.size; at += BLOCK_BYTES)
            if (!WEIR_PUSH(list->heap, &list->blocks, (file_block){.file = file, .offset = at}))
                return WEIR_OUT_OF_MEMORY(error);
    }
    WEIR_TRY(weir_parallel_for(parallel, 0, list->blocks.count, hash_block, list, error));
    WEIR_EACH (const file_block, block, &list->blocks)
        block->file->hash = weir_hash_more(block->file->hash, &block->hash, sizeof block->hash);
    return WEIR_OK;
}

weir_status weir_sources_hash(weir_sources *sources, weir_parallel *parallel, weir_error *error) {
    block_list list = {.heap = sources->scene->memory.heap};
    weir_status status = hash_files(sources, parallel, &list, error);
    weir_free(list.heap, list.blocks.data);
    for (size_t input = 0; status == WEIR_OK && input < sources->inputs.count; input++) {
        weir_hash *hash = &sources->inputs.data[input].hash;
        for (const uint32_t *use = uses_of(sources, input); use < uses_of(sources, input + 1); use++)
            *hash = weir_hash_more(*hash, &sources->files.data[*use].hash, sizeof *hash);
        status = weir_sources_check(sources, input, error);
    }
    return status;
}
