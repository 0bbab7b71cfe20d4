/* Draws sheets into the depth buffer. A sheet is the connected patches of a mesh that face one way, and only its
 * border is rasterised.
 *
 * Each edge changes the winding number of the cells above it, as in a scan-line fill, but so that a cell gets the
 * least number that any of its points may have. One whose number is positive is wholly covered.
 *
 * A sheet has one depth in each cell, the farthest. So it grows in slices from near to far, each of which is put in
 * the buffer before the next can spoil that depth. */
#include "occlusion/state.h"

/* A slice spans three quarters of an octave of depth in perspective, and otherwise this share of the mesh's. */
enum { SLICE_BITS = 3 << 21, MOST_SLICES = 16 };
static const float SLICE_SHARE = 0.26f;

/* A sheet is drawn if it should wholly cover so many cells. */
static const double LEAST_COVERED_CELLS = 2;

static const weir_footprint NO_CELLS = {INT16_MAX, INT16_MAX, 0, 0, 0};

static weir_footprint join_footprints(weir_footprint a, weir_footprint b) {
    return (weir_footprint){WEIR_MIN(a.left, b.left), WEIR_MIN(a.bottom, b.bottom), WEIR_MAX(a.right, b.right),
                            WEIR_MAX(a.top, b.top), WEIR_MAX(a.depth, b.depth)};
}

static void read_ends(const sheet_edge *edge, float ends[2][2]) {
    memcpy(ends[0], &edge->from, sizeof ends[0]);
    memcpy(ends[1], &edge->to, sizeof ends[1]);
}

static inline int clamp_to(float value, int low, int high) {
    float above = value > (float)low ? value : (float)low;
    return (int)(above < (float)high ? above : (float)high);
}

/* Changes the steps within `area` and the row above it. What lies below counts in its first row.
 *
 * A point's winding number is counted along a path up the middle of its column, and then across to it. Where an
 * edge may or may not lie on such a path to a cell, it counts only if it would lower the number. */
static inline void draw_edge(cell_layers *cells, weir_footprint area, const sheet_edge *edge, int winding,
                             float margin) {
    float ends[2][2];
    read_ends(edge, ends);
    float left = WEIR_MIN(ends[0][0], ends[1][0]), right = WEIR_MAX(ends[0][0], ends[1][0]);
    float low = WEIR_MIN(ends[0][1], ends[1][1]), high = WEIR_MAX(ends[0][1], ends[1][1]);
    int step = ends[1][0] < ends[0][0] ? -winding : winding;
    bool is_inside_to_left = (ends[1][1] > ends[0][1]) == (winding > 0), is_long = right - left > 1;
    double slope = is_long ? ((double)ends[1][1] - ends[0][1]) / ((double)ends[1][0] - ends[0][0]) : 0;
    int end = clamp_to(right + margin + 1, area.left, area.right), stride = cells->stride;
    for (int x = clamp_to(left - margin, area.left, area.right); x < end; x++) {
        float middle = (float)x + 0.5f, first = low, last = high;
        if (is_long) {
            double at_middle = ends[0][1] + ((double)middle - ends[0][0]) * slope,
                   reach = fabs(slope) * (0.5f + margin);
            first = WEIR_MAX(low, (float)(at_middle - reach));
            last = WEIR_MIN(high, (float)(at_middle + reach));
        }
        int crosses = (left <= middle) & (middle < right),
            lowers = !crosses & (is_inside_to_left == (left > middle));
        cells->steps[clamp_to(first - margin, area.bottom, area.top) * stride + x] -=
            (crosses & (step < 0)) | lowers;
        cells->steps[clamp_to(last + margin + 1, area.bottom, area.top) * stride + x] +=
            (crosses & (step > 0)) | lowers;
    }
}

/* Draws the border that the sheet has with this slice. Cells that the slice's own edges cannot touch are as the
 * earlier slices left them. */
static void draw_slice(weir_occlusion *occlusion, const sheet_patch *patches, const sheet *drawn, uint32_t slice,
                       weir_footprint area, int winding) {
    int reach = (int)ceilf(occlusion->margin - CELL_MARGIN);
    area = (weir_footprint){(int16_t)WEIR_MAX(area.left - reach, 0), (int16_t)WEIR_MAX(area.bottom - reach, 0),
                            (int16_t)WEIR_MIN(area.right + reach, occlusion->cells.width),
                            (int16_t)WEIR_MIN(area.top + reach, occlusion->cells.height), 0};
    for (uint32_t i = drawn->first_edge; i != WEIR_NONE; i = occlusion->edge_table.data[i]) {
        const sheet_edge *edge = &occlusion->edges.data[i];
        int sides = (patches[edge->left].slice <= slice) -
                    (edge->right != WEIR_NONE && patches[edge->right].slice <= slice);
        if (sides)
            draw_edge(&occlusion->cells, area, edge, sides * winding, occlusion->margin);
    }
    occlusion->kernels->resolve(&occlusion->cells, area);
    occlusion->is_empty = false;
}

