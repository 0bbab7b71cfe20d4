/* Opens and closes packs. Opening never waits, so it goes in stages, one or more an update: the header, the
 * preview, the catalog, room for the page tables, the mip tails and the roots. A closed pack is freed once no load
 * or job uses it. */
#include "stream/layout.h"
#include "stream/state.h"

void weir_pack_begin_read(weir_open_pack *pack, pack_read *read, void (*start)(void *pack),
                          void (*done)(weir_reader_op *op, weir_status status)) {
    read->running = true;
    read->op = (weir_reader_op){.done = done, .user = pack};
    read->job = (weir_job){.run = start, .argument = pack};
    weir_pack_submit(pack, &read->job);
}

void weir_pack_end_read(weir_open_pack *pack, pack_read *read, weir_status status) {
    read->status = status;
    read->running = false;
    weir_pack_job_finished(pack);
}

/* What is built from the catalog is built here, off the updating thread. */
static void part_arrived(weir_reader_op *op, weir_status status) {
    weir_open_pack *pack = op->user;
    if (status == WEIR_OK && pack->stage == READING_CATALOG &&
        !(weir_scene_build_node_trees(pack) && weir_join_lists_bound(pack) && weir_names_index(pack)))
        status = weir_error_name(&op->read.error, WEIR_OUT_OF_MEMORY(&op->read.error), pack->reader.bytes.name);
    weir_pack_end_read(pack, &pack->opening, status);
}

static void start_part(void *argument) {
    weir_open_pack *pack = argument;
    if (pack->stage == READING_HEADER)
        weir_reader_read_header(&pack->reader, &pack->opening.op);
    else
        weir_reader_read_catalog(&pack->reader, &pack->opening.op);
}

/* `stage` is READING_HEADER or READING_CATALOG. */
static void read_part(weir_open_pack *pack, pack_stage stage) {
    pack->stage = stage;
    pack->growth.catalog_epoch = pack->growth.epoch;
    weir_pack_begin_read(pack, &pack->opening, start_part, part_arrived);
}

weir_status weir_stream_open(weir_stream *stream, const weir_bytes *bytes, weir_pack *handle, weir_error *error) {
    uint32_t index = 0;
    while (index < stream->packs.handles.count && stream->packs.handles.data[index].pack)
        index++;
    bool listed =
        index < stream->packs.handles.count || WEIR_PUSH(&stream->heap, &stream->packs.handles, (pack_handle){0});
    weir_open_pack *pack = listed && bytes->read ? weir_alloc(&stream->heap, 1, sizeof *pack) : NULL;
    if (!pack) {
        if (bytes->close)
            bytes->close(bytes->user);
        return bytes->read ? WEIR_OUT_OF_MEMORY(error)
                           : WEIR_FAIL(error, WEIR_INVALID, "the byte source has no read function");
    }
    pack->stream = stream;
    pack->serial = stream->packs.opened++;
    weir_reader_init(&pack->reader, bytes, &stream->unpacker, &stream->read_bytes);
    stream->packs.handles.data[index].pack = pack;
    *handle = (weir_pack){index, ++stream->packs.handles.data[index].generation};
    stream->changed = true;
    stream->outcome.state = WEIR_STREAM_LOADING;
    read_part(pack, READING_HEADER);
    return WEIR_OK;
}

weir_status weir_pack_find(const weir_stream *stream, weir_pack handle, weir_open_pack **pack, weir_error *error) {
    const pack_handle *listed =
        handle.index < stream->packs.handles.count ? &stream->packs.handles.data[handle.index] : NULL;
    if (!listed || !listed->pack || listed->generation != handle.generation)
        return WEIR_FAIL(error, WEIR_INVALID, "the pack is not open");
    *pack = listed->pack;
    return WEIR_OK;
}

weir_status weir_pack_check_past(const weir_open_pack *pack, pack_stage stage, weir_error *error) {
    if (pack->stage > stage)
        return WEIR_OK;
    WEIR_TRY(weir_error_copy(error, &pack->failure));
    return WEIR_FAIL(error, WEIR_NOT_READY, "%s: still opening", pack->reader.bytes.name);
}

static void count_preview_pins(weir_open_pack *pack, uint32_t pins) {
    pack->stream->packs.preview_pins += pins - pack->preview_pins;
    pack->preview_pins = pins;
}

/* Of that form and all later ones. */
static void close_sets(weir_open_pack *pack, weir_form first) {
    if (first == WEIR_FORM_GEOMETRY)
        count_preview_pins(pack, 0);
    EACH_SET (set, pack)
        if (set->form >= first)
            weir_page_set_close(set);
    weir_joint_pages_forget_pack(pack);
}

static bool is_busy(weir_open_pack *pack) {
    bool busy = pack->jobs != 0;
    EACH_SET (set, pack)
        busy |= set->in_use;
    return busy;
}

