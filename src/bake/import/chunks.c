/* Both passes read a chunk at a time into a small buffer, and normalise its line ends there without changing its
 * length, so that an offset in the buffer is also one in the file. */
#include "bake/import/chunks.h"

#include "bake/import/text.h"
#include "bake/import/truncation.h"
#include "base/parallel_for.h"
#include "base/thread.h"

enum {
    CHUNK_BYTES = 256 << 10, /* stays in a core's cache between being read and being parsed */
    MIN_READ_BYTES = 1 << 10,
    MAX_RECORD_BYTES = 64 << 20,
    MAX_THREADS = 8,      /* more would save little of a bake's time, and each holds buffers */
    MAX_SERIAL_CHUNKS = 4 /* so few are not worth starting threads for */
};

static void release(void *state) {
    weir_chunked_file *file = state;
    weir_free(file->scene->memory.heap, file->chunks.data);
}

weir_status weir_chunks_create(weir_scene *scene, const char *path, weir_mapping mapping, bool text, size_t size,
                               weir_chunked_file **file, weir_error *error) {
    *file = weir_scene_new_importer(scene, size, release);
    if (!*file)
        return WEIR_OUT_OF_MEMORY(error);
    **file = (weir_chunked_file){
        .scene = scene, .path = path, .mapping = mapping, .text = text, .next = text ? weir_bom_bytes(mapping) : 0};
    return text ? weir_check_encoding(mapping, error) : WEIR_OK;
}

/* Old Macs end lines with a carriage return alone. */
static void replace_lone_returns(char *start, char *end) {
    for (char *c = start; (c = memchr(c, '\r', (size_t)(end - c))) != NULL; c++)
        if (c + 1 == end || c[1] != '\n')
            *c = '\n';
}

/* A backslash continues a line of vertices or faces. On other lines it may be the end of a Windows path. */
static void join_continued_lines(char *start, char *end) {
    const char *line = start, *searched = start;
    for (char *c = start; (c = memchr(c, '\\', (size_t)(end - c))) != NULL; c++) {
        for (; searched < c; searched++)
            if (*searched == '\n')
                line = searched + 1;
        size_t length = c + 1 < end && c[1] == '\r' ? 3 : 2;
        if ((*line == 'f' || *line == 'v') && length <= (size_t)(end - c) && c[length - 1] == '\n')
            memset(c, ' ', length);
    }
}

/* `buffer` has the chunk's bytes and room for one more, to end a last line that has no line feed. */
static void prepare_chunk(const weir_chunked_file *file, weir_chunk *chunk, char *buffer, weir_chunk_data *data) {
    char *end = buffer + chunk->size;
    *data = (weir_chunk_data){.file = file,
                              .chunk = chunk,
                              .start = buffer,
                              .end = end,
                              .last = chunk->offset + chunk->size == file->mapping.size};
    if (!file->text)
        return;
    replace_lone_returns(buffer, end);
    join_continued_lines(buffer, end);
    *end = '\n';
    if (data->last && chunk->size && end[-1] != '\n')
        data->end++;
    while (data->end > data->start && data->end[-1] != '\n')
        data->end--;
}

static weir_status read_chunk(const weir_chunked_file *file, weir_file handle, weir_chunk *chunk, char *buffer,
                              weir_chunk_data *data, weir_error *error) {
    WEIR_TRY(weir_file_read(handle, chunk->offset, buffer, chunk->size, error));
    prepare_chunk(file, chunk, buffer, data);
    return WEIR_OK;
}

static uint64_t hash_of(const weir_chunk_data *data) {
    return weir_hash_bytes(0, data->start, (size_t)(data->end - data->start)).low;
}

/* Counting */

/* Spans are skimmed in waves. Their sizes decide the chunks, so they do not depend on the threads. A span ends at
 * the first record that starts within the slack after it. */
enum { WAVE_SPANS = 128, FEWEST_SPANS = 8, SLACK_BYTES = 4 << 10, SPAN_ROOM = CHUNK_BYTES + SLACK_BYTES + 1 };

typedef struct skimmed_span {
    weir_chunk chunk;
    bool is_plain;
} skimmed_span;

typedef struct count_pass {
    weir_chunked_file *file;
    weir_chunk_counter count;
    const weir_chunk_skimmer *skimmer;
    void *context;
    weir_file handle;
    weir_scope memory;
    char *buffer;
    size_t room, wanted; /* the buffer's bytes, and how many to read next */
    bool done;

    /* NULL until the first wave: */
    weir_parallel *parallel;
    char *span_buffers; /* by thread */
    skimmed_span *spans;
    char *tallies;
    size_t span_bytes;
} count_pass;

