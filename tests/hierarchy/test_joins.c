/* Joins: tiles meet without cracks, many parts cost little, materials give way only from afar, and nodes keep their
 * identity. */
#include "base/srgb.h"
#include "pack/content.h"
#include "pack/loose.h"
#include "pack/player.h"
#include "support/program.h"
#include "support/stage.h"

#include <weir/merge.h>

static weir_error error;

/* Tiles */

enum { TILES_ACROSS = 5, TILES = TILES_ACROSS * TILES_ACROSS, TILE_CELLS = 48 };

/* A square of terrain, `across` tiles wide. One hill is so tall that its tile gets a coarser lattice than the rest.
 * Unless `rounding` is 0, positions are rounded to multiples of it, from an origin of the tile's own. */
static test_mesh terrain(uint32_t column, uint32_t row, uint32_t across, double rounding) {
    uint32_t cells = across * TILE_CELLS;
    test_mesh mesh = mesh_sheet(cells, cells, 0);
    mesh.normals = mesh.uvs = NULL;
    for (float *at = mesh.positions; at < mesh.positions + 3 * mesh.vertex_count; at += 3) {
        double x = (column * TILE_CELLS + rint((at[0] + 1.0) * cells / 2)) * 0.037;
        double y = (row * TILE_CELLS + rint((at[1] + 1.0) * cells / 2)) * 0.037;
        double hill = 2.5 * exp(-8 * ((x - 2.7) * (x - 2.7) + (y - 4.4) * (y - 4.4)));
        double exact[] = {x, y, 0.3 * sin(x * 1.1) * cos(y * 0.9) + 0.03 * sin(x * 9 + y * 7) + hill};
        double origin = rounding * (column * 0.37 + row * 0.59);
        for (int axis = 0; axis < 3; axis++)
            at[axis] =
                (float)(rounding > 0 ? rint((exact[axis] - origin) / rounding) * rounding + origin : exact[axis]);
    }
    return mesh;
}

static const char *bake_site(const char *name, double rounding, bool apart) {
    const char *inputs[TILES], *output = scratch(text("%s.weir", name));
    for (uint32_t i = 0; i < TILES; i++) {
        test_mesh tile = terrain(i % TILES_ACROSS, i / TILES_ACROSS, 1, rounding);
        inputs[i] = write_model(text("tile-%u", i), &(test_model){.meshes = &tile, .mesh_count = 1});
        if (apart)
            inputs[i] = bake(inputs[i], NULL);
    }
    if (apart)
        assert_ok(
            weir_merge(&(weir_merge_desc){.inputs = inputs, .input_count = TILES, .output = output}, NULL, &error));
    else
        assert_ok(
            weir_bake(&(weir_bake_desc){.inputs = inputs, .input_count = TILES, .output = output}, NULL, &error));
    return output;
}

/* In a view that the site fills. */
static size_t count_open_pixels(stage *shown, double height, float error_pixels) {
    stage_look(shown, 3.5, 3.45, height, 3.552, 3.552, 0);
    shown->view.error_pixels = error_pixels;
    picture image = stage_settle(shown);
    size_t open = 0;
    for (size_t i = 0; i < (size_t)image.width * image.height; i++)
        open += image.rgba[4 * i + 3] != 255;
    return open;
}

static const weir_draw_list *settle_at_width(player *p, double pixels) {
    double centre[3], width = 0;
    for (int axis = 0; axis < 3; axis++) {
        centre[axis] = (p->info.low[axis] + p->info.high[axis]) / 2;
        width = fmax(width, p->info.high[axis] - p->info.low[axis]);
    }
    p->view = (weir_view){.eye = {centre[0], centre[1], centre[2] + 2 * width},
                          .target = {centre[0], centre[1], centre[2]},
                          .width = 1000,
                          .height = 1000,
                          .ortho_height = width * 1000 / pixels};
    player_settle(p, 400);
    assert_int_equal(p->stats.state, WEIR_STREAM_SETTLED);
    return &p->commands.lists[0];
}

static player *open_player(const char *pack, uint64_t budget_bytes) {
    weir_bytes bytes = bytes_of(read_file(pack));
    player *p = player_open(&bytes, (player_desc){.budget_bytes = budget_bytes});
    player_settle(p, 400);
    assert_ok(weir_pack_status(p->stream, p->pack, &error));
    return p;
}

