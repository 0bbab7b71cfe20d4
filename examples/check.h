/* The examples end at their first failure. */
#ifndef EXAMPLE_CHECK_H
#define EXAMPLE_CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <weir/base.h>

static inline void require(bool holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "%s\n", otherwise);
        _Exit(1);
    }
}

/* For a call that takes `&error`. */
#define CHECK(call) require((call) == WEIR_OK, error.message)

#endif
