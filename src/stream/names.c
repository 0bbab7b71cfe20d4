/* The public calls that ask about an open pack, and find things in it by name. All of a pack's names are in one
 * list, sorted by a hash of each. */
#include "pack/annotations.h"
#include "pack/assets.h"
#include "stream/state.h"

typedef enum name_kind { ASSET, NODE, MATERIAL, TEXTURE } name_kind;

static const char *name_of(const weir_catalog *catalog, name_kind kind, uint32_t number) {
    if (kind == TEXTURE)
        return catalog->textures[number].info.name;
    return kind == MATERIAL ? catalog->materials[number].name : catalog->nodes[number].name;
}

/* The low bits are the kind. Half a hash tells names apart, and sorts in half the time. */
static uint64_t key_of(name_kind kind, const char *name) {
    return (weir_hash_bytes(0, name, strlen(name)).low & 0xfffffffc) | kind;
}

static void add_name(weir_open_pack *pack, name_kind kind, uint32_t number) {
    const char *name = name_of(&pack->reader.catalog, kind, number);
    if (*name)
        pack->names[pack->name_count++] = (weir_keyed){key_of(kind, name), number};
}

bool weir_names_index(weir_open_pack *pack) {
    const weir_pack_info *info = &pack->reader.header.info;
    weir_heap *heap = &pack->stream->heap;
    pack->names =
        weir_resize(heap, NULL, 2 * ((size_t)info->nodes + info->materials + info->textures), sizeof *pack->names);
    if (!pack->names)
        return false;
    for (uint32_t i = 1, next_asset = 1; i < info->nodes; i++) {
        add_name(pack, i == next_asset ? ASSET : NODE, i);
        if (i == next_asset)
            next_asset += 1 + pack->reader.catalog.nodes[i].descendants;
    }
    for (uint32_t i = 0; i < info->materials; i++)
        add_name(pack, MATERIAL, i);
    for (uint32_t i = 0; i < info->textures; i++)
        add_name(pack, TEXTURE, i);
    weir_sort(pack->names, pack->name_count);
    weir_keyed *smaller = weir_resize(heap, pack->names, pack->name_count, sizeof *pack->names);
    pack->names = WEIR_OR(smaller, pack->names);
    return true;
}

/* The first of that name, since the sort is stable; or WEIR_NONE. */
static uint32_t find_name(const weir_open_pack *pack, name_kind kind, const char *name) {
    uint64_t key = key_of(kind, name);
    const weir_keyed *at = pack->names, *end = at + pack->name_count;
    /* A branchless binary search for the first key that is no lower. */
    for (size_t left = pack->name_count; left; left /= 2)
        at += at[(left - 1) / 2].key < key ? (left + 1) / 2 : 0;
    for (; at < end && at->key == key; at++)
        if (strcmp(name_of(&pack->reader.catalog, kind, at->value), name) == 0)
            return at->value;
    return WEIR_NONE;
}

static weir_status pack_past(const weir_stream *stream, weir_pack handle, pack_stage stage, weir_open_pack **pack,
                             weir_error *error) {
    WEIR_TRY(weir_pack_find(stream, handle, pack, error));
    return weir_pack_check_past(*pack, stage, error);
}

static weir_status not_found(const weir_open_pack *pack, const char *kind, const char *name, weir_error *error) {
    return WEIR_FAIL(error, WEIR_NOT_FOUND, "%s: it has no %s named \"%s\"", pack->reader.bytes.name, kind, name);
}

weir_status weir_pack_status(const weir_stream *stream, weir_pack handle, weir_error *error) {
    weir_open_pack *pack;
    return pack_past(stream, handle, LOADING_ROOTS, &pack, error);
}

weir_status weir_pack_get_info(const weir_stream *stream, weir_pack handle, weir_pack_info *info,
                               weir_error *error) {
    weir_open_pack *pack;
    WEIR_TRY(pack_past(stream, handle, READING_HEADER, &pack, error));
    *info = pack->reader.header.info;
    return WEIR_OK;
}

weir_asset weir_pack_scene(weir_pack pack) {
    return (weir_asset){pack, 0};
}

