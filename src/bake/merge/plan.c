/* Plans a merge. It lists the inputs' assets, marks the records that the chosen ones use, and numbers those in the
 * order of their assets. So the result is the same as if the assets that are left out had never been there. */
#include "bake/merge/plan.h"

#include "pack/assets.h"

void weir_merge_plan_init(merge_plan *plan, const weir_merge_desc *desc, weir_heap *heap) {
    *plan = (merge_plan){.desc = desc, .memory = {.heap = heap}};
    weir_unpacker_init(&plan->unpacker, heap);
}

void weir_merge_plan_free(merge_plan *plan) {
    weir_unpacker_destroy(&plan->unpacker);
    weir_free(plan->memory.heap, plan->assets.data);
    weir_scope_free(&plan->memory);
}

static weir_status open_input(merge_plan *plan, const char *path, weir_reader *reader, weir_error *error) {
    weir_bytes bytes;
    WEIR_TRY(weir_bytes_open_file(path, &plan->desc->allocator, &bytes, error));
    weir_reader_init(reader, &bytes, &plan->unpacker, NULL);
    weir_status status = weir_reader_open(reader, error);
    if (status != WEIR_OK)
        weir_reader_destroy(reader);
    return status;
}

static void count_records(const weir_reader *reader, uint32_t counts[MERGE_TABLE_COUNT]) {
    counts[MERGE_NODES] = reader->header.info.nodes;
    counts[MERGE_MESHES] = reader->header.info.meshes;
    counts[MERGE_MESH_MATERIALS] = reader->header.joins
                                       ? reader->catalog.meshes[reader->header.info.meshes].first_material
                                       : reader->catalog.mesh_material_count;
    counts[MERGE_MATERIALS] = reader->header.info.materials;
    counts[MERGE_TEXTURES] = reader->header.info.textures;
}

weir_status weir_merge_reopen(merge_plan *plan, const merge_source *source, weir_reader *reader,
                              weir_error *error) {
    WEIR_TRY(open_input(plan, source->path, reader, error));
    uint32_t counts[MERGE_TABLE_COUNT];
    count_records(reader, counts);
    if (weir_hash_equal(reader->header.catalog.hash, source->catalog_hash) &&
        memcmp(counts, source->counts, sizeof counts) == 0)
        return WEIR_OK;
    weir_reader_destroy(reader);
    return WEIR_FAIL(error, WEIR_IO, "%s: it changed during the merge", source->path);
}

/* False when out of memory. */
static bool list_assets(merge_plan *plan, uint32_t input, const weir_catalog *catalog) {
    merge_source *source = &plan->sources[input];
    const weir_node *end = catalog->nodes + source->counts[MERGE_NODES];
    for (const weir_node *node = catalog->nodes + 1; node < end; node += 1 + node->descendants) {
        merge_asset asset = {.name = weir_scope_string(&plan->memory, node->name, strlen(node->name)),
                             .triangles = weir_node_triangles(catalog, node),
                             .input = input,
                             .place = (uint32_t)plan->assets.count,
                             .image = weir_asset_is_image(catalog, node)};
        if (!asset.name || !WEIR_PUSH(plan->memory.heap, &plan->assets, asset))
            return false;
        source->asset_count++;
    }
    return true;
}

