/* A pack's pages as sources of the residency service: which sets it has, and opening, pinning and wanting them. */
#include "residency/internal.h"
#include "stream/layout.h"
#include "stream/state.h"

static void source_closed(void *user) {
    ((page_set *)user)->in_use = false;
}

/* The catalog lists textures in order of form. */
static void find_textures(page_set *set) {
    const weir_reader *reader = &set->pack->reader;
    for (uint32_t i = 0; i < reader->header.info.textures; i++) {
        if (reader->catalog.textures[i].info.format != set->form)
            continue;
        if (!set->texture_count)
            set->textures = &reader->catalog.textures[i];
        set->texture_count++;
    }
}

static weir_status open_set(page_set *set, weir_error *error) {
    weir_stream *stream = set->pack->stream;
    const weir_header *header = &set->pack->reader.header;
    const weir_layout *layout = &stream->desc.layout;
    WEIR_TRY(weir_layout_check_pool(layout, set->pool, set->is_main ? header->pinned_pages[set->form] : 0, error));
    weir_pool_desc pool = {weir_format_page_bytes(set->pool), weir_layout_slab_slots(layout, set->pool), 0};
    WEIR_TRY(weir_pool_provide(stream->residency, &pool, set->pool, error));
    weir_source_desc desc = {.pool = set->pool,
                             .page_count = header->form_pages[set->form],
                             .load_bytes = weir_page_load_bytes(set),
                             .load = weir_page_load,
                             .closed = source_closed,
                             .user = set};
    WEIR_TRY(weir_source_open(stream->residency, &desc, &set->source, error));
    set->in_use = true;
    while (stream->packs.sets_by_source.count <= set->source.index)
        if (!WEIR_PUSH(&stream->heap, &stream->packs.sets_by_source, NULL))
            return WEIR_OUT_OF_MEMORY(error);
    stream->packs.sets_by_source.data[set->source.index] = set;
    return WEIR_OK;
}

weir_status weir_page_sets_open_geometry(weir_open_pack *pack, weir_error *error) {
    pack->geometry = (page_set){.pack = pack, .is_main = true};
    return pack->reader.header.form_pages[WEIR_FORM_GEOMETRY] ? open_set(&pack->geometry, error) : WEIR_OK;
}

page_set *weir_page_set_of_pool(weir_open_pack *pack, weir_form form, weir_format pool) {
    EACH_SET (set, pack)
        if (set->form == form && set->pool == pool && set->source.generation && !set->retiring)
            return set;
    return NULL;
}

/* An exact page is compressed like the rest only where the layout has no room for RGBA8. */
static weir_format pool_of_tag(const weir_stream *stream, weir_form form, uint8_t tag) {
    const weir_layout *layout = &stream->desc.layout;
    if (tag == WEIR_TAG_EXACT && weir_layout_has_pool(layout, WEIR_FORMAT_RGBA8))
        return WEIR_FORMAT_RGBA8;
    return weir_layout_pool(layout, stream->desc.decode, form);
}

page_set *weir_page_set_of_tag(weir_open_pack *pack, weir_form form, uint8_t tag) {
    if (tag == WEIR_TAG_EXACT)
        return weir_page_set_of_pool(pack, form, pool_of_tag(pack->stream, form, tag));
    EACH_SET (set, pack)
        if (set->form == form && set->is_main && set->source.generation && !set->retiring)
            return set;
    return NULL;
}

static weir_status provide_set(weir_open_pack *pack, weir_form form, weir_format pool, weir_error *error) {
    weir_stream *stream = pack->stream;
    if (weir_page_set_of_pool(pack, form, pool))
        return WEIR_OK;
    page_set *set = weir_alloc(&stream->heap, 1, sizeof *set);
    if (!set)
        return WEIR_OUT_OF_MEMORY(error);
    *set = (page_set){.pack = pack,
                      .next = pack->geometry.next,
                      .serial = ++pack->sets_opened,
                      .form = form,
                      .pool = pool,
                      .is_main = pool == pool_of_tag(stream, form, WEIR_TAG_PLAIN),
                      .takes_planes = weir_layout_samples_joint(&stream->desc.layout, stream->desc.decode) &&
                                      pack->reader.catalog.form_tags[form] >> WEIR_TAG_JOINT};
    pack->geometry.next = set;
    find_textures(set);
    return open_set(set, error);
}

weir_status weir_page_sets_open_form(weir_open_pack *pack, weir_form form, weir_error *error) {
    const weir_header *header = &pack->reader.header;
    uint32_t tags = pack->reader.catalog.form_tags[form];
    if (!header->form_pages[form])
        return WEIR_OK;
    WEIR_TRY(provide_set(pack, form, pool_of_tag(pack->stream, form, WEIR_TAG_PLAIN), error));
    const page_set *main_set = weir_page_set_of_tag(pack, form, WEIR_TAG_PLAIN);
    if (tags >> WEIR_TAG_EXACT & 1)
        WEIR_TRY(provide_set(pack, form, pool_of_tag(pack->stream, form, WEIR_TAG_EXACT), error));
    if (main_set->takes_planes) {
        WEIR_TRY(provide_set(pack, form, WEIR_FORMAT_BC7, error));
        WEIR_TRY(provide_set(pack, form, WEIR_FORMAT_BC1, error));
    }
    return weir_page_set_pin(main_set, 0, header->pinned_pages[form], error);
}

void weir_page_sets_free_closed(weir_open_pack *pack) {
    for (page_set **link = &pack->geometry.next; *link;) {
        page_set *set = *link;
        if (set->in_use) {
            link = &set->next;
        } else {
            *link = set->next;
            weir_free(&pack->stream->heap, set);
        }
    }
}

void weir_page_set_close(page_set *set) {
    if (!set->source.generation)
        return;
    weir_stream *stream = set->pack->stream;
    if (set->source.index < stream->packs.sets_by_source.count)
        stream->packs.sets_by_source.data[set->source.index] = NULL;
    weir_source_close(stream->residency, set->source);
    set->source = (weir_source){0};
}

weir_status weir_page_set_pin(const page_set *set, uint32_t first, uint32_t end, weir_error *error) {
    for (uint32_t page = first; page < end; page++)
        WEIR_TRY(weir_residency_pin(set->pack->stream->residency, set->source, page, error));
    return WEIR_OK;
}

weir_status weir_page_set_check_pins(page_set *set, uint32_t end, weir_error *error) {
    for (; set->pins_arrived < end; set->pins_arrived++) {
        weir_stream *stream = set->pack->stream;
        weir_page_state state = weir_residency_find(stream->residency, set->source, set->pins_arrived, NULL);
        if (state == WEIR_PAGE_FAILED) {
            weir_lock_acquire(&stream->lock);
            weir_status status = weir_error_copy(error, &set->pack->pin_failure);
            weir_lock_release(&stream->lock);
            return status;
        }
        if (state != WEIR_PAGE_RESIDENT)
            return WEIR_NOT_READY;
    }
    return WEIR_OK;
}

void weir_page_set_want(const page_set *set, uint32_t page, float gain, weir_urgency urgency) {
    if (!set || weir_growth_lacks(set, page))
        return;
    weir_stream *stream = set->pack->stream;
    weir_want want = {.page = page, .gain = gain * weir_urgency_weight(urgency), .ahead = urgency != WEIR_NEEDED};
    stream->out_of_memory |= weir_residency_want(stream->residency, set->source, &want, 1, NULL) == WEIR_NO_MEMORY;
}
