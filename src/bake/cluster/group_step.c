/* Takes a group to the next level: simplifies it to about half with its border locked, grows its thin pieces to
 * cover what they did before, and divides what is left into new clusters. */
#include "bake/cluster/group_step.h"

/* Keeps a sphere round its contents when its radius is rounded to a float. */
static const double SPHERE_MARGIN = 1.00001;

/* A level with no more triangles than this is cheap to draw, however small it is on screen. */
enum { CHEAP_TRIANGLES = 1500 };
/* Beyond those, thin things are drawn with no more than about this many triangles for each pixel that they cover.
 */
static const float TRIANGLES_PER_PIXEL = 5;
/* What is hidden from most directions may be glimpsed from one, so within that limit its error is raised. */
static const float GLIMPSE_FACTOR = 2;
/* A level is drawn from some hundreds of times its error away, so what is within this many lies before the eye. */
static const float HIDING_ERRORS = 100;

/* A sphere that holds the group and its children's spheres, and the largest of their errors. Both grow towards the
 * root, so a cut never wants a child without its parents. */
weir_link weir_group_link(const group_mesh *group) {
    const weir_link *children_end = group->links + group->link_count;
    weir_link link = {.target = 0};
    box3 bounds = group->bounds;
    for (const weir_link *child = group->links; child < children_end; child++) {
        vec3 centre = VEC3(child->sphere);
        vec3 reach = {child->sphere[3], child->sphere[3], child->sphere[3]};
        bounds = box3_join(bounds, (box3){vec3_sub(centre, reach), vec3_add(centre, reach)});
        link.error = WEIR_MAX(link.error, child->error);
        link.target |= child->target & WEIR_TARGET_RECOLORED;
    }
    vec3_store_float(box3_centre(bounds), link.sphere);

    vec3 centre = VEC3(link.sphere);
    double radius = 0;
    for (const weir_link *child = group->links; child < children_end; child++)
        radius = fmax(radius, vec3_distance(centre, VEC3(child->sphere)) + child->sphere[3]);
    /* A child's sphere holds the vertices of its sections. */
    bool all_linked = true;
    for (uint32_t i = 0; i < group->section_count; i++)
        all_linked &= group->sections[i].link != WEIR_NO_LINK;
    for (uint32_t i = 0; !all_linked && i < group->vertex_count; i++)
        radius = fmax(radius, vec3_distance(centre, VEC3(group->points[i].position)));
    link.sphere[3] = (float)(radius * SPHERE_MARGIN);
    return link;
}

/* Growing may take a position out of the sphere by which the simplified form is culled. */
static void enclose_group(const group_mesh *group, weir_link *link) {
    for (size_t i = 0; i < (size_t)3 * group->triangle_count; i++) {
        double distance = vec3_distance(VEC3(link->sphere), VEC3(group->points[group->indices[i]].position));
        link->sphere[3] = fmaxf(link->sphere[3], (float)(distance * SPHERE_MARGIN));
    }
}

static simplify_desc describe(const simplify_rules *rules, const mesh_chunk *chunk, const group_mesh *group,
                              const weir_link *link) {
    /* Seams outlast the triangles between them, so a group with many must lose more to save as much. */
    const float MOST_REDUCTION = 7;
    float seams = (float)group->vertex_count / (float)WEIR_MAX(group->position_count, 1);
    /* Half of the error so far would hardly show beside it, and half a step is lost to quantising anyway. */
    return (simplify_desc){.heap = chunk->memory.heap,
                           .simd = rules->simd,
                           .hierarchy = rules->desc,
                           .lattice = &chunk->mesh.lattice,
                           .on_border = rules->on_border,
                           .free_error = WEIR_MAX(link->error / 2, 0.5f),
                           .reduction =
                               fminf(rules->reduction * seams * seams, fmaxf(rules->reduction, MOST_REDUCTION))};
}

/* Most groups are smooth, and need only this. False when out of memory. */
static bool simplify_smooth(const simplify_rules *rules, const mesh_chunk *chunk, group_mesh *group,
                            weir_link *link, float *error, coverage_loss *loss) {
    simplify_desc desc = describe(rules, chunk, group, link);
    simplify_result result;
    group_coverage *coverage = weir_coverage_create(desc.heap, group, rules->on_border);
    bool ok = coverage && weir_simplify(&desc, group, &result);
    if (ok) {
        *error = result.error;
        *loss = weir_coverage_find_loss(coverage, group, result.error);
        if (*loss == NO_LOSS)
            link->sphere[3] += result.moved;
        if (*loss == NO_LOSS && weir_hierarchy_is_compact(rules->desc))
            link->sphere[3] += weir_snap_simplified(group, desc.lattice, rules->on_border, result.error);
    }
    weir_free(desc.heap, coverage);
    return ok;
}

/* Triangles that are a small part of a pixel cannot show their shape, only their coverage and colour, which the
 * next level keeps. So this is the most that its error is said to add to the link's. */
static float most_added_error(const mesh_chunk *chunk, const group_mesh *group, const group_coverage *coverage,
                              const weir_link *link) {
    float costly_share = fmaxf(1 - CHEAP_TRIANGLES / (float)chunk->mesh.triangle_count, 0.01f);
    float pixel_area =
        TRIANGLES_PER_PIXEL * weir_coverage_visible_area(coverage) / (costly_share * (float)group->triangle_count);
    return sqrtf(fmaxf(pixel_area - link->error * link->error, 0));
}

