/* The levels of a hierarchy: a directed acyclic graph of groups, of the kind that Cignoni et al. describe ("Batched
 * Multi Triangulation", 2005). For each level:
 *   1. the clusters are partitioned into groups;
 *   2. each group is written as a page;
 *   3. each group is simplified to about half, or a quarter if it is compact, with the border that it shares with
 * other groups locked;
 *   4. what is left of each group is divided into new clusters, which link to that group's page.
 * The new clusters are the next level. They are grouped afresh, so that no border stays locked for long.
 *
 * All levels share the chunk's vertex arrays, and each level's triangles overwrite the last one's. */
#include "bake/cluster/levels.h"

#include "bake/cluster/borders.h"
#include "bake/cluster/group_step.h"

enum { ROOT_TRIANGLES = 256 };

/* For choose_fallbacks: the mean triangle count below which clusters are tiny, and how many levels in a row may
 * stall before triangles are dropped. */
enum { TINY_CLUSTER_TRIANGLES = 32, MAX_STALLS = 3, MAX_STALLS_WHILE_MERGING = 8 };

/* Locked positions dominate a level that has fewer than this many triangles for each. A mesh that its open border
 * dominates from the start is no tile, unless it is small. */
enum { TRIANGLES_PER_LOCK = 4, SMALL_TILE_TRIANGLES = 2048 };

/* A join's coarse levels are fragments of many parts, whose errors add up to much of its width. But a hundred
 * triangles that keep its coverage and colour can show anything up to this many pixels wide. */
enum { ANY_LEVEL_PIXELS = 6 };

typedef struct level_builder {
    const levels_desc *desc;
    mesh_chunk *chunk;
    uint32_t thread;
    weir_scope memory;
    position_array border; /* the long open borders, while they are kept */
    simplify_rules rules;
    int stalls; /* how many levels in a row have hardly shrunk */

    /* The level being built: */
    partition groups;
    uint32_t first_page, first_link; /* those of group 0 */
    simplified_group *simplified;    /* by group */
} level_builder;

/* One group */

static cluster_range clusters_of_group(const level_builder *builder, size_t number) {
    uint32_t first = number ? builder->groups.group_ends[number - 1] : 0;
    return (cluster_range){builder->chunk->clusters.data + first, builder->groups.group_ends[number] - first};
}

/* Step 2, which leaves the group gathered. */
static weir_status write_group(level_builder *builder, size_t number, uint32_t thread, group_workspace *workspace,
                               weir_error *error) {
    mesh_chunk *chunk = builder->chunk;
    uint32_t page = builder->first_page + (uint32_t)number;
    weir_encoded_group record;
    group_encoding encoding = encoding_of(builder->desc);
    if (encoding.is_compact && !chunk->level && builder->first_link)
        encoding.copies_border = builder->groups.on_border;
    WEIR_TRY(weir_chunk_encode_group(&encoding, chunk, clusters_of_group(builder, number), page, workspace, &record,
                                     error));
    weir_link *link = &chunk->links.data[builder->first_link + number];
    *link = weir_group_link(&workspace->group);
    link->target |= weir_target(WEIR_TARGET_PAGE, page);
    return weir_spill_page(builder->desc->baker, thread, WEIR_PAGE_CODEC_GROUPS, record.bytes, record.usage.bytes,
                           &chunk->pages.extents.data[page], error);
}

