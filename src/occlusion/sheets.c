/* Draws the patches of a mesh that face one way, as one sheet. Edges that two patches share cancel in a hash table,
 * so only the sheet's own border is rasterised, and no seam shows inside it.
 *
 * Each edge changes the winding number of the cells above it, as in a scan-line fill, and takes one from the cells
 * that it touches, since it may be crossed within them. A cell whose number is still positive is wholly covered.
 *
 * A sheet has one depth in each cell, the farthest. So it grows in slices from near to far, each of which is put in
 * the buffer before the next can spoil that depth, and patches that the nearer slices hide are left out. */
#include "occlusion/state.h"

/* A slice spans three quarters of an octave of depth in perspective, and otherwise this share of the sheet's. */
enum { SLICE_BITS = 3 << 21 };
static const float SLICE_SHARE = 0.26f;

static const weir_footprint NO_CELLS = {INT16_MAX, INT16_MAX, 0, 0, 0};

static weir_footprint join_areas(weir_footprint a, weir_footprint b) {
    return (weir_footprint){WEIR_MIN(a.left, b.left), WEIR_MIN(a.bottom, b.bottom), WEIR_MAX(a.right, b.right),
                            WEIR_MAX(a.top, b.top), 0};
}

/* Gathering edges */

static uint64_t pack_point(float x, float y) {
    return weir_float_bits(x) | (uint64_t)weir_float_bits(y) << 32;
}

