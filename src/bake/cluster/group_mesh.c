/* Gathers a group's clusters into a small mesh, and encodes that as a geometry page (see docs/pack-format.md).
 * Triangles are put in strip order and vertices in order of first use, and meshoptimizer's codecs compress both. */
#include "bake/cluster/group_mesh.h"

#include "bake/core/mesh_codec.h"

#include <meshoptimizer.h>
#include <stdlib.h>

/* Gathering */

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
    const uint32_t *mesh_indices = mesh->indices + added->first_triangle * 3;
    uint32_t *indices = group->indices + group->triangle_count * 3;
    for (size_t i = 0; i < (size_t)added->triangle_count * 3; i++) {
        uint32_t vertex = id_table_add(vertex_ids, group->mesh_vertices, mesh_indices[i]);
        if (vertex == WEIR_NONE)
            return false;
        indices[i] = vertex;
    }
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
    box3 bounds = BOX3_EMPTY;
    for (uint32_t i = 0; i < group->vertex_count; i++)
        bounds = box3_add(bounds, VEC3(group->points[i].position));
    group->bounds = bounds;
    group->layout = group->vertex_count ? layout_for_bounds(mesh->layout, bounds) : 0;
}

bool weir_group_mesh_gather(const lattice_mesh *mesh, cluster *clusters, size_t count, group_mesh *group) {
    assert(count <= GROUP_CLUSTERS);
    if (count)
        qsort(clusters, count, sizeof *clusters, by_material_and_child);
    id_table vertex_ids = {.count = 0};
    group->triangle_count = 0;
    group->link_count = 0;
    group->section_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!gather_triangles(mesh, &clusters[i], &vertex_ids, group))
            return false;
        add_to_sections(group, &clusters[i]);
    }
    group->vertex_count = vertex_ids.count;
    gather_vertices(mesh, group);
    return weir_group_bytes(group->layout, group->vertex_count, group->triangle_count) <= WEIR_GEOMETRY_BYTES;
}

/* Strip order. The next triangle is, greedily, the one that shares the most vertices with the last, and then the
 * one whose vertices have the fewest triangles left. That lays each strip alongside the one before, which
 * compresses best and suits a vertex cache. */

/* A candidate is a score above a triangle's number, so that the least candidate is the best triangle. */
enum { TRIANGLE_BITS = 12, TRIANGLE_MASK = (1 << TRIANGLE_BITS) - 1 };
static_assert(GROUP_TRIANGLES <= 1 << TRIANGLE_BITS, "a triangle's number fits below its score");

enum {
    NEW_VERTEX_SCORE = 64, /* for each corner that the last triangle does not have */
    MAX_FAN_CANDIDATES = 8,
    MAX_BACKTRACK_INDICES = 48 /* how far back a strip that has ended looks for a new start */
};

/* A vertex's fan is the list of its triangles that are not yet emitted. */
typedef struct stripifier {
    uint16_t fan_starts[GROUP_VERTICES], fan_sizes[GROUP_VERTICES];
    uint16_t fans[GROUP_TRIANGLES * 3];
    bool emitted[GROUP_TRIANGLES];
} stripifier;

static void build_fans(stripifier *strips, const uint32_t *indices, uint32_t triangle_count,
                       uint32_t vertex_count) {
    memset(strips->fan_sizes, 0, vertex_count * sizeof *strips->fan_sizes);
    for (uint32_t i = 0; i < 3 * triangle_count; i++)
        strips->fan_sizes[indices[i]]++;
    /* Each fan is filled from its end backwards. */
    uint32_t end = 0;
    for (uint32_t vertex = 0; vertex < vertex_count; vertex++) {
        end += strips->fan_sizes[vertex];
        strips->fan_starts[vertex] = (uint16_t)end;
    }
    for (uint32_t i = 0; i < 3 * triangle_count; i++)
        strips->fans[--strips->fan_starts[indices[i]]] = (uint16_t)(i / 3);
}

