/* The baker's data model: the scene that the importers make of the inputs. Names, nodes and materials are read at
 * once; a mesh's vertices and an image's texels are read when their turn comes. */
#ifndef WEIR_BAKE_SCENE_H
#define WEIR_BAKE_SCENE_H

#include "base/file.h"
#include "base/map.h"
#include "geometry/page.h"
#include "pack/format.h"

#include <weir/bake.h>

/* All of a vertex but its position, packed as a pack stores it. */
typedef struct weir_attributes {
    uint32_t normal;   /* from weir_normal_pack, or WEIR_NO_NORMAL */
    uint32_t color;    /* sRGB and alpha */
    uint32_t glow;     /* emitted colour in sRGB; only a preview has it */
    uint32_t tangent;  /* packed as a normal is, with WEIR_TANGENT_FLIPPED if glTF's w is negative */
    float uv[2][2];    /* two sets, with V running down */
    uint32_t material; /* numbered within the mesh; a triangle takes the one that most of its corners have */
} weir_attributes;

#define WEIR_NO_ATTRIBUTES                                                                                         \
    ((weir_attributes){.normal = WEIR_NO_NORMAL, .tangent = WEIR_NO_NORMAL, .color = UINT32_MAX})

/* In place of a normal, a corner may have its face's smoothing group, added to this. Group 0 is flat. */
#define WEIR_SMOOTHING_OFF 0x80000000u

/* What becomes of a mesh's faces that have no normals; see cluster/normals.h. */
typedef enum weir_normal_source {
    WEIR_NORMALS_AS_GIVEN,  /* they stay flat */
    WEIR_NORMALS_COMPLETED, /* they get some, and the source has others, or smoothing groups */
    WEIR_NORMALS_DERIVED    /* they get some, and those follow from the positions alone */
} weir_normal_source;

/* The limit on a coordinate or an entry of a transform. A renderer takes both in floats. */
#define WEIR_MAX_COORDINATE 1e30

/* Indexed triangles, as an importer loads them. Positions and UVs need not be finite. */
typedef struct weir_source_mesh {
    vec3 *positions;
    weir_attributes *attributes;
    uint32_t *indices;
    size_t vertex_count, triangle_count;
} weir_source_mesh;

/* A mesh that has been counted, and can be loaded on demand. */
typedef struct weir_scene_mesh {
    const char *name;
    const char *extras; /* JSON, or NULL */
    const char *file;   /* the input that it came from, for messages */
    uint64_t triangles, vertices;
    bool has_seams; /* corners have attributes of their own, so loading may give each a vertex */
    weir_normal_source normals;
    double rounded_to;                       /* the step of its positions, if it comes from a pack */
    uint32_t first_material, material_count; /* in the scene's `mesh_materials` */
    /* Runs on any thread. Allocates from `scope`. */
    weir_status (*load)(const struct weir_scene_mesh *mesh, weir_scope *scope, weir_source_mesh *loaded,
                        weir_error *error);
    const struct weir_batch_calls *batches; /* NULL if it can only be loaded whole; see batches.h */
    uint64_t load_bytes;                    /* the most that `load` holds besides those vertices and triangles */
    const void *importer, *item;            /* for both: the state of the whole file, and of this mesh */
} weir_scene_mesh;

/* An encoded image: the file at `path`, or else `size` bytes in memory. */
typedef struct weir_image {
    const char *label; /* for messages */
    const char *path;
    const uint8_t *bytes;
    size_t size;
    weir_mapping mapped_in; /* the file that holds those bytes, if it is mapped */
    bool standalone; /* an input by itself and not a model's map, so its orientation and colour profile apply */
} weir_image;

