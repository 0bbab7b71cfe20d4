/* weir_pack_extract: names every file, writes each under a temporary name, and renames them only when all are
 * whole. */
#include "bake/extract/extract.h"

#include "base/folder.h"

#include <stdio.h>

weir_status weir_extract_read_page(extraction *job, weir_reader_op *op, weir_error *error) {
    WEIR_TRY(weir_reader_await(&job->reader, weir_reader_read_page, op, error));
    return weir_parallel_advance(job->parallel, 1, error);
}

weir_status weir_extract_open(extract_file *file, weir_error *error) {
    return weir_error_name(error, weir_output_open(file->path, &file->output, error), file->path);
}

static weir_status append(void *user, const void *bytes, size_t size, weir_error *error) {
    extract_file *file = user;
    if (file->heap) {
        if (!WEIR_RESERVE(file->heap, &file->memory, size + 1))
            return WEIR_OUT_OF_MEMORY(error);
        memcpy(file->memory.data + file->size, bytes, size);
        file->size = file->memory.count += size;
        return WEIR_OK;
    }
    weir_status status = weir_file_write(file->output.file, file->size, bytes, size, error);
    file->size += size;
    return weir_error_name(error, status, file->path);
}

weir_sink weir_extract_sink(extract_file *file) {
    return (weir_sink){append, file};
}

/* Syncing takes a millisecond or more a file, so many files share one sync of the whole disk. */
static bool syncs_whole_disk(const extraction *job) {
    enum { MAX_FILES_SYNCED_SINGLY = 64 };
    return job->file_count > MAX_FILES_SYNCED_SINGLY;
}

weir_status weir_extract_close(const extraction *job, extract_file *file, weir_error *error) {
    weir_status status = syncs_whole_disk(job) ? WEIR_OK : weir_file_sync(file->output.file, false, error);
    weir_file_close(&file->output.file);
    return weir_error_name(error, status, file->path);
}

/* Makes the folder, and opens an output in it as a lock. No extracted file's name starts with a dot. */
static weir_status lock_folder(extraction *job, weir_error *error) {
    static const char name[] = ".extract";
    const char *folder = job->desc.folder;
    size_t size = strlen(folder) + 1 + sizeof name;
    char *path = WEIR_NEW(&job->memory, char, size);
    if (!path)
        return WEIR_OUT_OF_MEMORY(error);
    snprintf(path, size, "%s/%s", folder, name);
    WEIR_TRY(weir_extract_check_path(job, path, error));
    WEIR_TRY(weir_error_name(error, weir_folder_create(folder, false, error), folder));
    return weir_error_name(error, weir_output_open(path, &job->lock, error), folder);
}

/* Progress is counted in pages: all of the geometry's, and those of each texture's finest level. */
static uint64_t count_pages(const extraction *job) {
    const weir_pack_info *pack = &job->reader.header.info;
    uint64_t pages = job->reader.header.form_pages[WEIR_FORM_GEOMETRY];
    for (uint32_t i = 0; i < pack->textures; i++) {
        const weir_texture_info *texture = &job->reader.catalog.textures[i].info;
        pages += (uint64_t)weir_level_pages(texture->width, 0) * weir_level_pages(texture->height, 0);
    }
    return pages;
}

static bool is_small_texture(const extraction *job, size_t number) {
    enum { MAX_SMALL_TEXELS = 1 << 20 };
    const weir_texture_info *texture = &job->reader.catalog.textures[number].info;
    return (uint64_t)texture->width * texture->height <= MAX_SMALL_TEXELS;
}

static weir_status write_if_small(void *job, size_t number, uint32_t thread, weir_error *error) {
    return is_small_texture(job, number) ? weir_extract_texture(job, thread, number, error) : WEIR_OK;
}

/* Small textures are written side by side. A large one has enough bands to busy the threads, and its bands take
 * much memory, so those go one at a time. */
static weir_status write_textures(extraction *job, weir_error *error) {
    uint32_t count = job->reader.header.info.textures;
    WEIR_TRY(weir_parallel_for(job->parallel, 0, count, write_if_small, job, error));
    for (uint32_t i = 0; i < count; i++)
        if (!is_small_texture(job, i))
            WEIR_TRY(weir_extract_texture(job, 0, i, error));
    return WEIR_OK;
}

static weir_status commit_files(extraction *job, weir_error *error) {
    if (syncs_whole_disk(job))
        WEIR_TRY(weir_error_name(error, weir_file_sync(job->lock.file, true, error), job->desc.folder));
    for (extract_file *file = job->files; file < job->files + job->file_count; file++) {
        WEIR_TRY(weir_error_name(error, weir_output_commit(&file->output, error), file->path));
        weir_log_write(&job->desc.files_written, "%s", file->name);
    }
    return WEIR_OK;
}

static weir_status extract_pack(extraction *job, weir_error *error) {
    if (!job->desc.folder || !*job->desc.folder)
        return WEIR_FAIL(error, WEIR_INVALID, "an extraction needs a folder");
    WEIR_TRY(weir_reader_open(&job->reader, error));
    WEIR_TRY(weir_extract_name_files(job, error));
    job->parallel = weir_parallel_create(&job->heap, job->desc.threads, job->desc.progress);
    if (!job->parallel)
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(lock_folder(job, error));
    weir_parallel_expect(job->parallel, count_pages(job));
    WEIR_TRY(write_textures(job, error));
    for (size_t i = 0; i < job->model_count; i++)
        WEIR_TRY(weir_extract_model(job, &job->models[i], error));
    for (extract_file *file = job->files; file < job->files + job->file_count; file++) {
        if (file->sidecar)
            WEIR_TRY(weir_extract_sidecar(job, file, error));
        else if (file->asset)
            weir_extract_warn_of_losses(job, file);
    }
    return commit_files(job, error);
}

void weir_extraction_free(extraction *job) {
    for (size_t i = 0; i < job->file_count; i++)
        weir_output_close(&job->files[i].output);
    weir_output_close(&job->lock);
    weir_parallel_destroy(job->parallel);
    weir_free(&job->heap, job->taken_names.cells);
    weir_scope_free(&job->memory);
    weir_reader_destroy(&job->reader);
    weir_unpacker_destroy(&job->unpacker);
}

weir_status weir_pack_extract(const weir_bytes *bytes, const weir_extract_desc *desc, weir_error *error) {
    extraction job = {.heap = {.allocator = desc->allocator}, .memory = {.heap = &job.heap}, .desc = *desc};
    weir_unpacker_init(&job.unpacker, &job.heap);
    weir_reader_init(&job.reader, bytes, &job.unpacker, NULL);
    weir_status status = extract_pack(&job, error);
    weir_extraction_free(&job);
    return status;
}
