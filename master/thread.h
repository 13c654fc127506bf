/* Threads of the supervisor. */
#pragma once

#include <pthread.h>

#include "base/error.h"

/* Starts a thread that takes no signals, which are the loop's to handle. */
bool thread_start(pthread_t *thread, const char *name, void *(*run)(void *argument), void *argument,
                  error *problem);
