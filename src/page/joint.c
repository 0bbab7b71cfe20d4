/* The layout of a joint page, and decoding one of its maps to RGBA8. */
#include "page/joint.h"

#include "page/convert.h"

weir_joint_planes weir_joint_planes_of(uint32_t tag) {
    static const weir_joint_planes planes[] = {{1, {WEIR_FORM_BC1}},
                                               {1, {WEIR_FORM_BC7}},
                                               {2, {WEIR_FORM_BC7, WEIR_FORM_BC1}},
                                               {2, {WEIR_FORM_BC7, WEIR_FORM_BC7}}};
    assert(weir_tag_is_joint(tag));
    return planes[tag - WEIR_TAG_JOINT];
}

size_t weir_joint_plane_offset(weir_joint_planes planes, uint32_t plane) {
    size_t offset = WEIR_JOINT_HEADER_BYTES;
    for (uint32_t i = 0; i < plane; i++)
        offset += weir_form_describe(planes.forms[i])->page_bytes;
    return offset;
}

void weir_joint_header_fields(weir_fields *fields, weir_joint_map maps[WEIR_JOINT_MAPS]) {
    for (weir_joint_map *map = maps; map < maps + WEIR_JOINT_MAPS; map++) {
        WEIR_FIELD(fields, map->shift);
        WEIR_FIELD(fields, map->offsets);
        WEIR_FIELD(fields, map->weights);
        map->shift = WEIR_MIN(map->shift, (uint32_t)WEIR_JOINT_MOST_SHIFT);
    }
}

weir_mix weir_joint_mix(const weir_joint_map *map, uint32_t planes) {
    weir_mix mix = {.source_count = planes};
    for (int c = 0; c < 4; c++) {
        mix.offsets[c] = map->offsets[c] * (1 << (WEIR_MIX_BITS - WEIR_JOINT_OFFSET_BITS));
        for (uint32_t plane = 0; plane < planes; plane++) {
            for (int latent = 0; latent < 4; latent++) {
                int weight = map->weights[plane][c][latent] * (1 << (WEIR_JOINT_MOST_SHIFT - map->shift));
                mix.weights[plane][c][latent] = (int16_t)weight;
                mix.offsets[c] -= 128 * weight;
            }
        }
    }
    return mix;
}

weir_status weir_joint_page_decode(const weir_decoder_context *context, weir_form form, uint8_t *page, size_t size,
                                   weir_error *error) {
    (void)form;
    (void)error;
    weir_joint_scratch *scratch = context->scratch;
    weir_joint_map maps[WEIR_JOINT_MAPS] = {0};
    weir_fields fields = weir_fields_read(page, size);
    weir_joint_header_fields(&fields, maps);
    weir_joint_planes planes = weir_joint_planes_of(context->tag);
    weir_mix mix = weir_joint_mix(&maps[context->joint_map], planes.count);
    for (uint32_t plane = 0; plane < planes.count; plane++) {
        weir_conversion decoding = {planes.forms[plane], WEIR_FORM_RGBA8, .simd = context->simd};
        weir_page_convert(&decoding, page + weir_joint_plane_offset(planes, plane), scratch->latents[plane]);
        mix.sources[plane] = scratch->latents[plane];
    }
    WEIR_KERNEL_PICK(weir_mix_texels, weir_simd_resolve(context->simd))(&mix, WEIR_PAGE_TEXELS, (uint32_t *)page);
    return WEIR_OK;
}
