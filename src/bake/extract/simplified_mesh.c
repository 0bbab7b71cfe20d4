/* Turns a draw list into one mesh on one lattice, where the vertices that neighbours share are equal. */
#include "bake/extract/simplified.h"
#include "base/sort.h"

#include <float.h>
#include <meshoptimizer.h>

/* From a mesh's lattice to the job's. */
typedef struct placing {
    weir_transform points, normals;
    bool is_mirrored;
} placing;

static placing place(const simplification *state, const weir_draw_list *list, const weir_placement *placement) {
    const weir_lattice *lattice = &state->frame.lattice;
    placing to = {0};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            to.points.m[row][column] = (placement->to_view_origin[row][column] +
                                        (column == 3 ? list->eye[row] - lattice->origin[row] : 0)) /
                                       lattice->step;
    to.is_mirrored = transform_determinant(&to.points) < 0;
    /* The cofactors. */
    for (int row = 0; row < 3; row++)
        vec3_store(vec3_scale(vec3_cross(VEC3(to.points.m[(row + 1) % 3]), VEC3(to.points.m[(row + 2) % 3])),
                              to.is_mirrored ? -1 : 1),
                   to.normals.m[row]);
    return to;
}

/* A vertex that may lie off the lattice, until it has been cropped. */
typedef struct loose_vertex {
    vec3 position;
    simplified_vertex rest;
} loose_vertex;

static loose_vertex place_vertex(const placing *to, weir_page_vertex from, uint32_t material) {
    vec3_store_float(vec3_unit(transform_direction(&to->normals, VEC3(from.normal))), from.normal);
    vec3_store_float(vec3_unit(transform_direction(&to->points, VEC3(from.tangent))), from.tangent);
    from.tangent[3] = to->is_mirrored ? 0 - from.tangent[3] : from.tangent[3];
    /* An item's base may be negative. */
    const vec3 position = {(int32_t)from.position[0], (int32_t)from.position[1], (int32_t)from.position[2]};
    return (loose_vertex){transform_point(&to->points, position), {from, material}};
}

static loose_vertex mix_vertices(loose_vertex a, const loose_vertex *b, double share) {
    weir_page_vertex *to = &a.rest.at;
    const weir_page_vertex *other = &b->rest.at;
    a.position = vec3_add_scaled(a.position, vec3_sub(b->position, a.position), share);
    vec3_store_float(
        vec3_unit(vec3_add_scaled(vec3_scale(VEC3(to->normal), 1 - share), VEC3(other->normal), share)),
        to->normal);
    for (int i = 0; i < 4; i++) {
        to->uv[i / 2][i % 2] += (float)share * (other->uv[i / 2][i % 2] - to->uv[i / 2][i % 2]);
        uint32_t from = to->color >> 8 * i & 255,
                 mixed = (uint32_t)lrint(from + share * ((double)(other->color >> 8 * i & 255) - from));
        to->color ^= (from ^ mixed) << 8 * i;
    }
    return a;
}

/* Room has been reserved. */
static uint32_t add_vertex(simplification *state, loose_vertex vertex) {
    for (int axis = 0; axis < 3; axis++) {
        double steps = rint(vec3_axis(vertex.position, axis));
        vertex.rest.at.position[axis] = steps > 0 ? (uint32_t)WEIR_MIN(steps, state->frame.lattice.size[axis]) : 0;
    }
    state->vertices.data[state->vertices.count] = vertex.rest;
    return (uint32_t)state->vertices.count++;
}

static bool is_same_place(const simplification *state, uint32_t a, uint32_t b) {
    return memcmp(state->vertices.data[a].at.position, state->vertices.data[b].at.position, 3 * sizeof(uint32_t)) ==
           0;
}

static void add_triangle(simplification *state, uint32_t a, uint32_t b, uint32_t c) {
    if (is_same_place(state, a, b) || is_same_place(state, b, c) || is_same_place(state, c, a))
        return;
    memcpy(state->indices.data + state->indices.count, (uint32_t[]){a, b, c}, 3 * sizeof a);
    state->indices.count += 3;
}

enum { MOST_CROPPED_CORNERS = 9 };

/* Sutherland and Hodgman's. An edge is always cut from its inner end, so both of its triangles get the same point.
 */
