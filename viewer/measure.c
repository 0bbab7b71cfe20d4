/* Takes points between the scene and the source, measures them, and puts the results into words. */
#include "viewer/measure.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static const struct {
    double metres;
    char name[8];
} UNITS[] = {{0.001, "mm"},           {0.01, "cm"}, {1, "m"},     {0.0254, "in"}, {0.3048, "ft"},
             {1e-6, "\u00b5m"},       {0.1, "dm"},  {1000, "km"}, {0.9144, "yd"}, {1609.344, "mi"},
             {1200.0 / 3937, "US ft"}};

enum { COMMON_UNITS = 5 };

/* The count of them if it is none. */
static size_t find_unit(double metres) {
    size_t unit = 0;
    while (unit < WEIR_COUNT(UNITS) && !(fabs(metres / UNITS[unit].metres - 1) < 1e-6))
        unit++;
    return unit;
}

double frame_scale(const source_frame *frame) {
    const double metres = frame->metres_per_unit;
    return metres > 0 && find_unit(metres) == WEIR_COUNT(UNITS) ? metres : 1;
}

const char *unit_name(const source_frame *frame) {
    size_t unit = find_unit(frame->metres_per_unit / frame_scale(frame));
    return unit < WEIR_COUNT(UNITS) ? UNITS[unit].name : frame->is_image && !frame->is_map ? "px" : "";
}

double unit_after(double metres) {
    size_t unit = find_unit(metres);
    return unit + 1 == COMMON_UNITS ? NAN : UNITS[unit < COMMON_UNITS ? unit + 1 : 0].metres;
}

/* The scene has the texels of the first image, with Y running up from its bottom. */
source_frame frame_of(const weir_stream *stream, weir_asset shown, const weir_pack_info *info) {
    source_frame frame = {
        .from_scene = transform_scale_and_move(1, (vec3){0, 0, 0}),
        .resolution = fmax(info->quantisation_error, 1e-7 * vec3_distance(VEC3(info->low), VEC3(info->high))),
        .is_image = info->image || info->image_set};
    weir_asset first = {shown.pack, WEIR_OR(shown.node, 1)};
    weir_metadata metadata, other;
    weir_node_info node;
    if (weir_asset_get_metadata(stream, first, &metadata, NULL) != WEIR_OK ||
        weir_asset_get_info(stream, first, &node, NULL) != WEIR_OK)
        return frame;
    frame.origin = VEC3(metadata.origin);
    frame.is_map = frame.is_image && metadata.has_texel_to_map;
    for (int row = 0; frame.is_map && row < 2; row++) {
        const double *to_map = metadata.texel_to_map[row];
        memcpy(frame.from_scene.m[row],
               (double[4]){to_map[0], -to_map[1], 0, to_map[2] + to_map[1] * round(node.high[1])},
               sizeof frame.from_scene.m[row]);
    }
    if (frame.is_map || !frame.is_image) {
        frame.is_in_degrees = metadata.is_in_degrees;
        frame.metres_per_unit = metadata.is_in_degrees ? 1 : metadata.metres_per_unit;
    }
    if (frame.is_image)
        frame.resolution = frame_distance(&frame, transform_column(&frame.from_scene, 3),
                                          transform_point(&frame.from_scene, (vec3){0, 0.5, 0}));
    /* Models that state different units have none in common. */
    for (weir_asset next = first; !frame.is_image && weir_asset_get_info(stream, next, &node, NULL) == WEIR_OK;
         next.node += node.descendants + 1)
        if (weir_asset_get_metadata(stream, next, &other, NULL) == WEIR_OK && other.metres_per_unit > 0 &&
            other.metres_per_unit != frame.metres_per_unit)
            frame.metres_per_unit = 0;
    return frame;
}

vec3 frame_to_scene(const source_frame *frame, vec3 point) {
    return transform_point_inverse(&frame->from_scene, (vec3){point.x, point.y, frame->is_image ? 0 : point.z});
}

/* In Cartesian axes, which for longitude and latitude are the Earth's. */
static vec3 straighten(const source_frame *frame, vec3 point) {
    const double EQUATOR = 6378137, ECCENTRICITY_SQUARED = 0.00669437999014;
    point.z = frame->is_image ? 0 : point.z;
    if (!frame->is_in_degrees)
        return vec3_scale(point, frame_scale(frame));
    double longitude = point.x * M_PI / 180, sine = sin(point.y * M_PI / 180), cosine = cos(point.y * M_PI / 180);
    double radius = EQUATOR / sqrt(1 - ECCENTRICITY_SQUARED * sine * sine), out = (radius + point.z) * cosine;
    return (vec3){out * cos(longitude), out * sin(longitude),
                  (radius * (1 - ECCENTRICITY_SQUARED) + point.z) * sine};
}

double frame_distance(const source_frame *frame, vec3 a, vec3 b) {
    const double EARTH = 2 * 6371008.8; /* its mean diameter */
    double chord = vec3_distance(straighten(frame, a), straighten(frame, b));
    return frame->is_in_degrees ? EARTH * atan2(chord, sqrt(fmax(EARTH * EARTH - chord * chord, 0))) : chord;
}

bool measure_add(measure *taken, vec3 point) {
    vec3 *points = realloc(taken->points, (taken->count + (size_t)1) * sizeof *points);
    if (!points)
        return false;
    taken->points = points;
    points[taken->count++] = point;
    return true;
}

