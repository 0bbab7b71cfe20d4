/* Starts libvips, and keeps Weir's errors apart from those of a host that also uses it. */
#ifndef WEIR_BAKE_IMAGE_LIBVIPS_SESSION_H
#define WEIR_BAKE_IMAGE_LIBVIPS_SESSION_H

#include "base/common.h"

/* Call before using libvips, from any thread. False if libvips does not start. Between this and the matching
 * weir_libvips_end, libvips's error buffer holds nothing from before. */
bool weir_libvips_begin(void);

/* When the last user ends, the error buffer is put back as the first found it. */
void weir_libvips_end(void);

/* For the whole process: stops libvips from caching operations, which hold the buffers of images that are closed.
 */
void weir_libvips_disable_cache(void);

#endif
