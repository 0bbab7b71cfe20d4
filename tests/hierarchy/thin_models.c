/* Builds the thin models as triangle soups, which the baker welds. */
#include "hierarchy/thin_models.h"

#include "geometry/page.h"
#include "support/files.h"

static const uint32_t GREEN = 0xff207830, PINK = 0xffc090f0, GREY = 0xff909090, RED = 0xff2020c0,
                      WHITE = 0xfff0f0f0;

static weir_source_mesh room_for(size_t triangles) {
    return (weir_source_mesh){.positions = keep(3 * triangles, sizeof(vec3)),
                              .attributes = keep(3 * triangles, sizeof(weir_attributes)),
                              .indices = keep(3 * triangles, sizeof(uint32_t))};
}

static void add_triangle(weir_source_mesh *mesh, uint32_t color, vec3 a, vec3 b, vec3 c) {
    const vec3 corners[] = {a, b, c};
    for (int i = 0; i < 3; i++, mesh->vertex_count++) {
        mesh->positions[mesh->vertex_count] = corners[i];
        mesh->attributes[mesh->vertex_count] = WEIR_NO_ATTRIBUTES;
        mesh->attributes[mesh->vertex_count].color = color;
        mesh->indices[mesh->vertex_count] = (uint32_t)mesh->vertex_count;
    }
    mesh->triangle_count++;
}

static void add_quad(weir_source_mesh *mesh, uint32_t color, vec3 a, vec3 b, vec3 c, vec3 d) {
    add_triangle(mesh, color, a, b, c);
    add_triangle(mesh, color, a, c, d);
}

/* From -1 to 1. */
static double random_signed(uint64_t *seed) {
    return random_below(seed, 1u << 30) / (double)(1u << 29) - 1;
}

static vec3 random_in_ball(uint64_t *seed) {
    for (;;) {
        vec3 point;
        point.x = random_signed(seed);
        point.y = random_signed(seed);
        point.z = random_signed(seed);
        if (vec3_length(point) < 1 && vec3_length(point) > 0.1)
            return point;
    }
}

static vec3 random_across(uint64_t *seed, vec3 direction) {
    return vec3_unit(vec3_cross(direction, random_in_ball(seed)));
}

weir_source_mesh thin_leaves(uint32_t count) {
    weir_source_mesh mesh = room_for((size_t)4 * count);
    uint64_t seed = 1;
    for (uint32_t i = 0; i < count; i++) {
        bool blossom = i % 5 == 0;
        double size = (blossom ? 1.6 : 2.6) / sqrt(count);
        vec3 stem = random_in_ball(&seed), along = vec3_unit(random_in_ball(&seed));
        vec3 across = random_across(&seed, along), tip = vec3_add_scaled(stem, along, size);
        vec3 fold = vec3_add_scaled(stem, vec3_cross(along, across), 0.08 * size);
        vec3 edge[2][2];
        for (int side = 0; side < 2; side++)
            for (int k = 0; k < 2; k++)
                edge[side][k] = vec3_add_scaled(vec3_add_scaled(fold, along, size * (k ? 0.65 : 0.25)), across,
                                                size * (side ? 0.3 : -0.3));
        add_quad(&mesh, blossom ? PINK : GREEN, stem, edge[0][0], edge[0][1], tip);
        add_quad(&mesh, blossom ? PINK : GREEN, stem, tip, edge[1][1], edge[1][0]);
    }
    return mesh;
}

weir_source_mesh thin_needles(uint32_t tufts) {
    enum { NEEDLES = 6 };
    weir_source_mesh mesh = room_for((size_t)NEEDLES * tufts);
    uint64_t seed = 2;
    for (uint32_t tuft = 0; tuft < tufts; tuft++) {
        vec3 base = random_in_ball(&seed);
        base = (vec3){base.x * (1 - base.y) * 0.7, base.y, base.z * (1 - base.y) * 0.7};
        for (int i = 0; i < NEEDLES; i++) {
            vec3 along = vec3_unit(random_in_ball(&seed)), end = vec3_add_scaled(base, along, 0.08);
            add_triangle(&mesh, tuft % 7 ? GREEN : RED, base, end,
                         vec3_add_scaled(end, random_across(&seed, along), 12.0 / tufts));
        }
    }
    return mesh;
}

