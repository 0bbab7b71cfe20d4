/* Fills a chunk with the finest level of a join: a copy of each port's group, on the join's lattice. The clusters
 * of one list link to it, with the error of that copy.
 *
 * Parts are welded only where they are tied. A tied position that is not quite at the root of its class is
 * stitched to it with slivers, so that coarser levels are one surface. Where rounding made the gap, the stitches
 * are always drawn, and close it. Where the source has it, they vanish once it would show. */
#include "bake/cluster/borders.h"
#include "bake/join/builder.h"

/* A list opens by the time that a part is this many pixels wide, at an error of one, even if its copy is exact. It
 * is then drawn, and sorted for blending, as its own node. */
enum { LOOSE_PIXELS = 64, TIED_PIXELS = 512, BLENDED_PIXELS = 8 };

/* A thinned list opens once a cell is this wide, or any part in it. */
enum { CELL_PIXELS = 5, REPLACED_PIXELS = 2 };

/* The farthest that rounding to the lattice moves a point, in steps. */
static const double ROUNDING_ERROR = 0.87;

typedef enum triangle_role { COPY, ROUNDING_STITCH, GAP_STITCH, ROLES } triangle_role;

typedef struct bounding_sphere {
    vec3 centre;
    double radius;
} bounding_sphere;

typedef struct leaf_loader {
    const join_builder *builder;
    mesh_chunk *chunk;
    group_reader *reader;
    stored_triangles port;   /* the group being copied */
    stored_triangles copied; /* the chunk's vertices and indices so far */
    weir_map tied_ids;       /* position ids, by the coordinates of a class's root */
    weir_map tied_vertices;  /* by position id and attributes */
    WEIR_ARRAY(uint16_t) materials;
    bool any_recolored;

    /* Of the part being copied: */
    weir_transform to_frame;
    weir_map part_ids, part_vertices; /* as above, for positions that are not tied */
    weir_map border_vertices;         /* by their source's coordinates */
    weir_map border_edges;
    position_array numbers; /* the chunk's, of the port's vertices */
    position_array borders; /* the builder's numbers of those, or WEIR_NONE */

    /* Of the list being copied, and of that for its gaps: */
    position_array triangles[ROLES];
    WEIR_ARRAY(bounding_sphere) spheres; /* of all that its ports lead to, in steps */
    double error, gap;
    bool recolored;
} leaf_loader;

static weir_heap *heap_of(const leaf_loader *loader) {
    return loader->chunk->memory.heap;
}

/* Vertices */

/* Returns its number, or WEIR_NONE when out of memory. `root` is that of its class, if it is at that one's
 * position.
 */
static uint32_t add_vertex(leaf_loader *loader, lattice_point point, const weir_attributes *attributes,
                           const border_vertex *root) {
    weir_heap *heap = heap_of(loader);
    stored_triangles *copied = &loader->copied;
    uint32_t count = (uint32_t)copied->points.count;
    point.position_id =
        weir_map_put(heap, root ? &loader->tied_ids : &loader->part_ids, position_key(point.position), count);
    uint32_t number = weir_map_put(heap, root ? &loader->tied_vertices : &loader->part_vertices,
                                   weir_hash_bytes(point.position_id, attributes, sizeof *attributes).low, count);
    if (point.position_id == WEIR_NONE || number != count)
        return point.position_id == WEIR_NONE ? WEIR_NONE : number;
    if (root && point.position_id == count && root->first_leaf != root->last_leaf &&
        !WEIR_PUSH(heap, &loader->chunk->shared, (shared_position){count, root->first_leaf, root->last_leaf}))
        return WEIR_NONE;
    return WEIR_PUSH(heap, &copied->points, point) && WEIR_PUSH(heap, &copied->attributes, *attributes) ? number
                                                                                                        : WEIR_NONE;
}

/* NULL for a vertex that is not tied. */
static const border_vertex *class_root(const join_builder *builder, uint32_t vertex) {
    const border_vertex *vertices = builder->vertices.data;
    return vertex != WEIR_NONE && vertices[vertex].tied ? &vertices[vertices[vertex].parent] : NULL;
}

