/* How an instance is drawn: the views that show it, whether it casts shadows and hides things, and with which
 * materials. replaced_materials.c has the materials that the caller puts in place of a pack's. */
#include "stream/state.h"

weir_status weir_instance_set_layers(weir_stream *stream, weir_instance handle, uint32_t layers,
                                     weir_error *error) {
    weir_instance_state *instance;
    WEIR_TRY(weir_instance_find(stream, handle, &instance, error));
    if (instance->layers != layers)
        weir_instance_note_change(stream, instance);
    instance->layers = layers;
    return WEIR_OK;
}

weir_status weir_instance_cast_shadow(weir_stream *stream, weir_instance handle, bool casts, weir_error *error) {
    weir_instance_state *instance;
    WEIR_TRY(weir_instance_find(stream, handle, &instance, error));
    if (instance->no_shadow == casts)
        weir_instance_note_change(stream, instance);
    instance->no_shadow = !casts;
    return WEIR_OK;
}

weir_status weir_instance_occlude(weir_stream *stream, weir_instance handle, bool occludes, weir_error *error) {
    weir_instance_state *instance;
    WEIR_TRY(weir_instance_find(stream, handle, &instance, error));
    if (instance->no_occluder == occludes)
        weir_instance_note_change(stream, instance);
    instance->no_occluder = !occludes;
    return WEIR_OK;
}

uint32_t weir_pack_material_number(const weir_open_pack *pack, const weir_material *material) {
    if (pack->stage <= AWAITING_TABLE)
        return WEIR_NONE;
    uintptr_t number = ((uintptr_t)material - (uintptr_t)pack->reader.catalog.materials) / sizeof *material;
    return number < weir_all_materials(&pack->reader.header) ? (uint32_t)number : WEIR_NONE;
}

weir_open_pack *weir_pack_of_material(const weir_stream *stream, const weir_material *material) {
    WEIR_EACH (const pack_handle, handle, &stream->packs.handles)
        if (handle->pack && weir_pack_material_number(handle->pack, material) != WEIR_NONE)
            return handle->pack;
    return NULL;
}

weir_status weir_material_occlude(weir_stream *stream, const weir_material *material, bool occludes,
                                  weir_error *error) {
    weir_open_pack *pack = weir_pack_of_material(stream, material);
    if (!pack)
        return WEIR_FAIL(error, WEIR_INVALID,
                         "the material is not an open pack's; give one of your own WEIR_MATERIAL_NO_OCCLUDER");
    if (occludes == !(material->flags & WEIR_MATERIAL_NO_OCCLUDER))
        return WEIR_OK;
    pack->reader.catalog.materials[weir_pack_material_number(pack, material)].flags ^= WEIR_MATERIAL_NO_OCCLUDER;
    stream->changed = true;
    for (weir_instance_state *instance = NULL; (instance = weir_instances_next(stream, instance)) != NULL;)
        if (instance->pack == pack || instance->replaced)
            weir_instance_note_materials(instance);
    return WEIR_OK;
}

/* Those that an override starts from. */
static weir_materials materials_under_override(const weir_instance_state *instance) {
    weir_materials materials = {.originals = instance->pack->reader.catalog.materials,
                                .first_order = instance->pack->first_material_order,
                                .keep = instance->keep_materials || instance->replaced};
    materials.replacements = weir_replacements_of(instance, &materials.replacement_count);
    return materials;
}

weir_materials weir_instance_materials(const weir_instance_state *instance) {
    if (!instance->override)
        return materials_under_override(instance);
    /* Marks are on a material's maps, so they would not show on vertex colours. */
    return (weir_materials){.originals = instance->override->materials,
                            .first_order = instance->override->first_material_order,
                            .keep = true};
}

void weir_instance_note_materials(weir_instance_state *instance) {
    weir_instance_note_change(instance->pack->stream, instance);
    if (instance->override) {
        weir_materials under = materials_under_override(instance);
        instance->override->follow(instance->override, &under);
    }
}
