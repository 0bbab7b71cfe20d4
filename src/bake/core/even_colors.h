/* Tells whether a scan's colours hold its shading. Photographs differ from one vertex to the next nearly
 * everywhere. One colour, a few painted ones or a ramp do not, and such a scan shows its form only when it is lit.
 */
#ifndef WEIR_BAKE_EVEN_COLORS_H
#define WEIR_BAKE_EVEN_COLORS_H

#include "base/vector.h"

/* Starts zeroed. */
typedef struct weir_color_survey {
    double area, varied_area;
    vec3 facing; /* the sum of the faces' normals, each as long as its area */
} weir_color_survey;

/* Of an sRGB colour, from 0 to 255. */
static inline double weir_color_luma(uint32_t color) {
    return 0.25 * (color & 255) + 0.625 * (color >> 8 & 255) + 0.125 * (color >> 16 & 255);
}

/* Adds a triangle of a mesh that has some thousands. */
static inline void weir_color_survey_add(weir_color_survey *survey, const vec3 corners[3],
                                         const uint32_t colors[3]) {
    const double LEAST_CONTRAST = 0.025, NOISE = 1;
    vec3 normal = triangle_normal(corners[0], corners[1], corners[2]);
    vec3 lumas = {weir_color_luma(colors[0]), weir_color_luma(colors[1]), weir_color_luma(colors[2])};
    double most = vec3_largest(lumas), least = -vec3_largest(vec3_scale(lumas, -1));
    survey->area += vec3_length(normal);
    survey->varied_area += most - least > LEAST_CONTRAST * most + NOISE ? vec3_length(normal) : 0;
    survey->facing = vec3_add(survey->facing, normal);
}

/* A plane has no form for light to show. */
static inline bool weir_color_survey_is_even(const weir_color_survey *survey) {
    const double MOST_VARIED = 0.25, PLANAR = 0.9999;
    return survey->varied_area < MOST_VARIED * survey->area && vec3_length(survey->facing) < PLANAR * survey->area;
}

#endif
