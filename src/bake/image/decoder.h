/* Reads an image of any supported format from top to bottom, as RGBA8 or as floats. Error messages give the cause,
 * and leave it to the caller to name the image. */
#ifndef WEIR_BAKE_DECODER_H
#define WEIR_BAKE_DECODER_H

#include "bake/core/scene.h"

#include <weir/container.h>

#define WEIR_IMAGE_FORMATS "PNG, JPEG, WebP, TIFF, EXR, Radiance, BMP, TGA, DDS or KTX2"

/* Any decoder may buffer this many rows of texels. What it needs beyond them is in its `extra_bytes`. */
enum { WEIR_DECODER_BASE_ROWS = 256 };

/* How an image is to be read. */
typedef struct weir_read_options {
    weir_image image;
    weir_heap *heap;
    weir_simd simd;              /* resolved */
    weir_container_band surface; /* its level, layer, face and slice */
    bool upright;                /* apply the file's orientation */
    bool profile;                /* convert from the file's ICC profile to sRGB */
    bool color;                  /* floating-point texels are linear light, and are encoded as sRGB */
    bool dxt5nm;                 /* BC3 holds normals, with X in alpha */
    bool flip_green;             /* for normal maps whose Y points down */
    bool drop_alpha;             /* make every texel opaque */
    /* A texel is four floats and not RGBA8. Whole numbers span 0 to 1, and with `color` they become linear light.
     * Alpha is straight. */
    bool floats;
    /* With `floats`, for an image whose facts have `samples`: colour keeps the numbers that the file has. */
    bool raw;
    /* For RGBA8 of such an image, unless they are equal: the numbers that become 0 and 255, or with `linear` 0 and
     * 1 in linear light. */
    float range[2];
    bool linear;
} weir_read_options;

/* The 32-bit words of a texel. */
static inline size_t weir_texel_words(const weir_read_options *reading) {
    return reading->floats ? 4 : 1;
}

typedef enum weir_sample_type { WEIR_SAMPLE_UNSIGNED, WEIR_SAMPLE_SIGNED, WEIR_SAMPLE_FLOAT } weir_sample_type;

/* The numbers that a raw reading gives. */
typedef struct weir_deep_samples {
    uint32_t bits; /* 0 if the image can be read only at 8 */
    weir_sample_type type;
    bool has_nodata; /* one value, in every colour band, is all that makes a texel clear */
    float nodata;
} weir_deep_samples;

/* What whole numbers can span, or 0 to 1 for floats. */
void weir_samples_full_range(weir_deep_samples samples, float range[2]);

/* What the header says. */
typedef struct weir_image_facts {
    uint32_t width, height;
    uint32_t levels, surfaces; /* of a DDS or KTX2 file; surfaces are layers, faces and slices */
    char format[40];           /* such as "PNG" or "BC7_SRGB" */
    bool has_alpha, has_profile;
    bool grey; /* it has one band of colour */
    weir_deep_samples samples;
    bool deep;         /* more than 8 bits a channel */
    bool hdr;          /* floating point */
    bool gives_floats; /* if they are asked for; otherwise the decoder widens its reader's RGBA8 */
    weir_form
        blocks; /* BC7 or BC5 if the decoder can also give the blocks; otherwise 0, which is no texture's form */
    uint32_t tiles[2];    /* of a UDIM set, across and down; otherwise 0 */
    bool sparse;          /* some of those are missing */
    uint32_t orientation; /* as in TIFF and Exif, or 0; the size above is the upright one if that was asked for */
    char dropped[256];    /* what the file holds that is not read, such as "band 4 of 4, 2 later pages" */
    uint64_t file_bytes;
    uint64_t extra_bytes;     /* what decoding holds beyond WEIR_DECODER_BASE_ROWS */
    const char *extra_reason; /* why, such as "a progressive JPEG" */
    float luma_step;          /* with which a JPEG was quantised; otherwise 0 */
} weir_image_facts;

/* A band of rows to read, and where they go. */
typedef struct weir_rows {
    uint32_t first, count;
    uint32_t *texels;
    size_t stride;   /* in words */
    uint8_t *blocks; /* optional: takes the compressed blocks too, if the facts have `blocks` and `first` is a
                        multiple of 4 */
} weir_rows;

typedef struct weir_decoder {
    weir_image_facts facts;
    weir_read_options reading;
    /* The rest is for the readers of reader.h. */
    const struct weir_image_reader *reader;
    weir_mapping file;
    void *state;       /* of the reader */
    weir_scope memory; /* freed when the decoder closes */
} weir_decoder;

/* Whether the first bytes of a file are those of a supported format. */
bool weir_image_recognise(const uint8_t *start, size_t size);

/* Reads only the header. Close the decoder whatever the outcome. */
weir_status weir_decoder_open(const weir_read_options *reading, weir_decoder *decoder, weir_error *error);
/* Rows must be asked for in order, by one thread at a time. */
weir_status weir_decoder_read(weir_decoder *decoder, weir_rows rows, weir_error *error);
void weir_decoder_close(weir_decoder *decoder);

/* Logs what the image holds that is not read, if anything. */
void weir_image_log_dropped(const weir_image_facts *facts, const char *label, const weir_log *log);

/* Reads the header and closes the image. */
weir_status weir_image_probe(const weir_read_options *reading, weir_image_facts *facts, weir_error *error);

#endif
