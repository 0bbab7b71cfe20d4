/* Halves a group. meshoptimizer keeps seams, which stalls it on meshes of many charts; then the seams are welded,
 * and where even that fails, vertices are merged by grid cell. Whatever that costs is measured and counts as error.
 */
#include "bake/cluster/cluster.h"

#include <float.h>
#include <meshoptimizer.h>

typedef struct workspace {
    surface source;
    /* What the simplifier sees: */
    float positions[GROUP_VERTICES * 3][3];
    uint32_t indices[GROUP_TRIANGLES * 3], original[GROUP_VERTICES];

    uint32_t chart[GROUP_VERTICES], merged[GROUP_VERTICES];
    weir_map map;
    simplified other;
} workspace;

static uint32_t prepare(workspace *w, const grid_mesh *mesh, const bool *shared_places) {
    surface *s = &w->source;
    const patch *own = s->source;
    for (uint32_t i = 0; i < own->vertex_count; i++) {
        uint32_t place = mesh->places[own->numbers[i]], first = weir_map_add(&w->map, place, i);
        vec3_store_float(vec3_sub(VEC3(own->vertices[i].position), own->bounds.low), s->positions[i]);
        s->locked[i] = shared_places && shared_places[place];
        s->first_here[i] = first;
        s->next_here[i] = first == i ? WEIR_NONE : s->next_here[first];
        if (first != i)
            s->next_here[first] = i;
    }
    return (uint32_t)w->map.count;
}

/* meshoptimizer never moves a position that three vertices share, so two unused copies lock one. */
static void run_simplifier(workspace *w, bool welded, simplified *result) {
    const surface *s = &w->source;
    const patch *own = s->source;
    uint32_t count = 0;
    for (uint32_t i = 0; i < own->vertex_count; i++) {
        if (welded && s->first_here[i] != i)
            continue;
        w->merged[i] = count;
        w->original[count] = i;
        memcpy(w->positions[count++], s->positions[i], sizeof s->positions[i]);
    }
    for (uint32_t i = 0; i < own->vertex_count; i++)
        for (int copy = 0; copy < 2 && s->locked[i] && s->first_here[i] == i; copy++)
            memcpy(w->positions[count++], s->positions[i], sizeof s->positions[i]);
    size_t corners = (size_t)own->triangle_count * 3;
    for (size_t i = 0; i < corners; i++)
        w->indices[i] = w->merged[welded ? s->first_here[own->indices[i]] : own->indices[i]];
    corners = meshopt_simplify(result->indices, w->indices, corners, w->positions[0], count, sizeof w->positions[0],
                               (size_t)(own->triangle_count / 2) * 3, FLT_MAX, 0, &result->error);
    for (size_t i = 0; i < corners; i++)
        result->indices[i] = w->original[result->indices[i]];
    result->triangle_count = (uint32_t)(corners / 3);
    result->error *= (float)vec3_largest(box3_size(own->bounds));
}

/* Each unlocked place moves to the first in its cell. Cells grow until few enough triangles are left. */
static void merge_by_cell(workspace *w, uint32_t enough, simplified *result) {
    const surface *s = &w->source;
    const patch *own = s->source;
    for (int cells = 64; cells && result->triangle_count > enough; cells = cells * 3 / 4) {
        double scale = cells / (vec3_largest(box3_size(own->bounds)) + 1);
        weir_map_clear(&w->map);
        for (uint32_t i = 0; i < own->vertex_count; i++) {
            vec3 cell = vec3_scale(VEC3(s->positions[i]), scale);
            uint64_t key = (uint64_t)cell.x << 16 | (uint64_t)cell.y << 8 | (uint64_t)cell.z;
            w->merged[i] = s->locked[i] ? s->first_here[i] : weir_map_add(&w->map, key, s->first_here[i]);
        }
        result->triangle_count = 0;
        result->error = 0;
        for (const uint32_t *corners = own->indices; corners < own->indices + own->triangle_count * 3;
             corners += 3) {
            uint32_t moved[3] = {w->merged[corners[0]], w->merged[corners[1]], w->merged[corners[2]]};
            if (moved[0] != moved[1] && moved[1] != moved[2] && moved[2] != moved[0])
                memcpy(result->indices + 3 * result->triangle_count++, moved, sizeof moved);
        }
    }
}

static uint32_t chart_of(uint32_t *chart, uint32_t vertex) {
    while (chart[vertex] != vertex)
        vertex = chart[vertex] = chart[chart[vertex]];
    return vertex;
}