/* With the last pack goes all that was kept for drawing. */
static void release_cuts(const weir_open_pack *closed) {
    weir_stream *stream = closed->stream;
    bool is_last = true;
    WEIR_EACH (const pack_handle, handle, &stream->packs.handles)
        is_last &= !handle->pack;
    weir_views_forget_cuts(stream, is_last);
    weir_occluders_forget_pack(closed);
    if (is_last)
        weir_occluders_release(stream);
}

void weir_stream_close(weir_stream *stream, weir_pack handle) {
    weir_open_pack *pack;
    if (weir_pack_find(stream, handle, &pack, NULL) != WEIR_OK)
        return;
    weir_trim_note_closing(pack);
    pack->reader.closing = true;
    close_sets(pack, WEIR_FORM_GEOMETRY);
    weir_instances_close_pack(pack);
    weir_replacements_forget_pack(pack);
    weir_feedback_forget_pack(stream, pack);
    weir_page_tables_remove_pack(pack);
    stream->packs.handles.data[handle.index].pack = NULL;
    stream->changed = true;
    release_cuts(pack);
    pack->next_closed = stream->packs.closed;
    stream->packs.closed = pack;
    weir_packs_free_closed(stream);
}

void weir_packs_free_closed(weir_stream *stream) {
    for (weir_open_pack **link = &stream->packs.closed; *link;) {
        weir_open_pack *pack = *link;
        if (is_busy(pack)) {
            link = &pack->next_closed;
            continue;
        }
        *link = pack->next_closed;
        EACH_EXTENSION (extension, stream, forget_pack)
            extension->hooks->forget_pack(extension->state, pack);
        weir_growth_free(pack);
        weir_page_sets_free_closed(pack);
        weir_free(&stream->heap, pack->names);
        weir_free(&stream->heap, pack->trees.nodes.data);
        weir_reader_destroy(&pack->reader);
        weir_free(&stream->heap, pack);
    }
}

/* What is needed counts the pins of the other packs, and holds for every larger budget too. */
static weir_status refuse_budget(const weir_open_pack *pack, weir_error *error) {
    const weir_stream *stream = pack->stream;
    const weir_layout *layout = &stream->desc.layout;
    weir_pack_info all = {0};
    WEIR_EACH (const pack_handle, handle, &stream->packs.handles) {
        const weir_open_pack *other = handle->pack;
        bool holds_pins = other && other->stage != READING_HEADER && other->failure.status == WEIR_OK;
        if (other != pack && !holds_pins)
            continue;
        const weir_pack_info *info = &other->reader.header.info;
        all.table_words = WEIR_MIN(all.table_words + info->table_words, (uint32_t)WEIR_TABLE_MAX_WORDS);
        for (int pool = 0; pool < WEIR_POOL_COUNT; pool++)
            all.pinned_pages[pool] += info->pinned_pages[pool];
        for (size_t form = 0; form < WEIR_COUNT(all.later_form_pins); form++)
            all.later_form_pins[form] += info->later_form_pins[form];
    }
    uint64_t planned = weir_layout_minimum_budget(layout->fetch, stream->desc.decode, &all);
    uint64_t needed = WEIR_MAX(planned, weir_layout_need(layout, stream->desc.decode, &all));
    return weir_error_budget(error, "its roots and page tables", WEIR_MAX(needed, error->needed_bytes),
                             layout->budget_bytes);
}

/* The header has come. */
static weir_status start_preview(weir_open_pack *pack, weir_error *error) {
    weir_stream *stream = pack->stream;
    const weir_header *header = &pack->reader.header;
    pack->stage = LOADING_PREVIEW;
    pack->first_unplaced = pack->first_instance;
    if (weir_layout_need(&stream->desc.layout, stream->desc.decode, &header->info) >
        stream->desc.layout.budget_bytes)
        return WEIR_OVER_BUDGET;
    float glow = header->preview_glow;
    pack->preview_material = (weir_material){.name = "preview",
                                             .flags = header->preview_flags | WEIR_MATERIAL_PREVIEW,
                                             .alpha = WEIR_ALPHA_OPAQUE,
                                             .base_color = {1, 1, 1, 1},
                                             .emissive = {glow, glow, glow},
                                             .roughness = 0.7f};
    pack->first_material_order = stream->packs.material_orders + 1;
    stream->packs.material_orders += weir_all_materials(header) + 1;
    page_set *geometry = geometry_set(pack);
    WEIR_TRY(weir_page_sets_open_geometry(pack, error));
    /* When many packs open at once, the later ones go without, lest previews leave no room for roots. */
    uint64_t bytes = (uint64_t)(stream->packs.preview_pins + header->preview_pages) * WEIR_GEOMETRY_BYTES;
    if (!stream->packs.preview_pins || bytes <= stream->desc.layout.budget_bytes / 4)
        count_preview_pins(pack, header->preview_pages);
    return weir_page_set_pin(geometry, 0, pack->preview_pins, error);
}

