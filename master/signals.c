/* What each signal does to a supervisor, and the status that it gives of itself. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "gateway/registry.h"
#include "master/rehearsal_check.h"
#include "master/service.h"
#include "shm/wake_up.h"

static const double progress_interval_seconds = 0.2;

static void on_drain_limit(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    service *self = timer->data;
    if (worker_pool_count(&self->pool, WORKER_SLOT_WORKING) > 0)
        log_warning("drain_timeout has passed: the calls still in flight are left unknown");
    worker_pool_kill_all(&self->pool);
}

void service_start_children(service *self, int snapshot)
{
    worker_pool_adopt(&self->pool, self->config, snapshot);
    child_supervisor_restart(&self->db_client, &self->pool, settings_have_postgres(self->config));
}

void service_drain(service *self)
{
    if (self->stage != STAGE_SERVING)
        return;
    self->stage = STAGE_DRAINING;
    systemd_notify_stopping(self->config->drain_timeout);
    worker_pool_drain(&self->pool);
    child_supervisor_wake(&self->db_client);
    ev_timer_init(&self->drain_limit, on_drain_limit, duration_seconds(self->config->drain_timeout),
                  0);
    self->drain_limit.data = self;
    ev_timer_start(self->loop, &self->drain_limit);
}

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

/* Returns the workers' snapshot of the new settings, or -1 with nothing changed. */
static int try_settings(service *self, const settings *fresh, error *problem)
{
    if (strcmp(fresh->data_dir, self->config->data_dir) != 0) {
        error_set(problem, ERROR_INVALID, "data_dir cannot change without a restart");
        return -1;
    }
    if (!rehearsal_check_gateways(&self->writer, fresh, self->options.greet, problem))
        return -1;
    int snapshot = worker_pool_snapshot(fresh, problem);
    if (snapshot < 0 || api_reload(self->listeners, fresh, problem))
        return snapshot;
    close(snapshot);
    return -1;
}

static void take_new_settings(service *self)
{
    error problem;
    settings *fresh = settings_load(self->config->path, profile_of, &problem);
    int snapshot = fresh != NULL ? try_settings(self, fresh, &problem) : -1;
    if (snapshot < 0) {
        log_about(LEVEL_ERROR, ABOUT(.reason = problem.text),
                  "reload failed, and the old configuration is kept");
        free(fresh);
        return;
    }
    free(self->config);
    self->writer.context.config = self->config = fresh;
    policies rules;
    settings_policies(fresh, &rules);
    if (self->writer.book != NULL)
        ledger_set_rules(self->writer.book, &rules);
    self->writer.follows_settings = false;
    board_open_limiters(self->pool.board, &rules);
    service_start_children(self, snapshot);
    self->write_wanted = true;
    log_info("reloaded the configuration");
}

void service_reload(service *self)
{
    self->reload_wanted = false;
    if (self->stage != STAGE_SERVING)
        return;
    systemd_notify_reloading();
    take_new_settings(self);
    systemd_notify_ready();
}

static void reload(service *self)
{
    self->reload_wanted = true;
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

static void dump_status(service *self)
{
    ask_status(self, &self->dump, write_dump);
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

static void reap(service *self)
{
    self->write_wanted |= worker_pool_reap(&self->pool);
    child_supervisor_reap(&self->db_client);
}

static const struct {
    int number;
    void (*act)(service *self);
} actions[SERVICE_SIGNALS] = {
    { SIGTERM, stop },        { SIGINT, stop },  { SIGHUP, reload },
    { SIGUSR1, dump_status }, { SIGCHLD, reap },
};

static void on_signal(struct ev_loop *loop, ev_signal *watcher, int events)
{
    (void)loop, (void)events;
    service *self = watcher->data;
    actions[watcher - self->signals].act(self);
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
    sigset_t handled;
    sigemptyset(&handled);
    for (size_t i = 0; i < SERVICE_SIGNALS; i++) {
        ev_signal_init(&self->signals[i], on_signal, actions[i].number);
        self->signals[i].data = self;
        ev_signal_start(self->loop, &self->signals[i]);
        sigaddset(&handled, actions[i].number);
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
