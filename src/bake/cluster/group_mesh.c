/* Gathers a group's clusters into a small mesh, and encodes that as a geometry page (see docs/pack-format.md).
 * Unless it is compact, triangles are put in strip order and vertices in order of first use, and meshoptimizer's
 * codecs compress both. */
#include "bake/cluster/group_mesh.h"

#include "bake/core/mesh_codec.h"

#include <stdlib.h>

/* Gathering */

/* A hash table, with linear probing, that numbers up to GROUP_VERTICES keys in order of first appearance. */
typedef struct id_table {
    uint32_t *keys; /* by number, with room for one more */
    uint32_t count;
    uint32_t mask;                        /* of the entries in use */
    uint16_t entries[4 * GROUP_VERTICES]; /* a key's number, or all ones */
} id_table;

/* Clears no more entries than that many keys need. */
static void id_table_init(id_table *table, uint32_t *keys, size_t most_keys) {
    size_t size = 16;
    while (size < 8 * most_keys && size < WEIR_COUNT(table->entries))
        size *= 2;
    table->keys = keys;
    table->count = 0;
    table->mask = (uint32_t)size - 1;
    memset(table->entries, 0xff, size * sizeof *table->entries);
}

/* Replaces keys by their numbers. False if there are too many. Whether a key is new cannot be predicted, so each is
 * first stored as if it were, where an empty entry then finds it. */
static bool id_table_number(id_table *table, const uint32_t *from, size_t count, uint32_t *numbers) {
    const uint32_t golden_ratio = 0x9e3779b1u; /* Fibonacci hashing */
    uint32_t *keys = table->keys;
    const uint32_t mask = table->mask;
    uint32_t known = table->count;
    for (size_t i = 0; i < count; i++) {
        uint32_t key = from[i], at = key * golden_ratio >> 18 & mask;
        keys[known] = key;
        uint32_t number = WEIR_MIN(table->entries[at], known);
        while (keys[number] != key) {
            at = (at + 1) & mask;
            number = WEIR_MIN(table->entries[at], known);
        }
        table->entries[at] = (uint16_t)number;
        numbers[i] = number;
        known += number == known;
        if (known > GROUP_VERTICES)
            return false;
    }
    table->count = known;
    return true;
}

static int by_material_and_child(const void *first, const void *second) {
    const cluster *a = first, *b = second;
    if (a->material != b->material)
        return a->material < b->material ? -1 : 1;
    if (a->child != b->child)
        return a->child < b->child ? -1 : 1;
    if (a->first_triangle != b->first_triangle)
        return a->first_triangle < b->first_triangle ? -1 : 1;
    return 0;
}

static uint32_t find_or_add_link(group_mesh *group, uint32_t child) {
    if (child == WEIR_NONE)
        return WEIR_NO_LINK;
    for (uint32_t link = 0; link < group->link_count; link++)
        if (group->links[link].target == child)
            return link;
    group->links[group->link_count] = (weir_link){.target = child};
    return group->link_count++;
}

/* Extends the last section if the cluster has its material and link, and starts a new one otherwise. */
static void add_to_sections(group_mesh *group, const cluster *added) {
    uint32_t link = find_or_add_link(group, added->child);
    weir_section *last = group->section_count ? &group->sections[group->section_count - 1] : NULL;
    if (last && last->link == link && last->material == added->material)
        last->triangles = (uint16_t)(last->triangles + added->triangle_count);
    else
        group->sections[group->section_count++] = (weir_section){.material = (uint16_t)added->material,
                                                                 .triangles = (uint16_t)added->triangle_count,
                                                                 .link = (uint8_t)link};
}

/* False when the group would have too many vertices. */
static bool gather_triangles(const lattice_mesh *mesh, const cluster *added, id_table *vertex_ids,
                             group_mesh *group) {
    assert(group->triangle_count + added->triangle_count <= GROUP_TRIANGLES);
    if (!id_table_number(vertex_ids, mesh->indices + added->first_triangle * 3, (size_t)added->triangle_count * 3,
                         group->indices + group->triangle_count * 3))
        return false;
    for (uint32_t t = 0; t < added->triangle_count; t++)
        group->materials[group->triangle_count++] = (uint16_t)added->material;
    return true;
}

static void gather_vertices(const lattice_mesh *mesh, group_mesh *group) {
    for (uint32_t i = 0; i < group->vertex_count; i++)
        group->points[i] = mesh->points[group->mesh_vertices[i]];
    if (mesh->layout)
        for (uint32_t i = 0; i < group->vertex_count; i++)
            group->attributes[i] = mesh->attributes[group->mesh_vertices[i]];
    point_bounds bounds = NO_POINT_BOUNDS;
    for (uint32_t i = 0; i < group->vertex_count; i++)
        point_bounds_add(&bounds, &group->points[i]);
    group->bounds = group->vertex_count ? point_bounds_box(bounds) : BOX3_EMPTY;
    group->layout = group->vertex_count ? layout_for_bounds(mesh->layout, group->bounds) : 0;
}

