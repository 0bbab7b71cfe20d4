/* Scratch files never outlive the process, so records are in the machine's own byte order. Tables are read with
 * system calls and not mapped, so that they take none of the process's memory. */
#include "bake/core/vertex_table.h"

#include "base/sort.h"

enum { ATTRIBUTE_WORDS = sizeof(weir_attributes) / sizeof(uint32_t), ATTRIBUTE_PARTS = WEIR_RECORD_DOUBLES - 1 };

/* Records */

uint32_t weir_record_parts(const weir_source_mesh *mesh) {
    uint32_t absent[ATTRIBUTE_WORDS], differences[ATTRIBUTE_WORDS] = {0};
    memcpy(absent, &WEIR_NO_ATTRIBUTES, sizeof absent);
    bool needs_doubles = false;
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        vec3 at = mesh->positions[i];
        needs_doubles |= (float)at.x != at.x || (float)at.y != at.y || (float)at.z != at.z;
        uint32_t words[ATTRIBUTE_WORDS];
        memcpy(words, &mesh->attributes[i], sizeof words);
        for (int word = 0; word < ATTRIBUTE_WORDS; word++)
            differences[word] |= words[word] ^ absent[word];
    }
    uint32_t parts = needs_doubles ? WEIR_RECORD_DOUBLES : 0;
    for (int word = 0; word < ATTRIBUTE_WORDS; word++)
        parts |= (uint32_t)(differences[word] != 0) << word;
    return parts;
}

static size_t position_bytes(uint32_t parts) {
    return parts & WEIR_RECORD_DOUBLES ? sizeof(vec3) : sizeof(float[3]);
}

size_t weir_record_bytes(uint32_t parts) {
    return position_bytes(parts) + (size_t)__builtin_popcount(parts & ATTRIBUTE_PARTS) * sizeof(uint32_t);
}

/* Of the lowest of some parts, within weir_attributes. */
static size_t word_offset(uint32_t parts) {
    return (size_t)__builtin_ctz(parts) * sizeof(uint32_t);
}

void weir_records_pack(uint32_t parts, const weir_source_mesh *mesh, uint8_t *records) {
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        if (parts & WEIR_RECORD_DOUBLES) {
            memcpy(records, &mesh->positions[i], sizeof(vec3));
        } else {
            float narrow[3];
            vec3_store_float(mesh->positions[i], narrow);
            memcpy(records, narrow, sizeof narrow);
        }
        records += position_bytes(parts);
        for (uint32_t left = parts & ATTRIBUTE_PARTS; left; left &= left - 1, records += sizeof(uint32_t))
            memcpy(records, (const char *)&mesh->attributes[i] + word_offset(left), sizeof(uint32_t));
    }
}

void weir_records_unpack(uint32_t parts, const uint8_t *records, const weir_source_mesh *mesh) {
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        if (parts & WEIR_RECORD_DOUBLES) {
            memcpy(&mesh->positions[i], records, sizeof(vec3));
        } else {
            float narrow[3];
            memcpy(narrow, records, sizeof narrow);
            mesh->positions[i] = VEC3(narrow);
        }
        records += position_bytes(parts);
        mesh->attributes[i] = WEIR_NO_ATTRIBUTES;
        for (uint32_t left = parts & ATTRIBUTE_PARTS; left; left &= left - 1, records += sizeof(uint32_t))
            memcpy((char *)&mesh->attributes[i] + word_offset(left), records, sizeof(uint32_t));
    }
}

/* Sets of indices */

/* For indices that lie close together, as most files' do: a bit for each number in their span, and a count of the
 * bits before each word. */
static bool compact_by_bitmap(uint32_t *indices, size_t count, uint32_t lowest, size_t words, weir_scope *scope,
                              weir_index_set *set) {
    uint64_t *bits = weir_alloc(scope->heap, words, sizeof(uint64_t) + sizeof(uint32_t));
    if (!bits)
        return false;
    uint32_t *before = (uint32_t *)(bits + words);
    for (size_t i = 0; i < count; i++)
        if (indices[i] != WEIR_NONE)
            bits[(indices[i] - lowest) / 64] |= UINT64_C(1) << (indices[i] - lowest) % 64;
    for (size_t word = 0; word < words; word++) {
        before[word] = (uint32_t)set->count;
        for (uint64_t left = bits[word]; left; left &= left - 1)
            set->numbers[set->count++] = lowest + (uint32_t)(64 * word) + (uint32_t)__builtin_ctzll(left);
    }
    for (size_t i = 0; i < count; i++) {
        if (indices[i] == WEIR_NONE)
            continue;
        uint32_t word = (indices[i] - lowest) / 64, bit = (indices[i] - lowest) % 64;
        indices[i] = before[word] + (uint32_t)__builtin_popcountll(bits[word] & ~(UINT64_MAX << bit));
    }
    weir_free(scope->heap, bits);
    return true;
}

