/* What the program weir-assimp, in src/bake/assimp, writes for assimp.c to read. Each record is its kind in 32
 * bits and then its struct, in the machine's own layout. An image or a material comes before its first use. */
#ifndef WEIR_BAKE_IMPORT_ASSIMP_RECORDS_H
#define WEIR_BAKE_IMPORT_ASSIMP_RECORDS_H

#include "bake/import/legacy_material.h"

/* The first word of the output. It changes with anything here, or in weir_attributes. */
enum { ASSIMP_PROTOCOL = 0x57410003 };

typedef enum assimp_record_kind {
    ASSIMP_FAILURE, /* weir_error; the last */
    ASSIMP_NOTICE,  /* assimp_text */
    ASSIMP_IMAGE,
    ASSIMP_MATERIAL,
    ASSIMP_MESH,
    ASSIMP_NODE,     /* its children follow, and then ASSIMP_NODE_END */
    ASSIMP_NODE_END, /* no struct */
    ASSIMP_SUMMARY   /* the last */
} assimp_record_kind;

typedef struct assimp_text {
    char text[1024];
} assimp_text;

/* The bytes of an image file follow. */
typedef struct assimp_image {
    assimp_text name;
    uint64_t size;
} assimp_image;

typedef struct assimp_map {
    assimp_text file; /* empty if the material lacks this map */
    uint32_t image;   /* the number of its ASSIMP_IMAGE, or WEIR_NONE if it is a file of its own */
    uint32_t uv_set;
    uint32_t wrap[2];
} assimp_map;

typedef struct assimp_material {
    assimp_text name;
    float base_color[4], emissive[3], metallic;
    float roughness, shininess; /* negative if it has none; the second is a Phong exponent */
    uint32_t has_gloss_map;     /* the map of roughness holds its inverse */
    uint32_t is_one_sided;
    assimp_map maps[WEIR_LEGACY_MAP_COUNT];
} assimp_material;

/* There follow the number of each of its materials in 32 bits, its vertices, and its triangles. */
typedef struct assimp_mesh {
    assimp_text name;
    uint64_t vertices, triangles;
    uint32_t materials;
    uint32_t parts; /* weir_record_part */
} assimp_mesh;

typedef struct assimp_vertex {
    vec3 position;
    weir_attributes attributes;
} assimp_vertex;

typedef struct assimp_triangle {
    uint32_t corners[3];
    uint32_t continues; /* it is of the same polygon as the last */
} assimp_triangle;

typedef struct assimp_node {
    assimp_text name;
    weir_transform transform;
    uint32_t mesh; /* the number of its ASSIMP_MESH, or WEIR_NONE */
    uint32_t animated;
} assimp_node;

typedef struct assimp_summary {
    double metres_per_unit; /* as an FBX states it, or 0 */
    uint32_t up_axis;
    uint32_t has_colors;    /* some vertex is not white */
    uint32_t has_gradients; /* the corners of some face differ in colour */
    uint32_t is_drawn;      /* in a program that is not used for scans */
} assimp_summary;

#endif
