/* Runs Khronos's glTF validator. */
#ifndef WEIR_TEST_VALIDATOR_H
#define WEIR_TEST_VALIDATOR_H

#include "support/files.h"

#include <unistd.h>

/* `files` are quoted for a shell. Returns 0 if all are valid, and skips the test if there is no validator. */
static inline int validate_gltf(const char *files) {
    if (access(WEIR_NODE_MODULES "/gltf-validator", F_OK) != 0) {
        print_message("scripts/test installs the validator\n");
        skip();
    }
    /* NOLINTNEXTLINE(cert-env33-c): the paths are the test's */
    return system(text("env -u LD_PRELOAD NODE_PATH='%s' node '%s/tests/extract/validate.js' %s >/dev/null",
                       WEIR_NODE_MODULES, WEIR_SOURCE_DIR, files));
}

#endif
