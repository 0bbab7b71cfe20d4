#include "stream/state.h"

/* The pack, once it is past the given stage. */
static weir_status pack_past(const weir_stream *stream, weir_pack handle, pack_stage stage, open_pack **pack,
                             weir_error *error) {
    WEIR_TRY(weir_find_pack(stream, handle, pack, error));
    if ((*pack)->stage > stage)
        return WEIR_OK;
    WEIR_TRY(weir_error_copy(error, &(*pack)->failure));
    return WEIR_FAIL(error, WEIR_NOT_READY, "%s: still opening", (*pack)->reader.bytes.name);
}

static weir_status not_found(const open_pack *pack, const char *kind, const char *name, weir_error *error) {
    return WEIR_FAIL(error, WEIR_NOT_FOUND, "%s: it has no %s named \"%s\"", pack->reader.bytes.name, kind, name);
}

weir_status weir_pack_status(const weir_stream *stream, weir_pack handle, weir_error *error) {
    open_pack *pack;
    return pack_past(stream, handle, LOADING_ROOTS, &pack, error);
}

weir_status weir_pack_get_info(const weir_stream *stream, weir_pack handle, weir_pack_info *info,
                               weir_error *error) {
    open_pack *pack;
    WEIR_TRY(pack_past(stream, handle, READING_HEADER, &pack, error));
    *info = pack->reader.header.info;
    return WEIR_OK;
}

weir_asset weir_pack_scene(weir_pack pack) {
    return (weir_asset){pack, 0};
}

weir_status weir_pack_find_asset(const weir_stream *stream, weir_pack handle, const char *name, weir_asset *asset,
                                 weir_error *error) {
    open_pack *pack;
    WEIR_TRY(pack_past(stream, handle, AWAITING_TABLE, &pack, error));
    const weir_node *nodes = pack->reader.catalog.nodes;
    for (int any_depth = 0; any_depth < 2; any_depth++) {
        for (uint32_t i = 1; i < pack->reader.header.info.nodes; i += any_depth ? 1 : 1 + nodes[i].descendants) {
            if (strcmp(nodes[i].name, name) == 0) {
                *asset = (weir_asset){handle, i};
                return WEIR_OK;
            }
        }
    }
    return not_found(pack, "asset or node", name, error);
}

weir_status weir_pack_find_material(const weir_stream *stream, weir_pack handle, const char *name,
                                    const weir_material **material, weir_error *error) {
    open_pack *pack;
    WEIR_TRY(pack_past(stream, handle, AWAITING_TABLE, &pack, error));
    for (uint32_t i = 0; i < pack->reader.header.info.materials; i++) {
        if (strcmp(pack->reader.catalog.materials[i].name, name) == 0) {
            *material = &pack->reader.catalog.materials[i];
            return WEIR_OK;
        }
    }
    return not_found(pack, "material", name, error);
}

weir_status weir_pack_find_texture(const weir_stream *stream, weir_pack handle, const char *name, uint32_t *texture,
                                   weir_texture_info *info, weir_error *error) {
    open_pack *pack;
    WEIR_TRY(pack_past(stream, handle, LOADING_ROOTS, &pack, error));
    for (uint32_t i = 0; i < pack->reader.header.info.textures; i++) {
        const weir_texture *found = &pack->reader.catalog.textures[i];
        if (strcmp(found->info.name, name) == 0) {
            *texture = pack->first_word + found->first_word;
            if (info)
                *info = found->info;
            return WEIR_OK;
        }
    }
    return not_found(pack, "texture", name, error);
}
