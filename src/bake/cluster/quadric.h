/* Error quadrics for positions (Garland and Heckbert, "Surface Simplification Using Quadric Error Metrics", 1997)
 * and for attributes (Hoppe, "New Quadric Metric for Simplifying Meshes with Appearance Attributes", 1999).
 *
 * Unlike the papers', each quadric has its origin at its vertex: it gives the squared error as a function of how
 * far the vertex moves. That avoids the cancellation that would otherwise call for doubles. */
#ifndef WEIR_BAKE_QUADRIC_H
#define WEIR_BAKE_QUADRIC_H

#include "base/float4.h"

/* The error of a move m is m . Am + 2 b . m + c, for a symmetric matrix A. Two spare lanes sum what an error is
 * divided by. */
typedef struct quadric {
    float4 diagonal; /* xx, yy and zz of A; then the weight */
    float4 mixed;    /* xy, yz and zx; then the area */
    float4 affine;   /* b; then c */
} quadric;

static inline float quadric_weight(const quadric *q) {
    return q->diagonal[3];
}

static inline float quadric_area(const quadric *q) {
    return q->mixed[3];
}

static inline float4 float4_yzx(float4 a) {
    return (float4){a[1], a[2], a[0], a[3]};
}

static inline float4 float4_zxy(float4 a) {
    return (float4){a[2], a[0], a[1], a[3]};
}

/* A plane through the origin, with a unit normal. */
static inline quadric quadric_of_plane(float4 normal, float weight, float area) {
    float4 weighted = normal * weight;
    return (quadric){.diagonal = weighted * normal + (float4){0, 0, 0, weight},
                     .mixed = weighted * float4_yzx(normal) + (float4){0, 0, 0, area}};
}

/* These two are for quadrics with one origin. The first is quicker, for one that has never been translated. */
static inline void quadric_add_planes(quadric *q, const quadric *planes) {
    q->diagonal += planes->diagonal;
    q->mixed += planes->mixed;
}

static inline void quadric_add(quadric *q, const quadric *other) {
    quadric_add_planes(q, other);
    q->affine += other->affine;
}

static inline quadric quadric_scale(const quadric *q, float factor) {
    return (quadric){q->diagonal * factor, q->mixed * factor, q->affine * factor};
}

/* Moves the origin along with the vertex. */
static inline void quadric_translate(quadric *q, float4 move) {
    float4 product = q->diagonal * move + (q->mixed * float4_yzx(move) + float4_zxy(q->mixed * move));
    q->affine += product + (float4){0, 0, 0, float4_dot(product + 2 * q->affine, move)};
}

/* The move with the least error, once `damping` times its squared length is added. By Cramer's rule. */
static inline float4 quadric_best_move(const quadric *q, float damping) {
    float4 diagonal = q->diagonal + damping;
    float4 x = {diagonal[0], q->mixed[0], q->mixed[2]}, y = {q->mixed[0], diagonal[1], q->mixed[1]},
           z = {q->mixed[2], q->mixed[1], diagonal[2]};
    float4 across_x = float4_cross(y, z);
    float4 sum = across_x * q->affine[0] + float4_cross(z, x) * q->affine[1] + float4_cross(x, y) * q->affine[2];
    return sum / -float4_dot(x, across_x);
}

/* For an attribute of four channels, one a lane. Each triangle predicts the attribute as a linear function of
 * position. The error when the vertex makes a `move` and its attribute a `change` is the sum, over triangles and
 * channels, of weight * (gradient . move + offset - change)^2. */
typedef struct attribute_quadric {
    quadric unchanged;  /* the error if the attribute keeps its value */
    float4 gradient[3]; /* by axis: the sum of weight * gradient */
    float4 offset;      /* the sum of weight * offset */
    float4 weight;      /* the sum of weights */
} attribute_quadric;

static inline void attribute_quadric_add(attribute_quadric *q, const attribute_quadric *other) {
    quadric_add(&q->unchanged, &other->unchanged);
    for (int axis = 0; axis < 3; axis++)
        q->gradient[axis] += other->gradient[axis];
    q->offset += other->offset;
    q->weight += other->weight;
}

/* The weighted sum of the changes that the triangles predict. */
static inline float4 attribute_quadric_predict(const attribute_quadric *q, float4 move) {
    return (q->gradient[0] * move[0] + q->gradient[1] * move[1]) + (q->gradient[2] * move[2] + q->offset);
}

/* Moves the origin to the vertex's new position and new value. */
static inline void attribute_quadric_translate(attribute_quadric *q, float4 move, float4 change) {
    float4 predicted = attribute_quadric_predict(q, move);
    q->offset = predicted - q->weight * change;
    quadric_translate(&q->unchanged, move);
    q->unchanged.affine -= float4_sum4(change * q->gradient[0], change * q->gradient[1], change * q->gradient[2],
                                       change * (predicted + q->offset));
}

#endif
