/* Converts legacy materials. These formats say little and exporters fill them with stock values, so much of this is
 * inference: the alpha mode, whether a bump map holds normals, and whether a model is a scan. */
#include "bake/import/legacy_material.h"

#include "bake/image/decoder.h"
#include "bake/import/convert_maps.h"
#include "bake/import/files.h"
#include "bake/import/image_search.h"

weir_legacy_material weir_legacy_material_default(void) {
    weir_legacy_material legacy = {.material = weir_material_default()};
    vec3_store_float((vec3){0.8, 0.8, 0.8}, legacy.material.base_color);
    legacy.material.flags = WEIR_MATERIAL_TWO_SIDED;
    legacy.material.metallic = 0;
    legacy.material.roughness = 0.7f;
    for (int kind = 0; kind < WEIR_LEGACY_MAP_COUNT; kind++)
        legacy.maps[kind].placement = legacy.material.maps[0];
    return legacy;
}

/* Walter et al., "Microfacet Models for Refraction through Rough Surfaces", 2007, section 5.2. */
float weir_roughness_of_exponent(double exponent) {
    return (float)sqrt(sqrt(2 / (fmax(exponent, 0) + 2)));
}

weir_status weir_legacy_map_open(weir_scene *scene, const char *model, const char *name, weir_legacy_map *map,
                                 weir_error *error) {
    const char *path;
    WEIR_TRY(weir_scene_find_image(scene, model, map->subfolder ? map->subfolder : "", name, &path, error));
    map->is_missing = !path;
    map->texture.image = (weir_image){.label = path, .path = path};
    map->texture.info.name = weir_scene_stem(scene, path ? path : name);
    return map->texture.info.name ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

static const weir_scene_texture *texture_of(const weir_legacy_map *map) {
    return map && map->texture.image.label ? &map->texture : NULL;
}

/* Returns false once it has seen enough. */
typedef bool (*row_visitor)(void *context, const uint32_t *texels, uint32_t width);

/* With `only_alpha`, an image that has none is not read. */
static weir_status visit_rows(weir_scene *scene, const weir_image *image, bool only_alpha, row_visitor visit,
                              void *context, weir_error *error) {
    enum { BAND_ROWS = 16 };
    weir_read_options reading = {*image, scene->memory.heap, weir_simd_resolve(scene->desc->simd), .color = false};
    weir_decoder decoder;
    weir_status status = weir_decoder_open(&reading, &decoder, error);
    uint32_t width = decoder.facts.width, height = decoder.facts.height, *band = NULL;
    bool goes_on = status == WEIR_OK && (decoder.facts.has_alpha || !only_alpha);
    if (goes_on)
        status = weir_scene_check_memory(
            scene, "it", decoder.facts.extra_bytes + (uint64_t)width * WEIR_DECODER_BASE_ROWS * sizeof *band,
            error);
    if (goes_on && status == WEIR_OK) {
        band = weir_resize(scene->memory.heap, NULL, (size_t)width * BAND_ROWS, sizeof *band);
        status = band ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
    }
    for (uint32_t y = 0; goes_on && status == WEIR_OK && y < height; y += BAND_ROWS) {
        uint32_t rows = WEIR_MIN(height - y, BAND_ROWS);
        status = weir_decoder_read(&decoder, (weir_rows){y, rows, band, width, NULL}, error);
        for (size_t row = 0; goes_on && status == WEIR_OK && row < rows; row++)
            goes_on = visit(context, band + row * width, width);
    }
    weir_free(scene->memory.heap, band);
    weir_decoder_close(&decoder);
    return weir_error_name(error, status, image->label);
}

/* A normal map is never grey, not even in its first row. */
static bool find_grey(void *context, const uint32_t *texels, uint32_t width) {
    bool *grey = context;
    *grey = true;
    for (uint32_t x = 0; x < width; x++)
        *grey &= ((texels[x] ^ texels[x] >> 8) & 0xffff) == 0; /* red equals green, and green blue */
    return false;
}

/* What the alpha of a colour map has. Exporters also leave it all zero, or keep gloss there. */
enum { SOME_CLEAR = 1, SOME_SOLID = 2, SOME_TRANSLUCENT = 4, CUT_OUT = SOME_CLEAR | SOME_SOLID };

static bool find_alphas(void *context, const uint32_t *texels, uint32_t width) {
    enum { CLEAR_BELOW = 8, SOLID_FROM = 128, OPAQUE_FROM = 250 };
    uint32_t *found = context, all = UINT32_MAX;
    for (uint32_t x = 0; x < width; x++)
        all &= texels[x];
    for (uint32_t x = 0, count = all >> 24 == UINT8_MAX ? 1 : width; x < count; x++) {
        uint32_t alpha = texels[x] >> 24;
        *found |= (alpha < CLEAR_BELOW ? SOME_CLEAR : 0) | (alpha >= SOLID_FROM ? SOME_SOLID : 0) |
                  (alpha >= CLEAR_BELOW && alpha < OPAQUE_FROM ? SOME_TRANSLUCENT : 0);
    }
    return (*found & CUT_OUT) != CUT_OUT;
}

/* Many maps have an alpha that is all opaque, and a mask costs time to draw, so the texels decide. */
static weir_status has_cut_outs(weir_scene *scene, const weir_scene_texture *color, bool *cut, weir_error *error) {
    uint64_t key = weir_hash_bytes(CUT_OUT, color->image.label, strlen(color->image.label)).high;
    uint32_t found = weir_map_get(&scene->shared_textures, key);
    if (found == WEIR_NONE) {
        found = 0;
        WEIR_TRY(visit_rows(scene, &color->image, true, find_alphas, &found, error));
        if (weir_map_put(scene->memory.heap, &scene->shared_textures, key, found) == WEIR_NONE)
            return WEIR_OUT_OF_MEMORY(error);
        if ((found & CUT_OUT) != CUT_OUT && found & SOME_TRANSLUCENT)
            weir_log_write(&scene->desc->log,
                           "%s: its alpha is dropped, as it has no cut-outs and no material blends it",
                           color->image.label);
    }
    *cut = (found & CUT_OUT) == CUT_OUT;
    return WEIR_OK;
}

/* Makes a map's texture: from one image as it is, or by combining two. A dropped map gets number 0. */
static weir_status add_texture(weir_scene *scene, weir_map_kind kind, weir_meaning meaning,
                               const weir_scene_texture *first, const weir_scene_texture *second, uint32_t *number,
                               weir_error *error) {
    if (kind == WEIR_MAP_METAL_ROUGH)
        return weir_convert_metal_rough(scene, first, second, number, error);
    if (!first || (second && strcmp(first->image.label, second->image.label) != 0))
        return weir_convert_masked_color(scene, first, second, number, error);
    if (first->backdrop)
        return weir_convert_decal(scene, first, number, error);
    weir_scene_texture texture = *first;
    texture.info.meaning = meaning;
    bool height = false;
    if (kind == WEIR_MAP_NORMAL)
        WEIR_TRY(visit_rows(scene, &texture.image, false, find_grey, &height, error));
    if (!height)
        return weir_error_name(error, weir_scene_add_texture(scene, texture, number, error), texture.image.label);
    weir_log_write(&scene->desc->log, "%s: a height map is dropped, as packs hold normal maps",
                   texture.image.label);
    *number = 0;
    return WEIR_OK;
}

/* One of a pack's maps, from one legacy map or two. Materials that use the same images alike share its texture. */
static weir_status add_map(weir_scene *scene, weir_material *material, weir_map_kind kind,
                           const weir_legacy_map *first, const weir_legacy_map *second, weir_error *error) {
    const weir_legacy_map *leading = texture_of(first) ? first : second;
    if (!texture_of(leading))
        return WEIR_OK;
    weir_meaning meaning = weir_map_meaning(material, kind);
    uint64_t key = weir_texture_key(texture_of(second), weir_texture_key(texture_of(first), kind << 8 | meaning));
    weir_material_map *map = &material->maps[kind];
    *map = leading->placement;
    map->texture = weir_map_get(&scene->shared_textures, key);
    if (map->texture != WEIR_NONE)
        return WEIR_OK;
    WEIR_TRY(add_texture(scene, kind, meaning, texture_of(first), texture_of(second), &map->texture, error));
    if (weir_map_put(scene->memory.heap, &scene->shared_textures, key, map->texture) == WEIR_NONE)
        return WEIR_OUT_OF_MEMORY(error);
    return WEIR_OK;
}

weir_status weir_legacy_material_add(weir_scene *scene, const weir_legacy_material *legacy, weir_error *error) {
    weir_material material = legacy->material;
    const weir_legacy_map *maps = legacy->maps;
    /* Nobody means a surface to be invisible: exporters disagree on whether 1 is clear or opaque. */
    if (!(material.base_color[3] > 0 && material.base_color[3] < 1))
        material.base_color[3] = 1;
    bool is_masked = texture_of(&maps[WEIR_LEGACY_MASK]);
    if (!is_masked && material.base_color[3] == 1 && texture_of(&maps[WEIR_LEGACY_COLOR]))
        WEIR_TRY(has_cut_outs(scene, &maps[WEIR_LEGACY_COLOR].texture, &is_masked, error));
    weir_legacy_map color = maps[WEIR_LEGACY_COLOR];
    color.texture.backdrop = is_masked ? legacy->backdrop : 0;
    is_masked &= !legacy->is_solid;
    if (material.base_color[3] < 1)
        material.alpha = WEIR_ALPHA_BLEND;
    else if (is_masked && material.alpha == WEIR_ALPHA_OPAQUE)
        material.alpha = WEIR_ALPHA_MASK;
    /* A factor multiplies its map, which these formats mean to be used as it is. */
    if (texture_of(&maps[WEIR_LEGACY_ROUGH]))
        material.roughness = 1;
    if (texture_of(&maps[WEIR_LEGACY_METAL]))
        material.metallic = 1;
    if (texture_of(&maps[WEIR_LEGACY_EMISSIVE]) && !(vec3_largest(VEC3(material.emissive)) > 0))
        vec3_store_float((vec3){1, 1, 1}, material.emissive);
    if (maps[WEIR_LEGACY_EMISSIVE].is_missing)
        vec3_store_float((vec3){0, 0, 0}, material.emissive);
    WEIR_TRY(add_map(scene, &material, WEIR_MAP_BASE_COLOR, &color, &maps[WEIR_LEGACY_MASK], error));
    WEIR_TRY(
        add_map(scene, &material, WEIR_MAP_METAL_ROUGH, &maps[WEIR_LEGACY_ROUGH], &maps[WEIR_LEGACY_METAL], error));
    WEIR_TRY(add_map(scene, &material, WEIR_MAP_NORMAL, &maps[WEIR_LEGACY_NORMAL], NULL, error));
    WEIR_TRY(add_map(scene, &material, WEIR_MAP_OCCLUSION, &maps[WEIR_LEGACY_OCCLUSION], NULL, error));
    WEIR_TRY(add_map(scene, &material, WEIR_MAP_EMISSIVE, &maps[WEIR_LEGACY_EMISSIVE], NULL, error));
    return weir_scene_add_material(scene, material, error);
}

void weir_legacy_materials_finish(weir_scene *scene, size_t first, bool vertex_colors, bool may_be_scan) {
    bool colored = vertex_colors;
    for (size_t i = first; i < scene->materials.count; i++) {
        weir_material *material = &scene->materials.data[i];
        float *color = material->base_color;
        bool mapped = material->maps[WEIR_MAP_BASE_COLOR].texture;
        /* Beside real colours, a grey is the exporter's stock value and no tint. */
        if ((mapped || vertex_colors) && color[0] == color[1] && color[1] == color[2])
            color[0] = color[1] = color[2] = 1;
        colored |= mapped;
        for (int map = WEIR_MAP_BASE_COLOR + 1; map < WEIR_MAP_COUNT; map++)
            may_be_scan &= !material->maps[map].texture;
    }
    for (size_t i = first; colored && may_be_scan && i < scene->materials.count; i++)
        if (vertex_colors || scene->materials.data[i].maps[WEIR_MAP_BASE_COLOR].texture)
            scene->materials.data[i].flags |= WEIR_MATERIAL_UNLIT | WEIR_MATERIAL_TWO_SIDED | WEIR_MATERIAL_SCAN;
}

void weir_legacy_materials_note_colors(const weir_scene *scene, const char *model, size_t first) {
    bool hidden = false;
    for (size_t i = first; i < scene->materials.count; i++)
        hidden |= weir_material_hides_colors(&scene->materials.data[i]);
    if (hidden)
        weir_log_write(&scene->desc->log, "%s: its vertices' or faces' colours are dropped where it has a texture",
                       model);
}
