/* An ID buffer: a plain, exact rasteriser of draw lists over the fake device's slabs, which keeps the triangle that
 * each sample shows. It shares no code with occlusion culling, and is the reference for that. */
#ifndef WEIR_TEST_ID_BUFFER_H
#define WEIR_TEST_ID_BUFFER_H

#include "stream/device.h"

/* In an instance's id: it is drawn as glass would be, as by a caller who marks it as no occluder. */
#define ID_SEE_THROUGH ((uint64_t)1 << 62)

typedef struct id_sample {
    /* The nearest opaque surface: */
    float depth;       /* as in clip space: 1 at the near plane, and 0 where there is nothing */
    uint32_t item;     /* in the list, or WEIR_NONE */
    uint32_t triangle; /* where its indices start in the item's slab */
    /* How many surfaces before that let it show: blended, cut out, outlines, and those that are no occluders. */
    uint32_t layers;
} id_sample;

/* Those with a sample to their name. */
typedef struct id_counts {
    uint64_t triangles;
    uint32_t items, instances;
} id_counts;

/* Zeroed, it is empty. */
typedef struct id_buffer {
    uint32_t width, height; /* in samples; the top row is first */
    id_sample *samples;
    bool *item_shows; /* for each item of the list, be it opaque or not */
    id_counts visible;
    double depth_range; /* if orthographic, from the near plane to the far */
    double pixel_size;  /* in the world; in perspective, at unit distance */
    bool orthographic;
} id_buffer;

/* Draws the list that was made for `view`, with `samples_across` squared samples in each pixel. Back faces are
 * culled, unless the material is two-sided or the view is for shadows. */
void id_buffer_draw(id_buffer *buffer, const fake_device *device, const weir_view *view, const weir_draw_list *list,
                    uint32_t samples_across);
void id_buffer_free(id_buffer *buffer);

/* How far behind depth `expected` depth `found` lies, in the widths of a pixel there. */
double id_buffer_pixels_behind(const id_buffer *buffer, float expected, float found);

/* In samples. */
typedef struct id_difference {
    uint64_t holes;       /* the expected opaque surface is missing, so that something further shows */
    uint64_t intrusions;  /* an opaque surface lies before the expected one */
    uint64_t lost_layers; /* neither, but fewer see-through surfaces lie before it */
    uint32_t x, y;        /* of the first of any kind */
} id_difference;

/* Surfaces that are within a hundredth of a pixel's width of each other in depth count as the same. */
id_difference id_buffer_compare(const id_buffer *expected, const id_buffer *found);

static inline uint64_t id_difference_total(id_difference difference) {
    return difference.holes + difference.intrusions + difference.lost_layers;
}

/* A colour for each item, lighter under see-through layers. */
picture id_buffer_picture(const id_buffer *buffer);

#endif
