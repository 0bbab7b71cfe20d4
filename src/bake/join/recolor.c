/* Replaces materials by vertex colours, once a level's error is a good part of the widest thing that has them. The
 * links below say so, and carry that error, so a cut shows vertex colours only for parts a few pixels wide. */
#include "bake/join/builder.h"
#include "base/float4.h"
#include "base/sort.h"
#include "base/srgb.h"

/* Painting. Each triangle is sampled evenly, and a position takes the mean of its triangles' samples, weighted by
 * their areas and barycentrics. That keeps the mean colour. */

enum { MAX_SAMPLES_ALONG = 16 };

typedef struct paint_sum {
    float4 color; /* linear, times its alpha; and then the alpha */
    float4 glow;  /* and then the weight */
} paint_sum;

static float4 decode_color(uint32_t packed) {
    return (float4){weir_srgb_decode((uint8_t)packed), weir_srgb_decode((uint8_t)(packed >> 8)),
                    weir_srgb_decode((uint8_t)(packed >> 16)), (float)(packed >> 24) / 255};
}

/* A map's thumbnail, and where a triangle's corners are in it. */
typedef struct mapped_triangle {
    const weir_baked_texture *texture; /* NULL for no map */
    float4 texels[2];                  /* by axis, with a lane for each corner */
} mapped_triangle;

static mapped_triangle map_triangle(const weir_baked *baked, const weir_material_map *map,
                                    const weir_attributes *corners[3]) {
    mapped_triangle mapped = {.texture = map->texture ? &baked->textures[map->texture - 1] : NULL};
    if (!mapped.texture || !mapped.texture->thumbnail)
        return (mapped_triangle){.texture = NULL};
    uint32_t size[] = {mapped.texture->thumbnail_width, mapped.texture->thumbnail_height};
    for (int axis = 0; axis < 2; axis++) {
        for (int c = 0; c < 3; c++) {
            const float *uv = corners[c]->uv[map->uv_set], *row = map->transform[axis];
            float at = (row[0] * uv[0] + row[1] * uv[1] + row[2]) * (float)size[axis];
            mapped.texels[axis][c] = fabsf(at) < 1e9f ? at : 0;
        }
    }
    return mapped;
}

static float texels_along(const mapped_triangle *mapped) {
    float longest = 0;
    for (int axis = 0; axis < 2; axis++)
        for (int c = 0; c < 3; c++)
            longest = fmaxf(longest, mapped->texels[axis][c] - mapped->texels[axis][(c + 1) % 3]);
    return longest;
}

static float4 sample_map(const mapped_triangle *mapped, float4 barycentrics) {
    const weir_baked_texture *texture = mapped->texture;
    if (!texture)
        return (float4){1, 1, 1, 1};
    uint32_t x = weir_wrap_texel((int64_t)floorf(float4_dot(mapped->texels[0], barycentrics)),
                                 texture->thumbnail_width, texture->info.wrap[0]);
    uint32_t y = weir_wrap_texel((int64_t)floorf(float4_dot(mapped->texels[1], barycentrics)),
                                 texture->thumbnail_height, texture->info.wrap[1]);
    return decode_color(texture->thumbnail[(size_t)y * texture->thumbnail_width + x]);
}

/* What a material shows of a base colour, with the alpha that blends alike. Glass lets its own colour through. */
static float4 premultiply(const join_context *context, const weir_material *material, float4 color) {
    float alpha = weir_material_coverage(material) == WEIR_ALPHA_OPAQUE ? 1 : color[3];
    float transmission = WEIR_CLAMP(material->transmission, 0, 1);
    if (material->transmission_map.texture)
        transmission *= (float)(context->mean_texels[material->transmission_map.texture - 1] & 0xff) / 255;
    float4 tint = color * (1 - float4_of(VEC3(material->absorption)));
    float passed = transmission * WEIR_CLAMP((tint[0] + tint[1] + tint[2]) / 3, 0, 0.9f);
    color *= alpha * (1 - transmission);
    color[3] = alpha * (1 - passed);
    return color;
}

