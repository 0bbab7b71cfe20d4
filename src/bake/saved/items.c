/* Meshes and textures as items of saved work. An item's key is its input's fingerprint and its number within that
 * input, since nothing else decides its bytes. */
#include "bake/saved/saved.h"

static bool is_due(const weir_work_item *item) {
    return item->share_start < item->share_end;
}

static weir_work_item *item_of(const weir_saved *saved, size_t number) {
    size_t meshes = saved->meshes.count;
    return number < meshes ? &saved->meshes.data[number] : &saved->textures.data[number - meshes];
}

bool weir_saved_is_due(const weir_saved *saved, size_t item) {
    return !saved || is_due(item_of(saved, item));
}

uint64_t weir_saved_share_of(const weir_saved *saved, size_t item, uint64_t work) {
    if (!saved)
        return work;
    return work * (item_of(saved, item)->share_end - item_of(saved, item)->share_start) / WEIR_WHOLE_SHARE;
}

bool weir_saved_cover_is_due(const weir_saved *saved, size_t mesh) {
    return !saved || saved->sources.inputs.data[saved->meshes.data[mesh].key.input].has_texture_due;
}

bool weir_work_item_has_piece(const weir_work_item *item, uint64_t number, uint64_t count) {
    uint64_t middle = (2 * number + 1) * (WEIR_WHOLE_SHARE / 2) / count;
    return middle >= item->share_start && middle < item->share_end;
}

/* Keys */

static weir_work_item whole_item(weir_work_key whole, const char *kind, size_t number) {
    return (weir_work_item){weir_work_key_of_piece(whole, kind, number, 0), 0, WEIR_WHOLE_SHARE};
}

bool weir_saved_list_items(weir_saved *saved) {
    const weir_scene *scene = &saved->baked->scene;
    weir_heap *heap = &saved->baker->heap;
    saved->meshes.data = weir_alloc(heap, scene->meshes.count, sizeof(weir_work_item));
    saved->textures.data = weir_alloc(heap, scene->textures.count, sizeof(weir_work_item));
    if (!saved->meshes.data || !saved->textures.data)
        return false;
    saved->meshes.count = saved->meshes.capacity = scene->meshes.count;
    saved->textures.count = saved->textures.capacity = scene->textures.count;
    weir_source *inputs = saved->sources.inputs.data;
    for (uint32_t i = 0, input = 0; i < scene->meshes.count; i++) {
        while (input + 1 < saved->sources.inputs.count && inputs[input + 1].first_mesh <= i)
            input++;
        saved->meshes.data[i] =
            whole_item((weir_work_key){inputs[input].hash, input}, "mesh", i - inputs[input].first_mesh);
    }
    for (size_t i = 0; i < scene->textures.count; i++) {
        uint32_t input = scene->textures.data[i].input;
        saved->textures.data[i] =
            whole_item((weir_work_key){inputs[input].hash, input}, "texture", inputs[input].texture_count++);
    }
    return true;
}

/* Shards. The items lie end to end, input by input, each as long as its work, and a shard takes one stretch. So it
 * reads few of the inputs, and shares at most two meshes with its neighbours. */

/* Where an item's share ends if a shard does at `border`. An item that is not divided goes by its middle. */
static uint32_t share_before(uint64_t border, uint64_t start, uint64_t work, bool divisible) {
    if (!divisible)
        return start + work / 2 < border ? WEIR_WHOLE_SHARE : 0;
    return (uint32_t)((WEIR_CLAMP(border, start, start + work) - start) * WEIR_WHOLE_SHARE / work);
}

