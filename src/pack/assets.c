/* Lists a pack's assets, with the triangles and bounds of each, from its catalog. */
#include "pack/assets.h"

#include "pack/annotations.h"
#include "pack/reader.h"

typedef struct owned_list {
    weir_heap heap;
    weir_scope memory;
    weir_asset_list list;
} owned_list;

uint64_t weir_node_triangles(const weir_catalog *catalog, const weir_node *node) {
    uint64_t triangles = 0;
    for (const weir_node *part = node; part <= node + node->descendants; part++)
        if (part->mesh != WEIR_NONE)
            triangles += catalog->meshes[part->mesh].triangles;
    return triangles;
}

/* Each mesh's box is transformed once, as for the header's bounds. A node's `bounds` grow with every rotation.
 * NOLINTNEXTLINE(misc-no-recursion): no deeper than a pack's nodes */
static box3 scene_bounds(const weir_catalog *catalog, const weir_node *node, const weir_transform *parent) {
    weir_transform to_scene = transform_multiply(parent, &node->transform);
    box3 bounds = BOX3_EMPTY;
    if (node->mesh != WEIR_NONE && catalog->meshes[node->mesh].triangles) {
        const weir_lattice *lattice = &catalog->meshes[node->mesh].lattice;
        weir_transform to_node = weir_lattice_transform(lattice);
        weir_transform lattice_to_scene = transform_multiply(&to_scene, &to_node);
        bounds = box3_transform((box3){{0, 0, 0}, VEC3(lattice->size)}, &lattice_to_scene);
    }
    for (const weir_node *child = node + 1; child <= node + node->descendants; child += 1 + child->descendants)
        bounds = box3_join(bounds, scene_bounds(catalog, child, &to_scene));
    return bounds;
}

weir_node_info weir_node_describe(const weir_catalog *catalog, const weir_node *node) {
    weir_transform above = node->parent == WEIR_NONE ? transform_scale_and_move(1, (vec3){0, 0, 0})
                                                     : weir_node_to_ancestor(catalog->nodes, node->parent, 0);
    if (node->parent != WEIR_NONE)
        above = transform_multiply(&catalog->nodes->transform, &above);
    weir_node_info info = {node->name, node->parent, node->descendants, weir_node_triangles(catalog, node),
                           .to_scene = transform_multiply(&above, &node->transform)};
    box3 bounds = scene_bounds(catalog, node, &above);
    if (!box3_empty(bounds) && vec3_finite(bounds.low) && vec3_finite(bounds.high)) {
        vec3_store(bounds.low, info.low);
        vec3_store(bounds.high, info.high);
    }
    return info;
}

/* Most assets of a large site have none, and share `none`. */
static const weir_metadata *copy_metadata(weir_node node, const weir_metadata *none, weir_scope *memory) {
    weir_metadata *metadata = node.annotation_bytes || !none ? WEIR_NEW(memory, weir_metadata, 1) : NULL;
    if (!metadata)
        return none;
    weir_node_copy_annotations(&node, memory);
    *metadata = weir_metadata_read(weir_node_annotations(&node));
    return metadata;
}

static weir_status fill_list(weir_reader *reader, owned_list *owned, weir_error *error) {
    WEIR_TRY(weir_reader_open(reader, error));
    const weir_catalog *catalog = &reader->catalog;
    const weir_node *root = catalog->nodes, *end = root + reader->header.info.nodes;
    size_t count = 0;
    for (const weir_node *node = root + 1; node < end; node += 1 + node->descendants)
        count++;
    weir_asset_info *asset = WEIR_NEW(&owned->memory, weir_asset_info, count);
    owned->list = (weir_asset_list){reader->header.info, asset, count};
    const weir_metadata *none = copy_metadata((weir_node){0}, NULL, &owned->memory);
    for (const weir_node *node = root + 1; asset && node < end; node += 1 + node->descendants, asset++) {
        asset->name = weir_scope_string(&owned->memory, node->name, strlen(node->name));
        asset->metadata = copy_metadata(*node, none, &owned->memory);
        weir_node_info info = weir_node_describe(catalog, node);
        asset->triangles = info.triangles;
        memcpy(asset->low, info.low, sizeof info.low);
        memcpy(asset->high, info.high, sizeof info.high);
    }
    return owned->memory.failed ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
}

weir_status weir_pack_list_assets(const weir_bytes *bytes, const weir_allocator *allocator, weir_asset_list **list,
                                  weir_error *error) {
    weir_heap heap = {.allocator = allocator ? *allocator : (weir_allocator){0}};
    weir_unpacker unpacker;
    weir_reader reader;
    weir_unpacker_init(&unpacker, &heap);
    weir_reader_init(&reader, bytes, &unpacker, NULL);
    owned_list *owned = weir_object_create(heap.allocator, 0, sizeof *owned);
    if (owned)
        owned->memory.heap = &owned->heap;
    weir_status status = owned ? fill_list(&reader, owned, error) : WEIR_OUT_OF_MEMORY(error);
    weir_reader_destroy(&reader);
    weir_unpacker_destroy(&unpacker);
    *list = owned ? &owned->list : NULL;
    if (status != WEIR_OK) {
        weir_asset_list_destroy(*list);
        *list = NULL;
    }
    return status;
}

void weir_asset_list_destroy(weir_asset_list *list) {
    if (!list)
        return;
    owned_list *owned = (owned_list *)((char *)list - offsetof(owned_list, list));
    weir_scope_free(&owned->memory);
    weir_object_destroy(owned);
}
