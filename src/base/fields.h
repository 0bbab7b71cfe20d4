/* Little-endian fields of a file. One function describes a structure, and serves for reading and writing it. */
#ifndef WEIR_BASE_FIELDS_H
#define WEIR_BASE_FIELDS_H

#include "base/common.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Weir needs a little-endian processor, as the GPUs that it feeds do"
#endif

/* A cursor that reads `from`, or writes `to`, or with neither only measures. Once a field would pass `size`,
 * `failed` stays set, `at` stops, and reads give zeros. */
typedef struct weir_fields {
    const uint8_t *from;
    uint8_t *to;
    size_t at, size;
    bool failed;
} weir_fields;

static inline weir_fields weir_fields_read(const void *bytes, size_t size) {
    return (weir_fields){.from = bytes, .size = size};
}

/* With NULL `bytes` it only measures. */
static inline weir_fields weir_fields_write(void *bytes, size_t size) {
    return (weir_fields){.to = bytes, .size = bytes ? size : SIZE_MAX};
}

/* Steps over `size` bytes. False when they are not there. */
static inline bool weir_fields_skip(weir_fields *fields, size_t size) {
    fields->failed |= size > fields->size - fields->at;
    fields->at += fields->failed ? 0 : size;
    return !fields->failed;
}

static inline void weir_field_bytes(weir_fields *fields, void *value, size_t size) {
    size_t at = fields->at;
    bool present = weir_fields_skip(fields, size);
    if (fields->from && present)
        memcpy(value, fields->from + at, size);
    else if (fields->from)
        memset(value, 0, size);
    else if (fields->to && present)
        memcpy(fields->to + at, value, size);
}

/* The same, but reading points `*bytes` at them, or at nothing. */
static inline void weir_field_span(weir_fields *fields, const uint8_t **bytes, size_t size) {
    size_t at = fields->at;
    bool present = weir_fields_skip(fields, size);
    if (fields->from)
        *bytes = present ? fields->from + at : NULL;
    else if (fields->to && present && size)
        memcpy(fields->to + at, *bytes, size);
}

/* For a fixed-width integer, a float, or an array of either. */
#define WEIR_FIELD(fields, value) weir_field_bytes(fields, &(value), sizeof(value))

static inline void weir_field_hash(weir_fields *fields, weir_hash *hash) {
    WEIR_FIELD(fields, hash->low);
    WEIR_FIELD(fields, hash->high);
}

#endif
