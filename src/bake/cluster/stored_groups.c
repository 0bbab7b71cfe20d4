/* Decodes pages and roots from the spill file. Those of a merge come from its inputs, so they are checked. */
#include "bake/cluster/stored_groups.h"

group_reader *weir_group_reader_create(weir_baker *baker, const weir_baked *baked) {
    group_reader *reader = weir_resize(&baker->heap, NULL, 1, sizeof *reader);
    if (!reader)
        return NULL;
    reader->baker = baker;
    reader->baked = baked;
    reader->mesh = WEIR_NONE;
    weir_unpacker_init(&reader->unpacker, &baker->heap);
    return reader;
}

void weir_group_reader_destroy(group_reader *reader) {
    if (!reader)
        return;
    weir_unpacker_destroy(&reader->unpacker);
    weir_free(&reader->baker->heap, reader);
}

static weir_status read_spill(const group_reader *reader, uint64_t offset, void *to, size_t size,
                              weir_error *error) {
    return weir_error_name(error, weir_file_read(reader->baker->spill, offset, to, size, error),
                           reader->baker->desc.output);
}

static weir_status read_page(group_reader *reader, const weir_baked_mesh *mesh, uint32_t target,
                             weir_error *error) {
    uint8_t *raw = (uint8_t *)reader->raw;
    if (weir_target_kind(target) == WEIR_TARGET_ROOT_GROUP) {
        WEIR_TRY(read_spill(reader, mesh->root.offset, raw, mesh->root.usage.bytes, error));
        return weir_unpack_geometry(&reader->unpacker, raw, mesh->root.usage.bytes, &reader->page, reader->decoded,
                                    &(uint32_t){0}, error);
    }
    const weir_extent *extent = &mesh->pages.extents.data[target];
    const weir_page_codec_row *codec = weir_page_codec_find(WEIR_FORM_GEOMETRY, extent->codec_tag, extent->raw);
    void *stored = extent->stored == extent->raw ? (void *)raw : reader->decoded;
    WEIR_TRY(read_spill(reader, extent->offset, stored, extent->stored, error));
    WEIR_TRY(weir_unpack(&reader->unpacker, codec->hash_seed, extent, stored, raw, error));
    return weir_unpack_geometry(&reader->unpacker, raw, extent->raw, &reader->page, reader->decoded, &(uint32_t){0},
                                error);
}

static bool materials_exist(const weir_geometry_page *page, const weir_group *group, uint32_t material_count) {
    bool exist = true;
    for (uint32_t i = 0; i < group->section_count; i++)
        exist &= page->sections[group->first_section + i].material < material_count;
    return exist;
}

weir_status weir_group_reader_load(group_reader *reader, uint32_t mesh, uint32_t target, const weir_group **group,
                                   weir_error *error) {
    const weir_baked_mesh *baked = weir_baked_mesh_at(reader->baked, mesh);
    const weir_scene_mesh *source = &reader->baked->scene.meshes.data[mesh];
    bool in_root = weir_target_kind(target) == WEIR_TARGET_ROOT_GROUP;
    bool has_page = reader->mesh == mesh && (in_root ? weir_target_kind(reader->target) == WEIR_TARGET_ROOT_GROUP
                                                     : reader->target == target);
    reader->mesh = WEIR_NONE;
    if (!has_page)
        WEIR_TRY(read_page(reader, baked, target, error));
    reader->mesh = mesh;
    reader->target = target;
    uint32_t number = in_root ? baked->root.usage.groups - 1 - weir_target_number(target) : 0;
    *group = &reader->page.groups[number];
    if (number >= reader->page.group_count || !materials_exist(&reader->page, *group, source->material_count))
        return WEIR_FAIL(error, WEIR_DAMAGED, "%s: the mesh \"%s\" is damaged", source->file, source->name);
    return WEIR_OK;
}

/* Room has been reserved. Only a preview's vertices and a join's have a glow. */
static void add_vertex(const group_reader *reader, const weir_group *group, uint32_t index, uint32_t material,
                       stored_triangles *triangles) {
    weir_packed_vertex stored = weir_geometry_packed_vertex(reader->decoded, group, index);
    const weir_lattice *lattice = &weir_baked_mesh_at(reader->baked, reader->mesh)->lattice;
    lattice_point *point = &triangles->points.data[triangles->points.count++];
    *point = (lattice_point){.position_id = 0};
    for (int axis = 0; axis < 3; axis++)
        point->position[axis] = (int32_t)WEIR_MIN(stored.position[axis], lattice->size[axis]);
    weir_attributes *attributes = &triangles->attributes.data[triangles->attributes.count++];
    *attributes = (weir_attributes){
        .normal = stored.normal, .color = stored.color, .tangent = stored.tangent, .material = material};
    memcpy(attributes->uv, stored.uv, sizeof stored.uv);
}

bool weir_stored_triangles_add(const group_reader *reader, const weir_group *group, stored_triangles *triangles) {
    weir_heap *heap = &reader->baker->heap;
    size_t corners = (size_t)3 * group->triangles;
    if (!WEIR_RESERVE(heap, &triangles->points, corners) || !WEIR_RESERVE(heap, &triangles->attributes, corners) ||
        !WEIR_RESERVE(heap, &triangles->indices, corners) ||
        !WEIR_RESERVE(heap, &triangles->sections, group->section_count))
        return false;
    uint32_t copies[GROUP_VERTICES]; /* each vertex's latest, + 1 */
    memset(copies, 0, group->vertices * sizeof *copies);
    const uint16_t *corner = weir_geometry_indices(reader->decoded, group);
    const weir_section *sections = reader->page.sections + group->first_section;
    size_t first_of_material = triangles->points.count;
    for (const weir_section *section = sections; section < sections + group->section_count; section++) {
        if (section > sections && section->material != section[-1].material)
            first_of_material = triangles->points.count;
        cluster added = {triangles->indices.count / 3, section->triangles, section->material, WEIR_NONE};
        if (section->link != WEIR_NO_LINK)
            added.child =
                weir_target_resolve(reader->page.links[group->first_link + section->link].target, reader->target);
        triangles->sections.data[triangles->sections.count++] = added;
        for (const uint16_t *end = corner + (size_t)3 * section->triangles; corner < end; corner++) {
            if (copies[*corner] <= first_of_material) {
                add_vertex(reader, group, *corner, section->material, triangles);
                copies[*corner] = (uint32_t)triangles->points.count;
            }
            triangles->indices.data[triangles->indices.count++] = copies[*corner] - 1;
        }
    }
    return true;
}

void weir_stored_triangles_clear(stored_triangles *triangles) {
    triangles->points.count = triangles->attributes.count = 0;
    triangles->indices.count = triangles->sections.count = 0;
}

void weir_stored_triangles_free(weir_heap *heap, stored_triangles *triangles) {
    weir_free(heap, triangles->points.data);
    weir_free(heap, triangles->attributes.data);
    weir_free(heap, triangles->indices.data);
    weir_free(heap, triangles->sections.data);
}