static void splat_triangle(const join_builder *builder, const lattice_mesh *mesh, const uint32_t *indices,
                           const weir_material *material, paint_sum *sums[3]) {
    const weir_attributes *corners[3];
    float4 colors[3];
    for (int c = 0; c < 3; c++) {
        corners[c] = &mesh->attributes[indices[c]];
        colors[c] = decode_color(corners[c]->color) * (float4){material->base_color[0], material->base_color[1],
                                                               material->base_color[2], material->base_color[3]};
    }
    const weir_baked *baked = builder->context->baked;
    mapped_triangle base = map_triangle(baked, &material->maps[WEIR_MAP_BASE_COLOR], corners);
    mapped_triangle emissive = map_triangle(baked, &material->maps[WEIR_MAP_EMISSIVE], corners);
    float4 glow = float4_of(vec3_scale(VEC3(material->emissive), 1 / fmax(builder->glow, 1e-9)));
    double area = vec3_length(triangle_normal(VEC3(mesh->points[indices[0]].position),
                                              VEC3(mesh->points[indices[1]].position),
                                              VEC3(mesh->points[indices[2]].position)));
    int along = (int)WEIR_CLAMP(fmaxf(texels_along(&base), texels_along(&emissive)), 1, MAX_SAMPLES_ALONG);
    float weight = (float)((area + 1) / (along * along));
    /* The centres of the along^2 similar triangles: those of a square's grid, with the far half folded back. */
    for (int i = 0; i < along * along; i++) {
        int column = i % along, row = i / along;
        bool folded = column + row >= along;
        float u = ((float)column + 1.0f / 3) / (float)along, v = ((float)row + 1.0f / 3) / (float)along;
        float4 at = folded ? (float4){u + v - 1, 1 - u, 1 - v} : (float4){1 - u - v, u, v};
        float4 color = (colors[0] * at[0] + colors[1] * at[1] + colors[2] * at[2]) * sample_map(&base, at);
        paint_sum sample = {premultiply(builder->context, material, color), glow * sample_map(&emissive, at)};
        sample.glow[3] = 1;
        for (int c = 0; c < 3; c++) {
            sums[c]->color += sample.color * (weight * at[c]);
            sums[c]->glow += sample.glow * (weight * at[c]);
        }
    }
}

static void take_paint(const paint_sum *sum, bool blended, uint32_t flat_number, weir_attributes *vertex) {
    float4 color = sum->color / fmaxf(sum->color[3], 1e-20f), glow = sum->glow / sum->glow[3];
    *vertex = (weir_attributes){.normal = vertex->normal,
                                .color = weir_srgb_pack((float[]){color[0], color[1], color[2]},
                                                        blended ? sum->color[3] / sum->glow[3] : 1),
                                .glow = weir_srgb_pack((float[]){glow[0], glow[1], glow[2]}, 0),
                                .material = flat_number};
}

typedef struct painter {
    const join_builder *builder;
    lattice_mesh *mesh;
    weir_map numbers; /* of the sums, by position and flat material */
    WEIR_ARRAY(paint_sum) sums;
} painter;

static uint64_t sum_key(const painter *state, uint32_t vertex, flat_class flat) {
    return (uint64_t)state->mesh->points[vertex].position_id * FLAT_CLASSES + flat;
}

static bool splat_cluster(painter *state, const cluster *member, const weir_material *material) {
    weir_heap *heap = state->builder->memory.heap;
    for (size_t t = member->first_triangle; t < member->first_triangle + member->triangle_count; t++) {
        const uint32_t *indices = state->mesh->indices + 3 * t;
        if (!WEIR_RESERVE(heap, &state->sums, 3) || !weir_map_reserve(heap, &state->numbers, state->sums.count + 3))
            return false;
        paint_sum *sums[3];
        for (int c = 0; c < 3; c++) {
            uint32_t number = weir_map_add(&state->numbers, sum_key(state, indices[c], weir_flat_class(material)),
                                           (uint32_t)state->sums.count);
            if (number == state->sums.count)
                state->sums.data[state->sums.count++] = (paint_sum){.color = {0}};
            sums[c] = &state->sums.data[number];
        }
        splat_triangle(state->builder, state->mesh, indices, material, sums);
    }
    return true;
}