/* A closed prism of `sides` from `start`, whose section has the two given radii. It takes `sides` * (2 * `segments`
 * + 2) triangles. */
static void add_tube(weir_source_mesh *mesh, uint32_t color, vec3 start, vec3 along, const vec3 radii[2], int sides,
                     int segments) {
    for (int side = 0; side < sides; side++) {
        vec3 out[2];
        for (int k = 0; k < 2; k++) {
            double angle = ((side + k) % sides + 0.5) * 2 * M_PI / sides;
            out[k] = vec3_add_scaled(vec3_scale(radii[0], cos(angle)), radii[1], sin(angle));
        }
        vec3 from = start;
        add_triangle(mesh, color, from, vec3_add(from, out[1]), vec3_add(from, out[0]));
        for (int segment = 1; segment <= segments; segment++) {
            vec3 to = vec3_add_scaled(start, along, (double)segment / segments);
            add_quad(mesh, color, vec3_add(from, out[0]), vec3_add(from, out[1]), vec3_add(to, out[1]),
                     vec3_add(to, out[0]));
            from = to;
        }
        add_triangle(mesh, color, from, vec3_add(from, out[0]), vec3_add(from, out[1]));
    }
}

weir_source_mesh thin_pipes(uint32_t count) {
    enum { SIDES = 8, SEGMENTS = 3 };
    static const vec3 axes[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    const uint32_t colors[] = {GREY, RED, GREY, WHITE};
    weir_source_mesh mesh = room_for((size_t)count * SIDES * (2 * SEGMENTS + 2));
    uint64_t seed = 3;
    for (uint32_t i = 0; i < count; i++) {
        double length = 0.7 + 0.4 * random_signed(&seed), radius = (1.5 + random_signed(&seed)) / count;
        vec3 along = vec3_scale(axes[i % 3], length);
        vec3 radii[] = {vec3_scale(axes[(i + 1) % 3], radius), vec3_scale(axes[(i + 2) % 3], radius)};
        add_tube(&mesh, colors[i % 4], vec3_add_scaled(random_in_ball(&seed), along, -0.5), along, radii, SIDES,
                 SEGMENTS);
    }
    return mesh;
}

weir_source_mesh thin_cables(uint32_t count) {
    enum { SIDES = 8, SEGMENTS = 60 };
    /* The corners of a quad's two triangles, as steps round the cable and along it. */
    static const int steps[6][2] = {{0, 0}, {1, 0}, {1, 1}, {0, 0}, {1, 1}, {0, 1}};
    weir_source_mesh mesh = room_for((size_t)count * SIDES * SEGMENTS * 2);
    uint64_t seed = 5;
    for (uint32_t i = 0; i < count; i++) {
        vec3 middle = random_in_ball(&seed);
        for (int quad = 0; quad < SIDES * SEGMENTS; quad++) {
            vec3 corners[6], normals[6];
            for (int k = 0; k < 6; k++) {
                int side = (quad + steps[k][0]) % SIDES, ring = quad / SIDES + steps[k][1];
                double angle = side * 2 * M_PI / SIDES + i, y = 2.0 * ring / SEGMENTS - 1;
                normals[k] = (vec3){sin(angle), 0, cos(angle)};
                vec3 centre = {0.7 * middle.z, y, 0.7 * middle.y + 0.3 * middle.x * y * y};
                corners[k] = vec3_add_scaled(centre, normals[k], 0.15 / count);
            }
            add_triangle(&mesh, WHITE, corners[0], corners[1], corners[2]);
            add_triangle(&mesh, WHITE, corners[3], corners[4], corners[5]);
            for (size_t k = 0; k < 6; k++) {
                mesh.attributes[mesh.vertex_count - 6 + k].normal = weir_normal_pack(normals[k]);
                mesh.attributes[mesh.vertex_count - 6 + k].tangent = weir_normal_pack((vec3){0, 1, 0});
            }
        }
    }
    return mesh;
}

weir_source_mesh thin_picket_fence(uint32_t pickets) {
    enum { BOX_TRIANGLES = 16 };
    weir_source_mesh mesh = room_for((size_t)(pickets + 2) * BOX_TRIANGLES);
    double pitch = 2.0 / pickets;
    for (uint32_t i = 0; i < pickets; i++)
        add_tube(&mesh, WHITE, (vec3){(i + 0.5) * pitch - 1, -0.25, 0}, (vec3){0, 0.5, 0},
                 (vec3[]){{0, 0, 0.06 * pitch}, {0.3 * pitch, 0, 0}}, 4, 1);
    for (int rail = -1; rail <= 1; rail += 2)
        add_tube(&mesh, RED, (vec3){-1, 0.15 * rail, -0.3 * pitch}, (vec3){2, 0, 0},
                 (vec3[]){{0, 0.02, 0}, {0, 0, 0.3 * pitch}}, 4, 1);
    return mesh;
}

/* A chequer of uneven squares, in which the large ones are the holes. */
weir_source_mesh thin_wire_net(uint32_t cells) {
    const double wire_share = 0.12;
    weir_source_mesh mesh = room_for((size_t)8 * (cells + 1) * (cells + 1));
    double *lines = keep(2 * cells + 2, sizeof *lines);
    for (uint32_t i = 0; i < 2 * cells + 2; i++)
        lines[i] = ((i - i % 2) + 2 * wire_share * (i % 2)) / cells - 1;
    for (uint32_t y = 0; y <= 2 * cells; y++)
        for (uint32_t x = 0; x <= 2 * cells; x++)
            if (x % 2 == 0 || y % 2 == 0)
                add_quad(&mesh, GREY, (vec3){lines[x], lines[y], 0}, (vec3){lines[x + 1], lines[y], 0},
                         (vec3){lines[x + 1], lines[y + 1], 0}, (vec3){lines[x], lines[y + 1], 0});
    return mesh;
}

weir_source_mesh thin_grass(uint32_t blades) {
    weir_source_mesh mesh = room_for((size_t)3 * blades);
    uint64_t seed = 4;
    const vec3 up = {0, 1, 0};
    for (uint32_t i = 0; i < blades; i++) {
        vec3 root = {random_signed(&seed), 0, 0};
        root.z = random_signed(&seed);
        vec3 lean = vec3_scale(random_across(&seed, up), 0.04);
        vec3 width = vec3_scale(random_across(&seed, up), 40.0 / blades);
        vec3 middle = vec3_add(vec3_add_scaled(root, up, 0.08), vec3_scale(lean, 0.3));
        vec3 tip = vec3_add(vec3_add_scaled(root, up, 0.15), lean);
        uint32_t color = i % 9 ? GREEN : WHITE;
        add_quad(&mesh, color, root, vec3_add(root, width), vec3_add(middle, width), middle);
        add_triangle(&mesh, color, middle, vec3_add(middle, width), tip);
    }
    return mesh;
}

/* Trees */

static void add_leaf(weir_source_mesh *mesh, const tree_desc *tree, uint64_t *seed, vec3 stem) {
    static const uint32_t shades[] = {0xff207830, 0xff288840, 0xff186828, 0xff309070};
    uint32_t color = shades[random_below(seed, WEIR_COUNT(shades))];
    vec3 along = vec3_unit(vec3_add(vec3_unit(random_in_ball(seed)), (vec3){0, -2 * tree->droop, 0}));
    vec3 across = vec3_scale(random_across(seed, along), tree->leaf_width / 2);
    vec3 tip = vec3_add_scaled(stem, along, tree->leaf_length * (1 + 0.3 * random_signed(seed)));
    vec3 middle = vec3_scale(vec3_add(stem, tip), 0.5);
    if (tree->leaf == NEEDLE_LEAF) {
        add_triangle(mesh, color, vec3_sub(stem, across), vec3_add(stem, across), tip);
    } else if (tree->leaf == QUAD_LEAF) {
        add_quad(mesh, color, vec3_sub(stem, across), vec3_add(stem, across), vec3_add(tip, across),
                 vec3_sub(tip, across));
    } else {
        vec3 keel = vec3_add_scaled(middle, vec3_cross(along, across), 0.4);
        add_quad(mesh, color, keel, stem, vec3_add(middle, across), tip);
        add_quad(mesh, color, keel, tip, vec3_sub(middle, across), stem);
    }
}

enum { BOUGH_SIDES = 5, BOUGH_TRIANGLES = 4 * BOUGH_SIDES, BOUGHS_PER_FORK = 3 };

/* NOLINTNEXTLINE(misc-no-recursion): each call has one fork fewer */
static void add_bough(weir_source_mesh *mesh, const tree_desc *tree, uint64_t *seed, vec3 start, vec3 along,
                      uint32_t forks) {
    const uint32_t brown = 0xff284058;
    double length = vec3_length(along), radius = 0.12 * length * length;
    vec3 direction = vec3_unit(along), across = vec3_scale(random_across(seed, direction), radius);
    add_tube(mesh, brown, start, along, (vec3[]){across, vec3_cross(direction, across)}, BOUGH_SIDES, 1);
    for (uint32_t i = 0; !forks && i < tree->leaves_per_twig; i++) {
        vec3 stem = vec3_add_scaled(start, along, 0.6 + 0.6 * random_signed(seed));
        add_leaf(mesh, tree, seed, vec3_add_scaled(stem, random_in_ball(seed), length / 2));
    }
    for (int i = 0; forks && i < BOUGHS_PER_FORK; i++) {
        vec3 bent = vec3_add_scaled(direction, random_across(seed, direction), 0.9);
        bent.y -= 0.3 * tree->droop;
        add_bough(mesh, tree, seed, vec3_add(start, along), vec3_scale(vec3_unit(bent), 0.75 * length), forks - 1);
    }
}

weir_source_mesh thin_tree(tree_desc tree) {
    size_t twigs = (size_t)pow(BOUGHS_PER_FORK, tree.forks);
    weir_source_mesh mesh = room_for(twigs * (2 * BOUGH_TRIANGLES + 4 * tree.leaves_per_twig));
    add_bough(&mesh, &tree, &tree.seed, (vec3){0, -1, 0}, (vec3){0, 0.6, 0}, tree.forks);
    return mesh;
}

weir_source_mesh thin_boxes(uint32_t count, double size, double height) {
    const uint32_t colors[] = {GREY, RED, GREEN, WHITE};
    weir_source_mesh mesh = room_for((size_t)16 * count);
    uint64_t seed = count;
    for (uint32_t i = 0; i < count; i++) {
        vec3 at = {random_signed(&seed), 0, 0}, along = vec3_unit(random_in_ball(&seed));
        at.y = height / 2 * random_signed(&seed);
        at.z = random_signed(&seed);
        double side = size * (1 + 0.5 * random_signed(&seed));
        vec3 across = vec3_scale(random_across(&seed, along), 0.7 * side);
        add_tube(&mesh, colors[i % 4], at, vec3_scale(along, side), (vec3[]){across, vec3_cross(along, across)}, 4,
                 1);
    }
    return mesh;
}

weir_source_mesh with_face_normals(weir_source_mesh mesh) {
    for (size_t i = 0; i < mesh.vertex_count; i++) {
        const vec3 *corners = mesh.positions + i - i % 3;
        mesh.attributes[i].normal = weir_normal_pack(triangle_normal(corners[0], corners[1], corners[2]));
    }
    return mesh;
}
