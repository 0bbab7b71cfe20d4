/* Bakes the sample packs from generated meshes and maps. */
#include "pack/samples.h"

#include "support/material.h"

#include <weir/merge.h>

static picture map_of(map_content content, uint32_t width) {
    picture image = picture_create(width, MAP_HEIGHT);
    for (uint32_t i = 0; i < width * MAP_HEIGHT; i++)
        map_texel(content, i % width, i / width, image.rgba + 4 * (size_t)i);
    return image;
}

const char *sample_image(weir_quality quality) {
    return bake(write_png(scratch("chart.png"), map_of(COLORS, MAP_WIDTH)), &(weir_bake_desc){.quality = quality});
}

const char *sample_asset(uint32_t number) {
    static const struct {
        const char *name, *material;
        weir_quality quality;
    } assets[] = {{"hill", "\"normalTexture\": {\"index\": 1}", WEIR_QUALITY_DEFAULT},
                  {"card", "\"alphaMode\": \"BLEND\", \"doubleSided\": true", WEIR_QUALITY_COMPACT},
                  {"chart", "\"extras\": {\"page\": 7}", WEIR_QUALITY_LOSSLESS}};
    const char *name = assets[number].name;
    uint32_t cells = number ? 1 : HILL_CELLS;
    test_mesh mesh = mesh_sheet(cells, cells, 0);
    for (float *at = mesh.positions; number == 0 && at < mesh.positions + 3 * mesh.vertex_count; at += 3)
        at[2] = (float)hill_height(at[0], at[1]);
    float colors[] = {1, 0, 0, 1, 0, 1, 0, 1, 0, 0, 1, 1, 1, 1, 1, 1};
    mesh.colors = number == 2 ? colors : NULL;
    picture maps[] = {map_of(number == 1 ? FADING_COLORS : COLORS, number ? MAP_WIDTH : HILL_WIDTH),
                      map_of(NORMALS, MAP_WIDTH)};
    test_model model = {
        &mesh,
        1,
        text("{\"name\": \"%s\", \"pbrMetallicRoughness\": {\"baseColorTexture\": {\"index\": 0}, "
             "\"roughnessFactor\": 0.25}, %s}",
             name, assets[number].material),
        .nodes = text("{\"name\": \"%s square\", \"mesh\": 0, \"translation\": [%u, 0, 0]}", name, 3 * number),
        .images = maps,
        .image_count = number ? 1 : 2};
    return bake(write_model(name, &model),
                &(weir_bake_desc){.quality = assets[number].quality, .keep_gutters = true});
}

const char *sample_scene(void) {
    const char *inputs[] = {sample_asset(0), sample_asset(1), sample_asset(2)}, *output = scratch("scene.weir");
    weir_error error;
    assert_ok(weir_merge(&(weir_merge_desc){inputs, 3, .output = output}, NULL, &error));
    return output;
}

static const char *sample_tree(void) {
    test_mesh meshes[] = {mesh_torus(6, 4, 0), mesh_sheet(2, 1, 0.1f)};
    meshes[1].material = 1;
    meshes[1].normals = meshes[1].uvs = NULL;
    static const char crs[] = "GEOGCS[\"WGS 84\",AUTHORITY[\"EPSG\",\"4326\"]]";
    write_file(scratch("tree.prj"), crs, strlen(crs));
    return bake(write_model("tree",
                            &(test_model){
                                meshes, 2, "{\"emissiveFactor\": [1, 0.5, 0]}, {\"alphaMode\": \"MASK\"}",
                                .nodes = "{\"children\": [1, 2, 4]}, {\"mesh\": 0, \"scale\": [-1, 1, 1]}, "
                                         "{\"mesh\": 1, \"translation\": [3, 0, 0], \"children\": [3]}, "
                                         "{\"mesh\": 0, \"scale\": [0.001, 0.001, 0.001]}, {\"name\": \"empty\"}"}),
                NULL);
}

const char *sample(uint32_t number) {
    if (number > 9)
        return bake(write_deep_image("deep", 140, 8, number == 11), NULL);
    if (number == 9)
        return bake(write_material("joint", 512, 16, true), NULL);
    return number < 3    ? sample_asset(number)
           : number < 7  ? sample_image(number - 3)
           : number == 7 ? sample_tree()
                         : sample_scene();
}
