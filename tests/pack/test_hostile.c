/* Packs whose hashes are right and whose content is not. The fake device checks every command and draw. */
#include "bake/core/mesh_codec.h"
#include "pack/content.h"
#include "pack/loose.h"
#include "pack/player.h"
#include "support/material.h"

#include <weir/merge.h>

static weir_error error;

static loose_pack scene(void) {
    return loose_parse(read_file(SCENE_FIXTURE));
}

static void *reallocate_little(void *user, void *memory, size_t old_bytes, size_t new_bytes) {
    (void)user, (void)old_bytes;
    assert_in_range(new_bytes, 0, 16 << 20);
    return resize_block(memory, new_bytes);
}

static weir_status verify(blob pack) {
    weir_bytes bytes = bytes_of(pack);
    weir_verify_desc desc = {1, .allocator.reallocate = reallocate_little};
    return weir_pack_verify(&bytes, &desc, &(uint64_t){0}, &error);
}

static weir_status stream(blob pack) {
    weir_bytes bytes = bytes_of(pack);
    return play(&bytes, (player_desc){.shadows = true, .allocator.reallocate = reallocate_little}, &error);
}

static weir_status merge(blob pack) {
    const char *input = write_file(scratch("hostile.weir"), pack.bytes, pack.size);
    return weir_merge(&(weir_merge_desc){&input, 1, scratch("merged.weir"), .threads = 1}, NULL, &error);
}

static void check_refusal(blob pack, weir_status status, const char *cause) {
    weir_status (*const uses[])(blob) = {verify, stream, merge};
    for (size_t i = 0; i < WEIR_COUNT(uses); i++) {
        error = (weir_error){0};
        weir_status got = uses[i](pack);
        assert_contains(error.message, cause);
        assert_int_equal(got, status);
    }
}

/* The scene, after a change to `h` that only its header gets. */
#define HEADER_REFUSED(status, cause, change)                                                                      \
    do {                                                                                                           \
        blob file = read_file(SCENE_FIXTURE);                                                                      \
        weir_header h = scene().header;                                                                            \
        change;                                                                                                    \
        weir_header_write(&h, file.bytes);                                                                         \
        check_refusal(file, status, cause);                                                                        \
    } while (0)

/* The scene, after a change to `pack` or its catalog `c`. */
#define REFUSED(cause, change)                                                                                     \
    do {                                                                                                           \
        loose_pack pack = scene();                                                                                 \
        weir_catalog *c = &pack.catalog;                                                                           \
        (void)c, change;                                                                                           \
        check_refusal(loose_build(&pack), WEIR_DAMAGED, cause);                                                    \
    } while (0)

TEST(a_pack_that_is_taken_apart_and_sealed_again_is_sound) {
    loose_pack pack = scene();
    blob sealed = loose_build(&pack);
    assert_ok(verify(sealed));
    assert_ok(stream(sealed));
    assert_ok(merge(sealed));
}

