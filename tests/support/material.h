/* A generated PBR material whose pages call for different forms, and deep images, made of whole numbers alone. */
#ifndef WEIR_TEST_MATERIAL_H
#define WEIR_TEST_MATERIAL_H

#include "support/model.h"

enum { COLOR_MAP, NORMAL_MAP, ORM_MAP, MATERIAL_MAPS };

/* From the left, in quarters: channels that follow one height; flat; channels that follow three; and those with
 * noise in the normals. */
picture material_map(uint32_t map, uint32_t width, uint32_t height);

/* A sheet with those maps, as NAME-0.png and so on. The last has half the sides if `small_orm`. */
const char *write_material(const char *name, uint32_t width, uint32_t height, bool small_orm);

/* NAME.png, a 16-bit height map, or with `light` NAME.hdr, a Radiance file that passes 1. */
const char *write_deep_image(const char *name, uint32_t width, uint32_t height, bool light);

#endif
