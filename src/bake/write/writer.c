/* Writes a pack: the header, the preview, the catalog, and then the pages from the spill file in progressive order,
 * coarsest first. Equal pages are stored once. docs/pack-format.md describes the result. */
#include "bake/write/writer.h"

/* A pack's first two levels of detail are its preview's first page, and the whole preview. */
enum { PREVIEW_LEVELS = 2 };

/* Adds pages `from` up to `to` of a mesh, a texture or a form's pinned pages. `shape.first_page` is the pack's
 * number for `pages[0]`. */
static bool add_run(pack_writer *writer, weir_run shape, const weir_extent *pages, uint32_t from, uint32_t to) {
    shape.first_page += from;
    shape.count = to - from;
    shape.across = WEIR_OR(shape.across, shape.count);
    return from == to || WEIR_PUSH(writer->memory.heap, &writer->runs, (spilled_run){shape, pages + from});
}

static uint32_t count_levels(const weir_baked_mesh *mesh) {
    uint32_t levels = 0;
    WEIR_EACH (const weir_level_run, run, &mesh->pages.runs)
        levels = WEIR_MAX(levels, run->level + 1);
    return levels;
}

/* A scene is drawn through its joins, so their levels come before any root that is not pinned. This is the rank
 * after which those of meshes and textures start. */
static uint32_t last_rank_of_roots(const pack_writer *writer) {
    uint32_t levels = 0;
    for (uint32_t mesh = writer->header->info.meshes; mesh < weir_all_meshes(writer->header); mesh++)
        levels = WEIR_MAX(levels, count_levels(weir_baked_mesh_at(writer->baked, mesh)));
    return WEIR_RANK_ROOTS + levels + (writer->header->unpinned_root_pages != 0);
}

static bool add_shared_runs(pack_writer *writer, uint32_t form, uint32_t last_root_rank) {
    const weir_extent *pages = writer->shared[form].data;
    uint32_t count = (uint32_t)writer->shared[form].count;
    if (form != WEIR_FORM_GEOMETRY)
        return add_run(writer, (weir_run){.form = form, .rank = WEIR_RANK_TAILS}, pages, 0, count);
    uint32_t pinned = count - writer->header->unpinned_root_pages;
    weir_run shape = {.form = form, .first_page = writer->header->preview_pages, .rank = WEIR_RANK_ROOTS};
    bool ok = add_run(writer, shape, pages, 0, pinned);
    shape.rank = last_root_rank;
    return ok && add_run(writer, shape, pages, pinned, count);
}

/* The finer a level, the higher its rank, and the later it comes in the file. */
static bool add_mesh_runs(pack_writer *writer, uint32_t number, uint32_t rank_of_root) {
    const weir_baked_mesh *mesh = weir_baked_mesh_at(writer->baked, number);
    uint32_t levels = count_levels(mesh), start = 0;
    WEIR_EACH (const weir_level_run, run, &mesh->pages.runs) {
        weir_run shape = {.form = WEIR_FORM_GEOMETRY,
                          .first_page = writer->catalog.meshes[number].first_page,
                          .rank = rank_of_root + levels - run->level};
        if (!add_run(writer, shape, mesh->pages.extents.data, start, run->end))
            return false;
        start = run->end;
    }
    return true;
}

static bool add_texture_runs(pack_writer *writer, uint32_t number, uint32_t last_root_rank) {
    const weir_texture *texture = &writer->catalog.textures[number];
    const weir_pyramid *pyramid = &texture->pyramid;
    const weir_extent *pages = writer->baked->textures[writer->texture_sources[number]].pages;
    for (uint32_t level = 0; level < pyramid->paged_levels; level++) {
        weir_run shape = {.form = texture->info.format,
                          .first_page = texture->first_page,
                          .across = weir_level_pages(pyramid->width, level),
                          .rank = last_root_rank + pyramid->paged_levels - level};
        if (!add_run(writer, shape, pages, pyramid->first_page[level], pyramid->first_page[level + 1]))
            return false;
    }
    return true;
}

/* In the catalog's order: by form and page. */
static bool list_runs(pack_writer *writer) {
    const weir_pack_info *info = &writer->header->info;
    bool ok = true;
    uint32_t texture = 0, last_root_rank = last_rank_of_roots(writer);
    for (uint32_t form = 0; form < WEIR_FORM_COUNT; form++) {
        ok &= add_shared_runs(writer, form, last_root_rank);
        for (uint32_t mesh = 0; form == WEIR_FORM_GEOMETRY && mesh < weir_all_meshes(writer->header); mesh++)
            ok &= add_mesh_runs(writer, mesh, mesh < info->meshes ? last_root_rank : WEIR_RANK_ROOTS);
        for (; texture < info->textures && writer->catalog.textures[texture].info.format == form; texture++)
            ok &= add_texture_runs(writer, texture, last_root_rank);
    }
    return ok;
}

