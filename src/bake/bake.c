/* The stages of a bake: import the scene, bake its meshes and textures, make the preview, and write the pack. Each
 * mesh and texture is a task, largest first, which spreads its work over idle threads. A task starts only when it
 * has reserved its memory. */
#include "bake/bake.h"

#include "bake/cluster/hierarchy.h"
#include "bake/cluster/small_parts.h"
#include "bake/core/baked.h"
#include "bake/core/batches.h"
#include "bake/image/libvips_session.h"
#include "bake/import/import.h"
#include "bake/inputs/inputs.h"
#include "bake/join/joins.h"
#include "bake/out_of_core/large_mesh.h"
#include "bake/saved/saved.h"
#include "bake/tile/tiler.h"
#include "bake/tile/uv_coverage.h"
#include "bake/write/write.h"
#include "base/memory.h"
#include "base/sort.h"

typedef struct bake_job {
    weir_baker baker;
    weir_baked baked;
    weir_saved saved;
    weir_header header;
    weir_output output;
    weir_keyed *tasks;          /* largest first; task n is mesh n, and the textures' numbers follow the meshes' */
    weir_bounded_mapping cover; /* bitmaps of the texels that triangles cover */
    uint64_t scratch_bytes;     /* of disk, for the large meshes and compact textures that may be built at once */
} bake_job;

/* NULL if the task is a mesh's. */
static const weir_scene_texture *task_texture(const weir_scene *scene, size_t task) {
    return task < scene->meshes.count ? NULL : &scene->textures.data[task - scene->meshes.count];
}

static weir_status measure_task(const weir_scene *scene, size_t task, weir_mesh_needs *needs, weir_error *error) {
    const weir_scene_texture *texture = task_texture(scene, task);
    if (!texture)
        return weir_mesh_measure(scene, &scene->meshes.data[task], needs, error);
    *needs = (weir_mesh_needs){.memory = {.what = "it",
                                          .base_bytes = weir_tiler_memory(scene, task - scene->meshes.count),
                                          .most_lanes = 1},
                               .scratch_bytes = weir_tiler_scratch_bytes(scene, texture)};
    return WEIR_OK;
}

/* In texels, or what takes as long. */
static uint64_t task_work(const weir_scene *scene, size_t task) {
    const weir_scene_texture *texture = task_texture(scene, task);
    return texture ? (uint64_t)texture->info.width * texture->info.height
                   : weir_mesh_work(scene, &scene->meshes.data[task]);
}

static bool task_is_divisible(const weir_scene *scene, size_t task) {
    return !task_texture(scene, task) && weir_mesh_is_large(scene, &scene->meshes.data[task]);
}

static weir_status reserve_memory(bake_job *job, size_t task, uint32_t thread, weir_reservation *memory,
                                  weir_error *error) {
    const weir_scene *scene = &job->baked.scene;
    const weir_scene_texture *texture = task_texture(scene, task);
    weir_mesh_needs needs;
    WEIR_TRY(measure_task(scene, task, &needs, error));
    *memory = needs.memory;
    return weir_error_name(error, weir_ram_reserve(&job->baker, thread, memory, error),
                           texture ? texture->recipe->reading.image.label : scene->meshes.data[task].file);
}

static weir_status cover_mesh(void *context, size_t number, uint32_t thread, weir_error *error) {
    bake_job *job = context;
    const weir_scene *scene = &job->baked.scene;
    const weir_scene_mesh *mesh = &scene->meshes.data[number];
    if (!weir_saved_cover_is_due(job->baker.saved, number) || !weir_uv_coverage_wants(scene, mesh))
        return WEIR_OK;
    weir_reservation memory;
    WEIR_TRY(reserve_memory(job, number, thread, &memory, error));
    weir_status status =
        weir_uv_coverage_add(&job->baker, thread, scene, mesh, memory.lanes * memory.lane_bytes, error);
    weir_ram_return(&job->baker, &memory);
    return status;
}

/* The cover is a mapped file. Triangles fall anywhere in it, so it may have half of the spare memory while they are
 * drawn. Textures then read it in order, and it needs little. */
static weir_status cover_meshes(bake_job *job, weir_error *error) {
    enum { COVER_READING_BYTES = 16 << 20 };
    weir_baker *baker = &job->baker;
    weir_scene *scene = &job->baked.scene;
    if (!job->cover.mapping.size)
        return WEIR_OK;
    WEIR_EACH (const weir_scene_mesh, mesh, &scene->meshes)
        if (weir_mesh_is_large(scene, mesh) && weir_uv_coverage_wants(scene, mesh) &&
            weir_saved_cover_is_due(baker->saved, (size_t)(mesh - scene->meshes.data)))
            weir_parallel_expect(baker->parallel, mesh->triangles * WEIR_BATCH_WORK);
    uint64_t room = weir_ram_room(baker), spare = room - WEIR_MIN(baker->largest_stage_bytes, room);
    uint64_t drawing = WEIR_MIN(job->cover.mapping.size, spare / 2),
             reading = WEIR_MIN(drawing, COVER_READING_BYTES);
    baker->uncounted_bytes += drawing;
    job->cover.most_windows = weir_window_count(drawing);
    WEIR_TRY(weir_parallel_for(baker->parallel, 0, scene->meshes.count, cover_mesh, job, error));
    weir_uv_coverage_finish(scene);
    weir_bounded_mapping_release(&job->cover);
    job->cover.most_windows = weir_window_count(reading);
    baker->uncounted_bytes -= drawing - reading;
    return WEIR_OK;
}