TEST(tiles_show_no_crack_and_cost_what_one_mesh_does) {
    const char *together = bake_site("together", 0, false);
    assert_true(same_files(together, bake_site("merged", 0, true)));
    for (uint64_t budget = 768 << 10; budget < 64 << 20; budget *= 16) {
        stage shown = stage_open(together, (weir_headless_desc){.budget_bytes = budget});
        for (int error_pixels = 1; error_pixels < 200; error_pixels *= 3)
            assert_int_equal(count_open_pixels(&shown, 5, (float)error_pixels / 2), 0);
        /* Over the corner of the hill's tile, where a step is wider than a pixel. */
        assert_int_equal(count_open_pixels(&shown, 0.4, 1), 0);
        stage_close(&shown);
    }
    test_mesh whole = terrain(0, 0, TILES_ACROSS, 0);
    player *tiles = open_player(together, 0);
    player *one = open_player(bake(write_model("one", &(test_model){.meshes = &whole, .mesh_count = 1}), NULL), 0);
    for (int pixels = 4; pixels < 100; pixels *= 3)
        assert_in_range(settle_at_width(tiles, pixels)->triangles, 1, 3 * settle_at_width(one, pixels)->triangles);
    assert_ok(player_close(tiles, &error));
    assert_ok(player_close(one, &error));
}

TEST(tiles_that_were_rounded_separately_keep_their_gaps_only_at_full_detail) {
    stage shown = stage_open(bake_site("rounded", 0.002, false), (weir_headless_desc){0});
    size_t at_full_detail = count_open_pixels(&shown, 5, 0.01f);
    assert_true(at_full_detail > 0);
    for (int error_pixels = 1; error_pixels < 100; error_pixels *= 3)
        assert_in_range(count_open_pixels(&shown, 5, (float)error_pixels), 0, at_full_detail / 4);
    stage_close(&shown);
}

TEST(tiles_that_nodes_move_and_mirror_are_welded_too) {
    test_mesh tiles[TILES];
    const char *nodes = "";
    for (uint32_t i = 0; i < TILES; i++) {
        test_mesh *tile = &tiles[i];
        *tile = terrain(i % TILES_ACROSS, i / TILES_ACROSS, 1, 0);
        float shift = 0.31f * (float)i, side = i % 3 ? 1 : -1;
        for (size_t v = 0; v < tile->vertex_count; v++)
            tile->positions[3 * v] = (tile->positions[3 * v] - shift) * side;
        for (uint32_t *corners = tile->indices; side < 0 && corners < tile->indices + 3 * tile->triangle_count;
             corners += 3)
            memcpy(corners, (uint32_t[]){corners[1], corners[0]}, 2 * sizeof *corners);
        nodes = text("%s%s{\"mesh\":%u,\"translation\":[%.9g,0,0],\"scale\":[%g,1,1]}", nodes, i ? "," : "", i,
                     shift, side);
    }
    const char *pack = bake(write_model("placed", &(test_model){tiles, TILES, .nodes = nodes}), NULL);
    stage shown = stage_open(pack, (weir_headless_desc){0});
    /* Their transforms differ, so rounding in the shader may open a stray pixel. */
    for (int error_pixels = 1; error_pixels < 100; error_pixels *= 3)
        assert_in_range(count_open_pixels(&shown, 5, (float)error_pixels), 0, 2);
    stage_close(&shown);
}

/* Assemblies */

enum { MATERIALS = 6 };

/* Rings in a square grid, one unit apart. Each is a mesh and a node of its own, named for its number. */
static const char *write_assembly(const char *name, uint32_t across) {
    size_t count = (size_t)across * across;
    test_mesh *meshes = keep(count, sizeof *meshes);
    char *nodes = keep(count, 100), *end = nodes;
    const char *materials = "";
    for (size_t i = 0; i < count; i++) {
        meshes[i] = mesh_torus(6, 4, 0.1f);
        meshes[i].material = i % MATERIALS;
        meshes[i].uvs = NULL;
        end += sprintf(end, "%s{\"name\":\"%zu\",\"mesh\":%zu,\"translation\":[%zu,%zu,0],\"scale\":[0.3,0.9,0.3]}",
                       i ? "," : "", i, i, i % across, i / across);
    }
    for (int i = 0; i < MATERIALS; i++)
        materials = text("%s%s{\"pbrMetallicRoughness\":{\"baseColorFactor\":[%g,0.5,%g,1]}}", materials,
                         i ? "," : "", i / 5.0, 1 - i / 10.0);
    return write_model(name, &(test_model){meshes, count, materials, .nodes = nodes});
}

