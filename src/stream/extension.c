/* The small calls of extension.h: reading the stream's and a pack's state, and jobs that keep a pack alive. */
#include "stream/extension.h"

#include "residency/internal.h"
#include "stream/state.h"

void weir_stream_extend(weir_stream *stream, weir_extension which, const weir_extension_hooks *hooks, void *state) {
    stream->extensions[which] = (extension_slot){hooks, state};
}

void *weir_stream_extension(const weir_stream *stream, weir_extension which) {
    return stream->extensions[which].state;
}

weir_heap *weir_stream_heap(weir_stream *stream) {
    return &stream->heap;
}

const weir_stream_desc *weir_stream_settings(const weir_stream *stream) {
    return &stream->desc;
}

uint64_t weir_stream_frame(const weir_stream *stream) {
    return stream->frame;
}

void weir_stream_note_no_memory(weir_stream *stream) {
    stream->out_of_memory = true;
}

weir_stream *weir_pack_stream(const weir_open_pack *pack) {
    return pack->stream;
}

weir_reader *weir_pack_reader(weir_open_pack *pack) {
    return &pack->reader;
}

uint32_t weir_pack_serial(const weir_open_pack *pack) {
    return pack->serial;
}

uint32_t weir_pack_growth_epoch(const weir_open_pack *pack) {
    return pack->growth.epoch;
}

weir_status weir_pack_check_ready(const weir_open_pack *pack, weir_error *error) {
    return weir_pack_check_past(pack, LOADING_ROOTS, error);
}

void weir_pack_add_override(weir_open_pack *pack, weir_override *override) {
    override->first_material_order = pack->stream->packs.material_orders;
    pack->stream->packs.material_orders += weir_all_materials(&pack->reader.header);
    pack->stream->changed = true;
    pack->override_count++;
}

void weir_pack_remove_override(weir_open_pack *pack) {
    pack->stream->changed = true;
    pack->override_count--;
}

void weir_pack_submit(weir_open_pack *pack, weir_job *job) {
    weir_stream *stream = pack->stream;
    pack->jobs++;
    weir_lock_acquire(&stream->lock);
    stream->jobs++;
    weir_lock_release(&stream->lock);
    weir_thread_pool_submit(weir_residency_workers(stream->residency), job);
}

void weir_pack_job_finished(weir_open_pack *pack) {
    weir_stream *stream = pack->stream;
    pack->jobs--; /* after this the pack may be freed */
    weir_lock_acquire(&stream->lock);
    stream->jobs--;
    weir_lock_wake_all(&stream->lock);
    weir_lock_release(&stream->lock);
}

void weir_stream_wait_for_jobs(weir_stream *stream) {
    weir_lock_acquire(&stream->lock);
    while (stream->jobs)
        weir_lock_wait(&stream->lock);
    weir_lock_release(&stream->lock);
}
