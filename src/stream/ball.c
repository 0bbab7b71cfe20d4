/* Rasterises the triangles in a ball into their textures, and covers each texel by its distance from the centre.
 * Coverage is gathered first and written after, so that a texel is blended once however many triangles reach it. */
#include "base/srgb.h"
#include "stream/marks.h"

enum { PATCH_SIDE = 64 };

/* Triangles that stray less than this share of the radius from the source's are fine enough. */
static const double TOLERANCE = 1.0 / 256;

typedef struct patch {
    uint32_t texture, x, y; /* the handle, and the first texel */
    uint8_t first[2], last[2];
    uint8_t coverage[PATCH_SIDE * PATCH_SIDE];
} patch;

typedef struct ball_probe {
    probe base;
    weir_paint paint;
    vec3 facing;
    WEIR_ARRAY(patch) patches;
    weir_map patches_by_place;
    patch *recent;
} ball_probe;

/* A triangle in a texture: its corners in texels, and the map from texels to space about the centre. */
typedef struct chart {
    uint32_t handle, size[2];
    const uint32_t *wrap;
    double corners[3][2], orientation;
    vec3 first, along[2];
} chart;

static patch *patch_at(ball_probe *b, uint32_t texture, uint32_t x, uint32_t y) {
    if (b->recent && b->recent->x == x && b->recent->y == y && b->recent->texture == texture)
        return b->recent;
    weir_heap *heap = &b->base.stream->marking->overlay_heap;
    uint64_t key = (uint64_t)texture << 32 | y / PATCH_SIDE << 16 | x / PATCH_SIDE;
    uint32_t number = weir_map_get(&b->patches_by_place, key);
    if (number == WEIR_NONE) {
        number = (uint32_t)b->patches.count;
        if (!weir_map_reserve(heap, &b->patches_by_place, number + 1) ||
            !WEIR_PUSH(heap, &b->patches, (patch){texture, x, y, .first = {PATCH_SIDE, PATCH_SIDE}}))
            return b->recent = NULL;
        weir_map_add(&b->patches_by_place, key, number);
    }
    return b->recent = &b->patches.data[number];
}

static vec3 point_at(const chart *c, double x, double y) {
    return vec3_step(vec3_step(c->first, c->along[0], x - c->corners[0][0]), c->along[1], y - c->corners[0][1]);
}

/* False when out of memory. */
static inline bool cover(ball_probe *b, const chart *c, int64_t x, int64_t y, vec3 point) {
    double radius = b->base.radius, fade = radius * b->paint.brush.softness, square = vec3_dot(point, point);
    if (!(square <= radius * radius))
        return true;
    uint8_t coverage = 255;
    if (square > (radius - fade) * (radius - fade)) {
        float depth = (float)((radius - sqrt(square)) / fade);
        coverage = weir_unorm8(depth * depth * (3 - 2 * depth));
    }
    int64_t texel[2] = {x, y};
    uint32_t at[2];
    for (int axis = 0; axis < 2; axis++) {
        bool inside = (uint64_t)texel[axis] < c->size[axis];
        if (!coverage || (!inside && c->wrap[axis] == WEIR_WRAP_CLAMP))
            return true;
        at[axis] = inside ? (uint32_t)texel[axis] : weir_wrap_texel(texel[axis], c->size[axis], c->wrap[axis]);
    }
    patch *own = patch_at(b, c->handle, at[0] - at[0] % PATCH_SIDE, at[1] - at[1] % PATCH_SIDE);
    if (!own)
        return false;
    for (int axis = 0; axis < 2; axis++) {
        at[axis] %= PATCH_SIDE;
        own->first[axis] = (uint8_t)WEIR_MIN(own->first[axis], at[axis]);
        own->last[axis] = (uint8_t)WEIR_MAX(own->last[axis], at[axis]);
    }
    uint8_t *stored = &own->coverage[at[1] * PATCH_SIDE + at[0]];
    *stored = WEIR_MAX(*stored, coverage);
    return true;
}

/* Narrows a span of a row to the points within `margin` texels of the triangle along each axis. */
static void clip_row(const chart *c, double y, double margin, double span[2]) {
    for (int edge = 0; edge < 3; edge++) {
        const double *from = c->corners[edge], *to = c->corners[(edge + 1) % 3];
        double inward[2] = {(from[1] - to[1]) * c->orientation, (to[0] - from[0]) * c->orientation};
        double depth = inward[1] * (y - from[1]) + margin * (fabs(inward[0]) + fabs(inward[1]));
        if (inward[0] > 0)
            span[0] = WEIR_MAX(span[0], from[0] - depth / inward[0]);
        else if (inward[0] < 0)
            span[1] = WEIR_MIN(span[1], from[0] - depth / inward[0]);
        else if (depth < 0)
            span[1] = span[0] - 1;
    }
}