static lattice_point root_point(const join_builder *builder, const border_vertex *root) {
    return join_point(builder, &builder->borders.data[root->border].to_frame, root->position);
}

static void turn_directions(const weir_transform *transform, weir_attributes *vertex) {
    if (vertex->normal == WEIR_NO_NORMAL)
        return;
    /* Normals go by the inverse transpose, which is the matrix of cofactors over the determinant. */
    vec3 x = transform_column(transform, 0), y = transform_column(transform, 1), z = transform_column(transform, 2);
    vec3 old = weir_normal_unpack(vertex->normal);
    vec3 normal = vec3_add_scaled(vec3_add_scaled(vec3_scale(vec3_cross(y, z), old.x), vec3_cross(z, x), old.y),
                                  vec3_cross(x, y), old.z);
    bool mirrored = transform_determinant(transform) < 0;
    uint32_t packed = weir_normal_pack(vec3_scale(vec3_unit(normal), mirrored ? -1 : 1));
    if (vertex->tangent) {
        float tangent[4];
        weir_tangent_unpack(vertex->normal, vertex->tangent, tangent);
        vertex->tangent = weir_tangent_pack(packed, vec3_unit(transform_direction(transform, VEC3(tangent))),
                                            (tangent[3] < 0) != mirrored);
    }
    vertex->normal = packed;
}

/* Gives the port's vertices the join's materials. Those that the join has no room for are recoloured. */
static bool convert_materials(leaf_loader *loader, const join_part *part) {
    const join_builder *builder = loader->builder;
    const weir_scene *scene = &builder->context->baked->scene;
    const uint32_t *numbers =
        scene->mesh_materials.data + scene->meshes.data[part_mesh(builder, part)].first_material;
    stored_triangles *port = &loader->port;
    uint32_t replaced[WEIR_PAGE_SECTIONS];
    bool any = false;
    for (size_t i = 0; i < port->sections.count; i++) {
        replaced[i] = numbers[port->sections.data[i].material];
        if (weir_map_get(&builder->material_numbers, replaced[i]) != WEIR_NONE)
            replaced[i] = WEIR_NONE;
        any |= replaced[i] != WEIR_NONE;
    }
    for (uint32_t i = 0; i < port->attributes.count; i++) {
        weir_attributes *vertex = &port->attributes.data[i];
        vertex->material = weir_map_get(&builder->material_numbers, numbers[vertex->material]);
        /* Once any vertex of a level has a glow, all have, and a material's own must pass unchanged. */
        vertex->glow = builder->glow > 0 ? UINT32_MAX : 0;
        port->points.data[i].position_id = i;
    }
    if (!any)
        return true;
    loader->recolored = true;
    loader->error = fmax(loader->error, part->width / builder->lattice.step / RECOLORED_PIXELS);
    lattice_mesh mesh = weir_stored_triangles_mesh(port);
    return weir_join_paint(builder, &mesh, (cluster_range){port->sections.data, port->sections.count}, replaced);
}

static bool copy_vertices(leaf_loader *loader) {
    const join_builder *builder = loader->builder;
    const stored_triangles *port = &loader->port;
    loader->numbers.count = loader->borders.count = 0;
    for (size_t i = 0; i < port->points.count; i++) {
        const int32_t *source = port->points.data[i].position;
        uint32_t border = loader->border_vertices.count
                              ? weir_map_get(&loader->border_vertices, position_key(source))
                              : WEIR_NONE;
        lattice_point point = join_point(builder, &loader->to_frame, source);
        const border_vertex *root = class_root(builder, border);
        lattice_point at_root = root ? root_point(builder, root) : point;
        weir_attributes attributes = port->attributes.data[i];
        turn_directions(&loader->to_frame, &attributes);
        uint32_t number = add_vertex(loader, point, &attributes, same_position(&point, &at_root) ? root : NULL);
        if (number == WEIR_NONE || !WEIR_PUSH(heap_of(loader), &loader->numbers, number) ||
            !WEIR_PUSH(heap_of(loader), &loader->borders, border))
            return false;
    }
    return true;
}

/* Triangles */

