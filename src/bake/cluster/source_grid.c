/* The smallest gaps between sorted coordinates suggest a step, and ever longer gaps refine it. A line is then
 * fitted through the coordinates against their numbers on that grid, and must pass close to nearly all of them. */
#include "bake/cluster/source_grid.h"

#include "base/sort.h"

/* With so few values, any grid might fit, and would save little. */
enum { MOST_SAMPLES = 1 << 13, LEAST_VALUES = 24, MOST_DIVISIONS = 4, REFINEMENTS = 6 };

typedef struct grid_search {
    int axes;
    uint32_t material; /* exporters give each its own grid, so only the commonest counts */
    double *values[3]; /* distinct and ascending */
    size_t counts[3];
    double tolerance; /* of one value */
} grid_search;

static double coordinate(const weir_source_mesh *source, grid_subject subject, size_t vertex, int axis) {
    return subject == GRID_OF_POSITIONS ? vec3_axis(source->positions[vertex], axis)
                                        : source->attributes[vertex].uv[subject - GRID_OF_UV0][axis];
}

static uint32_t sampled_vertex(const weir_source_mesh *source, size_t sample, size_t samples) {
    return source->indices[sample * (3 * source->triangle_count) / samples];
}

/* Boyer and Moore's vote, which finds a majority if there is one. */
static uint32_t commonest_material(const weir_source_mesh *source, size_t samples) {
    uint32_t leader = 0;
    for (size_t i = 0, lead = 0; i < samples; i++) {
        uint32_t material = source->attributes[sampled_vertex(source, i, samples)].material;
        leader = lead ? leader : material;
        lead = material == leader ? lead + 1 : lead - 1;
    }
    return leader;
}

/* Sorts by the bits of a double, which are made to rise as it does. `keys` has room for twice the samples. */
static void gather_axis(grid_search *search, const weir_source_mesh *source, grid_subject subject, int axis,
                        size_t samples, weir_keyed *keys) {
    size_t count = 0;
    for (size_t i = 0; i < samples; i++) {
        uint32_t vertex = sampled_vertex(source, i, samples);
        double value = coordinate(source, subject, vertex, axis);
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        if (isfinite(value) && source->attributes[vertex].material == search->material)
            keys[count++] = (weir_keyed){bits >> 63 ? ~bits : bits | 1ull << 63, vertex};
    }
    weir_sort(keys, count);
    double *values = search->values[axis];
    for (size_t i = 0; i < count; i++) {
        double value = coordinate(source, subject, keys[i].value, axis);
        if (!search->counts[axis] || value != values[search->counts[axis] - 1])
            values[search->counts[axis]++] = value;
    }
}

/* The mean of the gaps that are about as small as any that is common. */
static double smallest_gap(const grid_search *search, double least_step) {
    double least = INFINITY, sum = 0, count = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (int axis = 0; axis < search->axes; axis++) {
            for (size_t i = 1; i < search->counts[axis]; i++) {
                double gap = search->values[axis][i] - search->values[axis][i - 1];
                if (gap < least_step)
                    continue;
                least = fmin(least, gap);
                sum += pass && gap <= least + 4 * search->tolerance ? gap : 0;
                count += pass && gap <= least + 4 * search->tolerance;
            }
        }
    }
    return count ? sum / count : 0;
}

static double refine_step(const grid_search *search, double step) {
    for (int round = 0; round < REFINEMENTS; round++) {
        double length = 0, steps = 0, longest = 2 << 2 * round;
        for (int axis = 0; axis < search->axes; axis++) {
            for (size_t i = 1; i < search->counts[axis]; i++) {
                double gap = search->values[axis][i] - search->values[axis][i - 1], count = rint(gap / step);
                length += count <= longest ? gap : 0;
                steps += count <= longest ? count : 0;
            }
        }
        step = steps ? length / steps : step;
    }
    return step;
}

/* Least squares, with one slope and an intercept for each axis. */
static source_grid fit_grid(const grid_search *search, double step) {
    double mean_index[3] = {0}, mean_value[3] = {0}, squares = 0, products = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (int axis = 0; axis < search->axes; axis++) {
            const double *values = search->values[axis];
            double index = 0;
            for (size_t i = 0; i < search->counts[axis]; i++) {
                index += i ? rint((values[i] - values[i - 1]) / step) : 0;
                if (pass) {
                    squares += (index - mean_index[axis]) * (index - mean_index[axis]);
                    products += (index - mean_index[axis]) * (values[i] - values[0] - mean_value[axis]);
                } else {
                    mean_index[axis] += index / (double)search->counts[axis];
                    mean_value[axis] += (values[i] - values[0]) / (double)search->counts[axis];
                }
            }
        }
    }
    source_grid grid = {.step = squares > 0 ? products / squares : step};
    for (int axis = 0; axis < search->axes; axis++)
        grid.origin[axis] = search->values[axis][0] + mean_value[axis] - mean_index[axis] * grid.step;
    return grid;
}

static bool grid_fits(const grid_search *search, const source_grid *grid) {
    size_t near_enough = 0, count = 0;
    double allowed = fmin(search->tolerance * 1.1, grid->step / 4);
    for (int axis = 0; axis < search->axes; axis++) {
        for (size_t i = 0; i < search->counts[axis]; i++, count++) {
            double offset = search->values[axis][i] - grid->origin[axis];
            near_enough += fabs(offset - rint(offset / grid->step) * grid->step) <= allowed;
        }
    }
    return count >= LEAST_VALUES && near_enough * 8 >= count * 7;
}

static source_grid search_grid(grid_search *search, double rounded_to, double least_step) {
    double largest = 0;
    for (int axis = 0; axis < search->axes; axis++)
        if (search->counts[axis])
            largest = fmax(largest, fmax(-search->values[axis][0], search->values[axis][search->counts[axis] - 1]));
    /* Allows for a few roundings to a float. Where those would be half a step, the source had doubles. */
    search->tolerance = rounded_to / 2 + fmin(ldexp(largest, -21), least_step / 16);
    double gap = smallest_gap(search, least_step);
    for (int divisions = 1; divisions <= MOST_DIVISIONS && gap / divisions >= least_step; divisions++) {
        source_grid grid = fit_grid(search, refine_step(search, gap / divisions));
        if (grid.step >= least_step && grid_fits(search, &grid))
            return grid;
    }
    return (source_grid){0};
}

bool weir_source_grid_find(weir_heap *heap, const weir_source_mesh *source, grid_subject subject, double rounded_to,
                           double least_step, source_grid *grid) {
    weir_scope scratch = {.heap = heap};
    size_t samples = WEIR_MIN(3 * source->triangle_count, MOST_SAMPLES);
    grid_search search = {.axes = subject == GRID_OF_POSITIONS ? 3 : 2,
                          .material = commonest_material(source, samples)};
    weir_keyed *keys = WEIR_NEW(&scratch, weir_keyed, 2 * samples);
    for (int axis = 0; axis < search.axes; axis++)
        search.values[axis] = WEIR_NEW(&scratch, double, samples + 1);
    bool ok = !scratch.failed;
    for (int axis = 0; ok && axis < search.axes; axis++)
        gather_axis(&search, source, subject, axis, samples, keys);
    if (ok)
        *grid = search_grid(&search, rounded_to, least_step);
    weir_scope_free(&scratch);
    return ok;
}