static weir_status add_chunk(count_pass *pass, weir_chunk chunk, weir_error *error) {
    pass->file->next += chunk.size;
    return WEIR_PUSH(pass->memory.heap, &pass->file->chunks, chunk) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

/* Gives the counter no more than `most_bytes`, unless those hold no whole record. */
static weir_status count_next(count_pass *pass, size_t most_bytes, weir_error *error) {
    weir_chunked_file *file = pass->file;
    for (size_t wanted = WEIR_MIN(pass->wanted, most_bytes);; wanted = WEIR_MIN(4 * wanted, MAX_RECORD_BYTES)) {
        if (wanted > pass->room) {
            pass->room = WEIR_MAX(wanted, pass->wanted);
            pass->buffer = WEIR_NEW(&pass->memory, char, pass->room + 1);
        }
        if (!pass->buffer)
            return WEIR_OUT_OF_MEMORY(error);
        weir_chunk chunk = {.offset = file->next, .size = WEIR_MIN(wanted, file->mapping.size - file->next)};
        weir_chunk_data data;
        WEIR_TRY(read_chunk(file, pass->handle, &chunk, pass->buffer, &data, error));
        WEIR_TRY(pass->count(pass->context, &data, &pass->done, error));
        chunk.size = WEIR_MIN(chunk.size, (size_t)(data.end - data.start));
        chunk.hash = hash_of(&data);
        /* Where the importer cuts small chunks, full buffers would read the same bytes over and over. */
        pass->wanted = WEIR_CLAMP(4 * chunk.size, MIN_READ_BYTES, CHUNK_BYTES);
        if (chunk.size || pass->done)
            return chunk.size ? add_chunk(pass, chunk, error) : WEIR_OK;
        if (wanted == MAX_RECORD_BYTES)
            return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                             "the line or record at byte %" PRIu64 " is longer than %d bytes", file->next,
                             MAX_RECORD_BYTES);
    }
}

/* Where a record of text starts in the slack at `from`, or NULL. A line that may be continued ends none. */
static char *find_record_start(char *from, const char *last_word) {
    char *end = from + SLACK_BYTES;
    size_t length = last_word ? strlen(last_word) : 0;
    for (char *at = from + length + 2; (at = memchr(at, '\n', (size_t)(end - at))) != NULL; at++) {
        const char *text_end = at[-1] == '\r' ? at - 1 : at;
        if (text_end[-1] != '\\' && (!last_word || strncasecmp(text_end - length, last_word, length) == 0))
            return at + 1;
    }
    return NULL;
}

static weir_status skim_span(void *context, size_t index, uint32_t thread, weir_error *error) {
    count_pass *pass = context;
    const weir_chunk_skimmer *skimmer = pass->skimmer;
    uint64_t offset = pass->file->next + index * pass->span_bytes;
    char *buffer = pass->span_buffers + (size_t)thread * SPAN_ROOM, *start = buffer,
         *end = buffer + pass->span_bytes;
    WEIR_TRY(weir_file_read(pass->handle, offset, buffer, pass->span_bytes + SLACK_BYTES, error));
    if (pass->file->text) {
        start = index ? find_record_start(start, skimmer->last_word) : start;
        end = find_record_start(end, skimmer->last_word);
    }
    skimmed_span *span = &pass->spans[index];
    *span = (skimmed_span){.chunk = {.offset = offset, .size = pass->span_bytes}};
    if (!start || !end)
        return WEIR_OK;
    span->chunk = (weir_chunk){.offset = offset + (uint64_t)(start - buffer), .size = (size_t)(end - start)};
    weir_chunk_data data;
    prepare_chunk(pass->file, &span->chunk, start, &data);
    data.is_skimmed = true;
    span->chunk.hash = hash_of(&data);
    void *tally = memset(pass->tallies + index * skimmer->tally_bytes, 0, skimmer->tally_bytes);
    span->is_plain = skimmer->skim(pass->context, &data, tally) && data.end == end;
    return WEIR_OK;
}

/* False when out of memory. */
static bool start_skimming(count_pass *pass) {
    uint32_t threads = WEIR_MIN(weir_parallel_resolve_threads(pass->file->scene->desc->threads), MAX_THREADS);
    pass->parallel = weir_parallel_create(pass->memory.heap, threads, (weir_progress){0});
    pass->span_buffers = weir_scope_alloc(&pass->memory, threads, SPAN_ROOM);
    pass->spans = WEIR_NEW(&pass->memory, skimmed_span, WAVE_SPANS);
    pass->tallies = weir_scope_alloc(&pass->memory, WAVE_SPANS, pass->skimmer->tally_bytes);
    return pass->parallel && !pass->memory.failed;
}

