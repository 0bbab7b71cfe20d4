#include "base/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

static weir_status system_failure(weir_error *error, const char *action) {
    int code = errno;
    char cause[128] = "";
    strerror_r(code, cause, sizeof cause);
    return WEIR_FAIL(error, code == ENOENT ? WEIR_NOT_FOUND : WEIR_IO, "cannot %s: %s", action, cause);
}

static weir_status name_beside(const char *path, const char *suffix, char name[WEIR_PATH_MAX], weir_error *error) {
    if (snprintf(name, WEIR_PATH_MAX, "%s%s", path, suffix) >= WEIR_PATH_MAX)
        return WEIR_FAIL(error, WEIR_INVALID, "the path is too long");
    return WEIR_OK;
}

weir_status weir_file_open(const char *path, weir_file *file, uint64_t *size, weir_error *error) {
    /* Without O_NONBLOCK, opening a named pipe would hang. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return system_failure(error, "open");
    struct stat about;
    if (fstat(descriptor, &about) != 0 || !S_ISREG(about.st_mode)) {
        close(descriptor);
        return WEIR_FAIL(error, WEIR_IO, "not a regular file");
    }
    *file = (weir_file){descriptor, true};
    *size = (uint64_t)about.st_size;
    return WEIR_OK;
}

weir_status weir_file_scratch(const char *path, weir_file *file, weir_error *error) {
    char name[WEIR_PATH_MAX];
    WEIR_TRY(name_beside(path, ".XXXXXX", name, error));
    int descriptor = mkstemp(name);
    if (descriptor < 0)
        return system_failure(error, "write");
    unlink(name);
    *file = (weir_file){descriptor, true};
    return WEIR_OK;
}

weir_status weir_file_read(weir_file file, uint64_t offset, void *bytes, size_t size, weir_error *error) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(file.descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got == 0)
            return WEIR_FAIL(error, WEIR_TRUNCATED, "truncated: the file ends before byte %" PRIu64, offset + size);
        if (got < 0 && errno != EINTR)
            return system_failure(error, "read");
        done += got > 0 ? (size_t)got : 0;
    }
    return WEIR_OK;
}

weir_status weir_file_write(weir_file file, uint64_t offset, const void *bytes, size_t size, weir_error *error) {
    for (size_t done = 0; done < size;) {
        ssize_t put = pwrite(file.descriptor, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return system_failure(error, "write");
        done += put > 0 ? (size_t)put : 0;
    }
    return WEIR_OK;
}

void weir_file_close(weir_file *file) {
    if (file->open)
        close(file->descriptor);
    file->open = false;
}

uint64_t weir_file_free_bytes(weir_file file) {
    struct statvfs disk;
    return fstatvfs(file.descriptor, &disk) == 0 && disk.f_blocks ? (uint64_t)disk.f_bavail * disk.f_frsize
                                                                  : UINT64_MAX;
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool weir_path_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && same_file(&first, &second);
}

weir_status weir_path_resolve(const char *path, char resolved[WEIR_PATH_MAX], weir_error *error) {
    return realpath(path, resolved) ? WEIR_OK : system_failure(error, "open");
}

weir_status weir_file_map(const char *path, weir_mapping *mapping, weir_error *error) {
    weir_file file = {0};
    uint64_t size = 0;
    WEIR_TRY(weir_file_open(path, &file, &size, error));
    void *bytes = size ? mmap(NULL, size, PROT_READ, MAP_PRIVATE, file.descriptor, 0) : NULL;
    weir_status status = WEIR_OK;
    if (!size)
        status = WEIR_FAIL(error, WEIR_TRUNCATED, "the file is empty");
    else if (bytes == MAP_FAILED) /* NOLINT(performance-no-int-to-ptr) */
        status = system_failure(error, "read");
    else
        *mapping = (weir_mapping){bytes, size};
    weir_file_close(&file);
    return status;
}

weir_status weir_file_map_scratch(const char *path, size_t size, weir_mapping *mapping, weir_error *error) {
    weir_file file = {0};
    WEIR_TRY(weir_file_scratch(path, &file, error));
    /* Reserved now, as a full disk would later be a signal. */
    errno = posix_fallocate(file.descriptor, 0, (off_t)size);
    void *bytes = errno ? NULL : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.descriptor, 0);
    weir_status status = WEIR_OK;
    if (!bytes || bytes == MAP_FAILED) /* NOLINT(performance-no-int-to-ptr) */
        status = system_failure(error, "write");
    else
        *mapping = (weir_mapping){bytes, size};
    weir_file_close(&file);
    return status;
}

void weir_mapping_release(weir_mapping mapping) {
    if (mapping.bytes)
        madvise((void *)mapping.bytes, mapping.size, MADV_DONTNEED);
}

void weir_file_unmap(weir_mapping *mapping) {
    if (mapping->bytes)
        munmap((void *)mapping->bytes, mapping->size);
    *mapping = (weir_mapping){0};
}

/* The temporary name is fixed, so that the next run takes over what a killed one left. A lock tells the two apart.
 */
weir_status weir_output_open(const char *path, weir_output *output, weir_error *error) {
    struct stat named, held;
    if (stat(path, &named) == 0 && !S_ISREG(named.st_mode))
        return WEIR_FAIL(error, WEIR_IO, "cannot write: not a regular file");
    WEIR_TRY(name_beside(path, ".weir-part", output->temporary, error));
    int descriptor = open(output->temporary, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor < 0)
        return system_failure(error, "write");
    bool locked = flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    if (!locked || fstat(descriptor, &held) != 0 || stat(output->temporary, &named) != 0 ||
        !same_file(&held, &named)) {
        close(descriptor);
        return WEIR_FAIL(error, WEIR_IO, "cannot write: another process is writing it");
    }
    output->file = (weir_file){descriptor, true};
    output->path = path;
    if (ftruncate(descriptor, 0) == 0)
        return WEIR_OK;
    weir_status status = system_failure(error, "write");
    weir_output_close(output);
    return status;
}

weir_status weir_output_commit(weir_output *output, weir_error *error) {
    if (fdatasync(output->file.descriptor) != 0 || rename(output->temporary, output->path) != 0)
        return system_failure(error, "write");
    weir_file_close(&output->file);
    return WEIR_OK;
}

void weir_output_close(weir_output *output) {
    if (output->file.open)
        unlink(output->temporary);
    weir_file_close(&output->file);
}

weir_status weir_file_replace(const char *path, const void *bytes, size_t size, weir_error *error) {
    weir_output output = {0};
    weir_status status = weir_output_open(path, &output, error);
    if (status == WEIR_OK)
        status = weir_file_write(output.file, 0, bytes, size, error);
    if (status == WEIR_OK)
        status = weir_output_commit(&output, error);
    weir_output_close(&output);
    return weir_error_name(error, status, path);
}
