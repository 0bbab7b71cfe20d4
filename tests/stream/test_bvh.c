/* The dynamic BVH, against brute force. */
#include "geometry/bvh.h"
#include "support/files.h"

enum { ITEMS = 3000 };

typedef struct world {
    weir_heap heap;
    weir_bvh tree;
    vec3 origin;
    double unit; /* the size of a typical item; the world is 200 of these across */
    uint64_t seed;
    struct item {
        weir_bvh_leaf leaf;
        uint32_t bucket;
        bool exists;
        double scale; /* that the last walk visited it with, or 0 */
    } items[ITEMS];
    uint32_t order[ITEMS], visits;
} world;

static weir_bvh_leaf describe(void *user, uint32_t item) {
    return ((world *)user)->items[item].leaf;
}

static void placed(void *user, uint32_t item, uint32_t bucket) {
    ((world *)user)->items[item].bucket = bucket;
}

static world *create_world(vec3 origin, double unit) {
    world *w = keep(1, sizeof *w);
    w->tree = (weir_bvh){.heap = &w->heap, .describe = describe, .placed = placed, .user = w};
    weir_bvh_start(&w->tree);
    w->origin = origin;
    w->unit = unit;
    w->seed = 1;
    return w;
}

static void destroy_world(world *w) {
    for (uint32_t i = 0; i < ITEMS; i++)
        if (w->items[i].exists)
            weir_bvh_remove(&w->tree, i, w->items[i].bucket);
    assert_true(!w->tree.nodes.count && w->tree.root == WEIR_NONE);
    weir_free(&w->heap, w->tree.nodes.data);
}

static double between(world *w, double low, double high) {
    return low + (high - low) * random_below(&w->seed, 1 << 30) / (1 << 30);
}

static vec3 random_point(world *w) {
    return vec3_add_scaled(w->origin, (vec3){between(w, -100, 100), between(w, -100, 100), between(w, -5, 5)},
                           w->unit);
}

static weir_bvh_leaf box_at(vec3 centre, vec3 half_size) {
    weir_transform at = transform_scale_and_move(1, centre);
    return weir_bvh_leaf_of((box3){vec3_scale(half_size, -1), half_size}, &at);
}

/* Mostly small, some towers, and some on one spot. */
static weir_bvh_leaf random_leaf(world *w) {
    vec3 half_size = {between(w, 0.05, 0.5), between(w, 0.05, 0.5), between(w, 0, 0.5)};
    uint32_t kind = random_below(&w->seed, 20);
    if (kind == 0)
        return box_at(w->origin, (vec3){w->unit, w->unit, w->unit});
    weir_bvh_leaf leaf = box_at(random_point(w), vec3_scale(half_size, w->unit * (kind == 1 ? 30 : 1)));
    leaf.layers = random_below(&w->seed, 4) ? 1 : random_below(&w->seed, 4);
    leaf.no_shadow = random_below(&w->seed, 8) == 0;
    return leaf;
}

static void put(world *w, uint32_t number, weir_bvh_leaf leaf) {
    struct item *item = &w->items[number];
    item->leaf = leaf;
    assert_true(weir_bvh_reserve(&w->tree, 0));
    if (item->exists)
        weir_bvh_update(&w->tree, number, item->bucket);
    else
        weir_bvh_insert(&w->tree, number);
    item->exists = true;
}

static void change_one(world *w) {
    uint32_t number = random_below(&w->seed, ITEMS), action = random_below(&w->seed, 4);
    struct item *item = &w->items[number];
    weir_bvh_leaf leaf = item->leaf;
    if (item->exists && action == 0) {
        weir_bvh_remove(&w->tree, number, item->bucket);
        item->exists = false;
        return;
    }
    if (!item->exists || action == 1)
        leaf = random_leaf(w);
    else if (action == 2)
        leaf.centre.x += between(w, -3, 3) * w->unit;
    else
        leaf.shown = random_below(&w->seed, 3) != 0;
    put(w, number, leaf);
}

static bool visit(void *user, uint32_t number, double scale) {
    world *w = user;
    assert_true(w->items[number].exists && w->items[number].leaf.shown && w->items[number].scale == 0);
    w->items[number].scale = scale;
    w->order[w->visits++] = number;
    return true;
}

