/* Joins packs. Each is turned back into what a bake holds before it writes, with its pages copied into the spill
 * file as they are stored, and the baker's writer does the rest. The plan says which records are kept, and where
 * each goes. One input is open at a time, so there may be any number. */
#include "bake/core/stored_texels.h"
#include "bake/join/joins.h"
#include "bake/merge/from_shards.h"
#include "bake/merge/input.h"
#include "bake/merge/plan.h"
#include "bake/write/write.h"
#include "base/map.h"
#include "pack/annotations.h"

typedef struct merge_job {
    weir_baker baker;
    weir_baked baked;
    weir_output output;
    merge_plan plan;
    WEIR_ARRAY(uint32_t) converted_meshes;

    /* The input that is open: */
    merge_input *input;
    const merge_source *source;
    weir_extent *extents[WEIR_FORM_COUNT]; /* of its pages, in the spill file */
    bool *left_out[WEIR_FORM_COUNT];       /* its pages that belong to no mesh or texture that is kept */

    weir_lock lock;                  /* guards the two below */
    WEIR_ARRAY(weir_extent) spilled; /* the distinct pages so far */
    weir_map by_hash;                /* into `spilled` */
} merge_job;

/* Whether a mesh of the open input is to be made compact, or made so again at another precision. */
static bool converts_meshes(const merge_job *job) {
    const weir_merge_desc *desc = job->plan.desc;
    return desc->quality == WEIR_QUALITY_COMPACT && (!job->source->info.compact || desc->precision.position_bits);
}

/* Likewise for a texture, and its new form. WEIR_FORM_END if its pages are copied. */
static weir_form converted_form(const merge_job *job, const weir_texture *texture) {
    const weir_merge_desc *desc = job->plan.desc;
    bool is_done = texture->coding.flags & WEIR_CODING_COMPACT && desc->precision.texture_psnr == 0;
    return desc->quality == WEIR_QUALITY_COMPACT && !is_done ? weir_merge_compact_form(texture) : WEIR_FORM_END;
}

/* Gives the extent a place in the spill file: that of an equal page, or else a new one. False when out of memory.
 * Hold the lock. */
static bool place_page(merge_job *job, weir_extent *extent, bool *is_new) {
    uint32_t first = weir_map_get(&job->by_hash, extent->hash.low);
    *is_new = first == WEIR_NONE || !weir_hash_equal(job->spilled.data[first].hash, extent->hash);
    if (!*is_new) {
        *extent = job->spilled.data[first];
        return true;
    }
    extent->offset = atomic_fetch_add(&job->baker.spill_size, extent->stored);
    if (!weir_map_reserve(&job->baker.heap, &job->by_hash, job->spilled.count + 1) ||
        !WEIR_PUSH(&job->baker.heap, &job->spilled, *extent))
        return false;
    weir_map_add(&job->by_hash, extent->hash.low, (uint32_t)job->spilled.count - 1);
    return true;
}

/* Called for each page of the input, on any thread. Roots and tails are not copied, as the writer packs new ones.
 * Damage to a page that is left out is no failure, so a damaged asset can be replaced. */
static weir_status spill_page(void *user, const weir_reader_op *op, weir_status status, uint32_t thread,
                              weir_error *error) {
    (void)thread;
    merge_job *job = user;
    if (job->left_out[op->form][op->page])
        return WEIR_OK;
    if (status != WEIR_OK)
        return weir_error_copy(error, &op->read.error);
    const weir_header *header = &job->input->reader.header;
    if (op->page < (op->form == WEIR_FORM_GEOMETRY ? weir_roots_end(header) : header->pinned_pages[op->form]))
        return WEIR_OK;
    weir_extent *extent = &job->extents[op->form][op->page];
    *extent = op->extent;
    bool is_new;
    weir_lock_acquire(&job->lock);
    bool placed = place_page(job, extent, &is_new);
    weir_lock_release(&job->lock);
    if (!placed)
        return WEIR_OUT_OF_MEMORY(error);
    if (!is_new)
        return WEIR_OK;
    status = weir_file_write(job->baker.spill, extent->offset, op->read.to, extent->stored, error);
    return weir_error_name(error, status, job->baker.desc.output);
}

