#include "bake/cluster/cluster.h"

static box3 triangle_bounds(const patch *own, uint32_t triangle) {
    box3 bounds = BOX3_EMPTY;
    for (uint32_t c = 3 * triangle; c < 3 * triangle + 3; c++)
        bounds = box3_add(bounds, VEC3(own->points[own->indices[c]].position));
    return bounds;
}

static float triangle_size(const patch *own, uint32_t triangle) {
    return (float)vec3_length(box3_size(triangle_bounds(own, triangle)));
}

float weir_thin_materials(patch *own, uint32_t most) {
    /* A material's triangles are still together, as its sections were. */
    uint32_t ends[GROUP_CLUSTERS], count = 0, largest = 0;
    float areas[GROUP_CLUSTERS] = {0}, damage = 0;
    for (uint32_t t = 0; t < own->triangle_count; t++) {
        count += !t || own->materials[t] != own->materials[t - 1];
        ends[count - 1] = t + 1;
        areas[count - 1] += triangle_size(own, t) * triangle_size(own, t);
        largest = areas[count - 1] > areas[largest] ? count - 1 : largest;
    }
    for (uint32_t i = 0; i < count; i++) {
        uint32_t larger = 0;
        for (uint32_t other = 0; other < count; other++)
            larger += areas[other] > areas[i] || (areas[other] == areas[i] && other < i);
        if (larger < most)
            continue;
        damage = fmaxf(damage, sqrtf(areas[i]));
        for (uint32_t t = i ? ends[i - 1] : 0; t < ends[i]; t++)
            own->materials[t] = own->materials[ends[largest] - 1];
    }
    return damage;
}

float weir_thin_triangles(patch *own) {
    float damage = 0;
    for (uint32_t t = 1; t < own->triangle_count; t += 2)
        damage = fmaxf(damage, triangle_size(own, t));
    own->triangle_count = (own->triangle_count + 1) / 2;
    for (size_t t = 1; t < own->triangle_count; t++) {
        memcpy(own->indices + 3 * t, own->indices + 6 * t, 3 * sizeof *own->indices);
        own->materials[t] = own->materials[2 * t];
    }
    return damage;
}