static void walk(world *w, weir_bvh_visitor visitor) {
    w->visits = 0;
    for (uint32_t i = 0; i < ITEMS; i++)
        w->items[i].scale = 0;
    visitor.visit = visit;
    visitor.user = w;
    weir_transform to_view = transform_scale_and_move(1, vec3_scale(visitor.camera->eye, -1));
    assert_true(weir_bvh_walk(&w->tree, w->tree.root, &to_view, &visitor));
}

static weir_camera random_camera(world *w, uint32_t pixels) {
    weir_view view = {.width = pixels,
                      .height = pixels,
                      .fov_y = (float)between(w, 0.3, 2),
                      .ortho_height = random_below(&w->seed, 3) ? 0 : 60 * w->unit,
                      .near_distance = w->unit / 10,
                      .layers = random_below(&w->seed, 4),
                      .shadow = random_below(&w->seed, 2)};
    vec3_store(random_point(w), view.eye);
    vec3_store(random_point(w), view.target);
    weir_camera camera;
    assert_int_equal(weir_camera_prepare(&view, &camera, NULL), WEIR_OK);
    return camera;
}

static bool is_in_layers(const weir_view *view, const weir_bvh_leaf *leaf) {
    return (leaf->layers & (view->layers ? view->layers : 1)) != 0 && !(view->shadow && leaf->no_shadow);
}

/* What the eight corners of a box come to. */
typedef struct projection {
    bool in_view;  /* they are not all outside one plane */
    double pixels; /* across, up or down, whichever is more */
} projection;

static projection project(const weir_camera *camera, const weir_bvh_leaf *leaf, double margin) {
    unsigned inside = 0;
    box3 on_screen = BOX3_EMPTY;
    for (int corner = 0; corner < 8; corner++) {
        vec3 half = vec3_add(leaf->half_size, (vec3){margin, margin, margin});
        vec3 at = vec3_add(
            vec3_sub(leaf->centre, camera->eye),
            (vec3){corner & 1 ? half.x : -half.x, corner & 2 ? half.y : -half.y, corner & 4 ? half.z : -half.z});
        double x = vec3_dot(at, camera->right), y = vec3_dot(at, camera->up), depth = vec3_dot(at, camera->forward);
        double reach = camera->half[0] + camera->slope[0] * depth;
        inside |= (unsigned)((x <= reach) | (x >= -reach) << 1 | (y <= reach) << 2 | (y >= -reach) << 3 |
                             (depth >= camera->view.near_distance) << 4 | (depth <= camera->far_depth) << 5);
        on_screen = box3_add(on_screen, vec3_scale((vec3){x, y, 0}, camera->view.width / (2 * fmax(reach, 1e-30))));
    }
    return (projection){inside == 63, vec3_largest(box3_size(on_screen))};
}

static void check_exact_walk(world *w) {
    weir_camera camera = random_camera(w, 100);
    walk(w, (weir_bvh_visitor){.camera = &camera, .in_view_layers = true});
    for (const struct item *item = w->items; item < w->items + ITEMS; item++) {
        if (!item->exists || !item->leaf.shown || !is_in_layers(&camera.view, &item->leaf))
            assert_true(item->scale == 0);
        else if (item->scale == 0)
            assert_false(project(&camera, &item->leaf, 0).in_view);
        else
            assert_true(item->scale == 1 && project(&camera, &item->leaf, w->unit / 8).in_view);
    }
}

/* Returns how many in view were left to a proxy. */
static uint32_t check_walk_with_proxies(world *w) {
    enum { PROXY_PIXELS = 2 };
    weir_camera camera = random_camera(w, 8);
    walk(w, (weir_bvh_visitor){.camera = &camera, .proxy_pixels = PROXY_PIXELS, .in_view_layers = true});
    uint32_t replaced = 0;
    for (const struct item *item = w->items; item < w->items + ITEMS; item++) {
        if (!item->exists || !item->leaf.shown || !is_in_layers(&camera.view, &item->leaf)) {
            assert_true(item->scale == 0);
            continue;
        }
        projection seen = project(&camera, &item->leaf, 0);
        if (seen.in_view && item->scale != 1) {
            assert_true(seen.pixels * fmax(item->scale, 1) <= PROXY_PIXELS * 1.01);
            replaced++;
        }
    }
    return replaced;
}

