/* Finds whether an atlas's gutters already continue its charts, as those of most scans do. Its finer mip levels
 * then need no dilation. That matters to a compact texture, as a level that is not the plain mean of the one below
 * costs bits twice: for what differs, and for undoing that in the prediction. */
#include "bake/tile/recipe.h"

/* A texel of level 2 and its neighbour reach about this far beyond a chart. */
enum { PADDED_LEVELS = 2, REACH = 6 };
enum { STRIP_ROWS = 16, ENOUGH_EDGES = 1 << 14, LEAST_EDGES = 256, REMEMBERED_GUTTERS = 37 };

/* Sums of squared differences between the texels at charts' edges, and those at that distance to either side. */
typedef struct edge_contrast {
    uint64_t outward, inward, edges;
    uint64_t shuffled; /* as `outward`, but to a gutter elsewhere */
    uint32_t gutters[REMEMBERED_GUTTERS];
} edge_contrast;

static bool is_covered(const _Atomic uint64_t *row, int64_t x) {
    return atomic_load_explicit(row + x / 64, memory_order_relaxed) >> x % 64 & 1;
}

static uint64_t squared_difference(uint32_t a, uint32_t b) {
    int32_t sum = 0;
    for (int shift = 0; shift < 32; shift += 8) {
        int32_t difference = (int32_t)(a >> shift & 255) - (int32_t)(b >> shift & 255);
        sum += difference * difference;
    }
    return (uint64_t)sum;
}

static void measure_row(const uint32_t *texels, const _Atomic uint64_t *covered, int64_t width,
                        edge_contrast *sums) {
    for (int64_t x = 2 * REACH; x + 1 + 2 * REACH < width; x++) {
        bool ends = is_covered(covered, x);
        if (ends == is_covered(covered, x + 1))
            continue;
        int64_t edge = ends ? x : x + 1, out = ends ? REACH : -REACH;
        /* The middle of a narrow gutter belongs to neither chart. */
        bool is_clear = true;
        for (int64_t step = 1; step <= 2 * REACH && is_clear; step++)
            is_clear = !is_covered(covered, ends ? edge + step : edge - step);
        if (!is_clear || !is_covered(covered, edge - out))
            continue;
        sums->outward += squared_difference(texels[edge], texels[edge + out]);
        sums->inward += squared_difference(texels[edge], texels[edge - out]);
        uint32_t *elsewhere = &sums->gutters[sums->edges % REMEMBERED_GUTTERS];
        sums->shuffled +=
            squared_difference(texels[edge], sums->edges++ < REMEMBERED_GUTTERS ? texels[edge + out] : *elsewhere);
        *elsewhere = texels[edge + out];
    }
}

weir_status weir_recipe_find_padding(weir_recipe *recipe, weir_error *error) {
    enum { UNSEEN_SQUARES = 3 * 16 };
    uint32_t width = recipe->facts.width, height = recipe->facts.height;
    if (!recipe->covered || recipe->facts.sparse)
        return WEIR_OK;
    weir_decoder decoder = {0};
    edge_contrast sums = {0};
    uint32_t *strip = weir_resize(recipe->reading.heap, NULL, (size_t)STRIP_ROWS * width, sizeof *strip);
    weir_status status = strip ? weir_recipe_open(recipe, &decoder, error) : WEIR_OUT_OF_MEMORY(error);
    for (uint32_t y = 0; status == WEIR_OK && y < height && sums.edges < ENOUGH_EDGES; y += STRIP_ROWS) {
        weir_rows rows = {y, WEIR_MIN(height - y, STRIP_ROWS), strip, width, NULL};
        status = weir_error_name(error, weir_decoder_read(&decoder, rows, error), recipe->reading.image.label);
        for (uint32_t row = 0; status == WEIR_OK && row < rows.count; row += 2)
            measure_row(strip + (size_t)row * width, weir_uv_coverage_row(recipe, y + row), width, &sums);
    }
    weir_decoder_close(&decoder);
    weir_free(recipe->reading.heap, strip);
    /* A gutter of one colour is as like any chart as it is like the one beside it. */
    uint64_t allowed =
        WEIR_CLAMP(2 * sums.inward, sums.shuffled / 4, sums.shuffled * 7 / 8) + UNSEEN_SQUARES * sums.edges;
    if (sums.edges >= LEAST_EDGES && sums.outward <= allowed)
        recipe->padded_levels = PADDED_LEVELS;
    return status;
}
