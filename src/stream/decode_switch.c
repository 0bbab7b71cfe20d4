/* Switches the decode mode while running, which moves block-compressed textures to or from the uncompressed pools.
 *
 * For each form whose pool changes, a switch opens new page sets and pins their tails, and the old ones retire.
 * Each page that arrives takes the old one's place in the tables, and the old sets close once the stream has all
 * that it wants. Until then a table entry may point at either form, each in a slab of its own pool. */
#include "stream/layout.h"
#include "stream/state.h"

static weir_status open_new_sets(weir_open_pack *pack, weir_error *error) {
    const weir_stream_desc *desc = &pack->stream->desc;
    for (int form = WEIR_FIRST_TEXTURE_FORM; form < WEIR_FORM_COUNT; form++) {
        const page_set *old = weir_page_set_of_tag(pack, form, WEIR_TAG_PLAIN);
        if (!old || (old->pool == weir_layout_pool(&desc->layout, desc->decode, form) &&
                     !(pack->reader.catalog.form_tags[form] >> WEIR_TAG_JOINT)))
            continue;
        EACH_SET (set, pack)
            set->retiring |= set->form == (weir_form)form;
        WEIR_TRY(weir_page_sets_open_form(pack, form, error));
    }
    return WEIR_OK;
}

static void undo_switch(weir_open_pack *pack) {
    uint32_t forms = 0;
    EACH_SET (set, pack)
        forms |= (uint32_t)(set->retiring && set->source.generation) << set->form;
    EACH_SET (set, pack) {
        if (!set->retiring && forms >> set->form & 1)
            weir_page_set_close(set);
        set->retiring = false;
    }
}

static bool can_switch(weir_open_pack *pack) {
    EACH_SET (set, pack)
        if (set->retiring && set->in_use)
            return false;
    return pack->stage != LOADING_TAILS || pack->failure.status != WEIR_OK;
}

weir_status weir_stream_set_decode(weir_stream *stream, weir_decode decode, weir_error *error) {
    weir_fetch fetch = stream->desc.layout.fetch;
    weir_decode before = stream->desc.decode;
    WEIR_TRY(weir_layout_check_decode(fetch, decode, error));
    if (weir_layout_decodes_on_residency(fetch, decode) == weir_layout_decodes_on_residency(fetch, before))
        return WEIR_OK;
    WEIR_EACH (const pack_handle, handle, &stream->packs.handles) {
        if (handle->pack && !can_switch(handle->pack))
            return WEIR_FAIL(error, WEIR_NOT_READY, "pages are still being converted or loaded in the other form");
    }
    /* Every pack switches, or none. */
    stream->desc.decode = decode;
    weir_status status = WEIR_OK;
    WEIR_EACH (const pack_handle, handle, &stream->packs.handles) {
        if (handle->pack && status == WEIR_OK)
            status = open_new_sets(handle->pack, error);
    }
    WEIR_EACH (const pack_handle, handle, &stream->packs.handles) {
        if (handle->pack && status != WEIR_OK)
            undo_switch(handle->pack);
    }
    if (status != WEIR_OK)
        stream->desc.decode = before;
    stream->changed = true;
    return status;
}

/* The old tails go once the new ones have come, and the other old pages once nothing is missing. Dropping a page
 * unmaps it in this frame's commands, so its source closes only in the next. */
static void retire(page_set *old) {
    weir_open_pack *pack = old->pack;
    uint32_t pinned = pack->reader.header.pinned_pages[old->form],
             pages = pack->reader.header.form_pages[old->form];
    page_set *successor = weir_page_set_of_tag(pack, old->form, WEIR_TAG_PLAIN);
    if (!successor || weir_page_set_check_pins(successor, pinned, NULL) != WEIR_OK)
        return;
    if (old->dropped == pages) {
        weir_page_set_close(old);
        return;
    }
    uint32_t end = pack->stream->outcome.pages_missing ? pinned : pages;
    while (old->dropped < end &&
           weir_residency_drop(pack->stream->residency, old->source, old->dropped, NULL) == WEIR_OK)
        old->dropped++;
}

void weir_decode_switch_advance(weir_stream *stream) {
    WEIR_EACH (const pack_handle, handle, &stream->packs.handles) {
        if (!handle->pack)
            continue;
        EACH_SET (set, handle->pack)
            if (set->retiring && set->source.generation)
                retire(set);
        weir_page_sets_free_closed(handle->pack);
    }
}
