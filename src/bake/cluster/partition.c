/* Partitions a level's clusters into groups, by greedy region growing on their adjacency graph.
 *
 * Seeds are taken in Morton order. A group then keeps taking the neighbour that has the largest share of its border
 * in common with the group, until a page is full. The borders that were locked on the last level are still dense
 * with shared vertices, so they tend to end up inside groups, where they can be simplified. */
#include "bake/cluster/cluster.h"
#include "base/sort.h"

enum { MORTON_BITS = 20 }; /* on each axis */

/* A group with no neighbour that fits looks among this many clusters from its seed onwards, in Morton order, for
 * one that grows the diagonal of its bounds by less than MAX_GROWTH. */
enum { NEARBY_CLUSTERS = 48 };
static const double MAX_GROWTH = 1.3;

/* Two clusters that touch. Where more than two meet, each is joined only to the first. */
typedef struct graph_edge {
    uint32_t from, to;
    uint32_t shared_positions; /* measures their common border */
    uint32_t shared_vertices;  /* what a page saves by holding both */
} graph_edge;

/* A cluster. Groups are numbered from 1 here, so that 0 is none. */
typedef struct graph_node {
    box3 bounds;
    uint32_t vertex_count;
    uint32_t border_positions; /* the sum of its edges' shared positions */
    size_t first_edge, edge_count;
    uint32_t group;
    /* The latest group to have it as a neighbour, and what it shares with that group: */
    uint32_t frontier_group, frontier_positions, frontier_vertices;
} graph_node;

/* A cluster's use of a position that an earlier cluster has used too. */
typedef struct repeated_use {
    uint32_t position_id, cluster;
} repeated_use;

typedef struct cluster_graph {
    weir_heap *heap;
    const lattice_mesh *mesh;
    const cluster *clusters;
    size_t count;
    graph_node *nodes;                 /* by cluster */
    weir_keyed *morton_order;          /* of the clusters' centres */
    WEIR_ARRAY(graph_edge) back_edges; /* each edge once, from the later cluster to the earlier */
    graph_edge *edges;                 /* each edge both ways, in order of `from` */
    WEIR_ARRAY(repeated_use) repeated_uses;
    WEIR_ARRAY(uint32_t) frontier; /* the clusters that have been neighbours of the growing group */
} cluster_graph;

typedef struct growing_group {
    uint32_t number; /* from 1 */
    uint32_t cluster_count;
    uint32_t vertex_count; /* may be too high, never too low */
    uint32_t triangle_count;
    box3 bounds;
} growing_group;

/* Building the graph */

/* The edges of `from` start at `first_edge`, and room has been reserved for another. */
static graph_edge *find_or_add_edge(cluster_graph *graph, size_t first_edge, uint32_t from, uint32_t to) {
    for (size_t i = graph->back_edges.count; i-- > first_edge;)
        if (graph->back_edges.data[i].to == to)
            return &graph->back_edges.data[i];
    graph_edge *added = &graph->back_edges.data[graph->back_edges.count++];
    *added = (graph_edge){.from = from, .to = to};
    return added;
}

/* Which corners repeat a vertex cannot be predicted, so they are sifted out without a branch. */
static uint32_t list_distinct_vertices(const uint32_t *indices, uint32_t index_count, uint32_t stamp,
                                       cluster_stamps *vertex_stamps, uint32_t *distinct) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < index_count; i++) {
        cluster_stamps *stamps = &vertex_stamps[indices[i]];
        distinct[count] = indices[i];
        count += stamps->latest != stamp;
        stamps->latest = stamp;
    }
    return count;
}

/* A cluster's vertices may lie anywhere in the mesh's arrays. Most have their number as their position's id. */
static void prefetch_vertices(const cluster_graph *graph, const cluster *coming, const partition *groups) {
    const uint32_t *indices = graph->mesh->indices + coming->first_triangle * 3;
    for (uint32_t i = 0; i < 3 * coming->triangle_count; i += 2) {
        __builtin_prefetch(&groups->vertex_stamps[indices[i]]);
        __builtin_prefetch(&groups->position_stamps[indices[i]]);
        __builtin_prefetch(&graph->mesh->points[indices[i]]);
    }
}

