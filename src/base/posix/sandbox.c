/* The sandbox on POSIX: a forked process under resource limits. */
#include "base/sandbox.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* A limit that is lower already stays. */
static void lower_limit(int resource, uint64_t value) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) == 0) {
        limit.rlim_cur = WEIR_MIN(limit.rlim_cur, value);
        setrlimit(resource, &limit);
    }
}

static void confine(uint64_t bytes, uint32_t seconds) {
    /* The alarm ends a child that is stuck on a lock which another thread held at the fork. */
    enum { WALL_SECONDS_PER_CPU_SECOND = 20 };
    sigset_t none;
    sigemptyset(&none);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    char pages[32];
    FILE *sizes = fopen("/proc/self/statm", "re");
    if (sizes && fgets(pages, sizeof pages, sizes))
        lower_limit(RLIMIT_AS, strtoull(pages, NULL, 10) * (uint64_t)sysconf(_SC_PAGESIZE) + bytes);
    if (sizes)
        fclose(sizes);
    lower_limit(RLIMIT_CORE, 0);
    lower_limit(RLIMIT_CPU, seconds);
    alarm(seconds * WALL_SECONDS_PER_CPU_SECOND);
    close(STDOUT_FILENO);
    close(STDERR_FILENO);
}

weir_status weir_os_run_sandboxed(weir_status (*work)(void *user, weir_error *error), void *user, uint64_t bytes,
                                  uint32_t seconds, weir_error *error) {
    /* The outcome comes through memory, as a program that reaps its children would take an exit status. */
    weir_error *shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED) /* NOLINT(performance-no-int-to-ptr) */
        return WEIR_OUT_OF_MEMORY(error);
    /* This stands unless the child lives to overwrite it. */
    weir_error_set(shared, WEIR_DAMAGED, "it is truncated or damaged: the library that reads it crashed");
    pid_t child = fork();
    if (child == 0) {
        confine(bytes, seconds);
        weir_error outcome = {0};
        outcome.status = work(user, &outcome);
        *shared = outcome;
        _exit(0);
    }
    int wait_status = 0;
    while (child > 0 && waitpid(child, &wait_status, 0) < 0 && errno == EINTR) {
    }
    if (child < 0)
        weir_error_set(shared, WEIR_IO, "cannot start a process to read it");
    else if (WIFSIGNALED(wait_status) && (WTERMSIG(wait_status) == SIGXCPU || WTERMSIG(wait_status) == SIGALRM))
        weir_error_set(shared, WEIR_UNSUPPORTED, "it takes more than %u seconds to read", seconds);
    weir_status status = weir_error_copy(error, shared);
    munmap(shared, sizeof *shared);
    return status;
}
