/* Encodes a group compactly (see geometry/compact_group.h). It tells the shared walk what lies beyond each gate,
 * and where a part has several modes it tries them. Positions, UVs and colours lose nothing here. */
#define WEIR_ENCODING 1

#include "bake/cluster/group_mesh.h"
#include "geometry/compact_uvs.h"

/* The most that each can make, with every attribute. */
enum { TOKENS_PER_TRIANGLE = 24, TOKENS_PER_VERTEX = 64, TOKENS_PER_GROUP = 128 + 9 * MOST_PLANES };

/* Too large for the stack. */
typedef struct group_encoder {
    const group_encoding *encoding;
    const group_mesh *source;
    const weir_group *header;
    weir_coder coder;
    uint32_t corner_positions[3 * GROUP_TRIANGLES];
    uint16_t twins[4 * GROUP_TRIANGLES]; /* by position */
    uint8_t sections[GROUP_TRIANGLES];
    bool done[GROUP_TRIANGLES + 1];
    uint32_t coordinates[GROUP_VERTICES][3]; /* of what is being coded */
    uint8_t grains[GROUP_VERTICES];
    uint8_t counts[1 << 15]; /* of the vertices at each coordinate of an axis */
    /* The walk's numbers for the source's, or NO_INDEX; and the reverse. */
    uint16_t positions[GROUP_VERTICES], vertices[GROUP_VERTICES];
    uint16_t source_edges[4 * GROUP_TRIANGLES], source_vertices[GROUP_VERTICES];
    normal_choice normals[GROUP_VERTICES];
    uint16_t tangents[GROUP_VERTICES];
    compact_group group;
    uint32_t tokens[];
} group_encoder;

static uint32_t measure_from(group_encoder *encoder, uint32_t *first) {
    return weir_tokens_measure(&(weir_tokens){GEOMETRY_PRIORS, first, encoder->coder.token, encoder->group.models});
}

/* Codes a part in whichever of its modes is shortest. */
static void code_best_mode(group_encoder *encoder, uint32_t modes,
                           void (*code)(group_encoder *, uint32_t, uint32_t), uint32_t part) {
    uint32_t *first = encoder->coder.token, best = 0, least = UINT32_MAX;
    for (uint32_t mode = 0; mode < modes; mode++) {
        encoder->coder.token = first;
        code(encoder, part, mode);
        uint32_t bits = measure_from(encoder, first);
        best = bits < least ? mode : best;
        least = WEIR_MIN(bits, least);
    }
    if (best != modes - 1) {
        encoder->coder.token = first;
        code(encoder, part, best);
    }
}

/* Grids */

/* `scale` takes the source's grid to steps. False if its step cannot be coded, or would save nothing. */
static bool place_source_grid(const source_grid *source, double scale, const uint32_t *base, int axes,
                              compact_grids *grids) {
    compact_grid *grid = &grids->by_grain[SOURCE_GRAIN];
    const double ONE = 1 << GRID_FRACTION_BITS, step = source->step * scale;
    if (!(step > 1.05 && step < 1 << 15))
        return false;
    grid->step = (uint64_t)(step * ONE + 0.5);
    for (int axis = 0; axis < axes; axis++) {
        double first = (source->origin[axis] * scale - (int32_t)base[axis] + 0.5) / step;
        grids->phases[axis] =
            (uint32_t)((first - floor(first)) * (1 << GRID_PHASE_BITS) + 0.5) % (1 << GRID_PHASE_BITS);
        grid->offsets[axis] = grid_offset(grid, grids->phases[axis]);
    }
    return true;
}

static bool is_on_grid(const compact_grid *grid, const uint32_t *steps, int axes) {
    bool is_on = true;
    for (int axis = 0; axis < axes && is_on; axis++)
        is_on = grid_point(grid, axis, grid_index(grid, axis, steps[axis])) == steps[axis];
    return is_on;
}

