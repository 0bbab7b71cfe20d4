/* Imports an image that is an input by itself, as an unlit quad that faces +Z and is one unit a texel. */
#include "bake/image/tiff.h"
#include "bake/image/udim.h"
#include "bake/import/files.h"
#include "bake/import/formats.h"
#include "bake/tile/recipe.h"

static weir_status load_quad(const weir_scene_mesh *mesh, weir_scope *scope, weir_source_mesh *loaded,
                             weir_error *error) {
    static const uint32_t indices[6] = {0, 2, 1, 1, 2, 3};
    const weir_texture_info *info = mesh->item;
    WEIR_TRY(weir_source_mesh_allocate(loaded, 4, 2, scope, error));
    for (uint32_t i = 0; i < 4; i++) {
        uint32_t u = i % 2, v = i / 2;
        loaded->positions[i] = (vec3){u * info->width, (1 - v) * info->height, 0};
        loaded->attributes[i] = WEIR_NO_ATTRIBUTES;
        loaded->attributes[i].uv[0][0] = (float)u;
        loaded->attributes[i].uv[0][1] = (float)v;
    }
    memcpy(loaded->indices, indices, sizeof indices);
    return WEIR_OK;
}

static weir_material quad_material(const char *name, const weir_scene_texture *texture, uint32_t texture_number) {
    weir_material material = weir_material_default();
    material.name = name;
    material.maps[WEIR_MAP_BASE_COLOR].texture = texture_number;
    material.flags = WEIR_MATERIAL_UNLIT | WEIR_MATERIAL_TWO_SIDED;
    material.metallic = 0;
    float cutoff = texture->recipe->use.cutoff;
    if (texture->info.meaning != WEIR_MEANING_COLOR) {
        material.alpha = WEIR_ALPHA_OPAQUE;
    } else if (cutoff > 0) {
        material.alpha = WEIR_ALPHA_MASK;
        material.alpha_cutoff = cutoff;
    } else {
        material.alpha = WEIR_ALPHA_BLEND;
    }
    return material;
}

weir_status weir_import_image(weir_scene *scene, const char *path, weir_error *error) {
    char tile[WEIR_PATH_MAX];
    for (uint32_t index = 0; index < WEIR_UDIM_TILES && strchr(path, '<'); index++)
        if (weir_udim_find(path, index, tile))
            WEIR_TRY(weir_scene_add_dependency(scene, tile, error));
    weir_node *asset = &scene->nodes.data[scene->nodes.count - 1];
    weir_scene_texture texture = {.info = {.name = asset->name},
                                  .image = {.label = path, .path = path, .standalone = true}};
    uint32_t number;
    WEIR_TRY(weir_scene_add_texture(scene, texture, &number, error));
    texture = scene->textures.data[number - 1];
    char mask[WEIR_PATH_MAX];
    if (strcmp(texture.recipe->facts.format, "TIFF") == 0 && weir_tiff_mask_path(path, mask))
        WEIR_TRY(weir_path_same_file(mask, mask) ? weir_scene_add_dependency(scene, mask, error)
                                                 : weir_scene_add_lookup(scene, WEIR_LOOKUP_SIDECAR, mask, error));
    weir_material material = quad_material(asset->name, &texture, number);

    /* A copy for the loader, as the scene's array may move. */
    weir_texture_info *info = WEIR_NEW(&scene->memory, weir_texture_info, 1);
    if (!info)
        return WEIR_OUT_OF_MEMORY(error);
    *info = texture.info;
    weir_scene_mesh mesh = {.name = asset->name,
                            .file = path,
                            .triangles = 2,
                            .vertices = 4,
                            .first_material = (uint32_t)scene->mesh_materials.count,
                            .material_count = 1,
                            .load = load_quad,
                            .item = info};
    asset->mesh = (uint32_t)scene->meshes.count;
    scene->image = scene->desc->input_count == 1;
    if (scene->image)
        scene->up_axis = WEIR_AXIS_Y;
    weir_heap *heap = scene->memory.heap;
    bool added = WEIR_PUSH(heap, &scene->mesh_materials, (uint32_t)scene->materials.count) &&
                 WEIR_PUSH(heap, &scene->materials, material) && WEIR_PUSH(heap, &scene->meshes, mesh);
    return added ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}
