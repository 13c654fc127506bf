#include "master/writer_thread.h"

#include <errno.h>
#include <unistd.h>

#include "master/thread.h"
#include "shm/wake_up.h"

static void *run_rounds(void *argument)
{
    clerk *self = argument;
    nudge_accept();
    for (;;) {
        (void)TEMP_FAILURE_RETRY(sem_wait(&self->handed_over));
        if (self->work == NULL)
            return NULL;
        round_run(self->books, self->work);
        sem_post(&self->handed_back);
        ev_async_send(self->loop, &self->done);
    }
}

static void on_done(struct ev_loop *loop, ev_async *watcher, int events)
{
    (void)loop, (void)events;
    clerk *self = watcher->data;
    if (sem_trywait(&self->handed_back) != 0)
        return;
    self->work = NULL;
    self->returned(self->owner);
}

bool clerk_start(clerk *self, fault *problem)
{
    sem_init(&self->handed_over, 0, 0);
    sem_init(&self->handed_back, 0, 0);
    ev_async_init(&self->done, on_done);
    self->done.data = self;
    ev_async_start(self->loop, &self->done);
    self->running = thread_start(&self->thread, "bursar-clerk", run_rounds, self, problem);
    return self->running;
}

void clerk_stop(clerk *self)
{
    if (!self->running)
        return;
    clerk_hand_over(self, NULL);
    pthread_join(self->thread, NULL);
    ev_async_stop(self->loop, &self->done);
    self->running = false;
}

void clerk_hand_over(clerk *self, ledger_round *work)
{
    INVARIANT(self->work == NULL, "there is one round at a time");
    self->work = work;
    sem_post(&self->handed_over);
}
