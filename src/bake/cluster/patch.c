#include "bake/cluster/cluster.h"

#include <meshoptimizer.h>
#include <stdlib.h>

static int by_material_and_child(const void *first, const void *second) {
    const cluster *a = first, *b = second;
    if (a->material != b->material)
        return a->material < b->material ? -1 : 1;
    if (a->child != b->child)
        return a->child < b->child ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

static void add_to_section(patch *own, const cluster *added) {
    uint32_t link = added->child == WEIR_NONE ? WEIR_NO_LINK : 0;
    while (link < own->link_count && own->links[link].page != added->child)
        link++;
    if (link == own->link_count)
        own->links[own->link_count++] = (weir_link){.page = added->child};
    weir_section *last = own->section_count ? &own->sections[own->section_count - 1] : NULL;
    if (last && last->link == link && last->material == added->material)
        last->triangles = (uint16_t)(last->triangles + added->triangles);
    else
        own->sections[own->section_count++] =
            (weir_section){(uint16_t)added->material, (uint16_t)added->triangles, (uint8_t)link};
}

weir_status weir_patch_gather(weir_heap *heap, const weir_vertex *vertices, const uint32_t *indices,
                              cluster *clusters, size_t count, patch *own, weir_error *error) {
    if (count)
        qsort(clusters, count, sizeof *clusters, by_material_and_child);
    size_t triangles = 0;
    for (size_t i = 0; i < count; i++)
        triangles += clusters[i].triangles;
    assert(count <= GROUP_CLUSTERS && triangles <= GROUP_TRIANGLES);
    weir_map local = {0};
    if (!weir_map_reserve(heap, &local, WEIR_MIN(triangles * 3 / 2, GROUP_VERTICES) + 1))
        return WEIR_OUT_OF_MEMORY(error);
    own->vertex_count = own->triangle_count = own->link_count = own->section_count = 0;
    own->bounds = BOX3_EMPTY;
    for (const cluster *part = clusters; part < clusters + count; part++) {
        for (size_t i = 0; i < (size_t)part->triangles * 3; i++) {
            uint32_t number = indices[part->first * 3 + i], index = weir_map_add(&local, number, own->vertex_count);
            own->indices[own->triangle_count * 3 + i] = index;
            if (index < own->vertex_count)
                continue;
            if (index == GROUP_VERTICES) {
                weir_free(heap, local.cells);
                return WEIR_UNSUPPORTED;
            }
            own->numbers[index] = number;
            own->vertices[own->vertex_count++] = vertices[number];
            own->bounds = box3_add(own->bounds, VEC3(vertices[number].position));
        }
        own->triangle_count += part->triangles;
        add_to_section(own, part);
    }
    weir_free(heap, local.cells);
    return WEIR_OK;
}

static uint32_t layout_of_patch(const patch *own, uint32_t layout) {
    return own->vertex_count ? layout_for_span(layout, vec3_largest(box3_size(own->bounds))) : 0;
}

uint32_t weir_patch_device_bytes(const patch *own, uint32_t layout) {
    return weir_group_bytes(layout_of_patch(own, layout), own->vertex_count, own->triangle_count);
}

static void pack_vertex(const weir_vertex *vertex, const weir_group *group, uint32_t *words) {
    const weir_attributes *attributes = &vertex->attributes;
    uint32_t x = (uint32_t)vertex->position[0] - group->base[0], y = (uint32_t)vertex->position[1] - group->base[1],
             z = (uint32_t)vertex->position[2] - group->base[2];
    *words++ = (x & 0xffff) | y << 16;
    *words++ = z & 0xffff;
    uint32_t singles[] = {x >> 16 | y >> 16 << 10 | z >> 16 << 20, attributes->normal, attributes->color,
                          attributes->glow};
    for (size_t i = 0; i < WEIR_COUNT(singles); i++)
        if (group->layout >> i & 1)
            *words++ = singles[i];
    for (int set = 0; set < 2; set++) {
        if (group->layout & WEIR_VERTEX_UV0 << set) {
            memcpy(words, attributes->uv[set], sizeof attributes->uv[set]);
            words += 2;
        }
    }
}

typedef struct encoding {
    uint32_t indices[GROUP_TRIANGLES * 3], remap[GROUP_VERTICES], words[WEIR_GEOMETRY_BYTES / 4];
} encoding;

weir_status weir_patch_encode(weir_heap *heap, const patch *own, uint32_t layout, weir_record *record,
                              weir_error *error) {
    weir_group group = {.vertices = (uint16_t)own->vertex_count,
                        .triangles = (uint16_t)own->triangle_count,
                        .layout = (uint8_t)layout_of_patch(own, layout),
                        .link_count = (uint8_t)own->link_count,
                        .section_count = (uint8_t)own->section_count};
    for (int axis = 0; own->vertex_count && axis < 3; axis++)
        group.base[axis] = (uint32_t)vec3_axis(own->bounds.low, axis);
    record->device_bytes = weir_patch_device_bytes(own, layout);
    record->links = own->link_count;
    record->sections = own->section_count;
    assert(record->device_bytes <= WEIR_GEOMETRY_BYTES);
    encoding *work = weir_resize(heap, NULL, 1, sizeof *work);
    if (!work)
        return WEIR_OUT_OF_MEMORY(error);

    /* The order that suits a vertex cache also compresses best. */
    size_t count = 0, words = weir_vertex_words(group.layout);
    for (const weir_section *section = own->sections; section < own->sections + own->section_count;
         count += section++->triangles * 3u)
        meshopt_optimizeVertexCacheStrip(work->indices + count, own->indices + count, section->triangles * 3u,
                                         own->vertex_count);
    meshopt_optimizeVertexFetchRemap(work->remap, work->indices, count, own->vertex_count);
    meshopt_remapIndexBuffer(work->indices, work->indices, count, work->remap);
    for (uint32_t i = 0; i < own->vertex_count; i++)
        pack_vertex(&own->vertices[i], &group, work->words + work->remap[i] * words);

    weir_fields fields = weir_fields_write(record->bytes, WEIR_GEOMETRY_RAW_BYTES);
    weir_group_fields(&fields, &group, (weir_link *)own->links, GROUP_CLUSTERS, (weir_section *)own->sections,
                      GROUP_CLUSTERS);
    uint16_t sizes[2];
    size_t at = fields.at + sizeof sizes;
    at += sizes[0] = (uint16_t)meshopt_encodeVertexBuffer(record->bytes + at, WEIR_GEOMETRY_RAW_BYTES - at,
                                                          work->words, own->vertex_count, words * 4);
    at += sizes[1] =
        (uint16_t)meshopt_encodeIndexBuffer(record->bytes + at, WEIR_GEOMETRY_RAW_BYTES - at, work->indices, count);
    WEIR_FIELD(&fields, sizes);
    record->size = (uint32_t)at;
    weir_free(heap, work);
    return sizes[0] && sizes[1] ? WEIR_OK : WEIR_FAIL(error, WEIR_UNSUPPORTED, "a group does not fit a page");
}