TEST(a_header_whose_fields_disagree_is_refused) {
    HEADER_REFUSED(WEIR_DAMAGED, "its version", h.info.version = 0);
    HEADER_REFUSED(WEIR_DAMAGED, "the scene's place", h.info.up_axis = 3);
    HEADER_REFUSED(WEIR_DAMAGED, "the scene's place", h.info.low[1] = NAN);
    HEADER_REFUSED(WEIR_DAMAGED, "the scene's place", h.info.high[2] = INFINITY);
    HEADER_REFUSED(WEIR_DAMAGED, "the scene's place", h.info.quantisation_error = NAN);
    HEADER_REFUSED(WEIR_DAMAGED, "the preview", h.preview_lattice.origin[0] = NAN);
    HEADER_REFUSED(WEIR_DAMAGED, "the preview", h.preview_lattice.step = 0);
    HEADER_REFUSED(WEIR_DAMAGED, "the preview", h.preview_lattice.step = INFINITY);
    HEADER_REFUSED(WEIR_DAMAGED, "the preview", h.preview_lattice.size[1] = 1 << WEIR_LATTICE_BITS);
    HEADER_REFUSED(WEIR_DAMAGED, "the preview", h.preview_glow = NAN);
    HEADER_REFUSED(WEIR_DAMAGED, "the preview", h.preview_flags = 8);
    HEADER_REFUSED(WEIR_DAMAGED, "the preview", h.preview_pages = WEIR_PREVIEW_PAGES + 1);
    HEADER_REFUSED(WEIR_DAMAGED, "the preview", h.pinned_pages[WEIR_FORM_GEOMETRY] = 0);
    HEADER_REFUSED(WEIR_DAMAGED, "the preview", h.preview[0].offset = 0);
    HEADER_REFUSED(WEIR_DAMAGED, "the preview", h.preview[0].offset = UINT64_MAX);
    HEADER_REFUSED(WEIR_DAMAGED, "the preview", h.preview[0].stored = UINT32_MAX);
    HEADER_REFUSED(WEIR_DAMAGED, "the preview", h.catalog.offset = 0);
    HEADER_REFUSED(WEIR_DAMAGED, "the preview", h.catalog.offset = UINT64_MAX);
    HEADER_REFUSED(WEIR_DAMAGED, "a count", h.pinned_pages[WEIR_FORM_BC5] = 1000);
    HEADER_REFUSED(WEIR_DAMAGED, "a count", h.info.nodes = 0);
    HEADER_REFUSED(WEIR_DAMAGED, "a count", h.info.materials = UINT32_MAX);
    HEADER_REFUSED(WEIR_DAMAGED, "a count", h.form_pages[WEIR_FORM_BC7] = 2000);
    HEADER_REFUSED(WEIR_DAMAGED, "a count", h.catalog.stored = h.catalog.raw + 1);
    HEADER_REFUSED(WEIR_DAMAGED, "levels", h.info.levels.count = WEIR_MAX_DETAIL_LEVELS + 1);
    HEADER_REFUSED(WEIR_DAMAGED, "levels", h.info.levels.ends[0] = h.info.bytes);
    HEADER_REFUSED(WEIR_DAMAGED, "catalog is damaged: it does not decompress", h.catalog.raw++);
    HEADER_REFUSED(WEIR_DAMAGED, "catalog is damaged: its hash is wrong", h.catalog.hash.high++);
    HEADER_REFUSED(WEIR_DAMAGED, "its length", h.info.materials += 30);
    HEADER_REFUSED(WEIR_DAMAGED, "its length", h.info.textures--);
}

TEST(a_changed_bit_fails_the_hash_that_covers_it) {
    weir_header header = scene().header;
    const struct {
        uint64_t at;
        const char *cause;
    } cases[] = {{0, "not a Weir pack"},
                 {1500, "the header is damaged: its hash is wrong"},
                 {header.catalog.offset + 100, "the catalog is damaged"},
                 {weir_body_start(&header), "part 0 of the index is damaged"},
                 {weir_least_bytes(&header) + 20, "page 0 is damaged"}};
    for (size_t i = 0; i < WEIR_COUNT(cases); i++) {
        blob file = read_file(SCENE_FIXTURE);
        file.bytes[cases[i].at] ^= 4;
        check_refusal(file, WEIR_DAMAGED, cases[i].cause);
    }
}

