/* Binary STL: a free header, a count, and for each facet a normal, three corners and a 16-bit attribute. Two
 * conventions put a colour in the attribute, 5 bits a channel. VisCAM and SolidView have blue lowest, and set the
 * top bit on a facet that has a colour. Materialise Magics has red lowest, clears that bit, and gives the colour of
 * the other facets after "COLOR=" in the header. */
#include "bake/import/legacy_material.h"
#include "bake/import/polygons.h"
#include "bake/import/stl.h"
#include "bake/import/text.h"
#include "base/fields.h"
#include "base/srgb.h"

#include <stdio.h>

enum { TOP_BIT = 15, TOP_CLEAR = 1 << 0, TOP_SET = 1 << 1 };

typedef struct stl_facet {
    float corners[3][3];
    uint16_t attribute;
} stl_facet;

static inline stl_facet read_facet(const void *bytes) {
    stl_facet facet = {0};
    weir_fields fields = weir_fields_read(bytes, STL_FACET_BYTES);
    weir_fields_skip(&fields, sizeof(float[3]));
    WEIR_FIELD(&fields, facet.corners);
    WEIR_FIELD(&fields, facet.attribute);
    return facet;
}

/* 0 if the file is too short to have one. */
static uint32_t stated_count(weir_mapping file) {
    uint32_t count = 0;
    weir_fields fields = weir_fields_read(file.bytes, file.size);
    weir_fields_skip(&fields, STL_HEADER_BYTES);
    WEIR_FIELD(&fields, count);
    return count;
}

static uint64_t offset_of_facet(uint64_t number) {
    return STL_FIRST_FACET + number * STL_FACET_BYTES;
}

/* Padding has no extent, and other bytes seldom make nine numbers of a model's magnitudes. */
static bool passes_for_facet(const uint8_t *bytes) {
    const float smallest = 1e-20f, largest = 1e10f;
    stl_facet facet = read_facet(bytes);
    for (int i = 0; i < 9; i++) {
        float size = fabsf(facet.corners[i / 3][i % 3]);
        if (size != 0 && !(size > smallest && size < largest))
            return false;
    }
    vec3 normal = triangle_normal(VEC3(facet.corners[0]), VEC3(facet.corners[1]), VEC3(facet.corners[2]));
    return vec3_dot(normal, normal) > 0 && !weir_is_plain_text(bytes, STL_FACET_BYTES);
}

/* Looks at a few records, since some facets are degenerate. */
static bool has_facets_from(weir_mapping file, uint64_t first) {
    enum { SAMPLES = 16 };
    for (uint64_t i = first; i < first + SAMPLES && offset_of_facet(i + 1) <= file.size; i++)
        if (passes_for_facet(file.bytes + offset_of_facet(i)))
            return true;
    return false;
}

bool weir_stl_is_binary(weir_mapping file) {
    return file.size == offset_of_facet(stated_count(file)) ||
           (has_facets_from(file, 0) && !weir_stl_has_statement(file, true));
}

/* A writer that cannot seek leaves a placeholder for the count, and one that appends leaves it too small. A count
 * that is too large cannot be told from a file that was cut short. */
static weir_status count_records(const weir_chunked_file *file, uint64_t *count, weir_error *error) {
    weir_mapping mapping = file->mapping;
    if (mapping.size < STL_FIRST_FACET)
        return weir_stl_fail_truncated("", error);
    uint32_t stated = stated_count(mapping);
    uint64_t present = (mapping.size - STL_FIRST_FACET) / STL_FACET_BYTES;
    bool to_end = stated == 0 || stated == UINT32_MAX || has_facets_from(mapping, stated);
    *count = to_end ? present : stated;
    if (to_end ? offset_of_facet(present) != mapping.size : stated > present) {
        char detail[96];
        snprintf(detail, sizeof detail, " (its header counts %" PRIu32 ", and it ends after %" PRIu64 ")", stated,
                 present);
        return weir_stl_fail_truncated(detail, error);
    }
    if (!weir_stl_is_binary(mapping))
        return WEIR_FAIL(error, WEIR_DAMAGED, "not an STL: it has neither the size nor the triangles of one");
    const weir_log *log = &file->scene->desc->log;
    if (*count != stated)
        weir_log_write(log, "%s: its header counts %" PRIu32 " triangles, but it holds %" PRIu64 "; all are baked",
                       file->path, stated, *count);
    if (offset_of_facet(*count) < mapping.size)
        weir_log_write(log, "%s: the %" PRIu64 " bytes after the triangles that its header counts are dropped",
                       file->path, mapping.size - offset_of_facet(*count));
    return WEIR_OK;
}

typedef struct binary_counter {
    stl_counter *counter;
    uint64_t facets;
    uint16_t any_bits, all_bits; /* that the attributes have set */
} binary_counter;

