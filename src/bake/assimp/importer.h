/* Reads a model in memory with Assimp. Its C interface takes no more than 4 GiB from memory, so this wraps the C++
 * one. */
#ifndef WEIR_BAKE_ASSIMP_IMPORTER_H
#define WEIR_BAKE_ASSIMP_IMPORTER_H

#include <weir/base.h>

#ifdef __cplusplus
extern "C" {
#endif

struct aiScene;

/* Assimp picks its parser by the extension of `name`, and can open nothing but these bytes. The scene that it gives
 * is validated and has a root node. A failure is WEIR_NO_MEMORY, or else has only Assimp's words. */
weir_status weir_assimp_read(const char *name, const uint8_t *bytes, size_t size, const struct aiScene **scene,
                             weir_error *error);

#ifdef __cplusplus
}
#endif
#endif
