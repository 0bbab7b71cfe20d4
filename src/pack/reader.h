/* Reads a pack through an asynchronous byte source: the header, the catalog, and then pages. Each operation calls
 * back once, on whichever thread finished its last read. A failure's sentence names the pack. */
#ifndef WEIR_PACK_READER_H
#define WEIR_PACK_READER_H

#include "base/parallel_for.h"
#include "pack/unpack.h"

typedef struct weir_reader weir_reader;

/* One operation in flight. The caller owns it, and fills the first group of fields. */
typedef struct weir_reader_op {
    void (*done)(struct weir_reader_op *op, weir_status status);
    void *user;
    /* For a page: */
    weir_form form;
    uint32_t page;
    /* Two buffers of weir_form_raw_bytes for weir_reader_page_form, aligned for words. `raw` gets a texture page in
     * that form, or a geometry page still coded, for weir_reader_decode_geometry. `scratch` holds the compressed
     * bytes meanwhile. */
    uint8_t *raw, *scratch;
    bool (*cancelled)(const struct weir_reader_op *op); /* optional */
    bool as_stored;    /* leave a texture page coded too, and the stored bytes at `read.to` */
    bool may_share;    /* the read of a joint page, or of a compact one that has children */
    bool keeps_texels; /* the buffers have room for RGBA8, so a compact page need not be made into blocks */
    bool only_checks;  /* a residual page's parent is not read, so its texels are wrong */

    /* Results: */
    weir_extent extent; /* the page's size and hash */
    const weir_page_codec_row *codec;
    weir_form decoded_form; /* of a texture's page that has been decoded */
    weir_read read;         /* its `error` describes a failure */
    uint8_t last_byte;      /* where weir_reader_measure reads to */

    /* The reader's: */
    weir_reader *reader;
    uint32_t stored_page; /* `page`, or the ancestor that predicts it */
    uint32_t position;    /* of that in the index */
    struct weir_index_part *part;
    weir_shared_read *leads;
    struct weir_reader_op *next; /* that waits for the same part, or shared read */
} weir_reader_op;

struct weir_reader {
    weir_bytes bytes;
    weir_unpacker *unpacker;
    weir_scope memory;
    weir_header header;
    weir_catalog catalog;
    /* Reads past this fail unasked. Only weir_reader_measure finds that a source has grown. */
    _Atomic uint64_t limit;
    _Atomic uint64_t reached; /* the end of the farthest good read */
    atomic_bool closing;      /* cancels every read */
    _Atomic uint64_t *read_bytes;
    weir_lock lock; /* guards the rest, an LRU cache of parts of the index */
    struct weir_index_part **parts;
    uint32_t part_count, part_room;
    uint64_t clock;
};

/* Takes over `bytes`. Adds the size of each read to the optional counter. */
void weir_reader_init(weir_reader *reader, const weir_bytes *bytes, weir_unpacker *unpacker,
                      _Atomic uint64_t *read_bytes);
/* No operation may be in flight. */
void weir_reader_destroy(weir_reader *reader);

void weir_reader_read_header(weir_reader *reader, weir_reader_op *op);
void weir_reader_read_catalog(weir_reader *reader, weir_reader_op *op);
/* The preview's pages need only the header. At most WEIR_READER_PAGES may be in flight. */
void weir_reader_read_page(weir_reader *reader, weir_reader_op *op);
enum { WEIR_READER_PAGES = 512 };

/* The form that a page of the pack's `form` decodes to. */
static inline weir_form weir_reader_page_form(const weir_reader *reader, weir_form form, uint32_t page) {
    return weir_decoded_form(form, weir_page_tag(&reader->header, &reader->catalog, form, page));
}

/* Reads the pack's last byte, after the header. Fails with WEIR_TRUNCATED if the source lacks it, and then `limit`
 * is what the source has, if it says. One may be in flight. */
void weir_reader_measure(weir_reader *reader, weir_reader_op *op);

/* Decodes a geometry page that was read well, as weir_geometry_decode does. A failure is the
 * operation's. */
weir_status weir_reader_decode_geometry(weir_reader_op *op, weir_geometry_page *groups, void *device,
                                        uint32_t *device_bytes);

/* texture_loads.c, for reader.c */

/* Whether the page that an operation reads may be needed by its children. */
bool weir_reader_may_be_parent(const weir_reader_op *op);
/* Decodes a texture's page that was read well, after reading its parent if need be, and then calls `end`. */
void weir_reader_decode_texture(weir_reader_op *op, void (*end)(weir_reader_op *op, weir_status status));

/* blocking.c */

/* Runs an operation to its end. It takes over the operation's `done` and `user`. */
weir_status weir_reader_await(weir_reader *reader, void (*start)(weir_reader *, weir_reader_op *),
                              weir_reader_op *op, weir_error *error);
/* After the header. Fails unless the source has the whole pack. */
weir_status weir_reader_check_length(weir_reader *reader, weir_error *error);
/* Reads the header and the catalog of a whole pack. Each page takes room in the file, so whatever the caller then
 * does for each is bounded by the file's size. */
weir_status weir_reader_open(weir_reader *reader, weir_error *error);

/* Told of a page that was read and, if geometry, decoded; or with the operation's error of one that was not. */
typedef weir_status (*weir_page_visitor)(void *user, const weir_reader_op *op, weir_status status, uint32_t thread,
                                         weir_error *error);

typedef struct weir_sweep {
    weir_parallel *parallel;
    bool as_stored;
    weir_page_visitor visit;
    void *user;
} weir_sweep;

/* Reads every page in the file's order, many at once, and advances the progress by their number. */
weir_status weir_reader_sweep(weir_reader *reader, const weir_sweep *sweep, weir_error *error);

#endif
