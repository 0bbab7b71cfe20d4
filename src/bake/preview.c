/* A pack's preview is one mesh with coloured vertices: the scene's outline or, where that would not pay, the
 * scene's own triangles, divided finely enough to hint at their textures. */
#include "bake/baked.h"
#include "bake/cluster/cluster.h"
#include "bake/outline/grid.h"
#include "base/nearest.h"
#include "base/srgb.h"

enum { GRID_STEPS = 4095, MOST_DIVISIONS = 64, DIVIDED_TRIANGLES = 8192, PAGE_TRIANGLES = 1600 };

typedef struct preview {
    weir_baker *baker;
    const weir_baked *baked;
    weir_header *header;
    weir_scope memory;
    weir_outline_part **mesh_parts; /* for each mesh, up to one without triangles */
    WEIR_ARRAY(weir_outline_part) parts;
    box3 bounds;
    WEIR_ARRAY(weir_vertex) vertices;
    WEIR_ARRAY(uint32_t) indices;
} preview;

static weir_paint make_paint(preview *p, const weir_baked_mesh *mesh, const weir_material_map *map,
                             const float factor[3], uint32_t first, uint32_t count) {
    weir_paint paint = {.factor = {factor[0], factor[1], factor[2]}};
    float *uvs = map->texture ? WEIR_NEW(&p->memory, float, 2 * (size_t)count) : NULL;
    if (!uvs)
        return paint;
    for (size_t i = 0; i < 2 * (size_t)count; i++) {
        const float *uv = mesh->coarse_vertices[first + i / 2].attributes.uv[map->uv_set],
                    *row = map->transform[i % 2];
        uvs[i] = row[0] * uv[0] + row[1] * uv[1] + row[2];
    }
    const weir_baked_texture *texture = &p->baked->textures[map->texture - 1];
    paint.rgba = (const uint8_t *)texture->thumbnail;
    paint.width = texture->thumbnail_width;
    paint.height = texture->thumbnail_height;
    memcpy(paint.wrap, texture->info.wrap, sizeof paint.wrap);
    paint.uvs = uvs;
    return paint;
}

/* The coarse level has each material's vertices together, as it has its triangles. */
static bool describe_mesh(preview *p, size_t number) {
    const weir_scene *scene = &p->baked->scene;
    const weir_baked_mesh *mesh = &p->baked->meshes[number];
    weir_outline_part *part = p->mesh_parts[number] =
        WEIR_NEW(&p->memory, weir_outline_part, scene->meshes.data[number].material_count + 1);
    float *positions = WEIR_NEW(&p->memory, float, 3 * (size_t)mesh->coarse_vertex_count),
          *colors = WEIR_NEW(&p->memory, float, 3 * (size_t)mesh->coarse_vertex_count);
    uint32_t *indices = WEIR_NEW(&p->memory, uint32_t, 3 * (size_t)mesh->coarse_triangle_count);
    if (p->memory.failed)
        return false;
    for (size_t i = 0; i < 3 * (size_t)mesh->coarse_vertex_count; i++) {
        positions[i] = (float)mesh->coarse_vertices[i / 3].position[i % 3];
        colors[i] = weir_srgb_decode((uint8_t)(mesh->coarse_vertices[i / 3].attributes.color >> i % 3 * 8));
    }
    for (uint32_t first = 0, end = 0, corner = 0; first < mesh->coarse_vertex_count; first = end, part++) {
        uint32_t own = mesh->coarse_vertices[first].attributes.material, first_corner = corner;
        while (end < mesh->coarse_vertex_count && mesh->coarse_vertices[end].attributes.material == own)
            end++;
        for (; corner < 3 * mesh->coarse_triangle_count && mesh->coarse_indices[corner] < end; corner++)
            indices[corner] = mesh->coarse_indices[corner] - first;
        const weir_material *material =
            &scene->materials.data[scene->mesh_materials.data[scene->meshes.data[number].first_material + own]];
        /* Glass mostly shows what is behind it, which is dark more often than not. */
        float color[3];
        vec3_store_float(vec3_scale(VEC3(material->base_color), 1 - 0.9 * WEIR_CLAMP(material->transmission, 0, 1)),
                         color);
        *part = (weir_outline_part){
            .positions = positions + 3 * (size_t)first,
            .vertex_count = end - first,
            .indices = indices + first_corner,
            .triangle_count = (corner - first_corner) / 3,
            .colors = colors + 3 * (size_t)first,
            .color = make_paint(p, mesh, &material->maps[WEIR_MAP_BASE_COLOR], color, first, end - first),
            .emissive =
                make_paint(p, mesh, &material->maps[WEIR_MAP_EMISSIVE], material->emissive, first, end - first)};
        if (!(material->flags & WEIR_MATERIAL_UNLIT))
            p->header->preview_flags &= ~(uint32_t)WEIR_MATERIAL_UNLIT;
        p->header->preview_glow =
            fmaxf(p->header->preview_glow, fminf((float)vec3_largest(VEC3(material->emissive)), 1e6f));
    }
    return !p->memory.failed;
}

