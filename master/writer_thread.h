/* The clerk: the thread that runs rounds, one at a time.
 *
 * While it waits for the disk or the write lock, the supervisor's loop goes on reading requests,
 * taking signals and reaping workers. The two share nothing but the round that is handed over and
 * back; between rounds the loop may use the books itself. */
#pragma once

#include <ev.h>
#include <pthread.h>
#include <semaphore.h>

#include "master/group_commit.h"

typedef struct {
    struct ev_loop *loop;
    bookkeeping *books;
    void (*returned)(void *owner); /* called from the loop when the round is done */
    void *owner;

    ledger_round *work; /* NULL between rounds */
    pthread_t thread;
    bool running;
    sem_t handed_over;
    sem_t handed_back;
    ev_async done;
} clerk;

/* The caller has set the first four fields. */
bool clerk_start(clerk *self, fault *problem);
/* Only between rounds. */
void clerk_stop(clerk *self);
void clerk_hand_over(clerk *self, ledger_round *work);
