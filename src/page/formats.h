/* The three things that describe a page, each a row of a table in formats.c:
 *
 *   its codec   how its bytes are coded in a pack, beneath the zstd that any page may get
 *   its form    what they decode to: vertices and indices, or texels in some block format
 *   its pool    the slots of device memory that it goes to, as it is or converted to that pool's form
 *
 * Many codecs may give one form, and many forms may go to one pool. A pack numbers its pages by form. The public
 * weir_format numbers the pools.
 * docs/architecture.md has the steps for adding a codec or a form. */
#ifndef WEIR_PAGE_FORMATS_H
#define WEIR_PAGE_FORMATS_H

#include "geometry/page.h"

#include <weir/codec.h>
#include <weir/texture.h>

/* Packs store these numbers, so a new form goes last among theirs. Every form but the first is a texture's. Those
 * of 16 and 32 bits hold the source's own values, and their channels are grey, grey and alpha, or RGBA. */
typedef enum weir_form {
    WEIR_FORM_GEOMETRY,
    WEIR_FORM_BC7,
    WEIR_FORM_BC5,
    WEIR_FORM_RGBA8,
    WEIR_FORM_BC4,
    WEIR_FORM_R8,
    WEIR_FORM_BC6H,
    WEIR_FORM_R16,
    WEIR_FORM_RG16,
    WEIR_FORM_RGBA16,
    WEIR_FORM_R32F,
    WEIR_FORM_RG32F,
    WEIR_FORM_RGBA32F,
    WEIR_FORM_COUNT,
    /* Only a device has these: */
    WEIR_FORM_BC1 = WEIR_FORM_COUNT,
    WEIR_FORM_RGBA16F,
    WEIR_FORM_END
} weir_form;

/* Packs do not store these numbers, but each row's `tag`. */
typedef enum weir_page_codec {
    WEIR_PAGE_CODEC_GROUPS, /* each of which names its own weir_group_coding */
    WEIR_PAGE_CODEC_BC7,
    WEIR_PAGE_CODEC_BC5,
    WEIR_PAGE_CODEC_RGBA8,
    WEIR_PAGE_CODEC_BC7_JPEG,
    WEIR_PAGE_CODEC_BC5_JPEG,
    WEIR_PAGE_CODEC_PLAIN, /* of the later forms */
    WEIR_PAGE_CODEC_PREDICTED,
    WEIR_PAGE_CODEC_EXACT,
    WEIR_PAGE_CODEC_JOINT_BC1, /* these four by their planes */
    WEIR_PAGE_CODEC_JOINT_BC7,
    WEIR_PAGE_CODEC_JOINT_BC7_BC1,
    WEIR_PAGE_CODEC_JOINT_BC7_BC7,
    WEIR_PAGE_CODEC_DELTA,
    WEIR_PAGE_CODEC_COMPACT,
    WEIR_PAGE_CODEC_RESIDUAL,
    WEIR_PAGE_CODEC_COUNT
} weir_page_codec;

/* The tags of codecs. A catalog lists those below WEIR_LISTED_TAGS for each page, since they decide where it goes
 * on the device. Such a page decodes to RGBA8, whatever its texture's form. */
enum {
    WEIR_TAG_PLAIN,
    WEIR_TAG_PREDICTED, /* it has no bytes, and is its parent enlarged */
    WEIR_TAG_EXACT,     /* RGBA8, since blocks would damage it */
    WEIR_TAG_JOINT,     /* the first of four; see joint.h */
    WEIR_LISTED_TAGS = WEIR_TAG_JOINT + 4,
    WEIR_TAG_DELTA = WEIR_LISTED_TAGS,
    WEIR_TAG_COMPACT, /* see compact_page.h */
    WEIR_TAG_RESIDUAL /* a compact page that needs its parent */
};

enum {
    WEIR_FIRST_TEXTURE_FORM = WEIR_FORM_GEOMETRY + 1,
    WEIR_POOL_COUNT = WEIR_FORMAT_COUNT, /* that every stream has */
    WEIR_PAGE_TEXELS = WEIR_PAGE_SIDE * WEIR_PAGE_SIDE,
    WEIR_RGBA8_PAGE_BYTES = WEIR_PAGE_TEXELS * 4,
    WEIR_MAX_RAW_PAGE_BYTES = WEIR_PAGE_TEXELS * 16 /* no page has more, in any codec or form */
};

