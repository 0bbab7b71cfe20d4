/* The PLY importer's state: ply_header.c fills it, and ply.c reads the records that it describes. */
#ifndef WEIR_BAKE_PLY_H
#define WEIR_BAKE_PLY_H

#include "bake/import/chunks.h"
#include "bake/import/polygons.h"

typedef enum ply_type {
    PLY_I8,
    PLY_U8,
    PLY_I16,
    PLY_U16,
    PLY_I32,
    PLY_U32,
    PLY_F32,
    PLY_F64,
    PLY_NO_TYPE
} ply_type;

/* What a property means. Roles under PLY_VALUES are indices into a record's values, and the last two are lists. */
typedef enum ply_role {
    PLY_X,
    PLY_Y,
    PLY_Z,
    PLY_NX,
    PLY_NY,
    PLY_NZ,
    PLY_RED,
    PLY_GREEN,
    PLY_BLUE,
    PLY_ALPHA,
    PLY_U,
    PLY_V,
    PLY_TEXTURE,
    PLY_UNUSED,
    PLY_VALUES,
    PLY_CORNERS = PLY_VALUES,
    PLY_CORNER_UVS
} ply_role;

typedef struct ply_property {
    uint8_t type;       /* a ply_type */
    uint8_t count_type; /* that of a list's length; PLY_NO_TYPE for a single value */
    uint8_t role;       /* a ply_role */
    char name[29];      /* its start, for messages */
} ply_property;

/* PLY's word for a kind of record, such as vertices or faces. */
typedef struct ply_element {
    char name[32]; /* its start, for messages */
    uint64_t count;
    ply_property *properties;
    size_t property_count;
    uint32_t roles;            /* a bit for each that it has */
    double white;              /* the largest value of its colours; 0 if their type does not say */
    const ply_property *alpha; /* NULL if it has none */
} ply_element;

enum { PLY_MAX_ELEMENTS = 32, PLY_MAX_PROPERTIES = 1024 };

typedef struct ply_alphas {
    double least, most;
} ply_alphas;

typedef struct ply_importer {
    weir_chunked_file file;
    bool big_endian;
    bool has_strips; /* the lists of `faces` are triangle strips, with a negative number between them */
    ply_element elements[PLY_MAX_ELEMENTS];
    ply_element *vertices, *faces; /* two of those */
    ply_property properties[PLY_MAX_PROPERTIES];
    size_t element_count, property_count, texture_count;
    uint64_t polygons, triangles;
    weir_vertex_sample sample;
    const ply_element *colored; /* whose colours are used; NULL for none */
    ply_alphas alphas;          /* of that */
    double opaque;              /* the alpha that means so; 0 if alpha is not used */
} ply_importer;

/* Adds a material for each texture that the header names, and leaves the file at the first record. */
weir_status weir_ply_read_header(ply_importer *ply, weir_error *error);

/* Whether it has all of `count` consecutive roles, such as X, Y and Z. */
static inline bool ply_has(const ply_element *element, int role, int count) {
    uint32_t wanted = ((1u << count) - 1) << role;
    return (element->roles & wanted) == wanted;
}

#endif
