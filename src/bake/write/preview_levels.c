/* Reads back the levels that a pack's preview is made from. Each mesh gives the finest that fits its share of the
 * triangles. In a scene of very many meshes, the outermost join gives one for all the parts that it covers. */
#include "bake/cluster/stored_groups.h"
#include "bake/write/writer.h"

enum { MANY_MESHES = 1024, JOIN_TRIANGLES = 1 << 15 };

/* No mesh's share is less than an even one of this many. */
enum { EVENLY_SHARED_TRIANGLES = 256 * MANY_MESHES };

typedef struct level_gatherer {
    weir_baker *baker;
    const weir_baked *baked;
    weir_scene_parts *parts;
    WEIR_ARRAY(uint32_t) meshes; /* that give a level */
    uint64_t scene_triangles;
    group_reader **readers; /* by thread, made when first needed */
} level_gatherer;

/* A cut of one mesh, which is refined a whole level at a time. */
typedef struct mesh_cut {
    group_reader *reader;
    uint32_t mesh;
    stored_triangles stored;    /* every group read so far */
    cluster_array drawn, finer; /* sections of those */
    weir_map seen;              /* by target */
} mesh_cut;

static size_t count_triangles(const cluster_array *sections) {
    size_t count = 0;
    WEIR_EACH (const cluster, section, sections)
        count += section->triangle_count;
    return count;
}

