/* Triangles are clipped as polygons (Sutherland and Hodgman 1974), snapped to 1/256 of a sample, and filled by
 * integer edge functions with the top-left rule (Pineda 1988), as a device does. Opaque items are drawn first, and
 * see-through ones are then tested against them. */
#include "support/id_buffer.h"

#include "base/map.h"
#include "geometry/page.h"

enum { SUBSAMPLES = 256, MOST_VERTICES = WEIR_GEOMETRY_BYTES / 8 };

/* The planes, in order: the frustum's sides, near and far, the draw distance, and the view's own. */
enum { FRUSTUM_PLANES = 6, MOST_PLANES = FRUSTUM_PLANES + 1 + WEIR_MAX_CLIP_PLANES };

typedef struct plane {
    vec3 normal;
    double offset;
} plane;

typedef struct screen_point {
    int64_t x, y; /* in subsamples */
    double depth;
} screen_point;

typedef struct placed_vertex {
    vec3 position;    /* in world axes with the eye at zero */
    uint32_t outside; /* a bit for each plane */
    uint32_t item;    /* that it was placed for, + 1 */
    screen_point on_screen;
} placed_vertex;

typedef struct rasteriser {
    id_buffer *buffer;
    const fake_device *device;
    const weir_draw_list *list;
    plane rows[4]; /* of the matrix */
    plane planes[MOST_PLANES];
    uint32_t plane_count;
    bool both_sides;
    weir_heap heap;
    weir_map shown_triangles;
    /* What is being drawn: */
    const weir_batch *batch;
    uint32_t item, triangle;
    bool see_through;
    placed_vertex vertices[MOST_VERTICES];
} rasteriser;

static double height_over(plane of, vec3 point) {
    return vec3_dot(of.normal, point) + of.offset;
}

static plane plane_sum(plane a, plane b, double factor) {
    return (plane){vec3_add_scaled(a.normal, b.normal, factor), a.offset + b.offset * factor};
}

static void set_planes(rasteriser *r, const weir_view *view) {
    const float *m = r->list->to_clip;
    for (int row = 0; row < 4; row++)
        r->rows[row] = (plane){{m[row], m[4 + row], m[8 + row]}, m[12 + row]};
    for (int side = 0; side < 5; side++)
        r->planes[r->plane_count++] = plane_sum(r->rows[3], r->rows[side / 2], side % 2 ? 1 : -1);
    r->planes[r->plane_count++] = r->rows[2];
    if (view->draw_distance > 0 && !r->list->orthographic)
        r->planes[r->plane_count++] = (plane){vec3_scale(VEC3(r->list->forward), -1), view->draw_distance};
    for (uint32_t i = 0; i < view->clip_plane_count; i++) {
        plane in_world = {VEC3(view->clip_planes[i]), view->clip_planes[i][3]};
        r->planes[r->plane_count++] = (plane){in_world.normal, height_over(in_world, VEC3(r->list->eye))};
    }
}

static screen_point project(const rasteriser *r, vec3 point) {
    double w = height_over(r->rows[3], point);
    return (screen_point){llrint((1 + height_over(r->rows[0], point) / w) * r->buffer->width * (SUBSAMPLES / 2.0)),
                          llrint((1 - height_over(r->rows[1], point) / w) * r->buffer->height * (SUBSAMPLES / 2.0)),
                          height_over(r->rows[2], point) / w};
}

static void note_shown(rasteriser *r, uint32_t item, uint32_t triangle) {
    r->buffer->item_shows[item] = true;
    weir_map_put(&r->heap, &r->shown_triangles, (uint64_t)item << 32 | triangle, 0);
}

/* Twice the area, which is positive if the corners run clockwise on the screen. */
static int64_t edge_function(screen_point a, screen_point b, int64_t x, int64_t y) {
    return (b.x - a.x) * (y - a.y) - (b.y - a.y) * (x - a.x);
}

