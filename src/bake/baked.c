#include "bake/baked.h"

weir_status weir_baker_start(weir_baker *baker, weir_output *output, weir_error *error) {
    const weir_bake_desc *desc = &baker->desc;
    WEIR_TRY(weir_error_name(error, weir_output_open(desc->output, output, error), desc->output));
    baker->team = weir_team_create(&baker->heap, desc->threads, desc->progress);
    return baker->team ? weir_spill_open(baker, error) : WEIR_OUT_OF_MEMORY(error);
}

weir_pack_info weir_baked_count(const weir_scene *scene) {
    const weir_node *nodes = scene->nodes.data;
    weir_pack_info info = {.version = WEIR_PACK_VERSION,
                           .up_axis = scene->up_axis,
                           .image = scene->image,
                           .nodes = (uint32_t)scene->nodes.count,
                           .meshes = (uint32_t)scene->meshes.count,
                           .materials = (uint32_t)scene->materials.count,
                           .textures = (uint32_t)scene->textures.count};
    for (uint32_t i = 1; i < info.nodes; i += 1 + nodes[i].descendants)
        info.assets++;
    for (uint32_t i = 0; i < info.nodes; i++)
        info.triangles += nodes[i].mesh == WEIR_NONE ? 0 : scene->meshes.data[nodes[i].mesh].triangles;
    return info;
}

void weir_baker_init(const weir_bake_desc *desc, weir_baker *baker, weir_baked *baked) {
    *baker = (weir_baker){.heap = {.allocator = desc->allocator}, .desc = *desc};
    baker->desc.simd = weir_simd_resolve(desc->simd);
    baker->desc.max_ram = WEIR_OR(desc->max_ram, weir_os_memory());
    *baked = (weir_baked){.scene = {.desc = &baker->desc, .memory = {.heap = &baker->heap}}};
}

void weir_baker_free(weir_baker *baker, weir_baked *baked) {
    for (size_t i = 0; baked->meshes && i < baked->scene.meshes.count; i++)
        weir_baked_mesh_free(&baked->meshes[i]);
    for (size_t i = 0; baked->textures && i < baked->scene.textures.count; i++)
        weir_scope_free(&baked->textures[i].memory);
    weir_scene_free(&baked->scene);
    weir_spill_close(baker);
    weir_team_destroy(baker->team);
}