/* Makes a cluster's node, and its edges to earlier clusters. */
static bool add_node(cluster_graph *graph, uint32_t number, const partition *groups) {
    const cluster *source = &graph->clusters[number];
    uint32_t index_count = source->triangle_count * 3;
    size_t first_edge = graph->back_edges.count;
    if (!WEIR_RESERVE(graph->heap, &graph->back_edges, 2 * index_count) ||
        !WEIR_RESERVE(graph->heap, &graph->repeated_uses, index_count))
        return false;
    if (number + 1 < graph->count)
        prefetch_vertices(graph, source + 1, groups);
    uint32_t first_stamp = groups->stamps_used + 1; /* of this level */
    uint32_t stamp = first_stamp + number;
    uint32_t vertices[CLUSTER_TRIANGLES * 3];
    uint32_t vertex_count = list_distinct_vertices(graph->mesh->indices + source->first_triangle * 3, index_count,
                                                   stamp, groups->vertex_stamps, vertices);
    point_bounds bounds = NO_POINT_BOUNDS;
    for (uint32_t i = 0; i < vertex_count; i++) {
        const lattice_point *point = &graph->mesh->points[vertices[i]];
        cluster_stamps *vertex = &groups->vertex_stamps[vertices[i]];
        cluster_stamps *position = &groups->position_stamps[point->position_id];
        point_bounds_add(&bounds, point);
        if (vertex->first < first_stamp)
            vertex->first = stamp;
        else
            find_or_add_edge(graph, first_edge, number, vertex->first - first_stamp)->shared_vertices++;
        if (position->first < first_stamp) {
            position->first = stamp;
            groups->on_border[point->position_id] = false;
        } else if (position->latest != stamp) {
            find_or_add_edge(graph, first_edge, number, position->first - first_stamp)->shared_positions++;
            graph->repeated_uses.data[graph->repeated_uses.count++] = (repeated_use){point->position_id, number};
        }
        position->latest = stamp;
    }
    graph->nodes[number] = (graph_node){.bounds = point_bounds_box(bounds), .vertex_count = vertex_count};
    return true;
}

static void sort_in_morton_order(cluster_graph *graph) {
    double scale = (1 << MORTON_BITS) / (vec3_largest(VEC3(graph->mesh->lattice.size)) + 1);
    for (uint32_t i = 0; i < graph->count; i++) {
        vec3 at = vec3_scale(box3_centre(graph->nodes[i].bounds), scale);
        graph->morton_order[i] = (weir_keyed){weir_morton3((uint32_t)at.x, (uint32_t)at.y, (uint32_t)at.z), i};
    }
    weir_sort(graph->morton_order, graph->count);
}

static void append_edge(cluster_graph *graph, graph_edge edge) {
    graph_node *from = &graph->nodes[edge.from];
    graph->edges[from->first_edge + from->edge_count++] = edge;
    from->border_positions += edge.shared_positions;
}

/* A counting sort of the edges, each taken both ways, by the node that they leave. */
static void build_adjacency_lists(cluster_graph *graph) {
    WEIR_EACH (const graph_edge, edge, &graph->back_edges) {
        graph->nodes[edge->from].edge_count++;
        graph->nodes[edge->to].edge_count++;
    }
    size_t total = 0;
    for (graph_node *node = graph->nodes; node < graph->nodes + graph->count; node++) {
        node->first_edge = total;
        total += node->edge_count;
        node->edge_count = 0;
    }
    WEIR_EACH (const graph_edge, edge, &graph->back_edges) {
        graph_edge reversed = *edge;
        reversed.from = edge->to;
        reversed.to = edge->from;
        append_edge(graph, *edge);
        append_edge(graph, reversed);
    }
}

static bool build_graph(cluster_graph *graph, const partition *groups, weir_scope *scratch) {
    graph->nodes = WEIR_NEW(scratch, graph_node, graph->count);
    graph->morton_order = WEIR_NEW(scratch, weir_keyed, 2 * graph->count); /* with room to sort */
    if (scratch->failed)
        return false;
    for (uint32_t i = 0; i < graph->count; i++)
        if (!add_node(graph, i, groups))
            return false;
    sort_in_morton_order(graph);
    graph->edges = WEIR_NEW(scratch, graph_edge, 2 * graph->back_edges.count);
    if (!graph->edges)
        return false;
    build_adjacency_lists(graph);
    return true;
}

/* Growing the groups */

/* What the group would be with one more cluster. */
static growing_group with_cluster(const cluster_graph *graph, growing_group group, uint32_t number) {
    const graph_node *added = &graph->nodes[number];
    uint32_t shared_vertices = added->frontier_group == group.number ? added->frontier_vertices : 0;
    group.cluster_count++;
    group.vertex_count += added->vertex_count - shared_vertices;
    group.triangle_count += graph->clusters[number].triangle_count;
    group.bounds = box3_join(group.bounds, added->bounds);
    return group;
}

static uint32_t page_bytes(const cluster_graph *graph, growing_group group) {
    return weir_group_bytes(layout_for_bounds(graph->mesh->layout, group.bounds), group.vertex_count,
                            group.triangle_count);
}

static bool can_join(const cluster_graph *graph, const growing_group *group, uint32_t number) {
    return !graph->nodes[number].group &&
           page_bytes(graph, with_cluster(graph, *group, number)) <= WEIR_GEOMETRY_BYTES;
}

/* Also adds the cluster's free neighbours to the frontier. False when out of memory. */
static bool join_group(cluster_graph *graph, growing_group *group, uint32_t number) {
    graph_node *added = &graph->nodes[number];
    *group = with_cluster(graph, *group, number);
    added->group = group->number;
    const graph_edge *edges = graph->edges + added->first_edge;
    for (const graph_edge *edge = edges; edge < edges + added->edge_count; edge++) {
        graph_node *neighbour = &graph->nodes[edge->to];
        if (neighbour->group)
            continue;
        if (neighbour->frontier_group != group->number) {
            neighbour->frontier_group = group->number;
            neighbour->frontier_positions = 0;
            neighbour->frontier_vertices = 0;
            if (!WEIR_PUSH(graph->heap, &graph->frontier, edge->to))
                return false;
        }
        neighbour->frontier_positions += edge->shared_positions;
        neighbour->frontier_vertices += edge->shared_vertices;
    }
    return true;
}