bool weir_join_paint(const join_builder *builder, lattice_mesh *mesh, cluster_range clusters,
                     const uint32_t *materials) {
    const weir_material *scene_materials = builder->context->baked->scene.materials.data;
    painter state = {.builder = builder, .mesh = mesh};
    bool ok = true;
    for (size_t i = 0; ok && i < clusters.count; i++)
        ok = materials[i] == WEIR_NONE ||
             splat_cluster(&state, &clusters.clusters[i], &scene_materials[materials[i]]);
    for (size_t i = 0; ok && i < clusters.count; i++) {
        if (materials[i] == WEIR_NONE)
            continue;
        assert(state.sums.data); /* no cluster is empty */
        cluster *member = &clusters.clusters[i];
        flat_class flat = weir_flat_class(&scene_materials[materials[i]]);
        member->material = builder->flat_numbers[flat];
        const uint32_t *indices = mesh->indices + 3 * member->first_triangle;
        for (const uint32_t *vertex = indices; vertex < indices + 3 * member->triangle_count; vertex++)
            take_paint(&state.sums.data[weir_map_get(&state.numbers, sum_key(&state, *vertex, flat))],
                       flat == FLAT_BLENDED, member->material, &mesh->attributes[*vertex]);
    }
    weir_free(builder->memory.heap, state.numbers.cells);
    weir_free(builder->memory.heap, state.sums.data);
    return ok;
}

/* A whole level */

static const weir_material *material_of(const join_builder *builder, uint32_t number) {
    return mesh_material(&builder->hierarchy, number);
}

/* A flat material has no cut-outs, and a thumbnail that is smaller than a palette mixes its colours. Such materials
 * stay as long as they can. */
static bool recolors_badly(const join_builder *builder, const weir_material *material) {
    uint32_t number = material->maps[WEIR_MAP_BASE_COLOR].texture;
    const weir_baked_texture *texture = number ? &builder->context->baked->textures[number - 1] : NULL;
    bool is_palette =
        texture && texture->info.magnify == WEIR_MAGNIFY_NEAREST && texture->info.format == WEIR_FORM_RGBA8;
    return material->alpha == WEIR_ALPHA_MASK || (is_palette && (texture->thumbnail_width < texture->info.width ||
                                                                 texture->thumbnail_height < texture->info.height));
}

/* The width up to which materials give way, or 0 for none. `order` has room to sort the clusters. */
static float widest_to_recolor(const join_builder *builder, const mesh_chunk *chunk, material_pressure pressure,
                               weir_keyed *order) {
    size_t count = 0, linked = 0, distinct = 0;
    double error_sum = 0;
    WEIR_EACH (const cluster, member, &chunk->clusters) {
        float width = builder->material_widths.data[member->material];
        order[count++] = (weir_keyed){(uint64_t)weir_float_bits(width) << 32 | member->material, member->material};
        if (member->child != WEIR_NONE) {
            error_sum += chunk->links.data[member->child].error;
            linked++;
        }
    }
    weir_sort(order, count);
    size_t flat = 0;
    for (size_t i = 0; i < count; i++) {
        distinct += !i || order[i].key != order[i - 1].key;
        flat += builder->material_widths.data[order[i].value] == 0;
    }
    if (flat == count || (distinct <= 2 && !flat))
        return 0;
    if (pressure == FEW_PIXELS_WIDE)
        return HUGE_VALF;
    float affordable = (float)(RECOLORED_PIXELS * error_sum / (double)WEIR_MAX(linked, 1));
    float median = builder->material_widths.data[order[(flat + count) / 2].value];
    return pressure == MATERIALS_STALL ? fmaxf(affordable, median) : affordable;
}

