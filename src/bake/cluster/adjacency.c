/* Which of a group's triangles are neighbours, and an order in which each follows a neighbour.
 *
 * The order is Edgebreaker's (Rossignac, 1999): a depth-first walk that turns right whenever it can. That winds
 * each strip alongside the one before, so the index codec finds most corners by counting up or down by one. */
#include "bake/cluster/group_mesh.h"
#include "base/float4.h"

enum { SEARCH_LANES = 8 };

/* The half-edges, sorted by the vertex that they leave. */
typedef struct edge_index {
    uint16_t starts[GROUP_VERTICES + 2]; /* by vertex */
    uint16_t corners[GROUP_TRIANGLES * 3];
    uint32_t keys[GROUP_TRIANGLES * 3 + SEARCH_LANES];
} edge_index;

static uint32_t edge_key(uint32_t from, uint32_t to) {
    return from << 16 | to;
}

static inline void add_edge(edge_index *edges, uint32_t from, uint32_t to, uint32_t corner) {
    uint32_t at = edges->starts[from + 1]++;
    edges->keys[at] = edge_key(from, to);
    edges->corners[at] = (uint16_t)corner;
}

/* A counting sort. Each vertex's entry in `starts` is one place late until its edges have been added. */
static void index_edges(const group_mesh *group, const uint32_t *indices, edge_index *edges) {
    const uint32_t count = 3 * group->triangle_count;
    memset(edges->starts, 0, (group->vertex_count + 2) * sizeof *edges->starts);
    for (uint32_t i = 0; i < count; i++)
        edges->starts[indices[i] + 2]++;
    for (uint32_t vertex = 0, sum = 0; vertex < group->vertex_count; vertex++) {
        sum += edges->starts[vertex + 2];
        edges->starts[vertex + 2] = (uint16_t)sum;
    }
    for (uint32_t t = 0; t < group->triangle_count; t++) {
        uint32_t a = indices[3 * t], b = indices[3 * t + 1], c = indices[3 * t + 2];
        add_edge(edges, a, b, 4 * t);
        add_edge(edges, b, c, 4 * t + 1);
        add_edge(edges, c, a, 4 * t + 2);
    }
    memset(edges->keys + count, 0xff, SEARCH_LANES * sizeof *edges->keys);
}

/* The search may run on into other vertices' edges, whose keys cannot match. */
static inline uint16_t find_edge(const edge_index *edges, uint32_t from, uint32_t to) {
    const int32_t key = (int32_t)edge_key(from, to);
    uint32_t at = edges->starts[from];
    do {
        int4 low, high;
        memcpy(&low, edges->keys + at, sizeof low);
        memcpy(&high, edges->keys + at + 4, sizeof high);
        unsigned matches = (unsigned)(float4_bits(low == key) | float4_bits(high == key) << 4);
        if (matches)
            return edges->corners[at + (uint32_t)__builtin_ctz(matches)];
        at += SEARCH_LANES;
    } while (at < edges->starts[from + 1]);
    return NO_TWIN;
}

void weir_find_twins(const group_mesh *group, const uint32_t *indices, uint16_t *twins) {
    edge_index edges;
    index_edges(group, indices, &edges);
    for (uint32_t t = 0; t < group->triangle_count; t++) {
        uint32_t a = indices[3 * t], b = indices[3 * t + 1], c = indices[3 * t + 2];
        twins[4 * t] = find_edge(&edges, b, a);
        twins[4 * t + 1] = find_edge(&edges, c, b);
        twins[4 * t + 2] = find_edge(&edges, a, c);
    }
}

/* Appends to `order` all the pending triangles that can be reached from the one with the corner `entry`. Which way
 * the walk turns cannot be predicted, so it does not branch on that. */
static uint16_t *walk_patch(const uint16_t *twins, uint32_t entry, bool *pending, uint16_t *order) {
    uint16_t stack[GROUP_TRIANGLES + 2]; /* of the ways not taken */
    uint32_t depth = 1;
    stack[0] = twins[entry];
    for (;;) {
        *order++ = (uint16_t)entry;
        pending[entry / 4] = false;
        uint32_t right = twins[corner_after(entry)], left = twins[corner_before(entry)];
        uint32_t right_open = pending[right / 4], left_open = pending[left / 4];
        stack[depth] = (uint16_t)left;
        depth += right_open & left_open;
        entry = left ^ ((left ^ right) & (0 - right_open));
        if (right_open | left_open)
            continue;
        do {
            if (!depth)
                return order;
            entry = stack[--depth];
        } while (!pending[entry / 4]);
    }
}

/* Sections are drawn separately, so triangles stay within theirs. */
static void order_triangles(group_mesh *group) {
    bool pending[GROUP_TRIANGLES + 1];
    memset(pending, 0, group->triangle_count);
    pending[NO_TWIN / 4] = false;
    uint16_t *order = group->order;
    uint32_t t = 0;
    for (uint32_t i = 0; i < group->section_count; i++) {
        uint32_t end = t + group->sections[i].triangles;
        memset(pending + t, true, end - t);
        for (; t < end; t++)
            if (pending[t])
                order = walk_patch(group->twins, 4 * t, pending, order);
    }
}

void weir_group_mesh_connect(group_mesh *group) {
    weir_find_twins(group, group->indices, group->twins);
    order_triangles(group);
}