/* Steps 2 to 4. Results are stored by the group's number, so they do not depend on the order of the threads. */
static weir_status build_group(level_builder *builder, size_t number, uint32_t thread, group_workspace *workspace,
                               weir_error *error) {
    mesh_chunk *chunk = builder->chunk;
    group_mesh *group = &workspace->group;
    cluster_range members = clusters_of_group(builder, number);
    simplified_group *result = &builder->simplified[number];
    if (result->waiting)
        weir_group_mesh_gather(&chunk->mesh, members.clusters, members.count, group);
    else
        WEIR_TRY(write_group(builder, number, thread, workspace, error));

    size_t triangles_before = group->triangle_count;
    weir_link *link = &chunk->links.data[builder->first_link + number];
    float children_error = link->error;
    WEIR_TRY(weir_group_step(&builder->rules, chunk, members, group, link, result, error));
    if (builder->desc->recolor) {
        float most_error = (float)(vec3_largest(VEC3(chunk->mesh.lattice.size)) / ANY_LEVEL_PIXELS);
        link->error = fminf(link->error, fmaxf(most_error, children_error));
    }
    size_t removed = result->waiting ? 0 : triangles_before - group->triangle_count;
    return weir_parallel_advance(builder->desc->baker->parallel, removed * WORK_PER_TRIANGLE, error);
}

static weir_status build_group_task(void *context, size_t number, uint32_t thread, weir_error *error) {
    level_builder *builder = context;
    if (!builder->rules.may_wait && !builder->simplified[number].waiting)
        return WEIR_OK;
    group_workspace *workspace = weir_resize(builder->memory.heap, NULL, 1, sizeof *workspace);
    if (!workspace)
        return WEIR_OUT_OF_MEMORY(error);
    weir_status status = build_group(builder, number, thread, workspace, error);
    weir_free(builder->memory.heap, workspace);
    return status;
}

/* One level */

/* Makes room for a page and a link for each group. False when out of memory. */
static bool add_level_pages(level_builder *builder, size_t count) {
    weir_heap *heap = builder->memory.heap;
    mesh_chunk *chunk = builder->chunk;
    builder->first_page = (uint32_t)chunk->pages.extents.count;
    builder->first_link = (uint32_t)chunk->links.count;
    weir_level_run run = {.end = builder->first_page + (uint32_t)count, .level = chunk->level};
    if (!WEIR_RESERVE(heap, &chunk->pages.extents, count) || !WEIR_RESERVE(heap, &chunk->links, count) ||
        !WEIR_PUSH(heap, &chunk->pages.runs, run))
        return false;
    chunk->pages.extents.count += count;
    chunk->links.count += count;
    return true;
}

/* The fog is worth its time only if more than a few groups are thin throughout. */
static weir_status build_waiting_groups(level_builder *builder, weir_error *error) {
    const mesh_chunk *chunk = builder->chunk;
    size_t count = builder->groups.group_count, waiting = 0, thin = 0;
    for (size_t number = 0; number < count; number++) {
        waiting += builder->simplified[number].waiting != NO_LOSS;
        thin += builder->simplified[number].waiting == LOSS_THROUGHOUT;
    }
    if (!waiting)
        return WEIR_OK;
    density_grid fog = {.depths = NULL};
    if (thin * 16 >= count &&
        !weir_density_grid_build(chunk->memory.heap, builder->rules.desc, &chunk->mesh, &chunk->clusters, &fog))
        return WEIR_OUT_OF_MEMORY(error);
    builder->rules.may_wait = false;
    builder->rules.fog = fog.depths ? &fog : NULL;
    weir_status status =
        weir_parallel_for(builder->desc->baker->parallel, builder->thread, count, build_group_task, builder, error);
    builder->rules.fog = NULL;
    weir_free(chunk->memory.heap, fog.depths);
    return status;
}

static weir_status build_groups(level_builder *builder, weir_scope *scratch, weir_error *error) {
    mesh_chunk *chunk = builder->chunk;
    WEIR_TRY(weir_partition_clusters(&chunk->mesh, &chunk->clusters, scratch, &builder->groups, error));
    WEIR_EACH (const shared_position, shared, &chunk->shared)
        builder->groups.on_border[shared->position_id] = true;
    WEIR_EACH (const uint32_t, position_id, &builder->border)
        builder->groups.on_border[*position_id] = true;
    size_t count = builder->groups.group_count;
    builder->simplified = WEIR_NEW(scratch, simplified_group, count);
    if (!builder->simplified || !add_level_pages(builder, count))
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t number = 0; number < count; number++)
        weir_chunk_count_parent(chunk, clusters_of_group(builder, number));
    builder->rules.may_wait = true;
    WEIR_TRY(weir_parallel_for(builder->desc->baker->parallel, builder->thread, count, build_group_task, builder,
                               error));
    WEIR_TRY(build_waiting_groups(builder, error));
    return weir_chunk_replace_level(chunk, builder->simplified, count, builder->first_link)
               ? WEIR_OK
               : WEIR_OUT_OF_MEMORY(error);
}

