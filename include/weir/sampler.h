/* Virtual textures on the CPU. A sampler is a device for a stream: it carries out the stream's commands in host
 * memory, alone or beside a GPU, and reads the resident pages as shaders/weir_texture.glsl does. Each frame:
 *
 *     weir_stream_feedback(stream, feedback, WEIR_FEEDBACK_WORDS);     and zero the buffer
 *     weir_stream_update(stream, &frame, &commands, &error);
 *     weir_sampler_apply(sampler, &commands, &error);
 *     weir_sampler_sample(sampler, &batch, &error);                    as often as needed, from any threads */
#ifndef WEIR_SAMPLER_H
#define WEIR_SAMPLER_H

#include <weir/stream.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weir_sampler weir_sampler;

typedef struct weir_sampler_desc {
    /* The stream's. With WEIR_FETCH_BUFFER pages are decoded as they load, which samples fastest; with
     * WEIR_FETCH_ATLAS they stay compressed. The sampler holds the texture slabs and the page tables. */
    weir_layout layout;
    weir_simd simd;
    weir_allocator allocator;
} weir_sampler_desc;

WEIR_API weir_status weir_sampler_create(const weir_sampler_desc *desc, weir_sampler **sampler, weir_error *error);
WEIR_API void weir_sampler_destroy(weir_sampler *sampler);

/* Takes the commands of every update, from the stream's first. No other call may run on the sampler meanwhile. It
 * allocates only when a slab is created or the page tables change size; after a failure, destroy the sampler. */
WEIR_API weir_status weir_sampler_apply(weir_sampler *sampler, const weir_commands *commands, weir_error *error);

typedef enum weir_filter {
    WEIR_FILTER_TRILINEAR, /* unless the texture's own filters take the nearest texel */
    WEIR_FILTER_BILINEAR,  /* on the nearest level */
    WEIR_FILTER_NEAREST    /* the nearest texel of the nearest level */
} weir_filter;

typedef struct weir_sample_batch {
    uint32_t texture; /* from weir_pack_find_texture or a material's map */
    weir_filter filter;
    size_t count;
    const float *uvs;  /* two per sample; one that is not finite counts as 0 */
    const float *lods; /* one per sample: log2 of its footprint in texels; default: 0 */
    float *rgba;       /* receives four per sample; colours are linear */
    /* Optional: receives, for each sample, how many levels coarser it is than asked because a page is missing. */
    uint8_t *missing_levels;
    /* Optional: WEIR_FEEDBACK_WORDS words, to which the wanted pages are added as a shader adds them. Batches on
     * several threads may share it. Without feedback from somewhere, only the mip tail is resident. */
    uint32_t *feedback;
} weir_sample_batch;

/* Never waits or allocates. WEIR_NOT_READY until the texture's pack is ready. */
WEIR_API weir_status weir_sampler_sample(const weir_sampler *sampler, const weir_sample_batch *batch,
                                         weir_error *error);

#ifdef __cplusplus
}
#endif
#endif
