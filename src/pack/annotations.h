/* Annotations: the records of a node that a reader may skip. Each is a kind, a size and that many bytes. */
#ifndef WEIR_PACK_ANNOTATIONS_H
#define WEIR_PACK_ANNOTATIONS_H

#include "pack/format.h"

/* The GeoKeys that Weir interprets, and their values (OGC 19-008r4). */
enum {
    WEIR_GEO_KEY_MODEL_TYPE = 1024,
    WEIR_GEO_KEY_RASTER_TYPE = 1025,
    WEIR_GEO_KEY_CITATION = 1026,
    WEIR_GEO_KEY_GEODETIC_CRS = 2048,
    WEIR_GEO_KEY_GEODETIC_CITATION = 2049,
    WEIR_GEO_KEY_PROJECTED_CRS = 3072,
    WEIR_GEO_KEY_PROJECTED_CITATION = 3073,
    WEIR_GEO_KEY_PROJECTED_UNIT = 3076,
    WEIR_GEO_KEY_VERTICAL_CRS = 4096
};
enum { WEIR_GEO_MODEL_PROJECTED = 1, WEIR_GEO_MODEL_GEOGRAPHIC = 2, WEIR_GEO_USER_DEFINED = 32767 };
enum { WEIR_GEO_PIXEL_IS_AREA = 1, WEIR_GEO_PIXEL_IS_POINT = 2 };

/* A tie point is a texel's X, Y and Z, and then the map's. */
enum { WEIR_TIE_POINT_NUMBERS = 6 };

/* The kinds that are TIFF tags, with the size of each of their values: 1 for text, 2, or 8 for doubles. The first
 * few are credit, and the others say where and when. */
typedef struct weir_tiff_annotation {
    uint32_t kind, value_bytes;
} weir_tiff_annotation;

enum { WEIR_CREDIT_ANNOTATIONS = 2, WEIR_TIFF_ANNOTATIONS = 10 };
static const weir_tiff_annotation weir_tiff_annotations[WEIR_TIFF_ANNOTATIONS] = {
    {WEIR_ANNOTATION_AUTHOR, 1},      {WEIR_ANNOTATION_COPYRIGHT, 1},      {WEIR_ANNOTATION_PIXEL_SCALE, 8},
    {WEIR_ANNOTATION_TIE_POINTS, 8},  {WEIR_ANNOTATION_TRANSFORMATION, 8}, {WEIR_ANNOTATION_GEO_KEYS, 2},
    {WEIR_ANNOTATION_GEO_DOUBLES, 8}, {WEIR_ANNOTATION_GEO_TEXT, 1},       {WEIR_ANNOTATION_RPC, 8},
    {WEIR_ANNOTATION_DATE, 1}};

typedef struct weir_annotation {
    uint32_t kind, size;
    const uint8_t *bytes;
} weir_annotation;

/* Reads the next one, which then points into the cursor's bytes, or writes it. False at the end, or on failure. */
bool weir_annotation_fields(weir_fields *fields, weir_annotation *annotation);

static inline weir_annotations weir_node_annotations(const weir_node *node) {
    return (weir_annotations){node->annotations, node->annotation_bytes};
}

/* Whether the records fill their bytes exactly, in ascending order of kind. */
bool weir_annotations_are_valid(weir_annotations annotations);

/* Points the node at a copy of its annotations, or fails the scope. */
void weir_node_copy_annotations(weir_node *node, weir_scope *scope);

/* Whether they say anything of a map. */
bool weir_annotations_have_georeference(weir_annotations annotations);

/* The value of a GeoKey that is one whole number, or 0. */
uint16_t weir_annotations_geo_number(weir_annotations annotations, uint16_t id);

/* GeoTIFF's raster coordinates of the image's top left corner, on both axes: 0, or -0.5 if texels are points. */
double weir_annotations_raster_corner(weir_annotations annotations);

/* It points into the annotations. A record that does not have its kind's form counts as absent. */
weir_metadata weir_metadata_read(weir_annotations annotations);

#endif
