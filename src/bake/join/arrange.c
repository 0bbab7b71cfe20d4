/* Divides a join's parts by a k-d tree, splitting each cell in the middle of its longest side: first into leaves,
 * then each leaf's parts of one kind and size into lists, and a thinned list into cells that one part stands for.
 */
#include "bake/join/builder.h"
#include "base/sort.h"

/* A list opens as a whole, so it is kept small. Its sections are what bound the count of its parents. */
enum { LIST_PORTS = 32, LIST_TRIANGLES = 512, LIST_SECTIONS = 128 };

/* Lists are also what occlusion culling sorts and tests. So one has no more area than this many of the join's parts
 * do on average, which gives a building among small things a list of its own. */
enum { LIST_MEAN_AREAS = 64 };

/* Few triangles of loose parts share vertices, so a leaf has fewer than a mesh's. */
enum { LEAF_TRIANGLES = CHUNK_TRIANGLES / 2 };

typedef struct part_range {
    join_part *parts;
    size_t count;
} part_range;

static void swap_parts(join_part *a, join_part *b) {
    join_part held = *a;
    *a = *b;
    *b = held;
}

static double area_of(part_range range) {
    double area = 0;
    for (size_t i = 0; i < range.count; i++)
        area += (double)range.parts[i].width * range.parts[i].width;
    return area;
}

/* For two parts or more. Returns how many are in the first side. Each split halves a side of their bounds or their
 * count, so the range of a float limits the depth. */
static size_t split(part_range range) {
    box3 bounds = BOX3_EMPTY;
    for (size_t i = 0; i < range.count; i++)
        bounds = box3_add(bounds, VEC3(range.parts[i].centre));
    int axis = 0;
    while (vec3_axis(box3_size(bounds), axis) < vec3_largest(box3_size(bounds)))
        axis++;
    double middle = vec3_axis(box3_centre(bounds), axis);
    size_t first_side = 0;
    for (size_t i = 0; i < range.count; i++)
        if (range.parts[i].centre[axis] < middle)
            swap_parts(&range.parts[first_side++], &range.parts[i]);
    return first_side ? first_side : range.count / 2;
}

static part_range after(part_range range, size_t count) {
    return (part_range){range.parts + count, range.count - count};
}

/* Cells */

/* NOLINTNEXTLINE(misc-no-recursion): see split */
static void thin_out(const join_builder *builder, part_range range) {
    if (range.count <= (size_t)builder->thinning * 3 / 2) {
        range.parts->stands_for = (uint32_t)range.count;
        return;
    }
    size_t first_side = split(range);
    thin_out(builder, (part_range){range.parts, first_side});
    thin_out(builder, after(range, first_side));
}

/* Lists */

uint32_t weir_join_port_target(const join_builder *builder, const port_list *list, const join_part *part) {
    const weir_border_level *level = &part_baked(builder, part)->border;
    if (part->kind == TIED_PART && level->page_count)
        return level->first_page + list->page;
    return weir_target(WEIR_TARGET_ROOT_GROUP, part->root_group);
}

static bool add_list(join_builder *builder, port_list list) {
    weir_heap *heap = builder->memory.heap;
    weir_baked *baked = builder->context->baked;
    for (uint32_t i = 0; i < list.part_count; i++) {
        const join_part *part = &builder->parts.data[list.first_part + i];
        if (!WEIR_PUSH(heap, &baked->ports, (weir_port){part->node, weir_join_port_target(builder, &list, part)}))
            return false;
    }
    builder->join.list_count++;
    return WEIR_PUSH(heap, &builder->lists, list) &&
           WEIR_PUSH(heap, &baked->port_list_ends, (uint32_t)baked->ports.count);
}

static uint32_t count_ports(const join_builder *builder, const join_part *part) {
    return part->kind == TIED_PART ? WEIR_MAX(part_baked(builder, part)->border.page_count, 1) : 1;
}

static bool fits_a_list(const join_builder *builder, part_range range) {
    const weir_scene_mesh *meshes = builder->context->baked->scene.meshes.data;
    if (range.parts->kind == THINNED_PART)
        return range.count <= WEIR_MAX((size_t)builder->thinning * 3 / 2, LIST_PORTS);
    if (range.count > LIST_PORTS || area_of(range) > LIST_MEAN_AREAS * builder->mean_area)
        return false;
    uint64_t triangles = 0, sections = 0, ports = 0;
    for (const join_part *part = range.parts; part < range.parts + range.count; part++) {
        triangles += part->triangles;
        sections += WEIR_MIN(meshes[part_mesh(builder, part)].material_count, part->triangles);
        ports += count_ports(builder, part);
    }
    return triangles <= LIST_TRIANGLES && sections <= LIST_SECTIONS && ports == range.count;
}

/* The parts are of one kind. NOLINTNEXTLINE(misc-no-recursion): see split */
static bool add_lists(join_builder *builder, part_range range) {
    if (range.count > 1 && !fits_a_list(builder, range)) {
        size_t first_side = split(range);
        return add_lists(builder, (part_range){range.parts, first_side}) &&
               add_lists(builder, after(range, first_side));
    }
    if (range.parts->kind == THINNED_PART)
        thin_out(builder, range);
    port_list list = {.first_part = (uint32_t)(range.parts - builder->parts.data),
                      .part_count = (uint32_t)range.count};
    for (; list.page < count_ports(builder, range.parts); list.page++)
        if (!add_list(builder, list) ||
            (range.parts->kind == TIED_PART && !add_list(builder, (port_list){.for_gaps = true})))
            return false;
    return true;
}

/* Leaves */

/* Parts of very different sizes need their ports at different distances, so they share no list. */
static int class_of(const join_part *part) {
    enum { FLOAT_EXPONENT_SHIFT = 23, OCTAVES_PER_CLASS = 3, KINDS = THINNED_PART + 1 };
    return (int)(weir_float_bits(part->width) >> FLOAT_EXPONENT_SHIFT) / OCTAVES_PER_CLASS * KINDS + part->kind;
}

static bool add_leaf(join_builder *builder, part_range range) {
    while (range.count) {
        size_t alike = 1;
        for (size_t i = 1; i < range.count; i++)
            if (class_of(&range.parts[i]) == class_of(range.parts))
                swap_parts(&range.parts[alike++], &range.parts[i]);
        if (!add_lists(builder, (part_range){range.parts, alike}))
            return false;
        range = after(range, alike);
    }
    return WEIR_PUSH(builder->memory.heap, &builder->leaf_ends, (uint32_t)builder->lists.count);
}

/* NOLINTNEXTLINE(misc-no-recursion): see split */
static bool add_leaves(join_builder *builder, part_range range) {
    double triangles = 0;
    for (const join_part *part = range.parts; part < range.parts + range.count; part++)
        triangles += (double)part->triangles / (part->kind == THINNED_PART ? builder->thinning : 1);
    if (range.count == 1 || triangles <= LEAF_TRIANGLES)
        return add_leaf(builder, range);
    size_t first_side = split(range);
    return add_leaves(builder, (part_range){range.parts, first_side}) &&
           add_leaves(builder, after(range, first_side));
}

bool weir_join_arrange(join_builder *builder) {
    part_range all = {builder->parts.data, builder->parts.count};
    builder->mean_area = area_of(all) / (double)all.count;
    return add_leaves(builder, all);
}
