/* The 3MF importer's state. threemf_model.c parses a model part's objects, threemf_properties.c its colours and
 * textures, and threemf.c makes nodes of the build. They follow the 3MF Consortium's core specification, and its
 * materials and production extensions. */
#ifndef WEIR_BAKE_IMPORT_THREEMF_H
#define WEIR_BAKE_IMPORT_THREEMF_H

#include "bake/import/opc.h"
#include "bake/import/spool.h"

/* What a corner of a triangle can name. */
typedef struct threemf_property {
    uint32_t material; /* in `materials` */
    uint32_t color;
    float uv[2];
} threemf_property;

/* The first two materials: of what has no property, and of what has only a colour. */
enum { THREEMF_PLAIN, THREEMF_WHITE };

/* A base material or a texture. It joins the scene when a mesh of the build uses it. */
typedef struct threemf_material {
    const char *name;
    uint32_t color;    /* sRGB and alpha */
    const char *image; /* the name of its part, or NULL */
    weir_wrap wrap[2];
    uint32_t backdrop; /* the colour of the layer below the image, or 0 */
    uint32_t in_scene; /* its number + 1, or 0 */
    uint32_t last_use; /* its last place in `uses` + 1, or 0 */
} threemf_material;

typedef struct threemf_range {
    uint32_t first, count;
} threemf_range;

/* An item of the build, or a component of an object. */
typedef struct threemf_reference {
    uint32_t part, id;
    weir_transform transform;
    bool is_helper; /* by a slicer's settings */
} threemf_reference;

typedef struct threemf_object {
    const char *name;
    bool is_helper;                /* a slicer's modifier, blocker or negative part, and no surface of the model */
    double unit;                   /* of its part, in millimetres */
    const weir_spooled_mesh *mesh; /* NULL if it has none */
    threemf_range materials;       /* the mesh's, in `uses` */
    threemf_range components;      /* in `references` */
    uint32_t in_scene;             /* the mesh's number + 1, or 0 */
} threemf_object;

/* Triangles of an object of the root part that PrusaSlicer's settings mark as a helper. */
typedef struct threemf_volume {
    uint32_t id, first, last;
} threemf_volume;

typedef enum threemf_loss {
    THREEMF_HELPERS,
    THREEMF_PAINT,
    THREEMF_BEAMS,
    THREEMF_SLICES,
    THREEMF_VOLUMES,
    THREEMF_DISPLACEMENT,
    THREEMF_LAYERS,
    THREEMF_FINISHES,
    THREEMF_UNKNOWN_PROPERTIES,
    THREEMF_METADATA,
    THREEMF_SETTINGS,
    THREEMF_UNBUILT,
    THREEMF_LOSSES
} threemf_loss;

typedef struct threemf_importer {
    weir_scene *scene;
    weir_heap *heap;
    const char *path;
    weir_opc package;
    weir_spool *spool;
    uint32_t root; /* the number of that part */
    double unit;   /* of the root part, in millimetres */
    weir_map parsed_parts;
    weir_map object_numbers, group_numbers; /* by threemf_key */
    weir_map first_volumes;                 /* by an object's id */
    weir_map helper_components;             /* has threemf_key of an object's id and its component's */
    weir_map decals;                        /* into `materials`, by a texture's number there and its backdrop */
    WEIR_ARRAY(threemf_object) objects;
    WEIR_ARRAY(threemf_reference) references, items;
    WEIR_ARRAY(threemf_range) groups; /* in `properties` */
    WEIR_ARRAY(threemf_property) properties;
    WEIR_ARRAY(threemf_material) materials;
    WEIR_ARRAY(uint32_t) uses; /* each mesh's list of `materials` */
    WEIR_ARRAY(threemf_volume) volumes;
    weir_spool_corners corners; /* what the properties so far need */
    bool dropped[THREEMF_LOSSES];

    /* Of the group of properties being parsed: */
    uint32_t texture;          /* its material */
    uint32_t base;             /* the id of the base materials that it mixes */
    WEIR_ARRAY(uint32_t) list; /* their indices, or the ids of its layers */
} threemf_importer;

/* A resource's id holds only within its part. */
static inline uint64_t threemf_key(uint32_t part, uint32_t id) {
    return (uint64_t)part << 32 | id;
}

/* These take the next value of an attribute's list. At its end they give false, or WEIR_NONE. */
bool weir_threemf_number(const char **at, double *value);
uint32_t weir_threemf_index(const char **at);

static inline uint32_t threemf_index_of(const char **attributes, const char *name) {
    const char *value = weir_xml_attribute(attributes, name);
    return weir_threemf_index(&value);
}

/* NULL if there is none. */
const threemf_property *weir_threemf_property(const threemf_importer *importer, uint32_t part, uint32_t id,
                                              uint32_t index);
/* Takes an element of a part's resources, and ignores one that is not about properties. */
weir_status weir_threemf_take_property(threemf_importer *importer, uint32_t part, const char *name,
                                       const char **attributes, weir_error *error);
/* Does nothing if the part has been parsed. */
weir_status weir_threemf_parse_model(threemf_importer *importer, uint32_t part, weir_error *error);

#endif
