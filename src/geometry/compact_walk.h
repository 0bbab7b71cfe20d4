/* Codes a compact group's triangles with a cut-border machine (Gumhold and Strasser, "Real time compression of
 * triangle mesh connectivity", 1998), over positions. The *front* is the loops of half-edges round the triangles so
 * far. Each step takes the *gate*, the edge that leaves the front's most enclosed position, and says what lies
 * beyond it. The angles there predict that well (Lee et al., "Angle-Analyzer", 2002).
 *
 * Any triangles can be coded: what is no manifold only takes more borders and seeds. And any symbols keep every
 * link in range, so a decoder need check only the counts. */
#ifndef WEIR_GEOMETRY_COMPACT_WALK_H
#define WEIR_GEOMETRY_COMPACT_WALK_H

#include "geometry/compact_positions.h"

typedef enum edge_state { EDGE_INSIDE, EDGE_OPEN, EDGE_BORDER } edge_state;

/* The third corner of the triangle beyond the gate is new; or there is no such triangle; or it is named; or it is
 * from 1 to NEAR_STEPS positions along the front, with even symbols behind the gate and odd ones ahead. */
enum { STEP_NEW, STEP_BORDER, STEP_NAMED, STEP_NEAR = 4, NEAR_STEPS = (WEIR_SYMBOLS - STEP_NEAR) / 2 };
enum { STEP_LEFT = STEP_NEAR, STEP_RIGHT };

/* What the encoder gives for a corner, in the walk's numbers. NO_INDEX is one that is new. */
typedef struct corner_choice {
    uint32_t position, vertex;
    position_choice point;
    /* Sets a bit for each attribute that a new vertex has in common with an earlier one. */
    uint32_t (*sharing)(const struct corner_choice *corner, uint32_t earlier);
    const void *source;
    uint32_t source_vertex;
} corner_choice;

/* Beyond a gate, the corners are its end, its start, and the third. */
typedef struct triangle_choice {
    uint32_t step, section;
    corner_choice corners[3];
} triangle_choice;

/* The front */

enum { QUEUE_HEADS = 4 * COMPACT_MOST };

CODER_INLINE void link_edges(compact_edge *edges, uint32_t first, uint32_t second) {
    edges[first].next = (uint16_t)second;
    edges[second].previous = (uint16_t)first;
}

CODER_INLINE void leave_queue(compact_edge *edges, uint32_t edge) {
    uint16_t earlier = edges[edge].earlier, later = edges[edge].later;
    edges[earlier].later = later;
    edges[later].earlier = earlier;
    edges[edge].earlier = edges[edge].later = (uint16_t)edge;
}

/* In sixteenths of a turn. */
CODER_INLINE uint32_t enclosure(const compact_position *position) {
    return WEIR_MIN((uint32_t)(position->angles * 4), FRONT_QUEUES - 1);
}

/* Puts an open edge first in the queue of its start's enclosure. */
CODER_INLINE void enqueue(compact_group *group, uint32_t edge) {
    compact_edge *edges = group->edges;
    if (edges[edge].state != EDGE_OPEN)
        return;
    compact_position *start = &group->positions[edges[edge].position];
    uint32_t queue = enclosure(start), head = QUEUE_HEADS + queue;
    leave_queue(edges, edge);
    edges[edge].earlier = (uint16_t)head;
    edges[edge].later = edges[head].later;
    edges[edges[head].later].earlier = (uint16_t)edge;
    edges[head].later = (uint16_t)edge;
    group->busy_queues |= 1u << queue;
    start->edge = (uint16_t)edge;
}

/* NO_INDEX if no edge is open. */
CODER_INLINE uint32_t next_gate(compact_group *group) {
    while (group->busy_queues) {
        uint32_t queue = weir_bit_length(group->busy_queues) - 1, gate = group->edges[QUEUE_HEADS + queue].later;
        if (gate < QUEUE_HEADS)
            return gate;
        group->busy_queues ^= 1u << queue;
    }
    return NO_INDEX;
}

