/* The stages of a bake: import the scene, bake its meshes and textures, make the preview, and write the pack. Each
 * mesh and texture is a task, largest first, which spreads its work over idle threads. A task starts only when its
 * estimated memory fits under the limit. */
#include "bake/cluster/hierarchy.h"
#include "bake/cluster/small_parts.h"
#include "bake/core/baked.h"
#include "bake/import/import.h"
#include "bake/inputs/inputs.h"
#include "bake/tile/tiler.h"
#include "bake/tile/uv_coverage.h"
#include "bake/write/write.h"
#include "base/sort.h"
#include "base/thread.h"

typedef struct bake_job {
    weir_baker baker;
    weir_baked baked;
    weir_header header;
    weir_output output;
    weir_keyed *tasks;  /* largest first; task n is mesh n, and the textures' numbers follow the meshes' */
    weir_mapping cover; /* bitmaps of the texels that triangles cover */

    weir_lock lock;                /* guards the two below */
    uint64_t memory_in_use;        /* the estimates of the running tasks */
    uint64_t memory_since_release; /* those of the tasks that have ended since the cover was last released */
} bake_job;

/* NULL if the task is a mesh's. */
static const weir_scene_texture *task_texture(const weir_scene *scene, size_t task) {
    return task < scene->meshes.count ? NULL : &scene->textures.data[task - scene->meshes.count];
}

static uint64_t task_memory(const weir_scene *scene, size_t task) {
    const weir_scene_texture *texture = task_texture(scene, task);
    return texture ? weir_tiler_memory(texture) : weir_hierarchy_memory(scene, &scene->meshes.data[task]);
}

/* In texels, or what takes as long. */
static uint64_t task_work(const weir_scene *scene, size_t task) {
    const weir_scene_texture *texture = task_texture(scene, task);
    return texture ? (uint64_t)texture->info.width * texture->info.height
                   : weir_hierarchy_work(&scene->meshes.data[task]);
}

/* Waits until other tasks have left room. */
static void reserve_memory(bake_job *job, uint64_t memory) {
    weir_lock_acquire(&job->lock);
    while (job->memory_in_use + memory > job->baker.desc.max_ram)
        weir_lock_wait(&job->lock);
    job->memory_in_use += memory;
    weir_lock_release(&job->lock);
}

/* The cover is a mapped file, of which a task makes resident about as much as its other memory. Those pages are
 * released once enough have built up: doing so after every small task would cost more than the task. */
static void return_memory(bake_job *job, uint64_t memory) {
    enum { RELEASE_BYTES = 16 << 20 };
    weir_lock_acquire(&job->lock);
    job->memory_in_use -= memory;
    job->memory_since_release += memory;
    bool due = job->memory_since_release > RELEASE_BYTES;
    if (due)
        job->memory_since_release = 0;
    weir_lock_wake_all(&job->lock);
    weir_lock_release(&job->lock);
    if (due)
        weir_mapping_release(job->cover);
}

static weir_status cover_mesh(void *context, size_t mesh, uint32_t thread, weir_error *error) {
    (void)thread;
    bake_job *job = context;
    uint64_t memory = task_memory(&job->baked.scene, mesh);
    reserve_memory(job, memory);
    weir_status status = weir_uv_coverage_add(&job->baked.scene, &job->baked.scene.meshes.data[mesh], error);
    return_memory(job, memory);
    return status;
}

static weir_status run_task(void *context, size_t index, uint32_t thread, weir_error *error) {
    bake_job *job = context;
    const weir_scene *scene = &job->baked.scene;
    size_t task = job->tasks[index].value;
    uint64_t memory = task_memory(scene, task);
    reserve_memory(job, memory);

    weir_status status;
    if (task < scene->meshes.count) {
        const weir_scene_mesh *mesh = &scene->meshes.data[task];
        weir_hierarchy_desc desc = {.scene = scene, .mesh = mesh, .detach_small_parts = true};
        status = weir_hierarchy_build(&job->baker, thread, &desc, &job->baked.meshes[task], error);
    } else {
        task -= scene->meshes.count;
        status = weir_tiler_run(&job->baker, thread, scene, task, &job->baked.textures[task], error);
    }

    return_memory(job, memory);
    return status;
}

static weir_status check_memory(const bake_job *job, size_t task, weir_error *error) {
    const weir_scene *scene = &job->baked.scene;
    uint64_t needed = task_memory(scene, task);
    uint64_t allowed = job->baker.desc.max_ram;
    const weir_scene_texture *texture = task_texture(scene, task);
    if (texture)
        return weir_recipe_check_memory(texture->recipe, needed, allowed, error);
    if (needed <= allowed)
        return WEIR_OK;
    return WEIR_FAIL(error, WEIR_NO_MEMORY,
                     "%s: its largest mesh needs about %" PRIu64 " bytes of memory, and --max-ram allows %" PRIu64,
                     scene->meshes.data[task].file, needed, allowed);
}

/* Refuses a bake that is likely to fill the disk, and warns of one that could. Pages are on the disk twice, in the
 * spill file and in the pack. A texture's pages hardly compress unless its image is flat, and then the image's file
 * is small too. */
