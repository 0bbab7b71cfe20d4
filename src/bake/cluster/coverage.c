/* Decides when a group has lost coverage, which piece takes over from one that vanishes, and how far the rest grow.
 */
#include "bake/cluster/pieces.h"
#include "base/srgb.h"

/* A group of at least this many pieces is a crowd, and those of at most this many triangles are lost in it. */
enum { CROWD_PIECES = 64, CROWD_TRIANGLES = 16 };
/* Of at least this many pieces, any may vanish whole. */
enum { REMOVABLE_PIECES = 16 };
/* A small group of fewer pieces than this overlaps itself too little for its silhouette to be worth measuring. */
enum { FEW_PIECES = 4 };

/* A piece that lost less than this share of its area is left as it is. */
static const float NEGLIGIBLE_LOSS = 0.015f;
/* The area that a group must lose, in squares of its error, for that to show. One is enough for a crowd. */
static const float VISIBLE_LOSS = 8;
/* A grown group's silhouette is corrected if it is off by more than this share, and by at most this factor. */
static const float SILHOUETTE_TOLERANCE = 0.005f, MOST_CORRECTION = 1.5f;
enum { CORRECTIONS = 2 };
/* A group is an aggregate if this share of its area is in pieces that would be thin at an error of the root of the
 * mesh's area, over the second number. */
static const float AGGREGATE_SHARE = 0.6f, FINE_PIECES_ACROSS = 70;
/* A few large triangles, such as a trunk's, count as no more than this, so that they do not pay for many twigs. */
static const float MOST_OVER_MEAN_AREA = 2;
/* What is open to most directions counts in full. */
static const float PROMINENCE_PER_EXPOSURE = 1.5f, LEAST_PROMINENCE = 0.005f, LEAST_GROWING_PROMINENCE = 0.1f;
/* Two pieces are neighbours if their centres are within this many times the smaller one's size. */
static const float NEIGHBOUR_SIZES = 6;

/* Finding the loss */

static bool has_shrunk(const piece *part) {
    return part->status.area < part->status.owed_area * (1 - NEGLIGIBLE_LOSS);
}

coverage_loss weir_coverage_find_loss(group_coverage *coverage, const group_mesh *simplified, float error) {
    weir_pieces_measure(coverage, simplified);
    bool indexed = false;
    float lost = 0, thin_area = 0, all_area = 0;
    for (const piece *part = coverage->pieces; part < coverage->pieces + coverage->piece_count; part++) {
        all_area += part->status.owed_area;
        if (!has_shrunk(part))
            continue;
        if (!indexed)
            weir_pieces_index(coverage, simplified);
        indexed = true;
        if (weir_piece_is_thin(coverage, part, error)) {
            lost += part->status.owed_area - part->status.area;
            thin_area += part->status.owed_area;
        }
    }
    bool is_crowd = coverage->piece_count >= CROWD_PIECES;
    if (!(lost > (is_crowd ? 1 : VISIBLE_LOSS) * error * error))
        return NO_LOSS;
    bool may_overlap = coverage->piece_count >= FEW_PIECES || simplified->triangle_count > CLUSTER_TRIANGLES;
    return is_crowd || (may_overlap && thin_area > all_area / 4) ? LOSS_THROUGHOUT : LOSS_IN_PARTS;
}

/* What pieces cover */

static float4 linear_colour(uint32_t packed) {
    return (float4){weir_srgb_decode((uint8_t)packed), weir_srgb_decode((uint8_t)(packed >> 8)),
                    weir_srgb_decode((uint8_t)(packed >> 16)), (float)(packed >> 24) / 255};
}

static void list_as_heir(group_coverage *coverage, const piece *part) {
    size_t number = (size_t)(part - coverage->pieces);
    for (int axis = 0; axis < 3; axis++)
        coverage->heirs[axis][number / 4][number % 4] =
            part->status.triangles && part->has_free_position ? part->status.centre[axis] : INFINITY;
}