/* Sets the grains of the `coordinates`. The coarsest step is the largest that many points have, and not by chance.
 */
static void choose_grids(group_encoder *encoder, const source_grid *source, double scale, const uint32_t *base,
                         int axes) {
    enum { MOST_SHIFT = SOURCE_GRAIN - 1 };
    compact_grids *grids = &encoder->group.grids;
    const compact_grid *source_points = &grids->by_grain[SOURCE_GRAIN];
    const uint32_t count = encoder->source->vertex_count;
    bool has_source = place_source_grid(source, scale, base, axes, grids);
    uint32_t at_least[MOST_SHIFT + 2] = {0}, on_source = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t bits = 1 << MOST_SHIFT;
        for (int axis = 0; axis < axes; axis++)
            bits |= base[axis] + encoder->coordinates[i][axis];
        uint32_t shift = (uint32_t)__builtin_ctz(bits);
        bool takes_source = has_source && source_points->step >> GRID_FRACTION_BITS >> shift &&
                            is_on_grid(source_points, encoder->coordinates[i], axes);
        encoder->grains[i] = (uint8_t)(takes_source ? SOURCE_GRAIN + 1 + shift : shift);
        on_source += takes_source;
        at_least[shift] += !takes_source;
    }
    grids->coarsest = 0;
    for (uint32_t shift = MOST_SHIFT; shift--;)
        at_least[shift] += at_least[shift + 1];
    for (uint32_t shift = 1; shift <= MOST_SHIFT; shift++)
        if (at_least[shift] * 12 > count && at_least[shift] * 5 > at_least[shift - 1] * 2)
            grids->coarsest = shift;
    grids->has_source = on_source * 4 > count && on_source > 16;
    grids->is_mixed = false;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t shift = encoder->grains[i] % (SOURCE_GRAIN + 1);
        bool takes_source = grids->has_source &&
                            (encoder->grains[i] > SOURCE_GRAIN ||
                             (shift > grids->coarsest && is_on_grid(source_points, encoder->coordinates[i], axes)));
        encoder->grains[i] =
            (uint8_t)(takes_source ? SOURCE_GRAIN : grids->coarsest - WEIR_MIN(shift, grids->coarsest));
        grids->is_mixed |= encoder->grains[i] != 0;
    }
}

/* A plane is a coordinate that many more positions have than those beside it. False if planes hold few of them. */
static bool find_planes(group_encoder *encoder) {
    enum { MOST_CELLS = sizeof encoder->counts, LEAST_COUNT = 4, RIVALS = 3 };
    const group_mesh *source = encoder->source;
    const uint32_t shift = encoder->group.grids.coarsest;
    uint8_t *counts = encoder->counts + RIVALS;
    uint32_t held = 0;
    for (int axis = 0; axis < 3; axis++) {
        uint32_t first = -encoder->header->base[axis] % (1u << shift), *found = &encoder->group.plane_counts[axis];
        int32_t cells = ((int32_t)vec3_axis(box3_size(source->bounds), axis) >> shift) + 1;
        if (cells + 2 * RIVALS > MOST_CELLS)
            return false;
        memset(encoder->counts, 0, (size_t)cells + 2 * RIVALS);
        for (uint32_t i = 0; i < source->vertex_count; i++) {
            uint32_t steps = encoder->coordinates[i][axis];
            counts[steps >> shift] += steps % (1u << shift) == first && counts[steps >> shift] < UINT8_MAX;
        }
        uint32_t least = LEAST_COUNT + 2 * source->vertex_count / (uint32_t)cells;
        *found = 0;
        for (int32_t cell = 0; cell < cells && *found + 1 < MOST_PLANES; cell++) {
            bool is_peak = counts[cell] >= least;
            for (int32_t rival = cell - RIVALS; is_peak && rival <= cell + RIVALS; rival++)
                is_peak = counts[rival] <= counts[cell];
            if (is_peak) {
                encoder->group.planes[axis][(*found)++] = (cell << shift) + (int32_t)first;
                held += counts[cell];
            }
        }
    }
    return held > source->vertex_count;
}

