/* The stream: packs, instances and views in; device commands and draw lists out. Each frame:
 *
 *     weir_stream_feedback(stream, words, count);            what an earlier frame sampled
 *     weir_stream_update(stream, &frame, &commands, &error);
 *
 * then carry out the commands, with weir_vulkan or code of your own, and draw. Call it from one thread at a
 * time. */
#ifndef WEIR_STREAM_H
#define WEIR_STREAM_H

#include <weir/geometry.h>
#include <weir/residency.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weir_stream weir_stream;

/* How the device keeps texture slabs. */
typedef enum weir_fetch {
    WEIR_FETCH_ATLAS, /* an image each, filtered by the device */
    WEIR_FETCH_BUFFER /* ranges of one RGBA8 texel buffer, filtered by the shader; pages decode on residency */
} weir_fetch;

/* When block-compressed texture pages are decoded. */
typedef enum weir_decode {
    WEIR_DECODE_DEFAULT,     /* per sample where the device can */
    WEIR_DECODE_PER_SAMPLE,  /* pages stay compressed on the device */
    WEIR_DECODE_ON_RESIDENCY /* pages become RGBA8 as they load, and take four times the room */
} weir_decode;

/* Bits for what a back end can sample beyond the formats below WEIR_FORMAT_COUNT. Pages that need what it lacks are
 * converted to one of those as they load. */
#define WEIR_SAMPLES(format) (1u << (format))
/* Its shaders define WEIR_JOINT for weir_texture.glsl, and so decode joint pages. It needs BC1 too. */
#define WEIR_SAMPLES_JOINT WEIR_SAMPLES(WEIR_FORMAT_END)
#define WEIR_SAMPLES_ALL (2 * WEIR_SAMPLES_JOINT - WEIR_SAMPLES(WEIR_FORMAT_BC1))

/* The shape of slabs, which the stream and the renderer must agree on. */
typedef struct weir_layout {
    weir_fetch fetch;
    uint64_t budget_bytes;
    uint64_t slab_bytes; /* one slab's cost against the budget; a renderer raises it if its device needs more */
    struct weir_slab_shape {
        uint32_t width, height; /* of an atlas, in texels */
        uint32_t across, down;  /* in pages; slot s is at (s % across, s / across), or at s in a buffer */
    } shapes[WEIR_FORMAT_COUNT];
    uint32_t fixed_slabs[WEIR_FORMAT_COUNT]; /* all 0, unless it is from weir_layout_plan_fixed */
    uint32_t samples; /* WEIR_SAMPLES bits, which the renderer sets; a layout of fixed pools ignores them */
    /* The device cannot copy BC7 and BC5 pages, so they get no WEIR_COMMAND_MOVE, and are loaded again instead. */
    bool cannot_move_blocks;
} weir_layout;

/* The shape of a slab of any format. It has no slots if the layout does not take that format. */
WEIR_API struct weir_slab_shape weir_layout_shape(const weir_layout *layout, weir_format format);

/* The layout for a budget. Slabs of atlases grow with the budget, from 256 KiB to 4 MiB. In a buffer they are 512
 * KiB. */
WEIR_API weir_layout weir_layout_plan(weir_fetch fetch, uint64_t budget_bytes);

/* For a renderer that cannot bind slabs one by one. Room is set aside for feedback and for `table_words`, the sum
 * over the packs to be open at once, and the pools permanently split the rest in proportion to `shares`. A pool is
 * one buffer, or one atlas with its slabs stacked from top to bottom. Slabs are numbered from 0 through the pools
 * in order, and pages never move. A pack that needs a pool with no share is refused, as is a mark if RGBA8 has
 * none. */
WEIR_API weir_layout weir_layout_plan_fixed(uint64_t budget_bytes, const float shares[WEIR_FORMAT_COUNT],
                                            uint32_t table_words);