/* A cluster has one material. Where very many materials keep clusters tiny, groups are all border, or there are too
 * many clusters for a root. */
static bool materials_stall(const level_builder *builder) {
    size_t triangles = builder->chunk->mesh.triangle_count;
    size_t clusters = builder->chunk->clusters.count;
    return clusters > GROUP_CLUSTERS && triangles < clusters * TINY_CLUSTER_TRIANGLES &&
           (builder->stalls || builder->rules.merge_materials || triangles <= ROOT_TRIANGLES);
}

static weir_status recolor(const level_builder *builder, weir_error *error) {
    const levels_desc *desc = builder->desc;
    if (!desc->recolor)
        return WEIR_OK;
    bool stalled = builder->stalls || materials_stall(builder);
    return desc->recolor(desc->user, builder->chunk, stalled ? MATERIALS_STALL : NO_PRESSURE, error);
}

/* Decides how the next level is simplified, from how the last one went. The fallbacks make sure that every mesh
 * reaches a root. */
static void choose_fallbacks(level_builder *builder) {
    simplify_rules *rules = &builder->rules;
    rules->merge_materials = !builder->desc->recolor && materials_stall(builder);
    /* Triangles that share their vertices at random are all border however they are grouped. They form no surface
     * that dropping some could crack. */
    bool losing_materials = rules->merge_materials || builder->desc->recolor;
    if (builder->stalls >= (losing_materials ? MAX_STALLS_WHILE_MERGING : MAX_STALLS))
        rules->drop_triangles = true;
}

/* A compact level is a quarter of the last. One that would come just short of a root goes on to that. */
static float compact_reduction(size_t triangles) {
    const float USUAL = 4, MOST = 9;
    float to_root = (float)triangles / (ROOT_TRIANGLES * 0.9f);
    return to_root > USUAL && to_root < MOST ? to_root : USUAL;
}

/* Writes the level's pages, and replaces it with the next coarser one. */
static weir_status build_level(level_builder *builder, weir_error *error) {
    weir_heap *heap = builder->memory.heap;
    mesh_chunk *chunk = builder->chunk;
    if (!builder->rules.on_border && !weir_partition_init(&builder->groups, &chunk->mesh, &builder->memory))
        return WEIR_OUT_OF_MEMORY(error);
    builder->rules.on_border = builder->groups.on_border;
    size_t triangles_before = chunk->mesh.triangle_count;
    if (weir_hierarchy_is_compact(builder->desc->hierarchy))
        builder->rules.reduction = compact_reduction(triangles_before);
    weir_scope scratch = {.heap = heap};
    weir_status status = build_groups(builder, &scratch, error);
    for (size_t i = 0; builder->simplified && i < builder->groups.group_count; i++) {
        weir_free(heap, builder->simplified[i].indices);
        weir_free(heap, builder->simplified[i].clusters.data);
    }
    builder->simplified = NULL;
    weir_scope_free(&scratch);
    WEIR_TRY(status);

    chunk->level++;
    bool stalled = chunk->mesh.triangle_count * 20 > triangles_before * 19; /* it lost under 5% */
    builder->stalls = stalled ? builder->stalls + 1 : 0;
    WEIR_TRY(recolor(builder, error));
    choose_fallbacks(builder);
    return WEIR_OK;
}

/* All the levels */

