/* Follows the residency service's commands, so that what is drawn matches what is on the device. As a geometry page
 * arrives or moves, the host keeps its groups by its slot, for the cut. As a texture page arrives, moves or is
 * evicted, its entries in the page table change. */
#include "stream/layout.h"
#include "stream/state.h"

typedef struct slab_record {
    weir_bounded_page *groups; /* for each slot, if it holds geometry or once did */
    uint32_t pool;
} slab_record;

struct resident_pages {
    WEIR_ARRAY(slab_record) slabs; /* by number, for as many as the budget allows */
};

bool weir_resident_pages_create(weir_stream *stream) {
    stream->resident = weir_alloc(&stream->heap, 1, sizeof *stream->resident);
    return stream->resident && weir_resident_pages_reserve(stream, stream->desc.layout.budget_bytes);
}

void weir_resident_pages_destroy(weir_stream *stream) {
    if (!stream->resident)
        return;
    WEIR_EACH (const slab_record, slab, &stream->resident->slabs)
        weir_free(&stream->heap, slab->groups);
    weir_free(&stream->heap, stream->resident->slabs.data);
    weir_free(&stream->heap, stream->resident);
}

bool weir_resident_pages_reserve(weir_stream *stream, uint64_t budget_bytes) {
    while (stream->resident->slabs.count < budget_bytes / stream->desc.layout.slab_bytes)
        if (!WEIR_PUSH(&stream->heap, &stream->resident->slabs, (slab_record){0}))
            return false;
    return true;
}

void weir_resident_pages_trim(weir_stream *stream) {
    WEIR_EACH (slab_record, slab, &stream->resident->slabs) {
        if (slab->pool != WEIR_FORMAT_GEOMETRY) {
            weir_free(&stream->heap, slab->groups);
            slab->groups = NULL;
        }
    }
}

weir_format weir_slab_pool(const weir_stream *stream, uint32_t slab) {
    return stream->resident->slabs.data[slab].pool;
}

static weir_bounded_page *groups_at(const weir_stream *stream, weir_place place) {
    weir_bounded_page *groups = stream->resident->slabs.data[place.slab].groups;
    return groups ? groups + place.slot : NULL;
}

weir_bounded_page *weir_pack_find_bounded(const weir_open_pack *pack, uint32_t page, weir_place *place) {
    weir_source source = pack->geometry.source;
    if (weir_residency_find(pack->stream->residency, source, page, place) != WEIR_PAGE_RESIDENT)
        return NULL;
    return groups_at(pack->stream, *place);
}

const weir_geometry_page *weir_pack_find_geometry(const weir_open_pack *pack, uint32_t page, weir_place *place) {
    const weir_bounded_page *bounded = weir_pack_find_bounded(pack, page, place);
    return bounded ? &bounded->page : NULL;
}

/* Takes the array of a slab that holds geometry no longer, so that only a new peak allocates. With no memory for
 * one, the slab's pages are not drawn, and their parents are in their place. */
static void provide_groups(weir_stream *stream, slab_record *slab) {
    WEIR_EACH (slab_record, other, &stream->resident->slabs) {
        if (slab->groups)
            return;
        if (other->pool != WEIR_FORMAT_GEOMETRY) {
            slab->groups = other->groups;
            other->groups = NULL;
        }
    }
    if (!slab->groups)
        slab->groups = weir_alloc(&stream->heap, weir_layout_slab_slots(&stream->desc.layout, WEIR_FORMAT_GEOMETRY),
                                  sizeof *slab->groups);
    stream->out_of_memory |= !slab->groups;
}

/* `set` is NULL for a page of the caller's. */
static void follow_geometry(weir_stream *stream, const page_set *set, const weir_command *command) {
    if (command->kind == WEIR_COMMAND_CREATE_SLAB)
        provide_groups(stream, &stream->resident->slabs.data[command->place.slab]);
    weir_bounded_page *page = groups_at(stream, command->place);
    if (page && command->kind == WEIR_COMMAND_UPLOAD) {
        const void *occluders = NULL;
        *page = set ? *weir_uploaded_page(command->data, &occluders) : (weir_bounded_page){0};
        page->occluders = weir_occluders_keep(stream, occluders);
    } else if (page && command->kind == WEIR_COMMAND_MOVE) {
        const weir_bounded_page *from = groups_at(stream, command->from);
        *page = from ? *from : (weir_bounded_page){0};
    }
}

