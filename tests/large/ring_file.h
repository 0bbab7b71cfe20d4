/* Writes the ring, at any size, in each format that is baked through scratch files. It holds none of it in memory.
 */
#ifndef WEIR_TEST_RING_FILE_H
#define WEIR_TEST_RING_FILE_H

#include "large/ring.h"

typedef enum ring_format {
    RING_PLY,
    RING_PLY_TEXT,
    RING_OBJ,
    RING_STL,
    RING_STL_TEXT,
    RING_GLB, /* of under 4 GiB */
    RING_FORMATS
} ring_format;

typedef struct ring_file {
    ring_format format;
    size_t side;
    bool shuffled; /* vertices and triangles are in no useful order */
    /* Optional, for OBJ and GLB: the name of an image beside the file, which is its colour and normal map. The ring
     * then has normals, and UVs that are mirrored half way round. */
    const char *map;
} ring_file;

/* Such as "ply". */
const char *ring_extension(ring_format format);

/* An OBJ with a map gets ring.mtl beside it. False if writing fails. */
bool write_ring(const char *path, ring_file ring);

#endif