static const char *copy_text(weir_scene *scene, const char *text) {
    return *text ? weir_scope_string(&scene->memory, text, strlen(text)) : "";
}

/* Lists a mesh's pages and their runs, which are the catalog's. `*run` is a cursor into those, at or before the
 * mesh's first. The highest rank is that of the finest level. */
static bool list_pages(merge_job *job, const weir_mesh *mesh, const weir_run **run, weir_page_list *pages) {
    weir_heap *heap = &job->baker.heap;
    if (!WEIR_RESERVE(heap, &pages->extents, mesh->page_count))
        return false;
    for (; pages->extents.count < mesh->page_count; pages->extents.count++)
        pages->extents.data[pages->extents.count] =
            job->extents[WEIR_FORM_GEOMETRY][mesh->first_page + pages->extents.count];
    uint32_t highest_rank = 0;
    for (uint32_t done = 0; done < mesh->page_count;) {
        while ((*run)->first_page + (*run)->count <= mesh->first_page + done)
            ++*run;
        done = WEIR_MIN((*run)->first_page + (*run)->count - mesh->first_page, mesh->page_count);
        highest_rank = WEIR_MAX(highest_rank, (*run)->rank);
        if (!WEIR_PUSH(heap, &pages->runs, (weir_level_run){done, (*run)->rank}))
            return false;
    }
    WEIR_EACH (weir_level_run, listed, &pages->runs)
        listed->level = WEIR_MIN(highest_rank - listed->level, UINT16_MAX);
    return true;
}

static weir_status add_meshes(merge_job *job, weir_error *error) {
    weir_scene *scene = &job->baked.scene;
    const weir_catalog *catalog = &job->input->reader.catalog;
    uint32_t *const *numbers = job->source->numbers;
    const weir_run *run = catalog->runs;
    for (uint32_t i = 0; i < job->source->counts[MERGE_MESHES]; i++) {
        uint32_t number = numbers[MERGE_MESHES][i];
        if (number == WEIR_NONE)
            continue;
        const weir_mesh *mesh = &catalog->meshes[i];
        weir_scene_mesh *added = &scene->meshes.data[number];
        *added = (weir_scene_mesh){.name = copy_text(scene, mesh->name),
                                   .extras = copy_text(scene, mesh->extras),
                                   .file = job->source->path,
                                   .triangles = mesh->triangles,
                                   .normals = mesh->flags & WEIR_MESH_DERIVED_NORMALS ? WEIR_NORMALS_DERIVED
                                                                                      : WEIR_NORMALS_AS_GIVEN,
                                   .material_count = mesh->material_count};
        if (mesh->material_count)
            added->first_material = numbers[MERGE_MESH_MATERIALS][mesh->first_material];
        for (uint32_t slot = 0; slot < mesh->material_count; slot++)
            scene->mesh_materials.data[added->first_material + slot] =
                numbers[MERGE_MATERIALS][catalog->mesh_materials[mesh->first_material + slot]];
        weir_baked_mesh *baked = &job->baked.meshes[number];
        *baked = (weir_baked_mesh){.lattice = mesh->lattice, .base_step = mesh->base_step, .border = mesh->border};
        if (!list_pages(job, mesh, &run, &baked->pages) ||
            (converts_meshes(job) && !WEIR_PUSH(&job->baker.heap, &job->converted_meshes, number)))
            return WEIR_OUT_OF_MEMORY(error);
        WEIR_TRY(weir_merge_root(job->input, &job->baker, mesh, &baked->root, error));
    }
    return WEIR_OK;
}

/* A group takes the number + 1 of the first of its maps that is kept. */
static uint32_t renumber_group(const merge_job *job, const weir_texture *texture) {
    for (size_t i = 0; texture->joint_maps && i < WEIR_JOINT_MAPS; i++) {
        const weir_texture *map = texture->joint_maps[i];
        uint32_t number =
            map ? job->source->numbers[MERGE_TEXTURES][map - job->input->reader.catalog.textures] : WEIR_NONE;
        if (number != WEIR_NONE)
            return number + 1;
    }
    return 0;
}