static weir_status bake_mesh(bake_job *job, size_t number, uint32_t thread, uint32_t lanes, weir_error *error) {
    const weir_scene *scene = &job->baked.scene;
    weir_hierarchy_desc desc = {.scene = scene, .mesh = &scene->meshes.data[number], .detach_small_parts = true};
    return weir_mesh_build(&job->baker, thread, &desc, lanes, &job->baked.meshes[number], error);
}

/* Lists the tasks whose work is done in this one's turn, which for maps that are coded together is the first's. */
static uint32_t list_turn(const weir_scene *scene, size_t task, uint32_t tasks[WEIR_JOINT_MAPS]) {
    tasks[0] = (uint32_t)task;
    if (!task_texture(scene, task))
        return 1;
    uint32_t count = weir_tiler_maps(scene, task - scene->meshes.count, tasks);
    for (uint32_t i = 0; i < count; i++)
        tasks[i] += (uint32_t)scene->meshes.count;
    return count;
}

static weir_status run_task(void *context, size_t index, uint32_t thread, weir_error *error) {
    bake_job *job = context;
    const weir_scene *scene = &job->baked.scene;
    size_t task = job->tasks[index].value;
    uint32_t tasks[WEIR_JOINT_MAPS], count = list_turn(scene, task, tasks);
    bool is_due = false;
    for (uint32_t i = 0; i < count; i++)
        is_due |= weir_saved_is_due(job->baker.saved, tasks[i]);
    if (!is_due)
        return WEIR_OK;
    weir_reservation memory;
    WEIR_TRY(reserve_memory(job, task, thread, &memory, error));
    weir_status status;
    if (task < scene->meshes.count)
        status = bake_mesh(job, task, thread, memory.lanes, error);
    else
        status = weir_tiler_run(&job->baker, thread, scene, task - scene->meshes.count, job->baked.textures, error);
    for (uint32_t i = 0; status == WEIR_OK && i < count; i++)
        status = weir_saved_add_item(job->baker.saved, tasks[i], task_work(scene, tasks[i]), error);
    weir_ram_return(&job->baker, &memory);
    return status;
}

/* Refuses at once a task that could not fit alone. Also finds the most memory and scratch space that tasks need. */
static weir_status check_memory(bake_job *job, weir_error *error) {
    weir_baker *baker = &job->baker;
    const weir_scene *scene = &job->baked.scene;
    uint64_t all_scratch = 0, most_scratch = 0;
    for (size_t task = 0; task < scene->meshes.count + scene->textures.count; task++) {
        weir_mesh_needs needs;
        WEIR_TRY(measure_task(scene, task, &needs, error));
        uint64_t needed = needs.memory.base_bytes + needs.memory.lane_bytes;
        const weir_scene_texture *texture = task_texture(scene, task);
        if (texture)
            WEIR_TRY(weir_recipe_check_memory(texture->recipe, needed, weir_ram_held(baker), baker->desc.max_ram,
                                              error));
        else
            WEIR_TRY(weir_error_name(error, weir_ram_check(baker, needs.memory.what, needed, error),
                                     scene->meshes.data[task].file));
        baker->largest_stage_bytes = WEIR_MAX(baker->largest_stage_bytes, needed);
        all_scratch += needs.scratch_bytes;
        most_scratch = WEIR_MAX(most_scratch, needs.scratch_bytes);
    }
    job->scratch_bytes = WEIR_MIN(all_scratch, most_scratch * weir_parallel_resolve_threads(baker->desc.threads));
    return WEIR_OK;
}

/* Of a whole bake's spill file and pack. A shard has a share of the first alone, and saved work is there already.
 */
static uint64_t bytes_to_come(const weir_baker *baker, uint64_t bytes) {
    if (baker->desc.shard)
        bytes = bytes / 2 / baker->desc.shard_count;
    return bytes - WEIR_MIN(baker->spill_size, bytes);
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
    uint64_t scratch_bytes = job->scratch_bytes - WEIR_MIN(weir_saved_side_bytes(&job->saved), job->scratch_bytes);
    likely = scratch_bytes + bytes_to_come(&job->baker, likely);
    worst_case = scratch_bytes + bytes_to_come(&job->baker, worst_case);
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
    /* Starting to save reads all of the inputs, so the check comes first unless earlier work may lower it. */
    bool may_resume = weir_saved_exists(&job->baker.desc);
    if (!may_resume)
        WEIR_TRY(check_disk(job, error));
    WEIR_TRY(weir_saved_start(&job->saved, (weir_work_measures){task_work, task_is_divisible}, error));
    if (may_resume)
        WEIR_TRY(check_disk(job, error));
    for (uint32_t task = 0; task < count; task++) {
        uint64_t work = task_work(scene, task);
        weir_parallel_expect(job->baker.parallel, weir_saved_share_of(job->baker.saved, task, work));
        job->tasks[task] = (weir_keyed){~work, task}; /* the sort is ascending */
    }
    weir_sort(job->tasks, count);
    /* A texture's task needs the cover of every mesh, so that comes first. */
    WEIR_TRY(cover_meshes(job, error));
    return weir_parallel_for(job->baker.parallel, 0, count, run_task, job, error);
}

