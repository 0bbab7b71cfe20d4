/* Gathers the borders of the patches that face one way, on the screen. An edge that two groups share is found in a
 * hash table by the bits of its ends, and joins their patches into one sheet, so that no seam shows between them.
 */
#include "occlusion/state.h"

static uint64_t pack_point(float x, float y) {
    return weir_float_bits(x) | (uint64_t)weir_float_bits(y) << 32;
}

static void join_sheets(sheet_patch *patches, uint32_t a, uint32_t b) {
    a = sheet_of(patches, a);
    b = sheet_of(patches, b);
    patches[WEIR_MAX(a, b)].sheet = WEIR_MIN(a, b);
}

/* The bits of no number. */
#define NO_CROSSING UINT64_MAX

/* What gathering one side's edges works on. */
typedef struct gathering {
    weir_occlusion *occlusion;
    sheet_patch *patches;
    sheet_edge *edges;
    uint32_t edge_count;
    uint32_t *table; /* of the edges that another group may share */
    uint32_t mask, shift;
    uint64_t *first_crossings; /* of a group's patches with the near plane */
} gathering;

static inline void add_outer_edge(gathering *work, uint64_t from, uint64_t to, uint32_t patch) {
    uint32_t at = (uint32_t)((from + to) * 0x9e3779b97f4a7c15u >> work->shift);
    for (; work->table[at] != WEIR_NONE; at = (at + 1) & work->mask) {
        sheet_edge *twin = &work->edges[work->table[at]];
        if (twin->from == to && twin->to == from && twin->right == WEIR_NONE) {
            twin->right = patch;
            if (work->patches[patch].sheet != work->patches[twin->left].sheet)
                join_sheets(work->patches, patch, twin->left);
            return;
        }
    }
    work->table[at] = work->edge_count;
    work->edges[work->edge_count++] = (sheet_edge){from, to, patch, WEIR_NONE};
}

/* Either patch may be WEIR_NONE. */
static inline void add_inner_edge(gathering *work, uint64_t from, uint64_t to, uint32_t left, uint32_t right) {
    work->edges[work->edge_count++] =
        left == WEIR_NONE ? (sheet_edge){to, from, right, left} : (sheet_edge){from, to, left, right};
}

static uint64_t point_at(const projected_vertices *projected, uint32_t vertex) {
    return pack_point(projected->x[vertex], projected->y[vertex]);
}

/* Where an edge meets the near plane. In doubles, as that may be far nearer than either end. */
static uint64_t near_crossing(const weir_occlusion *occlusion, const sheet_group *group, uint32_t seen,
                              uint32_t clipped) {
    const float4 *columns = occlusion->mesh.projection.columns;
    double ends[2][4];
    for (int end = 0; end < 2; end++) {
        for (int row = 0; row < 4; row++) {
            ends[end][row] = columns[3][row];
            for (uint32_t axis = 0; axis < 3; axis++)
                ends[end][row] +=
                    (double)columns[axis][row] *
                    (weir_occluder_axis(group->occluder, axis)[end ? clipped : seen] + group->base[axis]);
        }
    }
    double ahead = ends[0][3] - ends[0][2], span = ahead - (ends[1][3] - ends[1][2]);
    double t = span > 0 ? WEIR_CLAMP(ahead / span, 0, 1) : 0, at[4];
    for (int row = 0; row < 4; row++)
        at[row] = ends[0][row] + (ends[1][row] - ends[0][row]) * t;
    double w = WEIR_MAX(at[2], at[3]);
    return pack_point((float)(at[0] / w), (float)(at[1] / w));
}

/* The patches of a group's border, by their numbers among all that are gathered, or WEIR_NONE. */
typedef struct border_sides {
    uint32_t left, right;
    bool is_outer; /* another group may lie across it */
} border_sides;

static inline void add_edge(gathering *work, uint64_t from, uint64_t to, border_sides sides) {
    if (sides.is_outer && sides.left != WEIR_NONE)
        add_outer_edge(work, from, to, sides.left);
    else if (sides.is_outer)
        add_outer_edge(work, to, from, sides.right);
    else
        add_inner_edge(work, from, to, sides.left, sides.right);
}

/* A patch's border is closed along the near plane, through the first of its crossings. The patch meets that plane
 * only out of view, so the path that it takes there changes no cell. */
static void close_at_crossing(gathering *work, uint32_t patch, uint64_t crossing, bool leaves_view) {
    if (patch == WEIR_NONE)
        return;
    uint64_t *first = &work->first_crossings[work->patches[patch].number];
    if (*first == NO_CROSSING)
        *first = crossing;
    else
        add_inner_edge(work, crossing, *first, leaves_view ? patch : WEIR_NONE, leaves_view ? WEIR_NONE : patch);
}

