/* The objects and groups of an OBJ file that the bake must keep separate. Each becomes a mesh of its own. */
#ifndef WEIR_BAKE_IMPORT_OBJ_GROUPS_H
#define WEIR_BAKE_IMPORT_OBJ_GROUPS_H

#include "bake/import/importer.h"
#include "bake/import/text.h"

/* The triangles from `first` on have one owner: a name in the bake's `separate`, or NULL for the rest. */
typedef struct obj_group_run {
    uint64_t first;
    const char *owner;
} obj_group_run;

/* Zeroed, the rest has all the triangles. */
typedef struct obj_groups {
    WEIR_ARRAY(obj_group_run) runs;
    const char *object; /* the owner that the latest "o" names */
} obj_groups;

/* For the names on an "o" or "g" line, which comes before that triangle. False when out of memory. */
bool weir_obj_groups_enter(weir_scene *scene, obj_groups *groups, bool is_object, const char *names,
                           uint64_t triangle);

/* Once the file is counted, whatever the outcome: moves the runs into the scene's scope. */
void weir_obj_groups_close(weir_scene *scene, obj_groups *groups);

/* Adds a mesh and a node for each owner that has triangles. Each is `whole` with its owner as its `item`. */
weir_status weir_obj_groups_add_meshes(weir_scene *scene, const obj_groups *groups, weir_scene_mesh whole,
                                       size_t first_material, weir_error *error);

/* Drops the triangles of other owners from a mesh, whose first is that one of the file's. */
void weir_obj_groups_keep(const obj_groups *groups, const char *owner, uint64_t first, weir_source_mesh *mesh);

#endif