/* The ball cuts the triangle's plane in a disc, which is an ellipse of texels. A texel counts as the triangle's if
 * bilinear filtering reads it there, so that a mark has no pale line at a seam. */
static weir_status cover_triangle(ball_probe *b, const chart *c) {
    const double MARGIN = 1 - 1e-3, FARTHEST = 1e12;
    double xx = vec3_dot(c->along[0], c->along[0]), xy = vec3_dot(c->along[0], c->along[1]),
           yy = vec3_dot(c->along[1], c->along[1]), area = xx * yy - xy * xy;
    double to_x = vec3_dot(c->along[0], c->first), to_y = vec3_dot(c->along[1], c->first);
    double centre[2] = {c->corners[0][0] + (xy * to_y - yy * to_x) / area,
                        c->corners[0][1] + (xy * to_x - xx * to_y) / area};
    vec3 foot = point_at(c, centre[0], centre[1]);
    double square = b->base.radius * b->base.radius - vec3_dot(foot, foot), box[2][2];
    if (!(square >= 0 && area > 0 && fabs(centre[0]) + fabs(centre[1]) < FARTHEST))
        return WEIR_OK;
    bool near_centre = true, repeats = false;
    for (int axis = 0; axis < 2; axis++) {
        double reach = sqrt(square * (axis ? xx : yy) / area), *span = box[axis];
        span[0] = fmin(fmin(c->corners[0][axis], c->corners[1][axis]), c->corners[2][axis]) - MARGIN;
        span[1] = fmax(fmax(c->corners[0][axis], c->corners[1][axis]), c->corners[2][axis]) + MARGIN;
        near_centre &= centre[axis] >= span[0] && centre[axis] <= span[1];
        bool clamped = c->wrap[axis] == WEIR_WRAP_CLAMP;
        span[0] = fmax(fmax(span[0], centre[axis] - reach), clamped ? 0 : -FARTHEST);
        span[1] = fmin(fmin(span[1], centre[axis] + reach), clamped ? c->size[axis] : FARTHEST);
        if (span[0] > span[1])
            return WEIR_OK;
        repeats |= span[1] - span[0] > WEIR_OVERLAY_MAX_REPEATS * c->size[axis] + 2;
    }
    if (repeats)
        return WEIR_FAIL(b->base.error, WEIR_UNSUPPORTED, "the mark spans more than %d repeats of a tiled texture",
                         WEIR_OVERLAY_MAX_REPEATS);
    /* A ball smaller than a texel still marks the one under it. */
    double under[2] = {centre[0], centre[0]};
    clip_row(c, centre[1], 1e-6, under);
    bool fits = !near_centre || under[0] > under[1] ||
                cover(b, c, (int64_t)floor(centre[0]), (int64_t)floor(centre[1]), foot);
    for (int64_t y = (int64_t)ceil(box[1][0] - 0.5); fits && (double)y + 0.5 <= box[1][1]; y++) {
        double span[2] = {box[0][0], box[0][1]};
        clip_row(c, (double)y + 0.5, MARGIN, span);
        vec3 row = point_at(c, 0.5, (double)y + 0.5);
        for (int64_t x = (int64_t)ceil(fmin(span[0], FARTHEST) - 0.5); fits && (double)x + 0.5 <= span[1]; x++)
            fits = cover(b, c, x, y, vec3_step(row, c->along[0], (double)x));
    }
    return fits ? WEIR_OK : WEIR_OUT_OF_MEMORY(b->base.error);
}

static bool in_reach(box3 box, double radius) {
    return vec3_largest(box.low) <= radius && vec3_largest(vec3_scale(box.high, -1)) <= radius;
}

