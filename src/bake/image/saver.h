/* Writes a PNG or a TIFF of any size, in bands that threads make and compress at once. */
#ifndef WEIR_BAKE_SAVER_H
#define WEIR_BAKE_SAVER_H

#include "bake/image/decoder.h"
#include "base/parallel_for.h"

#include <weir/extract.h>

typedef struct weir_save_desc {
    weir_heap *heap;
    weir_parallel *parallel;
    weir_file file;   /* open, and empty */
    const char *name; /* for messages */
    uint32_t width, height;
    bool alpha; /* store the texels' fourth channel */
    bool grey;  /* store only the first of the other three */
    /* 16 or 32 bits for more than RGBA8: a texel is then four floats. Whole numbers are as they are to be stored,
     * but for alpha, which is from 0 to 1. A PNG has neither floats, signs nor nodata. */
    weir_deep_samples samples;
    weir_image_file kind;
    /* Fills one band with texels: WEIR_PAGE_CONTENT rows, or what is left. Calls start from the top down,
     * and overlap on any threads. */
    weir_status (*fill)(void *user, weir_rows rows, uint32_t thread, weir_error *error);
    void *user;
    weir_annotations annotations; /* a TIFF takes those that are its tags, and a PNG the credit */
} weir_save_desc;

/* `thread` is the caller's number in `parallel`. */
weir_status weir_image_save(const weir_save_desc *saving, uint32_t thread, weir_error *error);

#endif
