/* The reader, as chains of callbacks: each X_arrived takes over when a read of X finishes. A page takes one read
 * for the part of the index that lists it, unless that is cached, and one for its bytes. page_arrived then
 * decompresses it, checks its hash and, for a texture, runs its codec. */
#include "pack/reader.h"

#include <stdio.h>

/* The cache keeps this many parts of the index, and more only while all are being read. */
enum { CACHED_PARTS = 64 };

typedef struct weir_index_part {
    uint32_t number;
    uint64_t used;           /* by the reader's clock */
    weir_reader_op *waiting; /* set while it is being read */
    uint8_t bytes[WEIR_INDEX_PART * WEIR_EXTENT_BYTES];
} index_part;

void weir_reader_init(weir_reader *reader, const weir_bytes *bytes, weir_unpacker *unpacker,
                      _Atomic uint64_t *read_bytes) {
    *reader = (weir_reader){
        .bytes = *bytes, .unpacker = unpacker, .memory = {.heap = unpacker->heap}, .read_bytes = read_bytes};
    reader->limit = WEIR_OR(bytes->size, UINT64_MAX);
    reader->bytes.name = WEIR_OR(bytes->name, "pack");
    weir_lock_init(&reader->lock);
}

void weir_reader_destroy(weir_reader *reader) {
    for (uint32_t i = 0; i < reader->part_count; i++)
        weir_free(reader->memory.heap, reader->parts[i]);
    weir_scope_free(&reader->memory);
    weir_lock_destroy(&reader->lock);
    if (reader->bytes.close)
        reader->bytes.close(reader->bytes.user);
}

static weir_reader_op *op_of(const weir_read *read) {
    return (weir_reader_op *)((char *)read - offsetof(weir_reader_op, read));
}

static bool is_closing(const weir_read *read) {
    return op_of(read)->reader->closing;
}

static bool is_page_cancelled(const weir_read *read) {
    const weir_reader_op *op = op_of(read);
    return is_closing(read) || (op->cancelled && op->cancelled(op));
}

typedef void (*finisher)(weir_read *read, weir_status status);

static weir_read *prepare_read(weir_reader_op *op, uint64_t offset, size_t size, void *to, finisher finish) {
    weir_read *read = &op->read;
    read->offset = offset;
    read->size = size;
    read->to = to;
    read->finish = finish;
    read->cancelled = is_closing;
    read->hash = (weir_hash){0};
    read->error.message[0] = 0;
    read->error.available_bytes = 0;
    return read;
}

static void start_read(weir_read *read, weir_hash hash) {
    const weir_reader *reader = op_of(read)->reader;
    uint64_t limit = reader->limit;
    read->hash = hash;
    if (!read->size)
        read->finish(read, WEIR_OK);
    else if (read->offset > limit || read->size > limit - read->offset)
        read->finish(read, weir_error_short(&read->error, limit));
    else
        reader->bytes.read(reader->bytes.user, read);
}

/* Counts a good read, or gives a failed one a sentence if its source gave none. */
static weir_reader_op *end_read(weir_read *read, weir_status status) {
    weir_reader_op *op = op_of(read);
    weir_reader *reader = op->reader;
    if (status == WEIR_OK) {
        if (reader->read_bytes)
            *reader->read_bytes += read->size;
        uint64_t end = read->offset + read->size, seen = reader->reached;
        while (seen < end && !atomic_compare_exchange_weak(&reader->reached, &seen, end)) {
        }
    } else if (!read->error.message[0]) {
        uint64_t available = read->error.available_bytes;
        weir_error_set(&read->error, status, status == WEIR_TRUNCATED ? "truncated" : "a read failed");
        read->error.available_bytes = available;
    }
    return op;
}

/* Tells the source of bytes that have passed their hash. Returns `status`. */
static weir_status offer_to_cache(const weir_reader_op *op, weir_status status) {
    const weir_bytes *bytes = &op->reader->bytes;
    if (status == WEIR_OK && bytes->keep)
        bytes->keep(bytes->user, &op->read);
    return status;
}

