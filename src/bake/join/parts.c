/* A join's parts: which they are, where they lie, which level of each is copied, and the lattice that holds them.
 */
#include "bake/join/builder.h"

/* A mesh with more instances than this is a crowd. */
enum { CROWD_USES = 8 };

/* A few parts are cheap to draw one by one, so their join starts coarse and takes few pages. Very many are drawn
 * from the join until they are large on the screen, so it starts from the finest groups of their roots. */
enum { SMALL_JOIN_TRIANGLES = 4096, PARTS_PER_TRIANGLE = 16 };

/* One part stands for about this many at most. Once a cell opens, each of its parts is culled and drawn by itself,
 * so a larger one would cost a view many that are hidden, or far under a pixel wide. */
enum { MOST_THINNING = 32 };

/* A part that is this many times as wide as its crowd's median is a landmark, and is not thinned out. */
enum { LANDMARK_WIDTHS = 16 };

/* A part as wide as its join gets this many triangles whatever their number, lest its error be the join's. */
enum { WIDEST_PART_TRIANGLES = 4096 };

/* How many steps all but the smallest parts get across. */
enum { STEPS_ACROSS_PART = 128 };

/* How much finer than a tile's the lattice is, where it cannot hold the tile's points exactly. */
enum { MISALIGNED_REFINEMENT = 64 };

/* The origin is a multiple of this many steps, as the anchors of geometry/cut.c need. */
enum { ORIGIN_STEPS = 1024 };

/* A merged pack's counts have passed no importer. */
static bool has_surface(const weir_scene_mesh *mesh) {
    return mesh->triangles && mesh->material_count;
}

bool weir_join_list_parts(join_builder *builder, uint32_t node) {
    const weir_scene *scene = &builder->context->baked->scene;
    const weir_node *nodes = scene->nodes.data;
    for (uint32_t i = node; i <= node + nodes[node].descendants; i++) {
        if (i != node && nodes[i].flags & WEIR_NODE_MOVABLE) {
            i += nodes[i].descendants;
        } else if (nodes[i].mesh != WEIR_NONE && has_surface(&scene->meshes.data[nodes[i].mesh])) {
            if (!WEIR_PUSH(builder->memory.heap, &builder->parts, (join_part){.node = i, .border = WEIR_NONE}))
                return false;
            builder->context->mesh_uses[nodes[i].mesh]++;
        }
    }
    /* The join goes on the lowest node that holds them all, so that it serves that node's instances too. */
    if (builder->parts.count) {
        uint32_t last = builder->parts.data[builder->parts.count - 1].node;
        for (node = builder->parts.data->node; node + nodes[node].descendants < last;)
            node = nodes[node].parent;
    }
    builder->join.node = node;
    return true;
}

/* Placing them */

static weir_transform part_to_node(const join_builder *builder, const join_part *part) {
    return weir_node_to_ancestor(builder->context->baked->scene.nodes.data, part->node, builder->join.node);
}

weir_transform weir_part_to_frame(const join_builder *builder, const join_part *part) {
    weir_transform to_node = part_to_node(builder, part);
    weir_transform from_lattice = weir_lattice_transform(&part_baked(builder, part)->lattice);
    weir_transform to_frame = transform_multiply(&builder->node_to_frame, &to_node);
    /* For a part in the frame itself, the product is the identity but for rounding, which would break ties. */
    bool is_in_frame = true;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            is_in_frame &= to_node.m[row][column] == builder->join.frame.m[row][column];
    return is_in_frame ? from_lattice : transform_multiply(&to_frame, &from_lattice);
}

static weir_transform invert(const weir_transform *transform) {
    weir_transform linear = *transform, inverse;
    linear.m[0][3] = linear.m[1][3] = linear.m[2][3] = 0;
    vec3 columns[] = {
        transform_point_inverse(&linear, (vec3){1, 0, 0}), transform_point_inverse(&linear, (vec3){0, 1, 0}),
        transform_point_inverse(&linear, (vec3){0, 0, 1}), transform_point_inverse(transform, (vec3){0, 0, 0})};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            inverse.m[row][column] = vec3_axis(columns[column], row);
    return inverse;
}

