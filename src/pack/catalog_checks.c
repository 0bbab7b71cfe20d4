/* The checks that a catalog must pass before a reader relies on it. */
#include "base/map.h"
#include "pack/format.h"

static weir_status refuse_part(const char *part, weir_error *error) {
    return WEIR_FAIL(error, WEIR_DAMAGED, "the catalog is damaged: %s is unsound", part);
}

/* `ends` holds, for each open ancestor of a node, the number of the first node that is not its descendant. */
weir_status weir_catalog_check_tree(const weir_node *nodes, uint32_t count, weir_error *error) {
    uint32_t ends[WEIR_MAX_NODE_DEPTH], depth = 0;
    for (uint32_t i = 0; i < count; i++) {
        while (depth && ends[depth - 1] == i)
            depth--;
        uint64_t end = (uint64_t)i + 1 + nodes[i].descendants;
        if (depth ? end > ends[depth - 1] : end != count)
            return refuse_part("the node tree", error);
        if (depth == WEIR_MAX_NODE_DEPTH)
            return WEIR_FAIL(error, WEIR_UNSUPPORTED, "its nodes are more than %d deep", WEIR_MAX_NODE_DEPTH);
        ends[depth++] = (uint32_t)end;
    }
    return WEIR_OK;
}

static bool border_is_valid(const weir_mesh *mesh) {
    const weir_border_level *border = &mesh->border;
    return border->first_page == WEIR_NONE ||
           (border->first_page <= mesh->page_count && border->page_count <= mesh->page_count - border->first_page);
}

/* Each root has groups of its own, so that a short catalog cannot have one copied without end. `taken` has a bit
 * for each group of each page of roots. */
static bool mesh_is_valid(const weir_mesh *mesh, const weir_header *header, weir_map *taken) {
    if (!weir_lattice_is_valid(&mesh->lattice) || !(mesh->base_step >= mesh->lattice.step) ||
        !isfinite(mesh->base_step) || !border_is_valid(mesh) || mesh->root_page < header->preview_pages ||
        mesh->root_page >= weir_roots_end(header) || mesh->root_groups - 1 >= WEIR_ROOT_GROUPS ||
        mesh->root_group > WEIR_PAGE_GROUPS - mesh->root_groups)
        return false;
    /* A map's value is never all ones, so each half of a page has its own. */
    for (uint32_t group = mesh->root_group; group < mesh->root_group + mesh->root_groups; group++) {
        uint64_t key = (uint64_t)mesh->root_page * 2 + group / 16;
        weir_map_add(taken, key, 0);
        uint32_t *bits = &weir_map_probe(taken, key)->value;
        if (*bits >> group % 16 & 1)
            return false;
        *bits |= 1u << group % 16;
    }
    return true;
}

/* Notes in the mesh which of its pages have ports. */
static bool port_is_valid(weir_catalog *catalog, const weir_join *join, const weir_port *port) {
    if (port->node - join->node > catalog->nodes[join->node].descendants ||
        catalog->nodes[port->node].mesh == WEIR_NONE)
        return false;
    weir_mesh *mesh = &catalog->meshes[catalog->nodes[port->node].mesh];
    if (weir_target_kind(port->target) != WEIR_TARGET_PAGE)
        return port->target - weir_target(WEIR_TARGET_ROOT_GROUP, 0) < mesh->root_groups;
    mesh->first_port_page = WEIR_MIN(mesh->first_port_page, port->target);
    return port->target < mesh->page_count;
}

/* Also gives each node its join, and each join its first list. */
static bool joins_are_valid(const weir_header *header, weir_catalog *catalog) {
    uint32_t list = 0, port = 0;
    for (uint32_t i = 0; i < header->joins; i++) {
        weir_join *join = &catalog->joins[i];
        if (join->node >= header->info.nodes || catalog->nodes[join->node].join != WEIR_NONE ||
            !transform_finite(&join->frame) || join->list_count > header->port_lists - list)
            return false;
        catalog->nodes[join->node].join = i;
        for (join->first_list = list; list < join->first_list + join->list_count; list++) {
            if (catalog->port_list_ends[list] < port || catalog->port_list_ends[list] > header->ports)
                return false;
            for (; port < catalog->port_list_ends[list]; port++)
                if (!port_is_valid(catalog, join, &catalog->ports[port]))
                    return false;
        }
    }
    return list == header->port_lists && port == header->ports;
}

static bool material_is_valid(const weir_material *material, const weir_pack_info *pack, bool is_flat) {
    for (int map = 0; map < WEIR_ALL_MAPS; map++)
        if (weir_map_of(material, map)->texture > pack->textures || weir_map_of(material, map)->uv_set > 1)
            return false;
    return material->alpha <= WEIR_ALPHA_BLEND &&
           (material->flags & ~(uint32_t)WEIR_STORED_MATERIAL_FLAGS) == (is_flat ? WEIR_MATERIAL_FLAT : 0);
}

