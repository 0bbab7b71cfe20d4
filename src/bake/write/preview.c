/* Builds a pack's preview: one mesh with coloured vertices, small enough to arrive with the header. It is the
 * scene's outline or, where that would not pay, the scene's triangles, subdivided finely enough to hint at their
 * textures. A preview that is too large is made again from a coarser outline. */
#include "bake/cluster/group_mesh.h"
#include "bake/core/even_colors.h"
#include "bake/outline/paint.h"
#include "bake/outline/scene_parts.h"
#include "bake/write/writer.h"
#include "base/closest_point.h"
#include "base/srgb.h"

enum {
    LATTICE_STEPS = 4095,        /* along the scene's longest side */
    SUBDIVIDED_TRIANGLES = 8192, /* about how many the scene's textured area is subdivided into */
    MAX_SUBDIVISIONS = 64,       /* of one triangle's edges */
    PAGE_TRIANGLES = 1600        /* at the first attempt */
};

/* A compact pack's preview has coarser positions, and less subdivision. */
enum { COMPACT_FIRST_PICTURE_BYTES = 32 << 10, COMPACT_LATTICE_STEPS = 1023, COMPACT_SUBDIVIDED_TRIANGLES = 2048 };

/* Keeps seven bits of each half of a packed normal, which are plenty here and compress better. */
static const uint32_t COARSE_NORMAL_MASK = 0xfff0fff0;

typedef struct preview_builder {
    weir_baker *baker;
    weir_header *header;
    weir_scope memory;
    weir_scene_parts scene;
    /* The mesh of the current attempt: */
    WEIR_ARRAY(weir_vertex) vertices;
    WEIR_ARRAY(uint32_t) indices;
} preview_builder;

static bool is_compact(const preview_builder *builder) {
    return builder->baker->desc.quality == WEIR_QUALITY_COMPACT;
}

/* Making the mesh. A function that returns a bool returns false when out of memory. */

static weir_vertex make_vertex(const weir_header *header, vec3 position, uint32_t normal, vec3 color,
                               vec3 emissive) {
    const weir_lattice *lattice = &header->preview_lattice;
    float linear[3], glow[3];
    vec3_store_float(color, linear);
    vec3_store_float(vec3_scale(emissive, 1 / fmax(header->preview_glow, 1e-9)), glow);
    weir_vertex vertex = {
        .attributes = {.normal = normal, .color = weir_srgb_pack(linear, 1), .glow = weir_srgb_pack(glow, 0)}};
    for (int axis = 0; axis < 3; axis++) {
        double steps = rint((vec3_axis(position, axis) - lattice->origin[axis]) / lattice->step);
        vertex.position[axis] = steps > 0 ? (int32_t)WEIR_MIN(steps, lattice->size[axis]) : 0;
    }
    return vertex;
}

static bool reserve_mesh(preview_builder *builder, size_t more_vertices, size_t more_indices) {
    return WEIR_RESERVE(builder->memory.heap, &builder->vertices, more_vertices) &&
           WEIR_RESERVE(builder->memory.heap, &builder->indices, more_indices);
}

static bool add_outline(preview_builder *builder, const weir_outline *outline) {
    size_t index_count = (size_t)outline->triangle_count * 3;
    if (!reserve_mesh(builder, outline->vertex_count, index_count))
        return false;
    for (uint32_t i = 0; i < outline->vertex_count; i++) {
        const weir_outline_vertex *vertex = &outline->vertices[i];
        vec3 position = vec3_add(VEC3(outline->origin), VEC3(vertex->position));
        uint32_t normal = weir_normal_pack(VEC3(vertex->normal));
        if (normal != WEIR_NO_NORMAL)
            normal &= COARSE_NORMAL_MASK;
        builder->vertices.data[builder->vertices.count++] =
            make_vertex(builder->header, position, normal, VEC3(vertex->color), VEC3(vertex->emissive));
    }
    memcpy(builder->indices.data, outline->indices, index_count * sizeof *outline->indices);
    builder->indices.count = index_count;
    return true;
}