static weir_status check_disk(const bake_job *job, weir_error *error) {
    enum { BYTES_PER_TRIANGLE = 10, MAX_GROWTH = 8 };
    uint64_t likely = 0;
    uint64_t free_bytes = weir_file_free_bytes(job->output.file);
    WEIR_EACH (const weir_scene_mesh, mesh, &job->baked.scene.meshes)
        likely += 2 * BYTES_PER_TRIANGLE * mesh->triangles;
    uint64_t worst_case = likely;
    WEIR_EACH (const weir_scene_texture, texture, &job->baked.scene.textures) {
        uint64_t bytes = weir_tiler_page_bytes(texture);
        worst_case += 2 * bytes;
        likely += 2 * WEIR_MIN(bytes, MAX_GROWTH * texture->recipe->facts.file_bytes);
    }
    const char *output = job->baker.desc.output;
    if (free_bytes < likely)
        return WEIR_FAIL(error, WEIR_IO,
                         "%s: the bake needs about %" PRIu64 " bytes of disk space there, and %" PRIu64 " are free",
                         output, likely, free_bytes);
    if (free_bytes < worst_case)
        weir_log_write(&job->baker.desc.log,
                       "%s: the bake may need up to %" PRIu64 " bytes of disk space, and %" PRIu64 " are free",
                       output, worst_case, free_bytes);
    return WEIR_OK;
}

static weir_status bake_meshes_and_textures(bake_job *job, weir_error *error) {
    weir_scene *scene = &job->baked.scene;
    size_t meshes = scene->meshes.count;
    size_t count = meshes + scene->textures.count;
    job->baked.meshes = WEIR_NEW(&scene->memory, weir_baked_mesh, meshes);
    job->baked.textures = WEIR_NEW(&scene->memory, weir_baked_texture, scene->textures.count);
    job->tasks = WEIR_NEW(&scene->memory, weir_keyed, 2 * count);
    if (scene->memory.failed)
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(check_disk(job, error));
    WEIR_TRY(weir_uv_coverage_open(scene, &job->cover, error));
    for (uint32_t task = 0; task < count; task++) {
        uint64_t work = task_work(scene, task);
        WEIR_TRY(check_memory(job, task, error));
        weir_parallel_expect(job->baker.parallel, work);
        job->tasks[task] = (weir_keyed){~work, task}; /* the sort is ascending */
    }
    weir_sort(job->tasks, count);
    /* A texture's task needs the cover of every mesh, so that comes first. */
    WEIR_TRY(weir_parallel_for(job->baker.parallel, 0, job->cover.size ? meshes : 0, cover_mesh, job, error));
    weir_uv_coverage_finish(scene);
    return weir_parallel_for(job->baker.parallel, 0, count, run_task, job, error);
}

/* Small parts may have small parts in turn. Their work was expected with that of the meshes which they left. */
static weir_status bake_small_parts(bake_job *job, weir_error *error) {
    weir_scene *scene = &job->baked.scene;
    for (size_t first = 0, end = scene->meshes.count; first < end; first = end, end = scene->meshes.count) {
        WEIR_TRY(weir_small_parts_add_meshes(&job->baker, &job->baked, first, error));
        size_t count = scene->meshes.count - end;
        job->tasks = WEIR_NEW(&scene->memory, weir_keyed, count);
        if (!job->tasks)
            return WEIR_OUT_OF_MEMORY(error);
        for (size_t i = 0; i < count; i++) {
            WEIR_TRY(check_memory(job, end + i, error));
            job->tasks[i].value = (uint32_t)(end + i);
        }
        WEIR_TRY(weir_parallel_for(job->baker.parallel, 0, count, run_task, job, error));
    }
    return weir_small_parts_add_nodes(&job->baked, error);
}

static weir_status run_stages(bake_job *job, weir_error *error) {
    WEIR_TRY(weir_inputs_import(&job->baker, &job->baked.scene, error));
    WEIR_TRY(weir_scene_assign_texture_uses(&job->baked.scene, error));
    WEIR_TRY(weir_baker_start(&job->baker, &job->output, error));
    job->header.info = weir_scene_pack_info(&job->baked.scene);
    WEIR_TRY(bake_meshes_and_textures(job, error));
    WEIR_TRY(bake_small_parts(job, error));
    weir_baked_count_triangles(&job->baked, &job->baker.desc.log);
    job->header.info = weir_scene_pack_info(&job->baked.scene);
    WEIR_TRY(weir_preview_build(&job->baker, &job->baked, &job->header, error));
    return weir_pack_write(&job->baker, &job->baked, &job->header, &job->output, error);
}

weir_status weir_bake(const weir_bake_desc *desc, weir_pack_info *info, weir_error *error) {
    if (!desc->input_count || !desc->output || (unsigned)desc->quality > WEIR_QUALITY_COMPACT ||
        (unsigned)desc->up > WEIR_UP_Z)
        return WEIR_FAIL(error, WEIR_INVALID, "a bake needs an input, an output, and a known quality and up axis");
    bake_job job = {.tasks = NULL};
    weir_baker_init(desc, &job.baker, &job.baked);
    weir_lock_init(&job.lock);
    weir_status status = run_stages(&job, error);
    if (status == WEIR_OK && info)
        *info = job.header.info;
    weir_file_unmap(&job.cover);
    weir_baker_free(&job.baker, &job.baked);
    weir_output_close(&job.output);
    weir_lock_destroy(&job.lock);
    return status;
}
