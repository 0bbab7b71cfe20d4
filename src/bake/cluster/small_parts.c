/* A lattice has WEIR_LATTICE_BITS across its mesh, which may be too few for a small part far from the rest. A part
 * that shares no position with the rest can leave without opening a crack, so it becomes a mesh with a lattice of
 * its own, under each node that has the mesh it left. Parts that lie near each other become one mesh, from which
 * parts may leave in turn. They wait in the spill file, so that they count against no task's memory. */
#include "bake/cluster/small_parts.h"

#include "bake/cluster/cell_forest.h"
#include "bake/core/batches.h"
#include "bake/import/importer.h"

/* A part reaches no farther than a region's side from its root, or twice that if it spans leaves. So a mesh of one
 * region's parts has a lattice at least 8 times as fine as that of the mesh which they left. */
enum { REGIONS_ACROSS = 64 };

double weir_region_side(box3 bounds) {
    return vec3_largest(box3_size(bounds)) / REGIONS_ACROSS;
}

uint32_t weir_region_at(box3 bounds, vec3 position) {
    uint32_t region = 0;
    for (int axis = 0; axis < 3; axis++)
        region = region * (REGIONS_ACROSS + 1) +
                 (uint32_t)(vec3_axis(vec3_sub(position, bounds.low), axis) / weir_region_side(bounds));
    return region;
}

/* Finding them */

static bool is_speck(const weir_source_mesh *source, size_t triangle, double finest_step) {
    const uint32_t *corners = source->indices + 3 * triangle;
    double limit = TINY_EDGE_STEPS * finest_step;
    for (int c = 0; c < 3; c++) {
        vec3 edge = vec3_sub(source->positions[corners[c]], source->positions[corners[(c + 1) % 3]]);
        double squared_length = vec3_dot(edge, edge);
        if (squared_length >= limit * limit || squared_length == 0)
            return false;
    }
    return true;
}

size_t weir_count_specks(const weir_source_mesh *source, box3 bounds) {
    double extent = vec3_largest(box3_size(bounds));
    if (!(extent > MIN_LATTICE_EXTENT))
        return 0;
    double finest_step = finest_step_across(extent);
    size_t count = 0;
    for (size_t t = 0; t < source->triangle_count && count < PART_SPECKS; t++)
        count += is_speck(source, t, finest_step);
    return count;
}

/* `roots` first holds each vertex's cell. */
static void find_roots(const weir_source_mesh *source, cell_forest *forest, uint32_t *roots) {
    memset(roots, 0xff, source->vertex_count * sizeof *roots);
    for (size_t i = 0; i < 3 * source->triangle_count; i++) {
        uint32_t vertex = source->indices[i];
        if (roots[vertex] == WEIR_NONE)
            roots[vertex] = cell_forest_add(forest, vertex);
        uint32_t root = cell_forest_root(forest, roots[vertex]);
        forest->parents[root] = cell_forest_root(forest, roots[source->indices[i - i % 3]]);
    }
    for (size_t i = 0; i < source->vertex_count; i++)
        if (roots[i] != WEIR_NONE)
            roots[i] = cell_forest_root(forest, roots[i]);
}

bool weir_small_parts_judge(const weir_source_mesh *source, box3 bounds, weir_scope *scope, mesh_pieces *pieces) {
    size_t count = source->vertex_count;
    cell_forest forest = {.lattice = lattice_with_step(bounds, finest_step_across(vec3_largest(box3_size(bounds)))),
                          .positions = source->positions};
    pieces->roots = WEIR_NEW(scope, uint32_t, count);
    pieces->specks = WEIR_NEW(scope, uint8_t, count);
    if (!cell_forest_allocate(&forest, count, count, scope))
        return false;
    find_roots(source, &forest, pieces->roots);
    for (size_t t = 0; t < source->triangle_count; t++) {
        uint8_t *specks = &pieces->specks[pieces->roots[source->indices[3 * t]]];
        if (*specks < PART_SPECKS && is_speck(source, t, forest.lattice.step))
            ++*specks;
    }
    double reach = weir_region_side(bounds);
    for (size_t i = 0; i < count; i++) {
        uint32_t root = pieces->roots[i];
        if (root != WEIR_NONE && vec3_distance(source->positions[i], source->positions[root]) > reach)
            pieces->specks[root] = TOO_WIDE;
    }
    pieces->regions = forest.parents; /* the forest has done its work */
    for (size_t i = 0; i < count; i++)
        pieces->regions[i] =
            pieces->specks[i] == PART_SPECKS ? weir_region_at(bounds, source->positions[i]) : WEIR_NONE;
    return true;
}