static weir_status count_wave(count_pass *pass, size_t span_count, weir_error *error) {
    if (!pass->parallel && !start_skimming(pass))
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(weir_parallel_for(pass->parallel, 0, span_count, skim_span, pass, error));
    for (size_t i = 0; i < span_count && !pass->done; i++) {
        weir_chunk *chunk = &pass->spans[i].chunk;
        bool taken = pass->spans[i].is_plain && chunk->offset == pass->file->next;
        if (taken)
            WEIR_TRY(pass->skimmer->add(pass->context, chunk, pass->tallies + i * pass->skimmer->tally_bytes,
                                        &taken, error));
        if (taken)
            WEIR_TRY(add_chunk(pass, *chunk, error));
        for (uint64_t end = chunk->offset + chunk->size; !pass->done && pass->file->next < end;)
            WEIR_TRY(count_next(pass, end - pass->file->next, error));
    }
    return WEIR_OK;
}

/* Sets the size of the next wave's spans, and gives their number. None reaches the end of the file. */
static size_t plan_wave(count_pass *pass) {
    size_t record_bytes = pass->file->text ? 1 : pass->skimmer->record_bytes(pass->context);
    if (!record_bytes || record_bytes > CHUNK_BYTES)
        return 0;
    pass->span_bytes = CHUNK_BYTES / record_bytes * record_bytes;
    uint64_t spans = (pass->file->mapping.size - pass->file->next) / CHUNK_BYTES;
    return spans < FEWEST_SPANS ? 0 : WEIR_MIN(spans - 1, WAVE_SPANS);
}

weir_status weir_chunks_count(weir_chunked_file *file, weir_chunk_counter count, const weir_chunk_skimmer *skimmer,
                              void *context, weir_error *error) {
    count_pass pass = {.file = file,
                       .count = count,
                       .skimmer = skimmer,
                       .context = context,
                       .memory = {.heap = file->scene->memory.heap},
                       .wanted = WEIR_MIN(CHUNK_BYTES, file->mapping.size)};
    uint64_t size;
    weir_status status = weir_file_open(file->path, &pass.handle, &size, error);
    while (status == WEIR_OK && !pass.done) {
        status = count_next(&pass, SIZE_MAX, error);
        size_t spans = status == WEIR_OK && !pass.done ? plan_wave(&pass) : 0;
        if (spans)
            status = count_wave(&pass, spans, error);
    }
    weir_parallel_destroy(pass.parallel);
    weir_scope_free(&pass.memory);
    weir_file_close(&pass.handle);
    return status;
}

void weir_chunks_warn_if_unterminated(const weir_chunked_file *file) {
    if (file->text)
        weir_warn_if_unterminated(file->scene, file->path, file->mapping.bytes[file->next - 1]);
}

/* Parsing */

typedef struct weir_parse_pass {
    const weir_chunked_file *file;
    weir_chunk *chunks; /* those to parse */
    weir_chunk_parser parse;
    void *context;
    weir_file handle;
    char *buffers; /* one for each thread */
    size_t buffer_bytes;

    weir_lock lock; /* guards the three below */
    size_t turn;    /* the first chunk that has not ended, while they end in order */
    size_t first_bad;
    weir_error failure;
} parse_pass;

/* Chunks start in order, so every chunk before a bad one runs to its end. */
static weir_status parse_chunk(void *context, size_t index, uint32_t thread, weir_error *error) {
    parse_pass *pass = context;
    weir_chunk *chunk = &pass->chunks[index];
    weir_chunk_data data;
    weir_status status =
        read_chunk(pass->file, pass->handle, chunk, pass->buffers + thread * pass->buffer_bytes, &data, error);
    data.pass = pass;
    if (status == WEIR_OK && hash_of(&data) != chunk->hash)
        status = WEIR_FAIL(error, WEIR_IO, "it changed during the bake");
    if (status == WEIR_OK)
        status = pass->parse(pass->context, &data, error);
    weir_lock_acquire(&pass->lock);
    if (status != WEIR_OK && index < pass->first_bad) {
        pass->first_bad = index;
        pass->failure = *error;
    }
    pass->turn += status == WEIR_OK && index == pass->turn;
    weir_lock_wake_all(&pass->lock);
    weir_lock_release(&pass->lock);
    return status;
}

weir_status weir_chunk_await_turn(const weir_chunk_data *data, weir_error *error) {
    parse_pass *pass = data->pass;
    size_t index = (size_t)(data->chunk - pass->chunks);
    weir_lock_acquire(&pass->lock);
    while (pass->turn < index && pass->first_bad > index)
        weir_lock_wait(&pass->lock);
    weir_status status = pass->turn < index ? weir_error_copy(error, &pass->failure) : WEIR_OK;
    weir_lock_release(&pass->lock);
    return status;
}

