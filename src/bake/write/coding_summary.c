/* The bits and the error that a pack's joint materials and compact textures reach at their finest level, for its
 * header. */
#include "bake/write/writer.h"

/* A joint page's bytes are shared among its maps. */
static double page_bytes(const weir_texture *texture, uint32_t page) {
    weir_joint_tile joint;
    uint8_t tag = weir_texture_tag(texture, page);
    if (weir_joint_tile_find(texture, weir_pyramid_tile(&texture->pyramid, page), &joint))
        return (double)(weir_joint_plane_offset(joint.planes, joint.planes.count) - WEIR_JOINT_HEADER_BYTES) /
               joint.count;
    if (tag == WEIR_TAG_PREDICTED)
        return 0;
    return weir_form_describe(tag == WEIR_TAG_EXACT ? WEIR_FORM_RGBA8 : texture->info.format)->page_bytes;
}

/* To a hundredth, by a count that every machine makes alike, as libm's logarithms differ. */
static double decibels(double error) {
    const double HUNDREDTH_OF_A_DECIBEL = 1.0023052380778996, MOST = 100;
    int hundredths = 0;
    for (double ratio = error / (255.0 * 255.0); ratio < 1 && hundredths < 100 * MOST; hundredths++)
        ratio *= HUNDREDTH_OF_A_DECIBEL;
    return hundredths / 100.0;
}

void weir_joint_summarise(const weir_catalog *catalog, weir_pack_info *info) {
    double all_bits = 0, all_decibels = 0;
    info->joint_materials = 0;
    for (const weir_texture *holder = catalog->textures; holder < catalog->textures + info->textures; holder++) {
        const weir_texture *largest = NULL;
        double bytes = 0, worst = 0;
        for (size_t i = 0; i < WEIR_JOINT_MAPS; i++) {
            const weir_texture *map = holder->group[i];
            if (!map)
                continue;
            largest = WEIR_OR(largest, map);
            worst = fmax(worst, map->coding.error);
            for (uint32_t page = 0; page < map->pyramid.first_page[1]; page++)
                bytes += page_bytes(map, page);
        }
        if (!largest || !largest->pyramid.paged_levels)
            continue;
        info->joint_materials++;
        all_bits += 8 * bytes / ((double)largest->pyramid.first_page[1] * WEIR_PAGE_TEXELS);
        all_decibels += decibels(worst);
    }
    info->joint_bits = (float)(all_bits / WEIR_MAX(info->joint_materials, 1));
    info->joint_psnr = (float)(all_decibels / WEIR_MAX(info->joint_materials, 1));
}

float weir_compact_summarise(const weir_catalog *catalog, uint32_t textures) {
    double worst = -1;
    for (const weir_texture *texture = catalog->textures; texture < catalog->textures + textures; texture++)
        if (texture->coding.flags & WEIR_CODING_COMPACT)
            worst = fmax(worst, texture->coding.error);
    return worst < 0 ? 0 : (float)fmax(decibels(worst), 0.01);
}
