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

static void on_own_call_done(op_call *call)
{
    own_call *own = (own_call *)call;
    own->deliver(own->owner, call);
    own->in_progress = false;
    op_release(call);
}

static void make_own_call(own_call *own)
{
    if (own->in_progress)
        return;
    own->in_progress = true;
    own->call = (op_call){ .operation = own->operation, .done = on_own_call_done };
    commit_loop_take_call(own->owner, &own->call);
}

static void on_tick(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    make_own_call(timer->data);
}

/* It is made every `seconds`, unless that is 0. */
static void set_up_own_call(service *self, own_call *own, const operation *wanted,
                            void (*deliver)(const service *self, op_call *call), double seconds)
{
    *own = (own_call){ .owner = self, .operation = wanted, .deliver = deliver };
    ev_timer_init(&own->tick, on_tick, 0, seconds);
    own->tick.data = own;
    if (seconds > 0)
        ev_timer_start(self->loop, &own->tick);
}

static void log_status(const service *self, op_call *call)
{
    (void)self;
    buffer *line = &call->reply;
    if (line->length == 0 || line->bytes[line->length - 1] != '\n')
        buffer_add_text(line, "\n");
    log_verbatim(buffer_span(line));
}

static void report_progress(const service *self, op_call *call)
{
    if (call->status < 400)
        self->options.progress(self->options.watcher, buffer_span(&call->reply));
}

static void report_heartbeat(const service *self, op_call *call)
{
    (void)self;
    systemd_notify_heartbeat(call);
}

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)loop, (void)events;
    service *self = watcher->data;
    if (watcher->signum == SIGHUP) {
        self->reload_wanted = true;
    } else if (watcher->signum == SIGUSR1) {
        make_own_call(&self->dump);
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
    set_up_own_call(self, &self->dump, &op_status, log_status, 0);
    set_up_own_call(self, &self->progress, &op_status, report_progress,
                    self->options.progress != NULL ? progress_interval_seconds : 0);
    set_up_own_call(self, &self->heartbeat, &op_heartbeat, report_heartbeat,
                    systemd_heartbeat_seconds());
}

void signals_stop(service *self)
{
    signals_hold();
    for (size_t i = 0; i < SERVICE_SIGNALS; i++)
        ev_signal_stop(self->loop, &self->signals[i]);
}
