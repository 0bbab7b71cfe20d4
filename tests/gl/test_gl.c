/* The OpenGL back end: its pictures against Vulkan's, its budget, and a device's limits. */
#include "gl/gl_stage.h"
#include "support/material.h"
#include "support/stage.h"

#include <math.h>
#include <weir/marks.h>

static const weir_lighting SUNLIT = {.shadows = true};

/* A textured ring, a mirrored one of tinted glass, and a cut-out sheet behind them. */
static const char *scene(void) {
    static const char *pack;
    if (pack)
        return pack;
    test_mesh meshes[] = {mesh_torus(128, 64, 0.03f), mesh_torus(32, 16, 0), mesh_sheet(8, 8, 0)};
    meshes[1].material = 1;
    meshes[2].material = 2;
    picture maps[] = {picture_generate(1024, 1024, 5), picture_generate(256, 256, 6)};
    for (uint32_t i = 0; i < 256 * 256; i++)
        maps[1].rgba[4 * i + 3] = (i % 256 / 32 + i / 256 / 32) % 3 ? 255 : 0;
    test_model model = {
        meshes,
        3,
        TEXTURED_MATERIAL
        ", {\"pbrMetallicRoughness\": {\"baseColorFactor\": [0.9, 0.5, 0.2, 1], \"metallicFactor\": 0}, "
        "\"extensions\": {\"KHR_materials_transmission\": {\"transmissionFactor\": 0.9}}}, "
        "{\"pbrMetallicRoughness\": {\"baseColorTexture\": {\"index\": 1}, \"metallicFactor\": 0}, \"alphaMode\": "
        "\"MASK\"}",
        .nodes = "{\"mesh\": 0}, {\"mesh\": 1, \"translation\": [0, 0.8, 0.3], \"scale\": [-0.6, 0.6, 0.6]}, "
                 "{\"mesh\": 2, \"translation\": [0, 0, -1.5]}",
        .images = maps,
        .image_count = 2};
    return pack = bake(write_model("scene", &model), NULL);
}

static picture vulkan_picture(const char *pack, const weir_view *view, weir_lighting lighting) {
    stage shown = stage_open(pack, (weir_headless_desc){.width = GL_STAGE_WIDTH, .height = GL_STAGE_HEIGHT});
    shown.view = *view;
    shown.lighting = lighting;
    picture drawn = stage_settle(&shown);
    stage_close(&shown);
    return drawn;
}

static void assert_like_vulkan(gl_stage *shown, const char *pack, double least) {
    picture drawn = gl_stage_settle(shown);
    assert_int_equal(shown->stats.state, WEIR_STREAM_SETTLED);
    double decibels = psnr(drawn, vulkan_picture(pack, &shown->view, shown->lighting));
    print_message("%.1f dB\n", decibels);
    assert_true(decibels >= least);
}

TEST(both_opengls_draw_what_vulkan_does_with_and_without_blocks) {
    for (int is_desktop = 0; is_desktop < 2; is_desktop++) {
        gl_stage shown = gl_stage_open(
            scene(), (gl_device){.is_desktop = is_desktop},
            (weir_gl_desc){.shadows = true, .no_blocks = is_desktop, .first_unit = 2, .first_block = 1});
        assert_like_vulkan(&shown, scene(), 45);
        assert_int_equal(shown.stats.residency.pools[WEIR_FORMAT_BC7].slabs == 0, is_desktop);
        shown.lighting = SUNLIT;
        weir_stream_unsettle(shown.stream);
        assert_like_vulkan(&shown, scene(), 50);
        assert_true(psnr(gl_stage_settle(&shown), vulkan_picture(scene(), &shown.view, (weir_lighting){0})) < 45);
        gl_stage_close(&shown);
    }
}

TEST(a_material_of_several_maps_is_lit_alike_and_clipped) {
    const char *pack = bake(write_material("material", 1024, 256, false), NULL);
    gl_stage shown = gl_stage_open(pack, (gl_device){0}, (weir_gl_desc){.shadows = true});
    shown.lighting = SUNLIT;
    shown.view.clip_plane_count = 1;
    memcpy(shown.view.clip_planes, (double[]){1, 0, 0, 0.5}, sizeof *shown.view.clip_planes);
    assert_like_vulkan(&shown, pack, 45);
    gl_stage_close(&shown);
}

TEST(a_large_budget_is_lowered_to_what_the_least_device_can_address) {
    gl_stage shown = gl_stage_open(scene(), (gl_device){.most_side = 2048, .units = 16},
                                   (weir_gl_desc){.budget_bytes = 4ull << 30});
    weir_layout layout = weir_gl_stream_desc(shown.gl).layout;
    assert_int_equal(layout.budget_bytes / layout.slab_bytes, 14);
    assert_in_range(weir_gl_get_stats(shown.gl).budget_bytes, 50 << 20, 100 << 20);
    assert_like_vulkan(&shown, scene(), 45);
    gl_stage_close(&shown);
}

static uint64_t slabs_of(const gl_stage *shown, weir_format pool) {
    return shown->stats.residency.pools[pool].slabs;
}

/* A dense mesh stands far from a sheet with a large texture, and the budget holds what one of them needs. */
static const char *two_far_apart(void) {
    static const char *pack;
    test_mesh meshes[] = {mesh_sheet(1, 1, 0), mesh_torus(256, 128, 0.03f)};
    meshes[1].material = 1;
    picture map = picture_generate(2048, 2048, 7);
    test_model model = {meshes,
                        2,
                        TEXTURED_MATERIAL ", {}",
                        .nodes = "{\"mesh\": 0}, {\"mesh\": 1, \"translation\": [50, 0, 0]}",
                        .images = &map,
                        .image_count = 1};
    return pack = pack ? pack : bake(write_model("apart", &model), NULL);
}