static size_t count_flat_batches(const weir_draw_list *list) {
    size_t flat = 0;
    for (uint32_t i = 0; i < list->batch_count; i++)
        flat += (list->batches[i].material->flags & WEIR_MATERIAL_FLAT) != 0;
    return flat;
}

TEST(materials_give_way_only_to_parts_under_four_pixels_and_an_instance_can_forbid_it) {
    enum { ACROSS = 8 };
    player *p = open_player(bake(write_assembly("few", ACROSS), NULL), 0);
    assert_int_equal(p->info.materials, MATERIALS);
    const weir_draw_list *list = settle_at_width(p, 4);
    assert_true(list->item_count == 1 && count_flat_batches(list) == 1 && list->triangles <= 200);
    /* A ring is 0.84 of the grid's spacing wide. */
    assert_int_equal(count_flat_batches(settle_at_width(p, ACROSS * 4 / 0.84)), 0);
    list = settle_at_width(p, 900);
    assert_int_equal(list->placement_count, ACROSS * ACROSS);
    assert_int_equal(list->triangles, p->info.triangles);

    /* A replaced material shows at every distance. */
    weir_material red = {.name = "red"};
    assert_ok(weir_instance_replace_material(p->stream, p->scene, list->batches[0].material, &red, &error));
    list = settle_at_width(p, 4);
    assert_true(list->batch_count >= MATERIALS && count_flat_batches(list) == 0);
    assert_string_equal(list->batches[list->batch_count - 1].material->name, "red");
    assert_ok(weir_instance_replace_material(p->stream, p->scene, NULL, NULL, &error));
    assert_int_equal(count_flat_batches(settle_at_width(p, 4)), 1);

    assert_ok(weir_instance_keep_materials(p->stream, p->scene, true, &error));
    list = settle_at_width(p, 4);
    assert_true(list->batch_count >= MATERIALS && count_flat_batches(list) == 0);
    assert_ok(player_close(p, &error));
}

TEST(the_car_at_four_pixels_is_two_small_items) {
    char model[1024];
    corpus_path(model, "models/car_concept/car_concept.glb");
    player *p = open_player(bake(model, NULL), 0);
    const weir_draw_list *list = settle_at_width(p, 4);
    assert_in_range(list->item_count, 1, 2);
    assert_in_range(list->triangles, 1, 200);
    assert_ok(player_close(p, &error));
}

/* Averaged in linear light, and given in sRGB; then the pixels covered. */
static void mean_color(picture image, double color[4]) {
    memset(color, 0, 4 * sizeof *color);
    for (const uint8_t *pixel = image.rgba; pixel < image.rgba + (size_t)4 * image.width * image.height; pixel += 4)
        for (int c = 0; c < 4; c++)
            color[c] += (c < 3 ? weir_srgb_decode(pixel[c]) : 1.0) * pixel[3] / 255.0;
    for (int c = 0; c < 3; c++)
        color[c] = weir_srgb_encode((float)(color[c] / color[3]));
}

/* Each cut is drawn large, so that its coverage is measured finely. */
static void assert_looks_alike_from_afar(const char *pack) {
    stage shown = stage_open(pack, (weir_headless_desc){0});
    double expected[4], got[4];
    shown.view.error_pixels = 0.01f;
    mean_color(stage_settle(&shown), expected);
    uint64_t triangles = shown.commands.lists[0].triangles;
    for (int error_pixels = 1; error_pixels < 20; error_pixels *= 2) {
        shown.view.error_pixels = (float)error_pixels;
        mean_color(stage_settle(&shown), got);
        assert_in_range(lround(100 * got[3] / expected[3]), 85, 115);
        for (int c = 0; c < 3; c++)
            assert_true(fabs(got[c] - expected[c]) <= 6);
    }
    assert_in_range(shown.commands.lists[0].triangles, 1, triangles / 20);
    stage_close(&shown);
}

