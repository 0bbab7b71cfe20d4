/* Chooses a mesh's lattice, and rounds its positions to it.
 *
 * The base step suits the mesh as a whole. Where the mesh has detail that this would spoil, the lattice's step is
 * the base step halved several times, and only the vertices of short edges use those extra bits. The rest stay on
 * the sub-lattice of the base step, where their low bits are zeros that compress.
 *
 * Extra bits belong to a cell of the base step, so that all the copies of a vertex round alike. A leaf of a large
 * mesh does not see all the edges of a vertex that it shares, so that has all the bits. */
#include "bake/cluster/cell_forest.h"

/* A short edge is one that its step does not give EDGE_BITS bits. */
enum { EDGE_BITS = 4, SHORT_EDGE_STEPS = 1 << EDGE_BITS };
typedef enum edge_class { LONG_EDGE, SHORT_EDGE, TINY_EDGE } edge_class;

typedef struct lattice_cell {
    uint8_t bits;        /* the extra bits that its shortest edge wants */
    uint8_t patch_bits;  /* of a patch's root: the same for the patch */
    uint8_t patch_edges; /* of a patch's root: up to DETAIL_EDGES */
} lattice_cell;

typedef struct lattice_builder {
    weir_source_mesh source;
    lattice_plan plan;
    bool is_leaf; /* so the plan's extra bits are settled */
    lattice_mesh *mesh;
    uint8_t *triangle_classes; /* the edge_class of each one's shortest edge */
    size_t class_counts[TINY_EDGE + 1];
    uint8_t *vertex_bits; /* how many of the extra bits each vertex uses; NULL if there are none */
    cell_forest patches;
    lattice_cell *cells;
} lattice_builder;

/* The base step */

enum { LOWEST_EXPONENT = -80 };

void weir_edges_sample(const weir_source_mesh *source, size_t samples, edge_histogram *edges) {
    size_t index_count = 3 * source->triangle_count;
    /* One more than a multiple of 3, so that the samples take each of a triangle's edges in turn. */
    size_t stride = (index_count / samples) / 3 * 3 + 1;
    for (size_t i = 0; i < index_count; i += stride) {
        size_t next = i % 3 == 2 ? i - 2 : i + 1;
        double length =
            vec3_distance(source->positions[source->indices[i]], source->positions[source->indices[next]]);
        if (length > 0 && isfinite(length))
            edges->counts[WEIR_CLAMP(ilogb(length) - LOWEST_EXPONENT, 0, EDGE_OCTAVES - 1)] += stride;
    }
}

/* The length that one in `rarity` of the edges is under, rounded down to a power of two. */
static double edge_quantile(const edge_histogram *edges, uint64_t rarity) {
    uint64_t total = 0, seen = edges->counts[0];
    for (int octave = 0; octave < EDGE_OCTAVES; octave++)
        total += edges->counts[octave];
    int octave = 0;
    while (octave + 1 < EDGE_OCTAVES && seen * rarity <= total)
        seen += edges->counts[++octave];
    return ldexp(1, octave + LOWEST_EXPONENT);
}

/* Degrees. Longitudes and latitudes beside heights in metres make a needle, across which a lattice that suits its
 * length has a step or two. */

typedef struct needle {
    double width; /* 0 if the mesh cannot be in degrees */
    double length;
    double spacing;   /* of its vertices, if they were spread evenly across it */
    bool is_on_globe; /* it lies away from its axis, and within a full turn */
} needle;

