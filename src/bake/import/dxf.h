/* The DXF importer's state. dxf_parse.c reads the drawing into it, and dxf.c makes nodes and meshes of that. */
#ifndef WEIR_BAKE_IMPORT_DXF_H
#define WEIR_BAKE_IMPORT_DXF_H

#include "bake/import/importer.h"

/* A colour is opaque sRGB, or one of these, which an entity in a block takes from the block's insertion. */
enum { DXF_BY_BLOCK, DXF_BY_INSERTS_LAYER };
#define DXF_NO_COLOR UINT32_MAX

typedef struct dxf_triangle {
    uint32_t corners[3];
    uint32_t color;
    bool continues; /* it is of the same polygon as the last */
} dxf_triangle;

/* A grid of copies of a block. */
typedef struct dxf_insert {
    uint64_t block;           /* its key in `part_numbers` */
    weir_transform placement; /* of the grid */
    vec3 scale;
    uint32_t columns, rows;
    double spacing[2];
    uint32_t color, layer_color;
} dxf_insert;

/* A block, or what the drawing itself has on one layer. */
typedef struct dxf_part {
    const char *name;
    bool is_block;
    bool inherits; /* some triangle takes its colour from the insertion */
    vec3 base;     /* the point of a block that an insertion places */
    WEIR_ARRAY(vec3) vertices;
    WEIR_ARRAY(dxf_triangle) triangles;
    WEIR_ARRAY(dxf_insert) inserts;
} dxf_part;

typedef struct dxf_drawing {
    weir_scene *scene;
    WEIR_ARRAY(dxf_part) parts;
    weir_map part_numbers; /* by a hash of the name */
    uint32_t unit;         /* the header's $INSUNITS, or 0 */
    bool drops_lines, has_solids;
    char dropped[256]; /* the other types of entity that are not read, each after a comma and a space */
} dxf_drawing;

/* The caller frees the arrays and the map, whatever the outcome. */
weir_status weir_dxf_parse(dxf_drawing *drawing, weir_mapping file, weir_error *error);

#endif
