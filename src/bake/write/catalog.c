/* Builds a pack's catalog. Textures' mip tails are small and always resident, so they are packed into shared,
 * pinned pages, by first fit. Textures are renumbered by format. */
#include "bake/write/writer.h"
#include "texture/table.h"

weir_status weir_writer_add_shared(pack_writer *writer, weir_form form, size_t size, weir_error *error) {
    if (!WEIR_RESERVE(writer->memory.heap, &writer->shared[form], 1))
        return WEIR_OUT_OF_MEMORY(error);
    return weir_spill_page(writer->baker, 0, weir_form_describe(form)->plain_codec, writer->page, size,
                           &writer->shared[form].data[writer->shared[form].count++], error);
}

static weir_status add_pinned(pack_writer *writer, weir_form form, size_t size, weir_error *error) {
    writer->header->pinned_pages[form]++;
    return weir_writer_add_shared(writer, form, size, error);
}

static void describe_meshes(pack_writer *writer) {
    const weir_scene *scene = &writer->baked->scene;
    for (size_t i = 0; i < scene->meshes.count; i++) {
        const weir_scene_mesh *source = &scene->meshes.data[i];
        const weir_baked_mesh *mesh = weir_baked_mesh_at(writer->baked, i);
        writer->catalog.meshes[i] =
            (weir_mesh){.name = source->name,
                        .lattice = mesh->lattice,
                        .base_step = fmax(mesh->base_step, mesh->lattice.step),
                        .triangles = source->triangles,
                        .page_count = (uint32_t)mesh->pages.extents.count,
                        .material_count = source->material_count,
                        .root_groups = mesh->root.usage.groups,
                        .border = mesh->border,
                        .flags = source->normals == WEIR_NORMALS_DERIVED ? WEIR_MESH_DERIVED_NORMALS : 0,
                        .extras = source->extras};
    }
}

/* A bit for each block of a page that is taken. */
typedef struct occupancy {
    uint64_t rows[WEIR_PAGE_BLOCKS];
} occupancy;

/* Takes the first free rectangle of that size, in reading order, and gives its corner. */
static bool claim_blocks(occupancy *taken, uint32_t across, uint32_t down, uint8_t at[2]) {
    for (uint32_t y = 0; y + down <= WEIR_PAGE_BLOCKS; y++) {
        uint64_t blocked = 0;
        for (uint32_t row = y; row < y + down; row++)
            blocked |= taken->rows[row];
        for (uint32_t x = 0; x + across <= WEIR_PAGE_BLOCKS; x++) {
            uint64_t span = (((uint64_t)1 << across) - 1) << x;
            if (blocked & span)
                continue;
            for (uint32_t row = y; row < y + down; row++)
                taken->rows[row] |= span;
            at[0] = (uint8_t)x;
            at[1] = (uint8_t)y;
            return true;
        }
    }
    return false;
}

/* All of a tail goes into one page, or none of it. */
static bool paste_tail(pack_writer *writer, occupancy *taken, const weir_baked_texture *baked,
                       weir_texture *texture) {
    weir_pyramid pyramid = weir_pyramid_of(baked->info.width, baked->info.height);
    occupancy trial = *taken;
    for (uint32_t level = pyramid.paged_levels; level < pyramid.levels; level++)
        if (!claim_blocks(&trial, weir_tail_blocks(pyramid.width, level), weir_tail_blocks(pyramid.height, level),
                          texture->tail_blocks[level - pyramid.paged_levels]))
            return false;
    *taken = trial;
    const uint8_t *blocks = baked->tail;
    for (uint32_t level = pyramid.paged_levels; level < pyramid.levels; level++) {
        uint32_t across = weir_tail_blocks(pyramid.width, level);
        uint32_t down = weir_tail_blocks(pyramid.height, level);
        const uint8_t *at = texture->tail_blocks[level - pyramid.paged_levels];
        weir_page_paste(baked->info.format, blocks, across, down, at[0], at[1], writer->page);
        blocks += (size_t)weir_form_describe(baked->info.format)->block_bytes * across * down;
    }
    return true;
}

/* NULL if all its pages are plain. */
static const uint8_t *list_tags(pack_writer *writer, const weir_baked_texture *baked) {
    weir_pyramid pyramid = weir_pyramid_of(baked->info.width, baked->info.height);
    uint8_t *tags = NULL;
    for (uint32_t page = 0; page < weir_pyramid_pages(&pyramid) && !writer->memory.failed; page++) {
        uint8_t tag = weir_listed_tag(baked->pages[page].codec_tag);
        if (tag && !tags)
            tags = WEIR_NEW(&writer->memory, uint8_t, weir_pyramid_pages(&pyramid));
        if (tags)
            tags[page] = tag;
    }
    return tags;
}