void weir_base_tile_set(weir_open_pack *pack, const weir_texture *texture, weir_tile tile, uint32_t entry,
                        bool is_resident) {
    weir_table *table = weir_stream_table(pack->stream);
    const weir_pyramid *pyramid = &texture->pyramid;
    uint32_t at = pack->first_word + texture->first_word, before = weir_table_exact_entry(table, at, pyramid, tile);
    bool is_tail = weir_tile_is_tail(pyramid, tile);
    if (is_resident && is_tail)
        weir_table_map_tail(table, at, entry);
    else if (is_resident)
        weir_table_map(table, at, pyramid, tile, entry);
    else if (!is_tail)
        weir_table_unmap(table, at, pyramid, tile, entry);
    if (!pack->override_count)
        return;
    EACH_EXTENSION (extension, pack->stream, base_tile_changed)
        extension->hooks->base_tile_changed(extension->state, texture, tile, before);
}

/* Brings one texture's base table in line with a command on one of its pages, or on the page of its tail. */
static void follow_tile(const page_set *set, const weir_texture *texture, weir_tile tile,
                        const weir_command *command) {
    weir_open_pack *pack = set->pack;
    const weir_layout *layout = &pack->stream->desc.layout;
    const weir_pyramid *pyramid = &texture->pyramid;
    uint32_t level = weir_tile_is_tail(pyramid, tile) ? 0 : tile.level;
    uint32_t before = weir_table_exact_entry(weir_stream_table(pack->stream),
                                             pack->first_word + texture->first_word, pyramid, tile);
    /* During a decode switch, a page of the old form keeps its entry as it moves, and is never mapped afresh. */
    bool moved = command->kind != WEIR_COMMAND_UPLOAD &&
                 before == weir_layout_entry(layout, set->pool, level, command->from);
    bool evicted = command->kind == WEIR_COMMAND_EVICT;
    if (evicted || moved || !set->retiring)
        weir_base_tile_set(pack, texture, tile, weir_layout_entry(layout, set->pool, level, command->place),
                           !evicted);
}

static void follow_texture(const page_set *set, const weir_command *command) {
    if (!set->texture_count)
        return;
    const weir_texture *texture;
    weir_joint_tile joint;
    uint32_t plane = weir_page_plane(set, command->page, &joint);
    if (plane != WEIR_NONE) {
        weir_joint_pages_follow(set, &joint, plane, command);
        return;
    }
    if (command->page >= set->pack->reader.header.pinned_pages[set->form]) {
        FIND_LAST(texture, set->textures, set->texture_count, first_page, command->page);
        follow_tile(set, texture, weir_pyramid_tile(&texture->pyramid, command->page - texture->first_page),
                    command);
        return;
    }
    /* A pinned page holds the tails of several textures, which are neighbours in the catalog. */
    FIND_LAST(texture, set->textures, set->texture_count, tail_page, command->page);
    for (size_t end = (size_t)(texture - set->textures) + 1; end; end--) {
        texture = &set->textures[end - 1];
        if (texture->tail_page != command->page)
            break;
        follow_tile(set, texture, weir_pyramid_tail(&texture->pyramid), command);
    }
}

void weir_resident_pages_follow(weir_stream *stream, const weir_command *commands, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const weir_command *command = &commands[i];
        bool listed = command->source.generation && command->source.index < stream->packs.sets_by_source.count;
        const page_set *set = listed ? stream->packs.sets_by_source.data[command->source.index] : NULL;
        if (command->kind == WEIR_COMMAND_CREATE_SLAB)
            stream->resident->slabs.data[command->place.slab].pool = command->pool;
        else if (command->kind == WEIR_COMMAND_DESTROY_SLAB)
            stream->resident->slabs.data[command->place.slab].pool = WEIR_NONE;
        if (command->pool == WEIR_FORMAT_GEOMETRY)
            follow_geometry(stream, set, command);
        else if (set)
            follow_texture(set, command);
    }
}
