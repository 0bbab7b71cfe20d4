/* Turns an imported mesh into a lattice_mesh: drops triangles that are not finite, detaches small parts, rounds
 * positions to a lattice and UVs to a fraction of a texel, welds equal vertices, and drops the triangles that
 * rounding has made degenerate. A mesh may fill most of memory, so all this is done in the source's arrays. */
#include "bake/cluster/normals.h"
#include "bake/cluster/small_parts.h"

/* Dropping what is not finite */

static bool triangle_is_finite(const weir_source_mesh *source, const uint32_t *corners) {
    return vec3_finite(source->positions[corners[0]]) && vec3_finite(source->positions[corners[1]]) &&
           vec3_finite(source->positions[corners[2]]);
}

static void drop_infinite_triangles(weir_source_mesh *source) {
    bool all_finite = true;
    for (size_t i = 0; i < source->vertex_count; i++)
        all_finite &= vec3_finite(source->positions[i]);
    if (all_finite)
        return;
    size_t kept = 0;
    for (size_t t = 0; t < source->triangle_count; t++) {
        const uint32_t *corners = source->indices + 3 * t;
        if (triangle_is_finite(source, corners))
            memmove(source->indices + 3 * kept++, corners, 3 * sizeof *corners);
    }
    source->triangle_count = kept;
}

/* Leaves out the vertices that no triangle uses. False when out of memory. */
static bool find_bounds(weir_heap *heap, const weir_source_mesh *source, box3 *bounds) {
    bool *used = weir_alloc(heap, source->vertex_count, sizeof *used);
    if (!used)
        return false;
    for (size_t i = 0; i < 3 * source->triangle_count; i++)
        used[source->indices[i]] = true;
    box3 found = BOX3_EMPTY;
    for (size_t i = 0; i < source->vertex_count; i++)
        if (used[i])
            found = box3_add(found, source->positions[i]);
    *bounds = found;
    weir_free(heap, used);
    return true;
}

/* A source's grid is worth following if its step is at least so many of those that a compact mesh would get. */
static const double LEAST_GRID_STEPS = 0.45, LEAST_UV_GRID_STEPS = 1.9;

/* Rounding attributes */

/* The most texels that a unit of UV can cross in a map, under the map's transform. */
static double texels_per_uv(const weir_scene *scene, const weir_material_map *map) {
    if (!map->texture)
        return 0;
    const weir_texture_info *info = &scene->textures.data[map->texture - 1].info;
    double across = (double)(fabsf(map->transform[0][0]) + fabsf(map->transform[0][1])) * info->width;
    double down = (double)(fabsf(map->transform[1][0]) + fabsf(map->transform[1][1])) * info->height;
    return fmax(across, down);
}

/* A compact mesh keeps a quarter of a texel; half of one in an occlusion map, which is smooth; and the standard
 * sixteenth where texels are drawn as squares. */
static double compact_steps_per_texel(const weir_scene *scene, const weir_material_map *map, int kind) {
    if (map->texture && scene->textures.data[map->texture - 1].info.magnify != WEIR_MAGNIFY_LINEAR)
        return 16;
    return kind == WEIR_MAP_OCCLUSION ? 2 : 4;
}

/* How many steps a unit of a UV set is divided into: enough to keep a sixteenth of a texel in every map, or for a
 * compact mesh what the maps of that set need. */
static double choose_uv_steps(const weir_hierarchy_desc *desc, uint32_t set, bool is_compact) {
    const double fewest_steps = is_compact ? 1023 : 32768, most_steps = 1e9;
    double steps = 0;
    for (uint32_t i = 0; i < desc->mesh->material_count; i++) {
        for (int kind = 0; kind < WEIR_ALL_MAPS; kind++) {
            const weir_material_map *map = weir_map_of(mesh_material(desc, i), kind);
            double texels = texels_per_uv(desc->scene, map);
            if (!is_compact)
                steps = fmax(steps, texels * 16);
            else if (map->uv_set == set)
                steps = fmax(steps, texels * compact_steps_per_texel(desc->scene, map, kind) - 1);
        }
    }
    return power_of_two_above(WEIR_CLAMP(steps, fewest_steps, most_steps));
}

