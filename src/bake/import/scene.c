#include "bake/scene.h"

#include "bake/image/decoder.h"
#include "bake/image/udim.h"

#include <stdio.h>

weir_material weir_material_default(void) {
    weir_material material = {.name = "",
                              .base_color = {1, 1, 1, 1},
                              .metallic = 1,
                              .roughness = 1,
                              .normal_scale = 1,
                              .occlusion_strength = 1,
                              .alpha_cutoff = 0.5f};
    for (int map = 0; map < WEIR_MAP_COUNT; map++)
        material.maps[map].transform[0][0] = material.maps[map].transform[1][1] = 1;
    return material;
}

weir_meaning weir_map_meaning(const weir_material *material, weir_map_kind kind) {
    if (kind == WEIR_MAP_BASE_COLOR && material->alpha != WEIR_ALPHA_OPAQUE)
        return WEIR_MEANING_COLOR;
    return kind == WEIR_MAP_BASE_COLOR || kind == WEIR_MAP_EMISSIVE ? WEIR_MEANING_OPAQUE_COLOR
           : kind == WEIR_MAP_NORMAL                                ? WEIR_MEANING_NORMAL
                                                                    : WEIR_MEANING_DATA;
}

weir_status weir_scene_use_material(weir_scene *scene, weir_scene_mesh *mesh, uint32_t material, uint32_t *own,
                                    weir_error *error) {
    enum { MAX_MESH_MATERIALS = 65535 };
    for (*own = 0; *own < mesh->material_count; ++*own)
        if (scene->mesh_materials.data[mesh->first_material + *own] == material)
            return WEIR_OK;
    if (mesh->material_count++ == MAX_MESH_MATERIALS)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "a mesh has more than %d materials", MAX_MESH_MATERIALS);
    return WEIR_PUSH(scene->memory.heap, &scene->mesh_materials, material) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

weir_status weir_source_mesh_allocate(weir_source_mesh *mesh, size_t vertices, size_t triangles, weir_scope *scope,
                                      weir_error *error) {
    *mesh = (weir_source_mesh){WEIR_NEW(scope, vec3, vertices), WEIR_NEW(scope, weir_attributes, vertices),
                               WEIR_NEW(scope, uint32_t, triangles * 3), vertices, triangles};
    return scope->failed ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
}

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *weir_scene_stem(weir_scene *scene, const char *path) {
    const char *name = base_name(path), *dot = strrchr(name, '.');
    return weir_scope_string(&scene->memory, name, dot && dot != name ? (size_t)(dot - name) : strlen(name));
}

static weir_status depend_on(const weir_scene *scene, const char *path, weir_error *error) {
    const weir_log *files_read = &scene->desc->files_read;
    if (files_read->write)
        files_read->write(files_read->user, path);
    return weir_path_same_file(path, scene->desc->output)
               ? WEIR_FAIL(error, WEIR_INVALID, "the output would overwrite this input")
               : WEIR_OK;
}

weir_status weir_scene_map(weir_scene *scene, const char *path, weir_mapping *mapping, weir_error *error) {
    if (!WEIR_RESERVE(scene->memory.heap, &scene->mappings, 1))
        return WEIR_OUT_OF_MEMORY(error);
    WEIR_TRY(weir_file_map(path, mapping, error));
    scene->mappings.data[scene->mappings.count++] = *mapping;
    return WEIR_OK;
}

static bool lies_in(const char *resolved, const char *folder) {
    char top[WEIR_PATH_MAX];
    if (weir_path_resolve(folder, top, NULL) != WEIR_OK)
        return false;
    size_t length = strlen(top);
    return strncmp(resolved, top, length) == 0 && (resolved[length] == '/' || length == 1);
}

static weir_status check_allowed(const weir_scene *scene, const char *folder, const char *path, weir_error *error) {
    char resolved[WEIR_PATH_MAX];
    WEIR_TRY(weir_path_resolve(path, resolved, error));
    bool allowed = lies_in(resolved, folder);
    for (size_t i = 0; !allowed && i < scene->desc->folder_count; i++)
        allowed = lies_in(resolved, scene->desc->folders[i]);
    if (!allowed)
        return WEIR_FAIL(error, WEIR_INVALID,
                         "it lies outside the model's folder; to use it, name its folder with --allow-folder");
    return depend_on(scene, path, error);
}

