/* The baker, in the `weir_bake` library: models and images to a pack. */
#ifndef WEIR_BAKE_H
#define WEIR_BAKE_H

#include <weir/pack.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum weir_quality {
    WEIR_QUALITY_DEFAULT,  /* textures are block-compressed */
    WEIR_QUALITY_HIGH,     /* a slower search for the same size */
    WEIR_QUALITY_LOSSLESS, /* textures keep their exact values, at four times the size */
    /* For the web: geometry and textures take a fifth or less, and longer to load. docs/compact.md has the details.
     */
    WEIR_QUALITY_COMPACT
} weir_quality;

/* For a smaller pack or a truer one. Zeros are the defaults. */
typedef struct weir_precision {
    /* Across the longest side of each mesh, from 8 to 26. Default: by the mesh's size and detail. */
    uint32_t position_bits;
    /* What each texture of a compact pack should reach, in dB from 25 to 55. Default: 40. */
    float texture_psnr;
} weir_precision;

/* Which axis of the inputs points up. By default a file or its format says, and failing that it is Y. */
typedef enum weir_up { WEIR_UP_OF_SOURCE, WEIR_UP_X, WEIR_UP_Y, WEIR_UP_Z } weir_up;

/* What an image's channels hold, which decides how it is filtered and stored. */
typedef enum weir_image_meaning {
    WEIR_IMAGE_GUESS,  /* colour, unless another option says otherwise or the file is BC5 */
    WEIR_IMAGE_COLOR,  /* sRGB, with coverage in alpha */
    WEIR_IMAGE_OPAQUE, /* sRGB; alpha is dropped */
    WEIR_IMAGE_MASK,   /* sRGB, with an alpha that is tested against a cutoff */
    WEIR_IMAGE_DATA,   /* linear channels */
    WEIR_IMAGE_NORMAL  /* a tangent-space normal map */
} weir_image_meaning;

/* How to interpret images, where their files cannot say. docs/textures.md has the details. */
typedef struct weir_image_options {
    /* For images that are inputs themselves. A model's materials decide these for its textures. */
    weir_image_meaning meaning;
    float cutoff;          /* a mask's alpha threshold, 0 to 1; default 0.5 */
    const weir_wrap *wrap; /* an array of two, for U and for V; default clamp */
    bool as_stored;        /* ignore the orientation and the colour profile */
    /* For every normal map. */
    bool normal_y_down; /* green points down, as in Direct3D; it is flipped */
    bool dxt5nm;        /* a BC3 file holds X in alpha */
    /* For inputs that are deeper than 8 bits: the values that are shown as 0 and as 1, and a change of that in
     * stops. Default: docs/textures.md has the rules. */
    float range[2], exposure;
} weir_image_options;

/* Told the path of each file that a pack depends on, and of each folder that was searched for inputs, from the
 * calling thread. A failure ends the bake. */
typedef struct weir_file_hook {
    weir_status (*read)(void *user, const char *path, weir_error *error);
    void *user;
} weir_file_hook;

/* What a pack depends on besides the files that were read. */
typedef enum weir_lookup {
    WEIR_LOOKUP_MISSING, /* a file that an input names is not at this path, or cannot be used */
    WEIR_LOOKUP_SIDECAR, /* nor is an optional file, such as an image's world file */
    WEIR_LOOKUP_FOLDER   /* this folder was searched for names like those of the missing files */
} weir_lookup;

/* Told of each, maybe more than once, from the calling thread. A failure ends the bake. */
typedef struct weir_lookup_hook {
    weir_status (*looked)(void *user, weir_lookup kind, const char *path, weir_error *error);
    void *user;
} weir_lookup_hook;

typedef struct weir_bake_desc {
    /* Paths of models and images, recognised by their bytes. Each becomes an asset, in its own coordinates.
     * <UDIM> in a file's name stands for the number of each tile of a set. A folder stands for the models in
     * its tree, or its images if it has none; docs/program.md has the rules. */
    const char *const *inputs;
    size_t input_count;
    const char *output; /* the path of the pack */
    /* A model may use files in its own folder, in the inputs that are folders and in these, and no others. */
    const char *const *folders;
    size_t folder_count;
    weir_quality quality;
    weir_up up;
    weir_image_options images;
    /* Lets texels that no triangle uses contribute to the mip levels, for a texture that other UVs will sample. */
    bool keep_gutters;
    /* These three never change the pack's bytes. */
    uint32_t threads; /* default: one per core */
    weir_simd simd;
    /* A ceiling, in bytes, on the resident memory that the bake adds to the process, mapped inputs included. What
     * cannot fit is refused with WEIR_NO_MEMORY. Default: three quarters of the free memory. */
    uint64_t max_ram;
    weir_allocator allocator; /* for Weir's own memory, not that of the libraries that it calls */
    weir_log log;             /* told what the pack leaves out, and of saved work, from the calling thread */
    weir_file_hook files_read;
    weir_progress progress;
    const char *name; /* of the asset, if there is only one; default: its file's, without folder and extension */
    /* For a program that does nothing but bake: a `max_ram` that is given covers all of the process. The bake then
     * also stops malloc and libvips from keeping freed memory, which are settings of the whole process. */
    bool max_ram_is_for_process;
    /* The names of nodes or assets that must be able to move, and so are never joined with their neighbours. Nodes
     * that a model animates need not be named. It is an error if a name matches none. */
    const char *const *separate;
    size_t separate_count;
    /* To spread a bake over machines: this call does part `shard`, from 1, of `shard_count`, and `output` is then a
     * shard and not a pack. weir_merge makes the pack of them all. Default: the whole bake. */
    uint32_t shard, shard_count;
    /* An image that is not where its model says is searched for in the folders that the model may use. Those that
     * are still missing are all logged, and fail the bake with WEIR_NOT_FOUND. This drops their maps instead. */
    bool skip_missing_images;
    /* Of the names in models and on disk that are not UTF-8, as iconv spells it, such as "windows-1252". */
    const char *name_encoding;
    weir_lookup_hook lookups; /* with `files_read`, tells a cache when the pack is stale */
    bool separate_maps;       /* never code the maps of a material together */
    weir_precision precision;
} weir_bake_desc;

/* Blocks until the pack is written. On failure, whatever was at `output` is untouched. `info` is optional; of a
 * shard it has only `bytes` and the whole scene's counts.
 *
 * A long bake saves its work in OUTPUT.weir-work, from which the same call resumes if it fails, is cancelled or is
 * killed. After success that file is removed or, if there are several inputs, left small, so that the next bake
 * does only those that have changed. docs/long-bakes.md has the details. */
WEIR_API weir_status weir_bake(const weir_bake_desc *desc, weir_pack_info *info, weir_error *error);

/* Tells `hook` the path of each model and image that a bake would make an asset of, in order. It searches the
 * folders among `desc->inputs`, and opens no file. Blocks. */
WEIR_API weir_status weir_bake_list_inputs(const weir_bake_desc *desc, weir_file_hook hook, weir_error *error);

#ifdef __cplusplus
}
#endif
#endif
