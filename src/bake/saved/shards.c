/* A shard is a finished work file. Its header says which of how many it is, and of what, and the first also holds
 * the scene. A merge copies them end to end into its spill file, so that one is open at a time. */
#include "bake/saved/saved.h"

/* With the settings, this covers all that a bake is given. */
static weir_hash scene_hash(const weir_saved *saved) {
    const weir_scene *scene = &saved->baked->scene;
    weir_hash hash = weir_hash_bytes(0, &scene->up_axis, sizeof scene->up_axis);
    WEIR_EACH (const weir_source, input, &saved->sources.inputs)
        hash = weir_hash_more(hash, &input->hash, sizeof input->hash);
    WEIR_EACH (const weir_node, node, &scene->nodes)
        hash = weir_hash_more(hash, node->name, strlen(node->name));
    return hash;
}

static weir_status seal(weir_saved *saved, weir_error *error) {
    const weir_bake_desc *desc = &saved->baker->desc;
    weir_journal_header header = {.build = weir_build_hash(),
                                  .settings = weir_settings_hash(desc),
                                  .shard = desc->shard,
                                  .shard_count = desc->shard_count,
                                  .scene = scene_hash(saved),
                                  .bytes = saved->journal.link};
    WEIR_TRY(weir_file_truncate(saved->journal.file, header.bytes, error));
    WEIR_TRY(weir_journal_write_header(saved->journal.file, header, error));
    WEIR_TRY(weir_file_sync(saved->journal.file, false, error));
    return weir_path_rename(saved->path, desc->output, error);
}

weir_status weir_shard_write(weir_saved *saved, uint64_t *bytes, weir_error *error) {
    WEIR_TRY(weir_error_name(error, seal(saved, error), saved->baker->desc.output));
    *bytes = saved->journal.link;
    *saved->path = 0;
    return WEIR_OK;
}

bool weir_shard_recognise(const char *path) {
    weir_file file = {0};
    bool recognised = weir_file_open(path, &file, &(uint64_t){0}, NULL) == WEIR_OK && weir_journal_recognise(file);
    weir_file_close(&file);
    return recognised;
}

/* Checking that the inputs are the shards of one bake */

static weir_status read_header(weir_file file, uint64_t size, weir_journal_header *header, weir_error *error) {
    if (!weir_journal_recognise(file))
        return WEIR_FAIL(error, WEIR_INVALID,
                         "it is not a shard, and other inputs are; merge the shards by themselves first");
    WEIR_TRY(weir_journal_read_header(file, header, error));
    if (!header->shard || header->shard > header->shard_count)
        return WEIR_FAIL(error, WEIR_INVALID, "it is a bake's saved work, and not a finished shard");
    if (!weir_hash_equal(header->build, weir_build_hash()))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                         "another build of Weir baked this shard, and only that can merge it");
    if (size < header->bytes)
        return WEIR_FAIL(error, WEIR_TRUNCATED, "truncated: it has %" PRIu64 " of its %" PRIu64 " bytes", size,
                         header->bytes);
    return WEIR_OK;
}

/* Close the file whatever the outcome. */
static weir_status open_shard(const char *path, weir_file *file, weir_journal_header *header, weir_error *error) {
    uint64_t size;
    weir_status status = weir_file_open(path, file, &size, error);
    return weir_error_name(error, status == WEIR_OK ? read_header(*file, size, header, error) : status, path);
}

static weir_status check_match(const char *path, const weir_journal_header *header, const char *first_path,
                               const weir_journal_header *first, weir_error *error) {
    if (header->shard_count != first->shard_count)
        return WEIR_FAIL(error, WEIR_INVALID, "%s: it is one of %u shards, and %s is one of %u", path,
                         header->shard_count, first_path, first->shard_count);
    if (!weir_hash_equal(header->settings, first->settings))
        return WEIR_FAIL(error, WEIR_INVALID, "%s: it was baked with other options than %s", path, first_path);
    if (!weir_hash_equal(header->scene, first->scene))
        return WEIR_FAIL(error, WEIR_INVALID,
                         "%s: it was baked from other files than %s, or with another --name or --up", path,
                         first_path);
    return WEIR_OK;
}

/* `inputs` takes each shard's number to its place among the inputs. */
static weir_status check_set(const weir_bake_desc *desc, weir_journal_header *headers, weir_map *inputs,
                             weir_error *error) {
    for (uint32_t i = 0; i < desc->input_count; i++) {
        weir_file file = {0};
        weir_status status = open_shard(desc->inputs[i], &file, &headers[i], error);
        weir_file_close(&file);
        WEIR_TRY(status);
        WEIR_TRY(check_match(desc->inputs[i], &headers[i], desc->inputs[0], &headers[0], error));
        uint32_t first = weir_map_add(inputs, headers[i].shard, i);
        if (first != i)
            return WEIR_FAIL(error, WEIR_INVALID, "%s: it is shard %u/%u, and so is %s", desc->inputs[i],
                             headers[i].shard, headers[i].shard_count, desc->inputs[first]);
    }
    uint32_t count = headers->shard_count, missing = 1;
    if (desc->input_count == count)
        return WEIR_OK;
    while (weir_map_get(inputs, missing) != WEIR_NONE)
        missing++;
    if (desc->input_count + 1 == count)
        return WEIR_FAIL(error, WEIR_NOT_FOUND, "shard %u/%u of the bake of %s is missing", missing, count,
                         desc->inputs[0]);
    return WEIR_FAIL(error, WEIR_NOT_FOUND, "%zu shards of the bake of %s are missing, of which the first is %u/%u",
                     count - desc->input_count, desc->inputs[0], missing, count);
}

