/* The glTF 2.0 importer's state, shared by its files:
 *   gltf.c           the container, and the order of the import
 *   gltf_features.c  the version, the extensions, and notices of what is dropped
 *   gltf_tables.c    parsing the JSON, and its long arrays an element at a time
 *   gltf_buffer.c    buffers and buffer views
 *   gltf_node.c      nodes, instances and skins
 *   gltf_json.c      typed access to the JSON, and URIs
 *   gltf_material.c  materials, textures and images
 *   gltf_accessor.c  arrays of numbers
 *   gltf_primitive.c a primitive's vertices and triangles
 *   gltf_mesh.c      meshes, whole or in batches */
#ifndef WEIR_BAKE_GLTF_H
#define WEIR_BAKE_GLTF_H

#include "bake/import/draco.h"
#include "bake/import/importer.h"
#include "base/map.h"

#include <jansson.h>

/* A buffer or a buffer view. A stride of 0 means that elements are tightly packed. */
typedef struct gltf_view {
    const uint8_t *bytes; /* NULL in a buffer that only stands in for compressed data */
    size_t size, stride;
} gltf_view;

/* A mapped file that holds buffers. */
typedef struct gltf_file {
    weir_mapping mapping;
    const char *path;
    bool is_stashed; /* it is the scene's stash from `offset` on, and the path is the model's */
    uint64_t offset;
    weir_file held; /* open only if it is to be read very often */
} gltf_file;

enum { GLTF_COUNT_BITS = 40 };

/* What reading needs of an accessor, in place of its JSON. */
typedef struct gltf_accessor {
    union {
        const uint8_t *bytes; /* NULL for zeros */
        json_t *json;         /* if it is irregular */
    };
    uint64_t count : GLTF_COUNT_BITS;
    uint64_t stride : 9;
    uint64_t width : 5;
    uint64_t type : 3; /* its componentType, less the lowest */
    uint64_t normalized : 1;
    uint64_t irregular : 1; /* sparse, with a decode matrix, or unsound, which matters only if it is used */
} gltf_accessor;

typedef struct gltf_material {
    bool added;
    uint32_t number;   /* in the scene */
    size_t uv_sets[2]; /* the file's sets that become the pack's two */
} gltf_material;

typedef struct gltf_image {
    weir_image image;
    const char *name;  /* for its textures */
    const char *title; /* names it within the model, for messages; NULL until it is opened */
} gltf_image;

/* How a node deforms its mesh. */
typedef struct gltf_pose {
    uint32_t key;                 /* equal for equal poses, and 0 for the mesh's own */
    const json_t *weights;        /* of the morph targets */
    const weir_transform *joints; /* each from the mesh to the scene; NULL without a skin */
    size_t joint_count;
    bool animated; /* some joint moves */
} gltf_pose;

/* The top-level arrays that grow with the number of parts. */
typedef enum gltf_table_kind {
    GLTF_ACCESSORS,
    GLTF_VIEWS,
    GLTF_MATERIALS,
    GLTF_MESHES,
    GLTF_NODES,
    GLTF_TABLES
} gltf_table_kind;

typedef struct gltf_table {
    size_t count;
    WEIR_ARRAY(size_t) starts; /* in the text: the offset after each of its brackets and commas */
    bool *parsed;              /* by element, while importing */
} gltf_table;

typedef struct gltf_payload {
    size_t start, end;
} gltf_payload;

typedef struct gltf_text {
    weir_mapping file;
    const char *bytes; /* of the JSON in it */
    size_t size;
    _Atomic size_t bytes_read;
    /* The base64 of each long data URI, which Jansson is not shown. It gets a star and the payload's number. */
    WEIR_ARRAY(gltf_payload) payloads;
} gltf_text;

