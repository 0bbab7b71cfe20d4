/* The stream's shared state, and the calls between its files. weir_stream_update, in stream.c, shows the order in
 * which they run. Each part with a pointer below keeps its state to itself.
 *
 *   Packs            packs.c           opening one in stages, and closing it
 *                    partial_packs.c   following one whose source lacks some of it
 *                    outages.c         trying pages again once its source answers
 *                    trim.c            giving host memory back once much has closed
 *                    names.c           finding things in one
 *   Choosing pages   instances.c       instances, and the BVH over them
 *                    instance_options.c, replaced_materials.c   how each is drawn, and with which materials
 *                    scene_changes.c   where they have changed, for caches of pictures
 *                    scene_walk.c      visiting the meshes in a view
 *                    views.c           which cuts a frame needs, and their lists
 *                    camera_motion.c   where a view is heading, and whether its last cut still serves
 *                    cut_jobs.c        making those cuts side by side
 *                    scene_cut.c       cutting each mesh for a camera, within a limit on items
 *                    join_cut.c        cutting a join and its parts
 *                    cut_pages.c       the geometry pages that a cut met, and wants
 *                    feedback.c        which texture pages the shaders sampled
 *                    texture_wants.c   wanting those, and regions
 *   Loading them     page_sets.c       a pack's pages as residency sources
 *                    page_loads.c      reading one, and converting it for its pool
 *                    decode_switch.c   changing the form that textures have on the device
 *   Using them       resident_pages.c  following arrivals, moves and evictions into the cut and the tables
 *                    joint_pages.c     tying the planes of a joint page together
 *                    occluders.c       keeping the occluders of geometry pages
 *                    page_tables.c     room for the tables
 *                    layout.c          the shape of slabs
 *
 * src/residency ranks the wants against the budget, and evicts. */
#ifndef WEIR_STREAM_STATE_H
#define WEIR_STREAM_STATE_H

#include "base/intern.h"
#include "geometry/bvh.h"
#include "stream/open_pack.h"

typedef struct pack_handle {
    weir_open_pack *pack; /* NULL while the handle is free */
    uint32_t generation;
} pack_handle;

typedef struct extension_slot {
    const weir_extension_hooks *hooks; /* NULL until it is first needed */
    void *state;
} extension_slot;

struct weir_stream {
    weir_heap heap;
    weir_stream_desc desc; /* with its defaults filled in, and today's budget and decode mode */
    weir_residency *residency;
    weir_unpacker unpacker;
    _Atomic uint64_t read_bytes;
    weir_lock lock; /* guards `jobs`, and what loads report to packs */
    uint32_t jobs;  /* of weir_pack_submit, in flight */
    uint64_t frame;
    bool changed;       /* an instance or a pack has, since the views were last cut */
    bool unsettled;     /* anything else has, since the last update ended */
    bool out_of_memory; /* likewise */

    struct pack_list {
        WEIR_ARRAY(pack_handle) handles;
        weir_open_pack *closed; /* those that loads or jobs still use */
        uint32_t opened;
        uint32_t material_orders; /* handed out so far; draws are sorted by them */
        uint32_t preview_pins;
        WEIR_ARRAY(page_set *) sets_by_source;
    } packs;
    struct replaced_materials {
        weir_intern_table sets, copies;
        weir_interned *retired; /* copies that only the last draw lists may use */
    } replaced;
    struct trimming {
        uint64_t peak_pages; /* the most that the open packs have had since the last trim */
        uint64_t last_frame; /* that may draw what has closed */
        bool under_way;
    } trimming;
    struct instance_set *instances;
    struct change_logs {
        struct change_log {
            WEIR_ARRAY(weir_sphere) spheres, taken; /* since its reader's last call, and by that */
        } of_reader[WEIR_MAX_CHANGE_READERS];
        uint32_t added_readers;
        uint32_t whole; /* a bit for each log. Without it, nothing is logged there until its reader's next call */
    } changes;
    struct cut_jobs *cut_jobs;
    struct occluders *occluders;
    struct view_set *views;
    struct feedback *feedback;
    struct resident_pages *resident;
    struct page_tables *tables;
    struct joint_pages *joint;
    extension_slot extensions[WEIR_EXTENSION_COUNT];

    /* As the last update left them: */
    struct outcome {
        weir_stream_state state;
        uint64_t quiet_frames; /* in a row, with nothing changing or loading */
        float load_frames;     /* how long a load takes */
        bool pages_missing, pages_failed, lists_coarsened;
    } outcome;
};