static void add_cropped(simplification *state, loose_vertex *corners, box3 box) {
    size_t count = 3;
    for (int side = 0; side < 6 && count; side++) {
        loose_vertex kept[MOST_CROPPED_CORNERS + 1];
        size_t kept_count = 0;
        const double at = vec3_axis(side < 3 ? box.low : box.high, side % 3), sign = side < 3 ? 1 : -1;
        for (size_t i = 0; i < count && kept_count < MOST_CROPPED_CORNERS; i++) {
            const loose_vertex *a = &corners[i], *b = &corners[(i + 1) % count];
            double from = sign * (vec3_axis(a->position, side % 3) - at),
                   to = sign * (vec3_axis(b->position, side % 3) - at);
            if (from >= 0)
                kept[kept_count++] = *a;
            if (from > 0 && to < 0)
                kept[kept_count++] = mix_vertices(*a, b, from / (from - to));
            else if (from < 0 && to > 0)
                kept[kept_count++] = mix_vertices(*b, a, to / (to - from));
        }
        count = WEIR_MIN(kept_count, MOST_CROPPED_CORNERS);
        memcpy(corners, kept, count * sizeof *kept);
    }
    const uint32_t first = (uint32_t)state->vertices.count;
    for (uint32_t i = 0; i < count; i++) {
        add_vertex(state, corners[i]);
        if (i > 1)
            add_triangle(state, first, first + i - 1, first + i);
    }
}

static bool is_inside(box3 box, vec3 point) {
    return vec3_largest(vec3_sub(box.low, point)) <= 0 && vec3_largest(vec3_sub(point, box.high)) <= 0;
}

typedef struct gatherer {
    simplification *state;
    box3 box; /* on the lattice */
    /* By the vertices of the item in hand: */
    WEIR_ARRAY(uint32_t) added; /* its number in the job, or WEIR_NONE */
} gatherer;

static bool gather_item(gatherer *gather, const uint8_t *slab, const weir_draw *draw, const weir_item *item,
                        const placing *to, uint32_t material) {
    simplification *state = gather->state;
    weir_heap *heap = &state->job.heap;
    const uint16_t *indices = (const uint16_t *)slab + draw->first_index;
    const weir_group group = {{(uint32_t)item->base[0], (uint32_t)item->base[1], (uint32_t)item->base[2]},
                              .layout = (uint8_t)item->layout};
    const uint32_t *words = (const uint32_t *)slab + item->first_word;
    size_t count = 0;
    for (size_t i = 0; i < draw->index_count; i++)
        count = WEIR_MAX(count, indices[i] + (size_t)1);
    uint32_t *added = WEIR_RESERVE(heap, &gather->added, count + 1) ? gather->added.data : NULL;
    if (!added)
        return false;
    memset(added, 0xff, count * sizeof *added);
    for (const uint16_t *triangle = indices; triangle < indices + draw->index_count; triangle += 3) {
        if (!WEIR_RESERVE(heap, &state->vertices, 3 + MOST_CROPPED_CORNERS) ||
            !WEIR_RESERVE(heap, &state->indices, 3 * MOST_CROPPED_CORNERS))
            return false;
        const uint16_t order[] = {triangle[0], triangle[1 + to->is_mirrored], triangle[2 - to->is_mirrored]};
        for (int c = 0; c < 3; c++) {
            if (added[order[c]] != WEIR_NONE)
                continue;
            loose_vertex vertex = place_vertex(to, weir_geometry_vertex(words, &group, order[c]), material);
            if (!state->desc->has_box || is_inside(gather->box, vertex.position))
                added[order[c]] = add_vertex(state, vertex);
        }
        if (added[order[0]] != WEIR_NONE && added[order[1]] != WEIR_NONE && added[order[2]] != WEIR_NONE) {
            add_triangle(state, added[order[0]], added[order[1]], added[order[2]]);
            continue;
        }
        loose_vertex corners[MOST_CROPPED_CORNERS];
        for (int c = 0; c < 3; c++)
            corners[c] = place_vertex(to, weir_geometry_vertex(words, &group, order[c]), material);
        add_cropped(state, corners, gather->box);
    }
    return true;
}

bool weir_simplified_gather(simplification *state, const weir_draw_list *list, uint8_t *const *slabs,
                            const weir_material *materials) {
    const weir_lattice *lattice = &state->frame.lattice;
    gatherer gather = {
        state, .box = {vec3_scale(vec3_sub(VEC3(state->desc->low), VEC3(lattice->origin)), 1 / lattice->step),
                       vec3_scale(vec3_sub(VEC3(state->desc->high), VEC3(lattice->origin)), 1 / lattice->step)}};
    state->vertices.count = state->indices.count = 0;
    bool ok = true;
    for (const weir_batch *batch = list->batches; batch < list->batches + list->batch_count; batch++) {
        const weir_draw *draws = list->draws + batch->first_draw;
        for (const weir_draw *draw = draws; draw < draws + batch->draw_count; draw++) {
            for (uint32_t i = draw->first_item; ok && i < draw->first_item + draw->item_count; i++) {
                placing to = place(state, list, &list->placements[list->items[i].placement]);
                ok = batch->material->flags & WEIR_MATERIAL_PREVIEW ||
                     gather_item(&gather, slabs[batch->slab], draw, &list->items[i], &to,
                                 (uint32_t)(batch->material - materials));
            }
        }
    }
    weir_free(&state->job.heap, gather.added.data);
    return ok;
}