static void draw_sheet(weir_occlusion *occlusion, const sheet_patch *patches, const sheet *drawn, int winding) {
    for (uint32_t slices = drawn->slices; slices; slices &= slices - 1) {
        uint32_t slice = (uint32_t)__builtin_ctz(slices);
        weir_footprint area = NO_CELLS;
        for (uint32_t i = drawn->first_patch; i != WEIR_NONE; i = patches[i].next) {
            if (patches[i].slice == slice) {
                occlusion->kernels->stamp_depth(&occlusion->cells, patches[i].footprint, patches[i].bound);
                area = join_footprints(area, patches[i].footprint);
            }
        }
        if (!weir_occlusion_hides_footprint(occlusion, area))
            draw_slice(occlusion, patches, drawn, slice, area, winding);
    }
    occlusion->kernels->clear_sheet(&occlusion->cells, drawn->footprint);
}

/* In perspective a slice is a range of the depth's logarithm, which its bits follow. */
static void assign_slices(const weir_occlusion *occlusion, sheet_patches *patches) {
    float nearest = 0, farthest = HUGE_VALF;
    WEIR_EACH (const sheet_patch, patch, patches) {
        nearest = WEIR_MAX(nearest, patch->bound.floor);
        farthest = WEIR_MIN(farthest, patch->bound.floor);
    }
    float slices_per_depth = 1 / (SLICE_SHARE * WEIR_MAX(nearest - farthest, 1e-6f));
    WEIR_EACH (sheet_patch, patch, patches) {
        float depth = patch->bound.floor;
        uint32_t slice = occlusion->orthographic ? (uint32_t)((nearest - depth) * slices_per_depth)
                                                 : (weir_float_bits(nearest) - weir_float_bits(depth)) / SLICE_BITS;
        patch->slice = (uint8_t)WEIR_MIN(slice, MOST_SLICES - 1);
        patch->sheet = (uint32_t)(patch - patches->data);
    }
}

/* Links each sheet's patches and edges into lists, and measures it. A sheet goes by the number of its first patch.
 */
static void list_sheets(weir_occlusion *occlusion, sheet_patches *patches, int winding) {
    sheet *sheets = occlusion->sheets.data;
    for (uint32_t i = 0; i < patches->count; i++) {
        sheet_patch *patch = &patches->data[i];
        sheet *owner = &sheets[patch->sheet = patches->data[patch->sheet].sheet];
        if (patch->sheet == i)
            *owner = (sheet){.footprint = NO_CELLS, .first_patch = WEIR_NONE, .first_edge = WEIR_NONE};
        owner->footprint = join_footprints(owner->footprint, patch->footprint);
        owner->slices |= 1u << patch->slice;
        patch->next = owner->first_patch;
        owner->first_patch = i;
    }
    for (uint32_t i = 0; i < occlusion->edges.count; i++) {
        const sheet_edge *edge = &occlusion->edges.data[i];
        if (edge->right != WEIR_NONE && patches->data[edge->left].slice == patches->data[edge->right].slice)
            continue;
        sheet *owner = &sheets[patches->data[edge->left].sheet];
        occlusion->edge_table.data[i] = owner->first_edge;
        owner->first_edge = i;
        if (edge->right != WEIR_NONE)
            continue;
        /* Its area by the shoelace formula, less a strip along its border. */
        float ends[2][2];
        read_ends(edge, ends);
        double across = (double)ends[1][0] - ends[0][0], up = (double)ends[1][1] - ends[0][1];
        owner->covered_cells += winding * (ends[0][0] + across / 2) * up - (fabs(across) + fabs(up)) / 8;
    }
}

void weir_sheets_draw(weir_occlusion *occlusion, sheet_patches *patches, int winding) {
    assign_slices(occlusion, patches);
    if (!patches->count || !weir_borders_gather(occlusion, patches) ||
        !WEIR_RESERVE(occlusion->heap, &occlusion->edge_table, occlusion->edges.count) ||
        !WEIR_RESERVE(occlusion->heap, &occlusion->sheets, patches->count) ||
        !WEIR_RESERVE(occlusion->heap, &occlusion->order, 2 * patches->count))
        return;
    list_sheets(occlusion, patches, winding);
    size_t count = 0;
    for (uint32_t i = 0; i < patches->count; i++) {
        const sheet *listed = &occlusion->sheets.data[i];
        if (patches->data[i].sheet == i && listed->covered_cells >= LEAST_COVERED_CELLS)
            occlusion->order.data[count++] = (weir_keyed){~weir_float_bits((float)listed->covered_cells) >> 23, i};
    }
    weir_sort(occlusion->order.data, count);
    /* The largest first, so that a ledge on a wall is passed over. */
    for (size_t i = 0; i < count; i++) {
        const sheet *next = &occlusion->sheets.data[occlusion->order.data[i].value];
        weir_footprint behind = next->footprint;
        behind.depth *= occlusion->orthographic ? 1 : LEAST_DEPTH_GAINED;
        if (!weir_occlusion_hides_footprint(occlusion, behind))
            draw_sheet(occlusion, patches->data, next, winding);
    }
}