static needle measure_needle(box3 bounds, const edge_histogram *edges) {
    enum { LEAST_ASPECT = 16, FULL_TURN = 360, LEAST_OFFSET = 4 };
    /* From a centimetre to 28 km. Less is an exporter's rounding of a straight line. */
    const double least_width = 1e-7, most_width = 0.25;
    needle found = {.length = vec3_largest(box3_size(bounds))};
    double offset = 0, edge_count = 0;
    for (int axis = 0, long_axes = 0; axis < 3; axis++) {
        double size = vec3_axis(box3_size(bounds), axis);
        if (size == found.length && !long_axes++)
            continue;
        found.width = fmax(found.width, size);
        offset = fmax(offset, fabs(vec3_axis(bounds.high, axis)));
    }
    if (found.width * LEAST_ASPECT > found.length || found.width < least_width || found.width > most_width)
        return (needle){0};
    for (int octave = 0; octave < EDGE_OCTAVES; octave++)
        edge_count += (double)edges->counts[octave];
    found.spacing = found.width / sqrt(edge_count / 6 + 1);
    found.is_on_globe = offset <= FULL_TURN && offset >= LEAST_OFFSET * found.width;
    return found;
}

/* A rod or a wire may pass for a mesh in degrees, but is seldom very thin, and has few vertices. In a glTF the
 * offset may be its node's. */
static double step_across_needle(needle found) {
    enum { CERTAIN_ASPECT = 2048 };
    if (found.width && found.width * CERTAIN_ASPECT < found.length)
        return power_of_two_above(fmin(found.spacing / SHORT_EDGE_STEPS, found.width / (1 << 16))) / 2;
    return found.is_on_globe ? power_of_two_above(found.spacing / SHORT_EDGE_STEPS) / 2 : INFINITY;
}

weir_status weir_lattice_check(const lattice_plan *plan, const edge_histogram *edges, weir_error *error) {
    enum { LEAST_STEPS_APART = 8 };
    needle found = box3_empty(plan->bounds) ? (needle){0} : measure_needle(plan->bounds, edges);
    if (!found.is_on_globe || found.spacing >= LEAST_STEPS_APART * plan->base.step)
        return WEIR_OK;
    return WEIR_FAIL(
        error, WEIR_UNSUPPORTED,
        "it is %g long but only %g wide, as if in degrees with heights in metres, and a pack lacks the "
        "precision to keep that shape; project it to metres, such as UTM's",
        found.length, found.width);
}

static double step_for_bits(double extent, uint32_t bits) {
    return power_of_two_above(extent / ((1 << bits) - 2));
}

/* A standard step keeps 16 bits across the mesh, EDGE_BITS across 95% of its edges, and a millimetre if its units
 * are metres. A compact one keeps COMPACT_BITS, and EDGE_BITS across half of the edges. */
static double choose_step(box3 bounds, double extent, const edge_histogram *edges, bool is_compact) {
    enum { COMPACT_BITS = 15 };
    double step =
        is_compact ? fmin(step_for_bits(extent, COMPACT_BITS), edge_quantile(edges, 2) / SHORT_EDGE_STEPS)
                   : fmin(fmin(step_for_bits(extent, 16), edge_quantile(edges, 20) / SHORT_EDGE_STEPS), 1.0 / 1024);
    return fmin(step, step_across_needle(measure_needle(bounds, edges)));
}

static lattice_plan plan_lattice(const weir_hierarchy_desc *desc, box3 bounds, const edge_histogram *edges,
                                 bool has_grid) {
    if (box3_empty(bounds))
        return (lattice_plan){.bounds = bounds, .base.step = 1, .finest_step = 1};
    double extent = WEIR_MAX(vec3_largest(box3_size(bounds)), MIN_LATTICE_EXTENT);
    bool is_compact = weir_hierarchy_is_compact(desc);
    /* An image's rectangle must keep its size, and a few bytes pay for that. */
    bool is_one_quad = desc->mesh->triangles == 2;
    uint32_t bits = is_one_quad ? 0 : desc->scene->desc->precision.position_bits;
    double step = bits ? step_for_bits(extent, bits)
                       : choose_step(bounds, extent, edges, is_compact && !has_grid && !is_one_quad);
    step = fmax(fmax(step, desc->mesh->rounded_to), finest_step_across(extent));
    refinement refined = is_compact ? REFINE_DETAIL_ALONE : REFINE_SHORT_EDGES;
    /* A finer lattice ends on the sub-lattice, up to a base step beyond each side. */
    return (lattice_plan){.bounds = bounds,
                          .base = lattice_with_step(bounds, step),
                          .finest_step = fmin(finest_step_across(extent + 2 * step), step),
                          .refined = bits || has_grid ? REFINE_NOTHING : refined};
}

