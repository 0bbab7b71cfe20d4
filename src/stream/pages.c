/* A load's buffer holds: the page as the device takes it, which first serves for its stored bytes; for geometry,
 * what the host keeps; the reader's step; and the raw page, where that differs from the device's. */
#include "stream/state.h"

typedef struct load_work {
    weir_step step;
    weir_load *load;
    const page_set *set;
} load_work;

static size_t work_offset(const page_set *set) {
    if (set->format == WEIR_FORMAT_GEOMETRY)
        return WEIR_GEOMETRY_RAW_BYTES + weir_round_up(sizeof(weir_geometry_page), 16);
    return weir_format_page_bytes(set->pool);
}

static weir_geometry_page *kept_part(const void *data) {
    return (weir_geometry_page *)((char *)data + WEIR_GEOMETRY_RAW_BYTES);
}

static bool is_converted(const page_set *set) {
    return set->format == WEIR_FORMAT_GEOMETRY || set->format != set->pool;
}

static void page_read(weir_step *step, weir_status status) {
    const load_work *work = (const load_work *)step;
    weir_load *load = work->load;
    const page_set *set = work->set;
    if (status == WEIR_OK && set->format == WEIR_FORMAT_GEOMETRY) {
        status = weir_geometry_decode(step->raw, step->extent.raw, kept_part(load->data), load->data, &load->bytes,
                                      &step->read.error);
        status = weir_reader_blame_page(step, status);
    } else if (status == WEIR_OK && is_converted(set)) {
        const weir_stream_desc *desc = &set->pack->stream->desc;
        weir_codec_desc codec = {weir_block_format_of(set->format), WEIR_PAGE_SIDE, WEIR_PAGE_SIDE,
                                 .simd = desc->simd};
        status = desc->decoder.decode ? desc->decoder.decode(desc->decoder.user, set->format, step->raw, load->data,
                                                             &step->read.error)
                                      : weir_codec_decode(&codec, step->raw, load->data, &step->read.error);
    }
    load->hash = step->extent.hash;
    if (status != WEIR_OK)
        load->error = step->read.error;
    weir_load_finish(load, status);
}

static void load_page(void *user, weir_load *load) {
    const page_set *set = user;
    load_work *work = (load_work *)((char *)load->data + work_offset(set));
    uint8_t *spare = (uint8_t *)(work + 1);
    work->load = load;
    work->set = set;
    work->step.done = page_read;
    work->step.format = set->format;
    work->step.page = load->page;
    work->step.raw = is_converted(set) ? spare : load->data;
    work->step.scratch = is_converted(set) ? load->data : spare;
    weir_reader_read_page(&set->pack->reader, &work->step);
}

static void set_closed(void *user) {
    ((page_set *)user)->open = false;
}

weir_status weir_set_open(page_set *set, open_pack *pack, weir_format format, weir_error *error) {
    weir_stream *stream = pack->stream;
    const weir_pack_info *info = &pack->reader.header.info;
    *set = (page_set){.pack = pack,
                      .format = format,
                      .pool = weir_layout_pool(stream->desc.layout.fetch, stream->desc.decode, format)};
    for (uint32_t i = 0; format != WEIR_FORMAT_GEOMETRY && i < info->textures; i++) {
        const weir_texture *texture = &pack->reader.catalog.textures[i];
        if (texture->info.format == format && !set->texture_count++)
            set->textures = texture;
    }
    if (!info->format_pages[format])
        return WEIR_OK;
    weir_source_desc desc = {.pool = set->pool,
                             .page_count = info->format_pages[format],
                             .load_bytes =
                                 (uint32_t)(work_offset(set) + sizeof(load_work)) + weir_raw_page_bytes(format),
                             .load = load_page,
                             .closed = set_closed,
                             .user = set};
    WEIR_TRY(weir_source_open(stream->residency, &desc, &set->source, error));
    set->open = true;
    while (stream->sets.count <= set->source.index)
        if (!WEIR_PUSH(&stream->heap, &stream->sets, NULL))
            return WEIR_OUT_OF_MEMORY(error);
    stream->sets.data[set->source.index] = set;
    return WEIR_OK;
}

void weir_set_close(page_set *set) {
    if (!set->source.generation)
        return;
    weir_stream *stream = set->pack->stream;
    if (set->source.index < stream->sets.count)
        stream->sets.data[set->source.index] = NULL;
    weir_source_close(stream->residency, set->source);
    set->source = (weir_source){0};
}

weir_status weir_set_pin(const page_set *set, uint32_t first, uint32_t end, weir_error *error) {
    for (uint32_t page = first; page < end; page++)
        WEIR_TRY(weir_residency_pin(set->pack->stream->residency, set->source, page, error));
    return WEIR_OK;
}

weir_status weir_set_pins_arrived(page_set *set, uint32_t end, weir_error *error) {
    for (; set->pins_arrived < end; set->pins_arrived++) {
        const weir_residency *residency = set->pack->stream->residency;
        weir_page_state state = weir_residency_find(residency, set->source, set->pins_arrived, NULL);
        if (state == WEIR_PAGE_FAILED) {
            weir_residency_stats stats;
            weir_residency_get_stats(residency, &stats);
            return weir_error_copy(error, &stats.last_failure);
        }
        if (state != WEIR_PAGE_RESIDENT)
            return WEIR_NOT_READY;
    }
    return WEIR_OK;
}

