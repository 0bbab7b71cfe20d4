/* What `weir extract` and `weir outline` write passes Khronos's glTF validator, even from sources that would not.
 */
#include "extract/validator.h"
#include "import/imported.h"
#include "support/program.h"

#include <unistd.h>

/* The files wait for the last test, as the validator is slow to start. */
static const char *written = "";

static const char *extract_to_validate(const char *model) {
    const char *path = text("%s/model.gltf", extract(bake(model, &(weir_bake_desc){.name = "model"})));
    written = text("%s '%s'", written, path);
    return path;
}

TEST(scales_and_shears_come_back_in_a_form_that_gltf_allows) {
    static const char *const transforms[] = {
        "\"scale\": [1, 1, 0]",
        "\"scale\": [0, 2, 0], \"rotation\": [0.6, 0, 0, 0.8]",
        "\"scale\": [0, 0, 0]",
        "\"scale\": [1000, 1000, 1000], \"rotation\": [0.18257419, 0.36514837, 0.54772256, 0.73029674]",
        "\"scale\": [-1e6, 3, 1e-5], \"rotation\": [0, 0.6, 0.8, 0], \"translation\": [1, 2, 3]",
        "\"scale\": [1e-9, 1e-9, 1e-9], \"rotation\": [0.5, 0.5, 0.5, 0.5]",
        "\"scale\": [3.9, 3.9, -3.9], \"rotation\": [0.8, 0, 0.6, 0], \"translation\": [500000.1, 5400000.2, 0]",
        "\"matrix\": [86.60254, 50, 0, 0, -50, 86.60254, 0, 0, 0, 0, 100, 0, 0, 0, 0, 1]",
        "\"matrix\": [1, 0, 0, 0, 0.7, 1, 0, 0, 0.2, -3, 2, 0, 4, 5, 6, 1]",
        "\"matrix\": [1, 1, 0, 0, 1, 0, 1, 0, 2, 1, 1, 0, 0, 0, 0, 1]",
        "\"matrix\": [0, 500, 0, 0, 500, 1, 0, 0, 0, 0, 9, 0, 0, 0, 0, 1]"};
    test_mesh torus = mesh_torus(4, 3, 0);
    for (size_t i = 0; i < WEIR_COUNT(transforms); i++) {
        const char *nodes =
            text("{\"mesh\": 0, \"children\": [1], %s}, {\"mesh\": 0, \"translation\": [2, 3, 4]}, {\"mesh\": 0}",
                 transforms[i]);
        const char *path = write_model("scaled", &(test_model){&torus, 1, .nodes = nodes});
        imported source = import(path, NULL), back = import(extract_to_validate(path), NULL);
        double tolerance = inspect(bake(path, NULL)).quantisation_error;
        assert_int_equal(back.triangles, source.triangles);
        for (const corner *found = back.corners; found < back.corners + 3 * back.triangles; found++) {
            double nearest = HUGE_VAL;
            for (size_t c = 0; c < 3 * source.triangles; c++)
                nearest = fmin(nearest, vec3_distance(found->position, source.corners[c].position));
            assert_near(nearest, 0, tolerance);
        }
    }
}

TEST(every_attribute_and_material_field_is_written) {
    test_mesh meshes[] = {mesh_torus(8, 6, 0), mesh_sheet(2, 2, 0.1f), mesh_sheet(1, 1, 0)};
    meshes[0].uvs[2] = NAN;
    meshes[0].uvs[5] = INFINITY;
    memset(meshes[0].normals, 0, 3 * sizeof(float));
    meshes[1].material = 1;
    meshes[2].material = 2;
    meshes[2].normals = meshes[2].uvs = NULL;
    meshes[2].colors = (float[]){2, 0, 0, 1, 0, -1, 0, 0.5f, 0, 0, 1, 3, 1, 1, 1, 1};
    picture images[] = {picture_generate(20, 12, 1), flat_picture(128, 128, 255, 100)};
    const char *materials =
        "{\"name\": \"a\", \"extras\": [1], \"alphaMode\": \"MASK\", \"alphaCutoff\": -1, \"emissiveFactor\": [5, "
        "-1, 1],"
        " \"pbrMetallicRoughness\": {\"baseColorFactor\": [2, -1, 0, 7], \"metallicFactor\": 3, "
        "\"roughnessFactor\": -2,"
        "  \"baseColorTexture\": {\"index\": 1}, \"metallicRoughnessTexture\": {\"index\": 0, \"texCoord\": 1}},"
        " \"normalTexture\": {\"index\": 1, \"scale\": -2}, \"occlusionTexture\": {\"index\": 0, \"strength\": 4},"
        " \"emissiveTexture\": {\"index\": 0, \"extensions\": {\"KHR_texture_transform\": {\"rotation\": 1}}}},"
        "{\"doubleSided\": true, \"extensions\": {\"KHR_materials_transmission\": {\"transmissionFactor\": 2,"
        "  \"transmissionTexture\": {\"index\": 0}}}},"
        "{\"alphaMode\": \"BLEND\", \"emissiveFactor\": [2, 2, 2], \"extensions\": {\"KHR_materials_unlit\": {}},"
        " \"pbrMetallicRoughness\": {\"baseColorTexture\": {\"index\": 0}}}";
    const char *model = write_model(
        "all fields #1",
        &(test_model){meshes, 3, materials, .textures = "{\"source\": 0, \"sampler\": 0}, {\"source\": 1}",
                      .samplers = "{\"magFilter\": 9728, \"wrapS\": 33648}", .images = images, .image_count = 2});
    imported back = import(extract_to_validate(model), NULL);
    assert_int_equal(back.material_count, 3);
    assert_int_equal(back.triangles, 96 + 8 + 2);
    succeeds(WEIR("outline", model, "-o", scratch("outline.glb"), "--cells=4"));
    written = text("%s '%s'", written, scratch("outline.glb"));
}

TEST(a_scan_far_from_the_origin_with_odd_names_is_written) {
    write_text("scan.mtl", "newmtl caf\xe9\nKd 1.5 1 1\nNs 5000\nd 2\nKe 9 0 0\n");
    const char *scan = write_text("scan.obj", "mtllib scan.mtl\no \xff\nusemtl caf\xe9\nv 500000.1 5400000.1 3\n"
                                              "v 500001.1 5400000.1 3\nv 500000.1 5400001.1 3\nf 1 2 3\nf 1 1 2\n");
    assert_int_equal(import(extract_to_validate(scan), NULL).triangles, 1);
}

TEST(the_validator_passes_them_all_and_fails_a_source) {
    assert_int_equal(validate_gltf(written), 0);
    assert_int_not_equal(validate_gltf(text("'%s' 2>/dev/null", scratch("scaled.gltf"))), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scales_and_shears_come_back_in_a_form_that_gltf_allows),
        cmocka_unit_test(every_attribute_and_material_field_is_written),
        cmocka_unit_test(a_scan_far_from_the_origin_with_odd_names_is_written),
        cmocka_unit_test(the_validator_passes_them_all_and_fails_a_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
