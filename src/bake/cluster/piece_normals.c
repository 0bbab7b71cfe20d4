/* Keeps the shading of thin pieces whose normals follow their surface.
 *
 * A smooth pipe ends as a ribbon, two faces back to back. The normals that it keeps at its edges lie in its own
 * plane, which would light it as if it were seen edge on. So each such vertex is split in two, one for each face,
 * and takes that face's normal. Ribbons lie at every angle, so on average they are as bright as the pipes were.
 *
 * Normals that an artist has pointed elsewhere, such as out of a tree's crown, are left as they are. */
#include "bake/cluster/pieces.h"

/* A normal follows a face if the cosine between them is above the first. If normals were just those of their faces,
 * it must be above the second. */
static const float FOLLOWING_COSINE = 0.5f, EXACT_COSINE = 0.97f, LEAF_COSINE = 0.93f;

static float4 normal_of(const group_mesh *group, uint32_t vertex) {
    return float4_of(weir_normal_unpack(group->attributes[vertex].normal));
}

float weir_piece_normal_agreement(group_coverage *coverage, const group_mesh *group, const piece *part) {
    if (!(group->layout & WEIR_VERTEX_NORMAL))
        return 0;
    float agreement = 0;
    for (uint32_t t = part->first_triangle; t != END_OF_LIST; t = coverage->next_triangles[t]) {
        const uint32_t *corners = group->indices + 3 * t;
        float4 sum = normal_of(group, corners[0]) + normal_of(group, corners[1]) + normal_of(group, corners[2]);
        agreement += float4_dot(sum / 3, area_vector(coverage, group, t));
    }
    agreement = part->status.area > 0 ? agreement / part->status.area : 0;
    /* A leaf has too few faces to be round, so normals that stray from them were pointed on purpose. */
    bool is_leaf = part->status.triangles <= 4 && !part->status.solid;
    return is_leaf && agreement < LEAF_COSINE ? 0 : agreement;
}

static bool needs_refit(const group_coverage *coverage, const group_mesh *group, uint32_t vertex) {
    const piece *part = &coverage->pieces[coverage->piece_of_vertex[vertex]];
    return part->grows && part->normal_agreement > FOLLOWING_COSINE &&
           !coverage->on_border[group->points[vertex].position_id];
}

/* About as well as the piece's normals did before. */
static bool follows(const piece *part, float4 normal, float4 faces) {
    float least = WEIR_MAX(FOLLOWING_COSINE, EXACT_COSINE - 4 * (1 - part->normal_agreement));
    return float4_dot(normal, faces) >= least * float4_length(faces);
}

static void set_normal(weir_attributes *vertex, float4 direction) {
    uint32_t normal = weir_normal_pack(vec3_unit(VEC3(direction)));
    vertex->tangent = weir_tangent_repack(vertex->tangent, vertex->normal, normal);
    vertex->normal = normal;
}

void weir_pieces_refit_normals(group_coverage *coverage, group_mesh *group) {
    two_sides *sides = coverage->sides;
    bool used[GROUP_VERTICES] = {false}, at_back[GROUP_TRIANGLES * 3];
    memset(sides, 0, group->vertex_count * sizeof *sides);
    for (uint32_t corner = 0; corner < 3 * group->triangle_count; corner++) {
        uint32_t vertex = group->indices[corner];
        used[vertex] = true;
        at_back[corner] = false;
        if (!needs_refit(coverage, group, vertex))
            continue;
        float4 vector = area_vector(coverage, group, corner / 3);
        const piece *part = piece_of(coverage, group, corner / 3);
        float4 front = float4_unit(sides[vertex].front);
        at_back[corner] = float4_dot(front, front) > 0 && !follows(part, front, vector);
        if (at_back[corner])
            sides[vertex].back += vector;
        else
            sides[vertex].front += vector;
    }

    /* A twin takes the place of a vertex that was collapsed, which no other group can be using. */
    uint16_t twins[GROUP_VERTICES];
    uint32_t spare = 0;
    for (uint32_t vertex = 0; vertex < group->vertex_count; vertex++) {
        twins[vertex] = (uint16_t)vertex;
        if (!used[vertex] || !needs_refit(coverage, group, vertex))
            continue;
        float4 normal = normal_of(group, vertex);
        const piece *part = &coverage->pieces[coverage->piece_of_vertex[vertex]];
        if (follows(part, normal, sides[vertex].front) && follows(part, normal, sides[vertex].back))
            continue;
        if (float4_length(sides[vertex].back) > 0) {
            while (spare < group->vertex_count &&
                   (used[spare] || coverage->on_border[group->points[spare].position_id]))
                spare++;
            if (spare == group->vertex_count)
                continue;
            twins[vertex] = (uint16_t)spare;
            group->points[spare] = group->points[vertex];
            group->position_of_vertex[spare] = group->position_of_vertex[vertex];
            group->attributes[spare] = group->attributes[vertex];
            set_normal(&group->attributes[spare++], sides[vertex].back);
        }
        set_normal(&group->attributes[vertex], sides[vertex].front);
    }
    for (uint32_t corner = 0; corner < 3 * group->triangle_count; corner++)
        if (at_back[corner])
            group->indices[corner] = twins[group->indices[corner]];
}
