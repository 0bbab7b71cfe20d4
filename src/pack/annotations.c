/* Walks a node's annotations, and interprets those of credit and of GeoTIFF 1.1 (OGC 19-008r4). */
#include "pack/annotations.h"

bool weir_annotation_fields(weir_fields *fields, weir_annotation *annotation) {
    if (fields->at == fields->size)
        return false;
    WEIR_FIELD(fields, annotation->kind);
    WEIR_FIELD(fields, annotation->size);
    if (fields->from) {
        annotation->bytes = fields->from + fields->at;
        weir_fields_skip(fields, annotation->size);
    } else if (annotation->bytes) {
        weir_field_bytes(fields, (void *)annotation->bytes, annotation->size);
    }
    return !fields->failed;
}

bool weir_annotations_are_valid(weir_annotations annotations) {
    weir_fields fields = weir_fields_read(annotations.bytes, annotations.size);
    weir_annotation annotation = {0};
    for (uint32_t previous = 0; weir_annotation_fields(&fields, &annotation); previous = annotation.kind)
        if (annotation.kind <= previous)
            return false;
    return !fields.failed;
}

const void *weir_annotations_find(weir_annotations annotations, uint32_t kind, size_t *size) {
    weir_fields fields = weir_fields_read(annotations.bytes, annotations.size);
    for (weir_annotation annotation = {0}; weir_annotation_fields(&fields, &annotation);) {
        if (annotation.kind == kind) {
            *size = annotation.size;
            return annotation.bytes;
        }
    }
    *size = 0;
    return NULL;
}

void weir_node_copy_annotations(weir_node *node, weir_scope *scope) {
    if (!node->annotation_bytes)
        return;
    uint8_t *copy = WEIR_NEW(scope, uint8_t, node->annotation_bytes);
    node->annotations = copy ? memcpy(copy, node->annotations, node->annotation_bytes) : NULL;
    node->annotation_bytes = copy ? node->annotation_bytes : 0;
}

bool weir_annotations_have_georeference(weir_annotations annotations) {
    static const uint32_t kinds[] = {WEIR_ANNOTATION_TIE_POINTS, WEIR_ANNOTATION_TRANSFORMATION,
                                     WEIR_ANNOTATION_GEO_KEYS, WEIR_ANNOTATION_RPC, WEIR_ANNOTATION_CRS_WKT};
    size_t size = 0;
    for (size_t i = 0; i < WEIR_COUNT(kinds) && !size; i++)
        weir_annotations_find(annotations, kinds[i], &size);
    return size > 0;
}

static const char *find_text(weir_annotations annotations, uint32_t kind) {
    size_t size;
    const char *text = weir_annotations_find(annotations, kind, &size);
    return size && !text[size - 1] ? text : "";
}

/* Copies the first `count`, if it has that many. */
static bool find_doubles(weir_annotations annotations, uint32_t kind, double *values, size_t count) {
    size_t size;
    const void *bytes = weir_annotations_find(annotations, kind, &size);
    if (size < count * sizeof *values)
        return false;
    memcpy(values, bytes, count * sizeof *values);
    return true;
}

/* `value` is the key's own if `location` is 0, and otherwise where its values start in the tag of that number. */
typedef struct geo_key {
    uint16_t id, location, count, value;
} geo_key;

/* Zeros if it is absent. The directory's header has the form of a key, with their number in place of the value. */
static geo_key find_geo_key(weir_annotations annotations, uint16_t id) {
    size_t size;
    const void *bytes = weir_annotations_find(annotations, WEIR_ANNOTATION_GEO_KEYS, &size);
    weir_fields fields = weir_fields_read(bytes, size);
    uint16_t header[4] = {0}, key[4] = {0};
    WEIR_FIELD(&fields, header);
    for (uint32_t i = 0; i < header[3] && !fields.failed; i++) {
        WEIR_FIELD(&fields, key);
        if (key[0] == id)
            return (geo_key){key[0], key[1], key[2], key[3]};
    }
    return (geo_key){0};
}

uint16_t weir_annotations_geo_number(weir_annotations annotations, uint16_t id) {
    geo_key key = find_geo_key(annotations, id);
    return key.location ? 0 : key.value;
}

double weir_annotations_raster_corner(weir_annotations annotations) {
    return weir_annotations_geo_number(annotations, WEIR_GEO_KEY_RASTER_TYPE) == WEIR_GEO_PIXEL_IS_POINT ? -0.5 : 0;
}

/* A projected CRS may also name the geodetic one that it is based on, whose code is not the map's. */
static uint32_t read_epsg(weir_annotations annotations) {
    uint16_t code = weir_annotations_geo_number(annotations, WEIR_GEO_KEY_PROJECTED_CRS);
    if (!code && weir_annotations_geo_number(annotations, WEIR_GEO_KEY_MODEL_TYPE) != WEIR_GEO_MODEL_PROJECTED)
        code = weir_annotations_geo_number(annotations, WEIR_GEO_KEY_GEODETIC_CRS);
    return code < WEIR_GEO_USER_DEFINED ? code : 0;
}