static void describe_piece(group_coverage *coverage, const group_mesh *group, piece *part) {
    bool has_attributes = group->layout & ~(uint32_t)WEIR_VERTEX_WIDE;
    for (uint32_t t = part->first_triangle; t != END_OF_LIST; t = coverage->next_triangles[t]) {
        float4 vector = area_vector(coverage, group, t);
        add_measures(vector, part->covered);
        float share = part->status.area > 0 ? float4_length(vector) / (3 * part->status.area) : 0;
        for (uint32_t c = 0; c < 3; c++) {
            const weir_attributes *vertex = &group->attributes[group->indices[3 * t + c]];
            part->status.centre += corner_of(coverage, group, t, c)->point * share;
            part->prominence +=
                coverage->prominences[group->indices[3 * t + c]] / (float)(3 * part->status.triangles);
            if (has_attributes) {
                part->colour += linear_colour(vertex->color) * share;
                part->uv += (float4){vertex->uv[0][0], vertex->uv[0][1]} * share;
            }
        }
        part->material = group->materials[t];
    }
    part->original_colour = part->colour;
    part->status.in_crowd = coverage->piece_count >= CROWD_PIECES && part->status.triangles <= CROWD_TRIANGLES;
    part->status.loose = part->status.solid = true;
    float4 low = float4_splat(INFINITY), high = float4_splat(-INFINITY);
    for (uint32_t i = part->first_position; i != END_OF_LIST; i = coverage->positions[i].next) {
        const position *at = &coverage->positions[i];
        low = float4_min(low, at->point);
        high = float4_max(high, at->point);
        part->has_free_position |= !at->locked;
        part->status.loose &= !at->locked;
        part->status.solid &= !at->edge_balance;
    }
    part->status.removable = part->status.loose && coverage->piece_count >= REMOVABLE_PIECES;
    part->normal_agreement = weir_piece_normal_agreement(coverage, group, part);
    part->size = float4_length(high - low);
    list_as_heir(coverage, part);
}

static silhouette silhouette_of(const group_coverage *coverage, const group_mesh *group) {
    float4 points[GROUP_VERTICES];
    for (uint32_t vertex = 0; vertex < group->vertex_count; vertex++)
        points[vertex] = coverage->positions[group->position_of_vertex[vertex]].point;
    return weir_silhouette_measure(group, points, coverage->size);
}

/* Whether most of the group's area is in pieces far narrower than the mesh, as foliage is. Buildings and machines
 * are not like a fog: some of their faces are in full view in front of much that is hidden. */
static bool is_aggregate(const group_coverage *coverage, const density_grid *fog) {
    const piece *end = coverage->pieces + coverage->piece_count;
    float area = 0, fine_area = 0;
    for (const piece *part = coverage->pieces; part < end; part++)
        area += part->status.area;
    for (const piece *part = coverage->pieces; part < end; part++)
        if (weir_piece_is_thin(coverage, part, sqrtf(fog->area) / FINE_PIECES_ACROSS))
            fine_area += part->status.area;
    return fine_area > AGGREGATE_SHARE * area;
}

/* A face shows half of its area, on average, to the rays that reach it. */
static void expose(group_coverage *coverage, const group_mesh *group, const density_grid *fog, float range) {
    float *exposures = coverage->prominences;
    weir_density_grid_expose(fog, group->points, group->vertex_count, range, exposures);
    float largest = 0;
    for (uint32_t i = 0; i < coverage->piece_count; i++)
        largest += coverage->pieces[i].status.area * MOST_OVER_MEAN_AREA / (float)group->triangle_count;
    coverage->visible_area = 0;
    for (uint32_t t = 0; t < group->triangle_count; t++) {
        const uint32_t *corners = group->indices + 3 * t;
        float sum = exposures[corners[0]] + exposures[corners[1]] + exposures[corners[2]];
        coverage->visible_area += fminf(float4_length(area_vector(coverage, group, t)), largest) * sum / 6;
    }
    for (uint32_t vertex = 0; vertex < group->vertex_count; vertex++)
        coverage->prominences[vertex] =
            WEIR_CLAMP(exposures[vertex] * PROMINENCE_PER_EXPOSURE, LEAST_PROMINENCE, 1);
}

void weir_coverage_prepare(group_coverage *coverage, const group_mesh *group, coverage_loss loss,
                           const density_grid *fog, float range) {
    coverage->mostly_thin = loss == LOSS_THROUGHOUT;
    weir_pieces_index(coverage, group);
    coverage->visible_area = INFINITY;
    for (uint32_t vertex = 0; vertex < group->vertex_count; vertex++)
        coverage->prominences[vertex] = 1;
    bool exposed = fog && is_aggregate(coverage, fog);
    if (exposed)
        expose(coverage, group, fog, range);
    for (int axis = 0; axis < 3; axis++)
        coverage->heirs[axis][coverage->piece_count / 4] = float4_splat(INFINITY);
    for (uint32_t i = 0; i < coverage->piece_count; i++)
        describe_piece(coverage, group, &coverage->pieces[i]);
    if (coverage->mostly_thin)
        coverage->gathered_silhouette = silhouette_of(coverage, group);
    if (coverage->mostly_thin && exposed)
        coverage->visible_area =
            fminf(coverage->visible_area, weir_silhouette_mean(&coverage->gathered_silhouette));
}

