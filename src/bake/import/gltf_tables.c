/* Parses a glTF file's JSON without holding it all. Jansson's values take ten times their text, and an assembly has
 * a million of them in a few top-level arrays, the tables. So one scan finds where each table's elements lie, and
 * Jansson parses an element when it is wanted. It parses the rest, the root, with the tables left empty. */
#include "bake/import/gltf.h"

#include "bake/import/files.h"
#include "base/parallel_for.h"

#include <stdio.h>
#include <strings.h>

static const char *const TABLE_NAMES[GLTF_TABLES] = {"accessors", "bufferViews", "materials", "meshes", "nodes"};

/* The text is mapped, and what has been read of it is released after this many bytes. */
enum { RELEASE_BYTES = 2 << 20 };

static void note_reading(const gltf_importer *gltf, size_t bytes) {
    size_t before = atomic_fetch_add(&gltf->text->bytes_read, bytes);
    if ((before + bytes) / RELEASE_BYTES != before / RELEASE_BYTES)
        weir_input_release(gltf->text->file);
}

size_t weir_gltf_text_bytes(const gltf_importer *gltf, gltf_table_kind kind, size_t index) {
    const size_t *starts = gltf->tables[kind].starts.data;
    return starts[index + 1] - 1 - starts[index];
}

/* The scan. It checks nothing, since Jansson will see every byte but the commas between elements. */

/* The offset of the quote that closes the string, or `size`. */
static size_t string_end(const gltf_importer *gltf, size_t opening) {
    const char *text = gltf->text->bytes;
    size_t at = opening + 1, size = gltf->text->size;
    for (;; note_reading(gltf, RELEASE_BYTES)) {
        size_t end = WEIR_MIN(at + RELEASE_BYTES, size);
        while (at < end && text[at] != '"')
            at += text[at] == '\\' ? 2 : 1;
        if (at < end || at >= size)
            return WEIR_MIN(at, size);
    }
}

/* Whether text has only what base64 does, with its slashes escaped or not. */
static bool is_plain_base64(const gltf_importer *gltf, size_t start, size_t end) {
    const char *text = gltf->text->bytes;
    bool plain = true;
    for (size_t block = start; plain && block < end; block += RELEASE_BYTES) {
        for (size_t at = block; at < WEIR_MIN(block + RELEASE_BYTES, end); at++) {
            char c = text[at];
            plain &= ((unsigned)((c | ('a' - 'A')) - 'a') < 26) | (c >= '/' && c <= '9') | (c == '+') |
                     (c == '=' && end - at <= 2) | (c == '\\' && text[at + 1] == '/');
        }
        note_reading(gltf, WEIR_MIN(end - block, RELEASE_BYTES));
    }
    return plain;
}

/* Lists the payload of a long string if that is a data URI. Its quotes are at `opening` and `closing`. False when
 * out of memory. */
static bool note_payload(gltf_importer *gltf, size_t opening, size_t closing) {
    static const char marker[] = ";base64,";
    char start[128] = "";
    memcpy(start, gltf->text->bytes + opening + 1, sizeof start - 1);
    const char *found = strstr(start, marker);
    if (strncasecmp(start, "data:", strlen("data:")) != 0 || !found || closing == gltf->text->size)
        return true;
    gltf_payload payload = {opening + 1 + (size_t)(found - start) + strlen(marker), closing};
    return !is_plain_base64(gltf, payload.start, payload.end) ||
           WEIR_PUSH(gltf->scene->memory.heap, &gltf->text->payloads, payload);
}

static bool key_is(const char *key, size_t length, const char *quoted) {
    return length == strlen(quoted) && memcmp(key, quoted, length) == 0;
}

/* The table that a key names, emptied, or NULL. The key has its quotes, and may have escapes. */
static gltf_table *start_table(gltf_importer *gltf, const char *key, size_t length) {
    json_t *name = json_loadb(key, length, JSON_DECODE_ANY, NULL);
    gltf_table *table = NULL;
    for (int kind = 0; name && kind < GLTF_TABLES; kind++)
        if (strcmp(json_string_value(name), TABLE_NAMES[kind]) == 0)
            table = &gltf->tables[kind];
    json_decref(name);
    if (table)
        table->starts.count = 0;
    return table;
}

