/* Dynamic resolution. While the camera moves, the picture is coarsened until frames are quick, and once it is still
 * a sharp one is drawn. Times are in seconds. */
#ifndef WEIR_VIEWER_PACING_H
#define WEIR_VIEWER_PACING_H

#include <weir/geometry.h>

typedef struct frame_pacing {
    double moved_at;
    double coarseness; /* from 1: how many of the screen's pixels the finest detail spans, while the camera moves */
    double downscale;  /* from 1: how many times narrower than the screen the last picture was */
} frame_pacing;

/* When the camera will count as still. */
double pacing_still_at(const frame_pacing *pacing);
/* That of the next picture. `is_loading` says whether the stream is. */
double pacing_coarseness(const frame_pacing *pacing, double now, bool is_loading);
/* Shrinks a view of the screen's size for that coarseness, and returns by how much. */
double pacing_shrink(const frame_pacing *pacing, double now, double coarseness, weir_view *view);
/* Learns from the time that a picture took. */
void pacing_adapt(frame_pacing *pacing, double coarseness, double seconds);

#endif