/* The walk */

static uint32_t find_sharing(const corner_choice *corner, uint32_t earlier) {
    const group_encoder *encoder = corner->source;
    const weir_attributes *a = &encoder->source->attributes[corner->source_vertex];
    uint32_t layout = encoder->source->layout, differing = 0;
    if (!(layout & ~WEIR_VERTEX_WIDE))
        return WEIR_SYMBOLS - 1;
    const weir_attributes *b = &encoder->source->attributes[encoder->source_vertices[earlier]];
    differing |= (uint32_t)(layout & WEIR_VERTEX_NORMAL && a->normal != b->normal) << SHARED_NORMAL;
    differing |= (uint32_t)(layout & WEIR_VERTEX_COLOR && a->color != b->color) << SHARED_COLORS;
    differing |= (uint32_t)(layout & WEIR_VERTEX_GLOW && a->glow != b->glow) << SHARED_COLORS;
    for (int set = 0; set < 2; set++)
        if (layout & WEIR_VERTEX_UV0 << set && (a->uv[set][0] != b->uv[set][0] || a->uv[set][1] != b->uv[set][1]))
            differing |= 1u << (SHARED_UV0 + set);
    return WEIR_SYMBOLS - 1 - differing;
}

/* Of the source's triangle with the half-edge `first`, from there on. */
static void describe_triangle(const group_encoder *encoder, uint32_t first, triangle_choice *choice) {
    choice->section = encoder->sections[first / 4];
    for (uint32_t c = 0, edge = first; c < 3; c++, edge = corner_after(edge)) {
        uint32_t vertex = corner_vertex(encoder->source, edge);
        corner_choice *corner = &choice->corners[c];
        *corner = (corner_choice){.position = encoder->positions[encoder->source->position_of_vertex[vertex]],
                                  .vertex = encoder->vertices[vertex],
                                  .point.grain = encoder->grains[vertex],
                                  .sharing = find_sharing,
                                  .source = encoder,
                                  .source_vertex = vertex};
        memcpy(corner->point.steps, encoder->coordinates[vertex], sizeof corner->point.steps);
    }
}

/* Notes the numbers that the walk gave to what was just coded. */
static void note_triangle(group_encoder *encoder, uint32_t first) {
    uint32_t coded = 4 * (encoder->group.triangle_count - 1);
    encoder->done[first / 4] = true;
    for (uint32_t c = 0, edge = first; c < 3; c++, edge = corner_after(edge)) {
        const compact_edge *made = &encoder->group.edges[coded + c];
        uint32_t vertex = corner_vertex(encoder->source, edge);
        encoder->source_edges[coded + c] = (uint16_t)edge;
        encoder->positions[encoder->source->position_of_vertex[vertex]] = made->position;
        encoder->vertices[vertex] = made->vertex;
        encoder->source_vertices[made->vertex] = (uint16_t)vertex;
    }
}

static uint32_t choose_step(const compact_group *group, uint32_t gate, uint32_t position) {
    if (position == NO_INDEX)
        return STEP_NEW;
    for (uint32_t step = STEP_NEAR; step < WEIR_SYMBOLS; step++)
        if (group->edges[near_edge(group->edges, gate, step)].position == position)
            return step;
    return STEP_NAMED;
}