/* The smallest budget at or above which weir_layout_plan always holds the pack's pinned pages. */
WEIR_API uint64_t weir_layout_minimum_budget(weir_fetch fetch, weir_decode decode, const weir_pack_info *pack);

/* Turns a page's blocks into 136 rows of 136 RGBA8 texels, on a job's thread, or in an update for a page that has
 * marks. Default: weir_codec_decode. */
typedef struct weir_page_decoder {
    weir_status (*decode)(void *user, weir_format format, const uint8_t *blocks, uint8_t *rgba, weir_error *error);
    void *user;
} weir_page_decoder;

/* For `prefetch_frames` in weir_stream_desc. */
#define WEIR_NO_PREFETCH UINT32_MAX

typedef struct weir_stream_desc {
    weir_layout layout;       /* required: from weir_layout_plan or the renderer */
    uint64_t host_bytes;      /* the cap on its host memory; default 256 MiB, or a quarter of a larger budget */
    uint64_t upload_bytes;    /* the cap on one frame's uploads and moves; default 8 MiB */
    uint32_t feedback_period; /* frames in which every pixel reports once: 1, 4, 16 (default) or 64 */
    uint32_t max_items;       /* in a draw list, which is coarsened to fit; default: what `host_bytes` holds */
    uint32_t prefetch_frames; /* how far to extrapolate a view, up to 60; default: as long as loads take */
    weir_decode decode;
    weir_page_decoder decoder;
    weir_simd simd;
    weir_allocator allocator;
    weir_jobs jobs;
    weir_log log;
    /* For all deep textures, in place of the range that each was baked with: */
    float range[2]; /* the source's values that are to sample as 0 and as 1; zeros keep each texture's own */
    float exposure; /* in stops */
} weir_stream_desc;

WEIR_API weir_status weir_stream_create(const weir_stream_desc *desc, weir_stream **stream, weir_error *error);

/* Waits for the reads in flight, and closes every pack. */
WEIR_API void weir_stream_destroy(weir_stream *stream);

/* The service behind the stream, for pages of the caller's own from the same budget. Create pools and sources on
 * it, pin and want their pages, and find their commands among the stream's. The stream begins its frames, services
 * it, and sets its budget and reservation. */
WEIR_API weir_residency *weir_stream_residency(const weir_stream *stream);

/* As weir_residency_set_budget. Slabs keep their size, and the renderer must allow for a larger budget first. */
WEIR_API weir_status weir_stream_set_budget(weir_stream *stream, uint64_t budget_bytes, weir_error *error);

/* Switches between compressed and decoded pages over the next frames, mip tails first. Each page is drawn in the
 * old form until the new has arrived. WEIR_OVER_BUDGET if the tails do not fit in both forms, and WEIR_NOT_READY
 * during an earlier switch. */
WEIR_API weir_status weir_stream_set_decode(weir_stream *stream, weir_decode decode, weir_error *error);

/* Packs. Zero is never a handle, and a stale handle is refused. */

typedef struct weir_pack {
    uint32_t index, generation;
} weir_pack;

/* Returns at once, and takes over `bytes` whatever the outcome. The content arrives over later updates. */
WEIR_API weir_status weir_stream_open(weir_stream *stream, const weir_bytes *bytes, weir_pack *pack,
                                      weir_error *error);

/* Also destroys the pack's instances. Does not wait for loads or frames in flight, so some of its host memory comes
 * back over the next few updates. */
WEIR_API void weir_stream_close(weir_stream *stream, weir_pack pack);

/* WEIR_OK once the pack's pinned roots and mip tails are resident, WEIR_NOT_READY before, or why it failed. */
WEIR_API weir_status weir_pack_status(const weir_stream *stream, weir_pack pack, weir_error *error);

/* These return WEIR_NOT_READY until that part of the pack has arrived: first the info, then the names. Results last
 * until the pack is closed. Of several things with one name, the first is found; "" names nothing. */
WEIR_API weir_status weir_pack_get_info(const weir_stream *stream, weir_pack pack, weir_pack_info *info,
                                        weir_error *error);