bool weir_saved_divide_items(weir_saved *saved, weir_work_measures measures) {
    const weir_scene *scene = &saved->baked->scene;
    const weir_bake_desc *desc = &saved->baker->desc;
    size_t count = saved->meshes.count + saved->textures.count, inputs = saved->sources.inputs.count;
    uint64_t *starts = weir_alloc(&saved->baker->heap, inputs + 1, sizeof *starts);
    if (!starts)
        return false;
    /* Each item counts one more, so that an empty one has a place too. */
    for (size_t i = 0; i < count; i++)
        starts[item_of(saved, i)->key.input + 1] += measures.work(scene, i) + 1;
    for (size_t input = 0; input < inputs; input++)
        starts[input + 1] += starts[input];
    uint64_t stretch = weir_divide_up(starts[inputs], desc->shard_count);
    for (size_t i = 0; i < count; i++) {
        weir_work_item *item = item_of(saved, i);
        uint64_t start = starts[item->key.input], work = measures.work(scene, i) + 1;
        bool divisible = measures.is_divisible(scene, i);
        item->share_start = share_before((desc->shard - 1) * stretch, start, work, divisible);
        item->share_end = share_before(desc->shard * stretch, start, work, divisible);
        starts[item->key.input] += work;
    }
    /* Maps that are coded together go with the first. */
    for (size_t i = 0; i < scene->textures.count; i++) {
        const weir_work_item *first =
            &saved->textures.data[WEIR_OR(scene->textures.data[i].joint_maps[0], i + 1) - 1];
        saved->textures.data[i].share_start = first->share_start;
        saved->textures.data[i].share_end = first->share_end;
    }
    weir_free(&saved->baker->heap, starts);
    return true;
}

/* Records */

typedef struct numbered_texture {
    const weir_baked *baked;
    size_t number;
} numbered_texture;

static void texture_fields(weir_record *record, void *object) {
    const numbered_texture *numbered = object;
    const weir_scene *scene = &numbered->baked->scene;
    weir_baked_texture *baked = &numbered->baked->textures[numbered->number];
    if (weir_record_is_read(record))
        *baked = (weir_baked_texture){.memory = {.heap = &record->baker->heap},
                                      .info = scene->textures.data[numbered->number].info};
    uint32_t thumbnail_texels = baked->thumbnail_width * baked->thumbnail_height;
    uint32_t tail_bytes = (uint32_t)baked->tail_bytes;
    weir_texture_coding *coding = &baked->coding;
    WEIR_RECORD_FIELD(record, baked->info.format);
    WEIR_RECORD_FIELD(record, baked->info.range);
    WEIR_RECORD_FIELD(record, coding->flags);
    WEIR_RECORD_FIELD(record, coding->nodata);
    WEIR_RECORD_FIELD(record, coding->error);
    WEIR_RECORD_FIELD(record, coding->fingerprint);
    /* Its group's number changes with the other inputs. */
    coding->joint_group = scene->textures.data[numbered->number].joint_maps[0];
    coding->joint_map = (uint8_t)scene->textures.data[numbered->number].joint_map;
    WEIR_RECORD_FIELD(record, thumbnail_texels);
    WEIR_RECORD_FIELD(record, tail_bytes);
    weir_pyramid pyramid = weir_pyramid_of(baked->info.width, baked->info.height);
    if (weir_record_is_read(record)) {
        if (thumbnail_texels)
            weir_thumbnail_prepare(baked, scene->textures.count);
        baked->pages = WEIR_NEW(&baked->memory, weir_extent, weir_pyramid_pages(&pyramid));
        baked->tail = WEIR_NEW(&baked->memory, uint8_t, tail_bytes);
        baked->tail_bytes = tail_bytes;
        /* The thumbnail's size depends on how many textures the scene has now. */
        record->fields.failed |= thumbnail_texels != baked->thumbnail_width * baked->thumbnail_height;
    }
    if (!weir_record_allocated(record, !baked->memory.failed))
        return;
    weir_field_bytes(&record->fields, baked->tail, tail_bytes);
    if (thumbnail_texels)
        weir_field_bytes(&record->fields, baked->thumbnail, thumbnail_texels * sizeof *baked->thumbnail);
    weir_record_pages(record, baked->info.format, baked->pages, weir_pyramid_pages(&pyramid));
}