TEST(walks_match_brute_force_as_items_come_move_hide_and_go) {
    /* Metres round zero, and millimetres at map coordinates. */
    world *worlds[] = {create_world((vec3){0, 0, 0}, 1), create_world((vec3){1e7, -7e6, 3e3}, 1e-3)};
    for (size_t i = 0; i < WEIR_COUNT(worlds); i++) {
        uint32_t replaced = 0;
        for (int round = 0; round < 100; round++) {
            for (int change = 0; change < round * 10; change++)
                change_one(worlds[i]);
            check_exact_walk(worlds[i]);
            replaced += check_walk_with_proxies(worlds[i]);
        }
        assert_true(replaced > 1000);
        destroy_world(worlds[i]);
    }
}

TEST(with_no_room_to_reinsert_moved_items_are_still_found_and_layers_kept_apart) {
    world *w = create_world((vec3){0, 0, 0}, 1);
    for (uint32_t i = 0; i < ITEMS; i++)
        put(w, i, box_at(random_point(w), (vec3){1, 1, 1}));
    w->tree.nodes.capacity = w->tree.nodes.count;
    for (uint32_t i = 0; i < ITEMS; i += 2) {
        w->items[i].leaf.centre = random_point(w);
        w->items[i].leaf.layers = 2;
        weir_bvh_update(&w->tree, i, w->items[i].bucket);
    }
    weir_camera camera;
    weir_view from_afar = {.eye = {0, 0, 1e6}, .width = 100, .height = 100};
    assert_int_equal(weir_camera_prepare(&from_afar, &camera, NULL), WEIR_OK);
    walk(w, (weir_bvh_visitor){.camera = &camera, .proxy_pixels = 2, .in_view_layers = true});
    double covered = 0;
    for (uint32_t i = 0; i < ITEMS; i += 2) {
        assert_true(w->items[i].scale <= 1);
        covered += pow(w->items[i + 1].scale, 2);
    }
    assert_true(fabs(covered / ITEMS - 0.5) < 0.01);
    for (uint32_t i = 0; i < ITEMS; i++)
        put(w, i, w->items[i].leaf);
    destroy_world(w);
}

TEST(a_few_items_that_move_from_zero_to_map_coordinates_get_tight_boxes) {
    world *w = create_world((vec3){1e7, 1e7, 0}, 1e-3);
    for (uint32_t count = 1; count < 40; count++) {
        for (uint32_t i = 0; i < count; i++)
            put(w, i, box_at((vec3){0, 0, 0}, (vec3){1e-3, 1e-3, 1e-3}));
        for (uint32_t i = 0; i < count; i++)
            put(w, i, box_at(random_point(w), (vec3){1e-3, 1e-3, 1e-3}));
        assert_true(vec3_largest(box3_size(weir_bvh_bounds(&w->tree))) < 203 * w->unit);
        check_exact_walk(w);
    }
    destroy_world(w);
}

static double nearest_distance(const weir_camera *camera, const weir_bvh_leaf *leaf) {
    vec3 to = vec3_sub(leaf->centre, camera->eye), half = leaf->half_size, ahead = camera->forward;
    if (camera->view.ortho_height > 0)
        return vec3_dot(to, ahead) - vec3_dot(half, (vec3){fabs(ahead.x), fabs(ahead.y), fabs(ahead.z)});
    return vec3_length(
        (vec3){fmax(fabs(to.x) - half.x, 0), fmax(fabs(to.y) - half.y, 0), fmax(fabs(to.z) - half.z, 0)});
}

enum { VISIBLE_ITEMS = 100 };

/* As if the items that were visited first filled the view. */
static bool hides_the_rest(void *user, float4 centre, float4 half_size) {
    (void)centre, (void)half_size;
    return ((const world *)user)->visits >= VISIBLE_ITEMS;
}

