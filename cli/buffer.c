/* Outputs that are made in memory, on open_memstream. */
#include "cli.h"

#include <stdlib.h>

weir_status cli_buffer_open(cli_buffer *buffer, weir_error *error) {
    *buffer = (cli_buffer){0};
    buffer->file = open_memstream(&buffer->bytes, &buffer->size);
    return buffer->file ? WEIR_OK : weir_error_set(error, WEIR_NO_MEMORY, "out of memory");
}

weir_status cli_buffer_write(void *buffer, const void *bytes, size_t size, weir_error *error) {
    (void)error;
    fwrite(bytes, 1, size, ((cli_buffer *)buffer)->file);
    return WEIR_OK;
}

/* Closes its file, which leaves `bytes` to be freed. False if it ran out of memory. */
static bool finish(cli_buffer *buffer) {
    bool written = !ferror(buffer->file);
    return fclose(buffer->file) == 0 && written;
}

weir_status cli_buffer_save(cli_buffer *buffer, weir_status status, const char *path, weir_error *error) {
    if (!finish(buffer) && status == WEIR_OK)
        status = weir_error_set(error, WEIR_NO_MEMORY, "%s: out of memory", path);
    if (status == WEIR_OK)
        status = weir_file_replace(path, buffer->bytes, buffer->size, error);
    free(buffer->bytes);
    return status;
}

weir_status cli_buffer_append(cli_buffer *buffer, weir_status status, cli_buffer *to, weir_error *error) {
    if (!finish(buffer) && status == WEIR_OK)
        status = weir_error_set(error, WEIR_NO_MEMORY, "out of memory");
    if (status == WEIR_OK && to)
        status = cli_buffer_write(to, buffer->bytes, buffer->size, error);
    free(buffer->bytes);
    return status;
}
