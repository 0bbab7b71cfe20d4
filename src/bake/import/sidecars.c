/* Georeferencing in files beside an input. As in GDAL, NAME.EXT.aux.xml comes before an image's own tags, and those
 * before a world file. NAME.prj names the CRS of an image or a model that has none. Photogrammetry programs move a
 * model near zero, and put the offset in a file of its own. */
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
    weir_error cause;
    weir_error_set(&cause, WEIR_INVALID, "it lies outside the folder; to use it, pass --allow-folder %.*s",
                   (int)WEIR_MAX(weir_base_name(resolved) - resolved - 1, 1), resolved);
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

/* False unless it starts with that many finite ones. A comma that is no separator may be the decimal point. */
static bool read_numbers(const char *text, const char *separators, double *numbers, int count) {
    char *line = g_strdelimit(g_strconcat(text, "\n", NULL), separators, ' ');
    line[strlen(text)] = '\n';
    const char *at = line;
    bool valid = true;
    for (int i = 0; i < count && valid; i++)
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
    if (file.text && read_numbers(file.text, "\n", line, 6) && line[0] * line[3] != line[1] * line[2])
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
    if (transform && read_numbers(transform, ",\n", n, 6))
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

/* Pix4D's. */
static weir_status read_offset_xyz(const metadata_importer *importer, weir_error *error) {
    sidecar file;
    weir_status status = load(importer, weir_stem_end(importer->path), "_offset.xyz", &file, error);
    double origin[3];
    if (file.text && read_numbers(file.text, "\n", origin, 3))
        weir_metadata_set(importer, WEIR_ANNOTATION_ORIGIN, origin, sizeof origin);
    else if (file.text)
        warn(importer, &file, "it does not have three numbers");
    g_free(file.text);
    return status;
}

static void set_utm_zone(const metadata_importer *importer, int zone, bool south) {
    char *wkt = g_strdup_printf(
        "PROJCS[\"WGS 84 / UTM zone %d%c\",GEOGCS[\"WGS 84\",DATUM[\"WGS_1984\","
        "SPHEROID[\"WGS 84\",6378137,298.257223563]],PRIMEM[\"Greenwich\",0],UNIT[\"degree\",0.0174532925199433]],"
        "PROJECTION[\"Transverse_Mercator\"],PARAMETER[\"latitude_of_origin\",0],"
        "PARAMETER[\"central_meridian\",%d],PARAMETER[\"scale_factor\",0.9996],"
        "PARAMETER[\"false_easting\",500000],PARAMETER[\"false_northing\",%d],UNIT[\"metre\",1],"
        "AUTHORITY[\"EPSG\",\"%d\"]]",
        zone, south ? 'S' : 'N', 6 * zone - 183, south ? 10000000 : 0, (south ? 32700 : 32600) + zone);
    set_crs(importer, wkt);
    g_free(wkt);
}

/* OpenDroneMap's starts with "WGS84 UTM 16N", and a line with the easting and northing. Its GLB has those too, as
 * CESIUM_RTC, and so is in map coordinates already. */
static weir_status read_odm_coords(const metadata_importer *importer, weir_error *error) {
    static const char *const places[] = {"coords.txt", "../odm_georeferencing/coords.txt"};
    static const char start[] = "WGS84 UTM ";
    const char *name = weir_base_name(importer->path);
    if (!g_str_has_prefix(name, "odm_textured_model_geo."))
        return WEIR_OK;
    sidecar file = {.text = NULL};
    weir_status status = WEIR_OK;
    for (size_t i = 0; i < WEIR_COUNT(places) && !file.text && status == WEIR_OK; i++)
        status = load(importer, name, places[i], &file, error);
    if (!file.text)
        return status;
    const char *at = g_str_has_prefix(file.text, start) ? file.text + strlen(start) : "";
    int64_t zone;
    double origin[3] = {0};
    if (text_integer(&at, &zone) && zone >= 1 && zone <= 60 && (*at == 'N' || *at == 'S') &&
        read_numbers(at + 1, "\n", origin, 2)) {
        set_utm_zone(importer, (int)zone, *at == 'S');
        if (weir_has_extension(name, "obj"))
            weir_metadata_set(importer, WEIR_ANNOTATION_ORIGIN, origin, sizeof origin);
    } else {
        warn(importer, &file, "it does not start with a UTM zone and an offset");
    }
    g_free(file.text);
    return status;
}

weir_status weir_metadata_read_image_sidecars(const metadata_importer *importer, weir_error *error) {
    WEIR_TRY(read_aux_xml(importer, error));
    weir_metadata so_far = weir_metadata_read(weir_node_annotations(importer->asset));
    if (!so_far.has_texel_to_map && !so_far.control_points)
        WEIR_TRY(read_world_file(importer, error));
    bool has_crs = *so_far.crs_wkt || so_far.epsg || *so_far.crs_name ||
                   weir_annotations_find(so_far.annotations, WEIR_ANNOTATION_GEO_DOUBLES, &(size_t){0});
    return has_crs ? WEIR_OK : read_prj(importer, error);
}

weir_status weir_import_model_sidecars(weir_scene *scene, const char *path, weir_error *error) {
    metadata_importer importer = {scene, &scene->nodes.data[scene->nodes.count - 1], path, 0};
    WEIR_TRY(read_odm_coords(&importer, error));
    if (!importer.asset->annotation_bytes)
        WEIR_TRY(read_prj(&importer, error));
    WEIR_TRY(read_offset_xyz(&importer, error));
    scene->is_georeferenced = importer.asset->annotation_bytes > 0;
    return WEIR_OK;
}
