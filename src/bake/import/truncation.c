/* A text file with no last word to end it may be truncated if its last line has no end. */
#include "bake/import/truncation.h"

void weir_warn_if_unterminated(const weir_scene *scene, const char *path, uint8_t last) {
    if (last != '\n' && last != '\r')
        weir_log_write(&scene->desc->log, "%s: its last line has no end, so it may have been cut short", path);
}