TEST(many_parts_pin_little_and_each_can_still_be_hit_or_drawn_alone) {
    enum { ACROSS = 60, FAR_PART = ACROSS * ACROSS - 7 };
    const char *pack = bake(write_assembly("many", ACROSS), NULL);
    assert_looks_alike_from_afar(pack);
    player *p = open_player(pack, 2 << 20);
    assert_in_range(p->info.pinned_pages[WEIR_FORMAT_GEOMETRY], 1, WEIR_PREVIEW_PAGES + 8);
    assert_in_range(settle_at_width(p, 20)->item_count, 1, 40);

    weir_asset part;
    weir_hit hit;
    assert_ok(weir_pack_find_asset(p->stream, p->pack, text("%d", FAR_PART), &part, &error));
    weir_ray ray = {{FAR_PART % ACROSS + 0.01, ACROSS - 0.99, 5}, {0, 0, -1}, .wait = true};
    assert_ok(weir_stream_cast_ray(p->stream, &ray, &hit, &error));
    assert_true(hit.node == part.node && !(hit.material->flags & WEIR_MATERIAL_FLAT));

    weir_instance alone;
    assert_ok(weir_instance_hide(p->stream, p->scene, true, &error));
    assert_ok(weir_instance_create(p->stream, &(weir_instance_desc){.asset = part}, &alone, &error));
    p->view = (weir_view){.eye = {0, 3, 3}, .width = 500, .height = 500};
    player_frame(p);
    assert_in_range(p->commands.lists[0].triangles, 1, 47); /* a stand-in */
    player_settle(p, 100);
    assert_int_equal(p->commands.lists[0].triangles, 48);
    assert_ok(player_close(p, &error));
}

TEST(a_node_that_is_kept_separate_is_drawn_as_itself_at_any_distance) {
    const char *names[] = {"5"};
    player *p = open_player(
        bake(write_assembly("moving", 4), &(weir_bake_desc){.separate = names, .separate_count = 1}), 0);
    weir_asset part;
    assert_ok(weir_pack_find_asset(p->stream, p->pack, "5", &part, &error));
    const weir_draw_list *list = settle_at_width(p, 3);
    assert_true(list->placement_count == 2 && list->placements[1].node == part.node);
    assert_int_equal(settle_at_width(p, 900)->triangles, p->info.triangles);
    assert_ok(player_close(p, &error));
}

TEST(marks_show_where_vertex_colours_would_stand_for_their_texture) {
    enum { SHEETS = 3 };
    test_mesh sheets[SHEETS];
    picture map = picture_generate(64, 64, 1);
    for (uint32_t i = 0; i < SHEETS; i++) {
        sheets[i] = mesh_sheet(8, 8, 0.1f);
        sheets[i].material = i;
    }
    test_model model = {sheets, SHEETS, TEXTURED_MATERIAL "," TEXTURED_MATERIAL "," TEXTURED_MATERIAL,
                        .images = &map, .image_count = 1};
    const char *pack = bake(write_model("marked", &model), NULL), *output = scratch("marked.png");
    /* With so large an error, the sheets count as under four pixels wide. */
    assert_int_equal(WEIR("render", pack, "-o", output, "--size", "32x32", "--error", "30", "--shade", "unlit",
                          "--paint", "0.5,0.5,2,1,0,1")
                         .status,
                     0);
    double color[4];
    mean_color(read_png(output), color);
    assert_true(color[0] > 240 && color[1] < 20 && color[2] > 240);
}

static const char *bake_crowd(uint32_t across) {
    test_mesh ring = mesh_torus(12, 6, 0.1f);
    char *nodes = keep((size_t)across * across, 80), *end = nodes;
    uint64_t seed = 1;
    for (uint32_t i = 0; i < across * across; i++)
        end += sprintf(end, "%s{\"mesh\":0,\"translation\":[%u,%u,%u]}", i ? "," : "",
                       i % across * 6 + (uint32_t)random_below(&seed, 3), (uint32_t)random_below(&seed, 3),
                       i / across * 6 + (uint32_t)random_below(&seed, 3));
    return bake(write_model("crowd", &(test_model){.meshes = &ring, .mesh_count = 1, .nodes = nodes}), NULL);
}