/* Trimming */

static void collapse_edges(simplification *state, const float *positions, size_t wanted) {
    state->indices.count =
        meshopt_simplify(state->indices.data, state->indices.data, state->indices.count, positions,
                         state->vertices.count, 3 * sizeof *positions, 3 * wanted, FLT_MAX, 0, NULL);
}

/* `order` has room for twice the triangles, and `kept` for their indices. */
static void keep_largest(simplification *state, const float *positions, size_t wanted, weir_keyed *order,
                         uint32_t *kept) {
    const uint32_t *indices = state->indices.data;
    for (size_t i = 0; i < state->indices.count / 3; i++) {
        const float *a = positions + 3 * (size_t)indices[3 * i], *b = positions + 3 * (size_t)indices[3 * i + 1],
                    *c = positions + 3 * (size_t)indices[3 * i + 2];
        order[i] = (weir_keyed){~weir_float_bits((float)vec3_length(triangle_normal(VEC3(a), VEC3(b), VEC3(c)))),
                                (uint32_t)i};
    }
    weir_sort(order, state->indices.count / 3);
    for (size_t i = 0; i < wanted; i++)
        memcpy(kept + 3 * i, indices + 3 * (size_t)order[i].value, 3 * sizeof *kept);
    state->indices.count = 3 * wanted;
    memcpy(state->indices.data, kept, state->indices.count * sizeof *kept);
}

/* The hierarchy ends at some hundreds of triangles. Below that, seams may have to give way, and then whole pieces.
 */
static bool remove_excess(simplification *state, weir_scope *memory) {
    const size_t wanted = state->desc->triangles;
    float *positions = WEIR_NEW(memory, float, 3 * state->vertices.count);
    if (!positions)
        return false;
    for (size_t i = 0; i < state->vertices.count; i++)
        vec3_store_float(VEC3(state->vertices.data[i].at.position), positions + 3 * i);
    collapse_edges(state, positions, wanted);
    if (state->indices.count <= 3 * wanted)
        return true;
    uint32_t *spare = WEIR_NEW(memory, uint32_t, state->indices.count);
    weir_keyed *order = WEIR_NEW(memory, weir_keyed, state->indices.count);
    if (memory->failed)
        return false;
    meshopt_generateShadowIndexBuffer(spare, state->indices.data, state->indices.count, positions,
                                      state->vertices.count, 3 * sizeof *positions, 3 * sizeof *positions);
    memcpy(state->indices.data, spare, state->indices.count * sizeof *spare);
    /* meshoptimizer takes any two vertices at one place for a seam, used or not. */
    state->vertices.count =
        meshopt_optimizeVertexFetch(state->vertices.data, state->indices.data, state->indices.count,
                                    state->vertices.data, state->vertices.count, sizeof(simplified_vertex));
    for (size_t i = 0; i < state->vertices.count; i++)
        vec3_store_float(VEC3(state->vertices.data[i].at.position), positions + 3 * i);
    collapse_edges(state, positions, wanted);
    if (state->indices.count > 3 * wanted)
        keep_largest(state, positions, wanted, order, spare);
    return true;
}

bool weir_simplified_trim(simplification *state) {
    if (state->indices.count <= 3 * state->desc->triangles)
        return true;
    weir_scope memory = {.heap = &state->job.heap};
    uint32_t *remap = WEIR_NEW(&memory, uint32_t, state->vertices.count);
    if (remap) {
        size_t count =
            meshopt_generateVertexRemap(remap, state->indices.data, state->indices.count, state->vertices.data,
                                        state->vertices.count, sizeof(simplified_vertex));
        meshopt_remapIndexBuffer(state->indices.data, state->indices.data, state->indices.count, remap);
        meshopt_remapVertexBuffer(state->vertices.data, state->vertices.data, state->vertices.count,
                                  sizeof(simplified_vertex), remap);
        state->vertices.count = count;
    }
    bool ok = remap && remove_excess(state, &memory);
    weir_scope_free(&memory);
    return ok;
}
