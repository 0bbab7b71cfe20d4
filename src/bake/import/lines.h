/* Reads a mapped text file a line at a time, for the tokeniser of text.h, without holding it in memory. */
#ifndef WEIR_BAKE_IMPORT_LINES_H
#define WEIR_BAKE_IMPORT_LINES_H

#include "bake/core/scene.h"

typedef struct weir_lines {
    weir_heap *heap;
    weir_mapping file;
    size_t next;           /* the offset of the next line */
    size_t released;       /* where it was when the file's pages were last given back */
    uint64_t number;       /* of the latest line, from 1 */
    WEIR_ARRAY(char) line; /* the caller frees its `data` */
} weir_lines;

/* Skips a byte-order mark, and refuses UTF-16. */
weir_status weir_lines_begin(weir_heap *heap, weir_mapping file, weir_lines *lines, weir_error *error);
/* `*line` ends in a line feed and lasts until the next call. It is NULL at the end of the file. */
weir_status weir_lines_next(weir_lines *lines, const char **line, weir_error *error);
/* A failure that quotes the latest line. It counts as truncation in the file's last. */
weir_status weir_lines_fail(const weir_lines *lines, const char *cause, weir_error *error);

#endif
