/* Checks a geometry page's records, and expands their vertices and indices. Also packs and unpacks the normals and
 * tangents of vertices. */
#include "geometry/page.h"

#include "geometry/compact_group.h"

#include <math.h>
#include <meshoptimizer.h>
#include <stdlib.h>

/* Octahedral, as in Cigolle et al., "A Survey of Efficient Representations for Independent Unit Vectors", 2014. */
static vec3 fold(vec3 a, bool lower) {
    return lower ? (vec3){copysign(1 - fabs(a.y), a.x), copysign(1 - fabs(a.x), a.y), a.z} : a;
}

uint32_t weir_normal_pack(vec3 normal) {
    double sum = fabs(normal.x) + fabs(normal.y) + fabs(normal.z), half = WEIR_NORMAL_STEPS / 2.0;
    if (!(sum > 1e-30) || !isfinite(sum))
        return WEIR_NO_NORMAL;
    vec3 flat = fold(vec3_scale(normal, 1 / sum), normal.z < 0);
    return (uint32_t)(flat.x * half + (half + 0.5)) | (uint32_t)(flat.y * half + (half + 0.5)) << 16;
}

vec3 weir_normal_unpack(uint32_t packed) {
    if (packed == WEIR_NO_NORMAL)
        return (vec3){0, 0, 0};
    vec3 flat = {(packed & 0xffff) * (2.0 / WEIR_NORMAL_STEPS) - 1, (packed >> 16) * (2.0 / WEIR_NORMAL_STEPS) - 1,
                 0};
    flat.z = 1 - fabs(flat.x) - fabs(flat.y);
    return vec3_unit(fold(flat, flat.z < 0));
}

/* Two unit vectors across a packed normal (Duff et al., "Building an Orthonormal Basis, Revisited", 2017). The
 * basis jumps at the equator, so the side is decided in whole numbers, which a shader repeats exactly. */
static void across_normal(uint32_t packed, vec3 across[2]) {
    int half = WEIR_NORMAL_STEPS / 2;
    double side = abs((int)(packed & 0xffff) - half) + abs((int)(packed >> 16) - half) > half ? -1 : 1;
    vec3 n = weir_normal_unpack(packed);
    double a = -1 / (side + n.z), b = n.x * n.y * a;
    across[0] = (vec3){1 + side * n.x * n.x * a, side * b, -side * n.x};
    across[1] = (vec3){b, side + n.y * n.y * a, -n.y};
}

/* The turn is measured along the diamond |x| + |y| = 1, which needs no trigonometry. */
uint32_t weir_tangent_pack(uint32_t normal, vec3 tangent, bool flipped) {
    vec3 across[2];
    across_normal(normal, across);
    double x = vec3_dot(tangent, across[0]), y = vec3_dot(tangent, across[1]), sum = fabs(x) + fabs(y);
    if (normal == WEIR_NO_NORMAL || !(sum > 1e-30) || !isfinite(sum))
        return 0;
    double quarters = y < 0 ? 3 + x / sum : 1 - x / sum;
    return ((uint32_t)rint(quarters * WEIR_TANGENT_STEPS / 4) % WEIR_TANGENT_STEPS + 1) |
           (flipped ? WEIR_TANGENT_FLIPPED : 0);
}

void weir_tangent_unpack(uint32_t normal, uint32_t packed, float tangent[4]) {
    vec3 across[2];
    across_normal(normal, across);
    double quarters = (packed - 1) % WEIR_TANGENT_STEPS * 4.0 / WEIR_TANGENT_STEPS, x = fabs(quarters - 2) - 1;
    double y = quarters > 2 ? fabs(x) - 1 : 1 - fabs(x);
    vec3_store_float(vec3_unit(vec3_add_scaled(vec3_scale(across[0], x), across[1], y)), tangent);
    tangent[3] = packed & WEIR_TANGENT_FLIPPED ? -1 : 1;
}

uint32_t weir_tangent_repack(uint32_t tangent, uint32_t old_normal, uint32_t new_normal) {
    if (!tangent)
        return 0;
    float unpacked[4];
    weir_tangent_unpack(old_normal, tangent, unpacked);
    return weir_tangent_pack(new_normal, VEC3(unpacked), unpacked[3] < 0);
}