TEST(a_catalog_that_points_outside_the_pack_is_refused) {
    REFUSED("the node tree", c->nodes[0].descendants--);
    REFUSED("the node tree", c->nodes[1].descendants = UINT32_MAX);
    REFUSED("a node", c->nodes[2].mesh = 3);
    REFUSED("a node", c->nodes[2].transform.m[1][3] = NAN);
    REFUSED("a mesh", c->meshes[1].lattice.step = -1);
    REFUSED("a mesh", c->meshes[1].root_page = 0);
    REFUSED("a mesh", c->meshes[1].root_page = c->meshes[0].first_page);
    REFUSED("a mesh", c->meshes[1].root_group = 0);
    REFUSED("a mesh", c->meshes[2].root_group = WEIR_PAGE_GROUPS);
    REFUSED("a mesh's material", c->mesh_materials[2] = 3);
    REFUSED("a material", c->materials[2].maps[4].texture = 5);
    REFUSED("a material", c->materials[2].maps[0].uv_set = 2);
    REFUSED("a material", c->materials[2].alpha = 3);
    REFUSED("a material", c->materials[2].flags = WEIR_MATERIAL_PREVIEW);
    REFUSED("a texture", c->textures[0].info.width = 0);
    REFUSED("a texture", c->textures[0].info.height = WEIR_MAX_TEXTURE_SIDE + 1);
    REFUSED("a texture", c->textures[0].info.format = WEIR_FORM_GEOMETRY);
    REFUSED("a texture", c->textures[3].info.format = WEIR_FORM_COUNT);
    REFUSED("a texture", c->textures[3].info.format = WEIR_FORM_BC7);
    REFUSED("a texture", c->textures[0].info.meaning = 4);
    REFUSED("a texture", c->textures[0].info.wrap[0] = 3);
    REFUSED("a texture", c->textures[0].info.wrap[1] = 3);
    REFUSED("a texture", c->textures[1].tail_page = 1);
    REFUSED("a texture", c->textures[0].tail_blocks[0][0] = 30);
    REFUSED("a texture", c->textures[0].tail_blocks[4][1] = 32);
    REFUSED("a count", c->textures[0].info.width = 4000);
    REFUSED("a count", c->meshes[0].page_count++);
    REFUSED("a count", c->meshes[0].page_count = UINT32_MAX);
    REFUSED("a count", c->meshes[0].material_count++);
    REFUSED("runs", c->runs[1].first_page++);
    REFUSED("runs", c->runs[0].count = 0);
    REFUSED("runs", c->runs[0].across = 0);
    REFUSED("runs", c->runs[0].across = 7);
    REFUSED("runs", c->run_count--);
}

TEST(more_tails_than_a_page_holds_are_refused) {
    loose_pack pack = scene();
    weir_texture *textures = keep(20, sizeof *textures);
    for (size_t i = 0; i < 20; i++)
        textures[i] = pack.catalog.textures[0];
    pack.catalog.textures = textures;
    pack.header.info.textures = 20;
    check_refusal(loose_build(&pack), WEIR_DAMAGED, "a texture is unsound");
}

TEST(a_page_of_the_wrong_size_is_refused) {
    REFUSED("rgba8 page 0 is damaged: its place or size", pack.pages[WEIR_FORMAT_RGBA8][0].size--);
    REFUSED("bc5 page 0 is damaged: its place or size",
            pack.pages[WEIR_FORMAT_BC5][0] = pack.pages[WEIR_FORMAT_RGBA8][0]);
    REFUSED("bc5 page 0 is damaged: its image", pack.pages[WEIR_FORMAT_BC5][0].size = 0);
    REFUSED("bc5 page 0 is damaged: its image", pack.pages[WEIR_FORMAT_BC5][0].size--);
}

TEST(an_extent_that_leaves_the_file_or_its_buffer_is_refused) {
    loose_pack pack = scene();
    /* The first listed page is a tail, which every use reads. Its extent is an offset and then a stored size. */
    const uint64_t changes[][2] = {
        {0, UINT64_MAX}, {0, pack.header.info.bytes - weir_body_start(&pack.header) - 1}, {8, UINT32_MAX}};
    for (size_t i = 0; i < WEIR_COUNT(changes); i++) {
        blob file = read_file(SCENE_FIXTURE);
        weir_header header = pack.header;
        uint8_t *index = file.bytes + weir_body_start(&header);
        memcpy(index + changes[i][0], &changes[i][1], changes[i][0] ? 4 : 8);
        pack.catalog.index[0].hash = weir_hash_bytes(WEIR_SEED_INDEX, index, pack.catalog.index[0].raw);
        /* The catalog is stored plain, and the body follows it. */
        size_t body = file.size - weir_body_start(&header);
        blob changed = {keep(file.size + header.catalog.raw, 1), header.catalog.offset + header.catalog.raw + body};
        uint8_t *catalog =
            (uint8_t *)memcpy(changed.bytes, file.bytes, header.catalog.offset) + header.catalog.offset;
        weir_catalog_write(&header, &pack.catalog, catalog, header.catalog.raw);
        memcpy(catalog + header.catalog.raw, index, body);
        header.catalog.stored = header.catalog.raw;
        header.catalog.hash = weir_hash_bytes(WEIR_SEED_CATALOG, catalog, header.catalog.raw);
        header.info.bytes = changed.size;
        weir_header_write(&header, changed.bytes);
        check_refusal(changed, WEIR_DAMAGED, "its place or size is unsound");
    }
}

