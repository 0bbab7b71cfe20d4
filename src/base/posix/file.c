/* Files on POSIX. An output is written under a temporary name, made durable, and renamed into place. */
#include "base/file.h"

#include "base/posix/failure.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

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
    struct stat info;
    if (fstat(descriptor, &info) != 0 || !S_ISREG(info.st_mode)) {
        close(descriptor);
        return WEIR_FAIL(error, WEIR_IO, "not a regular file");
    }
    *file = (weir_file){descriptor, true};
    *size = (uint64_t)info.st_size;
    return WEIR_OK;
}

weir_status weir_file_create_private(const char *path, weir_file *file, weir_error *error) {
    int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (descriptor < 0)
        return system_failure(error, "write");
    *file = (weir_file){descriptor, true};
    return WEIR_OK;
}

weir_status weir_file_open_to_update(const char *path, weir_file *file, uint64_t *size, weir_error *error) {
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666);
    if (descriptor < 0)
        return system_failure(error, "write");
    struct stat info;
    if (fstat(descriptor, &info) != 0 || !S_ISREG(info.st_mode) || info.st_nlink > 1) {
        close(descriptor);
        return WEIR_FAIL(error, WEIR_IO, "cannot write: it is not a regular file, or has a second name");
    }
    *file = (weir_file){descriptor, true};
    *size = (uint64_t)info.st_size;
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
        ssize_t result = pread(file.descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (result == 0)
            return WEIR_FAIL(error, WEIR_TRUNCATED, "truncated: the file ends before byte %" PRIu64, offset + size);
        if (result < 0 && errno != EINTR)
            return system_failure(error, "read");
        done += result > 0 ? (size_t)result : 0;
    }
    return WEIR_OK;
}

weir_status weir_file_write(weir_file file, uint64_t offset, const void *bytes, size_t size, weir_error *error) {
    for (size_t done = 0; done < size;) {
        ssize_t result = pwrite(file.descriptor, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (result < 0 && errno != EINTR)
            return system_failure(error, "write");
        done += result > 0 ? (size_t)result : 0;
    }
    return WEIR_OK;
}

weir_status weir_file_size(weir_file file, uint64_t *size, weir_error *error) {
    struct stat info;
    if (fstat(file.descriptor, &info) != 0)
        return system_failure(error, "read");
    *size = (uint64_t)info.st_size;
    return WEIR_OK;
}

weir_status weir_file_truncate(weir_file file, uint64_t size, weir_error *error) {
    return ftruncate(file.descriptor, (off_t)size) == 0 ? WEIR_OK : system_failure(error, "write");
}

void weir_file_close(weir_file *file) {
    if (file->open)
        close(file->descriptor);
    file->open = false;
}

uint64_t weir_file_free_bytes(weir_file file) {
    struct statvfs disk;
    if (fstatvfs(file.descriptor, &disk) != 0 || !disk.f_blocks)
        return UINT64_MAX;
    return (uint64_t)disk.f_bavail * disk.f_frsize;
}

void weir_file_touch(weir_file file) {
    futimens(file.descriptor, NULL);
}

bool weir_path_describe(const char *path, weir_path_info *facts) {
    struct stat info;
    if (lstat(path, &info) != 0)
        return false;
    facts->kind = WEIR_PATH_FILE;
    if (S_ISDIR(info.st_mode))
        facts->kind = WEIR_PATH_FOLDER;
    else if (S_ISLNK(info.st_mode))
        facts->kind = WEIR_PATH_LINK;
    facts->size = (uint64_t)info.st_size;
    facts->changed = (uint64_t)info.st_mtim.tv_sec * 1000000000 + (uint64_t)info.st_mtim.tv_nsec;
    return true;
}

bool weir_path_remove(const char *path) {
    return unlink(path) == 0;
}

weir_status weir_path_rename(const char *from, const char *to, weir_error *error) {
    return rename(from, to) == 0 ? WEIR_OK : system_failure(error, "write");
}

static bool same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool weir_path_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && same_file(&first, &second);
}

void weir_path_temporary(char path[WEIR_PATH_MAX]) {
    const char *folder = getenv("TMPDIR");
    snprintf(path, WEIR_PATH_MAX, "%s/weir", folder && *folder ? folder : "/tmp");
}

weir_status weir_path_resolve(const char *path, char resolved[WEIR_PATH_MAX], weir_error *error) {
    return realpath(path, resolved) ? WEIR_OK : system_failure(error, "open");
}

bool weir_path_lies_in(const char *resolved, const char *folder) {
    char top[WEIR_PATH_MAX];
    if (weir_path_resolve(folder, top, NULL) != WEIR_OK)
        return false;
    size_t length = strlen(top);
    return strncmp(resolved, top, length) == 0 && (resolved[length] == '/' || !resolved[length] || length == 1);
}