CODER_INLINE void count_parting(uint8_t *count, bool parts) {
    *count = (uint8_t)WEIR_MIN(*count + parts, 2);
}

CODER_INLINE void make_twins(compact_group *group, uint32_t first, uint32_t second) {
    compact_edge *edges = group->edges;
    leave_queue(edges, first);
    leave_queue(edges, second);
    edges[first].state = edges[second].state = EDGE_INSIDE;
    edges[first].twin = (uint16_t)second;
    edges[second].twin = (uint16_t)first;
    if (!group->has_seams && group->section_count == 1)
        return;
    compact_position *a = &group->positions[edges[first].position], *b = &group->positions[edges[second].position];
    count_parting(&a->seams, edges[first].vertex != edges[corner_after(second)].vertex);
    count_parting(&b->seams, edges[second].vertex != edges[corner_after(first)].vertex);
    count_parting(&a->cuts, edges[first].section != edges[second].section);
    count_parting(&b->cuts, edges[first].section != edges[second].section);
}

/* Takes two consecutive edges off the front, if the second runs back along the first. */
CODER_INLINE void zip(compact_group *group, uint32_t first, uint32_t second) {
    compact_edge *edges = group->edges;
    if (edges[first].state != EDGE_OPEN || edges[second].state != EDGE_OPEN ||
        edges[first].position != edges[corner_after(second)].position)
        return;
    make_twins(group, first, second);
    link_edges(edges, edges[first].previous, edges[second].next);
}

/* The edge that leaves the position which a near step names. */
CODER_INLINE uint32_t near_edge(const compact_edge *edges, uint32_t gate, uint32_t step) {
    uint32_t edge = step % 2 ? edges[edges[gate].next].next : edges[gate].previous;
    for (uint32_t more = (step - STEP_NEAR) / 2; more; more--)
        edge = step % 2 ? edges[edge].next : edges[edge].previous;
    return edge;
}

/* Vertices and sections */

/* `like` is the vertex that it may share attributes with, or NO_INDEX. */
CODER_INLINE uint32_t add_vertex(weir_coder *coder, compact_group *group, uint32_t edge, uint32_t like,
                                 const corner_choice *wanted) {
    uint32_t number = group->vertex_count, sharing = 0;
    group->is_damaged |= number == group->most_vertices;
    group->vertex_count += !group->is_damaged;
    compact_position *position = &group->positions[group->edges[edge].position];
    compact_vertex *added = &group->vertices[number];
    if (like != NO_INDEX)
        sharing = group->last_sharing = code_symbol(coder, CONTEXT_SHARING + group->last_sharing,
                                                    WEIR_ENCODING ? wanted->sharing(wanted, like) : 0);
    *added = (compact_vertex){
        .position = group->edges[edge].position, .earlier = position->vertex, .edge = (uint16_t)edge};
    for (int kind = 0; kind < SHARED_KINDS; kind++)
        added->owners[kind] = sharing >> kind & 1 ? group->vertices[like].owners[kind] : (uint16_t)number;
    position->vertex = (uint16_t)number;
    return number;
}

/* For a corner that does not have the vertex `expected`: a new one, or another at its position. */
CODER_INLINE uint32_t code_other_vertex(weir_coder *coder, compact_group *group, uint32_t edge, uint32_t expected,
                                        bool closes, const corner_choice *wanted) {
    enum { NAMED = WEIR_SYMBOLS - 1 };
    uint16_t others[NAMED];
    uint32_t count = 0, symbol = wanted->vertex == NO_INDEX ? 0 : NAMED;
    for (uint32_t vertex = group->positions[group->edges[edge].position].vertex;
         vertex != NO_INDEX && count + 1 < NAMED && !group->is_damaged; vertex = group->vertices[vertex].earlier) {
        if (vertex != expected)
            others[++count] = (uint16_t)vertex;
        symbol = vertex == wanted->vertex ? count : symbol;
    }
    if (count)
        symbol = code_symbol(coder, CONTEXT_VERTEX + 2 * (WEIR_MIN(count, 3) - 1) + closes, symbol);
    if (!count || !symbol)
        return add_vertex(coder, group, edge, expected, wanted);
    uint32_t vertex = symbol <= count ? others[symbol] : code_bits(coder, COMPACT_INDEX_BITS, wanted->vertex);
    group->is_damaged |= vertex >= group->vertex_count;
    return group->is_damaged ? expected : vertex;
}

