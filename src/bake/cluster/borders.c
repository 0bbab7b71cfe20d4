/* Finds the open borders that a mesh keeps whole through its fine levels. A tile that is baked alone does not know
 * its neighbours, so it keeps every border that one could share. That costs about the square root of its triangles.
 * Leaves have only short borders, and keep none. */
#include "bake/cluster/borders.h"

#include "bake/cluster/cell_forest.h"

/* A loop of open edges is long if it spans this share of the chunk. */
static const double LONG_SHARE = 1.0 / 8;

static uint32_t id_at(const lattice_mesh *mesh, size_t corner) {
    return mesh->points[mesh->indices[corner]].position_id;
}

/* Open edges */

static uint32_t scramble(uint32_t id) {
    uint64_t product = (id + 1) * GOLDEN_RATIO_64;
    return (uint32_t)((product ^ product >> 29) * GOLDEN_RATIO_64 >> 32);
}

/* Round a position that has no open edge, each neighbour is once ahead and once behind, so its balance is zero.
 * That sifts out nearly all edges without a table of them. */
static void find_balances(const lattice_mesh *mesh, uint32_t *balances) {
    for (size_t first = 0; first < 3 * mesh->triangle_count; first += 3) {
        uint32_t a = id_at(mesh, first), b = id_at(mesh, first + 1), c = id_at(mesh, first + 2);
        balances[a] += scramble(b) - scramble(c);
        balances[b] += scramble(c) - scramble(a);
        balances[c] += scramble(a) - scramble(b);
    }
}

static uint64_t edge_key(uint32_t from, uint32_t to) {
    return (uint64_t)from << 32 | to;
}

static bool list_suspects(weir_heap *heap, const lattice_mesh *mesh, const uint32_t *balances,
                          position_array *corners) {
    for (size_t first = 0; first < 3 * mesh->triangle_count; first += 3) {
        bool open[] = {balances[id_at(mesh, first)] != 0, balances[id_at(mesh, first + 1)] != 0,
                       balances[id_at(mesh, first + 2)] != 0};
        for (size_t c = 0; open[0] + open[1] + open[2] > 1 && c < 3; c++)
            if (open[c] && open[next_corner(c)] && !WEIR_PUSH(heap, corners, (uint32_t)(first + c)))
                return false;
    }
    return true;
}

/* Drops the edges whose reverse is listed too. The table holds places in `corners`. */
static bool drop_paired(weir_heap *heap, const lattice_mesh *mesh, position_array *corners) {
    size_t table_size = 2 * corners->count, kept = 0;
    uint32_t *table = weir_resize(heap, NULL, table_size, sizeof *table);
    if (!table)
        return false;
    memset(table, 0xff, table_size * sizeof *table);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < corners->count; i++) {
            uint32_t corner = corners->data[i];
            uint32_t from = id_at(mesh, corner), to = id_at(mesh, next_corner(corner));
            uint64_t key = pass ? edge_key(to, from) : edge_key(from, to);
            size_t entry = hash_to_entry(&key, sizeof key, 0, table_size);
            while (table[entry] != WEIR_NONE &&
                   edge_key(id_at(mesh, table[entry]), id_at(mesh, next_corner(table[entry]))) != key)
                entry = next_entry(entry, table_size);
            if (!pass)
                table[entry] = corner;
            else if (table[entry] == WEIR_NONE)
                corners->data[kept++] = corner;
        }
    }
    corners->count = kept;
    weir_free(heap, table);
    return true;
}

bool weir_borders_find_open_edges(weir_heap *heap, const lattice_mesh *mesh, position_array *corners) {
    uint32_t *balances = weir_alloc(heap, mesh->vertex_count, sizeof *balances);
    if (!balances)
        return false;
    find_balances(mesh, balances);
    corners->count = 0;
    bool ok = list_suspects(heap, mesh, balances, corners);
    weir_free(heap, balances);
    return ok && drop_paired(heap, mesh, corners);
}

/* Loops. A loop is all the open edges that are connected. */

typedef enum position_state { OFF_BORDER, ON_BORDER, SHARED, LISTED } position_state;

typedef struct border_loop {
    int32_t low[3], high[3];
    uint32_t edges;
    bool is_long;
} border_loop;

typedef struct loop_finder {
    const mesh_chunk *chunk;
    position_array corners;
    cell_forest forest; /* only its parents are used, by position id */
    uint8_t *states;    /* by position id */
    uint32_t *loop_of;  /* by the id of a root in the forest: its loop's number + 1 */
    WEIR_ARRAY(border_loop) loops;
} loop_finder;

