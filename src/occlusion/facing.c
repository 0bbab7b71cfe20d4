/* Takes a mesh's patches to the screen: which side of each is seen, which cells it may touch, and how deep it may
 * lie there. Patches that a clip plane cuts are left out, as are those that the near plane may cut within the view.
 */
#include "occlusion/state.h"

enum { LEAST_MESH_CELLS = 30, LEAST_MESH_SIDE = 3, LEAST_WIDTH_IN_CELLS = 3, MOST_EDGES_PER_OPEN_CELL = 100 };

/* A group whose area covers fewer cells than this for each edge costs more than it is likely to save. */
static const float LEAST_CELLS_PER_EDGE = 0.05f;

bool weir_occlusion_begin_mesh(weir_occlusion *occlusion, const weir_matrix *to_view, weir_footprint footprint) {
    if (weir_footprint_cells(footprint) < LEAST_MESH_CELLS || footprint.right - footprint.left < LEAST_MESH_SIDE ||
        footprint.top - footprint.bottom < LEAST_MESH_SIDE || !occlusion->edges_left)
        return false;
    occluding_mesh *mesh = &occlusion->mesh;
    footprint.depth *= occlusion->orthographic ? 1 : LEAST_DEPTH_GAINED;
    mesh->open_cells = occlusion->kernels->count_farther(&occlusion->cells, footprint);
    if (mesh->open_cells < LEAST_MESH_CELLS)
        return false;
    mesh->patch_count = mesh->edge_count = 0;
    mesh->to_view = *to_view;
    mesh->projection = weir_occlusion_projection(occlusion, to_view);
    weir_transform three;
    float stretch = 0;
    for (int i = 0; i < 4; i++) {
        float4 column = mesh->projection.columns[i];
        three.m[0][i] = column[0];
        three.m[1][i] = column[1];
        three.m[2][i] = column[occlusion->orthographic ? 2 : 3];
        stretch = fmaxf(stretch, i < 3 ? float4_length(to_view->columns[i]) : 0);
    }
    double determinant = transform_determinant(&three);
    mesh->origin = transform_point_inverse(&three, (vec3){0, 0, 0});
    for (int i = 0; i < 3; i++) {
        vec3 cofactors = vec3_cross(transform_column(&three, (i + 1) % 3), transform_column(&three, (i + 2) % 3));
        mesh->to_slopes[i] = float4_of(vec3_scale(cofactors, 1 / determinant));
    }
    mesh->handedness = (determinant > 0) == occlusion->orthographic ? 1 : -1;
    mesh->cells_per_step = stretch * occlusion->cells_per_unit;
    occlusion->groups.count = occlusion->sides.count = occlusion->patches[0].count = occlusion->patches[1].count =
        0;
    occlusion->seen_cells[0] = occlusion->seen_cells[1] = 0;
    return vec3_finite(mesh->origin);
}

static bool is_cut_by_a_plane(const weir_occlusion *occlusion, weir_box box) {
    weir_box in_view = weir_box_transform(box, &occlusion->mesh.to_view);
    bool is_cut = false;
    for (const float4 *plane = occlusion->planes; plane < occlusion->planes + occlusion->plane_count; plane++)
        is_cut |=
            !(float4_dot(*plane, in_view.centre) + (*plane)[3] > float4_dot(float4_abs(*plane), in_view.half_size));
    return is_cut;
}

/* A patch's slab, turned to face the eye: back <= dot(slopes, v) <= front, where v is the mesh's three variables.
 */
typedef struct facing_slab {
    float4 slopes;
    float back, front;
    int side; /* 0 where the patch's front is seen, and 1 for its back */
} facing_slab;

static facing_slab face_the_eye(const weir_occlusion *occlusion, const weir_patch *patch, vec3 origin) {
    const float4 *to_slopes = occlusion->mesh.to_slopes;
    double height = vec3_dot(VEC3(patch->normal), origin);
    facing_slab slab = {to_slopes[0] * patch->normal[0] + to_slopes[1] * patch->normal[1] +
                            to_slopes[2] * patch->normal[2],
                        (float)(patch->back - height), (float)(patch->front - height), 0};
    if (occlusion->orthographic ? slab.slopes[2] > 0 : slab.back + slab.front < 0)
        return slab;
    return (facing_slab){-slab.slopes, -slab.front, -slab.back, 1};
}

/* Whether the eye and all of the near plane that is in view lie before the slab. */
static bool clears_near_plane(const weir_occlusion *occlusion, facing_slab slab) {
    float least = fminf(slab.slopes[0], 0) * (float)occlusion->cells.width +
                  fminf(slab.slopes[1], 0) * (float)occlusion->cells.height + slab.slopes[2];
    if (occlusion->orthographic)
        return least > slab.front;
    return slab.front * 0.99f < fminf(least * occlusion->rays.near_distance, 0);
}

/* No point of the patch is behind the back of its slab, or farther than the farthest of its box. */
static depth_bound bound_depth(const weir_occlusion *occlusion, facing_slab slab, float farthest) {
    float4 plane = occlusion->orthographic ? (float4){-slab.slopes[0], -slab.slopes[1], slab.back} / slab.slopes[2]
                                           : slab.slopes * (occlusion->rays.near_distance / slab.back);
    float4 size = float4_abs(plane);
    float rounding =
        2e-6f * float4_dot(size, (float4){(float)occlusion->cells.width, (float)occlusion->cells.height, 1});
    if (!(rounding < 1))
        return (depth_bound){.floor = farthest};
    /* The least within a cell and its margin, from the cell's corner. */
    float at_centre = plane[2] + (plane[0] + plane[1]) / 2;
    return (depth_bound){plane[0], plane[1], at_centre - (size[0] + size[1]) * (0.5f + CELL_MARGIN) - rounding,
                         farthest};
}

