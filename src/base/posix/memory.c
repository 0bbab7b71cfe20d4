/* How much memory is free, from Linux's /proc, control groups (cgroups) and resource limits. A system without
 * them is judged by its physical memory. */
#include "base/memory.h"

#include "base/file.h"

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static FILE *open_in(const char *folder, const char *name) {
    char path[WEIR_PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < WEIR_PATH_MAX ? fopen(path, "re") : NULL;
}

/* The number after `key` at the start of a line, or `absent`. */
static uint64_t read_number(const char *folder, const char *name, const char *key, uint64_t absent) {
    FILE *file = open_in(folder, name);
    if (!file)
        return absent;
    char line[256];
    char *end = NULL;
    const char *digits = line + strlen(key);
    uint64_t value = 0;
    while (!end && fgets(line, sizeof line, file))
        if (strncmp(line, key, strlen(key)) == 0)
            value = strtoull(digits, &end, 10);
    fclose(file);
    return end && end != digits ? value : absent;
}

/* The least room in a cgroup and its ancestors. Only anonymous memory counts as held, since the file cache can
 * be reclaimed. `unified` is cgroup v2. */
static uint64_t room_in_cgroups(const char *root, const char *group, bool unified) {
    char folder[WEIR_PATH_MAX];
    int length = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup%s%s", root, unified ? "" : "/memory", group);
    if (length >= WEIR_PATH_MAX)
        return UINT64_MAX;
    uint64_t room = UINT64_MAX;
    char *group_path = folder + length - strlen(group);
    for (;;) {
        uint64_t limit = read_number(folder, unified ? "memory.max" : "memory.limit_in_bytes", "", UINT64_MAX),
                 held = read_number(folder, "memory.stat", unified ? "anon " : "total_rss ", 0);
        if (limit != UINT64_MAX)
            room = WEIR_MIN(room, limit - WEIR_MIN(held, limit));
        char *slash = strrchr(group_path, '/');
        if (!slash)
            return room;
        *slash = 0;
    }
}

uint64_t weir_os_memory_under(const char *root) {
    uint64_t kibibytes = read_number(root, "proc/meminfo", "MemAvailable:", UINT64_MAX),
             room = kibibytes == UINT64_MAX ? kibibytes : kibibytes << 10;
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups)
        return room;
    for (char line[WEIR_PATH_MAX]; fgets(line, sizeof line, groups);) {
        line[strcspn(line, "\n")] = 0;
        const char *controller = strstr(line, ":memory:");
        uint64_t group_room = UINT64_MAX;
        if (strncmp(line, "0::", strlen("0::")) == 0)
            group_room = room_in_cgroups(root, line + strlen("0::"), true);
        else if (controller)
            group_room = room_in_cgroups(root, controller + strlen(":memory:"), false);
        room = WEIR_MIN(room, group_room);
    }
    fclose(groups);
    return room;
}

/* What a resource limit leaves beyond the size that /proc/self/status gives under `key`. */
static uint64_t room_under_limit(int resource, const char *key) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return UINT64_MAX;
    uint64_t held = read_number("/proc/self", "status", key, 0) << 10;
    return limit.rlim_cur - WEIR_MIN(held, limit.rlim_cur);
}

uint64_t weir_os_memory(void) {
    uint64_t rooms[] = {(uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
                        weir_os_memory_under(""), room_under_limit(RLIMIT_AS, "VmSize:"),
                        room_under_limit(RLIMIT_DATA, "VmData:")};
    uint64_t room = UINT64_MAX;
    for (size_t i = 0; i < WEIR_COUNT(rooms); i++)
        room = WEIR_MIN(room, rooms[i]);
    /* The rest is left to the libraries, whose memory is not counted, and to other programs. */
    return room / 4 * 3;
}

uint64_t weir_os_resident_bytes(void) {
    return read_number("/proc/self", "status", "VmRSS:", 0) << 10;
}

/* glibc reserves a stack of 8 MiB and an arena of 64 MiB for each thread. Libraries abort when addresses run
 * out. */
uint32_t weir_os_max_threads(void) {
    enum { THREAD_ADDRESS_BYTES = (8 + 64) << 20 };
    uint64_t threads = room_under_limit(RLIMIT_AS, "VmSize:") / 4 / THREAD_ADDRESS_BYTES;
    return (uint32_t)WEIR_MIN(threads, UINT32_MAX);
}

void weir_os_trim_malloc(void) {
    malloc_trim(0);
}

/* Unless it is set, glibc raises this to the size of each large block that is freed. */
void weir_os_keep_malloc_lean(void) {
    mallopt(M_MMAP_THRESHOLD, 256 << 10);
}

size_t weir_os_page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

void *weir_os_allocate_pages(size_t bytes) {
    void *start = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return start == MAP_FAILED ? NULL : start; /* NOLINT(performance-no-int-to-ptr) */
}

void weir_os_free_pages(void *start, size_t bytes) {
    munmap(start, bytes);
}
