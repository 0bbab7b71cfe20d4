/* A probe finds the resident triangles near a ray, or in a ball. Ray casts and the sphere brush are built on it. */
#ifndef WEIR_QUERY_PROBE_H
#define WEIR_QUERY_PROBE_H

#include "query/triangles.h"
#include "stream/extension.h"

/* Triangles that a probe may reach. */
typedef struct weir_probe_section {
    const weir_instance_state *instance;
    uint32_t node;
    const weir_material *material;
    const weir_triangles *triangles;
    const weir_transform *to_origin; /* from their lattice to world axes with the probe's origin at zero */
} weir_probe_section;

/* It reaches all within `radius` of a segment: a ray has no radius, and a ball no length. */
typedef struct weir_probe {
    weir_stream *stream;
    vec3 origin, direction; /* the direction is a unit vector */
    double length, radius;
    double tolerance;                /* the error that is fine enough; 0 asks for the finest that is resident */
    bool reads_missing;              /* it also reads the groups that it needs for that, if they are not resident */
    bool wait;                       /* for pages to be read, rather than return WEIR_NOT_READY */
    const weir_instance_state *only; /* default: all that are not hidden */
    /* Called for each section in reach. It may shorten `length`. A probe that had to wait starts again. */
    weir_status (*visit)(struct weir_probe *probe, const weir_probe_section *section, weir_error *error);
} weir_probe;

weir_status weir_probe_run(weir_probe *probe, weir_error *error);

#endif