static bool locks_dominate(const level_builder *builder, size_t locks) {
    return locks && (builder->stalls || locks * TRIANGLES_PER_LOCK > builder->chunk->mesh.triangle_count);
}

static void release_border(level_builder *builder) {
    builder->border.count = 0;
    builder->chunk->border_lost = true;
}

static weir_status build_part(level_builder *builder, weir_error *error) {
    const mesh_chunk *chunk = builder->chunk;
    while (chunk->mesh.triangle_count > CHUNK_TRIANGLES / 16) {
        bool may_stop = chunk->mesh.triangle_count <= weir_chunk_allowance(chunk);
        if (may_stop && locks_dominate(builder, chunk->shared.count + builder->border.count))
            break;
        if (locks_dominate(builder, builder->border.count))
            release_border(builder);
        WEIR_TRY(build_level(builder, error));
    }
    return WEIR_OK;
}

/* Leaves room in the page for the root's coarser groups, even if no triangles share a vertex. */
static bool fits_a_root(const mesh_chunk *chunk) {
    size_t triangles = chunk->mesh.triangle_count;
    if (triangles > ROOT_TRIANGLES || chunk->clusters.count > GROUP_CLUSTERS)
        return false;
    uint32_t layout = layout_for_bounds(chunk->mesh.layout, (box3){{0, 0, 0}, VEC3(chunk->mesh.lattice.size)});
    return weir_group_bytes(layout, 3 * (uint32_t)triangles, (uint32_t)triangles) <= WEIR_GEOMETRY_BYTES * 7 / 10;
}

static weir_status build_whole(level_builder *builder, uint64_t enough_triangles, weir_border_level *border,
                               weir_error *error) {
    const mesh_chunk *chunk = builder->chunk;
    *border = (weir_border_level){.first_page = WEIR_NONE};
    while (!fits_a_root(chunk) && chunk->mesh.triangle_count > enough_triangles) {
        bool is_last_with_border = locks_dominate(builder, builder->border.count);
        bool is_tile = chunk->level || chunk->mesh.triangle_count <= SMALL_TILE_TRIANGLES;
        if (is_last_with_border)
            release_border(builder);
        WEIR_TRY(build_level(builder, error));
        if (is_last_with_border && is_tile)
            *border = (weir_border_level){builder->first_page, (uint32_t)builder->groups.group_count};
    }
    if (builder->border.count)
        *border = (weir_border_level){.first_page = (uint32_t)chunk->pages.extents.count};
    return WEIR_OK;
}

static weir_status start(level_builder *builder, const levels_desc *desc, uint32_t thread, mesh_chunk *chunk,
                         weir_error *error) {
    *builder = (level_builder){.desc = desc,
                               .chunk = chunk,
                               .thread = thread,
                               .memory = {.heap = chunk->memory.heap},
                               .rules = {.desc = desc->hierarchy, .simd = desc->baker->desc.simd}};
    if (desc->keep_borders && !chunk->border_lost && !weir_borders_find_long(chunk, &builder->border))
        return WEIR_OUT_OF_MEMORY(error);
    return recolor(builder, error);
}

static weir_status stop(level_builder *builder, weir_status status) {
    weir_free(builder->memory.heap, builder->border.data);
    weir_scope_free(&builder->memory);
    return status;
}

weir_status weir_levels_build_part(const levels_desc *desc, uint32_t thread, mesh_chunk *chunk, weir_error *error) {
    level_builder builder;
    weir_status status = start(&builder, desc, thread, chunk, error);
    return stop(&builder, status == WEIR_OK ? build_part(&builder, error) : status);
}

weir_status weir_levels_build_whole(const levels_desc *desc, uint32_t thread, mesh_chunk *chunk,
                                    uint64_t enough_triangles, weir_border_level *border, weir_error *error) {
    level_builder builder;
    weir_status status = start(&builder, desc, thread, chunk, error);
    return stop(&builder, status == WEIR_OK ? build_whole(&builder, enough_triangles, border, error) : status);
}
