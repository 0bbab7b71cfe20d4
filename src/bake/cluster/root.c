/* A hierarchy's root: its coarsest few levels, each one small group, which lie together in a page that other roots
 * share. The first has up to 256 triangles. Each further one has about a quarter of the last, down to a handful, so
 * that a mesh a few pixels wide costs little, and a join has a choice of levels to start from. */
#include "bake/cluster/group_step.h"
#include "bake/cluster/levels.h"

enum { FEWEST_TRIANGLES = 16, HALVINGS_PER_GROUP = 2 };

/* So few triangles keep no outline, whatever their quadric error. A group of n is therefore used only while it is
 * under this many times sqrt(n) pixels wide, at an error of one pixel. */
static const double PIXELS_PER_ROOT_OF_TRIANGLES = 1.25;

/* Too large for the stack. */
typedef struct root_builder {
    const levels_desc *desc;
    mesh_chunk *chunk;
    simplify_rules rules;
    weir_page_usage usage;
    group_workspace workspace;
    uint8_t records[WEIR_GEOMETRY_RAW_BYTES]; /* filled from the end, since the coarsest group goes first */
} root_builder;

static cluster_range whole_level(const mesh_chunk *chunk) {
    return (cluster_range){chunk->clusters.data, chunk->clusters.count};
}

static uint8_t *first_record(root_builder *builder) {
    return builder->records + sizeof builder->records - builder->usage.bytes;
}

/* Leaves the level gathered in the workspace. */
static weir_status add_group(root_builder *builder, bool *added, weir_error *error) {
    weir_encoded_group record;
    weir_chunk_count_parent(builder->chunk, whole_level(builder->chunk));
    WEIR_TRY(weir_chunk_encode_group(builder->chunk, whole_level(builder->chunk), WEIR_NONE, &builder->workspace,
                                     &record, error));
    *added = weir_page_usage_add(&builder->usage, &record.usage);
    if (*added)
        memcpy(first_record(builder), record.bytes, record.usage.bytes);
    return WEIR_OK;
}

/* The level's clusters then have the chunk's last link. */
static weir_status halve(root_builder *builder, weir_error *error) {
    mesh_chunk *chunk = builder->chunk;
    group_mesh *group = &builder->workspace.group;
    uint32_t child = (uint32_t)chunk->links.count - 1;
    simplified_group halved = {0};
    weir_group_mesh_gather(&chunk->mesh, chunk->clusters.data, chunk->clusters.count, group);
    weir_status status = weir_group_step(&builder->rules, chunk, whole_level(chunk), group,
                                         &chunk->links.data[child], &halved, error);
    if (status == WEIR_OK && !weir_chunk_replace_level(chunk, &halved, 1, child))
        status = WEIR_OUT_OF_MEMORY(error);
    weir_free(chunk->memory.heap, halved.indices);
    weir_free(chunk->memory.heap, halved.clusters.data);
    return status;
}

static bool shrank(size_t before, size_t after) {
    return after && after * 4 <= before * 3;
}

/* Replaces the level, which was the last to be added, by a coarser one. `*gained` says if that is worth a group. */
static weir_status coarsen(root_builder *builder, bool *gained, weir_error *error) {
    const levels_desc *desc = builder->desc;
    mesh_chunk *chunk = builder->chunk;
    const group_mesh *group = &builder->workspace.group;
    size_t triangles = chunk->mesh.triangle_count, clusters = chunk->clusters.count;
    double width = vec3_largest(box3_size(group->bounds));
    weir_link link = weir_group_link(group);
    link.target |= weir_target(WEIR_TARGET_ROOT_GROUP, builder->usage.groups - 1);
    if (!WEIR_PUSH(chunk->memory.heap, &chunk->links, link))
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_EACH (cluster, member, &chunk->clusters)
        member->child = (uint32_t)chunk->links.count - 1;

    for (int i = 0; i < HALVINGS_PER_GROUP && chunk->mesh.triangle_count > FEWEST_TRIANGLES; i++)
        WEIR_TRY(halve(builder, error));
    size_t left = chunk->mesh.triangle_count;
    float *link_error = &chunk->links.data[chunk->links.count - 1].error;
    if (left && left < triangles)
        *link_error = fmaxf(*link_error, (float)(width / (PIXELS_PER_ROOT_OF_TRIANGLES * sqrt((double)left))));
    bool is_last =
        left <= FEWEST_TRIANGLES || !shrank(triangles, left) || builder->usage.groups + 1 == WEIR_ROOT_GROUPS;
    if (desc->recolor)
        WEIR_TRY(desc->recolor(desc->user, chunk, is_last ? COARSEST_LEVEL : NO_PRESSURE, error));
    *gained = shrank(triangles, left) || (desc->recolor && shrank(clusters, chunk->clusters.count));
    return WEIR_OK;
}

static weir_status build_root(root_builder *builder, weir_baked_root *root, weir_error *error) {
    weir_baker *baker = builder->desc->baker;
    const mesh_chunk *chunk = builder->chunk;
    WEIR_TRY(weir_parallel_advance(baker->parallel, chunk->mesh.triangle_count * WORK_PER_TRIANGLE, error));
    for (bool going = true; going;) {
        WEIR_TRY(add_group(builder, &going, error));
        going &= builder->usage.groups < WEIR_ROOT_GROUPS &&
                 (chunk->mesh.triangle_count > FEWEST_TRIANGLES || builder->desc->recolor);
        if (going)
            WEIR_TRY(coarsen(builder, &going, error));
    }
    return weir_baked_root_save(baker, first_record(builder), &builder->usage, root, error);
}

weir_status weir_levels_finish(const levels_desc *desc, uint32_t thread, mesh_chunk *chunk, weir_baked_mesh *baked,
                               weir_error *error) {
    WEIR_TRY(weir_levels_build_whole(desc, thread, chunk, 0, &baked->border, error));
    baked->pages = chunk->pages;
    chunk->pages = (weir_page_list){0};
    const bool *nothing_locked = WEIR_NEW(&chunk->memory, bool, chunk->mesh.vertex_count);
    root_builder *builder = nothing_locked ? weir_resize(chunk->memory.heap, NULL, 1, sizeof *builder) : NULL;
    if (!builder)
        return WEIR_OUT_OF_MEMORY(error);
    builder->desc = desc;
    builder->chunk = chunk;
    builder->rules =
        (simplify_rules){.desc = desc->hierarchy, .on_border = nothing_locked, .simd = desc->baker->desc.simd};
    builder->usage = (weir_page_usage){0};
    weir_status status = build_root(builder, &baked->root, error);
    weir_free(chunk->memory.heap, builder);
    return status;
}
