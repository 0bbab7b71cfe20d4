/* Reads a UDIM set as one image, with a decoder open for each tile of the current row. Smaller tiles are stretched
 * to the size of the largest by nearest-neighbour sampling, and missing ones are black. */
#include "bake/image/udim.h"

#include "bake/image/pixel_convert.h"
#include "bake/image/reader.h"
#include "base/sort.h"

#include <stdio.h>

bool weir_udim_find(const char *pattern, uint32_t index, char tile[WEIR_PATH_MAX]) {
    static const char token[] = "<UDIM>";
    const char *at = strstr(pattern, token);
    if (!at || strchr(at, '/'))
        return false;
    int length = snprintf(tile, WEIR_PATH_MAX, "%.*s%u%s", (int)(at - pattern), pattern, 1001 + index,
                          at + sizeof token - 1);
    /* A path is the same file as itself only if it exists. */
    return length < WEIR_PATH_MAX && weir_path_same_file(tile, tile);
}

const char *weir_udim_first(const char *path, char tile[WEIR_PATH_MAX]) {
    for (uint32_t index = 0; index < WEIR_UDIM_TILES && strchr(path, '<'); index++)
        if (weir_udim_find(path, index, tile))
            return tile;
    return path;
}

typedef struct udim_tile {
    weir_decoder decoder;
    char path[WEIR_PATH_MAX];
    /* For a tile that is stretched: */
    uint32_t *row; /* the last that was read */
    uint32_t rows_read;
} udim_tile;

typedef struct udim_set {
    bool present[WEIR_UDIM_TILES];
    uint32_t tile_width, tile_height; /* the largest of any tile */
    udim_tile tiles[WEIR_UDIM_COLUMNS];
} udim_set;

static uint32_t tile_index(const weir_decoder *decoder, uint32_t column, uint32_t row) {
    return (decoder->facts.tiles[1] - 1 - row) * WEIR_UDIM_COLUMNS + column;
}

bool weir_udim_has(const weir_decoder *decoder, uint32_t column, uint32_t row) {
    return ((const udim_set *)decoder->state)->present[tile_index(decoder, column, row)];
}

static weir_status open_tile(const weir_decoder *decoder, udim_tile *tile, weir_error *error) {
    weir_read_options reading = decoder->reading;
    reading.image.path = tile->path;
    reading.flip_green = false; /* the set's own decoder does that */
    weir_decoder_close(&tile->decoder);
    tile->row = NULL;
    tile->rows_read = 0;
    return weir_error_name(error, weir_decoder_open(&reading, &tile->decoder, error), tile->path);
}

static weir_status open_set(weir_decoder *decoder, weir_error *error) {
    udim_set *set = decoder->state = WEIR_NEW(&decoder->memory, udim_set, 1);
    if (!set)
        return WEIR_OUT_OF_MEMORY(error);
    weir_image_facts *facts = &decoder->facts;
    const weir_image_facts *tile_facts = &set->tiles[0].decoder.facts;
    uint32_t count = 0;
    for (uint32_t index = 0; index < WEIR_UDIM_TILES; index++) {
        set->present[index] = weir_udim_find(decoder->reading.image.path, index, set->tiles[0].path);
        if (!set->present[index])
            continue;
        WEIR_TRY(open_tile(decoder, &set->tiles[0], error));
        /* Tiles of different depths meet at 8 bits. */
        if (!count++)
            facts->samples =
                (weir_deep_samples){.bits = tile_facts->samples.bits, .type = tile_facts->samples.type};
        else if (facts->samples.bits != tile_facts->samples.bits || facts->samples.type != tile_facts->samples.type)
            facts->samples.bits = 0;
        facts->grey = tile_facts->grey && (facts->grey || count == 1);
        set->tile_width = WEIR_MAX(set->tile_width, tile_facts->width);
        set->tile_height = WEIR_MAX(set->tile_height, tile_facts->height);
        facts->tiles[0] = WEIR_MAX(facts->tiles[0], index % WEIR_UDIM_COLUMNS + 1);
        facts->tiles[1] = index / WEIR_UDIM_COLUMNS + 1;
        facts->has_alpha |= tile_facts->has_alpha;
        facts->has_profile |= tile_facts->has_profile;
        facts->deep |= tile_facts->deep;
        facts->hdr |= tile_facts->hdr;
        facts->file_bytes += tile_facts->file_bytes;
        if (tile_facts->dropped[0])
            weir_image_drop(facts, "%s in tile %u", tile_facts->dropped, 1001 + index);
        if (tile_facts->extra_bytes > facts->extra_bytes) {
            facts->extra_bytes = tile_facts->extra_bytes;
            facts->extra_reason = tile_facts->extra_reason;
        }
    }
    facts->width = set->tile_width * facts->tiles[0];
    facts->height = set->tile_height * facts->tiles[1];
    facts->sparse = count < facts->tiles[0] * facts->tiles[1];
    facts->extra_bytes *= facts->tiles[0];
    facts->gives_floats = true;
    memcpy(facts->format, "UDIM", 5);
    return WEIR_OK;
}