static bool place_parts(preview *p) {
    const weir_scene *scene = &p->baked->scene;
    weir_transform *to_world = WEIR_NEW(&p->memory, weir_transform, 2 * scene->nodes.count),
                   *from_grid = to_world ? to_world + scene->nodes.count : NULL;
    p->mesh_parts = WEIR_NEW(&p->memory, weir_outline_part *, scene->meshes.count);
    if (p->memory.failed)
        return false;
    to_world[0] = scene->nodes.data[0].transform;
    for (size_t i = 0; i < scene->nodes.count; i++) {
        const weir_node *node = &scene->nodes.data[i];
        for (size_t child = i + 1; child <= i + node->descendants;
             child += 1 + scene->nodes.data[child].descendants)
            to_world[child] = transform_join(&to_world[i], &scene->nodes.data[child].transform);
        if (node->mesh == WEIR_NONE)
            continue;
        if (!p->mesh_parts[node->mesh] && !describe_mesh(p, node->mesh))
            return false;
        const weir_baked_mesh *mesh = &p->baked->meshes[node->mesh];
        weir_transform grid = weir_grid_transform(&mesh->grid);
        from_grid[i] = transform_join(&to_world[i], &grid);
        if (mesh->coarse_triangle_count)
            p->bounds =
                box3_join(p->bounds, box3_transform((box3){{0, 0, 0}, VEC3(mesh->grid.size)}, &from_grid[i]));
        for (weir_outline_part *part = p->mesh_parts[node->mesh]; part->triangle_count; part++) {
            part->transform = &from_grid[i];
            if (!WEIR_PUSH(p->memory.heap, &p->parts, *part))
                return false;
        }
    }
    return true;
}

static weir_vertex make_vertex(const preview *p, vec3 at, uint32_t normal, const float paint[PAINT_CHANNELS]) {
    const weir_grid *grid = &p->header->preview_grid;
    weir_vertex vertex = {.attributes = {.normal = normal, .color = weir_srgb_pack(paint, 1)}};
    for (int axis = 0; axis < 3; axis++) {
        double steps = rint((vec3_axis(at, axis) - grid->origin[axis]) / grid->step);
        vertex.position[axis] = steps > 0 ? (int32_t)WEIR_MIN(steps, grid->size[axis]) : 0;
    }
    float glow[3];
    vec3_store_float(vec3_scale(VEC3(paint + 3), 1 / fmax(p->header->preview_glow, 1e-9)), glow);
    vertex.attributes.glow = weir_srgb_pack(glow, 0);
    return vertex;
}

static bool take_outline(preview *p, const weir_outline *outline) {
    p->vertices.count = p->indices.count = 0;
    if (!WEIR_RESERVE(p->memory.heap, &p->vertices, outline->vertex_count) ||
        !WEIR_RESERVE(p->memory.heap, &p->indices, outline->triangle_count * 3))
        return false;
    for (const weir_outline_vertex *vertex = outline->vertices; vertex < outline->vertices + outline->vertex_count;
         vertex++) {
        float paint[PAINT_CHANNELS];
        memcpy(paint, vertex->color, sizeof vertex->color);
        memcpy(paint + 3, vertex->emissive, sizeof vertex->emissive);
        /* Seven bits are plenty here, and compress better. */
        uint32_t normal = weir_normal_pack(VEC3(vertex->normal));
        p->vertices.data[p->vertices.count++] =
            make_vertex(p, vec3_add(VEC3(outline->origin), VEC3(vertex->position)),
                        normal == WEIR_NO_NORMAL ? normal : normal & 0xfff0fff0, paint);
    }
    p->indices.count = (size_t)outline->triangle_count * 3;
    memcpy(p->indices.data, outline->indices, p->indices.count * sizeof *outline->indices);
    return true;
}

