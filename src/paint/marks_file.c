/* Saves, loads and joins files of marks. docs/overlay.md gives the format. */
#include "overlay/internal.h"
#include "paint/paint.h"

static const char MAGIC[] = "WEIRMRKS";

enum { VERSION = 2, HEADER_BYTES = 32, ENTRY_BYTES = 40 };

typedef struct file_header {
    char magic[8];
    uint32_t version, count;
    weir_hash catalog; /* in version 1, the pack's */
} file_header;

static void header_fields(weir_fields *fields, file_header *header) {
    WEIR_FIELD(fields, header->magic);
    WEIR_FIELD(fields, header->version);
    WEIR_FIELD(fields, header->count);
    weir_field_hash(fields, &header->catalog);
}

typedef struct layer_entry {
    uint32_t texture; /* its number, which version 1 has in place of the key */
    texture_key key;
    uint64_t bytes;
    weir_hash hash;
    const uint8_t *overlay; /* which follows it */
} layer_entry;

static void entry_fields(weir_fields *fields, uint32_t version, layer_entry *entry) {
    if (version == 1) {
        WEIR_FIELD(fields, entry->texture);
    } else {
        WEIR_FIELD(fields, entry->key.name);
        WEIR_FIELD(fields, entry->key.content);
    }
    WEIR_FIELD(fields, entry->bytes);
    weir_field_hash(fields, &entry->hash);
}

/* It covers the entry's other fields. The overlay has its own. */
static weir_hash hash_of(uint32_t version, const layer_entry *entry) {
    const uint64_t words[] = {entry->key.name, entry->key.content, entry->bytes};
    return version == 1 ? weir_hash_bytes(entry->texture, &entry->bytes, sizeof entry->bytes)
                        : weir_hash_bytes(0, words, sizeof words);
}

/* Reading */

typedef struct marks_reader {
    weir_fields fields;
    file_header header;
} marks_reader;

static weir_status read_header(marks_reader *reader, weir_mapping file, weir_error *error) {
    *reader = (marks_reader){weir_fields_read(file.bytes, file.size), .header.version = 0};
    file_header *header = &reader->header;
    header_fields(&reader->fields, header);
    if (file.size && memcmp(file.bytes, MAGIC, WEIR_MIN(file.size, sizeof header->magic)) != 0)
        return WEIR_FAIL(error, WEIR_DAMAGED, "not a file of Weir marks");
    if (file.size >= sizeof header->magic + sizeof header->version &&
        (!header->version || header->version > VERSION))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "the marks have version %u, and this build reads up to %d",
                         header->version, VERSION);
    if (reader->fields.failed)
        return WEIR_FAIL(error, WEIR_TRUNCATED, "truncated: the marks end inside their header");
    if (header->version > 1 && !weir_hash_equal(header->catalog, (weir_hash){0}))
        return WEIR_FAIL(error, WEIR_DAMAGED, "damaged: the header of the marks is unsound");
    return WEIR_OK;
}

static weir_status foreign(const weir_reader *pack, weir_error *error) {
    return WEIR_FAIL(error, WEIR_INVALID, "the marks were made on another pack than %s", pack->bytes.name);
}

/* Version 1 needs its pack, and that pack's keys. */
static weir_status read_entry(marks_reader *reader, const weir_reader *pack, const texture_keys *keys,
                              layer_entry *entry, weir_error *error) {
    weir_fields *fields = &reader->fields;
    const uint32_t version = reader->header.version;
    *entry = (layer_entry){0};
    entry_fields(fields, version, entry);
    entry->overlay = fields->from + fields->at;
    if (!fields->failed && (!weir_hash_equal(entry->hash, hash_of(version, entry)) ||
                            (version == 1 && entry->texture >= pack->header.info.textures)))
        return WEIR_FAIL(error, WEIR_DAMAGED, "damaged: an overlay's texture or size is unsound");
    if (!weir_fields_skip(fields, entry->bytes))
        return WEIR_FAIL(error, WEIR_TRUNCATED, "truncated: the marks end after %zu bytes", fields->size);
    if (version == 1)
        entry->key = keys->of_texture[entry->texture];
    return WEIR_OK;
}

static bool is_for_another_pack(const marks_reader *reader, const weir_reader *pack) {
    return reader->header.version == 1 && !weir_hash_equal(reader->header.catalog, pack->header.catalog.hash);
}

static weir_status check_end(const marks_reader *reader, weir_error *error) {
    return reader->fields.at < reader->fields.size
               ? WEIR_FAIL(error, WEIR_DAMAGED, "damaged: bytes follow the end of the marks")
               : WEIR_OK;
}

static weir_status load_layer(instance_marks *marks, const weir_texture *texture, const layer_entry *entry,
                              weir_error *error) {
    weir_overlay_desc desc = weir_mark_layer_desc(marks, texture);
    weir_overlay *overlay;
    WEIR_TRY(weir_overlay_read((weir_mapping){entry->overlay, entry->bytes}, desc, &overlay, error));
    WEIR_TRY(weir_mark_layer_add(marks, texture, overlay, error));
    weir_overlay_info info = weir_overlay_describe(overlay);
    if (memcmp(&info.shape, &desc.shape, sizeof desc.shape) != 0 || info.frame > INT64_MAX)
        return WEIR_FAIL(error, WEIR_DAMAGED, "damaged: an overlay does not fit its texture");
    marks->step = WEIR_MAX(marks->step, info.frame);
    return WEIR_OK;
}

