/* Saving and loading. docs/overlay.md gives the format. */
#include "overlay/parts.h"
#include "overlay/state.h"

#include <math.h>

static const char MAGIC[] = "WEIROVLY";

enum { VERSION = 1, HASHED_HEADER_BYTES = OVERLAY_HEADER_BYTES - sizeof(weir_hash), ENTRY_BYTES = 28 };

static void header_fields(weir_fields *fields, overlay_header *header) {
    WEIR_FIELD(fields, header->magic);
    WEIR_FIELD(fields, header->version);
    WEIR_FIELD(fields, header->shape.tile_size);
    WEIR_FIELD(fields, header->shape.width);
    WEIR_FIELD(fields, header->shape.height);
    WEIR_FIELD(fields, header->shape.channels);
    WEIR_FIELD(fields, header->shape.type);
    WEIR_FIELD(fields, header->shape.wrap);
    WEIR_FIELD(fields, header->frame);
    WEIR_FIELD(fields, header->body_bytes);
    weir_field_hash(fields, &header->body_hash);
}

void weir_overlay_header_write(const weir_overlay *overlay, const char *magic, uint64_t body_bytes,
                               weir_hash body_hash, uint8_t *bytes) {
    overlay_header header = {{0}, VERSION, overlay->shape, overlay->frame, body_bytes, body_hash};
    memcpy(header.magic, magic, sizeof header.magic);
    weir_fields fields = weir_fields_write(bytes, OVERLAY_HEADER_BYTES);
    header_fields(&fields, &header);
    weir_hash hash = weir_hash_bytes(0, bytes, HASHED_HEADER_BYTES);
    weir_field_hash(&fields, &hash);
}

weir_status weir_overlay_header_read(const uint8_t *bytes, size_t size, const char *magic, const char *what,
                                     overlay_header *header, weir_error *error) {
    weir_fields fields = weir_fields_read(bytes, size);
    weir_hash hash = {0, 0};
    *header = (overlay_header){0};
    header_fields(&fields, header);
    weir_field_hash(&fields, &hash);
    if (size && memcmp(bytes, magic, WEIR_MIN(size, sizeof header->magic)) != 0)
        return WEIR_FAIL(error, WEIR_DAMAGED, "not a Weir %s", what);
    if (fields.failed)
        return WEIR_FAIL(error, WEIR_TRUNCATED, "truncated: the %s ends inside its header", what);
    if (header->version != VERSION)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "the %s has version %u, and this build reads %d", what,
                         header->version, VERSION);
    if (!weir_hash_equal(hash, weir_hash_bytes(0, bytes, HASHED_HEADER_BYTES)))
        return WEIR_FAIL(error, WEIR_DAMAGED, "damaged: the %s's header fails its hash", what);
    if (header->body_bytes > size - fields.at)
        return WEIR_FAIL(error, WEIR_TRUNCATED, "truncated: the %s ends after %zu bytes", what, size);
    if (header->body_bytes < size - fields.at)
        return WEIR_FAIL(error, WEIR_DAMAGED, "damaged: bytes follow the end of the %s", what);
    return WEIR_OK;
}

typedef struct tile_entry {
    uint32_t x, y, size;
    weir_hash hash;
} tile_entry;

/* Also hashes the entry onto `chain`, which so comes to cover the whole body. */
static void entry_fields(weir_fields *fields, tile_entry *entry, weir_hash *chain) {
    WEIR_FIELD(fields, entry->x);
    WEIR_FIELD(fields, entry->y);
    WEIR_FIELD(fields, entry->size);
    weir_field_hash(fields, &entry->hash);
    uint64_t link[] = {chain->low, chain->high, entry->x, entry->y, entry->hash.low, entry->hash.high};
    *chain = weir_hash_bytes(0, link, sizeof link);
}

typedef struct overlay_saver {
    weir_overlay *overlay;
    weir_file file;
    uint64_t at;
    weir_hash chain;
    weir_status status;
    weir_error *error;
} overlay_saver;

static bool put(overlay_saver *saver, const void *bytes, size_t size) {
    saver->status = weir_file_write(saver->file, saver->at, bytes, size, saver->error);
    saver->at += size;
    return saver->status == WEIR_OK;
}

static bool save_tile(void *user, overlay_tile *tile) {
    overlay_saver *saver = user;
    weir_overlay_content content = weir_tile_content(saver->overlay, tile);
    uint8_t bytes[ENTRY_BYTES];
    weir_fields fields = weir_fields_write(bytes, sizeof bytes);
    entry_fields(&fields, &(tile_entry){tile->x, tile->y, (uint32_t)content.size, content.hash}, &saver->chain);
    return put(saver, bytes, sizeof bytes) && put(saver, content.bytes, content.size);
}

weir_status weir_overlay_write(weir_overlay *overlay, weir_file file, uint64_t *at, weir_error *error) {
    uint8_t header[OVERLAY_HEADER_BYTES];
    overlay_saver saver = {.overlay = overlay, .file = file, .at = *at + sizeof header, .error = error};
    if (!weir_tiles_visit(overlay, TILES_LIVE, overlay_whole(overlay), save_tile, &saver))
        return saver.status;
    weir_overlay_header_write(overlay, MAGIC, saver.at - *at - sizeof header, saver.chain, header);
    WEIR_TRY(weir_file_write(file, *at, header, sizeof header, error));
    *at = saver.at;
    return WEIR_OK;
}

