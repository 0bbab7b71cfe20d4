/* The reader for callers that may wait: one operation at a time, or a parallel sweep over every page. */
#include "pack/reader.h"

/* Enough reads at once to fill a network link. */
enum { BATCH_BUNDLES = 4, BATCH_PAGES = BATCH_BUNDLES * WEIR_BUNDLE_PAGES };
_Static_assert((int)WEIR_PREVIEW_PAGES <= BATCH_PAGES, "the preview is one batch");

typedef struct waiter {
    weir_lock lock;
    uint32_t left;
} waiter;

static void arrive(weir_reader_op *op, weir_status status) {
    waiter *waiting = op->user;
    op->read.error.status = status;
    weir_lock_acquire(&waiting->lock);
    if (--waiting->left == 0)
        weir_lock_wake_all(&waiting->lock);
    weir_lock_release(&waiting->lock);
}

static void run_ops(weir_reader *reader, void (*start)(weir_reader *, weir_reader_op *), weir_reader_op *ops,
                    uint32_t count) {
    waiter waiting = {.left = count};
    weir_lock_init(&waiting.lock);
    for (uint32_t i = 0; i < count; i++) {
        ops[i].done = arrive;
        ops[i].user = &waiting;
        start(reader, &ops[i]);
    }
    weir_lock_acquire(&waiting.lock);
    while (waiting.left)
        weir_lock_wait(&waiting.lock);
    weir_lock_release(&waiting.lock);
    weir_lock_destroy(&waiting.lock);
    for (uint32_t i = 0; i < count; i++)
        ops[i].user = NULL;
}

weir_status weir_reader_await(weir_reader *reader, void (*start)(weir_reader *, weir_reader_op *),
                              weir_reader_op *op, weir_error *error) {
    run_ops(reader, start, op, 1);
    return weir_error_copy(error, &op->read.error);
}

weir_status weir_reader_check_length(weir_reader *reader, weir_error *error) {
    uint64_t whole = reader->header.info.bytes;
    if (reader->bytes.size >= whole)
        return WEIR_OK;
    weir_status status = weir_reader_await(reader, weir_reader_measure, &(weir_reader_op){0}, error);
    uint64_t limit = reader->limit;
    return status == WEIR_TRUNCATED && limit < whole
               ? WEIR_FAIL(error, status, "%s: truncated: it has %" PRIu64 " of its %" PRIu64 " bytes",
                           reader->bytes.name, limit, whole)
               : status;
}

weir_status weir_reader_open(weir_reader *reader, weir_error *error) {
    WEIR_TRY(weir_reader_await(reader, weir_reader_read_header, &(weir_reader_op){0}, error));
    WEIR_TRY(weir_reader_check_length(reader, error));
    return weir_reader_await(reader, weir_reader_read_catalog, &(weir_reader_op){0}, error);
}

/* The pages that one thread has in flight. */
typedef struct page_batch {
    weir_reader_op ops[BATCH_PAGES];
    weir_geometry_page geometry;
    uint32_t device[WEIR_GEOMETRY_BYTES / 4];
} page_batch;

typedef struct sweep_context {
    weir_reader *reader;
    const weir_sweep *desc;
    page_batch *batches; /* by thread */
    uint8_t *buffers;    /* likewise */
    size_t buffer_bytes; /* of each thread */
} sweep_context;

/* The first batch is the preview. */
static uint32_t list_batch(const weir_reader *reader, size_t number, weir_reader_op *ops) {
    const weir_catalog *catalog = &reader->catalog;
    uint32_t count = 0;
    if (!number) {
        for (; count < reader->header.preview_pages; count++)
            ops[count] = (weir_reader_op){.form = WEIR_FORM_GEOMETRY, .page = count};
        return count;
    }
    for (size_t i = (number - 1) * BATCH_BUNDLES; i < WEIR_MIN(number * BATCH_BUNDLES, catalog->bundle_count);
         i++) {
        uint32_t pages[WEIR_BUNDLE_PAGES], listed = weir_bundle_pages(catalog, catalog->bundles[i], pages);
        for (uint32_t page = 0; page < listed; page++)
            ops[count++] =
                (weir_reader_op){.form = catalog->runs[catalog->bundles[i].run].form, .page = pages[page]};
    }
    return count;
}

static weir_status sweep_batch(void *context, size_t number, uint32_t thread, weir_error *error) {
    const sweep_context *sweep = context;
    page_batch *batch = &sweep->batches[thread];
    uint32_t count = list_batch(sweep->reader, number, batch->ops), device_bytes;
    const weir_reader *reader = sweep->reader;
    uint8_t *buffer = sweep->buffers + thread * sweep->buffer_bytes;
    for (weir_reader_op *op = batch->ops; op < batch->ops + count; op++) {
        size_t size = WEIR_MAX(weir_form_raw_bytes(op->form), WEIR_RGBA8_PAGE_BYTES);
        /* Any bytes of a listed page decode, and a predicted one would only read its ancestor again. */
        op->as_stored =
            sweep->desc->as_stored || weir_page_tag(&reader->header, &reader->catalog, op->form, op->page);
        op->keeps_texels = op->only_checks = true;
        op->raw = buffer;
        op->scratch = buffer + size;
        buffer += 2 * size;
    }
    run_ops(sweep->reader, weir_reader_read_page, batch->ops, count);
    for (weir_reader_op *op = batch->ops; op < batch->ops + count; op++) {
        weir_status status = op->read.error.status;
        if (status == WEIR_OK && op->form == WEIR_FORM_GEOMETRY)
            status = weir_reader_decode_geometry(op, &batch->geometry, batch->device, &device_bytes);
        WEIR_TRY(sweep->desc->visit(sweep->desc->user, op, status, thread, error));
    }
    return weir_parallel_advance(sweep->desc->parallel, count, error);
}

weir_status weir_reader_sweep(weir_reader *reader, const weir_sweep *desc, weir_error *error) {
    size_t largest = WEIR_RGBA8_PAGE_BYTES, threads = weir_parallel_threads(desc->parallel);
    for (int form = 0; form < WEIR_FORM_COUNT; form++)
        if (reader->header.form_pages[form])
            largest = WEIR_MAX(largest, weir_form_raw_bytes(form));
    sweep_context sweep = {reader, desc, .buffer_bytes = BATCH_PAGES * 2 * largest};
    sweep.batches = weir_resize(reader->memory.heap, NULL, threads, sizeof(page_batch));
    sweep.buffers = weir_resize(reader->memory.heap, NULL, threads, sweep.buffer_bytes);
    size_t batches = 1 + weir_divide_up(reader->catalog.bundle_count, BATCH_BUNDLES);
    weir_status status = sweep.batches && sweep.buffers
                             ? weir_parallel_for(desc->parallel, 0, batches, sweep_batch, &sweep, error)
                             : WEIR_OUT_OF_MEMORY(error);
    weir_free(reader->memory.heap, sweep.batches);
    weir_free(reader->memory.heap, sweep.buffers);
    return status;
}
