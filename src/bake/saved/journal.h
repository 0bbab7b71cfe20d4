/* The journal of a work file. A work file is a spill file with a name, and its journal says which of its bytes are
 * finished work, in records. Errors leave naming the file to the caller. */
#ifndef WEIR_BAKE_SAVED_JOURNAL_H
#define WEIR_BAKE_SAVED_JOURNAL_H

#include "base/file.h"
#include "base/map.h"

typedef struct weir_journal_header {
    weir_hash build, settings;
    /* Only a finished shard has these: */
    uint32_t shard, shard_count;
    weir_hash scene; /* of all that the bake was given */
    uint64_t bytes;  /* the file's size */
} weir_journal_header;

enum {
    WEIR_RECORD_LASTING = 1, /* all that it refers to goes into the pack, so it is of use after the bake */
    WEIR_RECORD_IN_PACK = 2  /* what it refers to is in the pack now, and no longer in the work file */
};

typedef struct weir_record_head {
    weir_hash key;
    uint64_t source; /* part of the hash of the input that it was made from */
    uint32_t size, flags;
} weir_record_head;

typedef struct weir_record_place {
    weir_record_head head;
    uint64_t offset; /* of its body */
    uint64_t base;   /* where its work file starts, from which the offsets in its body count */
} weir_record_place;

/* The last record of each key. Zeroed, it is empty. */
typedef struct weir_record_index {
    WEIR_ARRAY(weir_record_place) places;
    weir_map by_key;
} weir_record_index;

typedef struct weir_journal {
    weir_heap *heap;
    weir_file file;
    _Atomic uint64_t *end;     /* of the file: other threads add to it to claim ranges */
    uint64_t link;             /* where the link to the next batch goes */
    WEIR_ARRAY(uint8_t) batch; /* the records that are not yet written */
} weir_journal;

/* Whether a file starts as a work file does, whatever its state. */
bool weir_journal_recognise(weir_file file);
weir_status weir_journal_read_header(weir_file file, weir_journal_header *header, weir_error *error);
weir_status weir_journal_write_header(weir_file file, weir_journal_header header, weir_error *error);

/* Which records to index. */
typedef struct weir_record_filter {
    uint32_t unwanted_flags;
    const weir_map *sources; /* optional: has the `source` of each that is wanted */
} weir_record_filter;

/* Indexes the records of the work file that fills `size` bytes from `base` on, up to the first that is torn or
 * damaged. `*length` is how much of that file they take. */
weir_status weir_journal_scan(weir_heap *heap, weir_file file, uint64_t base, uint64_t size,
                              weir_record_filter filter, weir_record_index *index, uint64_t *length,
                              weir_error *error);
/* NULL if there is none. */
const weir_record_place *weir_record_find(const weir_record_index *index, weir_hash key);
/* Marks a record as used, and then drops those that are, to free their memory. False when out of memory. */
void weir_record_mark_used(weir_record_index *index, weir_hash key);
bool weir_record_index_prune(weir_heap *heap, weir_record_index *index);
void weir_record_index_free(weir_heap *heap, weir_record_index *index);

/* Cuts the file to a length from weir_journal_scan, or to nothing but the header if that is 0, and goes on there.
 */
weir_status weir_journal_start(weir_journal *journal, weir_journal_header header, uint64_t length,
                               weir_error *error);
/* Adds a record to the batch. False when out of memory. */
bool weir_journal_put(weir_journal *journal, weir_record_head head, const void *body);
/* Writes the batch. All that its records refer to must be in the file already. */
weir_status weir_journal_flush(weir_journal *journal, weir_error *error);
bool weir_journal_is_empty(const weir_journal *journal);

#endif
