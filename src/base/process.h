/* A helper program, for code that a damaged file can crash: finding it, starting it and reading what it writes.
 * Only the baker uses it. A port replaces posix/process.c. */
#ifndef WEIR_BASE_PROCESS_H
#define WEIR_BASE_PROCESS_H

#include "base/file.h"

#include <stdio.h>

/* Looks beside the binary that holds this code, beside the running program, along that binary's search path for
 * libraries, and last in `installed`. It tries each folder's `weir` folder too. */
bool weir_program_find(const char *name, const char *installed, char path[WEIR_PATH_MAX]);

typedef struct weir_process {
    int64_t id;
    FILE *output; /* what it writes */
} weir_process;

/* `arguments` starts with the program's path, and ends with NULL. */
weir_status weir_process_start(const char *const *arguments, weir_process *process, weir_error *error);
/* Closes its output, which ends it at its next write, and waits. True if it had run out of time. */
bool weir_process_finish(weir_process *process);

/* For the helper itself: limits it to `bytes` more memory and `seconds` of processor time. Gives the stream that
 * its parent reads, or NULL. Nothing that a library prints reaches that stream. */
FILE *weir_process_confine(uint64_t bytes, uint32_t seconds);

#endif
