/* Decides whether Weir can read a glTF file, by its version and its extensions, and lists what a pack will not keep
 * of it. */
#include "bake/import/gltf.h"

#include <glib.h>

/* A name that ends in an underscore stands for all that start with it. The list ends with NULL. */
static bool is_listed(const char *name, const char *const *list) {
    for (; *list; list++)
        if (g_str_has_suffix(*list, "_") ? g_str_has_prefix(name, *list) : strcmp(name, *list) == 0)
            return true;
    return false;
}

bool weir_gltf_lists_extension(const gltf_importer *gltf, const char *list, const char *name) {
    const json_t *names = json_object_get(gltf->root, list);
    for (size_t i = 0; i < json_array_size(names); i++)
        if (g_strcmp0(json_string_value(json_array_get(names, i)), name) == 0)
            return true;
    return false;
}

/* Versions */

static weir_status check_version(const gltf_importer *gltf, weir_error *error) {
    const json_t *root = gltf->root, *asset = json_object_get(root, "asset");
    if (json_object_get(root, "root") && json_object_get(root, "geometricError"))
        return WEIR_FAIL(
            error, WEIR_UNSUPPORTED,
            "it is a 3D Tiles tileset, which Weir does not read; bake the GLB files of its finest tiles");
    const char *version = weir_gltf_string(asset, "version", NULL);
    /* Before 2.0 the version could be a number or absent, and meshes were found by name. */
    if (version ? version[0] == '0' || version[0] == '1' : json_is_object(json_object_get(root, "meshes")))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is glTF %.16s" GLTF_1_ADVICE, WEIR_OR(version, "1.0"));
    if (!version)
        return WEIR_FAIL(error, asset ? WEIR_DAMAGED : WEIR_UNSUPPORTED,
                         "it is JSON but not glTF: it has no asset version");
    if (g_ascii_strtoull(version, NULL, 10) != 2)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is glTF %.16s, and Weir reads glTF 2", version);
    const char *least = weir_gltf_string(asset, "minVersion", "2.0");
    if (g_ascii_strtod(least, NULL) > 2)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "its minVersion is %.16s, and Weir reads glTF 2.0", least);
    return WEIR_OK;
}

/* Extensions */

static const char *const APPLIED[] = {"CESIUM_RTC",
                                      "EXT_mesh_gpu_instancing",
                                      "EXT_meshopt_compression",
                                      "EXT_texture_webp",
                                      "KHR_draco_mesh_compression",
                                      "KHR_materials_emissive_strength",
                                      "KHR_materials_pbrSpecularGlossiness",
                                      "KHR_materials_transmission",
                                      "KHR_materials_unlit",
                                      "KHR_mesh_quantization",
                                      "KHR_meshopt_compression",
                                      "KHR_node_visibility",
                                      "KHR_texture_transform",
                                      "MSFT_texture_dds",
                                      "WEB3D_quantized_attributes",
                                      NULL};

/* Of these only the colour is applied. */
static const char *const COLORING[] = {"KHR_materials_common", "KHR_materials_volume", "KHR_techniques_webgl",
                                       NULL};

/* Without these a model has the same shape and colours, so they are dropped even if it requires them. */
static const char *const DISPENSABLE[] = {
    /* Lights and finish */
    "ADOBE_materials_", "CESIUM_primitive_outline", "EXT_lights_", "EXT_materials_",
    "EXT_mesh_primitive_edge_visibility", "KHR_blend", "KHR_environment_", "KHR_lights", "KHR_lights_",
    "KHR_materials_", "KHR_techniques_webgl", "MOZ_lightmap", "MSFT_packing_", "NV_materials_", "VRMC_",
    /* Motion, sound and behaviour */
    "AGI_", "KHR_animation_", "KHR_audio", "KHR_audio_", "KHR_collision_shapes", "KHR_implicit_shapes",
    "KHR_interactivity", "KHR_node_hoverability", "KHR_node_selectability", "KHR_physics_", "MOZ_hubs_components",
    "MSFT_audio_emitter", "OMI_", "VRM",
    /* Metadata, and other forms of the same triangles */
    "EXT_feature_metadata", "EXT_instance_features", "EXT_mesh_features", "EXT_mesh_manifold",
    "EXT_structural_metadata", "FB_ngon_encoding", "KHR_xmp", "KHR_xmp_", "MSFT_lod", NULL};

static weir_status check_required(const char *name, weir_error *error) {
    if (is_listed(name, APPLIED) || is_listed(name, DISPENSABLE))
        return WEIR_OK;
    bool is_image_format = strcmp(name, "KHR_texture_basisu") == 0 || strcmp(name, "EXT_texture_avif") == 0;
    return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it requires the extension %s, which Weir lacks%s", name,
                     is_image_format ? "; export it with PNG, JPEG or WebP textures" : "");
}

