/* What a pack keeps about each asset's source: whom to credit, and where it lies on a map. weir_pack_list_assets
 * and weir_asset_get_metadata give it. */
#ifndef WEIR_METADATA_H
#define WEIR_METADATA_H

#include <weir/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The kinds of record that a pack may attach to an asset. Below 65536, a kind is a TIFF tag and has its values.
 * Numbers are little-endian, and a text ends with a NUL. */
typedef enum weir_annotation_kind {
    WEIR_ANNOTATION_DATE = 306,          /* text: a TIFF's DateTime, which for an orthophoto is when it was flown */
    WEIR_ANNOTATION_AUTHOR = 315,        /* text */
    WEIR_ANNOTATION_COPYRIGHT = 33432,   /* text */
    WEIR_ANNOTATION_PIXEL_SCALE = 33550, /* doubles: GeoTIFF's ModelPixelScaleTag */
    WEIR_ANNOTATION_TIE_POINTS = 33922,  /* doubles: ModelTiepointTag */
    WEIR_ANNOTATION_TRANSFORMATION = 34264, /* doubles: ModelTransformationTag */
    WEIR_ANNOTATION_GEO_KEYS = 34735,       /* 16-bit numbers: GeoKeyDirectoryTag */
    WEIR_ANNOTATION_GEO_DOUBLES = 34736,    /* doubles: GeoDoubleParamsTag */
    WEIR_ANNOTATION_GEO_TEXT = 34737,       /* text: GeoAsciiParamsTag */
    WEIR_ANNOTATION_RPC = 50844,            /* doubles: a satellite image's rational polynomial coefficients */
    WEIR_ANNOTATION_CRS_WKT = 65536,        /* text: a coordinate reference system in well-known text */
    WEIR_ANNOTATION_ORIGIN = 65537,         /* three doubles: see weir_metadata */
    WEIR_ANNOTATION_UNIT = 65538            /* a double: the metres in a unit of a model's coordinates */
} weir_annotation_kind;

/* An asset's records, as the pack stores them. */
typedef struct weir_annotations {
    const uint8_t *bytes;
    size_t size;
} weir_annotations;

/* The content of the record of that kind, with no alignment, and its size in bytes. NULL and 0 if there is none. */
WEIR_API const void *weir_annotations_find(weir_annotations annotations, uint32_t kind, size_t *size);

/* What is absent is "", zero or false. The texts are the source's; see weir_text_make_plain. */
typedef struct weir_metadata {
    const char *copyright, *author;
    /* The coordinate reference system (CRS) of the map, or of a model's coordinates. */
    uint32_t epsg;       /* its code in the EPSG registry; 0 for one that is defined by its parameters */
    char crs_name[128];  /* as the source cites it */
    const char *crs_wkt; /* only from a file beside the source */
    /* For a model that was moved near zero: map = origin + its coordinates. Only from a file beside it. */
    double origin[3];
    /* For an image: map = texel_to_map * (x, y, 1), in the CRS's units, with the easting or longitude first. X and
     * Y are in texels, rightwards and downwards from the image's top left corner, as in GDAL. */
    bool has_texel_to_map;
    double texel_to_map[2][3];
    uint32_t control_points;      /* how many tie points place an image that has no such matrix */
    double metres_per_unit;       /* of a model's coordinates or an image's map, if its format, file or CRS says */
    bool is_in_degrees;           /* the CRS has longitudes and latitudes */
    weir_annotations annotations; /* all of the above, and the rest of the GeoKeys */
} weir_metadata;

#ifdef __cplusplus
}
#endif
#endif