/* Room has been reserved. */
static void add_triangle(preview_builder *builder, uint32_t a, uint32_t b, uint32_t c) {
    builder->indices.data[builder->indices.count++] = a;
    builder->indices.data[builder->indices.count++] = b;
    builder->indices.data[builder->indices.count++] = c;
}

/* Cuts each edge of a textured triangle into n, which makes n^2 triangles. Their vertices are in rows, from one at
 * the first corner to n + 1 along the opposite edge. */
static bool add_subdivided_triangle(preview_builder *builder, const weir_outline_part *part,
                                    const uint32_t *corners, double subdivisions_per_length) {
    vec3 at[3];
    for (int c = 0; c < 3; c++)
        at[c] = transform_point(part->transform, VEC3(part->positions + 3 * (size_t)corners[c]));
    double length = sqrt(vec3_length(triangle_normal(at[0], at[1], at[2])));
    uint32_t n = 1;
    if (part->color.rgba && length > 0)
        n = (uint32_t)WEIR_CLAMP(length * subdivisions_per_length, 1, MAX_SUBDIVISIONS);
    if (!reserve_mesh(builder, (n + 1) * (n + 2) / 2, 3 * n * n))
        return false;
    for (uint32_t row = 0; row <= n; row++) {
        for (uint32_t column = 0; column <= row; column++) {
            vec3 barycentrics = vec3_scale((vec3){n - row, row - column, column}, 1.0 / n);
            paint_sample paint = weir_sample_paint(part, corners, float4_of(barycentrics));
            uint32_t here = (uint32_t)builder->vertices.count++;
            builder->vertices.data[here] =
                make_vertex(builder->header, vec3_barycentric(at[0], at[1], at[2], barycentrics), WEIR_NO_NORMAL,
                            VEC3(paint.color), VEC3(paint.emissive));
            uint32_t above = here - row; /* in the same column of the row before */
            if (column > 0)
                add_triangle(builder, above - 1, here - 1, here);
            if (column > 0 && column < row)
                add_triangle(builder, above - 1, here, above);
        }
    }
    return true;
}

static double twice_area(const weir_outline_part *part) {
    double sum = 0;
    for (size_t t = 0; t < part->triangle_count; t++) {
        const uint32_t *corners = part->indices + 3 * t;
        vec3 origin = VEC3(part->positions + 3 * (size_t)corners[0]);
        vec3 edges[2];
        for (int c = 0; c < 2; c++)
            edges[c] = transform_direction(part->transform,
                                           vec3_sub(VEC3(part->positions + 3 * (size_t)corners[c + 1]), origin));
        sum += vec3_length(vec3_cross(edges[0], edges[1]));
    }
    return sum;
}

static bool add_scene_triangles(preview_builder *builder) {
    double twice_textured_area = 1e-30;
    WEIR_EACH (const weir_outline_part, part, &builder->scene.parts)
        if (part->color.rgba)
            twice_textured_area += twice_area(part);
    double subdivisions_per_length =
        sqrt((is_compact(builder) ? COMPACT_SUBDIVIDED_TRIANGLES : SUBDIVIDED_TRIANGLES) / twice_textured_area);
    WEIR_EACH (const weir_outline_part, part, &builder->scene.parts) {
        for (size_t t = 0; t < part->triangle_count; t++)
            if (!add_subdivided_triangle(builder, part, part->indices + 3 * t, subdivisions_per_length))
                return false;
    }
    return true;
}

/* Writing it. From here on, WEIR_UNSUPPORTED with no sentence means that a page or the whole preview is too large.
 */

/* Each cluster is a page. `group` and `record.bytes` are workspace. */
static weir_status write_pages(preview_builder *builder, const lattice_mesh *mesh, const cluster_array *clusters,
                               group_mesh *group, weir_encoded_group record, weir_error *error) {
    weir_header *header = builder->header;
    group_encoding encoding = {.baker = builder->baker, .is_compact = is_compact(builder)};
    uint32_t room =
        (encoding.is_compact ? COMPACT_FIRST_PICTURE_BYTES : WEIR_FIRST_PICTURE_BYTES) - WEIR_HEADER_BYTES;
    header->preview_pages = 0;
    WEIR_EACH (cluster, page, clusters) {
        if (!weir_group_mesh_gather(mesh, page, 1, group))
            return WEIR_UNSUPPORTED;
        weir_extent *extent = &header->preview[header->preview_pages++];
        WEIR_TRY(weir_group_mesh_encode(&encoding, group, &record, error));
        WEIR_TRY(weir_spill_page(builder->baker, 0, WEIR_PAGE_CODEC_GROUPS, record.bytes, record.usage.bytes,
                                 extent, error));
        if (extent->stored > room)
            return WEIR_UNSUPPORTED;
        room -= extent->stored;
    }
    return WEIR_OK;
}

