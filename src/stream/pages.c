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
        weir_codec_desc codec = {weir_block_format_of(set->format), WEIR_PAGE_SIDE, WEIR_PAGE_SIDE,
                                 .simd = set->pack->stream->desc.simd};
        status = weir_codec_decode(&codec, step->raw, load->data, &step->read.error);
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
    ((page_set *)user)->pack->open_sources--;
}

weir_status weir_set_open(open_pack *pack, weir_format format, weir_error *error) {
    weir_stream *stream = pack->stream;
    const weir_pack_info *info = &pack->reader.header.info;
    page_set *set = &pack->sets[format];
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
    pack->open_sources++;
    while (stream->sets.count <= set->source.index)
        if (!WEIR_PUSH(&stream->heap, &stream->sets, NULL))
            return WEIR_OUT_OF_MEMORY(error);
    stream->sets.data[set->source.index] = set;
    return WEIR_OK;
}

bool weir_pages_make_room(weir_stream *stream, uint32_t slab_limit) {
    while (stream->groups.count < slab_limit)
        if (!WEIR_PUSH(&stream->heap, &stream->groups, NULL))
            return false;
    return true;
}

static weir_geometry_page *groups_at(const weir_stream *stream, weir_place place) {
    weir_geometry_page *slab = stream->groups.data[place.slab];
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
static void follow_geometry(weir_stream *stream, const weir_command *command) {
    weir_geometry_page **slab = &stream->groups.data[command->place.slab];
    if (command->kind == WEIR_COMMAND_CREATE_SLAB && !*slab) {
        *slab =
            weir_alloc(&stream->heap, slots_per_slab(&stream->desc.layout, WEIR_FORMAT_GEOMETRY), sizeof **slab);
        stream->out_of_memory |= !*slab;
    }
    weir_geometry_page *page = groups_at(stream, command->place);
    if (page && command->kind == WEIR_COMMAND_UPLOAD) {
        *page = *kept_part(command->data);
    } else if (page && command->kind == WEIR_COMMAND_MOVE) {
        const weir_geometry_page *from = groups_at(stream, command->from);
        *page = from ? *from : (weir_geometry_page){0};
    }
}

static void follow_texture(weir_stream *stream, const page_set *set, const weir_command *command) {
    if (!set->texture_count)
        return;
    uint32_t across = stream->desc.layout.shapes[set->pool].across, first_word = set->pack->first_word;
    const weir_texture *texture;
    if (command->page < set->pack->reader.header.info.pinned_pages[set->format]) {
        FIND_TEXTURE(texture, set->textures, set->texture_count, tail_page, command->page);
        for (size_t i = (size_t)(texture - set->textures) + 1; i && set->textures[i - 1].tail_page == command->page;
             i--)
            weir_table_map_tail(&stream->table, first_word + set->textures[i - 1].first_word,
                                weir_table_entry(0, command->place, across));
        return;
    }
    FIND_TEXTURE(texture, set->textures, set->texture_count, first_page, command->page);
    weir_tile tile = weir_pyramid_tile(&texture->pyramid, command->page - texture->first_page);
    uint32_t entry = weir_table_entry(tile.level, command->place, across);
    (command->kind == WEIR_COMMAND_EVICT ? weir_table_unmap : weir_table_map)(
        &stream->table, first_word + texture->first_word, &texture->pyramid, tile, entry);
}

void weir_pages_follow(weir_stream *stream, const weir_command *commands, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const weir_command *command = &commands[i];
        if (command->pool == WEIR_FORMAT_GEOMETRY)
            follow_geometry(stream, command);
        else if (command->source.generation)
            follow_texture(stream, stream->sets.data[command->source.index], command);
    }
}