/* Gathering them */

weir_status weir_shard_damaged(const char *path, weir_error *error) {
    return WEIR_FAIL(error, WEIR_DAMAGED, "%s: the shard is damaged; bake it again", path);
}

weir_status weir_shards_lack(const char *name, weir_error *error) {
    return WEIR_FAIL(error, WEIR_DAMAGED, "%s: the shards lack a part of it", name);
}

typedef struct shard_copy {
    weir_baker *baker;
    weir_shard_file shard;
    weir_file file;
    uint64_t size;
} shard_copy;

enum { COPIED_BYTES = 1 << 20 };

static weir_status copy_block(void *context, size_t block, uint32_t thread, weir_error *error) {
    (void)thread;
    const shard_copy *copy = context;
    weir_baker *baker = copy->baker;
    uint64_t at = (uint64_t)block * COPIED_BYTES;
    size_t size = (size_t)WEIR_MIN(copy->size - at, COPIED_BYTES);
    uint8_t *bytes = weir_resize(&baker->heap, NULL, 1, size);
    if (!bytes)
        return WEIR_OUT_OF_MEMORY(error);
    weir_status status =
        weir_error_name(error, weir_file_read(copy->file, at, bytes, size, error), copy->shard.path);
    if (status == WEIR_OK)
        status = weir_error_name(error, weir_file_write(baker->spill, copy->shard.base + at, bytes, size, error),
                                 baker->desc.output);
    weir_free(&baker->heap, bytes);
    return status == WEIR_OK ? weir_parallel_advance(baker->parallel, size, error) : status;
}

static weir_status gather_shard(weir_saved *saved, const char *path, uint64_t size, weir_error *error) {
    weir_baker *baker = saved->baker;
    shard_copy copy = {.baker = baker, .shard = {path, atomic_fetch_add(&baker->spill_size, size)}, .size = size};
    if (!WEIR_PUSH(&baker->heap, &saved->shards, copy.shard))
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(weir_error_name(error, weir_file_open(path, &copy.file, &(uint64_t){0}, error), path));
    weir_status status =
        weir_parallel_for(baker->parallel, 0, weir_divide_up(size, COPIED_BYTES), copy_block, &copy, error);
    weir_file_close(&copy.file);
    WEIR_TRY(status);
    uint64_t length;
    WEIR_TRY(weir_journal_scan(&baker->heap, baker->spill, copy.shard.base, size,
                               (weir_record_filter){.unwanted_flags = WEIR_RECORD_IN_PACK}, &saved->index, &length,
                               error));
    return length == size ? WEIR_OK : weir_shard_damaged(path, error);
}

static weir_status gather_checked(weir_saved *saved, weir_journal_header *headers, weir_map *inputs,
                                  weir_error *error) {
    const weir_bake_desc *desc = &saved->baker->desc;
    WEIR_TRY(check_set(desc, headers, inputs, error));
    for (size_t i = 0; i < desc->input_count; i++)
        weir_parallel_expect(saved->baker->parallel, headers[i].bytes);
    for (size_t i = 0; i < desc->input_count; i++)
        WEIR_TRY(gather_shard(saved, desc->inputs[i], headers[i].bytes, error));
    return WEIR_OK;
}

weir_status weir_shards_gather(weir_saved *saved, weir_error *error) {
    weir_baker *baker = saved->baker;
    weir_baked *baked = saved->baked;
    weir_scene *scene = &baked->scene;
    weir_map inputs = {0};
    weir_journal_header *headers = WEIR_NEW(&scene->memory, weir_journal_header, baker->desc.input_count);
    if (!headers || !weir_map_reserve(&baker->heap, &inputs, baker->desc.input_count))
        return WEIR_OUT_OF_MEMORY(error);
    weir_status status = gather_checked(saved, headers, &inputs, error);
    weir_free(&baker->heap, inputs.cells);
    WEIR_TRY(status);
    WEIR_TRY(weir_saved_restore_scene(saved, error));
    baked->meshes = WEIR_NEW(&scene->memory, weir_baked_mesh, scene->meshes.count);
    baked->textures = WEIR_NEW(&scene->memory, weir_baked_texture, scene->textures.count);
    if (scene->memory.failed || !weir_saved_list_items(saved))
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < scene->meshes.count; i++)
        scene->meshes.data[i].file = saved->sources.inputs.data[saved->meshes.data[i].key.input].path;
    baker->saved = saved;
    WEIR_TRY(weir_saved_restore_items(saved, &(size_t){0}, error));
    for (size_t i = 0; i < scene->textures.count; i++)
        if (weir_saved_is_due(saved, scene->meshes.count + i))
            return weir_shards_lack(saved->sources.inputs.data[scene->textures.data[i].input].path, error);
    return WEIR_OK;
}