/* False when out of memory. */
static bool simplify_thin(const simplify_rules *rules, const mesh_chunk *chunk, coverage_loss loss,
                          group_mesh *group, weir_link *link, float *error) {
    simplify_desc desc = describe(rules, chunk, group, link);
    desc.coverage = weir_coverage_create(desc.heap, group, rules->on_border);
    if (!desc.coverage)
        return false;
    /* The error will be about as large as a triangle. */
    float triangle_size = rules->fog ? sqrtf(rules->fog->area / (float)chunk->mesh.triangle_count) : 0;
    weir_coverage_prepare(desc.coverage, group, loss, rules->fog,
                          HIDING_ERRORS * fmaxf(link->error, triangle_size));
    float most = most_added_error(chunk, group, desc.coverage, link);
    simplify_result result;
    bool ok = weir_simplify(&desc, group, &result);
    if (ok) {
        weir_coverage_restore(desc.coverage, group, desc.lattice, result.error);
        enclose_group(group, link);
        *error = most < INFINITY ? fminf(result.error * GLIMPSE_FACTOR, most) : result.error;
    }
    weir_free(desc.heap, desc.coverage);
    return ok;
}

static void store_inner_vertices(const group_mesh *group, const bool *on_border, lattice_mesh *mesh) {
    for (uint32_t i = 0; i < group->vertex_count; i++) {
        uint32_t vertex = group->mesh_vertices[i];
        if (on_border[mesh->points[vertex].position_id])
            continue;
        mesh->points[vertex] = group->points[i];
        if (mesh->layout)
            mesh->attributes[vertex] = group->attributes[i];
    }
}

/* Gives each position the number of its first vertex in the group as its id. */
static void localise_position_ids(group_mesh *group) {
    for (uint32_t vertex = group->vertex_count; vertex--;)
        group->position_ids[group->position_of_vertex[vertex]] = vertex;
    for (uint32_t vertex = 0; vertex < group->vertex_count; vertex++)
        group->points[vertex].position_id = group->position_ids[group->position_of_vertex[vertex]];
}

static weir_status recluster_group(weir_heap *heap, group_mesh *group, bool has_thin_pieces,
                                   simplified_group *result, weir_error *error) {
    if (has_thin_pieces)
        localise_position_ids(group);
    clusterize_desc desc = {.heap = heap,
                            .points = group->points,
                            .vertex_count = has_thin_pieces ? group->vertex_count : 0,
                            .indices = group->indices,
                            .materials = group->materials,
                            .triangle_count = group->triangle_count,
                            .max_cluster_triangles = CLUSTER_TRIANGLES};
    WEIR_TRY(weir_clusterize(&desc, &result->clusters, error));
    result->triangle_count = group->triangle_count;
    result->indices = weir_resize(heap, NULL, result->triangle_count * 3, sizeof *result->indices);
    if (!result->indices)
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < result->triangle_count * 3; i++)
        result->indices[i] = group->mesh_vertices[group->indices[i]];
    return WEIR_OK;
}

weir_status weir_group_step(const simplify_rules *rules, mesh_chunk *chunk, cluster_range members,
                            group_mesh *group, weir_link *link, simplified_group *result, weir_error *error) {
    uint32_t triangles_before = group->triangle_count;
    float added_error = 0;
    coverage_loss loss = result->waiting;
    if (loss == NO_LOSS) {
        if (!simplify_smooth(rules, chunk, group, link, &added_error, &loss))
            return WEIR_OUT_OF_MEMORY(error);
        if (loss != NO_LOSS && rules->may_wait && chunk->mesh.triangle_count > CHEAP_TRIANGLES) {
            result->waiting = loss;
            return WEIR_OK;
        }
        if (loss != NO_LOSS)
            weir_group_mesh_gather(&chunk->mesh, members.clusters, members.count, group);
    }
    result->waiting = NO_LOSS;
    if (loss != NO_LOSS && !simplify_thin(rules, chunk, loss, group, link, &added_error))
        return WEIR_OUT_OF_MEMORY(error);
    bool lost_under_a_quarter = group->triangle_count * 4 > triangles_before * 3;
    if (rules->drop_triangles && lost_under_a_quarter)
        added_error = fmaxf(added_error, weir_drop_alternate_triangles(group));
    if (rules->merge_materials)
        added_error = fmaxf(added_error, weir_merge_small_materials(group, (group->section_count + 3) / 4));
    /* The two errors are rarely at their worst in one place and one direction, so they add in quadrature. */
    link->error = sqrtf(link->error * link->error + added_error * added_error);
    store_inner_vertices(group, rules->on_border, &chunk->mesh);
    return recluster_group(chunk->memory.heap, group, loss != NO_LOSS, result, error);
}

/* The groups have no more triangles than the level had. */
bool weir_chunk_replace_level(mesh_chunk *chunk, const simplified_group *groups, size_t count,
                              uint32_t first_child) {
    lattice_mesh *mesh = &chunk->mesh;
    mesh->triangle_count = 0;
    chunk->clusters.count = 0;
    for (uint32_t number = 0; number < count; number++) {
        const simplified_group *group = &groups[number];
        memcpy(mesh->indices + mesh->triangle_count * 3, group->indices,
               group->triangle_count * 3 * sizeof *mesh->indices);
        for (size_t i = 0; i < group->clusters.count; i++) {
            cluster moved = group->clusters.data[i];
            moved.first_triangle += mesh->triangle_count;
            moved.child = first_child + number;
            if (!WEIR_PUSH(chunk->memory.heap, &chunk->clusters, moved))
                return false;
        }
        mesh->triangle_count += group->triangle_count;
    }
    return true;
}