float weir_coverage_visible_area(const group_coverage *coverage) {
    return coverage->visible_area;
}

float weir_coverage_prominence(const group_coverage *coverage, uint32_t vertex) {
    return coverage->prominences[vertex];
}

const piece_status *weir_coverage_piece(const group_coverage *coverage, uint32_t vertex) {
    return &coverage->pieces[coverage->piece_of_vertex[vertex]].status;
}

bool weir_coverage_has_shrunk(const group_coverage *coverage, uint32_t vertex) {
    return has_shrunk(&coverage->pieces[coverage->piece_of_vertex[vertex]]);
}

/* Handing area on */

/* How badly one piece would stand for another. It is their squared distance, multiplied up for each way in which
 * they differ: place in the texture, shape, size, how hidden they are and, above all, material. So it is never
 * below that distance. */
static float unlikeness(const piece *heir, const piece *gone) {
    float4 apart = heir->status.centre - gone->status.centre, uv = heir->uv - gone->uv;
    float difference = WEIR_MIN(float4_dot(uv, uv), 1);
    /* Their shapes, as the share of its area that each shows along each direction. */
    float shape = 0;
    for (int k = 0; k < 3; k++) {
        float share = heir->covered[k] / heir->status.owed_area - gone->covered[k] / gone->status.owed_area;
        shape += share * share;
    }
    float depth = fabsf(heir->prominence - gone->prominence) / (heir->prominence + gone->prominence);
    float size_ratio = WEIR_MAX(heir->size, gone->size) / WEIR_MIN(heir->size, gone->size);
    return (float4_dot(apart, apart) + 1) * (1 + 100 * difference + 8 * shape) * size_ratio * (1 + 4 * depth) *
           (heir->material == gone->material ? 1 : 1e6f);
}

/* The remaining piece most like it, or NULL. Pieces with near numbers are mostly near, so starting among those soon
 * rules out the rest by their distance alone. */
static piece *find_heir(group_coverage *coverage, const piece *gone) {
    const uint32_t quads = coverage->piece_count / 4 + 1;
    const float4 centre = gone->status.centre;
    piece *heir = NULL;
    float least = INFINITY;
    for (uint32_t i = 0, quad = (uint32_t)(gone - coverage->pieces) / 4; i < quads;
         i++, quad = quad + 1 < quads ? quad + 1 : 0) {
        float4 x = coverage->heirs[0][quad] - centre[0], y = coverage->heirs[1][quad] - centre[1],
               z = coverage->heirs[2][quad] - centre[2];
        for (unsigned close = (unsigned)float4_bits(x * x + y * y + z * z < least); close; close &= close - 1) {
            piece *other = &coverage->pieces[4 * quad + (uint32_t)__builtin_ctz(close)];
            float score = unlikeness(other, gone);
            if (score < least) {
                least = score;
                heir = other;
            }
        }
    }
    return heir;
}

/* Gives what a vanished piece covered, and its colour, to its heir. */
static void hand_on(group_coverage *coverage, const piece *gone) {
    list_as_heir(coverage, gone);
    piece *heir = gone->status.owed_area > 0 ? find_heir(coverage, gone) : NULL;
    if (!heir)
        return;
    float share = gone->status.owed_area / (heir->status.owed_area + gone->status.owed_area);
    heir->status.owed_area += gone->status.owed_area;
    for (int k = 0; k < MEASURES; k++)
        heir->covered[k] += gone->covered[k];
    if (heir->material == gone->material)
        heir->colour += (gone->colour - heir->colour) * share;
    /* Neighbours in a dense row or cloud meet half way, so that the grown one overlaps the rest no more than they
     * did. A lone piece stays where it is. */
    if (heir->status.loose && float4_length(gone->status.centre - heir->status.centre) <
                                  NEIGHBOUR_SIZES * WEIR_MIN(heir->size, gone->size)) {
        heir->status.centre += (gone->status.centre - heir->status.centre) * share;
        heir->moves = true;
        list_as_heir(coverage, heir);
    }
}

void weir_coverage_collapsed(group_coverage *coverage, uint32_t vertex, uint32_t lost_triangles, float lost_area) {
    piece *part = &coverage->pieces[coverage->piece_of_vertex[vertex]];
    part->status.area -= lost_area;
    part->status.triangles -= lost_triangles;
    if (!part->status.triangles)
        hand_on(coverage, part);
}

