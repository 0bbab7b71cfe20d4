/* The state of building one join, and its steps in order:
 *   parts.c           lists the static parts, and chooses the frame, their levels and the lattice
 *   ties.c            finds where their open borders meet
 *   arrange.c         divides them into leaves and lists of ports
 *   flat_materials.c  lists the materials, and adds those that show vertex colours
 *   leaf.c            copies a leaf's parts into a chunk, from which cluster/levels.h builds the hierarchy
 *   recolor.c         replaces materials by vertex colours as their parts become small */
#ifndef WEIR_BAKE_JOIN_BUILDER_H
#define WEIR_BAKE_JOIN_BUILDER_H

#include "bake/cluster/levels.h"
#include "bake/cluster/stored_groups.h"

/* A material gives way to vertex colours at an error of its widest part's width over this. */
enum { RECOLORED_PIXELS = 4 };

/* The most triangles that a join copies for meshes with many instances. */
enum { CROWD_TRIANGLES = 1 << 16 };

typedef enum part_kind {
    LOOSE_PART,   /* it is copied from a group of its root */
    TIED_PART,    /* its border meets another's, so it is copied from its border level */
    THINNED_PART, /* one of a crowd, in which a few are enlarged to stand for the rest */
} part_kind;

typedef struct join_part {
    uint32_t node;
    float centre[3];     /* in the frame, from the centre of the join's bounds */
    float width;         /* the mean of its two longest sides */
    uint32_t triangles;  /* that are copied, unless it is thinned out */
    uint32_t border;     /* its number in `borders`, or WEIR_NONE */
    uint32_t stands_for; /* of a thinned part: how many, from itself on; or 0 */
    uint8_t kind, root_group;
} join_part;

/* Parts whose ports open together. A part with several groups has a list for each. */
typedef struct port_list {
    uint32_t first_part, part_count;
    uint32_t page; /* of a part with a paged border level: which of that level's */
    bool for_gaps; /* it has no ports, and stands for the stitches of the list before, which vanish when it opens */
} port_list;

/* A position on a part's open border. Those that meet form a class, by union-find. */
typedef struct border_vertex {
    int32_t position[3]; /* on the mesh's lattice */
    uint32_t border;
    uint32_t parent;
    uint32_t first_leaf, last_leaf; /* of a class's root */
    bool tied;
} border_vertex;

typedef struct border_edge {
    uint32_t from, to;
} border_edge;

typedef struct part_border {
    weir_transform to_frame; /* from the mesh's lattice */
    uint32_t first_vertex, vertex_count, first_edge, edge_count;
    uint32_t triangles; /* of its border level */
    float width;
    double base_step; /* of its mesh, in the frame */
    bool mirrored, tied;
} part_border;

typedef enum flat_class { FLAT_LIT, FLAT_UNLIT, FLAT_BLENDED, FLAT_CLASSES } flat_class;

/* What all the joins of a scene share. */
typedef struct join_context {
    weir_baker *baker;
    weir_baked *baked;
    group_reader *reader;                         /* for the calling thread */
    uint16_t (*root_triangles)[WEIR_ROOT_GROUPS]; /* by mesh, from the finest group; zeros until it is read */
    uint32_t *mesh_uses;                          /* by mesh, in the join being built */
    uint32_t *mean_texels;                        /* by texture, with alpha set; or 0 until it is decoded */
} join_context;

typedef struct join_builder {
    join_context *context;
    weir_scope memory;
    weir_join join;
    weir_transform node_to_frame;
    box3 bounds; /* in the frame */
    weir_lattice lattice;
    WEIR_ARRAY(join_part) parts;
    uint32_t thinning; /* about how many of a crowd one stands for */
    double mean_area;  /* of the squares of the parts' widths */

    WEIR_ARRAY(part_border) borders;
    WEIR_ARRAY(border_vertex) vertices;
    WEIR_ARRAY(border_edge) edges;

    WEIR_ARRAY(port_list) lists;
    WEIR_ARRAY(uint32_t) leaf_ends; /* by leaf: the list after its last */

    weir_hierarchy_desc hierarchy;
    weir_map material_numbers;           /* the join's, by the scene's; one that is absent is recoloured at once */
    WEIR_ARRAY(float) material_widths;   /* by the join's number: of its widest part, in steps; 0 for a flat one */
    uint32_t flat_numbers[FLAT_CLASSES]; /* the join's, or WEIR_NONE */
    float glow;                          /* the flat materials' emissive factor */
} join_builder;

static inline uint32_t part_mesh(const join_builder *builder, const join_part *part) {
    return builder->context->baked->scene.nodes.data[part->node].mesh;
}

static inline const weir_baked_mesh *part_baked(const join_builder *builder, const join_part *part) {
    return &builder->context->baked->meshes[part_mesh(builder, part)];
}

/* From a lattice that `to_frame` places, to the nearest point of the join's. */
static inline lattice_point join_point(const join_builder *builder, const weir_transform *to_frame,
                                       const int32_t position[3]) {
    return round_position(&builder->lattice, transform_point(to_frame, VEC3(position)), 0);
}

static inline uint64_t position_key(const int32_t position[3]) {
    return weir_hash_bytes(0, position, 3 * sizeof *position).low;
}

/* parts.c */

/* Lists the static parts of a node, and sets the join's node. False when out of memory. */
bool weir_join_list_parts(join_builder *builder, uint32_t node);
/* Chooses the frame, and measures the parts in it. False if they span nothing that a lattice could hold. */
bool weir_join_place_parts(join_builder *builder);
weir_status weir_join_choose_levels(join_builder *builder, weir_error *error);
void weir_join_choose_lattice(join_builder *builder);
/* From the lattice of its mesh. */
weir_transform weir_part_to_frame(const join_builder *builder, const join_part *part);

/* ties.c */

weir_status weir_join_find_ties(join_builder *builder, weir_error *error);
/* Once the parts are arranged, notes which leaves use each class. */
void weir_join_span_ties(join_builder *builder);

/* arrange.c. Reorders the parts, and appends the join's ports and lists to the scene's. False when out of memory.
 */
bool weir_join_arrange(join_builder *builder);
/* The port that a list has for one of its parts. */
uint32_t weir_join_port_target(const join_builder *builder, const port_list *list, const join_part *part);

/* flat_materials.c */

/* Whether the parts have more materials than recolouring would leave. */
bool weir_join_has_many_materials(const join_builder *builder);
/* Appends the join to the scene, with its materials and a mesh that has no pages yet. */
weir_status weir_join_add_mesh(join_builder *builder, weir_error *error);
flat_class weir_flat_class(const weir_material *material);

/* leaf.c. A leaf_source's `load`. */
weir_status weir_join_load_leaf(void *user, uint32_t leaf, uint32_t thread, mesh_chunk *chunk, weir_error *error);

/* recolor.c */

/* A levels_desc's `recolor`. */
weir_status weir_join_recolor(void *user, mesh_chunk *chunk, material_pressure pressure, weir_error *error);
/* Gives the vertices of some clusters the colours that their materials show there, and then the flat material.
 * `materials` has the scene's number for each cluster, or WEIR_NONE to leave it. False when out of memory. */
bool weir_join_paint(const join_builder *builder, lattice_mesh *mesh, cluster_range clusters,
                     const uint32_t *materials);

#endif