/* UVs that were on a grid coarser than a compact mesh needs cost nothing to keep at the standard precision. False
 * when out of memory. */
static bool plan_uvs(weir_heap *heap, const weir_hierarchy_desc *desc, const weir_source_mesh *source,
                     lattice_mesh *mesh, double steps[2]) {
    for (uint32_t set = 0; set < 2; set++) {
        steps[set] = choose_uv_steps(desc, set, false);
        if (!weir_hierarchy_is_compact(desc))
            continue;
        double compact_steps = choose_uv_steps(desc, set, true);
        source_grid *grid = &mesh->grids[GRID_OF_UV0 + set];
        if (!weir_source_grid_find(heap, source, GRID_OF_UV0 + set, desc->mesh->rounded_to ? 1 / steps[set] : 0,
                                   LEAST_UV_GRID_STEPS / compact_steps, grid))
            return false;
        steps[set] = grid->step ? steps[set] : compact_steps;
    }
    return true;
}

static float quantise_uv(float uv, double steps) {
    if (uv == 0 || !isfinite(uv))
        return 0;
    /* Adding zero turns -0 into 0, so that equal UVs have equal bits. */
    return (float)(rint(uv * steps) / steps) + 0.0f;
}

/* From an importer's packed direction to the page's angle about the normal. */
static uint32_t quantise_tangent(uint32_t tangent, uint32_t normal) {
    if (tangent == WEIR_NO_NORMAL)
        return 0;
    return weir_tangent_pack(normal, weir_normal_unpack(tangent & ~WEIR_TANGENT_FLIPPED),
                             tangent & WEIR_TANGENT_FLIPPED);
}

/* Also finds the mesh's layout. */
static void quantise_attributes(lattice_mesh *mesh, const double uv_steps[2]) {
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        weir_attributes *vertex = &mesh->attributes[i];
        for (int set = 0; set < 2; set++)
            for (int axis = 0; axis < 2; axis++)
                vertex->uv[set][axis] = quantise_uv(vertex->uv[set][axis], uv_steps[set]);
        vertex->tangent = quantise_tangent(vertex->tangent, vertex->normal);
        mesh->layout |= vertex_layout(vertex);
    }
}

/* Welding */

static bool same_attributes(const lattice_mesh *mesh, uint32_t a, uint32_t b) {
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): quantise_uv gives equal UVs equal bits */
    return memcmp(&mesh->attributes[a], &mesh->attributes[b], sizeof *mesh->attributes) == 0;
}

/* A position's id is the number of its first vertex. Returns how many vertices are not the first at theirs. */
static size_t assign_position_ids(lattice_mesh *mesh, uint32_t *table, size_t table_size) {
    enum { PREFETCH_DISTANCE = 16 };
    lattice_point *points = mesh->points;
    memset(table, 0xff, table_size * sizeof *table);
    /* Until a vertex's turn comes, its id holds its hash, so that its entry and that entry's vertex can be
     * prefetched. */
    for (size_t i = 0; i < mesh->vertex_count; i++)
        points[i].position_id = (uint32_t)hash_to_entry(points[i].position, sizeof points->position, 0, table_size);
    size_t repeats = 0;
    for (uint32_t i = 0; i < mesh->vertex_count; i++) {
        if (i + 2 * PREFETCH_DISTANCE < mesh->vertex_count) {
            __builtin_prefetch(&table[points[i + 2 * PREFETCH_DISTANCE].position_id]);
            __builtin_prefetch(&points[WEIR_MIN(table[points[i + PREFETCH_DISTANCE].position_id], i)]);
        }
        size_t entry = points[i].position_id;
        while (table[entry] != WEIR_NONE && !same_position(&points[table[entry]], &points[i]))
            entry = next_entry(entry, table_size);
        uint32_t first = WEIR_MIN(table[entry], i); /* `i` if the entry is empty */
        table[entry] = first;
        points[i].position_id = first;
        repeats += first != i;
    }
    return repeats;
}

