/* Bounds the number of distinct keys in a stream, in a fixed amount of memory. */
#ifndef WEIR_BAKE_IMPORT_HYPERLOGLOG_H
#define WEIR_BAKE_IMPORT_HYPERLOGLOG_H

#include "base/common.h"

enum { WEIR_HYPERLOGLOG_BITS = 14, WEIR_HYPERLOGLOG_REGISTERS = 1 << WEIR_HYPERLOGLOG_BITS };

/* Zeroed, it is empty. */
typedef struct weir_hyperloglog {
    uint64_t added; /* with repeats */
    uint8_t ranks[WEIR_HYPERLOGLOG_REGISTERS];
} weir_hyperloglog;

/* Equal bytes under different tags are different keys. */
void weir_hyperloglog_add(weir_hyperloglog *sketch, uint32_t tag, const void *bytes, size_t size);

/* Adds the keys of another. */
void weir_hyperloglog_join(weir_hyperloglog *sketch, const weir_hyperloglog *added);

/* About a sixteenth over the true number. That is seven standard errors, so only keys that were chosen for their
 * hashes can exceed it. */
uint64_t weir_hyperloglog_bound(const weir_hyperloglog *sketch);

#endif
