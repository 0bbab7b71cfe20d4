/* What a stream keeps of each pack that it has open, and the calls on that. */
#ifndef WEIR_STREAM_OPEN_PACK_H
#define WEIR_STREAM_OPEN_PACK_H

#include "base/map.h"
#include "base/sort.h"
#include "geometry/bvh.h"
#include "stream/extension.h"

/* Those of a pack's pages of one form that go to one pool, as a source of the residency service. It numbers all the
 * form's pages. A form's *main* set has its pinned and plain ones, and exact pages and joint planes may need more.
 */
typedef struct page_set {
    weir_open_pack *pack;
    struct page_set *next; /* of its pack */
    uint32_t serial;       /* likewise; no other ever has it */
    weir_source source;    /* zero once closed, and if the pack has no such pages */
    weir_form form;
    weir_format pool; /* its pages are converted if that holds another form */
    bool is_main;
    bool takes_planes;            /* joint pages load as their planes, and are not decoded */
    bool retiring;                /* a decode switch has opened others in its place */
    bool in_use;                  /* from its opening until its last load has finished */
    const weir_texture *textures; /* those of this form */
    uint32_t texture_count;
    uint32_t pins_arrived; /* pinned pages below this number are resident */
    uint32_t dropped;      /* while it is retiring: pages below this number are gone */
} page_set;

/* NOLINTNEXTLINE(bugprone-macro-parentheses): `set` is a part of a declaration */
#define EACH_SET(set, pack) for (page_set *set = &(pack)->geometry; set; set = set->next)

typedef enum pack_stage {
    READING_HEADER,
    LOADING_PREVIEW,
    READING_CATALOG,
    AWAITING_TABLE, /* the budget is making room for its page tables */
    LOADING_TAILS,
    LOADING_ROOTS,
    PACK_READY
} pack_stage;

/* A read of the header, the catalog or the last byte, which runs as a job. */
typedef struct pack_read {
    weir_job job;
    weir_reader_op op;
    weir_status status;
    atomic_bool running; /* while set, its thread owns the rest */
} pack_read;

/* A page whose load found the pack's source too short. */
typedef struct lacking_page {
    uint64_t key;          /* its set and its number */
    uint32_t growth_epoch; /* as its load began */
} lacking_page;

/* How a pack whose source lacks some of it keeps up. */
typedef struct pack_growth {
    pack_read measurement;
    bool unread;        /* the measurement's result waits to be looked at */
    bool measured;      /* `received` is known */
    weir_error failure; /* of the last measurement */
    uint64_t received;
    uint64_t next_frame;               /* in which to measure */
    uint32_t pause;                    /* between measurements, in frames */
    _Atomic uint32_t epoch;            /* how often the source may have grown */
    uint32_t catalog_epoch;            /* as the last read of the catalog began */
    WEIR_ARRAY(lacking_page) reported; /* by loads; guarded by the stream's lock */
    weir_map lacking;                  /* the keys of pages that wait for the next epoch */
} pack_growth;

/* How a pack whose reads have failed waits for its source to answer again. */
typedef struct pack_outage {
    atomic_bool is_reported; /* by a load, since pages were last tried again */
    enum { OUTAGE_NONE, OUTAGE_PAUSING, OUTAGE_PROBING } step;
    pack_read probe;
    uint32_t pause;
    uint64_t next_frame; /* it ends with this, or at that time */
    double next_seconds;
} pack_outage;

/* What a walk needs of a node. */
typedef struct node_children {
    uint32_t root;   /* of its children's BVH; WEIR_NONE unless it has several */
    bool only_child; /* which is the next node */
    bool identity;   /* the node's own transform does nothing */
} node_children;

struct weir_open_pack {
    weir_stream *stream;
    weir_reader reader;
    uint32_t serial;
    _Atomic uint32_t jobs; /* of weir_pack_submit, in flight */
    weir_open_pack *next_closed;

    /* Opening: */
    pack_stage stage;
    pack_read opening;      /* while it runs, its thread also owns the reader's memory */
    weir_error failure;     /* a pack that has failed stays at its stage */
    weir_error pin_failure; /* of the last load of a pinned page; guarded by the stream's lock */
    uint32_t preview_pins;  /* all of the preview's pages, or none */
    pack_growth growth;
    pack_outage outage;

