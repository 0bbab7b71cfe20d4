/* Vertices in scratch files: a compact record for one, and tables of records that are read back by index. */
#ifndef WEIR_BAKE_VERTEX_TABLE_H
#define WEIR_BAKE_VERTEX_TABLE_H

#include "bake/core/scene.h"

#include <stddef.h>

/* What a vertex's record holds besides a position in floats. Each low bit stands for a 32-bit word of
 * weir_attributes. A word that is left out has its value in WEIR_NO_ATTRIBUTES. */
typedef enum weir_record_part {
    WEIR_RECORD_NORMAL = 1 << offsetof(weir_attributes, normal) / sizeof(uint32_t),
    WEIR_RECORD_COLOR = 1 << offsetof(weir_attributes, color) / sizeof(uint32_t),
    WEIR_RECORD_UV0 = 3 << offsetof(weir_attributes, uv) / sizeof(uint32_t),
    WEIR_RECORD_UV1 = WEIR_RECORD_UV0 << 2,
    WEIR_RECORD_MATERIAL = 1 << offsetof(weir_attributes, material) / sizeof(uint32_t),
    WEIR_RECORD_DOUBLES = 1 << sizeof(weir_attributes) / sizeof(uint32_t) /* the position is in doubles */
} weir_record_part;

/* The fewest parts that lose nothing of the mesh's vertices. */
uint32_t weir_record_parts(const weir_source_mesh *mesh);
size_t weir_record_bytes(uint32_t parts);
/* Both take all of the mesh's vertices. */
void weir_records_pack(uint32_t parts, const weir_source_mesh *mesh, uint8_t *records);
void weir_records_unpack(uint32_t parts, const uint8_t *records, const weir_source_mesh *mesh);

/* Records of one size, which any thread may write or read. */
typedef struct weir_table {
    weir_file file;
    size_t record_bytes;
    size_t gap_bytes;   /* between one record and the next */
    uint64_t offset;    /* of the first */
    uint32_t parts;     /* of its records, if they are vertices */
    const char *beside; /* its path, or the one that it lies beside, for messages */
} weir_table;

static inline weir_table weir_vertex_table(uint32_t parts) {
    return (weir_table){.record_bytes = weir_record_bytes(parts), .parts = parts};
}

weir_status weir_table_open(weir_table *table, const char *beside, weir_error *error);
weir_status weir_table_write(const weir_table *table, uint64_t first, size_t count, const void *records,
                             weir_error *error);
/* Packs all of the mesh's vertices, in a buffer from `scope`, and writes those. */
weir_status weir_table_write_vertices(const weir_table *table, uint64_t first, const weir_source_mesh *mesh,
                                      weir_scope *scope, weir_error *error);

/* The distinct numbers among some indices, in rising order. */
typedef struct weir_index_set {
    uint32_t *numbers;
    size_t count;
} weir_index_set;

/* Replaces each index but WEIR_NONE by its place in `set`, which is allocated from `scope`. False when out of
 * memory. */
bool weir_indices_compact(uint32_t *indices, size_t count, weir_scope *scope, weir_index_set *set);

/* Reads those records into an array from `scope`. Neighbours take one read between them. */
weir_status weir_table_gather(const weir_table *table, weir_index_set set, weir_scope *scope, void **records,
                              weir_error *error);

#endif
