/* Says what a file is when it is not what Weir was asked to read, so that every reader names the same cause. */
#ifndef WEIR_BASE_SIGNATURES_H
#define WEIR_BASE_SIGNATURES_H

#include "base/common.h"

/* Fails on what a download or a checkout leaves in a file's place and under its name, such as a web page. */
weir_status weir_refuse_placeholder(const uint8_t *bytes, size_t size, weir_error *error);

/* Fails on those, and on the formats that users take for ones that Weir reads. For a file that no reader wants. */
weir_status weir_refuse_other_format(const uint8_t *bytes, size_t size, weir_error *error);

#endif
