/* Finds an input's credit and georeferencing, and keeps them as annotations of its asset's node. Its files are:
 *   metadata.c   editing the annotations, and the order in which their sources count
 *   tiff_tags.c  the tags of a TIFF or of Exif data
 *   credit.c     where the other formats state a copyright and an author
 *   sidecars.c   world files, GDAL's .aux.xml, .prj, and models' offsets */
#ifndef WEIR_BAKE_IMPORT_METADATA_H
#define WEIR_BAKE_IMPORT_METADATA_H

#include "bake/core/scene.h"
#include "pack/annotations.h"

/* A longer record is dropped with a notice, since every reader of the pack loads the catalog. */
enum { WEIR_MAX_ANNOTATION_BYTES = 1 << 20 };

typedef struct metadata_importer {
    weir_scene *scene;
    weir_node *asset;
    const char *path;
    uint32_t orientation; /* TIFF's number for it, or 0 */
} metadata_importer;

/* metadata.c */

/* After the input's importer, which has set what it came across. */
weir_status weir_import_metadata(weir_scene *scene, size_t asset, const char *path, weir_error *error);

/* These fail the scene's scope when out of memory. The first replaces a record, and with no bytes removes it. */
void weir_metadata_set(const metadata_importer *importer, uint32_t kind, const void *bytes, size_t size);
/* Takes `text` up to `length` bytes or a NUL, unless it is NULL or empty, or the asset has that record. */
void weir_metadata_add_text(const metadata_importer *importer, uint32_t kind, const char *text, size_t length);
/* For the asset being imported. Does nothing unless `metres` is positive. */
void weir_metadata_set_unit(weir_scene *scene, const char *path, double metres);
/* Replaces whatever placed the image; see weir_metadata. */
void weir_metadata_set_texel_to_map(const metadata_importer *importer, const double to_map[6]);

/* The text of the first element of that name in the start of an XML document, for g_free; or NULL. */
char *weir_xml_find_text(weir_mapping document, const char *element);

/* tiff_tags.c. Does nothing unless the bytes are a TIFF's. Exif data has no georeferencing. */
void weir_metadata_read_tiff(metadata_importer *importer, weir_mapping tiff, bool is_exif);

/* credit.c. Reads all that the file itself holds. */
void weir_metadata_read_file(metadata_importer *importer, weir_mapping file);

/* sidecars.c */

/* Before a model's importer, as they bear on its up axis. The scene's last node is its asset's. */
weir_status weir_import_model_sidecars(weir_scene *scene, const char *path, weir_error *error);
weir_status weir_metadata_read_image_sidecars(const metadata_importer *importer, weir_error *error);

#endif
