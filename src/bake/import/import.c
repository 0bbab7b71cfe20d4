/* Imports each input in turn under its own node, with the importer that its extension or signature calls for. */
#include "bake/import/import.h"

#include "bake/image/decoder.h"
#include "bake/image/udim.h"
#include "bake/import/files.h"
#include "bake/import/foreign_formats.h"
#include "bake/import/formats.h"
#include "bake/import/image_search.h"
#include "bake/import/metadata.h"
#include "bake/import/name_encoding.h"
#include "bake/import/text.h"
#include "base/signatures.h"

/* A JSON object after any byte-order mark and spaces, or GLB's signature. */
static bool looks_like_gltf(weir_mapping file) {
    size_t at = 0;
    while (at < file.size && file.bytes[at] && strchr("\xef\xbb\xbf \t\r\n", file.bytes[at]))
        at++;
    return (at < file.size && file.bytes[at] == '{') || memcmp(file.bytes, "glTF", WEIR_MIN(file.size, 4)) == 0;
}

static bool looks_like_ply(weir_mapping file) {
    size_t at = weir_bom_bytes(file);
    return file.size > at + 3 && memcmp(file.bytes + at, "ply", 3) == 0 && file.bytes[at + 3] <= ' ';
}

typedef weir_status model_importer(weir_scene *scene, const char *path, weir_mapping file, weir_error *error);

/* For the formats whose first bytes cannot be those of another. Assimp picks its parser by the extension too, so no
 * file reaches one that is not listed here. */
static model_importer *importer_by_extension(const char *path) {
    static const struct {
        const char *extension;
        model_importer *import;
    } formats[] = {{"off", weir_import_off},    {"dxf", weir_import_dxf},    {"fbx", weir_import_assimp},
                   {"dae", weir_import_assimp}, {"3ds", weir_import_assimp}, {"lwo", weir_import_assimp}};
    for (size_t i = 0; i < WEIR_COUNT(formats); i++)
        if (weir_has_extension(path, formats[i].extension))
            return formats[i].import;
    return NULL;
}

static weir_status import_input(weir_scene *scene, const char *path, weir_error *error) {
    weir_mapping file;
    char tile[WEIR_PATH_MAX];
    const char *first = weir_udim_first(path, tile);
    WEIR_TRY(weir_scene_map_file(scene, first, &file, error));
    WEIR_TRY(weir_scene_add_dependency(scene, first, error));
    WEIR_TRY(weir_refuse_placeholder(file.bytes, file.size, error));
    if (first == tile)
        WEIR_TRY(weir_scene_add_udim_lookup(scene, path, error));
    if (!weir_image_recognise(file.bytes, file.size))
        WEIR_TRY(weir_import_model_sidecars(scene, path, error));
    /* These formats have no signature. */
    if (weir_has_extension(path, "obj"))
        return weir_import_obj(scene, path, file, error);
    if (weir_has_extension(path, "stl"))
        return weir_import_stl(scene, path, file, error);
    if (weir_has_extension(path, "3mf"))
        return weir_import_threemf(scene, path, file, error);
    model_importer *importer = importer_by_extension(path);
    if (importer) {
        WEIR_TRY(weir_refuse_other_format(file.bytes, file.size, error));
        return importer(scene, path, file, error);
    }
    if (looks_like_ply(file))
        return weir_import_ply(scene, path, file, error);
    if (looks_like_gltf(file))
        return weir_import_gltf(scene, path, file, error);
    if (weir_image_recognise(file.bytes, file.size))
        return weir_import_image(scene, path, error);
    if (weir_pack_recognise(file.bytes, file.size))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is a pack already");
    WEIR_TRY(weir_refuse_foreign_extension(path, error));
    WEIR_TRY(weir_refuse_other_format(file.bytes, file.size, error));
    WEIR_TRY(weir_check_encoding(file, error));
    return WEIR_FAIL(error, WEIR_UNSUPPORTED,
                     "not a " WEIR_MODEL_FORMATS " model, nor a " WEIR_IMAGE_FORMATS " image");
}