/* Appends the textures of one form to the catalog, which has `*count` so far. `renumbered` takes a map's texture
 * number in the scene to that in the catalog. */
static weir_status pack_tails(pack_writer *writer, weir_form form, uint32_t *count, uint32_t *renumbered,
                              weir_error *error) {
    occupancy taken = {0};
    size_t page_bytes = weir_form_describe(form)->page_bytes;
    memset(writer->page, 0, page_bytes);
    for (uint32_t i = 0; i < writer->header->info.textures; i++) {
        const weir_baked_texture *baked = &writer->baked->textures[i];
        if (baked->info.format != form)
            continue;
        weir_texture *texture = &writer->catalog.textures[*count];
        *texture = (weir_texture){.info = baked->info,
                                  .tail_hash = weir_part_hash(form, baked->tail, baked->tail_bytes),
                                  .coding = baked->coding,
                                  .tags = list_tags(writer, baked)};
        if (writer->memory.failed)
            return WEIR_OUT_OF_MEMORY(error);
        while (!paste_tail(writer, &taken, baked, texture)) {
            WEIR_TRY(add_pinned(writer, form, page_bytes, error));
            memset(writer->page, 0, page_bytes);
            taken = (occupancy){0};
        }
        texture->tail_page = writer->header->pinned_pages[form];
        writer->texture_sources[*count] = i;
        renumbered[i + 1] = ++*count;
    }
    return taken.rows[0] ? add_pinned(writer, form, page_bytes, error) : WEIR_OK;
}

weir_status weir_writer_fill_catalog(pack_writer *writer, weir_error *error) {
    const weir_scene *scene = &writer->baked->scene;
    weir_pack_info *info = &writer->header->info;
    weir_catalog *catalog = &writer->catalog;
    const weir_baked *baked = writer->baked;
    writer->header->joins = (uint32_t)baked->joins.count;
    writer->header->flat_materials = baked->flat_materials;
    writer->header->port_lists = (uint32_t)baked->port_list_ends.count;
    writer->header->ports = (uint32_t)baked->ports.count;
    *catalog = (weir_catalog){.nodes = scene->nodes.data,
                              .meshes = WEIR_NEW(&writer->memory, weir_mesh, scene->meshes.count),
                              .mesh_materials = scene->mesh_materials.data,
                              .materials = scene->materials.data,
                              .joins = baked->joins.data,
                              .port_list_ends = baked->port_list_ends.data,
                              .ports = baked->ports.data,
                              .textures = WEIR_NEW(&writer->memory, weir_texture, info->textures),
                              .mesh_material_count = (uint32_t)scene->mesh_materials.count};
    uint32_t *renumbered = WEIR_NEW(&writer->memory, uint32_t, info->textures + 1);
    uint32_t textures = 0;
    writer->texture_sources = WEIR_NEW(&writer->memory, uint32_t, info->textures);
    writer->page = WEIR_NEW(&writer->memory, uint8_t,
                            WEIR_MAX((size_t)WEIR_MAX_RAW_PAGE_BYTES, (size_t)WEIR_FIRST_PICTURE_BYTES));
    if (writer->memory.failed)
        return WEIR_OUT_OF_MEMORY(error);
    describe_meshes(writer);
    WEIR_TRY(weir_writer_pack_roots(writer, error));
    for (int form = WEIR_FIRST_TEXTURE_FORM; form < WEIR_FORM_COUNT; form++)
        WEIR_TRY(pack_tails(writer, form, &textures, renumbered, error));
    WEIR_EACH (weir_material, material, &scene->materials)
        for (int map = 0; map < WEIR_ALL_MAPS; map++)
            weir_map_of(material, map)->texture = renumbered[weir_map_of(material, map)->texture];
    if (!weir_catalog_derive(catalog, writer->header))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a pack holds at most %d pages of a format and %d of textures",
                         WEIR_MAX_PAGES, WEIR_TABLE_MAX_WORDS);
    weir_joint_summarise(catalog, info);
    info->compact = writer->baker->desc.quality == WEIR_QUALITY_COMPACT;
    info->compact_psnr = weir_compact_summarise(catalog, info->textures);
    info->quantisation_error = weir_quantisation_error(catalog, info->nodes);
    return WEIR_OK;
}
