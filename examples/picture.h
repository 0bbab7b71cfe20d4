#ifndef EXAMPLE_PICTURE_H
#define EXAMPLE_PICTURE_H

#include <stdbool.h>
#include <stdint.h>

void save_png(const char *path, const void *rgba, uint32_t width, uint32_t height, bool bottom_up);

#endif