/* Tiles usually share one transform. In that frame, their lattices are parts of the join's. */
static void choose_frame(join_builder *builder) {
    builder->join.frame = builder->node_to_frame = transform_scale_and_move(1, (vec3){0, 0, 0});
    WEIR_EACH (const join_part, part, &builder->parts) {
        if (part_baked(builder, part)->border.first_page == WEIR_NONE ||
            builder->context->mesh_uses[part_mesh(builder, part)] > CROWD_USES)
            continue;
        weir_transform frame = part_to_node(builder, part);
        double stretch = transform_stretch(&frame);
        bool keeps_shape = transform_determinant(&frame) > 0.99 * stretch * stretch * stretch;
        if (keeps_shape && stretch > 1e-9 && stretch < 1e9) {
            builder->join.frame = frame;
            builder->node_to_frame = invert(&frame);
        }
        return;
    }
}

static box3 part_bounds(const join_builder *builder, const join_part *part, double *width) {
    weir_transform to_frame = weir_part_to_frame(builder, part);
    const uint32_t *size = part_baked(builder, part)->lattice.size;
    double sum = 0, shortest = HUGE_VAL;
    for (int axis = 0; axis < 3; axis++) {
        double side = vec3_length(transform_column(&to_frame, axis)) * size[axis];
        sum += side;
        shortest = fmin(shortest, side);
    }
    *width = (sum - shortest) / 2;
    return box3_transform((box3){{0, 0, 0}, VEC3(size)}, &to_frame);
}

bool weir_join_place_parts(join_builder *builder) {
    choose_frame(builder);
    double width;
    bool finite = true;
    builder->bounds = BOX3_EMPTY;
    WEIR_EACH (const join_part, part, &builder->parts) {
        box3 bounds = part_bounds(builder, part, &width);
        finite &= vec3_finite(bounds.low) && vec3_finite(bounds.high);
        builder->bounds = box3_join(builder->bounds, bounds);
    }
    double extent = vec3_largest(box3_size(builder->bounds)), farthest = largest_coordinate(builder->bounds);
    if (!(finite && extent > MIN_LATTICE_EXTENT && farthest < WEIR_MAX_COORDINATE && extent > ldexp(farthest, -36)))
        return false;
    WEIR_EACH (join_part, part, &builder->parts) {
        vec3 centre = box3_centre(part_bounds(builder, part, &width));
        vec3_store_float(vec3_sub(centre, box3_centre(builder->bounds)), part->centre);
        part->width = (float)width;
    }
    return true;
}

/* Choosing their levels */

static weir_status count_root(join_context *context, uint32_t mesh, weir_error *error) {
    uint16_t *triangles = context->root_triangles[mesh];
    for (uint32_t number = context->baked->meshes[mesh].root.usage.groups; !triangles[0] && number--;) {
        const weir_group *group;
        WEIR_TRY(weir_group_reader_load(context->reader, mesh, weir_target(WEIR_TARGET_ROOT_GROUP, number), &group,
                                        error));
        triangles[number] = WEIR_MAX(group->triangles, 1);
    }
    return WEIR_OK;
}

static bool is_in_crowd(const join_builder *builder, const join_part *part) {
    return part->kind != TIED_PART && builder->context->mesh_uses[part_mesh(builder, part)] > CROWD_USES;
}

/* The finest group of its root within the allowance, or else the coarsest. */
static void choose_root_group(const join_builder *builder, join_part *part, size_t allowance) {
    const uint16_t *triangles = builder->context->root_triangles[part_mesh(builder, part)];
    while (part->root_group + 1 < part_baked(builder, part)->root.usage.groups &&
           triangles[part->root_group] > allowance)
        part->root_group++;
    part->triangles = triangles[part->root_group];
}

/* The binary exponent of the width that this percentage of the parts are under, by a histogram. */
static int width_exponent(const join_builder *builder, size_t percent) {
    enum { LOWEST_EXPONENT = -128, OCTAVES = 256 };
    size_t histogram[OCTAVES] = {0};
    WEIR_EACH (const join_part, part, &builder->parts)
        histogram[part->width > 0 ? WEIR_CLAMP(ilogbf(part->width) - LOWEST_EXPONENT, 0, OCTAVES - 1) : 0]++;
    int octave = 0;
    for (size_t seen = histogram[0]; seen * 100 <= builder->parts.count * percent;)
        seen += histogram[++octave];
    return octave + LOWEST_EXPONENT;
}

