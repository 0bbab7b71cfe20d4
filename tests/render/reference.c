#include "render/reference.h"

#include <math.h>

typedef struct level {
    double *texels; /* linear RGB */
    int width, height;
} level;

typedef struct corner {
    double x, y, nearness, uv[2]; /* in pixels; 1 / depth */
} corner;

static int build_levels(picture texture, level levels[16]) {
    int count = 0;
    for (int width = (int)texture.width, height = (int)texture.height; width && height;
         width /= 2, height /= 2, count++) {
        levels[count] = (level){keep((size_t)width * (size_t)height, 3 * sizeof(double)), width, height};
        for (int i = 0; i < width * height * 3; i++) {
            int x = i / 3 % width, y = i / 3 / width, c = i % 3;
            double *to = &levels[count].texels[i],
                   stored = count ? 0 : pixel_at(texture, (uint32_t)x, (uint32_t)y)[c] / 255.0;
            *to = stored <= 0.04045 ? stored / 12.92 : pow((stored + 0.055) / 1.055, 2.4);
            for (int tap = 0; count && tap < 4; tap++)
                *to += levels[count - 1].texels[((2 * y + tap / 2) * 2 * width + 2 * x + tap % 2) * 3 + c] / 4;
        }
    }
    return count;
}

static double bilinear(const level *from, const double uv[2], int c) {
    double x = uv[0] * from->width - 0.5, y = uv[1] * from->height - 0.5, sum = 0;
    for (int tap = 0; tap < 4; tap++) {
        int column = (int)floor(x) + tap % 2, row = (int)floor(y) + tap / 2;
        sum += (1 - fabs(x - column)) * (1 - fabs(y - row)) *
               from->texels[((row & (from->height - 1)) * from->width + (column & (from->width - 1))) * 3 + c];
    }
    return sum;
}

static double edge(const corner *a, const corner *b, double x, double y) {
    return (b->y - a->y) * (x - a->x) - (b->x - a->x) * (y - a->y);
}

/* Returns the nearness at a point of the triangle's plane, and whether the point is inside. */
static double interpolate(const corner t[3], double x, double y, double uv[2], bool *inside) {
    double area = edge(&t[0], &t[1], t[2].x, t[2].y), nearness = 0;
    uv[0] = uv[1] = 0;
    *inside = area > 0;
    for (int i = 0; i < 3; i++) {
        double weight = edge(&t[(i + 1) % 3], &t[(i + 2) % 3], x, y) / area;
        *inside &= weight >= 0;
        nearness += weight * t[i].nearness;
        for (int axis = 0; axis < 2; axis++)
            uv[axis] += weight * t[i].nearness * t[i].uv[axis];
    }
    uv[0] /= nearness;
    uv[1] /= nearness;
    return nearness;
}

static void shade(const corner t[3], const level *levels, int count, double x, double y, uint8_t pixel[4]) {
    double uv[3][2], longest = 1;
    bool inside;
    for (int i = 0; i < 3; i++) {
        interpolate(t, x + (i == 1), y + (i == 2), uv[i], &inside);
        longest =
            fmax(longest, hypot((uv[i][0] - uv[0][0]) * levels->width, (uv[i][1] - uv[0][1]) * levels->height));
    }
    double lod = fmin(log2(longest), count - 1.001), share = lod - floor(lod);
    for (int c = 0; c < 3; c++) {
        double linear =
            (1 - share) * bilinear(&levels[(int)lod], uv[0], c) + share * bilinear(&levels[(int)lod + 1], uv[0], c);
        pixel[c] =
            (uint8_t)lround(255 * (linear <= 0.0031308 ? linear * 12.92 : 1.055 * pow(linear, 1 / 2.4) - 0.055));
    }
    pixel[3] = 255;
}

static void cross_unit(const double a[3], const double b[3], double to[3]) {
    for (int i = 0; i < 3; i++)
        to[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
    double length = sqrt(to[0] * to[0] + to[1] * to[1] + to[2] * to[2]);
    for (int i = 0; i < 3; i++)
        to[i] /= length;
}

static corner project(const test_mesh *mesh, uint32_t vertex, const weir_view *view) {
    double axes[3][3], at[3] = {0}, focal = view->height / 2.0 / tan(M_PI / 8);
    for (int i = 0; i < 3; i++)
        axes[2][i] = view->target[i] - view->eye[i];
    cross_unit(axes[2], view->up, axes[0]);
    cross_unit(axes[0], axes[2], axes[1]);
    cross_unit(axes[1], axes[0], axes[2]);
    for (int i = 0; i < 9; i++)
        at[i / 3] += axes[i / 3][i % 3] * (mesh->positions[3 * vertex + (uint32_t)i % 3] - view->eye[i % 3]);
    assert_true(at[2] > 0);
    return (corner){view->width / 2.0 + at[0] / at[2] * focal,
                    view->height / 2.0 - at[1] / at[2] * focal,
                    1 / at[2],
                    {mesh->uvs[2 * vertex], mesh->uvs[2 * vertex + 1]}};
}

picture reference_draw(const test_mesh *mesh, picture texture, const weir_view *view) {
    level levels[16] = {0};
    int count = build_levels(texture, levels);
    picture image = picture_create(view->width, view->height);
    double *nearest = keep((size_t)view->width * view->height, sizeof *nearest);
    for (const uint32_t *indices = mesh->indices; indices < mesh->indices + 3 * mesh->triangle_count;
         indices += 3) {
        corner t[3] = {project(mesh, indices[0], view), project(mesh, indices[1], view),
                       project(mesh, indices[2], view)};
        int right = (int)fmin(fmax(fmax(t[0].x, t[1].x), t[2].x), view->width - 1),
            bottom = (int)fmin(fmax(fmax(t[0].y, t[1].y), t[2].y), view->height - 1);
        for (int y = (int)fmax(fmin(fmin(t[0].y, t[1].y), t[2].y), 0); y <= bottom; y++) {
            for (int x = (int)fmax(fmin(fmin(t[0].x, t[1].x), t[2].x), 0); x <= right; x++) {
                bool inside;
                double uv[2], nearness = interpolate(t, x + 0.5, y + 0.5, uv, &inside),
                              *best = &nearest[y * (int)view->width + x];
                if (inside && nearness > *best) {
                    *best = nearness;
                    shade(t, levels, count, x + 0.5, y + 0.5, pixel_at(image, (uint32_t)x, (uint32_t)y));
                }
            }
        }
    }
    return image;
}