/* A group before it is encoded. */
typedef struct crafted {
    weir_group group;
    weir_link links[WEIR_PAGE_LINKS + 1];
    weir_section sections[WEIR_PAGE_SECTIONS + 1];
    uint32_t words[WEIR_GEOMETRY_BYTES / 4], indices[3 * WEIR_PAGE_SECTIONS];
} crafted;

static crafted *triangle(void) {
    crafted *made = keep(1, sizeof *made);
    *made = (crafted){{.vertices = 3, .triangles = 1, .section_count = 1},
                      .sections = {{0, 1, WEIR_NO_LINK}},
                      .words = {0, 0, 1000, 0, 1000 << 16, 0},
                      .indices = {0, 1, 2}};
    return made;
}

static blob append_group(blob page, crafted *made) {
    uint8_t *bytes = keep(1, WEIR_GEOMETRY_RAW_BYTES), *arrays = keep(1, WEIR_GEOMETRY_RAW_BYTES);
    weir_fields fields = weir_fields_write(bytes, WEIR_GEOMETRY_RAW_BYTES);
    if (page.bytes)
        weir_field_bytes(&fields, page.bytes, page.size);
    weir_group_fields(&fields, &made->group, made->links, UINT8_MAX, made->sections, UINT8_MAX);
    uint16_t sizes[2];
    sizes[0] = (uint16_t)weir_encode_vertices(arrays, WEIR_GEOMETRY_RAW_BYTES, made->words, made->group.vertices,
                                              4 * (size_t)weir_vertex_words(made->group.layout));
    sizes[1] = (uint16_t)weir_encode_indices(arrays + sizes[0], WEIR_GEOMETRY_RAW_BYTES - sizes[0], made->indices,
                                             3 * (size_t)made->group.triangles);
    WEIR_FIELD(&fields, sizes);
    weir_field_bytes(&fields, arrays, (size_t)sizes[0] + sizes[1]);
    return (blob){bytes, fields.at};
}

static blob *roots_of(loose_pack *pack) {
    return &pack->pages[WEIR_FORMAT_GEOMETRY][pack->catalog.meshes[0].root_page];
}

/* The scene with that group as the root of its first so many meshes. */
static loose_pack rooted_in(crafted *made, uint32_t copies) {
    loose_pack pack = scene();
    roots_of(&pack)->size = 0;
    for (uint32_t i = 0; i < copies; i++)
        *roots_of(&pack) = append_group(*roots_of(&pack), made);
    return pack;
}

#define GROUP_REFUSED(cause, copies, change)                                                                       \
    do {                                                                                                           \
        crafted *g = triangle();                                                                                   \
        change;                                                                                                    \
        loose_pack pack = rooted_in(g, copies);                                                                    \
        check_refusal(loose_build(&pack), WEIR_DAMAGED, cause);                                                    \
    } while (0)

TEST(a_group_that_would_draw_outside_its_page_is_refused) {
    GROUP_REFUSED("vertices or triangles", 3, g->indices[2] = 3);
    GROUP_REFUSED("description", 3, g->sections[0].triangles = 2);
    GROUP_REFUSED("description", 3, g->sections[0].link = 0);
    GROUP_REFUSED("description", 3, g->group.coding = WEIR_GROUP_CODINGS);
    GROUP_REFUSED("description", 3, g->group.base[2] = 1 << WEIR_LATTICE_BITS);
    GROUP_REFUSED("description", 3, g->group.vertices = 1400);
    GROUP_REFUSED("description", 3, g->group.link_count = 17);
    GROUP_REFUSED("description", 3, (g->group.link_count = 1, g->links[0].error = NAN));
    GROUP_REFUSED("description", 3, (g->group.link_count = 1, g->links[0].sphere[3] = -1));
    GROUP_REFUSED("too many groups", WEIR_PAGE_GROUPS + 1, (void)g);
}

