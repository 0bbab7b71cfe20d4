/* The texels of a deep texture's pages, from the floats of its mip levels. */
#ifndef WEIR_BAKE_TILE_DEEP_PAGES_H
#define WEIR_BAKE_TILE_DEEP_PAGES_H

#include "bake/tile/mips.h"

/* As RGBA half floats whose colour is 0 to 1 over `range`. */
void weir_deep_gather_halves(const weir_mips *mips, weir_mip_region region, const float range[2], weir_simd simd,
                             uint16_t *halves);

/* In a form of 16 or 32 bits, without padding. */
void weir_deep_gather_samples(const weir_mips *mips, weir_mip_region region, weir_form form,
                              const weir_texture_coding *coding, void *samples);

weir_extremes weir_deep_find_extremes(const weir_mips *mips, weir_mip_region region);

#endif
