/* Names by their extensions the models that Weir does not read. base/signatures.h knows others by their bytes. */
#ifndef WEIR_BAKE_IMPORT_FOREIGN_FORMATS_H
#define WEIR_BAKE_IMPORT_FOREIGN_FORMATS_H

#include "base/common.h"

/* For a file that no reader wants. Fails if it knows the extension. */
weir_status weir_refuse_foreign_extension(const char *path, weir_error *error);

#endif
