/* The area of a group's silhouette: what it hides of the background, however its triangles overlap. */
#ifndef WEIR_BAKE_SILHOUETTE_H
#define WEIR_BAKE_SILHOUETTE_H

#include "bake/cluster/group_mesh.h"
#include "base/float4.h"

enum { SILHOUETTE_VIEWS = 7 };

typedef struct silhouette {
    float areas[SILHOUETTE_VIEWS]; /* from fixed directions */
} silhouette;

/* `points` has each of the group's vertices, which lie in or near a box of that `size` from the origin. */
silhouette weir_silhouette_measure(const group_mesh *group, const float4 *points, float4 size);

float weir_silhouette_mean(const silhouette *measured);

/* The share by which one should grow to be like another: half way between what its fullest view and its emptiest
 * need. A fence that has lost its thickness is then a little too full from the front, and too empty from the side.
 */
float weir_silhouette_shortfall(const silhouette *wanted, const silhouette *measured);

#endif
