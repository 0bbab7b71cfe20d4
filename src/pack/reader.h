/* Reads a pack through an asynchronous byte source: the header with the preview, the catalog, and then pages. Each
 * step calls back once, on whichever thread finished its last read. A failure's sentence names the pack. */
#ifndef WEIR_PACK_READER_H
#define WEIR_PACK_READER_H

#include "pack/unpack.h"

typedef struct weir_reader weir_reader;

/* One step in flight. The caller owns it, and fills the first fields. */
typedef struct weir_step {
    void (*done)(struct weir_step *step, weir_status status);
    void *user;
    /* For a page, with two buffers of weir_raw_page_bytes: */
    uint32_t format, page;
    uint8_t *raw, *scratch;

    weir_extent extent; /* the result: the page's size and hash */
    weir_read read;     /* its `error` describes a failure */
    weir_reader *reader;
    uint32_t position;
    struct weir_index_part *part;
    struct weir_step *next;
} weir_step;

struct weir_reader {
    weir_bytes bytes;
    weir_unpacker *unpacker;
    weir_scope memory;
    weir_header header;
    weir_catalog catalog;
    uint8_t *start; /* the header and the preview, as stored */
    _Atomic uint64_t *read_bytes;
    weir_lock lock; /* guards the index's cache */
    struct weir_index_part **parts;
    uint32_t part_count, part_room;
    uint64_t clock;
};

/* Takes over `bytes`. Adds the size of each read to the optional counter. */
void weir_reader_init(weir_reader *reader, const weir_bytes *bytes, weir_unpacker *unpacker,
                      _Atomic uint64_t *read_bytes);
/* No step may be in flight. */
void weir_reader_destroy(weir_reader *reader);

void weir_reader_read_header(weir_reader *reader, weir_step *step);
void weir_reader_read_catalog(weir_reader *reader, weir_step *step);
/* The preview's pages need only the header. At most WEIR_READER_PAGES may be in flight. */
void weir_reader_read_page(weir_reader *reader, weir_step *step);
enum { WEIR_READER_PAGES = 256 };

/* Words the failure of a page that was read well and then found unsound. */
weir_status weir_reader_blame_page(weir_step *step, weir_status status);

#endif