static weir_status set_aside(instance_marks *marks, const layer_entry *entry, weir_error *error) {
    size_t size = ENTRY_BYTES + entry->bytes;
    if (!WEIR_RESERVE(&marks->painter->overlay_heap, &marks->unused_entries, size))
        return WEIR_OUT_OF_MEMORY(error);
    memcpy(marks->unused_entries.data + marks->unused_entries.count, entry->overlay - ENTRY_BYTES, size);
    marks->unused_entries.count += size;
    marks->unused_count++;
    return WEIR_OK;
}

static weir_status load(instance_marks *marks, const texture_keys *keys, weir_mapping file, weir_error *error) {
    const weir_reader *pack = weir_pack_reader(marks->pack);
    marks_reader reader;
    WEIR_TRY(read_header(&reader, file, error));
    if (is_for_another_pack(&reader, pack))
        return foreign(pack, error);
    for (uint32_t i = 0; i < reader.header.count; i++) {
        layer_entry entry;
        WEIR_TRY(read_entry(&reader, pack, keys, &entry, error));
        uint32_t number = weir_texture_keys_find(keys, entry.key);
        if (number != WEIR_NONE && !weir_mark_layer_find(marks, &pack->catalog.textures[number]))
            WEIR_TRY(load_layer(marks, &pack->catalog.textures[number], &entry, error));
        else if (reader.header.version > 1)
            WEIR_TRY(set_aside(marks, &entry, error));
        else
            return WEIR_FAIL(error, WEIR_DAMAGED, "damaged: a texture has two overlays");
    }
    WEIR_TRY(check_end(&reader, error));
    return marks->unused_count && !marks->layers ? foreign(pack, error) : WEIR_OK;
}

uint32_t weir_marks_unused(const weir_stream *stream, weir_instance instance) {
    weir_instance_state *state;
    bool has_marks = weir_instance_find(stream, instance, &state, NULL) == WEIR_OK && marks_of(state);
    return has_marks ? marks_of(state)->unused_count : 0;
}

weir_status weir_marks_load_memory(weir_stream *stream, weir_instance instance, const void *bytes, size_t size,
                                   weir_error *error) {
    weir_instance_state *state;
    WEIR_TRY(weir_marks_find_instance(stream, instance, &state, error));
    instance_marks *earlier = marks_of(state), *loaded = NULL;
    WEIR_TRY(weir_marks_create(state->pack, earlier ? earlier->undo_steps : 0, &loaded, error));
    texture_keys keys;
    weir_status status =
        weir_texture_keys_make(weir_pack_reader(state->pack), stream, weir_stream_heap(stream), &keys)
            ? load(loaded, &keys, (weir_mapping){bytes, size}, error)
            : WEIR_OUT_OF_MEMORY(error);
    weir_texture_keys_free(&keys);
    if (status == WEIR_OK)
        weir_marks_attach(loaded, state);
    weir_marks_destroy(status == WEIR_OK ? earlier : loaded);
    return status;
}

weir_status weir_marks_load(weir_stream *stream, weir_instance instance, const char *path, weir_error *error) {
    WEIR_TRY(weir_marks_find_instance(stream, instance, &(weir_instance_state *){0}, error));
    weir_mapping file = {0};
    weir_status status = weir_file_map(path, &file, error);
    if (status == WEIR_OK)
        status = weir_marks_load_memory(stream, instance, file.bytes, file.size, error);
    weir_file_unmap(&file);
    return weir_error_name(error, status, path);
}

/* Writing */

typedef struct marks_writer {
    weir_output output;
    uint64_t at;
    uint32_t count;
} marks_writer;

/* Its overlay's bytes lie between the room for it and the writer's place. */
static weir_status write_entry(marks_writer *writer, texture_key key, uint64_t start, weir_error *error) {
    layer_entry entry = {.key = key, .bytes = writer->at - start - ENTRY_BYTES};
    entry.hash = hash_of(VERSION, &entry);
    uint8_t bytes[ENTRY_BYTES];
    weir_fields fields = weir_fields_write(bytes, sizeof bytes);
    entry_fields(&fields, VERSION, &entry);
    writer->count++;
    return weir_file_write(writer->output.file, start, bytes, sizeof bytes, error);
}

static weir_status commit(marks_writer *writer, weir_error *error) {
    file_header header = {.version = VERSION, .count = writer->count};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    uint8_t bytes[HEADER_BYTES];
    weir_fields fields = weir_fields_write(bytes, sizeof bytes);
    header_fields(&fields, &header);
    WEIR_TRY(weir_file_write(writer->output.file, 0, bytes, sizeof bytes, error));
    return weir_output_commit(&writer->output, error);
}

