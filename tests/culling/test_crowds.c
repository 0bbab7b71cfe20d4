/* With default settings, a crowd that is baked as one scene leaves out nothing wider than two pixels, and
 * its lists of ports suit occlusion culling. */
#include "stream/open_pack.h"
#include "support/placing.h"
#include "support/shapes.h"
#include "support/world.h"

static weir_error error;

static test_mesh make_cube(void) {
    test_mesh cube = mesh_for_quads(6, 0);
    mesh_add_box(&cube, NULL, (vec3){-0.5, -0.5, -0.5}, (vec3){0.5, 0.5, 0.5});
    return cube;
}

static const char *bake_crowd(const char *name, test_mesh mesh, const char *nodes) {
    return bake(write_model(name, &(test_model){.meshes = &mesh, .mesh_count = 1, .nodes = nodes}), NULL);
}

/* Heaps of pebbles in the plane Z = 0, each with a boulder that is about as wide as the heap. There are enough to
 * be thinned out. Below them is a row of slabs. All are instances of one cube. */
enum { HEAPS_ACROSS = 40, HEAPS = HEAPS_ACROSS * HEAPS_ACROSS, HEAP_STONES = 14, HEAP_PITCH = 4 };
enum { SLABS = 8 };
static const double BOULDER_WIDTH = 1.9, PEBBLE_WIDTH = 0.6, SLAB_WIDTH = 20;

static bool is_boulder(uint32_t stone) {
    return stone < HEAPS * HEAP_STONES && stone % HEAP_STONES == HEAP_STONES / 2;
}

static const char *heaps_pack(void) {
    static const char *pack;
    if (pack)
        return pack;
    char *json;
    size_t json_size;
    FILE *nodes = open_memstream(&json, &json_size);
    for (uint32_t i = 0; i < HEAPS * HEAP_STONES; i++) {
        uint32_t heap = i / HEAP_STONES, row = heap / HEAPS_ACROSS;
        vec3 at = {heap % HEAPS_ACROSS * HEAP_PITCH, row * HEAP_PITCH, 0};
        if (!is_boulder(i))
            at = vec3_add(at, (vec3){0.7 * cos(i), 0.7 * sin(i), -1.2});
        node_write(nodes, transform_scale_and_move(is_boulder(i) ? BOULDER_WIDTH : PEBBLE_WIDTH, at),
                   i ? "\"mesh\": 0" : "\"mesh\": 0, \"name\": \"first\"");
    }
    for (int i = 0; i < SLABS; i++)
        node_write(nodes,
                   place_scaled((vec3){SLAB_WIDTH, SLAB_WIDTH, 1}, 0, (vec3){i * SLAB_WIDTH, -SLAB_WIDTH, 60}),
                   "\"mesh\": 0");
    fclose(nodes);
    pack = bake_crowd("heaps", make_cube(), json);
    free(json);
    return pack;
}

typedef struct heaps {
    world *world;
    weir_pack pack;
    uint32_t first_node;
} heaps;

static heaps open_heaps(void) {
    world *w = world_create(32 << 20, (weir_stream_desc){0});
    weir_asset first;
    assert_ok(weir_pack_find_asset(w->stream, world_open(w, heaps_pack()), "first", &first, &error));
    world_place(w, first.pack, NULL, place_turned(0, (vec3){0, 0, 0}), 0);
    return (heaps){w, first.pack, first.node};
}

/* Of all the heaps, straight on. */
static weir_view view_heaps(double boulder_pixels) {
    const double side = (HEAPS_ACROSS + 1) * HEAP_PITCH, middle = (HEAPS_ACROSS - 1) * HEAP_PITCH / 2.0;
    uint32_t pixels = (uint32_t)ceil(side / BOULDER_WIDTH * boulder_pixels);
    return (weir_view){.eye = {middle, middle, 20},
                       .target = {middle, middle, 0},
                       .width = pixels,
                       .height = pixels,
                       .ortho_height = side};
}

static uint32_t count_boulders(heaps scene, double boulder_pixels) {
    world *w = scene.world;
    weir_view view = view_heaps(boulder_pixels);
    world_settle(w, &view, 1);
    uint32_t count = 0;
    for (uint32_t i = 0; i < w->commands.lists->placement_count; i++)
        count += is_boulder(w->commands.lists->placements[i].node - scene.first_node);
    return count;
}