/* False when out of memory. A table that the text breaks off in ends with the text. */
static bool scan(gltf_importer *gltf) {
    static const bool structural[256] = {
        ['"'] = true, [','] = true, ['['] = true, [']'] = true, ['{'] = true, ['}'] = true};
    weir_heap *heap = gltf->scene->memory.heap;
    const char *text = gltf->text->bytes;
    size_t size = gltf->text->size, depth = 0, key = 0, key_length = 0, noted = 0;
    gltf_table *table = NULL;
    bool holds_uris = false; /* of the top-level member that the scan is in */
    for (size_t at = 0; at < size; at++) {
        char c = text[at];
        if (!structural[(uint8_t)c])
            continue;
        if (c == '"') {
            bool is_uri = holds_uris && depth == 3 && key_is(text + key, key_length, "\"uri\"");
            key = at;
            at = string_end(gltf, at);
            if (is_uri && at - key >= WEIR_LEAST_STASHED_BYTES && !note_payload(gltf, key, at))
                return false;
            key_length = at + 1 - key;
            continue;
        }
        if (depth == 1)
            holds_uris =
                key_is(text + key, key_length, "\"buffers\"") || key_is(text + key, key_length, "\"images\"");
        if (c == '[' && depth == 1)
            table = start_table(gltf, text + key, key_length);
        depth += c == '[' || c == '{';
        if (table && depth == 2) { /* at the table's own brackets and commas */
            if (!WEIR_PUSH(heap, &table->starts, at + 1))
                return false;
            note_reading(gltf, at - noted);
            noted = at;
        }
        depth -= depth && (c == ']' || c == '}');
        if (depth < 2)
            table = NULL;
    }
    return !table || WEIR_PUSH(heap, &table->starts, size + 1);
}

static bool is_blank(const char *text, size_t size) {
    for (size_t i = 0; i < size; i++)
        if (text[i] != ' ' && text[i] != '\t' && text[i] != '\r' && text[i] != '\n')
            return false;
    return true;
}

/* Parsing */

/* Exporters in C leave a NUL at the end of a name. */
enum { ELEMENT_FLAGS = JSON_DECODE_ANY | JSON_ALLOW_NUL };

/* Whole numbers stay whole, for extras, unless one passes 64 bits. */
static bool needs_reals(const json_t *parsed, const json_error_t *cause) {
    return !parsed && json_error_code(cause) == json_error_numeric_overflow;
}

/* `offset` is where in the text Jansson stopped. */
static weir_status explain(const gltf_text *text, size_t offset, const json_error_t *cause, weir_error *error) {
    if (json_error_code(cause) == json_error_stack_overflow)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "its JSON nests more than %d deep", JSON_PARSER_MAX_DEPTH);
    /* Jansson says nothing when it runs out of memory. */
    if (!*cause->text)
        return WEIR_OUT_OF_MEMORY(error);
    size_t line = 1, column = 0;
    for (size_t at = 0; at < WEIR_MIN(offset, text->size); at++) {
        line += text->bytes[at] == '\n';
        column = text->bytes[at] == '\n' ? 0 : column + 1;
    }
    bool ended = json_error_code(cause) == json_error_premature_end_of_input;
    if (ended && offset >= text->size)
        return WEIR_FAIL(error, WEIR_TRUNCATED, "truncated: its JSON breaks off at line %zu", line);
    return WEIR_FAIL(error, WEIR_DAMAGED, "its JSON is broken at line %zu, column %zu: %s", line, column,
                     ended ? "an element is incomplete" : cause->text);
}

