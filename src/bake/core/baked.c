/* Counts and frees what has been baked, and lays out the parts of a texture that the tiler and the merge both make.
 */
#include "bake/core/baked.h"

#include "bake/core/notices.h"

bool weir_page_usage_add(weir_page_usage *used, const weir_page_usage *added) {
    weir_page_usage sum = {.bytes = used->bytes + added->bytes,
                           .device_bytes = used->device_bytes + added->device_bytes,
                           .groups = (uint16_t)(used->groups + added->groups),
                           .links = (uint16_t)(used->links + added->links),
                           .sections = (uint16_t)(used->sections + added->sections)};
    bool fits = sum.bytes <= WEIR_GEOMETRY_RAW_BYTES && sum.device_bytes <= WEIR_GEOMETRY_BYTES &&
                sum.groups <= WEIR_PAGE_GROUPS && sum.links <= WEIR_PAGE_LINKS &&
                sum.sections <= WEIR_PAGE_SECTIONS;
    if (fits)
        *used = sum;
    return fits;
}

weir_status weir_baked_root_save(weir_baker *baker, const uint8_t *bytes, const weir_page_usage *usage,
                                 weir_baked_root *root, weir_error *error) {
    *root = (weir_baked_root){atomic_fetch_add(&baker->spill_size, usage->bytes), *usage};
    return weir_error_name(error, weir_file_write(baker->spill, root->offset, bytes, usage->bytes, error),
                           baker->desc.output);
}

bool weir_page_list_append(weir_heap *heap, weir_page_list *list, const weir_page_list *added) {
    if (!WEIR_RESERVE(heap, &list->extents, added->extents.count) ||
        !WEIR_RESERVE(heap, &list->runs, added->runs.count))
        return false;
    WEIR_EACH (const weir_level_run, run, &added->runs)
        list->runs.data[list->runs.count++] =
            (weir_level_run){run->end + (uint32_t)list->extents.count, run->level};
    WEIR_EACH (const weir_extent, extent, &added->extents)
        list->extents.data[list->extents.count++] = *extent;
    return true;
}

void weir_page_list_free(weir_heap *heap, weir_page_list *list) {
    weir_free(heap, list->extents.data);
    weir_free(heap, list->runs.data);
    *list = (weir_page_list){0};
}

void weir_baked_mesh_free(weir_heap *heap, weir_baked_mesh *baked) {
    weir_page_list_free(heap, &baked->pages);
    weir_free(heap, baked->small_parts.data);
}

void weir_baked_free(weir_baked *baked) {
    weir_heap *heap = baked->scene.memory.heap;
    WEIR_EACH (weir_baked_mesh, mesh, &baked->join_meshes)
        weir_baked_mesh_free(heap, mesh);
    weir_free(heap, baked->join_meshes.data);
    weir_free(heap, baked->joins.data);
    weir_free(heap, baked->port_list_ends.data);
    weir_free(heap, baked->ports.data);
    for (size_t i = 0; baked->meshes && i < baked->scene.meshes.count - baked->join_meshes.count; i++)
        weir_baked_mesh_free(heap, &baked->meshes[i]);
    for (size_t i = 0; baked->textures && i < baked->scene.textures.count; i++)
        weir_scope_free(&baked->textures[i].memory);
    weir_scene_free(&baked->scene);
}

static void log_dropped(weir_notices *collapsed, const char *file, weir_dropped_triangles dropped) {
    const weir_log *log = collapsed->log;
    if (dropped.infinite)
        weir_log_write(log, "%s: dropped %" PRIu64 " triangles with a corner that is not finite", file,
                       dropped.infinite);
    if (dropped.too_small)
        weir_log_write(log,
                       "%s: dropped %" PRIu64 " triangles that rounding collapsed. For %" PRIu64
                       " of them, the %d bits that a pack has across a mesh are too few: save small detail as a "
                       "mesh or file of its own",
                       file, dropped.collapsed, dropped.too_small, WEIR_LATTICE_BITS);
    else if (dropped.collapsed)
        weir_log_write(weir_notices_next(collapsed),
                       "%s: dropped %" PRIu64 " thin or tiny triangles that rounding collapsed", file,
                       dropped.collapsed);
}

/* Each input gets its own notices. Its meshes, apart from small parts, are consecutive, and share the pointer to
 * its name. */
void weir_baked_count_triangles(weir_baked *baked, const weir_log *log) {
    weir_scene_mesh *meshes = baked->scene.meshes.data;
    weir_dropped_triangles dropped = {0};
    weir_notices collapsed = {.log = log};
    for (size_t i = 0, end = baked->scene.meshes.count; i < end; i++) {
        const weir_baked_mesh *mesh = &baked->meshes[i];
        meshes[i].triangles = mesh->triangles;
        dropped.infinite += mesh->dropped.infinite;
        dropped.collapsed += mesh->dropped.collapsed;
        dropped.too_small += mesh->dropped.too_small;
        if (i + 1 < end && meshes[i + 1].file == meshes[i].file)
            continue;
        log_dropped(&collapsed, meshes[i].file, dropped);
        dropped = (weir_dropped_triangles){0};
    }
    weir_notices_end(&collapsed, "files have thin or tiny triangles that rounding collapsed");
}

void weir_page_paste(weir_form form, const uint8_t *blocks, uint32_t across, uint32_t down, uint32_t x, uint32_t y,
                     uint8_t *page) {
    size_t rows_per_block = weir_form_block_rows(form),
           bytes = weir_form_describe(form)->block_bytes / rows_per_block;
    for (size_t row = 0; row < down * rows_per_block; row++)
        memcpy(page + ((y * rows_per_block + row) * WEIR_PAGE_BLOCKS + x) * bytes, blocks + row * across * bytes,
               across * bytes);
}

uint32_t weir_thumbnail_prepare(weir_baked_texture *baked, size_t scene_textures) {
    /* The first limits all of a scene's thumbnails together. */
    enum { MAX_THUMBNAIL_TEXELS = 1 << 24, TAIL_SIDE = 1 << (WEIR_TAIL_LEVELS - 1) };
    uint32_t side = WEIR_PAGE_CONTENT, level = 0;
    while (side > TAIL_SIDE && scene_textures * side * side > MAX_THUMBNAIL_TEXELS)
        side /= 2;
    while (WEIR_MAX(baked->info.width, baked->info.height) >> level > side)
        level++;
    baked->thumbnail_width = weir_level_side(baked->info.width, level);
    baked->thumbnail_height = weir_level_side(baked->info.height, level);
    baked->thumbnail = WEIR_NEW(&baked->memory, uint32_t, (size_t)baked->thumbnail_width * baked->thumbnail_height);
    return level;
}
