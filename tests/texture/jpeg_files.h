/* JPEG files, and one that makes libjpeg warn. */
#ifndef WEIR_TEST_JPEG_FILES_H
#define WEIR_TEST_JPEG_FILES_H

#include "support/files.h"

/* A copy of a JPEG with three stray bytes after its first segment, which loses no pixels. */
blob jpeg_add_stray_bytes(blob clean);

/* A generated picture as a JPEG. libvips must have been started. */
blob jpeg_generate(void);

#endif
