/* A join's materials: those of its parts, after up to three flat ones that take their place from afar. A flat
 * material has no maps. Its vertices hold the colour, and it has the mean metalness and roughness of its class. */
#include "bake/core/stored_texels.h"
#include "bake/import/importer.h"
#include "bake/join/builder.h"
#include "base/sort.h"

/* Recolouring usually leaves an opaque and a blended material, so it gains nothing on as few. */
enum { FEW_MATERIALS = 2 };

/* A section has 16 bits for its material. The rest, which are those of the narrowest parts, start recoloured. */
enum { MAX_MATERIALS = UINT16_MAX };

typedef struct used_material {
    uint32_t number; /* the scene's */
    float width;     /* of its widest part */
    double area;     /* roughly */
} used_material;

typedef WEIR_ARRAY(used_material) used_materials;

flat_class weir_flat_class(const weir_material *material) {
    if (material->alpha == WEIR_ALPHA_BLEND || material->transmission > 0)
        return FLAT_BLENDED;
    return material->flags & WEIR_MATERIAL_UNLIT ? FLAT_UNLIT : FLAT_LIT;
}

bool weir_join_has_many_materials(const join_builder *builder) {
    const weir_scene *scene = &builder->context->baked->scene;
    return builder->parts.count &&
           scene->meshes.data[part_mesh(builder, builder->parts.data)].material_count > FEW_MATERIALS;
}

/* Leaves the builder's map leading into `used`. False when out of memory. */
static bool list_materials(join_builder *builder, used_materials *used) {
    const weir_scene *scene = &builder->context->baked->scene;
    weir_heap *heap = builder->memory.heap;
    WEIR_EACH (const join_part, part, &builder->parts) {
        const weir_scene_mesh *mesh = &scene->meshes.data[part_mesh(builder, part)];
        for (uint32_t i = 0; i < mesh->material_count; i++) {
            uint32_t number = scene->mesh_materials.data[mesh->first_material + i];
            uint32_t at = weir_map_put(heap, &builder->material_numbers, number, (uint32_t)used->count);
            if (at == WEIR_NONE || (at == used->count && !WEIR_PUSH(heap, used, (used_material){.number = number})))
                return false;
            assert(used->data);
            used->data[at].width = fmaxf(used->data[at].width, part->width);
            used->data[at].area += (double)part->width * part->width / mesh->material_count;
        }
    }
    return true;
}

/* Gives a map's mean, or white for no map. Its thumbnail is read afresh too: a bake's own was made before
 * compression, and would colour a join otherwise than a merge's. */
static weir_status read_map(join_context *context, const weir_material_map *map, uint32_t *mean,
                            weir_error *error) {
    *mean = UINT32_MAX;
    if (!map->texture)
        return WEIR_OK;
    weir_baked_texture *texture = &context->baked->textures[map->texture - 1];
    uint32_t *known = &context->mean_texels[map->texture - 1];
    if (!*known && texture->thumbnail)
        WEIR_TRY(weir_thumbnail_read(context->baker, texture, context->baked->scene.textures.count, error));
    if (!*known)
        WEIR_TRY(weir_mean_texel_read(context->baker, texture, known, error));
    *mean = *known |= 0xffu << 24;
    return WEIR_OK;
}

/* Room has been reserved. */
static uint32_t add_slot(join_builder *builder, uint32_t scene_number, float width) {
    weir_scene *scene = &builder->context->baked->scene;
    scene->mesh_materials.data[scene->mesh_materials.count++] = scene_number;
    builder->material_widths.data[builder->material_widths.count] = width;
    return (uint32_t)builder->material_widths.count++;
}

