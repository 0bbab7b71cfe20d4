/* The byte sources that the library brings: a file, and memory. */
#include "base/heap.h"
#include "base/os.h"

#include <weir/pack.h>

typedef struct local_bytes {
    weir_heap heap;
    weir_file file;
    const uint8_t *data;
    size_t size;
    char name[];
} local_bytes;

static void read_local(void *user, weir_read *read) {
    const local_bytes *local = user;
    weir_status status = WEIR_OK;
    if (local->file.open)
        status = weir_file_read(local->file, read->offset, read->to, read->size, &read->error);
    else if (read->offset <= local->size && read->size <= local->size - read->offset)
        memcpy(read->to, local->data + read->offset, read->size);
    else
        status = WEIR_FAIL(&read->error, WEIR_TRUNCATED, "truncated: it ends at byte %zu", local->size);
    read->finish(read, status);
}

static void close_local(void *user) {
    weir_file_close(&((local_bytes *)user)->file);
    weir_object_destroy(user);
}

static weir_status open_local(const char *name, weir_file file, const void *data, uint64_t size,
                              const weir_allocator *allocator, weir_bytes *bytes, weir_error *error) {
    size_t name_bytes = strlen(name) + 1;
    local_bytes *local =
        size ? weir_object_create(allocator ? *allocator : (weir_allocator){0}, 0, sizeof *local + name_bytes)
             : NULL;
    if (!local) {
        weir_file_close(&file);
        return size ? WEIR_OUT_OF_MEMORY(error) : WEIR_FAIL(error, WEIR_TRUNCATED, "it is empty");
    }
    local->file = file;
    local->data = data;
    local->size = size;
    *bytes = (weir_bytes){read_local, close_local, local, size, memcpy(local->name, name, name_bytes)};
    return WEIR_OK;
}

weir_status weir_bytes_open_file(const char *path, const weir_allocator *allocator, weir_bytes *bytes,
                                 weir_error *error) {
    weir_file file;
    uint64_t size;
    weir_status status = weir_file_open(path, &file, &size, error);
    if (status == WEIR_OK)
        status = open_local(path, file, NULL, size, allocator, bytes, error);
    return weir_error_name(error, status, path);
}

weir_status weir_bytes_open_memory(const void *data, size_t size, const weir_allocator *allocator,
                                   weir_bytes *bytes, weir_error *error) {
    const char *name = "pack in memory";
    return weir_error_name(error, open_local(name, (weir_file){0}, data, size, allocator, bytes, error), name);
}
