/* The error of a simplification: the most, over samples of the source, of the least cost to any simplified
 * triangle. A cost is a length: the distance, or how far the texture slid, or the triangle's size times how much
 * its normal or colour is off. Wrong attributes cost no more than the triangle's size, since they cover no more. */
#include "bake/cluster/cluster.h"
#include "base/nearest.h"

static const double NORMAL_WEIGHT = 0.3, COLOR_WEIGHT = 1.5, UV_NOISE = 1e-5;

/* Attributes as numbers that interpolate. */
enum { NORMAL = 0, COLOR = 3, UV = 7, VALUES = 11 };

typedef struct sample {
    vec3 position;
    float values[VALUES];
    double length_per_uv[2];
    uint32_t material;
} sample;

typedef struct target {
    vec3 centre;
    double radius, size;
    uint32_t material;
} target;

typedef struct measure {
    const surface *source;
    const simplified *result;
    sample samples[GROUP_VERTICES];
    double least[GROUP_VERTICES];
    target targets[GROUP_TRIANGLES];
    /* The simplified triangles round each place. */
    uint32_t fan_ends[GROUP_VERTICES + 1], fans[GROUP_TRIANGLES * 3];
    double worst;
} measure;

static double difference(const float *a, const float *b, int count) {
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += (double)(a[i] - b[i]) * (a[i] - b[i]);
    return sqrt(sum);
}

static double cost(const measure *m, const sample *from, uint32_t triangle, double limit) {
    const target *to = &m->targets[triangle];
    vec3 offset = vec3_sub(from->position, to->centre);
    if (vec3_dot(offset, offset) >= (to->radius + limit) * (to->radius + limit))
        return limit;
    const uint32_t *corners = m->result->indices + 3 * triangle;
    const sample *a = &m->samples[corners[0]], *b = &m->samples[corners[1]], *c = &m->samples[corners[2]];
    vec3 weights = triangle_nearest(from->position, a->position, b->position, c->position);
    double distance = vec3_distance(from->position, vec3_blend(a->position, b->position, c->position, weights));
    if (distance >= limit)
        return limit;
    float there[VALUES];
    for (int i = 0; i < VALUES; i++)
        there[i] =
            (float)weights.x * a->values[i] + (float)weights.y * b->values[i] + (float)weights.z * c->values[i];
    double off = from->material != to->material
                     ? to->size
                     : to->size * NORMAL_WEIGHT * difference(from->values + NORMAL, there + NORMAL, 3);
    double color = m->source->layout & WEIR_VERTEX_COLOR
                       ? to->size * COLOR_WEIGHT * difference(from->values + COLOR, there + COLOR, 4)
                       : 0;
    off = WEIR_MAX(off, color);
    for (int set = 0; set < 2; set++) {
        double slide = m->source->layout & WEIR_VERTEX_UV0 << set
                           ? (difference(from->values + UV + 2 * set, there + UV + 2 * set, 2) - UV_NOISE) *
                                 from->length_per_uv[set]
                           : 0;
        off = WEIR_MAX(off, slide);
    }
    return WEIR_MIN(WEIR_MAX(distance, WEIR_MIN(off, to->size)), limit);
}

/* Both searches stop once the sample cannot raise the worst cost, which for most is at the first try. */
static double search_fan(const measure *m, const sample *from, uint32_t vertex, double least) {
    uint32_t place = m->source->first_here[vertex];
    for (uint32_t i = place ? m->fan_ends[place - 1] : 0; i < m->fan_ends[place] && least > m->worst; i++)
        least = cost(m, from, m->fans[i], least);
    return least;
}

static void search_all(measure *m, const sample *from, double least) {
    for (uint32_t t = 0; t < m->result->triangle_count && least > m->worst; t++)
        least = cost(m, from, t, least);
    m->worst = WEIR_MAX(m->worst, least);
}

