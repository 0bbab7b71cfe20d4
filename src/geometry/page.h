/* A geometry page holds one group of a mesh's hierarchy, or the roots of several meshes.
 *
 * A group's triangles lie in sections. A section with a link is a part of the simplified form of the linked group,
 * and is drawn in that group's place until every group with such a part is open and the linked group opens too. */
#ifndef WEIR_GEOMETRY_PAGE_H
#define WEIR_GEOMETRY_PAGE_H

#include "base/fields.h"
#include "base/float4.h"
#include "base/heap.h"

enum {
    WEIR_GEOMETRY_BYTES = 32768,     /* of vertices and indices, on the device */
    WEIR_GEOMETRY_RAW_BYTES = 49152, /* the most that a page takes encoded */
    WEIR_PAGE_GROUPS = 32,
    WEIR_PAGE_LINKS = 48,
    WEIR_PAGE_SECTIONS = 96,
    WEIR_ROOT_GROUPS = 4, /* the most that one root has */
    WEIR_NO_LINK = 255,
    WEIR_LATTICE_BITS = 26
};

/* A vertex is two words with the low 16 bits of x, y and z and 16 bits of tangent, and then the words of these, in
 * this order. */
enum {
    WEIR_VERTEX_WIDE = 1,   /* 10 more bits of x, y and z */
    WEIR_VERTEX_NORMAL = 2, /* octahedral, in 16 bits each from 0 to WEIR_NORMAL_STEPS; or WEIR_NO_NORMAL */
    WEIR_VERTEX_COLOR = 4,  /* sRGB and alpha */
    WEIR_VERTEX_GLOW = 8,   /* sRGB, times the material's emissive colour */
    WEIR_VERTEX_UV0 = 16,   /* two floats */
    WEIR_VERTEX_UV1 = 32,
    WEIR_VERTEX_LAYOUTS = 64,
    WEIR_NORMAL_STEPS = 2046,
    WEIR_TANGENT_STEPS = 1024
};
#define WEIR_NO_NORMAL UINT32_MAX
#define WEIR_TANGENT_FLIPPED 0x8000u

/* A vector with no direction is WEIR_NO_NORMAL, which unpacks to zero. */
uint32_t weir_normal_pack(vec3 normal);
vec3 weir_normal_unpack(uint32_t packed);

/* A vertex stores its tangent as a turn about its packed normal, from 1 to WEIR_TANGENT_STEPS, with
 * WEIR_TANGENT_FLIPPED where glTF's w is negative; or 0 for none. */
uint32_t weir_tangent_pack(uint32_t normal, vec3 tangent, bool flipped);
/* As in glTF. `packed` is not 0. */
void weir_tangent_unpack(uint32_t normal, uint32_t packed, float tangent[4]);
/* The packed tangent that lies nearest to this one, about another normal. */
uint32_t weir_tangent_repack(uint32_t tangent, uint32_t old_normal, uint32_t new_normal);

/* Each bit of the layout adds a word, and those of the UV sets add two. */
static inline uint32_t weir_vertex_words(uint32_t layout) {
    const uint64_t bits_in_nibble = 0x4332322132212110;
    return 2 + (uint32_t)(bits_in_nibble >> 4 * (layout & 15) & 15) + 2 * ((layout >> 4 & 1) + (layout >> 5 & 1));
}

/* On the device. Triangles are padded to an even count, so that the next group starts on a word. */
static inline uint32_t weir_group_bytes(uint32_t layout, uint32_t vertices, uint32_t triangles) {
    return vertices * weir_vertex_words(layout) * 4 + (triangles + 1) / 2 * 12;
}

/* What a link leads to is one word: a number, a kind above that, and a flag. */
typedef enum weir_target_type {
    WEIR_TARGET_PAGE,         /* among the mesh's own */
    WEIR_TARGET_EARLIER_PAGE, /* so many before the page that holds the link */
    WEIR_TARGET_ROOT_GROUP,   /* of the mesh's root, counted from its finest */
    WEIR_TARGET_PORTS         /* a list of them, among a join's own */
} weir_target_type;

enum {
    WEIR_TARGET_NUMBER_BITS = 27,
    /* Vertex colours stand for materials in the target's simplified form, or in that of something finer. */
    WEIR_TARGET_RECOLORED = 4 << WEIR_TARGET_NUMBER_BITS
};

static inline uint32_t weir_target(weir_target_type kind, uint32_t number) {
    return (uint32_t)kind << WEIR_TARGET_NUMBER_BITS | number;
}

static inline weir_target_type weir_target_kind(uint32_t target) {
    return (weir_target_type)(target >> WEIR_TARGET_NUMBER_BITS & 3);
}

static inline uint32_t weir_target_number(uint32_t target) {
    return target & ((1u << WEIR_TARGET_NUMBER_BITS) - 1);
}

/* The target of a link in the group `from`, without its flag and never as an earlier page. One that counts back
 * from no page, or too far, becomes a page that no mesh has. */
static inline uint32_t weir_target_resolve(uint32_t target, uint32_t from) {
    uint32_t number = weir_target_number(target);
    if (weir_target_kind(target) != WEIR_TARGET_EARLIER_PAGE)
        return weir_target(weir_target_kind(target), number);
    return weir_target_kind(from) == WEIR_TARGET_PAGE && number <= from ? from - number
                                                                        : weir_target_number(UINT32_MAX);
}

/* An edge of the hierarchy, from a group to a finer one. Lengths are in steps of the mesh's lattice. */
typedef struct weir_link {
    uint32_t target;
    float sphere[4]; /* holds the linked group and the spheres of its links */
    float error;     /* of its simplified form; no less than that of its links */
    uint8_t parents; /* how many groups link to it */
} weir_link;