static void code_walk(group_encoder *encoder, uint32_t unused, uint32_t mode) {
    (void)unused;
    const group_mesh *source = encoder->source;
    compact_group *group = &encoder->group;
    weir_coder coder = encoder->coder;
    memset(encoder->done, 0, source->triangle_count);
    encoder->done[NO_TWIN / 4] = true;
    memset(encoder->positions, 0xff, source->position_count * sizeof *encoder->positions);
    memset(encoder->vertices, 0xff, source->vertex_count * sizeof *encoder->vertices);
    group->mode = mode;
    start_walk(&coder, group, encoder->header->base);
    for (uint32_t seed = 0; group->triangle_count < source->triangle_count;) {
        uint32_t gate = next_gate(group);
        while (gate == NO_INDEX && encoder->done[seed])
            seed++;
        uint32_t first = gate == NO_INDEX ? 4 * seed : encoder->twins[encoder->source_edges[gate]];
        triangle_choice choice = {.step = STEP_BORDER};
        bool exists = !encoder->done[first / 4];
        if (exists)
            describe_triangle(encoder, first, &choice);
        if (gate == NO_INDEX) {
            code_seed(&coder, group, &choice);
        } else {
            choice.step = exists ? choose_step(group, gate, choice.corners[2].position) : STEP_BORDER;
            code_step(&coder, group, gate, &choice);
        }
        if (exists)
            note_triangle(encoder, first);
    }
    end_walk(group);
    encoder->coder = coder;
}

/* False if a triangle has a position twice. */
static bool encode_triangles(group_encoder *encoder) {
    const group_mesh *source = encoder->source;
    compact_group *group = &encoder->group;
    bool is_sound = true;
    for (uint32_t t = 0; t < source->triangle_count; t++) {
        uint32_t *at = encoder->corner_positions + 3 * t;
        for (uint32_t c = 0; c < 3; c++)
            at[c] = source->position_of_vertex[source->indices[3 * t + c]];
        is_sound &= at[0] != at[1] && at[1] != at[2] && at[2] != at[0];
    }
    if (!is_sound)
        return false;
    weir_find_twins(source, encoder->corner_positions, encoder->twins);
    for (uint32_t i = 0, t = 0; i < source->section_count; t += source->sections[i++].triangles)
        memset(encoder->sections + t, (int)i, source->sections[i].triangles);
    for (uint32_t i = 0; i < source->vertex_count; i++)
        for (int axis = 0; axis < 3; axis++)
            encoder->coordinates[i][axis] =
                (uint32_t)source->points[i].position[axis] - encoder->header->base[axis];
    group->layout = source->layout;
    group->most_vertices = source->vertex_count;
    group->section_count = source->section_count;
    group->has_seams = source->position_count != source->vertex_count;
    choose_grids(encoder, &source->grids[GRID_OF_POSITIONS], 1, encoder->header->base, 3);
    code_best_mode(encoder, find_planes(encoder) ? POSITION_MODES : POSITIONS_ON_PLANES, code_walk, 0);
    return true;
}

/* Attributes */

static const weir_attributes *attributes_of(const group_encoder *encoder, uint32_t vertex) {
    return &encoder->source->attributes[encoder->source_vertices[vertex]];
}

static void code_uv_set(group_encoder *encoder, uint32_t set, uint32_t mode) {
    code_uvs(&encoder->coder, &encoder->group, (uv_pass){.set = set, .mode = mode, .grains = encoder->grains});
}

/* False if they are not whole numbers of any step. */
static bool encode_uvs(group_encoder *encoder, uint32_t set) {
    compact_group *group = &encoder->group;
    compact_uv_set *about = &group->uv_sets[set];
    if (!weir_group_uv_bits(encoder->source, set, &about->bits))
        return false;
    float steps = (float)(1 << about->bits);
    for (int axis = 0; axis < 2; axis++) {
        about->base[axis] = INT32_MAX;
        for (uint32_t i = 0; i < group->vertex_count; i++)
            about->base[axis] =
                WEIR_MIN(about->base[axis], (int32_t)(attributes_of(encoder, i)->uv[set][axis] * steps));
        for (uint32_t i = 0; i < group->vertex_count; i++)
            encoder->coordinates[i][axis] = group->vertices[i].uvs[set][axis] =
                (uint32_t)((int32_t)(attributes_of(encoder, i)->uv[set][axis] * steps) - about->base[axis]);
    }
    choose_grids(encoder, &encoder->source->grids[GRID_OF_UV0 + set], steps, (const uint32_t *)about->base, 2);
    code_best_mode(encoder, UV_MODES, code_uv_set, set);
    return true;
}

