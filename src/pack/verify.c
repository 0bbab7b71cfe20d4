/* The calls that block on a pack: inspecting and verifying. */
#include "base/team.h"
#include "pack/reader.h"

enum { PAGES_PER_TASK = 64 };

typedef struct waiter {
    weir_step step;
    weir_lock lock;
    weir_status status;
    bool done;
} waiter;

static void wake(weir_step *step, weir_status status) {
    waiter *own = (waiter *)step;
    weir_lock_take(&own->lock);
    own->status = status;
    own->done = true;
    weir_lock_wake_all(&own->lock);
    weir_lock_give(&own->lock);
}

static weir_status run_step(weir_reader *reader, void (*start)(weir_reader *, weir_step *), waiter *own) {
    own->step.done = wake;
    own->done = false;
    weir_lock_init(&own->lock);
    start(reader, &own->step);
    weir_lock_take(&own->lock);
    while (!own->done)
        weir_lock_wait(&own->lock);
    weir_lock_give(&own->lock);
    weir_lock_destroy(&own->lock);
    return own->status;
}

typedef struct checker {
    weir_heap heap;
    weir_unpacker unpacker;
    weir_reader reader;
    weir_team *team;
    struct page_buffers *buffers;
    uint32_t format;
    weir_lock lock;
    uint64_t bad_pages, first_bad;
    weir_error failure;
} checker;

typedef struct page_buffers {
    weir_geometry_page geometry;
    uint8_t raw[WEIR_PAGE_SIDE * WEIR_PAGE_SIDE * 4], scratch[WEIR_PAGE_SIDE * WEIR_PAGE_SIDE * 4];
} page_buffers;

static weir_status open_checker(checker *check, const weir_bytes *bytes, weir_error *error) {
    weir_unpacker_init(&check->unpacker, &check->heap);
    weir_reader_init(&check->reader, bytes, &check->unpacker, NULL);
    weir_lock_init(&check->lock);
    waiter own = {0};
    if (run_step(&check->reader, weir_reader_read_header, &own) != WEIR_OK ||
        run_step(&check->reader, weir_reader_read_catalog, &own) != WEIR_OK)
        return weir_error_copy(error, &own.step.read.error);
    return WEIR_OK;
}

static weir_status check_length(const checker *check, weir_error *error) {
    const weir_reader *reader = &check->reader;
    if (!reader->bytes.size || reader->bytes.size >= reader->header.info.bytes)
        return WEIR_OK;
    return WEIR_FAIL(error, WEIR_TRUNCATED, "%s: truncated: it has %" PRIu64 " of its %" PRIu64 " bytes",
                     reader->bytes.name, reader->bytes.size, reader->header.info.bytes);
}

static void close_checker(checker *check) {
    weir_free(&check->heap, check->buffers);
    weir_team_destroy(check->team);
    weir_lock_destroy(&check->lock);
    weir_reader_destroy(&check->reader);
    weir_unpacker_destroy(&check->unpacker);
}

weir_status weir_pack_inspect(const weir_bytes *bytes, weir_pack_info *info, weir_error *error) {
    checker check = {0};
    weir_status status = open_checker(&check, bytes, error);
    if (status == WEIR_OK)
        status = check_length(&check, error);
    if (status == WEIR_OK)
        *info = check.reader.header.info;
    close_checker(&check);
    return status;
}

static weir_status check_pages(void *context, size_t task, uint32_t thread, weir_error *error) {
    checker *check = context;
    page_buffers *buffers = &check->buffers[thread];
    uint32_t first = (uint32_t)task * PAGES_PER_TASK,
             end = WEIR_MIN(first + PAGES_PER_TASK, check->reader.header.info.format_pages[check->format]);
    for (uint32_t page = first, used; page < end; page++) {
        waiter own = {
            .step = {.format = check->format, .page = page, .raw = buffers->raw, .scratch = buffers->scratch}};
        weir_status status = run_step(&check->reader, weir_reader_read_page, &own);
        if (status == WEIR_OK && check->format == WEIR_FORMAT_GEOMETRY)
            status = weir_reader_blame_page(&own.step, weir_geometry_decode(buffers->raw, own.step.extent.raw,
                                                                            &buffers->geometry, buffers->scratch,
                                                                            &used, &own.step.read.error));
        if (status == WEIR_NO_MEMORY)
            return weir_error_copy(error, &own.step.read.error);
        if (status == WEIR_OK)
            continue;
        uint64_t order = (uint64_t)check->format << 32 | page;
        weir_lock_take(&check->lock);
        if (!check->bad_pages++ || order < check->first_bad) {
            check->first_bad = order;
            check->failure = own.step.read.error;
        }
        weir_lock_give(&check->lock);
    }
    return weir_team_advance(check->team, end - first, error);
}

static weir_status check_all_pages(checker *check, const weir_verify_desc *desc, weir_error *error) {
    const weir_header *header = &check->reader.header;
    check->team = weir_team_create(&check->heap, desc->threads, desc->progress);
    check->buffers =
        check->team ? weir_resize(&check->heap, NULL, weir_team_size(check->team), sizeof *check->buffers) : NULL;
    if (!check->buffers)
        return WEIR_OUT_OF_MEMORY(error);
    weir_team_expect(check->team, (uint64_t)weir_listed_pages(header) + header->preview_pages);
    for (; check->format < WEIR_FORMAT_COUNT; check->format++)
        WEIR_TRY(weir_team_run(check->team, 0,
                               weir_divide_up(header->info.format_pages[check->format], PAGES_PER_TASK),
                               check_pages, check, error));
    WEIR_TRY(check_length(check, error));
    return weir_error_copy(error, &check->failure);
}

weir_status weir_pack_verify(const weir_bytes *bytes, const weir_verify_desc *desc, uint64_t *bad_pages,
                             weir_error *error) {
    weir_verify_desc settings = desc ? *desc : (weir_verify_desc){0};
    checker check = {.heap = {.allocator = settings.allocator}};
    weir_status status = open_checker(&check, bytes, error);
    if (status == WEIR_OK)
        status = check_all_pages(&check, &settings, error);
    *bad_pages = check.bad_pages;
    close_checker(&check);
    return status;
}
