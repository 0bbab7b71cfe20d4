/* Reads a large OBJ, PLY or STL file in two passes, without holding it in memory. The counting pass goes from start
 * to end, cuts the file into chunks of whole records, and counts what each holds. The parsing pass, when the mesh
 * is loaded, takes the chunks in parallel, and the counts tell each where its vertices and triangles go. */
#ifndef WEIR_BAKE_CHUNKS_H
#define WEIR_BAKE_CHUNKS_H

#include "bake/core/batches.h"
#include "bake/import/importer.h"

/* A range of the file. */
typedef struct weir_chunk {
    uint64_t offset;
    size_t size;
    uint64_t hash;      /* to notice a file that changes between the passes */
    uint64_t before[5]; /* the importer's counts of what precedes it */
} weir_chunk;

typedef struct weir_chunked_file {
    weir_scene *scene;
    const char *path;
    weir_mapping mapping; /* only for headers and messages; chunks are read, so that the file takes no memory */
    bool text;
    uint64_t next; /* the offset at which the counting pass goes on */
    WEIR_ARRAY(weir_chunk) chunks;
} weir_chunked_file;

/* A chunk in memory. Text has whole lines, each ending in a line feed. */
typedef struct weir_chunk_data {
    const weir_chunked_file *file;
    weir_chunk *chunk;
    const char *start, *end;
    bool last;                    /* it reaches the end of the file */
    bool is_skimmed;              /* so a failure needs no sentence */
    struct weir_parse_pass *pass; /* NULL in the counting pass */
} weir_chunk_data;

/* Fills the chunk's `before`, and moves `end` back to the end of the last whole record that it wants. If that
 * leaves nothing, it is called again with more. Sets `*done` to end the pass. */
typedef weir_status (*weir_chunk_counter)(void *context, weir_chunk_data *data, bool *done, weir_error *error);

/* Most of a large file is plain records of one kind, which threads can count ahead of the counter, from guesses at
 * where records start. Whatever they cannot count, or have guessed wrongly, is left to the counter. */
typedef struct weir_chunk_skimmer {
    size_t tally_bytes;
    /* Of a binary file: the likely size of the next records, or 0. */
    size_t (*record_bytes)(const void *context);
    const char *last_word; /* of text: a record's last line ends with it; NULL if each line is a record */
    /* Counts all of the chunk into a zeroed tally. False unless it is all plain, whole records. */
    bool (*skim)(const void *context, weir_chunk_data *data, void *tally);
    /* In the file's order: fills the chunk's `before` and adds the tally, unless it sets `*taken` to false. */
    weir_status (*add)(void *context, weir_chunk *chunk, const void *tally, bool *taken, weir_error *error);
} weir_chunk_skimmer;

/* Runs on any thread. */
typedef weir_status (*weir_chunk_parser)(void *context, const weir_chunk_data *data, weir_error *error);

/* Allocates an importer's state of `size` bytes, whose first member is `*file`, for as long as the scene lasts.
 * Of `text`, it skips a byte-order mark and refuses UTF-16. */
weir_status weir_chunks_create(weir_scene *scene, const char *path, weir_mapping mapping, bool text, size_t size,
                               weir_chunked_file **file, weir_error *error);
weir_status weir_chunks_count(weir_chunked_file *file, weir_chunk_counter count, const weir_chunk_skimmer *skimmer,
                              void *context, weir_error *error);
/* After the counting pass, for a format whose text has no last word to show that it is whole. */
void weir_chunks_warn_if_unterminated(const weir_chunked_file *file);

/* Consecutive chunks, and the triangles in them. */
typedef struct weir_chunk_range {
    size_t first, count;
    uint64_t first_triangle, triangles;
    bool is_batch; /* others are parsed beside it, so it gets no threads */
} weir_chunk_range;

/* Cuts a mesh's range into batches, and makes the array of those the reader's `state`. The chunks count triangles
 * in `before[slot]`. */
weir_status weir_chunks_plan_batches(const weir_chunked_file *file, weir_chunk_range whole, int slot,
                                     weir_batch_reader *reader, weir_error *error);

/* Reports the failure that is first in the file, whichever thread met it. */
weir_status weir_chunks_parse(const weir_chunked_file *file, weir_chunk_range range, weir_chunk_parser parse,
                              void *context, weir_error *error);
/* Waits until the parser has returned from every earlier chunk, and fails if one of those did. What it does from
 * then on is done in the file's order, and by one thread at a time. */
weir_status weir_chunk_await_turn(const weir_chunk_data *data, weir_error *error);

/* A failure that, in text, quotes the line at `at`. It counts as truncation in a last line that has no end. */
weir_status weir_chunk_fail(const weir_chunk_data *data, const char *at, const char *cause, weir_error *error);

#endif
