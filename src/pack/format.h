/* The structures of a pack file, and their fields. docs/pack-format.md is the specification. */
#ifndef WEIR_PACK_FORMAT_H
#define WEIR_PACK_FORMAT_H

#include "base/fields.h"
#include "base/heap.h"
#include "base/material.h"
#include "base/vector.h"
#include "page/convert.h"
#include "page/joint.h"
#include "texture/pyramid.h"

#include <weir/pack.h>

enum {
    WEIR_PACK_VERSION = 2,
    WEIR_VERSION_1_FORMS = 4, /* that its header counts the pages of, however many Weir comes to know */
    WEIR_HEADER_BYTES = 2048,
    WEIR_FIRST_PICTURE_BYTES = 128 << 10, /* the most that the header and the preview take */
    WEIR_PREVIEW_PAGES = 20,
    WEIR_INDEX_PART = 256, /* pages that one part of the index lists */
    WEIR_EXTENT_BYTES = 32,
    WEIR_BUNDLE_SIDE = 4,
    WEIR_BUNDLE_PAGES = WEIR_BUNDLE_SIDE * WEIR_BUNDLE_SIDE,
    WEIR_MAX_CATALOG_BYTES = 1 << 30,
    /* A catalog unpacks to no more than this, plus so many times its stored size. */
    WEIR_SMALL_CATALOG_BYTES = 4 << 20,
    WEIR_MAX_CATALOG_RATIO = 256,
    WEIR_MAX_PAGES = 1 << 27, /* of each form */
    WEIR_MAX_NODE_DEPTH = 256
};

/* Those that a file may give a material. */
enum {
    WEIR_STORED_MATERIAL_FLAGS = WEIR_MATERIAL_TWO_SIDED | WEIR_MATERIAL_UNLIT | WEIR_MATERIAL_IGNORES_ALPHA |
                                 WEIR_MATERIAL_TESTS_ALPHA | WEIR_MATERIAL_SCAN
};

/* What the hashes of a pack's other parts are seeded with. A page's seed is its codec's. */
enum { WEIR_SEED_HEADER = 256, WEIR_SEED_CATALOG, WEIR_SEED_INDEX };

/* A bake's shards and saved work start with this, and are no packs. */
#define WEIR_WORK_MAGIC "WeirWork"

/* Bytes in the file: one zstd frame, or the plain bytes when `stored` equals `raw`. */
typedef struct weir_extent {
    uint64_t offset;
    uint32_t stored, raw;
    weir_hash hash;
    uint8_t codec_tag; /* of a page; see weir_page_codec_row */
} weir_extent;

/* The lattice that a mesh is quantised to: positions are whole numbers of steps from the origin. */
typedef struct weir_lattice {
    double origin[3], step;
    uint32_t size[3];
} weir_lattice;

typedef struct weir_header {
    weir_pack_info info;                    /* its counts of pages are by pool, and follow from these two */
    uint32_t form_pages[WEIR_FORM_COUNT];   /* counting repeats */
    uint32_t pinned_pages[WEIR_FORM_COUNT]; /* the first of those: the preview and roots, or mip tails */
    weir_lattice preview_lattice;
    uint32_t preview_flags; /* of its material */
    float preview_glow;     /* what its vertices' glow is multiplied by */
    uint32_t preview_pages;
    weir_extent preview[WEIR_PREVIEW_PAGES];
    weir_extent catalog;
    /* Version 1 has none of these: */
    uint32_t unpinned_root_pages; /* they follow the pinned pages of geometry */
    uint32_t joins, flat_materials, port_lists, ports;
    uint32_t exact_pages; /* of the BC7 form, which go to the RGBA8 pool */
} weir_header;

/* A node that can move stays out of the joins above it. */
enum { WEIR_NODE_MOVABLE = 1 };

/* Nodes are in depth-first order. Node 0 is the scene, and its children are the assets. */
typedef struct weir_node {
    const char *name, *extras;
    uint32_t descendants, mesh; /* or WEIR_NONE */
    weir_transform transform;
    uint32_t flags;
    uint32_t annotation_bytes;
    const uint8_t *annotations; /* see annotations.h */
    /* Not stored: */
    uint32_t parent, join; /* or WEIR_NONE */
    box3 bounds;           /* of its mesh and descendants, before its transform */
} weir_node;

