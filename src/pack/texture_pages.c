/* What a catalog says of a texture's pages beyond their numbers: which are predicted, exact or joint, and which
 * other textures share the joint ones. */
#include "pack/format.h"

const weir_texture *weir_texture_of_page(const weir_header *header, const weir_catalog *catalog, weir_form form,
                                         uint32_t page) {
    if (form == WEIR_FORM_GEOMETRY || page < header->pinned_pages[form])
        return NULL;
    const weir_texture *found = catalog->textures;
    for (uint32_t left = header->info.textures; left > 1; left -= left / 2) {
        const weir_texture *middle = found + left / 2;
        if (middle->info.format < form || (middle->info.format == form && middle->first_page <= page))
            found = middle;
    }
    return found;
}

uint8_t weir_page_tag(const weir_header *header, const weir_catalog *catalog, weir_form form, uint32_t page) {
    /* The preview is geometry, and may be read before the catalog has come. */
    bool has_tags = form != WEIR_FORM_GEOMETRY && catalog->form_tags[form];
    const weir_texture *texture = has_tags ? weir_texture_of_page(header, catalog, form, page) : NULL;
    return texture ? weir_texture_tag(texture, page - texture->first_page) : WEIR_TAG_PLAIN;
}

static uint8_t tag_of_tile(const weir_texture *texture, weir_tile tile) {
    return weir_texture_tag(texture, weir_pyramid_page(&texture->pyramid, tile));
}

weir_tile weir_texture_stored_tile(const weir_texture *texture, weir_tile tile) {
    while (tile.level < texture->pyramid.paged_levels && tag_of_tile(texture, tile) == WEIR_TAG_PREDICTED)
        tile = weir_pyramid_parent(&texture->pyramid, tile);
    return tile;
}

weir_parent_page weir_parent_of(const weir_pyramid *pyramid, weir_tile tile, const uint32_t *texels) {
    weir_tile parent = weir_pyramid_parent(pyramid, tile);
    return (weir_parent_page){
        texels,
        {weir_level_side(pyramid->width, tile.level), weir_level_side(pyramid->height, tile.level)},
        {tile.x, tile.y},
        {tile.x - 2 * parent.x, tile.y - 2 * parent.y}};
}

void weir_tail_copy(const weir_texture *texture, weir_form form, const uint8_t *from, uint8_t *to) {
    const weir_pyramid *pyramid = &texture->pyramid;
    size_t rows = weir_form_block_rows(form), block_bytes = weir_form_describe(form)->block_bytes / rows;
    for (uint32_t level = pyramid->paged_levels; level < pyramid->levels; level++) {
        const uint8_t *at = texture->tail_blocks[level - pyramid->paged_levels];
        for (size_t row = at[1] * rows; row < (at[1] + weir_tail_blocks(pyramid->height, level)) * rows; row++) {
            size_t offset = (row * WEIR_PAGE_BLOCKS + at[0]) * block_bytes;
            memcpy(to + offset, from + offset, weir_tail_blocks(pyramid->width, level) * block_bytes);
        }
    }
}

bool weir_joint_tile_find(const weir_texture *texture, weir_tile tile, weir_joint_tile *joint) {
    uint8_t tag = tag_of_tile(texture, tile);
    if (!weir_tag_is_joint(tag))
        return false;
    *joint = (weir_joint_tile){.planes = weir_joint_planes_of(tag)};
    for (size_t i = 0; i < WEIR_JOINT_MAPS; i++) {
        const weir_texture *map = texture->joint_maps[i];
        /* Levels of one size lie as far from the last. A smaller map lacks the finest, and its number wraps round.
         */
        weir_tile same = {map ? tile.level + map->pyramid.levels - texture->pyramid.levels : 0, tile.x, tile.y};
        if (map && same.level < map->pyramid.paged_levels && tag_of_tile(map, same) == tag) {
            joint->maps[joint->count] = map;
            joint->tiles[joint->count++] = same;
        }
    }
    return joint->count >= joint->planes.count;
}

static bool sizes_match(const weir_pyramid *a, const weir_pyramid *b) {
    return weir_pyramid_is_level_of(a, b) || weir_pyramid_is_level_of(b, a);
}

static bool join_group(weir_texture *textures, uint32_t count, weir_texture *texture) {
    const weir_texture_coding *coding = &texture->coding;
    if (coding->joint_group > count || coding->joint_map >= WEIR_JOINT_MAPS)
        return false;
    if (!coding->joint_group)
        return true;
    const weir_texture **maps = textures[coding->joint_group - 1].group;
    for (size_t i = 0; i < WEIR_JOINT_MAPS; i++)
        if (maps[i] && (i == coding->joint_map || !sizes_match(&maps[i]->pyramid, &texture->pyramid)))
            return false;
    maps[coding->joint_map] = texture;
    texture->joint_maps = maps;
    return true;
}

/* The coarsest page has no parent to predict it. */
static bool take_tags(weir_catalog *catalog, weir_header *header, weir_texture *texture) {
    uint32_t pages = weir_pyramid_pages(&texture->pyramid), present = 0;
    for (uint32_t page = 0; texture->tags && page < pages; page++) {
        if (texture->tags[page] >= WEIR_LISTED_TAGS)
            return false;
        present |= 1u << texture->tags[page];
        header->exact_pages += texture->tags[page] == WEIR_TAG_EXACT;
    }
    for (uint32_t tag = WEIR_TAG_PLAIN + 1; tag < WEIR_LISTED_TAGS; tag++)
        if (present >> tag & 1 && (!weir_form_has_tag(texture->info.format, (uint8_t)tag) ||
                                   (weir_tag_is_joint(tag) && !texture->joint_maps)))
            return false;
    catalog->form_tags[texture->info.format] |= present & ~(1u << WEIR_TAG_PLAIN);
    if (!(present >> WEIR_TAG_PREDICTED & 1))
        return true;
    texture->pyramid.predicted_words = (uint32_t)weir_divide_up(pages, 32);
    return texture->tags[pages - 1] != WEIR_TAG_PREDICTED;
}

static uint32_t count_carried_tiles(const weir_texture *texture) {
    uint32_t count = 0;
    weir_joint_tile joint;
    for (uint32_t page = 0; texture->joint_maps && page < weir_pyramid_pages(&texture->pyramid); page++)
        count += weir_joint_tile_find(texture, weir_pyramid_tile(&texture->pyramid, page), &joint) &&
                 joint.maps[0] == texture;
    return count;
}

bool weir_texture_pages_derive(weir_catalog *catalog, weir_header *header) {
    weir_texture *textures = catalog->textures, *end = textures + header->info.textures;
    header->exact_pages = catalog->joint_tiles = 0;
    for (weir_texture *texture = textures; texture < end; texture++)
        if (!join_group(textures, header->info.textures, texture) || !take_tags(catalog, header, texture))
            return false;
    for (const weir_texture *texture = textures; texture < end; texture++)
        catalog->joint_tiles += texture->tags ? count_carried_tiles(texture) : 0;
    return true;
}