void weir_set_want(const page_set *set, uint32_t page, float gain, want_kind wanted) {
    /* What may be seen soon gives way to what is seen now. */
    const float AHEAD_SHARE = 0.25f;
    weir_stream *stream = set->pack->stream;
    weir_want want = {page, wanted == NEEDED ? gain : gain * AHEAD_SHARE, wanted != NEEDED};
    stream->out_of_memory |= weir_residency_want(stream->residency, set->source, &want, 1, NULL) == WEIR_NO_MEMORY;
}

bool weir_pages_make_room(weir_stream *stream, uint32_t slab_limit) {
    while (stream->slabs.count < slab_limit)
        if (!WEIR_PUSH(&stream->heap, &stream->slabs, (slab_view){0}))
            return false;
    return true;
}

static weir_geometry_page *groups_at(const weir_stream *stream, weir_place place) {
    weir_geometry_page *slab = stream->slabs.data[place.slab].groups;
    return slab ? slab + place.slot : NULL;
}

const weir_geometry_page *weir_pages_find_geometry(void *set, uint32_t page, weir_place *place) {
    const page_set *own = set;
    const weir_stream *stream = own->pack->stream;
    return weir_residency_find(stream->residency, own->source, page, place) == WEIR_PAGE_RESIDENT
               ? groups_at(stream, *place)
               : NULL;
}

/* With no memory to describe a page, it stays resident and is not drawn; its parents are, in its place. */
static void follow_geometry(weir_stream *stream, const page_set *set, const weir_command *command) {
    weir_geometry_page **slab = &stream->slabs.data[command->place.slab].groups;
    if (command->kind == WEIR_COMMAND_CREATE_SLAB && !*slab) {
        *slab =
            weir_alloc(&stream->heap, slots_per_slab(&stream->desc.layout, WEIR_FORMAT_GEOMETRY), sizeof **slab);
        stream->out_of_memory |= !*slab;
    }
    weir_geometry_page *page = groups_at(stream, command->place);
    if (page && command->kind == WEIR_COMMAND_UPLOAD) {
        *page = set ? *kept_part(command->data) : (weir_geometry_page){0};
    } else if (page && command->kind == WEIR_COMMAND_MOVE) {
        const weir_geometry_page *from = groups_at(stream, command->from);
        *page = from ? *from : (weir_geometry_page){0};
    }
}

/* A page of the old form keeps its entry as it moves, and is never mapped afresh. */
static bool takes_entry(const weir_command *command, bool current, uint32_t entry, uint32_t entry_before_move) {
    return command->kind != WEIR_COMMAND_EVICT &&
           (current || (command->kind != WEIR_COMMAND_UPLOAD && entry == entry_before_move));
}

static void follow_texture(weir_stream *stream, const page_set *set, const weir_command *command) {
    if (!set->texture_count)
        return;
    const open_pack *pack = set->pack;
    weir_table *table = &stream->table;
    uint32_t across = stream->desc.layout.shapes[set->pool].across;
    bool current = set == &pack->sets[current_row(pack, set->format)][set->format];
    const weir_texture *texture;
    if (command->page < pack->reader.header.info.pinned_pages[set->format]) {
        FIND_TEXTURE(texture, set->textures, set->texture_count, tail_page, command->page);
        for (size_t i = (size_t)(texture - set->textures) + 1; i && set->textures[i - 1].tail_page == command->page;
             i--) {
            uint32_t at = pack->first_word + set->textures[i - 1].first_word;
            if (takes_entry(command, current, table->words[at + WEIR_TABLE_TAIL],
                            weir_table_entry(0, command->from, across)))
                weir_table_map_tail(table, at, weir_table_entry(0, command->place, across));
        }
        return;
    }
    FIND_TEXTURE(texture, set->textures, set->texture_count, first_page, command->page);
    const weir_pyramid *pyramid = &texture->pyramid;
    uint32_t page = command->page - texture->first_page, at = pack->first_word + texture->first_word;
    weir_tile tile = weir_pyramid_tile(pyramid, page);
    if (command->kind == WEIR_COMMAND_EVICT)
        weir_table_unmap(table, at, pyramid, tile, weir_table_entry(tile.level, command->place, across));
    else if (takes_entry(command, current, table->words[at + weir_table_first_entry(pyramid) + page],
                         weir_table_entry(tile.level, command->from, across)))
        weir_table_map(table, at, pyramid, tile, weir_table_entry(tile.level, command->place, across));
}

void weir_pages_follow(weir_stream *stream, const weir_command *commands, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const weir_command *command = &commands[i];
        bool listed = command->source.generation && command->source.index < stream->sets.count;
        const page_set *set = listed ? stream->sets.data[command->source.index] : NULL;
        if (command->kind == WEIR_COMMAND_CREATE_SLAB)
            stream->slabs.data[command->place.slab].pool = command->pool;
        if (command->pool == WEIR_FORMAT_GEOMETRY)
            follow_geometry(stream, set, command);
        else if (set)
            follow_texture(stream, set, command);
    }
}
