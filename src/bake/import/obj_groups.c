/* A group's faces may name vertices anywhere in the file, so its mesh is loaded as the file's is, and then loses
 * the other triangles. */
#include "bake/import/obj_groups.h"

static const char *find_owner(const weir_bake_desc *desc, text_span name) {
    for (size_t i = 0; name.length && i < desc->separate_count; i++)
        if (strlen(desc->separate[i]) == name.length && memcmp(desc->separate[i], name.start, name.length) == 0)
            return desc->separate[i];
    return NULL;
}

/* A "g" line may list several groups, but exporters also write one name with spaces. */
bool weir_obj_groups_enter(weir_scene *scene, obj_groups *groups, bool is_object, const char *names,
                           uint64_t triangle) {
    const char *owner = find_owner(scene->desc, text_rest(names));
    while (!is_object && !owner && !text_ends(&names))
        owner = find_owner(scene->desc, text_word(&names));
    if (is_object)
        groups->object = owner;
    owner = WEIR_OR(owner, groups->object);
    const char *last = groups->runs.count ? groups->runs.data[groups->runs.count - 1].owner : NULL;
    return owner == last || WEIR_PUSH(scene->memory.heap, &groups->runs, (obj_group_run){triangle, owner});
}

void weir_obj_groups_close(weir_scene *scene, obj_groups *groups) {
    obj_group_run *growing = groups->runs.data;
    if (!growing)
        return;
    groups->runs.data = WEIR_NEW(&scene->memory, obj_group_run, groups->runs.count);
    if (groups->runs.data)
        memcpy(groups->runs.data, growing, groups->runs.count * sizeof *growing);
    weir_free(scene->memory.heap, growing);
}

static uint64_t count_triangles(const obj_groups *groups, const char *owner, uint64_t all) {
    uint64_t count = 0;
    obj_group_run last = {0};
    WEIR_EACH (const obj_group_run, run, &groups->runs) {
        count += last.owner == owner ? run->first - last.first : 0;
        last = *run;
    }
    return count + (last.owner == owner ? all - last.first : 0);
}

weir_status weir_obj_groups_add_meshes(weir_scene *scene, const obj_groups *groups, weir_scene_mesh whole,
                                       size_t first_material, weir_error *error) {
    /* What another's triangle takes while it is loaded. At seams each corner may be a vertex, in arrays that
     * double. */
    uint64_t bytes = 4 * sizeof(uint32_t) + (whole.has_seams ? 6 * (sizeof(vec3) + sizeof(weir_attributes)) : 0);
    const weir_bake_desc *desc = scene->desc;
    const char *asset = scene->nodes.data[scene->nodes.count - 1].name;
    for (size_t i = 0; i <= desc->separate_count; i++) {
        const char *name = i ? desc->separate[i - 1] : asset;
        weir_scene_mesh mesh = whole;
        mesh.name = name;
        mesh.item = i ? name : NULL;
        mesh.triangles = count_triangles(groups, mesh.item, whole.triangles);
        mesh.load_bytes += (whole.triangles - mesh.triangles) * bytes;
        /* A name that is given twice owns its triangles once. */
        bool repeated = false;
        for (size_t earlier = 1; earlier < i; earlier++)
            repeated |= desc->separate[earlier - 1] == name;
        if (mesh.triangles && !repeated)
            WEIR_TRY(weir_scene_add_mesh(scene, mesh, first_material, error));
    }
    return WEIR_OK;
}

void weir_obj_groups_keep(const obj_groups *groups, const char *owner, uint64_t first, weir_source_mesh *mesh) {
    if (!groups->runs.count)
        return;
    const obj_group_run *next = groups->runs.data, *end = next + groups->runs.count;
    const char *current = NULL;
    size_t kept = 0;
    for (size_t t = 0; t < mesh->triangle_count; t++) {
        while (next < end && next->first <= first + t)
            current = next++->owner;
        if (current == owner)
            memmove(mesh->indices + 3 * kept++, mesh->indices + 3 * t, 3 * sizeof *mesh->indices);
    }
    mesh->triangle_count = kept;
    if (!kept)
        mesh->vertex_count = 0;
}
