#include "geometry/page.h"

#include <math.h>
#include <meshoptimizer.h>

void weir_group_fields(weir_fields *fields, weir_group *group, weir_link *links, size_t link_room,
                       weir_section *sections, size_t section_room) {
    WEIR_FIELD(fields, group->base);
    WEIR_FIELD(fields, group->vertices);
    WEIR_FIELD(fields, group->triangles);
    WEIR_FIELD(fields, group->layout);
    WEIR_FIELD(fields, group->link_count);
    WEIR_FIELD(fields, group->section_count);
    fields->failed |= group->link_count > link_room || group->section_count > section_room;
    for (size_t i = 0; i < group->link_count && !fields->failed; i++) {
        WEIR_FIELD(fields, links[i].page);
        WEIR_FIELD(fields, links[i].sphere);
        WEIR_FIELD(fields, links[i].error);
        WEIR_FIELD(fields, links[i].parents);
    }
    for (size_t i = 0; i < group->section_count && !fields->failed; i++) {
        WEIR_FIELD(fields, sections[i].material);
        WEIR_FIELD(fields, sections[i].triangles);
        WEIR_FIELD(fields, sections[i].link);
    }
}

static bool group_is_sound(const weir_group *group, const weir_link *links, const weir_section *sections) {
    bool sound = group->layout < WEIR_VERTEX_LAYOUTS &&
                 (group->base[0] | group->base[1] | group->base[2]) >> WEIR_GRID_BITS == 0;
    for (size_t i = 0; i < group->link_count; i++) {
        const float *sphere = links[i].sphere;
        sound &= isfinite(sphere[0] + sphere[1] + sphere[2] + sphere[3] + links[i].error) && sphere[3] >= 0 &&
                 links[i].error >= 0;
    }
    uint32_t triangles = 0;
    for (size_t i = 0; i < group->section_count; i++) {
        triangles += sections[i].triangles;
        sound &= sections[i].link < group->link_count || sections[i].link == WEIR_NO_LINK;
    }
    return sound && triangles == group->triangles;
}

static bool decode_arrays(weir_fields *fields, const weir_group *group, uint32_t *device) {
    uint16_t vertex_bytes = 0, index_bytes = 0, *indices = (uint16_t *)device + group->first_index;
    WEIR_FIELD(fields, vertex_bytes);
    WEIR_FIELD(fields, index_bytes);
    const uint8_t *encoded = fields->from + fields->at;
    size_t count = (size_t)group->triangles * 3;
    if (!weir_fields_skip(fields, (size_t)vertex_bytes + index_bytes) ||
        meshopt_decodeVertexBuffer(device + group->first_word, group->vertices,
                                   (size_t)weir_vertex_words(group->layout) * 4, encoded, vertex_bytes) ||
        meshopt_decodeIndexBuffer(indices, count, sizeof *indices, encoded + vertex_bytes, index_bytes))
        return false;
    uint16_t highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = WEIR_MAX(highest, indices[i]);
    if (count % 2)
        memset(indices + count, 0, 3 * sizeof *indices);
    return !count || highest < group->vertices;
}

weir_status weir_geometry_decode(const uint8_t *raw, size_t size, weir_geometry_page *page, void *device,
                                 uint32_t *used, weir_error *error) {
    weir_fields fields = weir_fields_read(raw, size);
    uint32_t links = 0, sections = 0;
    *used = 0;
    for (page->group_count = 0; fields.at < size; page->group_count++) {
        if (page->group_count == WEIR_PAGE_GROUPS)
            return WEIR_FAIL(error, WEIR_DAMAGED, "it holds too many groups");
        weir_group *group = &page->groups[page->group_count];
        weir_group_fields(&fields, group, page->links + links, WEIR_PAGE_LINKS - links, page->sections + sections,
                          WEIR_PAGE_SECTIONS - sections);
        uint32_t bytes = weir_group_bytes(group->layout, group->vertices, group->triangles);
        if (fields.failed || !group_is_sound(group, page->links + links, page->sections + sections) ||
            bytes > WEIR_GEOMETRY_BYTES - *used)
            return WEIR_FAIL(error, WEIR_DAMAGED, "a group's description is unsound");
        group->first_link = (uint8_t)links;
        group->first_section = (uint8_t)sections;
        group->first_word = (uint16_t)(*used / 4);
        group->first_index = (uint16_t)(*used / 2 + group->vertices * weir_vertex_words(group->layout) * 2);
        if (!decode_arrays(&fields, group, device))
            return WEIR_FAIL(error, WEIR_DAMAGED, "a group's vertices or triangles are unsound");
        links += group->link_count;
        sections += group->section_count;
        *used += bytes;
    }
    return WEIR_OK;
}
