/* The tables of page codecs, forms and pools. The rows and their hash seeds are a part of the pack format. */
#include "page/formats.h"

#include "page/jpeg.h"

enum { BLOCK_PAGE_BYTES = WEIR_PAGE_SIDE * WEIR_PAGE_SIDE }; /* at 16 bytes for 4x4 texels */

static const weir_form_row FORMS[WEIR_FORM_COUNT] = {
    [WEIR_FORM_GEOMETRY] = {.name = "geometry",
                            .page_bytes = WEIR_GEOMETRY_BYTES,
                            .pool = WEIR_FORMAT_GEOMETRY,
                            .decoded_pool = WEIR_FORMAT_GEOMETRY,
                            .plain_codec = WEIR_PAGE_CODEC_MESHOPT,
                            .part_seed = 0},
    [WEIR_FORM_BC7] = {.name = "bc7",
                       .page_bytes = BLOCK_PAGE_BYTES,
                       .block_bytes = 16,
                       .block_compressed = true,
                       .block_format = WEIR_BLOCK_BC7,
                       .pool = WEIR_FORMAT_BC7,
                       .decoded_pool = WEIR_FORMAT_RGBA8,
                       .plain_codec = WEIR_PAGE_CODEC_BC7,
                       .part_seed = 1},
    [WEIR_FORM_BC5] = {.name = "bc5",
                       .page_bytes = BLOCK_PAGE_BYTES,
                       .block_bytes = 16,
                       .block_compressed = true,
                       .block_format = WEIR_BLOCK_BC5,
                       .pool = WEIR_FORMAT_BC5,
                       .decoded_pool = WEIR_FORMAT_RGBA8,
                       .plain_codec = WEIR_PAGE_CODEC_BC5,
                       .part_seed = 2},
    [WEIR_FORM_RGBA8] = {.name = "rgba8",
                         .page_bytes = WEIR_RGBA8_PAGE_BYTES,
                         .block_bytes = 64,
                         .pool = WEIR_FORMAT_RGBA8,
                         .decoded_pool = WEIR_FORMAT_RGBA8,
                         .plain_codec = WEIR_PAGE_CODEC_RGBA8,
                         .part_seed = 3},
};

/* Blocks and JPEG hardly shrink, so they get zstd's fastest level. */
static const weir_page_codec_row CODECS[WEIR_PAGE_CODEC_COUNT] = {
    [WEIR_PAGE_CODEC_MESHOPT] = {.form = WEIR_FORM_GEOMETRY,
                                 .most_bytes = WEIR_GEOMETRY_RAW_BYTES,
                                 .hash_seed = 0,
                                 .zstd_level = 2,
                                 .decode_geometry = weir_geometry_decode},
    [WEIR_PAGE_CODEC_BC7] = {.form = WEIR_FORM_BC7,
                             .least_bytes = BLOCK_PAGE_BYTES,
                             .most_bytes = BLOCK_PAGE_BYTES,
                             .hash_seed = 1,
                             .zstd_level = 1},
    [WEIR_PAGE_CODEC_BC5] = {.form = WEIR_FORM_BC5,
                             .least_bytes = BLOCK_PAGE_BYTES,
                             .most_bytes = BLOCK_PAGE_BYTES,
                             .hash_seed = 2,
                             .zstd_level = 1},
    [WEIR_PAGE_CODEC_RGBA8] = {.form = WEIR_FORM_RGBA8,
                               .least_bytes = WEIR_RGBA8_PAGE_BYTES,
                               .most_bytes = WEIR_RGBA8_PAGE_BYTES,
                               .hash_seed = 3,
                               .zstd_level = 3},
    [WEIR_PAGE_CODEC_BC7_JPEG] = {.form = WEIR_FORM_BC7,
                                  .most_bytes = BLOCK_PAGE_BYTES - 1,
                                  .hash_seed = 1,
                                  .zstd_level = 1,
                                  .scratch_bytes = sizeof(weir_jpeg_page_scratch),
                                  .decode_texture = weir_jpeg_page_decode},
    [WEIR_PAGE_CODEC_BC5_JPEG] = {.form = WEIR_FORM_BC5,
                                  .most_bytes = BLOCK_PAGE_BYTES - 1,
                                  .hash_seed = 2,
                                  .zstd_level = 1,
                                  .scratch_bytes = sizeof(weir_jpeg_page_scratch),
                                  .decode_texture = weir_jpeg_page_decode},
};

static const weir_form POOL_FORMS[WEIR_POOL_COUNT] = {
    [WEIR_FORMAT_GEOMETRY] = WEIR_FORM_GEOMETRY,
    [WEIR_FORMAT_BC7] = WEIR_FORM_BC7,
    [WEIR_FORMAT_BC5] = WEIR_FORM_BC5,
    [WEIR_FORMAT_RGBA8] = WEIR_FORM_RGBA8,
};

const weir_form_row *weir_form_describe(weir_form form) {
    assert((unsigned)form < WEIR_FORM_COUNT);
    return &FORMS[form];
}

weir_hash weir_part_hash(weir_form form, const void *bytes, size_t size) {
    return weir_hash_bytes(weir_form_describe(form)->part_seed, bytes, size);
}

weir_form weir_pool_form(weir_format pool) {
    assert((unsigned)pool < WEIR_POOL_COUNT);
    return POOL_FORMS[pool];
}

const weir_page_codec_row *weir_page_codec_describe(weir_page_codec codec) {
    assert((unsigned)codec < WEIR_PAGE_CODEC_COUNT);
    return &CODECS[codec];
}

const weir_page_codec_row *weir_page_codec_find(weir_form form, uint8_t tag, size_t raw_bytes) {
    for (const weir_page_codec_row *codec = CODECS; codec < CODECS + WEIR_COUNT(CODECS); codec++)
        if (codec->form == form && codec->tag == tag && raw_bytes >= codec->least_bytes &&
            raw_bytes <= codec->most_bytes)
            return codec;
    return NULL;
}

uint32_t weir_form_raw_bytes(weir_form form) {
    uint32_t bytes = form == WEIR_FORM_GEOMETRY ? WEIR_GEOMETRY_RAW_BYTES : weir_form_describe(form)->page_bytes;
    assert(bytes <= WEIR_MAX_RAW_PAGE_BYTES);
    return bytes;
}

weir_status weir_form_to_rgba8(weir_form form, weir_simd simd, const uint8_t *blocks, uint8_t *rgba,
                               weir_error *error) {
    weir_codec_desc desc = {weir_form_describe(form)->block_format, WEIR_PAGE_SIDE, WEIR_PAGE_SIDE, .simd = simd};
    return weir_codec_decode(&desc, blocks, rgba, error);
}

uint32_t weir_format_page_bytes(weir_format format) {
    return (unsigned)format < WEIR_POOL_COUNT ? FORMS[POOL_FORMS[format]].page_bytes : 0;
}

const char *weir_format_name(weir_format format) {
    return (unsigned)format < WEIR_POOL_COUNT ? FORMS[POOL_FORMS[format]].name : "unknown";
}