/* How many pages that part of the index lists. */
static size_t part_pages(const pack_writer *writer, size_t part) {
    return WEIR_MIN(weir_listed_pages(writer->header) - part * WEIR_INDEX_PART, WEIR_INDEX_PART);
}

/* Gives a spilled page its place in the body, after a new part of the index if one is due. */
static void list_page(pack_writer *writer, uint32_t position, weir_form form, weir_extent extent) {
    if (position % WEIR_INDEX_PART == 0) {
        uint32_t size = (uint32_t)part_pages(writer, position / WEIR_INDEX_PART) * WEIR_EXTENT_BYTES;
        writer->catalog.index[position / WEIR_INDEX_PART] =
            (weir_extent){.offset = writer->body_bytes, .stored = size, .raw = size};
        writer->body_bytes += size;
    }
    const listed_page *first = &writer->pages[weir_map_add(&writer->by_hash, extent.hash.low, position)];
    listed_page page = {.extent = extent, .spill_offset = extent.offset};
    page.duplicate = first != &writer->pages[position] && weir_hash_equal(first->extent.hash, extent.hash);
    if (page.duplicate) {
        page.extent.offset = first->extent.offset;
    } else {
        page.extent.offset = writer->body_bytes;
        writer->body_bytes += extent.stored;
        writer->header->info.pages++;
    }
    weir_pack_info *info = &writer->header->info;
    uint64_t *of_kind = form == WEIR_FORM_GEOMETRY ? &info->geometry_bytes : &info->texture_bytes;
    *of_kind += WEIR_EXTENT_BYTES + (page.duplicate ? 0 : extent.stored);
    writer->pages[position] = page;
}

/* Lays out the body, bundle by bundle. */
static weir_status order_pages(pack_writer *writer, weir_error *error) {
    weir_catalog *catalog = &writer->catalog;
    if (!list_runs(writer) ||
        !weir_map_reserve(writer->memory.heap, &writer->by_hash, weir_listed_pages(writer->header)))
        return WEIR_OUT_OF_MEMORY(error);
    catalog->run_count = (uint32_t)writer->runs.count;
    catalog->runs = WEIR_NEW(&writer->memory, weir_run, writer->runs.count);
    catalog->index = WEIR_NEW(&writer->memory, weir_extent, weir_index_parts(writer->header));
    writer->pages = WEIR_NEW(&writer->memory, listed_page, weir_listed_pages(writer->header));
    for (uint32_t i = 0; !writer->memory.failed && i < catalog->run_count; i++)
        catalog->runs[i] = writer->runs.data[i].run;
    if (writer->memory.failed || !weir_bundles_order(catalog, &writer->memory))
        return WEIR_OUT_OF_MEMORY(error);
    writer->header->info.pages = writer->header->preview_pages;
    weir_levels *levels = &writer->header->info.levels;
    for (uint32_t i = 0, position = 0; i < catalog->bundle_count; i++) {
        const spilled_run *source = &writer->runs.data[catalog->bundles[i].run];
        uint32_t pages[WEIR_BUNDLE_PAGES];
        uint32_t count = weir_bundle_pages(catalog, catalog->bundles[i], pages);
        for (uint32_t page = 0; page < count; page++)
            list_page(writer, position++, source->run.form, source->pages[pages[page] - source->run.first_page]);
        /* Tails and roots are one level. Ends count from the body's start until place_levels. */
        levels->count = PREVIEW_LEVELS + WEIR_CLAMP(source->run.rank, 1, WEIR_MAX_DETAIL_LEVELS - PREVIEW_LEVELS);
        levels->ends[levels->count - 1] = writer->body_bytes;
    }
    return WEIR_OK;
}

/* Turns the ends of the levels of detail into offsets in the file, once the body's start is known. */
static void place_levels(const pack_writer *writer) {
    weir_header *header = writer->header;
    uint64_t *ends = header->info.levels.ends;
    ends[0] = header->preview[0].offset + header->preview[0].stored;
    ends[1] = header->catalog.offset;
    for (uint32_t i = PREVIEW_LEVELS; i < header->info.levels.count; i++)
        ends[i] = WEIR_MAX(writer->body_start + ends[i], ends[i - 1]);
}

static weir_status write_at(const pack_writer *writer, uint64_t offset, const void *bytes, size_t size,
                            weir_error *error) {
    return weir_file_write(writer->output->file, offset, bytes, size, error);
}

