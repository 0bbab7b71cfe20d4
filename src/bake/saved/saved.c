/* The work file's life: opening it as the spill file, finding and adding records, and what is left of it when the
 * bake ends. */
#include "bake/saved/saved.h"

#include <stdio.h>

/* In texels or what takes as long, of which a core does tens of millions in a second. */
enum {
    LONG_WORK = 1 << 24,     /* a shorter bake leaves no work file */
    BATCH_WORK = 1 << 21,    /* the most finished work that a kill may lose */
    ANNOUNCED_WORK = 1 << 30 /* a longer bake names its work file as it starts, as it cannot when it is killed */
};

enum { BATCH_BYTES = 256 << 10 };

void weir_saved_init(weir_saved *saved, weir_baker *baker, weir_baked *baked) {
    *saved =
        (weir_saved){.baker = baker, .baked = baked, .journal = {.heap = &baker->heap, .end = &baker->spill_size}};
    weir_sources_watch(&saved->sources, &baker->desc, &baked->scene);
    weir_unpacker_init(&saved->unpacker, &baker->heap);
    weir_lock_init(&saved->lock);
}

/* Side files */

enum { SIDE_SUFFIX_BYTES = 2 };

static void name_side_file(const weir_saved *saved, uint32_t number, char path[WEIR_PATH_MAX]) {
    snprintf(path, WEIR_PATH_MAX, "%.*s.%c", WEIR_PATH_MAX - 1 - SIDE_SUFFIX_BYTES, saved->path,
             (char)('1' + number));
}

void weir_saved_side_path(const weir_saved *saved, const weir_work_item *item, char path[WEIR_PATH_MAX]) {
    *path = 0;
    for (uint32_t i = 0; i < saved->side_count; i++)
        if (&saved->meshes.data[saved->side_items[i]] == item)
            name_side_file(saved, i, path);
}

uint64_t weir_saved_side_bytes(const weir_saved *saved) {
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < saved->side_count; i++) {
        char path[WEIR_PATH_MAX];
        weir_path_info file;
        name_side_file(saved, i, path);
        bytes += weir_path_describe(path, &file) ? file.size : 0;
    }
    return bytes;
}

static void remove_side_files(const weir_saved *saved, uint32_t first) {
    for (uint32_t i = first; i < WEIR_SIDE_FILES; i++) {
        char path[WEIR_PATH_MAX];
        name_side_file(saved, i, path);
        weir_path_remove(path);
    }
}

/* For the log: the work file's path, and the size of all that is saved. */
static void log_saved_work(const weir_saved *saved, const char *before, const char *after) {
    uint64_t side_bytes = weir_saved_side_bytes(saved);
    weir_log_write(&saved->baker->desc.log, "%s saved in %s%s (%.1f MiB)%s", before, saved->path,
                   side_bytes ? "*" : "", (double)(saved->journal.link + side_bytes) / (1 << 20), after);
}

/* Records */

weir_work_key weir_work_key_of_piece(weir_work_key whole, const char *kind, uint64_t first, uint64_t second) {
    const uint64_t words[] = {whole.hash.low, whole.hash.high, weir_hash_bytes(0, kind, strlen(kind)).low, first,
                              second};
    return (weir_work_key){weir_hash_bytes(0, words, sizeof words), whole.input};
}

/* A merge has nothing to bake it again from. */
static weir_status report_damage(const weir_saved *saved, const weir_record_place *place, weir_error *error) {
    WEIR_EACH (const weir_shard_file, shard, &saved->shards)
        if (shard->base == place->base)
            return weir_shard_damaged(shard->path, error);
    return WEIR_OK;
}

weir_status weir_saved_find(weir_saved *saved, uint32_t thread, weir_work_key key, weir_record_fields fields,
                            void *object, bool *found, weir_error *error) {
    weir_baker *baker = saved->baker;
    const weir_record_place *place = weir_record_find(&saved->index, key.hash);
    *found = false;
    bool in_pack = place && place->head.flags & WEIR_RECORD_IN_PACK;
    if (!place || (in_pack && !saved->old_pack))
        return WEIR_OK;
    uint8_t *body = weir_resize(&baker->heap, NULL, 1, place->head.size);
    if (!body)
        return WEIR_OUT_OF_MEMORY(error);
    weir_record record = {.fields = weir_fields_read(body, place->head.size),
                          .baker = baker,
                          .error = error,
                          .thread = thread,
                          .base = place->base,
                          .old_pack = in_pack ? saved->old_pack : NULL,
                          .unpacker = &saved->unpacker};
    record.status = weir_error_name(
        error, weir_file_read(baker->spill, place->offset, body, place->head.size, error), baker->desc.output);
    if (record.status == WEIR_OK)
        fields(&record, object);
    weir_free(&baker->heap, body);
    WEIR_TRY(record.status);
    *found = !record.fields.failed && record.fields.at == record.fields.size;
    return *found ? WEIR_OK : report_damage(saved, place, error);
}

