/* Formatting with stb_sprintf. The C library's would bring its files and its long doubles along. */
#define STB_SPRINTF_IMPLEMENTATION
#define STB_SPRINTF_NOFLOAT
#define STB_SPRINTF_DECORATE(name) print_##name
#include <stb/stb_sprintf.h>
#include <stdio.h>

int vsnprintf(char *restrict to, size_t size, const char *restrict format, va_list arguments) {
    return print_vsnprintf(to, (int)size, format, arguments);
}