/* `filled` counts the blocks that tails take of the current page, which bounds how many can share one. */
static bool texture_is_valid(const weir_texture *texture, const weir_texture *previous, const weir_header *header,
                             uint32_t *filled) {
    const weir_texture_info *info = &texture->info;
    if (info->width - 1 >= WEIR_MAX_TEXTURE_SIDE || info->height - 1 >= WEIR_MAX_TEXTURE_SIDE ||
        info->format == WEIR_FORM_GEOMETRY || info->format >= WEIR_FORM_COUNT ||
        info->meaning > WEIR_MEANING_NORMAL || info->magnify > WEIR_MAGNIFY_NEAREST ||
        info->minify > WEIR_MINIFY_NEAREST_MIPMAP_LINEAR || info->wrap[0] > WEIR_WRAP_MIRROR ||
        info->wrap[1] > WEIR_WRAP_MIRROR || texture->tail_page >= header->pinned_pages[info->format])
        return false;
    bool has_range = isfinite(info->range[0]) && isfinite(info->range[1]) && info->range[0] != info->range[1];
    if (texture->coding.flags & ~WEIR_CODING_FLAGS || (weir_form_describe(info->format)->deep && !has_range))
        return false;
    bool same_form = previous && previous->info.format == info->format;
    if ((previous && previous->info.format > info->format) ||
        (same_form && previous->tail_page > texture->tail_page))
        return false;
    if (!same_form || previous->tail_page != texture->tail_page)
        *filled = 0;
    weir_pyramid pyramid = weir_pyramid_of(info->width, info->height);
    for (uint32_t level = pyramid.paged_levels; level < pyramid.levels; level++) {
        const uint8_t *at = texture->tail_blocks[level - pyramid.paged_levels];
        uint32_t across = weir_tail_blocks(info->width, level), down = weir_tail_blocks(info->height, level);
        if (at[0] + across > WEIR_PAGE_BLOCKS || at[1] + down > WEIR_PAGE_BLOCKS)
            return false;
        *filled += across * down;
    }
    return *filled <= WEIR_PAGE_BLOCKS * WEIR_PAGE_BLOCKS;
}

/* The runs must tile each form's pages in order. */
static bool runs_are_valid(const weir_header *header, const weir_catalog *catalog) {
    const weir_run *run = catalog->runs, *end = run + catalog->run_count;
    for (uint32_t form = 0; form < WEIR_FORM_COUNT; form++) {
        uint64_t next = form == WEIR_FORM_GEOMETRY ? header->preview_pages : 0;
        for (; run < end && run->form == form; next += run++->count)
            if (run->first_page != next || !run->count || !run->across || run->count % run->across)
                return false;
        if (next != header->form_pages[form])
            return false;
    }
    return run == end;
}

static const char *find_invalid_part(const weir_header *header, weir_catalog *catalog, weir_map *taken) {
    const weir_pack_info *info = &header->info;
    for (const weir_node *node = catalog->nodes; node < catalog->nodes + info->nodes; node++)
        if ((node->mesh != WEIR_NONE && node->mesh >= info->meshes) || !transform_finite(&node->transform) ||
            node->flags & ~(uint32_t)WEIR_NODE_MOVABLE)
            return "a node";
    for (uint32_t i = 0; i < weir_all_meshes(header); i++)
        if (!mesh_is_valid(&catalog->meshes[i], header, taken) ||
            catalog->meshes[i].flags & ~(uint32_t)WEIR_MESH_DERIVED_NORMALS)
            return "a mesh";
    for (uint32_t i = 0; i < weir_all_materials(header); i++)
        if (!material_is_valid(&catalog->materials[i], info, i >= info->materials))
            return "a material";
    for (uint32_t i = 0, filled = 0; i < info->textures; i++)
        if (!texture_is_valid(&catalog->textures[i], i ? &catalog->textures[i - 1] : NULL, header, &filled))
            return "a texture";
    weir_header derived = *header;
    if (!weir_catalog_derive(catalog, &derived) || derived.info.table_words != info->table_words ||
        derived.exact_pages != header->exact_pages ||
        memcmp(derived.form_pages, header->form_pages, sizeof header->form_pages) != 0)
        return "a count";
    /* Only joins may use flat materials. */
    uint32_t first_of_joins = header->joins ? catalog->meshes[info->meshes].first_material : UINT32_MAX;
    for (uint32_t i = 0; i < catalog->mesh_material_count; i++)
        if (catalog->mesh_materials[i] >= (i < first_of_joins ? info->materials : weir_all_materials(header)))
            return "a mesh's material";
    if (!joins_are_valid(header, catalog))
        return "a join";
    return runs_are_valid(header, catalog) ? NULL : "the list of runs";
}

weir_status weir_catalog_check(const weir_header *header, weir_catalog *catalog, weir_heap *heap,
                               weir_error *error) {
    WEIR_TRY(weir_catalog_check_tree(catalog->nodes, header->info.nodes, error));
    weir_map taken = {0};
    if (!weir_map_reserve(heap, &taken, 2 * (size_t)WEIR_MIN(weir_roots_end(header), weir_all_meshes(header)) + 1))
        return WEIR_OUT_OF_MEMORY(error);
    const char *part = find_invalid_part(header, catalog, &taken);
    weir_free(heap, taken.cells);
    return part ? refuse_part(part, error) : WEIR_OK;
}