/* Moving them. A part's positions, attributes and indices follow each other in the spill file. */

static uint64_t attributes_offset(const weir_small_part *part) {
    return part->offset + part->vertices * sizeof(vec3);
}

static uint64_t triangle_offset(const weir_small_part *part, uint64_t triangle) {
    return attributes_offset(part) + part->vertices * sizeof(weir_attributes) + 3 * triangle * sizeof(uint32_t);
}

/* Makes one write of many that follow each other. */
typedef struct write_buffer {
    uint64_t offset;
    size_t size;
    uint8_t bytes[1 << 14];
} write_buffer;

typedef struct part_mover {
    weir_baker *baker;
    weir_source_mesh *source;
    const mesh_pieces *pieces;
    weir_baked_mesh *baked;
    weir_map by_region; /* into the baked mesh's small parts */
    uint32_t *numbers;  /* of each leaving vertex, within its part */
    write_buffer positions, attributes, indices;
} part_mover;

static weir_status flush(const part_mover *mover, write_buffer *buffer, weir_error *error) {
    size_t size = buffer->size;
    buffer->size = 0;
    return weir_error_name(error, weir_file_write(mover->baker->spill, buffer->offset, buffer->bytes, size, error),
                           mover->baker->scratch_beside);
}

static weir_status write_at(const part_mover *mover, write_buffer *buffer, uint64_t offset, const void *bytes,
                            size_t size, weir_error *error) {
    if (offset != buffer->offset + buffer->size || buffer->size + size > sizeof buffer->bytes) {
        WEIR_TRY(flush(mover, buffer, error));
        buffer->offset = offset;
    }
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
    return WEIR_OK;
}

static uint32_t region_of(const part_mover *mover, size_t vertex) {
    uint32_t root = mover->pieces->roots[vertex];
    return root == WEIR_NONE ? WEIR_NONE : mover->pieces->regions[root];
}

/* NULL if the vertex stays. */
static weir_small_part *part_of(const part_mover *mover, size_t vertex) {
    uint32_t region = region_of(mover, vertex);
    return region == WEIR_NONE ? NULL : &mover->baked->small_parts.data[weir_map_get(&mover->by_region, region)];
}

/* Numbers the leaving vertices, and gives each part its range of the file. False when out of memory. */
static bool list_parts(part_mover *mover) {
    const weir_source_mesh *source = mover->source;
    weir_baked_mesh *baked = mover->baked;
    weir_heap *heap = &mover->baker->heap;
    for (size_t i = 0; i < source->vertex_count; i++) {
        uint32_t region = region_of(mover, i), count = (uint32_t)baked->small_parts.count;
        if (region == WEIR_NONE)
            continue;
        uint32_t part = weir_map_put(heap, &mover->by_region, region, count);
        if (part == WEIR_NONE ||
            (part == count && !WEIR_PUSH(heap, &baked->small_parts, (weir_small_part){.region = region})))
            return false;
        mover->numbers[i] = (uint32_t)baked->small_parts.data[part].vertices++;
    }
    for (size_t t = 0; t < source->triangle_count; t++) {
        weir_small_part *part = part_of(mover, source->indices[3 * t]);
        if (part)
            part->triangles++;
    }
    WEIR_EACH (weir_small_part, part, &baked->small_parts) {
        part->offset = atomic_fetch_add(&mover->baker->spill_size, weir_small_part_bytes(part));
        part->triangles = 0; /* counted again as they are written */
    }
    return true;
}

static weir_status move_parts(part_mover *mover, weir_error *error) {
    weir_source_mesh *source = mover->source;
    const uint32_t *numbers = mover->numbers;
    for (size_t i = 0; i < source->vertex_count; i++) {
        const weir_small_part *part = part_of(mover, i);
        if (!part)
            continue;
        WEIR_TRY(write_at(mover, &mover->positions, part->offset + numbers[i] * sizeof(vec3), &source->positions[i],
                          sizeof(vec3), error));
        WEIR_TRY(write_at(mover, &mover->attributes, attributes_offset(part) + numbers[i] * sizeof(weir_attributes),
                          &source->attributes[i], sizeof(weir_attributes), error));
    }
    size_t kept = 0;
    for (size_t t = 0; t < source->triangle_count; t++) {
        const uint32_t *corners = source->indices + 3 * t;
        weir_small_part *part = part_of(mover, corners[0]);
        if (!part) {
            memmove(source->indices + 3 * kept++, corners, 3 * sizeof *corners);
            continue;
        }
        uint32_t renumbered[] = {numbers[corners[0]], numbers[corners[1]], numbers[corners[2]]};
        WEIR_TRY(write_at(mover, &mover->indices, triangle_offset(part, part->triangles++), renumbered,
                          sizeof renumbered, error));
    }
    source->triangle_count = kept;
    WEIR_TRY(flush(mover, &mover->positions, error));
    WEIR_TRY(flush(mover, &mover->attributes, error));
    return flush(mover, &mover->indices, error);
}

