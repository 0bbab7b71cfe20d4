/* Grows a simplified piece until it covers what it should.
 *
 * That is a small inverse problem: the least movement of its free positions that gives it the measures asked for,
 * found by damped Gauss-Newton steps (Levenberg, 1944). It widens a needle without lengthening it, fattens a pipe,
 * and keeps a flat picket flat. */
#include "bake/cluster/pieces.h"

enum { GROWTH_STEPS = 6 };

/* How much more the plain area counts than one direction. */
static const float PLAIN_AREA_WEIGHT = 4;
/* Added to the system's diagonal, as a share of its mean. A flat piece's measures all depend on one another. */
static const float DAMPING = 0.01f;
/* Growing stops when no measure is off by more than this share of the piece's area. */
static const float GROWTH_TOLERANCE = 0.008f;

/* Rows of the system, with one lane for each measure. */
typedef struct measure_system {
    measure_lanes rows[MEASURES];
} measure_system;

/* Solves a symmetric positive definite system in place, by Gauss-Jordan elimination. By symmetry, a row is also the
 * column that `values` are updated by, so all the work is on whole rows. */
static void solve(measure_system *system, measure_lanes *values) {
    measure_lanes *columns = system->rows;
    for (int pivot = 0; pivot < MEASURES; pivot++) {
        float inverse = 1 / columns[pivot][pivot];
        measure_lanes factors = columns[pivot] * inverse;
        factors[pivot] = 1 - inverse;
        for (int column = pivot + 1; column < MEASURES; column++)
            columns[column] -= factors * columns[column][pivot];
        *values -= factors * (*values)[pivot];
    }
}

/* Fills a piece's measures, and their gradients at each of its positions. */
static void differentiate(group_coverage *coverage, const group_mesh *group, const piece *part,
                          float covered[MEASURES]) {
    memset(covered, 0, MEASURES * sizeof *covered);
    for (uint32_t i = part->first_position; i != END_OF_LIST; i = coverage->positions[i].next)
        memset(coverage->gradients[i], 0, sizeof coverage->gradients[i]);
    for (uint32_t t = part->first_triangle; t != END_OF_LIST; t = coverage->next_triangles[t]) {
        float4 vector = area_vector(coverage, group, t), normal = float4_unit(vector);
        add_measures(vector, covered);
        measure_lanes along = DIRECTION[0] * vector[0] + DIRECTION[1] * vector[1] + DIRECTION[2] * vector[2],
                      signs = {0};
        for (int k = 0; k < DIRECTIONS; k++)
            signs[k] = (float)((along[k] > 0) - (along[k] < 0));
        const measure_lanes plain = {0, 0, 0, 0, 0, 0, 0, PLAIN_AREA_WEIGHT};
        measure_lanes facing[3];
        for (int axis = 0; axis < 3; axis++)
            facing[axis] = DIRECTION[axis] * signs + plain * normal[axis];
        for (uint32_t c = 0; c < 3; c++) {
            measure_lanes *gradients = coverage->gradients[corner_of(coverage, group, t, c) - coverage->positions];
            float4 opposite =
                (corner_of(coverage, group, t, c + 2)->point - corner_of(coverage, group, t, c + 1)->point) / 2;
            gradients[0] += facing[1] * opposite[2] - facing[2] * opposite[1];
            gradients[1] += facing[2] * opposite[0] - facing[0] * opposite[2];
            gradients[2] += facing[0] * opposite[1] - facing[1] * opposite[0];
        }
    }
}

/* The normal equations. A position cannot move along an axis on which it has reached the lattice's side. */
static void build_system(group_coverage *coverage, const piece *part, growth_limits room, measure_system *system) {
    memset(system, 0, sizeof *system);
    for (uint32_t i = part->first_position; i != END_OF_LIST; i = coverage->positions[i].next) {
        const position *at = &coverage->positions[i];
        for (int axis = 0; axis < 3; axis++) {
            measure_lanes *gradient = &coverage->gradients[i][axis];
            float outwards = (*gradient)[PLAIN_AREA];
            if (at->locked || (at->point[axis] <= room.low[axis] && outwards <= 0) ||
                (at->point[axis] >= room.high[axis] && outwards >= 0))
                *gradient = (measure_lanes){0};
            for (int k = 0; k < MEASURES; k++)
                system->rows[k] += *gradient * (*gradient)[k];
        }
    }
}

