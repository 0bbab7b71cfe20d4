/* All that the stream's extensions may know of it. There are two: src/query casts rays, and src/paint draws marks.
 * They call the functions here, and the stream calls them back through hooks, from the first call that needs them.
 * The stream includes neither, so a program that uses neither links neither.
 *
 * Everything here is for the thread that calls the stream, unless it says otherwise. */
#ifndef WEIR_STREAM_EXTENSION_H
#define WEIR_STREAM_EXTENSION_H

#include "base/thread_pool.h"
#include "geometry/camera.h"
#include "geometry/materials.h"
#include "occlusion/occlusion.h"
#include "pack/reader.h"
#include "texture/table.h"

/* The stream */

weir_heap *weir_stream_heap(weir_stream *stream);
const weir_stream_desc *weir_stream_settings(const weir_stream *stream); /* with its defaults filled in */
uint64_t weir_stream_frame(const weir_stream *stream);                   /* of the latest update */
/* Makes this update, or else the next, return WEIR_NO_MEMORY. */
void weir_stream_note_no_memory(weir_stream *stream);
/* Converts a page of a texture, with the caller's decoder and range if there are any. Safe from any thread. */
weir_status weir_stream_convert_page(const weir_stream *stream, const weir_texture *texture, weir_form from,
                                     weir_form to, const void *page, void *converted, weir_error *error);

typedef enum weir_urgency { WEIR_NOT_WANTED, WEIR_WANTED_AHEAD, WEIR_NEEDED } weir_urgency;

/* What may be seen soon gives way to what is seen now. */
static inline float weir_urgency_weight(weir_urgency urgency) {
    return urgency == WEIR_NEEDED ? 1 : 0.25f;
}

/* Packs */

typedef struct weir_open_pack weir_open_pack;

weir_stream *weir_pack_stream(const weir_open_pack *pack);
weir_reader *weir_pack_reader(weir_open_pack *pack);   /* which has its header and catalog */
uint32_t weir_pack_serial(const weir_open_pack *pack); /* no other pack of the stream ever has it */
/* Rises whenever a pack whose source lacks some of it may have grown. Safe from any thread. */
uint32_t weir_pack_growth_epoch(const weir_open_pack *pack);
/* WEIR_OK once its roots and mip tails are resident, and otherwise its failure or WEIR_NOT_READY. */
weir_status weir_pack_check_ready(const weir_open_pack *pack, weir_error *error);
/* The groups of a geometry page, and where it lies. NULL unless it is resident. */
const weir_geometry_page *weir_pack_find_geometry(const weir_open_pack *pack, uint32_t page, weir_place *place);

/* Runs a job that reads from a pack. The pack, even if closed, lasts until weir_pack_job_finished is called, from
 * any thread. Extensions may have WEIR_EXTENSION_READS pages in flight in all. */
void weir_pack_submit(weir_open_pack *pack, weir_job *job);
void weir_pack_job_finished(weir_open_pack *pack);
void weir_stream_wait_for_jobs(weir_stream *stream);
enum { WEIR_EXTENSION_READS = 32 };

/* Instances */

/* Materials that one instance is drawn with, in place of all of its pack's. */
typedef struct weir_override {
    const weir_material *materials;
    void (*destroy)(struct weir_override *override); /* called when its instance is destroyed */
    /* Called when the materials that the instance would have without it have changed. */
    void (*follow)(struct weir_override *override, const weir_materials *under);
    /* The stream's to write: */
    uint32_t first_material_order;
    uint64_t drawn_frame; /* the last in which it was */
} weir_override;

/* While a pack has overrides, the hooks hear of its texture pages. */
void weir_pack_add_override(weir_open_pack *pack, weir_override *override);
void weir_pack_remove_override(weir_open_pack *pack);

/* A pointer to one lasts until an instance is created or destroyed. An extension writes only `override`. */
typedef struct weir_instance_state {
    weir_transform at;
    uint64_t id;
    weir_open_pack *pack;
    weir_override *override;
    struct replacement_set *replaced; /* NULL if it replaces no material */
    uint32_t node, generation;
    uint32_t layers; /* all, at first */
    bool hidden, keep_materials, no_occluder, no_shadow;
} weir_instance_state;