typedef struct weir_form_row {
    const char *name;
    uint32_t page_bytes;
    uint32_t block_bytes; /* of 4x4 texels; 0 for geometry */
    uint32_t channels;    /* 1, 2 or 4, unless it is block-compressed */
    bool block_compressed;
    bool deep;                      /* it has more than 8 bits a channel, and a range */
    weir_block_format block_format; /* if it is compressed */
    /* Its pools where the device decodes per sample, and on residency. The second pair are optional, and are for a
     * back end that declares them. */
    weir_format pool, decoded_pool;
    weir_format declared_pool, declared_decoded_pool;
    weir_page_codec plain_codec; /* of its pinned pages, and of any page that has no better one */
} weir_form_row;

/* What a residual page is predicted from. */
typedef struct weir_parent_page {
    const uint32_t *texels; /* RGBA8 */
    /* Across and down: the size of the child's level, the child's place there, and which half of the parent it
     * covers. That is 2 for a last page of one texel, past the parent's end. */
    uint32_t sides[2], places[2], halves[2];
} weir_parent_page;

/* What a texture's decoder may use. It belongs to one thread for the length of the call. */
typedef struct weir_decoder_context {
    void *scratch; /* the codec's `scratch_bytes`, holding anything */
    struct ZSTD_DCtx_s *zstd;
    weir_simd simd;
    uint32_t tag;                   /* the codec's */
    uint32_t joint_map;             /* which of a joint page's maps is wanted */
    const weir_parent_page *parent; /* without one, a residual page can only be checked */
    uint32_t *texels;               /* a page of RGBA8, for a codec that `gives_texels` */
} weir_decoder_context;

/* A decoder is given bytes that match their hash but may be hostile. When it refuses them, its message says why,
 * and the reader puts "page N is damaged:" before that. A texture codec with no decoder stores its texels as they
 * are. */
typedef struct weir_page_codec_row {
    uint32_t forms; /* a bit for each that it serves */
    /* Stored in a page's extent. Version 1's codecs all have 0, and are told apart by their raw sizes. Any other
     * has a tag that no other codec of its forms has. */
    uint8_t tag;
    /* The range of a page's raw size, which is its size beneath zstd, unless that is always its form's. */
    bool has_form_size;
    uint32_t least_bytes, most_bytes;
    /* Below 256. Pages with one hash are stored once, so only codecs of one tag may share a seed. */
    uint32_t hash_seed;
    int zstd_level; /* that the baker compresses it at, or 0 for none */
    size_t scratch_bytes;
    bool gives_texels; /* in the context's `texels`; the reader then encodes the form's blocks, if it needs them */
    /* Replaces the `size` bytes at `page` by its texels, for which it has room. */
    weir_status (*decode_texture)(const weir_decoder_context *context, weir_form form, uint8_t *page, size_t size,
                                  weir_error *error);
} weir_page_codec_row;

const weir_form_row *weir_form_describe(weir_form form);

/* A block's bytes lie in this many rows of its page. */
static inline uint32_t weir_form_block_rows(weir_form form) {
    return weir_form_describe(form)->block_compressed ? 1 : 4;
}

static inline bool weir_form_may_be_compact(weir_form form) {
    return form == WEIR_FORM_BC7 || form == WEIR_FORM_BC5 || form == WEIR_FORM_BC4;
}

/* What a catalog lists for a page with that tag. */
static inline uint8_t weir_listed_tag(uint8_t tag) {
    return tag < WEIR_LISTED_TAGS ? tag : WEIR_TAG_PLAIN;
}

static inline bool weir_tag_is_joint(uint32_t tag) {
    return tag >= WEIR_TAG_JOINT && tag < WEIR_LISTED_TAGS;
}

static inline bool weir_tag_is_compact(uint32_t tag) {
    return tag == WEIR_TAG_COMPACT || tag == WEIR_TAG_RESIDUAL;
}

/* The form that a page decodes to. */
static inline weir_form weir_decoded_form(weir_form form, uint8_t tag) {
    return weir_listed_tag(tag) ? WEIR_FORM_RGBA8 : form;
}

/* The hash of a root or a mip tail, which shares its page with others. */
weir_hash weir_part_hash(weir_form form, const void *bytes, size_t size);

/* The form of the pages in a pool's slots, or WEIR_FORM_END if no weir_format has that number. */
weir_form weir_pool_form(weir_format pool);

const weir_page_codec_row *weir_page_codec_describe(weir_page_codec codec);

/* The codec of a stored page, or NULL if no page can be so. */
const weir_page_codec_row *weir_page_codec_find(weir_form form, uint8_t tag, size_t raw_bytes);

/* Whether any codec of the form has that tag. */
bool weir_form_has_tag(weir_form form, uint8_t tag);

/* The size of a buffer that holds a page which decodes to the form, before or after. */
uint32_t weir_form_raw_bytes(weir_form form);

#endif
