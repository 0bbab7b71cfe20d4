/* A stream's life, the order of its update, and whether it has settled. state.h maps the rest of this folder. */
#include "residency/internal.h"
#include "stream/layout.h"
#include "stream/state.h"

static weir_status check_desc(const weir_stream_desc *desc, weir_error *error) {
    const weir_layout *layout = &desc->layout;
    /* A page table's entry must be able to name every slot. */
    bool valid = layout->slab_bytes && layout->budget_bytes / layout->slab_bytes <= WEIR_TABLE_MAX_SLABS;
    for (uint32_t pool = 0; pool < WEIR_POOL_COUNT; pool++)
        valid &= weir_layout_slab_slots(layout, pool) && layout->shapes[pool].across <= WEIR_TABLE_MAX_ACROSS &&
                 (pool == WEIR_FORMAT_GEOMETRY || layout->shapes[pool].down <= WEIR_TABLE_MAX_DOWN);
    if (!valid)
        return WEIR_FAIL(error, WEIR_INVALID, "a stream needs a layout from weir_layout_plan or the renderer");
    WEIR_TRY(weir_range_check(desc->range, desc->exposure, error));
    uint32_t period = desc->feedback_period;
    if (period != 1 && period != 4 && period != 16 && period != 64)
        return WEIR_FAIL(error, WEIR_INVALID, "the feedback period must be 1, 4, 16 or 64");
    return weir_layout_check_decode(layout->fetch, desc->decode, error);
}

static weir_status create_residency(weir_stream *stream, weir_error *error) {
    const weir_stream_desc *desc = &stream->desc;
    /* Too small a budget is a pack's to refuse, as only a pack knows how much is needed. */
    weir_residency_desc residency = {
        .budget_bytes = WEIR_MAX(desc->layout.budget_bytes, (WEIR_FEEDBACK_WORDS + WEIR_TABLE_STEP) * 4u),
        .slab_bytes = desc->layout.slab_bytes,
        .host_bytes = desc->host_bytes / 4,
        .max_loads = WEIR_READER_PAGES - WEIR_EXTENSION_READS - OCCLUDER_READS,
        .allocator = weir_heap_allocator(&stream->heap),
        .jobs = desc->jobs,
        .log = desc->log};
    WEIR_TRY(weir_residency_create(&residency, &stream->residency, error));
    /* These are the service's first pools, so each gets the number of its weir_format. */
    for (uint32_t pool = 0; pool < WEIR_POOL_COUNT; pool++) {
        weir_pool_desc pool_desc = {.slot_bytes = weir_format_page_bytes(pool),
                                    .slots_per_slab = weir_layout_slab_slots(&desc->layout, pool),
                                    .fixed_slabs = desc->layout.fixed_slabs[pool]};
        WEIR_TRY(weir_pool_create(stream->residency, &pool_desc, &(uint32_t){0}, error));
        if (desc->layout.cannot_move_blocks && (pool == WEIR_FORMAT_BC7 || pool == WEIR_FORMAT_BC5))
            weir_pool_forbid_moves(stream->residency, pool);
    }
    return WEIR_OK;
}

static weir_status create_parts(weir_stream *stream, weir_error *error) {
    WEIR_TRY(create_residency(stream, error));
    if (!weir_instances_create(stream) || !weir_cut_jobs_create(stream) || !weir_occluders_create(stream) ||
        !weir_views_create(stream) || !weir_feedback_create(stream) || !weir_resident_pages_create(stream) ||
        !weir_joint_pages_create(stream))
        return WEIR_OUT_OF_MEMORY(error);
    return weir_page_tables_create(stream, error);
}

weir_status weir_stream_create(const weir_stream_desc *desc, weir_stream **created, weir_error *error) {
    weir_stream_desc settings = *desc;
    settings.host_bytes = WEIR_OR(desc->host_bytes, WEIR_MAX(desc->layout.budget_bytes / 4, 256u << 20));
    settings.upload_bytes = WEIR_OR(desc->upload_bytes, 8u << 20);
    settings.feedback_period = WEIR_OR(desc->feedback_period, 16);
    /* Another range cannot be applied to blocks. */
    if (desc->range[0] != desc->range[1] || desc->exposure != 0)
        settings.layout.samples &= ~WEIR_SAMPLES(WEIR_FORMAT_BC6H);
    WEIR_TRY(check_desc(&settings, error));
    weir_stream *stream = weir_object_create(desc->allocator, settings.host_bytes, sizeof *stream);
    if (!stream)
        return WEIR_OUT_OF_MEMORY(error);
    stream->desc = settings;
    weir_lock_init(&stream->lock);
    weir_unpacker_init(&stream->unpacker, &stream->heap);
    stream->unpacker.simd = desc->simd;
    weir_status status = create_parts(stream, error);
    if (status == WEIR_OK)
        *created = stream;
    else
        weir_stream_destroy(stream);
    return status;
}

