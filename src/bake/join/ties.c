/* Finds where the open borders of a join's parts meet, as those of tiles do. Two edges meet if they run opposite
 * ways and their ends nearly coincide: exporters often round each tile separately. The ends then form a class, at
 * whose root leaf.c welds them. */
#include "bake/cluster/borders.h"
#include "bake/join/builder.h"
#include "base/sort.h"

/* Ends may be this far apart, as a share of the edge and of the wider part. */
static const double GAP_OF_EDGE = 0.3, GAP_OF_PART = 1.0 / 512;

/* Limits on the edges that are kept, widest parts first. Small parts, which are all root, have a lower one. */
enum { MAX_EDGES = 1 << 24, MAX_EDGES_OF_SMALL_PARTS = 1 << 19 };

enum { MAX_CANDIDATES = 256 }; /* for one edge, in one cell */

/* Reading the borders */

typedef struct border_reader {
    join_builder *builder;
    stored_triangles level;
    position_array corners;
    weir_map numbers;
    size_t small_edges;
    uint64_t crowd_triangles;
} border_reader;

static weir_status read_level(border_reader *reader, uint32_t mesh, weir_error *error) {
    join_context *context = reader->builder->context;
    weir_border_level level = context->baked->meshes[mesh].border;
    weir_stored_triangles_clear(&reader->level);
    for (uint32_t i = 0; i < WEIR_MAX(level.page_count, 1); i++) {
        const weir_group *group;
        uint32_t target = level.page_count ? level.first_page + i : weir_target(WEIR_TARGET_ROOT_GROUP, 0);
        WEIR_TRY(weir_group_reader_load(context->reader, mesh, target, &group, error));
        if (!weir_stored_triangles_add(context->reader, group, &reader->level))
            return WEIR_OUT_OF_MEMORY(error);
    }
    weir_heap *heap = &context->baker->heap;
    if (!weir_map_reset(heap, &reader->numbers, reader->level.points.count))
        return WEIR_OUT_OF_MEMORY(error);
    for (uint32_t i = 0; i < reader->level.points.count; i++) {
        lattice_point *point = &reader->level.points.data[i];
        point->position_id = weir_map_add(&reader->numbers, position_key(point->position), i);
    }
    lattice_mesh whole = weir_stored_triangles_mesh(&reader->level);
    return weir_borders_find_open_edges(heap, &whole, &reader->corners) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

/* Room has been reserved. */
static uint32_t add_vertex(border_reader *reader, size_t corner) {
    join_builder *builder = reader->builder;
    const lattice_point *point = &reader->level.points.data[reader->level.indices.data[corner]];
    uint32_t count = (uint32_t)builder->vertices.count;
    uint32_t number = weir_map_add(&reader->numbers, point->position_id, count);
    if (number == count) {
        border_vertex *added = &builder->vertices.data[builder->vertices.count++];
        *added =
            (border_vertex){.border = (uint32_t)builder->borders.count, .parent = count, .first_leaf = WEIR_NONE};
        memcpy(added->position, point->position, sizeof added->position);
    }
    return number;
}

/* From the level that was read last. False when out of memory. */
static bool add_border(border_reader *reader, join_part *part) {
    join_builder *builder = reader->builder;
    weir_heap *heap = builder->memory.heap;
    size_t count = reader->corners.count;
    part_border border = {.to_frame = weir_part_to_frame(builder, part),
                          .first_vertex = (uint32_t)builder->vertices.count,
                          .first_edge = (uint32_t)builder->edges.count,
                          .edge_count = (uint32_t)count,
                          .triangles = (uint32_t)(reader->level.indices.count / 3),
                          .width = part->width};
    const weir_baked_mesh *mesh = part_baked(builder, part);
    border.mirrored = transform_determinant(&border.to_frame) < 0;
    border.base_step = transform_stretch(&border.to_frame) * fmax(mesh->base_step / mesh->lattice.step, 1);
    if (!weir_map_reset(heap, &reader->numbers, 2 * count) || !WEIR_RESERVE(heap, &builder->vertices, 2 * count) ||
        !WEIR_RESERVE(heap, &builder->edges, count))
        return false;
    WEIR_EACH (const uint32_t, corner, &reader->corners) {
        uint32_t from = add_vertex(reader, *corner);
        builder->edges.data[builder->edges.count++] = (border_edge){from, add_vertex(reader, next_corner(*corner))};
    }
    border.vertex_count = (uint32_t)builder->vertices.count - border.first_vertex;
    part->border = (uint32_t)builder->borders.count;
    return WEIR_PUSH(heap, &builder->borders, border);
}

/* `order` has the parts with a border level, and those of one mesh together. A mesh's instances are all tried, or
 * none, as each costs a copy of that level. */
static weir_status read_borders(border_reader *reader, const weir_keyed *order, size_t count, weir_error *error) {
    join_builder *builder = reader->builder;
    for (size_t first = 0, uses; first < count; first += uses) {
        const join_part *part = &builder->parts.data[order[first].value];
        uint32_t mesh = part_mesh(builder, part);
        uses = builder->context->mesh_uses[mesh];
        bool is_small = !part_baked(builder, part)->border.page_count;
        if (builder->edges.count >= MAX_EDGES || (is_small && reader->small_edges >= MAX_EDGES_OF_SMALL_PARTS))
            continue;
        WEIR_TRY(read_level(reader, mesh, error));
        uint64_t repeated = (uses - 1) * (reader->level.indices.count / 3);
        if (reader->crowd_triangles + repeated > CROWD_TRIANGLES)
            continue;
        reader->crowd_triangles += repeated;
        reader->small_edges += is_small ? uses * reader->corners.count : 0;
        for (size_t i = first; i < first + uses; i++)
            if (!add_border(reader, &builder->parts.data[order[i].value]))
                return WEIR_OUT_OF_MEMORY(error);
    }
    return WEIR_OK;
}

static weir_status list_borders(join_builder *builder, weir_scope *scratch, weir_error *error) {
    size_t count = 0;
    WEIR_EACH (const join_part, part, &builder->parts)
        count += part_baked(builder, part)->border.first_page != WEIR_NONE;
    if (count < 2)
        return WEIR_OK;
    weir_keyed *order = WEIR_NEW(scratch, weir_keyed, 2 * count), *next = order;
    if (!order)
        return WEIR_OUT_OF_MEMORY(error);
    for (uint32_t i = 0; i < builder->parts.count; i++) {
        const join_part *part = &builder->parts.data[i];
        uint32_t mesh = part_mesh(builder, part);
        uint64_t width = builder->context->mesh_uses[mesh] > 1 ? 0 : weir_float_bits(part->width);
        if (part_baked(builder, part)->border.first_page != WEIR_NONE)
            *next++ = (weir_keyed){~width << 32 | mesh, i};
    }
    weir_sort(order, count);
    border_reader reader = {.builder = builder};
    weir_status status = read_borders(&reader, order, count, error);
    weir_stored_triangles_free(scratch->heap, &reader.level);
    weir_free(scratch->heap, reader.corners.data);
    weir_free(scratch->heap, reader.numbers.cells);
    return status;
}

/* Matching edges. Each is hashed by its middle, in a grid whose cells are a few times its length. */

typedef struct edge_matcher {
    join_builder *builder;
    uint32_t *heads, *next; /* chains of edges, by a hash of their cell */
    size_t head_count;
} edge_matcher;

typedef struct placed_edge {
    vec3 from, to;
    const part_border *border;
} placed_edge;

/* A part that is mirrored has its winding reversed. */
static border_edge edge_as_drawn(const join_builder *builder, uint32_t number) {
    border_edge edge = builder->edges.data[number];
    bool mirrored = builder->borders.data[builder->vertices.data[edge.from].border].mirrored;
    return mirrored ? (border_edge){edge.to, edge.from} : edge;
}

static placed_edge place_edge(const join_builder *builder, uint32_t number) {
    border_edge edge = edge_as_drawn(builder, number);
    const border_vertex *from = &builder->vertices.data[edge.from], *to = &builder->vertices.data[edge.to];
    const part_border *border = &builder->borders.data[from->border];
    return (placed_edge){vec3_sub(transform_point(&border->to_frame, VEC3(from->position)), builder->bounds.low),
                         vec3_sub(transform_point(&border->to_frame, VEC3(to->position)), builder->bounds.low),
                         border};
}

/* The exponent of the side of an edge's cells. Their coordinates must fit 64 bits. */
static int cell_exponent(const join_builder *builder, double length) {
    return ilogb(fmax(length, ldexp(vec3_largest(box3_size(builder->bounds)), -48))) + 2;
}

static uint32_t *chain_of(const edge_matcher *matcher, const int64_t cell[3], int exponent) {
    return &matcher->heads[hash_to_entry(cell, 3 * sizeof *cell, (uint64_t)exponent, matcher->head_count)];
}

static void find_cell(vec3 point, double offset, int exponent, int64_t cell[3]) {
    for (int axis = 0; axis < 3; axis++)
        cell[axis] = (int64_t)floor(ldexp(vec3_axis(point, axis) + offset, -exponent));
}

static vec3 middle_of(const placed_edge *edge) {
    return vec3_scale(vec3_add(edge->from, edge->to), 0.5);
}

typedef struct best_match {
    uint32_t edge;
    double gap;
} best_match;

static void search_chain(const edge_matcher *matcher, const placed_edge *edge, uint32_t first, best_match *best) {
    for (uint32_t number = first, tried = 0; number != WEIR_NONE && tried < MAX_CANDIDATES;
         number = matcher->next[number], tried++) {
        if (number - edge->border->first_edge < edge->border->edge_count)
            continue;
        placed_edge other = place_edge(matcher->builder, number);
        double gap = fmax(vec3_distance(edge->from, other.to), vec3_distance(edge->to, other.from));
        if (gap < best->gap && gap <= GAP_OF_PART * fmaxf(edge->border->width, other.border->width))
            *best = (best_match){number, gap};
    }
}

/* WEIR_NONE if no edge of another part meets it. */
static uint32_t find_match(const edge_matcher *matcher, uint32_t number) {
    placed_edge edge = place_edge(matcher->builder, number);
    double length = vec3_distance(edge.from, edge.to), reach = GAP_OF_EDGE * length;
    best_match best = {WEIR_NONE, reach};
    int last = cell_exponent(matcher->builder, length + 2 * reach);
    for (int exponent = cell_exponent(matcher->builder, length - 2 * reach); exponent <= last; exponent++) {
        int64_t low[3], high[3], cell[3];
        find_cell(middle_of(&edge), -best.gap, exponent, low);
        find_cell(middle_of(&edge), best.gap, exponent, high);
        for (cell[0] = low[0]; cell[0] <= high[0]; cell[0]++)
            for (cell[1] = low[1]; cell[1] <= high[1]; cell[1]++)
                for (cell[2] = low[2]; cell[2] <= high[2]; cell[2]++)
                    search_chain(matcher, &edge, *chain_of(matcher, cell, exponent), &best);
    }
    return best.edge;
}

static uint32_t root_of(border_vertex *vertices, uint32_t vertex) {
    while (vertices[vertex].parent != vertex)
        vertex = vertices[vertex].parent = vertices[vertices[vertex].parent].parent;
    return vertex;
}

static void tie(join_builder *builder, uint32_t first, uint32_t second) {
    border_vertex *vertices = builder->vertices.data;
    vertices[first].tied = vertices[second].tied = true;
    builder->borders.data[vertices[first].border].tied = builder->borders.data[vertices[second].border].tied = true;
    first = root_of(vertices, first);
    second = root_of(vertices, second);
    vertices[WEIR_MAX(first, second)].parent = WEIR_MIN(first, second);
}

/* Leaves each vertex with the root of its class as its parent. False when out of memory. */
static bool match_edges(join_builder *builder, weir_scope *scratch) {
    uint32_t count = (uint32_t)builder->edges.count;
    edge_matcher matcher = {builder, WEIR_NEW(scratch, uint32_t, count), WEIR_NEW(scratch, uint32_t, count), count};
    if (scratch->failed)
        return false;
    memset(matcher.heads, 0xff, count * sizeof *matcher.heads);
    for (uint32_t number = 0; number < count; number++) {
        placed_edge edge = place_edge(builder, number);
        int exponent = cell_exponent(builder, vec3_distance(edge.from, edge.to));
        int64_t cell[3];
        find_cell(middle_of(&edge), 0, exponent, cell);
        uint32_t *head = chain_of(&matcher, cell, exponent);
        matcher.next[number] = *head;
        *head = number;
    }
    for (uint32_t number = 0; number < count; number++) {
        uint32_t match = find_match(&matcher, number);
        if (match != WEIR_NONE) {
            border_edge edge = edge_as_drawn(builder, number), other = edge_as_drawn(builder, match);
            tie(builder, edge.from, other.to);
            tie(builder, edge.to, other.from);
        }
    }
    /* A parent comes before its children. */
    WEIR_EACH (border_vertex, vertex, &builder->vertices)
        vertex->parent = builder->vertices.data[vertex->parent].parent;
    return true;
}

weir_status weir_join_find_ties(join_builder *builder, weir_error *error) {
    weir_scope scratch = {.heap = builder->memory.heap};
    weir_status status = list_borders(builder, &scratch, error);
    if (status == WEIR_OK && !match_edges(builder, &scratch))
        status = WEIR_OUT_OF_MEMORY(error);
    weir_scope_free(&scratch);
    WEIR_TRY(status);
    WEIR_EACH (join_part, part, &builder->parts) {
        if (part->border != WEIR_NONE && builder->borders.data[part->border].tied) {
            part->kind = TIED_PART;
            part->triangles = builder->borders.data[part->border].triangles;
        }
    }
    return WEIR_OK;
}

static void span_part(join_builder *builder, const join_part *part, uint32_t leaf) {
    const part_border *border = &builder->borders.data[part->border];
    for (uint32_t i = border->first_vertex; i < border->first_vertex + border->vertex_count; i++) {
        border_vertex *root = &builder->vertices.data[builder->vertices.data[i].parent];
        root->first_leaf = WEIR_MIN(root->first_leaf, leaf);
        root->last_leaf = leaf;
    }
}

void weir_join_span_ties(join_builder *builder) {
    for (uint32_t leaf = 0, number = 0; leaf < builder->leaf_ends.count; leaf++) {
        for (; number < builder->leaf_ends.data[leaf]; number++) {
            const port_list *list = &builder->lists.data[number];
            const join_part *parts = builder->parts.data + list->first_part;
            for (uint32_t i = 0; i < list->part_count && !list->page && parts[i].kind == TIED_PART; i++)
                span_part(builder, &parts[i], leaf);
        }
    }
}
