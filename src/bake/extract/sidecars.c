/* Writes the georeferencing that an asset's own file cannot hold, in the files that GIS programs look for beside
 * it: a world file, GDAL's .aux.xml, a .prj, and Pix4D's file of an offset. */
#include "bake/extract/extract.h"

#include <glib.h>

bool weir_extract_needs_sidecar(const weir_node *asset, const extract_file *image, weir_sidecar sidecar) {
    weir_metadata metadata = weir_metadata_read(weir_node_annotations(asset));
    bool is_png = image && image->kind == WEIR_FILE_PNG;
    if (sidecar == WEIR_SIDECAR_WORLD_FILE)
        return is_png && metadata.has_texel_to_map;
    if (sidecar == WEIR_SIDECAR_PRJ)
        return !image && *metadata.crs_wkt;
    if (sidecar == WEIR_SIDECAR_OFFSET)
        return !image && vec3_length(VEC3(metadata.origin)) > 0;
    return is_png ? metadata.epsg || *metadata.crs_wkt : image && *metadata.crs_wkt && !metadata.epsg;
}

void weir_extract_warn_of_losses(const extraction *job, const extract_file *image) {
    weir_metadata metadata = weir_metadata_read(weir_node_annotations(image->asset));
    bool crs_is_lost =
        !*metadata.crs_wkt &&
        ((!metadata.epsg && weir_annotations_geo_number(metadata.annotations, WEIR_GEO_KEY_MODEL_TYPE)) ||
         weir_annotations_geo_number(metadata.annotations, WEIR_GEO_KEY_VERTICAL_CRS));
    bool has_rpc = weir_annotations_find(metadata.annotations, WEIR_ANNOTATION_RPC, &(size_t){0});
    if (image->kind == WEIR_FILE_PNG && (crs_is_lost || metadata.control_points || has_rpc))
        weir_log_write(&job->desc.log, "%s: a PNG cannot hold all of its georeferencing; --images tiff keeps it",
                       image->path);
}

static void print_number(GString *text, double value, char end) {
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(text, "%s%c", g_ascii_dtostr(digits, sizeof digits, value), end);
}

/* The matrix by columns, but its offset is that of the top left texel's centre. */
static void print_world_file(GString *text, const weir_metadata *metadata) {
    for (int line = 0; line < 6; line++) {
        const double *row = metadata->texel_to_map[line % 2];
        print_number(text, line < 4 ? row[line / 2] : row[2] + row[0] / 2 + row[1] / 2, '\n');
    }
}

static void print_aux_xml(GString *text, const weir_metadata *metadata) {
    char *crs = *metadata->crs_wkt ? g_utf8_make_valid(metadata->crs_wkt, -1)
                                   : g_strdup_printf("EPSG:%" PRIu32, metadata->epsg);
    char *escaped = g_markup_escape_text(crs, -1);
    g_string_append_printf(text, "<PAMDataset>\n  <SRS>%s</SRS>\n</PAMDataset>\n", escaped);
    g_free(escaped);
    g_free(crs);
}

weir_status weir_extract_sidecar(const extraction *job, extract_file *file, weir_error *error) {
    WEIR_TRY(weir_extract_open(file, error));
    weir_metadata metadata = weir_metadata_read(weir_node_annotations(file->asset));
    GString *text = g_string_new(NULL);
    if (file->sidecar == WEIR_SIDECAR_WORLD_FILE)
        print_world_file(text, &metadata);
    else if (file->sidecar == WEIR_SIDECAR_AUX_XML)
        print_aux_xml(text, &metadata);
    else if (file->sidecar == WEIR_SIDECAR_PRJ)
        g_string_append(text, metadata.crs_wkt);
    else
        for (int axis = 0; axis < 3; axis++)
            print_number(text, metadata.origin[axis], axis < 2 ? ' ' : '\n');
    weir_status status = weir_sink_write(weir_extract_sink(file), text->str, text->len, error);
    g_string_free(text, TRUE);
    WEIR_TRY(status);
    return weir_extract_close(job, file, error);
}
