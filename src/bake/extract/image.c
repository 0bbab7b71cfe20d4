/* Each row of pages is a band, which one thread decodes, differences and deflates. That is a strip of a TIFF with a
 * predictor, and also a part of a PNG's one zlib stream with the Sub filter. */
#include "bake/extract/extract.h"

#define ZLIB_CONST
#include <zlib.h>

typedef struct band {
    uint8_t *rows, *deflated, *buffers;
    size_t size, deflated_size;
    uLong checksum;
} band;

typedef struct writing {
    extraction *x;
    const weir_texture *texture;
    extract_stream stream;
    weir_scope memory;
    bool tiff, big;
    size_t channels, row_bytes, deflated_room;
    uint32_t band_count, first_band;
    band *bands;      /* those being made at once */
    uint64_t *strips; /* where each starts, and where the last ends */
    uLong checksum;
} writing;

/* BC5 has no Z. */
static void restore_z(uint8_t *texels) {
    for (uint8_t *texel = texels; texel < texels + EXTRACT_PAGE_BYTES; texel += 4) {
        float x = (float)texel[0] - 127.5f, y = (float)texel[1] - 127.5f, square = 127.5f * 127.5f - x * x - y * y;
        texel[2] = (uint8_t)(int)(128 + sqrtf(WEIR_MAX(square, 0)));
    }
}

/* Gives the first texel of the content of a page of the finest level, which in a small texture is in its tail. */
static weir_status read_texels(writing *w, const band *own, weir_tile tile, const uint8_t **texels,
                               weir_error *error) {
    const weir_texture *texture = w->texture;
    bool paged = texture->pyramid.paged_levels;
    weir_step step = {.format = texture->info.format,
                      .page = paged ? texture->first_page + weir_pyramid_page(&texture->pyramid, tile)
                                    : texture->tail_page,
                      .raw = own->buffers,
                      .scratch = own->buffers + EXTRACT_PAGE_BYTES};
    WEIR_TRY(extract_read_page(w->x, &step, error));
    uint8_t *page = step.raw;
    if (step.format != WEIR_FORMAT_RGBA8) {
        page = step.scratch;
        WEIR_TRY(weir_codec_decode(&(weir_codec_desc){.format = weir_block_format_of(step.format),
                                                      .width = WEIR_PAGE_SIDE,
                                                      .height = WEIR_PAGE_SIDE},
                                   step.raw, page, error));
    }
    if (step.format == WEIR_FORMAT_BC5)
        restore_z(page);
    size_t x = WEIR_PAGE_BORDER + (paged ? 0 : 4 * texture->tail_blocks[0][0]),
           y = WEIR_PAGE_BORDER + (paged ? 0 : 4 * texture->tail_blocks[0][1]);
    *texels = page + (y * WEIR_PAGE_SIDE + x) * 4;
    return WEIR_OK;
}

/* Writes each texel less the one to its left. A fourth byte spills where there are three channels. */
static void difference(const uint8_t *texels, size_t count, size_t channels, uint32_t *left, uint8_t *to) {
    const uint32_t high = 0x80808080u;
    uint32_t before = *left;
    for (size_t i = 0; i < count; i++) {
        uint32_t own, step;
        memcpy(&own, texels + 4 * i, 4);
        step = ((own | high) - (before & ~high)) ^ ((own ^ ~before) & high);
        if (i + 1 < count)
            memcpy(to + i * channels, &step, 4);
        else
            memcpy(to + i * channels, &step, channels);
        before = own;
    }
    *left = before;
}

