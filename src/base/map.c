/* Growing the hash table, and removing keys by backward-shift deletion, which needs no tombstones. */
#include "base/map.h"

enum { MIN_CAPACITY_BITS = 4 };

void weir_map_clear(weir_map *map) {
    if (map->cells)
        memset(map->cells, 0xff, map->capacity * sizeof *map->cells);
    map->count = 0;
}

static bool rehash(weir_heap *heap, weir_map *map, size_t count) {
    weir_map grown = {.capacity = 1 << MIN_CAPACITY_BITS, .shift = 64 - MIN_CAPACITY_BITS};
    while (grown.capacity / 2 <= count) {
        grown.capacity *= 2;
        grown.shift--;
    }
    grown.cells = weir_resize(heap, NULL, grown.capacity, sizeof *grown.cells);
    if (!grown.cells)
        return false;
    weir_map_clear(&grown);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->cells[i].value != WEIR_NONE)
            weir_map_add(&grown, map->cells[i].key, map->cells[i].value);
    weir_free(heap, map->cells);
    *map = grown;
    return true;
}

bool weir_map_reserve(weir_heap *heap, weir_map *map, size_t count) {
    return count < map->capacity / 2 || rehash(heap, map, count);
}

void weir_map_trim(weir_heap *heap, weir_map *map) {
    if (!map->count) {
        weir_free(heap, map->cells);
        *map = (weir_map){0};
    } else if (map->capacity > 16 * map->count) {
        rehash(heap, map, map->count);
    }
}

/* Later cells of the run move back into the gap, unless that would put them before their home. */
void weir_map_remove(weir_map *map, uint64_t key) {
    if (weir_map_get(map, key) == WEIR_NONE)
        return;
    size_t mask = map->capacity - 1;
    size_t gap = (size_t)(weir_map_probe(map, key) - map->cells);
    for (size_t at = (gap + 1) & mask; map->cells[at].value != WEIR_NONE; at = (at + 1) & mask) {
        size_t from_home = (at - weir_map_home(map, map->cells[at].key)) & mask;
        size_t from_gap = (at - gap) & mask;
        if (from_home >= from_gap) {
            map->cells[gap] = map->cells[at];
            gap = at;
        }
    }
    map->cells[gap].value = WEIR_NONE;
    map->count--;
}

bool weir_map_reset(weir_heap *heap, weir_map *map, size_t count) {
    if (map->capacity > 32 * count + 256) {
        weir_free(heap, map->cells);
        *map = (weir_map){0};
    }
    weir_map_clear(map);
    return weir_map_reserve(heap, map, count + 1);
}