static void connect_edges(loop_finder *finder) {
    const lattice_mesh *mesh = &finder->chunk->mesh;
    WEIR_EACH (const uint32_t, corner, &finder->corners) {
        uint32_t ends[] = {id_at(mesh, *corner), id_at(mesh, next_corner(*corner))};
        for (int end = 0; end < 2; end++) {
            if (finder->states[ends[end]] == OFF_BORDER)
                finder->forest.parents[ends[end]] = ends[end];
            finder->states[ends[end]] = ON_BORDER;
        }
        uint32_t root = cell_forest_root(&finder->forest, ends[0]);
        finder->forest.parents[cell_forest_root(&finder->forest, ends[1])] = root;
    }
    WEIR_EACH (const shared_position, shared, &finder->chunk->shared)
        finder->states[shared->position_id] = SHARED;
}

static uint32_t *loop_number(loop_finder *finder, uint32_t corner) {
    return &finder->loop_of[cell_forest_root(&finder->forest, id_at(&finder->chunk->mesh, corner))];
}

/* A loop that runs on into another chunk counts as long. False when out of memory. */
static bool measure_loops(loop_finder *finder) {
    const lattice_mesh *mesh = &finder->chunk->mesh;
    WEIR_EACH (const uint32_t, corner, &finder->corners) {
        const lattice_point *point = &mesh->points[mesh->indices[*corner]];
        uint32_t *number = loop_number(finder, *corner);
        border_loop empty = {.low = {INT32_MAX, INT32_MAX, INT32_MAX}};
        if (!*number && !WEIR_PUSH(finder->chunk->memory.heap, &finder->loops, empty))
            return false;
        *number = WEIR_OR(*number, (uint32_t)finder->loops.count);
        border_loop *loop = &finder->loops.data[*number - 1];
        for (int axis = 0; axis < 3; axis++) {
            loop->low[axis] = WEIR_MIN(loop->low[axis], point->position[axis]);
            loop->high[axis] = WEIR_MAX(loop->high[axis], point->position[axis]);
        }
        loop->edges++;
        loop->is_long |= finder->states[point->position_id] == SHARED;
    }
    return true;
}

static double loop_width(const border_loop *loop) {
    return vec3_largest(vec3_sub(VEC3(loop->high), VEC3(loop->low)));
}

/* Within about two of its edges, as a tile may be cut along whole triangles. */
static bool touches_bounds(const border_loop *loop, const weir_lattice *lattice) {
    double reach = fmin(6 * loop_width(loop) / loop->edges, loop_width(loop));
    bool touches = false;
    for (int axis = 0; axis < 3; axis++)
        touches |= lattice->size[axis] > 4 * reach &&
                   (loop->low[axis] <= reach || loop->high[axis] >= lattice->size[axis] - reach);
    return touches;
}

/* The cut that made a tile may also leave small islands. So a mesh with a long loop keeps its short ones too: all
 * of them if that is cheap, and otherwise those at its bounds. */
static void choose_loops(loop_finder *finder) {
    const lattice_mesh *mesh = &finder->chunk->mesh;
    box3 bounds = BOX3_EMPTY;
    for (size_t i = 0; i < 3 * mesh->triangle_count; i += 3)
        bounds = box3_add(bounds, VEC3(mesh->points[mesh->indices[i]].position));
    size_t long_edges = 0;
    WEIR_EACH (border_loop, loop, &finder->loops) {
        loop->is_long |= loop_width(loop) >= LONG_SHARE * vec3_largest(box3_size(bounds));
        long_edges += loop->is_long ? loop->edges : 0;
    }
    WEIR_EACH (border_loop, loop, &finder->loops)
        loop->is_long |=
            long_edges && (finder->corners.count <= 2 * long_edges || touches_bounds(loop, &mesh->lattice));
}

static bool list_positions(loop_finder *finder, weir_scope *scratch, position_array *position_ids) {
    const lattice_mesh *mesh = &finder->chunk->mesh;
    finder->forest.parents = WEIR_NEW(scratch, uint32_t, mesh->vertex_count);
    finder->loop_of = WEIR_NEW(scratch, uint32_t, mesh->vertex_count);
    finder->states = WEIR_NEW(scratch, uint8_t, mesh->vertex_count);
    if (scratch->failed)
        return false;
    connect_edges(finder);
    if (!measure_loops(finder))
        return false;
    choose_loops(finder);
    WEIR_EACH (const uint32_t, corner, &finder->corners) {
        uint32_t id = id_at(mesh, *corner);
        if (finder->states[id] != ON_BORDER || !finder->loops.data[*loop_number(finder, *corner) - 1].is_long)
            continue;
        finder->states[id] = LISTED;
        if (!WEIR_PUSH(scratch->heap, position_ids, id))
            return false;
    }
    return true;
}

bool weir_borders_find_long(const mesh_chunk *chunk, position_array *position_ids) {
    weir_scope scratch = {.heap = chunk->memory.heap};
    loop_finder finder = {.chunk = chunk};
    bool ok = weir_borders_find_open_edges(scratch.heap, &chunk->mesh, &finder.corners) &&
              (!finder.corners.count || list_positions(&finder, &scratch, position_ids));
    weir_free(scratch.heap, finder.corners.data);
    weir_free(scratch.heap, finder.loops.data);
    weir_scope_free(&scratch);
    return ok;
}
