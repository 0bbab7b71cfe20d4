/* Places a mesh in a view: tests it as a whole, and chooses the anchor that its positions are measured from. */
#include "cut/cut.h"

/* A join's anchor is a multiple of this many of its steps, so that it is a point of its tiles' lattices too. */
enum { JOIN_ANCHOR_STEPS = 1024 };

/* A mesh that covers fewer cells of the depth buffer is hidden or seen as a whole. */
enum { LEAST_CELLS_CULLED_IN_PARTS = 12 };

/* The lattice point nearest the eye. */
static void anchor_near_eye(weir_cut *cut, bool is_far) {
    const weir_cut_mesh *mesh = cut->mesh;
    vec3 eye = is_far ? (vec3){0, 0, 0} : transform_point_inverse(&mesh->to_view, (vec3){0, 0, 0});
    for (int axis = 0; axis < 3; axis++) {
        double at = vec3_axis(eye, axis);
        cut->anchor[axis] = at > 0 ? (int32_t)WEIR_MIN(at, mesh->lattice_size[axis]) : 0;
        if (mesh->port_lists)
            cut->anchor[axis] -= cut->anchor[axis] % JOIN_ANCHOR_STEPS;
    }
    cut->anchor_in_view = transform_point(&mesh->to_view, VEC3(cut->anchor));
}

/* A part whose lattice holds its join's anchor takes that one. The shader then gives a vertex that two tiles share
 * the same bits from either, or from the join. A part with far finer steps needs an anchor nearer to itself. */
static bool share_anchor(weir_cut *cut, const weir_cut *join) {
    if (!(cut->stretch * 16 >= join->stretch))
        return false;
    vec3 at = transform_point_inverse(&cut->mesh->to_view, join->anchor_in_view);
    for (int axis = 0; axis < 3; axis++) {
        double steps = vec3_axis(at, axis);
        if (!(fabs(steps) < 1 << 30))
            return false;
        cut->anchor[axis] = (int32_t)(steps + copysign(0.5, steps));
        if (!(fabs(steps - cut->anchor[axis]) < 1e-3))
            return false;
    }
    cut->anchor_in_view = join->anchor_in_view;
    return true;
}

bool weir_cut_place(weir_cut *cut, const weir_cut_mesh *mesh, const weir_cut *join) {
    const weir_cut_view *view = cut->view;
    vec3 size = VEC3(mesh->lattice_size);
    cut->mesh = mesh;
    cut->stretch = transform_stretch(&mesh->to_view);
    vec3 centre = transform_point(&mesh->to_view, vec3_scale(size, 0.5));
    for (int axis = 0; axis < 3; axis++)
        cut->to_view.columns[axis] = float4_of(transform_column(&mesh->to_view, axis));
    cut->to_view.columns[3] = float4_of(centre);
    weir_box box = {.half_size = float4_of(size) * 0.5f + (float4){1, 1, 1}};
    weir_box in_view = weir_box_transform(box, &cut->to_view);
    if (!weir_camera_sees_box(view->camera, in_view.centre, in_view.half_size))
        return false;
    cut->is_culled_in_parts = false;
    if (view->occlusion) {
        weir_matrix projection = weir_occlusion_projection(view->occlusion, &cut->to_view);
        cut->footprint = weir_occlusion_footprint(view->occlusion, &projection, box);
        if (weir_occlusion_hides_footprint(view->occlusion, cut->footprint))
            return false;
        cut->is_culled_in_parts = weir_footprint_cells(cut->footprint) >= LEAST_CELLS_CULLED_IN_PARTS;
    }
    const double distance = vec3_length(centre);
    const bool is_orthographic = view->camera->view.ortho_height > 0;
    cut->distance = (float)(is_orthographic ? fmax(vec3_dot(centre, view->camera->forward), 0) : distance);
    if (!join || !share_anchor(cut, join))
        anchor_near_eye(cut, distance > 2 * vec3_largest(size) * cut->stretch);
    cut->to_view.columns[3] = float4_of(cut->anchor_in_view);
    if (cut->is_culled_in_parts)
        cut->projection = weir_occlusion_projection(view->occlusion, &cut->to_view);
    return true;
}