/* Landmarks are kept if there is room for them, which is sought among ever wider parts. */
static double least_landmark_width(const join_builder *builder) {
    for (double width = ldexp(LANDMARK_WIDTHS, width_exponent(builder, 50));; width *= 2) {
        uint64_t triangles = 0;
        WEIR_EACH (const join_part, part, &builder->parts)
            triangles += is_in_crowd(builder, part) && part->width >= width ? part->triangles : 0;
        if (triangles <= CROWD_TRIANGLES)
            return width;
    }
}

weir_status weir_join_choose_levels(join_builder *builder, weir_error *error) {
    size_t count = builder->parts.count, crowd = 0;
    WEIR_EACH (const join_part, part, &builder->parts)
        crowd += is_in_crowd(builder, part);
    size_t allowance = WEIR_MAX(SMALL_JOIN_TRIANGLES / count, count / PARTS_PER_TRIANGLE);
    size_t crowd_allowance = WEIR_MIN(allowance, CROWD_TRIANGLES / WEIR_MAX(crowd, 1));
    uint64_t crowd_triangles = 0;
    WEIR_EACH (join_part, part, &builder->parts) {
        if (part->kind == TIED_PART)
            continue;
        WEIR_TRY(count_root(builder->context, part_mesh(builder, part), error));
        double share = part->width / vec3_largest(box3_size(builder->bounds));
        size_t by_width = (size_t)fmin(share * share * WIDEST_PART_TRIANGLES, WIDEST_PART_TRIANGLES);
        choose_root_group(builder, part,
                          is_in_crowd(builder, part) ? crowd_allowance : WEIR_MAX(allowance, by_width));
        crowd_triangles += is_in_crowd(builder, part) ? part->triangles : 0;
    }
    /* Thinning a little would save little, and one that is enlarged is a poor likeness. It starts late and then
     * goes far enough that the instances' own records are most of a very large crowd. */
    if (crowd_triangles <= (uint64_t)4 * CROWD_TRIANGLES)
        return WEIR_OK;
    builder->thinning = (uint32_t)WEIR_MIN(2 * crowd_triangles / CROWD_TRIANGLES, MOST_THINNING);
    double landmark_width = least_landmark_width(builder);
    WEIR_EACH (join_part, part, &builder->parts)
        if (is_in_crowd(builder, part) && part->width < landmark_width)
            part->kind = THINNED_PART;
    return WEIR_OK;
}

/* The lattice */

/* The coarsest step that holds a tile's points, or else comes close to them. */
static double step_for_tile(const weir_transform *to_frame) {
    double stretch = transform_stretch(to_frame), step = ldexp(1, ilogb(stretch));
    bool aligned = true;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++)
            aligned &= to_frame->m[row][column] == rint(to_frame->m[row][column] / step) * step;
    return aligned ? step : step / MISALIGNED_REFINEMENT;
}

void weir_join_choose_lattice(join_builder *builder) {
    box3 bounds = builder->bounds;
    double extent = vec3_largest(box3_size(bounds));
    double step =
        fmin(ldexp(1, width_exponent(builder, 5)) / STEPS_ACROSS_PART, power_of_two_above(extent / (1 << 14)));
    WEIR_EACH (const part_border, border, &builder->borders)
        if (border->tied)
            step = fmin(step, step_for_tile(&border->to_frame));
    /* Parts that are grown to stand for others need room. */
    vec3 margin = {extent / 64, extent / 64, extent / 64};
    bounds = (box3){vec3_sub(bounds.low, margin), vec3_add(bounds.high, margin)};
    step = fmax(step, finest_step_across(extent * 1.125));
    builder->lattice.step = step;
    for (int axis = 0; axis < 3; axis++) {
        double origin = floor(vec3_axis(bounds.low, axis) / (ORIGIN_STEPS * step)) * ORIGIN_STEPS * step;
        builder->lattice.origin[axis] = origin;
        builder->lattice.size[axis] = (uint32_t)ceil((vec3_axis(bounds.high, axis) - origin) / step);
    }
}