static void find_charts(workspace *w) {
    const patch *own = w->source.source;
    for (uint32_t i = 0; i < own->vertex_count; i++)
        w->chart[i] = i;
    for (uint32_t i = 0; i < own->triangle_count * 3; i++) {
        uint32_t first = chart_of(w->chart, own->indices[i - i % 3]);
        w->chart[chart_of(w->chart, own->indices[i])] = first;
    }
    for (uint32_t i = 0; i < own->vertex_count; i++)
        w->chart[i] = chart_of(w->chart, i);
}

/* For each corner, of the vertices at its place: one whose chart reaches the other corners, and faces the same way.
 */
static void choose_attributes(const workspace *w, uint32_t corners[3]) {
    enum { MOST_CHOICES = 8 };
    const surface *s = &w->source;
    uint32_t places[3] = {corners[0], corners[1], corners[2]};
    vec3 facing = vec3_unit(triangle_normal(VEC3(s->positions[places[0]]), VEC3(s->positions[places[1]]),
                                            VEC3(s->positions[places[2]])));
    for (int c = 0; c < 3; c++) {
        double best = -HUGE_VAL;
        for (uint32_t choice = places[c], tried = 0;
             s->next_here[places[c]] != WEIR_NONE && choice != WEIR_NONE && tried < MOST_CHOICES;
             choice = s->next_here[choice], tried++) {
            double score = vec3_dot(facing, weir_normal_unpack(s->source->vertices[choice].attributes.normal));
            for (int other = 0; other < 3; other++) {
                bool reaches = other < c && w->chart[corners[other]] == w->chart[choice];
                for (uint32_t at = places[other], seen = 0; other > c && at != WEIR_NONE && seen < MOST_CHOICES;
                     at = s->next_here[at], seen++)
                    reaches |= w->chart[at] == w->chart[choice];
                score += reaches;
            }
            if (score > best) {
                best = score;
                corners[c] = choice;
            }
        }
    }
}

static bool finish(weir_heap *heap, workspace *w, bool welded, float least_error, simplified *result) {
    const patch *own = w->source.source;
    if (welded)
        find_charts(w);
    for (uint32_t t = 0; welded && t < result->triangle_count; t++)
        choose_attributes(w, result->indices + 3 * t);
    /* Something must be left, to link to the group. */
    if (!result->triangle_count) {
        memcpy(result->indices, own->indices, 3 * sizeof *own->indices);
        result->triangle_count = 1;
    }
    result->error = WEIR_MAX(result->error, least_error);
    return weir_measure_damage(heap, &w->source, welded, result);
}

static bool simplify(weir_heap *heap, workspace *w, uint32_t places, float least_error, simplified *result) {
    const patch *own = w->source.source;
    uint32_t enough = own->triangle_count * 3 / 4;
    run_simplifier(w, false, result);
    bool stalled = result->triangle_count > enough;
    /* With many seams, keeping them can force worse collapses than welding would. */
    if (!stalled && !finish(heap, w, false, least_error, result))
        return false;
    if (!stalled && places * 4 > own->vertex_count * 3)
        return true;
    simplified *other = &w->other;
    run_simplifier(w, true, other);
    bool progress = other->triangle_count <= enough;
    if (!progress && !stalled)
        return true;
    /* A group that is mostly border is better left to the next level's grouping. */
    uint32_t locked = 0;
    for (uint32_t i = 0; i < own->vertex_count; i++)
        locked += w->source.locked[i] && w->source.first_here[i] == i;
    if (!progress && locked * 4 < places)
        merge_by_cell(w, enough, other);
    if (stalled && other->triangle_count * 10 > result->triangle_count * 9)
        return finish(heap, w, false, least_error, result);
    if (!finish(heap, w, true, least_error, other))
        return false;
    if (stalled || other->error < result->error)
        *result = *other;
    return true;
}

weir_status weir_simplify(weir_heap *heap, const grid_mesh *mesh, const patch *source, const bool *shared_places,
                          float least_error, simplified *result, weir_error *error) {
    workspace *w = weir_resize(heap, NULL, 1, sizeof *w);
    if (!w)
        return WEIR_OUT_OF_MEMORY(error);
    w->source.source = source;
    w->source.layout = mesh->layout;
    w->map = (weir_map){0};
    bool done = weir_map_reserve(heap, &w->map, source->vertex_count) &&
                simplify(heap, w, prepare(w, mesh, shared_places), least_error, result);
    weir_free(heap, w->map.cells);
    weir_free(heap, w);
    return done ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}