static void remove_from_fan(stripifier *strips, uint32_t vertex, uint32_t triangle) {
    uint16_t *entry = strips->fans + strips->fan_starts[vertex];
    uint16_t *last = entry + --strips->fan_sizes[vertex];
    while (*entry != triangle)
        entry++;
    *entry = *last;
}

/* The best of the candidate `best` and those in a vertex's fan, to follow the triangle with the corners `last`. */
static uint32_t best_in_fan(const stripifier *strips, const uint32_t *indices, uint32_t vertex,
                            const uint32_t last[3], uint32_t best) {
    for (uint32_t i = 0; i < WEIR_MIN(strips->fan_sizes[vertex], (uint32_t)MAX_FAN_CANDIDATES); i++) {
        uint32_t triangle = strips->fans[strips->fan_starts[vertex] + i];
        uint32_t score = 0;
        for (const uint32_t *corner = indices + 3 * triangle; corner < indices + 3 * triangle + 3; corner++) {
            /* Without a branch, as this cannot be predicted. */
            uint32_t is_new = (*corner != last[0]) & (*corner != last[1]) & (*corner != last[2]);
            score += strips->fan_sizes[*corner] + NEW_VERTEX_SCORE * is_new;
        }
        best = WEIR_MIN(best, score << TRIANGLE_BITS | triangle);
    }
    return best;
}

/* `last` is the triangle just written, after `earlier_indices` others. Returns a candidate, or WEIR_NONE. */
static uint32_t best_successor(const stripifier *strips, const uint32_t *indices, const uint32_t *last,
                               uint32_t earlier_indices) {
    /* Any triangle that shares an edge has one of the first two corners. The third matters only if none does. */
    uint32_t best = best_in_fan(strips, indices, last[0], last, WEIR_NONE);
    best = best_in_fan(strips, indices, last[1], last, best);
    if (best >> TRIANGLE_BITS >= 2 * NEW_VERTEX_SCORE)
        best = best_in_fan(strips, indices, last[2], last, best);
    uint32_t max_back = WEIR_MIN(earlier_indices, (uint32_t)MAX_BACKTRACK_INDICES);
    for (uint32_t back = 1; best == WEIR_NONE && back <= max_back; back++)
        best = best_in_fan(strips, indices, *(last - back), last, best);
    return best;
}

static void order_in_strips(stripifier *strips, const uint32_t *indices, uint32_t triangle_count,
                            uint32_t vertex_count, uint32_t *ordered) {
    build_fans(strips, indices, triangle_count, vertex_count);
    memset(strips->emitted, 0, triangle_count);
    uint32_t first_left = 0;
    uint32_t candidate = WEIR_NONE;
    for (uint32_t count = 0; count < triangle_count; count++) {
        while (strips->emitted[first_left])
            first_left++;
        uint32_t triangle = candidate == WEIR_NONE ? first_left : candidate & TRIANGLE_MASK;
        uint32_t *corners = ordered + 3 * count;
        memcpy(corners, indices + 3 * triangle, 3 * sizeof *corners);
        strips->emitted[triangle] = true;
        for (int c = 0; c < 3; c++)
            remove_from_fan(strips, corners[c], triangle);
        candidate = best_successor(strips, indices, corners, 3 * count);
    }
}

/* Encoding */

typedef struct page_workspace {
    uint32_t indices[GROUP_TRIANGLES * 3];
    uint32_t remap[GROUP_VERTICES];          /* from the group's vertex numbers to the page's */
    uint32_t words[WEIR_GEOMETRY_BYTES / 4]; /* the packed vertices */
    stripifier strips;
} page_workspace;

