/* What a catalog says of one asset, or of any node with its descendants. */
#ifndef WEIR_PACK_ASSETS_H
#define WEIR_PACK_ASSETS_H

#include "pack/format.h"

#include <weir/stream.h>

weir_node_info weir_node_describe(const weir_catalog *catalog, const weir_node *node);

/* Counting every instance. */
uint64_t weir_node_triangles(const weir_catalog *catalog, const weir_node *node);

/* An image that was baked by itself is an asset of one node, which has the mesh that shows it. */
static inline bool weir_asset_is_image(const weir_catalog *catalog, const weir_node *asset) {
    return asset->mesh != WEIR_NONE && !asset->descendants && catalog->meshes[asset->mesh].material_count == 1;
}

#endif
