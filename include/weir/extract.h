/* Extracts models and images from a pack, in the `weir_bake` library. docs/models.md says what is recovered, and
 * how exactly. */
#ifndef WEIR_EXTRACT_H
#define WEIR_EXTRACT_H

#include <weir/pack.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A TIFF is written as BigTIFF anyway if it could exceed 4 GiB. */
typedef enum weir_image_file {
    WEIR_FILE_PNG, /* georeferencing goes into files beside it, as far as those can hold it */
    WEIR_FILE_TIFF,
    WEIR_FILE_BIGTIFF,
    WEIR_FILE_AUTO /* TIFF for an image that is georeferenced or has floats, signs or nodata, and PNG for any other
                    */
} weir_image_file;

typedef struct weir_extract_desc {
    const char *folder; /* made if it is missing; nothing is written outside it, whatever the pack's names are */
    weir_image_file images; /* for images that were inputs themselves; the textures of models are PNG */
    bool overwrite;         /* replace files of the same names; by default that fails before anything is written */
    uint32_t threads;       /* default: one per core */
    weir_allocator allocator;
    weir_log files_written; /* told the name of each file in the folder, from the calling thread */
    weir_progress progress;
    weir_log log; /* told what the files leave out, from the calling thread */
} weir_extract_desc;

/* Writes each model as NAME.gltf and NAME.bin, at full detail and in its source's coordinates, and each texture as
 * an image of its full size. Memory grows with an image's width but not with its height, nor with a mesh's size.
 * Blocks, and closes `bytes` whatever the outcome. The files are renamed into place together at the end, so a
 * failure leaves the folder's files as they were. */
WEIR_API weir_status weir_pack_extract(const weir_bytes *bytes, const weir_extract_desc *desc, weir_error *error);

typedef struct weir_simplify_desc {
    const char *output;    /* a name that ends in .glb, or in .ply, whose images then go beside it */
    uint64_t triangles;    /* required: the most that it has. It has over nine tenths of that, unless it is whole */
    uint32_t texture_size; /* the longest side of any image; default 8192, or less to keep all to 64 megatexels */
    const char *asset;     /* the name of the asset or node to take; default: the scene */
    bool has_box;          /* take only what lies between `low` and `high`, in the scene's coordinates */
    double low[3], high[3];
    bool overwrite;   /* by default it replaces only a file that it wrote itself */
    uint32_t threads; /* default: one per core */
    weir_allocator allocator;
    weir_progress progress;
} weir_simplify_desc;

typedef struct weir_simplified {
    uint64_t triangles;
    uint32_t images;
    uint64_t read_bytes;
} weir_simplified;

/* Writes one mesh, with its materials and textures, from the level of detail that has that many triangles. It reads
 * only the pages that it needs. Blocks, and closes `bytes` whatever the outcome. `result` is optional. */
WEIR_API weir_status weir_pack_extract_simplified(const weir_bytes *bytes, const weir_simplify_desc *desc,
                                                  weir_simplified *result, weir_error *error);

#ifdef __cplusplus
}
#endif
#endif
