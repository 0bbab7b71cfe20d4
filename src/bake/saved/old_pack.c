/* Reads a pack's whole index into a table by hash. Nothing here trusts that the pack is the one which the saved
 * work was left with: another, or a damaged one, only lacks what is asked for. */
#include "bake/saved/old_pack.h"

#include "base/file.h"
#include "base/map.h"

struct weir_old_pack {
    weir_reader reader;
    weir_file file;
    uint64_t *offsets; /* in the file, by a page's position in the index */
    weir_map pages;    /* their positions, by hash */
    weir_map roots;    /* the meshes' numbers, by the hash of their root */

    weir_lock lock; /* guards the rest: the page of roots that was read last */
    uint32_t root_page;
    weir_geometry_page groups;
    uint32_t raw[WEIR_GEOMETRY_RAW_BYTES / 4], decoded[WEIR_GEOMETRY_RAW_BYTES / 4];
};

static weir_status list_pages(weir_old_pack *pack, weir_error *error) {
    const weir_header *header = &pack->reader.header;
    uint32_t count = weir_listed_pages(header);
    pack->offsets = WEIR_NEW(&pack->reader.memory, uint64_t, count);
    if (!pack->offsets || !weir_map_reserve(pack->reader.memory.heap, &pack->pages, count + 1))
        return WEIR_OUT_OF_MEMORY(error);
    for (uint32_t position = 0; position < count;) {
        uint8_t part[WEIR_INDEX_PART * WEIR_EXTENT_BYTES];
        size_t size = (size_t)WEIR_MIN(count - position, WEIR_INDEX_PART) * WEIR_EXTENT_BYTES;
        uint64_t offset = pack->reader.catalog.index[position / WEIR_INDEX_PART].offset;
        WEIR_TRY(weir_file_read(pack->file, weir_body_start(header) + offset, part, size, error));
        for (weir_fields fields = weir_fields_read(part, size); fields.at < size; position++) {
            weir_extent extent;
            weir_page_extent_fields(&fields, &extent);
            pack->offsets[position] = weir_body_start(header) + extent.offset;
            weir_map_add(&pack->pages, extent.hash.low, position);
        }
    }
    return WEIR_OK;
}

static weir_status read_tables(weir_old_pack *pack, const char *path, weir_error *error) {
    WEIR_TRY(weir_file_open(path, &pack->file, &(uint64_t){0}, error));
    WEIR_TRY(weir_reader_open(&pack->reader, error));
    for (uint32_t i = 0; i < pack->reader.header.info.meshes; i++)
        if (weir_map_put(pack->reader.memory.heap, &pack->roots, pack->reader.catalog.meshes[i].root_hash.low, i) ==
            WEIR_NONE)
            return WEIR_OUT_OF_MEMORY(error);
    return list_pages(pack, error);
}

weir_old_pack *weir_old_pack_open(weir_unpacker *unpacker, const char *path) {
    weir_old_pack *pack = weir_alloc(unpacker->heap, 1, sizeof *pack);
    weir_bytes bytes;
    weir_allocator allocator = weir_heap_allocator(unpacker->heap);
    if (!pack || weir_bytes_open_file(path, &allocator, &bytes, NULL) != WEIR_OK) {
        weir_free(unpacker->heap, pack);
        return NULL;
    }
    weir_reader_init(&pack->reader, &bytes, unpacker, NULL);
    weir_lock_init(&pack->lock);
    pack->root_page = WEIR_NONE;
    if (read_tables(pack, path, NULL) == WEIR_OK)
        return pack;
    weir_old_pack_close(pack);
    return NULL;
}

void weir_old_pack_close(weir_old_pack *pack) {
    if (!pack)
        return;
    weir_heap *heap = pack->reader.memory.heap;
    weir_free(heap, pack->pages.cells);
    weir_free(heap, pack->roots.cells);
    weir_lock_destroy(&pack->lock);
    weir_file_close(&pack->file);
    weir_reader_destroy(&pack->reader);
    weir_free(heap, pack);
}

bool weir_old_pack_read_page(const weir_old_pack *pack, const weir_extent *extent, uint8_t *stored) {
    uint32_t position = weir_map_get(&pack->pages, extent->hash.low);
    return position != WEIR_NONE &&
           weir_file_read(pack->file, pack->offsets[position], stored, extent->stored, NULL) == WEIR_OK;
}

static bool load_root_page(weir_old_pack *pack, uint32_t page) {
    if (pack->root_page == page)
        return true;
    weir_reader_op op = {
        .form = WEIR_FORM_GEOMETRY, .page = page, .raw = (uint8_t *)pack->raw, .scratch = (uint8_t *)pack->decoded};
    bool loaded = weir_reader_await(&pack->reader, weir_reader_read_page, &op, NULL) == WEIR_OK &&
                  weir_reader_decode_geometry(&op, &pack->groups, pack->decoded, &(uint32_t){0}) == WEIR_OK;
    pack->root_page = loaded ? page : WEIR_NONE;
    return loaded;
}

bool weir_old_pack_read_root(weir_old_pack *pack, weir_hash hash, uint8_t *bytes, size_t size) {
    uint32_t number = weir_map_get(&pack->roots, hash.low);
    if (number == WEIR_NONE)
        return false;
    const weir_mesh *mesh = &pack->reader.catalog.meshes[number];
    weir_lock_acquire(&pack->lock);
    bool found = load_root_page(pack, mesh->root_page) && mesh->root_group < pack->groups.group_count;
    size_t start = found ? pack->groups.groups[mesh->root_group].first_byte : 0;
    found &= start + size <= sizeof pack->raw;
    if (found)
        memcpy(bytes, (const uint8_t *)pack->raw + start, size);
    weir_lock_release(&pack->lock);
    return found;
}
