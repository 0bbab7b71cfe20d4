/* STL as text. Exporters vary in what surrounds the vertices, so only the words that start or end a solid or a
 * facet count, and any other is skipped. A vertex that is lost that way leaves its facet too few, and is refused.
 */
#include "bake/import/stl.h"
#include "bake/import/text.h"

#include <glib.h>

/* FACET_EDGE is any word that may come between one facet's vertices and the next one's. */
typedef enum word_kind { VERTEX, FACET_EDGE, SOLID, END_SOLID, LINE_END } word_kind;

/* text_is, without a call for each word. `keyword` is of lower-case letters. */
static inline bool is_keyword(text_span word, const char *keyword) {
    if (word.length != strlen(keyword))
        return false;
    int differences = 0;
    for (size_t i = 0; i < strlen(keyword); i++)
        differences |= (word.start[i] | ('a' - 'A')) ^ keyword[i];
    return !differences;
}

/* Moves past the line's next word that counts, or else to the next line. Some write "end solid". */
static inline word_kind next_word(const char **at, const char *end) {
    while (!text_ends(at)) {
        text_span word = text_word(at);
        if (is_keyword(word, "vertex"))
            return VERTEX;
        if (is_keyword(word, "facet") || is_keyword(word, "loop") || is_keyword(word, "endloop") ||
            is_keyword(word, "endfacet"))
            return FACET_EDGE;
        if (is_keyword(word, "solid"))
            return SOLID;
        const char *after = *at;
        if (is_keyword(word, "endsolid") || (is_keyword(word, "end") && is_keyword(text_word(&after), "solid")))
            return END_SOLID;
    }
    *at = text_next_line(*at, end);
    return LINE_END;
}

/* A name may have spaces. It ends with its line, or where a facet starts on that. */
static text_span read_name(const char **at) {
    text_span name = {text_skip_spaces(*at), 0};
    for (const char *next = *at;; *at = next) {
        text_span word = text_word(&next);
        const char *after = next;
        if (!word.length || (is_keyword(word, "facet") && is_keyword(text_word(&after), "normal")))
            return name;
        name.length = (size_t)(next - name.start);
    }
}

bool weir_stl_has_statement(weir_mapping file, bool facets_only) {
    enum { SEARCHED_BYTES = 4096 };
    char start[SEARCHED_BYTES + 1];
    size_t size = WEIR_MIN(file.size, SEARCHED_BYTES);
    for (size_t i = 0; i < size; i++)
        start[i] = (char)(file.bytes[i] == '\r' ? '\n' : file.bytes[i]);
    start[size] = '\n';
    for (const char *at = start + weir_bom_bytes(file); at < start + size;
         at = text_next_line(at, start + size + 1)) {
        text_span word = text_word(&at);
        if (is_keyword(word, "facet") || is_keyword(word, "endsolid") ||
            (!facets_only && is_keyword(word, "solid")))
            return true;
    }
    return false;
}

typedef struct text_counter {
    stl_counter *counter;
    bool in_solid;
    uint64_t solids_end; /* the offset after the line of the last "endsolid", or 0 */
} text_counter;

/* What follows a chunk's last line to end outside a facet. It counts only once another line does so. */
typedef struct open_facets {
    uint64_t corners; /* of the last */
    uint64_t facets, triangles;
} open_facets;

/* Numbers are not parsed here. A vertex that is spelt in two ways counts twice, which errs on the safe side. */
static inline void count_vertex(stl_counter *counter, const char **at, open_facets *open) {
    const char *start = text_skip_spaces(*at);
    for (int axis = 0; axis < 3; axis++)
        text_word(at);
    weir_hyperloglog_add(&counter->corners, 0, start, (size_t)(*at - start));
    open->corners++;
    open->facets += open->corners == 3;
    open->triangles += open->corners >= 3;
}

static inline weir_status end_facet(const weir_chunk_data *data, const char *at, open_facets *open,
                                    weir_error *error) {
    if (open->corners == 1 || open->corners == 2)
        return weir_chunk_fail(data, at, "ends a facet that has fewer than three vertices", error);
    open->corners = 0;
    return WEIR_OK;
}

/* Ends the chunk after the first solid that has triangles, or else after its last whole facet. A solid that lacks
 * its "endsolid" runs on into the next. */