static uint64_t triangles_drawn(loose_pack *pack, player_desc desc) {
    blob sealed = loose_build(pack);
    weir_bytes bytes = bytes_of(sealed);
    player *p = player_open(&bytes, desc);
    player_settle(p, 100);
    assert_int_equal(p->stats.state, desc.max_items ? WEIR_STREAM_LIMITED : WEIR_STREAM_SETTLED);
    uint64_t triangles = p->commands.lists[0].triangles;
    assert_ok(player_close(p, &error));
    assert_ok(stream(sealed));
    return triangles;
}

TEST(what_a_page_names_and_its_mesh_lacks_is_not_drawn) {
    crafted *made = triangle();
    made->group.link_count = 1;
    made->links[0] = (weir_link){UINT32_MAX, {0, 0, 0, 1e9f}, 1e9f, 1};
    made->sections[0].link = 0;
    loose_pack pack = rooted_in(made, 3);
    assert_int_equal(triangles_drawn(&pack, (player_desc){0}), 3);
    pack = rooted_in(made, 2);
    assert_int_equal(triangles_drawn(&pack, (player_desc){0}), 2);
    assert_int_equal(merge(loose_build(&pack)), WEIR_DAMAGED);
    made->sections[0].material = 1;
    pack = rooted_in(made, 3);
    assert_int_equal(triangles_drawn(&pack, (player_desc){0}), 0);
    assert_int_equal(merge(loose_build(&pack)), WEIR_DAMAGED);
}

TEST(an_empty_page_makes_no_empty_upload_and_an_empty_group_no_draw) {
    loose_pack pack = rooted_in(triangle(), 0);
    assert_int_equal(triangles_drawn(&pack, (player_desc){0}), 0);
    /* The second group starts where its slot ends. */
    crafted *full = triangle(), *empty = triangle();
    full->group = (weir_group){.vertices = (WEIR_GEOMETRY_BYTES - 24) / 8, .triangles = 3, .section_count = 1};
    full->sections[0].triangles = 3;
    empty->group.vertices = empty->group.triangles = empty->sections[0].triangles = 0;
    *roots_of(&pack) = append_group(append_group((blob){0}, full), empty);
    assert_int_equal(triangles_drawn(&pack, (player_desc){0}), 3);
}

TEST(groups_that_link_in_a_circle_are_drawn_once) {
    crafted *made = triangle();
    made->group.link_count = 2;
    for (uint32_t page = 0; page < 2; page++)
        made->links[page] = (weir_link){page, {0, 0, 0, 1e9f}, 1e9f, 1};
    loose_pack pack = rooted_in(made, 1);
    for (uint32_t page = 0; page < 2; page++)
        pack.pages[WEIR_FORMAT_GEOMETRY][pack.catalog.meshes[0].first_page + page] = *roots_of(&pack);
    assert_int_equal(triangles_drawn(&pack, (player_desc){0}), 3);
}

TEST(a_list_that_no_coarsening_shortens_still_keeps_to_its_size) {
    crafted *made = triangle();
    made->group.triangles = made->group.section_count = 90;
    /* Every other section has a material that the mesh lacks, so that no two make one draw. */
    for (uint16_t i = 0; i < 90; i++)
        made->sections[i] = (weir_section){i % 2, 1, WEIR_NO_LINK};
    loose_pack pack = rooted_in(made, 1);
    assert_int_equal(triangles_drawn(&pack, (player_desc){0}), 45);
    assert_int_equal(triangles_drawn(&pack, (player_desc){.max_items = 10}), 10);
}

TEST(a_merge_refuses_a_root_or_a_tail_that_fails_its_own_hash) {
    for (int tail = 0; tail < 2; tail++) {
        loose_pack pack = scene();
        pack.keep_record_hashes = true;
        (tail ? &pack.catalog.textures[2].tail_hash : &pack.catalog.meshes[1].root_hash)->low++;
        assert_int_equal(merge(loose_build(&pack)), WEIR_DAMAGED);
        assert_contains(error.message, tail ? "the mip tail of \"hill-1\" is damaged" : "the root of the mesh");
    }
}

