/* Decodes one or two source images whole, combines them texel by texel at the larger one's size, and encodes each
 * result as a PNG, which the tiler then reads like any other image. */
#include "bake/import/convert_maps.h"

#include "bake/image/decoder.h"
#include "bake/import/files.h"
#include "base/srgb.h"
#include "export/png_writer.h"

static const uint32_t ALPHA_MASK = 0xff000000u;

typedef struct source_image {
    uint32_t *texels; /* NULL for white */
    uint32_t width, height;
    bool has_alpha;
} source_image;

/* Two sources, and room for two results as large as the larger. */
typedef struct map_conversion {
    weir_scene *scene;
    weir_scope memory;
    source_image sources[2];
    weir_scene_texture made; /* the results' size, and the first source's name and wrap modes */
    uint32_t *results[2];
    size_t count; /* of a result's texels */
} map_conversion;

uint64_t weir_texture_key(const weir_scene_texture *texture, uint64_t key) {
    if (!texture)
        return weir_hash_bytes(key, "", 0).low;
    key = weir_hash_bytes(key + texture->inverted + 2 * (uint64_t)texture->backdrop, texture->info.wrap,
                          sizeof texture->info.wrap)
              .low;
    key = weir_hash_bytes(key, (uint8_t[]){texture->info.magnify, texture->info.minify}, 2).low;
    return weir_hash_bytes(key, texture->image.label, strlen(texture->image.label)).low;
}

typedef struct png_in_memory {
    weir_heap *heap;
    WEIR_ARRAY(uint8_t) bytes;
} png_in_memory;

static weir_status append_bytes(void *user, const void *bytes, size_t size, weir_error *error) {
    png_in_memory *png = user;
    if (!WEIR_RESERVE(png->heap, &png->bytes, size))
        return WEIR_OUT_OF_MEMORY(error);
    if (size)
        memcpy(png->bytes.data + png->bytes.count, bytes, size);
    png->bytes.count += size;
    return WEIR_OK;
}

/* Gives an image that has its size a lasting copy of its bytes. */
static weir_status keep_image(weir_scene *scene, const uint8_t *bytes, weir_image *image, weir_error *error) {
    if (image->size < WEIR_LEAST_STASHED_BYTES) {
        image->bytes = (const uint8_t *)weir_scope_string(&scene->memory, (const char *)bytes, image->size);
        return image->bytes ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
    }
    WEIR_TRY(weir_stash_append(scene, bytes, image->size, error));
    WEIR_TRY(weir_stash_end(scene, &image->mapped_in, NULL, error));
    image->bytes = image->mapped_in.bytes;
    return WEIR_OK;
}

static weir_status add_texels(weir_scene *scene, weir_scene_texture texture, const uint32_t *texels,
                              uint32_t *number, weir_error *error) {
    png_in_memory png = {.heap = scene->memory.heap};
    weir_png_desc desc = {
        .width = texture.info.width, .height = texture.info.height, .channels = 4, .sink = {append_bytes, &png}};
    uint8_t *scratch = weir_resize(png.heap, NULL, weir_png_scratch_size(&desc), 1);
    bool written = scratch && weir_png_write_image(&desc, (const uint8_t *)texels, scratch, error) == WEIR_OK;
    weir_free(png.heap, scratch);
    texture.image = (weir_image){.label = texture.image.label, .size = png.bytes.count};
    weir_status status =
        written ? keep_image(scene, png.bytes.data, &texture.image, error) : WEIR_OUT_OF_MEMORY(error);
    weir_free(png.heap, png.bytes.data);
    WEIR_TRY(status);
    return weir_scene_add_texture(scene, texture, number, error);
}