lattice_plan weir_lattice_plan(const weir_hierarchy_desc *desc, box3 bounds, const edge_histogram *edges) {
    return plan_lattice(desc, bounds, edges, false);
}

lattice_plan weir_lattice_plan_for_grid(const weir_hierarchy_desc *desc, box3 bounds, const edge_histogram *edges) {
    return plan_lattice(desc, bounds, edges, true);
}

/* Detail */

static double squared_edge(const lattice_builder *builder, size_t triangle, size_t corner) {
    const uint32_t *corners = builder->source.indices + 3 * triangle;
    vec3 edge =
        vec3_sub(builder->source.positions[corners[corner]], builder->source.positions[corners[(corner + 1) % 3]]);
    return vec3_dot(edge, edge);
}

static edge_class classify_edge(const lattice_builder *builder, double squared_length) {
    double squared_step = builder->plan.base.step * builder->plan.base.step;
    if (squared_length >= SHORT_EDGE_STEPS * SHORT_EDGE_STEPS * squared_step)
        return LONG_EDGE;
    return squared_length >= TINY_EDGE_STEPS * TINY_EDGE_STEPS * squared_step ? SHORT_EDGE : TINY_EDGE;
}

static edge_class classify_triangle(const lattice_builder *builder, size_t triangle) {
    double first = squared_edge(builder, triangle, 0);
    double second = squared_edge(builder, triangle, 1);
    double third = squared_edge(builder, triangle, 2);
    return classify_edge(builder, WEIR_MIN(WEIR_MIN(first, second), third));
}

size_t weir_count_tiny_triangles(const lattice_plan *plan, const weir_source_mesh *source) {
    lattice_builder builder = {.source = *source, .plan = *plan};
    size_t count = 0;
    for (size_t t = 0; t < source->triangle_count; t++)
        count += classify_triangle(&builder, t) == TINY_EDGE;
    return count;
}

/* The only pass that reads every triangle. The later ones skip those with long edges, which are nearly all. False
 * when out of memory. */
static bool classify_triangles(lattice_builder *builder, weir_scope *scratch) {
    builder->triangle_classes = WEIR_NEW(scratch, uint8_t, builder->source.triangle_count);
    if (!builder->triangle_classes)
        return false;
    for (size_t t = 0; t < builder->source.triangle_count; t++) {
        edge_class shortest = classify_triangle(builder, t);
        builder->triangle_classes[t] = (uint8_t)shortest;
        if (shortest != LONG_EDGE)
            builder->class_counts[shortest]++;
    }
    return true;
}

/* Joins the patches at the ends of a tiny edge. One that is detail makes the lattice fine enough for itself. */
static void join_patches(lattice_builder *builder, const uint32_t ends[2], uint8_t bits) {
    uint32_t root = cell_forest_root(&builder->patches, ends[0]);
    uint32_t other_root = cell_forest_root(&builder->patches, ends[1]);
    builder->patches.parents[other_root] = root;
    lattice_cell *patch = &builder->cells[root];
    const lattice_cell *other = &builder->cells[other_root];
    int edges = patch->patch_edges + 1 + (other != patch ? other->patch_edges : 0);
    patch->patch_edges = (uint8_t)WEIR_MIN(edges, DETAIL_EDGES);
    patch->patch_bits = WEIR_MAX(WEIR_MAX(patch->patch_bits, other->patch_bits), bits);
    if (edges >= DETAIL_EDGES && !builder->is_leaf)
        builder->plan.extra_bits = WEIR_MAX(builder->plan.extra_bits, patch->patch_bits);
}