typedef struct gltf_importer {
    weir_scene *scene;
    const char *path;
    gltf_text *text;
    gltf_table tables[GLTF_TABLES];
    gltf_accessor *accessors;
    WEIR_ARRAY(gltf_file) files;
    gltf_view *views; /* after the import, only if `needs_views` */
    bool needs_views; /* to load a mesh, for Draco data or an irregular accessor */
    json_t *weights;  /* an array that keeps the poses' */

    /* These last only until the file is imported, except `materials`. */
    weir_scope importing;
    json_t *root;     /* with its tables empty */
    gltf_view binary; /* a GLB's binary chunk */
    gltf_view *buffers;
    const char *meshopt; /* the name of the compression extension to decode */
    /* What has been added to the scene so far. */
    gltf_material *materials; /* with the default one last */
    gltf_image *images;
    weir_map meshes;   /* the scene's numbers, by pose and mesh */
    weir_map textures; /* the scene's numbers, by image, meaning and sampler */
    double node_scale; /* from the node being added to the scene, which a volume's thickness follows */
    weir_map losses;   /* hashes of what the log has listed as dropped */

    /* The key of a member that is not of the type that glTF requires. It fails the import at the end, so that
     * reading a number needs no check. */
    const char *mistyped;
} gltf_importer;

#define GLTF_1_ADVICE ", and Weir reads glTF 2; gltf-pipeline converts it"

/* Refuses a version or a required extension that Weir cannot read. */
weir_status weir_gltf_check_features(gltf_importer *gltf, weir_error *error);
/* `list` is "extensionsUsed" or "extensionsRequired". */
bool weir_gltf_lists_extension(const gltf_importer *gltf, const char *list, const char *name);

/* Logs "KINDNAME FATE", once for each file. Running out of memory fails the scene's scope. */
void weir_gltf_note_loss(gltf_importer *gltf, const char *kind, const char *name, const char *fate);
/* These log what a pack does not keep of an object. Exporters do not always declare their extensions. */
void weir_gltf_note_extensions(gltf_importer *gltf, const json_t *object);
void weir_gltf_note_attributes(gltf_importer *gltf, const json_t *attributes);
void weir_gltf_note_extras(gltf_importer *gltf, const json_t *object, const char *kind);
/* After the nodes have been added. */
void weir_gltf_note_unused(const gltf_importer *gltf);

/* Fills `tables` and `root`. */
weir_status weir_gltf_parse_root(gltf_importer *gltf, weir_error *error);
/* The number of the table's element that `reference` names. */
weir_status weir_gltf_index(const gltf_importer *gltf, gltf_table_kind kind, const json_t *reference, size_t *index,
                            weir_error *error);
/* These give an element, which the caller frees. The first requires an object. The second runs on any thread. */
weir_status weir_gltf_parse(gltf_importer *gltf, gltf_table_kind kind, size_t index, json_t **element,
                            weir_error *error);
weir_status weir_gltf_parse_again(const gltf_importer *gltf, gltf_table_kind kind, size_t index, json_t **element,
                                  weir_error *error);
size_t weir_gltf_text_bytes(const gltf_importer *gltf, gltf_table_kind kind, size_t index);

/* Offers every element to `read_plain`, on any thread, and then gives those that it declined to `read_other`, in
 * order. */
typedef bool (*gltf_plain_reader)(const gltf_importer *gltf, const json_t *element, size_t index);
typedef weir_status (*gltf_element_reader)(gltf_importer *gltf, json_t *element, size_t index, weir_error *error);
weir_status weir_gltf_read_table(gltf_importer *gltf, gltf_table_kind kind, gltf_plain_reader read_plain,
                                 gltf_element_reader read_other, weir_error *error);

/* Parses the elements that nothing has used. A comma too few among them would have renumbered the rest. */
weir_status weir_gltf_check_syntax(const gltf_importer *gltf, weir_error *error);
/* Its elements can then be counted, but not parsed. */
void weir_gltf_forget_table(gltf_importer *gltf, gltf_table_kind kind);

/* `object` may be NULL. These give the fallback, or leave `values` alone, for a member that is absent or null. */
const char *weir_gltf_string(const json_t *object, const char *key, const char *fallback);
json_t *weir_gltf_extension(const json_t *object, const char *name);
float weir_gltf_number(gltf_importer *gltf, const json_t *object, const char *key, float fallback);
bool weir_gltf_numbers(gltf_importer *gltf, const json_t *object, const char *key, double *values, size_t count);
void weir_gltf_floats(gltf_importer *gltf, const json_t *object, const char *key, float *values, size_t count);