static int64_t first_sample_from(int64_t subsample) {
    return (subsample + SUBSAMPLES / 2 - 1) / SUBSAMPLES;
}

/* The corners run clockwise. */
static void fill(rasteriser *r, const screen_point corners[3], int64_t area) {
    int64_t low_x = INT64_MAX, low_y = INT64_MAX, high_x = 0, high_y = 0, step[3], least[3];
    for (int i = 0; i < 3; i++) {
        screen_point from = corners[(i + 1) % 3], to = corners[(i + 2) % 3];
        low_x = WEIR_MIN(low_x, from.x);
        low_y = WEIR_MIN(low_y, from.y);
        high_x = WEIR_MAX(high_x, from.x);
        high_y = WEIR_MAX(high_y, from.y);
        step[i] = (from.y - to.y) * SUBSAMPLES;
        bool top_or_left = to.y < from.y || (to.y == from.y && to.x > from.x);
        least[i] = top_or_left ? 0 : 1;
    }
    int64_t first_x = first_sample_from(low_x), end_x = WEIR_MIN(first_sample_from(high_x + 1), r->buffer->width);
    int64_t end_y = WEIR_MIN(first_sample_from(high_y + 1), r->buffer->height);
    bool shows = false;
    for (int64_t y = first_sample_from(low_y); y < end_y; y++) {
        int64_t weight[3];
        for (int i = 0; i < 3; i++)
            weight[i] = edge_function(corners[(i + 1) % 3], corners[(i + 2) % 3],
                                      first_x * SUBSAMPLES + SUBSAMPLES / 2, y * SUBSAMPLES + SUBSAMPLES / 2);
        id_sample *row = r->buffer->samples + y * r->buffer->width;
        for (int64_t x = first_x; x < end_x;
             x++, weight[0] += step[0], weight[1] += step[1], weight[2] += step[2]) {
            if (weight[0] < least[0] || weight[1] < least[1] || weight[2] < least[2])
                continue;
            float depth = (float)(((double)weight[0] * corners[0].depth + (double)weight[1] * corners[1].depth +
                                   (double)weight[2] * corners[2].depth) /
                                  (double)area);
            if (depth <= row[x].depth)
                continue;
            if (r->see_through)
                row[x].layers++;
            else
                row[x] = (id_sample){depth, r->item, r->triangle, 0};
            shows = true;
        }
    }
    if (shows && r->see_through)
        note_shown(r, r->item, r->triangle);
}

static void cull_and_fill(rasteriser *r, screen_point a, screen_point b, screen_point c) {
    int64_t area = edge_function(a, b, c.x, c.y);
    bool faces_eye = (area > 0) == r->batch->mirrored;
    if (!area || !(faces_eye || r->both_sides || r->batch->material->flags & WEIR_MATERIAL_TWO_SIDED))
        return;
    if (area > 0)
        fill(r, (screen_point[]){a, b, c}, area);
    else
        fill(r, (screen_point[]){a, c, b}, -area);
}

/* A crossing is always found from the inner end, so that the two triangles of an edge agree on it. */
static uint32_t clip_polygon(plane by, vec3 *corners, uint32_t count) {
    vec3 kept[3 + 2 * MOST_PLANES];
    uint32_t kept_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        vec3 ends[2] = {corners[i], corners[(i + 1) % count]};
        double heights[2] = {height_over(by, ends[0]), height_over(by, ends[1])};
        if (heights[0] >= 0)
            kept[kept_count++] = ends[0];
        int inner = heights[0] < 0;
        if ((heights[1] < 0) != inner)
            kept[kept_count++] = vec3_add_scaled(ends[inner], vec3_sub(ends[!inner], ends[inner]),
                                                 heights[inner] / (heights[inner] - heights[!inner]));
    }
    memcpy(corners, kept, kept_count * sizeof *kept);
    return kept_count;
}

