/* One piece of work that another core does meanwhile. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Starts as { 0 }. */
typedef struct {
    pthread_t thread;
    bool has_thread;
} background_work;

/* Calls `run` in a new thread, or at once where none can be had. Whatever it uses is its own until
 * background_wait. */
void background_begin(background_work *work, void *(*run)(void *argument), void *argument);
/* Returns at once if nothing was begun since the last wait. */
void background_wait(background_work *work);