typedef struct weir_scene_texture {
    weir_texture_info info; /* without its format */
    weir_image image;
    bool inverted;              /* of a source of convert_maps.h: it holds gloss, and not roughness */
    uint32_t backdrop;          /* likewise: the opaque colour that shows through it, or 0 */
    struct weir_recipe *recipe; /* set by weir_scene_add_texture */
    uint32_t input;             /* likewise: the one that it came from */
    /* If it is coded together with other maps: their numbers + 1, largest first, and its place among them. */
    uint32_t joint_maps[WEIR_JOINT_MAPS], joint_map;
} weir_scene_texture;

/* An importer's state, which must last until the meshes have been loaded. */
typedef struct weir_scene_importer {
    void (*release)(void *state);
    void *state;
} weir_scene_importer;

/* A process may hold only so many mappings, and each takes a page at least, so a file this small is copied. */
enum { WEIR_MAX_COPIED_BYTES = 4096 };

/* Lets the system drop what has been read of a file from weir_scene_map_file. */
static inline void weir_input_release(weir_mapping file) {
    if (file.size > WEIR_MAX_COPIED_BYTES)
        weir_mapping_release(file);
}

/* The files and folders that the import has opened. import/files.c fills it. */
typedef struct weir_scene_files {
    WEIR_ARRAY(weir_mapping) contents;
    weir_map by_path;                 /* into `contents`, by a hash of the input's number and the resolved path */
    WEIR_ARRAY(const char *) names;   /* of the entries of the folders that were listed */
    weir_map by_name;                 /* into `names`, by a hash of the folder and the name in lower case */
    struct weir_image_search *search; /* NULL until an image is not where its model says */
    uint32_t held_open;               /* how many of them importers keep a descriptor for */
    /* A scratch file of what the import has decoded or converted; see weir_stash_append. */
    weir_file stash;
    uint64_t stash_start, stash_size; /* the first is where the latest item begins */
} weir_scene_files;

typedef struct weir_scene {
    const weir_bake_desc *desc;
    weir_scope memory;
    WEIR_ARRAY(weir_node) nodes; /* depth first: the root, and under it one asset's node for each input */
    WEIR_ARRAY(weir_scene_mesh) meshes;
    WEIR_ARRAY(uint32_t) mesh_materials; /* each mesh's list of indices into `materials` */
    WEIR_ARRAY(weir_material) materials; /* a map names texture n as n + 1 */
    WEIR_ARRAY(weir_scene_texture) textures;
    uint32_t up_axis; /* 0, 1 or 2 for X, Y or Z */
    bool image;       /* the only input is an image */
    weir_image_set image_set;

    /* The rest serves the importers. */
    weir_scene_files files;
    WEIR_ARRAY(weir_scene_importer) importers;
    weir_map shared_textures;           /* texture numbers, by a hash of all that decides their texels */
    WEIR_ARRAY(uint32_t) material_uses; /* by material: its last place in `mesh_materials` + 1, or 0 */
    char *spare;                        /* what weir_scene_keep has left of its block */
    size_t spare_bytes;
    size_t input, asset;            /* the one being read, and its node */
    uint64_t elements_left;         /* to which that input may still expand; see weir_scene_charge */
    _Atomic uint32_t files_parsing; /* how many OBJ, PLY and STL files are being parsed at this moment */
    bool up_known;
    bool is_georeferenced; /* the model being read has sidecars that place it on a map */
} weir_scene;

/* Zeroed bytes, aligned for a pointer, that last as long as the scene. They share blocks, since an assembly has
 * several for each part. Running out of memory fails the scene's scope, and gives NULL or "". */
void *weir_scene_keep(weir_scene *scene, size_t size);
const char *weir_scene_keep_text(weir_scene *scene, const char *text);

/* No mesh or image can be loaded after this. */
void weir_scene_release_importers(weir_scene *scene);
void weir_scene_free(weir_scene *scene);

/* image_set.c. Once the scene has all its assets. */
weir_status weir_scene_arrange_images(weir_scene *scene, weir_error *error);

/* The counts that the scene's pack will have in its header. Triangles count once for each instance. */
weir_pack_info weir_scene_pack_info(const weir_scene *scene);

#endif