static weir_status read_source(map_conversion *conversion, const weir_image *image, source_image *source,
                               weir_error *error) {
    /* Two sources, two results and a PNG. */
    enum { BYTES_PER_TEXEL = 20 };
    weir_read_options reading = {*image, conversion->memory.heap, weir_simd_resolve(conversion->scene->desc->simd),
                                 .color = false};
    weir_decoder decoder;
    weir_status status = weir_decoder_open(&reading, &decoder, error);
    *source = (source_image){NULL, decoder.facts.width, decoder.facts.height, decoder.facts.has_alpha};
    if (status == WEIR_OK)
        weir_image_log_dropped(&decoder.facts, image->label, &conversion->scene->desc->log);
    uint64_t count = (uint64_t)source->width * source->height;
    uint64_t allowed = weir_scene_memory_room(conversion->scene);
    if (status == WEIR_OK && decoder.facts.tiles[0])
        status = WEIR_FAIL(error, WEIR_UNSUPPORTED, "a UDIM set cannot be merged with another map");
    if (status == WEIR_OK && count * BYTES_PER_TEXEL > allowed)
        status = WEIR_FAIL(error, WEIR_NO_MEMORY,
                           "it must be converted whole, which takes more memory than the bake may use");
    /* Not zeroed, so a header that lies about the size costs no memory. */
    if (status == WEIR_OK) {
        source->texels = weir_resize(conversion->memory.heap, NULL, count, sizeof *source->texels);
        status = source->texels ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
    }
    if (status == WEIR_OK)
        status =
            weir_decoder_read(&decoder, (weir_rows){0, source->height, source->texels, source->width, NULL}, error);
    weir_decoder_close(&decoder);
    return status;
}

/* Reads the sources, of which at least one is given. Call end_conversion whatever the outcome. */
static weir_status begin_conversion(map_conversion *conversion, weir_scene *scene, const weir_scene_texture *first,
                                    const weir_scene_texture *second, weir_error *error) {
    const weir_scene_texture *sources[2] = {first, second};
    *conversion = (map_conversion){.scene = scene, .memory = {.heap = scene->memory.heap}};
    for (int i = 1; i >= 0; i--) {
        if (!sources[i])
            continue;
        conversion->made = *sources[i];
        WEIR_TRY(weir_error_name(error,
                                 read_source(conversion, &conversion->made.image, &conversion->sources[i], error),
                                 conversion->made.image.label));
    }
    const source_image *larger = &conversion->sources[0];
    if ((uint64_t)conversion->sources[1].width * conversion->sources[1].height >
        (uint64_t)larger->width * larger->height)
        larger = &conversion->sources[1];
    conversion->made.info.width = larger->width;
    conversion->made.info.height = larger->height;
    conversion->count = (size_t)conversion->made.info.width * conversion->made.info.height;
    for (int i = 0; i < 2; i++)
        conversion->results[i] = WEIR_NEW(&conversion->memory, uint32_t, conversion->count);
    return conversion->memory.failed ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
}

static void end_conversion(map_conversion *conversion) {
    for (int i = 0; i < 2; i++)
        weir_free(conversion->memory.heap, conversion->sources[i].texels);
    weir_scope_free(&conversion->memory);
}

/* The source's texel nearest to texel `at` of the results. */
static uint32_t source_texel(const map_conversion *conversion, int source, size_t at) {
    const source_image *from = &conversion->sources[source];
    size_t width = conversion->made.info.width;
    size_t height = conversion->made.info.height;
    if (!from->texels)
        return UINT32_MAX;
    if (from->width == width && from->height == height)
        return from->texels[at];
    size_t x = at % width * from->width / width;
    size_t y = at / width * from->height / height;
    return from->texels[y * from->width + x];
}

static weir_status add_result(map_conversion *conversion, int result, weir_meaning meaning, uint32_t *number,
                              weir_error *error) {
    conversion->made.info.meaning = meaning;
    return add_texels(conversion->scene, conversion->made, conversion->results[result], number, error);
}

/* As glTF has it: roughness in green and metalness in blue. The other channels are full. */
static uint32_t metal_rough_texel(uint32_t roughness, uint32_t metalness) {
    return ALPHA_MASK | metalness << 16 | roughness << 8 | 0xff;
}