/* In well-known text, the name is the first thing in quotes. A citation ends with a bar. */
static void read_crs_name(weir_metadata *metadata) {
    static const uint16_t citations[] = {WEIR_GEO_KEY_CITATION, WEIR_GEO_KEY_PROJECTED_CITATION,
                                         WEIR_GEO_KEY_GEODETIC_CITATION};
    const char *quote = strchr(metadata->crs_wkt, '"'), *name = quote ? quote + 1 : "";
    size_t length = strcspn(name, "\"");
    const char *text = find_text(metadata->annotations, WEIR_ANNOTATION_GEO_TEXT);
    for (size_t i = 0; i < WEIR_COUNT(citations) && !length; i++) {
        geo_key key = find_geo_key(metadata->annotations, citations[i]);
        if (key.location == WEIR_ANNOTATION_GEO_TEXT && key.value < strlen(text)) {
            name = text + key.value;
            length = WEIR_MIN(strcspn(name, "|"), key.count);
        }
    }
    memcpy(metadata->crs_name, name, WEIR_MIN(length, sizeof metadata->crs_name - 1));
}

/* As in GDAL, a scale with its first tie point comes before a matrix, and the scale's Y is taken as positive. */
static bool read_texel_to_map(weir_annotations annotations, double to_map[2][3]) {
    double scale[2], tie[WEIR_TIE_POINT_NUMBERS], matrix[16];
    if (find_doubles(annotations, WEIR_ANNOTATION_PIXEL_SCALE, scale, 2) && scale[0] != 0 && scale[1] != 0 &&
        find_doubles(annotations, WEIR_ANNOTATION_TIE_POINTS, tie, WEIR_COUNT(tie))) {
        const double rows[2][3] = {{scale[0], 0, tie[3] - tie[0] * scale[0]},
                                   {0, -fabs(scale[1]), tie[4] + tie[1] * fabs(scale[1])}};
        memcpy(to_map, rows, sizeof rows);
    } else if (find_doubles(annotations, WEIR_ANNOTATION_TRANSFORMATION, matrix, WEIR_COUNT(matrix))) {
        const double rows[2][3] = {{matrix[0], matrix[1], matrix[3]}, {matrix[4], matrix[5], matrix[7]}};
        memcpy(to_map, rows, sizeof rows);
    } else {
        return false;
    }
    double corner = weir_annotations_raster_corner(annotations);
    for (int axis = 0; axis < 2; axis++)
        to_map[axis][2] += corner * (to_map[axis][0] + to_map[axis][1]);
    return vec3_finite(VEC3(to_map[0])) && vec3_finite(VEC3(to_map[1]));
}

/* The common units, by their codes in the EPSG registry and by the starts of their names in well-known text. */
static const struct {
    uint16_t code;
    char name[8];
    double metres;
} UNITS[] = {{9001, "\"met", 1},
             {9001, "\"Met", 1},
             {9003, "\"US su", 1200.0 / 3937},
             {9003, "\"Foot_U", 1200.0 / 3937},
             {9002, "\"foot\"", 0.3048},
             {9002, "\"Foot\"", 0.3048}};

/* WGS 84's and ETRS89's UTM zones, and Web Mercator, are often given by their code alone. */
static bool is_known_in_metres(uint32_t epsg) {
    return (epsg > 32600 && epsg <= 32761) || (epsg >= 25828 && epsg <= 25838) || epsg == 3857;
}

/* A CRS comes before a model's format. In well-known text, the unit of the coordinates is the last. */
static void read_unit(weir_metadata *metadata) {
    const char *wkt = metadata->crs_wkt, *name = "";
    for (const char *next = wkt; (next = strstr(next, "UNIT[")) != NULL;)
        name = next += strlen("UNIT[");
    metadata->is_in_degrees = *wkt ? strncmp(wkt, "GEOG", 4) == 0
                                   : weir_annotations_geo_number(metadata->annotations, WEIR_GEO_KEY_MODEL_TYPE) ==
                                         WEIR_GEO_MODEL_GEOGRAPHIC;
    if (metadata->is_in_degrees)
        return;
    double stated = 0;
    find_doubles(metadata->annotations, WEIR_ANNOTATION_UNIT, &stated, 1);
    metadata->metres_per_unit = is_known_in_metres(metadata->epsg) ? 1
                                : stated > 0 && isfinite(stated)   ? stated
                                                                   : 0;
    uint16_t code = weir_annotations_geo_number(metadata->annotations, WEIR_GEO_KEY_PROJECTED_UNIT);
    for (size_t i = 0; i < WEIR_COUNT(UNITS); i++)
        if (*name ? strncmp(name, UNITS[i].name, strlen(UNITS[i].name)) == 0 : code == UNITS[i].code)
            metadata->metres_per_unit = UNITS[i].metres;
}

weir_metadata weir_metadata_read(weir_annotations annotations) {
    weir_metadata metadata = {.copyright = find_text(annotations, WEIR_ANNOTATION_COPYRIGHT),
                              .author = find_text(annotations, WEIR_ANNOTATION_AUTHOR),
                              .epsg = read_epsg(annotations),
                              .crs_wkt = find_text(annotations, WEIR_ANNOTATION_CRS_WKT),
                              .annotations = annotations};
    read_crs_name(&metadata);
    read_unit(&metadata);
    if (find_doubles(annotations, WEIR_ANNOTATION_ORIGIN, metadata.origin, 3) &&
        !vec3_finite(VEC3(metadata.origin)))
        memset(metadata.origin, 0, sizeof metadata.origin);
    metadata.has_texel_to_map = read_texel_to_map(annotations, metadata.texel_to_map);
    if (!metadata.has_texel_to_map) {
        memset(metadata.texel_to_map, 0, sizeof metadata.texel_to_map);
        size_t size;
        weir_annotations_find(annotations, WEIR_ANNOTATION_TIE_POINTS, &size);
        metadata.control_points = (uint32_t)(size / (WEIR_TIE_POINT_NUMBERS * sizeof(double)));
    }
    return metadata;
}