/* A renderer takes each node's transform to the scene in floats.
 * NOLINTNEXTLINE(misc-no-recursion): no deeper than a pack's nodes */
static weir_status check_transforms(const weir_node *node, const weir_transform *parent, weir_error *error) {
    weir_transform to_scene = transform_multiply(parent, &node->transform);
    for (int i = 0; i < 12; i++)
        if (!(fabs(to_scene.m[i / 4][i % 4]) <= WEIR_MAX_COORDINATE))
            return WEIR_FAIL(error, WEIR_DAMAGED, "the transform of node \"%s\" is not finite, or passes %g",
                             node->name, WEIR_MAX_COORDINATE);
    for (const weir_node *child = node + 1; child <= node + node->descendants; child += 1 + child->descendants)
        WEIR_TRY(check_transforms(child, &to_scene, error));
    return WEIR_OK;
}

static bool has_triangles(const weir_scene *scene, size_t first_mesh) {
    for (size_t i = first_mesh; i < scene->meshes.count; i++)
        if (scene->meshes.data[i].triangles)
            return true;
    return false;
}

/* Normals would only add to a scan whose light is in its colours. */
static void spare_unlit_meshes(weir_scene *scene, size_t first_mesh) {
    for (size_t i = first_mesh; i < scene->meshes.count; i++) {
        weir_scene_mesh *mesh = &scene->meshes.data[i];
        bool is_unlit = true;
        for (uint32_t use = mesh->first_material; use < mesh->first_material + mesh->material_count; use++)
            is_unlit &= !!(scene->materials.data[scene->mesh_materials.data[use]].flags & WEIR_MATERIAL_UNLIT);
        if (is_unlit)
            mesh->normals = WEIR_NORMALS_AS_GIVEN;
    }
}

static weir_status add_asset(weir_scene *scene, const char *path, weir_error *error) {
    size_t asset = scene->asset = scene->nodes.count;
    size_t first_mesh = scene->meshes.count, first_file = scene->files.contents.count;
    scene->elements_left = WEIR_FREE_ELEMENTS;
    WEIR_TRY(weir_scene_add_plain_node(scene, weir_scene_stem(scene, path), WEIR_NONE, error));
    WEIR_TRY(weir_error_name(error, import_input(scene, path, error), path));
    WEIR_TRY(weir_error_name(error, weir_import_metadata(scene, asset, path, error), path));
    for (size_t i = first_file; i < scene->files.contents.count; i++)
        weir_input_release(scene->files.contents.data[i]);
    if (scene->memory.failed)
        return WEIR_OUT_OF_MEMORY(error);
    if (!has_triangles(scene, first_mesh))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "%s: its scene has no triangles", path);
    spare_unlit_meshes(scene, first_mesh);
    weir_scene_close_node(scene, asset);
    const weir_node *nodes = scene->nodes.data;
    return weir_error_name(error, check_transforms(&nodes[asset], &nodes[0].transform, error), path);
}

weir_status weir_scene_import(weir_scene *scene, weir_error *error) {
    const weir_bake_desc *desc = scene->desc;
    WEIR_TRY(weir_name_encoding_check(desc, error));
    scene->up_known = desc->up != WEIR_UP_OF_SOURCE;
    scene->up_axis = scene->up_known ? desc->up - WEIR_UP_X : WEIR_AXIS_Y;
    WEIR_TRY(weir_scene_add_plain_node(scene, "", WEIR_NONE, error));
    for (size_t i = 0; i < desc->input_count; i++) {
        scene->input = i;
        WEIR_TRY(add_asset(scene, desc->inputs[i], error));
    }
    weir_scene_close_node(scene, 0);
    WEIR_TRY(weir_scene_check_images(scene, error));
    return weir_scene_decode_names(scene, error);
}
