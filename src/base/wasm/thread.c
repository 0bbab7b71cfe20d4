/* WebAssembly has one thread, as shared memory would need special headers from the server. So locks do nothing, and
 * nothing may wait. */
#include "base/thread.h"

/* NOLINTBEGIN(readability-non-const-parameter): the signatures are thread.h's */
void weir_lock_init(weir_lock *lock) {
    (void)lock;
}

void weir_lock_destroy(weir_lock *lock) {
    (void)lock;
}

void weir_lock_acquire(weir_lock *lock) {
    (void)lock;
}

void weir_lock_release(weir_lock *lock) {
    (void)lock;
}

void weir_lock_wait(weir_lock *lock) {
    (void)lock;
    __builtin_trap();
}

void weir_lock_wake_one(weir_lock *lock) {
    (void)lock;
}

void weir_lock_wake_all(weir_lock *lock) {
    (void)lock;
}

bool weir_thread_start(weir_thread *thread, void *(*run)(void *), void *argument) {
    (void)thread, (void)run, (void)argument;
    return false;
}
/* NOLINTEND(readability-non-const-parameter) */

void weir_thread_join(weir_thread thread) {
    (void)thread;
}

uint32_t weir_os_cores(void) {
    return 1;
}