weir_packed_vertex weir_geometry_packed_vertex(const void *device, const weir_group *group, uint32_t index) {
    const uint32_t *first = (const uint32_t *)device + group->first_word + index * weir_vertex_words(group->layout),
                   *word = first + 2;
    word += (group->layout & WEIR_VERTEX_WIDE) != 0;
    int4 offset = weir_geometry_offset(device, group, index);
    weir_packed_vertex vertex = {0};
    for (int axis = 0; axis < 3; axis++)
        vertex.position[axis] = group->base[axis] + (uint32_t)offset[axis];
    vertex.normal = group->layout & WEIR_VERTEX_NORMAL ? *word++ : WEIR_NO_NORMAL;
    vertex.tangent = vertex.normal != WEIR_NO_NORMAL ? first[1] >> 16 : 0;
    vertex.color = group->layout & WEIR_VERTEX_COLOR ? *word++ : UINT32_MAX;
    vertex.glow = group->layout & WEIR_VERTEX_GLOW ? *word++ : UINT32_MAX;
    for (int set = 0; set < 2; set++) {
        if (group->layout & WEIR_VERTEX_UV0 << set) {
            memcpy(vertex.uv[set], word, sizeof vertex.uv[set]);
            word += 2;
        }
    }
    return vertex;
}

weir_page_vertex weir_geometry_vertex(const void *device, const weir_group *group, uint32_t index) {
    weir_packed_vertex packed = weir_geometry_packed_vertex(device, group, index);
    weir_page_vertex vertex = {.color = packed.color, .glow = packed.glow};
    memcpy(vertex.position, packed.position, sizeof vertex.position);
    memcpy(vertex.uv, packed.uv, sizeof vertex.uv);
    vec3_store_float(weir_normal_unpack(packed.normal), vertex.normal);
    if (packed.tangent)
        weir_tangent_unpack(packed.normal, packed.tangent, vertex.tangent);
    return vertex;
}

