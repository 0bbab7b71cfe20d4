/* A window's swapchain, and the pass that fills it with a backdrop, the picture and the caller's layers. */
#ifndef WEIR_VULKAN_SCREEN_H
#define WEIR_VULKAN_SCREEN_H

#include "vulkan/context.h"

enum { MOST_SCREEN_IMAGES = 16 };

typedef struct presenter {
    context *context;
    VkSurfaceFormatKHR format;
    VkRenderPass pass;
    VkSampler sampler;
    descriptors descriptors;
    VkPipelineLayout layout;
    VkShaderModule shaders[2];
    VkPipeline pipelines[2]; /* for the picture, and for layers */
    resource layers;
    VkCommandBuffer commands;
    VkFence idle;
    VkSemaphore acquired;
    VkSwapchainKHR swapchain;
    VkExtent2D asked, extent; /* `asked` is zero when the swapchain must be made again */
    struct screen_image {
        VkImageView view;
        VkFramebuffer framebuffer;
        VkSemaphore drawn;
    } images[MOST_SCREEN_IMAGES];
} presenter;

/* `created` starts zeroed. Destroy it whatever the outcome, with the device idle. */
weir_status weir_presenter_create(context *on, VkCommandPool pool, presenter *created, weir_error *error);
void weir_presenter_destroy(presenter *destroyed);

/* `picture` is in the layout for transfers from it, and is left so. */
weir_status weir_presenter_show(presenter *p, const resource *picture, const weir_screen *screen,
                                weir_error *error);

#endif