/* Maps each vertex to the first with the same position and attributes. Only a vertex that differs from the first at
 * its position enters the table. */
static void build_vertex_remap(const lattice_mesh *mesh, uint32_t *table, size_t table_size, uint32_t *remap) {
    memset(table, 0xff, table_size * sizeof *table);
    for (uint32_t i = 0; i < mesh->vertex_count; i++) {
        uint32_t position_id = mesh->points[i].position_id;
        if (position_id == i || same_attributes(mesh, position_id, i)) {
            remap[i] = position_id;
            continue;
        }
        size_t entry = hash_to_entry(&mesh->attributes[i], sizeof *mesh->attributes, position_id * GOLDEN_RATIO_64,
                                     table_size);
        while (table[entry] != WEIR_NONE &&
               (mesh->points[table[entry]].position_id != position_id || !same_attributes(mesh, table[entry], i)))
            entry = next_entry(entry, table_size);
        table[entry] = WEIR_MIN(table[entry], i);
        remap[i] = table[entry];
    }
}

/* Also drops the triangles with two corners at one position. `remap` is NULL if no two vertices share one. */
static void remap_triangles(lattice_mesh *mesh, const uint32_t *remap, shaded_face *faces) {
    size_t kept = 0;
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        uint32_t ids[3];
        for (size_t c = 0; c < 3; c++) {
            uint32_t vertex = mesh->indices[3 * t + c];
            ids[c] = remap ? mesh->points[vertex].position_id : vertex;
            mesh->indices[3 * kept + c] = remap ? remap[vertex] : vertex;
        }
        if (faces && kept != t)
            faces[kept] = faces[t];
        if (ids[0] != ids[1] && ids[1] != ids[2] && ids[2] != ids[0])
            kept++;
    }
    mesh->triangle_count = kept;
}

/* False when out of memory. */
static bool weld_vertices(weir_heap *heap, shaded_face *faces, lattice_mesh *mesh) {
    /* The table goes in the part of the source's positions that the points have left free. */
    static_assert(sizeof(lattice_point) + 2 * sizeof(uint32_t) <= sizeof(vec3), "there are two entries a vertex");
    uint32_t *table = (uint32_t *)(mesh->points + mesh->vertex_count);
    size_t repeats = assign_position_ids(mesh, table, 2 * mesh->vertex_count);
    uint32_t *remap = NULL;
    if (repeats) {
        remap = weir_resize(heap, NULL, mesh->vertex_count, sizeof *remap);
        if (!remap)
            return false;
        build_vertex_remap(mesh, table, 2 * repeats, remap);
    }
    remap_triangles(mesh, remap, faces);
    weir_free(heap, remap);
    return true;
}

/* The steps */

weir_status weir_mesh_keep_finite(weir_heap *heap, weir_source_mesh *source, box3 *bounds, weir_error *error) {
    drop_infinite_triangles(source);
    if (!find_bounds(heap, source, bounds))
        return WEIR_OUT_OF_MEMORY(error);
    if (largest_coordinate(*bounds) > WEIR_MAX_COORDINATE)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "its coordinates are too large: the limit is %g",
                         WEIR_MAX_COORDINATE);
    return WEIR_OK;
}

bool weir_mesh_round(weir_heap *heap, const weir_hierarchy_desc *desc, const weir_source_mesh *source,
                     const lattice_plan *plan, const bool *is_shared, shaded_face *faces, lattice_mesh *mesh) {
    *mesh = (lattice_mesh){.points = (lattice_point *)source->positions,
                           .attributes = source->attributes,
                           .indices = source->indices,
                           .vertex_count = source->triangle_count ? source->vertex_count : 0,
                           .triangle_count = source->triangle_count};
    double uv_steps[2];
    source_grid grid = {0};
    if ((weir_hierarchy_is_compact(desc) &&
         !weir_source_grid_find(heap, source, GRID_OF_POSITIONS, desc->mesh->rounded_to, plan->base.step, &grid)) ||
        !plan_uvs(heap, desc, source, mesh, uv_steps) ||
        !weir_mesh_round_positions(heap, source, plan, is_shared, mesh))
        return false;
    mesh->grids[GRID_OF_POSITIONS].step = grid.step / mesh->lattice.step;
    for (int axis = 0; axis < 3; axis++)
        mesh->grids[GRID_OF_POSITIONS].origin[axis] =
            (grid.origin[axis] - mesh->lattice.origin[axis]) / mesh->lattice.step;
    quantise_attributes(mesh, uv_steps);
    return weld_vertices(heap, faces, mesh);
}

