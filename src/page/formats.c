/* The tables of page codecs, forms and pools. The rows and their hash seeds are a part of the pack format. */
#include "page/formats.h"

#include "page/compact_page.h"
#include "page/delta.h"
#include "page/joint.h"
#include "page/jpeg.h"

enum { BLOCK_PAGE_BYTES = WEIR_PAGE_TEXELS }; /* at 16 bytes for 4x4 texels */

#define BLOCKS(format, bytes)                                                                                      \
    .page_bytes = WEIR_PAGE_TEXELS / 16 * (bytes), .block_bytes = (bytes), .block_compressed = true,               \
    .block_format = (format)
#define TEXELS(count, bytes)                                                                                       \
    .page_bytes = WEIR_PAGE_TEXELS * (count) * (bytes), .block_bytes = 16 * (count) * (bytes),                     \
    .channels = (count), .deep = (bytes) > 1
/* Of a form that becomes RGBA8 unless the back end declares a better pool. */
#define DECLARED_OR_RGBA8(per_sample, decoded)                                                                     \
    .pool = WEIR_FORMAT_RGBA8, .decoded_pool = WEIR_FORMAT_RGBA8, .declared_pool = (per_sample),                   \
    .declared_decoded_pool = (decoded), .plain_codec = WEIR_PAGE_CODEC_PLAIN

static const weir_form_row FORMS[WEIR_FORM_END] = {
    [WEIR_FORM_GEOMETRY] = {"geometry", .page_bytes = WEIR_GEOMETRY_BYTES, .pool = WEIR_FORMAT_GEOMETRY,
                            .decoded_pool = WEIR_FORMAT_GEOMETRY, .plain_codec = WEIR_PAGE_CODEC_GROUPS},
    [WEIR_FORM_BC7] = {"bc7", BLOCKS(WEIR_BLOCK_BC7, 16), .pool = WEIR_FORMAT_BC7,
                       .decoded_pool = WEIR_FORMAT_RGBA8, .plain_codec = WEIR_PAGE_CODEC_BC7},
    [WEIR_FORM_BC5] = {"bc5", BLOCKS(WEIR_BLOCK_BC5, 16), .pool = WEIR_FORMAT_BC5,
                       .decoded_pool = WEIR_FORMAT_RGBA8, .plain_codec = WEIR_PAGE_CODEC_BC5},
    [WEIR_FORM_RGBA8] = {"rgba8", TEXELS(4, 1), .pool = WEIR_FORMAT_RGBA8, .decoded_pool = WEIR_FORMAT_RGBA8,
                         .plain_codec = WEIR_PAGE_CODEC_RGBA8},
    [WEIR_FORM_BC4] = {"bc4", BLOCKS(WEIR_BLOCK_BC4, 8), .pool = WEIR_FORMAT_BC7, .decoded_pool = WEIR_FORMAT_RGBA8,
                       .declared_pool = WEIR_FORMAT_BC4, .declared_decoded_pool = WEIR_FORMAT_R8,
                       .plain_codec = WEIR_PAGE_CODEC_PLAIN},
    [WEIR_FORM_R8] = {"r8", TEXELS(1, 1), DECLARED_OR_RGBA8(WEIR_FORMAT_R8, WEIR_FORMAT_R8)},
    [WEIR_FORM_BC6H] = {"bc6h", BLOCKS(WEIR_BLOCK_BC6H, 16), .deep = true,
                        DECLARED_OR_RGBA8(WEIR_FORMAT_BC6H, WEIR_FORMAT_RGBA16F)},
    [WEIR_FORM_R16] = {"r16", TEXELS(1, 2), DECLARED_OR_RGBA8(WEIR_FORMAT_R16, WEIR_FORMAT_R16)},
    [WEIR_FORM_RG16] = {"rg16", TEXELS(2, 2), DECLARED_OR_RGBA8(WEIR_FORMAT_RG16, WEIR_FORMAT_RG16)},
    [WEIR_FORM_RGBA16] = {"rgba16", TEXELS(4, 2), DECLARED_OR_RGBA8(WEIR_FORMAT_RGBA16, WEIR_FORMAT_RGBA16)},
    [WEIR_FORM_R32F] = {"r32f", TEXELS(1, 4), DECLARED_OR_RGBA8(WEIR_FORMAT_R16, WEIR_FORMAT_R16)},
    [WEIR_FORM_RG32F] = {"rg32f", TEXELS(2, 4), DECLARED_OR_RGBA8(WEIR_FORMAT_RG16, WEIR_FORMAT_RG16)},
    [WEIR_FORM_RGBA32F] = {"rgba32f", TEXELS(4, 4), DECLARED_OR_RGBA8(WEIR_FORMAT_RGBA16F, WEIR_FORMAT_RGBA16F)},
    [WEIR_FORM_BC1] = {"bc1", BLOCKS(WEIR_BLOCK_BC1, 8)},
    [WEIR_FORM_RGBA16F] = {"rgba16f", TEXELS(4, 2)},
};