static void draw_triangle(rasteriser *r, const placed_vertex *a, const placed_vertex *b, const placed_vertex *c) {
    uint32_t crossed = a->outside | b->outside | c->outside, count = 3;
    if (a->outside & b->outside & c->outside)
        return;
    if (!crossed) {
        cull_and_fill(r, a->on_screen, b->on_screen, c->on_screen);
        return;
    }
    vec3 corners[3 + 2 * MOST_PLANES] = {a->position, b->position, c->position};
    for (uint32_t i = 0; i < r->plane_count; i++)
        if (crossed >> i & 1)
            count = clip_polygon(r->planes[i], corners, count);
    for (uint32_t i = 2; i < count; i++)
        cull_and_fill(r, project(r, corners[0]), project(r, corners[i - 1]), project(r, corners[i]));
}

/* As weir_geometry.glsl does, once for each item. */
static const placed_vertex *place_vertex(rasteriser *r, const void *page, uint32_t index) {
    placed_vertex *vertex = &r->vertices[index];
    if (vertex->item == r->item + 1)
        return vertex;
    const weir_item *item = &r->list->items[r->item];
    weir_group group = {.first_word = item->first_word % (WEIR_GEOMETRY_BYTES / 4),
                        .layout = (uint8_t)item->layout};
    weir_packed_vertex packed = weir_geometry_packed_vertex(page, &group, index);
    vec3 steps = vec3_add(VEC3(packed.position), VEC3(item->base));
    const float(*m)[4] = r->list->placements[item->placement].to_view_origin;
    vertex->position = (vec3){vec3_dot(VEC3(m[0]), steps) + m[0][3], vec3_dot(VEC3(m[1]), steps) + m[1][3],
                              vec3_dot(VEC3(m[2]), steps) + m[2][3]};
    vertex->item = r->item + 1;
    vertex->outside = 0;
    for (uint32_t i = 0; i < r->plane_count; i++)
        vertex->outside |= (uint32_t)(height_over(r->planes[i], vertex->position) < 0) << i;
    if (!vertex->outside)
        vertex->on_screen = project(r, vertex->position);
    return vertex;
}

static bool is_see_through(const rasteriser *r) {
    const weir_material *material = r->batch->material;
    return material->alpha != WEIR_ALPHA_OPAQUE ||
           material->flags & (WEIR_MATERIAL_PREVIEW | WEIR_MATERIAL_NO_OCCLUDER) ||
           r->list->placements[r->list->items[r->item].placement].id & ID_SEE_THROUGH;
}

static void draw_items(rasteriser *r, const weir_draw *draw) {
    const uint32_t slot_indices = WEIR_GEOMETRY_BYTES / 2;
    const void *page = r->device->slabs[r->batch->slab].slots[draw->first_index / slot_indices].bytes;
    for (r->item = draw->first_item; r->item < draw->first_item + draw->item_count; r->item++) {
        if (is_see_through(r) != r->see_through)
            continue;
        for (r->triangle = draw->first_index; r->triangle < draw->first_index + draw->index_count;
             r->triangle += 3) {
            const uint16_t *indices = (const uint16_t *)page + r->triangle % slot_indices;
            draw_triangle(r, place_vertex(r, page, indices[0]), place_vertex(r, page, indices[1]),
                          place_vertex(r, page, indices[2]));
        }
    }
}

static void draw_pass(rasteriser *r, bool see_through) {
    r->see_through = see_through;
    for (r->batch = r->list->batches; r->batch < r->list->batches + r->list->batch_count; r->batch++)
        for (uint32_t i = 0; i < r->batch->draw_count; i++)
            draw_items(r, &r->list->draws[r->batch->first_draw + i]);
}