static weir_status cover_section(probe *p, const weir_triangles *triangles, const weir_material *material,
                                 const weir_transform *to_origin) {
    ball_probe *b = (ball_probe *)p;
    const weir_material_map *map = &material->maps[b->paint.map];
    if (!map->texture || (b->paint.texture && map->texture != b->paint.texture) ||
        !in_reach(box3_transform(triangles->bounds, to_origin), p->radius))
        return WEIR_OK;
    const weir_texture_info *info = &weir_tables_find(p->stream, map->texture).texture->info;
    chart c = {map->texture, {info->width, info->height}, .wrap = info->wrap};
    bool two_sided = material->flags & WEIR_MATERIAL_TWO_SIDED;
    vec3 facing = vec3_scale(b->facing, two_sided ? 0 : transform_determinant(to_origin) < 0 ? -1 : 1);
    for (uint32_t triangle = 0; triangle < triangles->count; triangle++) {
        if (triangle % WEIR_RUN_TRIANGLES == 0 &&
            !in_reach(box3_transform(weir_run_box(triangles, triangle), to_origin), p->radius)) {
            triangle += WEIR_RUN_TRIANGLES - 1;
            continue;
        }
        vec3 points[3];
        for (uint32_t i = 0; i < 3; i++)
            points[i] = transform_point(to_origin, VEC3(weir_triangle_corner(triangles, triangle, i)->position));
        if (!in_reach(box3_add(box3_add((box3){points[0], points[0]}, points[1]), points[2]), p->radius) ||
            vec3_dot(triangle_normal(points[0], points[1], points[2]), facing) < 0)
            continue;
        for (uint32_t i = 0; i < 3; i++) {
            const float *uv = weir_triangle_corner(triangles, triangle, i)->uv[map->uv_set != 0];
            for (int axis = 0; axis < 2; axis++)
                c.corners[i][axis] = vec3_dot(VEC3(map->transform[axis]), (vec3){uv[0], uv[1], 1}) * c.size[axis];
        }
        double x1 = c.corners[1][0] - c.corners[0][0], y1 = c.corners[1][1] - c.corners[0][1];
        double x2 = c.corners[2][0] - c.corners[0][0], y2 = c.corners[2][1] - c.corners[0][1];
        double area = x1 * y2 - x2 * y1;
        if (!(fabs(area) > 0))
            continue;
        vec3 second = vec3_sub(points[1], points[0]), third = vec3_sub(points[2], points[0]);
        c.orientation = area > 0 ? 1 : -1;
        c.first = points[0];
        c.along[0] = vec3_step(vec3_scale(second, y2 / area), third, -y1 / area);
        c.along[1] = vec3_step(vec3_scale(third, x1 / area), second, -x2 / area);
        WEIR_TRY(cover_triangle(b, &c));
    }
    return WEIR_OK;
}

static weir_status write_patches(ball_probe *b, instance_marks *marks, uint64_t *touched, weir_error *error) {
    WEIR_EACH (patch, own, &b->patches) {
        weir_overlay *overlay;
        WEIR_TRY(weir_marks_writable(marks, own->texture, &overlay, error));
        weir_overlay_shape shape = weir_overlay_describe(overlay).shape;
        uint32_t width = own->last[0] - own->first[0] + 1u, height = own->last[1] - own->first[1] + 1u;
        for (size_t row = 0; row < height; row++)
            memmove(own->coverage + row * width, own->coverage + (own->first[1] + row) * PATCH_SIDE + own->first[0],
                    width);
        weir_stamp stamp = {.centre = {(own->x + own->first[0] + width / 2.0) / shape.width,
                                       (own->y + own->first[1] + height / 2.0) / shape.height},
                            .across = {(double)width / shape.width, 0},
                            .down = {0, (double)height / shape.height},
                            .width = width,
                            .height = height,
                            .coverage = own->coverage};
        uint64_t count;
        WEIR_TRY(weir_overlay_stamp(overlay, &b->paint.brush, &stamp, &count, error));
        *touched += count;
    }
    return WEIR_OK;
}

weir_status weir_mark_ball(weir_stream *stream, weir_instance instance, const weir_paint *paint,
                           const weir_ball *ball, uint64_t *touched, weir_error *error) {
    instance_record *record;
    WEIR_TRY(weir_find_ready_instance(stream, instance, &record, error));
    ball_probe b = {.base = {.stream = stream,
                             .origin = VEC3(ball->centre),
                             .direction = {0, 0, 1},
                             .radius = fmin(ball->radius, 1e100),
                             .tolerance = ball->radius * TOLERANCE,
                             .wait = ball->wait,
                             .only = record,
                             .visit = cover_section,
                             .error = error},
                    .paint = *paint,
                    .facing = VEC3(ball->facing)};
    WEIR_TRY(weir_paint_settle(record, &b.paint, error));
    if (!vec3_finite(b.base.origin) || !vec3_finite(b.facing) || !isfinite(ball->radius) || !(ball->radius > 0))
        return WEIR_FAIL(error, WEIR_INVALID, "a ball must be finite, and its radius above 0");
    uint64_t count = 0;
    weir_status status = weir_probe_run(&b.base);
    if (status == WEIR_OK && b.patches.count && (status = weir_marks_begin(record, error)) == WEIR_OK)
        status = weir_marks_end(record->marks, write_patches(&b, record->marks, &count, error));
    if (stream->marking) {
        weir_free(&stream->marking->overlay_heap, b.patches.data);
        weir_free(&stream->marking->overlay_heap, b.patches_by_place.cells);
    }
    if (touched && status == WEIR_OK)
        *touched = count;
    return status;
}
