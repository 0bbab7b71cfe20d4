/* Reads a mesh of any size in bounded memory, as batches: small meshes of consecutive triangles, each with its own
 * copy of the vertices that it uses. A format whose faces name vertices anywhere in the file first copies those to
 * tables. */
#ifndef WEIR_BAKE_BATCHES_H
#define WEIR_BAKE_BATCHES_H

#include "bake/core/baker.h"
#include "bake/core/vertex_table.h"

/* The progress that visiting a triangle makes, in the time that a texel takes to bake. */
enum { WEIR_BATCH_WORK = 6 };

/* A batch has about this many triangles. It may have more, to end with a whole chunk of its file or a polygon. */
enum { WEIR_BATCH_TRIANGLES = 1 << 15 };

typedef struct weir_batch_reader {
    const weir_scene_mesh *mesh;
    weir_scope memory;
    /* For `open` to set: */
    size_t fill_count, batch_count;
    uint64_t batch_bytes; /* of memory, for loading and visiting any one; see weir_batches_allow_for */
    uint64_t state_bytes; /* of memory, that it holds outside the heap */
    size_t vertex_bytes;  /* of a loaded vertex's record; see weir_record_bytes */
    uint64_t table_bytes; /* that the tables will take on disk */
    weir_table tables[3]; /* all but their files; one that is not needed stays zeroed */
    void *state;          /* the importer's, from `memory` */
} weir_batch_reader;

/* An importer's part. The last two run on any thread. */
typedef struct weir_batch_calls {
    weir_status (*open)(weir_batch_reader *reader, weir_error *error); /* reads no vertices */
    void (*close)(weir_batch_reader *reader);                          /* optional */
    weir_status (*fill)(const weir_batch_reader *reader, size_t part, weir_scope *scope, weir_error *error);
    weir_status (*load)(const weir_batch_reader *reader, size_t batch, weir_scope *scope, weir_source_mesh *loaded,
                        weir_error *error);
} weir_batch_calls;

/* For a mesh that has `batches`. Close the reader whatever the outcome. */
weir_status weir_batches_open(const weir_scene_mesh *mesh, weir_heap *heap, weir_batch_reader *reader,
                              weir_error *error);
void weir_batches_close(weir_batch_reader *reader);

/* For `open`: raises `batch_bytes` for a batch that has at most so much, and takes `load_bytes` more to load. */
void weir_batches_allow_for(weir_batch_reader *reader, uint64_t vertices, uint64_t triangles, uint64_t load_bytes);

static inline uint32_t weir_batches_that_fit(const weir_batch_reader *reader, uint64_t bytes) {
    return (uint32_t)WEIR_CLAMP(bytes / reader->batch_bytes, 1, WEIR_MAX_THREADS);
}

/* It may change `mesh`, and allocate from `scope`, which is freed after it. Runs on any thread. */
typedef weir_status (*weir_batch_visitor)(void *context, size_t batch, weir_source_mesh *mesh, weir_scope *scope,
                                          weir_error *error);

/* Visits every batch, as many at once as fit in `bytes` of memory, and one at least. The tables last only as long
 * as this. Of several faults in the file, it reports the same one at any thread count. */
weir_status weir_batches_visit(weir_baker *baker, uint32_t thread, weir_batch_reader *reader, uint64_t bytes,
                               weir_batch_visitor visit, void *context, weir_error *error);

#endif
