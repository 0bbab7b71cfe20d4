/* The scene as records, so that a merge of shards needs none of the bake's inputs. A first record has the lengths
 * of its tables, and each of the others has a slice of one. */
#include "bake/saved/saved.h"

#include "pack/annotations.h"

enum { SLICE_ELEMENTS = 1024 };

typedef struct scene_slice {
    weir_saved *saved;
    weir_scene *scene;
    size_t table, first;
} scene_slice;

/* The text may be NULL. */
static void text_field(weir_record *record, weir_scene *scene, const char **text) {
    uint32_t size = *text ? (uint32_t)strlen(*text) + 1 : 0;
    WEIR_RECORD_FIELD(record, size);
    size_t at = record->fields.at;
    if (!size || !weir_fields_skip(&record->fields, size))
        return;
    if (record->fields.to && *text)
        memcpy(record->fields.to + at, *text, size);
    if (!weir_record_is_read(record))
        return;
    const char *stored = (const char *)record->fields.from + at;
    record->fields.failed |= stored[size - 1] != 0;
    if (!record->fields.failed)
        *text = weir_scene_keep_text(scene, stored);
}

/* An input's path serves only for messages. */
static void input_fields(weir_record *record, const scene_slice *slice, size_t number) {
    weir_source *input = &slice->saved->sources.inputs.data[number];
    weir_field_hash(&record->fields, &input->hash);
    WEIR_RECORD_FIELD(record, input->first_mesh);
    text_field(record, slice->scene, &input->path);
}

static void node_fields(weir_record *record, const scene_slice *slice, size_t number) {
    weir_node *node = &slice->scene->nodes.data[number];
    text_field(record, slice->scene, &node->name);
    text_field(record, slice->scene, &node->extras);
    WEIR_RECORD_FIELD(record, node->descendants);
    WEIR_RECORD_FIELD(record, node->mesh);
    WEIR_RECORD_FIELD(record, node->transform);
    WEIR_RECORD_FIELD(record, node->flags);
    WEIR_RECORD_FIELD(record, node->annotation_bytes);
    weir_field_span(&record->fields, &node->annotations, node->annotation_bytes);
    if (weir_record_is_read(record) && !record->fields.failed)
        weir_node_copy_annotations(node, &slice->scene->memory);
}

static void mesh_fields(weir_record *record, const scene_slice *slice, size_t number) {
    weir_scene_mesh *mesh = &slice->scene->meshes.data[number];
    text_field(record, slice->scene, &mesh->name);
    text_field(record, slice->scene, &mesh->extras);
    WEIR_RECORD_FIELD(record, mesh->triangles);
    WEIR_RECORD_FIELD(record, mesh->vertices);
    WEIR_RECORD_FIELD(record, mesh->normals);
    WEIR_RECORD_FIELD(record, mesh->first_material);
    WEIR_RECORD_FIELD(record, mesh->material_count);
}

static void mesh_material_fields(weir_record *record, const scene_slice *slice, size_t number) {
    WEIR_RECORD_FIELD(record, slice->scene->mesh_materials.data[number]);
}

/* All between its two texts is numbers. */
static void material_fields(weir_record *record, const scene_slice *slice, size_t number) {
    weir_material *material = &slice->scene->materials.data[number];
    text_field(record, slice->scene, &material->name);
    text_field(record, slice->scene, &material->extras);
    size_t start = offsetof(weir_material, flags), end = offsetof(weir_material, maps) + sizeof material->maps;
    weir_field_bytes(&record->fields, (char *)material + start, end - start);
    WEIR_RECORD_FIELD(record, material->transmission_map);
    WEIR_RECORD_FIELD(record, material->absorption);
}

