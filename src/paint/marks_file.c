/* Saves and loads an instance's marks. docs/overlay.md gives the format. */
#include "overlay/internal.h"
#include "paint/paint.h"

static const char MAGIC[] = "WEIRMRKS";

enum { VERSION = 1, HEADER_BYTES = 32, ENTRY_BYTES = 28 };

typedef struct file_header {
    char magic[8];
    uint32_t version, count;
    weir_hash catalog; /* the pack's */
} file_header;

static void header_fields(weir_fields *fields, file_header *header) {
    WEIR_FIELD(fields, header->magic);
    WEIR_FIELD(fields, header->version);
    WEIR_FIELD(fields, header->count);
    weir_field_hash(fields, &header->catalog);
}

typedef struct layer_entry {
    uint32_t texture;
    uint64_t bytes;
    weir_hash hash;
} layer_entry;

static void entry_fields(weir_fields *fields, layer_entry *entry) {
    WEIR_FIELD(fields, entry->texture);
    WEIR_FIELD(fields, entry->bytes);
    weir_field_hash(fields, &entry->hash);
}

/* It covers the entry's other fields. The overlay that follows has its own. */
static weir_hash hash_of(const layer_entry *entry) {
    return weir_hash_bytes(entry->texture, &entry->bytes, sizeof entry->bytes);
}

static weir_status save(const weir_instance_state *instance, weir_output *output, weir_error *error) {
    const weir_reader *reader = weir_pack_reader(instance->pack);
    file_header header = {.version = VERSION, .catalog = reader->header.catalog.hash};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    uint8_t bytes[HEADER_BYTES];
    uint64_t at = HEADER_BYTES;
    for (uint32_t texture = 0; texture < reader->header.info.textures; texture++) {
        const mark_layer *layer = weir_mark_layer_find(marks_of(instance), &reader->catalog.textures[texture]);
        if (!layer || !weir_overlay_describe(layer->overlay).tiles)
            continue;
        uint64_t start = at;
        at += ENTRY_BYTES;
        WEIR_TRY(weir_overlay_write(layer->overlay, output->file, &at, error));
        layer_entry entry = {texture, .bytes = at - start - ENTRY_BYTES};
        entry.hash = hash_of(&entry);
        weir_fields fields = weir_fields_write(bytes, ENTRY_BYTES);
        entry_fields(&fields, &entry);
        WEIR_TRY(weir_file_write(output->file, start, bytes, ENTRY_BYTES, error));
        header.count++;
    }
    weir_fields fields = weir_fields_write(bytes, HEADER_BYTES);
    header_fields(&fields, &header);
    WEIR_TRY(weir_file_write(output->file, 0, bytes, HEADER_BYTES, error));
    return weir_output_commit(output, error);
}

weir_status weir_marks_save(weir_stream *stream, weir_instance instance, const char *path, weir_error *error) {
    weir_instance_state *state;
    WEIR_TRY(weir_marks_find_instance(stream, instance, &state, error));
    weir_output output = {0};
    weir_status status = weir_output_open(path, &output, error);
    if (status == WEIR_OK)
        status = save(state, &output, error);
    weir_output_close(&output);
    return weir_error_name(error, status, path);
}

static weir_status load_layer(instance_marks *marks, weir_fields *fields, weir_error *error) {
    const weir_reader *reader = weir_pack_reader(marks->pack);
    layer_entry entry = {0};
    entry_fields(fields, &entry);
    const uint8_t *bytes = fields->from + fields->at;
    if (!fields->failed &&
        (!weir_hash_equal(entry.hash, hash_of(&entry)) || entry.texture >= reader->header.info.textures ||
         weir_mark_layer_find(marks, &reader->catalog.textures[entry.texture])))
        return WEIR_FAIL(error, WEIR_DAMAGED, "damaged: an overlay's texture or size is unsound");
    if (!weir_fields_skip(fields, entry.bytes))
        return WEIR_FAIL(error, WEIR_TRUNCATED, "truncated: the marks end after %zu bytes", fields->size);
    const weir_texture *texture = &reader->catalog.textures[entry.texture];
    weir_overlay_desc desc = weir_mark_layer_desc(marks, texture);
    weir_overlay *overlay;
    WEIR_TRY(weir_overlay_read((weir_mapping){bytes, entry.bytes}, desc, &overlay, error));
    WEIR_TRY(weir_mark_layer_add(marks, texture, overlay, error));
    weir_overlay_info info = weir_overlay_describe(overlay);
    if (memcmp(&info.shape, &desc.shape, sizeof desc.shape) != 0 || info.frame > INT64_MAX)
        return WEIR_FAIL(error, WEIR_DAMAGED, "damaged: an overlay does not fit its texture");
    marks->step = WEIR_MAX(marks->step, info.frame);
    return WEIR_OK;
}

static weir_status load(instance_marks *marks, weir_mapping file, weir_error *error) {
    const weir_reader *reader = weir_pack_reader(marks->pack);
    weir_fields fields = weir_fields_read(file.bytes, file.size);
    file_header header = {0};
    header_fields(&fields, &header);
    if (file.size && memcmp(file.bytes, MAGIC, WEIR_MIN(file.size, sizeof header.magic)) != 0)
        return WEIR_FAIL(error, WEIR_DAMAGED, "not a file of Weir marks");
    if (file.size >= sizeof header.magic + sizeof header.version && header.version != VERSION)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "the marks have version %u, and this build reads %d",
                         header.version, VERSION);
    if (fields.failed)
        return WEIR_FAIL(error, WEIR_TRUNCATED, "truncated: the marks end inside their header");
    if (!weir_hash_equal(header.catalog, reader->header.catalog.hash))
        return WEIR_FAIL(error, WEIR_INVALID, "the marks were made on another pack than %s", reader->bytes.name);
    for (uint32_t i = 0; i < header.count; i++)
        WEIR_TRY(load_layer(marks, &fields, error));
    return fields.at < file.size ? WEIR_FAIL(error, WEIR_DAMAGED, "damaged: bytes follow the end of the marks")
                                 : WEIR_OK;
}

weir_status weir_marks_load(weir_stream *stream, weir_instance instance, const char *path, weir_error *error) {
    weir_instance_state *state;
    WEIR_TRY(weir_marks_find_instance(stream, instance, &state, error));
    weir_mapping file = {0};
    instance_marks *earlier = marks_of(state), *loaded = NULL;
    weir_status status = weir_file_map(path, &file, error);
    if (status == WEIR_OK)
        status = weir_marks_create(state->pack, earlier ? earlier->undo_steps : 0, &loaded, error);
    if (status == WEIR_OK)
        status = load(loaded, file, error);
    weir_file_unmap(&file);
    if (status == WEIR_OK)
        weir_marks_attach(loaded, state);
    weir_marks_destroy(status == WEIR_OK ? earlier : loaded);
    return weir_error_name(error, status, path);
}
