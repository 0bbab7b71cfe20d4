/* Takes a group to the next level: simplifies it to about half with its border locked, grows its thin pieces to
 * cover what they did before, and divides what is left into new clusters. */
#include "bake/cluster/group_step.h"

#include "bake/cluster/coverage.h"

/* Keeps a sphere round its contents when its radius is rounded to a float. */
static const double SPHERE_MARGIN = 1.00001;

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

/* Most groups are smooth, and are simplified once. One whose thin pieces then prove to have shrunk is simplified
 * again from the start, keeping its coverage. False when out of memory. */
static bool collapse_edges(const simplify_rules *rules, const mesh_chunk *chunk, cluster_range members,
                           group_mesh *group, weir_link *link, float *error) {
    weir_heap *heap = chunk->memory.heap;
    /* Half of the error so far would hardly show beside it, and half a step is lost to quantising anyway. */
    float free_error = WEIR_MAX(link->error / 2, 0.5f);
    group_coverage *coverage = weir_coverage_create(heap, group, rules->on_border);
    bool ok = coverage && weir_simplify(heap, rules->desc, rules->on_border, group, NULL, free_error, error);
    if (ok && weir_coverage_was_lost(coverage, group, *error)) {
        weir_group_mesh_gather(&chunk->mesh, members.clusters, members.count, group);
        weir_coverage_prepare(coverage, group);
        ok = weir_simplify(heap, rules->desc, rules->on_border, group, coverage, free_error, error);
        if (ok) {
            weir_coverage_restore(coverage, group, &chunk->mesh.lattice, *error);
            enclose_group(group, link);
        }
    }
    weir_free(heap, coverage);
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

static weir_status recluster_group(weir_heap *heap, group_mesh *group, simplified_group *result,
                                   weir_error *error) {
    clusterize_desc desc = {.heap = heap,
                            .points = group->points,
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
    float added_error;
    if (!collapse_edges(rules, chunk, members, group, link, &added_error))
        return WEIR_OUT_OF_MEMORY(error);
    bool lost_under_a_quarter = group->triangle_count * 4 > triangles_before * 3;
    if (rules->drop_triangles && lost_under_a_quarter)
        added_error = fmaxf(added_error, weir_drop_alternate_triangles(group));
    if (rules->merge_materials)
        added_error = fmaxf(added_error, weir_merge_small_materials(group, (group->section_count + 3) / 4));
    /* The two errors are rarely at their worst in one place and one direction, so they add in quadrature. */
    link->error = sqrtf(link->error * link->error + added_error * added_error);
    store_inner_vertices(group, rules->on_border, &chunk->mesh);
    return recluster_group(chunk->memory.heap, group, result, error);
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