/* Roughness and metalness for WEIR_MEANING_DATA, or else colour and mask. */
static weir_status combine_channels(weir_scene *scene, const weir_scene_texture *first,
                                    const weir_scene_texture *second, weir_meaning meaning, uint32_t *number,
                                    weir_error *error) {
    map_conversion conversion;
    weir_status status = begin_conversion(&conversion, scene, first, second, error);
    for (size_t i = 0; status == WEIR_OK && i < conversion.count; i++) {
        uint32_t a = source_texel(&conversion, 0, i);
        uint32_t b = source_texel(&conversion, 1, i);
        if (meaning == WEIR_MEANING_DATA) {
            conversion.results[0][i] = metal_rough_texel((first && first->inverted ? ~a : a) & 0xff, b & 0xff);
        } else {
            uint32_t alpha = conversion.sources[1].has_alpha ? b & ALPHA_MASK : b << 24;
            conversion.results[0][i] = (a & ~ALPHA_MASK) | alpha;
        }
    }
    if (status == WEIR_OK)
        status = add_result(&conversion, 0, meaning, number, error);
    end_conversion(&conversion);
    return status;
}

weir_status weir_convert_masked_color(weir_scene *scene, const weir_scene_texture *color,
                                      const weir_scene_texture *mask, uint32_t *number, weir_error *error) {
    return combine_channels(scene, color, mask, WEIR_MEANING_COLOR, number, error);
}

weir_status weir_convert_metal_rough(weir_scene *scene, const weir_scene_texture *rough,
                                     const weir_scene_texture *metal, uint32_t *number, weir_error *error) {
    return combine_channels(scene, rough, metal, WEIR_MEANING_DATA, number, error);
}

weir_status weir_convert_decal(weir_scene *scene, const weir_scene_texture *decal, uint32_t *number,
                               weir_error *error) {
    map_conversion conversion;
    weir_status status = begin_conversion(&conversion, scene, decal, NULL, error);
    for (size_t i = 0; status == WEIR_OK && i < conversion.count; i++) {
        uint32_t texel = source_texel(&conversion, 0, i);
        float color[3], alpha = (float)(texel >> 24) / 255;
        for (int c = 0; c < 3; c++)
            color[c] = alpha * weir_srgb_decode((uint8_t)(texel >> 8 * c)) +
                       (1 - alpha) * weir_srgb_decode((uint8_t)(decal->backdrop >> 8 * c));
        conversion.results[0][i] = weir_srgb_pack(color, 1);
    }
    if (status == WEIR_OK)
        status = add_result(&conversion, 0, WEIR_MEANING_OPAQUE_COLOR, number, error);
    end_conversion(&conversion);
    return status;
}

/* The specular reflectance of non-metals in glTF. */
static const float DIELECTRIC = 0.04f;

/* Perceived brightness, with the luma weights of BT.601. */
static float brightness(const float color[3]) {
    return sqrtf(0.299f * color[0] * color[0] + 0.587f * color[1] * color[1] + 0.114f * color[2] * color[2]);
}

/* A base colour b with metalness m reflects 0.96 (1 - m) b diffusely and 0.04 (1 - m) + m b specularly. Equating
 * these with the source's brightnesses gives a quadratic in m. Returns m. */
static float solve_metalness(const weir_spec_gloss *source, float base[3]) {
    const float *specular = source->specular;
    float unreflected = 1 - WEIR_MAX(WEIR_MAX(specular[0], specular[1]), specular[2]);
    float shine = brightness(specular);
    float b = brightness(source->diffuse) * unreflected / (1 - DIELECTRIC) + shine - 2 * DIELECTRIC;
    float metal = 0;
    if (shine > DIELECTRIC)
        metal = fminf((sqrtf(b * b + 4 * DIELECTRIC * (shine - DIELECTRIC)) - b) / (2 * DIELECTRIC), 1);
    for (int c = 0; c < 3; c++) {
        float by_diffuse = source->diffuse[c] * unreflected / (1 - DIELECTRIC) / fmaxf(1 - metal, 1e-4f);
        float by_specular = (specular[c] - DIELECTRIC * (1 - metal)) / fmaxf(metal, 1e-4f);
        base[c] = fminf(fmaxf(by_diffuse + (by_specular - by_diffuse) * metal * metal, 0), 1);
    }
    return metal;
}