static weir_status read_tile(const udim_set *set, udim_tile *tile, weir_rows rows, weir_error *error) {
    uint32_t width = tile->decoder.facts.width, height = tile->decoder.facts.height;
    if (width == set->tile_width && height == set->tile_height)
        return weir_decoder_read(&tile->decoder, rows, error);
    size_t words = weir_texel_words(&tile->decoder.reading);
    if (!tile->row)
        tile->row = WEIR_NEW(&tile->decoder.memory, uint32_t, width * words);
    if (!tile->row)
        return WEIR_OUT_OF_MEMORY(error);
    for (uint64_t y = 0; y < rows.count; y++) {
        while (tile->rows_read <= (rows.first + y) * height / set->tile_height)
            WEIR_TRY(weir_decoder_read(&tile->decoder,
                                       (weir_rows){tile->rows_read++, 1, tile->row, width * words, NULL}, error));
        for (uint64_t x = 0; x < set->tile_width; x++)
            weir_texel_copy(rows.texels + y * rows.stride + x * words,
                            tile->row + x * width / set->tile_width * words, words);
    }
    return WEIR_OK;
}

/* `rows` are counted within the row of tiles. */
static weir_status read_tile_row(weir_decoder *decoder, uint32_t row, weir_rows rows, weir_error *error) {
    udim_set *set = decoder->state;
    size_t words = weir_texel_words(&decoder->reading);
    uint32_t missing[4] = {0};
    if (!decoder->facts.has_alpha)
        missing[words - 1] = decoder->reading.floats ? weir_float_bits(1) : WEIR_OPAQUE;
    for (uint32_t column = 0; column < decoder->facts.tiles[0]; column++, rows.texels += set->tile_width * words) {
        udim_tile *tile = &set->tiles[column];
        if (!weir_udim_has(decoder, column, row)) {
            for (size_t y = 0; y < rows.count; y++)
                for (size_t x = 0; x < set->tile_width; x++)
                    weir_texel_copy(rows.texels + y * rows.stride + x * words, missing, words);
            continue;
        }
        if (!rows.first) {
            weir_udim_find(decoder->reading.image.path, tile_index(decoder, column, row), tile->path);
            WEIR_TRY(open_tile(decoder, tile, error));
        }
        WEIR_TRY(weir_error_name(error, read_tile(set, tile, rows, error), tile->path));
    }
    return WEIR_OK;
}

static weir_status read_set(weir_decoder *decoder, weir_rows rows, weir_error *error) {
    uint32_t tile_height = ((const udim_set *)decoder->state)->tile_height;
    for (uint32_t y = rows.first, end = y + rows.count; y < end; y += rows.count) {
        rows.first = y % tile_height;
        rows.count = WEIR_MIN(end - y, tile_height - rows.first);
        WEIR_TRY(read_tile_row(decoder, y / tile_height, rows, error));
        rows.texels += rows.count * rows.stride;
    }
    return WEIR_OK;
}

static void close_set(void *state) {
    for (int column = 0; column < WEIR_UDIM_COLUMNS; column++)
        weir_decoder_close(&((udim_set *)state)->tiles[column].decoder);
}

const weir_image_reader weir_udim_reader = {NULL, open_set, read_set, close_set};
