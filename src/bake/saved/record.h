/* The body of a record of saved work: what a finished piece of work left in memory, and where the rest of it lies.
 * As with base/fields.h, one function describes a record, and serves to measure, write and read it. Reading checks
 * everything that it refers to against a hash, and brings that into the spill file if it lies in the old pack.
 *
 * Only the build that wrote a record reads it, so plain structs are stored as they are. */
#ifndef WEIR_BAKE_SAVED_RECORD_H
#define WEIR_BAKE_SAVED_RECORD_H

#include "bake/core/baked.h"
#include "bake/saved/old_pack.h"

typedef struct weir_record {
    weir_fields fields; /* `failed` if the record cannot be used */
    weir_baker *baker;
    /* Of a failure that is the bake's and not the record's, such as a full disk. */
    weir_status status;
    weir_error *error;
    /* For reading: */
    uint32_t thread;
    uint64_t base;           /* of the offsets in it */
    weir_old_pack *old_pack; /* if its pages and its root lie there */
    weir_unpacker *unpacker;
} weir_record;

typedef void (*weir_record_fields)(weir_record *record, void *object);

static inline bool weir_record_is_read(const weir_record *record) {
    return record->fields.from != NULL;
}

#define WEIR_RECORD_FIELD(record, value) WEIR_FIELD(&(record)->fields, value)

/* These fail the record and the bake unless all is well, and return whether to go on. */
bool weir_record_check(weir_record *record, weir_status status);
bool weir_record_allocated(weir_record *record, bool allocated);

/* The length of an array, which is given that many elements when it is read. False if the record has failed. */
#define WEIR_RECORD_LENGTH(record, array)                                                                          \
    ((array)->data =                                                                                               \
         weir_record_length(record, (array)->data, &(array)->count, &(array)->capacity, sizeof *(array)->data),    \
     !(record)->fields.failed)
void *weir_record_length(weir_record *record, void *data, size_t *count, size_t *capacity, size_t element_bytes);

/* Things in the spill file: pages, and any other bytes. */
void weir_record_pages(weir_record *record, weir_form form, weir_extent *extents, size_t count);
void weir_record_page_list(weir_record *record, weir_page_list *list);
void weir_record_span(weir_record *record, uint64_t *offset, uint64_t size);
/* The start of another file, which is copied to the spill file, and back. */
void weir_record_file(weir_record *record, weir_file file, uint64_t size);

/* Of a weir_baked_mesh that starts zeroed. */
void weir_record_small_parts(weir_record *record, weir_baked_mesh *baked);
void weir_record_mesh(weir_record *record, void *mesh);

#endif
