/* After Eberly, "Triangulation by Ear Clipping", 2002: taken from right to left, each hole's rightmost corner can
 * see a corner of what has been joined so far. */
#include "bake/assimp/holes.h"

#include <stdlib.h>

typedef struct hole {
    size_t first, count, rightmost;
    double x; /* of that corner */
} hole;

/* Positive for a turn to the left. */
static double turn(vec3 a, vec3 b, vec3 c) {
    return triangle_normal(a, b, c).z;
}

static vec3 ring_normal(const vec3 *points, size_t count) {
    vec3 sum = {0, 0, 0};
    for (size_t i = 2; i < count; i++)
        sum = vec3_add(sum, triangle_normal(points[0], points[i - 1], points[i]));
    return sum;
}

/* Into the outline's plane, in which that runs anticlockwise. */
static void flatten(const vec3 *points, size_t outline, size_t count, vec3 *flat) {
    vec3 normal = vec3_unit(ring_normal(points, outline));
    vec3 x = vec3_unit(vec3_cross(fabs(normal.y) < 0.9 ? (vec3){0, 1, 0} : (vec3){0, 0, 1}, normal));
    for (size_t i = 0; i < count; i++) {
        vec3 offset = vec3_sub(points[i], points[0]);
        flat[i] = (vec3){vec3_dot(offset, x), vec3_dot(offset, vec3_cross(normal, x)), 0};
    }
}

/* Whether the line from the ring's corner to `target` starts inward and crosses no edge. */
static bool can_see(const vec3 *flat, const size_t *ring, size_t count, size_t corner, vec3 target) {
    vec3 before = flat[ring[(corner + count - 1) % count]], at = flat[ring[corner]];
    vec3 after = flat[ring[(corner + 1) % count]];
    bool left_of_last = turn(before, at, target) > 0, left_of_next = turn(at, after, target) > 0;
    if (turn(before, at, after) >= 0 ? !(left_of_last && left_of_next) : !(left_of_last || left_of_next))
        return false;
    for (size_t i = 0; i < count; i++) {
        vec3 a = flat[ring[i]], b = flat[ring[(i + 1) % count]];
        if (turn(at, target, a) * turn(at, target, b) < 0 && turn(a, b, at) * turn(a, b, target) < 0)
            return false;
    }
    return true;
}

/* Gives the ring's new count. */
static size_t join_hole(const vec3 *flat, hole joined, size_t *ring, size_t count) {
    vec3 target = flat[joined.first + joined.rightmost];
    size_t best = 0;
    double nearest = INFINITY;
    for (size_t corner = 0; corner < count; corner++) {
        double distance = vec3_distance(flat[ring[corner]], target);
        if (distance < nearest && flat[ring[corner]].x >= target.x && can_see(flat, ring, count, corner, target)) {
            best = corner;
            nearest = distance;
        }
    }
    size_t step = ring_normal(flat + joined.first, joined.count).z > 0 ? joined.count - 1 : 1;
    memmove(ring + best + joined.count + 2, ring + best, (count - best) * sizeof *ring);
    for (size_t i = 0; i <= joined.count; i++)
        ring[best + 1 + i] = joined.first + (joined.rightmost + i * step) % joined.count;
    return count + joined.count + 2;
}

static int compare_holes(const void *a, const void *b) {
    const hole *first = a, *second = b;
    if (first->x != second->x)
        return first->x < second->x ? 1 : -1;
    return (first->first > second->first) - (first->first < second->first);
}

size_t *weir_bridge_holes(const vec3 *points, const size_t *ends, size_t rings, weir_scope *scope, size_t *count) {
    size_t *ring = WEIR_NEW(scope, size_t, ends[rings - 1] + 2 * rings);
    vec3 *flat = WEIR_NEW(scope, vec3, ends[rings - 1]);
    hole *holes = WEIR_NEW(scope, hole, rings);
    if (scope->failed)
        return NULL;
    flatten(points, ends[0], ends[rings - 1], flat);
    for (*count = 0; *count < ends[0]; ++*count)
        ring[*count] = *count;
    for (size_t h = 0; h + 1 < rings; h++) {
        holes[h] = (hole){ends[h], ends[h + 1] - ends[h], 0, -INFINITY};
        for (size_t i = 0; i < holes[h].count; i++)
            if (flat[ends[h] + i].x > holes[h].x)
                holes[h] = (hole){ends[h], holes[h].count, i, flat[ends[h] + i].x};
    }
    qsort(holes, rings - 1, sizeof *holes, compare_holes);
    for (size_t h = 0; h + 1 < rings; h++)
        if (*count >= 3 && holes[h].count >= 3)
            *count = join_hole(flat, holes[h], ring, *count);
    return ring;
}
