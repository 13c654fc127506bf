/* What each signal does to a supervisor, and the status that it gives of itself. */
#include <signal.h>

#include "base/log.h"
#include "master/service.h"
#include "shm/wake_up.h"

static const double progress_interval_seconds = 0.2;

static void stop(service *self)
{
    if (self->signalled) {
        log_warning("stopping at once: the calls in flight are left unknown");
        worker_pool_kill_all(&self->pool);
        return;
    }
    self->signalled = true;
    log_info("draining: calls in flight have %s to finish; signal again to stop at once",
             duration_format(self->config->drain_timeout).text);
    service_drain(self);
}

static void ask_status(service *self, own_status *asking, void (*done)(op_call *call))
{
    if (asking->in_progress)
        return;
    *asking = (own_status){ .call = { .operation = &op_status, .done = done },
                            .owner = self,
                            .in_progress = true };
    commit_loop_take_call(self, &asking->call);
}

static void end_status(op_call *call)
{
    ((own_status *)call)->in_progress = false;
    op_release(call);
}

static void write_dump(op_call *call)
{
    buffer *line = &call->reply;
    if (line->length == 0 || line->bytes[line->length - 1] != '\n')
        buffer_add_text(line, "\n");
    log_verbatim(buffer_span(line));
    end_status(call);
}

static void pass_on_progress(op_call *call)
{
    const supervisor_options *options = &((own_status *)call)->owner->options;
    if (call->status < 400)
        options->progress(options->watcher, buffer_span(&call->reply));
    end_status(call);
}

static void on_progress_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    service *self = timer->data;
    ask_status(self, &self->progress, pass_on_progress);
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)loop, (void)events;
    service *self = watcher->data;
    if (watcher->signum == SIGHUP) {
        self->reload_wanted = true;
    } else if (watcher->signum == SIGUSR1) {
        ask_status(self, &self->dump, write_dump);
    } else if (watcher->signum == SIGCHLD) {
        self->write_wanted |= worker_pool_reap(&self->pool);
        child_supervisor_reap(&self->db_client);
    } else {
        stop(self);
    }
}

void signals_hold(void)
{
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGHUP);
    sigaddset(&held, SIGUSR1);
    sigaddset(&held, WAKE_UP_SIGNAL); /* for good: it is the writer thread's */
    sigprocmask(SIG_BLOCK, &held, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
}

void signals_start(service *self)
{
    static const int numbers[SERVICE_SIGNALS] = { SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGCHLD };
    sigset_t handled;
    sigemptyset(&handled);
    for (size_t i = 0; i < SERVICE_SIGNALS; i++) {
        ev_signal_init(&self->signals[i], on_signal, numbers[i]);
        self->signals[i].data = self;
        ev_signal_start(self->loop, &self->signals[i]);
        sigaddset(&handled, numbers[i]);
    }
    sigprocmask(SIG_UNBLOCK, &handled, NULL);
    ev_timer_init(&self->progress_tick, on_progress_tick, 0, progress_interval_seconds);
    self->progress_tick.data = self;
    if (self->options.progress != NULL)
        ev_timer_start(self->loop, &self->progress_tick);
}

void signals_stop(service *self)
{
    signals_hold();
    for (size_t i = 0; i < SERVICE_SIGNALS; i++)
        ev_signal_stop(self->loop, &self->signals[i]);
}