/* Leaves out one that rounding has collapsed. */
static bool add_triangle(leaf_loader *loader, triangle_role role, uint32_t a, uint32_t b, uint32_t c) {
    const lattice_point *points = loader->copied.points.data;
    if (points[a].position_id == points[b].position_id || points[b].position_id == points[c].position_id ||
        points[c].position_id == points[a].position_id)
        return true;
    bool mirrored = transform_determinant(&loader->to_frame) < 0;
    position_array *list = &loader->triangles[role];
    return WEIR_PUSH(heap_of(loader), list, a) && WEIR_PUSH(heap_of(loader), list, mirrored ? c : b) &&
           WEIR_PUSH(heap_of(loader), list, mirrored ? b : c);
}

/* Joins an open edge, between two of the port's vertices, to the roots of their classes. */
static bool stitch(leaf_loader *loader, const uint32_t ends[2]) {
    const join_builder *builder = loader->builder;
    uint32_t given[2], roots[2];
    double gap = 0, rounding = 0;
    for (int end = 0; end < 2; end++) {
        given[end] = roots[end] = loader->numbers.data[ends[end]];
        const border_vertex *root = class_root(builder, loader->borders.data[ends[end]]);
        if (!root)
            continue;
        lattice_point point = root_point(builder, root);
        weir_attributes attributes = loader->copied.attributes.data[given[end]];
        gap = fmax(gap, vec3_distance(VEC3(point.position), VEC3(loader->copied.points.data[given[end]].position)));
        const border_vertex *vertex = &builder->vertices.data[loader->borders.data[ends[end]]];
        rounding = fmax(rounding, builder->borders.data[root->border].base_step +
                                      builder->borders.data[vertex->border].base_step);
        roots[end] = add_vertex(loader, point, &attributes, root);
        if (roots[end] == WEIR_NONE)
            return false;
    }
    triangle_role role =
        gap <= ROUNDING_ERROR * (rounding / builder->lattice.step + 2) ? ROUNDING_STITCH : GAP_STITCH;
    if (role == GAP_STITCH)
        loader->gap = fmax(loader->gap, gap);
    return add_triangle(loader, role, given[1], given[0], roots[0]) &&
           add_triangle(loader, role, given[1], roots[0], roots[1]);
}

static bool copy_triangles(leaf_loader *loader) {
    const uint32_t *indices = loader->port.indices.data, *numbers = loader->numbers.data;
    for (size_t first = 0; first < loader->port.indices.count; first += 3)
        if (!add_triangle(loader, COPY, numbers[indices[first]], numbers[indices[first + 1]],
                          numbers[indices[first + 2]]))
            return false;
    for (size_t corner = 0; loader->border_vertices.count && corner < loader->port.indices.count; corner++) {
        uint32_t ends[] = {indices[corner], indices[next_corner(corner)]};
        uint64_t edge = (uint64_t)loader->borders.data[ends[0]] << 32 | loader->borders.data[ends[1]];
        if (weir_map_get(&loader->border_edges, edge) != WEIR_NONE && !stitch(loader, ends))
            return false;
    }
    return true;
}

/* Parts */

static bool start_part(leaf_loader *loader, const join_part *part) {
    const join_builder *builder = loader->builder;
    weir_heap *heap = heap_of(loader);
    const part_border none = {.vertex_count = 0};
    const part_border *border = part->kind == TIED_PART ? &builder->borders.data[part->border] : &none;
    if (!weir_map_reset(heap, &loader->part_ids, part->triangles) ||
        !weir_map_reset(heap, &loader->part_vertices, part->triangles) ||
        !weir_map_reset(heap, &loader->border_vertices, border->vertex_count) ||
        !weir_map_reset(heap, &loader->border_edges, border->edge_count))
        return false;
    for (uint32_t i = border->first_vertex; i < border->first_vertex + border->vertex_count; i++)
        weir_map_add(&loader->border_vertices, position_key(builder->vertices.data[i].position), i);
    for (uint32_t i = border->first_edge; i < border->first_edge + border->edge_count; i++)
        weir_map_add(&loader->border_edges, (uint64_t)builder->edges.data[i].from << 32 | builder->edges.data[i].to,
                     0);
    return true;
}

