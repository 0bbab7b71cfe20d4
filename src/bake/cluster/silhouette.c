/* The triangles' projected areas are summed exactly. A small scanline rasteriser finds only the share of that sum
 * which is not overlap, so a few thin triangles that hit few samples are still measured well. */
#include "bake/cluster/silhouette.h"

enum { SIDE = 128, ROW_WORDS = SIDE / 64 };

/* The two axes of each view's picture. The views look roughly along the axes and the diagonals of a cube, and are
 * turned so that nothing built along the axes lines up with their samples. */
static const float4 VIEWS[SILHOUETTE_VIEWS][2] = {
    {{0.0702f, 0.2169f, -0.9737f}, {-0.1856f, 0.9619f, 0.2009f}},
    {{-0.9689f, 0.1616f, 0.1873f}, {0.2125f, 0.1557f, 0.9647f}},
    {{0.9621f, -0.2432f, 0.1231f}, {0.2578f, 0.9587f, -0.1206f}},
    {{0.5681f, 0.2041f, -0.7972f}, {-0.5457f, 0.8186f, -0.1793f}},
    {{-0.7505f, 0.2172f, -0.6242f}, {-0.2176f, 0.8106f, 0.5437f}},
    {{0.7726f, 0.2255f, -0.5935f}, {0.2155f, 0.7862f, 0.5791f}},
    {{0.8247f, 0.2401f, 0.5121f}, {0.1452f, 0.7853f, -0.6019f}},
};

/* A little more than the box is in the picture, as grown pieces may leave it. */
static const float PICTURE_MARGIN = 1.25f;

typedef struct sample_point {
    float x, y;
} sample_point;

typedef struct coverage_mask {
    uint64_t rows[SIDE][ROW_WORDS];
    uint64_t below[SIDE + 1][ROW_WORDS]; /* by count: a row with that many samples set */
    uint32_t hits;                       /* of samples, counting each as often as it is covered */
} coverage_mask;

/* The first sample at or after a coordinate, from 0 to SIDE. */
static int first_sample(float at) {
    return SIDE - (int)(SIDE - float4_min(float4_max((float4){at}, (float4){0}), (float4){SIDE})[0]);
}

static uint64_t bits_below(int count) {
    return count >= 64 ? UINT64_MAX : ((uint64_t)1 << WEIR_MAX(count, 0)) - 1;
}

/* A level edge has no rows, and so its slope is never used. */
static float slope_of(sample_point from, sample_point to) {
    return (to.x - from.x) / WEIR_MAX(to.y - from.y, 1e-12f);
}

static void order_by_y(sample_point *a, sample_point *b) {
    if (b->y < a->y) {
        sample_point lower = *b;
        *b = *a;
        *a = lower;
    }
}

static void fill_triangle(coverage_mask *mask, sample_point low, sample_point middle, sample_point high) {
    order_by_y(&low, &middle);
    order_by_y(&middle, &high);
    order_by_y(&low, &middle);
    float long_slope = slope_of(low, high), lower_slope = slope_of(low, middle),
          upper_slope = slope_of(middle, high);
    for (int row = first_sample(low.y), end_row = first_sample(high.y); row < end_row; row++) {
        float y = (float)row, long_x = low.x + long_slope * (y - low.y);
        float short_x = middle.x + (y < middle.y ? lower_slope : upper_slope) * (y - middle.y);
        int first = first_sample(WEIR_MIN(long_x, short_x)), end = first_sample(WEIR_MAX(long_x, short_x));
        mask->hits += (uint32_t)(end - first);
        for (int word = 0; word < ROW_WORDS; word++)
            mask->rows[row][word] |= mask->below[end][word] & ~mask->below[first][word];
    }
}

static float area_in_view(const group_mesh *group, const float4 *points, float4 size, const float4 axes[2],
                          coverage_mask *mask) {
    float scale[2];
    for (int axis = 0; axis < 2; axis++)
        scale[axis] = SIDE / (float4_dot(size, float4_abs(axes[axis])) * PICTURE_MARGIN + 1);
    sample_point projected[GROUP_VERTICES];
    for (uint32_t i = 0; i < group->vertex_count; i++)
        projected[i] = (sample_point){float4_dot(points[i] - size / 2, axes[0]) * scale[0] + SIDE / 2.0f,
                                      float4_dot(points[i] - size / 2, axes[1]) * scale[1] + SIDE / 2.0f};
    memset(mask->rows, 0, sizeof mask->rows);
    mask->hits = 0;
    float doubled_area = 0;
    for (const uint32_t *corners = group->indices; corners < group->indices + 3 * group->triangle_count;
         corners += 3) {
        sample_point a = projected[corners[0]], b = projected[corners[1]], c = projected[corners[2]];
        doubled_area += fabsf((b.x - a.x) * (c.y - a.y) - (c.x - a.x) * (b.y - a.y));
        fill_triangle(mask, a, b, c);
    }
    int covered = 0;
    for (int row = 0; row < SIDE; row++)
        for (int word = 0; word < ROW_WORDS; word++)
            covered += __builtin_popcountll(mask->rows[row][word]);
    float visible_share = mask->hits ? (float)covered / (float)mask->hits : 1;
    return doubled_area / 2 * visible_share / (scale[0] * scale[1]);
}

silhouette weir_silhouette_measure(const group_mesh *group, const float4 *points, float4 size) {
    coverage_mask mask;
    for (int count = 0; count <= SIDE; count++)
        for (int word = 0; word < ROW_WORDS; word++)
            mask.below[count][word] = bits_below(count - 64 * word);
    silhouette measured;
    for (int view = 0; view < SILHOUETTE_VIEWS; view++)
        measured.areas[view] = area_in_view(group, points, size, VIEWS[view], &mask);
    return measured;
}

float weir_silhouette_mean(const silhouette *measured) {
    float sum = 0;
    for (int view = 0; view < SILHOUETTE_VIEWS; view++)
        sum += measured->areas[view];
    return sum / SILHOUETTE_VIEWS;
}

float weir_silhouette_shortfall(const silhouette *wanted, const silhouette *measured) {
    float mean = weir_silhouette_mean(wanted), least = INFINITY, most = -INFINITY;
    for (int view = 0; view < SILHOUETTE_VIEWS; view++) {
        /* What is seen edge on matters little, and cannot be matched. */
        if (wanted->areas[view] < mean / 2)
            continue;
        float shortfall = (wanted->areas[view] - measured->areas[view]) / WEIR_MAX(wanted->areas[view], mean);
        least = WEIR_MIN(least, shortfall);
        most = WEIR_MAX(most, shortfall);
    }
    return mean > 0 ? (least + most) / 2 : 0;
}