static void add_edge(weir_occlusion *occlusion, uint64_t from, uint64_t to, int count) {
    uint64_t low = WEIR_MIN(from, to), high = WEIR_MAX(from, to);
    uint32_t *table = occlusion->edge_table.data;
    size_t mask = occlusion->edge_table.count - 1;
    size_t at = (size_t)(((low ^ low >> 29) * 0x9e3779b97f4a7c15u + high) * 0xd6e8feb86659fd93u >> 40) & mask;
    sheet_edge *edges = occlusion->edges.data;
    count = from < to ? count : -count;
    for (; table[at] != WEIR_NONE; at = (at + 1) & mask) {
        if (edges[table[at]].ends[0] == low && edges[table[at]].ends[1] == high) {
            edges[table[at]].count += count;
            return;
        }
    }
    table[at] = (uint32_t)occlusion->edges.count;
    edges[occlusion->edges.count++] = (sheet_edge){{low, high}, count};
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
 * patch meets the plane only out of view, so the path that it takes there changes no cell. */
static void add_clipped_edges(weir_occlusion *occlusion, const sheet_group *group, const uint8_t *marks) {
    const projected_vertices *projected = &occlusion->projected;
    uint64_t first_crossings[WEIR_MOST_PATCHES];
    bool has_crossed[WEIR_MOST_PATCHES] = {0};
    const weir_border_edge *edge = weir_occluder_edges(group->occluder);
    for (const weir_border_edge *end = edge + group->edge_count; edge < end; edge++) {
        int count = marks[edge->left] - marks[edge->right];
        bool from_seen = projected->ahead[edge->from] >= 0, to_seen = projected->ahead[edge->to] >= 0;
        if (from_seen && to_seen && count)
            add_edge(occlusion, point_at(projected, edge->from), point_at(projected, edge->to), count);
        if (from_seen == to_seen || !(marks[edge->left] | marks[edge->right]))
            continue;
        uint32_t seen = from_seen ? edge->from : edge->to;
        uint64_t crossing = near_crossing(occlusion, group, seen, from_seen ? edge->to : edge->from);
        int outwards = from_seen ? 1 : -1;
        add_edge(occlusion, point_at(projected, seen), crossing, count * outwards);
        for (int side = 0; side < 2; side++) {
            uint32_t patch = side ? edge->right : edge->left;
            if (!marks[patch])
                continue;
            if (has_crossed[patch])
                add_edge(occlusion, crossing, first_crossings[patch], side ? -outwards : outwards);
            else
                first_crossings[patch] = crossing;
            has_crossed[patch] = true;
        }
    }
}

/* Adds the borders of the group's marked patches, and clears the marks. */
static void add_group_edges(weir_occlusion *occlusion, sheet_group *group) {
    const weir_occluder *occluder = group->occluder;
    const projected_vertices *projected = &occlusion->projected;
    uint8_t *marks = occlusion->marks.data + group->first_mark;
    occlusion->kernels->project(occluder, group->vertex_count, group->base, &occlusion->mesh.projection, &occlusion->projected);
    if (group->is_clipped) {
        add_clipped_edges(occlusion, group, marks);
    } else {
        const weir_border_edge *edge = weir_occluder_edges(occluder);
        for (const weir_border_edge *end = edge + group->edge_count; edge < end; edge++)
            if (marks[edge->left] != marks[edge->right])
                add_edge(occlusion, point_at(projected, edge->from), point_at(projected, edge->to),
                         marks[edge->left] - marks[edge->right]);
    }
    occlusion->edges_left -= WEIR_MIN(occlusion->edges_left, group->edge_count);
    memset(marks, 0, occluder->patch_count);
    group->is_marked = false;
}

/* Rasterising them */

static int clamp_to(double value, int low, int high) {
    return (int)(value > low ? WEIR_MIN(value, high) : low);
}

/* Changes the steps within `area` and the row above it. What lies below counts in its first row. */
static void draw_edge(cell_layers *cells, weir_footprint area, const sheet_edge *edge, int winding, double margin) {
    float ends[2][2];
    memcpy(ends, edge->ends, sizeof ends);
    bool runs_left = ends[1][0] < ends[0][0];
    double x0 = ends[runs_left][0], y0 = ends[runs_left][1], x1 = ends[!runs_left][0], y1 = ends[!runs_left][1];
    int step = runs_left ? -edge->count * winding : edge->count * winding, crossings = WEIR_MAX(step, -step);
    double slope = x1 > x0 ? (y1 - y0) / (x1 - x0) : 0;
    int end = clamp_to(x1 + (margin + 1), area.left, area.right), stride = cells->stride;
    for (int x = clamp_to(x0 - margin, area.left, area.right); x < end; x++) {
        int32_t *column = cells->steps + x;
        double centre = x + 0.5, from = centre - (0.5 + margin), to = centre + (0.5 + margin);
        if (x0 <= centre && centre < x1)
            column[clamp_to(y0 + (centre - x0) * slope + 0.5, area.bottom, area.top) * stride] += step;
        double first = from > x0 ? y0 + (from - x0) * slope : y0, last = to < x1 ? y0 + (to - x0) * slope : y1;
        column[clamp_to(WEIR_MIN(first, last) - margin, area.bottom, area.top) * stride] -= crossings;
        column[clamp_to(WEIR_MAX(first, last) + (margin + 1), area.bottom, area.top) * stride] += crossings;
    }
}

/* Cells that the slice's edges cannot touch are as the earlier slices left them. */
static void draw_slice(weir_occlusion *occlusion, weir_footprint area, int winding) {
    int reach = (int)ceilf(occlusion->margin - CELL_MARGIN);
    area = (weir_footprint){(int16_t)WEIR_MAX(area.left - reach, 0), (int16_t)WEIR_MAX(area.bottom - reach, 0),
                            (int16_t)WEIR_MIN(area.right + reach, occlusion->cells.width),
                            (int16_t)WEIR_MIN(area.top + reach, occlusion->cells.height), 0};
    WEIR_EACH (sheet_group, group, &occlusion->groups)
        if (group->is_marked)
            add_group_edges(occlusion, group);
    WEIR_EACH (const sheet_edge, edge, &occlusion->edges)
        if (edge->count)
            draw_edge(&occlusion->cells, area, edge, winding, occlusion->margin);
    occlusion->kernels->resolve(&occlusion->cells, area);
    occlusion->is_empty = false;
}

static bool make_room(weir_occlusion *occlusion, size_t patch_count) {
    size_t edges = 0, cells = 16;
    /* An edge that crosses the near plane makes up to three. */
    WEIR_EACH (const sheet_group, group, &occlusion->groups)
        edges += (size_t)group->edge_count * (group->is_clipped ? 3 : 1);
    while (cells < 2 * edges)
        cells *= 2;
    occlusion->edges.count = occlusion->edge_table.count = 0;
    if (!WEIR_RESERVE(occlusion->heap, &occlusion->order, 2 * patch_count) ||
        !WEIR_RESERVE(occlusion->heap, &occlusion->edges, edges) ||
        !WEIR_RESERVE(occlusion->heap, &occlusion->edge_table, cells))
        return false;
    occlusion->edge_table.count = cells;
    memset(occlusion->edge_table.data, 0xff, cells * sizeof *occlusion->edge_table.data);
    return true;
}

void weir_sheet_draw(weir_occlusion *occlusion, const sheet_patches *patches, int winding) {
    if (!patches->count || !make_room(occlusion, patches->count))
        return;
    weir_keyed *order = occlusion->order.data;
    float nearest = 0, farthest = HUGE_VALF;
    WEIR_EACH (const sheet_patch, patch, patches) {
        nearest = fmaxf(nearest, patch->bound.floor);
        farthest = fminf(farthest, patch->bound.floor);
    }
    /* In perspective a slice is a range of the depth's logarithm, which its bits follow. */
    float slices_per_depth = occlusion->orthographic ? 1 / (SLICE_SHARE * fmaxf(nearest - farthest, 1e-6f)) : 0;
    for (uint32_t i = 0; i < patches->count; i++) {
        float depth = patches->data[i].bound.floor;
        uint32_t slice = occlusion->orthographic ? (uint32_t)((nearest - depth) * slices_per_depth)
                                                 : (weir_float_bits(nearest) - weir_float_bits(depth)) / SLICE_BITS;
        order[i] = (weir_keyed){slice, i};
    }
    weir_sort(order, patches->count);

    weir_footprint stamped = NO_CELLS;
    for (size_t next = 0; next < patches->count && occlusion->edges_left;) {
        weir_footprint area = NO_CELLS;
        for (uint64_t slice = order[next].key; next < patches->count && order[next].key == slice; next++) {
            const sheet_patch *patch = &patches->data[order[next].value];
            if (weir_occlusion_hides_footprint(occlusion, patch->footprint))
                continue;
            sheet_group *group = &occlusion->groups.data[patch->group];
            occlusion->marks.data[group->first_mark + patch->number] = 1;
            group->is_marked = true;
            occlusion->kernels->stamp_depth(&occlusion->cells, patch->footprint, patch->bound);
            area = join_areas(area, patch->footprint);
        }
        if (area.right)
            draw_slice(occlusion, area, winding);
        stamped = join_areas(stamped, area);
    }
    occlusion->kernels->clear_sheet(&occlusion->cells, stamped);
}
