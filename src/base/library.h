/* Finds functions in a shared library of the system's, while running. A port replaces posix/library.c. */
#ifndef WEIR_BASE_LIBRARY_H
#define WEIR_BASE_LIBRARY_H

typedef void (*weir_function)(void);

/* A function of the Vulkan loader, which then stays loaded. NULL if either is missing. */
weir_function weir_find_in_vulkan_loader(const char *name);

#endif
