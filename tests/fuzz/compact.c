/* The bytes of one compact page, of geometry or of a texture. The first byte chooses which, and the parent's size.
 */
#include "fuzz/fuzz.h"
#include "pack/loose.h"
#include "pack/samples.h"
#include "pack/unpack.h"
#include "support/material.h"

static const weir_page_codec CODECS[] = {WEIR_PAGE_CODEC_GROUPS, WEIR_PAGE_CODEC_COMPACT, WEIR_PAGE_CODEC_RESIDUAL,
                                         WEIR_PAGE_CODEC_BC7_JPEG};

static void seed_pages(const char *path) {
    loose_pack pack = loose_parse(read_file(path));
    for (int form = 0; form < WEIR_FORM_COUNT; form++) {
        for (uint32_t number = 0; number < pack.header.form_pages[form]; number++) {
            blob page = pack.pages[form][number];
            uint8_t *seed = keep(page.size + 1, 1);
            memcpy(seed + 1, page.bytes, page.size);
            for (*seed = form != WEIR_FORM_GEOMETRY; *seed < (form == WEIR_FORM_GEOMETRY ? 1 : WEIR_COUNT(CODECS));
                 ++*seed)
                if (page.size < WEIR_PAGE_TEXELS)
                    fuzz_seed(seed, page.size + 1);
        }
    }
}

void fuzz_make_seeds(void) {
    test_mesh meshes[] = {mesh_torus(12, 6, 0.1f), mesh_sheet(30, 30, 0.1f)};
    meshes[0].colors = keep(4 * (size_t)meshes[0].vertex_count, sizeof(float));
    memcpy(meshes[0].colors, meshes[0].uvs, 2 * sizeof(float) * meshes[0].vertex_count);
    const weir_bake_desc compact = {.quality = WEIR_QUALITY_COMPACT};
    seed_pages(bake(write_model("shapes", &(test_model){.meshes = meshes, 2}), &compact));
    seed_pages(bake(write_material("maps", 140, 20, true), &compact));
    seed_pages(sample_asset(1));
    seed_pages(WEIR_SOURCE_DIR "/tests/fixtures/scene-1.weir");
}

static void decode_geometry(weir_unpacker *unpacker, const uint8_t *bytes, size_t size) {
    static uint32_t device[WEIR_GEOMETRY_BYTES / 4];
    weir_geometry_page page;
    if (weir_unpack_geometry(unpacker, bytes, size, &page, device, &(uint32_t){0}, NULL) != WEIR_OK)
        return;
    for (const weir_group *group = page.groups; group < page.groups + page.group_count; group++)
        for (uint32_t i = 0; i < 3u * group->triangles; i++)
            assert_true(weir_geometry_indices(device, group)[i] < group->vertices);
}

void fuzz_input(const uint8_t *input, size_t size) {
    static weir_heap heap;
    static weir_unpacker unpacker;
    static uint32_t parent_texels[WEIR_PAGE_TEXELS], page[WEIR_PAGE_TEXELS];
    if (!unpacker.heap)
        weir_unpacker_init(&unpacker, &heap);
    if (!size || size > WEIR_PAGE_TEXELS)
        return;
    weir_page_codec codec = CODECS[*input % WEIR_COUNT(CODECS)];
    if (codec == WEIR_PAGE_CODEC_GROUPS) {
        decode_geometry(&unpacker, input + 1, size - 1);
        return;
    }
    uint32_t choice = *input / WEIR_COUNT(CODECS);
    weir_parent_page parent = {
        parent_texels, {256 + choice % 2, 1 + choice / 2 % 2}, {choice % 3, 0}, {choice % 3, choice / 8 % 3}};
    weir_texture_unpacking how = {weir_page_codec_describe(codec), WEIR_FORM_BC7,
                                  .parent = codec == WEIR_PAGE_CODEC_RESIDUAL ? &parent : NULL,
                                  .keeps_texels = true};
    weir_unpack_texture(&unpacker, &how, memcpy(page, input + 1, size - 1), size - 1, NULL);
}
