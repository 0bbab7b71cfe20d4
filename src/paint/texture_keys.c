/* Names a pack's textures by what a new bake or merge leaves as it is, so that saved marks find theirs again. */
#include "paint/paint.h"

static uint64_t with_text(uint64_t key, const char *text) {
    const uint64_t both[] = {key, weir_hash_bytes(0, text, strlen(text)).low};
    return weir_hash_bytes(0, both, sizeof both).low;
}

/* Version 1 has no fingerprints, and its tails stand in. */
static uint64_t content_key(const weir_texture *texture) {
    const weir_texture_info *info = &texture->info;
    const uint64_t facts[] = {weir_texture_fingerprint(texture), info->width, info->height, info->wrap[0],
                              info->wrap[1]};
    return weir_hash_bytes(0, facts, sizeof facts).low | 1;
}

/* In a stream, a map has its texture's handle in place of its number + 1. */
static uint32_t number_of(const weir_catalog *catalog, const weir_stream *stream, uint32_t texture) {
    return stream ? (uint32_t)(weir_table_at_word(stream, texture).texture - catalog->textures) : texture - 1;
}

static void claim_textures(const weir_catalog *catalog, const weir_stream *stream, const weir_node *asset,
                           const weir_mesh *mesh, texture_key *keys) {
    for (uint32_t i = 0; i < mesh->material_count; i++) {
        const weir_material *material = &catalog->materials[catalog->mesh_materials[mesh->first_material + i]];
        for (int kind = 0; kind < WEIR_ALL_MAPS; kind++) {
            uint32_t texture = weir_map_of(material, kind)->texture;
            texture_key *key = texture ? &keys[number_of(catalog, stream, texture)] : NULL;
            if (key && !key->name)
                key->name = with_text(0, asset->name);
        }
    }
}

bool weir_texture_keys_make(const weir_reader *reader, const weir_stream *stream, weir_heap *heap,
                            texture_keys *made) {
    const weir_catalog *catalog = &reader->catalog;
    const uint32_t count = reader->header.info.textures;
    *made = (texture_keys){.heap = heap, .of_texture = weir_alloc(heap, (size_t)count + 1, sizeof(texture_key))};
    texture_key *keys = made->of_texture;
    if (!keys || !weir_map_reserve(heap, &made->numbers, 2 * (size_t)count))
        return false;
    const weir_node *asset = catalog->nodes + 1;
    for (const weir_node *node = asset; node < catalog->nodes + reader->header.info.nodes; node++) {
        asset = node > asset + asset->descendants ? node : asset;
        if (node->mesh != WEIR_NONE)
            claim_textures(catalog, stream, asset, &catalog->meshes[node->mesh], keys);
    }
    for (uint32_t i = 0; i < count; i++) {
        keys[i].content = content_key(&catalog->textures[i]);
        uint32_t twin = weir_map_add(&made->numbers, keys[i].content, i);
        keys[i].name = with_text(keys[i].name ^ keys[i].content, catalog->textures[i].info.name);
        while (weir_map_add(&made->numbers, keys[i].name, i) != i)
            keys[i].name = with_text(keys[i].name, "");
        if (twin != i)
            keys[i].content = keys[twin].content = 0;
    }
    return true;
}

uint32_t weir_texture_keys_find(const texture_keys *keys, texture_key key) {
    uint32_t number = weir_map_get(&keys->numbers, key.name);
    if (number != WEIR_NONE || !key.content)
        return number;
    number = weir_map_get(&keys->numbers, key.content);
    return number != WEIR_NONE && keys->of_texture[number].content ? number : WEIR_NONE;
}

void weir_texture_keys_free(texture_keys *keys) {
    if (!keys->heap)
        return;
    weir_free(keys->heap, keys->of_texture);
    weir_free(keys->heap, keys->numbers.cells);
}