void weir_stream_wait(weir_stream *stream) {
    weir_stream_wait_for_jobs(stream);
    weir_residency_wait(stream->residency);
}

void weir_stream_destroy(weir_stream *stream) {
    if (!stream)
        return;
    for (uint32_t i = 0; i < stream->packs.handles.count; i++)
        weir_stream_close(stream, (weir_pack){i, stream->packs.handles.data[i].generation});
    weir_stream_wait_for_jobs(stream);
    weir_residency_destroy(stream->residency);
    weir_packs_free_closed(stream);
    EACH_EXTENSION (extension, stream, destroy)
        extension->hooks->destroy(extension->state);
    weir_replacements_free_retired(stream);
    weir_joint_pages_destroy(stream);
    weir_page_tables_destroy(stream);
    weir_resident_pages_destroy(stream);
    weir_feedback_destroy(stream);
    weir_views_destroy(stream);
    weir_occluders_destroy(stream);
    weir_free(&stream->heap, stream->cut_jobs);
    weir_instances_destroy(stream);
    weir_free(&stream->heap, stream->packs.handles.data);
    weir_free(&stream->heap, stream->packs.sets_by_source.data);
    weir_unpacker_destroy(&stream->unpacker);
    weir_lock_destroy(&stream->lock);
    weir_object_destroy(stream);
}

weir_status weir_stream_set_budget(weir_stream *stream, uint64_t budget_bytes, weir_error *error) {
    weir_layout *layout = &stream->desc.layout;
    if (budget_bytes / layout->slab_bytes > WEIR_TABLE_MAX_SLABS)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "this stream's budget can be at most %" PRIu64 " bytes",
                         layout->slab_bytes * WEIR_TABLE_MAX_SLABS);
    if (!weir_resident_pages_reserve(stream, budget_bytes))
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(weir_residency_set_budget(stream->residency, budget_bytes, error));
    layout->budget_bytes = budget_bytes;
    stream->unsettled = true;
    return WEIR_OK;
}

/* Of a pack or an extension, or NULL. A page's failure is the residency service's to tell. */
static const weir_error *failure_of(const weir_stream *stream) {
    WEIR_EACH (const pack_handle, handle, &stream->packs.handles) {
        if (handle->pack && handle->pack->failure.status != WEIR_OK)
            return &handle->pack->failure;
    }
    EACH_EXTENSION (extension, stream, failure) {
        const weir_error *failure = extension->hooks->failure(extension->state);
        if (failure)
            return failure;
    }
    return NULL;
}

/* After a change, every pixel's feedback must come back to show that nothing more is wanted. On a full budget that
 * must happen twice, for what is no longer wanted to make way. */
static void judge_state(weir_stream *stream, const weir_frame *frame) {
    weir_residency_stats stats;
    weir_residency_get_stats(stream->residency, &stats);
    struct outcome *outcome = &stream->outcome;
    outcome->load_frames = stats.load_frames;
    outcome->pages_missing = stats.choice.missing_pages != 0;
    outcome->pages_failed = stats.choice.failed_pages != 0;
    bool busy = stream->changed || stream->unsettled || stats.moving || outcome->pages_missing ||
                stats.total.loading_pages || stats.total.pending_pages;
    outcome->quiet_frames = busy ? 0 : outcome->quiet_frames + 1;
    stream->unsettled = false;

    bool limited = stats.choice.kept_bytes < stats.choice.wanted_bytes || weir_joint_pages_are_limited(stream);
    uint64_t frames_in_flight = frame->number - frame->finished - 1;
    if (outcome->quiet_frames < stream->desc.feedback_period * (limited ? 2 : 1) + frames_in_flight)
        outcome->state = WEIR_STREAM_LOADING;
    else if (outcome->pages_failed || failure_of(stream))
        outcome->state = WEIR_STREAM_FAILED;
    else
        outcome->state = limited || outcome->lists_coarsened ? WEIR_STREAM_LIMITED : WEIR_STREAM_SETTLED;
}