/* Consecutive triangles of a group that share a material and a link. */
typedef struct weir_section {
    uint16_t material; /* among the mesh's own */
    uint16_t triangles;
    uint8_t link; /* among the group's own, or WEIR_NO_LINK */
} weir_section;

/* How a group's record holds its vertices and indices. */
typedef enum weir_group_coding {
    WEIR_GROUP_PLAIN,     /* by meshoptimizer's codecs, as the device takes them */
    WEIR_GROUP_WHOLE_UVS, /* likewise, but with UVs as whole numbers, which compress better */
    WEIR_GROUP_COMPACT,   /* see compact_group.h */
    WEIR_GROUP_CODINGS
} weir_group_coding;

/* Neighbouring triangles of one level of detail, which were simplified together. */
typedef struct weir_group {
    uint32_t base[3]; /* added to the stored positions */
    uint16_t vertices, triangles;
    uint8_t layout, link_count, section_count;
    uint8_t coding; /* a weir_group_coding, stored above the layout */
    /* Not stored: */
    uint8_t first_link, first_section;
    uint16_t first_word, first_index; /* in the slot */
    uint16_t first_byte, bytes;       /* of its record, in the page */
} weir_group;

/* What the host keeps of a resident page. */
typedef struct weir_geometry_page {
    uint32_t group_count;
    weir_group groups[WEIR_PAGE_GROUPS];
    weir_link links[WEIR_PAGE_LINKS];
    weir_section sections[WEIR_PAGE_SECTIONS];
} weir_geometry_page;

/* The start of a group's record. Reading fails unless there is room for its links and sections. */
void weir_group_fields(weir_fields *fields, weir_group *group, weir_link *links, size_t link_room,
                       weir_section *sections, size_t section_room);

/* Checks a page and expands it into WEIR_GEOMETRY_BYTES at `device`, of which `*used` are filled. Only a compact
 * group uses the scratch. */
weir_status weir_geometry_decode(const uint8_t *raw, size_t size, weir_scratch *scratch, weir_geometry_page *page,
                                 void *device, uint32_t *used, weir_error *error);

/* A vertex as a page holds it, with defaults for what its layout lacks. */
typedef struct weir_packed_vertex {
    uint32_t position[3];
    uint32_t normal, tangent, color, glow;
    float uv[2][2];
} weir_packed_vertex;

typedef struct weir_page_vertex {
    uint32_t position[3]; /* in steps of the mesh's lattice */
    float normal[3];      /* a unit vector, or zero for flat shading */
    float tangent[4];     /* as in glTF, or zero */
    uint32_t color, glow; /* sRGB and alpha, red in the low byte; white where the layout has none */
    float uv[2][2];
} weir_page_vertex;

/* `device` is what weir_geometry_decode filled, and `index` is below the group's count of vertices. */
weir_packed_vertex weir_geometry_packed_vertex(const void *device, const weir_group *group, uint32_t index);
weir_page_vertex weir_geometry_vertex(const void *device, const weir_group *group, uint32_t index);

/* A vertex's position, in steps from its group's base. */
static inline int4 weir_geometry_offset(const void *device, const weir_group *group, uint32_t index) {
    const uint32_t *words = (const uint32_t *)device + group->first_word + index * weir_vertex_words(group->layout);
    int4 offset = (int4){(int32_t)words[0], (int32_t)(words[0] >> 16), (int32_t)words[1]} & 0xffff;
    if (group->layout & WEIR_VERTEX_WIDE)
        offset |= ((int4){(int32_t)words[2], (int32_t)(words[2] >> 10), (int32_t)(words[2] >> 20)} & 1023) << 16;
    return offset;
}

/* Writes a vertex, with its position counted from its group's base, as weir_vertex_load in weir_geometry.glsl reads
 * it. Returns where the next goes. */
static inline uint32_t *weir_vertex_store(const weir_packed_vertex *vertex, uint32_t layout, uint32_t *words) {
    uint32_t x = vertex->position[0], y = vertex->position[1], z = vertex->position[2];
    *words++ = (x & 0xffff) | y << 16;
    *words++ = (z & 0xffff) | (layout & WEIR_VERTEX_NORMAL ? vertex->tangent << 16 : 0);
    if (layout & WEIR_VERTEX_WIDE)
        *words++ = (x >> 16) | (y >> 16) << 10 | (z >> 16) << 20;
    if (layout & WEIR_VERTEX_NORMAL)
        *words++ = vertex->normal;
    if (layout & WEIR_VERTEX_COLOR)
        *words++ = vertex->color;
    if (layout & WEIR_VERTEX_GLOW)
        *words++ = vertex->glow;
    for (int set = 0; set < 2; set++) {
        if (layout & WEIR_VERTEX_UV0 << set) {
            memcpy(words, vertex->uv[set], sizeof vertex->uv[set]);
            words += 2;
        }
    }
    return words;
}

/* Where corner c of triangle t is numbered 4t + c, these look up its neighbours in a table of two-bit entries. */
static inline uint32_t corner_after(uint32_t corner) {
    const uint32_t table = 1 | 2 << 2 | 0 << 4;
    return (corner & ~3u) | (table >> 2 * (corner & 3) & 3);
}

static inline uint32_t corner_before(uint32_t corner) {
    const uint32_t table = 2 | 0 << 2 | 1 << 4;
    return (corner & ~3u) | (table >> 2 * (corner & 3) & 3);
}

/* Three to a triangle, in the order of the group's sections. */
static inline const uint16_t *weir_geometry_indices(const void *device, const weir_group *group) {
    return (const uint16_t *)device + group->first_index;
}

#endif