/* Work is kept under the hash of what its input was, so none is written once that has changed. Hold the lock. */
static weir_status flush(weir_saved *saved, weir_error *error) {
    WEIR_EACH (const uint32_t, input, &saved->batch_inputs)
        WEIR_TRY(weir_sources_check(&saved->sources, *input, error));
    bool any = saved->journal.batch.count > 0;
    WEIR_TRY(weir_error_name(error, weir_journal_flush(&saved->journal, error), saved->baker->desc.output));
    saved->holds_work |= any;
    saved->batch_inputs.count = 0;
    saved->batch_work = 0;
    if (saved->journal.batch.capacity > (size_t)4 * BATCH_BYTES) {
        weir_free(saved->journal.heap, saved->journal.batch.data);
        memset(&saved->journal.batch, 0, sizeof saved->journal.batch);
    }
    return WEIR_OK;
}

/* Hold the lock. */
static weir_status add_to_batch(weir_saved *saved, uint32_t input, weir_record_head head, const uint8_t *body,
                                uint64_t work, weir_error *error) {
    size_t inputs = saved->batch_inputs.count;
    bool listed = inputs && saved->batch_inputs.data[inputs - 1] == input;
    if ((!listed && !WEIR_PUSH(&saved->baker->heap, &saved->batch_inputs, input)) ||
        !weir_journal_put(&saved->journal, head, body))
        return WEIR_OUT_OF_MEMORY(error);
    saved->batch_work += work;
    return saved->batch_work < BATCH_WORK && saved->journal.batch.count < BATCH_BYTES ? WEIR_OK
                                                                                      : flush(saved, error);
}

weir_status weir_saved_add(weir_saved *saved, weir_work_key key, weir_record_fields fields, void *object,
                           uint32_t flags, uint64_t work, weir_error *error) {
    if (!*saved->path)
        return WEIR_OK;
    weir_record record = {.fields = weir_fields_write(NULL, 0), .baker = saved->baker, .error = error};
    fields(&record, object);
    weir_record_head head = {.key = key.hash,
                             .source = saved->sources.inputs.data[key.input].hash.low,
                             .size = (uint32_t)record.fields.at,
                             .flags = flags};
    uint8_t *body = weir_resize(&saved->baker->heap, NULL, 1, head.size);
    if (!body)
        return WEIR_OUT_OF_MEMORY(error);
    record.fields = weir_fields_write(body, head.size);
    fields(&record, object);
    if (record.status == WEIR_OK) {
        weir_lock_acquire(&saved->lock);
        record.status = add_to_batch(saved, key.input, head, body, work, error);
        weir_lock_release(&saved->lock);
    }
    weir_free(&saved->baker->heap, body);
    return record.status;
}

/* Starting */

static weir_journal_header header_of(const weir_saved *saved) {
    return (weir_journal_header){.build = weir_build_hash(), .settings = weir_settings_hash(&saved->baker->desc)};
}

/* Indexes the records in the first `size` bytes of the work file that were made from the inputs as they are now. */
static weir_status index_current(weir_saved *saved, uint64_t size, uint64_t *length, weir_error *error) {
    weir_baker *baker = saved->baker;
    weir_map current = {0};
    if (!weir_map_reserve(&baker->heap, &current, saved->sources.inputs.count))
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_EACH (const weir_source, input, &saved->sources.inputs)
        weir_map_add(&current, input->hash.low, 0);
    weir_record_filter filter = {baker->desc.shard ? WEIR_RECORD_IN_PACK : 0, &current};
    weir_status status =
        weir_journal_scan(&baker->heap, baker->spill, 0, size, filter, &saved->index, length, error);
    weir_free(&baker->heap, current.cells);
    return status;
}

