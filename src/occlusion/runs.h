/* Runs of a section's triangles, each with a box and the range of its normals, so that a view may skip those that
 * are hidden or face away. They are made as a page loads, beside its occluders. */
#ifndef WEIR_OCCLUSION_RUNS_H
#define WEIR_OCCLUSION_RUNS_H

#include "geometry/bounds.h"

enum { WEIR_MOST_RUNS = 255 }; /* in a page */

typedef struct weir_triangle_run {
    weir_section_box box;
    /* A box round its normals, each scaled so that its largest coordinate is 127. */
    int8_t least_normal[3], most_normal[3];
    uint16_t triangles;
} weir_triangle_run;

typedef struct weir_page_runs {
    uint8_t ends[WEIR_PAGE_SECTIONS]; /* of each section's runs; one that has none is drawn whole */
    weir_triangle_run runs[];
} weir_page_runs;

enum { WEIR_MOST_RUN_BYTES = sizeof(weir_page_runs) + WEIR_MOST_RUNS * sizeof(weir_triangle_run) };

/* The sections whose triangles may be put in another order, which those that blend may not. */
typedef struct weir_section_set {
    bool has[WEIR_PAGE_SECTIONS];
} weir_section_set;

typedef struct weir_run_scratch weir_run_scratch;
size_t weir_run_scratch_bytes(void);

/* May sort sections' indices in `device` by the way that they face, always in the same way. Returns the runs' size.
 */
size_t weir_runs_build(const weir_bounded_page *page, void *device, const weir_section_set *sortable,
                       weir_run_scratch *scratch, weir_page_runs *runs);

/* Whether every triangle of a run shows its back, by a margin, to all of a box of directions towards the eye. */
static inline bool weir_run_faces_away(const weir_triangle_run *run, float4 least_way, float4 most_way) {
    const float margin = 2;
    float4 least =
        float4_of_ints((int4){run->least_normal[0], run->least_normal[1], run->least_normal[2]}) - margin;
    float4 most = float4_of_ints((int4){run->most_normal[0], run->most_normal[1], run->most_normal[2]}) + margin;
    return float4_sum(float4_max(float4_max(least * least_way, least * most_way),
                                 float4_max(most * least_way, most * most_way))) < 0;
}

#endif