/* What is dropped */

void weir_gltf_note_loss(gltf_importer *gltf, const char *kind, const char *name, const char *fate) {
    uint64_t key = weir_hash_bytes(weir_hash_bytes(0, kind, strlen(kind)).low, name, strlen(name)).low;
    if (weir_map_get(&gltf->losses, key) != WEIR_NONE)
        return;
    gltf->scene->memory.failed |= weir_map_put(gltf->scene->memory.heap, &gltf->losses, key, 0) == WEIR_NONE;
    weir_log_write(&gltf->scene->desc->log, "%s: %s%s %s", gltf->path, kind, name, fate);
}

static void note_extension(gltf_importer *gltf, const char *name) {
    if (!is_listed(name, APPLIED))
        weir_gltf_note_loss(gltf, "the extension ", name,
                            is_listed(name, COLORING) ? "is dropped, but for its colour" : "is dropped");
}

void weir_gltf_note_extensions(gltf_importer *gltf, const json_t *object) {
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(object, "extensions"), name, value) note_extension(gltf, name);
}

void weir_gltf_note_attributes(gltf_importer *gltf, const json_t *attributes) {
    static const char *const kept[] = {"POSITION", "NORMAL",      "TEXCOORD_", "TANGENT", "COLOR_0", "JOINTS_",
                                       "WEIGHTS_", "TRANSLATION", "ROTATION",  "SCALE",   NULL};
    const char *name;
    json_t *value;
    json_object_foreach((json_t *)attributes, name, value) {
        if (!is_listed(name, kept))
            weir_gltf_note_loss(gltf, "the attribute ", name, "is dropped");
    }
}

void weir_gltf_note_extras(gltf_importer *gltf, const json_t *object, const char *kind) {
    const json_t *extras = json_object_get(object, "extras");
    if (extras && !json_is_null(extras) && (!json_is_object(extras) || json_object_size(extras)))
        weir_gltf_note_loss(gltf, "the extras of its ", kind, "are dropped");
}

static void note_top_level(gltf_importer *gltf) {
    weir_gltf_note_extensions(gltf, gltf->root);
    static const char *const dropped[] = {"animations", "cameras"};
    for (size_t i = 0; i < WEIR_COUNT(dropped); i++)
        if (weir_gltf_count(gltf, dropped[i]))
            weir_gltf_note_loss(gltf, "its ", dropped[i], "are dropped");
    if (weir_gltf_count(gltf, "skins"))
        weir_gltf_note_loss(gltf, "its ", "skins", "are baked in their default pose, and then dropped");
    static const char *const without_extras[] = {"scenes", "textures", "images"};
    for (size_t kind = 0; kind < WEIR_COUNT(without_extras); kind++)
        for (size_t i = 0; i < weir_gltf_count(gltf, without_extras[kind]); i++)
            weir_gltf_note_extras(gltf, weir_gltf_element(gltf, without_extras[kind], i), without_extras[kind]);
    /* The file has one place for extras, which the root's take. */
    if (json_object_get(gltf->root, "extras"))
        weir_gltf_note_extras(gltf, json_object_get(gltf->root, "asset"), "asset");
}

weir_status weir_gltf_check_features(gltf_importer *gltf, weir_error *error) {
    WEIR_TRY(check_version(gltf, error));
    for (int required = 1; required >= 0; required--) {
        const json_t *names = json_object_get(gltf->root, required ? "extensionsRequired" : "extensionsUsed");
        for (size_t i = 0; i < json_array_size(names); i++) {
            const char *name = json_string_value(json_array_get(names, i));
            if (name && required)
                WEIR_TRY(check_required(name, error));
            if (name)
                note_extension(gltf, name);
        }
    }
    note_top_level(gltf);
    return WEIR_OK;
}

static void note_unused(const gltf_importer *gltf, const char *kind, size_t count) {
    if (count)
        weir_log_write(&gltf->scene->desc->log, "%s: it has %s that nothing kept uses, which are dropped: %zu",
                       gltf->path, kind, count);
}

static size_t count_unparsed(const gltf_table *table) {
    size_t count = 0;
    for (size_t i = 0; i < table->count; i++)
        count += !table->parsed[i];
    return count;
}

void weir_gltf_note_unused(const gltf_importer *gltf) {
    note_unused(gltf, "meshes", count_unparsed(&gltf->tables[GLTF_MESHES]));
    note_unused(gltf, "materials", count_unparsed(&gltf->tables[GLTF_MATERIALS]));
    size_t images = 0;
    for (size_t i = 0; i < weir_gltf_count(gltf, "images"); i++)
        images += !gltf->images[i].title;
    note_unused(gltf, "images", images);
}