/* `nearby` are the sections of the gate, and of the edges before and after it. */
CODER_INLINE uint32_t code_section(weir_coder *coder, compact_group *group, uint32_t context,
                                   const uint8_t nearby[3], uint32_t section) {
    enum { LAST_LEFT = 3, NAMED };
    const uint32_t known[NAMED] = {nearby[0], nearby[1], nearby[2], group->last_section};
    uint32_t symbol = 0;
    while (WEIR_ENCODING && symbol < NAMED && known[symbol] != section)
        symbol++;
    symbol = code_symbol(coder, context, symbol);
    if (!symbol)
        return nearby[0];
    group->last_section = nearby[0];
    if (symbol < NAMED)
        return known[symbol];
    return code_bits(coder, weir_bit_length(group->section_count - 1), section) % group->section_count;
}

/* Triangles */

CODER_INLINE void start_walk(weir_coder *coder, compact_group *group, const uint32_t base[3]) {
    group->has_seams = code_bits(coder, 1, group->has_seams);
    group->mode = code_bits(coder, 2, group->mode);
    if (group->mode == POSITIONS_ON_PLANES)
        code_plane_lists(coder, group);
    code_grids(coder, base, 3, &group->grids);
    group->triangle_count = group->position_count = group->vertex_count = 0;
    group->busy_queues = group->last_sharing = group->last_section = 0;
    group->is_damaged = false;
    for (uint32_t head = QUEUE_HEADS; head < QUEUE_HEADS + FRONT_QUEUES; head++)
        group->edges[head].earlier = group->edges[head].later = (uint16_t)head;
}

CODER_INLINE void start_edge(compact_group *group, uint32_t edge, uint32_t position, uint32_t vertex,
                             uint32_t section) {
    group->edges[edge] = (compact_edge){.position = (uint16_t)position,
                                        .vertex = (uint16_t)vertex,
                                        .earlier = (uint16_t)edge,
                                        .later = (uint16_t)edge,
                                        .twin = NO_INDEX,
                                        .state = EDGE_OPEN,
                                        .section = (uint8_t)section};
}

CODER_INLINE void add_angles(compact_group *group) {
    uint32_t triangle = group->triangle_count++;
    float4 angles = measure_face(group, triangle).angles;
    for (uint32_t corner = 0; corner < 3; corner++)
        group->positions[group->edges[4 * triangle + corner].position].angles += angles[corner];
}

CODER_INLINE uint32_t code_named_position(weir_coder *coder, compact_group *group, uint32_t position) {
    group->is_damaged |= !group->position_count;
    uint32_t count = WEIR_MAX(group->position_count, 1);
    return code_bits(coder, weir_bit_length(count - 1), position) % count;
}

/* The first triangle of a piece. */
CODER_INLINE void code_seed(weir_coder *coder, compact_group *group, const triangle_choice *wanted) {
    enum { SEED_NEW, SEED_LATEST, SEED_OTHER };
    uint32_t first = 4 * group->triangle_count, kind = SEED_NEW;
    uint32_t section =
        code_bits(coder, weir_bit_length(group->section_count - 1), wanted->section) % group->section_count;
    for (uint32_t corner = 0, edge = first; corner < 3; corner++, edge++) {
        const corner_choice *choice = &wanted->corners[corner];
        uint32_t wanted_kind = SEED_NEW;
        if (WEIR_ENCODING && choice->position != NO_INDEX)
            wanted_kind = choice->vertex == group->positions[choice->position].vertex ? SEED_LATEST : SEED_OTHER;
        kind = code_symbol(coder, CONTEXT_SEED + (corner ? 1 + (kind != SEED_NEW) : 0), wanted_kind);
        uint32_t position = kind == SEED_NEW ? code_lone_position(coder, group, corner, &choice->point)
                                             : code_named_position(coder, group, choice->position);
        if (group->is_damaged)
            return;
        uint32_t vertex = group->positions[position].vertex;
        start_edge(group, edge, position, vertex, section);
        if (kind == SEED_NEW)
            vertex = add_vertex(coder, group, edge, NO_INDEX, choice);
        else if (kind != SEED_LATEST)
            vertex = code_other_vertex(coder, group, edge, vertex, false, choice);
        group->edges[edge].vertex = (uint16_t)vertex;
    }
    add_angles(group);
    for (uint32_t edge = first; edge < first + 3; edge++) {
        link_edges(group->edges, edge, corner_after(edge));
        enqueue(group, edge);
    }
}