/* An edge that no lattice could hold wants nothing. Many are an exporter's rounding, as at the pole of a sphere. */
static void add_edge(lattice_builder *builder, size_t triangle, size_t corner) {
    double squared_length = squared_edge(builder, triangle, corner);
    edge_class length_class = classify_edge(builder, squared_length);
    if (length_class == LONG_EDGE || squared_length < builder->plan.finest_step * builder->plan.finest_step)
        return;
    double wanted_step = fmax(sqrt(squared_length) / SHORT_EDGE_STEPS, builder->plan.finest_step);
    uint8_t bits = (uint8_t)(ilogb(builder->plan.base.step) - ilogb(wanted_step));
    uint32_t ends[2];
    for (size_t end = 0; end < 2; end++) {
        uint32_t vertex = builder->source.indices[3 * triangle + (corner + end) % 3];
        ends[end] = cell_forest_add(&builder->patches, vertex);
        builder->cells[ends[end]].bits = WEIR_MAX(builder->cells[ends[end]].bits, bits);
    }
    if (length_class == TINY_EDGE)
        join_patches(builder, ends, bits);
}

static void add_triangles(lattice_builder *builder, edge_class shortest) {
    for (size_t t = 0; t < builder->source.triangle_count; t++)
        if (builder->triangle_classes[t] == shortest)
            for (size_t corner = 0; corner < 3; corner++)
                add_edge(builder, t, corner);
}

/* Finds the patches, which raise the plan's extra bits. False when out of memory. */
static bool find_detail(lattice_builder *builder, weir_scope *scratch) {
    const lattice_plan *plan = &builder->plan;
    size_t vertex_count = builder->source.vertex_count;
    if (!classify_triangles(builder, scratch))
        return false;
    bool may_raise = !builder->is_leaf && 3 * builder->class_counts[TINY_EDGE] >= DETAIL_EDGES &&
                     plan->finest_step != plan->base.step && plan->refined != REFINE_NOTHING;
    if (!may_raise && !plan->extra_bits)
        return true;
    size_t corner_count = 3 * (builder->class_counts[SHORT_EDGE] + builder->class_counts[TINY_EDGE]);
    builder->cells = WEIR_NEW(scratch, lattice_cell, vertex_count);
    builder->patches = (cell_forest){.lattice = plan->base, .positions = builder->source.positions};
    if (!cell_forest_allocate(&builder->patches, vertex_count, WEIR_MIN(corner_count, vertex_count) + 1, scratch))
        return false;
    add_triangles(builder, TINY_EDGE);
    return true;
}

bool weir_lattice_plan_detail(weir_heap *heap, const weir_source_mesh *source, lattice_plan *plan) {
    weir_scope scratch = {.heap = heap};
    lattice_builder builder = {.source = *source, .plan = *plan};
    bool ok = find_detail(&builder, &scratch);
    *plan = builder.plan;
    weir_scope_free(&scratch);
    return ok;
}

/* The finer lattice is now paid for, so every short edge may as well use it, unless each bit counts. False when out
 * of memory. */
static bool choose_vertex_bits(lattice_builder *builder, const bool *is_shared, weir_scope *scratch) {
    bool refines_all = builder->plan.refined == REFINE_SHORT_EDGES;
    if (refines_all)
        add_triangles(builder, SHORT_EDGE);
    builder->vertex_bits = WEIR_NEW(scratch, uint8_t, builder->source.vertex_count);
    if (!builder->vertex_bits)
        return false;
    for (uint32_t i = 0; i < builder->source.vertex_count; i++) {
        uint32_t cell = *cell_forest_find(&builder->patches, i);
        if (is_shared && is_shared[i])
            builder->vertex_bits[i] = (uint8_t)builder->plan.extra_bits;
        else if (cell != WEIR_NONE &&
                 (refines_all ||
                  builder->cells[cell_forest_root(&builder->patches, cell)].patch_edges >= DETAIL_EDGES))
            builder->vertex_bits[i] = (uint8_t)WEIR_MIN(builder->cells[cell].bits, builder->plan.extra_bits);
    }
    return true;
}

