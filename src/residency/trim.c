/* Gives back host memory that the service kept so as not to allocate again: the buffers of idle loads, the records
 * of slabs that are gone, and the unused ends of its arrays. All of it grows back on demand. The buffers
 * also give way when the rest of a stream leaves them little room. */
#include "residency/state.h"

static void free_idle_buffers(weir_residency *residency, uint64_t kept_bytes) {
    for (load_record *load = residency->idle_loads; load && residency->load_buffer_bytes > kept_bytes;
         load = load->next) {
        weir_free(&residency->heap, load->load.data);
        residency->load_buffer_bytes -= load->capacity;
        load->load.data = NULL;
        load->capacity = 0;
    }
}

/* Those that exist may stay until they take twice the share, so that small changes free nothing. */
void weir_residency_limit_buffers(weir_residency *residency, uint64_t free_bytes) {
    enum { SHARE = 4, FEWEST_BUFFERS = 4 };
    uint64_t limit = WEIR_MAX((free_bytes + residency->load_buffer_bytes) / SHARE,
                              (uint64_t)FEWEST_BUFFERS * residency->max_load_bytes);
    residency->load_buffer_limit = WEIR_MIN(limit, residency->desc.host_bytes);
    free_idle_buffers(residency, 2 * limit);
}

static void free_dead_slabs(weir_residency *residency) {
    for (slab_record *slab = residency->slabs; slab < residency->slabs + residency->slab_capacity; slab++) {
        if (slab->live)
            continue;
        weir_free(&residency->heap, slab->slots);
        *slab = (slab_record){0};
    }
}

/* Entries never move, so only those after the last in use can go. The lowest spares are then reused first. */
static void trim_entries(weir_residency *residency) {
    uint32_t count = (uint32_t)residency->entries.count;
    while (count > 1 && entry_is_unused(entry_at(residency, count - 1)))
        count--;
    residency->entries.count = count;
    residency->spare_entry = 0;
    for (uint32_t number = count; --number;) {
        if (entry_is_unused(entry_at(residency, number))) {
            entry_at(residency, number)->state_links.next = residency->spare_entry;
            residency->spare_entry = number;
        }
    }
    uint32_t slabs = residency->slab_limit - residency->free_slabs;
    WEIR_TRIM(&residency->heap, &residency->entries,
              WEIR_MAX(count, slabs ? entries_for_slabs(residency, slabs) : 0));
}

void weir_residency_trim(weir_residency *residency) {
    weir_heap *heap = &residency->heap;
    free_idle_buffers(residency, 0);
    free_dead_slabs(residency);
    trim_entries(residency);
    weir_map_trim(heap, &residency->slots_by_hash);
    commands_reserve(residency, 0); /* drops the commands that were handed out */
    WEIR_TRIM(heap, &residency->commands, residency->commands.count);
    if (!residency->wants.count) {
        WEIR_TRIM(heap, &residency->wants, 0);
        WEIR_TRIM(heap, &residency->ranking, 0);
        weir_map_trim(heap, &residency->want_lookup);
    }
}
