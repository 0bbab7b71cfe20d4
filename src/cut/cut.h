/* Cuts one placed mesh's hierarchy for a view, from its root down.
 *
 * A group opens when its simplified form is too coarse, it is resident, and every group that holds a part of that
 * form is open. So whatever is resident, the cut has no cracks (Cignoni et al., "Batched Multi Triangulation",
 * 2005). */
#ifndef WEIR_CUT_CUT_H
#define WEIR_CUT_CUT_H

#include "cut/draws.h"
#include "geometry/materials.h"

#include <weir/residency.h>

/* One mesh, in one place. */
typedef struct weir_cut_mesh {
    weir_transform to_view; /* from its lattice to world axes with the eye at zero */
    const uint32_t *lattice_size;
    uint32_t root_page, root_group, root_groups;
    uint32_t first_page, page_count;
    uint32_t port_lists; /* of a join */
    bool no_occluder;
    weir_materials materials;         /* the instance's */
    const uint32_t *material_numbers; /* the mesh's, among those */
    uint32_t material_count;
    uint64_t id;
    uint32_t node;
} weir_cut_mesh;

/* What the cuts of one view share. */
typedef struct weir_cut_view {
    weir_heap *heap;
    const weir_camera *camera;
    weir_draws *draws;         /* NULL to gather wants alone */
    weir_occlusion *occlusion; /* optional */
    /* NULL for a page that is not resident. */
    const weir_bounded_page *(*find)(void *user, uint32_t page, weir_place *place);
    /* `gain` is the error that the page removes, in pixels, times the pixels that it covers. The sphere holds its
     * group, in world axes with the eye at zero. */
    void (*want)(void *user, uint32_t page, float gain, float4 sphere);
    /* With `occlusion`. Those of a resident page, or NULL. */
    const weir_page_occluders *(*find_occluders)(void *user, uint32_t page);
    void *user;
    size_t item_count; /* so far; without draws, the groups that would make them */
    bool out_of_memory;
} weir_cut_view;

typedef struct weir_open_group {
    const weir_bounded_page *page;
    const weir_group *group;
    weir_place place;
    uint32_t target; /* which of its mesh's groups it is */
    float gain;
} weir_open_group;

/* A group from which a cut starts, with the gain of what led there. */
typedef struct weir_cut_entry {
    uint32_t target;
    float gain;
} weir_cut_entry;

/* A join's list of ports whose simplified form is too coarse. */
typedef struct weir_wanted_list {
    float4 sphere;
    uint32_t number;
    float gain;
} weir_wanted_list;

/* A section that is to be drawn. */
typedef struct weir_chosen_section {
    weir_box box; /* in steps about the anchor */
    const weir_open_group *open;
    const weir_page_occluders *occluders; /* its page's, or NULL */
    const weir_material *material;
    weir_footprint footprint;
    uint32_t material_order;
    uint32_t number, first_index; /* in its page, and in its slab */
} weir_chosen_section;

/* The cut of one mesh after another. Zeroed and given its view, it is ready. */
typedef struct weir_cut {
    weir_cut_view *view;
    const weir_cut_mesh *mesh;

    /* Where the mesh is. Positions reach the shader as whole steps from an anchor, so near ones are exact. */
    double stretch;
    float distance; /* of its centre; in an orthographic view, its depth */
    int32_t anchor[3];
    vec3 anchor_in_view;
    weir_matrix to_view, projection; /* from steps about the anchor */
    weir_footprint footprint;
    bool is_culled_in_parts; /* it is large enough for its groups and sections to be tested one by one */

    WEIR_ARRAY(weir_open_group) open;
    WEIR_ARRAY(weir_wanted_list) lists;
    WEIR_ARRAY(weir_chosen_section) sections;
    WEIR_ARRAY(uint32_t) visits; /* what is known of each of the mesh's groups and lists */
    uint32_t stamp;
} weir_cut;

/* A mesh is cut by these three calls. The first returns false if none of it can be seen. `join` is the cut that led
 * to it, or NULL, and the mesh must last until the third. */
bool weir_cut_place(weir_cut *cut, const weir_cut_mesh *mesh, const weir_cut *join);
/* From the groups that a join's open ports lead to, or with no entries from its root. */
void weir_cut_refine(weir_cut *cut, const weir_cut_entry *entries, size_t count);
void weir_cut_draw(weir_cut *cut);

/* Before a join is drawn, the caller opens those of its wanted lists whose ports are resident, and cuts their
 * parts. False if the list cannot open yet, as one of its parents has not. */
bool weir_cut_open_list(weir_cut *cut, uint32_t list);

/* A bit for each of a group's links whose sections are not drawn, as the finer group is open or out of view. */
uint64_t weir_cut_replaced_links(const weir_cut *cut, const weir_open_group *open);

static inline uint32_t weir_cut_page_of(const weir_cut_mesh *mesh, uint32_t target) {
    return weir_target_kind(target) == WEIR_TARGET_ROOT_GROUP ? mesh->root_page : mesh->first_page + target;
}

void weir_cut_free(weir_heap *heap, weir_cut *cut);

#endif