TEST(no_neighbour_stands_for_a_part_that_is_over_two_pixels_wide) {
    heaps scene = open_heaps();
    assert_int_equal(count_boulders(scene, 0.5), 0);
    assert_int_equal(count_boulders(scene, 2.05), HEAPS);
    world_destroy(scene.world);
}

TEST(loose_parts_that_are_simplified_together_are_removed_only_under_two_pixels) {
    enum { ACROSS = 20, PITCH = 9 };
    char *json;
    size_t json_size;
    FILE *nodes = open_memstream(&json, &json_size);
    uint64_t seed = 1;
    for (uint32_t i = 0; i < ACROSS * ACROSS; i++) {
        uint32_t row = i / ACROSS;
        node_write(nodes,
                   transform_scale_and_move(0.2 + random_below(&seed, 100) / 100.0,
                                            (vec3){i % ACROSS * PITCH, 0, row * PITCH}),
                   "\"mesh\": 0");
    }
    fclose(nodes);
    const char *pack = bake_crowd("rings", mesh_torus(8, 4, 0), json);
    free(json);
    world *w = world_create(32 << 20, (weir_stream_desc){0});
    world_place(w, world_open(w, pack), NULL, place_turned(0, (vec3){0, 0, 0}), 0);
    const double middle = ACROSS * PITCH / 2.0;
    weir_view view = {.eye = {middle, 20, middle},
                      .target = {middle, 0, middle},
                      .width = 192,
                      .height = 192,
                      .ortho_height = 2.2 * middle};
    lost_parts parts = world_find_lost_parts(w, view);
    assert_true(parts.wide > 20 && parts.lost == 0);
    /* A larger error does lose them, so the search can find such a loss. */
    view.error_pixels = 5;
    assert_true(world_find_lost_parts(w, view).lost > 0);
    world_destroy(w);
}

static uint32_t size_of_list_with(const weir_open_pack *pack, uint32_t node) {
    const weir_catalog *catalog = &pack->reader.catalog;
    uint32_t port = 0, list = 0;
    while (catalog->ports[port].node != node)
        port++;
    while (weir_first_port(catalog, list + 1) <= port)
        list++;
    return weir_first_port(catalog, list + 1) - weir_first_port(catalog, list);
}

TEST(a_large_part_has_a_list_of_its_own_to_be_culled_by) {
    heaps scene = open_heaps();
    weir_open_pack *pack;
    assert_ok(weir_pack_find(scene.world->stream, scene.pack, &pack, &error));
    for (uint32_t i = 0; i < SLABS; i++)
        assert_int_equal(size_of_list_with(pack, scene.first_node + HEAPS * HEAP_STONES + i), 1);
    world_destroy(scene.world);
}

TEST(the_lists_of_a_huge_crowd_stay_small) {
    enum { ACROSS = 352, MOST_PORTS = 48 };
    char *nodes = keep((size_t)ACROSS * ACROSS, 48), *end = nodes;
    for (uint32_t i = 0; i < ACROSS * ACROSS; i++)
        end +=
            sprintf(end, "%s{\"mesh\":0,\"translation\":[%u,0,%u]}", i ? "," : "", i % ACROSS * 2, i / ACROSS * 2);
    world *w = world_create(32 << 20, (weir_stream_desc){0});
    weir_open_pack *pack;
    assert_ok(weir_pack_find(w->stream, world_open(w, bake_crowd("huge", make_cube(), nodes)), &pack, &error));
    assert_in_range(pack->reader.catalog.joins->list_count, ACROSS * ACROSS / MOST_PORTS, ACROSS * ACROSS / 16);
    world_destroy(w);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_neighbour_stands_for_a_part_that_is_over_two_pixels_wide),
        cmocka_unit_test(loose_parts_that_are_simplified_together_are_removed_only_under_two_pixels),
        cmocka_unit_test(a_large_part_has_a_list_of_its_own_to_be_culled_by),
        cmocka_unit_test(the_lists_of_a_huge_crowd_stay_small),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