static id_counts count_visible(rasteriser *r) {
    const id_buffer *buffer = r->buffer;
    id_sample last = {.item = WEIR_NONE};
    for (size_t i = 0; i < (size_t)buffer->width * buffer->height; last = buffer->samples[i++]) {
        id_sample sample = buffer->samples[i];
        if (sample.item != WEIR_NONE && (sample.item != last.item || sample.triangle != last.triangle))
            note_shown(r, sample.item, sample.triangle);
    }
    id_counts counts = {.triangles = r->shown_triangles.count};
    weir_map instances = {0};
    for (uint32_t item = 0; item < r->list->item_count; item++) {
        if (buffer->item_shows[item]) {
            counts.items++;
            weir_map_put(&r->heap, &instances, r->list->placements[r->list->items[item].placement].id, 0);
        }
    }
    counts.instances = (uint32_t)instances.count;
    weir_free(&r->heap, instances.cells);
    return counts;
}

static void clear(id_buffer *buffer, const weir_draw_list *list, uint32_t samples_across) {
    buffer->width = list->width * samples_across;
    buffer->height = list->height * samples_across;
    size_t count = (size_t)buffer->width * buffer->height;
    buffer->samples = resize_block(buffer->samples, count * sizeof *buffer->samples);
    for (size_t i = 0; i < count; i++)
        buffer->samples[i] = (id_sample){.item = WEIR_NONE};
    free(buffer->item_shows);
    buffer->item_shows = calloc(list->item_count + 1, sizeof *buffer->item_shows);
}

void id_buffer_draw(id_buffer *buffer, const fake_device *device, const weir_view *view, const weir_draw_list *list,
                    uint32_t samples_across) {
    clear(buffer, list, samples_across);
    rasteriser *r = calloc(1, sizeof *r);
    r->buffer = buffer;
    r->device = device;
    r->list = list;
    r->both_sides = view->shadow;
    set_planes(r, view);
    buffer->orthographic = list->orthographic;
    buffer->depth_range = list->orthographic ? 1 / vec3_length(r->rows[2].normal) : 0;
    buffer->pixel_size = 2 / (fabs(vec3_dot(r->rows[1].normal, VEC3(list->up))) * list->height);
    draw_pass(r, false);
    draw_pass(r, true);
    buffer->visible = count_visible(r);
    weir_free(&r->heap, r->shown_triangles.cells);
    free(r);
}

void id_buffer_free(id_buffer *buffer) {
    free(buffer->samples);
    free(buffer->item_shows);
    *buffer = (id_buffer){0};
}

double id_buffer_pixels_behind(const id_buffer *buffer, float expected, float found) {
    if (expected == found)
        return 0;
    if (expected == 0 || found == 0)
        return found == 0 ? HUGE_VAL : -HUGE_VAL;
    if (buffer->orthographic)
        return ((double)expected - found) * buffer->depth_range / buffer->pixel_size;
    return ((double)expected / found - 1) / buffer->pixel_size;
}

id_difference id_buffer_compare(const id_buffer *expected, const id_buffer *found) {
    const double slack_pixels = 0.01;
    assert_true(expected->width == found->width && expected->height == found->height);
    id_difference difference = {0};
    for (uint32_t i = expected->width * expected->height; i--;) {
        double behind = id_buffer_pixels_behind(expected, expected->samples[i].depth, found->samples[i].depth);
        if (behind > slack_pixels)
            difference.holes++;
        else if (behind < -slack_pixels)
            difference.intrusions++;
        else if (found->samples[i].layers < expected->samples[i].layers)
            difference.lost_layers++;
        else
            continue;
        difference.x = i % expected->width;
        difference.y = i / expected->width;
    }
    return difference;
}

picture id_buffer_picture(const id_buffer *buffer) {
    picture image = picture_create(buffer->width, buffer->height);
    for (size_t i = 0; i < (size_t)buffer->width * buffer->height; i++) {
        id_sample sample = buffer->samples[i];
        uint64_t seed = sample.item, color = sample.item == WEIR_NONE ? 0 : random_next(&seed);
        for (size_t channel = 0; channel < 3; channel++)
            image.rgba[4 * i + channel] = (uint8_t)((color >> 8 * channel & 127) + (sample.layers ? 128 : 32));
        image.rgba[4 * i + 3] = 255;
    }
    return image;
}
