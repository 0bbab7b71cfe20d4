/* Packs the roots of meshes and joins into shared pages. If those are few, all are pinned. Otherwise only the first
 * few are, and they begin with a stand-in for the rest. So roots go in order of need: what the whole scene draws
 * from afar, the other joins, and then the parts in the order of their ports, which keeps neighbours together. */
#include "bake/cluster/group_mesh.h"
#include "bake/write/writer.h"

enum { FEW_ROOT_PAGES = 32, PINNED_OF_MANY = 8, FEW_COMPACT_ROOT_PAGES = 6 };

typedef struct root_order {
    uint32_t *meshes;
    size_t count, seen_from_afar;
    bool *listed; /* by mesh */
} root_order;

static void list_once(root_order *order, uint32_t mesh) {
    if (!order->listed[mesh])
        order->meshes[order->count++] = mesh;
    order->listed[mesh] = true;
}

static void order_roots(const weir_baked *baked, root_order *order) {
    const weir_node *nodes = baked->scene.nodes.data;
    uint32_t count = (uint32_t)baked->scene.meshes.count, first_join = count - (uint32_t)baked->joins.count;
    uint32_t outer_ports = baked->joins.count ? baked->port_list_ends.data[baked->joins.data->list_count - 1] : 0;
    if (baked->joins.count)
        list_once(order, first_join);
    for (uint32_t port = 0; port < outer_ports; port++)
        order->listed[nodes[baked->ports.data[port].node].mesh] = true;
    for (uint32_t mesh = 0; mesh < count; mesh++)
        list_once(order, mesh);
    order->seen_from_afar = order->count;
    for (uint32_t port = 0; port < outer_ports; port++)
        order->listed[nodes[baked->ports.data[port].node].mesh] = false;
    for (uint32_t port = 0; port < outer_ports; port++)
        list_once(order, nodes[baked->ports.data[port].node].mesh);
}

static size_t count_pages(const weir_baked *baked, const root_order *order, size_t count) {
    size_t pages = 1;
    weir_page_usage used = {0};
    for (size_t i = 0; i < count; i++) {
        const weir_page_usage *root = &weir_baked_mesh_at(baked, order->meshes[i])->root.usage;
        if (!weir_page_usage_add(&used, root)) {
            used = *root;
            pages++;
        }
    }
    return pages;
}

/* Or 0 for all. The preview draws until these have come, so a compact pack does not wait for its parts. */
static uint32_t choose_pinned_pages(const pack_writer *writer, const root_order *order) {
    size_t pages = count_pages(writer->baked, order, order->count);
    if (pages > FEW_ROOT_PAGES)
        return PINNED_OF_MANY;
    /* The stand-in may push them into one more. */
    size_t from_afar = count_pages(writer->baked, order, order->seen_from_afar) + 1;
    bool leaves_parts =
        writer->baker->desc.quality == WEIR_QUALITY_COMPACT && pages > from_afar + FEW_COMPACT_ROOT_PAGES;
    return leaves_parts ? (uint32_t)from_afar : 0;
}

/* An octahedron that touches each side of its bounds. It starts the page being filled. */
static weir_status add_stand_in(pack_writer *writer, weir_page_usage *used, weir_error *error) {
    enum { FACES = 8, MIDDLE = WEIR_STAND_IN_STEPS / 2 };
    lattice_point points[6];
    uint32_t indices[3 * FACES];
    for (uint32_t i = 0; i < WEIR_COUNT(points); i++) {
        points[i] = (lattice_point){{MIDDLE, MIDDLE, MIDDLE}, i};
        points[i].position[i / 2] = i % 2 ? WEIR_STAND_IN_STEPS : 0;
    }
    for (uint32_t face = 0; face < FACES; face++) {
        bool outward = __builtin_parity(face);
        for (uint32_t axis = 0; axis < 3; axis++)
            indices[3 * face + (outward ? axis : 2 - axis)] = 2 * axis + (face >> axis & 1);
    }
    group_mesh *group = WEIR_NEW(&writer->memory, group_mesh, 1);
    if (!group)
        return WEIR_OUT_OF_MEMORY(error);
    weir_group_mesh_gather(&(lattice_mesh){.points = points, .indices = indices},
                           &(cluster){.triangle_count = FACES, .child = WEIR_NONE}, 1, group);
    weir_encoded_group record = {.bytes = writer->page};
    WEIR_TRY(weir_group_mesh_encode(&(group_encoding){.baker = writer->baker}, group, &record, error));
    *used = record.usage;
    return WEIR_OK;
}

static weir_status add_root(pack_writer *writer, uint32_t number, weir_page_usage *used, weir_error *error) {
    const weir_baked_root *root = &weir_baked_mesh_at(writer->baked, number)->root;
    if (!weir_page_usage_add(used, &root->usage)) {
        WEIR_TRY(weir_writer_add_shared(writer, WEIR_FORM_GEOMETRY, used->bytes, error));
        *used = root->usage;
    }
    uint8_t *bytes = writer->page + used->bytes - root->usage.bytes;
    WEIR_TRY(weir_error_name(error,
                             weir_file_read(writer->baker->spill, root->offset, bytes, root->usage.bytes, error),
                             writer->baker->desc.output));
    weir_mesh *mesh = &writer->catalog.meshes[number];
    mesh->root_page = writer->header->preview_pages + (uint32_t)writer->shared[WEIR_FORM_GEOMETRY].count;
    mesh->root_group = (uint32_t)used->groups - root->usage.groups;
    mesh->root_hash = weir_part_hash(WEIR_FORM_GEOMETRY, bytes, root->usage.bytes);
    return WEIR_OK;
}

weir_status weir_writer_pack_roots(pack_writer *writer, weir_error *error) {
    size_t count = writer->baked->scene.meshes.count;
    root_order order = {.meshes = WEIR_NEW(&writer->memory, uint32_t, count),
                        .listed = WEIR_NEW(&writer->memory, bool, count)};
    if (writer->memory.failed)
        return WEIR_OUT_OF_MEMORY(error);
    order_roots(writer->baked, &order);
    uint32_t pinned = choose_pinned_pages(writer, &order);
    weir_page_usage used = {0};
    if (pinned)
        WEIR_TRY(add_stand_in(writer, &used, error));
    for (size_t i = 0; i < count; i++)
        WEIR_TRY(add_root(writer, order.meshes[i], &used, error));
    WEIR_TRY(weir_writer_add_shared(writer, WEIR_FORM_GEOMETRY, used.bytes, error));

    weir_header *header = writer->header;
    uint32_t pages = (uint32_t)writer->shared[WEIR_FORM_GEOMETRY].count;
    header->unpinned_root_pages = pinned ? pages - pinned : 0;
    header->pinned_pages[WEIR_FORM_GEOMETRY] = header->preview_pages + pages - header->unpinned_root_pages;
    return WEIR_OK;
}
