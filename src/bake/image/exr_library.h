/* OpenEXR's readers of layers and parts. Its C interfaces lack either those or, before version 3.2, DWA
 * compression. */
#ifndef WEIR_BAKE_IMAGE_EXR_LIBRARY_H
#define WEIR_BAKE_IMAGE_EXR_LIBRARY_H

#include <weir/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The channels to read. */
typedef struct weir_exr_layer {
    int part;
    const char *channels[4]; /* for red, green, blue and alpha; those that are NULL give 0, or 1 for alpha */
    bool chroma;             /* instead, the first part's Y, RY, BY and A */
} weir_exr_layer;

typedef struct weir_exr_file weir_exr_file;

/* The bytes and the layer must outlast the file. `data_window` is the one that the caller expects. */
weir_status weir_exr_open(const uint8_t *bytes, size_t size, const weir_exr_layer *layer,
                          const int32_t data_window[4], weir_exr_file **file, weir_error *error);
/* Whole rows of RGBA floats, counted from the top of the data window. */
weir_status weir_exr_read(weir_exr_file *file, uint32_t first, uint32_t count, float *rgba, weir_error *error);
void weir_exr_close(weir_exr_file *file);

#ifdef __cplusplus
}
#endif
#endif