static void describe_source(measure *m) {
    const patch *own = m->source->source;
    for (uint32_t i = 0; i < own->vertex_count; i++) {
        const weir_attributes *attributes = &own->vertices[i].attributes;
        sample *to = &m->samples[i];
        *to = (sample){.position = VEC3(m->source->positions[i]), .material = attributes->material};
        vec3_store_float(weir_normal_unpack(attributes->normal), to->values + NORMAL);
        for (int c = 0; c < 4; c++)
            to->values[COLOR + c] = (float)(attributes->color >> 8 * c & 255) / 255;
        memcpy(to->values + UV, attributes->uv, sizeof attributes->uv);
        m->least[i] = 0;
    }
    /* Sums the lengths of each vertex's edges, in space and in UV. */
    for (uint32_t i = 0; m->source->layout >= WEIR_VERTEX_UV0 && i < own->triangle_count * 3; i++) {
        sample *from = &m->samples[own->indices[i]];
        const sample *to = &m->samples[own->indices[i % 3 == 2 ? i - 2 : i + 1]];
        m->least[own->indices[i]] += vec3_distance(from->position, to->position);
        for (int set = 0; set < 2; set++)
            from->length_per_uv[set] += difference(from->values + UV + 2 * set, to->values + UV + 2 * set, 2);
    }
    for (uint32_t i = 0; i < own->vertex_count; i++) {
        for (int set = 0; set < 2; set++)
            m->samples[i].length_per_uv[set] = m->least[i] / (m->samples[i].length_per_uv[set] + UV_NOISE);
        m->least[i] = HUGE_VAL;
    }
}

static void describe_result(measure *m) {
    const simplified *result = m->result;
    uint32_t vertices = m->source->source->vertex_count;
    memset(m->fan_ends, 0, (vertices + 1) * sizeof *m->fan_ends);
    for (uint32_t i = 0; i < result->triangle_count * 3; i++) {
        m->fan_ends[m->source->first_here[result->indices[i]] + 1]++;
        m->least[result->indices[i]] = 0;
    }
    for (uint32_t i = 1; i <= vertices; i++)
        m->fan_ends[i] += m->fan_ends[i - 1];
    for (uint32_t t = 0; t < result->triangle_count; t++) {
        const uint32_t *corners = result->indices + 3 * t;
        vec3 a = m->samples[corners[0]].position, b = m->samples[corners[1]].position,
             c = m->samples[corners[2]].position;
        box3 bounds = box3_add(box3_add((box3){a, a}, b), c);
        /* A sliver shows little, however long it is. */
        m->targets[t] = (target){box3_centre(bounds), vec3_length(box3_size(bounds)) / 2,
                                 sqrt(vec3_length(triangle_normal(a, b, c))),
                                 triangle_material(m->source->source->vertices, corners)};
        for (int i = 0; i < 3; i++)
            m->fans[m->fan_ends[m->source->first_here[corners[i]]]++] = t;
    }
}

static void measure_centres(measure *m) {
    const patch *own = m->source->source;
    for (const uint32_t *corners = own->indices; corners < own->indices + own->triangle_count * 3; corners += 3) {
        sample centre = m->samples[corners[0]];
        const sample *b = &m->samples[corners[1]], *c = &m->samples[corners[2]];
        centre.position = vec3_blend(centre.position, b->position, c->position, (vec3){1.0 / 3, 1.0 / 3, 1.0 / 3});
        for (int i = 0; i < VALUES; i++)
            centre.values[i] = (centre.values[i] + b->values[i] + c->values[i]) / 3;
        double least = HUGE_VAL;
        for (int i = 0; i < 3; i++)
            least = search_fan(m, &centre, corners[i], least);
        search_all(m, &centre, least);
    }
}

bool weir_measure_damage(weir_heap *heap, const surface *source, bool seams_broken, simplified *result) {
    measure *m = weir_resize(heap, NULL, 1, sizeof *m);
    if (!m)
        return false;
    const patch *own = source->source;
    m->source = source;
    m->result = result;
    m->worst = result->error;
    describe_source(m);
    describe_result(m);
    for (uint32_t i = 0; i < own->triangle_count * 3; i++) {
        uint32_t vertex = own->indices[i];
        if (m->least[vertex] > m->worst)
            m->least[vertex] =
                search_fan(m, &m->samples[vertex], own->indices[i % 3 == 2 ? i - 2 : i + 1], m->least[vertex]);
    }
    for (uint32_t i = 0; i < own->vertex_count; i++)
        search_all(m, &m->samples[i], m->least[i]);
    /* A triangle can have every corner right and still span two charts. */
    if (seams_broken)
        measure_centres(m);
    result->error = (float)m->worst;
    weir_free(heap, m);
    return true;
}
