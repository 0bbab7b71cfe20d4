/* The way back out of a pack, in the `weir_bake` library. docs/models.md says what returns, and how exactly. */
#ifndef WEIR_EXTRACT_H
#define WEIR_EXTRACT_H

#include <weir/pack.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weir_extract_desc {
    const char *folder; /* made if it is missing; nothing is written outside it, whatever the pack's names are */
    bool tiff;          /* write images that no model uses as TIFF instead of PNG */
    bool overwrite;     /* replace files of the same names; by default that fails before anything is written */
    uint32_t threads;   /* default: one a core */
    weir_allocator allocator;
    weir_log files_written; /* told the name of each file in the folder, from the calling thread */
    weir_progress progress;
} weir_extract_desc;

/* Writes each model as NAME.gltf and NAME.bin, at full detail and in its source's coordinates, and each texture as
 * an image of its full size. Memory grows with an image's width but not with its height, nor with a mesh's size.
 * Blocks, and closes `bytes` whatever the outcome. A failure removes the files that the call added. */
weir_status weir_pack_extract(const weir_bytes *bytes, const weir_extract_desc *desc, weir_error *error);

#ifdef __cplusplus
}
#endif
#endif