/* The coarsest level in which a mesh's long open borders are whole. */
typedef struct weir_border_level {
    uint32_t first_page; /* WEIR_NONE if there is no such level */
    uint32_t page_count; /* 0 if it is the finest group of the root */
} weir_border_level;

/* The source had no normals, and any that the mesh has follow from its positions. */
enum { WEIR_MESH_DERIVED_NORMALS = 1 };

typedef struct weir_mesh {
    const char *name;
    weir_lattice lattice;
    double base_step; /* the coarsest step that any vertex was rounded to */
    uint64_t triangles;
    uint32_t page_count; /* of its hierarchy, without the root */
    uint32_t material_count;
    /* Its root is consecutive groups, coarsest first, in a page that it may share with other roots. */
    uint32_t root_page, root_group, root_groups;
    weir_hash root_hash;
    weir_border_level border;
    uint32_t flags; /* WEIR_MESH_ bits */
    const char *extras;
    /* Not stored: */
    uint32_t first_page;      /* among the geometry pages */
    uint32_t first_material;  /* in the catalog's `mesh_materials` */
    uint32_t first_port_page; /* the first of its pages that a port leads to, or WEIR_NONE */
} weir_mesh;

/* A join is a hierarchy over all the static parts in a node's subtree, and is drawn in their place. A part is a
 * node with a mesh. The join's finest level is a copy of one level of each, and links to lists of ports. */
typedef struct weir_join {
    uint32_t node;
    weir_transform frame; /* from the space of its mesh to that of its node */
    uint32_t list_count;
    /* Not stored: */
    uint32_t first_list;
} weir_join;

/* A group of a part's mesh, from which that mesh's own cut starts. */
typedef struct weir_port {
    uint32_t node;
    uint32_t target; /* a page or a group of the root; see geometry/page.h */
} weir_port;

typedef struct weir_texture {
    weir_texture_info info;                   /* its `format` is a weir_form */
    uint32_t tail_page;                       /* a pinned page, which it may share with other tails */
    uint8_t tail_blocks[WEIR_TAIL_LEVELS][2]; /* where each level of the tail lies in that */
    weir_hash tail_hash;
    weir_texture_coding coding;
    const uint8_t *tags; /* the listed tag of each page, or NULL if all are plain */
    /* Not stored: */
    const struct weir_texture *const *joint_maps; /* those of its group by their places, or NULL if it has none */
    const struct weir_texture
        *group[WEIR_JOINT_MAPS]; /* the same, of the group whose number is this texture's + 1 */
    weir_pyramid pyramid;
    uint32_t first_page; /* among the pages of its form */
    uint32_t first_word; /* of its page table, from the first of its pack's */
} weir_texture;

/* A run's rank is its place in the file: the mip tails, the roots, and then each finer level. */
enum { WEIR_RANK_TAILS, WEIR_RANK_ROOTS };

/* A rectangle of pages, numbered row by row: one level of a texture, or in one row a level of a mesh or a form's
 * pinned pages. */
typedef struct weir_run {
    uint32_t form, first_page, count, across, rank;
    /* Not stored: */
    uint32_t first_bundle;
} weir_run;

/* Neighbouring pages of a run, which lie together in the file. */
typedef struct weir_bundle {
    uint32_t run, number;
} weir_bundle;

/* Textures are in order of form, and runs of form and first page. A material's map names texture n as n + 1. */
typedef struct weir_catalog {
    weir_node *nodes;
    weir_mesh *meshes; /* the scene's, and then one for each join */
    uint32_t *mesh_materials;
    weir_material *materials; /* the scene's, and then the flat ones, which show a join's vertex colours */
    weir_texture *textures;
    weir_run *runs;
    weir_extent *index;
    weir_join *joins;
    uint32_t *port_list_ends; /* by list: the port after its last */
    weir_port *ports;
    uint32_t mesh_material_count, run_count;
    /* Not stored: */
    weir_bundle *bundles;       /* in the file's order */
    uint32_t *bundle_positions; /* in the index, of the first page of each bundle of each run */
    uint32_t bundle_count;
    uint32_t form_tags[WEIR_FORM_COUNT]; /* a bit for each listed tag that a page of the form has, but the plain */
    uint32_t joint_tiles;                /* how many joint pages it has, counting each once */
} weir_catalog;

