/* Inputs that are just long enough to bake that their work is saved. */
#ifndef WEIR_TEST_SITES_H
#define WEIR_TEST_SITES_H

#include "support/model.h"

/* A tile's buffer starts with that many triangles' indices. */
enum { SITE_TILES = 4, PADDED_TRIANGLES = 72000 };

/* Writes one textured tile of the folder `site`, in the scratch folder. `seed` decides its texture. */
const char *write_tile(const char *site, int number, uint64_t seed);
/* Writes them all, and returns the folder's path. */
const char *write_site(const char *site);

/* One mesh of several chunks, with a normal map, and a part that is too small for its lattice. */
const char *write_large_mesh(void);

#endif