void weir_coverage_remove_piece(group_coverage *coverage, uint32_t vertex, bool *removed) {
    const piece *part = &coverage->pieces[coverage->piece_of_vertex[vertex]];
    for (uint32_t t = part->first_triangle; t != END_OF_LIST; t = coverage->next_triangles[t])
        removed[t] = true;
    weir_coverage_collapsed(coverage, vertex, part->status.triangles, part->status.area);
}

/* Growing */

/* A hidden piece is allowed a larger error, but one that grew by all of that would stick out. */
static growth_limits limits_for(const piece *part, growth_limits room) {
    room.reach /= sqrtf(WEIR_MAX(part->prominence, LEAST_GROWING_PROMINENCE));
    return room;
}

/* To what each should cover, once that is multiplied by `correction`. */
static void grow_pieces(group_coverage *coverage, const group_mesh *group, growth_limits room, float correction) {
    for (piece *part = coverage->pieces; part < coverage->pieces + coverage->piece_count; part++) {
        for (int k = 0; k < MEASURES; k++)
            part->covered[k] *= correction;
        if (part->grows)
            weir_piece_grow(coverage, group, part, limits_for(part, room));
    }
}

static float silhouette_shortfall(const group_coverage *coverage, const group_mesh *group) {
    silhouette measured = silhouette_of(coverage, group);
    return weir_silhouette_shortfall(&coverage->gathered_silhouette, &measured);
}

/* Pieces that tiled neatly, such as the wires of a net, overlap more once they are coarse. Those of a dense crown
 * stick further out of it. The more they overlap, the less the silhouette follows their area, so after the first
 * correction this goes by the secant. */
static void match_silhouette(group_coverage *coverage, const group_mesh *group, growth_limits room) {
    float shortfall = silhouette_shortfall(coverage, group), gain = 1;
    for (int round = 1; fabsf(shortfall) > SILHOUETTE_TOLERANCE; round++) {
        float correction = WEIR_CLAMP(1 + gain * shortfall, 1 / MOST_CORRECTION, MOST_CORRECTION);
        grow_pieces(coverage, group, room, correction);
        if (round == CORRECTIONS || fabsf(shortfall) < 3 * SILHOUETTE_TOLERANCE)
            break;
        float left = silhouette_shortfall(coverage, group);
        gain = (correction - 1) / (shortfall - left);
        if (!(gain > 0))
            break;
        shortfall = left;
    }
}

static void store_vertex(const group_coverage *coverage, const piece *part, const weir_lattice *lattice,
                         group_mesh *group, uint32_t vertex) {
    float4 point = coverage->positions[group->position_of_vertex[vertex]].point;
    for (int axis = 0; axis < 3; axis++) {
        double steps = rint(point[axis] + vec3_axis(coverage->origin, axis));
        group->points[vertex].position[axis] = (int32_t)WEIR_CLAMP(steps, 0, lattice->size[axis]);
    }
    float4 tint = part->colour - part->original_colour;
    if (group->layout & WEIR_VERTEX_COLOR && float4_dot(tint, tint) > 0) {
        float4 colour = linear_colour(group->attributes[vertex].color) + tint;
        group->attributes[vertex].color = weir_srgb_pack((float[]){colour[0], colour[1], colour[2]}, colour[3]);
    }
}

void weir_coverage_restore(group_coverage *coverage, group_mesh *simplified, const weir_lattice *lattice,
                           float error) {
    growth_limits room = {.low = -float4_of(coverage->origin),
                          .high = float4_of(vec3_sub(VEC3(lattice->size), coverage->origin)),
                          .reach = error};
    weir_pieces_measure(coverage, simplified);
    weir_pieces_index(coverage, simplified);
    for (piece *part = coverage->pieces; part < coverage->pieces + coverage->piece_count; part++) {
        part->grows = part->status.area > 0 &&
                      weir_piece_is_thin(coverage, part, error / sqrtf(part->prominence)) && has_shrunk(part);
        if (part->grows && part->moves)
            weir_piece_move_to_centre(coverage, part, limits_for(part, room));
    }
    grow_pieces(coverage, simplified, room, 1);
    if (coverage->mostly_thin)
        match_silhouette(coverage, simplified, room);
    for (uint32_t vertex = 0; vertex < simplified->vertex_count; vertex++) {
        uint32_t number = coverage->piece_of_vertex[vertex];
        if (coverage->pieces[number].grows && !coverage->on_border[simplified->points[vertex].position_id])
            store_vertex(coverage, &coverage->pieces[number], lattice, simplified, vertex);
    }
    weir_pieces_refit_normals(coverage, simplified);
}
