/* The source is sampled evenly by area, and each sample counts towards the anchors round its cell, unless it lies
 * behind their own surface: a lining must not tint its roof. */
#include "bake/outline/grid.h"
#include "base/nearest.h"
#include "base/srgb.h"
#include "texture/pyramid.h"

/* To a square cell. An anchor's mean draws on about four of those. */
static const float SAMPLES = 6;
/* What lies deeper than this, or than a curved surface would at its distance, is hidden. */
static const float DEPTH = 0.03f, CURVE = 0.04f;

static inline four paint_at(const weir_outline_paint *paint, const uint32_t corners[3], four weights) {
    four factor = {paint->factor[0], paint->factor[1], paint->factor[2]};
    if (!paint->rgba)
        return factor;
    uint32_t sides[2] = {paint->width, paint->height}, texel[2];
    for (size_t axis = 0; axis < 2; axis++) {
        four uv = {paint->uvs[2 * (size_t)corners[0] + axis], paint->uvs[2 * (size_t)corners[1] + axis],
                   paint->uvs[2 * (size_t)corners[2] + axis]};
        float at = four_dot(uv, weights) * (float)sides[axis];
        texel[axis] =
            at >= 0 && at < (float)sides[axis]
                ? (uint32_t)at
                : weir_wrap_texel(fabsf(at) < 1e15f ? (int64_t)floorf(at) : 0, sides[axis], paint->wrap[axis]);
    }
    const uint8_t *rgba = paint->rgba + ((size_t)texel[1] * paint->width + texel[0]) * 4;
    four stored = four_of_ints((four_int){rgba[0], rgba[1], rgba[2]}) * (1.0f / 255);
    return factor * four_select(stored < SRGB_LINEAR_KNEE * SRGB_SLOPE, stored * (1 / SRGB_SLOPE),
                                SRGB_CURVE_DECODE(stored));
}

static inline paint_sample sample_part(const weir_outline_part *part, const uint32_t corners[3], four weights) {
    paint_sample sample = {paint_at(&part->color, corners, weights), paint_at(&part->emissive, corners, weights)};
    if (part->colors) {
        four blend = {0};
        for (int c = 0; c < 3; c++) {
            const float *color = part->colors + 3 * (size_t)corners[c];
            blend += (four){color[0], color[1], color[2]} * weights[c];
        }
        sample.color *= blend;
    }
    sample.color[3] = 1; /* so that sums carry their weight */
    return sample;
}

paint_sample weir_part_paint(const weir_outline_part *part, const uint32_t corners[3], four weights) {
    return sample_part(part, corners, weights);
}

typedef struct painter {
    const outline_grid *grid;
    paint_sample *sums; /* by anchor */
    four *points;
    uint32_t owed; /* the fraction of a sample due to the area since the last one */
    uint32_t sequence[2];
} painter;

static void add_sample(painter *p, const weir_outline_part *part, const uint32_t corners[3]) {
    /* Steps of the plastic number's powers fill a square evenly, which is folded onto the triangle. */
    float u = (float)((p->sequence[0] += 3242174889u) >> 8) / (1 << 24),
          v = (float)((p->sequence[1] += 2447445414u) >> 8) / (1 << 24);
    four weights = four_abs((four){1 - u - v, u, v} - (four){0, 1, 1} * (float)(u + v > 1));
    four at = p->points[corners[0]] * weights[0] + p->points[corners[1]] * weights[1] +
              p->points[corners[2]] * weights[2];
    const outline_grid *grid = p->grid;
    const uint32_t *numbers = grid->anchor_numbers + cell_number(grid, four_truncate(at));
    uint32_t near[8], count = 0;
#pragma GCC unroll 8
    for (int corner = 0; corner < 8; corner++)
        count += (near[count] = numbers[corner_offset(grid, corner)]) != 0;
    if (!count)
        return;
    paint_sample sample = sample_part(part, corners, weights);
    for (uint32_t i = 0; i < count; i++) {
        for (uint32_t number = near[i]; number; number = grid->anchors[number - 1].next) {
            const anchor *own = &grid->anchors[number - 1];
            four away = own->surface - at;
            float distance = four_dot(away, away),
                  seen = (float)(four_dot(away, own->facing) < DEPTH + CURVE * distance);
            float weight = seen / (1 + 2 * distance);
            p->sums[number - 1].color += sample.color * weight;
            p->sums[number - 1].emissive += sample.emissive * weight;
        }
    }
}

