/* Fits the planes of a joint page to some maps, one at a time. */
#ifndef WEIR_BAKE_JOINT_PLANES_H
#define WEIR_BAKE_JOINT_PLANES_H

#include "bake/joint/statistics.h"
#include "page/joint.h"

/* Variables are numbered as in statistics.h: the maps' channels, and then the planes' latents. */
enum { WEIR_MAP_VARIABLES = 4 * WEIR_JOINT_MAPS, WEIR_LATENTS = 4 * WEIR_JOINT_PLANES };

typedef struct weir_plane_fit {
    /* The caller sets these: */
    uint32_t width, height;
    weir_simd simd;
    weir_effort effort;
    const uint32_t *maps[WEIR_JOINT_MAPS];
    uint32_t channels;                    /* a mask of the variables to fit */
    double importance[WEIR_JOINT_MAPS];   /* of a squared error in one channel of each map */
    uint32_t *latents[WEIR_JOINT_PLANES]; /* room for each plane as it decodes */
    uint8_t *blocks[WEIR_JOINT_PLANES];   /* and for its blocks, without padding */

    uint32_t known; /* a mask of the variables that `moments` has: those that vary, and the latents in use */
    weir_moments moments;
    /* The least-squares decoder for those latents, and the mean squared error that it leaves in each channel. */
    double weights[WEIR_MAP_VARIABLES][WEIR_LATENTS], errors[WEIR_MAP_VARIABLES];
} weir_plane_fit;

/* Measures the maps. The fit then has no planes. */
void weir_plane_fit_start(weir_plane_fit *fit);

/* Makes a plane, afresh if it exists, from what the other leaves of the channels in the mask. */
void weir_plane_fit_add(weir_plane_fit *fit, uint32_t plane, weir_form form, uint32_t channels);
void weir_plane_fit_remove(weir_plane_fit *fit, uint32_t plane);

/* Rounds a map's decoder for storing. */
weir_joint_map weir_plane_fit_map(const weir_plane_fit *fit, uint32_t map);

#endif
