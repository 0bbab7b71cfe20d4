/* The source's coordinates and units, and measures in them. The source of a georeferenced image is its map. */
#ifndef WEIR_VIEWER_MEASURE_H
#define WEIR_VIEWER_MEASURE_H

#include "base/vector.h"

#include <weir/stream.h>

typedef struct source_frame {
    weir_transform from_scene;
    vec3 origin; /* what a model's coordinates lack of its map's */
    vec3 up;
    double metres_per_unit; /* or 0 if unknown */
    double resolution;      /* how far a length may be off */
    bool is_image, is_map, is_in_degrees;
} source_frame;

/* For the scene, or for one asset of it. Needs the catalog. */
source_frame frame_of(const weir_stream *stream, weir_asset shown, const weir_pack_info *info);
vec3 frame_to_scene(const source_frame *frame, vec3 point);
/* What takes the source's lengths to measured ones. It is 1 for a unit with a name, and any other gives metres. */
double frame_scale(const source_frame *frame);
/* Along the straight line, or on an image without any heights. Degrees become metres on the WGS 84 ellipsoid. */
double frame_distance(const source_frame *frame, vec3 a, vec3 b);

typedef enum measure_kind { MEASURE_DISTANCE, MEASURE_PATH, MEASURE_AREA } measure_kind;

/* Starts zeroed. Its points are for free(). */
typedef struct measure {
    measure_kind kind;
    uint32_t count;
    vec3 *points;
} measure;

/* False when out of memory. */
bool measure_add(measure *taken, vec3 point);
/* Of an area, that of its closed outline. */
double measure_length(const source_frame *frame, const measure *taken);
/* Of the polygon, seen squarely. */
double measure_area(const source_frame *frame, const measure *taken);

typedef struct text_buffer {
    char text[512];
    size_t length;
} text_buffer;

void text_add(text_buffer *buffer, const char *format, ...) WEIR_PRINTF(2, 3);
/* Each has as many decimals as `resolution` makes true. */
void text_add_number(text_buffer *buffer, double value, double resolution);
void text_add_length(text_buffer *buffer, const source_frame *frame, double length, double resolution);
void text_add_area(text_buffer *buffer, const source_frame *frame, const measure *taken);
/* All that there is to say of it, as in scene_write_readout. */
void text_add_measure(text_buffer *buffer, const source_frame *frame, const measure *taken);

/* "" if it has none. */
const char *unit_name(const source_frame *frame);
/* The metres in the unit that follows this one among the common ones, or NAN after the last. */
double unit_after(double metres);

#endif
