/* The fake device: carries out commands in host memory, and asserts that each one, and each draw, is in range. */
#include "stream/device.h"

#include "geometry/page.h"
#include "texture/table.h"

/* cmocka's own cost a call, and the analyser does not know that they never return. */
#define REQUIRE(condition)                                                                                         \
    do {                                                                                                           \
        if (!(condition)) {                                                                                        \
            fail_msg("the device needs %s", #condition);                                                           \
            abort();                                                                                               \
        }                                                                                                          \
    } while (0)

static device_slot *slot_at(const fake_device *d, weir_place place, uint32_t pool) {
    REQUIRE(place.slab < DEVICE_SLABS && d->slabs[place.slab].slots && d->slabs[place.slab].pool == pool);
    REQUIRE(place.slot < (pool < WEIR_FORMAT_COUNT ? d->layout.shapes[pool].across * d->layout.shapes[pool].down
                                                   : DEVICE_SLOTS));
    return &d->slabs[place.slab].slots[place.slot];
}

static void destroy_slab(fake_device *d, uint32_t slab) {
    for (size_t i = 0; d->slabs[slab].slots && i < DEVICE_SLOTS; i++)
        free(d->slabs[slab].slots[i].bytes);
    free(d->slabs[slab].slots);
    d->slabs[slab].slots = NULL;
}

static void fill(const fake_device *d, device_slot *slot, const void *bytes, uint32_t size) {
    free(slot->bytes);
    *slot = (device_slot){bytes && !d->drops_bytes ? memcpy(malloc(size), bytes, size) : NULL, size, 1};
}

static void carry_out(fake_device *d, const weir_command *command) {
    uint32_t slab = command->place.slab;
    if (command->kind == WEIR_COMMAND_CREATE_SLAB) {
        REQUIRE(slab < DEVICE_SLABS && !d->slabs[slab].slots);
        d->slabs[slab].slots = calloc(DEVICE_SLOTS, sizeof(device_slot));
        d->slabs[slab].pool = command->pool;
    } else if (command->kind == WEIR_COMMAND_DESTROY_SLAB) {
        REQUIRE(slab < DEVICE_SLABS && d->slabs[slab].slots);
        destroy_slab(d, slab);
    } else if (command->kind == WEIR_COMMAND_MOVE) {
        device_slot *from = slot_at(d, command->from, command->pool);
        fill(d, slot_at(d, command->place, command->pool), from->bytes, from->size);
        from->owners = 0;
    } else if (command->kind == WEIR_COMMAND_SHARE || command->kind == WEIR_COMMAND_EVICT) {
        device_slot *slot = slot_at(d, command->place, command->pool);
        slot->owners += command->kind == WEIR_COMMAND_SHARE ? 1 : -1u;
    } else {
        /* Vulkan has no empty copy, and an atlas takes whole pages. */
        if (command->kind == WEIR_COMMAND_UPLOAD)
            REQUIRE(command->pool == WEIR_FORMAT_GEOMETRY
                        ? command->bytes - 1 < WEIR_GEOMETRY_BYTES
                        : command->bytes == weir_format_page_bytes(command->pool));
        fill(d, slot_at(d, command->place, command->pool), command->data, command->bytes);
    }
}

void device_carry_out(fake_device *d, const weir_commands *commands) {
    d->uploaded_bytes = 0;
    for (size_t i = 0; i < commands->slab_command_count; i++) {
        carry_out(d, &commands->slab_commands[i]);
        d->uploaded_bytes += commands->slab_commands[i].bytes;
    }
    if (d->table_words != commands->table_words) {
        free(d->table);
        d->table = calloc(d->table_words = commands->table_words, sizeof *d->table);
    }
    for (const weir_span *patch = commands->patches; patch < commands->patches + commands->patch_count; patch++) {
        REQUIRE((uint64_t)patch->first + patch->count <= d->table_words);
        memcpy(d->table + patch->first, commands->table + patch->first, patch->count * sizeof *d->table);
    }
    d->held_bytes = ((uint64_t)d->table_words + WEIR_FEEDBACK_WORDS) * 4;
    for (size_t i = 0; i < DEVICE_SLABS; i++)
        d->held_bytes += d->slabs[i].slots ? d->layout.slab_bytes : 0;
}

void device_free(fake_device *d) {
    for (uint32_t slab = 0; slab < DEVICE_SLABS; slab++)
        destroy_slab(d, slab);
    free(d->table);
}

static const device_slot *slot_of_entry(const fake_device *d, uint32_t entry) {
    uint32_t slab = weir_entry_slab(entry);
    REQUIRE(entry && slab < DEVICE_SLABS);
    uint32_t pool = d->slabs[slab].pool;
    REQUIRE(pool != WEIR_FORMAT_GEOMETRY && pool < WEIR_FORMAT_COUNT);
    const device_slot *slot =
        slot_at(d, (weir_place){slab, weir_entry_slot(entry, d->layout.shapes[pool].across)}, pool);
    REQUIRE(slot->owners);
    return slot;
}

weir_pyramid device_check_texture(const fake_device *d, uint32_t handle) {
    REQUIRE(handle && (uint64_t)handle + WEIR_TABLE_HEAD <= d->table_words && d->table[0] == 0);
    const uint32_t *table = d->table + handle;
    REQUIRE(table[0] - 1 < WEIR_MAX_TEXTURE_SIDE && table[1] - 1 < WEIR_MAX_TEXTURE_SIDE);
    weir_pyramid pyramid = weir_pyramid_of(table[0], table[1]);
    /* The bits of the predicted pages lie between the levels and the entries. */
    if (pyramid.paged_levels && table[WEIR_TABLE_HEAD] != weir_table_first_entry(&pyramid))
        pyramid.predicted_words = (pyramid.first_page[pyramid.paged_levels] + 31) / 32;
    REQUIRE((table[2] & ~(uint32_t)WEIR_TABLE_PICTURE) >> 8 == (pyramid.paged_levels << 8 | pyramid.levels));
    REQUIRE(weir_table_size(&pyramid) <= d->table_words - handle);
    slot_of_entry(d, table[WEIR_TABLE_TAIL]);
    for (uint32_t level = 0; level < pyramid.levels; level++) {
        uint32_t word = table[WEIR_TABLE_HEAD + level], inside = WEIR_PAGE_SIDE - 2 * WEIR_PAGE_BORDER;
        if (level >= pyramid.paged_levels) {
            REQUIRE((word & 0xffff) + weir_level_side(pyramid.width, level) <= inside);
            REQUIRE((word >> 16) + weir_level_side(pyramid.height, level) <= inside);
            continue;
        }
        REQUIRE(word == weir_table_first_entry(&pyramid) + pyramid.first_page[level]);
        for (uint32_t page = pyramid.first_page[level]; page < pyramid.first_page[level + 1]; page++, word++) {
            if (table[word]) {
                REQUIRE(weir_entry_level(table[word]) >= level &&
                        weir_entry_level(table[word]) < pyramid.paged_levels);
                slot_of_entry(d, table[word]);
            }
        }
    }
    return pyramid;
}

static void draw(const fake_device *d, const weir_draw_list *list, uint32_t slab, const weir_draw *drawn) {
    const uint32_t slot_indices = WEIR_GEOMETRY_BYTES / 2, slot_words = WEIR_GEOMETRY_BYTES / 4;
    uint32_t number = drawn->first_index / slot_indices, first = drawn->first_index % slot_indices, highest = 0;
    const device_slot *slot = slot_at(d, (weir_place){slab, number}, WEIR_FORMAT_GEOMETRY);
    REQUIRE(drawn->index_count && drawn->index_count % 3 == 0 &&
            (uint64_t)first + drawn->index_count <= slot->size / 2);
    REQUIRE(!drawn->vertex_offset && (uint64_t)drawn->first_item + drawn->item_count <= list->item_count);
    for (uint32_t i = first; i < first + drawn->index_count; i++)
        highest = WEIR_MAX(highest, ((const uint16_t *)slot->bytes)[i]);
    for (uint32_t i = 0; i < drawn->item_count; i++) {
        const weir_item *item = &list->items[drawn->first_item + i];
        REQUIRE(item->slab == slab && item->first_word / slot_words == number);
        REQUIRE(item->placement < list->placement_count && item->layout < WEIR_VERTEX_LAYOUTS && item->level < 32);
        REQUIRE(item->first_word % slot_words + (highest + 1) * weir_vertex_words(item->layout) <= slot->size / 4);
    }
}

void device_draw(const fake_device *d, const weir_draw_list *list) {
    for (uint32_t i = 0; i < list->batch_count; i++) {
        const weir_batch *batch = &list->batches[i];
        REQUIRE((uint64_t)batch->first_draw + batch->draw_count <= list->draw_count);
        REQUIRE(batch->material->alpha <= WEIR_ALPHA_BLEND);
        for (const weir_material_map *map = batch->material->maps; map < batch->material->maps + WEIR_MAP_COUNT;
             map++) {
            REQUIRE(map->uv_set < 2);
            if (map->texture)
                device_check_texture(d, map->texture);
        }
        for (uint32_t number = 0; number < batch->draw_count; number++)
            draw(d, list, batch->slab, &list->draws[batch->first_draw + number]);
    }
}

const uint8_t *device_texel(const fake_device *d, uint32_t handle, uint32_t level, uint32_t x, uint32_t y) {
    const uint32_t *table = d->table + handle;
    uint32_t word = table[WEIR_TABLE_HEAD + level], entry = table[WEIR_TABLE_TAIL];
    if (level < table[2] >> 16) {
        entry = table[word + y / WEIR_PAGE_CONTENT * weir_level_pages(table[0], level) + x / WEIR_PAGE_CONTENT];
        REQUIRE(weir_entry_level(entry) == level);
        x %= WEIR_PAGE_CONTENT;
        y %= WEIR_PAGE_CONTENT;
    } else {
        x += word & 0xffff;
        y += word >> 16;
    }
    const device_slot *slot = slot_of_entry(d, entry);
    REQUIRE(slot->size == weir_format_page_bytes(WEIR_FORMAT_RGBA8));
    return slot->bytes + ((size_t)(y + WEIR_PAGE_BORDER) * WEIR_PAGE_SIDE + x + WEIR_PAGE_BORDER) * 4;
}
