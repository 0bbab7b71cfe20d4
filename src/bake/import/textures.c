/* Adds textures to the scene, and afterwards tells each how the materials use it: the alpha cutoff whose coverage
 * its levels must keep, or the normal map whose lost detail must widen its roughness, and which others it is coded
 * with. */
#include "bake/import/importer.h"
#include "bake/tile/recipe.h"
#include "base/sort.h"
#include "texture/pyramid.h"

static weir_status push_texture(weir_scene *scene, weir_scene_texture texture, const weir_recipe *recipe,
                                uint32_t *number, weir_error *error) {
    texture.recipe = WEIR_NEW(&scene->memory, weir_recipe, 1);
    if (!texture.recipe || !WEIR_PUSH(scene->memory.heap, &scene->textures, texture))
        return WEIR_OUT_OF_MEMORY(error);
    memcpy(texture.recipe, recipe, sizeof *recipe);
    *number = (uint32_t)scene->textures.count;
    return WEIR_OK;
}

weir_status weir_scene_add_texture(weir_scene *scene, weir_scene_texture texture, uint32_t *number,
                                   weir_error *error) {
    const weir_bake_desc *desc = scene->desc;
    weir_texture_info *info = &texture.info;
    weir_recipe recipe = {
        .reading = {texture.image, scene->memory.heap, weir_simd_resolve(desc->simd), .color = false},
        .meaning = info->meaning,
        .wrap = {info->wrap[0], info->wrap[1]},
        .exact = desc->quality == WEIR_QUALITY_LOSSLESS};
    texture.input = (uint32_t)scene->input;
    bool standalone = texture.image.standalone;
    if (standalone)
        WEIR_TRY(weir_recipe_take_options(&recipe, &desc->images, error));

    WEIR_TRY(
        weir_recipe_prepare(&recipe, &desc->images, standalone && desc->images.meaning == WEIR_IMAGE_GUESS, error));
    WEIR_TRY(weir_recipe_keep_depth(&recipe, &desc->images, error));
    weir_recipe_warn(&recipe, &desc->log);
    if (recipe.facts.surfaces > 1)
        weir_log_write(&desc->log, "%s: only the first of its %u layers, faces or slices is baked",
                       texture.image.label, recipe.facts.surfaces);
    /* The texels of a palette or of pixel art are unrelated, and a compressed block would mix their colours. */
    enum { MOST_PALETTE_TEXELS = 512 * 512 };
    recipe.nearest = info->magnify == WEIR_MAGNIFY_NEAREST || info->minify == WEIR_MINIFY_NEAREST;
    if (info->magnify == WEIR_MAGNIFY_NEAREST && !recipe.facts.blocks)
        recipe.exact |= (uint64_t)recipe.facts.width * recipe.facts.height <= MOST_PALETTE_TEXELS;
    /* A model's UDIM set is one image, which must not repeat. */
    if (!standalone && recipe.facts.tiles[0])
        recipe.wrap[0] = recipe.wrap[1] = WEIR_WRAP_CLAMP;
    *info = (weir_texture_info){.name = info->name,
                                .width = recipe.facts.width,
                                .height = recipe.facts.height,
                                .meaning = recipe.meaning,
                                .wrap = {recipe.wrap[0], recipe.wrap[1]},
                                .magnify = info->magnify,
                                .minify = info->minify};
    return push_texture(scene, texture, &recipe, number, error);
}

static weir_recipe *recipe_of(const weir_scene *scene, uint32_t number) {
    return number ? scene->textures.data[number - 1].recipe : NULL;
}

/* Gives a map the texture that serves this use, which is a copy if another use has the original. Uses that differ
 * only in their factors share the first one's. */
static weir_status assign_use(weir_scene *scene, weir_texture_use use, uint32_t *number, weir_error *error) {
    weir_recipe *recipe = recipe_of(scene, *number);
    if (!recipe)
        return WEIR_OK;
    const uint64_t facts[] = {*number, weir_float_bits(use.cutoff), (uintptr_t)use.normals};
    /* The number that this use gets if it is a new one. */
    uint32_t fresh = recipe->used ? (uint32_t)scene->textures.count + 1 : *number,
             found = weir_map_put(scene->memory.heap, &scene->shared_textures,
                                  weir_hash_bytes(0, facts, sizeof facts).low, fresh);
    if (found == WEIR_NONE)
        return WEIR_OUT_OF_MEMORY(error);
    if (found > scene->textures.count)
        WEIR_TRY(push_texture(scene, scene->textures.data[*number - 1], recipe, &found, error));
    if (found == fresh) {
        recipe_of(scene, found)->used = true;
        recipe_of(scene, found)->use = use;
    }
    *number = found;
    return WEIR_OK;
}

/* Makes a map's transform take the UVs of a UDIM set into the one image that joins its tiles. V runs down, so the
 * set's first row of tiles spans 0 to 1, its second -1 to 0, and so on. */
static void fit_udim_set(const weir_recipe *recipe, weir_material_map *map) {
    if (!recipe || !recipe->facts.tiles[0] || recipe->reading.image.standalone)
        return;
    map->transform[1][2] += (float)(recipe->facts.tiles[1] - 1);
    for (int axis = 0; axis < 2; axis++)
        for (int i = 0; i < 3; i++)
            map->transform[axis][i] /= (float)recipe->facts.tiles[axis];
}

