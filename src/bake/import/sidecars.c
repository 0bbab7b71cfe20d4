/* Georeferencing in files beside an input. As in GDAL, NAME.EXT.aux.xml comes before an image's own tags, and those
 * before a world file. NAME.prj names the CRS of an image or a model that has none. */
#include "bake/import/files.h"
#include "bake/import/metadata.h"
#include "bake/import/text.h"

#include <glib.h>
#include <stdio.h>

typedef struct sidecar {
    char path[WEIR_PATH_MAX];
    char *text; /* for g_free; NULL if there is no such file */
} sidecar;

static void warn(const metadata_importer *importer, const sidecar *file, const char *reason) {
    weir_log_write(&importer->scene->desc->log, "%s: its georeferencing is dropped, as %s", file->path, reason);
}

/* Reads the file at the input's path up to `end`, and then the suffix. One that cannot be used gives a notice. */
static weir_status load(const metadata_importer *importer, const char *end, const char *suffix, sidecar *file,
                        weir_error *error) {
    weir_scene *scene = importer->scene;
    const char *input = importer->path;
    char resolved[WEIR_PATH_MAX], folder[WEIR_PATH_MAX];
    file->text = NULL;
    if (snprintf(file->path, sizeof file->path, "%.*s%s", (int)(end - input), input, suffix) >= WEIR_PATH_MAX)
        return WEIR_OK;
    if (!weir_path_same_file(file->path, file->path) || weir_path_resolve(file->path, resolved, NULL) != WEIR_OK)
        return weir_scene_add_lookup(scene, WEIR_LOOKUP_SIDECAR, file->path, error);
    snprintf(folder, sizeof folder, "%.*s.", (int)(weir_base_name(input) - input), input);
    weir_mapping mapping;
    weir_error cause = {.message = "it lies outside the folder; --allow-folder permits another"};
    if (!weir_path_is_allowed(scene->desc, folder, resolved) ||
        weir_file_map(file->path, &mapping, &cause) != WEIR_OK) {
        warn(importer, file, cause.message);
        return weir_scene_add_lookup(scene, WEIR_LOOKUP_SIDECAR, file->path, error);
    }
    size_t bom = weir_bom_bytes(mapping);
    if (weir_check_encoding(mapping, &cause) == WEIR_OK)
        file->text =
            g_strndup((const char *)mapping.bytes + bom, WEIR_MIN(mapping.size - bom, WEIR_MAX_ANNOTATION_BYTES));
    else
        warn(importer, file, cause.message);
    weir_file_unmap(&mapping);
    return weir_scene_add_dependency(scene, file->path, error);
}

/* The same after the input's stem, with the extension in lower case and then in upper. */
static weir_status load_by_stem(const metadata_importer *importer, const char *extension, sidecar *file,
                                weir_error *error) {
    char suffix[16];
    g_strlcpy(suffix, extension, sizeof suffix);
    for (int upper = 0; upper < 2 && !file->text; upper++) {
        for (char *c = suffix; *c; c++)
            *c = (upper ? g_ascii_toupper : g_ascii_tolower)(*c);
        WEIR_TRY(load(importer, weir_stem_end(importer->path), suffix, file, error));
    }
    return WEIR_OK;
}

/* False unless there are six finite ones. In a world file, a comma may be the decimal point. */
static bool read_six_numbers(const char *text, const char *separators, double numbers[6]) {
    char *line = g_strconcat(text, "\n", NULL);
    line[strlen(text)] = 0;
    g_strdelimit(line, separators, ' ');
    line[strlen(text)] = '\n';
    const char *at = line;
    bool valid = true;
    for (int i = 0; i < 6 && valid; i++)
        valid = text_number(&at, &numbers[i]) && isfinite(numbers[i]);
    g_free(line);
    return valid;
}

/* Its lines are the matrix by columns, and the last two are the centre of the top left texel. */
static weir_status read_world_file(const metadata_importer *importer, weir_error *error) {
    const char *dot = weir_stem_end(importer->path);
    size_t length = strlen(dot);
    char brief[8] = ".wld", whole[8] = ".wld";
    if (length > 2 && length < sizeof whole - 1) {
        snprintf(brief, sizeof brief, ".%c%cw", dot[1], dot[length - 1]);
        snprintf(whole, sizeof whole, "%.6sw", dot);
    }
    sidecar file = {.text = NULL};
    const char *const extensions[] = {brief, whole, ".wld"};
    weir_status status = WEIR_OK;
    for (size_t i = 0; i < WEIR_COUNT(extensions) && status == WEIR_OK; i++)
        status = load_by_stem(importer, extensions[i], &file, error);
    double line[6];
    if (file.text && read_six_numbers(file.text, "\n", line) && line[0] * line[3] != line[1] * line[2])
        weir_metadata_set_texel_to_map(importer, (double[]){line[0], line[2], line[4] - line[0] / 2 - line[2] / 2,
                                                            line[1], line[3], line[5] - line[1] / 2 - line[3] / 2});
    else if (file.text)
        warn(importer, &file, "it does not have a world file's six numbers");
    g_free(file.text);
    return status;
}