/* `*length` is how much of the file is worth keeping. */
static weir_status read_earlier_work(weir_saved *saved, uint64_t size, uint64_t *length, weir_error *error) {
    weir_baker *baker = saved->baker;
    weir_journal_header header, expected = header_of(saved);
    *length = 0;
    if (weir_journal_read_header(baker->spill, &header, NULL) != WEIR_OK ||
        !weir_hash_equal(header.build, expected.build) || !weir_hash_equal(header.settings, expected.settings))
        return WEIR_OK;
    WEIR_TRY(index_current(saved, size, length, error));
    bool in_pack = false;
    WEIR_EACH (const weir_record_place, place, &saved->index.places) {
        in_pack |= (place->head.flags & WEIR_RECORD_IN_PACK) != 0;
        saved->holds_work |= !(place->head.flags & WEIR_RECORD_IN_PACK);
    }
    if (!in_pack && !saved->holds_work)
        *length = 0;
    if (in_pack)
        saved->old_pack = weir_old_pack_open(&saved->unpacker, baker->desc.output);
    return WEIR_OK;
}

/* The output is locked, so no other bake has its work file. */
static weir_status open_work_file(weir_saved *saved, const char *path, weir_error *error) {
    weir_baker *baker = saved->baker;
    uint64_t size, length;
    weir_file_close(&baker->spill);
    WEIR_TRY(weir_file_open_to_update(path, &baker->spill, &size, error));
    saved->journal.file = baker->spill;
    WEIR_TRY(read_earlier_work(saved, size, &length, error));
    memcpy(saved->path, path, strlen(path) + 1);
    return weir_journal_start(&saved->journal, header_of(saved), length, error);
}

static weir_status start_saving(weir_saved *saved, const char *path, weir_work_measures measures,
                                weir_error *error) {
    weir_baker *baker = saved->baker;
    WEIR_EACH (const weir_source_file, file, &saved->sources.files)
        if (weir_path_same_file(file->path, path))
            return WEIR_FAIL(error, WEIR_INVALID, "saving work in %s would overwrite an input", path);
    WEIR_TRY(weir_sources_hash(&saved->sources, baker->parallel, error));
    WEIR_TRY(weir_error_name(error, open_work_file(saved, path, error), path));
    remove_side_files(saved, saved->holds_work ? saved->side_count : 0);
    if (saved->holds_work)
        log_saved_work(saved, "resuming the work that is", "");
    baker->saved = saved;
    if (!weir_saved_list_items(saved) || (baker->desc.shard && !weir_saved_divide_items(saved, measures)))
        return WEIR_OUT_OF_MEMORY(error);
    if (baker->desc.shard == 1)
        WEIR_TRY(weir_saved_add_scene(saved, error));
    size_t restored;
    WEIR_TRY(weir_saved_restore_items(saved, &restored, error));
    if (saved->old_pack && restored)
        weir_log_write(&baker->desc.log, "%s: %zu of its %zu meshes and textures need not be baked again",
                       baker->desc.output, restored, saved->meshes.count + saved->textures.count);
    weir_old_pack_close(saved->old_pack);
    saved->old_pack = NULL;
    return WEIR_OK;
}

/* False if that is too long. */
static bool name_work_file(const weir_bake_desc *desc, char path[WEIR_PATH_MAX]) {
    return snprintf(path, WEIR_PATH_MAX, "%s.weir-work", desc->output) < WEIR_PATH_MAX - SIDE_SUFFIX_BYTES;
}

bool weir_saved_exists(const weir_bake_desc *desc) {
    char path[WEIR_PATH_MAX];
    return name_work_file(desc, path) && weir_path_describe(path, &(weir_path_info){0});
}

weir_status weir_saved_start(weir_saved *saved, weir_work_measures measures, weir_error *error) {
    const weir_bake_desc *desc = &saved->baker->desc;
    const weir_scene *scene = &saved->baked->scene;
    uint64_t work = 0;
    for (size_t i = 0; i < scene->meshes.count + scene->textures.count; i++)
        work += measures.work(scene, i);
    saved->is_long = work >= LONG_WORK;
    for (uint32_t i = 0; i < scene->meshes.count && !desc->shard; i++)
        if (measures.work(scene, i) > work / WEIR_SIDE_FILES && measures.is_divisible(scene, i))
            saved->side_items[saved->side_count++] = i;
    char path[WEIR_PATH_MAX];
    if (!name_work_file(desc, path))
        return WEIR_FAIL(error, WEIR_INVALID, "%s: the path is too long", desc->output);
    /* Even a short bake takes over a work file, which would otherwise stay for good. */
    if (!saved->is_long && !desc->shard && !weir_saved_exists(desc))
        return WEIR_OK;
    WEIR_TRY(start_saving(saved, path, measures, error));
    if (work >= ANNOUNCED_WORK && !saved->holds_work)
        weir_log_write(&desc->log, "saving work in %s; if the bake stops, the same command resumes it", path);
    return WEIR_OK;
}