/* Moves on whatever takes several frames. */
static void advance(weir_stream *stream, uint64_t finished_frame) {
    weir_page_tables_retire(stream, finished_frame);
    weir_replacements_free_retired(stream);
    weir_trim_advance(stream, finished_frame);
    weir_packs_advance(stream);
    weir_decode_switch_advance(stream);
    weir_joint_pages_advance(stream);
    weir_occluders_advance(stream);
    weir_instances_advance(stream);
    EACH_EXTENSION (extension, stream, begin_update)
        extension->hooks->begin_update(extension->state, finished_frame);
}

/* Makes the draw lists from what is resident, and tells the residency service which pages would improve them. A
 * list may draw a page that this frame evicts: its slot is not reused until the frame has finished. */
static void want_pages(weir_stream *stream, const weir_frame *frame, const weir_camera *cameras,
                       weir_commands *commands) {
    weir_views_cut(stream, frame, cameras, commands);
    weir_feedback_want(stream);
    EACH_EXTENSION (extension, stream, before_service)
        extension->hooks->before_service(extension->state);
}

/* The residency service ranks the wants, evicts, places finished loads and starts new ones. */
static void serve_wants(weir_stream *stream, weir_commands *commands) {
    weir_trim_load_buffers(stream);
    weir_service_caps caps = {.bytes = stream->desc.upload_bytes};
    commands->slab_command_count = weir_residency_service(stream->residency, &caps, &commands->slab_commands);
    stream->unsettled |= commands->slab_command_count != 0;
    weir_resident_pages_follow(stream, commands->slab_commands, commands->slab_command_count);
    EACH_EXTENSION (extension, stream, after_service)
        extension->hooks->after_service(extension->state);
    weir_table *table = weir_stream_table(stream);
    commands->table = table->words;
    commands->table_words = table->size;
    commands->patches = table->patches;
    commands->patch_count = weir_table_take_patches(table);
}

weir_status weir_stream_update(weir_stream *stream, const weir_frame *frame, weir_commands *commands,
                               weir_error *error) {
    if (frame->view_count > WEIR_MAX_VIEWS)
        return WEIR_FAIL(error, WEIR_INVALID, "a frame has at most %d views", WEIR_MAX_VIEWS);
    weir_camera cameras[WEIR_MAX_VIEWS];
    for (uint32_t i = 0; i < frame->view_count; i++)
        WEIR_TRY(weir_views_prepare(&frame->views[i], &cameras[i], error));
    WEIR_TRY(weir_residency_begin(stream->residency, frame->number, frame->finished, error));
    stream->frame = frame->number;
    *commands = (weir_commands){.frame = frame->number, .finished = frame->finished};

    advance(stream, frame->finished);
    want_pages(stream, frame, cameras, commands);
    serve_wants(stream, commands);
    weir_packs_free_closed(stream);
    weir_feedback_choose_pixels(stream, commands);
    judge_state(stream, frame);

    if (!stream->out_of_memory)
        return WEIR_OK;
    stream->out_of_memory = false;
    return WEIR_FAIL(error, WEIR_NO_MEMORY, "the frame needs more host memory than the stream may have");
}

void weir_stream_unsettle(weir_stream *stream) {
    stream->unsettled = true;
}

void weir_stream_get_stats(const weir_stream *stream, weir_stream_stats *stats) {
    *stats = (weir_stream_stats){.state = stream->outcome.state,
                                 .read_bytes = stream->read_bytes,
                                 .host_bytes = stream->heap.used,
                                 .host_peak_bytes = stream->heap.peak};
    weir_residency_get_stats(stream->residency, &stats->residency);
    if (stats->state == WEIR_STREAM_FAILED) {
        const weir_error *failure = failure_of(stream);
        stats->failure = failure ? *failure : stats->residency.last_failure;
    }
}

weir_residency *weir_stream_residency(const weir_stream *stream) {
    return stream->residency;
}