static weir_status add_textures(merge_job *job, weir_error *error) {
    weir_scene *scene = &job->baked.scene;
    for (uint32_t i = 0; i < job->source->counts[MERGE_TEXTURES]; i++) {
        uint32_t number = job->source->numbers[MERGE_TEXTURES][i];
        if (number == WEIR_NONE)
            continue;
        const weir_texture *texture = &job->input->reader.catalog.textures[i];
        weir_baked_texture *baked = &job->baked.textures[number];
        *baked = (weir_baked_texture){
            .memory = {.heap = &job->baker.heap}, .info = texture->info, .coding = texture->coding};
        baked->coding.joint_group = renumber_group(job, texture);
        baked->coding.fingerprint = weir_texture_fingerprint(texture);
        baked->info.name = copy_text(scene, texture->info.name);
        weir_form form = converted_form(job, texture);
        if (form != WEIR_FORM_END)
            baked->info.format = form;
        scene->textures.data[number].info = baked->info;
        size_t count = weir_pyramid_pages(&texture->pyramid);
        baked->pages = WEIR_NEW(&baked->memory, weir_extent, count);
        if (!baked->pages)
            return WEIR_OUT_OF_MEMORY(error);
        memcpy(baked->pages, job->extents[texture->info.format] + texture->first_page,
               count * sizeof *baked->pages);
        if (form != WEIR_FORM_END)
            WEIR_TRY(weir_merge_compact_texture(job->input, &job->baker, texture, baked, error));
        WEIR_TRY(weir_merge_tail(job->input, texture, baked, error));
        if (weir_meaning_is_color(texture->info.meaning))
            WEIR_TRY(weir_error_name(error, weir_thumbnail_read(&job->baker, baked, scene->textures.count, error),
                                     job->source->path));
    }
    return WEIR_OK;
}

/* Adds the input's materials and nodes, with the result's numbers for their textures and meshes. */
static bool add_references(merge_job *job) {
    weir_scene *scene = &job->baked.scene;
    const weir_catalog *catalog = &job->input->reader.catalog;
    uint32_t *const *numbers = job->source->numbers;
    for (uint32_t i = 0; i < job->source->counts[MERGE_MATERIALS]; i++) {
        if (numbers[MERGE_MATERIALS][i] == WEIR_NONE)
            continue;
        weir_material material = catalog->materials[i];
        material.name = copy_text(scene, material.name);
        material.extras = copy_text(scene, material.extras);
        for (size_t kind = 0; kind < WEIR_ALL_MAPS; kind++) {
            weir_material_map *map = weir_map_of(&material, kind);
            if (map->texture)
                map->texture = numbers[MERGE_TEXTURES][map->texture - 1] + 1;
        }
        scene->materials.data[numbers[MERGE_MATERIALS][i]] = material;
    }
    for (uint32_t i = 0; i < job->source->counts[MERGE_NODES]; i++) {
        if (numbers[MERGE_NODES][i] == WEIR_NONE)
            continue;
        weir_node node = catalog->nodes[i];
        node.name = copy_text(scene, node.name);
        node.extras = copy_text(scene, node.extras);
        weir_node_copy_annotations(&node, &scene->memory);
        if (node.mesh != WEIR_NONE)
            node.mesh = numbers[MERGE_MESHES][node.mesh];
        scene->nodes.data[numbers[MERGE_NODES][i]] = node;
    }
    scene->nodes.data[0].descendants = (uint32_t)scene->nodes.count - 1;
    return !scene->memory.failed;
}

