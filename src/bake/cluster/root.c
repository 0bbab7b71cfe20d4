/* A hierarchy's root: its coarsest few levels, each one small group, which lie together in a page that other roots
 * share. The first has up to 256 triangles. Each further one has about a quarter of the last, down to a handful, so
 * that a mesh a few pixels wide costs little, and a join has a choice of levels to start from. */
#include "bake/cluster/group_step.h"
#include "bake/cluster/levels.h"
#include "bake/cluster/silhouette.h"

enum { FEWEST_TRIANGLES = 16, HALVINGS_PER_GROUP = 2 };

/* Quadric error says little of so few triangles. A group of n is scaled to cover what the root's finest group does,
 * and is used while it is under about this many times sqrt(n) pixels wide, at an error of one pixel. */
static const double LEAST_PIXELS = 1.25, MOST_PIXELS = 1.5;

/* A mesh keeps no group whose coverage is off by more than this share. */
static const float COVERAGE_TOLERANCE = 0.1f;
enum { RESCALINGS = 3 };

/* Too large for the stack. */
typedef struct root_builder {
    const levels_desc *desc;
    mesh_chunk *chunk;
    simplify_rules rules;
    weir_page_usage usage;
    float coverage; /* of the finest group */
    float4 points[GROUP_VERTICES];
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
    group_encoding encoding = encoding_of(builder->desc);
    weir_chunk_count_parent(builder->chunk, whole_level(builder->chunk));
    WEIR_TRY(weir_chunk_encode_group(&encoding, builder->chunk, whole_level(builder->chunk), WEIR_NONE,
                                     &builder->workspace, &record, error));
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

/* Of the gathered group: its silhouette's mean area. */
static float measure_coverage(root_builder *builder) {
    const group_mesh *group = &builder->workspace.group;
    for (uint32_t i = 0; i < group->vertex_count; i++)
        builder->points[i] = float4_of(vec3_sub(VEC3(group->points[i].position), group->bounds.low));
    silhouette measured = weir_silhouette_measure(group, builder->points, float4_of(box3_size(group->bounds)) + 1);
    return weir_silhouette_mean(&measured);
}

/* About the middle of its bounds, within the lattice and the sphere of its link. */
static void scale_level(root_builder *builder, double scale, weir_link *link) {
    lattice_mesh *mesh = &builder->chunk->mesh;
    const group_mesh *group = &builder->workspace.group;
    vec3 middle = box3_centre(group->bounds);
    for (uint32_t i = 0; i < group->vertex_count; i++) {
        int32_t *position = mesh->points[group->mesh_vertices[i]].position;
        vec3 scaled = vec3_add_scaled(middle, vec3_sub(VEC3(position), middle), scale);
        for (int axis = 0; axis < 3; axis++)
            position[axis] = (int32_t)WEIR_CLAMP(rint(vec3_axis(scaled, axis)), 0, mesh->lattice.size[axis]);
        link->sphere[3] = fmaxf(link->sphere[3], (float)vec3_distance(VEC3(link->sphere), VEC3(position)) + 1);
    }
}

static bool restore_coverage(root_builder *builder, weir_link *link) {
    mesh_chunk *chunk = builder->chunk;
    for (int i = 0;; i++) {
        weir_group_mesh_gather(&chunk->mesh, chunk->clusters.data, chunk->clusters.count,
                               &builder->workspace.group);
        float share = measure_coverage(builder) / builder->coverage;
        if (!(fabsf(share - 1) > COVERAGE_TOLERANCE / 2) || i == RESCALINGS)
            return fabsf(share - 1) <= COVERAGE_TOLERANCE;
        scale_level(builder, 1 / sqrtf(fmaxf(share, 0.5f)), link);
    }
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
    if (builder->usage.groups == 1)
        builder->coverage = measure_coverage(builder);
    weir_link link = weir_group_link(group);
    link.target |= weir_target(WEIR_TARGET_ROOT_GROUP, builder->usage.groups - 1);
    if (!WEIR_PUSH(chunk->memory.heap, &chunk->links, link))
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_EACH (cluster, member, &chunk->clusters)
        member->child = (uint32_t)chunk->links.count - 1;

    for (int i = 0; i < HALVINGS_PER_GROUP && chunk->mesh.triangle_count > FEWEST_TRIANGLES; i++)
        WEIR_TRY(halve(builder, error));
    size_t left = chunk->mesh.triangle_count;
    weir_link *added = &chunk->links.data[chunk->links.count - 1];
    bool covers = false;
    if (left && left < triangles) {
        covers = restore_coverage(builder, added);
        double error_per_pixel = width / sqrt((double)left);
        double measured = covers ? fmin(added->error, error_per_pixel / LEAST_PIXELS) : added->error;
        added->error = fmaxf(link.error, (float)fmax(measured, error_per_pixel / MOST_PIXELS));
    }
    if (desc->recolor)
        WEIR_TRY(desc->recolor(desc->user, chunk, FEW_PIXELS_WIDE, error));
    *gained = desc->recolor ? shrank(triangles, left) || shrank(clusters, chunk->clusters.count)
                            : shrank(triangles, left) && covers;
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