/* Writes a vertex as weir_vertex_load in weir_geometry.glsl reads it. */
static void pack_vertex(const group_mesh *group, uint32_t vertex, const weir_group *header, uint32_t *words) {
    const weir_attributes *attributes = &group->attributes[vertex];
    const int32_t *position = group->points[vertex].position;
    uint32_t x = (uint32_t)position[0] - header->base[0];
    uint32_t y = (uint32_t)position[1] - header->base[1];
    uint32_t z = (uint32_t)position[2] - header->base[2];
    uint32_t tangent = header->layout & WEIR_VERTEX_NORMAL ? attributes->tangent : 0;
    *words++ = (x & 0xffff) | y << 16;
    *words++ = (z & 0xffff) | tangent << 16;
    if (header->layout & WEIR_VERTEX_WIDE) /* ten more bits for each axis */
        *words++ = (x >> 16) | (y >> 16) << 10 | (z >> 16) << 20;
    if (header->layout & WEIR_VERTEX_NORMAL)
        *words++ = attributes->normal;
    if (header->layout & WEIR_VERTEX_COLOR)
        *words++ = attributes->color;
    if (header->layout & WEIR_VERTEX_GLOW)
        *words++ = attributes->glow;
    for (int set = 0; set < 2; set++) {
        if (header->layout & WEIR_VERTEX_UV0 << set) {
            memcpy(words, attributes->uv[set], sizeof attributes->uv[set]);
            words += 2;
        }
    }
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

/* Fills the workspace's indices and words. Sections are drawn separately, so triangles stay within theirs. */
static void reorder_and_pack(const group_mesh *group, const weir_group *header, page_workspace *work) {
    size_t index_count = 0;
    for (uint32_t i = 0; i < group->section_count; i++) {
        uint32_t triangle_count = group->sections[i].triangles;
        order_in_strips(&work->strips, group->indices + index_count, triangle_count, group->vertex_count,
                        work->indices + index_count);
        index_count += 3 * triangle_count;
    }
    meshopt_optimizeVertexFetchRemap(work->remap, work->indices, index_count, group->vertex_count);
    meshopt_remapIndexBuffer(work->indices, work->indices, index_count, work->remap);
    size_t vertex_words = weir_vertex_words(header->layout);
    for (uint32_t i = 0; i < group->vertex_count; i++)
        pack_vertex(group, i, header, work->words + work->remap[i] * vertex_words);
}

weir_status weir_group_mesh_encode(weir_heap *heap, const group_mesh *group, weir_encoded_group *record,
                                   weir_error *error) {
    page_workspace *work = weir_resize(heap, NULL, 1, sizeof *work);
    if (!work)
        return WEIR_OUT_OF_MEMORY(error);
    weir_group header = make_header(group);
    reorder_and_pack(group, &header, work);

    /* weir_group_fields serves for reading too, so it takes no const; when writing, it changes nothing. */
    weir_fields fields = weir_fields_write(record->bytes, WEIR_GEOMETRY_RAW_BYTES);
    weir_group_fields(&fields, &header, (weir_link *)group->links, GROUP_CLUSTERS, (weir_section *)group->sections,
                      GROUP_CLUSTERS);

    /* The sizes of the vertex stream and the index stream come before both. An encoder returns 0 if out of room. */
    uint16_t sizes[2];
    size_t words = weir_vertex_words(header.layout);
    size_t count = 3 * (size_t)group->triangle_count;
    size_t at = fields.at + sizeof sizes;
    sizes[0] = (uint16_t)weir_encode_vertices(record->bytes + at, WEIR_GEOMETRY_RAW_BYTES - at, work->words,
                                              group->vertex_count, words * 4);
    at += sizes[0];
    sizes[1] =
        (uint16_t)weir_encode_indices(record->bytes + at, WEIR_GEOMETRY_RAW_BYTES - at, work->indices, count);
    at += sizes[1];
    WEIR_FIELD(&fields, sizes);
    weir_free(heap, work);

    record->usage = (weir_page_usage){
        .bytes = (uint32_t)at,
        .device_bytes = weir_group_bytes(group->layout, group->vertex_count, group->triangle_count),
        .groups = 1,
        .links = (uint16_t)group->link_count,
        .sections = (uint16_t)group->section_count};
    return sizes[0] && sizes[1] ? WEIR_OK : WEIR_FAIL(error, WEIR_UNSUPPORTED, "a group does not fit a page");
}
