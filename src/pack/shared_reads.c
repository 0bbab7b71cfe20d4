/* A small table of reads, of which the least recently used gives way. */
#include "pack/reader.h"

void weir_shared_reads_init(weir_shared_reads *shared, weir_heap *heap) {
    *shared = (weir_shared_reads){.heap = heap};
    weir_lock_init(&shared->lock);
}

static void drop_bytes(weir_shared_reads *shared, weir_shared_read *read) {
    shared->bytes -= read->bytes ? read->size : 0;
    weir_free(shared->heap, read->bytes);
    read->bytes = NULL;
}

void weir_shared_reads_trim(weir_shared_reads *shared) {
    weir_lock_acquire(&shared->lock);
    for (size_t i = 0; shared->reads && i < WEIR_SHARED_READS; i++)
        drop_bytes(shared, &shared->reads[i]);
    weir_lock_release(&shared->lock);
}

void weir_shared_reads_destroy(weir_shared_reads *shared) {
    weir_shared_reads_trim(shared);
    weir_free(shared->heap, shared->reads);
    weir_lock_destroy(&shared->lock);
}

static bool is_read_of(const weir_shared_read *read, const weir_reader_op *op) {
    return read->reader == op->reader && read->size == op->read.size &&
           weir_hash_equal(read->hash, op->extent.hash);
}

/* The operation's read, or else the oldest that has ended, or NULL. */
static weir_shared_read *find(weir_shared_reads *shared, const weir_reader_op *op) {
    weir_shared_read *oldest = NULL;
    if (!shared->reads)
        shared->reads = weir_alloc(shared->heap, WEIR_SHARED_READS, sizeof *shared->reads);
    for (weir_shared_read *read = shared->reads; read && read < shared->reads + WEIR_SHARED_READS; read++) {
        if (is_read_of(read, op))
            return read;
        if (!read->in_flight && (!oldest || read->used < oldest->used))
            oldest = read;
    }
    return oldest;
}

weir_sharing weir_shared_reads_join(weir_shared_reads *shared, weir_reader_op *op) {
    weir_sharing sharing = WEIR_MUST_READ;
    weir_lock_acquire(&shared->lock);
    weir_shared_read *read = find(shared, op);
    if (read && read->in_flight) {
        op->next = read->waiting;
        read->waiting = op;
        sharing = WEIR_WAITS;
    } else if (read && read->bytes && is_read_of(read, op)) {
        memcpy(op->read.to, read->bytes, read->size);
        read->used = ++shared->clock;
        sharing = WEIR_COPIED;
    } else if (read) {
        drop_bytes(shared, read);
        *read = (weir_shared_read){op->reader, op->extent.hash, .in_flight = true, .size = op->read.size};
        op->leads = read;
    }
    weir_lock_release(&shared->lock);
    return sharing;
}

static void drop_oldest_bytes(weir_shared_reads *shared) {
    weir_shared_read *oldest = shared->reads;
    for (weir_shared_read *read = shared->reads; read < shared->reads + WEIR_SHARED_READS; read++)
        if (read->bytes && (!oldest->bytes || read->used < oldest->used))
            oldest = read;
    drop_bytes(shared, oldest);
}

weir_reader_op *weir_shared_reads_end(weir_shared_reads *shared, weir_reader_op *op, bool is_sound) {
    weir_shared_read *read = op->leads;
    weir_heap *heap = shared->heap;
    /* These bytes only save reads, so they never press on the cap. */
    bool has_room = !heap->cap || heap->used < heap->cap / 2;
    void *bytes = is_sound && has_room ? weir_resize(heap, NULL, 1, op->read.size) : NULL;
    if (bytes)
        memcpy(bytes, op->read.to, op->read.size);
    weir_lock_acquire(&shared->lock);
    weir_reader_op *waiting = read->waiting;
    *read = (weir_shared_read){op->reader, op->extent.hash, ++shared->clock, .bytes = bytes, .size = op->read.size};
    for (shared->bytes += bytes ? read->size : 0; shared->bytes > WEIR_SHARED_BYTES;)
        drop_oldest_bytes(shared);
    weir_lock_release(&shared->lock);
    return waiting;
}