weir_status weir_chunks_parse(const weir_chunked_file *file, weir_chunk_range range, weir_chunk_parser parse,
                              void *context, weir_error *error) {
    size_t count = range.count;
    parse_pass pass = {.file = file,
                       .chunks = file->chunks.data + range.first,
                       .parse = parse,
                       .context = context,
                       .first_bad = SIZE_MAX};
    weir_scene *scene = file->scene;
    weir_heap *heap = scene->memory.heap;
    uint64_t size;
    WEIR_TRY(weir_file_open(file->path, &pass.handle, &size, error));
    for (size_t i = 0; i < count; i++)
        pass.buffer_bytes = WEIR_MAX(pass.buffer_bytes, pass.chunks[i].size + 1);

    /* Files that load side by side keep the cores busy already, so only one at a time gets threads. */
    bool alone = atomic_fetch_add(&scene->files_parsing, 1) == 0;
    uint32_t threads = 1;
    if (alone && !range.is_batch && count > MAX_SERIAL_CHUNKS)
        threads = WEIR_MIN(weir_parallel_resolve_threads(scene->desc->threads), MAX_THREADS);
    weir_parallel *parallel = weir_parallel_create(heap, threads, (weir_progress){0});
    if (parallel)
        pass.buffers = weir_resize(heap, NULL, weir_parallel_threads(parallel), pass.buffer_bytes);
    weir_lock_init(&pass.lock);
    if (pass.buffers)
        weir_parallel_for(parallel, 0, count, parse_chunk, &pass, NULL);
    else
        (void)WEIR_OUT_OF_MEMORY(&pass.failure);

    weir_lock_destroy(&pass.lock);
    weir_free(heap, pass.buffers);
    weir_parallel_destroy(parallel);
    atomic_fetch_sub(&scene->files_parsing, 1);
    weir_file_close(&pass.handle);
    return weir_error_copy(error, &pass.failure);
}

weir_status weir_chunks_plan_batches(const weir_chunked_file *file, weir_chunk_range whole, int slot,
                                     weir_batch_reader *reader, weir_error *error) {
    weir_chunk_range *batches = WEIR_NEW(&reader->memory, weir_chunk_range, whole.count), *open = NULL;
    reader->state = batches;
    for (size_t i = whole.first, end = whole.first + whole.count; batches && i < end; i++) {
        uint64_t before = file->chunks.data[i].before[slot];
        uint64_t triangles = (i + 1 < end ? file->chunks.data[i + 1].before[slot] : whole.triangles) - before;
        if (!triangles) {
            open = NULL;
            continue;
        }
        if (!open || open->triangles + triangles > WEIR_BATCH_TRIANGLES * 5 / 4) {
            open = &batches[reader->batch_count++];
            *open = (weir_chunk_range){.first = i, .first_triangle = before, .is_batch = true};
        }
        open->count++;
        open->triangles += triangles;
        weir_batches_allow_for(reader, 3 * open->triangles, open->triangles, 0);
    }
    return batches ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

/* From 1. A line ends with CR, LF, or both. */
static size_t line_number(weir_mapping file, size_t offset) {
    const uint8_t *text = file.bytes;
    size_t line = 1;
    for (size_t i = 0; i < offset; i++) {
        if (text[i] == '\r' || (text[i] == '\n' && (i == 0 || text[i - 1] != '\r')))
            line++;
        if ((i + 1) % CHUNK_BYTES == 0)
            weir_mapping_release((weir_mapping){text, i});
    }
    return line;
}

weir_status weir_chunk_fail(const weir_chunk_data *data, const char *at, const char *cause, weir_error *error) {
    const weir_mapping *mapping = &data->file->mapping;
    if (data->is_skimmed)
        return WEIR_DAMAGED;
    if (!data->file->text)
        return WEIR_FAIL(error, WEIR_DAMAGED, "the record at byte %" PRIu64 " %s",
                         data->chunk->offset + (uint64_t)(at - data->start), cause);
    while (at > data->start && at[-1] != '\n')
        at--;
    size_t offset = data->chunk->offset + (size_t)(at - data->start);
    text_span line = {at, 0};
    while (at[line.length] != '\n')
        line.length++;
    bool truncated = offset + line.length >= mapping->size;
    if (line.length && at[line.length - 1] == '\r')
        line.length--;
    return WEIR_FAIL(error, truncated ? WEIR_TRUNCATED : WEIR_DAMAGED, "%sline %zu %s: \"%.*s\"",
                     truncated ? "truncated: its last " : "", line_number(*mapping, offset), cause,
                     text_quoted_length(line), at);
}
