/* Decodes images that are in memory, as the baker does. */
#ifndef WEIR_TEST_DECODING_H
#define WEIR_TEST_DECODING_H

#include "bake/image/reader.h"
#include "support/files.h"

typedef struct decoded {
    weir_status status;
    weir_error error;
    const weir_image_reader *reader; /* that gave the last rows */
    weir_image_facts facts;
    picture image;
} decoded;

/* As a lone colour image: upright, and in sRGB. */
decoded decode(blob file, weir_simd simd);

/* Must succeed, and `weir convert` and a model's bake must read the file too. */
decoded decode_everywhere(blob file);

void assert_refused_as(blob file, weir_status status, const char *cause);

/* Cut at any byte, the file is refused, or gives the same picture, or lists a loss. Any allocation may fail. */
void sweep_image(blob file);

#endif
