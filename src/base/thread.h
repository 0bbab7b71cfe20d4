/* Threads and locks, from the operating system. A port replaces the two types here, and posix/thread.c. */
#ifndef WEIR_BASE_THREAD_H
#define WEIR_BASE_THREAD_H

#include "base/common.h"

#ifdef __wasm__
typedef int weir_lock, weir_thread;
#else
#include <pthread.h>

/* A mutex with its one condition. */
typedef struct weir_lock {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
} weir_lock;

typedef pthread_t weir_thread;
#endif

void weir_lock_init(weir_lock *lock);
void weir_lock_destroy(weir_lock *lock);
void weir_lock_acquire(weir_lock *lock);
void weir_lock_release(weir_lock *lock);
/* Releases the lock until woken, which may happen without cause. */
void weir_lock_wait(weir_lock *lock);
void weir_lock_wake_one(weir_lock *lock);
void weir_lock_wake_all(weir_lock *lock);

bool weir_thread_start(weir_thread *thread, void *(*run)(void *), void *argument);
void weir_thread_join(weir_thread thread);

/* How many cores this process may run on. */
uint32_t weir_os_cores(void);

#endif