static void encode_colors(group_encoder *encoder, int which) {
    compact_group *group = &encoder->group;
    uint32_t differences = 0, channels = 0;
    for (uint32_t i = 0; i < group->vertex_count; i++) {
        group->vertices[i].colors[which] =
            which ? attributes_of(encoder, i)->glow : attributes_of(encoder, i)->color;
        differences |= group->vertices[i].colors[which] ^ group->vertices[0].colors[which];
    }
    for (int channel = 0; channel < 4; channel++)
        channels |= (uint32_t)((differences >> 8 * channel & 255) != 0) << channel;
    code_colors(&encoder->coder, group, which, channels);
}

/* A highlight moves with the least change of normal, and the more so the sharper it is. A scan has none, and its
 * texture hides what is left, the more so if its source kept only 12 bits of its positions. */
static uint32_t normal_bits(const group_encoder *encoder, uint32_t section) {
    enum { PREVIEW_BITS = 4, MATT_BITS = 7, COARSE_GRID_STEPS = 16 };
    const float MAPPED_ROUGHNESS = 0.3f, CHALKY = 0.8f, DULL = 0.35f, POLISHED = 0.15f;
    if (!encoder->encoding->hierarchy)
        return PREVIEW_BITS;
    const weir_material *material =
        mesh_material(encoder->encoding->hierarchy, encoder->source->sections[section].material);
    float roughness = material->roughness * (material->maps[WEIR_MAP_METAL_ROUGH].texture ? MAPPED_ROUGHNESS : 1);
    if (roughness >= CHALKY && material->maps[WEIR_MAP_BASE_COLOR].texture)
        return encoder->source->grids[GRID_OF_POSITIONS].step >= COARSE_GRID_STEPS ? MATT_BITS - 2 : MATT_BITS - 1;
    return (uint32_t)MATT_BITS + (roughness < DULL) + (roughness < POLISHED);
}

static void code_normal_blend(group_encoder *encoder, uint32_t packed_modes, uint32_t blend) {
    normal_modes modes = {packed_modes % NORMAL_WEIGHTINGS, NORMAL_BLENDS - 1 - blend,
                          packed_modes / NORMAL_WEIGHTINGS};
    code_normal_modes(&encoder->coder, &modes);
    code_normals(&encoder->coder, &encoder->group, &modes, encoder->normals);
}

/* Leaves the normals derived with the weighting that comes closest. */
static uint32_t choose_weighting(group_encoder *encoder) {
    compact_group *group = &encoder->group;
    uint32_t best = 0;
    float least = INFINITY;
    for (uint32_t weighting = NORMAL_WEIGHTINGS; weighting--;) {
        derive_normals(group, weighting);
        float sum = 0;
        for (uint32_t i = 0; i < group->vertex_count; i++)
            sum += fminf(float4_sum(float4_abs(group->notes[i].derived - encoder->normals[i].normal)), 0.1f);
        best = sum <= least ? weighting : best;
        least = fminf(sum, least);
    }
    if (best)
        derive_normals(group, best);
    return best;
}