weir_status weir_small_parts_spill(weir_baker *baker, weir_source_mesh *source, const mesh_pieces *pieces,
                                   weir_baked_mesh *baked, weir_error *error) {
    part_mover mover = {.baker = baker,
                        .source = source,
                        .pieces = pieces,
                        .baked = baked,
                        .numbers = weir_resize(&baker->heap, NULL, source->vertex_count, sizeof *mover.numbers)};
    weir_status status =
        mover.numbers && list_parts(&mover) ? move_parts(&mover, error) : WEIR_OUT_OF_MEMORY(error);
    weir_free(&baker->heap, mover.numbers);
    weir_free(&baker->heap, mover.by_region.cells);
    return status;
}

weir_status weir_small_parts_detach(weir_baker *baker, weir_source_mesh *source, box3 bounds,
                                    weir_baked_mesh *baked, weir_error *error) {
    if (weir_count_specks(source, bounds) < PART_SPECKS)
        return WEIR_OK;
    weir_scope scratch = {.heap = &baker->heap};
    mesh_pieces pieces;
    weir_status status = weir_small_parts_judge(source, bounds, &scratch, &pieces)
                             ? weir_small_parts_spill(baker, source, &pieces, baked, error)
                             : WEIR_OUT_OF_MEMORY(error);
    weir_scope_free(&scratch);
    return status;
}

/* Adding them to the scene. A mesh's item is the first of its region's parts, and each of those is a batch. */

static weir_status load_parts(const weir_scene_mesh *mesh, const weir_small_part *part, uint64_t vertices,
                              uint64_t triangles, weir_scope *scope, weir_source_mesh *loaded, weir_error *error) {
    weir_file spill = ((const weir_baker *)mesh->importer)->spill;
    WEIR_TRY(weir_source_mesh_allocate(loaded, vertices, triangles, scope, error));
    uint32_t *indices = loaded->indices;
    for (uint64_t first = 0; first < vertices; first += part++->vertices) {
        WEIR_TRY(
            weir_file_read(spill, part->offset, loaded->positions + first, part->vertices * sizeof(vec3), error));
        WEIR_TRY(weir_file_read(spill, attributes_offset(part), loaded->attributes + first,
                                part->vertices * sizeof(weir_attributes), error));
        WEIR_TRY(
            weir_file_read(spill, triangle_offset(part, 0), indices, 3 * part->triangles * sizeof *indices, error));
        for (const uint32_t *end = indices + 3 * part->triangles; indices < end; indices++)
            *indices += (uint32_t)first;
    }
    return WEIR_OK;
}

static weir_status load_mesh(const weir_scene_mesh *mesh, weir_scope *scope, weir_source_mesh *loaded,
                             weir_error *error) {
    return load_parts(mesh, mesh->item, mesh->vertices, mesh->triangles, scope, loaded, error);
}

static weir_status open_batches(weir_batch_reader *reader, weir_error *error) {
    (void)error;
    const weir_small_part *part = reader->mesh->item;
    reader->vertex_bytes = sizeof(vec3);
    for (uint64_t first = 0; first < reader->mesh->vertices; first += part++->vertices) {
        weir_batches_allow_for(reader, part->vertices, part->triangles, 0);
        reader->batch_count++;
    }
    return WEIR_OK;
}

static weir_status load_batch(const weir_batch_reader *reader, size_t batch, weir_scope *scope,
                              weir_source_mesh *loaded, weir_error *error) {
    const weir_small_part *part = (const weir_small_part *)reader->mesh->item + batch;
    return load_parts(reader->mesh, part, part->vertices, part->triangles, scope, loaded, error);
}

static const weir_batch_calls BATCH_CALLS = {.open = open_batches, .load = load_batch};

