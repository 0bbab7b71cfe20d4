/* Boxes round the sections of a resident page, for culling and for the bounds of items. */
#ifndef WEIR_GEOMETRY_BOUNDS_H
#define WEIR_GEOMETRY_BOUNDS_H

#include "geometry/page.h"

/* From its group's base, in steps that have been shifted right to fit. */
typedef struct weir_section_box {
    uint16_t low[3], high[3];
} weir_section_box;

/* What a cut needs of a page. */
typedef struct weir_bounded_page {
    uint64_t occluders; /* where the stream keeps them, or 0 */
    bool is_sorted;     /* as for its runs of triangles, when it loaded */
    uint8_t shifts[WEIR_PAGE_GROUPS];
    weir_geometry_page page;
    weir_section_box boxes[WEIR_PAGE_SECTIONS];
} weir_bounded_page;

/* Of what a cut reads of a page with one group. */
static inline void weir_page_prefetch(const weir_bounded_page *bounded) {
    weir_prefetch(bounded, 96);
    weir_prefetch(bounded->page.links, 128);
    weir_prefetch(bounded->page.sections, 32);
    weir_prefetch(bounded->boxes, 64);
}

/* Fills the boxes, and gives a page with no group an empty one. `device` is what weir_geometry_decode filled. */
void weir_page_bound(weir_bounded_page *bounded, const void *device);

typedef struct weir_box {
    float4 centre, half_size;
} weir_box;

static inline weir_box weir_box_between(float4 low, float4 high) {
    return (weir_box){(low + high) * 0.5f, (high - low) * 0.5f};
}

static inline weir_box weir_box_join(weir_box a, weir_box b) {
    return weir_box_between(float4_min(a.centre - a.half_size, b.centre - b.half_size),
                            float4_max(a.centre + a.half_size, b.centre + b.half_size));
}

static inline weir_section_box weir_section_box_of(float4 low, float4 high, int shift) {
    int4 from = float4_truncate(low) >> shift, to = (float4_truncate(high) + ((1 << shift) - 1)) >> shift;
    return (weir_section_box){{(uint16_t)from[0], (uint16_t)from[1], (uint16_t)from[2]},
                              {(uint16_t)to[0], (uint16_t)to[1], (uint16_t)to[2]}};
}

/* `base` is where the group's base is to be. */
static inline weir_box weir_section_bounds(const weir_section_box *box, int shift, int4 base) {
    typedef uint16_t short4 __attribute__((vector_size(8)));
    short4 from, to;
    memcpy(&from, box, sizeof from);
    memcpy(&to, (const char *)box + sizeof *box - sizeof to, sizeof to);
    int4 low = __builtin_convertvector(from, int4), high = __builtin_convertvector(to, int4), used = {-1, -1, -1};
    high = (int4){high[1], high[2], high[3], high[0]};
    return weir_box_between(float4_of_ints((base + (low << shift)) & used),
                            float4_of_ints((base + (high << shift)) & used));
}

/* An affine transform or a projection, by columns. */
typedef struct weir_matrix {
    float4 columns[4];
} weir_matrix;

static inline float4 weir_matrix_point(const weir_matrix *matrix, float4 at) {
    return matrix->columns[0] * at[0] + matrix->columns[1] * at[1] + matrix->columns[2] * at[2] +
           matrix->columns[3];
}

/* The box round a transformed one, with room for rounding. */
static inline weir_box weir_box_transform(weir_box box, const weir_matrix *matrix) {
    const float rounding = 1e-6f;
    float4 half = box.half_size + (float4_abs(box.centre) + box.half_size) * rounding;
    return (weir_box){weir_matrix_point(matrix, box.centre),
                      float4_abs(matrix->columns[0]) * half[0] + float4_abs(matrix->columns[1]) * half[1] +
                          float4_abs(matrix->columns[2]) * half[2] + float4_abs(matrix->columns[3]) * rounding};
}

#endif