static weir_status make_band(void *context, size_t index, uint32_t thread, weir_error *error) {
    enum { SUB_FILTER = 1 };
    (void)thread;
    writing *w = context;
    const weir_texture_info *info = &w->texture->info;
    band *own = &w->bands[index];
    uint32_t number = w->first_band + (uint32_t)index, left[WEIR_PAGE_CONTENT] = {0};
    size_t rows = WEIR_MIN(info->height - number * WEIR_PAGE_CONTENT, WEIR_PAGE_CONTENT);
    for (size_t y = 0; y < rows; y++)
        own->rows[y * w->row_bytes] = SUB_FILTER;
    for (uint32_t x = 0; x < info->width; x += WEIR_PAGE_CONTENT) {
        const uint8_t *texels;
        WEIR_TRY(read_texels(w, own, (weir_tile){0, x / WEIR_PAGE_CONTENT, number}, &texels, error));
        for (size_t y = 0; y < rows; y++)
            difference(texels + y * WEIR_PAGE_SIDE * 4, WEIR_MIN(info->width - x, WEIR_PAGE_CONTENT), w->channels,
                       &left[y], own->rows + y * w->row_bytes + !w->tiff + x * w->channels);
    }
    own->size = rows * w->row_bytes;
    z_stream z = {.next_in = own->rows,
                  .avail_in = (uInt)own->size,
                  .next_out = own->deflated,
                  .avail_out = (uInt)w->deflated_room};
    if (deflateInit2(&z, 1, Z_DEFLATED, w->tiff ? MAX_WBITS : -MAX_WBITS, MAX_MEM_LEVEL, Z_RLE) != Z_OK)
        return WEIR_OUT_OF_MEMORY(error);
    deflate(&z, w->tiff || number + 1 == w->band_count ? Z_FINISH : Z_SYNC_FLUSH);
    assert(z.avail_out);
    own->deflated_size = z.total_out;
    deflateEnd(&z);
    own->checksum = w->tiff ? 0 : adler32(1, own->rows, (uInt)own->size);
    return WEIR_OK;
}

static weir_status add_chunk(writing *w, const char type[4], const void *bytes, size_t size, weir_error *error) {
    uint32_t head[2] = {__builtin_bswap32((uint32_t)size)};
    memcpy(&head[1], type, 4);
    uint32_t crc = __builtin_bswap32((uint32_t)crc32(crc32(0, (const Bytef *)type, 4), bytes, (uInt)size));
    WEIR_TRY(extract_append(&w->stream, head, sizeof head, error));
    WEIR_TRY(extract_append(&w->stream, bytes, size, error));
    return extract_append(&w->stream, &crc, sizeof crc, error);
}

static weir_status begin_png(writing *w, weir_error *error) {
    enum { RGB = 2, RGBA = 6 };
    const weir_texture_info *info = &w->texture->info;
    uint32_t header[4] = {__builtin_bswap32(info->width), __builtin_bswap32(info->height),
                          8 | (w->channels == 4 ? RGBA : RGB) << 8};
    WEIR_TRY(extract_append(&w->stream, "\x89PNG\r\n\x1a\n", 8, error));
    WEIR_TRY(add_chunk(w, "IHDR", header, 13, error));
    return add_chunk(w, "IDAT", "\x78\x01", 2, error);
}

static weir_status end_png(writing *w, weir_error *error) {
    WEIR_TRY(add_chunk(w, "IDAT", &(uint32_t){__builtin_bswap32((uint32_t)w->checksum)}, 4, error));
    return add_chunk(w, "IEND", "", 0, error);
}

enum { TIFF_HEADER_BYTES = 16 };