/* It has the name and the materials of the mesh that it left, and no triangles yet. False when out of memory. */
static bool add_mesh(const weir_baker *baker, weir_scene *scene, size_t left, const weir_small_part *part) {
    const weir_scene_mesh *from = &scene->meshes.data[left];
    weir_scene_mesh mesh = {.name = from->name,
                            .extras = from->extras,
                            .file = from->file,
                            .normals = from->normals,
                            .first_material = (uint32_t)scene->mesh_materials.count,
                            .material_count = from->material_count,
                            .load = load_mesh,
                            .batches = &BATCH_CALLS,
                            .importer = baker,
                            .item = part};
    if (!WEIR_RESERVE(scene->memory.heap, &scene->mesh_materials, mesh.material_count))
        return false;
    for (uint32_t i = 0; i < mesh.material_count; i++)
        scene->mesh_materials.data[scene->mesh_materials.count++] =
            scene->mesh_materials.data[from->first_material + i];
    return WEIR_PUSH(scene->memory.heap, &scene->meshes, mesh);
}

weir_status weir_small_parts_add_meshes(const weir_baker *baker, weir_baked *baked, size_t first,
                                        weir_error *error) {
    weir_scene *scene = &baked->scene;
    size_t end = scene->meshes.count, count = end;
    for (size_t i = first; i < end; i++)
        count += baked->meshes[i].small_parts.count;
    if (count == end)
        return WEIR_OK;
    weir_baked_mesh *meshes = WEIR_NEW(&scene->memory, weir_baked_mesh, count);
    if (!meshes)
        return WEIR_OUT_OF_MEMORY(error);
    baked->meshes = memcpy(meshes, baked->meshes, end * sizeof *meshes);
    for (size_t i = first; i < end; i++) {
        WEIR_EACH (weir_small_part, part, &meshes[i].small_parts) {
            bool is_first = part == meshes[i].small_parts.data || part[-1].region != part->region;
            part->mesh = is_first ? (uint32_t)scene->meshes.count : WEIR_NONE;
            if (is_first && !add_mesh(baker, scene, i, part))
                return WEIR_OUT_OF_MEMORY(error);
            scene->meshes.data[scene->meshes.count - 1].vertices += part->vertices;
            scene->meshes.data[scene->meshes.count - 1].triangles += part->triangles;
        }
    }
    return WEIR_OK;
}

/* A part's own parts are its siblings, so the tree deepens by one level at most. */
/* NOLINTNEXTLINE(misc-no-recursion): each call is for a mesh a sixteenth as wide */
static weir_status add_part_nodes(weir_baked *baked, uint32_t mesh, int depth, weir_error *error) {
    WEIR_EACH (const weir_small_part, part, &baked->meshes[mesh].small_parts) {
        if (part->mesh == WEIR_NONE)
            continue;
        if (depth >= WEIR_MAX_NODE_DEPTH)
            return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                             "%s: its nodes nest too deep for a mesh's small parts to have their own",
                             baked->scene.meshes.data[mesh].file);
        WEIR_TRY(weir_scene_add_plain_node(&baked->scene, "", part->mesh, error));
        WEIR_TRY(add_part_nodes(baked, part->mesh, depth, error));
    }
    return WEIR_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than WEIR_MAX_NODE_DEPTH */
static weir_status copy_subtree(weir_baked *baked, const weir_node *node, int depth, weir_error *error) {
    size_t at = baked->scene.nodes.count;
    WEIR_TRY(weir_scene_add_node(&baked->scene, *node, error));
    for (const weir_node *child = node + 1; child <= node + node->descendants; child += 1 + child->descendants)
        WEIR_TRY(copy_subtree(baked, child, depth + 1, error));
    if (node->mesh != WEIR_NONE)
        WEIR_TRY(add_part_nodes(baked, node->mesh, depth + 1, error));
    weir_scene_close_node(&baked->scene, at);
    return WEIR_OK;
}

weir_status weir_small_parts_add_nodes(weir_baked *baked, weir_error *error) {
    weir_scene *scene = &baked->scene;
    bool any = false;
    for (size_t i = 0; i < scene->meshes.count; i++)
        any |= baked->meshes[i].small_parts.count > 0;
    if (!any)
        return WEIR_OK;
    weir_node *nodes = scene->nodes.data;
    memset(&scene->nodes, 0, sizeof scene->nodes);
    weir_status status = copy_subtree(baked, nodes, 0, error);
    weir_free(scene->memory.heap, nodes);
    return status;
}