/* In steps of the join's lattice. */
static void reach_round(leaf_loader *loader, const weir_transform *to_frame, vec3 centre, double radius) {
    const weir_lattice *lattice = &loader->builder->lattice;
    centre = vec3_scale(vec3_sub(transform_point(to_frame, centre), VEC3(lattice->origin)), 1 / lattice->step);
    radius *= transform_stretch(to_frame) / lattice->step;
    if (!WEIR_PUSH(heap_of(loader), &loader->spheres, (bounding_sphere){centre, radius}))
        loader->chunk->memory.failed = true;
}

static box3 frame_bounds(const join_builder *builder, const join_part *part) {
    weir_transform to_frame = weir_part_to_frame(builder, part);
    return box3_transform((box3){{0, 0, 0}, VEC3(part_baked(builder, part)->lattice.size)}, &to_frame);
}

/* Moves a part half way to the middle of the cell that it stands for, and enlarges it to their total area, as far
 * as the cell is wide (Cook et al., "Stochastic Simplification of Aggregate Detail", 2007). */
static void enlarge(leaf_loader *loader, const join_part *part) {
    const join_builder *builder = loader->builder;
    box3 cell = BOX3_EMPTY, single = frame_bounds(builder, part);
    double area = 0, widest = 0;
    for (const join_part *member = part; member < part + part->stands_for; member++) {
        cell = box3_join(cell, frame_bounds(builder, member));
        area += (double)member->width * member->width;
        widest = fmax(widest, member->width);
    }
    weir_transform identity = transform_scale_and_move(1, (vec3){0, 0, 0});
    reach_round(loader, &identity, box3_centre(cell), vec3_length(box3_size(cell)) / 2);
    if (part->stands_for == 1)
        return;
    double width = vec3_largest(box3_size(cell));
    loader->error =
        fmax(loader->error, fmax(width / CELL_PIXELS, widest / REPLACED_PIXELS) / builder->lattice.step);
    double scale =
        fmin(sqrt(area) / fmax(part->width, 1e-100), width / fmax(vec3_largest(box3_size(single)), 1e-100));
    vec3 place = vec3_scale(vec3_add(box3_centre(cell), box3_centre(single)), 0.5);
    weir_transform change = transform_scale_and_move(scale, vec3_add_scaled(place, box3_centre(single), -scale));
    loader->to_frame = transform_multiply(&change, &loader->to_frame);
}

static double pixels_to_open(const join_builder *builder, const join_part *part) {
    const weir_scene *scene = &builder->context->baked->scene;
    weir_hierarchy_desc desc = {.scene = scene, .mesh = &scene->meshes.data[part_mesh(builder, part)]};
    for (uint32_t i = 0; i < desc.mesh->material_count; i++)
        if (weir_flat_class(mesh_material(&desc, i)) == FLAT_BLENDED)
            return BLENDED_PIXELS;
    return part->kind == TIED_PART ? TIED_PIXELS : LOOSE_PIXELS;
}

static weir_status copy_port(leaf_loader *loader, const port_list *list, const join_part *part, weir_error *error) {
    const join_builder *builder = loader->builder;
    const weir_group *group;
    WEIR_TRY(weir_group_reader_load(loader->reader, part_mesh(builder, part),
                                    weir_join_port_target(builder, list, part), &group, error));
    loader->to_frame = weir_part_to_frame(builder, part);
    double to_steps = transform_stretch(&loader->to_frame) / builder->lattice.step;
    const weir_link *links = loader->reader->page.links + group->first_link;
    for (const weir_link *link = links; link < links + group->link_count; link++) {
        loader->error = fmax(loader->error, link->error * to_steps + ROUNDING_ERROR);
        reach_round(loader, &loader->to_frame, VEC3(link->sphere), link->sphere[3]);
    }
    loader->error = fmax(loader->error, part->width / builder->lattice.step / pixels_to_open(builder, part));
    if (part->kind == THINNED_PART)
        enlarge(loader, part);
    weir_stored_triangles_clear(&loader->port);
    bool ok = (list->page || start_part(loader, part)) &&
              weir_stored_triangles_add(loader->reader, group, &loader->port) && convert_materials(loader, part) &&
              copy_vertices(loader) && copy_triangles(loader);
    return ok ? WEIR_OK : WEIR_OUT_OF_MEMORY(error);
}