/* The code of the whole CRS is the last thing in its text. Returns 0 if there is none. */
static uint16_t epsg_of_wkt(const char *wkt) {
    const char *last = g_strrstr(wkt, "\"EPSG\"");
    if (!last)
        return 0;
    char *end;
    last += strlen("\"EPSG\"");
    uint64_t code = g_ascii_strtoull(last + strspn(last, ", \""), &end, 10);
    int closed = 0;
    for (; *end && strchr("\"] \t\r\n", *end); end++)
        closed += *end == ']';
    return !*end && closed == 2 && code < WEIR_GEO_USER_DEFINED ? (uint16_t)code : 0;
}

/* A code is also kept as GeoKeys, so that an extracted TIFF needs no file beside it. */
static void set_crs(const metadata_importer *importer, const char *wkt) {
    weir_metadata_add_text(importer, WEIR_ANNOTATION_CRS_WKT, wkt, SIZE_MAX);
    bool projected = g_str_has_prefix(wkt, "PROJ");
    uint16_t code = projected || g_str_has_prefix(wkt, "GEOG") ? epsg_of_wkt(wkt) : 0;
    bool points = weir_annotations_raster_corner(weir_node_annotations(importer->asset)) != 0;
    const uint16_t keys[][4] = {
        {1, 1, 0, 3},
        {WEIR_GEO_KEY_MODEL_TYPE, 0, 1, projected ? WEIR_GEO_MODEL_PROJECTED : WEIR_GEO_MODEL_GEOGRAPHIC},
        {WEIR_GEO_KEY_RASTER_TYPE, 0, 1, points ? WEIR_GEO_PIXEL_IS_POINT : WEIR_GEO_PIXEL_IS_AREA},
        {projected ? WEIR_GEO_KEY_PROJECTED_CRS : WEIR_GEO_KEY_GEODETIC_CRS, 0, 1, code}};
    if (code)
        weir_metadata_set(importer, WEIR_ANNOTATION_GEO_KEYS, keys, sizeof keys);
}

static weir_status read_aux_xml(const metadata_importer *importer, weir_error *error) {
    sidecar file;
    weir_status status = load(importer, strchr(importer->path, 0), ".aux.xml", &file, error);
    if (!file.text)
        return status;
    weir_mapping document = {(const uint8_t *)file.text, strlen(file.text)};
    char *crs = weir_xml_find_text(document, "SRS"), *transform = weir_xml_find_text(document, "GeoTransform");
    double n[6];
    if (crs && *crs)
        set_crs(importer, crs);
    if (transform && read_six_numbers(transform, ",\n", n))
        weir_metadata_set_texel_to_map(importer, (double[]){n[1], n[2], n[0], n[4], n[5], n[3]});
    else if (transform)
        warn(importer, &file, "its GeoTransform does not have six numbers");
    else if (strstr(file.text, "<GCPList") || strstr(file.text, "<GeodataXform"))
        warn(importer, &file, "Weir reads control points only from a TIFF's tags");
    g_free(crs);
    g_free(transform);
    g_free(file.text);
    return status;
}

static weir_status read_prj(const metadata_importer *importer, weir_error *error) {
    sidecar file = {.text = NULL};
    weir_status status = load_by_stem(importer, ".prj", &file, error);
    if (!file.text)
        return status;
    const char *wkt = g_strstrip(file.text);
    if (g_ascii_isupper(*wkt) && wkt[strspn(wkt, G_CSET_A_2_Z "_ ")] == '[')
        set_crs(importer, wkt);
    else
        warn(importer, &file, "it is not a CRS in well-known text");
    g_free(file.text);
    return status;
}

weir_status weir_metadata_read_sidecars(const metadata_importer *importer, bool is_image, weir_error *error) {
    if (is_image)
        WEIR_TRY(read_aux_xml(importer, error));
    weir_metadata so_far = weir_metadata_read(weir_node_annotations(importer->asset));
    if (is_image && !so_far.has_texel_to_map && !so_far.control_points)
        WEIR_TRY(read_world_file(importer, error));
    bool has_crs = *so_far.crs_wkt || so_far.epsg || *so_far.crs_name ||
                   weir_annotations_find(so_far.annotations, WEIR_ANNOTATION_GEO_DOUBLES, &(size_t){0});
    return has_crs ? WEIR_OK : read_prj(importer, error);
}