static bool compact_by_sorting(uint32_t *indices, size_t count, weir_scope *scope, weir_index_set *set) {
    weir_keyed *sorted = weir_resize(scope->heap, NULL, 2 * count, sizeof *sorted);
    if (!sorted)
        return false;
    for (size_t i = 0; i < count; i++)
        sorted[i] = (weir_keyed){indices[i], (uint32_t)i};
    weir_sort(sorted, count);
    for (size_t i = 0; i < count && sorted[i].key != WEIR_NONE; i++) {
        if (!i || sorted[i].key != sorted[i - 1].key)
            set->numbers[set->count++] = (uint32_t)sorted[i].key;
        indices[sorted[i].value] = (uint32_t)set->count - 1;
    }
    weir_free(scope->heap, sorted);
    return true;
}

bool weir_indices_compact(uint32_t *indices, size_t count, weir_scope *scope, weir_index_set *set) {
    uint32_t lowest = WEIR_NONE, end = 0;
    for (size_t i = 0; i < count; i++) {
        lowest = WEIR_MIN(lowest, indices[i]);
        end = WEIR_MAX(end, indices[i] + 1); /* WEIR_NONE wraps to 0 */
    }
    size_t span = end ? end - lowest : 0, words = weir_divide_up(span, 64);
    *set = (weir_index_set){.numbers = WEIR_NEW(scope, uint32_t, WEIR_MIN(count, span))};
    if (!set->numbers)
        return false;
    return words <= count ? compact_by_bitmap(indices, count, lowest, words, scope, set)
                          : compact_by_sorting(indices, count, scope, set);
}

/* Tables */

weir_status weir_table_open(weir_table *table, const char *beside, weir_error *error) {
    table->beside = beside;
    return weir_error_name(error, weir_file_scratch(beside, &table->file, error), beside);
}

weir_status weir_table_write(const weir_table *table, uint64_t first, size_t count, const void *records,
                             weir_error *error) {
    size_t size = table->record_bytes;
    return weir_error_name(error, weir_file_write(table->file, first * size, records, count * size, error),
                           table->beside);
}

weir_status weir_table_write_vertices(const weir_table *table, uint64_t first, const weir_source_mesh *mesh,
                                      weir_scope *scope, weir_error *error) {
    uint8_t *records = weir_scope_alloc(scope, mesh->vertex_count, table->record_bytes);
    if (!records)
        return WEIR_OUT_OF_MEMORY(error);
    weir_records_pack(table->parts, mesh, records);
    return weir_table_write(table, first, mesh->vertex_count, records, error);
}

weir_status weir_table_gather(const weir_table *table, weir_index_set set, weir_scope *scope, void **records,
                              weir_error *error) {
    /* Copying a gap of this size takes about as long as a system call. */
    enum { WINDOW_BYTES = 256 << 10, MAX_GAP_BYTES = 2048 };
    size_t size = table->record_bytes, stride = size + table->gap_bytes;
    uint8_t *to = weir_scope_alloc(scope, set.count, size);
    uint8_t *window = to ? weir_resize(scope->heap, NULL, 1, WINDOW_BYTES) : NULL;
    if (!window)
        return WEIR_OUT_OF_MEMORY(error);
    *records = to;
    weir_status status = WEIR_OK;
    for (size_t i = 0; status == WEIR_OK && i < set.count;) {
        size_t first = set.numbers[i], end = i + 1;
        while (end < set.count && (set.numbers[end] - first + 1) * stride <= WINDOW_BYTES &&
               (set.numbers[end] - set.numbers[end - 1]) * stride <= MAX_GAP_BYTES)
            end++;
        status = weir_file_read(table->file, table->offset + first * stride, window,
                                (set.numbers[end - 1] - first) * stride + size, error);
        for (; status == WEIR_OK && i < end; i++)
            memcpy(to + i * size, window + (set.numbers[i] - first) * stride, size);
    }
    weir_free(scope->heap, window);
    return weir_error_name(error, status, table->beside);
}