weir_status weir_file_map_range(weir_file file, uint64_t offset, size_t size, weir_mapping *mapping,
                                weir_error *error) {
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file.descriptor, (off_t)offset);
    if (bytes == MAP_FAILED) /* NOLINT(performance-no-int-to-ptr) */
        return system_failure(error, "read");
    *mapping = (weir_mapping){bytes, size};
    return WEIR_OK;
}

weir_status weir_file_map(const char *path, weir_mapping *mapping, weir_error *error) {
    weir_file file = {0};
    uint64_t size = 0;
    WEIR_TRY(weir_file_open(path, &file, &size, error));
    weir_status status = size ? weir_file_map_range(file, 0, size, mapping, error)
                              : WEIR_FAIL(error, WEIR_TRUNCATED, "the file is empty");
    weir_file_close(&file);
    return status;
}

weir_status weir_file_map_scratch(const char *path, size_t size, weir_mapping *mapping, weir_error *error) {
    weir_file file = {0};
    WEIR_TRY(weir_file_scratch(path, &file, error));
    /* Allocated up front, since a full disk would otherwise raise SIGBUS at a store. */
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

/* The temporary name is fixed, so that the next run takes over what a killed one left. */
static weir_status name_temporary(const char *path, char name[WEIR_PATH_MAX], weir_error *error) {
    return name_beside(path, ".weir-part", name, error);
}

weir_status weir_file_check_spared(const char *input, const char *output, weir_error *error) {
    char temporary[WEIR_PATH_MAX];
    if (weir_path_same_file(input, output) ||
        (name_temporary(output, temporary, NULL) == WEIR_OK && weir_path_same_file(input, temporary)))
        return WEIR_FAIL(error, WEIR_INVALID, "writing %s would overwrite the input %s", output, input);
    return WEIR_OK;
}

/* Renaming over a link would replace the link, even one such as /dev/stdout. */
weir_status weir_output_check(const char *path, bool *exists, weir_error *error) {
    struct stat info;
    bool found = lstat(path, &info) == 0;
    if (exists)
        *exists = found;
    if (!found || S_ISREG(info.st_mode))
        return WEIR_OK;
    const char *kind = "a device or a pipe";
    if (S_ISDIR(info.st_mode))
        kind = "a folder";
    else if (S_ISLNK(info.st_mode))
        kind = "a symbolic link";
    return WEIR_FAIL(error, WEIR_IO, "cannot write: it is %s, not a regular file", kind);
}

/* Locks and empties the temporary file. The lock tells one that is being written from one that was left behind. */
static weir_status take_temporary(int descriptor, const char *name, weir_error *error) {
    struct stat held, named;
    bool locked = flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
    if (!locked || fstat(descriptor, &held) != 0 || lstat(name, &named) != 0 || !same_file(&held, &named))
        return WEIR_FAIL(error, WEIR_IO, "cannot write: another process is writing it");
    return weir_file_truncate((weir_file){descriptor, true}, 0, error);
}

weir_status weir_output_open(const char *path, weir_output *output, weir_error *error) {
    char name[WEIR_PATH_MAX];
    struct stat leftover;
    WEIR_TRY(weir_output_check(path, NULL, error));
    WEIR_TRY(name_temporary(path, name, error));
    if (lstat(name, &leftover) == 0 && (!S_ISREG(leftover.st_mode) || leftover.st_nlink > 1))
        return WEIR_FAIL(error, WEIR_IO, "cannot write: %s is in the way", name);
    int descriptor = open(name, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0666);
    if (descriptor < 0)
        return system_failure(error, "write");
    weir_status status = take_temporary(descriptor, name, error);
    if (status == WEIR_OK)
        *output = (weir_output){.file = {descriptor, true}, .path = path, .pending = true};
    else
        close(descriptor);
    return status;
}

weir_status weir_file_sync(weir_file file, bool whole_disk, weir_error *error) {
    long result = whole_disk ? syscall(SYS_syncfs, file.descriptor) : fdatasync(file.descriptor);
    return result == 0 ? WEIR_OK : system_failure(error, "write");
}

weir_status weir_output_commit(weir_output *output, weir_error *error) {
    char name[WEIR_PATH_MAX];
    WEIR_TRY(name_temporary(output->path, name, error));
    if ((output->file.open && fdatasync(output->file.descriptor) != 0) || rename(name, output->path) != 0)
        return system_failure(error, "write");
    output->pending = false;
    weir_file_close(&output->file);
    return WEIR_OK;
}

void weir_output_close(weir_output *output) {
    char name[WEIR_PATH_MAX];
    if (output->pending && name_temporary(output->path, name, NULL) == WEIR_OK)
        unlink(name);
    output->pending = false;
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
