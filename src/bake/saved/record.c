/* Describes the parts of records that lie in the spill file, and a baked mesh. */
#include "bake/saved/record.h"

#include "bake/saved/fingerprints.h"

bool weir_record_check(weir_record *record, weir_status status) {
    record->fields.failed |= status != WEIR_OK;
    record->status = WEIR_OR(record->status, status);
    return !record->fields.failed;
}

bool weir_record_allocated(weir_record *record, bool allocated) {
    return weir_record_check(record, allocated ? WEIR_OK : WEIR_OUT_OF_MEMORY(record->error));
}

void *weir_record_length(weir_record *record, void *data, size_t *count, size_t *capacity, size_t element_bytes) {
    uint32_t length = (uint32_t)*count;
    WEIR_RECORD_FIELD(record, length);
    if (!weir_record_is_read(record) || !length || record->fields.failed)
        return data;
    data = weir_alloc(&record->baker->heap, length, element_bytes);
    if (weir_record_allocated(record, data != NULL))
        *count = *capacity = length;
    return data;
}

static weir_status spill_copy(weir_baker *baker, const void *bytes, size_t size, uint64_t *offset,
                              weir_error *error) {
    *offset = atomic_fetch_add(&baker->spill_size, size);
    return weir_error_name(error, weir_file_write(baker->spill, *offset, bytes, size, error), baker->desc.output);
}

/* Pages */

enum { PAGES_PER_TASK = 64 };

typedef struct page_check {
    const weir_record *record;
    weir_form form;
    weir_extent *extents;
    size_t count;
    atomic_bool failed;
} page_check;

/* `buffer` has room for two pages. */
static weir_status check_page(page_check *check, weir_extent *extent, uint8_t *buffer, weir_error *error) {
    const weir_record *record = check->record;
    const weir_page_codec_row *codec = weir_page_codec_find(check->form, extent->codec_tag, extent->raw);
    extent->offset += record->base;
    bool found = codec && extent->stored <= extent->raw;
    if (found && record->old_pack)
        found = weir_old_pack_read_page(record->old_pack, extent, buffer);
    else if (found)
        found = weir_file_read(record->baker->spill, extent->offset, buffer, extent->stored, NULL) == WEIR_OK;
    weir_status status = WEIR_DAMAGED;
    if (found)
        status =
            weir_unpack(record->unpacker, codec->hash_seed, extent, buffer, buffer + WEIR_MAX_RAW_PAGE_BYTES, NULL);
    if (status == WEIR_NO_MEMORY)
        return WEIR_OUT_OF_MEMORY(error);
    if (status != WEIR_OK)
        check->failed = true;
    else if (record->old_pack)
        return spill_copy(record->baker, buffer, extent->stored, &extent->offset, error);
    return WEIR_OK;
}

static weir_status check_pages(void *context, size_t task, uint32_t thread, weir_error *error) {
    (void)thread;
    page_check *check = context;
    weir_heap *heap = &check->record->baker->heap;
    uint8_t *buffer = weir_resize(heap, NULL, 2, WEIR_MAX_RAW_PAGE_BYTES);
    weir_status status = buffer ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
    size_t end = WEIR_MIN((task + 1) * PAGES_PER_TASK, check->count);
    for (size_t i = task * PAGES_PER_TASK; i < end && status == WEIR_OK && !check->failed; i++)
        status = check_page(check, &check->extents[i], buffer, error);
    weir_free(heap, buffer);
    return status;
}

void weir_record_pages(weir_record *record, weir_form form, weir_extent *extents, size_t count) {
    for (size_t i = 0; i < count; i++)
        weir_page_extent_fields(&record->fields, &extents[i]);
    if (!weir_record_is_read(record) || !count || record->fields.failed)
        return;
    page_check check = {.record = record, .form = form, .extents = extents, .count = count};
    weir_record_check(record,
                      weir_parallel_for(record->baker->parallel, record->thread,
                                        weir_divide_up(count, PAGES_PER_TASK), check_pages, &check, record->error));
    record->fields.failed |= check.failed;
}

void weir_record_page_list(weir_record *record, weir_page_list *list) {
    if (WEIR_RECORD_LENGTH(record, &list->runs))
        WEIR_EACH (weir_level_run, run, &list->runs)
            WEIR_RECORD_FIELD(record, *run);
    if (WEIR_RECORD_LENGTH(record, &list->extents))
        weir_record_pages(record, WEIR_FORM_GEOMETRY, list->extents.data, list->extents.count);
}

/* Other bytes */

/* Large enough for any root. */
enum { PIECE_BYTES = WEIR_GEOMETRY_RAW_BYTES };

/* Bytes that cannot be read back as they are saved are a failure of the bake. */
static bool read_spilled(weir_record *record, uint64_t offset, void *bytes, size_t size) {
    weir_error *error = weir_record_is_read(record) ? NULL : record->error;
    weir_status status = weir_file_read(record->baker->spill, offset, bytes, size, error);
    record->fields.failed |= status != WEIR_OK;
    if (!weir_record_is_read(record))
        weir_record_check(record, weir_error_name(error, status, record->baker->desc.output));
    return status == WEIR_OK;
}