/* Ending */

static void forget_earlier_work(weir_saved *saved) {
    weir_heap *heap = &saved->baker->heap;
    weir_record_index_free(heap, &saved->index);
    weir_old_pack_close(saved->old_pack);
    saved->old_pack = NULL;
    weir_free(heap, saved->meshes.data);
    weir_free(heap, saved->textures.data);
    memset(&saved->meshes, 0, sizeof saved->meshes);
    memset(&saved->textures, 0, sizeof saved->textures);
    saved->baker->saved = NULL;
}

weir_status weir_saved_stop(weir_saved *saved, weir_error *error) {
    forget_earlier_work(saved);
    return flush(saved, error);
}

static weir_status copy_lasting_record(weir_saved *saved, const weir_record_place *place, weir_journal *to) {
    weir_record_head head = place->head;
    head.flags |= WEIR_RECORD_IN_PACK;
    uint8_t *body = weir_resize(to->heap, NULL, 1, head.size);
    weir_status status =
        body ? weir_file_read(saved->baker->spill, place->offset, body, head.size, NULL) : WEIR_NO_MEMORY;
    if (status == WEIR_OK && !weir_journal_put(to, head, body))
        status = WEIR_NO_MEMORY;
    weir_free(to->heap, body);
    return status == WEIR_OK && to->batch.count >= BATCH_BYTES ? weir_journal_flush(to, NULL) : status;
}

static weir_status copy_lasting_records(weir_saved *saved, weir_journal *to) {
    WEIR_TRY(index_current(saved, saved->journal.link, &(uint64_t){0}, NULL));
    WEIR_TRY(weir_journal_start(to, header_of(saved), 0, NULL));
    WEIR_EACH (const weir_record_place, place, &saved->index.places)
        if (place->head.flags & WEIR_RECORD_LASTING)
            WEIR_TRY(copy_lasting_record(saved, place, to));
    return weir_journal_flush(to, NULL);
}

/* Replaces the work file by its lasting records alone. The pack is written, so a failure only costs the next bake
 * time. Returns whether there is such a file. */
static bool leave_journal(weir_saved *saved) {
    weir_output output = {0};
    _Atomic uint64_t end = 0;
    if (weir_output_open(saved->path, &output, NULL) != WEIR_OK)
        return false;
    weir_journal journal = {.heap = &saved->baker->heap, .file = output.file, .end = &end};
    bool left = copy_lasting_records(saved, &journal) == WEIR_OK && !weir_journal_is_empty(&journal) &&
                weir_output_commit(&output, NULL) == WEIR_OK;
    weir_output_close(&output);
    weir_free(journal.heap, journal.batch.data);
    return left;
}

/* Returns whether the work file is worth keeping. What follows its last batch is unfinished. */
static bool keep_after_failure(weir_saved *saved) {
    flush(saved, NULL);
    if (weir_journal_is_empty(&saved->journal))
        return false;
    weir_file_truncate(saved->journal.file, saved->journal.link, NULL);
    if (saved->holds_work)
        log_saved_work(saved, "the work so far is", "; the same command resumes it");
    return true;
}

void weir_saved_end(weir_saved *saved, weir_status outcome) {
    weir_heap *heap = &saved->baker->heap;
    forget_earlier_work(saved);
    if (*saved->path) {
        bool may_change_in_part = saved->is_long && saved->sources.inputs.count > 1;
        bool kept = outcome == WEIR_OK ? may_change_in_part && leave_journal(saved) : keep_after_failure(saved);
        if (outcome == WEIR_OK || !kept)
            remove_side_files(saved, 0);
        if (!kept)
            weir_path_remove(saved->path);
    }
    weir_record_index_free(heap, &saved->index);
    weir_free(heap, saved->journal.batch.data);
    weir_free(heap, saved->batch_inputs.data);
    weir_free(heap, saved->shards.data);
    weir_sources_free(&saved->sources);
    weir_unpacker_destroy(&saved->unpacker);
    weir_lock_destroy(&saved->lock);
}