    /* Pages: */
    page_set geometry; /* the first of its sets */
    uint32_t sets_opened;
    uint32_t first_word; /* of its page tables, or 0 */

    /* Drawing: */
    uint32_t first_material_order;
    weir_material preview_material;
    node_children *children; /* for each node */
    box3 *list_bounds;       /* of the parts in each list of ports, in the space of its join's node */
    uint32_t *movables;      /* for each join, the root of the BVH of the movable nodes that it leaves out */
    weir_bvh trees;          /* all of those */
    /* Its instances, as indices + 1. From `first_unplaced` on, they have yet to take the header's bounds. */
    uint32_t first_instance, first_unplaced;
    uint32_t instance_count;
    uint32_t override_count;

    weir_keyed *names; /* sorted by hash */
    size_t name_count;
};

static inline page_set *geometry_set(weir_open_pack *pack) {
    return &pack->geometry;
}

/* packs.c */
weir_status weir_pack_find(const weir_stream *stream, weir_pack handle, weir_open_pack **pack, weir_error *error);
/* WEIR_OK once the pack is past that stage, and otherwise its failure or WEIR_NOT_READY. */
weir_status weir_pack_check_past(const weir_open_pack *pack, pack_stage stage, weir_error *error);
/* `start` runs as a job, and is given the pack. The operation's `done` must call weir_pack_end_read. */
void weir_pack_begin_read(weir_open_pack *pack, pack_read *read, void (*start)(void *pack),
                          void (*done)(weir_reader_op *op, weir_status status));
void weir_pack_end_read(weir_open_pack *pack, pack_read *read, weir_status status);
void weir_packs_advance(weir_stream *stream);
void weir_packs_free_closed(weir_stream *stream);

/* partial_packs.c */
void weir_growth_report(const page_set *set, uint32_t page, uint32_t growth_epoch); /* from any thread */
bool weir_growth_lacks(const page_set *set, uint32_t page);
weir_status weir_growth_advance(weir_open_pack *pack, bool catalog_lacking, weir_error *error);
void weir_growth_free(weir_open_pack *pack);

/* outages.c */
void weir_outage_report(weir_open_pack *pack, weir_status status); /* of a load that failed, from any thread */
void weir_outage_advance(weir_open_pack *pack);

/* names.c */
bool weir_names_index(weir_open_pack *pack); /* false when out of memory */

/* page_sets.c */
weir_status weir_page_sets_open_geometry(weir_open_pack *pack, weir_error *error);
/* Opens the sets that a texture form needs in the stream's decode mode, and pins its mip tails. */
weir_status weir_page_sets_open_form(weir_open_pack *pack, weir_form form, weir_error *error);
/* Neither finds one that is closed or retiring. The first is for a page that is not a plane, by its listed tag. */
page_set *weir_page_set_of_tag(weir_open_pack *pack, weir_form form, uint8_t tag);
page_set *weir_page_set_of_pool(weir_open_pack *pack, weir_form form, weir_format pool);
void weir_page_set_close(page_set *set);
void weir_page_sets_free_closed(weir_open_pack *pack); /* those that no load uses any more */
weir_status weir_page_set_pin(const page_set *set, uint32_t first, uint32_t end, weir_error *error);
/* WEIR_OK once the pinned pages below `end` are resident, and otherwise a load's failure or WEIR_NOT_READY. */
weir_status weir_page_set_check_pins(page_set *set, uint32_t end, weir_error *error);
void weir_page_set_want(const page_set *set, uint32_t page, float gain, weir_urgency urgency);

/* page_loads.c */
uint32_t weir_page_load_bytes(const page_set *set);
void weir_page_load(void *set, weir_load *load);
/* Which plane a page of the set is, or WEIR_NONE if it is none. */
uint32_t weir_page_plane(const page_set *set, uint32_t page, weir_joint_tile *joint);
/* The maps of a joint page, from the data of the upload of either plane. */
const weir_joint_map *weir_uploaded_maps(const page_set *set, const void *data);
/* What the host keeps of a geometry page, from the data of its upload. It may have no occluders. */
const weir_bounded_page *weir_uploaded_page(const void *data, const void **occluders);

#endif