weir_status weir_saved_add_item(weir_saved *saved, size_t item, uint64_t work, weir_error *error) {
    /* A smaller mesh bakes about as fast as it is restored, and its record is larger than it is. */
    enum { MIN_LASTING_TRIANGLES = 128 };
    if (!saved || !weir_work_item_is_whole(item_of(saved, item)))
        return WEIR_OK;
    weir_work_key key = item_of(saved, item)->key;
    if (item >= saved->meshes.count)
        return weir_saved_add(saved, key, texture_fields,
                              &(numbered_texture){saved->baked, item - saved->meshes.count}, WEIR_RECORD_LASTING,
                              work, error);
    weir_baked_mesh *baked = &saved->baked->meshes[item];
    /* The triangles of small parts wait in the spill file, and never reach the pack in that form. */
    bool lasting = baked->triangles >= MIN_LASTING_TRIANGLES && !baked->small_parts.count;
    return weir_saved_add(saved, key, weir_record_mesh, baked, lasting ? WEIR_RECORD_LASTING : 0, work, error);
}

typedef struct restoration {
    weir_saved *saved;
    size_t first;
    _Atomic size_t restored;
} restoration;

static weir_status restore_item(void *context, size_t index, uint32_t thread, weir_error *error) {
    restoration *job = context;
    weir_saved *saved = job->saved;
    size_t number = job->first + index;
    weir_work_item *item = item_of(saved, number);
    bool found = false;
    if (!is_due(item))
        return WEIR_OK;
    if (number < saved->meshes.count) {
        weir_baked_mesh *mesh = &saved->baked->meshes[number];
        WEIR_TRY(weir_saved_find(saved, thread, item->key, weir_record_mesh, mesh, &found, error));
        if (!found) {
            weir_baked_mesh_free(&saved->baker->heap, mesh);
            *mesh = (weir_baked_mesh){0};
        }
    } else {
        numbered_texture texture = {saved->baked, number - saved->meshes.count};
        WEIR_TRY(weir_saved_find(saved, thread, item->key, texture_fields, &texture, &found, error));
        if (!found)
            weir_scope_free(&saved->baked->textures[texture.number].memory);
    }
    if (found) {
        item->share_end = item->share_start;
        job->restored++;
    }
    return WEIR_OK;
}

weir_status weir_saved_restore_items(weir_saved *saved, size_t *restored, weir_error *error) {
    restoration job = {.saved = saved};
    size_t count = saved->index.places.count ? saved->meshes.count + saved->textures.count : 0;
    WEIR_TRY(weir_parallel_for(saved->baker->parallel, 0, count, restore_item, &job, error));
    *restored = job.restored;
    WEIR_EACH (const weir_work_item, texture, &saved->textures)
        saved->sources.inputs.data[texture->key.input].has_texture_due |= is_due(texture);
    for (size_t i = 0; i < count; i++)
        if (!is_due(item_of(saved, i)))
            weir_record_mark_used(&saved->index, item_of(saved, i)->key.hash);
    return weir_record_index_prune(&saved->baker->heap, &saved->index) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

weir_status weir_saved_restore_parts(weir_saved *saved, size_t first, weir_error *error) {
    if (!saved)
        return WEIR_OK;
    size_t count = saved->baked->scene.meshes.count - first;
    if (!WEIR_RESERVE(&saved->baker->heap, &saved->meshes, count))
        return WEIR_OUT_OF_MEMORY(error);
    saved->meshes.count += count;
    for (size_t i = 0; count && i < first; i++) {
        const weir_baked_mesh *left = &saved->baked->meshes[i];
        for (size_t part = 0; part < left->small_parts.count; part++) {
            uint32_t mesh = left->small_parts.data[part].mesh;
            if (mesh >= first && mesh != WEIR_NONE)
                saved->meshes.data[mesh] = whole_item(saved->meshes.data[i].key, "part", part);
        }
    }
    return weir_parallel_for(saved->baker->parallel, 0, count, restore_item,
                             &(restoration){.saved = saved, .first = first}, error);
}
