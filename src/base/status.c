#include "base/common.h"

#include <stdarg.h>
#include <stdio.h>

/* Names come from files, and a sentence ends up on a terminal: C0 and C1 controls must not get through. */
static void format_plain(char *text, size_t size, const char *format, va_list arguments) {
    vsnprintf(text, size, format, arguments);
    for (unsigned char *c = (unsigned char *)text; *c; c++) {
        if (*c < 0x20 || *c == 0x7f)
            *c = '?';
        else if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0)
            c[0] = c[1] = '?';
    }
}

weir_status weir_error_set(weir_error *error, weir_status status, const char *format, ...) {
    if (!error)
        return status;
    weir_error filled = {.status = status};
    va_list arguments;
    va_start(arguments, format);
    format_plain(filled.message, sizeof filled.message, format, arguments);
    va_end(arguments);
    *error = filled;
    return status;
}

weir_status weir_error_name(weir_error *error, weir_status status, const char *name) {
    if (!error || status == WEIR_OK)
        return status;
    weir_error cause = *error;
    /* The cause matters more than the start of a long path. */
    size_t length = strlen(name), skipped = length > 240 ? length - 240 : 0;
    weir_error_set(error, status, "%s%s: %s", skipped ? "..." : "", name + skipped, cause.message);
    error->needed_bytes = cause.needed_bytes;
    error->available_bytes = cause.available_bytes;
    return status;
}

weir_status weir_error_copy(weir_error *error, const weir_error *from) {
    if (error && from->status != WEIR_OK)
        *error = *from;
    return from->status;
}

weir_status weir_error_budget(weir_error *error, const char *what, uint64_t needed, uint64_t available) {
    weir_error_set(error, WEIR_OVER_BUDGET, "%s need a budget of %" PRIu64 " bytes, and it is %" PRIu64, what,
                   needed, available);
    if (error) {
        error->needed_bytes = needed;
        error->available_bytes = available;
    }
    return WEIR_OVER_BUDGET;
}

void weir_log_write(const weir_log *log, const char *format, ...) {
    if (!log->write)
        return;
    char message[640];
    va_list arguments;
    va_start(arguments, format);
    format_plain(message, sizeof message, format, arguments);
    va_end(arguments);
    log->write(log->user, message);
}

const char *weir_version(void) {
    return WEIR_VERSION;
}