/* How many of the pack's bytes its source has, for weir_levels_reach; WEIR_NOT_READY until that is known. On a
 * partial pack the stream settles on the bytes that are there, and refines whenever more arrive. */
WEIR_API weir_status weir_pack_get_received(const weir_stream *stream, weir_pack pack, uint64_t *bytes,
                                            weir_error *error);

/* A node of a pack, with all its descendants. */
typedef struct weir_asset {
    weir_pack pack;
    uint32_t node;
} weir_asset;

/* The whole pack as it was baked. Valid at once: its instances show the pack's preview until the roots arrive. */
WEIR_API weir_asset weir_pack_scene(weir_pack pack);

/* Finds an asset by name. Each baked file is one, named as the file without its folder and extension. If no file
 * has that name, it finds a node. */
WEIR_API weir_status weir_pack_find_asset(const weir_stream *stream, weir_pack pack, const char *name,
                                          weir_asset *asset, weir_error *error);

/* Nodes are numbered depth first, from 0 for the scene. So a node's first child is the next, and its next sibling
 * comes after its descendants. The scene's children are the baked files. */
typedef struct weir_node_info {
    const char *name;
    uint32_t parent, descendants; /* the scene's parent is UINT32_MAX */
    uint64_t triangles;           /* at full detail, with its descendants' */
    double low[3], high[3];       /* their bounds in the scene; zeros if it has none */
    weir_transform to_scene;
} weir_node_info;

/* Its time grows with the node's descendants. */
WEIR_API weir_status weir_asset_get_info(const weir_stream *stream, weir_asset asset, weir_node_info *info,
                                         weir_error *error);

/* The credit and georeferencing of the baked file that the node is part of. The scene has those of its only file,
 * and none if it has several; weir_pack_list_assets gives them all. */
WEIR_API weir_status weir_asset_get_metadata(const weir_stream *stream, weir_asset asset, weir_metadata *metadata,
                                             weir_error *error);

WEIR_API weir_status weir_pack_find_material(const weir_stream *stream, weir_pack pack, const char *name,
                                             const weir_material **material, weir_error *error);

/* `texture` is what shaders pass to weir_sample, once weir_pack_status is WEIR_OK. `info` is optional. */
WEIR_API weir_status weir_pack_find_texture(const weir_stream *stream, weir_pack pack, const char *name,
                                            uint32_t *texture, weir_texture_info *info, weir_error *error);

/* The same by number, from 0 to below the count in the pack's info. */
WEIR_API weir_status weir_pack_get_material(const weir_stream *stream, weir_pack pack, uint32_t number,
                                            const weir_material **material, weir_error *error);
WEIR_API weir_status weir_pack_get_texture(const weir_stream *stream, weir_pack pack, uint32_t number,
                                           uint32_t *texture, weir_texture_info *info, weir_error *error);

/* Instances. A change shows in the next update. */

typedef struct weir_instance {
    uint32_t index, generation;
} weir_instance;

typedef struct weir_instance_desc {
    weir_asset asset;
    const weir_transform *at; /* takes the place of the node's own transform; default: none */
    uint64_t id;              /* the caller's number for it, which comes back in its placements and ray hits */
} weir_instance_desc;

WEIR_API weir_status weir_instance_create(weir_stream *stream, const weir_instance_desc *desc,
                                          weir_instance *instance, weir_error *error);
WEIR_API weir_status weir_instance_move(weir_stream *stream, weir_instance instance, const weir_transform *at,
                                        weir_error *error);
WEIR_API weir_status weir_instance_hide(weir_stream *stream, weir_instance instance, bool hidden,
                                        weir_error *error);
/* Parts under four pixels wide may be drawn together in vertex colours, with a WEIR_MATERIAL_FLAT material. This
 * forbids that for one instance, at the cost of more items from afar. One with marks or a replaced material always
 * keeps its own. */
