/* The baker, in the `weir_bake` library: models and images to a pack. */
#ifndef WEIR_BAKE_H
#define WEIR_BAKE_H

#include <weir/pack.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum weir_quality {
    WEIR_QUALITY_DEFAULT,
    WEIR_QUALITY_HIGH,    /* a slower search for the same size */
    WEIR_QUALITY_LOSSLESS /* textures stay RGBA8, at four times the size */
} weir_quality;

typedef enum weir_up { WEIR_UP_OF_SOURCE, WEIR_UP_X, WEIR_UP_Y, WEIR_UP_Z } weir_up;

typedef struct weir_bake_desc {
    /* Paths of models and images, recognised by their bytes. Each becomes an asset, in its own coordinates. */
    const char *const *inputs;
    size_t input_count;
    const char *output;
    /* A model may use files in its own folder and in these, and no others. */
    const char *const *folders;
    size_t folder_count;
    weir_quality quality;
    weir_up up;
    /* These three never change the pack's bytes. */
    uint32_t threads; /* default: one a core */
    weir_simd simd;
    uint64_t max_ram; /* for the meshes and images being baked at once; default: three quarters of the machine's */
    weir_allocator allocator; /* for Weir's own memory, not that of the libraries that it calls */
    weir_log log;             /* told what was dropped, from the calling thread */
    weir_log files_read;      /* told the path of each file that the pack depends on, likewise */
    weir_progress progress;
} weir_bake_desc;

/* Blocks until the pack is written. On failure, whatever was at `output` is untouched. `info` is optional. */
weir_status weir_bake(const weir_bake_desc *desc, weir_pack_info *info, weir_error *error);

#ifdef __cplusplus
}
#endif
#endif