static inline weir_transform weir_lattice_transform(const weir_lattice *lattice) {
    return transform_scale_and_move(lattice->step, VEC3(lattice->origin));
}

static inline uint32_t weir_all_meshes(const weir_header *header) {
    return header->info.meshes + header->joins;
}

static inline uint32_t weir_all_materials(const weir_header *header) {
    return header->info.materials + header->flat_materials;
}

/* The page after the last that holds roots. */
static inline uint32_t weir_roots_end(const weir_header *header) {
    return header->pinned_pages[WEIR_FORM_GEOMETRY] + header->unpinned_root_pages;
}

/* Where some roots are not pinned, the first group of the first page of roots is a shape that stands in for any of
 * them. It spans a lattice of this many steps each way. */
enum { WEIR_STAND_IN_STEPS = 2 };

/* Where the catalog's `ports` has the first of a list. One past the last list gives their end. */
static inline uint32_t weir_first_port(const weir_catalog *catalog, uint32_t list) {
    return list ? catalog->port_list_ends[list - 1] : 0;
}

/* The geometry page that holds a mesh's page or a group of its root. */
static inline uint32_t weir_page_of_target(const weir_mesh *mesh, uint32_t target) {
    return weir_target_kind(target) == WEIR_TARGET_PAGE ? mesh->first_page + target : mesh->root_page;
}

/* The offsets of the index's parts and pages count from here, since the catalog's size depends on them. */
static inline uint64_t weir_body_start(const weir_header *header) {
    return header->catalog.offset + header->catalog.stored;
}

/* The pages that the index lists: all but the preview's. */
static inline uint32_t weir_listed_pages(const weir_header *header) {
    uint32_t pages = 0;
    for (int form = 0; form < WEIR_FORM_COUNT; form++)
        pages += header->form_pages[form];
    return pages - header->preview_pages;
}

static inline uint32_t weir_index_parts(const weir_header *header) {
    return (uint32_t)weir_divide_up(weir_listed_pages(header), WEIR_INDEX_PART);
}

/* What the file takes without its pages. */
static inline uint64_t weir_least_bytes(const weir_header *header) {
    return weir_body_start(header) + (uint64_t)weir_listed_pages(header) * WEIR_EXTENT_BYTES;
}

static inline bool weir_catalog_may_shrink(uint64_t raw, uint64_t stored) {
    return raw <= WEIR_SMALL_CATALOG_BYTES + WEIR_MAX_CATALOG_RATIO * stored;
}

/* The failure of a read past the end of a source that has `size` bytes. */
static inline weir_status weir_error_short(weir_error *error, uint64_t size) {
    weir_error_set(error, WEIR_TRUNCATED, "truncated: it ends at byte %" PRIu64, size);
    error->available_bytes = size;
    return WEIR_TRUNCATED;
}

/* header.c. A function named for fields both reads and writes them: see base/fields.h. */
void weir_extent_fields(weir_fields *fields, weir_extent *extent);
/* A page is small, so its codec's tag is stored in the top byte of its raw size. */
void weir_page_extent_fields(weir_fields *fields, weir_extent *extent);
void weir_lattice_fields(weir_fields *fields, weir_lattice *lattice);
bool weir_lattice_is_valid(const weir_lattice *lattice);

void weir_header_write(weir_header *header, uint8_t bytes[WEIR_HEADER_BYTES]);
/* `size` is how much of the header the file has. */
weir_status weir_header_read(const uint8_t *bytes, size_t size, weir_header *header, weir_error *error);

/* catalog.c. Returns the size; `bytes` may be NULL to measure. */
size_t weir_catalog_write(const weir_header *header, weir_catalog *catalog, uint8_t *bytes, size_t size);
/* Checks it too. Names point into `bytes`. */
weir_status weir_catalog_read(const weir_header *header, const uint8_t *bytes, size_t size, weir_scope *scope,
                              weir_catalog *catalog, weir_error *error);

/* Fills the catalog's fields that are not stored, and the header's `form_pages` and table size, from its counts of
 * things and of pinned pages. False when they pass a limit or the nodes are no tree. */