#define FORM(name) (1u << WEIR_FORM_##name)
#define SIZE(bytes) .least_bytes = (bytes), .most_bytes = (bytes)
#define JOINT(number, plane_bytes)                                                                                 \
    {                                                                                                              \
        LOSSY_FORMS, WEIR_TAG_JOINT + (number), SIZE(WEIR_JOINT_HEADER_BYTES + (plane_bytes)),                     \
            .hash_seed = 7 + (number), .zstd_level = 1, .scratch_bytes = sizeof(weir_joint_scratch),               \
            .decode_texture = weir_joint_page_decode                                                               \
    }
#define COMPACT(number)                                                                                            \
    {                                                                                                              \
        LOSSY_FORMS, WEIR_TAG_COMPACT + (number), .least_bytes = 1, .most_bytes = BLOCK_PAGE_BYTES,                \
                                                  .hash_seed = 12 + (number),                                      \
                                                  .scratch_bytes = sizeof(compact_page), .gives_texels = true,     \
                                                  .decode_texture = weir_compact_page_decode                       \
    }

enum {
    LOSSY_FORMS = FORM(BC7) | FORM(BC5) | FORM(BC4),
    LATER_FORMS = FORM(COUNT) - FORM(BC4),
    WIDE_FORMS = FORM(COUNT) - FORM(R16)
};

/* Blocks and JPEG hardly shrink, so they get zstd's fastest level. */
static const weir_page_codec_row CODECS[WEIR_PAGE_CODEC_COUNT] = {
    [WEIR_PAGE_CODEC_GROUPS] = {FORM(GEOMETRY), .most_bytes = WEIR_GEOMETRY_RAW_BYTES, .hash_seed = 0,
                                .zstd_level = 2},
    [WEIR_PAGE_CODEC_BC7] = {FORM(BC7), .has_form_size = true, .hash_seed = 1, .zstd_level = 1},
    [WEIR_PAGE_CODEC_BC5] = {FORM(BC5), .has_form_size = true, .hash_seed = 2, .zstd_level = 1},
    [WEIR_PAGE_CODEC_RGBA8] = {FORM(RGBA8), .has_form_size = true, .hash_seed = 3, .zstd_level = 3},
    [WEIR_PAGE_CODEC_BC7_JPEG] = {FORM(BC7), .most_bytes = BLOCK_PAGE_BYTES - 1, .hash_seed = 1, .zstd_level = 1,
                                  .scratch_bytes = WEIR_JPEG_SCRATCH_BYTES, .gives_texels = true,
                                  .decode_texture = weir_jpeg_page_decode},
    [WEIR_PAGE_CODEC_BC5_JPEG] = {FORM(BC5), .most_bytes = BLOCK_PAGE_BYTES - 1, .hash_seed = 2, .zstd_level = 1,
                                  .scratch_bytes = WEIR_JPEG_SCRATCH_BYTES, .gives_texels = true,
                                  .decode_texture = weir_jpeg_page_decode},
    [WEIR_PAGE_CODEC_PLAIN] = {LATER_FORMS, .has_form_size = true, .hash_seed = 4, .zstd_level = 1},
    [WEIR_PAGE_CODEC_PREDICTED] = {LOSSY_FORMS, WEIR_TAG_PREDICTED, SIZE(0), .hash_seed = 5, .zstd_level = 1},
    [WEIR_PAGE_CODEC_EXACT] = {FORM(BC7), WEIR_TAG_EXACT, SIZE(WEIR_RGBA8_PAGE_BYTES), .hash_seed = 6,
                               .zstd_level = 3},
    [WEIR_PAGE_CODEC_JOINT_BC1] = JOINT(0, BLOCK_PAGE_BYTES / 2),
    [WEIR_PAGE_CODEC_JOINT_BC7] = JOINT(1, BLOCK_PAGE_BYTES),
    [WEIR_PAGE_CODEC_JOINT_BC7_BC1] = JOINT(2, BLOCK_PAGE_BYTES * 3 / 2),
    [WEIR_PAGE_CODEC_JOINT_BC7_BC7] = JOINT(3, BLOCK_PAGE_BYTES * 2),
    [WEIR_PAGE_CODEC_DELTA] = {WIDE_FORMS, WEIR_TAG_DELTA, .has_form_size = true, .hash_seed = 11, .zstd_level = 1,
                               .scratch_bytes = WEIR_MAX_RAW_PAGE_BYTES, .decode_texture = weir_delta_page_decode},
    [WEIR_PAGE_CODEC_COMPACT] = COMPACT(0),
    [WEIR_PAGE_CODEC_RESIDUAL] = COMPACT(1),
};

