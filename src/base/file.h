/* Files, from the operating system: reading, mapping, and replacing atomically. A port replaces posix/file.c.
 * Errors give the cause, and leave naming the file to the caller. */
#ifndef WEIR_BASE_FILE_H
#define WEIR_BASE_FILE_H

#include "base/common.h"

typedef struct weir_file {
    int descriptor;
    bool open;
} weir_file;

/* A regular file, for reading. */
weir_status weir_file_open(const char *path, weir_file *file, uint64_t *size, weir_error *error);
/* A new file that only this user may read. Fails if the path is taken. */
weir_status weir_file_create_private(const char *path, weir_file *file, weir_error *error);
/* A regular file with no other name, for reading and writing. It is created if it is absent. */
weir_status weir_file_open_to_update(const char *path, weir_file *file, uint64_t *size, weir_error *error);
/* A nameless file beside `path`, which vanishes when closed. */
weir_status weir_file_scratch(const char *path, weir_file *file, weir_error *error);
/* These two transfer all `size` bytes or fail, and may run on several threads at once. */
weir_status weir_file_read(weir_file file, uint64_t offset, void *bytes, size_t size, weir_error *error);
weir_status weir_file_write(weir_file file, uint64_t offset, const void *bytes, size_t size, weir_error *error);
/* Its current size, which may differ from that at opening. */
weir_status weir_file_size(weir_file file, uint64_t *size, weir_error *error);
weir_status weir_file_truncate(weir_file file, uint64_t size, weir_error *error);
void weir_file_close(weir_file *file);
/* What this user may still write to the file's disk; UINT64_MAX if it does not say. */
uint64_t weir_file_free_bytes(weir_file file);
/* Sets the time of its last change to now. */
void weir_file_touch(weir_file file);

typedef enum weir_path_kind { WEIR_PATH_FILE, WEIR_PATH_FOLDER, WEIR_PATH_LINK } weir_path_kind;

typedef struct weir_path_info {
    weir_path_kind kind; /* a device or a pipe counts as a file */
    uint64_t size;
    uint64_t changed; /* in nanoseconds since 1970 */
} weir_path_info;

/* False if nothing is there. Of a link, it describes the link. */
bool weir_path_describe(const char *path, weir_path_info *facts);
bool weir_path_remove(const char *path);
/* Replaces whatever file is at `to`, in one step. */
weir_status weir_path_rename(const char *from, const char *to, weir_error *error);
bool weir_path_same_file(const char *a, const char *b);

enum { WEIR_PATH_MAX = 4096 };

/* A path in the system's folder for temporary files, for scratch files to lie beside. */
void weir_path_temporary(char path[WEIR_PATH_MAX]);
/* The file's name without its folder. */
static inline const char *weir_base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* The absolute path with every link resolved. */
weir_status weir_path_resolve(const char *path, char resolved[WEIR_PATH_MAX], weir_error *error);
/* Whether a resolved path is `folder`, or lies below it. */
bool weir_path_lies_in(const char *resolved, const char *folder);

typedef struct weir_mapping {
    const uint8_t *bytes;
    size_t size;
} weir_mapping;

/* The whole file, read-only. An empty one fails. */
weir_status weir_file_map(const char *path, weir_mapping *mapping, weir_error *error);
/* Zeroed, writable bytes in a nameless file beside `path`, which the system may page out. */
weir_status weir_file_map_scratch(const char *path, size_t size, weir_mapping *mapping, weir_error *error);
/* Some of an open file, read-only. `offset` is a multiple of WEIR_MAPPING_ALIGNMENT. */
enum { WEIR_MAPPING_ALIGNMENT = 64 << 10 };
weir_status weir_file_map_range(weir_file file, uint64_t offset, size_t size, weir_mapping *mapping,
                                weir_error *error);
/* Lets the system drop a mapping's resident pages. Its bytes stay as they are, and are read again on use. */
void weir_mapping_release(weir_mapping mapping);
void weir_file_unmap(weir_mapping *mapping);

/* A file that takes the place of `path` when committed. Closing it sooner leaves `path` alone. */
typedef struct weir_output {
    weir_file file;
    const char *path;
    bool pending; /* its temporary file exists */
} weir_output;

/* Refuses a path that holds anything but a regular file. `exists` is optional. */
weir_status weir_output_check(const char *path, bool *exists, weir_error *error);
weir_status weir_output_open(const char *path, weir_output *output, weir_error *error);
/* Makes a file durable, or with `whole_disk` all of its file system. An output's file may be closed before the
 * commit, which frees the descriptor and the lock against other writers; the caller must then make it durable
 * with this. */
weir_status weir_file_sync(weir_file file, bool whole_disk, weir_error *error);
weir_status weir_output_commit(weir_output *output, weir_error *error);
void weir_output_close(weir_output *output);

#endif