/* Most meshes without seams have one vertex at each position, whose number is the position's id. */
static void number_positions(group_mesh *group, id_table *ids) {
    const uint32_t count = group->vertex_count;
    uint32_t numbers[GROUP_VERTICES];
    uint32_t differences = 0;
    for (uint32_t i = 0; i < count; i++) {
        numbers[i] = group->position_ids[i] = group->points[i].position_id;
        group->position_of_vertex[i] = (uint16_t)i;
        differences |= numbers[i] ^ group->mesh_vertices[i];
    }
    group->position_count = count;
    if (!differences)
        return;
    id_table_init(ids, group->position_ids, count);
    id_table_number(ids, numbers, count, numbers);
    for (uint32_t i = 0; i < count; i++)
        group->position_of_vertex[i] = (uint16_t)numbers[i];
    group->position_count = ids->count;
}

bool weir_group_mesh_gather(const lattice_mesh *mesh, cluster *clusters, size_t count, group_mesh *group) {
    assert(count <= GROUP_CLUSTERS);
    if (count)
        qsort(clusters, count, sizeof *clusters, by_material_and_child);
    size_t triangles = 0;
    for (size_t i = 0; i < count; i++)
        triangles += clusters[i].triangle_count;
    id_table ids;
    id_table_init(&ids, group->mesh_vertices, 3 * triangles);
    group->triangle_count = 0;
    group->link_count = 0;
    group->section_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!gather_triangles(mesh, &clusters[i], &ids, group))
            return false;
        add_to_sections(group, &clusters[i]);
    }
    group->vertex_count = ids.count;
    memcpy(group->grids, mesh->grids, sizeof group->grids);
    gather_vertices(mesh, group);
    number_positions(group, &ids);
    weir_group_mesh_connect(group);
    return weir_group_bytes(group->layout, group->vertex_count, group->triangle_count) <= WEIR_GEOMETRY_BYTES;
}

/* Encoding */

typedef struct page_workspace {
    uint32_t indices[GROUP_TRIANGLES * 3];
    uint32_t words[WEIR_GEOMETRY_BYTES / 4]; /* the packed vertices */
} page_workspace;

bool weir_group_uv_bits(const group_mesh *group, uint32_t set, uint32_t *bits) {
    enum { MOST_BITS = 30, MOST_WHOLE_BITS = 25 };
    uint64_t all = 0;
    bool is_whole = true;
    for (uint32_t i = 0; i < group->vertex_count && is_whole; i++) {
        for (int axis = 0; axis < 2; axis++) {
            float steps = fabsf(group->attributes[i].uv[set][axis]) * (float)(1 << MOST_BITS);
            is_whole &= steps < 0x1p62f && steps == (float)(int64_t)steps;
            all |= is_whole ? (uint64_t)(int64_t)steps : 0;
        }
    }
    *bits = MOST_BITS - (uint32_t)__builtin_ctzll(all | 1 << MOST_BITS);
    return is_whole && all >> (MOST_BITS - *bits) >> MOST_WHOLE_BITS == 0;
}

/* Both sets share the bits. */
static bool has_whole_uvs(const group_mesh *group, uint8_t *bits) {
    enum { MOST_DIFFERENCE = 6 }; /* which keeps them below 2^31 */
    uint32_t by_set[2] = {0}, least = UINT32_MAX;
    for (uint32_t set = 0; set < 2; set++) {
        if (!(group->layout & WEIR_VERTEX_UV0 << set))
            continue;
        if (!weir_group_uv_bits(group, set, &by_set[set]))
            return false;
        least = WEIR_MIN(least, by_set[set]);
    }
    *bits = (uint8_t)WEIR_MAX(by_set[0], by_set[1]);
    return least != UINT32_MAX && *bits <= least + MOST_DIFFERENCE;
}

static void pack_vertex(const group_mesh *group, uint32_t vertex, const weir_group *header, uint8_t uv_bits,
                        uint32_t *words) {
    const weir_attributes *attributes = &group->attributes[vertex];
    weir_packed_vertex packed = {.normal = 0};
    for (int axis = 0; axis < 3; axis++)
        packed.position[axis] = (uint32_t)group->points[vertex].position[axis] - header->base[axis];
    if (header->layout & ~WEIR_VERTEX_WIDE) {
        packed.normal = attributes->normal;
        packed.tangent = attributes->tangent;
        packed.color = attributes->color;
        packed.glow = attributes->glow;
        memcpy(packed.uv, attributes->uv, sizeof packed.uv);
    }
    for (int i = 0; i < 4 && header->coding == WEIR_GROUP_WHOLE_UVS; i++) {
        if (!(header->layout & WEIR_VERTEX_UV0 << i / 2))
            continue;
        int32_t whole = (int32_t)(packed.uv[i / 2][i % 2] * (float)(1 << uv_bits));
        memcpy(&packed.uv[i / 2][i % 2], &whole, sizeof whole);
    }
    weir_vertex_store(&packed, header->layout, words);
}