static void end_op(weir_reader_op *op, weir_status status) {
    op->done(op, weir_error_name(&op->read.error, status, op->reader->bytes.name));
}

/* Puts the damaged part before the sentence. */
static weir_status blame(weir_reader_op *op, weir_status status, const char *part) {
    return status == WEIR_DAMAGED ? weir_error_name(&op->read.error, status, part) : status;
}

static weir_status blame_page(weir_reader_op *op, weir_status status) {
    if (status != WEIR_DAMAGED)
        return status;
    char part[64];
    snprintf(part, sizeof part, "%s page %u is damaged", weir_form_describe(op->form)->name, op->stored_page);
    return blame(op, status, part);
}

weir_status weir_reader_decode_geometry(weir_reader_op *op, weir_geometry_page *groups, void *device,
                                        uint32_t *device_bytes) {
    weir_error *error = &op->read.error;
    weir_status status =
        weir_unpack_geometry(op->reader->unpacker, op->raw, op->extent.raw, groups, device, device_bytes, error);
    return weir_error_name(error, blame_page(op, status), op->reader->bytes.name);
}

static void header_arrived(weir_read *read, weir_status status) {
    weir_reader_op *op = end_read(read, status);
    weir_reader *reader = op->reader;
    if (status == WEIR_OK)
        status = weir_header_read(read->to, read->size, &reader->header, &read->error);
    weir_free(reader->memory.heap, read->to);
    end_op(op, status);
}

void weir_reader_read_header(weir_reader *reader, weir_reader_op *op) {
    op->reader = reader;
    uint8_t *header = weir_resize(reader->memory.heap, NULL, 1, WEIR_HEADER_BYTES);
    uint64_t limit = reader->limit;
    if (header)
        start_read(prepare_read(op, 0, WEIR_MIN(limit, WEIR_HEADER_BYTES), header, header_arrived), (weir_hash){0});
    else
        end_op(op, WEIR_OUT_OF_MEMORY(&op->read.error));
}

static void last_byte_arrived(weir_read *read, weir_status status) {
    weir_reader_op *op = end_read(read, status);
    uint64_t size = status == WEIR_TRUNCATED ? WEIR_MIN(read->error.available_bytes, read->offset) : 0;
    if (status == WEIR_OK || status == WEIR_TRUNCATED)
        op->reader->limit = WEIR_OR(size, UINT64_MAX);
    end_op(op, status);
}

void weir_reader_measure(weir_reader *reader, weir_reader_op *op) {
    op->reader = reader;
    reader->bytes.read(reader->bytes.user,
                       prepare_read(op, reader->header.info.bytes - 1, 1, &op->last_byte, last_byte_arrived));
}

static weir_status unpack_catalog(weir_reader_op *op, uint8_t **raw) {
    weir_reader *reader = op->reader;
    weir_error *error = &op->read.error;
    *raw = WEIR_NEW(&reader->memory, uint8_t, reader->header.catalog.raw);
    if (!*raw)
        return WEIR_OUT_OF_MEMORY(error);
    weir_status status =
        weir_unpack(reader->unpacker, WEIR_SEED_CATALOG, &reader->header.catalog, op->read.to, *raw, error);
    return offer_to_cache(op, blame(op, status, "the catalog is damaged"));
}

