/* Chooses each picture's coarseness from the time that the last took. */
#include "viewer/pacing.h"

#include <math.h>

/* While the camera moves, the picture is coarsened until a frame takes no longer than this. */
static const double MOVING_FRAME_SECONDS = 0.05;
/* Up to the first limit the resolution falls. From there to the second, only the geometry gets coarser. */
static const double MOST_DOWNSCALE = 3, MOST_COARSENESS = 16;
static const double STILL_AFTER_SECONDS = 0.25;
/* Coarse frames are quick, so after a move they also bring in the first pages, for up to this long. */
static const double COARSE_LOADING_SECONDS = 3;

double pacing_still_at(const frame_pacing *pacing) {
    return pacing->moved_at + STILL_AFTER_SECONDS;
}

double pacing_coarseness(const frame_pacing *pacing, double now, bool is_loading) {
    bool loads_coarsely = pacing->downscale > 1 && is_loading;
    return now < (loads_coarsely ? pacing->moved_at + COARSE_LOADING_SECONDS : pacing_still_at(pacing))
               ? pacing->coarseness
               : 1;
}

double pacing_shrink(const frame_pacing *pacing, double now, double coarseness, weir_view *view) {
    double downscale = fmin(coarseness, MOST_DOWNSCALE);
    view->width = (uint32_t)ceil(view->width / downscale);
    view->height = (uint32_t)ceil(view->height / downscale);
    view->error_pixels *= (float)(coarseness / downscale);
    /* Once the camera is still, coarse frames ask for the textures that the sharp one will need. */
    if (now >= pacing_still_at(pacing))
        view->texture_bias = (float)-log2(downscale);
    return downscale;
}

/* A frame's time is taken to be proportional to its area. Half steps and hysteresis prevent flicker. */
void pacing_adapt(frame_pacing *pacing, double coarseness, double seconds) {
    double needed = coarseness * sqrt(seconds / MOVING_FRAME_SECONDS);
    if (needed > pacing->coarseness * 1.1 || needed < pacing->coarseness * 0.6)
        pacing->coarseness = fmin(fmax(ceil(needed * 2) / 2, 1), MOST_COARSENESS);
}
