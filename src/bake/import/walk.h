/* Finds the models and images in a tree of folders. */
#ifndef WEIR_BAKE_IMPORT_WALK_H
#define WEIR_BAKE_IMPORT_WALK_H

#include "base/heap.h"

#include <weir/bake.h>

/* Formats are numbered with the models' first, and then by how much of a tile each keeps. */
enum { WEIR_MODEL_EXTENSIONS = 12, WEIR_INPUT_EXTENSIONS = 24 };

/* By the path's extension. WEIR_NONE for a file that is neither a model nor an image. */
uint32_t weir_format_of(const char *path);

static inline bool weir_format_is_image(uint32_t format) {
    return format != WEIR_NONE && format >= WEIR_MODEL_EXTENSIONS;
}

typedef struct weir_found_file {
    const char *path;     /* starts with the folder's, as that was given */
    const char *relative; /* the rest of it */
    uint32_t format;
} weir_found_file;

typedef WEIR_ARRAY(weir_found_file) weir_found_files;

/* Lists each file once, in byte order of its path, and tells `desc->files_read` of each folder. Hidden entries are
 * skipped. A link is followed if it stays in `folder` or one of `desc->folders`. Paths are in `memory`, and `files`
 * grows on its heap. */
weir_status weir_walk_folder(const weir_bake_desc *desc, const char *folder, weir_scope *memory,
                             weir_found_files *files, weir_error *error);
/* The same for files of every format, to search among, but it tells `desc->lookups`. What cannot be read is left
 * out without a word. */
weir_status weir_walk_all_files(const weir_bake_desc *desc, const char *folder, weir_scope *memory,
                                weir_found_files *files, weir_error *error);

#endif
