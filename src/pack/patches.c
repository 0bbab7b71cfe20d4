/* Within a rank, the patches of each run are in spread order, and the runs advance together: once a tenth of the
 * rank has arrived, so has about a tenth of every run. */
#include "base/sort.h"
#include "pack/format.h"

typedef struct patch_grid {
    uint32_t width, height; /* of a whole patch, in pages */
    uint32_t across, down;  /* in patches */
} patch_grid;

static patch_grid grid_of(const weir_run *run) {
    uint32_t rows = run->count / run->across, height = rows == 1 ? 1 : WEIR_PATCH_SIDE,
             width = WEIR_PATCH_PAGES / height;
    return (patch_grid){width, height, (uint32_t)weir_divide_up(run->across, width),
                        (uint32_t)weir_divide_up(rows, height)};
}

uint32_t weir_patch_pages(const weir_catalog *catalog, weir_page_patch patch, uint32_t pages[WEIR_PATCH_PAGES]) {
    const weir_run *run = &catalog->runs[patch.run];
    patch_grid grid = grid_of(run);
    uint32_t left = patch.number % grid.across * grid.width, top = patch.number / grid.across * grid.height;
    uint32_t right = WEIR_MIN(left + grid.width, run->across),
             bottom = WEIR_MIN(top + grid.height, run->count / run->across), count = 0;
    for (uint32_t y = top; y < bottom; y++)
        for (uint32_t x = left; x < right; x++)
            pages[count++] = run->first_page + y * run->across + x;
    return count;
}

uint32_t weir_page_position(const weir_catalog *catalog, uint32_t format, uint32_t page) {
    uint32_t low = 0;
    for (uint32_t high = catalog->run_count; high - low > 1;) {
        uint32_t middle = (low + high) / 2;
        const weir_run *run = &catalog->runs[middle];
        *(run->format < format || (run->format == format && run->first_page <= page) ? &low : &high) = middle;
    }
    const weir_run *run = &catalog->runs[low];
    patch_grid grid = grid_of(run);
    uint32_t x = (page - run->first_page) % run->across, y = (page - run->first_page) / run->across;
    uint32_t width = WEIR_MIN(run->across - x / grid.width * grid.width, grid.width);
    return catalog->patch_positions[run->first_patch + y / grid.height * grid.across + x / grid.width] +
           y % grid.height * width + x % grid.width;
}

bool weir_patches_order(weir_catalog *catalog, weir_scope *scope) {
    uint32_t count = 0;
    for (weir_run *run = catalog->runs; run < catalog->runs + catalog->run_count; run++) {
        patch_grid grid = grid_of(run);
        run->first_patch = count;
        count += grid.across * grid.down;
    }
    catalog->patch_count = count;
    catalog->patches = WEIR_NEW(scope, weir_page_patch, count);
    uint32_t *positions = catalog->patch_positions = WEIR_NEW(scope, uint32_t, count);
    weir_scope scratch = {.heap = scope->heap, .failed = scope->failed};
    uint32_t *runs = WEIR_NEW(&scratch, uint32_t, catalog->run_count);
    weir_page_patch *listed = WEIR_NEW(&scratch, weir_page_patch, count);
    weir_keyed *order = WEIR_NEW(&scratch, weir_keyed, 2 * (size_t)count);
    bool allocated = !scratch.failed;
    if (allocated) {
        weir_order_tiles(catalog->run_count, 1, runs);
        for (uint32_t r = 0, at = 0; r < catalog->run_count; r++) {
            const weir_run *run = &catalog->runs[runs[r]];
            patch_grid grid = grid_of(run);
            weir_order_tiles(grid.across, grid.down, positions);
            for (uint64_t i = 0, patches = (uint64_t)grid.across * grid.down; i < patches; i++, at++) {
                listed[at] = (weir_page_patch){runs[r], positions[i]};
                order[at] = (weir_keyed){(uint64_t)run->rank << 32 | (i << 32) / patches, at};
            }
        }
        weir_sort(order, count);
        for (uint32_t i = 0, position = 0, pages[WEIR_PATCH_PAGES]; i < count; i++) {
            weir_page_patch patch = catalog->patches[i] = listed[order[i].value];
            positions[catalog->runs[patch.run].first_patch + patch.number] = position;
            position += weir_patch_pages(catalog, patch, pages);
        }
    }
    weir_scope_free(&scratch);
    return allocated;
}