/* A vertex that no other page has may be coarser, where its section is a simplified one. */
static void encode_normals(group_encoder *encoder) {
    enum { SIMPLIFIED_BITS = 3, LEAST_BITS = 4 };
    const float TOLERATED_STEPS = 2.5f, MOST_TOLERATED = 0.066f;
    const compact_group *group = &encoder->group;
    uint32_t finest_bits = 0, section_bits[GROUP_CLUSTERS] = {0};
    for (uint32_t i = 0; i < group->section_count; i++)
        section_bits[i] = normal_bits(encoder, i);
    for (uint32_t i = 0; i < group->vertex_count; i++) {
        const compact_vertex *vertex = &group->vertices[i];
        uint32_t section = group->edges[vertex->edge].section, bits = section_bits[section];
        finest_bits = WEIR_MAX(finest_bits, bits);
        bool is_simplified = encoder->source->sections[section].link != WEIR_NO_LINK;
        if (is_simplified && !is_pinned(group, vertex))
            bits = WEIR_MAX(bits - SIMPLIFIED_BITS, LEAST_BITS);
        float reach = fminf(TOLERATED_STEPS / (float)(1 << bits), is_simplified ? 1 : MOST_TOLERATED);
        encoder->normals[i] =
            (normal_choice){float4_of(weir_normal_unpack(attributes_of(encoder, i)->normal)), bits, reach * reach};
    }
    code_best_mode(encoder, NORMAL_BLENDS, code_normal_blend,
                   finest_bits * NORMAL_WEIGHTINGS + choose_weighting(encoder));
}

static void code_tangents_from(group_encoder *encoder, uint32_t unused, uint32_t set) {
    (void)unused;
    derive_tangents(&encoder->group, code_bits(&encoder->coder, 1, set));
    code_tangents(&encoder->coder, &encoder->group, encoder->tangents);
}

static void encode_tangents(group_encoder *encoder) {
    const compact_group *group = &encoder->group;
    bool any = false;
    for (uint32_t i = 0; i < group->vertex_count; i++) {
        const weir_attributes *vertex = attributes_of(encoder, i);
        uint32_t decoded = group->vertices[group->vertices[i].owners[SHARED_NORMAL]].normal;
        encoder->tangents[i] = (uint16_t)weir_tangent_repack(vertex->tangent, vertex->normal, decoded);
        any |= encoder->tangents[i] != 0;
    }
    if (code_bits(&encoder->coder, 1, any))
        code_best_mode(encoder, group->layout & WEIR_VERTEX_UV1 ? 2 : 1, code_tangents_from, 0);
}

static bool encode_parts(group_encoder *encoder) {
    uint32_t layout = encoder->source->layout;
    if (!encode_triangles(encoder))
        return false;
    for (uint32_t set = 0; set < 2; set++)
        if (layout & WEIR_VERTEX_UV0 << set && !encode_uvs(encoder, set))
            return false;
    for (int which = 0; which < 2; which++)
        if (layout & WEIR_VERTEX_COLOR << which)
            encode_colors(encoder, which);
    if (layout & WEIR_VERTEX_NORMAL) {
        encode_normals(encoder);
        encode_tangents(encoder);
    }
    return true;
}

weir_status weir_compact_group_encode(const group_encoding *encoding, const group_mesh *group,
                                      const weir_group *header, weir_fields *fields, weir_error *error) {
    weir_heap *heap = &encoding->baker->heap;
    size_t tokens =
        TOKENS_PER_GROUP + TOKENS_PER_TRIANGLE * group->triangle_count + TOKENS_PER_VERTEX * group->vertex_count;
    group_encoder *encoder = weir_resize(heap, NULL, 1, sizeof *encoder + tokens * sizeof *encoder->tokens);
    if (!encoder)
        return WEIR_OUT_OF_MEMORY(error);
    encoder->encoding = encoding;
    encoder->source = group;
    encoder->header = header;
    encoder->coder = (weir_coder){.token = encoder->tokens};
    uint16_t length = 0;
    size_t size = fields->size - fields->at - sizeof length;
    bool fits = encode_parts(encoder) &&
                weir_tokens_compress(
                    &(weir_tokens){GEOMETRY_PRIORS, encoder->tokens, encoder->coder.token, encoder->group.models},
                    encoding->baker->observer, fields->to + fields->at + sizeof length, &size);
    weir_free(heap, encoder);
    length = (uint16_t)size;
    WEIR_FIELD(fields, length);
    return fits && weir_fields_skip(fields, size) ? WEIR_OK : WEIR_UNSUPPORTED;
}