weir_status weir_overlay_save(weir_overlay *overlay, const char *path, weir_error *error) {
    weir_output output = {0};
    weir_status status = weir_output_open(path, &output, error);
    if (status == WEIR_OK)
        status = weir_overlay_write(overlay, output.file, &(uint64_t){0}, error);
    if (status == WEIR_OK)
        status = weir_output_commit(&output, error);
    weir_output_close(&output);
    return weir_error_name(error, status, path);
}

/* `inside` has a bit for each of the row's texels that lie in the texture. */
static bool row_sound(const weir_overlay *overlay, overlay_plane plane, int32_t columns, uint64_t inside) {
    uint64_t written = *plane.masks;
    bool sound = !(written & ~inside), floats = overlay->shape.type == WEIR_OVERLAY_FLOAT;
    for (int32_t x = 0; x < columns; x++) {
        float value = floats ? float_at(plane.values, (size_t)x) : (float)plane.values[x];
        uint8_t veil = plane.veils ? plane.veils[x] : 0;
        sound &= written >> x & 1 ? isfinite(value) && veil < 255 : value == 0 && !signbit(value) && !veil;
    }
    return sound;
}

/* Whether writes could have made the tile. A hash does not show that. */
static bool tile_sound(const weir_overlay *overlay, const overlay_tile *tile) {
    overlay_box box = tile_box(overlay, tile->x, tile->y);
    for (overlay_patch patch = {0}; patch_next(&patch, box, box);) {
        int32_t columns = WEIR_MIN(patch.columns, overlay->size[0] - patch.box.low[0]);
        for (int32_t row = 0; row < patch.rows; row++) {
            uint64_t inside = columns > 0 && patch.box.low[1] + row < overlay->size[1] ? low_bits(columns) : 0;
            for (uint32_t c = 0; c < overlay->shape.channels; c++)
                if (!row_sound(overlay, plane_at(overlay, tile->block, c, patch.x, patch.y + row), patch.columns,
                               inside))
                    return false;
        }
    }
    return !weir_tile_blank(overlay, tile);
}

static weir_status load_tile(weir_overlay *overlay, weir_fields *fields, weir_hash *chain, weir_error *error) {
    tile_entry entry = {0};
    entry_fields(fields, &entry, chain);
    const uint8_t *bytes = fields->from + fields->at;
    bool soft = entry.size == overlay->soft_bytes;
    if (!weir_fields_skip(fields, entry.size) || entry.size != block_size(overlay, soft) ||
        entry.x >= overlay->shape.tiles_across ||
        entry.y >= weir_divide_up(overlay->shape.height, overlay->shape.tile_size) ||
        tile_find(overlay, entry.x, entry.y))
        return WEIR_FAIL(error, WEIR_DAMAGED, "damaged: tile %u,%u has a bad place or size", entry.x, entry.y);
    overlay_tile *tile = weir_tile_claim(overlay, entry.x, entry.y);
    overlay_block block = tile ? weir_block_create(overlay, soft) : (overlay_block){0};
    if (!block.memory)
        return weir_overlay_full(overlay, error);
    memset(block.memory, 0, entry.size + BLOCK_SLACK);
    memcpy(block_bytes(block), bytes, entry.size);
    weir_tile_swap(overlay, tile, block);
    if (!weir_hash_equal(weir_tile_content(overlay, tile).hash, entry.hash))
        return WEIR_FAIL(error, WEIR_DAMAGED, "damaged: tile %u,%u fails its hash", entry.x, entry.y);
    if (!tile_sound(overlay, tile))
        return WEIR_FAIL(error, WEIR_DAMAGED, "damaged: tile %u,%u disagrees with its mask", entry.x, entry.y);
    return WEIR_OK;
}

static weir_status load(weir_mapping file, weir_overlay_desc desc, weir_overlay **overlay, weir_error *error) {
    overlay_header header;
    WEIR_TRY(weir_overlay_header_read(file.bytes, file.size, MAGIC, "overlay", &header, error));
    desc.shape = header.shape;
    weir_status status = weir_overlay_create(&desc, overlay, error);
    if (status != WEIR_OK)
        return status == WEIR_INVALID ? WEIR_DAMAGED : status;
    (*overlay)->frame = (*overlay)->oldest_frame = header.frame;
    weir_fields fields = weir_fields_read(file.bytes + OVERLAY_HEADER_BYTES, header.body_bytes);
    weir_hash chain = {0, 0};
    while (fields.at < fields.size)
        WEIR_TRY(load_tile(*overlay, &fields, &chain, error));
    if (!weir_hash_equal(chain, header.body_hash))
        return WEIR_FAIL(error, WEIR_DAMAGED, "damaged: the list of tiles fails its hash");
    return WEIR_OK;
}

weir_status weir_overlay_read(weir_mapping part, weir_overlay_desc desc, weir_overlay **overlay,
                              weir_error *error) {
    *overlay = NULL;
    weir_status status = load(part, desc, overlay, error);
    if (status != WEIR_OK) {
        weir_overlay_destroy(*overlay);
        *overlay = NULL;
    }
    return status;
}

weir_status weir_overlay_load(const char *path, const weir_overlay_desc *desc, weir_overlay **overlay,
                              weir_error *error) {
    *overlay = NULL;
    weir_mapping file = {0};
    weir_status status = weir_file_map(path, &file, error);
    if (status == WEIR_OK)
        status = weir_overlay_read(file, desc ? *desc : (weir_overlay_desc){0}, overlay, error);
    weir_file_unmap(&file);
    return weir_error_name(error, status, path);
}
