/* Occlusion culling for one view: a coarse depth buffer of what that view's cut has drawn so far.
 *
 * A cell of the buffer takes a depth only where all of its area is covered by surfaces at least that near. So what
 * the buffer hides is hidden at any resolution, with any samples, and a slit of any width lets things through. */
#ifndef WEIR_OCCLUSION_OCCLUSION_H
#define WEIR_OCCLUSION_OCCLUSION_H

#include "base/heap.h"
#include "geometry/bounds.h"
#include "geometry/camera.h"
#include "occlusion/patches.h"

typedef struct weir_occlusion weir_occlusion;

/* NULL when out of memory. */
weir_occlusion *weir_occlusion_create(weir_heap *heap, weir_simd simd);
void weir_occlusion_destroy(weir_occlusion *occlusion);

/* Empties the buffer. All answers then hold for any eye within `slack` of the camera's, as long as, in
 * perspective, nothing that is drawn is nearer than `clearance`. False when out of memory. */
bool weir_occlusion_begin(weir_occlusion *occlusion, const weir_camera *camera, double slack, double clearance);

/* Tests */

/* The cells that something may touch, and its nearest depth. */
typedef struct weir_footprint {
    int16_t left, bottom, right, top; /* the last two are one beyond it */
    float depth;                      /* reversed: greater is nearer */
} weir_footprint;

static inline int weir_footprint_cells(weir_footprint footprint) {
    return (footprint.right - footprint.left) * (footprint.top - footprint.bottom);
}

/* From a mesh's space to the buffer, given the transform to world axes with the eye at zero. */
weir_matrix weir_occlusion_projection(const weir_occlusion *occlusion, const weir_matrix *to_view);
/* It has no cells if the box is out of view. */
weir_footprint weir_occlusion_footprint(const weir_occlusion *occlusion, const weir_matrix *projection,
                                        weir_box box);
bool weir_occlusion_hides_footprint(const weir_occlusion *occlusion, weir_footprint footprint);
bool weir_occlusion_hides_box(const weir_occlusion *occlusion, const weir_matrix *projection, weir_box box);
/* A guess at whether parts of what has that footprint would be found hidden. */
bool weir_occlusion_hides_some_of(const weir_occlusion *occlusion, weir_footprint footprint, weir_box box,
                                  const weir_matrix *projection);

/* Whether nothing can be seen of a box, or of a sphere with its radius last, in world axes with the eye at zero. */
bool weir_occlusion_hides(const weir_occlusion *occlusion, float4 centre, float4 half_size);
bool weir_occlusion_hides_sphere(const weir_occlusion *occlusion, float4 sphere);

/* Occluders, which must be drawn, are added a mesh at a time. */

/* The sides of a section that are drawn and opaque. */
enum { WEIR_SIDE_FRONT = 1, WEIR_SIDE_BACK = 2 };

/* False if a mesh with that footprint is not worth adding. */
bool weir_occlusion_begin_mesh(weir_occlusion *occlusion, const weir_matrix *to_view, weir_footprint footprint);
/* `base` is the group's, in the mesh's space, and `sides` has an element for each of its sections. */
void weir_occlusion_add_group(weir_occlusion *occlusion, const weir_occluder *occluder, int4 base,
                              const uint8_t *sides, size_t section_count);
void weir_occlusion_end_mesh(weir_occlusion *occlusion);

#endif