weir_status weir_gltf_parse_again(const gltf_importer *gltf, gltf_table_kind kind, size_t index, json_t **element,
                                  weir_error *error) {
    size_t start = gltf->tables[kind].starts.data[index], size = weir_gltf_text_bytes(gltf, kind, index);
    json_error_t cause = {0};
    *element = json_loadb(gltf->text->bytes + start, size, ELEMENT_FLAGS, &cause);
    if (needs_reals(*element, &cause))
        *element = json_loadb(gltf->text->bytes + start, size, ELEMENT_FLAGS | JSON_DECODE_INT_AS_REAL, &cause);
    note_reading(gltf, size);
    return *element ? WEIR_OK : explain(gltf->text, start + (size_t)cause.position, &cause, error);
}

weir_status weir_gltf_parse(gltf_importer *gltf, gltf_table_kind kind, size_t index, json_t **element,
                            weir_error *error) {
    WEIR_TRY(weir_gltf_parse_again(gltf, kind, index, element, error));
    gltf->tables[kind].parsed[index] = true;
    if (json_is_object(*element))
        return WEIR_OK;
    json_decref(*element);
    return weir_gltf_lacks(TABLE_NAMES[kind], index, error);
}

weir_status weir_gltf_index(const gltf_importer *gltf, gltf_table_kind kind, const json_t *reference, size_t *index,
                            weir_error *error) {
    *index = weir_gltf_size_of(reference);
    return *index < gltf->tables[kind].count ? WEIR_OK : weir_gltf_lacks(TABLE_NAMES[kind], *index, error);
}

weir_status weir_gltf_check_syntax(const gltf_importer *gltf, weir_error *error) {
    for (int kind = 0; kind < GLTF_TABLES; kind++) {
        for (size_t i = 0; i < gltf->tables[kind].count; i++) {
            json_t *element = NULL;
            if (!gltf->tables[kind].parsed[i])
                WEIR_TRY(weir_gltf_parse_again(gltf, kind, i, &element, error));
            json_decref(element);
        }
    }
    return WEIR_OK;
}

/* Hands Jansson the text outside the tables and the payloads. */
typedef struct root_reader {
    const gltf_importer *gltf;
    size_t at;
    size_t given, given_at; /* how many bytes came before the latest ones, and where those lie */
    size_t latest;
    size_t payload; /* the next */
} root_reader;

static size_t read_root(void *buffer, size_t capacity, void *user) {
    root_reader *reader = user;
    const gltf_importer *gltf = reader->gltf;
    for (const gltf_table *table = gltf->tables; table < gltf->tables + GLTF_TABLES; table++)
        if (table->count && table->starts.data[0] == reader->at)
            reader->at = table->starts.data[table->count] - 1;
    size_t end = gltf->text->size;
    for (const gltf_table *table = gltf->tables; table < gltf->tables + GLTF_TABLES; table++)
        if (table->count && table->starts.data[0] > reader->at)
            end = WEIR_MIN(end, table->starts.data[0]);
    reader->given += reader->latest;
    reader->given_at = reader->at;
    if (reader->payload < gltf->text->payloads.count) {
        gltf_payload next = gltf->text->payloads.data[reader->payload];
        end = WEIR_MIN(end, next.start);
        if (reader->at == next.start) {
            reader->at = next.end;
            reader->latest = (size_t)snprintf(buffer, capacity, "*%zu", reader->payload++);
            return reader->latest;
        }
    }
    reader->latest = WEIR_MIN(capacity, end - reader->at);
    memcpy(buffer, gltf->text->bytes + reader->at, reader->latest);
    reader->at += reader->latest;
    note_reading(gltf, reader->latest);
    return reader->latest;
}

/* Jansson holds a string three times over as it parses it. */
static weir_status check_root_fits(const gltf_importer *gltf, weir_error *error) {
    uint64_t bytes = gltf->text->size;
    for (const gltf_table *table = gltf->tables; table < gltf->tables + GLTF_TABLES; table++)
        bytes -= table->count ? table->starts.data[table->count] - 1 - table->starts.data[0] : 0;
    WEIR_EACH (const gltf_payload, payload, &gltf->text->payloads)
        bytes -= payload->end - payload->start;
    return weir_scene_check_memory(gltf->scene, "its JSON", 4 * bytes, error);
}

