/* Takes packs apart with the library's reader, and puts them together with a writer of its own, which accepts any
 * content and makes every offset and hash right. */
#include "pack/loose.h"

#include "bake/merge/input.h"
#include "pack/player.h"

#include <zstd.h>

/* Offsets in the header, by docs/pack-format.md. */
enum { AT_BYTES = 16, AT_CATALOG = 152, AT_PREVIEW = 240, AT_HASH = 2032 };

enum { MAX_PIECES = 1024, MAX_PIECE_BYTES = 1 << 17, BRIEF_BYTES = 48 };

/* The flat form is a row of these, each followed by its `given` bytes. The rest of its `size` is zeros. */
typedef struct piece {
    uint32_t given, size;
    uint16_t seed; /* of its hash, which also says what it is */
    uint8_t compressed;
    int8_t skew[3]; /* deliberate errors in its extent's offset, stored size and raw size */
    /* Not stored: */
    uint8_t *bytes;
} piece;

static void piece_fields(weir_fields *fields, piece *entry) {
    WEIR_FIELD(fields, entry->given);
    WEIR_FIELD(fields, entry->size);
    WEIR_FIELD(fields, entry->seed);
    WEIR_FIELD(fields, entry->compressed);
    WEIR_FIELD(fields, entry->skew);
}

static weir_status keep_page(void *user, const weir_reader_op *op, weir_status status, uint32_t thread,
                             weir_error *error) {
    (void)thread;
    (void)error;
    assert_int_equal(status, WEIR_OK);
    loose_pack *pack = user;
    size_t size = op->extent.raw;
    pack->pages[op->form][op->page] = (blob){memcpy(keep(size, 1), op->raw, size), size};
    if (op->form != WEIR_FORM_GEOMETRY || op->page >= pack->header.preview_pages)
        pack->listed[pack->listed_count++] = (struct loose_place){op->form, op->page, op->codec->hash_seed};
    return WEIR_OK;
}

/* An allocator whose blocks last until the program ends. */
static void *keep_reallocating(void *user, void *memory, size_t old_bytes, size_t new_bytes) {
    (void)user;
    void *block = new_bytes ? keep(new_bytes, 1) : NULL;
    return block && memory ? memcpy(block, memory, WEIR_MIN(old_bytes, new_bytes)) : block;
}

loose_pack loose_parse(blob pack) {
    weir_heap heap = {0};
    weir_heap lasting = {.allocator.reallocate = keep_reallocating};
    weir_bytes bytes = bytes_of(pack);
    weir_unpacker unpacker;
    weir_reader reader;
    weir_error error;
    weir_unpacker_init(&unpacker, &heap);
    weir_reader_init(&reader, &bytes, &unpacker, NULL);
    assert_ok(weir_reader_open(&reader, &error));
    loose_pack loose = {.header = reader.header};
    size_t size = loose.header.catalog.raw;
    uint8_t *catalog = keep(size, 1);
    weir_catalog_write(&loose.header, &reader.catalog, catalog, size);
    assert_ok(
        weir_catalog_read(&loose.header, catalog, size, &(weir_scope){.heap = &lasting}, &loose.catalog, &error));
    for (int form = 0; form < WEIR_FORM_COUNT; form++)
        loose.pages[form] = keep(loose.header.form_pages[form], sizeof(blob));
    loose.listed = keep(weir_listed_pages(&loose.header), sizeof *loose.listed);
    weir_parallel *parallel = weir_parallel_create(&heap, 1, (weir_progress){0});
    assert_ok(weir_reader_sweep(&reader, &(weir_sweep){parallel, true, keep_page, &loose}, &error));
    weir_parallel_destroy(parallel);
    weir_reader_destroy(&reader);
    weir_unpacker_destroy(&unpacker);
    return loose;
}

static void write_piece(weir_fields *fields, uint32_t seed, blob content, size_t max_bytes) {
    piece entry = {.given = (uint32_t)WEIR_MIN(content.size, max_bytes),
                   .size = (uint32_t)content.size,
                   .seed = (uint16_t)seed,
                   .compressed = 1};
    while (entry.given && !content.bytes[entry.given - 1])
        entry.given--;
    piece_fields(fields, &entry);
    weir_field_bytes(fields, content.bytes, entry.given);
}

