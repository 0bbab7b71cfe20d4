/* Small packs, freshly baked. Each call returns a path. */
#ifndef WEIR_TEST_SAMPLES_H
#define WEIR_TEST_SAMPLES_H

#include "pack/content.h"
#include "support/model.h"

/* As content.h describes them. */
const char *sample_scene(void);
const char *sample_image(weir_quality quality);
const char *sample_asset(uint32_t number);

enum { SAMPLE_COUNT = 12 };

/* All of those, a tree of nodes over meshes without textures, a joint material and deep images. */
const char *sample(uint32_t number);

#endif