/* Halves the triangles on a page until they fit, or there would be too many pages. */
static weir_status write_mesh(preview_builder *builder, weir_error *error) {
    weir_scope *memory = &builder->memory;
    group_mesh *group = WEIR_NEW(memory, group_mesh, 1);
    weir_encoded_group record = {.bytes = WEIR_NEW(memory, uint8_t, WEIR_GEOMETRY_RAW_BYTES)};
    lattice_mesh mesh = {.points = WEIR_NEW(memory, lattice_point, builder->vertices.count),
                         .attributes = WEIR_NEW(memory, weir_attributes, builder->vertices.count),
                         .indices = builder->indices.data,
                         .triangle_count = builder->indices.count / 3};
    if (memory->failed)
        return WEIR_OUT_OF_MEMORY(error);
    for (size_t i = 0; i < builder->vertices.count; i++) {
        memcpy(mesh.points[i].position, builder->vertices.data[i].position, sizeof mesh.points->position);
        mesh.points[i].position_id = (uint32_t)i;
        mesh.attributes[i] = builder->vertices.data[i].attributes;
        mesh.layout |= vertex_layout(&mesh.attributes[i]);
    }
    for (uint32_t per_page = PAGE_TRIANGLES;
         per_page > CLUSTER_TRIANGLES && per_page * WEIR_PREVIEW_PAGES >= mesh.triangle_count; per_page /= 2) {
        clusterize_desc desc = {.heap = memory->heap,
                                .points = mesh.points,
                                .indices = mesh.indices,
                                .triangle_count = mesh.triangle_count,
                                .max_cluster_triangles = per_page};
        cluster_array clusters = {0};
        weir_status status = weir_clusterize(&desc, &clusters, error);
        if (status == WEIR_OK)
            status = write_pages(builder, &mesh, &clusters, group, record, error);
        weir_free(memory->heap, clusters.data);
        if (status != WEIR_UNSUPPORTED)
            return status;
    }
    return WEIR_UNSUPPORTED;
}

/* One attempt, with an outline of the given resolution. */
static weir_status write_preview(preview_builder *builder, uint32_t cells, weir_error *error) {
    weir_header *header = builder->header;
    weir_outline_desc desc = {.parts = builder->scene.parts.data,
                              .part_count = builder->scene.parts.count,
                              .cells = cells,
                              .simd = builder->baker->desc.simd,
                              .allocator = weir_heap_allocator(builder->memory.heap)};
    weir_outline *outline;
    WEIR_TRY(weir_outline_create(&desc, &outline, error));
    /* The scene's triangles are tried at the first resolution only, since they do not shrink with it. */
    bool use_outline =
        cells < WEIR_OUTLINE_DEFAULT_CELLS || weir_outline_pays(outline->triangle_count, header->info.triangles);
    header->preview_flags = builder->scene.any_lit ? 0 : WEIR_MATERIAL_UNLIT;
    /* An outline is closed, and the back of a fold in it would show as a dark sliver. */
    if (!use_outline)
        header->preview_flags |= WEIR_MATERIAL_TWO_SIDED;
    builder->vertices.count = 0;
    builder->indices.count = 0;
    bool ok = use_outline ? add_outline(builder, outline) : add_scene_triangles(builder);
    weir_outline_destroy(outline);
    return ok ? write_mesh(builder, error) : WEIR_OUT_OF_MEMORY(error);
}

/* An outline's time goes with the area that it voxelizes, so a heap of large triangles gets a coarser one. The area
 * is counted in layers, each a square as wide as the scene. */