static void sample_triangles(painter *p, const weir_outline_part *part) {
    weir_grid_place_vertices(p->grid, part, p->points);
    for (size_t first = 0; first < part->triangle_count; first += BATCH_TRIANGLES) {
        triangle_batch batch;
        WEIR_KERNEL_PICK(weir_batch_load, p->grid->simd)
        (&batch, p->points, part->indices + 3 * first, part->triangle_count - first);
        /* Most triangles get no sample, at random, so those that do are listed without a branch. */
        struct {
            const uint32_t *corners;
            uint32_t samples;
        } listed[BATCH_TRIANGLES];
        uint32_t count = 0, owed = p->owed;
        for (uint32_t t = 0; t < batch.count; t++) {
            listed[count].corners = part->indices + 3 * (first + t);
            uint64_t due = owed + (uint64_t)(int64_t)(batch.areas[t] * (SAMPLES * 0x1p32f));
            owed = (uint32_t)due;
            count += (listed[count].samples = (uint32_t)(due >> 32)) != 0;
        }
        p->owed = owed;
        for (uint32_t i = 0; i < count; i++)
            for (uint32_t n = 0; n < listed[i].samples; n++)
                add_sample(p, part, listed[i].corners);
    }
}

/* For an anchor that no sample reached. */
static paint_sample paint_under(const outline_grid *grid, const anchor *own) {
    const uint32_t *indices;
    four at[3];
    const weir_outline_part *part = weir_grid_triangle(grid, own->triangle, &indices, at);
    return weir_part_paint(part, indices,
                           four_of(triangle_nearest(VEC3(own->surface), VEC3(at[0]), VEC3(at[1]), VEC3(at[2]))));
}

static bool is_one_color(const outline_grid *grid) {
    const weir_outline_part *first = grid->parts->source;
    bool plain = true;
    for (const weir_outline_part *part = first; part < first + grid->part_count; part++) {
        plain &= !part->colors && !part->color.rgba && !part->emissive.rgba;
        for (int c = 0; c < 3; c++)
            plain &= part->color.factor[c] == first->color.factor[c] &&
                     part->emissive.factor[c] == first->emissive.factor[c];
    }
    return plain;
}

bool weir_grid_paint(outline_grid *grid, weir_outline_vertex *vertices) {
    bool plain = is_one_color(grid);
    size_t most_vertices = 0;
    for (size_t i = 0; !plain && i < grid->part_count; i++)
        most_vertices = WEIR_MAX(most_vertices, grid->parts[i].source->vertex_count);
    painter p = {.grid = grid,
                 .sums = WEIR_NEW(&grid->memory, paint_sample, plain ? 1 : grid->anchor_count),
                 .points = weir_resize(grid->memory.heap, NULL, most_vertices, sizeof *p.points)};
    bool done = p.sums && p.points;
    for (size_t i = 0; done && !plain && i < grid->part_count; i++)
        sample_triangles(&p, grid->parts[i].source);
    for (uint32_t i = 0; done && i < grid->anchor_count; i++) {
        paint_sample *sum = &p.sums[plain ? 0 : i];
        if (!(sum->color[3] > 0))
            *sum = paint_under(grid, &grid->anchors[i]);
        four color = sum->color / sum->color[3], emissive = sum->emissive / sum->color[3];
        memcpy(vertices[i].color, &color, sizeof vertices->color);
        memcpy(vertices[i].emissive, &emissive, sizeof vertices->emissive);
    }
    weir_free(grid->memory.heap, p.points);
    return done;
}
