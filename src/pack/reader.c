#include "pack/reader.h"

#include <stdio.h>

/* The cache keeps this many parts of the index, and more only while all are being read. */
enum { CACHED_PARTS = 64 };

typedef struct weir_index_part {
    uint32_t number;
    uint64_t used;
    weir_step *waiting; /* set while it is being read */
    uint8_t bytes[WEIR_INDEX_PART * WEIR_EXTENT_BYTES];
} index_part;

void weir_reader_init(weir_reader *reader, const weir_bytes *bytes, weir_unpacker *unpacker,
                      _Atomic uint64_t *read_bytes) {
    *reader = (weir_reader){
        .bytes = *bytes, .unpacker = unpacker, .memory = {.heap = unpacker->heap}, .read_bytes = read_bytes};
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

static void start_read(weir_step *step, uint64_t offset, size_t size, void *to,
                       void (*finish)(weir_read *, weir_status)) {
    weir_reader *reader = step->reader;
    step->read.offset = offset;
    step->read.size = size;
    step->read.to = to;
    step->read.finish = finish;
    step->read.error.message[0] = 0;
    if (size)
        reader->bytes.read(reader->bytes.user, &step->read);
    else
        finish(&step->read, WEIR_OK);
}

static weir_step *end_read(weir_read *read, weir_status status) {
    weir_step *step = (weir_step *)((char *)read - offsetof(weir_step, read));
    if (status == WEIR_OK && step->reader->read_bytes)
        *step->reader->read_bytes += read->size;
    else if (status != WEIR_OK && !read->error.message[0])
        weir_error_set(&read->error, status, "a read failed");
    return step;
}

static void end_step(weir_step *step, weir_status status) {
    step->done(step, weir_error_name(&step->read.error, status, step->reader->bytes.name));
}

static weir_status blame(weir_step *step, weir_status status, const char *part) {
    return status == WEIR_DAMAGED ? weir_error_name(&step->read.error, status, part) : status;
}

static weir_status blame_page(weir_step *step, weir_status status) {
    if (status != WEIR_DAMAGED)
        return status;
    char part[64];
    snprintf(part, sizeof part, "%s page %u is damaged", weir_format_name(step->format), step->page);
    return blame(step, status, part);
}

weir_status weir_reader_blame_page(weir_step *step, weir_status status) {
    return weir_error_name(&step->read.error, blame_page(step, status), step->reader->bytes.name);
}

static void read_ends_step(weir_read *read, weir_status status) {
    end_step(end_read(read, status), status);
}

static void header_arrived(weir_read *read, weir_status status) {
    weir_step *step = end_read(read, status);
    weir_reader *reader = step->reader;
    if (status == WEIR_OK)
        status = weir_header_read(read->to, read->size, &reader->header, &read->error);
    if (status == WEIR_OK && !(reader->start = WEIR_NEW(&reader->memory, uint8_t, reader->header.catalog.offset)))
        status = WEIR_OUT_OF_MEMORY(&read->error);
    if (status != WEIR_OK)
        end_step(step, status);
    else
        start_read(step, WEIR_HEADER_BYTES, reader->header.catalog.offset - WEIR_HEADER_BYTES,
                   reader->start + WEIR_HEADER_BYTES, read_ends_step);
}

void weir_reader_read_header(weir_reader *reader, weir_step *step) {
    step->reader = reader;
    uint8_t *header = WEIR_NEW(&reader->memory, uint8_t, WEIR_HEADER_BYTES);
    if (header)
        start_read(step, 0, WEIR_MIN(WEIR_OR(reader->bytes.size, UINT64_MAX), WEIR_HEADER_BYTES), header,
                   header_arrived);
    else
        end_step(step, WEIR_OUT_OF_MEMORY(&step->read.error));
}

static void catalog_arrived(weir_read *read, weir_status status) {
    weir_step *step = end_read(read, status);
    weir_reader *reader = step->reader;
    const weir_header *header = &reader->header;
    uint8_t *raw = status == WEIR_OK ? WEIR_NEW(&reader->memory, uint8_t, header->catalog.raw) : NULL;
    if (status == WEIR_OK)
        status =
            raw ? weir_unpack(reader->unpacker, WEIR_KIND_CATALOG, &header->catalog, read->to, raw, &read->error)
                : WEIR_OUT_OF_MEMORY(&read->error);
    status = blame(step, status, "the catalog is damaged");
    weir_free(reader->memory.heap, read->to);
    if (status == WEIR_OK)
        status =
            weir_catalog_read(header, raw, header->catalog.raw, &reader->memory, &reader->catalog, &read->error);
    reader->part_room = WEIR_MIN(weir_index_parts(header), WEIR_READER_PAGES);
    if (status == WEIR_OK && !(reader->parts = WEIR_NEW(&reader->memory, index_part *, reader->part_room)))
        status = WEIR_OUT_OF_MEMORY(&read->error);
    end_step(step, status);
}

void weir_reader_read_catalog(weir_reader *reader, weir_step *step) {
    step->reader = reader;
    const weir_extent *extent = &reader->header.catalog;
    void *stored = weir_resize(reader->memory.heap, NULL, 1, extent->stored);
    if (stored)
        start_read(step, extent->offset, extent->stored, stored, catalog_arrived);
    else
        end_step(step, WEIR_OUT_OF_MEMORY(&step->read.error));
}

static void unpack_page(weir_step *step, const void *stored) {
    end_step(step, blame_page(step, weir_unpack(step->reader->unpacker, step->format, &step->extent, stored,
                                                step->raw, &step->read.error)));
}

static void page_arrived(weir_read *read, weir_status status) {
    weir_step *step = end_read(read, status);
    if (status == WEIR_OK)
        unpack_page(step, read->to);
    else
        end_step(step, status);
}

static void read_extent(weir_step *step) {
    const weir_extent *extent = &step->extent;
    const weir_header *header = &step->reader->header;
    uint32_t most = weir_raw_page_bytes(step->format);
    if (extent->raw > most || (step->format != WEIR_FORMAT_GEOMETRY && extent->raw != most) ||
        extent->stored > extent->raw || extent->offset > header->info.bytes)
        end_step(step,
                 blame_page(step, WEIR_FAIL(&step->read.error, WEIR_DAMAGED, "its place or size is unsound")));
    else if (step->format == WEIR_FORMAT_GEOMETRY && step->page < header->preview_pages)
        unpack_page(step, step->reader->start + extent->offset);
    else
        start_read(step, weir_body_start(header) + extent->offset, extent->stored,
                   extent->stored == extent->raw ? step->raw : step->scratch, page_arrived);
}

static void look_up(const index_part *part, weir_step *step) {
    weir_fields fields =
        weir_fields_read(part->bytes + step->position % WEIR_INDEX_PART * WEIR_EXTENT_BYTES, WEIR_EXTENT_BYTES);
    weir_extent_fields(&fields, &step->extent);
}

static void part_arrived(weir_read *read, weir_status status) {
    weir_step *first = end_read(read, status);
    weir_reader *reader = first->reader;
    index_part *part = first->part;
    if (status == WEIR_OK && !weir_hash_equal(reader->catalog.index[part->number].hash,
                                              weir_hash_bytes(WEIR_KIND_INDEX, part->bytes, read->size)))
        status = WEIR_FAIL(&read->error, WEIR_DAMAGED, "part %u of the index is damaged: its hash is wrong",
                           part->number);
    weir_lock_take(&reader->lock);
    weir_step *waiting = part->waiting;
    part->waiting = NULL;
    for (weir_step *step = waiting; step; step = step->next) {
        if (status == WEIR_OK)
            look_up(part, step);
        else if (step != first)
            step->read.error = read->error;
    }
    if (status != WEIR_OK)
        part->number = WEIR_NONE;
    weir_lock_give(&reader->lock);
    for (weir_step *step = waiting, *next; step; step = next) {
        next = step->next;
        if (status == WEIR_OK)
            read_extent(step);
        else
            end_step(step, status);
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

static uint32_t position_of(const weir_catalog *catalog, uint32_t format, uint32_t page) {
    uint32_t low = 0;
    for (uint32_t high = catalog->run_count; high - low > 1;) {
        uint32_t middle = (low + high) / 2;
        const weir_run *run = &catalog->runs[middle];
        *(run->format < format || (run->format == format && run->first_page <= page) ? &low : &high) = middle;
    }
    return catalog->runs[low].position + page - catalog->runs[low].first_page;
}

void weir_reader_read_page(weir_reader *reader, weir_step *step) {
    step->reader = reader;
    if (step->format == WEIR_FORMAT_GEOMETRY && step->page < reader->header.preview_pages) {
        step->extent = reader->header.preview[step->page];
        read_extent(step);
        return;
    }
    step->position = position_of(&reader->catalog, step->format, step->page);
    uint32_t number = step->position / WEIR_INDEX_PART;
    weir_lock_take(&reader->lock);
    index_part *part = step->part = find_part(reader, number);
    bool known = part && part->number == number, cached = known && !part->waiting;
    if (part) {
        part->number = number;
        part->used = ++reader->clock;
    }
    if (cached) {
        look_up(part, step);
    } else if (part) {
        step->next = part->waiting;
        part->waiting = step;
    }
    weir_lock_give(&reader->lock);
    if (!part) {
        end_step(step, WEIR_OUT_OF_MEMORY(&step->read.error));
    } else if (cached) {
        read_extent(step);
    } else if (!known) {
        uint32_t listed = WEIR_MIN(weir_listed_pages(&reader->header) - number * WEIR_INDEX_PART, WEIR_INDEX_PART);
        start_read(step, weir_body_start(&reader->header) + reader->catalog.index[number].offset,
                   (size_t)listed * WEIR_EXTENT_BYTES, part->bytes, part_arrived);
    }
}