bool weir_mesh_make_room(weir_scope *scope, size_t count, lattice_mesh *mesh) {
    lattice_point *points = WEIR_NEW(scope, lattice_point, count);
    weir_attributes *attributes = WEIR_NEW(scope, weir_attributes, count);
    if (!points || !attributes)
        return false;
    mesh->points = memcpy(points, mesh->points, mesh->vertex_count * sizeof *points);
    mesh->attributes = memcpy(attributes, mesh->attributes, mesh->vertex_count * sizeof *attributes);
    return true;
}

/* False when out of memory. */
static bool round_and_shade(const weir_hierarchy_desc *desc, const weir_source_mesh *source,
                            const lattice_plan *plan, weir_scope *scope, lattice_mesh *mesh) {
    if (desc->mesh->normals == WEIR_NORMALS_AS_GIVEN)
        return weir_mesh_round(scope->heap, desc, source, plan, NULL, NULL, mesh);
    shaded_face *faces = weir_faces_measure(scope->heap, source, plan->finest_step);
    bool ok = faces && weir_mesh_round(scope->heap, desc, source, plan, NULL, faces, mesh) &&
              weir_normals_derive(scope, faces, NULL, mesh);
    weir_free(scope->heap, faces);
    return ok;
}

static bool add_tangents(const weir_hierarchy_desc *desc, weir_scope *scope, lattice_mesh *mesh) {
    tangent_sums *sums;
    bool ok = weir_tangents_sum(scope->heap, desc, mesh, &sums) &&
              (!sums || weir_tangents_apply(desc, scope, sums, mesh));
    weir_free(scope->heap, sums);
    return ok;
}

weir_status weir_mesh_quantise(weir_baker *baker, const weir_hierarchy_desc *desc, const weir_source_mesh *source,
                               weir_scope *scope, lattice_mesh *mesh, weir_baked_mesh *baked, weir_error *error) {
    enum { EDGE_SAMPLES = 1 << 14 };
    weir_source_mesh kept = *source;
    box3 bounds;
    WEIR_TRY(weir_mesh_keep_finite(scope->heap, &kept, &bounds, error));
    size_t infinite_triangles = source->triangle_count - kept.triangle_count;
    if (desc->detach_small_parts)
        WEIR_TRY(weir_small_parts_detach(baker, &kept, bounds, baked, error));
    if (baked->small_parts.count && !find_bounds(scope->heap, &kept, &bounds))
        return WEIR_OUT_OF_MEMORY(error);

    edge_histogram edges = {0};
    weir_edges_sample(&kept, EDGE_SAMPLES, &edges);
    lattice_plan plan = weir_lattice_plan(desc, bounds, &edges);
    source_grid grid = {0};
    if (weir_hierarchy_is_compact(desc) &&
        !weir_source_grid_find(scope->heap, &kept, GRID_OF_POSITIONS, desc->mesh->rounded_to,
                               LEAST_GRID_STEPS * plan.base.step, &grid))
        return WEIR_OUT_OF_MEMORY(error);
    if (grid.step)
        plan = weir_lattice_plan_for_grid(desc, bounds, &edges);
    WEIR_TRY(weir_lattice_check(&plan, &edges, error));
    if (!round_and_shade(desc, &kept, &plan, scope, mesh) || !add_tangents(desc, scope, mesh))
        return WEIR_OUT_OF_MEMORY(error);
    mesh->dropped.infinite = infinite_triangles;
    baked->lattice = mesh->lattice;
    baked->base_step = mesh->base_step;
    baked->triangles = mesh->triangle_count;
    baked->dropped = mesh->dropped;
    return WEIR_OK;
}