TEST(a_crowd_of_instances_keeps_its_coverage_and_a_huge_one_is_thinned) {
    assert_looks_alike_from_afar(bake_crowd(30));
    const char *pack = bake_crowd(200);
    assert_in_range(inspect(pack).bytes / (200 * 200), 1, 40);
    player *p = open_player(pack, 0);
    assert_in_range(settle_at_width(p, 10)->triangles, 10, 3000);
    assert_ok(player_close(p, &error));
}

/* Packs */

#define JOIN_REFUSED(change)                                                                                       \
    do {                                                                                                           \
        loose_pack loose = loose_parse(file);                                                                      \
        weir_catalog *c = &loose.catalog;                                                                          \
        c->nodes[1].annotation_bytes = 0; /* they cannot be found in a catalog that is refused */                  \
        change;                                                                                                    \
        weir_bytes bytes = bytes_of(loose_build(&loose));                                                          \
        assert_int_equal(weir_pack_inspect(&bytes, &(weir_pack_info){0}, &error), WEIR_DAMAGED);                   \
        assert_contains(error.message, "a join");                                                                  \
    } while (0)

TEST(a_join_that_leads_outside_its_parts_is_refused) {
    blob file = read_file(bake(write_assembly("hostile", 3), NULL));
    weir_bytes whole = bytes_of(file);
    assert_ok(play(&whole, (player_desc){0}, &error));
    JOIN_REFUSED(c->joins->node = loose.header.info.nodes);
    JOIN_REFUSED(c->joins->list_count++);
    JOIN_REFUSED(c->joins->frame.m[1][2] = NAN);
    JOIN_REFUSED(c->port_list_ends[0] = loose.header.ports + 1);
    JOIN_REFUSED(c->ports->node = 0);
    JOIN_REFUSED(c->ports->node = c->joins->node);
    JOIN_REFUSED(c->ports->target = 0);
    JOIN_REFUSED(c->ports->target = weir_target(WEIR_TARGET_ROOT_GROUP, WEIR_ROOT_GROUPS));
}

TEST(packs_of_version_1_merge_with_new_ones_and_come_out_again) {
    const char *inputs[] = {SCENE_FIXTURE, bake(write_assembly("new", 3), NULL), IMAGE_FIXTURE};
    const char *output = scratch("mixed.weir");
    assert_ok(weir_merge(&(weir_merge_desc){.inputs = inputs, .input_count = 3, .output = output}, NULL, &error));
    player *p = open_player(output, 0);
    assert_true(p->info.version == 2 && p->info.assets == 5);
    assert_int_equal(p->info.triangles, inspect(SCENE_FIXTURE).triangles + 9 * 48 + 2);
    p->view.error_pixels = 1e-6f;
    player_settle(p, 100);
    assert_int_equal(p->commands.lists[0].triangles, p->info.triangles);
    assert_ok(player_close(p, &error));
    assert_int_equal(WEIR("extract", output, "-o", scratch("mixed")).status, 0);
    weir_pack_info again = inspect(bake(scratch("mixed/new.gltf"), NULL));
    assert_true(again.triangles == 9 * 48 && again.meshes == 9 && again.materials == MATERIALS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tiles_show_no_crack_and_cost_what_one_mesh_does),
        cmocka_unit_test(tiles_that_were_rounded_separately_keep_their_gaps_only_at_full_detail),
        cmocka_unit_test(tiles_that_nodes_move_and_mirror_are_welded_too),
        cmocka_unit_test(materials_give_way_only_to_parts_under_four_pixels_and_an_instance_can_forbid_it),
        cmocka_unit_test(the_car_at_four_pixels_is_two_small_items),
        cmocka_unit_test(many_parts_pin_little_and_each_can_still_be_hit_or_drawn_alone),
        cmocka_unit_test(a_node_that_is_kept_separate_is_drawn_as_itself_at_any_distance),
        cmocka_unit_test(marks_show_where_vertex_colours_would_stand_for_their_texture),
        cmocka_unit_test(a_crowd_of_instances_keeps_its_coverage_and_a_huge_one_is_thinned),
        cmocka_unit_test(a_join_that_leads_outside_its_parts_is_refused),
        cmocka_unit_test(packs_of_version_1_merge_with_new_ones_and_come_out_again),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
