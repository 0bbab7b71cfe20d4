#include "base/vector.h"

#include <weir/grid.h>

typedef struct extent {
    uint32_t first[3], last[3];
} extent;

static bool is_divided(const weir_grid_desc *grid, int axis) {
    return grid->cells[axis] > 1;
}

static double distance_to_cell(const weir_grid_desc *grid, const uint32_t cell[3], vec3 from) {
    double gaps[3] = {0};
    for (int axis = 0; axis < 3; axis++) {
        double centre = grid->origin[axis] + (cell[axis] + 0.5) * grid->cell_size[axis];
        gaps[axis] =
            is_divided(grid, axis) ? fmax(fabs(vec3_axis(from, axis) - centre) - grid->cell_size[axis] / 2, 0) : 0;
    }
    return vec3_length(VEC3(gaps));
}

static extent cells_near(const weir_grid_desc *grid, box3 path, double reach) {
    extent near = {0};
    for (int axis = 0; axis < 3; axis++) {
        if (!is_divided(grid, axis))
            continue;
        double first = (vec3_axis(path.low, axis) - reach - grid->origin[axis]) / grid->cell_size[axis];
        double last = (vec3_axis(path.high, axis) + reach - grid->origin[axis]) / grid->cell_size[axis];
        near.first[axis] = (uint32_t)WEIR_CLAMP(first - 1, 0, grid->cells[axis] - 1.0);
        near.last[axis] = (uint32_t)WEIR_CLAMP(last, 0, grid->cells[axis] - 1.0);
    }
    return near;
}

static weir_status want_round(weir_residency *residency, const weir_grid_desc *grid, const weir_grid_viewer *viewer,
                              double cell_size, weir_error *error) {
    vec3 now = VEC3(viewer->position), soon = vec3_add(now, VEC3(viewer->heading));
    if (!vec3_finite(soon))
        return WEIR_FAIL(error, WEIR_INVALID, "a viewer's position and heading must be finite");
    double reach = grid->radius + grid->lead;
    extent near = cells_near(grid, box3_add((box3){now, now}, soon), reach);
    for (uint32_t z = near.first[2]; z <= near.last[2]; z++) {
        for (uint32_t y = near.first[1]; y <= near.last[1]; y++) {
            for (uint32_t x = near.first[0]; x <= near.last[0]; x++) {
                uint32_t cell[3] = {x, y, z};
                double distance = distance_to_cell(grid, cell, now),
                       nearness = (grid->radius + cell_size) / (distance + cell_size);
                weir_want want = {x + WEIR_MAX(grid->cells[0], 1u) * (y + WEIR_MAX(grid->cells[1], 1u) * z),
                                  (float)(nearness * nearness) * grid->gain * WEIR_OR(viewer->weight, 1.0f),
                                  distance > grid->radius};
                if (!want.ahead || distance_to_cell(grid, cell, soon) <= reach)
                    WEIR_TRY(weir_residency_want(residency, grid->source, &want, 1, error));
            }
        }
    }
    return WEIR_OK;
}

weir_status weir_grid_want(weir_residency *residency, const weir_grid_desc *desc, const weir_grid_viewer *viewers,
                           size_t viewer_count, weir_error *error) {
    weir_grid_desc grid = *desc;
    double cell_size = 0, cells = 1;
    bool sound =
        vec3_finite(VEC3(grid.origin)) && grid.radius >= 0 && grid.lead >= 0 && isfinite(grid.radius + grid.lead);
    for (int axis = 0; axis < 3; axis++) {
        if (is_divided(&grid, axis)) {
            sound &= grid.cell_size[axis] > 0 && isfinite(grid.cell_size[axis]);
            cell_size = fmax(cell_size, grid.cell_size[axis]);
            cells *= grid.cells[axis];
        }
    }
    if (!sound || cells < 2 || cells > UINT32_MAX)
        return WEIR_FAIL(error, WEIR_INVALID,
                         "a grid needs from 2 to %u cells of a positive size, and finite distances", UINT32_MAX);
    grid.lead = WEIR_OR(grid.lead, cell_size);
    grid.gain = WEIR_OR(grid.gain, 65536.0f);
    for (size_t i = 0; i < viewer_count; i++)
        WEIR_TRY(want_round(residency, &grid, &viewers[i], cell_size, error));
    return WEIR_OK;
}
