/* Divides each section into runs. Its triangles are first sorted by the axis that they face along, where that parts
 * few that share a vertex, as on a building; otherwise the device would transform those vertices again. */
#include "occlusion/runs.h"

enum {
    MOST_TRIANGLES = WEIR_GEOMETRY_BYTES / 6,
    MOST_VERTICES = WEIR_GEOMETRY_BYTES / 8,
    RUN_TRIANGLES = 96, /* at the most */
    LEAST_TRIANGLES_DIVIDED = 64,
    FACINGS = 6
};

/* Sorting may add this share to the vertices that are transformed. */
static const float MOST_VERTICES_ADDED = 0.25f;

struct weir_run_scratch {
    int4 positions[MOST_VERTICES];
    uint8_t vertex_facings[MOST_VERTICES]; /* a bit for each that it is used in */
    /* Of one section: */
    float4 normals[MOST_TRIANGLES];
    uint8_t facings[MOST_TRIANGLES];
    uint16_t order[MOST_TRIANGLES];
    uint16_t indices[3 * MOST_TRIANGLES];
};

size_t weir_run_scratch_bytes(void) {
    return sizeof(weir_run_scratch);
}

/* Facings go +X, +Z, +Y, -X, -Z, -Y, so that the three that an eye sees are mostly consecutive. */
static void find_normals(weir_run_scratch *work, const uint16_t *indices, uint32_t count) {
    for (uint32_t i = 0; i < count; i++, indices += 3) {
        /* In doubles, which are exact. */
        vec3 first = VEC3(work->positions[indices[0]]);
        float4 normal =
            float4_of(triangle_normal(first, VEC3(work->positions[indices[1]]), VEC3(work->positions[indices[2]])));
        float4 size = float4_abs(normal);
        float largest = WEIR_MAX(WEIR_MAX(size[0], size[1]), size[2]);
        static const uint8_t first_axis[8] = {0, 0, 1, 0, 2, 0, 1, 0}, places[3] = {0, 2, 1};
        uint32_t axis = first_axis[float4_bits(size == largest) & 7];
        work->normals[i] = normal * (INT8_MAX / WEIR_MAX(largest, 1));
        work->facings[i] = (uint8_t)(places[axis] + 3 * (float4_bits(normal < 0) >> axis & 1));
    }
}

static bool parts_few_vertices(weir_run_scratch *work, const weir_group *group, const uint16_t *indices,
                               uint32_t count) {
    memset(work->vertex_facings, 0, group->vertices);
    uint32_t vertices = 0, uses = 0;
    for (uint32_t corner = 0; corner < 3 * count; corner++) {
        uint8_t *facings = &work->vertex_facings[indices[corner]], bit = (uint8_t)(1 << work->facings[corner / 3]);
        vertices += !*facings;
        uses += !(*facings & bit);
        *facings |= bit;
    }
    return (float)(uses - vertices) <= MOST_VERTICES_ADDED * (float)vertices;
}

/* A counting sort, which gives where each facing ends. Unless it is to sort, all count as the last. */
static void order_triangles(weir_run_scratch *work, uint16_t *indices, uint32_t count, bool sorts,
                            uint32_t ends[FACINGS + 1]) {
    memset(ends, 0, (FACINGS + 1) * sizeof *ends);
    if (!sorts) {
        for (uint32_t i = 0; i < count; i++)
            work->order[i] = (uint16_t)i;
        ends[FACINGS - 1] = count;
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        ends[work->facings[i] + 1]++;
    for (int facing = 0; facing < FACINGS; facing++)
        ends[facing + 1] += ends[facing];
    memcpy(work->indices, indices, 3 * count * sizeof *indices);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t place = ends[work->facings[i]]++;
        work->order[place] = (uint16_t)i;
        memcpy(indices + 3 * place, work->indices + 3 * i, 3 * sizeof *indices);
    }
}

/* A triangle with no area is never drawn, so its normal does not count. */
static weir_triangle_run measure_run(const weir_run_scratch *work, const uint16_t *indices, uint32_t first,
                                     uint32_t end, int shift) {
    float4 low = float4_splat(HUGE_VALF), high = {0}, least = float4_splat(INT8_MAX), most = -least;
    for (uint32_t i = first; i < end; i++) {
        for (uint32_t corner = 3 * i; corner < 3 * i + 3; corner++) {
            low = float4_min(low, float4_of_ints(work->positions[indices[corner]]));
            high = float4_max(high, float4_of_ints(work->positions[indices[corner]]));
        }
        float4 normal = work->normals[work->order[i]];
        if (float4_bits(normal != 0)) {
            least = float4_min(least, normal);
            most = float4_max(most, normal);
        }
    }
    weir_triangle_run run = {.box = weir_section_box_of(low, high, shift), .triangles = (uint16_t)(end - first)};
    /* The test's margin covers the rounding. */
    for (int axis = 0; axis < 3; axis++) {
        run.least_normal[axis] = (int8_t)least[axis];
        run.most_normal[axis] = (int8_t)most[axis];
    }
    return run;
}

size_t weir_runs_build(const weir_bounded_page *page, void *device, const weir_section_set *sortable,
                       weir_run_scratch *work, weir_page_runs *runs) {
    uint32_t run_count = 0;
    for (uint32_t number = 0; number < page->page.group_count; number++) {
        const weir_group *group = &page->page.groups[number];
        uint16_t *indices = (uint16_t *)device + group->first_index;
        for (uint32_t i = 0; i < group->vertices; i++)
            work->positions[i] = weir_geometry_offset(device, group, i);
        for (uint32_t section = group->first_section; section < group->first_section + group->section_count;
             section++) {
            uint32_t count = page->page.sections[section].triangles, ends[FACINGS + 1];
            if (count >= LEAST_TRIANGLES_DIVIDED && run_count + count / RUN_TRIANGLES + FACINGS <= WEIR_MOST_RUNS) {
                find_normals(work, indices, count);
                order_triangles(work, indices, count,
                                sortable->has[section] && parts_few_vertices(work, group, indices, count), ends);
                for (uint32_t facing = 0, first = 0; facing < FACINGS; facing++) {
                    for (uint32_t left = (uint32_t)weir_divide_up(ends[facing] - first, RUN_TRIANGLES); left;
                         left--) {
                        uint32_t end = first + (ends[facing] - first) / left;
                        runs->runs[run_count++] = measure_run(work, indices, first, end, page->shifts[number]);
                        first = end;
                    }
                }
            }
            runs->ends[section] = (uint8_t)run_count;
            indices += 3 * count;
        }
    }
    return sizeof *runs + run_count * sizeof *runs->runs;
}