/* Writes one part of the index, and the pages after it. */
static weir_status write_part(void *context, size_t part, uint32_t thread, weir_error *error) {
    enum { BUFFER_BYTES = 1 << 20 };
    (void)thread;
    pack_writer *writer = context;
    uint8_t *buffer = weir_resize(writer->memory.heap, NULL, 1, BUFFER_BYTES);
    if (!buffer)
        return WEIR_OUT_OF_MEMORY(error);
    listed_page *first = writer->pages + part * WEIR_INDEX_PART;
    listed_page *end = first + part_pages(writer, part);
    weir_fields fields = weir_fields_write(buffer, BUFFER_BYTES);
    for (listed_page *page = first; page < end; page++)
        weir_page_extent_fields(&fields, &page->extent);
    uint64_t offset = writer->body_start + writer->catalog.index[part].offset;
    size_t filled = fields.at;
    weir_status status = WEIR_OK;
    for (const listed_page *page = first; status == WEIR_OK && page < end; page++) {
        if (page->duplicate)
            continue;
        if (filled + page->extent.stored > BUFFER_BYTES) {
            status = write_at(writer, offset, buffer, filled, error);
            offset += filled;
            filled = 0;
        }
        if (status == WEIR_OK)
            status = weir_file_read(writer->baker->spill, page->spill_offset, buffer + filled, page->extent.stored,
                                    error);
        filled += page->extent.stored;
    }
    if (status == WEIR_OK)
        status = write_at(writer, offset, buffer, filled, error);
    weir_free(writer->memory.heap, buffer);
    return status;
}

static void hash_index(pack_writer *writer) {
    for (size_t part = 0; part < weir_index_parts(writer->header); part++) {
        weir_fields fields = weir_fields_write(writer->page, (size_t)WEIR_INDEX_PART * WEIR_EXTENT_BYTES);
        for (size_t i = 0; i < part_pages(writer, part); i++)
            weir_page_extent_fields(&fields, &writer->pages[part * WEIR_INDEX_PART + i].extent);
        writer->catalog.index[part].hash = weir_hash_bytes(WEIR_SEED_INDEX, writer->page, fields.at);
    }
}

/* Moves an extent from the spill file to the end of what is written, through `buffer`. */
static weir_status append(pack_writer *writer, weir_extent *extent, uint8_t *buffer, weir_error *error) {
    WEIR_TRY(weir_file_read(writer->baker->spill, extent->offset, buffer, extent->stored, error));
    extent->offset = writer->body_start;
    writer->body_start += extent->stored;
    return write_at(writer, extent->offset, buffer, extent->stored, error);
}

static weir_status write_all(pack_writer *writer, weir_error *error) {
    weir_header *header = writer->header;
    hash_index(writer);
    size_t size = weir_catalog_write(header, &writer->catalog, NULL, 0);
    if (size > WEIR_MAX_CATALOG_BYTES)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "the names, nodes and materials take more than %d bytes",
                         WEIR_MAX_CATALOG_BYTES);
    uint8_t *catalog = WEIR_NEW(&writer->memory, uint8_t, size);
    if (!catalog)
        return WEIR_OUT_OF_MEMORY(error);
    weir_catalog_write(header, &writer->catalog, catalog, size);
    WEIR_TRY(weir_spill_catalog(writer->baker, catalog, size, &header->catalog, error));
    writer->body_start = WEIR_HEADER_BYTES;
    for (uint32_t i = 0; i < WEIR_PREVIEW_PAGES; i++) {
        if (i < header->preview_pages)
            WEIR_TRY(append(writer, &header->preview[i], writer->page, error));
        else
            header->preview[i] = (weir_extent){0};
    }
    WEIR_TRY(append(writer, &header->catalog, catalog, error));
    header->info.bytes = writer->body_start + writer->body_bytes;
    place_levels(writer);
    weir_header_write(header, writer->page);
    WEIR_TRY(write_at(writer, 0, writer->page, WEIR_HEADER_BYTES, error));
    WEIR_TRY(weir_parallel_for(writer->baker->parallel, 0, weir_index_parts(header), write_part, writer, error));
    return weir_output_commit(writer->output, error);
}

weir_status weir_pack_write(weir_baker *baker, const weir_baked *baked, weir_header *header, weir_output *output,
                            weir_error *error) {
    pack_writer writer = {
        .baker = baker, .baked = baked, .header = header, .output = output, .memory = {.heap = &baker->heap}};
    weir_status status = weir_writer_fill_catalog(&writer, error);
    if (status == WEIR_OK)
        status = order_pages(&writer, error);
    if (status == WEIR_OK)
        status = weir_error_name(error, write_all(&writer, error), baker->desc.output);
    for (int form = 0; form < WEIR_FORM_COUNT; form++)
        weir_free(&baker->heap, writer.shared[form].data);
    weir_free(&baker->heap, writer.runs.data);
    weir_free(&baker->heap, writer.by_hash.cells);
    weir_scope_free(&writer.memory);
    return status;
}