bool weir_catalog_derive(weir_catalog *catalog, weir_header *header);

/* From a node's space to that of an ancestor, or of itself. */
weir_transform weir_node_to_ancestor(const weir_node *nodes, uint32_t node, uint32_t ancestor);
/* Sets each node's parent, and leaves it with no join. They must be a tree. */
void weir_nodes_find_parents(weir_node *nodes, uint32_t count);

/* catalog_checks.c */

weir_status weir_catalog_check_tree(const weir_node *nodes, uint32_t count, weir_error *error);
/* Checks everything that a reader relies on, and derives the rest. */
weir_status weir_catalog_check(const weir_header *header, weir_catalog *catalog, weir_heap *heap,
                               weir_error *error);

/* texture_pages.c */

static inline uint8_t weir_texture_tag(const weir_texture *texture, uint32_t page) {
    return texture->tags ? texture->tags[page] : WEIR_TAG_PLAIN;
}

/* It stays the same while the source's texels do, at any quality. */
static inline uint64_t weir_texture_fingerprint(const weir_texture *texture) {
    return WEIR_OR(texture->coding.fingerprint, texture->tail_hash.low);
}

/* A page of a texture's form, and where a tile's first texel lies in it. */
typedef struct weir_tile_place {
    uint32_t page, left, top;
} weir_tile_place;

/* A level of the mip tail is one tile. */
static inline weir_tile_place weir_texture_place(const weir_texture *texture, weir_tile tile) {
    const uint32_t side = 4; /* of a block */
    if (tile.level < texture->pyramid.paged_levels)
        return (weir_tile_place){texture->first_page + weir_pyramid_page(&texture->pyramid, tile), WEIR_PAGE_BORDER,
                                 WEIR_PAGE_BORDER};
    const uint8_t *block = texture->tail_blocks[tile.level - texture->pyramid.paged_levels];
    return (weir_tile_place){texture->tail_page, WEIR_PAGE_BORDER + side * block[0],
                             WEIR_PAGE_BORDER + side * block[1]};
}

/* The texture that owns a page which is not pinned, or NULL. */
const weir_texture *weir_texture_of_page(const weir_header *header, const weir_catalog *catalog, weir_form form,
                                         uint32_t page);
/* The listed tag of any page. */
uint8_t weir_page_tag(const weir_header *header, const weir_catalog *catalog, weir_form form, uint32_t page);
/* The tile itself, unless it is predicted; and then its nearest ancestor that is not. */
weir_tile weir_texture_stored_tile(const weir_texture *texture, weir_tile tile);

/* For a tile of a residual level, whose parent has those texels. */
weir_parent_page weir_parent_of(const weir_pyramid *pyramid, weir_tile tile, const uint32_t *texels);

/* Copies the blocks of a texture's mip tail between two pages of a form. */
void weir_tail_copy(const weir_texture *texture, weir_form form, const uint8_t *from, uint8_t *to);

/* The maps that share a joint page. The first of them carry a plane each: on a device that samples joint pages,
 * that plane is what their own page loads. */
typedef struct weir_joint_tile {
    weir_joint_planes planes;
    uint32_t count;
    const weir_texture *maps[WEIR_JOINT_MAPS];
    weir_tile tiles[WEIR_JOINT_MAPS];
} weir_joint_tile;

/* False unless the tile is joint and has a map for each plane, which it may lack after a merge. */
bool weir_joint_tile_find(const weir_texture *texture, weir_tile tile, weir_joint_tile *joint);

/* Fills what follows from the textures' tags and groups, in the catalog and the header. False if they are unsound.
 */
bool weir_texture_pages_derive(weir_catalog *catalog, weir_header *header);

/* bundles.c. The order of the pages follows from the runs. False when out of memory. */
bool weir_bundles_order(weir_catalog *catalog, weir_scope *scope);
/* Lists a bundle's pages in the file's order, and returns their count. */
uint32_t weir_bundle_pages(const weir_catalog *catalog, weir_bundle bundle, uint32_t pages[WEIR_BUNDLE_PAGES]);
/* Where the index lists a page. */
uint32_t weir_page_position(const weir_catalog *catalog, weir_form form, uint32_t page);

#endif