/* Joins are built afresh, so theirs are left out too, as are those of a texture that is coded again. */
static void leave_out_pages(merge_job *job) {
    const weir_catalog *catalog = &job->input->reader.catalog;
    for (uint32_t i = 0; i < weir_all_meshes(&job->input->reader.header); i++) {
        const weir_mesh *mesh = &catalog->meshes[i];
        if (i >= job->source->counts[MERGE_MESHES] || job->source->numbers[MERGE_MESHES][i] == WEIR_NONE)
            memset(job->left_out[WEIR_FORM_GEOMETRY] + mesh->first_page, true, mesh->page_count);
    }
    for (uint32_t i = 0; i < job->source->counts[MERGE_TEXTURES]; i++) {
        const weir_texture *texture = &catalog->textures[i];
        if (job->source->numbers[MERGE_TEXTURES][i] == WEIR_NONE || converted_form(job, texture) != WEIR_FORM_END)
            memset(job->left_out[texture->info.format] + texture->first_page, true,
                   weir_pyramid_pages(&texture->pyramid));
    }
}

static weir_status add_input(merge_job *job, weir_error *error) {
    weir_reader *reader = &job->input->reader;
    for (int form = 0; form < WEIR_FORM_COUNT; form++) {
        job->extents[form] = WEIR_NEW(&reader->memory, weir_extent, reader->header.form_pages[form]);
        job->left_out[form] = WEIR_NEW(&reader->memory, bool, reader->header.form_pages[form]);
    }
    if (reader->memory.failed)
        return WEIR_OUT_OF_MEMORY(error);
    leave_out_pages(job);
    WEIR_TRY(weir_reader_sweep(reader, &(weir_sweep){job->baker.parallel, true, spill_page, job}, error));
    WEIR_TRY(add_meshes(job, error));
    WEIR_TRY(add_textures(job, error));
    return add_references(job) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

/* Gives an empty array that many zeroed elements. False when out of memory. */
#define FILL_WITH_ZEROS(heap, array, wanted)                                                                       \
    ((array)->data = weir_alloc(heap, wanted, sizeof *(array)->data),                                              \
     (array)->count = (array)->capacity = (array)->data ? (wanted) : 0, (array)->data != NULL)

/* Makes the scene's tables at their final sizes, since an input's records may go anywhere in them. False when out
 * of memory. */
static bool start_scene(merge_job *job) {
    weir_scene *scene = &job->baked.scene;
    weir_heap *heap = &job->baker.heap;
    const size_t *counts = job->plan.counts;
    job->baked.meshes = WEIR_NEW(&scene->memory, weir_baked_mesh, counts[MERGE_MESHES]);
    job->baked.textures = WEIR_NEW(&scene->memory, weir_baked_texture, counts[MERGE_TEXTURES]);
    job->input = WEIR_NEW(&scene->memory, merge_input, 1);
    if (scene->memory.failed || !FILL_WITH_ZEROS(heap, &scene->nodes, counts[MERGE_NODES]) ||
        !FILL_WITH_ZEROS(heap, &scene->meshes, counts[MERGE_MESHES]) ||
        !FILL_WITH_ZEROS(heap, &scene->mesh_materials, counts[MERGE_MESH_MATERIALS]) ||
        !FILL_WITH_ZEROS(heap, &scene->materials, counts[MERGE_MATERIALS]) ||
        !FILL_WITH_ZEROS(heap, &scene->textures, counts[MERGE_TEXTURES]))
        return false;
    scene->up_axis = job->plan.up_axis;
    scene->image = job->plan.image;
    return true;
}

/* A pack may be edited in place. That is safe since the output is locked before any input is read, and is renamed
 * over the old pack only when it is whole and the inputs are closed. */
static weir_status check_output(const weir_merge_desc *desc, weir_error *error) {
    for (size_t i = 0; i < desc->input_count; i++) {
        if (!weir_path_same_file(desc->inputs[i], desc->output))
            WEIR_TRY(weir_file_check_spared(desc->inputs[i], desc->output, error));
        else if (i > 0 || !(desc->replace || desc->removed_count))
            return WEIR_FAIL(error, WEIR_INVALID,
                             "writing %s would overwrite the input %s; only the first may be the output, and only "
                             "with --replace or --remove",
                             desc->output, desc->inputs[i]);
    }
    return WEIR_OK;
}

static weir_status add_packs(merge_job *job, weir_error *error) {
    merge_plan *plan = &job->plan;
    WEIR_TRY(weir_merge_plan_make(plan, error));
    if (!start_scene(job))
        return WEIR_OUT_OF_MEMORY(error);
    const merge_source *end = plan->sources + plan->desc->input_count;
    bool all_compact = true;
    for (const merge_source *source = plan->sources; source < end; source++) {
        all_compact &= !source->kept_assets || source->info.compact;
        for (int pool = 0; source->kept_assets && pool < WEIR_POOL_COUNT; pool++)
            weir_parallel_expect(job->baker.parallel, source->info.format_pages[pool]);
    }
    /* That is for the joins and the preview. */
    if (all_compact)
        job->baker.desc.quality = WEIR_QUALITY_COMPACT;
    for (job->source = plan->sources; job->source < end; job->source++) {
        if (!job->source->kept_assets)
            continue;
        WEIR_TRY(weir_merge_reopen(plan, job->source, &job->input->reader, error));
        job->input->has_page = false;
        weir_status status = add_input(job, error);
        weir_reader_destroy(&job->input->reader);
        WEIR_TRY(status);
    }
    return weir_merge_compact_meshes(&job->baker, &job->baked, job->converted_meshes.data,
                                     job->converted_meshes.count, error);
}

static weir_status run_stages(merge_job *job, weir_header *header, weir_error *error) {
    const weir_merge_desc *desc = job->plan.desc;
    WEIR_TRY(check_output(desc, error));
    WEIR_TRY(weir_baker_start(&job->baker, &job->output, error));
    WEIR_TRY(weir_merge_has_shards(desc) ? weir_merge_shards(desc, &job->baker, &job->baked, error)
                                         : add_packs(job, error));
    WEIR_TRY(weir_scene_arrange_images(&job->baked.scene, error));
    header->info = weir_scene_pack_info(&job->baked.scene);
    WEIR_TRY(weir_joins_build(&job->baker, &job->baked, error));
    WEIR_TRY(weir_preview_build(&job->baker, &job->baked, header, error));
    return weir_pack_write(&job->baker, &job->baked, header, &job->output, error);
}

weir_status weir_merge(const weir_merge_desc *desc, weir_pack_info *info, weir_error *error) {
    if (!desc->input_count || !desc->output)
        return WEIR_FAIL(error, WEIR_INVALID, "a merge needs an input and an output");
    bool has_precision = desc->precision.position_bits || desc->precision.texture_psnr != 0;
    if (desc->quality != WEIR_QUALITY_COMPACT && (desc->quality != WEIR_QUALITY_DEFAULT || has_precision))
        return WEIR_FAIL(error, WEIR_INVALID,
                         "a merge can change the quality or the precision only by making packs compact");
    WEIR_TRY(weir_quality_check(desc->quality, desc->precision, error));
    merge_job job = {.input = NULL};
    weir_baker_init(&(weir_bake_desc){.inputs = desc->inputs,
                                      .input_count = desc->input_count,
                                      .output = desc->output,
                                      .threads = desc->threads,
                                      .allocator = desc->allocator,
                                      .log = desc->log,
                                      .progress = desc->progress,
                                      .quality = desc->quality,
                                      .precision = desc->precision},
                    &job.baker, &job.baked);
    weir_merge_plan_init(&job.plan, desc, &job.baker.heap);
    weir_lock_init(&job.lock);
    weir_header header = {0};
    weir_status status = run_stages(&job, &header, error);
    if (status == WEIR_OK && info)
        *info = header.info;
    weir_free(&job.baker.heap, job.converted_meshes.data);
    weir_free(&job.baker.heap, job.spilled.data);
    weir_free(&job.baker.heap, job.by_hash.cells);
    weir_lock_destroy(&job.lock);
    weir_merge_plan_free(&job.plan);
    weir_baker_free(&job.baker, &job.baked);
    weir_output_close(&job.output);
    return status;
}