/* Where materials met, their vertices now have one colour, and need no seam. Also finds the level's layout. */
static bool weld_flat_vertices(const join_builder *builder, mesh_chunk *chunk) {
    lattice_mesh *mesh = &chunk->mesh;
    weir_map firsts = {0};
    mesh->layout = builder->glow > 0 ? WEIR_VERTEX_GLOW : 0;
    bool ok = true;
    for (uint32_t *index = mesh->indices; ok && index < mesh->indices + 3 * mesh->triangle_count; index++) {
        const weir_attributes *vertex = &mesh->attributes[*index];
        mesh->layout |= vertex_layout(vertex);
        if (builder->material_widths.data[vertex->material] > 0)
            continue;
        uint64_t place = (uint64_t)mesh->points[*index].position_id * FLAT_CLASSES + vertex->material;
        *index = weir_map_put(chunk->memory.heap, &firsts, place << 32 | vertex->normal, *index);
        ok = *index != WEIR_NONE;
    }
    weir_free(chunk->memory.heap, firsts.cells);
    return ok;
}

/* The clusters of one child are consecutive, and so are their triangles. Those of one material are now merged. */
static weir_status recluster(mesh_chunk *chunk, cluster_range old, uint16_t *materials, weir_error *error) {
    for (const cluster *member = old.clusters; member < old.clusters + old.count; member++)
        for (size_t t = 0; t < member->triangle_count; t++)
            materials[member->first_triangle + t] = (uint16_t)member->material;
    chunk->clusters.count = 0;
    for (size_t first = 0, end = 0, start = 0; first < old.count; first = end) {
        size_t count = 0;
        for (; end < old.count && old.clusters[end].child == old.clusters[first].child; end++)
            count += old.clusters[end].triangle_count;
        WEIR_TRY(weir_chunk_add_clusters(chunk, start, count, materials + start, old.clusters[first].child, error));
        start += count;
    }
    return WEIR_OK;
}

static weir_status recolor_level(const join_builder *builder, mesh_chunk *chunk, material_pressure pressure,
                                 weir_scope *scratch, weir_error *error) {
    const weir_scene *scene = builder->hierarchy.scene;
    size_t count = chunk->clusters.count;
    weir_keyed *order = WEIR_NEW(scratch, weir_keyed, 2 * count);
    uint32_t *replaced = WEIR_NEW(scratch, uint32_t, count);
    if (scratch->failed)
        return WEIR_OUT_OF_MEMORY(error);
    float widest = widest_to_recolor(builder, chunk, pressure, order);
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        const cluster *member = &chunk->clusters.data[i];
        float width = builder->material_widths.data[member->material];
        bool stays = pressure == NO_PRESSURE && recolors_badly(builder, material_of(builder, member->material));
        replaced[i] = WEIR_NONE;
        if (width == 0 || width > widest || stays)
            continue;
        any = true;
        replaced[i] = scene->mesh_materials.data[builder->hierarchy.mesh->first_material + member->material];
        if (member->child != WEIR_NONE) {
            weir_link *link = &chunk->links.data[member->child];
            link->error = fmaxf(link->error, width / RECOLORED_PIXELS);
            link->target |= WEIR_TARGET_RECOLORED;
        }
    }
    if (!any)
        return WEIR_OK;
    cluster_range old = {WEIR_NEW(scratch, cluster, count), count};
    uint16_t *materials = WEIR_NEW(scratch, uint16_t, chunk->mesh.triangle_count);
    if (scratch->failed)
        return WEIR_OUT_OF_MEMORY(error);
    memcpy(old.clusters, chunk->clusters.data, count * sizeof *old.clusters);
    if (!weir_join_paint(builder, &chunk->mesh, old, replaced) || !weld_flat_vertices(builder, chunk))
        return WEIR_OUT_OF_MEMORY(error);
    return recluster(chunk, old, materials, error);
}

weir_status weir_join_recolor(void *user, mesh_chunk *chunk, material_pressure pressure, weir_error *error) {
    const join_builder *builder = user;
    if (builder->material_widths.data[0] > 0) /* it has no flat material */
        return WEIR_OK;
    weir_scope scratch = {.heap = chunk->memory.heap};
    weir_status status = recolor_level(builder, chunk, pressure, &scratch, error);
    weir_scope_free(&scratch);
    return status;
}
