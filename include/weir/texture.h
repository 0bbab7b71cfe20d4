/* Virtual textures: how an image is cut into pages. */
#ifndef WEIR_TEXTURE_H
#define WEIR_TEXTURE_H

#include <weir/base.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    WEIR_PAGE_CONTENT = 128, /* texels of content along a page's side */
    WEIR_PAGE_BORDER = 4,    /* extra texels on every side for filtering, filled by the texture's wrap mode */
    WEIR_PAGE_SIDE = WEIR_PAGE_CONTENT + 2 * WEIR_PAGE_BORDER,
    WEIR_TAIL_SIDE = 32, /* levels no larger than this are the mip tail, which is always resident */
    WEIR_MAX_TEXTURE_SIDE = 1 << 20
};

/* What a page holds on the device, and the number of the stream's pool for such pages. It says nothing of how a
 * pack codes the page: a JPEG page of a compact pack is BC7 or BC5 once loaded. */
typedef enum weir_format {
    WEIR_FORMAT_GEOMETRY,
    WEIR_FORMAT_BC7,
    WEIR_FORMAT_BC5,
    WEIR_FORMAT_RGBA8,
    WEIR_FORMAT_COUNT, /* of the formats that every back end takes */
    /* A back end gets these only if its layout declares them. Their numbers follow those of the caller's pools. One
     * channel is to be sampled as opaque grey, and two as grey and alpha. */
    WEIR_FORMAT_BC1 = 16,
    WEIR_FORMAT_BC4,
    WEIR_FORMAT_BC6H, /* unsigned */
    WEIR_FORMAT_R8,
    WEIR_FORMAT_R16, /* this and the next two are normalised integers */
    WEIR_FORMAT_RG16,
    WEIR_FORMAT_RGBA16,
    WEIR_FORMAT_RGBA16F,
    WEIR_FORMAT_END
} weir_format;

/* The size of a page on the device, in bytes. */
WEIR_API uint32_t weir_format_page_bytes(weir_format format);

/* Such as "geometry" or "bc7". */
WEIR_API const char *weir_format_name(weir_format format);

/* Decides how a texture is filtered and stored. */
typedef enum weir_meaning {
    WEIR_MEANING_COLOR,        /* sRGB, with coverage in alpha */
    WEIR_MEANING_OPAQUE_COLOR, /* sRGB; alpha is dropped */
    WEIR_MEANING_DATA,         /* linear channels */
    WEIR_MEANING_NORMAL        /* tangent-space X and Y in red and green, with Y up */
} weir_meaning;

typedef enum weir_wrap { WEIR_WRAP_REPEAT, WEIR_WRAP_CLAMP, WEIR_WRAP_MIRROR } weir_wrap;

/* glTF's filters, as far as they take the nearest texel. Weir's shaders and sampler follow them. */
typedef enum weir_magnify { WEIR_MAGNIFY_LINEAR, WEIR_MAGNIFY_NEAREST } weir_magnify;

typedef enum weir_minify {
    WEIR_MINIFY_LINEAR,
    WEIR_MINIFY_NEAREST, /* with no mipmaps, up to 256 texels a side */
    WEIR_MINIFY_NEAREST_MIPMAP_NEAREST,
    WEIR_MINIFY_NEAREST_MIPMAP_LINEAR
} weir_minify;

typedef struct weir_texture_info {
    const char *name;
    uint32_t width, height;
    uint32_t format;  /* a weir_format below WEIR_FORMAT_COUNT, before any decoding on residency */
    uint32_t meaning; /* a weir_meaning */
    uint32_t wrap[2]; /* a weir_wrap for U and for V */
    uint8_t magnify;  /* a weir_magnify */
    uint8_t minify;   /* a weir_minify */
    /* Of a texture that is deeper than 8 bits, the source's values that sample as 0 and as 1; otherwise zeros. */
    float range[2];
} weir_texture_info;

#ifdef __cplusplus
}
#endif
#endif
