/* Memory from the operating system, and how much it would give this process. A port replaces posix/memory.c. */
#ifndef WEIR_BASE_MEMORY_H
#define WEIR_BASE_MEMORY_H

#include "base/common.h"

/* Three quarters of the bytes that are free for this process, within its control groups and resource limits. */
uint64_t weir_os_memory(void);
/* The least that /proc and /sys below `root` allow; UINT64_MAX if they say nothing. */
uint64_t weir_os_memory_under(const char *root);
/* The bytes of this process that are in memory now, its code and mapped files included; 0 if it cannot tell. */
uint64_t weir_os_resident_bytes(void);
/* How many threads fit in a quarter of the address space that is left; UINT32_MAX if it has no limit. */
uint32_t weir_os_max_threads(void);

/* Has malloc give the system what it holds free. */
void weir_os_trim_malloc(void);
/* For the whole process: has it give back each large block as that is freed. */
void weir_os_keep_malloc_lean(void);

/* Whole pages, which leave the process's memory as soon as they are freed. Any run of them may be freed, whichever
 * calls it came from. NULL when out of memory. */
size_t weir_os_page_bytes(void);
void *weir_os_allocate_pages(size_t bytes);
void weir_os_free_pages(void *start, size_t bytes);

#endif