static bool hides_nothing(void *user, float4 centre, float4 half_size) {
    (void)user, (void)centre, (void)half_size;
    return false;
}

TEST(with_occlusion_leaves_come_from_near_to_far_and_a_full_queue_loses_none) {
    world *w = create_world((vec3){1e7, 0, 0}, 1);
    for (uint32_t i = 0; i < ITEMS; i++)
        put(w, i, random_leaf(w));
    weir_bvh_queue *queue = keep(1, sizeof *queue);
    for (int round = 0; round < 20; round++) {
        weir_camera camera = random_camera(w, 100);
        walk(w, (weir_bvh_visitor){.camera = &camera});
        uint32_t in_view = w->visits;
        /* As within a visit of a walk that has all but filled the queue. */
        queue->count = queue->prepared = WEIR_BVH_QUEUE - 5;
        walk(w, (weir_bvh_visitor){.camera = &camera, .hides = hides_nothing, .queue = queue});
        assert_int_equal(w->visits, in_view);
        queue->count = queue->prepared = 0;
        walk(w, (weir_bvh_visitor){.camera = &camera, .hides = hides_nothing, .queue = queue});
        assert_int_equal(w->visits, in_view);
        for (uint32_t i = 1; i < in_view; i++)
            assert_true(nearest_distance(&camera, &w->items[w->order[i - 1]].leaf) <=
                        nearest_distance(&camera, &w->items[w->order[i]].leaf) + 0.1);
        walk(w, (weir_bvh_visitor){.camera = &camera, .hides = hides_the_rest, .queue = queue});
        assert_int_equal(w->visits, WEIR_MIN(in_view, VISIBLE_ITEMS));
    }
    destroy_world(w);
}

/* The surface area heuristic, for a flat world: how many nodes a vertical ray enters, summed over the ground. */
static double cost_of(const weir_bvh *tree) {
    double cost = 0;
    for (uint32_t i = 0; i < tree->nodes.count; i++) {
        weir_bvh_entry box = weir_bvh_enclose(tree, i);
        cost += pow(tree->nodes.data[i].step, 2) * (box.high[0] - box.low[0]) * (box.high[1] - box.low[1]);
    }
    return cost;
}

static weir_bvh_leaf on_grid(uint32_t number) {
    uint32_t row = number / 55;
    return box_at((vec3){3.0 * (number % 55), 3.0 * row, 0}, (vec3){1, 1, 1});
}

TEST(the_tree_is_as_good_in_any_order_and_after_any_history) {
    world *in_rows = create_world((vec3){0, 0, 0}, 1), *scattered = create_world((vec3){0, 0, 0}, 1);
    world *worn = create_world((vec3){50, 50, 0}, 3);
    for (int change = 0; change < 50000; change++)
        change_one(worn);
    for (uint32_t i = 0; i < ITEMS; i++) {
        put(in_rows, i, on_grid(i));
        put(scattered, i * 1237 % ITEMS, on_grid(i * 1237 % ITEMS));
        put(worn, i * 1237 % ITEMS, on_grid(i * 1237 % ITEMS));
    }
    /* Four levels of eight would hold them, so no tree costs much under four times the ground. */
    double cost = cost_of(&in_rows->tree);
    assert_true(cost < 5 * 165 * 165);
    world *worlds[] = {in_rows, scattered, worn};
    for (size_t i = 0; i < WEIR_COUNT(worlds); i++) {
        assert_true(fabs(cost_of(&worlds[i]->tree) / cost - 1) < 0.05);
        assert_true(worlds[i]->tree.nodes.count < ITEMS / 3.5);
        destroy_world(worlds[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(walks_match_brute_force_as_items_come_move_hide_and_go),
        cmocka_unit_test(with_no_room_to_reinsert_moved_items_are_still_found_and_layers_kept_apart),
        cmocka_unit_test(a_few_items_that_move_from_zero_to_map_coordinates_get_tight_boxes),
        cmocka_unit_test(with_occlusion_leaves_come_from_near_to_far_and_a_full_queue_loses_none),
        cmocka_unit_test(the_tree_is_as_good_in_any_order_and_after_any_history),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