double measure_length(const source_frame *frame, const measure *taken) {
    double length = 0;
    for (uint32_t i = 1; i < taken->count + (taken->kind == MEASURE_AREA && taken->count > 2); i++)
        length += frame_distance(frame, taken->points[i - 1], taken->points[i % taken->count]);
    return length;
}

/* Newell's method, about the first point so that map coordinates lose nothing. */
static vec3 vector_area(const source_frame *frame, const measure *taken) {
    vec3 sum = {0, 0, 0};
    for (uint32_t i = 2; i < taken->count; i++)
        sum = vec3_add(sum,
                       triangle_normal(straighten(frame, taken->points[0]), straighten(frame, taken->points[i - 1]),
                                       straighten(frame, taken->points[i])));
    return vec3_scale(sum, 0.5);
}

double measure_area(const source_frame *frame, const measure *taken) {
    return vec3_length(vector_area(frame, taken));
}

/* Words */

void text_add(text_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(buffer->text + buffer->length, sizeof buffer->text - buffer->length, format, arguments);
    va_end(arguments);
    buffer->length += strlen(buffer->text + buffer->length);
}

/* In whole numbers, as the browser's printf has no others. */
void text_add_number(text_buffer *buffer, double value, double resolution) {
    const double MOST = 1e18;
    int decimals = 0;
    int64_t scale = 1;
    for (; decimals < 12 && resolution * (double)scale < 0.5 && fabs(value) * (double)scale < 1e14; decimals++)
        scale *= 10;
    int64_t digits = (int64_t)fmin(fabs(value) * (double)scale + 0.5, MOST);
    text_add(buffer, "%s%" PRId64, value < 0 && digits ? "-" : "", digits / scale);
    if (decimals)
        text_add(buffer, ".%0*" PRId64, decimals, digits % scale);
}

void text_add_length(text_buffer *buffer, const source_frame *frame, double length, double resolution) {
    text_add_number(buffer, length, resolution);
    if (*unit_name(frame))
        text_add(buffer, " %s", unit_name(frame));
}

static void add_square(text_buffer *buffer, const source_frame *frame, double area) {
    const double resolution = frame->resolution * frame_scale(frame);
    text_add_length(buffer, frame, area, resolution * (sqrt(area) + resolution));
    text_add(buffer, "%s", *unit_name(frame) ? "\u00b2" : "");
}

void text_add_area(text_buffer *buffer, const source_frame *frame, const measure *taken) {
    add_square(buffer, frame, measure_area(frame, taken));
}

static void add_point(text_buffer *buffer, const source_frame *frame, const char *name, vec3 point) {
    const double METRES_PER_DEGREE = 111e3;
    text_add(buffer, "%s\t", name);
    for (int axis = 0; axis < (frame->is_image ? 2 : 3); axis++) {
        text_add(buffer, "%s", axis ? ", " : "");
        text_add_number(buffer, vec3_axis(point, axis),
                        frame->resolution / (frame->is_in_degrees && axis < 2 ? METRES_PER_DEGREE : 1));
    }
    text_add(buffer, "\n");
}

static void add_length(text_buffer *buffer, const source_frame *frame, const char *name, double length) {
    text_add(buffer, "%s\t", name);
    text_add_length(buffer, frame, length, frame->resolution * frame_scale(frame));
    text_add(buffer, "\n");
}

/* An image does not say what unit its heights have. */
static void add_height(text_buffer *buffer, const char *name, double height) {
    text_add(buffer, "%s\t", name);
    text_add_number(buffer, height, 0.01);
    text_add(buffer, "\n");
}

static void add_rise(text_buffer *buffer, const source_frame *frame, vec3 first, vec3 last) {
    double rise = vec3_dot(vec3_sub(last, first), frame->up);
    if (!frame->is_image) {
        add_length(buffer, frame, "Level", frame_distance(frame, vec3_add_scaled(first, frame->up, rise), last));
        add_length(buffer, frame, "Rise", rise * frame_scale(frame));
    } else if (first.z != 0 && last.z != 0) {
        add_height(buffer, "Rise", last.z - first.z);
    }
}

void text_add_measure(text_buffer *buffer, const source_frame *frame, const measure *taken) {
    if (!taken->count)
        return;
    vec3 first = taken->points[0], last = taken->points[taken->count - 1];
    if (taken->kind == MEASURE_AREA && taken->count > 2) {
        text_add(buffer, "Area\t");
        text_add_area(buffer, frame, taken);
        if (!frame->is_image && !frame->is_in_degrees) {
            text_add(buffer, "\nIn plan\t");
            add_square(buffer, frame, fabs(vec3_dot(vector_area(frame, taken), frame->up)));
        }
        text_add(buffer, "\n");
        add_length(buffer, frame, "Perimeter", measure_length(frame, taken));
    } else if (taken->count > 1) {
        add_length(buffer, frame, taken->count > 2 ? "Length" : "Distance", measure_length(frame, taken));
    }
    if (taken->count == 2)
        add_rise(buffer, frame, first, last);
    add_point(buffer, frame, "Point", last);
    if (vec3_length(frame->origin) > 0)
        add_point(buffer, frame, "On the map", vec3_add(last, frame->origin));
    if (frame->is_image && last.z != 0)
        add_height(buffer, "Height", last.z);
}