/* The object's "name", and its "extras" as compact JSON or NULL, for as long as the scene lasts. Running out of
 * memory fails the scene's scope. */
const char *weir_gltf_name(const gltf_importer *gltf, const json_t *object);
const char *weir_gltf_extras(const gltf_importer *gltf, const json_t *object);

/* Too large for any use, yet small enough that sums and small multiples cannot overflow. */
#define GLTF_INVALID_SIZE ((size_t)1 << 48)
/* A whole number, or GLTF_INVALID_SIZE. The second gives 0 for a member that is absent. */
size_t weir_gltf_size_of(const json_t *value);
size_t weir_gltf_size(const json_t *object, const char *key);

/* The failure of a reference to that element of a top-level array. */
weir_status weir_gltf_lacks(const char *array, size_t index, weir_error *error);
/* The element of a top-level array other than a table that `reference` numbers. `index` is optional. */
weir_status weir_gltf_follow(const gltf_importer *gltf, const char *array, const json_t *reference,
                             json_t **element, size_t *index, weir_error *error);
/* An element of such an array, or NULL; and the length of that array. */
json_t *weir_gltf_element(const gltf_importer *gltf, const char *array, size_t index);
size_t weir_gltf_count(const gltf_importer *gltf, const char *array);

/* Gives the bytes of a data URI, or else the path of the file, or neither for an image that is missing. */
weir_status weir_gltf_open_uri(gltf_importer *gltf, const char *uri, bool is_image, gltf_view *bytes,
                               const char **path, weir_error *error);

/* Fills `buffers` and `views`, and decompresses the views that need it. */
weir_status weir_gltf_open_buffers(gltf_importer *gltf, weir_error *error);

/* Ends the stash's latest item, and lists it among the files. */
weir_status weir_gltf_end_stash(gltf_importer *gltf, gltf_view *bytes, weir_error *error);
/* The file that holds those bytes; zeros if they are not mapped. */
gltf_file weir_gltf_file_of(const gltf_importer *gltf, const void *bytes);

/* The buffer view that the object's "bufferView" numbers. */
weir_status weir_gltf_view_of(const gltf_importer *gltf, const json_t *object, gltf_view *view, weir_error *error);

/* These add to the scene on first use. A NULL material is the default one. */
weir_status weir_gltf_add_material(gltf_importer *gltf, const json_t *reference, const gltf_material **material,
                                   weir_error *error);
/* `pose` lasts as long as the scene, or is NULL for the mesh's own. */
weir_status weir_gltf_add_mesh(gltf_importer *gltf, const json_t *reference, const gltf_pose *pose,
                               uint32_t *number, weir_error *error);
weir_status weir_gltf_add_nodes(gltf_importer *gltf, weir_error *error);

/* `count` elements of `width` components each. */
typedef struct gltf_array {
    double *values;
    size_t count, width;
} gltf_array;

/* Which elements to read of an accessor. */
typedef struct gltf_selection {
    size_t count;
    size_t end;     /* the accessor must have at least this many */
    uint32_t *list; /* their indices, rising; NULL for consecutive ones */
    size_t first;   /* of the consecutive ones */
} gltf_selection;

/* Fills `accessors`, and checks that sparse indices ascend, on which reading relies. */
weir_status weir_gltf_open_accessors(gltf_importer *gltf, weir_error *error);
/* Checks an accessor's shape and bounds, and gives its count and width. */
weir_status weir_gltf_measure(const gltf_importer *gltf, const json_t *reference, gltf_array *array,
                              weir_error *error);
/* Converts the selected elements to doubles, allocated from `scope`. */
weir_status weir_gltf_read(const gltf_importer *gltf, const json_t *reference, gltf_selection selection,
                           weir_scope *scope, gltf_array *array, weir_error *error);
/* All of an accessor whose numbers are attribute `id` of a Draco mesh. */
weir_status weir_gltf_read_draco(const gltf_importer *gltf, const json_t *reference, const weir_draco *draco,
                                 size_t id, weir_scope *scope, gltf_array *array, weir_error *error);

#endif