CODER_INLINE uint32_t opening_of(const compact_position *position, const compact_edge *beside) {
    static const uint8_t OPENINGS[FRONT_QUEUES] = {3, 3, 3, 3, 3, 3, 2, 2, 2, 1, 1, 0, 0, 0, 0, 0};
    return beside->state == EDGE_BORDER ? 3 : OPENINGS[enclosure(position)];
}

CODER_INLINE gate_view view_gate(const compact_group *group, uint32_t gate) {
    const compact_edge *edges = group->edges, *before = &edges[edges[gate].previous],
                       *after = &edges[edges[gate].next];
    const compact_position *positions = group->positions;
    const compact_position *a = &positions[edges[gate].position],
                           *b = &positions[edges[corner_after(gate)].position];
    return (gate_view){.a = a,
                       .b = b,
                       .edge = b->point - a->point,
                       .behind = positions[edges[corner_before(gate)].position].point - a->point,
                       .before = positions[before->position].point - a->point,
                       .after = positions[edges[after->next].position].point - a->point,
                       .openings = {opening_of(a, before), opening_of(b, after)}};
}

/* Replaces the vertices of the triangle at `first` that differ from its neighbours'. */
CODER_INLINE void code_seams(weir_coder *coder, compact_group *group, uint32_t first, uint32_t context,
                             uint32_t step, const triangle_choice *wanted) {
    compact_edge *edges = group->edges + first;
    uint32_t seams = 0;
    for (uint32_t corner = 0; WEIR_ENCODING && corner < (step == STEP_NEW ? 2 : 3); corner++)
        seams |= (uint32_t)(wanted->corners[corner].vertex != edges[corner].vertex) << corner;
    seams = code_symbol(coder, context, seams) & (step == STEP_NEW ? 3 : 7);
    for (; seams; seams &= seams - 1) {
        uint32_t corner = (uint32_t)__builtin_ctz(seams);
        bool closes = corner == 2 || step == (corner ? STEP_LEFT : STEP_RIGHT);
        edges[corner].vertex = (uint16_t)code_other_vertex(coder, group, first + corner, edges[corner].vertex,
                                                           closes, &wanted->corners[corner]);
    }
}

/* Codes the section and the vertices of the triangle beyond a gate. `reached` leaves its third position, unless
 * that is new. */
CODER_INLINE void code_corners(weir_coder *coder, compact_group *group, uint32_t gate, uint32_t step,
                               uint32_t third, uint32_t reached, const triangle_choice *wanted) {
    compact_edge *edges = group->edges;
    uint32_t first = 4 * group->triangle_count, end = corner_after(gate), section = 0;
    uint32_t before = edges[gate].previous, after = edges[gate].next;
    const compact_position *a = &group->positions[edges[gate].position],
                           *b = &group->positions[edges[end].position];
    uint32_t kind = step == STEP_NEW ? 0 : 1 + (step != STEP_LEFT);
    if (group->section_count > 1) {
        const uint8_t nearby[3] = {edges[gate].section, edges[before].section, edges[after].section};
        uint32_t context = 2 * (9 * kind + 3u * a->cuts + b->cuts) + (nearby[0] != nearby[kind == 2 ? 2 : 1]);
        section = code_section(coder, group, CONTEXT_SECTION + context, nearby, wanted->section);
    }
    start_edge(group, first, edges[end].position, edges[end].vertex, section);
    start_edge(group, first + 1, edges[gate].position, edges[gate].vertex, section);
    start_edge(group, first + 2, third, edges[step == STEP_RIGHT ? corner_after(after) : reached].vertex, section);
    if (group->has_seams) {
        bool parted = kind == 2 ? edges[after].vertex != edges[end].vertex
                                : edges[corner_after(before)].vertex != edges[gate].vertex;
        code_seams(coder, group, first, CONTEXT_SEAM + 2 * (9 * kind + 3u * a->seams + b->seams) + parted, step,
                   wanted);
    }
    if (step == STEP_NEW)
        edges[first + 2].vertex = (uint16_t)add_vertex(coder, group, first + 2, NO_INDEX, &wanted->corners[2]);
}