static weir_status survey_input(merge_plan *plan, uint32_t input, weir_error *error) {
    merge_source *source = &plan->sources[input];
    weir_reader reader;
    WEIR_TRY(open_input(plan, plan->desc->inputs[input], &reader, error));
    *source = (merge_source){.path = plan->desc->inputs[input],
                             .info = reader.header.info,
                             .catalog_hash = reader.header.catalog.hash,
                             .first_asset = plan->assets.count};
    count_records(&reader, source->counts);
    bool listed = list_assets(plan, input, &reader.catalog);
    weir_reader_destroy(&reader);
    return listed ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

/* The first input that keeps an asset decides the up axis. */
static void describe_result(merge_plan *plan) {
    size_t kept = 0;
    WEIR_EACH (const merge_asset, asset, &plan->assets) {
        if (asset->place == WEIR_NONE)
            continue;
        merge_source *source = &plan->sources[asset->input];
        if (!kept)
            plan->up_axis = source->info.up_axis;
        if (!source->kept_assets++ && source->info.up_axis != plan->up_axis)
            weir_log_write(&plan->desc->log, "%s: its up axis is %c, and the merged pack's is %c", source->path,
                           "XYZ"[source->info.up_axis], "XYZ"[plan->up_axis]);
        plan->image = !kept++ && asset->image;
    }
    if (plan->image)
        plan->up_axis = 1; /* Y, as when an image is baked alone */
}

/* Until they are numbered, a source's `numbers` hold for each record the first place of an asset that uses it. */

static void mark(uint32_t *record, uint32_t place) {
    *record = WEIR_MIN(*record, place);
}

static void mark_used_records(const merge_plan *plan, const merge_source *source, const weir_catalog *catalog) {
    uint32_t *const *places = source->numbers;
    const merge_asset *asset = plan->assets.data + source->first_asset;
    for (uint32_t i = 1; i < source->counts[MERGE_NODES]; asset++) {
        for (uint32_t last = i + catalog->nodes[i].descendants; i <= last; i++) {
            places[MERGE_NODES][i] = asset->place;
            if (catalog->nodes[i].mesh != WEIR_NONE)
                mark(&places[MERGE_MESHES][catalog->nodes[i].mesh], asset->place);
        }
    }
    for (uint32_t i = 0; i < source->counts[MERGE_MESHES]; i++) {
        const weir_mesh *mesh = &catalog->meshes[i];
        for (uint32_t at = mesh->first_material; at < mesh->first_material + mesh->material_count; at++) {
            places[MERGE_MESH_MATERIALS][at] = places[MERGE_MESHES][i];
            mark(&places[MERGE_MATERIALS][catalog->mesh_materials[at]], places[MERGE_MESHES][i]);
        }
    }
    for (uint32_t i = 0; i < source->counts[MERGE_MATERIALS]; i++) {
        for (size_t kind = 0; kind < WEIR_ALL_MAPS; kind++) {
            uint32_t texture = weir_map_of(&catalog->materials[i], kind)->texture;
            if (texture)
                mark(&places[MERGE_TEXTURES][texture - 1], places[MERGE_MATERIALS][i]);
        }
    }
}

static weir_status place_records(merge_plan *plan, merge_source *source, weir_error *error) {
    /* The records of an input with one asset are all that asset's, so it need not be read for this. */
    uint32_t place = source->asset_count == 1 ? plan->assets.data[source->first_asset].place : WEIR_NONE;
    for (int table = 0; table < MERGE_TABLE_COUNT; table++) {
        source->numbers[table] = WEIR_NEW(&plan->memory, uint32_t, source->counts[table]);
        if (!source->numbers[table])
            return WEIR_OUT_OF_MEMORY(error);
        for (uint32_t i = 0; i < source->counts[table]; i++)
            source->numbers[table][i] = place;
    }
    source->numbers[MERGE_NODES][0] = WEIR_NONE; /* the root is numbered apart */
    if (source->asset_count == 1 || !source->kept_assets)
        return WEIR_OK;
    weir_reader reader;
    WEIR_TRY(weir_merge_reopen(plan, source, &reader, error));
    mark_used_records(plan, source, &reader.catalog);
    weir_reader_destroy(&reader);
    return WEIR_OK;
}

/* A counting sort by place, which keeps the order of the records that share one. `next` is workspace, with an
 * element for each asset. */
static void number_records(merge_plan *plan, int table, size_t *next) {
    const merge_source *end = plan->sources + plan->desc->input_count;
    memset(next, 0, plan->assets.count * sizeof *next);
    for (const merge_source *source = plan->sources; source < end; source++)
        for (uint32_t i = 0; i < source->counts[table]; i++)
            if (source->numbers[table][i] != WEIR_NONE)
                next[source->numbers[table][i]]++;
    plan->counts[table] = table == MERGE_NODES ? 1 : 0;
    for (size_t place = 0; place < plan->assets.count; place++) {
        size_t count = next[place];
        next[place] = plan->counts[table];
        plan->counts[table] += count;
    }
    for (const merge_source *source = plan->sources; source < end; source++)
        for (uint32_t i = 0; i < source->counts[table]; i++)
            if (source->numbers[table][i] != WEIR_NONE)
                source->numbers[table][i] = (uint32_t)next[source->numbers[table][i]]++;
}

weir_status weir_merge_plan_make(merge_plan *plan, weir_error *error) {
    size_t inputs = plan->desc->input_count;
    plan->sources = WEIR_NEW(&plan->memory, merge_source, inputs);
    if (!plan->sources)
        return WEIR_OUT_OF_MEMORY(error);
    for (uint32_t i = 0; i < inputs; i++)
        WEIR_TRY(survey_input(plan, i, error));
    WEIR_TRY(weir_merge_choose_assets(plan, error));
    describe_result(plan);
    for (size_t i = 0; i < inputs; i++)
        WEIR_TRY(place_records(plan, &plan->sources[i], error));
    size_t *next = WEIR_NEW(&plan->memory, size_t, plan->assets.count);
    if (!next)
        return WEIR_OUT_OF_MEMORY(error);
    for (int table = 0; table < MERGE_TABLE_COUNT; table++)
        number_records(plan, table, next);
    /* One root node serves them all. */
    merge_source *first = plan->sources;
    while (!first->kept_assets)
        first++;
    first->numbers[MERGE_NODES][0] = 0;
    return WEIR_OK;
}