/* Lists */

/* Nothing else would lead to the ports of parts that are too small for the lattice. */
static bool add_speck(leaf_loader *loader, const join_part *part) {
    const join_builder *builder = loader->builder;
    lattice_point corner =
        round_position(&builder->lattice, vec3_add(box3_centre(builder->bounds), VEC3(part->centre)), 0);
    weir_attributes attributes = WEIR_NO_ATTRIBUTES;
    attributes.tangent = 0;
    for (int c = 0; c < 3; c++) {
        lattice_point point = corner;
        point.position[c]++; /* the lattice has a margin */
        uint32_t number = add_vertex(loader, point, &attributes, NULL);
        if (number == WEIR_NONE || !WEIR_PUSH(heap_of(loader), &loader->triangles[COPY], number))
            return false;
    }
    return true;
}

/* Its sphere holds its triangles and all that the ports lead to, with room for their rounding. */
static weir_link make_link(const leaf_loader *loader, const position_array *indices, uint32_t list, double error) {
    const lattice_point *points = loader->copied.points.data;
    box3 bounds = BOX3_EMPTY;
    WEIR_EACH (const uint32_t, index, indices)
        bounds = box3_add(bounds, VEC3(points[*index].position));
    weir_link link = {.target =
                          weir_target(WEIR_TARGET_PORTS, list) | (loader->recolored ? WEIR_TARGET_RECOLORED : 0),
                      .error = (float)fmin(error, 1e18)};
    vec3_store_float(box3_centre(bounds), link.sphere);
    double radius = 0;
    WEIR_EACH (const uint32_t, index, indices)
        radius = fmax(radius, vec3_distance(VEC3(link.sphere), VEC3(points[*index].position)));
    WEIR_EACH (const bounding_sphere, sphere, &loader->spheres)
        radius = fmax(radius, vec3_distance(VEC3(link.sphere), sphere->centre) + sphere->radius);
    double snapping = weir_hierarchy_is_compact(&loader->builder->hierarchy) ? error : 0;
    link.sphere[3] = (float)fmin(radius * 1.00001 + 2 + snapping, 1e18);
    return link;
}

/* Moves the triangles of one role to the chunk, as clusters that link to a list, or to nothing. */
static weir_status add_clusters(leaf_loader *loader, triangle_role role, uint32_t list, double list_error,
                                weir_error *error) {
    weir_heap *heap = heap_of(loader);
    mesh_chunk *chunk = loader->chunk;
    stored_triangles *copied = &loader->copied;
    position_array *indices = &loader->triangles[role];
    if (!indices->count)
        return WEIR_OK;
    size_t first = copied->indices.count / 3, count = indices->count / 3;
    uint32_t child = list == WEIR_NONE ? WEIR_NONE : (uint32_t)chunk->links.count;
    loader->materials.count = 0;
    if (!WEIR_RESERVE(heap, &copied->indices, indices->count) || !WEIR_RESERVE(heap, &loader->materials, count) ||
        (list != WEIR_NONE && !WEIR_PUSH(heap, &chunk->links, make_link(loader, indices, list, list_error))))
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t t = 0; t < count; t++)
        loader->materials.data[t] = (uint16_t)copied->attributes.data[indices->data[3 * t]].material;
    memcpy(copied->indices.data + copied->indices.count, indices->data, indices->count * sizeof *indices->data);
    copied->indices.count += indices->count;
    indices->count = 0;
    chunk->mesh = weir_stored_triangles_mesh(copied);
    return weir_chunk_add_clusters(chunk, first, count, loader->materials.data, child, error);
}