static void add_patch(weir_occlusion *occlusion, sheet_group *group, const weir_patch *patch, vec3 origin,
                      uint32_t sides) {
    facing_slab slab = face_the_eye(occlusion, patch, origin);
    if (!(sides >> slab.side & 1))
        return;
    weir_box box = {(float4){patch->centre[0], patch->centre[1], patch->centre[2]} + float4_of_ints(group->base),
                    {patch->half_size[0], patch->half_size[1], patch->half_size[2]}};
    float farthest;
    weir_footprint footprint = weir_box_footprint(occlusion, &occlusion->mesh.projection, box, &farthest);
    if (footprint.left == footprint.right || !(farthest > 0) ||
        (occlusion->plane_count && is_cut_by_a_plane(occlusion, box)))
        return;
    if (occlusion->orthographic && footprint.depth > occlusion->clear_depth)
        return;
    if (!(footprint.depth < 1)) {
        if (!clears_near_plane(occlusion, slab))
            return;
        group->is_clipped = true;
    }
    sheet_patches *patches = &occlusion->patches[slab.side];
    patches->data[patches->count++] = (sheet_patch){footprint, bound_depth(occlusion, slab, farthest),
                                                    .group = (uint32_t)(group - occlusion->groups.data),
                                                    .number = (uint8_t)(patch - group->occluder->patches)};
    occlusion->seen_cells[slab.side] += (float)weir_footprint_cells(footprint);
}

/* How many of a group's patches are worth drawing, at the size that the nearest of its largest has on the screen.
 */
static uint32_t count_worthwhile(const weir_occlusion *occlusion, const weir_occluder *occluder, int4 base) {
    const weir_patch *patches = occluder->patches;
    const weir_matrix *projection = &occlusion->mesh.projection;
    float w = projection->columns[3][3];
    for (int axis = 0; axis < 3; axis++)
        w += projection->columns[axis][3] * (patches->centre[axis] + (float)base[axis]) -
             fabsf(projection->columns[axis][3]) * patches->half_size[axis];
    float steps_per_cell = fmaxf(w, 0) / occlusion->mesh.cells_per_step;
    uint32_t count = 0;
    while (count < occluder->patch_count && patches[count].width >= LEAST_WIDTH_IN_CELLS * steps_per_cell)
        count = patches[count].width_end;
    float least_area =
        count ? LEAST_CELLS_PER_EDGE * (float)patches[count - 1].edge_end * steps_per_cell * steps_per_cell : 0;
    return occluder->area >= least_area ? count : 0;
}

/* Without memory for it, a group only hides nothing. */
void weir_occlusion_add_group(weir_occlusion *occlusion, const weir_occluder *occluder, int4 base,
                              const uint8_t *sides, size_t section_count) {
    uint32_t count = count_worthwhile(occlusion, occluder, base);
    if (!count || !WEIR_RESERVE(occlusion->heap, &occlusion->groups, 1) ||
        !WEIR_RESERVE(occlusion->heap, &occlusion->sides, section_count))
        return;
    const weir_patch *last = &occluder->patches[count - 1];
    occlusion->groups.data[occlusion->groups.count++] = (sheet_group){
        .occluder = occluder, .base = base, .last = last, .first_side = (uint32_t)occlusion->sides.count};
    memcpy(occlusion->sides.data + occlusion->sides.count, sides, section_count);
    occlusion->sides.count += section_count;
    occlusion->mesh.patch_count += count;
    occlusion->mesh.edge_count += last->edge_end;
}

static void add_patches(weir_occlusion *occlusion) {
    WEIR_EACH (sheet_group, group, &occlusion->groups) {
        vec3 origin = vec3_sub(occlusion->mesh.origin, VEC3(group->base));
        const uint8_t *sides = occlusion->sides.data + group->first_side;
        for (const weir_patch *patch = group->occluder->patches; patch <= group->last; patch++)
            if (sides[patch->section])
                add_patch(occlusion, group, patch, origin, sides[patch->section]);
    }
}

/* The back faces of a closed mesh lie behind its front faces, and little of them is left once those are drawn. */
void weir_occlusion_end_mesh(weir_occlusion *occlusion) {
    const occluding_mesh *mesh = &occlusion->mesh;
    if (mesh->edge_count > (size_t)mesh->open_cells * MOST_EDGES_PER_OPEN_CELL ||
        !WEIR_RESERVE(occlusion->heap, &occlusion->patches[0], mesh->patch_count) ||
        !WEIR_RESERVE(occlusion->heap, &occlusion->patches[1], mesh->patch_count))
        return;
    occlusion->edges_left -= WEIR_MIN(occlusion->edges_left, mesh->edge_count);
    add_patches(occlusion);
    weir_sheets_draw(occlusion, &occlusion->patches[0], occlusion->mesh.handedness);
    float unhidden = 0;
    WEIR_EACH (const sheet_patch, patch, &occlusion->patches[1])
        if (!weir_occlusion_hides_footprint(occlusion, patch->footprint))
            unhidden += (float)weir_footprint_cells(patch->footprint);
    if (unhidden > occlusion->seen_cells[0] / 2)
        weir_sheets_draw(occlusion, &occlusion->patches[1], -occlusion->mesh.handedness);
}