blob loose_flatten(loose_pack *pack, bool brief) {
    weir_header header = pack->header;
    /* Offsets in the file are set when it is sealed. */
    memset(header.preview, 0, sizeof header.preview);
    for (uint32_t page = 0; page < WEIR_MIN(header.preview_pages, WEIR_PREVIEW_PAGES); page++)
        header.preview[page].offset = WEIR_HEADER_BYTES;
    header.info.levels = (weir_levels){0};
    uint8_t start[WEIR_HEADER_BYTES];
    weir_header_write(&header, start);
    size_t size = weir_catalog_write(&header, &pack->catalog, NULL, 0);
    blob catalog = {keep(size, 1), size}, flat = {0};
    weir_catalog_write(&header, &pack->catalog, catalog.bytes, size);
    /* The first pass only measures. */
    for (int pass = 0; pass < 2; pass++) {
        flat.bytes = pass ? keep(flat.size, 1) : NULL;
        weir_fields fields = weir_fields_write(flat.bytes, flat.size);
        write_piece(&fields, WEIR_SEED_HEADER, (blob){start, sizeof start}, AT_HASH);
        for (uint32_t page = 0; page < WEIR_MIN(header.preview_pages, WEIR_PREVIEW_PAGES); page++)
            write_piece(&fields, WEIR_FORM_GEOMETRY, pack->pages[WEIR_FORM_GEOMETRY][page], SIZE_MAX);
        write_piece(&fields, WEIR_SEED_CATALOG, catalog, SIZE_MAX);
        for (uint32_t i = 0; i < pack->listed_count; i++) {
            uint32_t form = pack->listed[i].form;
            blob page = pack->pages[form][pack->listed[i].page];
            bool texels = form != WEIR_FORM_GEOMETRY && page.size == weir_form_describe(form)->page_bytes;
            write_piece(&fields, pack->listed[i].seed, page, brief && texels ? BRIEF_BYTES : SIZE_MAX);
        }
        flat.size = fields.at;
    }
    return flat;
}

typedef struct seal_state {
    weir_heap heap;
    weir_scope memory;
    piece pieces[MAX_PIECES];
    piece *catalog; /* the preview's pages are before it, and the others after */
    piece *end;
    size_t annotation_bytes;
} seal_state;

static uint8_t *allocate(weir_scope *memory, size_t size) {
    uint8_t *bytes = WEIR_NEW(memory, uint8_t, size);
    if (!bytes)
        abort();
    return bytes;
}

static uint8_t tag_of_seed(uint32_t seed) {
    for (int codec = 0; codec < WEIR_PAGE_CODEC_COUNT; codec++)
        if (weir_page_codec_describe(codec)->hash_seed == seed)
            return weir_page_codec_describe(codec)->tag;
    return 0;
}

/* Appends a piece's stored bytes. */
static weir_extent store(weir_fields *out, const piece *entry) {
    static ZSTD_CCtx *zstd;
    zstd = WEIR_OR(zstd, ZSTD_createCCtx());
    size_t at = out->at;
    size_t stored = 0;
    if (entry->compressed)
        stored = ZSTD_compressCCtx(zstd, out->to + at, entry->size, entry->bytes, entry->size, 1);
    if (!stored || stored >= entry->size) {
        stored = entry->size;
        memcpy(out->to + at, entry->bytes, stored);
    }
    out->at += stored;
    return (weir_extent){at + (uint64_t)entry->skew[0], (uint32_t)stored + (uint32_t)entry->skew[1],
                         entry->size + (uint32_t)entry->skew[2],
                         weir_hash_bytes(entry->seed, entry->bytes, entry->size), tag_of_seed(entry->seed)};
}

static void put_extent(uint8_t *to, weir_extent extent) {
    weir_fields fields = weir_fields_write(to, WEIR_EXTENT_BYTES);
    (extent.codec_tag ? weir_page_extent_fields : weir_extent_fields)(&fields, &extent);
}

