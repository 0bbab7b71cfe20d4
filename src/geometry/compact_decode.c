/* Decodes a compact group, and lays its vertices and indices out as a device takes them. */
#include "geometry/compact_uvs.h"

CODER_INLINE void decode_attributes(weir_coder *coder, compact_group *group) {
    for (uint32_t set = 0; set < 2; set++)
        if (group->layout & WEIR_VERTEX_UV0 << set)
            code_uvs(coder, group, (uv_pass){.set = set});
    for (int which = 0; which < 2; which++)
        if (group->layout & WEIR_VERTEX_COLOR << which)
            code_colors(coder, group, which, 0);
    if (!(group->layout & WEIR_VERTEX_NORMAL))
        return;
    normal_modes modes = {0};
    code_normal_modes(coder, &modes);
    derive_normals(group, modes.weighting);
    code_normals(coder, group, &modes, NULL);
    if (code_bits(coder, 1, 0)) {
        derive_tangents(group, code_bits(coder, 1, 0));
        code_tangents(coder, group, NULL);
    }
}

static void store_vertices(const compact_group *group, uint32_t *words) {
    float uv_steps[2] = {0};
    for (int set = 0; set < 2; set++)
        if (group->layout & WEIR_VERTEX_UV0 << set)
            uv_steps[set] = 1 / (float)(1u << group->uv_sets[set].bits);
    for (const compact_vertex *vertex = group->vertices; vertex < group->vertices + group->vertex_count; vertex++) {
        const compact_vertex *colored = &group->vertices[vertex->owners[SHARED_COLORS]];
        weir_packed_vertex packed = {.normal = group->vertices[vertex->owners[SHARED_NORMAL]].normal,
                                     .tangent = vertex->tangent,
                                     .color = colored->colors[0],
                                     .glow = colored->colors[1]};
        memcpy(packed.position, group->positions[vertex->position].steps, sizeof packed.position);
        for (int set = 0; set < 2; set++) {
            const uint32_t *steps = group->vertices[vertex->owners[SHARED_UV0 + set]].uvs[set];
            for (int axis = 0; axis < 2 && uv_steps[set]; axis++)
                packed.uv[set][axis] =
                    (float)(group->uv_sets[set].base[axis] + (int32_t)steps[axis]) * uv_steps[set];
        }
        words = weir_vertex_store(&packed, group->layout, words);
    }
}

/* Sorts the triangles by section. False if a section has too many. */
static bool store_indices(const compact_group *group, const weir_section *sections, uint16_t *indices) {
    uint16_t *next[WEIR_PAGE_SECTIONS] = {0}, *ends[WEIR_PAGE_SECTIONS] = {0};
    for (uint32_t i = 0; i < group->section_count; i++) {
        next[i] = indices;
        ends[i] = indices += 3 * sections[i].triangles;
    }
    for (const compact_edge *edges = group->edges; edges < group->edges + 4 * group->triangle_count; edges += 4) {
        if (next[edges->section] == ends[edges->section])
            return false;
        for (int corner = 0; corner < 3; corner++)
            *next[edges->section]++ = edges[corner].vertex;
    }
    return true;
}

bool weir_compact_group_decode(const uint8_t *bytes, size_t size, const weir_group *group,
                               const weir_section *sections, compact_group *workspace, uint32_t *device) {
    static const triangle_choice NOTHING = {0};
    if (!group->triangles || group->triangles > COMPACT_MOST || group->vertices > COMPACT_MOST)
        return false;
    workspace->layout = group->layout;
    workspace->most_vertices = group->vertices;
    workspace->section_count = group->section_count;
    weir_coder coder = weir_decoder_start(bytes, size, GEOMETRY_PRIORS, workspace->models);
    start_walk(&coder, workspace, group->base);
    while (workspace->triangle_count < group->triangles && !workspace->is_damaged) {
        uint32_t gate = next_gate(workspace);
        if (gate == NO_INDEX)
            code_seed(&coder, workspace, &NOTHING);
        else
            code_step(&coder, workspace, gate, &NOTHING);
    }
    if (workspace->is_damaged || workspace->vertex_count != group->vertices)
        return false;
    end_walk(workspace);
    decode_attributes(&coder, workspace);
    store_vertices(workspace, device + group->first_word);
    return weir_decoder_is_spent(&coder) &&
           store_indices(workspace, sections, (uint16_t *)device + group->first_index);
}
