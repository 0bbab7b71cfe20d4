/* Mixes three grainy waves into the channels of a material. */
#include "support/material.h"

/* From 0 to 71. */
static int grainy_wave(uint32_t x, uint32_t y, uint32_t number) {
    uint64_t seed = ((uint64_t)y << 32 | x) * 4 + number;
    int phase = (int)((x * (number + 1) + y * (3 - number)) % 128);
    return abs(phase - 64) + (int)random_below(&seed, 8);
}

picture material_map(uint32_t map, uint32_t width, uint32_t height) {
    picture image = picture_create(width, height);
    uint64_t seed = 1;
    for (uint32_t i = 0; i < width * height; i++) {
        uint32_t x = i % width, y = i / width, quarter = 4 * x / width;
        /* The flat part reaches past the borders of its pages. */
        bool flat = x + 16 >= width / 4 && x < width / 2 + 16;
        int wave = flat ? 36 : grainy_wave(x, y, quarter ? map : 0), noise = quarter == 3 ? 40 : 1;
        const int texels[MATERIAL_MAPS][3] = {{90 + wave, 120 + wave / 2, 60 + wave},
                                              {110 + wave / 2 + (int)random_below(&seed, noise),
                                               140 - wave / 3 - (int)random_below(&seed, noise), 255},
                                              {255 - wave, 150 + wave, 0}};
        for (size_t c = 0; c < 4; c++)
            pixel_at(image, x, y)[c] = (uint8_t)(c < 3 ? texels[map][c] : 255);
    }
    return image;
}

const char *write_material(const char *name, uint32_t width, uint32_t height, bool small_orm) {
    test_mesh sheet = mesh_sheet(2, 2, 0);
    picture maps[] = {material_map(COLOR_MAP, width, height), material_map(NORMAL_MAP, width, height),
                      material_map(ORM_MAP, width >> small_orm, height >> small_orm)};
    return write_model(name, &(test_model){&sheet, 1,
                                           "{\"pbrMetallicRoughness\": {\"baseColorTexture\": {\"index\": 0}, "
                                           "\"metallicRoughnessTexture\": {\"index\": 2}}, \"normalTexture\": "
                                           "{\"index\": 1}, \"occlusionTexture\": {\"index\": 2}}",
                                           .images = maps, .image_count = MATERIAL_MAPS});
}

const char *write_deep_image(const char *name, uint32_t width, uint32_t height, bool light) {
    size_t count = (size_t)width * height;
    if (!light) {
        uint16_t *heights = keep(count, sizeof *heights);
        for (uint32_t i = 0; i < count; i++)
            heights[i] = (uint16_t)(5000 + 300 * grainy_wave(i % width, i / width, 0) + i % width);
        return write_deep_png(scratch(text("%s.png", name)), heights, width, height);
    }
    const char *header = text("#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y %u +X %u\n", height, width);
    size_t start = strlen(header);
    uint8_t *file = memcpy(keep(start + 4 * count, 1), header, start);
    for (uint32_t i = 0; i < 4 * count; i++) {
        uint32_t x = i / 4 % width, y = i / 4 / width;
        file[start + i] =
            (uint8_t)(i % 4 < 3 ? 128 + grainy_wave(x, y, 0) / (int)(1 + i % 4) : 126 + (int)(4 * x / width));
    }
    return write_file(scratch(text("%s.hdr", name)), file, start + 4 * count);
}
