/* Helper programs on POSIX: posix_spawn, a pipe and resource limits. The caller is never forked. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "base/process.h"

#include "base/posix/failure.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static bool find_in(const char *folder, size_t length, const char *name, char path[WEIR_PATH_MAX]) {
    static const char *const below[] = {"", "weir/"};
    for (size_t i = 0; i < WEIR_COUNT(below); i++)
        if (snprintf(path, WEIR_PATH_MAX, "%.*s/%s%s", (int)length, folder, below[i], name) < WEIR_PATH_MAX &&
            access(path, X_OK) == 0)
            return true;
    return false;
}

static bool find_beside(const char *file, const char *name, char path[WEIR_PATH_MAX]) {
    char resolved[WEIR_PATH_MAX];
    return weir_path_resolve(file, resolved, NULL) == WEIR_OK &&
           find_in(resolved, (size_t)(weir_base_name(resolved) - 1 - resolved), name, path);
}

#ifdef __GLIBC__
/* A static library has no place of its own, so its link flags add the helper's folder to the run path. */
static bool find_along_run_path(const void *address, const char *name, char path[WEIR_PATH_MAX]) {
    void *binary;
    Dl_serinfo sizes;
    if (!dladdr1(address, &(Dl_info){0}, &binary, RTLD_DL_LINKMAP) || dlinfo(binary, RTLD_DI_SERINFOSIZE, &sizes))
        return false;
    Dl_serinfo *search = malloc(WEIR_MAX(sizes.dls_size, sizeof sizes));
    if (!search)
        return false;
    *search = sizes;
    unsigned count = dlinfo(binary, RTLD_DI_SERINFO, search) ? 0 : search->dls_cnt;
    bool found = false;
    for (const Dl_serpath *folder = search->dls_serpath; count-- && !found; folder++)
        found = folder->dls_name[0] == '/' && find_in(folder->dls_name, strlen(folder->dls_name), name, path);
    free(search);
    return found;
}
#else
#define find_along_run_path(address, name, path) false
#endif

bool weir_program_find(const char *name, const char *installed, char path[WEIR_PATH_MAX]) {
    static const char here = 0;
    Dl_info binary;
    /* A program's name is its first argument, which without a slash is no path. */
    bool has_path = dladdr(&here, &binary) && binary.dli_fname && strchr(binary.dli_fname, '/');
    return (has_path && find_beside(binary.dli_fname, name, path)) || find_beside("/proc/self/exe", name, path) ||
           find_along_run_path(&here, name, path) || find_in(installed, strlen(installed), name, path);
}

/* Gives an error number. The child inherits neither the caller's ignored signals nor its blocked ones. */
static int spawn(const char *const *arguments, int output, pid_t *child) {
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t all, none;
    sigfillset(&all);
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&files);
    int code = posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (!code)
        code = posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (!code)
        code = posix_spawn(child, arguments[0], &files, &attributes, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return code;
}

weir_status weir_process_start(const char *const *arguments, weir_process *process, weir_error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return system_failure(error, "make a pipe");
    pid_t child = 0;
    FILE *output = fdopen(ends[0], "r");
    int code = output ? spawn(arguments, ends[1], &child) : ENOMEM;
    close(ends[1]);
    *process = (weir_process){child, output};
    if (!code)
        return WEIR_OK;
    if (output)
        fclose(output);
    else
        close(ends[0]);
    errno = code;
    return weir_error_name(error, system_failure(error, "start it"), arguments[0]);
}

bool weir_process_finish(weir_process *process) {
    fclose(process->output);
    /* A program that reaps its own children may have taken the status. */
    int status = 0;
    while (waitpid((pid_t)process->id, &status, 0) < 0 && errno == EINTR) {
    }
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGXCPU;
}

/* A limit that is lower already stays. */
static void lower_limit(int resource, uint64_t value) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0) {
        limit.rlim_cur = WEIR_MIN(limit.rlim_cur, value);
        setrlimit(resource, &limit);
    }
}

FILE *weir_process_confine(uint64_t bytes, uint32_t seconds) {
    char pages[32];
    FILE *sizes = fopen("/proc/self/statm", "re");
    if (sizes && fgets(pages, sizeof pages, sizes))
        lower_limit(RLIMIT_AS, strtoull(pages, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE) + bytes);
    if (sizes)
        fclose(sizes);
    lower_limit(RLIMIT_CORE, 0);
    lower_limit(RLIMIT_CPU, seconds);
    int output = fcntl(STDOUT_FILENO, F_DUPFD, STDERR_FILENO + 1);
    return output >= 0 && dup2(STDERR_FILENO, STDOUT_FILENO) >= 0 ? fdopen(output, "w") : NULL;
}