/* Small parts may have small parts in turn. Their work was expected with that of the meshes which they left. */
static weir_status bake_small_parts(bake_job *job, weir_error *error) {
    weir_scene *scene = &job->baked.scene;
    for (size_t first = 0, end = scene->meshes.count; first < end; first = end, end = scene->meshes.count) {
        WEIR_TRY(weir_small_parts_add_meshes(&job->baker, &job->baked, first, error));
        WEIR_TRY(weir_saved_restore_parts(job->baker.saved, end, error));
        size_t count = scene->meshes.count - end;
        job->tasks = WEIR_NEW(&scene->memory, weir_keyed, count);
        if (!job->tasks)
            return WEIR_OUT_OF_MEMORY(error);
        for (size_t i = 0; i < count; i++)
            job->tasks[i].value = (uint32_t)(end + i);
        WEIR_TRY(weir_parallel_for(job->baker.parallel, 0, count, run_task, job, error));
    }
    return WEIR_OK;
}

static weir_status run_stages(bake_job *job, weir_error *error) {
    WEIR_TRY(weir_inputs_import(&job->baker, &job->baked.scene, error));
    WEIR_TRY(weir_scene_assign_texture_uses(&job->baked.scene, error));
    if (!job->baker.desc.separate_maps && job->baker.desc.quality != WEIR_QUALITY_COMPACT)
        weir_scene_group_maps(&job->baked.scene);
    WEIR_TRY(weir_uv_coverage_open(&job->baked.scene, &job->cover, error));
    WEIR_TRY(check_memory(job, error));
    WEIR_TRY(weir_baker_start(&job->baker, &job->output, error));
    job->header.info = weir_scene_pack_info(&job->baked.scene);
    WEIR_TRY(bake_meshes_and_textures(job, error));
    WEIR_TRY(bake_small_parts(job, error));
    WEIR_TRY(weir_saved_stop(&job->saved, error));
    if (job->baker.desc.shard)
        return weir_shard_write(&job->saved, &job->header.info.bytes, error);
    weir_scene_release_importers(&job->baked.scene);
    WEIR_TRY(weir_small_parts_add_nodes(&job->baked, error));
    WEIR_TRY(weir_scene_arrange_images(&job->baked.scene, error));
    weir_baked_count_triangles(&job->baked, &job->baker.desc.log);
    job->header.info = weir_scene_pack_info(&job->baked.scene);
    WEIR_TRY(weir_joins_build(&job->baker, &job->baked, error));
    WEIR_TRY(weir_preview_build(&job->baker, &job->baked, &job->header, error));
    return weir_pack_write(&job->baker, &job->baked, &job->header, &job->output, error);
}

weir_status weir_bake_observed(const weir_bake_desc *desc, weir_token_observer observer, weir_pack_info *info,
                               weir_error *error) {
    if (!desc->input_count || !desc->output || (unsigned)desc->up > WEIR_UP_Z)
        return WEIR_FAIL(error, WEIR_INVALID, "a bake needs an input, an output, and a known up axis");
    WEIR_TRY(weir_quality_check(desc->quality, desc->precision, error));
    if (desc->shard > desc->shard_count || (desc->shard_count && !desc->shard))
        return WEIR_FAIL(error, WEIR_INVALID, "a shard's number must be from 1 to the number of shards");
    if (desc->max_ram && desc->max_ram_is_for_process) {
        weir_os_keep_malloc_lean();
        weir_libvips_disable_cache();
    }
    bake_job job = {.tasks = NULL};
    weir_baker_init(desc, &job.baker, &job.baked);
    job.baker.observer = observer;
    weir_saved_init(&job.saved, &job.baker, &job.baked);
    weir_status status = weir_ram_explain(&job.baker, run_stages(&job, error), error);
    weir_saved_end(&job.saved, status);
    if (status == WEIR_OK && info)
        *info = job.header.info;
    weir_file_unmap(&job.cover.mapping);
    weir_baker_free(&job.baker, &job.baked);
    weir_output_close(&job.output);
    return status;
}

weir_status weir_bake(const weir_bake_desc *desc, weir_pack_info *info, weir_error *error) {
    return weir_bake_observed(desc, (weir_token_observer){0}, info, error);
}
