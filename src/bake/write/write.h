/* Turns a baked scene into a pack. This is all that the rest of the baker needs of this folder. */
#ifndef WEIR_BAKE_WRITE_WRITE_H
#define WEIR_BAKE_WRITE_WRITE_H

#include "bake/core/baked.h"

/* Fills the header's bounds and preview, with extents in the spill file. */
weir_status weir_preview_build(weir_baker *baker, const weir_baked *baked, weir_header *header, weir_error *error);

/* Lays the pack out and writes it. `header` has its preview, bounds and counts. The scene's materials
 * get the pack's numbers for their textures. */
weir_status weir_pack_write(weir_baker *baker, const weir_baked *baked, weir_header *header, weir_output *output,
                            weir_error *error);

#endif
