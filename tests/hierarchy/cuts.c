/* Reads a built hierarchy's pages back from the spill file, and runs the run-time cut over them, with no stream and
 * no device. */
#include "hierarchy/cuts.h"
#include "base/map.h"
#include "cut/cut.h"
#include "pack/unpack.h"
#include "support/files.h"

static hierarchy *decode_pages(hierarchy *dag) {
    weir_error error;
    assert_in_range(dag->built.baker.heap.peak, 1, dag->built.memory_estimate);
    const weir_baked_mesh *mesh = &dag->built.mesh;
    dag->page_count = (uint32_t)mesh->pages.extents.count;
    dag->pages = weir_alloc(&dag->built.baker.heap, dag->page_count + 1, sizeof *dag->pages);
    weir_unpacker unpacker;
    weir_unpacker_init(&unpacker, &dag->built.baker.heap);
    static uint8_t stored[WEIR_GEOMETRY_RAW_BYTES], raw[WEIR_GEOMETRY_RAW_BYTES];
    uint32_t used;
    decoded_page *page = dag->pages;
    WEIR_EACH (const weir_extent, extent, &mesh->pages.extents) {
        assert_ok(weir_file_read(dag->built.baker.spill, extent->offset, stored, extent->stored, &error));
        const weir_page_codec_row *codec = weir_page_codec_find(WEIR_FORM_GEOMETRY, extent->codec_tag, extent->raw);
        assert_ok(weir_unpack(&unpacker, codec->hash_seed, extent, stored, raw, &error));
        assert_ok(
            weir_unpack_geometry(&unpacker, raw, extent->raw, &page->bounded.page, page->device, &used, &error));
        page++;
    }
    assert_ok(weir_file_read(dag->built.baker.spill, mesh->root.offset, raw, mesh->root.usage.bytes, &error));
    assert_ok(weir_unpack_geometry(&unpacker, raw, mesh->root.usage.bytes, &page->bounded.page, page->device, &used,
                                   &error));
    assert_in_range(page->bounded.page.groups[0].triangles, 1, 256);
    weir_unpacker_destroy(&unpacker);
    for (page = dag->pages; page <= dag->pages + dag->page_count; page++)
        weir_page_bound(&page->bounded, page->device);
    return dag;
}

hierarchy *hierarchy_build_as(const weir_source_mesh *source, uint32_t materials, weir_bake_desc settings) {
    settings.output = scratch("pages");
    settings.threads = 2;
    hierarchy *dag = keep(1, sizeof *dag);
    weir_error error;
    assert_ok(built_mesh_open(&dag->built, source, materials, &settings, &error));
    return decode_pages(dag);
}

hierarchy *hierarchy_build(const weir_source_mesh *source, uint32_t materials) {
    return hierarchy_build_as(source, materials, (weir_bake_desc){.quality = WEIR_QUALITY_DEFAULT});
}

hierarchy *hierarchy_build_from_leaves(const char *model) {
    hierarchy *dag = keep(1, sizeof *dag);
    weir_error error;
    assert_ok(built_mesh_open_leaves(&dag->built, model, scratch("pages"), (weir_allocator){0}, &error));
    return decode_pages(dag);
}

void hierarchy_free(hierarchy *dag) {
    weir_free(&dag->built.baker.heap, dag->pages);
    weir_free(&dag->built.baker.heap, dag->corners.data);
    built_mesh_close(&dag->built);
}

/* Each page is a slab of its own. */
static const weir_bounded_page *find_page(void *user, uint32_t page, weir_place *place) {
    const hierarchy *dag = user;
    *place = (weir_place){.slab = page};
    return dag->pages[page].missing ? NULL : &dag->pages[page].bounded;
}

static void ignore_want(void *user, uint32_t page, float gain, float4 sphere) {
    (void)sphere;
    (void)user;
    (void)page;
    (void)gain;
}

size_t hierarchy_cut(hierarchy *dag, const vec3 *eye, double error_pixels) {
    weir_heap *heap = &dag->built.baker.heap;
    const weir_lattice *lattice = &dag->built.mesh.lattice;
    /* So wide that nothing is culled, though detail still goes by distance from the eye. */
    weir_camera camera = {.view = {.width = 1000,
                                   .height = 1000,
                                   .error_pixels = (float)error_pixels,
                                   .weight = 1,
                                   .near_distance = 0.01f,
                                   .far_distance = 1e9f,
                                   .ortho_height = eye ? 0 : 1},
                          .half = {1e9, 1e9},
                          .far_depth = 1e9,
                          .forward = {0, 0, 1},
                          .focal = 1};
    vec3 from = eye ? *eye : (vec3){0, 0, -100};
    weir_cut_mesh mesh = {.to_view = transform_scale_and_move(lattice->step, vec3_sub(VEC3(lattice->origin), from)),
                          .lattice_size = lattice->size,
                          .root_page = dag->page_count,
                          .root_groups = dag->built.mesh.root.usage.groups,
                          .page_count = dag->page_count,
                          .materials = {.originals = dag->built.materials},
                          .material_numbers = dag->built.material_numbers,
                          .material_count = dag->built.material_count};
    weir_draws draws = {0};
    weir_cut_view view = {
        .heap = heap, .camera = &camera, .draws = &draws, .find = find_page, .want = ignore_want, .user = dag};
    weir_cut cut = {.view = &view};
    assert_true(weir_cut_place(&cut, &mesh, NULL));
    weir_cut_refine(&cut, NULL, 0);
    weir_cut_draw(&cut);
    dag->corners.count = 0;
    WEIR_EACH (const weir_draw_range, range, &draws.ranges) {
        const decoded_page *page = &dag->pages[range->item.slab];
        const uint16_t *indices = (const uint16_t *)page->device + range->first_index;
        const weir_group *group = page->bounded.page.groups;
        while (range->item.first_word != group->first_word)
            group++;
        for (uint32_t i = 0; i < range->index_count; i++)
            assert_true(WEIR_PUSH(heap, &dag->corners, weir_geometry_vertex(page->device, group, indices[i])));
    }
    weir_cut_free(heap, &cut);
    weir_draws_free(heap, &draws);
    return dag->corners.count / 3;
}

vec3 corner_position(const hierarchy *dag, size_t corner) {
    const weir_lattice *lattice = &dag->built.mesh.lattice;
    return vec3_add_scaled(VEC3(lattice->origin), VEC3(dag->corners.data[corner].position), lattice->step);
}

static uint64_t hash_position(const hierarchy *dag, size_t corner) {
    const weir_page_vertex *vertex = &dag->corners.data[corner];
    return weir_hash_bytes(0, vertex->position, sizeof vertex->position).low;
}

/* An edge has one key whichever way it runs, and its two directions cancel in its balance. */
size_t count_open_edges(const hierarchy *dag) {
    weir_heap heap = {0};
    weir_map edges = {0};
    int *balance = weir_alloc(&heap, dag->corners.count, sizeof *balance);
    assert_true(weir_map_reserve(&heap, &edges, dag->corners.count));
    for (size_t c = 0; c < dag->corners.count; c++) {
        uint64_t from = hash_position(dag, c);
        uint64_t to = hash_position(dag, c % 3 == 2 ? c - 2 : c + 1);
        uint32_t edge = weir_map_add(&edges, from + to, (uint32_t)edges.count);
        if (from != to)
            balance[edge] += from < to ? 1 : -1;
    }
    size_t open = 0;
    for (size_t i = 0; i < edges.count; i++)
        if (balance[i])
            open++;
    weir_free(&heap, balance);
    weir_free(&heap, edges.cells);
    return open;
}
