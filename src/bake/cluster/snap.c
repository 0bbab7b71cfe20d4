/* A level is drawn only where its error is under a pixel or so. Its vertices then need no more precision than a
 * part of that error, in space or across their textures. Rounding them so leaves low bits of zero, which a compact
 * group does not store. */
#include "bake/cluster/group_mesh.h"

/* The most that a step may be, as a share of the error. */
static const float POSITION_SHARE = 0.35f, UV_SHARE = 1;

static float power_of_two_below(float value) {
    return ldexpf(1, ilogbf(value));
}

/* By vertex, the least squared change of a UV set over the squared length of any of its triangles. */
static void measure_uv_rates(const group_mesh *group, uint32_t set, float *rates) {
    for (uint32_t vertex = 0; vertex < group->vertex_count; vertex++)
        rates[vertex] = INFINITY;
    for (const uint32_t *corners = group->indices; corners < group->indices + 3 * group->triangle_count;
         corners += 3) {
        float change = 0, length = 1;
        for (int c = 0; c < 3; c++) {
            const float *from = group->attributes[corners[c]].uv[set],
                        *to = group->attributes[corners[(c + 1) % 3]].uv[set];
            float4 edge = float4_of_ints(point_lanes(&group->points[corners[c]]) -
                                         point_lanes(&group->points[corners[(c + 1) % 3]]));
            edge[3] = 0;
            length += float4_dot(edge, edge);
            change += (to[0] - from[0]) * (to[0] - from[0]) + (to[1] - from[1]) * (to[1] - from[1]);
        }
        for (int c = 0; c < 3; c++)
            rates[corners[c]] = fminf(rates[corners[c]], change / length);
    }
}

/* Most vertices take one step, which is cheaper to say than a step for each. */
static void snap_uvs(group_mesh *group, uint32_t set, const float *errors) {
    enum { OCTAVES = 24 };
    float rates[GROUP_VERTICES];
    uint8_t bits[GROUP_VERTICES];
    uint32_t counts[OCTAVES + 1] = {0}, used = 0;
    measure_uv_rates(group, set, rates);
    for (uint32_t vertex = 0; vertex < group->vertex_count; vertex++) {
        float step = sqrtf(rates[vertex]) * errors[vertex] * UV_SHARE;
        bool is_free = step > 0 && step < INFINITY;
        bits[vertex] = (uint8_t)(is_free ? WEIR_CLAMP(-ilogbf(step), 0, OCTAVES) : OCTAVES);
        counts[bits[vertex]]++;
        used += bits[vertex] < OCTAVES;
    }
    uint32_t common = 0;
    for (uint32_t seen = counts[0]; seen * 3 < used * 2;)
        seen += counts[++common];
    for (uint32_t vertex = 0; vertex < group->vertex_count; vertex++) {
        float steps = (float)(1 << WEIR_MAX(bits[vertex], common)), *uv = group->attributes[vertex].uv[set];
        for (int axis = 0; axis < 2 && bits[vertex] < OCTAVES && fabsf(uv[axis]) < 1e9f; axis++)
            uv[axis] = rintf(uv[axis] * steps) / steps + 0.0f;
    }
}

/* `errors` is by vertex, and 0 for one that must stay. No vertex leaves the bounds. */
static void snap(group_mesh *group, box3 bounds, const float *errors) {
    const int4 low = {(int32_t)bounds.low.x, (int32_t)bounds.low.y, (int32_t)bounds.low.z};
    const int4 high = {(int32_t)bounds.high.x, (int32_t)bounds.high.y, (int32_t)bounds.high.z};
    for (uint32_t set = 0; set < 2; set++)
        if (group->layout & WEIR_VERTEX_UV0 << set)
            snap_uvs(group, set, errors);
    for (uint32_t vertex = 0; vertex < group->vertex_count; vertex++) {
        int32_t step = (int32_t)power_of_two_below(WEIR_CLAMP(errors[vertex] * POSITION_SHARE, 1, 1 << 20));
        int32_t *position = group->points[vertex].position;
        for (int axis = 0; axis < 3; axis++)
            position[axis] = WEIR_CLAMP((position[axis] + step / 2) & -step, low[axis], high[axis]);
    }
}

float weir_snap_simplified(group_mesh *group, const weir_lattice *lattice, const bool *on_border, float error) {
    float errors[GROUP_VERTICES];
    for (uint32_t vertex = 0; vertex < group->vertex_count; vertex++)
        errors[vertex] = on_border[group->points[vertex].position_id] ? 0 : error;
    snap(group, (box3){{0, 0, 0}, VEC3(lattice->size)}, errors);
    return error * POSITION_SHARE;
}

void weir_snap_copies(group_mesh *group, const bool *on_border) {
    enum { UNSEEN = WEIR_NO_LINK - 1 };
    uint8_t links[GROUP_VERTICES]; /* by position: the one link that has it */
    memset(links, UNSEEN, sizeof links);
    const uint32_t *corner = group->indices;
    for (const weir_section *section = group->sections; section < group->sections + group->section_count;
         section++) {
        for (const uint32_t *end = corner + 3 * section->triangles; corner < end; corner++) {
            uint8_t *link = &links[group->position_of_vertex[*corner]];
            *link = *link == UNSEEN || *link == section->link ? section->link : WEIR_NO_LINK;
        }
    }
    float errors[GROUP_VERTICES];
    for (uint32_t vertex = 0; vertex < group->vertex_count; vertex++) {
        uint8_t link = links[group->position_of_vertex[vertex]];
        errors[vertex] =
            link >= UNSEEN || on_border[group->points[vertex].position_id] ? 0 : group->links[link].error;
    }
    snap(group, group->bounds, errors);
}
