#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts a thread that takes no signal, and little address space, which may be what is short. */
bool thread_start_quiet(pthread_t *thread, void *(*routine)(void *arg), void *arg);

/* The kernel's id of one of our threads. */
pid_t thread_tid(pthread_t thread);
