/* Views, and the draw lists that the stream makes for them. The *cut* is the choice of which groups of a mesh's
 * level-of-detail hierarchy to draw for a view. */
#ifndef WEIR_GEOMETRY_H
#define WEIR_GEOMETRY_H

#include <weir/pack.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { WEIR_MAX_CLIP_PLANES = 6 };

/* A camera. World space is right-handed, in the units of the baked files. */
typedef struct weir_view {
    double eye[3], target[3];
    double up[3];           /* default +Y */
    uint32_t width, height; /* in pixels; required */
    float fov_y;            /* in radians; default 45 degrees */
    double ortho_height;    /* if not 0, the view is orthographic and this many world units high */
    double near_distance;   /* default: a thousandth of the way to the target */
    double far_distance;    /* orthographic only; default twice the way to the target */
    float error_pixels;     /* the screen-space error allowed against the full-detail surface; default 1 */
    float weight;           /* its share of a budget that is too small for all views; default 1, at most 16 */
    float texture_bias;     /* mip levels added to what each pixel samples */
    bool predicted;         /* it is not shown yet, as before a camera switch, so its pages rank lower */
    /* It is drawn once to fill a cache, such as a shadow map, and does not continue the last frame's view of the
     * same index. Nothing is prefetched for it, and the stream does not settle while there is one. */
    bool transient;
    /* Freezes the cut: geometry is culled, refined and wanted for that view, and drawn from this one. Textures
     * still follow what is drawn. A size of zero there means this view's. Read during the update only. */
    const struct weir_view *cut_for;
    /* Neither draws nor loads what opaque surfaces hide, and may leave out one-sided faces that point away. Set it
     * only if you draw every opaque item as opaque, where it is, and cull the back faces of one-sided materials;
     * mark the exceptions with weir_instance_occlude or weir_material_occlude. */
    bool occlusion;
    bool shadow; /* it is drawn for shadows, on both sides of each face, and leaves out instances that cast none */
    bool no_look_ahead;   /* nothing is prefetched for it, and it has no prefetch list */
    bool mirrored;        /* the picture is flipped from left to right, as in a mirror */
    uint32_t layers;      /* a mask: it shows the instances that are in any of these; default 1 */
    double draw_distance; /* in perspective, the depth beyond which nothing is drawn; default: none */
    float pixel_aspect;   /* a pixel's width over its height; default 1 */
    /* In world space. Each keeps the points where plane[0] * x + plane[1] * y + plane[2] * z + plane[3] >= 0. */
    uint32_t clip_plane_count;
    double clip_planes[WEIR_MAX_CLIP_PLANES][4];
    /* For an off-axis frustum: how far the picture's middle is to the right of the target and above it, in halves
     * of the picture's width and height. `fov_y` is then the angle that the picture would span with no shift. */
    double shift[2];
} weir_view;

/* A camera as a renderer has it. The matrices are column-major, for column vectors, as in GLSL; Direct3D's
 * row-major ones, for row vectors, lie the same in memory. All zeros below are Direct3D's and Metal's clip space.
 */
typedef struct weir_view_matrices {
    double view[16];           /* from world space; it may reflect and scale */
    double projection[16];     /* perspective or orthographic, with a finite or infinite far plane */
    bool depth_from_minus_one; /* clip space has -w <= z <= w, as in OpenGL, and not 0 <= z <= w */
    bool reversed_depth;       /* the near plane is at z = w */
    bool y_down;               /* the picture's top is at y = -w, as in Vulkan unless the viewport is flipped */
} weir_view_matrices;

/* Sets all of a view's camera, so that each point lands on the pixel where the matrices put it, and the same
 * points are clipped. Give the view its size first, and add clip planes afterwards: this replaces them, and takes
 * two for an oblique near plane. A sheared picture is WEIR_UNSUPPORTED. On failure the view is unchanged. */
WEIR_API weir_status weir_view_set_matrices(weir_view *view, const weir_view_matrices *matrices, weir_error *error);

/* Where a mesh is drawn. Laid out as shaders/weir_types.glsl reads it, like weir_item. */
typedef struct weir_placement {
    float to_view_origin[3][4]; /* from the mesh's lattice to world axes with the eye at zero */
    uint64_t id;                /* the instance's, as the caller gave it */
    uint32_t node;              /* its index in its pack; where parts are drawn together, that of one above them */
    uint32_t unused;
} weir_placement;

/* One instance of one draw. */
typedef struct weir_item {
    int32_t base[3];     /* in lattice steps, added to the quantised positions */
    uint32_t placement;  /* an index into the list's placements */
    uint32_t first_word; /* where the vertices start in the slab, in 32-bit words */
    uint32_t layout;     /* which attributes they have */
    uint32_t slab;       /* the number of the slab that holds them */
    uint32_t level;      /* 0 for the source's own triangles, and one more each time that their error doubles */
} weir_item;

/* A box round an item's triangles, in world axes with the eye at zero. */
typedef struct weir_item_bounds {
    float centre[3], radius; /* the sphere round the box */
    float half_size[3];
    uint32_t unused;
} weir_item_bounds;

/* The indexed indirect draw of Vulkan, Direct3D 12 and Metal. The slab is its index buffer, of 16-bit indices, and
 * its instances are items. */
typedef struct weir_draw {
    uint32_t index_count, item_count, first_index;
    int32_t vertex_offset; /* always 0 */
    uint32_t first_item;
} weir_draw;

/* Draws that share all their state. */
typedef struct weir_batch {
    const weir_material *material;
    uint32_t slab;
    bool mirrored; /* front faces wind clockwise instead of counter-clockwise */
    uint32_t first_draw, draw_count;
} weir_batch;

/* All that one view draws. Batches are sorted by material, and blended ones come last, from back to front. */
typedef struct weir_draw_list {
    /* Column-major, from world axes with the eye at zero to clip space. Y is up, and depth is reversed: 1 at the
     * near plane, falling to 0 at the far plane, the draw distance or infinity. */
    float to_clip[16];
    double eye[3];
    float forward[3], up[3];
    float texture_bias, weight; /* the view's; give them to the shader as weir_bias and weir_weight */
    bool orthographic;
    uint32_t width, height;
    /* 0 for a picture to show. Otherwise the list is a prefetch pass: it only writes feedback, at 1 / `shrink` of
     * the size of the view whose motion it predicts. Draw it with weir_shrink set in the shader. */
    uint32_t shrink;
    uint32_t ahead; /* the index of this view's prefetch list, or 0 for none */
    const weir_batch *batches;
    const weir_draw *draws;
    const weir_item *items;
    const weir_placement *placements;
    uint32_t batch_count, draw_count, item_count, placement_count;
    uint64_t triangles;
    uint32_t missing_pages;         /* geometry pages that the cut still wants; at 0 it is as fine as it will get */
    const weir_item_bounds *bounds; /* one for each item */
    /* 1, or what the view's error was multiplied by so that the list fits `max_items` and the host cap. */
    float coarsening;
    /* The view's, with unit normals and the eye at zero. Items may cross them, so the shaders must clip. */
    uint32_t clip_plane_count;
    float clip_planes[WEIR_MAX_CLIP_PLANES][4];
} weir_draw_list;

/* A view that shows the whole of a pack: a model from above and to one side, an image flat and fitted. */
WEIR_API weir_view weir_view_framing(const weir_pack_info *pack, uint32_t width, uint32_t height);

#ifdef __cplusplus
}
#endif
#endif
