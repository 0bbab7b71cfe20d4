/* A warm stream keeps what it has allocated, so that updates allocate nothing. Once packs with half of the pages
 * have closed, each part gives back what it no longer needs. Less than that is taken for a world's turnover, whose
 * memory the next pack will use. The loads' buffers also give way whenever memory is short. */
#include "residency/internal.h"
#include "stream/state.h"

static uint64_t pages_of(const weir_open_pack *pack) {
    uint64_t pages = 0;
    for (int form = 0; pack && pack->stage > READING_HEADER && form < WEIR_FORM_COUNT; form++)
        pages += pack->reader.header.form_pages[form];
    return pages;
}

void weir_trim_note_closing(const weir_open_pack *pack) {
    weir_stream *stream = pack->stream;
    uint64_t pages = 0;
    WEIR_EACH (const pack_handle, handle, &stream->packs.handles)
        pages += pages_of(handle->pack);
    stream->trimming.peak_pages = WEIR_MAX(stream->trimming.peak_pages, pages);
    pages -= pages_of(pack);
    if (pages <= stream->trimming.peak_pages / 2)
        stream->trimming = (struct trimming){.peak_pages = pages, .last_frame = stream->frame, .under_way = true};
}

void weir_trim_load_buffers(weir_stream *stream) {
    uint64_t cap = stream->desc.host_bytes, used = stream->heap.used;
    weir_residency_limit_buffers(stream->residency, cap - WEIR_MIN(used, cap));
}

/* It goes on for a few updates, as the closed packs' loads finish and their slabs are destroyed. */
void weir_trim_advance(weir_stream *stream, uint64_t finished_frame) {
    if (!stream->trimming.under_way)
        return;
    weir_residency_trim(stream->residency);
    weir_unpacker_trim(&stream->unpacker);
    weir_resident_pages_trim(stream);
    weir_feedback_trim(stream);
    weir_page_tables_trim(stream);
    EACH_EXTENSION (extension, stream, trim)
        extension->hooks->trim(extension->state);
    weir_residency_stats stats;
    weir_residency_get_stats(stream->residency, &stats);
    stream->trimming.under_way =
        stream->packs.closed || stats.moving || finished_frame <= stream->trimming.last_frame;
    stream->unsettled = true;
}
