/* Counts and frees a scene, and keeps its small blocks. The importers and the merge are what fill one. */
#include "bake/core/scene.h"

void *weir_scene_keep(weir_scene *scene, size_t size) {
    enum { BLOCK_BYTES = 8 << 10 };
    size = weir_round_up(size, sizeof(void *));
    if (size > BLOCK_BYTES / 8)
        return weir_scope_alloc(&scene->memory, 1, size);
    if (size >= scene->spare_bytes) {
        char *block = WEIR_NEW(&scene->memory, char, BLOCK_BYTES);
        if (!block)
            return NULL;
        scene->spare = block;
        scene->spare_bytes = BLOCK_BYTES;
    }
    scene->spare_bytes -= size;
    return scene->spare + scene->spare_bytes;
}

const char *weir_scene_keep_text(weir_scene *scene, const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = *text ? weir_scene_keep(scene, size) : NULL;
    return copy ? memcpy(copy, text, size) : "";
}

weir_pack_info weir_scene_pack_info(const weir_scene *scene) {
    const weir_node *nodes = scene->nodes.data;
    weir_pack_info info = {.version = WEIR_PACK_VERSION,
                           .up_axis = scene->up_axis,
                           .image = scene->image,
                           .image_set = scene->image_set,
                           .nodes = (uint32_t)scene->nodes.count,
                           .meshes = (uint32_t)scene->meshes.count,
                           .materials = (uint32_t)scene->materials.count,
                           .textures = (uint32_t)scene->textures.count};
    for (uint32_t i = 1; i < info.nodes; i += 1 + nodes[i].descendants)
        info.assets++;
    for (uint32_t i = 0; i < info.nodes; i++)
        if (nodes[i].mesh != WEIR_NONE)
            info.triangles += scene->meshes.data[nodes[i].mesh].triangles;
    return info;
}

static void free_files(weir_heap *heap, weir_scene_files *files) {
    WEIR_EACH (weir_mapping, mapping, &files->contents)
        if (mapping->size > WEIR_MAX_COPIED_BYTES)
            weir_file_unmap(mapping);
    weir_free(heap, files->contents.data);
    weir_free(heap, files->by_path.cells);
    weir_free(heap, files->names.data);
    weir_free(heap, files->by_name.cells);
}

void weir_scene_release_importers(weir_scene *scene) {
    WEIR_EACH (weir_scene_importer, importer, &scene->importers)
        importer->release(importer->state);
    scene->importers.count = 0;
}

void weir_scene_free(weir_scene *scene) {
    weir_heap *heap = scene->memory.heap;
    weir_scene_release_importers(scene);
    free_files(heap, &scene->files);
    weir_free(heap, scene->nodes.data);
    weir_free(heap, scene->meshes.data);
    weir_free(heap, scene->mesh_materials.data);
    weir_free(heap, scene->materials.data);
    weir_free(heap, scene->textures.data);
    weir_file_close(&scene->files.stash);
    weir_free(heap, scene->importers.data);
    weir_free(heap, scene->shared_textures.cells);
    weir_free(heap, scene->material_uses.data);
    weir_scope_free(&scene->memory);
}