static bool is_measured(const weir_record *record) {
    return !record->fields.from && !record->fields.to;
}

static void offset_field(weir_record *record, uint64_t *offset) {
    WEIR_RECORD_FIELD(record, *offset);
    if (weir_record_is_read(record))
        *offset += record->base;
}

void weir_record_span(weir_record *record, uint64_t *offset, uint64_t size) {
    offset_field(record, offset);
    weir_hash found = {0};
    for (uint64_t at = 0; at < size && !is_measured(record) && !record->fields.failed; at += PIECE_BYTES) {
        uint8_t piece[PIECE_BYTES];
        size_t piece_size = (size_t)WEIR_MIN(size - at, PIECE_BYTES);
        if (read_spilled(record, *offset + at, piece, piece_size))
            found = weir_hash_more(found, piece, piece_size);
    }
    weir_hash stored = found;
    weir_field_hash(&record->fields, &stored);
    record->fields.failed |= !weir_hash_equal(stored, found);
}

static void copy_bytes(weir_record *record, weir_file from, uint64_t from_offset, weir_file to, uint64_t to_offset,
                       uint64_t size) {
    for (uint64_t at = 0; at < size && !record->fields.failed; at += PIECE_BYTES) {
        uint8_t piece[PIECE_BYTES];
        size_t piece_size = (size_t)WEIR_MIN(size - at, PIECE_BYTES);
        weir_status status = weir_file_read(from, from_offset + at, piece, piece_size, record->error);
        if (status == WEIR_OK)
            status = weir_file_write(to, to_offset + at, piece, piece_size, record->error);
        weir_record_check(record, weir_error_name(record->error, status, record->baker->desc.output));
    }
}

void weir_record_file(weir_record *record, weir_file file, uint64_t size) {
    weir_baker *baker = record->baker;
    uint64_t offset = 0;
    if (record->fields.to) {
        offset = atomic_fetch_add(&baker->spill_size, size);
        copy_bytes(record, file, 0, baker->spill, offset, size);
    }
    weir_record_span(record, &offset, size);
    if (weir_record_is_read(record))
        copy_bytes(record, baker->spill, offset, file, 0, size);
}

/* Its hash is the one by which a pack knows it. */
static void root_fields(weir_record *record, weir_baked_root *root) {
    weir_page_usage *usage = &root->usage;
    WEIR_RECORD_FIELD(record, usage->bytes);
    WEIR_RECORD_FIELD(record, usage->device_bytes);
    WEIR_RECORD_FIELD(record, usage->groups);
    WEIR_RECORD_FIELD(record, usage->links);
    WEIR_RECORD_FIELD(record, usage->sections);
    offset_field(record, &root->offset);
    uint8_t bytes[PIECE_BYTES];
    weir_hash hash = {0};
    if (record->fields.to && read_spilled(record, root->offset, bytes, usage->bytes))
        hash = weir_part_hash(WEIR_FORM_GEOMETRY, bytes, usage->bytes);
    weir_field_hash(&record->fields, &hash);
    record->fields.failed |= usage->bytes > sizeof bytes;
    if (!weir_record_is_read(record) || record->fields.failed)
        return;
    bool found = record->old_pack ? weir_old_pack_read_root(record->old_pack, hash, bytes, usage->bytes)
                                  : read_spilled(record, root->offset, bytes, usage->bytes);
    if (!found || !weir_hash_equal(hash, weir_part_hash(WEIR_FORM_GEOMETRY, bytes, usage->bytes)))
        record->fields.failed = true;
    else if (record->old_pack)
        weir_record_check(record, spill_copy(record->baker, bytes, usage->bytes, &root->offset, record->error));
}

/* Meshes */

void weir_record_small_parts(weir_record *record, weir_baked_mesh *baked) {
    if (!WEIR_RECORD_LENGTH(record, &baked->small_parts))
        return;
    WEIR_EACH (weir_small_part, part, &baked->small_parts) {
        WEIR_RECORD_FIELD(record, part->vertices);
        WEIR_RECORD_FIELD(record, part->triangles);
        WEIR_RECORD_FIELD(record, part->region);
        weir_record_span(record, &part->offset, weir_small_part_bytes(part));
    }
}

void weir_record_mesh(weir_record *record, void *mesh) {
    weir_baked_mesh *baked = mesh;
    WEIR_RECORD_FIELD(record, baked->lattice);
    WEIR_RECORD_FIELD(record, baked->base_step);
    WEIR_RECORD_FIELD(record, baked->triangles);
    WEIR_RECORD_FIELD(record, baked->dropped);
    weir_record_small_parts(record, baked);
    WEIR_RECORD_FIELD(record, baked->border);
    root_fields(record, &baked->root);
    weir_record_page_list(record, &baked->pages);
}