WEIR_API weir_status weir_instance_keep_materials(weir_stream *stream, weir_instance instance, bool keep,
                                                  weir_error *error);
/* A view shows the instances whose mask shares a bit with its `layers`. An instance starts in all of them. */
WEIR_API weir_status weir_instance_set_layers(weir_stream *stream, weir_instance instance, uint32_t layers,
                                              weir_error *error);
/* Whether views that set `shadow` draw it. At first they do. */
WEIR_API weir_status weir_instance_cast_shadow(weir_stream *stream, weir_instance instance, bool casts,
                                               weir_error *error);
/* Whether its opaque surfaces hide things in views that set `occlusion`. At first they do. Turn it off for one that
 * your shaders make see-through, cut or move. */
WEIR_API weir_status weir_instance_occlude(weir_stream *stream, weir_instance instance, bool occludes,
                                           weir_error *error);
/* The same for a material of an open pack, wherever it is used. It sets or clears WEIR_MATERIAL_NO_OCCLUDER. */
WEIR_API weir_status weir_material_occlude(weir_stream *stream, const weir_material *material, bool occludes,
                                           weir_error *error);
/* Draws the instance with `replacement` wherever it has `original`, a material of its pack. With no `original`, it
 * is for all of them, and earlier replacements are forgotten. With no `replacement`, the pack's are used again.
 *
 * A replacement is a material of any open pack, or one of your own, which is copied and may have any open pack's
 * textures. WEIR_NOT_READY until those packs are ready; when one of them closes, the replacement is forgotten.
 * Vertex colours multiply it, and ray hits still give the pack's material. */
WEIR_API weir_status weir_instance_replace_material(weir_stream *stream, weir_instance instance,
                                                    const weir_material *original, const weir_material *replacement,
                                                    weir_error *error);
WEIR_API weir_status weir_instance_destroy(weir_stream *stream, weir_instance instance, weir_error *error);

typedef struct weir_sphere {
    double centre[3], radius;
} weir_sphere;

/* Where the world has changed, for caches of rendered images such as shadow maps. Valid until its reader's next
 * call, or an update. */
typedef struct weir_changes {
    /* The old and new bounds of each instance that was created, moved, hidden, destroyed or given other
     * options or materials, or whose pack has become ready. */
    const weir_sphere *spheres;
    size_t count;
    bool everywhere;    /* the list is incomplete, as in the first call or after a long gap: assume all changed */
    weir_sphere bounds; /* of all that is shown; the radius is negative if nothing is */
} weir_changes;

/* Returns the changes since the last call. It is reader 0. */
WEIR_API weir_changes weir_stream_take_changes(weir_stream *stream);

enum { WEIR_MAX_CHANGE_READERS = 32 };

/* A further reader, which gets every change too, and lasts as long as the stream. One that stops reading soon costs
 * nothing. */
WEIR_API weir_status weir_stream_add_change_reader(weir_stream *stream, uint32_t *reader, weir_error *error);
WEIR_API weir_changes weir_stream_read_changes(weir_stream *stream, uint32_t reader);

/* Frames */

/* Shaders write feedback to a buffer of WEIR_FEEDBACK_WORDS 32-bit words. It starts each frame zeroed, and the
 * budget counts it. A frame has at most WEIR_MAX_VIEWS views. */
enum { WEIR_FEEDBACK_WORDS = 32768, WEIR_MAX_VIEWS = 16 };

/* What one pixel of a view with weight 1 adds to a page's count. */
enum { WEIR_FEEDBACK_UNIT = 16 };

/* Reads one finished frame's feedback buffer. Words that name no page are ignored, so those with bit 30 set are
 * free for other readers, such as shadows. */
WEIR_API void weir_stream_feedback(weir_stream *stream, const uint32_t *words, size_t count);

/* A part of a texture, and the size at which it is shown. */
typedef struct weir_region {
    uint32_t texture;
    float low[2], high[2];  /* in UV, from 0 to 1 */
    uint32_t width, height; /* on screen, in pixels */
    bool ahead;             /* a prefetch: it is not shown yet */
} weir_region;

