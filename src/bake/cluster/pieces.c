/* Finds the connected pieces of a group, measures them, and tells which are thin. */
#include "bake/cluster/pieces.h"

/* A piece is thin if its half width is below this many times the error. */
static const float THIN_ERRORS = 1.5f;

static void read_positions(group_coverage *coverage, const group_mesh *group) {
    const int4 origin = float4_truncate(float4_of(coverage->origin));
    for (uint32_t vertex = 0; vertex < group->vertex_count; vertex++)
        coverage->positions[group->position_of_vertex[vertex]].point =
            float4_of_ints((point_lanes(&group->points[vertex]) - origin) & (int4){-1, -1, -1, 0});
}

/* Union-find, halving the path. */
static uint32_t find_root(uint16_t *parents, uint32_t label) {
    while (parents[label] != label)
        label = parents[label] = parents[parents[label]];
    return label;
}

/* Gives each position a label, and joins the labels that meet in a triangle. In the group's order a triangle mostly
 * follows a neighbour, and takes its label, so few need to be joined. Returns how many there are. */
static uint32_t label_positions(const group_mesh *group, uint16_t *labels, uint16_t *parents) {
    memset(labels, 0xff, group->position_count * sizeof *labels); /* END_OF_LIST */
    uint32_t count = 0;
    for (uint32_t t = 0; t < group->triangle_count; t++) {
        const uint32_t *corners = group->indices + 3 * (group->order[t] / 4);
        uint16_t *at[3];
        for (int c = 0; c < 3; c++)
            at[c] = &labels[group->position_of_vertex[corners[c]]];
        uint32_t label = WEIR_MIN(*at[0], WEIR_MIN(*at[1], *at[2]));
        if (label == END_OF_LIST) {
            label = count++;
            parents[label] = (uint16_t)label;
        }
        for (int c = 0; c < 3; c++) {
            /* It is above the label, and is not END_OF_LIST. */
            if (*at[c] - label - 1 < END_OF_LIST - label - 1)
                parents[find_root(parents, *at[c])] = (uint16_t)find_root(parents, label);
            *at[c] = (uint16_t)label;
        }
    }
    return count;
}

static void find_pieces(group_coverage *coverage, const group_mesh *group) {
    uint16_t labels[GROUP_VERTICES], parents[GROUP_TRIANGLES], piece_of_label[GROUP_TRIANGLES];
    uint32_t label_count = label_positions(group, labels, parents);
    coverage->piece_count = 0;
    for (uint32_t label = 0; label < label_count; label++) {
        if (parents[label] == label) {
            piece_of_label[label] = (uint16_t)coverage->piece_count;
            coverage->pieces[coverage->piece_count++] = (piece){0};
        }
    }
    for (uint32_t label = 0; label < label_count; label++)
        piece_of_label[label] = piece_of_label[find_root(parents, label)];
    for (uint32_t vertex = 0; vertex < group->vertex_count; vertex++)
        coverage->piece_of_vertex[vertex] = piece_of_label[labels[group->position_of_vertex[vertex]]];
}

static void measure_areas(group_coverage *coverage, const group_mesh *group) {
    for (uint32_t i = 0; i < coverage->piece_count; i++) {
        coverage->pieces[i].status.area = 0;
        coverage->pieces[i].status.triangles = 0;
    }
    /* Most runs of triangles are in one piece, and are summed before it is touched. */
    for (uint32_t t = 0; t < group->triangle_count;) {
        piece *part = piece_of(coverage, group, t);
        const uint32_t first = t;
        float area = 0;
        for (; t < group->triangle_count && piece_of(coverage, group, t) == part; t++)
            area += float4_length(area_vector(coverage, group, t));
        part->status.area += area;
        part->status.triangles += t - first;
    }
}

void weir_pieces_measure(group_coverage *coverage, const group_mesh *group) {
    read_positions(coverage, group);
    measure_areas(coverage, group);
}

group_coverage *weir_coverage_create(weir_heap *heap, const group_mesh *group, const bool *on_border) {
    group_coverage *coverage = weir_resize(heap, NULL, 1, sizeof *coverage);
    if (!coverage)
        return NULL;
    coverage->on_border = on_border;
    coverage->origin = group->bounds.low;
    coverage->size = float4_of(box3_size(group->bounds));
    read_positions(coverage, group);
    find_pieces(coverage, group);
    measure_areas(coverage, group);
    for (uint32_t i = 0; i < coverage->piece_count; i++)
        coverage->pieces[i].status.owed_area = coverage->pieces[i].status.area;
    return coverage;
}

void weir_pieces_index(group_coverage *coverage, const group_mesh *group) {
    for (uint32_t i = 0; i < coverage->piece_count; i++)
        coverage->pieces[i].first_triangle = coverage->pieces[i].first_position = END_OF_LIST;
    bool listed[GROUP_VERTICES] = {false};
    for (uint32_t t = 0; t < group->triangle_count; t++) {
        piece *owner = piece_of(coverage, group, t);
        coverage->next_triangles[t] = owner->first_triangle;
        owner->first_triangle = (uint16_t)t;
        float4 vector = area_vector(coverage, group, t), normal = float4_unit(vector);
        float area = float4_length(vector);
        for (uint32_t c = 0; c < 3; c++) {
            position *at = corner_of(coverage, group, t, c);
            const position *next = corner_of(coverage, group, t, c + 1),
                           *previous = corner_of(coverage, group, t, c + 2);
            size_t number = (size_t)(at - coverage->positions);
            if (!listed[number]) {
                *at = (position){.point = at->point,
                                 .next = owner->first_position,
                                 .locked = coverage->on_border[group->position_ids[number]]};
                owner->first_position = (uint16_t)number;
                listed[number] = true;
            }
            at->normal += vector;
            at->area_gradient += float4_cross(normal, previous->point - next->point) / 2;
            at->area += area;
            /* Round a closed fan, each neighbour comes once after the position and once before it. */
            at->edge_balance += (uint32_t)(next - previous);
        }
    }
}

/* A piece's half width is its area over the rate at which that would grow if it were dilated: the radius of a pipe,
 * or half the width of a strip. Open edges and knife edges always add to that rate. Elsewhere it has the sign of
 * the curvature, so the bumps and dents of a rough surface cancel, and that surface is not thin. */
bool weir_piece_is_thin(const group_coverage *coverage, const piece *part, float error) {
    const float knife_edge = 0.5f; /* a position's normals cancel to less than this */
    float edge_rate = 0, curvature_rate = 0;
    for (uint32_t i = part->first_position; i != END_OF_LIST; i = coverage->positions[i].next) {
        const position *at = &coverage->positions[i];
        if (at->locked)
            continue;
        if (at->edge_balance || float4_length(at->normal) < knife_edge * at->area)
            edge_rate += float4_length(at->area_gradient);
        else
            curvature_rate += float4_dot(at->area_gradient, float4_unit(at->normal));
    }
    return part->status.area <= THIN_ERRORS * error * (edge_rate + fabsf(curvature_rate));
}