static bool take_triangle(preview *p, const weir_outline_part *part, const uint32_t *corners,
                          double divisions_per_length) {
    vec3 at[3];
    for (int c = 0; c < 3; c++)
        at[c] = transform_point(part->transform, VEC3(part->positions + 3 * (size_t)corners[c]));
    double length = sqrt(vec3_length(triangle_normal(at[0], at[1], at[2])));
    uint32_t n =
        part->color.rgba && length > 0 ? (uint32_t)WEIR_CLAMP(length * divisions_per_length, 1, MOST_DIVISIONS) : 1;
    if (!WEIR_RESERVE(p->memory.heap, &p->vertices, (n + 1) * (n + 2) / 2) ||
        !WEIR_RESERVE(p->memory.heap, &p->indices, 3 * n * n))
        return false;
    for (uint32_t row = 0; row <= n; row++) {
        for (uint32_t i = 0; i <= row; i++) {
            vec3 weights = vec3_scale((vec3){n - row, row - i, i}, 1.0 / n);
            float paint[PAINT_CHANNELS];
            weir_part_paint(part, corners, weights, paint);
            uint32_t here = (uint32_t)p->vertices.count++,
                     triangles[6] = {here - row - 1, here - 1, here, here - row - 1, here, here - row};
            p->vertices.data[here] =
                make_vertex(p, vec3_blend(at[0], at[1], at[2], weights), WEIR_NO_NORMAL, paint);
            for (uint32_t c = 0; i && c < (i < row ? 6u : 3u); c++)
                p->indices.data[p->indices.count++] = triangles[c];
        }
    }
    return true;
}

static bool take_source(preview *p) {
    double textured_area = 1e-30;
    WEIR_EACH (const weir_outline_part, part, &p->parts) {
        for (const uint32_t *corners = part->indices;
             part->color.rgba && corners < part->indices + part->triangle_count * 3; corners += 3) {
            vec3 origin = VEC3(part->positions + 3 * (size_t)corners[0]), sides[2];
            for (int c = 0; c < 2; c++)
                sides[c] = transform_direction(
                    part->transform, vec3_sub(VEC3(part->positions + 3 * (size_t)corners[c + 1]), origin));
            textured_area += vec3_length(vec3_cross(sides[0], sides[1]));
        }
    }
    p->vertices.count = p->indices.count = 0;
    WEIR_EACH (const weir_outline_part, part, &p->parts) {
        for (size_t t = 0; t < part->triangle_count; t++)
            if (!take_triangle(p, part, part->indices + 3 * t, sqrt(DIVIDED_TRIANGLES / textured_area)))
                return false;
    }
    return true;
}

/* WEIR_UNSUPPORTED, with no sentence, when a page or the whole is too large. */
static weir_status write_pages(preview *p, const cluster_array *clusters, patch *own, weir_record record,
                               weir_error *error) {
    weir_header *header = p->header;
    uint32_t layout = weir_layout_of(p->vertices.data, p->vertices.count),
             room = WEIR_FIRST_PICTURE_BYTES - WEIR_HEADER_BYTES;
    header->preview_pages = 0;
    WEIR_EACH (cluster, leaf, clusters) {
        WEIR_TRY(weir_patch_gather(p->memory.heap, p->vertices.data, p->indices.data, leaf, 1, own, error));
        if (weir_patch_device_bytes(own, layout) > WEIR_GEOMETRY_BYTES)
            return WEIR_UNSUPPORTED;
        weir_extent *extent = &header->preview[header->preview_pages++];
        WEIR_TRY(weir_patch_encode(p->memory.heap, own, layout, &record, error));
        WEIR_TRY(weir_spill_add(p->baker, 0, WEIR_FORMAT_GEOMETRY, record.bytes, record.size, extent, error));
        if (extent->stored > room)
            return WEIR_UNSUPPORTED;
        room -= extent->stored;
    }
    return WEIR_OK;
}

