/* A hash table from 64-bit keys to 32-bit values, with linear probing. */
#ifndef WEIR_BASE_MAP_H
#define WEIR_BASE_MAP_H

#include "base/heap.h"

typedef struct weir_map_cell {
    uint64_t key;
    uint32_t value; /* WEIR_NONE in an empty cell */
} weir_map_cell;

/* Zeroed, it is empty. */
typedef struct weir_map {
    weir_map_cell *cells;
    size_t count;
    size_t capacity; /* a power of two, more than twice `count` */
    int shift;       /* 64 - log2(capacity) */
} weir_map;

/* Makes room for `count` keys in all. */
bool weir_map_reserve(weir_heap *heap, weir_map *map, size_t count);
/* Gives back room that is well beyond its count, and all of it if it is empty. */
void weir_map_trim(weir_heap *heap, weir_map *map);
void weir_map_remove(weir_map *map, uint64_t key);
void weir_map_clear(weir_map *map);
/* Empties it and makes room for `count` keys, in time that goes with that count, however large it once was. */
bool weir_map_reset(weir_heap *heap, weir_map *map, size_t count);

/* The key's first cell to probe, by Fibonacci hashing. */
static inline size_t weir_map_home(const weir_map *map, uint64_t key) {
    return (size_t)((key ^ key >> 32) * 0x9e3779b97f4a7c15u >> map->shift);
}

/* The cell that holds the key, or the empty one where it would go. */
static inline weir_map_cell *weir_map_probe(const weir_map *map, uint64_t key) {
    size_t at = weir_map_home(map, key);
    while (map->cells[at].value != WEIR_NONE && map->cells[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->cells[at];
}

/* WEIR_NONE when absent. */
static inline uint32_t weir_map_get(const weir_map *map, uint64_t key) {
    return map->count ? weir_map_probe(map, key)->value : WEIR_NONE;
}

/* The key's value, which becomes `value` if the key is new. Room must have been reserved. */
static inline uint32_t weir_map_add(weir_map *map, uint64_t key, uint32_t value) {
    weir_map_cell *cell = weir_map_probe(map, key);
    if (cell->value == WEIR_NONE) {
        *cell = (weir_map_cell){key, value};
        map->count++;
    }
    return cell->value;
}

/* The same, making room as it goes. WEIR_NONE when out of memory. */
static inline uint32_t weir_map_put(weir_heap *heap, weir_map *map, uint64_t key, uint32_t value) {
    return weir_map_reserve(heap, map, map->count + 1) ? weir_map_add(map, key, value) : WEIR_NONE;
}

#endif