static void hash_header(uint8_t *header) {
    weir_hash hash = weir_hash_bytes(WEIR_SEED_HEADER, header, AT_HASH);
    memcpy(header + AT_HASH, &hash, sizeof hash);
}

static const piece *piece_of(const seal_state *sealer, const weir_catalog *catalog, uint32_t form, uint32_t page) {
    uint32_t position = weir_page_position(catalog, form, page);
    return position < sealer->end - sealer->catalog - 1 ? sealer->catalog + 1 + position : NULL;
}

/* Only merging looks at the hashes of roots and tails, and only in a pack that opens. */
static void hash_records(seal_state *sealer, const weir_header *header) {
    weir_catalog catalog;
    blob stored = {sealer->catalog->bytes, sealer->catalog->size};
    uint8_t *copy = memcpy(allocate(&sealer->memory, stored.size), stored.bytes, stored.size);
    if (weir_catalog_read(header, copy, stored.size, &sealer->memory, &catalog, NULL) != WEIR_OK)
        return;
    static uint32_t decoded[WEIR_PAGE_SIDE * WEIR_PAGE_SIDE];
    static weir_heap heap;
    static weir_scratch scratch = {.heap = &heap};
    for (weir_mesh *mesh = catalog.meshes; mesh < catalog.meshes + weir_all_meshes(header); mesh++) {
        const piece *holder = piece_of(sealer, &catalog, WEIR_FORM_GEOMETRY, mesh->root_page);
        weir_geometry_page page;
        uint32_t used;
        if (holder && holder->size <= WEIR_GEOMETRY_RAW_BYTES &&
            weir_geometry_decode(holder->bytes, holder->size, &scratch, &page, decoded, &used, NULL) == WEIR_OK &&
            mesh->root_group + mesh->root_groups <= page.group_count) {
            const weir_group *first = &page.groups[mesh->root_group], *last = first + mesh->root_groups - 1;
            mesh->root_hash = weir_hash_bytes(WEIR_FORM_GEOMETRY, holder->bytes + first->first_byte,
                                              (size_t)last->first_byte + last->bytes - first->first_byte);
        }
    }
    for (weir_texture *texture = catalog.textures; texture < catalog.textures + header->info.textures; texture++) {
        uint32_t form = texture->info.format;
        const piece *holder = piece_of(sealer, &catalog, form, texture->tail_page);
        if (holder && holder->size == weir_form_describe(form)->page_bytes)
            texture->tail_hash =
                weir_hash_bytes(form, decoded, weir_tail_gather(texture, holder->bytes, (uint8_t *)decoded));
    }
    weir_catalog_write(header, &catalog, stored.bytes, stored.size);
}

/* What they take at the catalog's end, with the node and size of each list. 0 if it does not open. */
static size_t annotation_bytes(seal_state *sealer, const weir_header *header) {
    weir_catalog catalog;
    if (weir_catalog_read(header, sealer->catalog->bytes, sealer->catalog->size, &sealer->memory, &catalog, NULL) !=
        WEIR_OK)
        return 0;
    size_t bytes = 0;
    for (const weir_node *node = catalog.nodes; node < catalog.nodes + header->info.nodes; node++)
        bytes += node->annotation_bytes ? 2 * sizeof(uint32_t) + node->annotation_bytes : 0;
    return bytes;
}

/* The extents of the index's parts end the catalog, but for its annotations. */
static void store_body(const seal_state *sealer, weir_fields *body) {
    size_t count = (size_t)(sealer->end - sealer->catalog) - 1;
    size_t parts = weir_divide_up(count, WEIR_INDEX_PART);
    for (size_t part = 0; part < parts; part++) {
        uint32_t listed = (uint32_t)WEIR_MIN(count - part * WEIR_INDEX_PART, WEIR_INDEX_PART);
        uint32_t size = listed * WEIR_EXTENT_BYTES;
        size_t at = body->at;
        size_t from_end = (parts - part) * WEIR_EXTENT_BYTES + sealer->annotation_bytes;
        body->at += size;
        for (size_t i = 0; i < listed; i++)
            put_extent(body->to + at + i * WEIR_EXTENT_BYTES,
                       store(body, sealer->catalog + 1 + part * WEIR_INDEX_PART + i));
        if (from_end <= sealer->catalog->size)
            put_extent(
                sealer->catalog->bytes + sealer->catalog->size - from_end,
                (weir_extent){at, size, size, .hash = weir_hash_bytes(WEIR_SEED_INDEX, body->to + at, size)});
    }
}