static weir_status count_chunk(void *context, weir_chunk_data *data, bool *done, weir_error *error) {
    binary_counter *binary = context;
    stl_counter *counter = binary->counter;
    uint64_t before = counter->solid.triangles;
    uint64_t count = WEIR_MIN(binary->facets - before, (size_t)(data->end - data->start) / STL_FACET_BYTES);
    data->chunk->before[STL_TRIANGLE] = before;
    data->end = data->start + count * STL_FACET_BYTES;
    for (const char *at = data->start; at < data->end; at += STL_FACET_BYTES) {
        stl_facet facet = read_facet(at);
        binary->any_bits |= facet.attribute;
        binary->all_bits &= facet.attribute;
        uint32_t color = counter->stl->magics || facet.attribute >> TOP_BIT ? facet.attribute : 0;
        for (int c = 0; c < 3; c++)
            weir_hyperloglog_add(&counter->corners, color, facet.corners[c], sizeof facet.corners[c]);
    }
    counter->solid.facets = counter->solid.triangles = before + count;
    *done = before + count == binary->facets;
    return *done ? weir_stl_end_solid(counter, error) : WEIR_OK;
}

typedef struct binary_tally {
    stl_counter counter;
    binary_counter binary;
} binary_tally;

static size_t facet_bytes(const void *context) {
    (void)context;
    return STL_FACET_BYTES;
}

static bool skim_facets(const void *context, weir_chunk_data *data, void *tally) {
    binary_tally *alone = tally;
    alone->counter.stl = ((const binary_counter *)context)->counter->stl;
    alone->binary = (binary_counter){.counter = &alone->counter, .facets = UINT64_MAX, .all_bits = UINT16_MAX};
    bool done;
    return count_chunk(&alone->binary, data, &done, NULL) == WEIR_OK;
}

static weir_status add_tally(void *context, weir_chunk *chunk, const void *tally, bool *taken, weir_error *error) {
    (void)error;
    binary_counter *binary = context;
    const binary_tally *added = tally;
    *taken = binary->counter->solid.triangles + added->counter.solid.triangles < binary->facets;
    if (!*taken)
        return WEIR_OK;
    weir_stl_add_counts(binary->counter, chunk, &added->counter);
    binary->any_bits |= added->binary.any_bits;
    binary->all_bits &= added->binary.all_bits;
    return WEIR_OK;
}

static const weir_chunk_skimmer SKIMMER = {
    .tally_bytes = sizeof(binary_tally), .record_bytes = facet_bytes, .skim = skim_facets, .add = add_tally};

/* Without a colour in the header, a facet that has none is the grey of a model that has none. */
static void read_part_color(stl_importer *stl) {
    static const char key[] = "COLOR=";
    enum { KEY_BYTES = sizeof key - 1, RGBA_BYTES = 4 };
    stl->part_color = weir_srgb_pack(weir_legacy_material_default().material.base_color, 1);
    for (size_t at = 0; !stl->magics && at + KEY_BYTES + RGBA_BYTES <= STL_HEADER_BYTES; at++) {
        const uint8_t *bytes = stl->file.mapping.bytes + at, *rgba = bytes + KEY_BYTES;
        stl->magics = memcmp(bytes, key, KEY_BYTES) == 0;
        if (stl->magics)
            stl->part_color = weir_color_pack((double[]){rgba[0], rgba[1], rgba[2]}, UINT8_MAX);
    }
}

/* Two kinds of file have Magics's header and break its rule. One leaves every attribute zero, and does not mean
 * black. The other is MeshLab's, which sets the top bit beside each facet's colour. */
static uint8_t choose_color_flags(bool magics, uint16_t any_bits, uint16_t all_bits) {
    if (!magics)
        return any_bits >> TOP_BIT ? TOP_SET : 0;
    if (all_bits >> TOP_BIT && any_bits != all_bits)
        return TOP_SET;
    return any_bits ? TOP_CLEAR : 0;
}

weir_status weir_stl_count_binary(stl_counter *counter, weir_error *error) {
    stl_importer *stl = counter->stl;
    binary_counter binary = {.counter = counter, .all_bits = UINT16_MAX};
    WEIR_TRY(count_records(&stl->file, &binary.facets, error));
    if (!binary.facets)
        return WEIR_OK;
    read_part_color(stl);
    stl->file.next = STL_FIRST_FACET;
    WEIR_TRY(weir_chunks_count(&stl->file, count_chunk, &SKIMMER, &binary, error));
    stl->color_flags = choose_color_flags(stl->magics, binary.any_bits, binary.all_bits);
    stl->colored = stl->magics || stl->color_flags;
    return WEIR_OK;
}

static uint32_t color_of(const stl_importer *stl, uint16_t attribute) {
    enum { CHANNEL_BITS = 5, CHANNEL_MAX = (1 << CHANNEL_BITS) - 1 };
    if (!(stl->color_flags >> (attribute >> TOP_BIT) & 1))
        return stl->colored ? stl->part_color : WEIR_NO_ATTRIBUTES.color;
    double channels[3];
    for (int c = 0; c < 3; c++)
        channels[stl->magics ? c : 2 - c] = attribute >> c * CHANNEL_BITS & CHANNEL_MAX;
    return weir_color_pack(channels, CHANNEL_MAX);
}

weir_status weir_stl_parse_binary(const weir_chunk_data *data, stl_corners *waiting, weir_error *error) {
    const stl_importer *stl = (const stl_importer *)data->file;
    for (const char *at = data->start; at < data->end; at += STL_FACET_BYTES) {
        stl_facet facet = read_facet(at);
        vec3 positions[3] = {VEC3(facet.corners[0]), VEC3(facet.corners[1]), VEC3(facet.corners[2])};
        WEIR_TRY(weir_stl_add_triangle(waiting, positions, color_of(stl, facet.attribute), false, error));
    }
    return WEIR_OK;
}
