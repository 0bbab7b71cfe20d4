/* A scene whose meshes and textures have been baked, on its way into a pack. */
#ifndef WEIR_BAKE_BAKED_H
#define WEIR_BAKE_BAKED_H

#include "bake/core/baker.h"
#include "bake/core/scene.h"

/* The widest lattice whose points floats hold exactly, when they count from its centre. */
enum { WEIR_FLOAT_LATTICE_STEPS = 1 << 25 };

/* A vertex whose position is in whole steps of a lattice. */
typedef struct weir_vertex {
    int32_t position[3];
    weir_attributes attributes;
} weir_vertex;

/* What some encoded groups count against each of a page's limits. */
typedef struct weir_page_usage {
    uint32_t bytes, device_bytes; /* encoded and decoded */
    uint16_t groups, links, sections;
} weir_page_usage;

/* False, leaving `used` as it was, if a page could not hold both. */
bool weir_page_usage_add(weir_page_usage *used, const weir_page_usage *added);

typedef struct weir_encoded_group {
    uint8_t *bytes;
    weir_page_usage usage;
} weir_encoded_group;

/* A root waits uncompressed in the spill file, until the writer packs it into a page with others. */
typedef struct weir_baked_root {
    uint64_t offset;
    weir_page_usage usage;
} weir_baked_root;

weir_status weir_baked_root_save(weir_baker *baker, const uint8_t *bytes, const weir_page_usage *usage,
                                 weir_baked_root *root, weir_error *error);

/* Consecutive pages of one level. The finest level is 0. */
typedef struct weir_level_run {
    uint32_t end, level;
} weir_level_run;

/* A hierarchy's pages, each after those that it links to. */
typedef struct weir_page_list {
    WEIR_ARRAY(weir_extent) extents; /* in the spill file */
    WEIR_ARRAY(weir_level_run) runs;
} weir_page_list;

/* False when out of memory. */
bool weir_page_list_append(weir_heap *heap, weir_page_list *list, const weir_page_list *added);
void weir_page_list_free(weir_heap *heap, weir_page_list *list);

/* The source's triangles that a mesh lacks, apart from those that had no area. */
typedef struct weir_dropped_triangles {
    uint64_t infinite;  /* a corner is not finite */
    uint64_t collapsed; /* two corners round to one point */
    uint64_t too_small; /* those of the collapsed that are specks even on the finest lattice that spans the mesh */
} weir_dropped_triangles;

/* Separate pieces of a mesh, which wait in the spill file to be baked as a mesh of their own. Consecutive ones
 * of one region, which come from the leaves of a large mesh, are one mesh. */
typedef struct weir_small_part {
    uint64_t offset, vertices, triangles;
    uint32_t region;
    uint32_t mesh; /* once it is in the scene, if it is its region's first; otherwise WEIR_NONE */
} weir_small_part;

static inline uint64_t weir_small_part_bytes(const weir_small_part *part) {
    return part->vertices * (sizeof(vec3) + sizeof(weir_attributes)) + 3 * part->triangles * sizeof(uint32_t);
}

typedef struct weir_baked_mesh {
    weir_lattice lattice;
    double base_step; /* the coarsest step that any vertex was rounded to */
    weir_page_list pages;
    weir_baked_root root;
    weir_border_level border;
    /* A merge leaves these three at zero. */
    uint64_t triangles; /* on the finest level */
    weir_dropped_triangles dropped;
    WEIR_ARRAY(weir_small_part) small_parts;
} weir_baked_mesh;

void weir_baked_mesh_free(weir_heap *heap, weir_baked_mesh *baked);

/* One level of a mesh, whole, for an outline. Triangles and vertices are in order of material. */
typedef struct weir_coarse_level {
    weir_vertex *vertices; /* one block to free, which holds the indices too */
    uint32_t *indices;
    uint32_t vertex_count, triangle_count;
} weir_coarse_level;

typedef struct weir_baked_texture {
    weir_scope memory;
    weir_texture_info info;
    weir_texture_coding coding;
    weir_extent *pages; /* in the spill file */
    uint8_t *tail;      /* each level's blocks in turn, row by row */
    size_t tail_bytes;
    uint32_t *thumbnail; /* of a colour texture: for the preview */
    uint32_t thumbnail_width, thumbnail_height;
} weir_baked_texture;

typedef struct weir_baked {
    weir_scene scene;
    weir_baked_mesh *meshes;      /* one for each of the scene's, but for joins */
    weir_baked_texture *textures; /* likewise */
    /* The joins' meshes are the last of the scene's, and their flat materials the last of its materials. */
    WEIR_ARRAY(weir_join) joins;
    WEIR_ARRAY(weir_baked_mesh) join_meshes;
    WEIR_ARRAY(uint32_t) port_list_ends;
    WEIR_ARRAY(weir_port) ports;
    uint32_t flat_materials;
} weir_baked;

/* By its number in the scene, which may be a join's. */
static inline const weir_baked_mesh *weir_baked_mesh_at(const weir_baked *baked, size_t mesh) {
    size_t first_join = baked->scene.meshes.count - baked->join_meshes.count;
    return mesh < first_join ? &baked->meshes[mesh] : &baked->join_meshes.data[mesh - first_join];
}

/* Frees the scene too. */
void weir_baked_free(weir_baked *baked);

/* Once the meshes are baked: makes the scene count the triangles that they hold, and logs those that they lack. */
void weir_baked_count_triangles(weir_baked *baked, const weir_log *log);

/* A mesh's share of the triangles that the outline is made from. */
static inline uint64_t weir_coarse_triangles(uint64_t mesh_triangles, uint64_t scene_triangles) {
    enum { SCENE_COARSE_TRIANGLES = 1 << 17 };
    return mesh_triangles * SCENE_COARSE_TRIANGLES / WEIR_MAX(scene_triangles, 1);
}

/* Makes room for a colour texture's thumbnail, and gives the level that it shows: the first no larger than a page,
 * or a smaller one in a scene of very many textures. */
uint32_t weir_thumbnail_prepare(weir_baked_texture *baked, size_t scene_textures);

/* Copies `across` by `down` blocks into a page, with their corner at block `x`, `y`. */
void weir_page_paste(weir_form form, const uint8_t *blocks, uint32_t across, uint32_t down, uint32_t x, uint32_t y,
                     uint8_t *page);

#endif