/* Wants the region's pages in the next update. For drawing that writes no feedback, such as a user interface. */
WEIR_API weir_status weir_stream_want_region(weir_stream *stream, const weir_region *region, weir_error *error);

/* The resident page that serves a texel. */
typedef struct weir_texel_source {
    uint32_t level;   /* the level asked for, or the nearest coarser one that is resident */
    bool decoded;     /* it is held as RGBA8, and stored as something else */
    weir_place place; /* of a joint page, its first plane's */
    bool finest;      /* it is the level asked for, or predicts that so well that the pack leaves it out */
} weir_texel_source;

/* Finds the page that a shader would sample for the texture `handle`, at a UV from 0 to 1 and a mip level. */
WEIR_API weir_status weir_stream_find_texel(const weir_stream *stream, uint32_t handle, float u, float v,
                                            uint32_t level, weir_texel_source *found, weir_error *error);

typedef struct weir_frame {
    uint64_t number;   /* from 1, rising */
    uint64_t finished; /* the device has finished every frame up to this one */
    const weir_view *views;
    uint32_t view_count;
} weir_frame;

/* A range of words. */
typedef struct weir_span {
    uint32_t first, count;
} weir_span;

/* What the renderer must do in one frame. The stream owns all of it, and it stays valid until the next update or
 * until a pack is closed. */
typedef struct weir_commands {
    uint64_t frame, finished;
    /* Slabs, uploads and moves, in order. `pool` is the pages' weir_format, or a pool of the caller's. */
    const weir_command *slab_commands;
    size_t slab_command_count;
    /* The page tables, as one buffer of words. Each patch is a span of them to copy to the device. When
     * `table_words` changes, make a new buffer, and free the old one once this frame has finished; the patches then
     * cover all of it. */
    const uint32_t *table;
    uint32_t table_words;
    const weir_span *patches;
    size_t patch_count;
    /* A pixel writes feedback when (x & mask) == phase[0] and (y & mask) == phase[1]. */
    uint32_t feedback_mask, feedback_phase[2];
    const weir_draw_list *lists; /* one for each view, followed by up to as many prefetch lists */
    uint32_t list_count;
} weir_commands;

/* Runs one frame: ranks the wanted pages, starts loads and makes the draw lists. Does no I/O and, once its arrays
 * have grown, no allocation. On WEIR_NO_MEMORY the commands must still be carried out, and the draw lists lack what
 * did not fit. */
WEIR_API weir_status weir_stream_update(weir_stream *stream, const weir_frame *frame, weir_commands *commands,
                                        weir_error *error);

/* Blocks until the reads and loads in flight have finished. For tools and loading screens. */
WEIR_API void weir_stream_wait(weir_stream *stream);

typedef enum weir_stream_state {
    WEIR_STREAM_LOADING, /* pages are on their way, or feedback has yet to catch up with a change */
    WEIR_STREAM_SETTLED, /* all that is wanted is resident */
    WEIR_STREAM_LIMITED, /* settled on as much as the budget holds, or on a list that was coarsened to fit */
    WEIR_STREAM_FAILED   /* settled without a page or a pack that could not be loaded */
} weir_stream_state;

/* Says that shaders will sample other pages though no view or instance has changed, as when the lighting does. */
WEIR_API void weir_stream_unsettle(weir_stream *stream);

typedef struct weir_stream_stats {
    weir_stream_state state;
    weir_error failure;  /* with WEIR_STREAM_FAILED */
    uint64_t read_bytes; /* from packs, since the stream was created */
    uint64_t host_bytes, host_peak_bytes;
    weir_residency_stats residency;
} weir_stream_stats;

/* Cheap enough for every frame. */
WEIR_API void weir_stream_get_stats(const weir_stream *stream, weir_stream_stats *stats);

#ifdef __cplusplus
}
#endif
#endif
