/* World cells, such as terrain or foliage, streamed round their viewers from a residency service's budget. */
#ifndef WEIR_GRID_H
#define WEIR_GRID_H

#include <weir/residency.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Cell (x, y, z) is page x + cells[0] * (y + cells[1] * z) of the source. */
typedef struct weir_grid_desc {
    weir_source source;
    double origin[3], cell_size[3];
    uint32_t cells[3]; /* an axis with 0 or 1 has no divisions, and distance along it does not count */
    double radius;     /* a cell is needed when any of it is this near a viewer */
    double lead;       /* the width of a ring beyond that, which is fetched ahead; default one cell */
    float gain;        /* of a cell at the radius, against the budget's other pages; default 65536 */
} weir_grid_desc;

typedef struct weir_grid_viewer {
    double position[3];
    double heading[3]; /* how far it will have moved when a load started now arrives; the ring follows */
    float weight;      /* default 1 */
} weir_grid_viewer;

/* Wants the cells round the viewers for the next service call, nearer ones more. Costs time by their number. */
weir_status weir_grid_want(weir_residency *residency, const weir_grid_desc *grid, const weir_grid_viewer *viewers,
                           size_t viewer_count, weir_error *error);

#ifdef __cplusplus
}
#endif
#endif
