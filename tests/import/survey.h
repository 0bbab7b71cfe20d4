/* An aerial survey as photogrammetry software writes it: a Z-up OBJ in map coordinates, with one material and one
 * whole image for each patch of a grid of them. */
#ifndef WEIR_TEST_SURVEY_H
#define WEIR_TEST_SURVEY_H

#include <stdbool.h>

typedef struct survey {
    double x, y, width; /* its south-west corner and its side, in metres */
    int cells;          /* along each side; a multiple of both counts of patches */
    int patches[2];
    const char *images; /* "patch.png" names "0-patch.png" and so on, which the caller writes */
} survey;

double survey_height(double x, double y);

/* Writes STEM.obj and STEM.mtl. */
bool survey_write(const survey *s, const char *stem);

#endif
