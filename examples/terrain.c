/* Terrain cells and a pack under one budget, with host memory for a device. A walker starts beside the pack's model
 * and leaves it behind, and the model's slabs pass to the terrain.
 *
 * Usage: terrain PACK */
#include "check.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <weir/grid.h>
#include <weir/stream.h>

enum { BUDGET = 4 << 20, CELLS = 1024, CELL_METRES = 64, POSTS = 65, CELL_BYTES = POSTS * POSTS * sizeof(float) };

static float height_at(uint32_t x, uint32_t z) {
    return 20 * sinf((float)x * 0.011f) * cosf((float)z * 0.007f);
}

/* Runs as a job. A real terrain would read a file here. */
static void load_cell(void *user, weir_load *load) {
    (void)user;
    uint32_t x = load->page % CELLS * CELL_METRES, z = load->page / CELLS * CELL_METRES;
    for (uint32_t post = 0; post < POSTS * POSTS; post++)
        ((float *)load->data)[post] = height_at(x + post % POSTS, z + post / POSTS);
    weir_load_finish(load, WEIR_OK);
}

static _Alignas(float) char device[BUDGET];

static void *address_of(const weir_layout *layout, weir_place place, uint32_t slot_bytes) {
    return device + place.slab * layout->slab_bytes + (size_t)place.slot * slot_bytes;
}

/* The terrain's commands come among the pack's, and need no code of their own. */
static void carry_out(const weir_layout *layout, const weir_commands *commands) {
    for (size_t i = 0; i < commands->slab_command_count; i++) {
        const weir_command *c = &commands->slab_commands[i];
        if (c->kind == WEIR_COMMAND_UPLOAD)
            memcpy(address_of(layout, c->place, c->slot_bytes), c->data, c->bytes);
        else if (c->kind == WEIR_COMMAND_MOVE)
            memcpy(address_of(layout, c->place, c->slot_bytes), address_of(layout, c->from, c->slot_bytes),
                   c->slot_bytes);
    }
}

int main(int argc, char **argv) {
    require(argc == 2, "Usage: terrain PACK");
    weir_layout layout = weir_layout_plan(WEIR_FETCH_ATLAS, BUDGET);
    weir_stream *stream;
    weir_bytes bytes;
    weir_pack pack;
    weir_instance model;
    weir_error error;
    CHECK(weir_stream_create(&(weir_stream_desc){.layout = layout}, &stream, &error));
    CHECK(weir_bytes_open_file(argv[1], NULL, &bytes, &error));
    CHECK(weir_stream_open(stream, &bytes, &pack, &error));
    weir_transform at = {{{1, 0, 0, 1000}, {0, 1, 0, 0}, {0, 0, 1, 1000}}};
    CHECK(weir_instance_create(stream, &(weir_instance_desc){weir_pack_scene(pack), &at, 0}, &model, &error));

    weir_residency *residency = weir_stream_residency(stream);
    weir_source_desc cells = {.page_count = CELLS * CELLS, .load = load_cell};
    weir_grid_desc grid = {.cell_size = {CELL_METRES, 1, CELL_METRES}, .cells = {CELLS, 1, CELLS}, .radius = 600};
    CHECK(weir_pool_create(residency, &(weir_pool_desc){.slot_bytes = CELL_BYTES}, &cells.pool, &error));
    CHECK(weir_source_open(residency, &cells, &grid.source, &error));

    enum { STANDING = 100, FRAMES = 400, METRES_A_FRAME = 8 };
    weir_stream_stats beside, stats;
    uint64_t peak_bytes = 0;
    uint32_t x = 1000, z = 1003, late = 0, wrong = 0;
    for (uint64_t frame = 1; frame <= FRAMES; frame++) {
        double speed = frame > STANDING ? METRES_A_FRAME : 0;
        z += (uint32_t)speed;
        weir_view view = {.eye = {x, 0, z}, .target = {1000, 0, 1000}, .width = 1920, .height = 1080};
        weir_grid_viewer walker = {.position = {x, 0, z}, .heading = {0, 0, 4 * speed}};
        weir_commands commands;
        CHECK(weir_grid_want(residency, &grid, &walker, 1, &error));
        CHECK(weir_stream_update(stream, &(weir_frame){frame, frame - 1, &view, 1}, &commands, &error));
        carry_out(&layout, &commands);

        weir_place place;
        uint32_t underfoot = x / CELL_METRES + z / CELL_METRES * CELLS;
        if (weir_residency_find(residency, grid.source, underfoot, &place) == WEIR_PAGE_RESIDENT) {
            const float *posts = address_of(&layout, place, CELL_BYTES);
            wrong += posts[z % CELL_METRES * POSTS + x % CELL_METRES] != height_at(x, z);
        } else {
            late++;
        }

        weir_stream_get_stats(stream, &stats);
        peak_bytes = stats.residency.used_bytes > peak_bytes ? stats.residency.used_bytes : peak_bytes;
        if (frame == STANDING)
            beside = stats;
        weir_stream_wait(stream); /* stands for the rest of the frame */
    }
    CHECK(weir_pack_status(stream, pack, &error));

    printf("{\"late\": %u, \"wrong\": %u, \"peak_bytes\": %" PRIu64 ", \"model_slabs_beside\": %" PRIu64
           ", \"terrain_slabs_beside\": %" PRIu64 ", \"model_slabs_away\": %" PRIu64
           ", \"terrain_slabs_away\": %" PRIu64 "}\n",
           late, wrong, peak_bytes, beside.residency.pools[WEIR_FORMAT_GEOMETRY].slabs,
           beside.residency.pools[cells.pool].slabs, stats.residency.pools[WEIR_FORMAT_GEOMETRY].slabs,
           stats.residency.pools[cells.pool].slabs);
    weir_stream_destroy(stream);
    return 0;
}