/* Puts the newest triangle's other two edges on the front, in the gate's place. If they reach the front again, its
 * loop splits there, or two loops merge. */
CODER_INLINE void advance_front(compact_group *group, uint32_t gate, uint32_t first, uint32_t reached) {
    compact_edge *edges = group->edges;
    uint32_t out = first + 1, back = first + 2, after = edges[gate].next;
    link_edges(edges, edges[gate].previous, out);
    link_edges(edges, out, back);
    link_edges(edges, back, after);
    make_twins(group, gate, first);
    if (edges[reached].state != EDGE_INSIDE) {
        uint32_t arriving = edges[reached].previous;
        link_edges(edges, out, reached);
        link_edges(edges, arriving, back);
        zip(group, out, reached);
        zip(group, arriving, back);
        enqueue(group, reached);
    }
    enqueue(group, after);
    enqueue(group, back);
    enqueue(group, out);
}

CODER_INLINE void code_step(weir_coder *coder, compact_group *group, uint32_t gate, const triangle_choice *wanted) {
    static const uint8_t ENCLOSURES[FRONT_QUEUES] = {0, 0, 0, 0, 1, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
    compact_edge *edges = group->edges;
    compact_position *a = &group->positions[edges[gate].position];
    compact_position *b = &group->positions[edges[corner_after(gate)].position];
    uint32_t borders =
        (edges[edges[gate].previous].state == EDGE_BORDER) + 2u * (edges[edges[gate].next].state == EDGE_BORDER);
    uint32_t context = 12 * (4 * borders + enclosure(b) / 4) + ENCLOSURES[enclosure(a)];
    uint32_t step = code_symbol(coder, CONTEXT_STEP + context, wanted->step), third, reached = gate;
    if (step == STEP_NEW) {
        gate_view view = view_gate(group, gate);
        third = code_position(coder, group, &view, &wanted->corners[2].point);
    } else if (step >= STEP_NEAR) {
        reached = near_edge(edges, gate, step);
        third = edges[reached].position;
    } else if (step == STEP_BORDER) {
        leave_queue(edges, gate);
        edges[gate].state = EDGE_BORDER;
        a->is_on_border = b->is_on_border = true;
        return;
    } else {
        third = code_named_position(coder, group, wanted->corners[2].position);
        reached = group->positions[third].edge;
    }
    uint32_t first = 4 * group->triangle_count;
    code_corners(coder, group, gate, step, third, reached, wanted);
    add_angles(group);
    advance_front(group, gate, first, reached);
}

/* Edges that are still open when the last triangle has come are borders. */
CODER_INLINE void end_walk(compact_group *group) {
    for (uint32_t gate; (gate = next_gate(group)) != NO_INDEX;) {
        leave_queue(group->edges, gate);
        group->positions[group->edges[gate].position].is_on_border = true;
        group->positions[group->edges[corner_after(gate)].position].is_on_border = true;
    }
}

/* Whether other groups, or other levels, may draw triangles at a vertex's position. */
CODER_INLINE bool is_pinned(const compact_group *group, const compact_vertex *vertex) {
    const compact_position *position = &group->positions[vertex->position];
    return position->is_on_border || position->cuts;
}

#endif
