/* How the back ends' ready-made renderers light a picture. */
#ifndef WEIR_LIGHTING_H
#define WEIR_LIGHTING_H

#include <weir/base.h>

#ifdef __cplusplus
extern "C" {
#endif

/* What to show in place of materials. Levels run from red, the finest, through yellow, green and blue to violet. */
typedef enum weir_debug {
    WEIR_DEBUG_OFF,
    WEIR_DEBUG_CLUSTERS, /* a colour for each group of clusters, which is what loads and refines as one */
    WEIR_DEBUG_DETAIL,   /* the level of the geometry */
    WEIR_DEBUG_PAGES,    /* a colour for each resident page of the base colour; grey for a mip tail or none */
    WEIR_DEBUG_MIPS,     /* the level of that page */
    WEIR_DEBUG_COUNT
} weir_debug;

typedef struct weir_lighting {
    bool unlit;   /* show base colours as they are */
    float up[3];  /* towards the sky; default +Y */
    float sun[3]; /* towards the sun; default high, and to the left of weir_view_framing's eye */
    weir_debug debug;
    bool shadows;  /* the sun casts shadows, in a frame in which those were drawn */
    bool all_lit;  /* light unlit materials too, such as a scan's; `unlit` comes first */
    bool plain;    /* light everything as matt clay, without its colours */
    bool cutaway;  /* draw the back of every face, and a line where a clip plane meets a surface */
    float dimming; /* of the environment, from 0 to 1, so that a raking sun stands out */
} weir_lighting;

/* For weir_shadows_plan: fills in `sun` and returns it, or returns NULL if this lighting shows no shadows. */
WEIR_API const float *weir_lighting_shadow_sun(const weir_lighting *lighting, float sun[3]);

#ifdef __cplusplus
}
#endif
#endif