/* Loops over the extensions that have a hook. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `slot` is a part of a declaration */
#define EACH_EXTENSION(slot, stream, hook)                                                                         \
    for (const extension_slot *slot = (stream)->extensions; slot < (stream)->extensions + WEIR_EXTENSION_COUNT;    \
         slot++)                                                                                                   \
        if (slot->hooks && slot->hooks->hook)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Of a sorted array, the last element whose `key` is at most `value`, or the first. A branchless binary search. */
#define FIND_LAST(found, array, count, key, value)                                                                 \
    do {                                                                                                           \
        (found) = (array);                                                                                         \
        for (uint32_t left = (count); left > 1; left -= left / 2)                                                  \
            (found) += (found)[left / 2].key <= (value) ? left / 2 : 0;                                            \
    } while (0)

/* Each part's create returns false when out of memory, and its destroy is safe whatever that returned. */

/* instances.c */
bool weir_instances_create(weir_stream *stream);
void weir_instances_destroy(weir_stream *stream);
/* An update's work: refits, and places some of the instances that were made before their packs' headers came. */
void weir_instances_advance(weir_stream *stream);
void weir_instances_note_ready(const weir_open_pack *pack);
void weir_instances_close_pack(const weir_open_pack *pack);
const weir_bvh *weir_instances_tree(const weir_stream *stream); /* its items are for weir_instance_at */
weir_bvh_leaf weir_instance_leaf(const weir_instance_state *instance);
void weir_instance_note_change(weir_stream *stream, weir_instance_state *instance); /* in how it is drawn */
const weir_instance_state *weir_instance_at(const weir_stream *stream, uint32_t item);
/* Steps through all that exist: the first if `after` is NULL, and NULL after the last. */
weir_instance_state *weir_instances_next(const weir_stream *stream, const weir_instance_state *after);

/* instance_options.c */
weir_materials weir_instance_materials(const weir_instance_state *instance); /* safe from any cut's thread */
uint32_t weir_pack_material_number(const weir_open_pack *pack, const weir_material *material);   /* or WEIR_NONE */
weir_open_pack *weir_pack_of_material(const weir_stream *stream, const weir_material *material); /* or NULL */

/* replaced_materials.c */
weir_materials weir_instance_preview_materials(const weir_instance_state *instance); /* only number 0 */
const weir_replacement *weir_replacements_of(const weir_instance_state *instance, uint32_t *count);
void weir_replacements_release(weir_stream *stream, weir_instance_state *instance);
void weir_replacements_forget_pack(const weir_open_pack *pack); /* which still has its page tables */
void weir_replacements_free_retired(weir_stream *stream);

/* scene_changes.c */
/* Logs where an instance is, if it is shown. */
void weir_changes_log(weir_stream *stream, const weir_instance_state *instance, size_t instance_count);
void weir_changes_trim(weir_stream *stream, size_t instance_count); /* ends the life of the list that was taken */
void weir_changes_free(weir_stream *stream);

/* scene_walk.c */
bool weir_scene_build_node_trees(weir_open_pack *pack); /* false when out of memory */

/* join_cut.c */
bool weir_join_lists_bound(weir_open_pack *pack); /* false when out of memory */

/* cut_jobs.c. It is freed as one block. */
bool weir_cut_jobs_create(weir_stream *stream);

/* occluders.c */
enum { OCCLUDER_READS = 8 }; /* pages in flight, besides loads */
bool weir_occluders_create(weir_stream *stream);
void weir_occluders_destroy(weir_stream *stream);
/* For each view that culls, in each frame. `has_changed` says that it or the scene has. */
void weir_occluders_use(weir_stream *stream, bool has_changed);
void weir_occluders_release(weir_stream *stream); /* until they are next used */
/* Fills up to WEIR_GEOMETRY_RAW_BYTES, on any thread, and sorts the triangles in `device` if the page says so.
 * False if occluders are not in use, or when out of memory. */
bool weir_occluders_make(const weir_open_pack *pack, uint32_t page, const weir_bounded_page *bounded, void *device,
                         void *made);
/* Returns what a weir_bounded_page holds of them. `made` may be NULL. */
uint64_t weir_occluders_keep(weir_stream *stream, const void *made);
/* NULL if the page has none, and then `lacking` says whether reading it again would make some. */
const weir_page_occluders *weir_occluders_find(const weir_stream *stream, uint64_t position, bool *lacking);
void weir_occluders_read(weir_open_pack *pack, uint32_t page, const weir_bounded_page *resident);
void weir_occluders_advance(weir_stream *stream);
void weir_occluders_forget_pack(const weir_open_pack *pack);