static void texture_fields(weir_record *record, const scene_slice *slice, size_t number) {
    weir_texture_info *info = &slice->scene->textures.data[number].info;
    text_field(record, slice->scene, &info->name);
    WEIR_RECORD_FIELD(record, info->width);
    WEIR_RECORD_FIELD(record, info->height);
    WEIR_RECORD_FIELD(record, info->meaning);
    WEIR_RECORD_FIELD(record, info->wrap);
    WEIR_RECORD_FIELD(record, info->magnify);
    WEIR_RECORD_FIELD(record, info->minify);
    WEIR_RECORD_FIELD(record, slice->scene->textures.data[number].input);
    WEIR_RECORD_FIELD(record, slice->scene->textures.data[number].joint_maps);
    WEIR_RECORD_FIELD(record, slice->scene->textures.data[number].joint_map);
}

static void (*const ELEMENT_FIELDS[])(weir_record *record, const scene_slice *slice, size_t number) = {
    input_fields, node_fields, mesh_fields, mesh_material_fields, material_fields, texture_fields};

static size_t table_length(const scene_slice *slice) {
    const weir_scene *scene = slice->scene;
    const size_t lengths[WEIR_COUNT(ELEMENT_FIELDS)] = {
        slice->saved->sources.inputs.count, scene->nodes.count,     scene->meshes.count,
        scene->mesh_materials.count,        scene->materials.count, scene->textures.count};
    return lengths[slice->table];
}

static void slice_fields(weir_record *record, void *object) {
    const scene_slice *slice = object;
    for (size_t i = slice->first; i < WEIR_MIN(slice->first + SLICE_ELEMENTS, table_length(slice)); i++)
        ELEMENT_FIELDS[slice->table](record, slice, i);
    weir_record_allocated(record, !slice->scene->memory.failed);
}

static void length_fields(weir_record *record, void *object) {
    const scene_slice *slice = object;
    weir_scene *scene = slice->scene;
    weir_sources *sources = &slice->saved->sources;
    WEIR_RECORD_FIELD(record, scene->up_axis);
    WEIR_RECORD_FIELD(record, scene->image);
    /* The merge of shards builds levels, joins and the preview as their bake would have. */
    WEIR_RECORD_FIELD(record, slice->saved->baker->desc.quality);
    WEIR_RECORD_FIELD(record, slice->saved->baker->desc.precision.position_bits);
    (void)(WEIR_RECORD_LENGTH(record, &sources->inputs) && WEIR_RECORD_LENGTH(record, &scene->nodes) &&
           WEIR_RECORD_LENGTH(record, &scene->meshes) && WEIR_RECORD_LENGTH(record, &scene->mesh_materials) &&
           WEIR_RECORD_LENGTH(record, &scene->materials) && WEIR_RECORD_LENGTH(record, &scene->textures));
}

static weir_status transfer(scene_slice slice, const char *kind, weir_record_fields fields, bool saving,
                            weir_error *error) {
    weir_work_key key = weir_work_key_of_piece((weir_work_key){.input = 0}, kind, slice.table, slice.first);
    if (saving)
        return weir_saved_add(slice.saved, key, fields, &slice, 0, 0, error);
    bool found;
    WEIR_TRY(weir_saved_find(slice.saved, 0, key, fields, &slice, &found, error));
    return found ? WEIR_OK : weir_shards_lack(slice.saved->baker->desc.inputs[0], error);
}

static weir_status transfer_scene(weir_saved *saved, bool saving, weir_error *error) {
    scene_slice slice = {.saved = saved, .scene = &saved->baked->scene};
    WEIR_TRY(transfer(slice, "scene", length_fields, saving, error));
    for (; slice.table < WEIR_COUNT(ELEMENT_FIELDS); slice.table++)
        for (slice.first = 0; slice.first < table_length(&slice); slice.first += SLICE_ELEMENTS)
            WEIR_TRY(transfer(slice, "slice", slice_fields, saving, error));
    return WEIR_OK;
}

weir_status weir_saved_add_scene(weir_saved *saved, weir_error *error) {
    return transfer_scene(saved, true, error);
}

weir_status weir_saved_restore_scene(weir_saved *saved, weir_error *error) {
    return transfer_scene(saved, false, error);
}