/* The neighbour that the group surrounds the most, or WEIR_NONE if none can join. */
static uint32_t best_neighbour(const cluster_graph *graph, const growing_group *group) {
    uint32_t best = WEIR_NONE;
    double best_share = -HUGE_VAL;
    WEIR_EACH (const uint32_t, number, &graph->frontier) {
        const graph_node *neighbour = &graph->nodes[*number];
        double share = (double)neighbour->frontier_positions / (neighbour->border_positions + 1);
        if (share > best_share && can_join(graph, group, *number)) {
            best = *number;
            best_share = share;
        }
    }
    return best;
}

/* The nearby cluster that grows the group's bounds the least, or WEIR_NONE. `seed` is a rank in Morton order. */
static uint32_t best_nearby_cluster(const cluster_graph *graph, const growing_group *group, size_t seed) {
    /* A far cluster makes the group load where it is not seen, which is worth it only to fill a mostly empty page.
     */
    bool mostly_empty = page_bytes(graph, *group) < WEIR_GEOMETRY_BYTES / 2;
    double best_diagonal = mostly_empty ? HUGE_VAL : vec3_length(box3_size(group->bounds)) * MAX_GROWTH;
    uint32_t best = WEIR_NONE;
    for (size_t rank = seed; rank < WEIR_MIN(seed + NEARBY_CLUSTERS, graph->count); rank++) {
        uint32_t number = graph->morton_order[rank].value;
        double diagonal = vec3_length(box3_size(box3_join(group->bounds, graph->nodes[number].bounds)));
        if (diagonal < best_diagonal && can_join(graph, group, number)) {
            best = number;
            best_diagonal = diagonal;
        }
    }
    return best;
}

/* Writes the clusters to `ordered`, group by group. False when out of memory. */
static bool grow_groups(cluster_graph *graph, cluster *ordered, partition *groups) {
    uint32_t ordered_count = 0;
    for (size_t seed = 0; seed < graph->count; seed++) {
        uint32_t next = graph->morton_order[seed].value;
        if (graph->nodes[next].group)
            continue;
        growing_group group = {.number = (uint32_t)groups->group_count + 1, .bounds = BOX3_EMPTY};
        graph->frontier.count = 0;
        while (next != WEIR_NONE && group.cluster_count < GROUP_CLUSTERS) {
            if (!join_group(graph, &group, next))
                return false;
            ordered[ordered_count++] = graph->clusters[next];
            next = best_neighbour(graph, &group);
            if (next == WEIR_NONE)
                next = best_nearby_cluster(graph, &group, seed);
        }
        groups->group_ends[groups->group_count++] = ordered_count;
    }
    return true;
}

/* A position is on a border if any cluster that uses it is in another group than the first to use it. */
static void find_borders(const cluster_graph *graph, partition *groups) {
    uint32_t first_stamp = groups->stamps_used + 1;
    WEIR_EACH (const repeated_use, use, &graph->repeated_uses) {
        uint32_t first_user = groups->position_stamps[use->position_id].first - first_stamp;
        groups->on_border[use->position_id] |= graph->nodes[first_user].group != graph->nodes[use->cluster].group;
    }
}

bool weir_partition_init(partition *groups, const lattice_mesh *mesh, weir_scope *scope) {
    *groups = (partition){0};
    groups->vertex_stamps = WEIR_NEW(scope, cluster_stamps, mesh->vertex_count);
    groups->position_stamps = WEIR_NEW(scope, cluster_stamps, mesh->vertex_count);
    groups->on_border = WEIR_NEW(scope, bool, mesh->vertex_count);
    return !scope->failed;
}

weir_status weir_partition_clusters(const lattice_mesh *mesh, cluster_array *clusters, weir_scope *scope,
                                    partition *groups, weir_error *error) {
    weir_scope scratch = {.heap = scope->heap};
    cluster_graph graph = {.heap = scope->heap, .mesh = mesh, .clusters = clusters->data, .count = clusters->count};
    groups->group_ends = WEIR_NEW(scope, uint32_t, graph.count);
    groups->group_count = 0;
    cluster *ordered = WEIR_NEW(&scratch, cluster, graph.count);
    bool ok = groups->group_ends && ordered && build_graph(&graph, groups, &scratch) &&
              grow_groups(&graph, ordered, groups);
    if (ok) {
        find_borders(&graph, groups);
        memcpy(clusters->data, ordered, graph.count * sizeof *ordered);
        groups->stamps_used += (uint32_t)graph.count;
    }
    weir_free(graph.heap, graph.back_edges.data);
    weir_free(graph.heap, graph.repeated_uses.data);
    weir_free(graph.heap, graph.frontier.data);
    weir_scope_free(&scratch);
    return ok ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}