/* The catalog has come. WEIR_NOT_READY until there is room for the tables; then pins the tails and roots. */
static weir_status start_roots(weir_open_pack *pack, weir_error *error) {
    const weir_header *header = &pack->reader.header;
    WEIR_TRY(weir_page_tables_add_pack(pack, error));
    pack->stage = LOADING_TAILS;
    weir_page_tables_flag_picture(pack);
    for (uint32_t i = 0; (header->info.image || header->info.image_set) && i < header->info.materials; i++)
        pack->reader.catalog.materials[i].flags |= WEIR_MATERIAL_IMAGE;
    for (int form = WEIR_FIRST_TEXTURE_FORM; form < WEIR_FORM_COUNT; form++)
        WEIR_TRY(weir_page_sets_open_form(pack, form, error));
    page_set *geometry = geometry_set(pack);
    geometry->pins_arrived = header->preview_pages;
    return weir_page_set_pin(geometry, header->preview_pages, header->pinned_pages[WEIR_FORM_GEOMETRY], error);
}

/* WEIR_NOT_READY until the tails and roots have all come, and the instances are placed; then drops the preview. */
static weir_status finish_roots(weir_open_pack *pack, weir_error *error) {
    const weir_header *header = &pack->reader.header;
    for (page_set *set = pack->geometry.next; pack->stage == LOADING_TAILS && set; set = set->next)
        if (set->is_main)
            WEIR_TRY(weir_page_set_check_pins(set, header->pinned_pages[set->form], error));
    pack->stage = LOADING_ROOTS;
    page_set *geometry = geometry_set(pack);
    WEIR_TRY(weir_page_set_check_pins(geometry, header->pinned_pages[WEIR_FORM_GEOMETRY], error));
    if (pack->first_unplaced)
        return WEIR_NOT_READY;
    pack->stage = PACK_READY;
    weir_instances_note_ready(pack);
    for (uint32_t page = 0; page < header->preview_pages; page++)
        WEIR_TRY(weir_residency_drop(pack->stream->residency, geometry->source, page, error));
    count_preview_pins(pack, 0);
    return WEIR_OK;
}

/* The reader's sentences name the pack already; these do not. */
static weir_status name_failure(const weir_open_pack *pack, weir_status status, weir_error *error) {
    if (status == WEIR_OVER_BUDGET)
        refuse_budget(pack, error);
    return status == WEIR_NOT_READY ? status : weir_error_name(error, status, pack->reader.bytes.name);
}

static weir_status advance(weir_open_pack *pack, weir_error *error) {
    if (pack->opening.status != WEIR_OK)
        return weir_error_copy(error, &pack->opening.op.read.error);
    switch (pack->stage) {
    case READING_HEADER:
        return name_failure(pack, start_preview(pack, error), error);
    case LOADING_PREVIEW:
        /* The catalog waits, so as not to delay the first picture. A bad preview is no reason to stop. */
        if (weir_page_set_check_pins(geometry_set(pack), pack->preview_pins, NULL) != WEIR_NOT_READY)
            read_part(pack, READING_CATALOG);
        return WEIR_OK;
    case READING_CATALOG:
        pack->stage = AWAITING_TABLE;
        /* fall through */
    case AWAITING_TABLE:
        return name_failure(pack, start_roots(pack, error), error);
    case LOADING_TAILS:
    case LOADING_ROOTS:
        return finish_roots(pack, error);
    case PACK_READY:
        break;
    }
    return WEIR_OK;
}

/* A pack that waits for its source to grow does not keep the stream from settling. */
static weir_status advance_if_able(weir_open_pack *pack, weir_error *error) {
    weir_stream *stream = pack->stream;
    if (pack->opening.running) {
        stream->changed = true;
        return WEIR_NOT_READY;
    }
    pack_stage before = pack->stage;
    bool catalog_lacking = before == READING_CATALOG && pack->opening.status == WEIR_TRUNCATED;
    if (before != READING_HEADER)
        WEIR_TRY(name_failure(pack, weir_growth_advance(pack, catalog_lacking, error), error));
    if (catalog_lacking && pack->growth.catalog_epoch != pack->growth.epoch)
        read_part(pack, READING_CATALOG);
    if (before == PACK_READY)
        weir_outage_advance(pack);
    if (catalog_lacking || before == PACK_READY)
        return WEIR_OK;
    weir_status status = advance(pack, error);
    stream->changed |= pack->stage != before || !pack->growth.lacking.count;
    return status;
}

void weir_packs_advance(weir_stream *stream) {
    WEIR_EACH (const pack_handle, handle, &stream->packs.handles) {
        weir_open_pack *pack = handle->pack;
        if (!pack || pack->failure.status != WEIR_OK)
            continue;
        weir_error error = {0};
        weir_status status = advance_if_able(pack, &error);
        if (status == WEIR_OK || status == WEIR_NOT_READY)
            continue;
        pack->failure = error;
        stream->changed = true;
        weir_log_write(&stream->desc.log, "%s", error.message);
        /* It keeps showing what it has, unless room is what it lacks. */
        if (pack->stage < LOADING_ROOTS)
            close_sets(pack, status == WEIR_OVER_BUDGET ? WEIR_FORM_GEOMETRY : (weir_form)WEIR_FIRST_TEXTURE_FORM);
    }
}