TEST(a_merge_refuses_a_scene_too_small_or_too_large_to_measure) {
    static const double scales[] = {1e-322, 1e-160, 1e160, 1e308};
    for (size_t i = 0; i < WEIR_COUNT(scales); i++) {
        loose_pack pack = scene();
        pack.catalog.nodes[0].transform = transform_scale_and_move(scales[i], (vec3){0, 0, 0});
        assert_int_equal(merge(loose_build(&pack)), WEIR_UNSUPPORTED);
        assert_contains(error.message, "hostile.weir: it has no triangle with a finite area");
    }
    /* One such asset among sound ones either fails the merge or leaves a sound pack. */
    for (size_t i = 0; i < WEIR_COUNT(scales); i++) {
        loose_pack pack = scene();
        for (size_t node = 1; node <= 2; node++)
            pack.catalog.nodes[node].transform = transform_scale_and_move(scales[i], (vec3){0, 0, 0});
        if (merge(loose_build(&pack)) == WEIR_OK)
            assert_ok(verify(read_file(scratch("merged.weir"))));
        else
            assert_true(scales[i] > 1);
    }
}

TEST(past_a_limit_a_pack_is_refused_with_little_memory) {
    HEADER_REFUSED(WEIR_UNSUPPORTED, "the limit is 1024 MiB",
                   h.catalog.raw = h.catalog.stored = WEIR_MAX_CATALOG_BYTES + 1);
    HEADER_REFUSED(WEIR_UNSUPPORTED, "256 times as many", h.catalog.raw = WEIR_MAX_CATALOG_BYTES);
    HEADER_REFUSED(WEIR_UNSUPPORTED, "134217729 bc5 pages, and the limit is 134217728",
                   h.form_pages[WEIR_FORM_BC5] = WEIR_MAX_PAGES + 1);
    HEADER_REFUSED(WEIR_UNSUPPORTED, "its page tables take", h.info.table_words = 1 << 27);

    for (uint32_t depth = WEIR_MAX_NODE_DEPTH; depth <= WEIR_MAX_NODE_DEPTH + 1; depth++) {
        loose_pack pack = scene();
        weir_node *nodes = keep(depth, sizeof *nodes);
        for (uint32_t i = 0; i < depth; i++)
            nodes[i] = (weir_node){
                .descendants = depth - 1 - i, i + 1 < depth ? WEIR_NONE : 0, pack.catalog.nodes[0].transform};
        pack.catalog.nodes = nodes;
        pack.header.info.nodes = depth;
        if (depth > WEIR_MAX_NODE_DEPTH)
            check_refusal(loose_build(&pack), WEIR_UNSUPPORTED, "its nodes are more than 256 deep");
        else
            assert_int_equal(triangles_drawn(&pack, (player_desc){0}), 2 * HILL_CELLS * HILL_CELLS);
    }
}

/* A header may claim any length, as it may be the start of a pack that is on its way. */
TEST(a_short_file_that_claims_millions_of_pages_costs_no_more_than_the_host_cap) {
    blob file = read_file(SCENE_FIXTURE);
    weir_header header = scene().header;
    header.info.bytes = (uint64_t)1 << 40;
    header.form_pages[WEIR_FORM_GEOMETRY] = 30000000;
    header.catalog.raw = WEIR_SMALL_CATALOG_BYTES;
    weir_header_write(&header, file.bytes);
    assert_int_equal(verify(file), WEIR_TRUNCATED);
    assert_int_equal(merge(file), WEIR_TRUNCATED);
    assert_contains(error.message, text("it has %zu of its", file.size));
    assert_int_equal(stream(file), WEIR_NO_MEMORY);
}

TEST(a_catalog_that_would_shrink_past_the_limit_is_stored_plain) {
    enum { NAME_BYTES = 2 * WEIR_SMALL_CATALOG_BYTES };
    test_mesh sheet = mesh_sheet(1, 1, 0);
    const char *name = memset(keep(NAME_BYTES + 1, 1), 'a', NAME_BYTES);
    const char *pack =
        bake(write_model("long", &(test_model){&sheet, 1, .nodes = text("{\"mesh\": 0, \"name\": \"%s\"}", name)}),
             NULL);
    assert_true(inspect(pack).bytes > NAME_BYTES);
}