static void look_at(gl_stage *shown, double x, double distance) {
    memcpy(shown->view.eye, (double[]){x, 0.01, distance}, sizeof shown->view.eye);
    memcpy(shown->view.target, (double[]){x, 0, 0}, sizeof shown->view.target);
    shown->view.error_pixels = 0.02f;
    shown->view.texture_bias = -2;
}

TEST(memory_passes_between_geometry_and_textures_and_a_lower_budget_keeps_the_picture) {
    for (int no_blocks = 0; no_blocks < 2; no_blocks++) {
        weir_format textures = no_blocks ? WEIR_FORMAT_RGBA8 : WEIR_FORMAT_BC7;
        gl_stage shown = gl_stage_open(two_far_apart(), (gl_device){0},
                                       (weir_gl_desc){.budget_bytes = 3 << 20, .no_blocks = no_blocks});
        look_at(&shown, 50, 3);
        picture ring = gl_stage_settle(&shown);
        uint64_t geometry_slabs = slabs_of(&shown, WEIR_FORMAT_GEOMETRY);
        look_at(&shown, 0, 2);
        picture sheet = gl_stage_settle(&shown);
        uint64_t texture_slabs = slabs_of(&shown, textures);
        assert_true(slabs_of(&shown, WEIR_FORMAT_GEOMETRY) < geometry_slabs && texture_slabs > 3);
        look_at(&shown, 50, 3);
        assert_true(psnr(gl_stage_settle(&shown), ring) > 45);
        assert_true(slabs_of(&shown, textures) < texture_slabs);
        look_at(&shown, 0, 2);
        assert_true(psnr(gl_stage_settle(&shown), sheet) > 40);

        /* Only the lowest two slabs stay, so whatever is pinned in the others must leave them. */
        weir_error error;
        weir_layout layout = weir_gl_stream_desc(shown.gl).layout;
        assert_ok(weir_stream_set_budget(shown.stream,
                                         2 * layout.slab_bytes + layout.budget_bytes % layout.slab_bytes, &error));
        assert_true(psnr(gl_stage_settle(&shown), sheet) > 22);
        assert_true(shown.stats.residency.within_budget && shown.stats.residency.total.slabs == 2);
        assert_int_equal(shown.stats.residency.pools[WEIR_FORMAT_BC7].moves, 0);
        assert_true(shown.stats.residency.total.moves > 0);
        gl_stage_close(&shown);
    }
}

TEST(a_moving_view_prefetches_textures) {
    uint64_t late[2];
    for (int looks_ahead = 0; looks_ahead < 2; looks_ahead++) {
        gl_stage shown = gl_stage_open(two_far_apart(), (gl_device){0}, (weir_gl_desc){0});
        shown.view.no_look_ahead = !looks_ahead;
        look_at(&shown, -0.9, 0.2);
        gl_stage_settle(&shown);
        uint64_t before = shown.stats.residency.total.late_pages;
        for (int frame = 0; frame < 60; frame++) {
            look_at(&shown, -0.9 + 0.03 * frame, 0.2);
            gl_stage_step(&shown);
        }
        late[looks_ahead] = shown.stats.residency.total.late_pages - before;
        gl_stage_close(&shown);
    }
    assert_true(late[1] < late[0]);
}

TEST(a_program_of_the_callers_samples_pages_and_shows_marks) {
    static const char VERTEX[] = "uniform mat4 to_clip; out vec2 uv;\n"
                                 "void main() { weir_vertex vertex = weir_vertex_current(); uv = vertex.uv[0];\n"
                                 "gl_Position = weir_to_clip(to_clip * vec4(vertex.position, 1.0)); }";
    static const char FRAGMENT[] = "uniform uint map; in vec2 uv; out vec4 result;\n"
                                   "void main() { result = map == 0u ? vec4(1.0) : weir_sample(map, uv); }";
    weir_error error;
    gl_stage shown = gl_stage_open(two_far_apart(), (gl_device){0}, (weir_gl_desc){0});
    look_at(&shown, 0, 3);
    shown.view.texture_bias = 0;
    picture plain = gl_stage_settle(&shown);
    assert_int_equal(
        weir_gl_create_program(shown.gl, VERTEX, "void main() { nonsense(); }", &shown.program, &error),
        WEIR_DEVICE);
    assert_contains(error.message, "nonsense");
    assert_ok(weir_gl_create_program(shown.gl, VERTEX, FRAGMENT, &shown.program, &error));
    assert_true(psnr(gl_stage_settle(&shown), plain) > 60);
    assert_ok(weir_mark_disc(shown.stream, shown.scene, &(weir_paint){.brush.value = {0, 1, 0}}, 0.5, 0.5, 0.1,
                             NULL, &error));
    assert_memory_equal(pixel_at(gl_stage_settle(&shown), GL_STAGE_WIDTH / 2, GL_STAGE_HEIGHT / 2),
                        ((uint8_t[]){0, 255, 0, 255}), 4);
    gl_stage_close(&shown);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_opengls_draw_what_vulkan_does_with_and_without_blocks),
        cmocka_unit_test(a_material_of_several_maps_is_lit_alike_and_clipped),
        cmocka_unit_test(a_large_budget_is_lowered_to_what_the_least_device_can_address),
        cmocka_unit_test(memory_passes_between_geometry_and_textures_and_a_lower_budget_keeps_the_picture),
        cmocka_unit_test(a_moving_view_prefetches_textures),
        cmocka_unit_test(a_program_of_the_callers_samples_pages_and_shows_marks)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