static void add_clipped_edge(gathering *work, const sheet_group *group, weir_border_edge edge, border_sides sides) {
    const projected_vertices *projected = &work->occlusion->projected;
    bool from_seen = projected->ahead[edge.from] >= 0, to_seen = projected->ahead[edge.to] >= 0;
    if (!from_seen && !to_seen)
        return;
    uint64_t from =
        from_seen ? point_at(projected, edge.from) : near_crossing(work->occlusion, group, edge.to, edge.from);
    uint64_t to =
        to_seen ? point_at(projected, edge.to) : near_crossing(work->occlusion, group, edge.from, edge.to);
    add_edge(work, from, to, sides);
    if (from_seen != to_seen) {
        close_at_crossing(work, sides.left, from_seen ? to : from, from_seen);
        close_at_crossing(work, sides.right, from_seen ? to : from, to_seen);
    }
}

/* `numbers` has those of its patches among all that are gathered. A border within a slice is never drawn. */
static void add_group(gathering *work, const sheet_group *group, const uint32_t *numbers) {
    projected_vertices *projected = &work->occlusion->projected;
    const weir_occluder *occluder = group->occluder;
    if (group->is_clipped)
        memset(work->first_crossings, 0xff, occluder->patch_count * sizeof *work->first_crossings);
    const weir_border_edge *edges = weir_occluder_edges(occluder);
    const weir_border *border = weir_occluder_borders(occluder), *end = border + group->last->border_end;
    const uint8_t *drawn = work->occlusion->sides.data + group->first_side;
    uint32_t projected_end = 0;
    for (weir_border before = {0}; border < end; before = *border++) {
        border_sides sides = {numbers[border->left], numbers[border->right],
                              border->right == occluder->patch_count};
        if ((sides.left & sides.right) == WEIR_NONE)
            continue;
        /* A section that is not drawn may have a finer group in its place. */
        sides.is_outer = sides.is_outer || !drawn[occluder->patches[border->left].section] ||
                         !drawn[occluder->patches[border->right].section];
        if (sides.left != WEIR_NONE && sides.right != WEIR_NONE) {
            join_sheets(work->patches, sides.left, sides.right);
            if (work->patches[sides.left].slice == work->patches[sides.right].slice && !group->is_clipped)
                continue;
        }
        if (border->vertex_end > projected_end)
            projected_end = work->occlusion->kernels->project(occluder, WEIR_MAX(before.vertex_end, projected_end),
                                                              border->vertex_end, group->base,
                                                              &work->occlusion->mesh.projection, projected);
        for (const weir_border_edge *edge = edges + before.edge_end; edge < edges + border->edge_end; edge++) {
            if (group->is_clipped)
                add_clipped_edge(work, group, *edge, sides);
            else
                add_edge(work, point_at(projected, edge->from), point_at(projected, edge->to), sides);
        }
    }
}

static void prefetch_borders(const weir_occluder *occluder) {
    enum { BYTES = 192 };
    for (uint32_t axis = 0; axis <= 3; axis++)
        weir_prefetch(weir_occluder_axis(occluder, axis), BYTES);
    weir_prefetch(weir_occluder_edges(occluder), BYTES);
}

bool weir_borders_gather(weir_occlusion *occlusion, sheet_patches *patches) {
    size_t edges = 0, most_edges = 0, cells = 16;
    for (size_t i = 0; i < patches->count; i++) {
        const sheet_group *group = &occlusion->groups.data[patches->data[i].group];
        if (i && patches->data[i].group == patches->data[i - 1].group)
            continue;
        edges += group->last->edge_end;
        /* An edge that crosses the near plane makes up to three. */
        most_edges += (size_t)group->last->edge_end * (group->is_clipped ? 3 : 1);
    }
    while (cells < 2 * edges)
        cells *= 2;
    occlusion->edges.count = 0;
    if (!WEIR_RESERVE(occlusion->heap, &occlusion->edges, most_edges) ||
        !WEIR_RESERVE(occlusion->heap, &occlusion->edge_table, cells))
        return false;
    uint64_t first_crossings[WEIR_MOST_PATCHES];
    gathering work = {occlusion,
                      patches->data,
                      occlusion->edges.data,
                      0,
                      occlusion->edge_table.data,
                      (uint32_t)cells - 1,
                      64 - (uint32_t)__builtin_ctzll(cells),
                      first_crossings};
    memset(work.table, 0xff, cells * sizeof *work.table);
    /* A group's patches are consecutive. */
    for (uint32_t next = 0; next < patches->count;) {
        uint32_t numbers[WEIR_MOST_PATCHES + 1], first = next;
        const sheet_group *group = &occlusion->groups.data[work.patches[first].group];
        memset(numbers, 0xff, (group->occluder->patch_count + 1) * sizeof *numbers);
        for (; next < patches->count && work.patches[next].group == work.patches[first].group; next++)
            numbers[work.patches[next].number] = next;
        if (next < patches->count)
            prefetch_borders(occlusion->groups.data[work.patches[next].group].occluder);
        add_group(&work, group, numbers);
    }
    occlusion->edges.count = work.edge_count;
    return true;
}