static uint32_t affordable_cells(const weir_scene_parts *scene, double extent) {
    enum { SAMPLED_PARTS = 1024, MAX_LAYERS = 2000, MIN_CELLS = 8 };
    size_t stride = scene->parts.count / SAMPLED_PARTS + 1;
    double layers = 0;
    for (size_t i = 0; i < scene->parts.count; i += stride)
        layers += twice_area(&scene->parts.data[i]) / (2 * extent * extent) * (double)stride;
    if (layers > MAX_LAYERS)
        return (uint32_t)fmax(WEIR_OUTLINE_DEFAULT_CELLS * sqrt(MAX_LAYERS / layers), MIN_CELLS);
    return WEIR_OUTLINE_DEFAULT_CELLS;
}

static weir_lattice lattice_over(box3 bounds, double steps) {
    weir_lattice lattice = {.step = vec3_largest(box3_size(bounds)) / steps};
    vec3_store(bounds.low, lattice.origin);
    for (int axis = 0; axis < 3; axis++)
        lattice.size[axis] = (uint32_t)ceil(vec3_axis(box3_size(bounds), axis) / lattice.step);
    return lattice;
}

/* WEIR_NOT_FOUND when there is nothing to show. */
static weir_status build_preview(preview_builder *builder, weir_error *error) {
    weir_header *header = builder->header;
    box3 bounds = builder->scene.bounds;
    double extent = vec3_largest(box3_size(bounds));
    /* A merged pack's numbers have passed no importer. Within these limits, areas neither overflow nor vanish. */
    if (!(vec3_finite(box3_size(bounds)) && extent > 1e-100 && extent < 1e100))
        return WEIR_NOT_FOUND;
    vec3_store(bounds.low, header->info.low);
    vec3_store(bounds.high, header->info.high);
    header->preview_lattice = lattice_over(bounds, is_compact(builder) ? COMPACT_LATTICE_STEPS : LATTICE_STEPS);
    header->preview_glow = builder->scene.max_emissive;
    /* At the fewest cells, any outline fits. */
    weir_status status = WEIR_UNSUPPORTED;
    for (uint32_t cells = affordable_cells(&builder->scene, extent); status == WEIR_UNSUPPORTED;
         cells = cells * 3 / 4)
        status = write_preview(builder, cells, error);
    return status;
}

/* A material that its file calls unlit stays so. */
static bool has_only_scans(const weir_baked *baked) {
    for (size_t i = 0; i + baked->flat_materials < baked->scene.materials.count; i++)
        if ((baked->scene.materials.data[i].flags & (WEIR_MATERIAL_UNLIT | WEIR_MATERIAL_SCAN)) ==
            WEIR_MATERIAL_UNLIT)
            return false;
    return true;
}

static bool has_even_colors(const preview_builder *builder) {
    weir_color_survey survey = {0};
    for (size_t i = 0; i < builder->indices.count; i += 3) {
        vec3 corners[3];
        uint32_t colors[3];
        for (size_t c = 0; c < 3; c++) {
            const weir_vertex *vertex = &builder->vertices.data[builder->indices.data[i + c]];
            corners[c] = VEC3(vertex->position);
            colors[c] = vertex->attributes.color;
        }
        weir_color_survey_add(&survey, corners, colors);
    }
    return weir_color_survey_is_even(&survey);
}

weir_status weir_preview_build(weir_baker *baker, const weir_baked *baked, weir_header *header, weir_error *error) {
    preview_builder builder = {
        .baker = baker, .header = header, .memory = {.heap = &baker->heap}, .scene.memory = {.heap = &baker->heap}};
    weir_status status = weir_preview_gather(baker, baked, &builder.scene, error);
    if (status == WEIR_OK)
        status = build_preview(&builder, error);
    header->info.even_colors =
        status == WEIR_OK && !builder.scene.any_lit && has_only_scans(baked) && has_even_colors(&builder);
    if (status == WEIR_NOT_FOUND)
        status =
            WEIR_FAIL(error, WEIR_UNSUPPORTED, "%s: it has no triangle with a finite area", baker->desc.inputs[0]);
    weir_scene_parts_free(&builder.scene);
    weir_free(&baker->heap, builder.vertices.data);
    weir_free(&baker->heap, builder.indices.data);
    weir_scope_free(&builder.memory);
    return status;
}