/* The strips' offsets and sizes, the directory, and last the header that points to it. */
static weir_status end_tiff(writing *w, weir_error *error) {
    enum { SHORT = 3, LONG = 4, LONG8 = 16, DIRECTORY_BYTES = 512 };
    size_t word = w->big ? 8 : 4, count = w->band_count, size = 2 * count * word + DIRECTORY_BYTES;
    uint8_t *bytes = WEIR_NEW(&w->memory, uint8_t, size);
    if (!bytes)
        return WEIR_OUT_OF_MEMORY(error);
    weir_fields fields = weir_fields_write(bytes, size);
    weir_fields_skip(&fields, w->stream.size % 2);
    uint64_t lists[2], depths = 0x0008000800080008u >> (4 - w->channels) * 16;
    for (int list = 0; list < 2; list++) {
        uint64_t start = w->stream.size + fields.at, value = 0;
        for (size_t i = 0; i < count; i++) {
            value = list ? w->strips[i + 1] - w->strips[i] : w->strips[i];
            weir_field_bytes(&fields, &value, word);
        }
        lists[list] = count == 1 ? value : start;
    }
    uint64_t depths_at = w->stream.size + fields.at;
    WEIR_FIELD(&fields, depths);
    const weir_texture_info *info = &w->texture->info;
    struct {
        uint16_t tag, type;
        uint64_t count, value;
    } entries[] = {{256, LONG, 1, info->width},
                   {257, LONG, 1, info->height},
                   {258, SHORT, w->channels, w->big ? depths : depths_at},
                   {259, SHORT, 1, 8}, /* deflated */
                   {262, SHORT, 1, 2}, /* RGB */
                   {273, w->big ? LONG8 : LONG, count, lists[0]},
                   {277, SHORT, 1, w->channels},
                   {278, LONG, 1, WEIR_PAGE_CONTENT}, /* rows a strip */
                   {279, w->big ? LONG8 : LONG, count, lists[1]},
                   {317, SHORT, 1, 2},  /* differenced */
                   {338, SHORT, 1, 2}}; /* with alpha that is not premultiplied */
    uint64_t directory = w->stream.size + fields.at, used = WEIR_COUNT(entries) - (w->channels == 3);
    weir_field_bytes(&fields, &used, w->big ? 8 : 2);
    for (size_t i = 0; i < used; i++) {
        WEIR_FIELD(&fields, entries[i].tag);
        WEIR_FIELD(&fields, entries[i].type);
        weir_field_bytes(&fields, &entries[i].count, word);
        weir_field_bytes(&fields, &entries[i].value, word);
    }
    WEIR_TRY(extract_append(&w->stream, bytes, fields.at + word, error));
    uint64_t header[2] = {w->big ? 0x8002b4949u : 0x2a4949u | directory << 32, w->big ? directory : 0};
    w->stream.size = 0;
    return extract_append(&w->stream, header, sizeof header, error);
}

static weir_status write_image(writing *w, weir_error *error) {
    size_t at_once = WEIR_MIN(weir_team_size(w->x->team), w->band_count),
           band_bytes = w->row_bytes * WEIR_MIN(w->texture->info.height, WEIR_PAGE_CONTENT);
    w->deflated_room = band_bytes + band_bytes / 8 + 1024;
    w->big = (uint64_t)w->deflated_room * w->band_count > UINT32_MAX;
    w->bands = WEIR_NEW(&w->memory, band, at_once);
    w->strips = WEIR_NEW(&w->memory, uint64_t, w->band_count + 1);
    for (size_t i = 0; w->bands && i < at_once; i++)
        w->bands[i] = (band){.rows = WEIR_NEW(&w->memory, uint8_t, band_bytes),
                             .deflated = WEIR_NEW(&w->memory, uint8_t, w->deflated_room),
                             .buffers = WEIR_NEW(&w->memory, uint8_t, 2 * EXTRACT_PAGE_BYTES)};
    if (w->memory.failed)
        return WEIR_OUT_OF_MEMORY(error);
    if (w->tiff)
        w->strips[0] = w->stream.size = TIFF_HEADER_BYTES;
    else
        WEIR_TRY(begin_png(w, error));
    for (; w->first_band < w->band_count; w->first_band += (uint32_t)at_once) {
        size_t count = WEIR_MIN(at_once, w->band_count - w->first_band);
        WEIR_TRY(weir_team_run(w->x->team, 0, count, make_band, w, error));
        for (size_t i = 0; i < count; i++) {
            const band *own = &w->bands[i];
            WEIR_TRY(w->tiff ? extract_append(&w->stream, own->deflated, own->deflated_size, error)
                             : add_chunk(w, "IDAT", own->deflated, own->deflated_size, error));
            w->checksum = adler32_combine(w->checksum, own->checksum, (z_off_t)own->size);
            w->strips[w->first_band + i + 1] = w->stream.size;
        }
    }
    return w->tiff ? end_tiff(w, error) : end_png(w, error);
}

weir_status extract_image(extraction *x, const weir_texture *texture, extract_file *file, weir_error *error) {
    const weir_texture_info *info = &texture->info;
    writing w = {x, texture, .memory = {.heap = &x->heap}, .tiff = file->tiff, .checksum = 1};
    w.channels = info->meaning == WEIR_MEANING_COLOR ? 4 : 3;
    w.row_bytes = info->width * w.channels + !w.tiff;
    w.band_count = weir_level_pages(info->height, 0);
    WEIR_TRY(extract_open(file, &w.stream, error));
    weir_status status = write_image(&w, error);
    weir_scope_free(&w.memory);
    return extract_close(x, &w.stream, status, error);
}