static weir_status copy_list(leaf_loader *loader, uint32_t number, weir_error *error) {
    const port_list *list = &loader->builder->lists.data[number];
    const join_part *parts = loader->builder->parts.data + list->first_part;
    loader->spheres.count = 0;
    loader->recolored = false;
    if (list->for_gaps)
        return add_clusters(loader, GAP_STITCH, number, loader->gap, error);
    loader->error = parts->kind == TIED_PART ? 0 : ROUNDING_ERROR;
    loader->gap = 0;
    for (const join_part *part = parts; part < parts + list->part_count; part++)
        if (part->kind != THINNED_PART || part->stands_for)
            WEIR_TRY(copy_port(loader, list, part, error));
    if (loader->chunk->memory.failed || (!loader->triangles[COPY].count && !add_speck(loader, parts)))
        return WEIR_OUT_OF_MEMORY(error);
    loader->any_recolored |= loader->recolored;
    WEIR_TRY(add_clusters(loader, COPY, number, loader->error, error));
    return add_clusters(loader, ROUNDING_STITCH, WEIR_NONE, 0, error);
}

/* The chunk's scope must hold its arrays. */
static void *keep(weir_scope *scope, const void *data, size_t size) {
    void *kept = weir_scope_alloc(scope, 1, size);
    return kept ? memcpy(kept, data, size) : NULL;
}

static weir_status copy_leaf(leaf_loader *loader, uint32_t leaf, weir_error *error) {
    const join_builder *builder = loader->builder;
    for (uint32_t list = leaf ? builder->leaf_ends.data[leaf - 1] : 0; list < builder->leaf_ends.data[leaf]; list++)
        WEIR_TRY(copy_list(loader, list, error));
    mesh_chunk *chunk = loader->chunk;
    lattice_mesh *mesh = &chunk->mesh;
    *mesh = weir_stored_triangles_mesh(&loader->copied);
    mesh->lattice = builder->lattice;
    for (size_t i = 0; i < mesh->vertex_count; i++)
        mesh->layout |= vertex_layout(&mesh->attributes[i]);
    if (!loader->any_recolored)
        mesh->layout &= ~(uint32_t)WEIR_VERTEX_GLOW;
    else if (builder->glow > 0)
        mesh->layout |= WEIR_VERTEX_GLOW;
    mesh->points = keep(&chunk->memory, mesh->points, mesh->vertex_count * sizeof *mesh->points);
    mesh->attributes = keep(&chunk->memory, mesh->attributes, mesh->vertex_count * sizeof *mesh->attributes);
    mesh->indices = keep(&chunk->memory, mesh->indices, 3 * mesh->triangle_count * sizeof *mesh->indices);
    weir_parallel_expect(builder->context->baker->parallel, mesh->triangle_count * WORK_PER_TRIANGLE);
    return chunk->memory.failed ? WEIR_OUT_OF_MEMORY(error) : WEIR_OK;
}

weir_status weir_join_load_leaf(void *user, uint32_t leaf, uint32_t thread, mesh_chunk *chunk, weir_error *error) {
    (void)thread;
    const join_builder *builder = user;
    leaf_loader loader = {.builder = builder,
                          .chunk = chunk,
                          .reader = weir_group_reader_create(builder->context->baker, builder->context->baked)};
    weir_status status = loader.reader ? copy_leaf(&loader, leaf, error) : WEIR_OUT_OF_MEMORY(error);
    weir_group_reader_destroy(loader.reader);
    weir_stored_triangles_free(heap_of(&loader), &loader.port);
    weir_stored_triangles_free(heap_of(&loader), &loader.copied);
    void *blocks[] = {loader.tied_ids.cells,
                      loader.tied_vertices.cells,
                      loader.materials.data,
                      loader.part_ids.cells,
                      loader.part_vertices.cells,
                      loader.border_vertices.cells,
                      loader.border_edges.cells,
                      loader.numbers.data,
                      loader.borders.data,
                      loader.triangles[COPY].data,
                      loader.triangles[ROUNDING_STITCH].data,
                      loader.triangles[GAP_STITCH].data,
                      loader.spheres.data};
    for (size_t i = 0; i < WEIR_COUNT(blocks); i++)
        weir_free(heap_of(&loader), blocks[i]);
    return status;
}
