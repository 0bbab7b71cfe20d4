/* Runs an importer's two loops over a large mesh: the one that fills its tables, and the one that loads batches. */
#include "bake/core/batches.h"

#include "base/thread.h"

weir_status weir_batches_open(const weir_scene_mesh *mesh, weir_heap *heap, weir_batch_reader *reader,
                              weir_error *error) {
    *reader = (weir_batch_reader){.mesh = mesh, .memory = {.heap = heap}};
    return weir_error_name(error, mesh->batches->open(reader, error), mesh->file);
}

void weir_batches_close(weir_batch_reader *reader) {
    if (reader->mesh && reader->mesh->batches->close)
        reader->mesh->batches->close(reader);
    weir_scope_free(&reader->memory);
}

/* A visitor may hold a vertex three times over: as it is loaded, as it is copied, and as it is stored. */
void weir_batches_allow_for(weir_batch_reader *reader, uint64_t vertices, uint64_t triangles, uint64_t load_bytes) {
    enum { BUFFER_BYTES = 4 << 20, BYTES_PER_VERTEX = 200, BYTES_PER_TRIANGLE = 80 };
    uint64_t bytes = BUFFER_BYTES + load_bytes + vertices * BYTES_PER_VERTEX + triangles * BYTES_PER_TRIANGLE;
    reader->batch_bytes = WEIR_MAX(reader->batch_bytes, bytes);
}

typedef struct batch_loop {
    weir_parallel *parallel;
    const weir_batch_reader *reader;
    weir_batch_visitor visit; /* NULL while the tables are filled */
    void *context;
    weir_lock lock; /* guards changes to the two below */
    _Atomic size_t first_bad;
    weir_error failure;
} batch_loop;

static weir_status run_step(const batch_loop *loop, size_t index, weir_scope *scope, weir_error *error) {
    const weir_batch_reader *reader = loop->reader;
    const weir_scene_mesh *mesh = reader->mesh;
    if (!loop->visit)
        return weir_error_name(error, mesh->batches->fill(reader, index, scope, error), mesh->file);
    weir_source_mesh loaded;
    WEIR_TRY(weir_error_name(error, mesh->batches->load(reader, index, scope, &loaded, error), mesh->file));
    return loop->visit(loop->context, index, &loaded, scope, error);
}

/* Steps start in order, so every step before a bad one runs to its end. */
static weir_status step_task(void *context, size_t index, uint32_t thread, weir_error *error) {
    (void)thread;
    batch_loop *loop = context;
    if (index > loop->first_bad)
        return WEIR_OK;
    weir_scope scope = {.heap = loop->reader->memory.heap};
    weir_status status = run_step(loop, index, &scope, error);
    weir_scope_free(&scope);
    weir_lock_acquire(&loop->lock);
    if (status != WEIR_OK && index < loop->first_bad) {
        loop->first_bad = index;
        loop->failure = *error;
    }
    weir_lock_release(&loop->lock);
    const weir_batch_reader *reader = loop->reader;
    uint64_t work = reader->mesh->triangles * WEIR_BATCH_WORK / (reader->fill_count + reader->batch_count);
    return weir_parallel_advance(loop->parallel, work, error);
}

static weir_status run_loop(weir_baker *baker, uint32_t thread, size_t count, uint32_t lanes, batch_loop *loop,
                            weir_error *error) {
    loop->parallel = baker->parallel;
    loop->first_bad = SIZE_MAX;
    weir_lock_init(&loop->lock);
    weir_status status = weir_parallel_for_in_lanes(baker->parallel, thread, count, lanes, step_task, loop, error);
    weir_lock_destroy(&loop->lock);
    return status == WEIR_OK ? weir_error_copy(error, &loop->failure) : status;
}

weir_status weir_batches_visit(weir_baker *baker, uint32_t thread, weir_batch_reader *reader, uint64_t bytes,
                               weir_batch_visitor visit, void *context, weir_error *error) {
    uint32_t lanes = weir_batches_that_fit(reader, bytes);
    weir_table *tables = reader->tables;
    weir_status status = WEIR_OK;
    for (size_t i = 0; status == WEIR_OK && i < WEIR_COUNT(reader->tables); i++)
        if (tables[i].record_bytes)
            status = weir_table_open(&tables[i], baker->scratch_beside, error);
    if (status == WEIR_OK)
        status = run_loop(baker, thread, reader->fill_count, lanes, &(batch_loop){.reader = reader}, error);
    if (status == WEIR_OK)
        status = run_loop(baker, thread, reader->batch_count, lanes,
                          &(batch_loop){.reader = reader, .visit = visit, .context = context}, error);
    for (size_t i = 0; i < WEIR_COUNT(reader->tables); i++)
        weir_file_close(&tables[i].file);
    return status;
}