static weir_status add_group(mesh_cut *cut, uint32_t target, weir_error *error) {
    weir_heap *heap = &cut->reader->baker->heap;
    if (weir_map_get(&cut->seen, target) != WEIR_NONE)
        return WEIR_OK;
    const weir_group *group;
    WEIR_TRY(weir_group_reader_load(cut->reader, cut->mesh, target, &group, error));
    cut->stored.sections.count = 0;
    bool ok = weir_map_put(heap, &cut->seen, target, 0) != WEIR_NONE &&
              weir_stored_triangles_add(cut->reader, group, &cut->stored);
    for (size_t i = 0; ok && i < cut->stored.sections.count; i++)
        ok = WEIR_PUSH(heap, &cut->finer, cut->stored.sections.data[i]);
    return ok ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

static bool leads_to_group(const weir_baked_mesh *mesh, uint32_t target) {
    return target < mesh->pages.extents.count ||
           target - weir_target(WEIR_TARGET_ROOT_GROUP, 0) < mesh->root.usage.groups;
}

/* Where triangles share few vertices, those are what take the memory. */
static bool is_too_large(size_t triangles, size_t vertices, uint64_t most_triangles) {
    return triangles > most_triangles || vertices > WEIR_MAX(most_triangles, GROUP_VERTICES);
}

/* Fills `finer`, but stops once that is too large. */
static weir_status refine(mesh_cut *cut, uint64_t most_triangles, weir_error *error) {
    const weir_baked_mesh *mesh = weir_baked_mesh_at(cut->reader->baked, cut->mesh);
    size_t indices_before = cut->stored.indices.count, points_before = cut->stored.points.count;
    cut->finer.count = 0;
    WEIR_EACH (const cluster, section, &cut->drawn) {
        if (is_too_large((cut->stored.indices.count - indices_before) / 3, cut->stored.points.count - points_before,
                         most_triangles))
            break;
        if (leads_to_group(mesh, section->child))
            WEIR_TRY(add_group(cut, section->child, error));
        else if (!WEIR_PUSH(&cut->reader->baker->heap, &cut->finer, *section))
            return WEIR_OUT_OF_MEMORY(error);
    }
    return WEIR_OK;
}

static weir_status find_level(mesh_cut *cut, uint64_t most_triangles, weir_coarse_level *level, weir_error *error) {
    const weir_baked_mesh *mesh = weir_baked_mesh_at(cut->reader->baked, cut->mesh);
    WEIR_TRY(add_group(cut, weir_target(WEIR_TARGET_ROOT_GROUP, mesh->root.usage.groups - 1u), error));
    size_t groups_read, points_read;
    do {
        cluster_array spare = cut->drawn;
        cut->drawn = cut->finer;
        cut->finer = spare;
        groups_read = cut->seen.count;
        points_read = cut->stored.points.count;
        WEIR_TRY(refine(cut, most_triangles, error));
    } while (cut->seen.count > groups_read &&
             !is_too_large(count_triangles(&cut->finer), cut->stored.points.count - points_read, most_triangles));
    lattice_mesh stored = weir_stored_triangles_mesh(&cut->stored);
    return weir_coarse_level_copy(&cut->reader->baker->heap, &stored, &cut->drawn, level)
               ? WEIR_OK
               : WEIR_OUT_OF_MEMORY(error);
}

static weir_status read_level(void *context, size_t index, uint32_t thread, weir_error *error) {
    level_gatherer *gatherer = context;
    weir_heap *heap = &gatherer->baker->heap;
    if (!gatherer->readers[thread])
        gatherer->readers[thread] = weir_group_reader_create(gatherer->baker, gatherer->baked);
    mesh_cut cut = {.reader = gatherer->readers[thread], .mesh = gatherer->meshes.data[index]};
    if (!cut.reader)
        return WEIR_OUT_OF_MEMORY(error);
    const weir_baked *baked = gatherer->baked;
    bool is_join = cut.mesh >= baked->scene.meshes.count - baked->joins.count;
    uint64_t share =
        is_join ? JOIN_TRIANGLES
                : weir_coarse_triangles(baked->scene.meshes.data[cut.mesh].triangles, gatherer->scene_triangles);
    uint64_t even_share = EVENLY_SHARED_TRIANGLES / WEIR_MAX(gatherer->meshes.count, MANY_MESHES);
    weir_status status = find_level(&cut, WEIR_MAX(share, even_share), &gatherer->parts->levels[cut.mesh], error);
    weir_stored_triangles_free(heap, &cut.stored);
    weir_free(heap, cut.drawn.data);
    weir_free(heap, cut.finer.data);
    weir_free(heap, cut.seen.cells);
    return status;
}

/* False when out of memory. */
static bool choose_meshes(level_gatherer *gatherer, weir_scope *scratch) {
    const weir_baked *baked = gatherer->baked;
    uint32_t count = (uint32_t)(baked->scene.meshes.count - baked->joins.count);
    bool *covered = WEIR_NEW(scratch, bool, count);
    if (!covered)
        return false;
    if (baked->joins.count && count > MANY_MESHES) {
        for (uint32_t port = 0; port < baked->port_list_ends.data[baked->joins.data->list_count - 1]; port++)
            covered[baked->scene.nodes.data[baked->ports.data[port].node].mesh] = true;
        if (!WEIR_PUSH(scratch->heap, &gatherer->meshes, count))
            return false;
    }
    for (uint32_t mesh = 0; mesh < count; mesh++)
        if (!covered[mesh] && !WEIR_PUSH(scratch->heap, &gatherer->meshes, mesh))
            return false;
    return true;
}

weir_status weir_preview_gather(weir_baker *baker, const weir_baked *baked, weir_scene_parts *parts,
                                weir_error *error) {
    weir_scope scratch = {.heap = &baker->heap};
    uint32_t threads = weir_parallel_threads(baker->parallel);
    level_gatherer gatherer = {.baker = baker,
                               .baked = baked,
                               .parts = parts,
                               .scene_triangles = weir_scene_pack_info(&baked->scene).triangles,
                               .readers = WEIR_NEW(&scratch, group_reader *, threads)};
    weir_status status =
        gatherer.readers && weir_scene_parts_start(baked, parts) && choose_meshes(&gatherer, &scratch)
            ? weir_parallel_for(baker->parallel, 0, gatherer.meshes.count, read_level, &gatherer, error)
            : WEIR_OUT_OF_MEMORY(error);
    for (uint32_t i = 0; gatherer.readers && i < threads; i++)
        weir_group_reader_destroy(gatherer.readers[i]);
    weir_free(&baker->heap, gatherer.meshes.data);
    weir_scope_free(&scratch);
    WEIR_TRY(status);
    return weir_scene_parts_build(baked, parts) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}