/* Returns the most bytes that they can take when stored. */
static size_t read_pieces(seal_state *sealer, weir_fields fields) {
    size_t total = 0;
    for (sealer->end = sealer->pieces;
         sealer->end < sealer->pieces + MAX_PIECES && fields.at < fields.size && !fields.failed; sealer->end++) {
        piece *entry = sealer->end;
        piece_fields(&fields, entry);
        entry->size = entry == sealer->pieces ? WEIR_HEADER_BYTES : entry->size % MAX_PIECE_BYTES;
        entry->bytes = allocate(&sealer->memory, entry->size);
        weir_field_bytes(&fields, entry->bytes,
                         WEIR_MIN(WEIR_MIN(entry->given, entry->size), fields.size - fields.at));
        total += entry->size + WEIR_EXTENT_BYTES;
        if (entry > sealer->pieces && entry->seed == WEIR_SEED_CATALOG && !sealer->catalog)
            sealer->catalog = entry;
    }
    return total;
}

static blob seal(const uint8_t *flat, size_t size, bool records) {
    seal_state sealer = {.memory.heap = &sealer.heap};
    size_t room = read_pieces(&sealer, weir_fields_read(flat, size));
    weir_fields out = weir_fields_write(calloc(room + 1, 1), room);
    if (!out.to)
        abort();
    if (sealer.catalog) {
        weir_fields body = weir_fields_write(allocate(&sealer.memory, room), room);
        weir_field_bytes(&out, sealer.pieces[0].bytes, WEIR_HEADER_BYTES);
        hash_header(out.to);
        weir_header header;
        if (weir_header_read(out.to, WEIR_HEADER_BYTES, &header, NULL) == WEIR_OK &&
            weir_listed_pages(&header) < MAX_PIECES) {
            sealer.annotation_bytes = annotation_bytes(&sealer, &header);
            if (records)
                hash_records(&sealer, &header);
        }
        store_body(&sealer, &body);
        for (ptrdiff_t page = 0; page < WEIR_MIN(sealer.catalog - sealer.pieces - 1, WEIR_PREVIEW_PAGES); page++)
            put_extent(out.to + AT_PREVIEW + page * WEIR_EXTENT_BYTES, store(&out, &sealer.pieces[1 + page]));
        put_extent(out.to + AT_CATALOG, store(&out, sealer.catalog));
        weir_field_bytes(&out, body.to, body.at);
        memcpy(out.to + AT_BYTES, &(uint64_t){out.at}, sizeof(uint64_t));
        hash_header(out.to);
    }
    weir_scope_free(&sealer.memory);
    return (blob){out.to, WEIR_MAX(out.at, 1)};
}

blob loose_seal(const uint8_t *flat, size_t size) {
    return seal(flat, size, true);
}

blob loose_build(loose_pack *pack) {
    blob flat = loose_flatten(pack, false);
    blob sealed = seal(flat.bytes, flat.size, !pack->keep_record_hashes);
    uint8_t *kept = memcpy(keep(sealed.size, 1), sealed.bytes, sealed.size);
    free(sealed.bytes);
    return (blob){kept, sealed.size};
}

blob loose_piece(blob flat, uint32_t number) {
    size_t starts[MAX_PIECES + 1] = {0}, count = 0;
    for (weir_fields fields = weir_fields_read(flat.bytes, flat.size); count < MAX_PIECES;) {
        piece entry = {0};
        piece_fields(&fields, &entry);
        if (!weir_fields_skip(&fields, entry.given))
            break;
        starts[++count] = fields.at;
    }
    return count ? (blob){flat.bytes + starts[number % count], starts[number % count + 1] - starts[number % count]}
                 : flat;
}