/* Adds the base colour texture, whose number it gives, and the metal-roughness one after it. */
static weir_status convert_glossy_maps(weir_scene *scene, const weir_spec_gloss *factors,
                                       const weir_scene_texture *diffuse, const weir_scene_texture *specular,
                                       weir_meaning meaning, uint32_t *number, weir_error *error) {
    map_conversion conversion;
    weir_status status = begin_conversion(&conversion, scene, diffuse, specular, error);
    for (size_t i = 0; status == WEIR_OK && i < conversion.count; i++) {
        uint32_t color = source_texel(&conversion, 0, i);
        uint32_t shine = source_texel(&conversion, 1, i);
        weir_spec_gloss texel_factors = *factors;
        for (int c = 0; c < 3; c++) {
            texel_factors.diffuse[c] *= weir_srgb_decode((uint8_t)(color >> 8 * c));
            texel_factors.specular[c] *= weir_srgb_decode((uint8_t)(shine >> 8 * c));
        }
        float base[3];
        float metal = solve_metalness(&texel_factors, base);
        conversion.results[0][i] = weir_srgb_pack(base, 0) | (color & ALPHA_MASK);
        float roughness = 1 - texel_factors.glossiness * (float)(shine >> 24) / 255;
        conversion.results[1][i] = metal_rough_texel(weir_unorm8(roughness), weir_unorm8(metal));
    }
    uint32_t next;
    if (status == WEIR_OK)
        status = add_result(&conversion, 0, meaning, number, error);
    if (status == WEIR_OK)
        status = add_result(&conversion, 1, WEIR_MEANING_DATA, &next, error);
    end_conversion(&conversion);
    return status;
}

weir_status weir_convert_spec_gloss(weir_scene *scene, const weir_spec_gloss *factors,
                                    const weir_scene_texture *diffuse, const weir_scene_texture *specular,
                                    weir_material *material, weir_error *error) {
    material->metallic = solve_metalness(factors, material->base_color);
    material->base_color[3] = factors->diffuse[3];
    material->roughness = 1 - factors->glossiness;
    /* A dielectric's base colour is proportional to its diffuse colour, so that map serves as it is. */
    if (!specular && (!diffuse || material->metallic < 0.01f))
        return WEIR_OK;
    weir_material_map *color = &material->maps[WEIR_MAP_BASE_COLOR];
    weir_material_map *rough = &material->maps[WEIR_MAP_METAL_ROUGH];
    /* Both results take the UV set and transform of the only source. */
    if (!diffuse)
        *color = *rough;
    else if (!specular)
        *rough = *color;
    material->base_color[0] = material->base_color[1] = material->base_color[2] = 1;
    material->metallic = material->roughness = 1;
    weir_meaning meaning = weir_map_meaning(material, WEIR_MAP_BASE_COLOR);
    uint64_t key = weir_texture_key(
        specular, weir_texture_key(diffuse, weir_hash_bytes(meaning, factors, sizeof *factors).low));
    color->texture = weir_map_get(&scene->shared_textures, key);
    if (color->texture == WEIR_NONE)
        WEIR_TRY(convert_glossy_maps(scene, factors, diffuse, specular, meaning, &color->texture, error));
    rough->texture = color->texture + 1;
    if (weir_map_put(scene->memory.heap, &scene->shared_textures, key, color->texture) == WEIR_NONE)
        return WEIR_OUT_OF_MEMORY(error);
    return WEIR_OK;
}