static const weir_form POOL_FORMS[WEIR_FORMAT_END] = {
    [WEIR_FORMAT_BC7] = WEIR_FORM_BC7,         [WEIR_FORMAT_BC5] = WEIR_FORM_BC5,
    [WEIR_FORMAT_RGBA8] = WEIR_FORM_RGBA8,     [WEIR_FORMAT_BC1] = WEIR_FORM_BC1,
    [WEIR_FORMAT_BC4] = WEIR_FORM_BC4,         [WEIR_FORMAT_BC6H] = WEIR_FORM_BC6H,
    [WEIR_FORMAT_R8] = WEIR_FORM_R8,           [WEIR_FORMAT_R16] = WEIR_FORM_R16,
    [WEIR_FORMAT_RG16] = WEIR_FORM_RG16,       [WEIR_FORMAT_RGBA16] = WEIR_FORM_RGBA16,
    [WEIR_FORMAT_RGBA16F] = WEIR_FORM_RGBA16F,
};

const weir_form_row *weir_form_describe(weir_form form) {
    assert((unsigned)form < WEIR_FORM_END);
    return &FORMS[form];
}

weir_hash weir_part_hash(weir_form form, const void *bytes, size_t size) {
    return weir_hash_bytes(form, bytes, size);
}

weir_form weir_pool_form(weir_format pool) {
    if (pool == WEIR_FORMAT_GEOMETRY)
        return WEIR_FORM_GEOMETRY;
    return (unsigned)pool < WEIR_FORMAT_END && POOL_FORMS[pool] ? POOL_FORMS[pool] : WEIR_FORM_END;
}

const weir_page_codec_row *weir_page_codec_describe(weir_page_codec codec) {
    assert((unsigned)codec < WEIR_PAGE_CODEC_COUNT);
    return &CODECS[codec];
}

const weir_page_codec_row *weir_page_codec_find(weir_form form, uint8_t tag, size_t raw_bytes) {
    for (const weir_page_codec_row *codec = CODECS; codec < CODECS + WEIR_COUNT(CODECS); codec++) {
        bool fits = codec->has_form_size ? raw_bytes == FORMS[form].page_bytes
                                         : raw_bytes >= codec->least_bytes && raw_bytes <= codec->most_bytes &&
                                               raw_bytes <= weir_form_raw_bytes(weir_decoded_form(form, tag));
        if (codec->forms >> form & 1 && codec->tag == tag && fits)
            return codec;
    }
    return NULL;
}

bool weir_form_has_tag(weir_form form, uint8_t tag) {
    for (const weir_page_codec_row *codec = CODECS; codec < CODECS + WEIR_COUNT(CODECS); codec++)
        if (codec->forms >> form & 1 && codec->tag == tag)
            return true;
    return false;
}

uint32_t weir_form_raw_bytes(weir_form form) {
    return form == WEIR_FORM_GEOMETRY ? WEIR_GEOMETRY_RAW_BYTES : weir_form_describe(form)->page_bytes;
}

uint32_t weir_format_page_bytes(weir_format format) {
    weir_form form = weir_pool_form(format);
    return form < WEIR_FORM_END ? FORMS[form].page_bytes : 0;
}

const char *weir_format_name(weir_format format) {
    weir_form form = weir_pool_form(format);
    return form < WEIR_FORM_END ? FORMS[form].name : "unknown";
}