static float largest_lane(const measure_lanes *lanes) {
    float largest = 0;
    for (int k = 0; k < MEASURES; k++)
        largest = WEIR_MAX(largest, fabsf((*lanes)[k]));
    return largest;
}

/* One Gauss-Newton step. False once the piece is near enough to what it should cover, or cannot come nearer. */
static bool grow_once(group_coverage *coverage, const group_mesh *group, const piece *part, growth_limits room) {
    const float tolerance = GROWTH_TOLERANCE * part->covered[PLAIN_AREA];
    float covered[MEASURES];
    differentiate(coverage, group, part, covered);
    /* It holds what each measure lacks, and once solved, how much of its gradient to move by. */
    measure_lanes multipliers;
    for (int k = 0; k < MEASURES; k++)
        multipliers[k] = (part->covered[k] - covered[k]) * (k == PLAIN_AREA ? PLAIN_AREA_WEIGHT : 1);
    if (largest_lane(&multipliers) < tolerance)
        return false;
    measure_system system;
    build_system(coverage, part, room, &system);
    float trace = 0;
    for (int k = 0; k < MEASURES; k++)
        trace += system.rows[k][k];
    if (!(trace > 0))
        return false;
    /* Scaled to a trace of 1, so that the pivots are near 1 too. */
    for (int k = 0; k < MEASURES; k++) {
        system.rows[k] *= 1 / trace;
        system.rows[k][k] += DAMPING / MEASURES;
    }
    multipliers *= 1 / trace;
    solve(&system, &multipliers);
    measure_lanes gained = {0};
    for (uint32_t i = part->first_position; i != END_OF_LIST; i = coverage->positions[i].next) {
        position *at = &coverage->positions[i];
        const measure_lanes *gradients = coverage->gradients[i];
        float4 before = at->point, start = at->point - at->growth, sums[3];
        for (int axis = 0; axis < 3; axis++) {
            measure_lanes terms = gradients[axis] * multipliers;
            sums[axis] =
                (float4){terms[0], terms[1], terms[2], terms[3]} + (float4){terms[4], terms[5], terms[6], terms[7]};
        }
        float4 growth = at->growth + float4_sum4(sums[0], sums[1], sums[2], (float4){0});
        float length = float4_length(growth);
        if (length > room.reach)
            growth *= room.reach / length;
        at->point = float4_min(float4_max(start + growth, room.low), room.high);
        at->growth = at->point - start;
        for (int axis = 0; axis < 3; axis++)
            gained += gradients[axis] * (at->point[axis] - before[axis]);
    }
    /* What is left after a step is about its square. */
    return largest_lane(&gained) > sqrtf(GROWTH_TOLERANCE) * part->covered[PLAIN_AREA];
}

void weir_piece_grow(group_coverage *coverage, const group_mesh *group, const piece *part, growth_limits room) {
    for (int step = 0; step < GROWTH_STEPS; step++)
        if (!grow_once(coverage, group, part, room))
            break;
}

void weir_piece_move_to_centre(group_coverage *coverage, const piece *part, growth_limits room) {
    float4 sum = {0}, low = float4_splat(INFINITY), high = float4_splat(-INFINITY);
    for (uint32_t i = part->first_position; i != END_OF_LIST; i = coverage->positions[i].next) {
        const position *at = &coverage->positions[i];
        sum += at->point * at->area;
        low = float4_min(low, at->point);
        high = float4_max(high, at->point);
    }
    float4 move = part->status.centre - sum / (3 * part->status.area);
    move *= WEIR_MIN(room.reach / float4_length(move), 1);
    move = float4_min(float4_max(move, room.low - low), room.high - high);
    for (uint32_t i = part->first_position; i != END_OF_LIST; i = coverage->positions[i].next)
        coverage->positions[i].point += move;
}