static weir_status add_flat_material(join_builder *builder, const used_materials *used, flat_class wanted,
                                     weir_error *error) {
    weir_baked *baked = builder->context->baked;
    weir_material flat = weir_material_default();
    double area = 0, metallic = 0, roughness = 0;
    bool all_unlit = true;
    WEIR_EACH (const used_material, each, used) {
        const weir_material *material = &baked->scene.materials.data[each->number];
        if (weir_flat_class(material) != wanted)
            continue;
        uint32_t texel;
        WEIR_TRY(read_map(builder->context, &material->maps[WEIR_MAP_BASE_COLOR], &texel, error));
        WEIR_TRY(read_map(builder->context, &material->transmission_map, &texel, error));
        WEIR_TRY(read_map(builder->context, &material->maps[WEIR_MAP_EMISSIVE], &texel, error));
        WEIR_TRY(read_map(builder->context, &material->maps[WEIR_MAP_METAL_ROUGH], &texel, error));
        double weight = fmax(each->area, 1e-200);
        area += weight;
        roughness += weight * material->roughness * (texel >> 8 & 0xff) / 255;
        metallic += weight * material->metallic * (texel >> 16 & 0xff) / 255;
        flat.flags |= material->flags & WEIR_MATERIAL_TWO_SIDED;
        all_unlit &= (material->flags & WEIR_MATERIAL_UNLIT) != 0;
    }
    if (area == 0)
        return WEIR_OK;
    flat.flags |= WEIR_MATERIAL_FLAT | (all_unlit ? WEIR_MATERIAL_UNLIT : 0);
    flat.alpha = wanted == FLAT_BLENDED ? WEIR_ALPHA_BLEND : WEIR_ALPHA_OPAQUE;
    flat.metallic = (float)(metallic / area);
    flat.roughness = (float)(roughness / area);
    flat.emissive[0] = flat.emissive[1] = flat.emissive[2] = builder->glow;
    builder->flat_numbers[wanted] = add_slot(builder, (uint32_t)baked->scene.materials.count, 0);
    if (!WEIR_PUSH(builder->memory.heap, &baked->scene.materials, flat))
        return WEIR_OUT_OF_MEMORY(error);
    baked->flat_materials++;
    return WEIR_OK;
}

static weir_status add_materials(join_builder *builder, used_materials *used, weir_error *error) {
    const float brightest = 1e6f;
    weir_scene *scene = &builder->context->baked->scene;
    weir_heap *heap = builder->memory.heap;
    if (!list_materials(builder, used))
        return WEIR_OUT_OF_MEMORY(error);
    weir_keyed *order = WEIR_NEW(&builder->memory, weir_keyed, 2 * used->count);
    if (!order || !WEIR_RESERVE(heap, &scene->mesh_materials, used->count + FLAT_CLASSES) ||
        !WEIR_RESERVE(heap, &builder->material_widths, used->count + FLAT_CLASSES))
        return WEIR_OUT_OF_MEMORY(error);
    for (uint32_t i = 0; i < used->count; i++) {
        order[i] = (weir_keyed){~weir_float_bits(used->data[i].width), i};
        float emissive = (float)vec3_largest(VEC3(scene->materials.data[used->data[i].number].emissive));
        builder->glow = fmaxf(builder->glow, fminf(emissive, brightest));
    }
    weir_sort(order, used->count);
    for (flat_class each = 0; each < FLAT_CLASSES; each++) {
        builder->flat_numbers[each] = WEIR_NONE;
        if (used->count > FEW_MATERIALS)
            WEIR_TRY(add_flat_material(builder, used, each, error));
    }
    weir_map_clear(&builder->material_numbers);
    for (size_t i = 0; i < used->count && builder->material_widths.count < MAX_MATERIALS; i++) {
        const used_material *next = &used->data[order[i].value];
        float width = fmaxf((float)(next->width / builder->lattice.step), 1);
        weir_map_add(&builder->material_numbers, next->number, add_slot(builder, next->number, width));
    }
    return WEIR_OK;
}

weir_status weir_join_add_mesh(join_builder *builder, weir_error *error) {
    weir_scene *scene = &builder->context->baked->scene;
    weir_scene_mesh mesh = {.name = "",
                            .file = builder->context->baker->desc.inputs[0],
                            .first_material = (uint32_t)scene->mesh_materials.count};
    used_materials used = {0};
    weir_status status = add_materials(builder, &used, error);
    weir_free(builder->memory.heap, used.data);
    WEIR_TRY(status);
    mesh.material_count = (uint32_t)builder->material_widths.count;
    weir_heap *heap = builder->memory.heap;
    weir_baked *baked = builder->context->baked;
    if (!WEIR_PUSH(heap, &baked->joins, builder->join) || !WEIR_RESERVE(heap, &baked->join_meshes, 1) ||
        !WEIR_PUSH(heap, &scene->meshes, mesh))
        return WEIR_OUT_OF_MEMORY(error);
    baked->join_meshes.data[baked->join_meshes.count++] = (weir_baked_mesh){.lattice = builder->lattice};
    builder->hierarchy =
        (weir_hierarchy_desc){.scene = scene, .mesh = &scene->meshes.data[scene->meshes.count - 1]};
    return WEIR_OK;
}
