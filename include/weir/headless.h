/* A Vulkan device, a stream and a render target in one object, in the `weir_vulkan` library: for tools and tests
 * that have no renderer. It opens no window, but can present to one that the caller makes. Call it from one thread
 * at a time. */
#ifndef WEIR_HEADLESS_H
#define WEIR_HEADLESS_H

#include <weir/vulkan.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weir_headless weir_headless;

/* Which weir_fetch to use. The best is that of weir_vulkan_best_fetch. */
typedef enum weir_fetch_choice { WEIR_CHOOSE_BEST, WEIR_CHOOSE_ATLAS, WEIR_CHOOSE_BUFFER } weir_fetch_choice;

/* A window of the caller's, which must outlast the weir_headless. */
typedef struct weir_window {
    VkResult (*create_surface)(void *user, VkInstance instance, VkSurfaceKHR *surface);
    void *user;
    const char *const *extensions; /* the instance extensions that the surface needs; up to 8 */
    uint32_t extension_count;
} weir_window;

typedef struct weir_headless_desc {
    uint32_t width, height;                  /* of the picture, in pixels */
    uint64_t budget_bytes, max_budget_bytes; /* as in weir_vulkan_desc */
    uint32_t samples;                        /* per pixel: 1 (default) or 4 */
    uint32_t anisotropy;                     /* as in weir_vulkan_desc */
    weir_fetch_choice fetch;
    /* Leave its `layout` zero, as Weir fills it in. WEIR_DECODE_PER_SAMPLE selects atlases. */
    weir_stream_desc stream;
    /* If set, the validation layer runs with its synchronisation checks, and its messages go here. */
    weir_log validation;
    /* Optional. With one, the defaults suit the device: 4 samples and a feedback period of 4 on a GPU; in software,
     * 1 of each, no prefetch, and 64 MiB of uploads a frame. */
    weir_window window;
    const char *device;               /* part of the name of the one to use, in any case */
    PFN_vkGetInstanceProcAddr loader; /* default: the system's */
} weir_headless_desc;

/* Takes the best device that has the features and opens: discrete, then integrated, then software. */
WEIR_API weir_status weir_headless_create(const weir_headless_desc *desc, weir_headless **headless,
                                          weir_error *error);
WEIR_API void weir_headless_destroy(weir_headless *headless);

/* What these return belongs to `headless`, and lasts as long as it does. */
WEIR_API weir_stream *weir_headless_stream(const weir_headless *headless);
WEIR_API const weir_vulkan *weir_headless_vulkan(const weir_headless *headless);
WEIR_API const weir_shadows *weir_headless_shadows(const weir_headless *headless);
WEIR_API const char *weir_headless_device_name(const weir_headless *headless);
WEIR_API bool weir_headless_is_software(const weir_headless *headless);

/* How long weir_stream_update took in the last frame. */
WEIR_API double weir_headless_update_seconds(const weir_headless *headless);

/* Changes the stream's budget and the back end's, in the order that weir_vulkan_set_budget requires. */
WEIR_API weir_status weir_headless_set_budget(weir_headless *headless, uint64_t budget_bytes, weir_error *error);

/* Waits for the device if the size is new. The picture is lost until the next frame. After a failure other than
 * WEIR_INVALID, only destroy it. */
WEIR_API weir_status weir_headless_resize(weir_headless *headless, uint32_t width, uint32_t height,
                                          weir_error *error);

/* Updates the stream and submits a frame, leaving up to two in flight. The view takes the picture's size. The
 * optional `commands` are the stream's. */
WEIR_API weir_status weir_headless_frame(weir_headless *headless, const weir_view *view,
                                         const weir_lighting *lighting, weir_commands *commands, weir_error *error);

/* A frame that loads and draws shadows, but keeps the last picture and repeats its feedback. For a view that has
 * not moved since, that loads the same pages at little cost. */
WEIR_API weir_status weir_headless_load(weir_headless *headless, const weir_view *view,
                                        const weir_lighting *lighting, weir_commands *commands, weir_error *error);

/* Waits for the frames in flight, so that the next has their feedback and the slots that they held. */
WEIR_API weir_status weir_headless_finish(weir_headless *headless, weir_error *error);

/* Copies the last frame to `rgba`, 4 bytes a pixel: sRGB with straight alpha, top row first. */
WEIR_API weir_status weir_headless_read(weir_headless *headless, uint8_t *rgba, weir_error *error);

/* An image drawn over the picture, such as a user interface: sRGB, premultiplied by alpha after encoding, top row
 * first. */
typedef struct weir_layer {
    const uint8_t *rgba;
    int32_t x, y; /* its top left corner in the window, in pixels */
    uint32_t width, height;
} weir_layer;

typedef struct weir_screen {
    uint32_t width, height; /* the window's, in pixels */
    uint8_t backdrop[2][3]; /* the gradient behind the picture: sRGB at the top and at the bottom */
    const weir_layer *layers;
    uint32_t layer_count;
} weir_screen;

/* Shows the last frame in the window, stretched to fill it, and may wait for the display. WEIR_NOT_READY if the
 * window changed meanwhile: call it again. */
WEIR_API weir_status weir_headless_present(weir_headless *headless, const weir_screen *screen, weir_error *error);

#ifdef __cplusplus
}
#endif
#endif