weir_status weir_pack_find_asset(const weir_stream *stream, weir_pack handle, const char *name, weir_asset *asset,
                                 weir_error *error) {
    weir_open_pack *pack;
    WEIR_TRY(pack_past(stream, handle, AWAITING_TABLE, &pack, error));
    uint32_t node = find_name(pack, ASSET, name);
    if (node == WEIR_NONE)
        node = find_name(pack, NODE, name);
    if (node == WEIR_NONE)
        return not_found(pack, "asset or node", name, error);
    *asset = (weir_asset){handle, node};
    return WEIR_OK;
}

static weir_status pack_of_node(const weir_stream *stream, weir_asset asset, weir_open_pack **pack,
                                weir_error *error) {
    WEIR_TRY(pack_past(stream, asset.pack, AWAITING_TABLE, pack, error));
    if (asset.node >= (*pack)->reader.header.info.nodes)
        return WEIR_FAIL(error, WEIR_INVALID, "%s: it has no node %u", (*pack)->reader.bytes.name, asset.node);
    return WEIR_OK;
}

weir_status weir_asset_get_info(const weir_stream *stream, weir_asset asset, weir_node_info *info,
                                weir_error *error) {
    weir_open_pack *pack;
    WEIR_TRY(pack_of_node(stream, asset, &pack, error));
    *info = weir_node_describe(&pack->reader.catalog, &pack->reader.catalog.nodes[asset.node]);
    return WEIR_OK;
}

weir_status weir_asset_get_metadata(const weir_stream *stream, weir_asset asset, weir_metadata *metadata,
                                    weir_error *error) {
    weir_open_pack *pack;
    WEIR_TRY(pack_of_node(stream, asset, &pack, error));
    const weir_pack_info *info = &pack->reader.header.info;
    const weir_node *nodes = pack->reader.catalog.nodes;
    uint32_t node = asset.node;
    if (!node && info->nodes > 1 && nodes[1].descendants + 2 == info->nodes)
        node = 1;
    while (node && nodes[node].parent)
        node = nodes[node].parent;
    *metadata = weir_metadata_read(weir_node_annotations(&nodes[node]));
    return WEIR_OK;
}

weir_status weir_pack_get_material(const weir_stream *stream, weir_pack handle, uint32_t number,
                                   const weir_material **material, weir_error *error) {
    weir_open_pack *pack;
    WEIR_TRY(pack_past(stream, handle, AWAITING_TABLE, &pack, error));
    if (number >= pack->reader.header.info.materials)
        return WEIR_FAIL(error, WEIR_NOT_FOUND, "the pack has no material %u", number);
    *material = &pack->reader.catalog.materials[number];
    return WEIR_OK;
}

weir_status weir_pack_find_material(const weir_stream *stream, weir_pack handle, const char *name,
                                    const weir_material **material, weir_error *error) {
    weir_open_pack *pack;
    WEIR_TRY(pack_past(stream, handle, AWAITING_TABLE, &pack, error));
    uint32_t number = find_name(pack, MATERIAL, name);
    if (number == WEIR_NONE)
        return not_found(pack, "material", name, error);
    return weir_pack_get_material(stream, handle, number, material, error);
}

weir_status weir_pack_find_texture(const weir_stream *stream, weir_pack handle, const char *name, uint32_t *texture,
                                   weir_texture_info *info, weir_error *error) {
    weir_open_pack *pack;
    WEIR_TRY(pack_past(stream, handle, LOADING_ROOTS, &pack, error));
    uint32_t number = find_name(pack, TEXTURE, name);
    if (number == WEIR_NONE)
        return not_found(pack, "texture", name, error);
    return weir_pack_get_texture(stream, handle, number, texture, info, error);
}

weir_status weir_pack_get_texture(const weir_stream *stream, weir_pack handle, uint32_t number, uint32_t *texture,
                                  weir_texture_info *info, weir_error *error) {
    weir_open_pack *pack;
    WEIR_TRY(pack_past(stream, handle, LOADING_ROOTS, &pack, error));
    if (number >= pack->reader.header.info.textures)
        return WEIR_FAIL(error, WEIR_NOT_FOUND, "the pack has no texture %u", number);
    const weir_texture *found = &pack->reader.catalog.textures[number];
    *texture = weir_base_table(pack, found).first_word;
    if (info) {
        *info = found->info;
        info->format = weir_form_describe(found->info.format)->pool;
    }
    return WEIR_OK;
}
