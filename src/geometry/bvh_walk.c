/* Visits the leaves of a BVH that a camera sees: depth first, or with occlusion culling best first, so that what is
 * near has been drawn by the time that anything behind it is tested. */
#include "geometry/bvh.h"

typedef struct walk {
    const weir_bvh *tree;
    const weir_bvh_visitor *visitor;
    const weir_transform *to_view;
    float4 axes[3], reaches[3]; /* the columns of `to_view`, and their absolute values */
    float4 forward;
    float stretch;
    uint32_t first_rank; /* where this walk's heap starts in the queue */
} walk;

/* The queue */

static void push(const walk *here, const weir_bvh_candidate *candidate) {
    float4 centre = candidate->centre, half_size = candidate->half_size;
    float distance;
    if (here->visitor->camera->view.ortho_height > 0) {
        distance = float4_sum(centre * here->forward - half_size * float4_abs(here->forward));
    } else {
        float4 gap = float4_max(float4_abs(centre) - half_size, float4_splat(0));
        distance = float4_dot(gap, gap);
    }
    weir_bvh_queue *queue = here->visitor->queue;
    if (queue->count == queue->prepared) {
        queue->ranks[queue->count].candidate = queue->count;
        queue->prepared++;
    }
    struct weir_bvh_rank *heap = queue->ranks + here->first_rank;
    uint32_t at = queue->count++ - here->first_rank, slot = heap[at].candidate;
    queue->candidates[slot] = *candidate;
    for (; at && heap[(at - 1) / 2].distance > distance; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = (struct weir_bvh_rank){distance, slot};
}

static weir_bvh_candidate pop(const walk *here) {
    weir_bvh_queue *queue = here->visitor->queue;
    struct weir_bvh_rank *heap = queue->ranks + here->first_rank;
    uint32_t count = --queue->count - here->first_rank, at = 0;
    struct weir_bvh_rank nearest = heap[0], last = heap[count];
    for (uint32_t child; (child = 2 * at + 1) < count; at = child) {
        child += heap[child + 1].distance < heap[child].distance; /* which is `last` at the farthest */
        if (!(heap[child].distance < last.distance))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    heap[count] = nearest;
    return queue->candidates[nearest.candidate];
}

/* Proxies */

/* Whether a sphere is certainly no wider than `proxy_pixels`. Perspective stretches what is off the line of sight,
 * by its distance over its depth. */
static bool is_narrow(const walk *here, float4 centre, float radius) {
    const weir_camera *camera = here->visitor->camera;
    double width = 2 * radius * camera->focal, most = here->visitor->proxy_pixels;
    if (camera->view.ortho_height > 0)
        return width < most;
    double depth = float4_dot(centre, here->forward) - radius;
    return width < most * depth && width * (float4_length(centre) + radius) < most * depth * depth;
}

/* The leaf that stands for a subtree is found by always taking the child with the most area. */
static bool visit_proxy(const walk *here, const weir_bvh_candidate *subtree) {
    const weir_bvh_node *node;
    const weir_bvh_entry *largest;
    uint32_t link = subtree->link;
    do {
        node = &here->tree->nodes.data[link];
        largest = node->entries;
        for (const weir_bvh_entry *entry = largest + 1; entry < node->entries + node->count; entry++)
            largest = entry->area > largest->area ? entry : largest;
        link = largest->link;
    } while (node->height);
    float scale = sqrtf(WEIR_MIN(subtree->area, subtree->radius * subtree->radius) / largest->area);
    return here->visitor->visit(here->visitor->user, link, WEIR_MAX(scale, 1));
}

/* The walk */

/* `origin` and `step` are those of the entry's node. The box is widened by more than the rounding here. */
static inline weir_bvh_candidate candidate_of(const walk *here, float4 origin, float step,
                                              const weir_bvh_entry *entry) {
    float4 low = weir_bvh_corner(entry->low), high = weir_bvh_corner(entry->high);
    float4 centre = (low + high) * (step / 2), half_size = (high - low) * (step / 2);
    float4 reach = half_size + (float4_abs(centre) + half_size) * 5e-7f;
    return (weir_bvh_candidate){.centre = origin + here->axes[0] * centre[0] + here->axes[1] * centre[1] +
                                          here->axes[2] * centre[2],
                                .half_size = float4_abs(origin) * 5e-7f + here->reaches[0] * reach[0] +
                                             here->reaches[1] * reach[1] + here->reaches[2] * reach[2],
                                .radius = float4_length(half_size),
                                .area = entry->area,
                                .link = entry->link};
}

static float4 origin_in_view(const walk *here, const weir_bvh_node *node) {
    return float4_of(transform_point(here->to_view, weir_bvh_origin(node)));
}

static bool is_hidden(const walk *here, float4 centre, float4 half_size) {
    return here->visitor->hides && here->visitor->hides(here->visitor->user, centre, half_size);
}

/* Visits a leaf or a proxy, or else opens a node. Children that the queue has no room for are entered at once.
 * NOLINTNEXTLINE(misc-no-recursion): no deeper than the tree */
static bool enter(const walk *here, const weir_bvh_candidate *candidate) {
    const weir_bvh_visitor *visitor = here->visitor;
    if (candidate->is_leaf)
        return is_hidden(here, candidate->centre, candidate->half_size) ||
               visitor->visit(visitor->user, candidate->link, 1);
    /* A node with leaves of different layers is never a proxy, lest one that is left out shows. */
    const weir_bvh_node *node = &here->tree->nodes.data[candidate->link];
    if (node->span < WEIR_BVH_MIXED_SPAN) {
        if (visitor->in_view_layers &&
            !weir_view_shows(&visitor->camera->view, node->key.layers, node->key.no_shadow))
            return true;
        float radius = candidate->radius * here->stretch;
        /* The enlarged leaf may reach that far out of the box. */
        if (is_narrow(here, candidate->centre, radius))
            return is_hidden(here, candidate->centre, candidate->half_size + (float4){radius, radius, radius}) ||
                   visit_proxy(here, candidate);
    }
    if (is_hidden(here, candidate->centre, candidate->half_size))
        return true;
    float4 origin = origin_in_view(here, node);
    weir_bvh_candidate children[WEIR_BVH_WAYS], *end = children;
    for (const weir_bvh_entry *entry = node->entries; entry < node->entries + node->count; entry++) {
        if (entry->area == 0)
            continue;
        *end = candidate_of(here, origin, node->step, entry);
        if (!weir_camera_sees_box(visitor->camera, end->centre, end->half_size))
            continue;
        end++->is_leaf = !node->height;
        if (node->height)
            weir_prefetch(&here->tree->nodes.data[entry->link], sizeof *node);
        else if (here->tree->prefetch)
            here->tree->prefetch(here->tree->user, entry->link);
    }
    for (const weir_bvh_candidate *child = children; child < end; child++) {
        if (visitor->queue && visitor->queue->count < WEIR_BVH_QUEUE)
            push(here, child);
        else if (!enter(here, child))
            return false;
    }
    return true;
}

bool weir_bvh_walk(const weir_bvh *tree, uint32_t root, const weir_transform *to_view,
                   const weir_bvh_visitor *visitor) {
    if (root == WEIR_NONE)
        return true;
    weir_bvh_entry all = weir_bvh_enclose(tree, root);
    if (all.area == 0)
        return true;
    walk here = {.tree = tree,
                 .visitor = visitor,
                 .to_view = to_view,
                 .forward = float4_of(visitor->camera->forward),
                 .stretch = (float)transform_stretch(to_view),
                 .first_rank = visitor->queue ? visitor->queue->count : 0};
    for (int axis = 0; axis < 3; axis++) {
        here.axes[axis] = float4_of(transform_column(to_view, axis));
        here.reaches[axis] = float4_abs(here.axes[axis]);
    }
    const weir_bvh_node *top = &tree->nodes.data[root];
    weir_bvh_candidate next = candidate_of(&here, origin_in_view(&here, top), top->step, &all);
    if (!weir_camera_sees_box(visitor->camera, next.centre, next.half_size))
        return true;
    while (enter(&here, &next)) {
        if (!visitor->queue || visitor->queue->count == here.first_rank)
            return true;
        next = pop(&here);
    }
    return false;
}