weir_status weir_gltf_parse_root(gltf_importer *gltf, weir_error *error) {
    if (!scan(gltf))
        return WEIR_OUT_OF_MEMORY(error);
    for (int kind = 0; kind < GLTF_TABLES; kind++) {
        gltf_table *table = &gltf->tables[kind];
        size_t count = table->starts.count ? table->starts.count - 1 : 0;
        if (count == 1 && is_blank(gltf->text->bytes + table->starts.data[0], weir_gltf_text_bytes(gltf, kind, 0)))
            count = 0;
        table->parsed = WEIR_NEW(&gltf->importing, bool, count);
        if (!table->parsed)
            return WEIR_OUT_OF_MEMORY(error);
        table->count = count;
    }
    WEIR_TRY(check_root_fits(gltf, error));
    json_error_t cause = {0};
    root_reader reader = {.gltf = gltf};
    gltf->root = json_load_callback(read_root, &reader, JSON_ALLOW_NUL, &cause);
    if (needs_reals(gltf->root, &cause)) {
        reader = (root_reader){.gltf = gltf};
        gltf->root = json_load_callback(read_root, &reader, JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &cause);
    }
    if (gltf->root)
        return WEIR_OK;
    /* Jansson counts in an int, which may have wrapped. */
    int32_t within_latest = (int32_t)((uint32_t)cause.position - (uint32_t)reader.given);
    return explain(gltf->text, reader.given_at + (size_t)WEIR_MAX(within_latest, 0), &cause, error);
}

/* Reading a whole table */

enum { ELEMENTS_PER_TASK = 4096 };

typedef struct table_pass {
    gltf_importer *gltf;
    gltf_table_kind kind;
    gltf_plain_reader read_plain;
} table_pass;

static weir_status read_plain_elements(void *context, size_t task, uint32_t thread, weir_error *error) {
    (void)thread;
    (void)error;
    const table_pass *pass = context;
    const gltf_table *table = &pass->gltf->tables[pass->kind];
    for (size_t i = task * ELEMENTS_PER_TASK; i < WEIR_MIN((task + 1) * ELEMENTS_PER_TASK, table->count); i++) {
        json_t *element;
        if (weir_gltf_parse_again(pass->gltf, pass->kind, i, &element, NULL) != WEIR_OK)
            break;
        table->parsed[i] = pass->read_plain(pass->gltf, element, i);
        json_decref(element);
    }
    return WEIR_OK;
}

weir_status weir_gltf_read_table(gltf_importer *gltf, gltf_table_kind kind, gltf_plain_reader read_plain,
                                 gltf_element_reader read_other, weir_error *error) {
    const gltf_table *table = &gltf->tables[kind];
    size_t tasks = weir_divide_up(table->count, ELEMENTS_PER_TASK);
    weir_parallel *parallel = weir_parallel_create(gltf->scene->memory.heap,
                                                   tasks > 1 ? gltf->scene->desc->threads : 1, (weir_progress){0});
    if (!parallel)
        return WEIR_OUT_OF_MEMORY(error);
    weir_status status =
        weir_parallel_for(parallel, 0, tasks, read_plain_elements, &(table_pass){gltf, kind, read_plain}, error);
    weir_parallel_destroy(parallel);
    for (size_t i = 0; status == WEIR_OK && i < table->count; i++) {
        if (table->parsed[i])
            continue;
        json_t *element;
        WEIR_TRY(weir_gltf_parse_again(gltf, kind, i, &element, error));
        table->parsed[i] = true;
        status = read_other(gltf, element, i, error);
        json_decref(element);
    }
    return status;
}

void weir_gltf_forget_table(gltf_importer *gltf, gltf_table_kind kind) {
    weir_free(gltf->scene->memory.heap, gltf->tables[kind].starts.data);
    memset(&gltf->tables[kind].starts, 0, sizeof gltf->tables[kind].starts);
}
