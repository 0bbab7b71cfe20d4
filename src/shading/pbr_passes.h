/* The ready-made forward renderer for glTF's materials, apart from any graphics API: which passes draw each batch,
 * with what state, and the blocks that their shaders read. A back end supplies a pbr_recorder, and builds its
 * shaders from the GLSL in this folder. */
#ifndef WEIR_SHADING_PBR_PASSES_H
#define WEIR_SHADING_PBR_PASSES_H

#include "base/material.h"
#include "base/vector.h"

#include <weir/geometry.h>
#include <weir/lighting.h>

/* A pipeline's key is a set of these. */
enum {
    /* The booleans of pbr_fragment.glsl. In Vulkan, bit N is constant_id N. */
    PIPELINE_TEXTURED = 1 << 0,
    PIPELINE_LIT = 1 << 1,
    PIPELINE_BLENDED = 1 << 2,
    PIPELINE_DEBUG = 1 << 3,
    PIPELINE_SHADOWED = 1 << 4,
    PIPELINE_CLIPPED = 1 << 5,
    PIPELINE_TINTING = 1 << 6,     /* multiplies what is behind glass by its colour */
    PIPELINE_SOLID = 1 << 7,       /* with MASKED, writes only the depth of what stops most of the light */
    PIPELINE_BACKING = 1 << 8,     /* with TINTING, shows that colour where the picture is still transparent */
    PIPELINE_IMAGE = 1 << 9,       /* samples with weir_sample_image */
    PIPELINE_ANY_FORMAT = 1 << 10, /* a buffer has slots that are not RGBA8 */

    PIPELINE_MASKED = 1 << 11, /* alpha-tested */
    PIPELINE_TWO_SIDED = 1 << 12,
    PIPELINE_MIRRORED = 1 << 13,      /* front faces wind clockwise */
    PIPELINE_BIASED = 1 << 14,        /* pushed away from the eye, so that real geometry hides a preview */
    PIPELINE_DEPTH_ONLY = 1 << 15,    /* no fragment shader, unless it is clipped */
    PIPELINE_FEEDBACK_ONLY = 1 << 16, /* samples textures, and writes no colour */
    PIPELINE_CASTING = 1 << 17,       /* draws into the shadow target */
};

/* The next four mirror the blocks of pbr_blocks.glsl, which explains their fields. */

typedef struct map_block {
    float to_u[3];
    uint32_t handle;
    float to_v[3];
    uint32_t uses;
} map_block;

typedef struct material_block {
    float base_color[4];
    float emissive[3];
    float metallic, roughness, normal_scale, occlusion_strength, alpha_cutoff, transmission;
    uint32_t map_count;
    uint32_t coverage;
    uint32_t absorption;
    map_block maps[WEIR_ALL_MAPS];
} material_block;

typedef struct clip_block {
    float planes[WEIR_MAX_CLIP_PLANES][4];
} clip_block;

typedef struct view_block {
    float to_clip[16];
    float to_eye[3];
    float weight;
    float up[3];
    float texture_bias;
    float sun[3];
    uint32_t shrink;
    float from_shadow_eye[3];
    uint32_t look;
} view_block;

typedef struct pbr_recorder pbr_recorder;

struct pbr_recorder {
    const weir_draw_list *list;
    void (*bind_material)(pbr_recorder *recorder, const material_block *block);
    weir_status (*draw)(pbr_recorder *recorder, uint32_t key, const weir_batch *batch, weir_error *error);
};

typedef enum pbr_pass {
    PBR_DEPTH,    /* of the opaque batches */
    PBR_PICTURE,  /* or for a prefetch list, its feedback */
    PBR_FEEDBACK, /* every batch once, sampling all that the picture would */
    PBR_CASTERS
} pbr_pass;

/* `has_shadows` says that this frame's shadow table is bound. */
weir_status weir_pbr_record(pbr_recorder *recorder, pbr_pass pass, const weir_lighting *lighting, bool has_shadows,
                            weir_error *error);

/* `shadow_eye` is what the shadow table's positions are measured from. */
view_block weir_pbr_view_block(const weir_draw_list *list, const weir_lighting *lighting, vec3 shadow_eye);
/* A plane of zeros clips nothing. */
clip_block weir_pbr_clip_block(const weir_draw_list *list);

static inline bool weir_pbr_writes_color(uint32_t key) {
    return !(key & (PIPELINE_DEPTH_ONLY | PIPELINE_FEEDBACK_ONLY | PIPELINE_SOLID));
}

#endif