TEST(false_tags_and_joint_groups_are_refused_or_harmless) {
    blob file = read_file(bake(write_material("joint", 512, 64, true), NULL));
    uint64_t seed = 1;
    uint32_t refused = 0, trials = 60;
    for (uint32_t trial = 0; trial < trials; trial++) {
        loose_pack pack = loose_parse(file);
        weir_texture *texture = &pack.catalog.textures[random_below(&seed, MATERIAL_MAPS)];
        assert_non_null(texture->tags);
        if (trial % 6 == 0)
            texture->coding.joint_group = random_below(&seed, MATERIAL_MAPS + 2);
        else if (trial % 6 == 1)
            texture->coding.joint_map = (uint8_t)random_below(&seed, WEIR_JOINT_MAPS + 1);
        else
            ((uint8_t *)texture->tags)[random_below(&seed, weir_pyramid_pages(&texture->pyramid))] =
                (uint8_t)random_below(&seed, WEIR_LISTED_TAGS + 1);
        blob changed = loose_build(&pack);
        weir_status verified = verify(changed), streamed = stream(changed);
        assert_true(verified == WEIR_OK ? streamed == WEIR_OK : verified == WEIR_DAMAGED);
        refused += verified != WEIR_OK;
    }
    assert_in_range(refused, trials / 2, trials - 1);
}

TEST(bad_byte_sources_are_refused) {
    weir_bytes bytes = bytes_of(read_file(IMAGE_FIXTURE)), part;
    assert_int_equal(weir_bytes_open_part(&bytes, UINT64_MAX, 2, NULL, &part, &error), WEIR_INVALID);
    assert_int_equal(weir_bytes_open_part(&(weir_bytes){0}, 0, 2, NULL, &part, &error), WEIR_INVALID);
    assert_int_equal(weir_bytes_open_memory("", 0, NULL, &bytes, &error), WEIR_TRUNCATED);
    assert_string_equal(error.message, "pack in memory: it is empty");
    assert_false(weir_pack_recognise("", 0));
    assert_string_equal(weir_format_name(WEIR_FORMAT_COUNT), "unknown");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pack_that_is_taken_apart_and_sealed_again_is_sound),
        cmocka_unit_test(a_header_whose_fields_disagree_is_refused),
        cmocka_unit_test(a_changed_bit_fails_the_hash_that_covers_it),
        cmocka_unit_test(a_catalog_that_points_outside_the_pack_is_refused),
        cmocka_unit_test(more_tails_than_a_page_holds_are_refused),
        cmocka_unit_test(a_page_of_the_wrong_size_is_refused),
        cmocka_unit_test(an_extent_that_leaves_the_file_or_its_buffer_is_refused),
        cmocka_unit_test(a_group_that_would_draw_outside_its_page_is_refused),
        cmocka_unit_test(what_a_page_names_and_its_mesh_lacks_is_not_drawn),
        cmocka_unit_test(an_empty_page_makes_no_empty_upload_and_an_empty_group_no_draw),
        cmocka_unit_test(groups_that_link_in_a_circle_are_drawn_once),
        cmocka_unit_test(a_list_that_no_coarsening_shortens_still_keeps_to_its_size),
        cmocka_unit_test(a_merge_refuses_a_root_or_a_tail_that_fails_its_own_hash),
        cmocka_unit_test(a_merge_refuses_a_scene_too_small_or_too_large_to_measure),
        cmocka_unit_test(past_a_limit_a_pack_is_refused_with_little_memory),
        cmocka_unit_test(a_short_file_that_claims_millions_of_pages_costs_no_more_than_the_host_cap),
        cmocka_unit_test(a_catalog_that_would_shrink_past_the_limit_is_stored_plain),
        cmocka_unit_test(false_tags_and_joint_groups_are_refused_or_harmless),
        cmocka_unit_test(bad_byte_sources_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
