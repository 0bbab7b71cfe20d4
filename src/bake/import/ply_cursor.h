/* Reads the values, records and triangle strips of a PLY's chunk, as text or in either byte order. */
#ifndef WEIR_BAKE_PLY_CURSOR_H
#define WEIR_BAKE_PLY_CURSOR_H

#include "bake/import/ply.h"
#include "bake/import/text.h"

/* By ply_type. */
static const uint8_t TYPE_BYTES[] = {1, 1, 2, 2, 4, 4, 4, 8};

/* Once `failed` is set, by the end of the data or by a word that is no number, reads give zeros. */
typedef struct ply_cursor {
    const char *at, *end;
    bool text, big_endian, failed;
} ply_cursor;

static inline ply_cursor cursor_at(const ply_importer *ply, const weir_chunk_data *data) {
    return (ply_cursor){.at = data->start, .end = data->end, .text = ply->file.text, .big_endian = ply->big_endian};
}

/* One case of read_value. */
#define RETURN_AS(type, bits_type, swap)                                                                           \
    do {                                                                                                           \
        bits_type bits;                                                                                            \
        type value;                                                                                                \
        memcpy(&bits, from, sizeof bits);                                                                          \
        bits = cursor->big_endian ? swap(bits) : bits;                                                             \
        memcpy(&value, &bits, sizeof value);                                                                       \
        return value;                                                                                              \
    } while (0)

__attribute__((always_inline)) static inline double read_value(ply_cursor *cursor, ply_type type) {
    const char *from = cursor->at;
    if (cursor->text) {
        double value = 0;
        cursor->failed |= !text_number(&from, &value);
        cursor->at = from;
        return value;
    }
    if (cursor->end - from < TYPE_BYTES[type]) {
        cursor->failed = true;
        return 0;
    }
    cursor->at += TYPE_BYTES[type];
    switch (type) {
    case PLY_I8:
        return (int8_t)*from;
    case PLY_U8:
        return (uint8_t)*from;
    case PLY_I16:
        RETURN_AS(int16_t, uint16_t, __builtin_bswap16);
    case PLY_U16:
        RETURN_AS(uint16_t, uint16_t, __builtin_bswap16);
    case PLY_I32:
        RETURN_AS(int32_t, uint32_t, __builtin_bswap32);
    case PLY_U32:
        RETURN_AS(uint32_t, uint32_t, __builtin_bswap32);
    case PLY_F32:
        RETURN_AS(float, uint32_t, __builtin_bswap32);
    default:
        RETURN_AS(double, uint64_t, __builtin_bswap64);
    }
}

static inline void skip_values(ply_cursor *cursor, ply_type type, size_t count) {
    if (cursor->text) {
        for (size_t i = 0; !cursor->failed && i < count; i++)
            cursor->failed = !text_word(&cursor->at).length;
        return;
    }
    cursor->failed |= count * TYPE_BYTES[type] > (size_t)(cursor->end - cursor->at);
    if (!cursor->failed)
        cursor->at += count * TYPE_BYTES[type];
}

static inline size_t read_count(ply_cursor *cursor, const ply_property *property) {
    double count = read_value(cursor, property->count_type);
    cursor->failed |= !(count >= 0 && count <= UINT32_MAX && (uint32_t)count == count);
    return cursor->failed ? 0 : (size_t)count;
}

/* Skips blank lines. False at the end of the chunk. */
static inline bool find_record(ply_cursor *cursor) {
    while (cursor->text && cursor->at < cursor->end && text_is_space(*cursor->at))
        cursor->at++;
    return cursor->at < cursor->end;
}

/* A list property that has been found but not read. */
typedef struct ply_list {
    const char *start;
    size_t count;
    ply_type type;
} ply_list;

typedef struct ply_record {
    double values[PLY_VALUES];
    ply_list corners, uvs;
} ply_record;

/* Reads the single values, and finds the lists. A line of text must hold exactly one record. */
__attribute__((always_inline)) static inline bool read_record(ply_cursor *cursor, const ply_element *element,
                                                              ply_record *record) {
    for (const ply_property *property = element->properties;
         property < element->properties + element->property_count; property++) {
        if (property->count_type == PLY_NO_TYPE) {
            record->values[property->role] = read_value(cursor, property->type);
            continue;
        }
        size_t count = read_count(cursor, property);
        if (property->role == PLY_CORNERS)
            record->corners = (ply_list){cursor->at, count, property->type};
        else if (property->role == PLY_CORNER_UVS)
            record->uvs = (ply_list){cursor->at, count, property->type};
        skip_values(cursor, property->type, count);
    }
    cursor->failed |= cursor->text && !text_ends(&cursor->at);
    if (cursor->text && !cursor->failed)
        cursor->at = text_next_line(cursor->at, cursor->end);
    return !cursor->failed;
}

/* Strips */

typedef struct strip_reader {
    ply_cursor cursor;
    ply_type type;
    size_t left, length; /* of the list, and of the current strip */
    double last[2];
} strip_reader;

static inline strip_reader read_strips(ply_cursor cursor, const ply_list *list) {
    cursor.at = list->start;
    return (strip_reader){.cursor = cursor, .type = list->type, .left = list->count};
}

/* An unsigned list has all ones for -1. */
static inline bool ends_strip(double index) {
    return index < 0 || index == UINT32_MAX;
}

/* Skips the degenerate triangles that join strips. */
static inline bool next_in_strip(strip_reader *strip, double corners[3]) {
    while (strip->left && !strip->cursor.failed) {
        strip->left--;
        double index = read_value(&strip->cursor, strip->type);
        bool is_odd = strip->length % 2;
        corners[0] = strip->last[is_odd];
        corners[1] = strip->last[!is_odd];
        corners[2] = index;
        strip->last[0] = strip->last[1];
        strip->last[1] = index;
        strip->length = ends_strip(index) ? 0 : strip->length + 1;
        if (strip->length > 2 && corners[0] != corners[1] && corners[0] != index && corners[1] != index)
            return true;
    }
    return false;
}

static inline uint64_t count_in_strips(ply_cursor cursor, const ply_list *list) {
    strip_reader strip = read_strips(cursor, list);
    uint64_t count = 0;
    for (double corners[3]; next_in_strip(&strip, corners);)
        count++;
    return count;
}

/* One binary record usually holds all the strips of a mesh, so a chunk may end after any strip. This takes as much
 * of a record as the cursor has in whole strips. `*left` counts the values that remain of it, and is 0 between
 * records. False if there is not even the start of one. */
static inline bool take_strips(ply_cursor *cursor, const ply_property *property, uint64_t *left, ply_list *list) {
    size_t bytes = TYPE_BYTES[property->type];
    if (!*left)
        *left = read_count(cursor, property);
    *list = (ply_list){cursor->at, WEIR_MIN(*left, (size_t)(cursor->end - cursor->at) / bytes), property->type};
    for (ply_cursor last = *cursor; list->count && list->count < *left; list->count--) {
        last.at = list->start + (list->count - 1) * bytes;
        if (ends_strip(read_value(&last, list->type)))
            break;
    }
    cursor->at += list->count * bytes;
    *left -= list->count;
    return !cursor->failed;
}

#endif
