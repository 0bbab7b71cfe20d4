/* Packs: where their bytes come from, and what they hold. docs/pack-format.md gives the file's layout. */
#ifndef WEIR_PACK_H
#define WEIR_PACK_H

#include <weir/metadata.h>
#include <weir/order.h>
#include <weir/texture.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One request to a byte source: copy `size` bytes from `offset` to `to`, and call `finish`. Weir owns it. */
typedef struct weir_read {
    uint64_t offset;
    size_t size;
    void *to;
    /* Set this on failure; Weir adds the pack's name. For bytes that the source lacks, even if they may come later,
     * the status is WEIR_TRUNCATED, and `available_bytes` should say how many it has. */
    weir_error error;
    /* Call it once, inside `read` or later from any thread. It decompresses what was read, and so takes time. */
    void (*finish)(struct weir_read *read, weir_status status);
    /* Optional. True once nobody wants the bytes, so that the read may finish early with WEIR_CANCELLED. */
    bool (*cancelled)(const struct weir_read *read);
    weir_hash hash; /* with `size`, a cache key for these bytes in any pack; zero for a pack's start */
} weir_read;

/* A source of bytes. `read` is called from jobs, several at once, and may block. A short read is a failure. */
typedef struct weir_bytes {
    void (*read)(void *user, weir_read *read);
    void (*close)(void *user); /* optional; called once, after the last read has finished */
    void *user;
    uint64_t size;    /* when it was opened, as it may grow; 0 if unknown */
    const char *name; /* for messages; must last until `close` */
    /* Optional, for a cache. Called inside `finish` once the bytes have been found to match their hash. */
    void (*keep)(void *user, const weir_read *read);
} weir_bytes;

/* `allocator` may be NULL, here and below. Close the source with its `close`, unless a call takes it over. */
WEIR_API weir_status weir_bytes_open_file(const char *path, const weir_allocator *allocator, weir_bytes *bytes,
                                          weir_error *error);

/* `data` must last until the bytes are closed. */
WEIR_API weir_status weir_bytes_open_memory(const void *data, size_t size, const weir_allocator *allocator,
                                            weir_bytes *bytes, weir_error *error);

/* A pack inside an archive: `size` bytes of `whole` from `offset`. Takes over `whole` whatever the outcome, so for
 * several packs in one archive pass copies with no `close`. */
WEIR_API weir_status weir_bytes_open_part(const weir_bytes *whole, uint64_t offset, uint64_t size,
                                          const weir_allocator *allocator, weir_bytes *bytes, weir_error *error);

/* Whether the bytes start with a pack's signature. Eight bytes are enough. */
WEIR_API bool weir_pack_recognise(const void *start, size_t size);

/* How a pack that is made of several images has them. Each is on a rectangle, as a lone image is. */
typedef enum weir_image_set {
    WEIR_IMAGES_NONE,
    WEIR_IMAGES_PLACED, /* by their georeferencing, in the texels of the first, with finer ones in front */
    WEIR_IMAGES_STACKED /* all at the origin, as they share no map: show one asset at a time */
} weir_image_set;

typedef struct weir_pack_info {
    uint32_t version; /* of the file format */
    uint32_t up_axis; /* 0, 1 or 2 for X, Y or Z */
    bool image;       /* it holds one image, on a rectangle that faces +Z with one world unit per texel */
    uint64_t bytes;   /* the size of the whole pack */
    uint64_t first_picture_bytes; /* the header and the preview */
    uint64_t triangles;           /* at full detail, counting every instance */
    uint32_t assets, nodes, meshes, materials, textures;
    uint32_t pages;                           /* distinct ones */
    uint32_t format_pages[WEIR_FORMAT_COUNT]; /* by weir_format, counting duplicates */
    uint32_t pinned_pages[WEIR_FORMAT_COUNT]; /* the preview, mip tails, and roots, of which many pin few */
    uint32_t table_words;                     /* the size of its page tables, in 32-bit words */
    double low[3], high[3];                   /* the default scene's bounds, in source coordinates */
    double quantisation_error; /* the farthest that a vertex of that scene lies from its source, in those units */
    /* Level 1 is a part of the preview, 2 all of it, 3 the roots and mip tails, and each further one a finer level
     * of every mesh and texture that has one. */
    weir_levels levels;
    /* Of `pinned_pages`, those of each form after the first four; see docs/pack-format.md. */
    uint32_t later_form_pins[12];
    /* Materials whose maps are coded together. The rest are means over those, for the finest level. */
    uint32_t joint_materials;
    float joint_bits; /* that a texel of all its maps takes on a device that decodes per sample */
    float joint_psnr; /* of its worst map, in dB, over the pages that are stored */
    /* Of `bytes`, those of each kind's pages after the preview, with their part of the index. Version 1 has zeros.
     */
    uint64_t geometry_bytes, texture_bytes;
    bool compact;       /* all of it was baked or merged at that quality */
    float compact_psnr; /* of the finest level of its worst compact texture, in dB; 0 if it has none */
    uint32_t image_set; /* a weir_image_set */
    bool unlit;         /* all its materials are */
    bool even_colors;   /* it is a scan whose colours hold no shading, so it looks best with `all_lit` */
} weir_pack_info;