static weir_status count_chunk(void *context, weir_chunk_data *data, bool *done, weir_error *error) {
    text_counter *text = context;
    stl_counter *counter = text->counter;
    stl_solid *solid = &counter->solid;
    const char *at = data->start, *end = data->end;
    open_facets open = {0};
    data->chunk->before[STL_TRIANGLE] = solid->triangles;
    data->end = at;
    while (at < end) {
        word_kind kind = next_word(&at, end);
        if (data->is_skimmed && (kind == SOLID || kind == END_SOLID))
            return WEIR_UNSUPPORTED;
        if (kind == VERTEX) {
            count_vertex(counter, &at, &open);
            text->in_solid = true;
        } else if (kind != LINE_END) {
            WEIR_TRY(end_facet(data, at, &open, error));
        }
        if (kind == SOLID) {
            text_span name = read_name(&at);
            if (!solid->triangles && !open.triangles)
                solid->name = weir_scope_string(&counter->stl->file.scene->memory, name.start, name.length);
            if (!solid->name)
                return WEIR_OUT_OF_MEMORY(error);
            text->in_solid = true;
        }
        if (kind == END_SOLID) {
            at = text_next_line(at, end);
            text->in_solid = false;
            text->solids_end = data->chunk->offset + (uint64_t)(at - data->start);
        }
        if ((kind == LINE_END || kind == END_SOLID) && !open.corners) {
            solid->facets += open.facets;
            solid->triangles += open.triangles;
            open = (open_facets){0};
            data->end = at;
        }
        if (kind == END_SOLID && solid->triangles)
            return weir_stl_end_solid(counter, error);
    }
    *done = data->last;
    return WEIR_OK;
}

static bool skim_facets(const void *context, weir_chunk_data *data, void *tally) {
    (void)context;
    bool done;
    return count_chunk(&(text_counter){.counter = tally}, data, &done, NULL) == WEIR_OK;
}

static weir_status add_tally(void *context, weir_chunk *chunk, const void *tally, bool *taken, weir_error *error) {
    (void)error;
    text_counter *text = context;
    *taken = text->in_solid;
    if (*taken)
        weir_stl_add_counts(text->counter, chunk, tally);
    return WEIR_OK;
}

static const weir_chunk_skimmer SKIMMER = {
    .tally_bytes = sizeof(stl_counter), .last_word = "endfacet", .skim = skim_facets, .add = add_tally};

/* What follows the last solid may be padding, a note, or the first letters of another solid. */
static weir_status check_ending(const text_counter *text, weir_error *error) {
    const weir_chunked_file *file = &text->counter->stl->file;
    if (text->in_solid || !text->solids_end)
        return weir_stl_fail_truncated("", error);
    const char *bytes = (const char *)file->mapping.bytes;
    size_t at = text->solids_end;
    while (at < file->mapping.size && text_is_space(bytes[at]))
        at++;
    if (at >= file->mapping.size)
        return WEIR_OK;
    size_t left = file->mapping.size - at;
    if (left < strlen("solid") && strncasecmp(bytes + at, "solid", left) == 0)
        return weir_stl_fail_truncated("", error);
    weir_log_write(&file->scene->desc->log, "%s: the %zu bytes after its last \"endsolid\" are dropped", file->path,
                   left);
    return WEIR_OK;
}

/* Text has no convention for colour, though a few writers add a line or a word of their own near the start. */
static void warn_of_colors(const weir_chunked_file *file) {
    enum { SEARCHED_BYTES = 4096 };
    const char *start = (const char *)file->mapping.bytes;
    size_t size = WEIR_MIN(file->mapping.size, SEARCHED_BYTES);
    const char *body = memchr(start, '\n', size);
    if (body && g_strstr_len(body, start + size - body, "color "))
        weir_log_write(&file->scene->desc->log, "%s: its colours are dropped, as only binary STL defines them",
                       file->path);
}

weir_status weir_stl_count_text(stl_counter *counter, weir_error *error) {
    warn_of_colors(&counter->stl->file);
    text_counter text = {.counter = counter};
    WEIR_TRY(weir_chunks_count(&counter->stl->file, count_chunk, &SKIMMER, &text, error));
    return check_ending(&text, error);
}

weir_status weir_stl_parse_text(const weir_chunk_data *data, stl_corners *waiting, weir_error *error) {
    vec3 fan[3]; /* the first corner, the one before, and the current one */
    size_t corners = 0;
    for (const char *at = data->start; at < data->end;) {
        word_kind kind = next_word(&at, data->end);
        if (kind == SOLID)
            read_name(&at);
        if (kind == END_SOLID)
            at = text_next_line(at, data->end);
        if (kind != VERTEX) {
            corners = kind == LINE_END ? corners : 0;
            continue;
        }
        vec3 *position = &fan[WEIR_MIN(corners, 2)];
        if (!text_number(&at, &position->x) || !text_number(&at, &position->y) || !text_number(&at, &position->z))
            return weir_chunk_fail(data, at, "does not have three numbers", error);
        if (++corners < 3)
            continue;
        WEIR_TRY(weir_stl_add_triangle(waiting, fan, WEIR_NO_ATTRIBUTES.color, corners > 3, error));
        fan[1] = fan[2];
    }
    return WEIR_OK;
}
