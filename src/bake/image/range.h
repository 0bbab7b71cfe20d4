/* The range of a deep image's numbers, and showing them over a range in 8 bits. Texels are raw RGBA floats. */
#ifndef WEIR_BAKE_IMAGE_RANGE_H
#define WEIR_BAKE_IMAGE_RANGE_H

#include "bake/image/decoder.h"

#include <math.h>

/* Of the colour of the texels that are neither clear nor void. */
typedef struct weir_extremes {
    float low, high;
    bool translucent; /* some alpha is below 1 */
} weir_extremes;

#define WEIR_NO_EXTREMES ((weir_extremes){INFINITY, -INFINITY, false})

void weir_extremes_add(weir_extremes *extremes, const float *texels, size_t count);
void weir_extremes_join(weir_extremes *extremes, weir_extremes more);

/* Reads all of a newly opened decoder's image for them. */
weir_status weir_extremes_read(weir_decoder *decoder, weir_extremes *extremes, weir_error *error);

/* As weir_read_options describes `range` and `linear`. */
void weir_texels_show(const float range[2], bool linear, const float *from, size_t count, uint32_t *to);

#endif