static weir_group make_header(const group_mesh *group) {
    weir_group header = {.vertices = (uint16_t)group->vertex_count,
                         .triangles = (uint16_t)group->triangle_count,
                         .layout = (uint8_t)group->layout,
                         .link_count = (uint8_t)group->link_count,
                         .section_count = (uint8_t)group->section_count};
    if (group->vertex_count)
        for (int axis = 0; axis < 3; axis++)
            header.base[axis] = (uint32_t)vec3_axis(group->bounds.low, axis);
    return header;
}

/* Fills the workspace, with the vertices in order of first use. */
static void reorder_and_pack(const group_mesh *group, const weir_group *header, uint8_t uv_bits,
                             page_workspace *work) {
    uint16_t numbers[GROUP_VERTICES]; /* in the page */
    memset(numbers, 0xff, group->vertex_count * sizeof *numbers);
    uint32_t *index = work->indices;
    uint32_t used = 0;
    for (uint32_t t = 0; t < group->triangle_count; t++) {
        uint32_t first = group->order[t];
        const uint32_t corners[3] = {first, corner_after(first), corner_before(first)};
        for (int c = 0; c < 3; c++) {
            uint32_t vertex = corner_vertex(group, corners[c]);
            uint32_t number = WEIR_MIN(numbers[vertex], used);
            numbers[vertex] = (uint16_t)number;
            used += number == used;
            *index++ = number;
        }
    }
    size_t vertex_words = weir_vertex_words(header->layout);
    for (uint32_t i = 0; i < group->vertex_count; i++)
        pack_vertex(group, i, header, uv_bits, work->words + numbers[i] * vertex_words);
}

/* weir_group_fields serves for reading too, so it takes no const; when writing, it changes nothing. */
static weir_fields start_record(const group_mesh *group, weir_group *header, uint8_t *bytes) {
    weir_fields fields = weir_fields_write(bytes, WEIR_GEOMETRY_RAW_BYTES);
    weir_group_fields(&fields, header, (weir_link *)group->links, GROUP_CLUSTERS, (weir_section *)group->sections,
                      GROUP_CLUSTERS);
    return fields;
}

static weir_status encode_plain(weir_heap *heap, const group_mesh *group, uint8_t *bytes, size_t *size,
                                weir_error *error) {
    page_workspace *work = weir_resize(heap, NULL, 1, sizeof *work);
    if (!work)
        return WEIR_OUT_OF_MEMORY(error);
    weir_group header = make_header(group);
    uint8_t uv_bits = 0;
    header.coding = has_whole_uvs(group, &uv_bits) ? WEIR_GROUP_WHOLE_UVS : WEIR_GROUP_PLAIN;
    reorder_and_pack(group, &header, uv_bits, work);
    weir_fields fields = start_record(group, &header, bytes);
    if (header.coding == WEIR_GROUP_WHOLE_UVS)
        WEIR_FIELD(&fields, uv_bits);

    /* The sizes of the vertex stream and the index stream come before both. An encoder returns 0 if out of room. */
    uint16_t sizes[2];
    size_t words = weir_vertex_words(header.layout);
    size_t count = 3 * (size_t)group->triangle_count;
    size_t at = fields.at + sizeof sizes;
    sizes[0] = (uint16_t)weir_encode_vertices(bytes + at, WEIR_GEOMETRY_RAW_BYTES - at, work->words,
                                              group->vertex_count, words * 4);
    at += sizes[0];
    sizes[1] = (uint16_t)weir_encode_indices(bytes + at, WEIR_GEOMETRY_RAW_BYTES - at, work->indices, count);
    *size = at + sizes[1];
    WEIR_FIELD(&fields, sizes);
    weir_free(heap, work);
    return sizes[0] && sizes[1] ? WEIR_OK : WEIR_FAIL(error, WEIR_UNSUPPORTED, "a group does not fit a page");
}

weir_status weir_group_mesh_encode(const group_encoding *encoding, const group_mesh *group,
                                   weir_encoded_group *record, weir_error *error) {
    weir_status status = WEIR_UNSUPPORTED;
    size_t size = 0;
    if (encoding->is_compact && group->triangle_count) {
        weir_group header = make_header(group);
        header.coding = WEIR_GROUP_COMPACT;
        weir_fields fields = start_record(group, &header, record->bytes);
        status = weir_compact_group_encode(encoding, group, &header, &fields, error);
        size = fields.at;
    }
    if (status == WEIR_UNSUPPORTED)
        status = encode_plain(&encoding->baker->heap, group, record->bytes, &size, error);
    record->usage = (weir_page_usage){
        .bytes = (uint32_t)size,
        .device_bytes = weir_group_bytes(group->layout, group->vertex_count, group->triangle_count),
        .groups = 1,
        .links = (uint16_t)group->link_count,
        .sections = (uint16_t)group->section_count};
    return status;
}
