/* Detects text formats that have been cut short. */
#ifndef WEIR_BAKE_IMPORT_TRUNCATION_H
#define WEIR_BAKE_IMPORT_TRUNCATION_H

#include "bake/core/scene.h"

/* Logs a warning unless `last`, the last byte that was read of a text, ends a line. */
void weir_warn_if_unterminated(const weir_scene *scene, const char *path, uint8_t last);

#endif