/* views.c */
bool weir_views_create(weir_stream *stream);
void weir_views_destroy(weir_stream *stream);
void weir_views_forget_cuts(weir_stream *stream, bool free_all); /* and give back the memory of long lists */
uint64_t weir_views_list_bytes(const weir_stream *stream);
weir_status weir_views_prepare(const weir_view *view, weir_camera *camera, weir_error *error);
/* Fills the commands' draw lists. */
void weir_views_cut(weir_stream *stream, const weir_frame *frame, const weir_camera *cameras,
                    weir_commands *commands);

/* feedback.c */
bool weir_feedback_create(weir_stream *stream);
void weir_feedback_destroy(weir_stream *stream);
void weir_feedback_choose_pixels(const weir_stream *stream, weir_commands *commands);
void weir_feedback_want(weir_stream *stream);
void weir_feedback_discount(weir_stream *stream); /* what was sampled before the camera jumped */
/* Takes one table of a texture to be sampled wherever another was. */
void weir_feedback_copy(weir_stream *stream, uint32_t from_first_word, uint32_t to_first_word);
void weir_feedback_forget_pack(weir_stream *stream, const weir_open_pack *pack);
void weir_feedback_forget_table(weir_stream *stream, uint32_t first_word);
void weir_feedback_trim(weir_stream *stream);

/* texture_wants.c */
void weir_want_tile_and_ancestors(const weir_table_ref *table, weir_tile tile, float pixels, weir_urgency urgency);

/* decode_switch.c */
void weir_decode_switch_advance(weir_stream *stream);

/* resident_pages.c */
bool weir_resident_pages_create(weir_stream *stream);
void weir_resident_pages_destroy(weir_stream *stream);
bool weir_resident_pages_reserve(weir_stream *stream, uint64_t budget_bytes);
void weir_resident_pages_trim(weir_stream *stream);
void weir_resident_pages_follow(weir_stream *stream, const weir_command *commands, size_t count);
/* As weir_pack_find_geometry. */
weir_bounded_page *weir_pack_find_bounded(const weir_open_pack *pack, uint32_t page, weir_place *place);
weir_format weir_slab_pool(const weir_stream *stream, uint32_t slab);
/* Maps a tile or a tail of a base table by that entry, or unmaps it, and tells the extensions. */
void weir_base_tile_set(weir_open_pack *pack, const weir_texture *texture, weir_tile tile, uint32_t entry,
                        bool is_resident);

/* joint_pages.c */
bool weir_joint_pages_create(weir_stream *stream);
void weir_joint_pages_destroy(weir_stream *stream);
void weir_joint_pages_advance(weir_stream *stream);
bool weir_joint_pages_are_limited(const weir_stream *stream); /* the budget has too little room for records */
void weir_joint_pages_want(weir_open_pack *pack, const weir_joint_tile *joint, float gain, weir_urgency urgency);
void weir_joint_pages_follow(const page_set *set, const weir_joint_tile *joint, uint32_t plane,
                             const weir_command *command);
void weir_joint_pages_forget_pack(const weir_open_pack *pack);

/* page_tables.c */
weir_status weir_page_tables_create(weir_stream *stream, weir_error *error);
void weir_page_tables_destroy(weir_stream *stream);
weir_status weir_page_tables_add_pack(weir_open_pack *pack, weir_error *error); /* or WEIR_NOT_READY */
/* Has shaders filter an image's pack as a picture, once it has both its tables and an instance. */
void weir_page_tables_flag_picture(weir_open_pack *pack);
void weir_page_tables_remove_pack(weir_open_pack *pack);
/* Room that belongs to no texture. WEIR_NOT_READY while the budget makes it. */
weir_status weir_page_tables_take(weir_stream *stream, uint32_t size, uint32_t *first_word);
void weir_page_tables_release(weir_stream *stream, uint32_t first_word, bool was_waiting);
bool weir_page_tables_exist(const weir_stream *stream);
const uint32_t *weir_page_tables_words(const weir_stream *stream);
void weir_page_tables_retire(weir_stream *stream, uint64_t finished_frame);
void weir_page_tables_trim(weir_stream *stream);

/* trim.c */
void weir_trim_note_closing(const weir_open_pack *pack); /* which is still listed */
void weir_trim_load_buffers(weir_stream *stream);        /* to a share of the host memory that is left */
void weir_trim_advance(weir_stream *stream, uint64_t finished_frame);

#endif
