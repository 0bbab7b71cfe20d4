/* Materials as the formats older than glTF describe them, with a separate image for each property, and their
 * conversion to a pack's. */
#ifndef WEIR_BAKE_LEGACY_MATERIAL_H
#define WEIR_BAKE_LEGACY_MATERIAL_H

#include "bake/import/importer.h"

typedef enum weir_legacy_map_kind {
    WEIR_LEGACY_COLOR,
    WEIR_LEGACY_MASK,
    WEIR_LEGACY_ROUGH,
    WEIR_LEGACY_METAL,
    WEIR_LEGACY_NORMAL, /* or a height map, which exporters list under the same word */
    WEIR_LEGACY_OCCLUSION,
    WEIR_LEGACY_EMISSIVE,
    WEIR_LEGACY_MAP_COUNT
} weir_legacy_map_kind;

typedef struct weir_legacy_map {
    weir_scene_texture texture;  /* absent while its image has no label */
    weir_material_map placement; /* its UV set and transform */
    const char *subfolder;       /* optional: of the model's, in which its file is looked for first */
    bool is_missing;
} weir_legacy_map;

typedef struct weir_legacy_material {
    weir_material material; /* the factors */
    weir_legacy_map maps[WEIR_LEGACY_MAP_COUNT];
    bool is_solid;     /* its colour map cuts nothing out */
    uint32_t backdrop; /* of a solid: the opaque colour that shows through that map, or 0 to ignore its alpha */
} weir_legacy_material;

/* Light grey, matt and two-sided. */
weir_legacy_material weir_legacy_material_default(void);

/* The roughness whose highlight is as wide as that of a Phong exponent. */
float weir_roughness_of_exponent(double exponent);

/* Gives the map a file that the model names. If that is missing, the map stays absent; see image_search.h. */
weir_status weir_legacy_map_open(weir_scene *scene, const char *model, const char *name, weir_legacy_map *map,
                                 weir_error *error);

/* Adds it as the scene's last material. */
weir_status weir_legacy_material_add(weir_scene *scene, const weir_legacy_material *legacy, weir_error *error);

/* Adjusts one model's materials, those from `first` on, once all are added. A grey factor beside real colours
 * becomes white. A model with colour maps or vertex colours and no other maps is taken for a scan, whose light is
 * in those colours already, and becomes unlit. */
void weir_legacy_materials_finish(weir_scene *scene, size_t first, bool vertex_colors, bool may_be_scan);

/* Beside a texture, exporters write that texture's colours or a stock grey on the vertices. Either would darken it.
 */
static inline bool weir_material_hides_colors(const weir_material *material) {
    return material->maps[WEIR_MAP_BASE_COLOR].texture;
}

/* For a model that has vertex colours: logs if any of its materials hides them. */
void weir_legacy_materials_note_colors(const weir_scene *scene, const char *model, size_t first);

#endif