static weir_status parse_catalog(weir_reader *reader, const uint8_t *raw, weir_error *error) {
    const weir_header *header = &reader->header;
    WEIR_TRY(weir_catalog_read(header, raw, header->catalog.raw, &reader->memory, &reader->catalog, error));
    reader->part_room = WEIR_MIN(weir_index_parts(header), WEIR_READER_PAGES);
    reader->parts = WEIR_NEW(&reader->memory, index_part *, reader->part_room);
    return reader->parts ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

static void catalog_arrived(weir_read *read, weir_status status) {
    weir_reader_op *op = end_read(read, status);
    uint8_t *raw = NULL;
    if (status == WEIR_OK)
        status = unpack_catalog(op, &raw);
    weir_free(op->reader->memory.heap, read->to);
    if (status == WEIR_OK)
        status = parse_catalog(op->reader, raw, &read->error);
    end_op(op, status);
}

void weir_reader_read_catalog(weir_reader *reader, weir_reader_op *op) {
    op->reader = reader;
    const weir_extent *extent = &reader->header.catalog;
    void *stored = weir_resize(reader->memory.heap, NULL, 1, extent->stored);
    if (stored)
        start_read(prepare_read(op, extent->offset, extent->stored, stored, catalog_arrived), extent->hash);
    else
        end_op(op, WEIR_OUT_OF_MEMORY(&op->read.error));
}

static weir_status unpack_page(weir_reader_op *op) {
    return weir_unpack(op->reader->unpacker, op->codec->hash_seed, &op->extent, op->read.to, op->raw,
                       &op->read.error);
}

static void end_decoding(weir_reader_op *op, weir_status status) {
    end_op(op, blame_page(op, status));
}

static void end_page(weir_reader_op *op, weir_status status) {
    if (status == WEIR_OK && !op->as_stored && op->form != WEIR_FORM_GEOMETRY)
        weir_reader_decode_texture(op, end_decoding);
    else
        end_decoding(op, status);
}

static void read_or_share(weir_reader_op *op);

static void page_arrived(weir_read *read, weir_status status) {
    weir_reader_op *op = end_read(read, status), *waiting = NULL;
    if (status == WEIR_OK)
        status = unpack_page(op);
    if (read->size)
        offer_to_cache(op, status);
    if (op->leads)
        waiting = weir_shared_reads_end(&op->reader->unpacker->shared_reads, op, status == WEIR_OK);
    end_page(op, status);
    for (weir_reader_op *next; waiting; waiting = next) {
        next = waiting->next;
        read_or_share(waiting);
    }
}

static void read_or_share(weir_reader_op *op) {
    weir_sharing sharing = op->may_share && (weir_tag_is_joint(op->codec->tag) || weir_reader_may_be_parent(op))
                               ? weir_shared_reads_join(&op->reader->unpacker->shared_reads, op)
                               : WEIR_MUST_READ;
    if (sharing == WEIR_COPIED)
        end_page(op, unpack_page(op));
    else if (sharing == WEIR_MUST_READ)
        start_read(&op->read, op->extent.hash);
}

static bool is_preview(const weir_reader_op *op) {
    return op->form == WEIR_FORM_GEOMETRY && op->page < op->reader->header.preview_pages;
}

static void read_extent(weir_reader_op *op) {
    const weir_extent *extent = &op->extent;
    const weir_reader *reader = op->reader;
    uint64_t base = is_preview(op) ? 0 : weir_body_start(&reader->header);
    uint64_t room = reader->header.info.bytes - base;
    op->codec = weir_page_codec_find(op->form, extent->codec_tag, extent->raw);
    weir_read *read = prepare_read(op, base + extent->offset, extent->stored,
                                   extent->stored == extent->raw ? op->raw : op->scratch, page_arrived);
    read->cancelled = is_page_cancelled;
    uint8_t listed = weir_page_tag(&reader->header, &reader->catalog, op->form, op->stored_page);
    if (!op->codec || weir_listed_tag(extent->codec_tag) != listed || extent->stored > extent->raw ||
        extent->offset > room || extent->stored > room - extent->offset)
        end_op(op, blame_page(op, WEIR_FAIL(&read->error, WEIR_DAMAGED, "its place or size is unsound")));
    else
        read_or_share(op);
}

static void look_up(const index_part *part, weir_reader_op *op) {
    weir_fields fields =
        weir_fields_read(part->bytes + op->position % WEIR_INDEX_PART * WEIR_EXTENT_BYTES, WEIR_EXTENT_BYTES);
    weir_page_extent_fields(&fields, &op->extent);
}

/* Carries on with every operation that waits for the part. */
static void part_arrived(weir_read *read, weir_status status) {
    weir_reader_op *first = end_read(read, status);
    weir_reader *reader = first->reader;
    index_part *part = first->part;
    if (status == WEIR_OK && !weir_hash_equal(reader->catalog.index[part->number].hash,
                                              weir_hash_bytes(WEIR_SEED_INDEX, part->bytes, read->size)))
        status = WEIR_FAIL(&read->error, WEIR_DAMAGED, "part %u of the index is damaged: its hash is wrong",
                           part->number);
    offer_to_cache(first, status);
    weir_lock_acquire(&reader->lock);
    weir_reader_op *waiting = part->waiting;
    part->waiting = NULL;
    for (weir_reader_op *op = waiting; op; op = op->next) {
        if (status == WEIR_OK)
            look_up(part, op);
        else if (op != first)
            op->read.error = read->error;
    }
    if (status != WEIR_OK)
        part->number = WEIR_NONE;
    weir_lock_release(&reader->lock);
    for (weir_reader_op *op = waiting, *next; op; op = next) {
        next = op->next;
        if (status == WEIR_OK)
            read_extent(op);
        else
            end_op(op, status);
    }
}

/* The cached part of that number, or one to read it into, or NULL when out of memory. */
static index_part *find_part(weir_reader *reader, uint32_t number) {
    index_part *oldest = NULL;
    for (uint32_t i = 0; i < reader->part_count; i++) {
        index_part *part = reader->parts[i];
        if (part->number == number)
            return part;
        if (!part->waiting && (!oldest || part->used < oldest->used))
            oldest = part;
    }
    if ((oldest && reader->part_count >= CACHED_PARTS) || reader->part_count == reader->part_room)
        return oldest;
    index_part *part = weir_alloc(reader->memory.heap, 1, sizeof *part);
    if (!part)
        return oldest;
    part->number = WEIR_NONE;
    return reader->parts[reader->part_count++] = part;
}

static uint32_t find_stored_page(const weir_reader *reader, const weir_reader_op *op) {
    if (op->as_stored || weir_page_tag(&reader->header, &reader->catalog, op->form, op->page) != WEIR_TAG_PREDICTED)
        return op->page;
    const weir_texture *texture = weir_texture_of_page(&reader->header, &reader->catalog, op->form, op->page);
    weir_tile tile = weir_pyramid_tile(&texture->pyramid, op->page - texture->first_page);
    return texture->first_page + weir_pyramid_page(&texture->pyramid, weir_texture_stored_tile(texture, tile));
}

void weir_reader_read_page(weir_reader *reader, weir_reader_op *op) {
    op->reader = reader;
    op->leads = NULL;
    op->stored_page = find_stored_page(reader, op);
    if (is_preview(op)) {
        op->extent = reader->header.preview[op->page];
        read_extent(op);
        return;
    }
    op->position = weir_page_position(&reader->catalog, op->form, op->stored_page);
    uint32_t number = op->position / WEIR_INDEX_PART;
    weir_lock_acquire(&reader->lock);
    index_part *part = op->part = find_part(reader, number);
    bool known = part && part->number == number; /* it is cached, or being read for another page */
    bool cached = known && !part->waiting;
    /* The thread that reads a part looks at its number without the lock. */
    if (part && !known)
        part->number = number;
    if (part)
        part->used = ++reader->clock;
    if (cached) {
        look_up(part, op);
    } else if (part) {
        op->next = part->waiting;
        part->waiting = op;
    }
    weir_lock_release(&reader->lock);
    if (!part) {
        end_op(op, WEIR_OUT_OF_MEMORY(&op->read.error));
    } else if (cached) {
        read_extent(op);
    } else if (!known) {
        uint32_t listed = WEIR_MIN(weir_listed_pages(&reader->header) - number * WEIR_INDEX_PART, WEIR_INDEX_PART);
        const weir_extent *extent = &reader->catalog.index[number];
        start_read(prepare_read(op, weir_body_start(&reader->header) + extent->offset,
                                (size_t)listed * WEIR_EXTENT_BYTES, part->bytes, part_arrived),
                   extent->hash);
    }
}