weir_status weir_instance_find(const weir_stream *stream, weir_instance handle, weir_instance_state **instance,
                               weir_error *error);
weir_instance weir_instance_handle(const weir_instance_state *instance);
/* Call it after giving the instance an override, which then follows its materials. */
void weir_instance_note_materials(weir_instance_state *instance);

typedef struct weir_scene_visitor {
    const weir_camera *camera;
    double proxy_pixels; /* see weir_bvh_visitor; 0 for every mesh at its own size */
    /* Optional. The walk then goes from near to far, and skips what this hides. Visits may add to it. */
    const weir_occlusion *occlusion;
    const weir_instance_state *only; /* default: all that the camera's view shows */
    bool ignores_layers;             /* also visits what the view's `layers` and `shadow` leave out */
    /* Called for each node with a mesh in view, with its transform to world axes with the eye at zero. Until a pack
     * is ready, it is also called for its preview, as node WEIR_NONE. Returns false to end the walk. */
    bool (*visit)(void *user, const weir_instance_state *instance, uint32_t node, const weir_transform *to_view);
    /* Optional. Called for a node that has a join, in place of `visit` for all the parts that the join covers. */
    bool (*visit_join)(void *user, const weir_instance_state *instance, uint32_t join,
                       const weir_transform *to_view);
    void *user;
} weir_scene_visitor;

/* Has walks see the changes to instances so far. An update does so before it walks. */
void weir_instances_refit(weir_stream *stream);
/* False if a visit ended it. It changes and allocates nothing, so several threads may walk at once. */
bool weir_scene_walk(const weir_stream *stream, const weir_scene_visitor *visitor);

/* Page tables */

/* One texture's page table. Its first word is the handle that shaders sample. */
typedef struct weir_table_ref {
    weir_open_pack *pack; /* NULL for no table */
    const weir_texture *texture;
    void *fork_user; /* NULL in the texture's base table, which the stream keeps */
    uint32_t first_word;
} weir_table_ref;

weir_table *weir_stream_table(weir_stream *stream); /* the words of all the tables */
weir_table_ref weir_base_table(weir_open_pack *pack, const weir_texture *texture);
weir_table_ref weir_table_at_word(const weir_stream *stream, uint32_t word);

/* A fork is a second table of a texture, which starts as a copy of the base table and is then the extension's to
 * keep. This sets `fork->first_word`, or returns WEIR_NOT_READY while the budget makes room; ask again next frame.
 */
weir_status weir_table_fork(weir_table_ref *fork, weir_error *error);
/* Also for a fork that never got its room, whose `first_word` is 0. */
void weir_table_release_fork(const weir_table_ref *fork);

/* Hooks, in the order of an update. All but `destroy` are optional. */

typedef struct weir_extension_hooks {
    void (*trim)(void *state); /* much has closed: give back the memory that is kept only for reuse */
    void (*begin_update)(void *state, uint64_t finished_frame);
    /* Something would sample that page or tail. Returns true if the stream need not want the base page. Also called
     * between updates, for a region. */
    bool (*want_tile)(void *state, const weir_table_ref *table, weir_tile tile, float gain, weir_urgency urgency);
    void (*before_service)(void *state); /* the time to want pages from the residency service */
    /* A base page or tail has come, moved or gone. `before` is the exact entry that it had. */
    void (*base_tile_changed)(void *state, const weir_texture *texture, weir_tile tile, uint32_t before);
    void (*after_service)(void *state);
    const weir_error *(*failure)(const void *state);              /* of the last update, or NULL */
    void (*forget_pack)(void *state, const weir_open_pack *pack); /* which is closed, and has no job left */
    void (*destroy)(void *state);                                 /* after all instances and packs have gone */
} weir_extension_hooks;

typedef enum weir_extension { WEIR_EXTENSION_QUERY, WEIR_EXTENSION_PAINT, WEIR_EXTENSION_COUNT } weir_extension;

void weir_stream_extend(weir_stream *stream, weir_extension which, const weir_extension_hooks *hooks, void *state);
void *weir_stream_extension(const weir_stream *stream, weir_extension which); /* its state, or NULL */

#endif
