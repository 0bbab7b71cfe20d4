/* Writers of small FBX files. Each returns the file's path. */
#ifndef WEIR_TEST_FBX_FILES_H
#define WEIR_TEST_FBX_FILES_H

#include "import/samples.h"

#define ON_MAP "500000.123,5400000.123,10,500001.123,5400000.123,10,500000.123,5400000.823,10"

/* A triangle with a material. Each member may be NULL, and all but the first two are further lines. */
typedef struct fbx_file {
    const char *creator, *vertices, *settings, *model, *material, *objects, *connections;
} fbx_file;

const char *write_fbx(const char *name, fbx_file fbx);
/* A triangle in map coordinates. Its positions are deflated, as exporters' are. */
const char *write_binary_fbx(uint32_t version);

#endif