weir_status weir_scene_resolve(weir_scene *scene, const char *model, const char *name, const char **path,
                               weir_error *error) {
    size_t folder_length = (size_t)(base_name(model) - model), size = folder_length + strlen(name) + 1;
    char *folder = weir_scope_string(&scene->memory, model, folder_length),
         *joined = WEIR_NEW(&scene->memory, char, size);
    if (!folder || !joined)
        return WEIR_OUT_OF_MEMORY(error);
    snprintf(joined, size, "%s%s", name[0] == '/' ? "" : folder, name);
    /* Exporters on Windows write its separator. */
    for (char *c = joined + strlen(joined) - strlen(name); *c; c++)
        *c = *c == '\\' ? '/' : *c;
    *path = joined;
    char tile[WEIR_PATH_MAX];
    return weir_error_name(
        error, check_allowed(scene, folder_length ? folder : ".", weir_udim_first(joined, tile), error), joined);
}

static bool looks_like_gltf(weir_mapping file) {
    size_t at = 0;
    while (at < file.size && file.bytes[at] && strchr("\xef\xbb\xbf \t\r\n", file.bytes[at]))
        at++;
    return (at < file.size && file.bytes[at] == '{') || memcmp(file.bytes, "glTF", WEIR_MIN(file.size, 4)) == 0;
}

static weir_status add_node(weir_scene *scene, const char *name, weir_error *error) {
    weir_node node = {.name = name, .mesh = WEIR_NONE, .transform = transform_scale_and_move(1, (vec3){0, 0, 0})};
    return name && WEIR_PUSH(scene->memory.heap, &scene->nodes, node) ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

static weir_status import_input(weir_scene *scene, const char *path, weir_error *error) {
    weir_mapping file;
    char tile[WEIR_PATH_MAX];
    const char *first = weir_udim_first(path, tile);
    WEIR_TRY(weir_scene_map(scene, first, &file, error));
    WEIR_TRY(depend_on(scene, first, error));
    if (looks_like_gltf(file))
        return weir_import_gltf(scene, path, file, error);
    if (weir_image_recognise(file.bytes, file.size))
        return weir_import_image(scene, path, error);
    if (weir_pack_recognise(file.bytes, file.size))
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "it is a pack already");
    return WEIR_FAIL(error, WEIR_UNSUPPORTED, "not a glTF or GLB model, nor a " WEIR_IMAGE_FORMATS " image");
}

weir_status weir_scene_import(weir_scene *scene, weir_error *error) {
    const weir_bake_desc *desc = scene->desc;
    scene->up_axis = desc->up ? desc->up - WEIR_UP_X : 1;
    WEIR_TRY(add_node(scene, "", error));
    for (size_t i = 0; i < desc->input_count; i++) {
        size_t asset = scene->nodes.count;
        WEIR_TRY(add_node(scene, weir_scene_stem(scene, desc->inputs[i]), error));
        WEIR_TRY(weir_error_name(error, import_input(scene, desc->inputs[i], error), desc->inputs[i]));
        scene->nodes.data[asset].descendants = (uint32_t)(scene->nodes.count - asset - 1);
    }
    scene->nodes.data[0].descendants = (uint32_t)scene->nodes.count - 1;
    return WEIR_OK;
}

void weir_scene_free(weir_scene *scene) {
    WEIR_EACH (weir_scene_owner, owner, &scene->owners)
        owner->release(owner->importer);
    WEIR_EACH (weir_mapping, mapping, &scene->mappings)
        weir_file_unmap(mapping);
    void *blocks[] = {scene->nodes.data,    scene->meshes.data,   scene->mesh_materials.data, scene->materials.data,
                      scene->textures.data, scene->mappings.data, scene->owners.data};
    for (size_t i = 0; i < WEIR_COUNT(blocks); i++)
        weir_free(scene->memory.heap, blocks[i]);
    weir_scope_free(&scene->memory);
}