/* Blocks, reads only the header, and leaves `bytes` open. */
WEIR_API weir_status weir_pack_peek(const weir_bytes *bytes, weir_pack_info *info, weir_error *error);

/* Gives the same info as weir_pack_peek, but fails on a truncated pack. Blocks, and closes `bytes` whatever the
 * outcome. */
WEIR_API weir_status weir_pack_inspect(const weir_bytes *bytes, weir_pack_info *info, weir_error *error);

typedef struct weir_asset_info {
    const char *name;              /* as weir_pack_find_asset and weir_merge take it; see weir_text_make_plain */
    uint64_t triangles;            /* at full detail, counting every instance */
    double low[3], high[3];        /* its bounds in the default scene; zeros if it has no triangles */
    const weir_metadata *metadata; /* never NULL */
} weir_asset_info;

typedef struct weir_asset_list {
    weir_pack_info info;
    const weir_asset_info *assets; /* in the pack's order */
    size_t count;
} weir_asset_list;

/* Does what weir_pack_inspect does, with no further reads, and lists the assets too. Blocks, and closes `bytes`
 * whatever the outcome. `*list` is NULL on failure. */
WEIR_API weir_status weir_pack_list_assets(const weir_bytes *bytes, const weir_allocator *allocator,
                                           weir_asset_list **list, weir_error *error);
/* Frees the names too. `list` may be NULL. */
WEIR_API void weir_asset_list_destroy(weir_asset_list *list);

typedef struct weir_verify_desc {
    uint32_t threads; /* default: one per core */
    weir_allocator allocator;
    weir_progress progress;
} weir_verify_desc;

/* Reads, hashes and parses every page, and fails on a truncated pack. Blocks, and closes `bytes` whatever the
 * outcome. `error` describes the first bad page. A failure with `*bad_pages` 0 means that the pages could not be
 * listed or read. `desc` may be NULL. */
WEIR_API weir_status weir_pack_verify(const weir_bytes *bytes, const weir_verify_desc *desc, uint64_t *bad_pages,
                                      weir_error *error);

/* Materials follow glTF's metallic-roughness model. */

typedef enum weir_map_kind {
    WEIR_MAP_BASE_COLOR,
    WEIR_MAP_METAL_ROUGH, /* roughness in green, metalness in blue */
    WEIR_MAP_NORMAL,
    WEIR_MAP_OCCLUSION, /* in red */
    WEIR_MAP_EMISSIVE,
    WEIR_MAP_COUNT
} weir_map_kind;

typedef enum weir_alpha { WEIR_ALPHA_OPAQUE, WEIR_ALPHA_MASK, WEIR_ALPHA_BLEND } weir_alpha;

typedef enum weir_material_flag {
    WEIR_MATERIAL_TWO_SIDED = 1,
    WEIR_MATERIAL_UNLIT = 2,
    WEIR_MATERIAL_PREVIEW = 4, /* an outline: draw it with a depth bias, behind whatever lands on it */
    WEIR_MATERIAL_FLAT = 8, /* the baker's, with no maps: its vertex colours stand for distant parts' materials */
    WEIR_MATERIAL_NO_OCCLUDER = 16, /* it hides nothing, though it is opaque; see weir_material_occlude */
    /* Glass is WEIR_ALPHA_BLEND whatever its glTF alphaMode. These say that the mode was OPAQUE, or MASK. */
    WEIR_MATERIAL_IGNORES_ALPHA = 32,
    WEIR_MATERIAL_TESTS_ALPHA = 64,
    WEIR_MATERIAL_IMAGE = 128, /* of a pack that is only images: weir_sample_image shows it best */
    WEIR_MATERIAL_SCAN = 256 /* it is unlit since the baker took it for a scan's, and not since its file says so */
} weir_material_flag;

typedef struct weir_material_map {
    uint32_t texture;      /* from a stream, the handle that shaders sample; 0 for none */
    uint32_t uv_set;       /* 0 or 1 */
    float transform[2][3]; /* uv' = transform * (u, v, 1) */
} weir_material_map;

typedef struct weir_material {
    const char *name;
    uint32_t flags;                   /* of weir_material_flag */
    uint32_t alpha;                   /* a weir_alpha */
    float base_color[4], emissive[3]; /* linear */
    float metallic, roughness, normal_scale, occlusion_strength, alpha_cutoff;
    /* The fraction of light that passes, tinted by the base colour, as through thin glass. Such a material is
     * blended. */
    float transmission;
    weir_material_map maps[WEIR_MAP_COUNT];
    const char *extras;                 /* the source's glTF `extras` as JSON, or "" */
    weir_material_map transmission_map; /* its red multiplies `transmission` */
    float absorption[3];                /* the fraction of that light which is lost inside thick glass */
} weir_material;

#ifdef __cplusplus
}
#endif
#endif
