/* Gathers the borders of the patches that face one way, on the screen. An edge that two groups share is found in a
 * hash table by the bits of its ends, and joins their patches into one sheet, so that no seam shows between them. */
#include "occlusion/state.h"

static uint64_t pack_point(float x, float y) {
    return weir_float_bits(x) | (uint64_t)weir_float_bits(y) << 32;
}

static void join_sheets(sheet_patch *patches, uint32_t a, uint32_t b) {
    a = sheet_of(patches, a);
    b = sheet_of(patches, b);
    patches[WEIR_MAX(a, b)].sheet = WEIR_MIN(a, b);
}

/* What gathering one side's edges works on. */
typedef struct gathering {
    const weir_occlusion *occlusion;
    sheet_patch *patches;
    sheet_edge *edges;
    uint32_t edge_count;
    uint32_t *table; /* of the edges that another group may share */
    uint32_t mask;
} gathering;

static inline void add_outer_edge(gathering *work, uint64_t from, uint64_t to, uint32_t patch) {
    uint32_t at = (uint32_t)((from + to) * 0x9e3779b97f4a7c15u >> 32);
    for (at = (at ^ at >> 16) & work->mask; work->table[at] != WEIR_NONE; at = (at + 1) & work->mask) {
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

/* Either patch may be WEIR_NONE. An edge within a slice of a sheet is never drawn. */
static inline void add_edge(gathering *work, uint64_t from, uint64_t to, uint32_t left, uint32_t right) {
    if (left == WEIR_NONE) {
        work->edges[work->edge_count++] = (sheet_edge){to, from, right, left};
        return;
    }
    if (right != WEIR_NONE && work->patches[left].sheet != work->patches[right].sheet)
        join_sheets(work->patches, left, right);
    if (right == WEIR_NONE || work->patches[left].slice != work->patches[right].slice)
        work->edges[work->edge_count++] = (sheet_edge){from, to, left, right};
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

/* Borders are cut at the near plane, and each patch's is closed along that, through the first of its crossings. The
 * patch meets the plane only out of view, so the path that it takes there changes no cell. `first_crossings` is
 * UINT64_MAX, which is no number, for a patch that has none yet. */
static void add_clipped_edge(gathering *work, const sheet_group *group, const weir_border_edge *edge,
                             const uint32_t *numbers, uint64_t *first_crossings) {
    const projected_vertices *projected = &work->occlusion->projected;
    bool leaves_view = projected->ahead[edge->from] >= 0;
    uint32_t seen = leaves_view ? edge->from : edge->to;
    uint64_t crossing = near_crossing(work->occlusion, group, seen, leaves_view ? edge->to : edge->from);
    /* The patches to the left and right on the way out. */
    uint32_t sides[2] = {leaves_view ? edge->left : edge->right, leaves_view ? edge->right : edge->left};
    if (edge->right != group->occluder->patch_count)
        add_edge(work, point_at(projected, seen), crossing, numbers[sides[0]], numbers[sides[1]]);
    else if (leaves_view)
        add_outer_edge(work, point_at(projected, seen), crossing, numbers[edge->left]);
    else
        add_outer_edge(work, crossing, point_at(projected, seen), numbers[edge->left]);
    for (int side = 0; side < 2; side++) {
        uint32_t number = numbers[sides[side]];
        if (number != WEIR_NONE && first_crossings[sides[side]] == UINT64_MAX)
            first_crossings[sides[side]] = crossing;
        else if (number != WEIR_NONE)
            add_edge(work, crossing, first_crossings[sides[side]], side ? WEIR_NONE : number, side ? number : WEIR_NONE);
    }
}

/* `numbers` has those of its patches among all that are gathered, or WEIR_NONE. */
static void add_group(gathering *work, const sheet_group *group, const uint32_t *numbers) {
    const projected_vertices *projected = &work->occlusion->projected;
    uint32_t outside = group->occluder->patch_count;
    uint64_t first_crossings[WEIR_MOST_PATCHES];
    if (group->is_clipped)
        memset(first_crossings, 0xff, outside * sizeof *first_crossings);
    const weir_border_edge *edge = weir_occluder_edges(group->occluder);
    for (const weir_border_edge *end = edge + group->edge_count; edge < end; edge++) {
        uint32_t left = numbers[edge->left], right = numbers[edge->right];
        if ((left & right) == WEIR_NONE)
            continue;
        int ends_seen = group->is_clipped ? (projected->ahead[edge->from] >= 0) + (projected->ahead[edge->to] >= 0) : 2;
        if (ends_seen == 1)
            add_clipped_edge(work, group, edge, numbers, first_crossings);
        else if (ends_seen && edge->right == outside)
            add_outer_edge(work, point_at(projected, edge->from), point_at(projected, edge->to), left);
        else if (ends_seen)
            add_edge(work, point_at(projected, edge->from), point_at(projected, edge->to), left, right);
    }
}

bool weir_borders_gather(weir_occlusion *occlusion, sheet_patches *patches) {
    size_t edges = 0, most_edges = 0, cells = 16;
    for (size_t i = 0; i < patches->count; i++) {
        const sheet_group *group = &occlusion->groups.data[patches->data[i].group];
        if (i && patches->data[i].group == patches->data[i - 1].group)
            continue;
        edges += group->edge_count;
        /* An edge that crosses the near plane makes up to three. */
        most_edges += (size_t)group->edge_count * (group->is_clipped ? 3 : 1);
    }
    while (cells < 2 * edges)
        cells *= 2;
    occlusion->edges.count = 0;
    if (!WEIR_RESERVE(occlusion->heap, &occlusion->edges, most_edges) ||
        !WEIR_RESERVE(occlusion->heap, &occlusion->edge_table, cells))
        return false;
    gathering work = {occlusion, patches->data, occlusion->edges.data, 0, occlusion->edge_table.data, (uint32_t)cells - 1};
    memset(work.table, 0xff, cells * sizeof *work.table);
    /* A group's patches are consecutive. */
    for (uint32_t next = 0; next < patches->count;) {
        uint32_t numbers[WEIR_MOST_PATCHES + 1], first = next;
        const sheet_group *group = &occlusion->groups.data[work.patches[first].group];
        memset(numbers, 0xff, (group->occluder->patch_count + 1) * sizeof *numbers);
        for (; next < patches->count && work.patches[next].group == work.patches[first].group; next++)
            numbers[work.patches[next].number] = next;
        occlusion->kernels->project(group->occluder, group->vertex_count, group->base, &occlusion->mesh.projection,
                                    &occlusion->projected);
        add_group(&work, group, numbers);
    }
    occlusion->edges.count = work.edge_count;
    return true;
}