static weir_status write_mesh(preview *p, weir_error *error) {
    patch *own = WEIR_NEW(&p->memory, patch, 1);
    weir_record record = {.bytes = WEIR_NEW(&p->memory, uint8_t, WEIR_GEOMETRY_RAW_BYTES)};
    split_desc split = {.heap = p->memory.heap,
                        .vertices = p->vertices.data,
                        .indices = p->indices.data,
                        .triangle_count = p->indices.count / 3,
                        .most = PAGE_TRIANGLES};
    weir_status status = p->memory.failed ? WEIR_OUT_OF_MEMORY(error) : WEIR_UNSUPPORTED;
    for (; status == WEIR_UNSUPPORTED && split.most * WEIR_PREVIEW_PAGES >= split.triangle_count &&
           split.most > CLUSTER_TRIANGLES;
         split.most /= 2) {
        cluster_array clusters = {0};
        status = weir_split(&split, &clusters, error);
        if (status == WEIR_OK)
            status = write_pages(p, &clusters, own, record, error);
        weir_free(split.heap, clusters.data);
    }
    return status;
}

static weir_status try_cells(preview *p, uint32_t cells, weir_error *error) {
    weir_outline_desc desc = {.parts = p->parts.data,
                              .part_count = p->parts.count,
                              .cells = cells,
                              .allocator = weir_heap_allocator(p->memory.heap)};
    weir_outline *outline;
    WEIR_TRY(weir_outline_create(&desc, &outline, error));
    bool pays =
        cells < WEIR_OUTLINE_DEFAULT_CELLS || weir_outline_pays(outline->triangle_count, p->header->info.triangles);
    bool taken = pays ? take_outline(p, outline) : take_source(p);
    weir_outline_destroy(outline);
    return taken ? write_mesh(p, error) : WEIR_OUT_OF_MEMORY(error);
}

static weir_status build(preview *p, weir_error *error) {
    weir_header *header = p->header;
    header->preview_flags = WEIR_MATERIAL_TWO_SIDED | WEIR_MATERIAL_UNLIT;
    if (!place_parts(p))
        return WEIR_OUT_OF_MEMORY(error);
    double extent = vec3_largest(box3_size(p->bounds));
    weir_status status = extent > 0 && isfinite(extent) ? WEIR_UNSUPPORTED : WEIR_NOT_FOUND;
    vec3_store(p->bounds.low, header->info.low);
    vec3_store(p->bounds.high, header->info.high);
    vec3_store(p->bounds.low, header->preview_grid.origin);
    header->preview_grid.step = extent / GRID_STEPS;
    for (int axis = 0; status != WEIR_NOT_FOUND && axis < 3; axis++)
        header->preview_grid.size[axis] =
            (uint32_t)ceil(vec3_axis(box3_size(p->bounds), axis) / header->preview_grid.step);
    /* At the fewest cells, any outline fits. */
    for (uint32_t cells = WEIR_OUTLINE_DEFAULT_CELLS; status == WEIR_UNSUPPORTED; cells = cells * 3 / 4)
        status = try_cells(p, cells, error);
    if (status == WEIR_NOT_FOUND)
        return WEIR_FAIL(error, WEIR_UNSUPPORTED, "%s: it has no triangle with a finite area",
                         p->baker->desc.inputs[0]);
    return status;
}

weir_status weir_preview_build(weir_baker *baker, const weir_baked *baked, weir_header *header, weir_error *error) {
    preview p = {
        .baker = baker, .baked = baked, .header = header, .memory = {.heap = &baker->heap}, .bounds = BOX3_EMPTY};
    weir_status status = build(&p, error);
    weir_free(&baker->heap, p.parts.data);
    weir_free(&baker->heap, p.vertices.data);
    weir_free(&baker->heap, p.indices.data);
    weir_scope_free(&p.memory);
    return status;
}