static bool same_placement(const weir_material_map *a, const weir_material_map *b) {
    bool alike = a->uv_set == b->uv_set;
    for (int i = 0; i < 6; i++)
        alike &= a->transform[i / 3][i % 3] == b->transform[i / 3][i % 3];
    return alike;
}

static weir_status assign_material_uses(weir_scene *scene, weir_material *material, weir_error *error) {
    weir_material_map *maps = material->maps;
    weir_material_map *rough = &maps[WEIR_MAP_METAL_ROUGH];
    for (int kind = 0; kind < WEIR_ALL_MAPS; kind++)
        fit_udim_set(recipe_of(scene, weir_map_of(material, kind)->texture), weir_map_of(material, kind));

    const weir_recipe *color = recipe_of(scene, maps[WEIR_MAP_BASE_COLOR].texture);
    float cutoff = material->alpha_cutoff / material->base_color[3];
    bool masked = color && color->meaning == WEIR_MEANING_COLOR &&
                  weir_material_coverage(material) == WEIR_ALPHA_MASK && cutoff > 0 && cutoff <= 1;
    WEIR_TRY(assign_use(scene, (weir_texture_use){.cutoff = masked ? cutoff : 0},
                        &maps[WEIR_MAP_BASE_COLOR].texture, error));

    /* Roughness can take in a normal map's variance only if their texels lie on each other. */
    weir_texture_use use = {0, recipe_of(scene, maps[WEIR_MAP_NORMAL].texture),
                            fminf(fabsf(material->normal_scale), 1000), fminf(material->roughness, 1)};
    if (!same_placement(rough, &maps[WEIR_MAP_NORMAL]) || !(use.roughness > 0.001f))
        use.normals = NULL;
    /* Occlusion is often the red of the same image, and then follows it to any copy. */
    bool shared = maps[WEIR_MAP_OCCLUSION].texture == rough->texture;
    WEIR_TRY(assign_use(scene, use, &rough->texture, error));
    if (shared)
        maps[WEIR_MAP_OCCLUSION].texture = rough->texture;
    return WEIR_OK;
}

weir_status weir_scene_assign_texture_uses(weir_scene *scene, weir_error *error) {
    WEIR_EACH (weir_material, material, &scene->materials)
        WEIR_TRY(assign_material_uses(scene, material, error));
    return WEIR_OK;
}

/* Blocks that the source has are kept as they are, and a map with no pages has nothing to share. */
static bool may_be_joint(const weir_scene *scene, uint32_t number) {
    const weir_recipe *recipe = recipe_of(scene, number);
    return recipe && !scene->textures.data[number - 1].joint_maps[0] && !recipe->exact && !recipe->nearest &&
           !recipe->reading.floats && !recipe->facts.blocks &&
           WEIR_MAX(recipe->facts.width, recipe->facts.height) > WEIR_TAIL_SIDE;
}

/* Whether the texels of `map` lie on those of a level of `larger`. */
static bool lies_on_level(const weir_recipe *map, const weir_recipe *larger) {
    weir_pyramid of_map = weir_pyramid_of(map->facts.width, map->facts.height);
    weir_pyramid of_larger = weir_pyramid_of(larger->facts.width, larger->facts.height);
    return map->wrap[0] == larger->wrap[0] && map->wrap[1] == larger->wrap[1] &&
           weir_pyramid_is_level_of(&of_map, &of_larger);
}

/* Groups the maps that lie on map `first`, if there are any. Emission comes last, as it is mostly black. */
static void group_with(const weir_scene *scene, weir_material *material, int first) {
    const weir_material_map *largest = weir_map_of(material, first);
    uint32_t numbers[WEIR_JOINT_MAPS] = {largest->texture}, count = 1;
    for (int kind = 0; kind < WEIR_ALL_MAPS && count < WEIR_JOINT_MAPS; kind++) {
        const weir_material_map *map = weir_map_of(material, kind);
        bool is_new = may_be_joint(scene, map->texture);
        for (uint32_t i = 0; i < count; i++)
            is_new &= numbers[i] != map->texture;
        if (is_new && same_placement(map, largest) &&
            lies_on_level(recipe_of(scene, map->texture), recipe_of(scene, largest->texture)))
            numbers[count++] = map->texture;
    }
    for (uint32_t i = 0; count > 1 && i < count; i++) {
        memcpy(scene->textures.data[numbers[i] - 1].joint_maps, numbers, sizeof numbers);
        scene->textures.data[numbers[i] - 1].joint_map = i;
    }
}

/* A texture that several materials use is coded with the maps of the first. */
void weir_scene_group_maps(weir_scene *scene) {
    WEIR_EACH (weir_material, material, &scene->materials) {
        for (uint32_t tried = 0, turn = 0; turn < WEIR_ALL_MAPS; turn++) {
            int largest = -1;
            uint64_t most_texels = 0;
            for (int kind = 0; kind < WEIR_ALL_MAPS; kind++) {
                const weir_recipe *recipe = recipe_of(scene, weir_map_of(material, kind)->texture);
                if (!(tried >> kind & 1) && may_be_joint(scene, weir_map_of(material, kind)->texture) &&
                    (uint64_t)recipe->facts.width * recipe->facts.height > most_texels) {
                    most_texels = (uint64_t)recipe->facts.width * recipe->facts.height;
                    largest = kind;
                }
            }
            if (largest < 0)
                break;
            tried |= 1u << largest;
            group_with(scene, material, largest);
        }
    }
}