/* A refined lattice's ends are rounded outwards to the sub-lattice, since a vertex with extra bits may lie beyond
 * the base's. */
weir_lattice weir_planned_lattice(const lattice_plan *plan) {
    if (!plan->extra_bits)
        return plan->base;
    double base_step = plan->base.step;
    weir_lattice lattice = {.step = ldexp(base_step, -plan->extra_bits)};
    for (int axis = 0; axis < 3; axis++) {
        lattice.origin[axis] = floor(vec3_axis(plan->bounds.low, axis) / base_step) * base_step;
        double base_steps = ceil((vec3_axis(plan->bounds.high, axis) - lattice.origin[axis]) / base_step);
        lattice.size[axis] = (uint32_t)base_steps << plan->extra_bits;
    }
    return lattice;
}

/* Rounding */

/* The points overwrite the positions, and the two types alias, so both go through memcpy. */
static lattice_point round_vertex(const lattice_builder *builder, size_t vertex) {
    vec3 position;
    memcpy(&position, builder->source.positions + vertex, sizeof position);
    int spare_bits = builder->vertex_bits ? builder->plan.extra_bits - builder->vertex_bits[vertex] : 0;
    return round_position(&builder->mesh->lattice, position, spare_bits);
}

static void count_if_collapsed(const lattice_builder *builder, size_t triangle, double noise) {
    const uint32_t *corners = builder->source.indices + 3 * triangle;
    lattice_point points[3];
    for (size_t c = 0; c < 3; c++)
        points[c] = round_vertex(builder, corners[c]);
    bool collapsed = false;
    double squared_longest = 0;
    for (size_t c = 0; c < 3; c++) {
        collapsed |= same_position(&points[c], &points[(c + 1) % 3]);
        squared_longest = fmax(squared_longest, squared_edge(builder, triangle, c));
    }
    const vec3 *at = builder->source.positions;
    double twice_area = vec3_length(triangle_normal(at[corners[0]], at[corners[1]], at[corners[2]]));
    if (!collapsed || twice_area <= sqrt(squared_longest) * noise)
        return;
    builder->mesh->dropped.collapsed++;
    if (sqrt(squared_longest) < TINY_EDGE_STEPS * builder->plan.finest_step)
        builder->mesh->dropped.too_small++;
}

/* A triangle had no area to lose if its height is within the last few bits of the source's coordinates. */
static void count_collapsed(const lattice_builder *builder) {
    double noise = ldexp(largest_coordinate(builder->plan.bounds), -50);
    for (size_t t = 0; builder->class_counts[TINY_EDGE] && t < builder->source.triangle_count; t++)
        if (builder->triangle_classes[t] == TINY_EDGE)
            count_if_collapsed(builder, t, noise);
}

static bool build_lattice(lattice_builder *builder, const bool *is_shared, weir_scope *scratch) {
    lattice_mesh *mesh = builder->mesh;
    if (!find_detail(builder, scratch) ||
        (builder->plan.extra_bits && !choose_vertex_bits(builder, is_shared, scratch)))
        return false;
    mesh->lattice = weir_planned_lattice(&builder->plan);
    mesh->base_step = box3_empty(builder->plan.bounds) ? 0 : builder->plan.base.step;
    count_collapsed(builder);
    /* A point is smaller than a position, so no position is overwritten before it is read. */
    for (size_t i = 0; i < mesh->vertex_count; i++) {
        lattice_point point = round_vertex(builder, i);
        memcpy(mesh->points + i, &point, sizeof point);
    }
    return true;
}

bool weir_mesh_round_positions(weir_heap *heap, const weir_source_mesh *source, const lattice_plan *plan,
                               const bool *is_shared, lattice_mesh *mesh) {
    weir_scope scratch = {.heap = heap};
    lattice_builder builder = {.source = *source, .plan = *plan, .is_leaf = is_shared != NULL, .mesh = mesh};
    bool ok = build_lattice(&builder, is_shared, &scratch);
    weir_scope_free(&scratch);
    return ok;
}
