/* Several maps list one joint page, and each loads it. A compact page is loaded again for any child that finds its
 * texels gone. They share one read: those that come while it is in flight wait for it, and those that come soon
 * after copy its bytes. Safe from any thread. */
#ifndef WEIR_PACK_SHARED_READS_H
#define WEIR_PACK_SHARED_READS_H

#include "base/heap.h"
#include "base/thread.h"

enum { WEIR_SHARED_READS = 512, WEIR_SHARED_BYTES = 2 << 20 };

struct weir_reader_op;

typedef struct weir_shared_read {
    const void *reader; /* only compared */
    weir_hash hash;
    uint64_t used; /* by the clock */
    bool in_flight;
    struct weir_reader_op *waiting;
    void *bytes; /* as stored, once they have passed their hash */
    size_t size;
} weir_shared_read;

typedef struct weir_shared_reads {
    weir_heap *heap;
    weir_lock lock; /* guards the rest */
    uint64_t clock;
    size_t bytes;            /* that the reads hold */
    weir_shared_read *reads; /* NULL until one is shared */
} weir_shared_reads;

typedef enum weir_sharing { WEIR_MUST_READ, WEIR_WAITS, WEIR_COPIED } weir_sharing;

void weir_shared_reads_init(weir_shared_reads *shared, weir_heap *heap);
void weir_shared_reads_destroy(weir_shared_reads *shared);
void weir_shared_reads_trim(weir_shared_reads *shared); /* frees the bytes */

/* For an operation whose read is prepared. Where it must read, this may set its `leads`. */
weir_sharing weir_shared_reads_join(weir_shared_reads *shared, struct weir_reader_op *op);
/* Ends the read that the operation leads. Returns the list of those that waited, which are to join again. */
struct weir_reader_op *weir_shared_reads_end(weir_shared_reads *shared, struct weir_reader_op *op, bool is_sound);

#endif