void weir_group_fields(weir_fields *fields, weir_group *group, weir_link *links, size_t link_room,
                       weir_section *sections, size_t section_room) {
    WEIR_FIELD(fields, group->base);
    WEIR_FIELD(fields, group->vertices);
    WEIR_FIELD(fields, group->triangles);
    uint8_t both = (uint8_t)(group->coding * WEIR_VERTEX_LAYOUTS + group->layout);
    WEIR_FIELD(fields, both);
    group->layout = both % WEIR_VERTEX_LAYOUTS;
    group->coding = both / WEIR_VERTEX_LAYOUTS;
    WEIR_FIELD(fields, group->link_count);
    WEIR_FIELD(fields, group->section_count);
    fields->failed |= group->link_count > link_room || group->section_count > section_room;
    for (size_t i = 0; i < group->link_count && !fields->failed; i++) {
        WEIR_FIELD(fields, links[i].target);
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

static bool group_is_valid(const weir_group *group, const weir_link *links, const weir_section *sections) {
    bool valid = group->coding < WEIR_GROUP_CODINGS &&
                 (group->base[0] | group->base[1] | group->base[2]) >> WEIR_LATTICE_BITS == 0;
    for (size_t i = 0; i < group->link_count; i++) {
        const float *sphere = links[i].sphere;
        valid &= isfinite(sphere[0] + sphere[1] + sphere[2] + sphere[3] + links[i].error) && sphere[3] >= 0 &&
                 links[i].error >= 0;
    }
    uint32_t triangles = 0;
    for (size_t i = 0; i < group->section_count; i++) {
        triangles += sections[i].triangles;
        valid &= sections[i].link < group->link_count || sections[i].link == WEIR_NO_LINK;
    }
    return valid && triangles == group->triangles;
}

/* Each is a whole number of steps of 2^-bits, and the UVs are the last words of a vertex. */
static void scale_uvs(const weir_group *group, uint8_t bits, uint32_t *words) {
    const float step = ldexpf(1, -bits);
    size_t stride = weir_vertex_words(group->layout);
    size_t first = weir_vertex_words(group->layout & ~(uint32_t)(WEIR_VERTEX_UV0 | WEIR_VERTEX_UV1));
    for (size_t set = first; set < stride; set += 2) {
        for (uint32_t *uv = words + set; uv < words + group->vertices * stride; uv += stride) {
            const float scaled[2] = {(float)(int32_t)uv[0] * step, (float)(int32_t)uv[1] * step};
            memcpy(uv, scaled, sizeof scaled);
        }
    }
}

static bool decode_plain(weir_fields *fields, const weir_group *group, uint32_t *device) {
    uint16_t vertex_bytes = 0, index_bytes = 0, *indices = (uint16_t *)device + group->first_index;
    uint8_t uv_bits = 0;
    if (group->coding == WEIR_GROUP_WHOLE_UVS)
        WEIR_FIELD(fields, uv_bits);
    WEIR_FIELD(fields, vertex_bytes);
    WEIR_FIELD(fields, index_bytes);
    const uint8_t *encoded = fields->from + fields->at;
    size_t count = (size_t)group->triangles * 3;
    if (!weir_fields_skip(fields, (size_t)vertex_bytes + index_bytes) ||
        meshopt_decodeVertexBuffer(device + group->first_word, group->vertices,
                                   (size_t)weir_vertex_words(group->layout) * 4, encoded, vertex_bytes) ||
        meshopt_decodeIndexBuffer(indices, count, sizeof *indices, encoded + vertex_bytes, index_bytes))
        return false;
    if (group->coding == WEIR_GROUP_WHOLE_UVS)
        scale_uvs(group, uv_bits, device + group->first_word);
    uint16_t highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = WEIR_MAX(highest, indices[i]);
    return !count || highest < group->vertices;
}

static weir_status decode_arrays(weir_fields *fields, const weir_group *group, const weir_section *sections,
                                 weir_scratch *scratch, uint32_t *device, weir_error *error) {
    bool is_sound;
    if (group->coding == WEIR_GROUP_COMPACT) {
        compact_group *workspace = weir_scratch_take(scratch, sizeof *workspace);
        if (!workspace)
            return WEIR_OUT_OF_MEMORY(error);
        uint16_t size = 0;
        WEIR_FIELD(fields, size);
        const uint8_t *bytes = fields->from + fields->at;
        is_sound = weir_fields_skip(fields, size) &&
                   weir_compact_group_decode(bytes, size, group, sections, workspace, device);
    } else {
        is_sound = decode_plain(fields, group, device);
    }
    if (group->triangles % 2)
        memset((uint16_t *)device + group->first_index + 3 * group->triangles, 0, 3 * sizeof(uint16_t));
    return is_sound ? WEIR_OK : WEIR_FAIL(error, WEIR_DAMAGED, "a group's vertices or triangles are unsound");
}

weir_status weir_geometry_decode(const uint8_t *raw, size_t size, weir_scratch *scratch, weir_geometry_page *page,
                                 void *device, uint32_t *used, weir_error *error) {
    weir_fields fields = weir_fields_read(raw, size);
    uint32_t links = 0, sections = 0;
    *used = 0;
    for (page->group_count = 0; fields.at < size; page->group_count++) {
        if (page->group_count == WEIR_PAGE_GROUPS)
            return WEIR_FAIL(error, WEIR_DAMAGED, "it holds too many groups");
        weir_group *group = &page->groups[page->group_count];
        *group = (weir_group){.first_byte = (uint16_t)fields.at};
        weir_group_fields(&fields, group, page->links + links, WEIR_PAGE_LINKS - links, page->sections + sections,
                          WEIR_PAGE_SECTIONS - sections);
        uint32_t bytes = weir_group_bytes(group->layout, group->vertices, group->triangles);
        if (fields.failed || !group_is_valid(group, page->links + links, page->sections + sections) ||
            bytes > WEIR_GEOMETRY_BYTES - *used)
            return WEIR_FAIL(error, WEIR_DAMAGED, "a group's description is unsound");
        group->first_link = (uint8_t)links;
        group->first_section = (uint8_t)sections;
        group->first_word = (uint16_t)(*used / 4);
        group->first_index = (uint16_t)(*used / 2 + group->vertices * weir_vertex_words(group->layout) * 2);
        WEIR_TRY(decode_arrays(&fields, group, page->sections + sections, scratch, device, error));
        group->bytes = (uint16_t)(fields.at - group->first_byte);
        links += group->link_count;
        sections += group->section_count;
        *used += bytes;
    }
    return WEIR_OK;
}
