/* Cuts one placed mesh's hierarchy for a view, from its root down.
 *
 * A group opens when its simplified form is too coarse, it is resident, and every group that holds a part of that
 * form is open. So whatever is resident, the cut has no cracks (Cignoni et al., "Batched Multi Triangulation",
 * 2005). */
#ifndef WEIR_GEOMETRY_CUT_H
#define WEIR_GEOMETRY_CUT_H

#include "geometry/camera.h"
#include "geometry/draws.h"
#include "geometry/materials.h"
#include "geometry/page.h"

#include <weir/residency.h>

/* A word for each geometry page of a pack, each group of a root and each list of ports, in which a cut keeps what
 * it knows of that. */
typedef struct weir_visits {
    uint32_t *words;
    uint32_t count, stamp;
} weir_visits;

static inline uint32_t weir_visit_count(uint32_t pages, uint32_t port_lists) {
    return pages + WEIR_ROOT_GROUPS + port_lists;
}

/* One mesh, in one place. */
typedef struct weir_cut_mesh {
    weir_transform to_view; /* from its lattice to world axes with the eye at zero */
    const uint32_t *lattice_size;
    uint32_t root_page, root_group, root_groups;
    uint32_t first_page, page_count;
    uint32_t port_lists;              /* of a join */
    weir_materials materials;         /* the instance's */
    const uint32_t *material_numbers; /* the mesh's, among those */
    uint32_t material_count;
    weir_visits *visits;
    uint64_t id;
    uint32_t node;
} weir_cut_mesh;

typedef struct weir_open_group {
    const weir_geometry_page *page;
    const weir_group *group;
    weir_place place;
    uint32_t target; /* which of its mesh's groups it is */
    float gain;
} weir_open_group;

typedef WEIR_ARRAY(weir_open_group) weir_open_groups;

/* A group from which a cut starts, or a list of ports that it has opened, with the gain of what led there. */
typedef struct weir_cut_entry {
    uint32_t target;
    float gain;
} weir_cut_entry;

typedef WEIR_ARRAY(weir_cut_entry) weir_cut_entries;

/* The cut of one view, to which its meshes are added in turn. */
typedef struct weir_cut {
    weir_heap *heap;
    const weir_camera *camera;
    weir_draws *draws; /* NULL to gather wants alone */
    /* NULL for a page that is not resident. */
    const weir_geometry_page *(*find)(void *user, uint32_t page, weir_place *place);
    /* `gain` is the error that the page removes, in pixels, times the pixels that it covers. */
    void (*want)(void *user, uint32_t page, float gain);
    /* For a join: wants the pages of a list's ports, and says whether they are all resident. */
    bool (*want_ports)(void *user, uint32_t list, float gain);
    void *user;
    weir_open_groups open; /* of the mesh being cut */
    /* What the last join left for its parts: */
    weir_cut_entries open_lists;
    vec3 join_anchor;  /* in world axes with the eye at zero */
    double join_step;  /* in the units of the world */
    size_t item_count; /* so far; without draws, the groups that would make them */
    bool out_of_memory;
} weir_cut;

/* From its root. The caller then adds the parts in the lists of ports that a join has opened. */
void weir_cut_add_mesh(weir_cut *cut, const weir_cut_mesh *mesh);
/* A part of the last join, from the groups that its open ports lead to. */
void weir_cut_add_part(weir_cut *cut, const weir_cut_mesh *mesh, const weir_cut_entry *entries, size_t count);
void weir_cut_free(weir_cut *cut);

#endif