static weir_status save(const weir_instance_state *instance, const texture_keys *keys, marks_writer *writer,
                        weir_error *error) {
    const weir_reader *pack = weir_pack_reader(instance->pack);
    const instance_marks *marks = marks_of(instance);
    for (uint32_t texture = 0; texture < pack->header.info.textures; texture++) {
        const mark_layer *layer = weir_mark_layer_find(marks, &pack->catalog.textures[texture]);
        if (!layer || !weir_overlay_describe(layer->overlay).tiles)
            continue;
        uint64_t start = writer->at;
        writer->at += ENTRY_BYTES;
        WEIR_TRY(weir_overlay_write(layer->overlay, writer->output.file, &writer->at, error));
        WEIR_TRY(write_entry(writer, keys->of_texture[texture], start, error));
    }
    if (marks && marks->unused_count) {
        WEIR_TRY(weir_file_write(writer->output.file, writer->at, marks->unused_entries.data,
                                 marks->unused_entries.count, error));
        writer->count += marks->unused_count;
    }
    return commit(writer, error);
}

weir_status weir_marks_save(weir_stream *stream, weir_instance instance, const char *path, weir_error *error) {
    weir_instance_state *state;
    WEIR_TRY(weir_marks_find_instance(stream, instance, &state, error));
    marks_writer writer = {.at = HEADER_BYTES};
    texture_keys keys;
    weir_status status =
        weir_texture_keys_make(weir_pack_reader(state->pack), stream, weir_stream_heap(stream), &keys)
            ? weir_output_open(path, &writer.output, error)
            : WEIR_OUT_OF_MEMORY(error);
    if (status == WEIR_OK)
        status = save(state, &keys, &writer, error);
    weir_output_close(&writer.output);
    weir_texture_keys_free(&keys);
    return weir_error_name(error, status, path);
}

/* Joining */

typedef struct marks_join {
    weir_heap heap;
    marks_writer writer;
    weir_map written; /* by name */
    /* Of the source being copied: */
    weir_mapping file;
    weir_unpacker unpacker;
    weir_reader pack; /* with no `unpacker` unless it was needed */
    texture_keys keys;
} marks_join;

static weir_status open_source_pack(marks_join *join, const char *path, weir_error *error) {
    weir_bytes bytes;
    WEIR_TRY(weir_bytes_open_file(path, NULL, &bytes, error));
    weir_reader_init(&join->pack, &bytes, &join->unpacker, NULL);
    WEIR_TRY(weir_reader_open(&join->pack, error));
    return weir_texture_keys_make(&join->pack, NULL, &join->heap, &join->keys) ? WEIR_OK
                                                                               : WEIR_OUT_OF_MEMORY(error);
}

static weir_status copy_source(marks_join *join, const weir_marks_source *source, weir_error *error) {
    marks_writer *writer = &join->writer;
    marks_reader reader;
    WEIR_TRY(weir_file_map(source->marks, &join->file, error));
    WEIR_TRY(read_header(&reader, join->file, error));
    if (reader.header.version == 1)
        WEIR_TRY(open_source_pack(join, source->pack, error));
    if (is_for_another_pack(&reader, &join->pack))
        return foreign(&join->pack, error);
    for (uint32_t i = 0; i < reader.header.count; i++) {
        layer_entry entry;
        WEIR_TRY(read_entry(&reader, &join->pack, &join->keys, &entry, error));
        uint32_t first = weir_map_put(&join->heap, &join->written, entry.key.name, writer->count);
        if (first == WEIR_NONE)
            return WEIR_OUT_OF_MEMORY(error);
        if (first != writer->count)
            continue;
        uint64_t start = writer->at;
        writer->at += ENTRY_BYTES + entry.bytes;
        WEIR_TRY(weir_file_write(writer->output.file, start + ENTRY_BYTES, entry.overlay, entry.bytes, error));
        WEIR_TRY(write_entry(writer, entry.key, start, error));
    }
    return check_end(&reader, error);
}

weir_status weir_marks_join(const weir_marks_source *sources, size_t count, const char *path, weir_error *error) {
    marks_join join = {.writer.at = HEADER_BYTES};
    weir_unpacker_init(&join.unpacker, &join.heap);
    weir_status status = weir_error_name(error, weir_output_open(path, &join.writer.output, error), path);
    for (size_t i = 0; i < count && status == WEIR_OK; i++) {
        join.file = (weir_mapping){0};
        join.keys = (texture_keys){0};
        join.pack.unpacker = NULL;
        status = weir_error_name(error, copy_source(&join, &sources[i], error), sources[i].marks);
        weir_texture_keys_free(&join.keys);
        if (join.pack.unpacker)
            weir_reader_destroy(&join.pack);
        weir_file_unmap(&join.file);
    }
    if (status == WEIR_OK)
        status = weir_error_name(error, commit(&join.writer, error), path);
    weir_output_close(&join.writer.output);
    weir_free(&join.heap, join.written.cells);
    weir_unpacker_destroy(&join.unpacker);
    return status;
}
