/* When a round is needed, and what follows from one. */
#include <signal.h>

#include "base/log.h"
#include "master/service.h"
#include "shm/shared_memory.h"

enum {
    /* A commit can fail and yet happen, which leaves LMDB's lock file behind the data until every
     * process has closed the ledger. So after this many in a row the workers are sent away. */
    FAILED_COMMITS_BEFORE_REST = 3,
    /* With every worker gone and the ledger still failing, the supervisor gives up. */
    MOST_FAILED_COMMITS_AT_THE_END = 5,
};

enum { CALLS_WORTH_A_COMMIT = 32 };

static const backoff commit_retry_pace = { { 25 }, { 2000 } };

static void set_alarm(service *self, ev_timer *alarm, int64_t time_us)
{
    ev_timer_stop(self->loop, alarm);
    if (time_us == NEVER_US)
        return;
    ev_timer_set(alarm, (double)(time_us - clock_boot_us()) / 1e6 + 0.001, 0);
    ev_timer_start(self->loop, alarm);
}

/* Only while the clerk is idle, since the calls are otherwise in its hands. */
static void end_abandoned_waits(const call_queue *calls)
{
    for (op_call *call = calls->first; call != NULL; call = call->next)
        if (call->abandoned)
            call->wait.ms = call->wait_until_us = 0;
}

static void prepare_round(service *self)
{
    if (self->any_abandoned) {
        end_abandoned_waits(&self->calls);
        end_abandoned_waits(&self->books.waiting);
        self->any_abandoned = false;
    }
    ledger_round *work = &self->work;
    *work = (ledger_round){
        .calls = self->calls,
        .must_write = self->write_wanted,
        .last = self->stage == STAGE_CLOSING,
    };
    for (uint32_t index = 0; index < BOARD_SEATS; index++) {
        crew_member *member = &self->team.members[index];
        if (member->stage != SEAT_FREE)
            work->seats[index] =
                (seat_in_round){ .results = &member->results, .gone = member->stage == SEAT_GONE };
    }
    self->calls = (call_queue){ 0 };
    self->call_count = 0;
    self->write_wanted = self->read_wanted = false;
    self->books.context.draining = self->stage != STAGE_SERVING;
}

static void hand_over_round(service *self)
{
    prepare_round(self);
    clerk_hand_over(&self->clerk, &self->work);
}

static bool workers_are_done_with(const service *self)
{
    return crew_count(&self->team, SEAT_WORKING) == 0 &&
           (crew_count(&self->team, SEAT_GONE) == 0 ||
            self->failed_commits >= MOST_FAILED_COMMITS_AT_THE_END);
}

static void start_round_if_needed(service *self)
{
    if (self->clerk.work != NULL || self->stage == STAGE_ENDED)
        return;
    if (self->reload_wanted)
        service_reload(self);
    if (self->stage == STAGE_DRAINING && workers_are_done_with(self) &&
        keeper_dismiss(&self->bridge)) {
        self->stage = STAGE_CLOSING;
        self->read_wanted = true;
        /* A last try for the results that are still in memory. */
        self->write_wanted |= self->failed_commits > 0;
    }
    if (self->calls.first == NULL && !self->write_wanted && !self->read_wanted)
        return;
    hand_over_round(self);
}

void rounds_take_call(void *owner, op_call *call)
{
    service *self = owner;
    call_queue_add(&self->calls, call);
    /* Clients that each wait for their reply would otherwise move as one crowd, and the loop and
     * the disk would take turns. Once a commit is worth making, it runs while the rest are read. */
    if (++self->call_count >= CALLS_WORTH_A_COMMIT && self->clerk.work == NULL &&
        self->stage == STAGE_SERVING)
        hand_over_round(self);
}

static void note_abandoned_call(void *owner)
{
    service *self = owner;
    self->any_abandoned = self->read_wanted = true;
}

call_taker rounds_taker(service *self)
{
    return (call_taker){ rounds_take_call, self, note_abandoned_call };
}

static void follow_commit(service *self, const ledger_round *work)
{
    bool wake_all = work->more_is_due || self->failed_commits > 0;
    self->failed_commits = 0;
    set_alarm(self, &self->write_alarm, work->deadline_us);
    for (uint32_t index = 0; index < BOARD_SEATS; index++) {
        crew_member *member = &self->team.members[index];
        if (work->seats[index].gone) {
            crew_vacate(&self->team, index);
        } else if (work->seats[index].corrupt) {
            log_about(LEVEL_ERROR, ABOUT(.worker = member->pid),
                      "killing a worker whose ring is corrupt");
            crew_signal(&self->team, index, member->pid, SIGKILL);
        } else if (member->stage == SEAT_WORKING &&
                   (atomic_exchange(&self->team.board->seats[index].hungry, false) || wake_all)) {
            crew_wake(&self->team, index);
        }
    }
    keeper_wake(&self->bridge);
    if (!work->work_remains)
        service_drain(self);
}

static void follow_round(service *self)
{
    const ledger_round *work = &self->work;
    if (work->wrote) {
        follow_commit(self, work);
    } else if (self->books.context.store_fault != NULL &&
               (work->must_write || self->failed_commits == 0)) {
        duration wait = backoff_wait(commit_retry_pace, ++self->failed_commits, 0);
        set_alarm(self, &self->write_alarm, clock_boot_us() + wait.ms * 1000);
    }
    crew_rest(&self->team, self->failed_commits >= FAILED_COMMITS_BEFORE_REST);
    set_alarm(self, &self->read_alarm, work->wait_over_us);
}

static void finish_calls(service *self, call_queue finished)
{
    bool any = finished.first != NULL;
    for (op_call *call; (call = call_queue_take(&finished)) != NULL;)
        call->done(call);
    if (any)
        api_flush(self->listeners);
}

static void end_service(service *self)
{
    /* The loop still runs the watchers that are pending, and sending replies lets requests in. */
    api_refuse_calls(self->listeners);
    self->stage = STAGE_ENDED;
    fault stopping;
    fault_set(&stopping, FAULT_UNAVAILABLE, OP_TOO_LATE);
    call_queue late = self->calls;
    self->calls = (call_queue){ 0 };
    for (op_call *call = late.first; call != NULL; call = call->next)
        op_fail(call, &stopping);
    finish_calls(self, late);
    ev_break(self->loop, EVBREAK_ALL);
}

static void on_round_returned(void *owner)
{
    service *self = owner;
    call_queue finished = self->work.finished;
    bool was_last = self->work.last;
    follow_round(self);
    /* The next round begins before the replies go out, so that the disk is busy meanwhile. */
    if (!was_last)
        start_round_if_needed(self);
    finish_calls(self, finished);
    if (was_last)
        end_service(self);
}

static void before_sleep(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    (void)loop, (void)events;
    start_round_if_needed(watcher->data);
}

static void on_bell(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop, (void)events;
    service *self = watcher->data;
    bell_hush(watcher->fd);
    /* While commits fail, their own alarm sets the pace. */
    self->write_wanted |= self->failed_commits == 0;
}

static void on_alarm(struct ev_loop *loop, ev_timer *watcher, int events)
{
    (void)loop, (void)events;
    *(bool *)watcher->data = true;
}

/* libev asks this whenever the wall clock has jumped. Then run_at and expires_at have moved. */
static ev_tstamp on_clock_jump(ev_periodic *watcher, ev_tstamp now)
{
    const service *self = watcher->data;
    bell_ring(self->team.supervisor_bell);
    return now + 1e30;
}

bool rounds_recover(service *self, fault *problem)
{
    self->write_wanted = true;
    prepare_round(self);
    self->work.first = true;
    round_run(&self->books, &self->work);
    if (!self->work.wrote)
        *problem = self->books.store_fault;
    return self->work.wrote;
}

bool rounds_start(service *self, fault *problem)
{
    ev_prepare_init(&self->before_sleep, before_sleep);
    ev_io_init(&self->bell, on_bell, self->team.supervisor_bell, EV_READ);
    ev_init(&self->write_alarm, on_alarm);
    ev_init(&self->read_alarm, on_alarm);
    ev_periodic_init(&self->clock_watch, NULL, 0, 0, on_clock_jump);
    self->before_sleep.data = self->bell.data = self->clock_watch.data = self;
    self->write_alarm.data = &self->write_wanted;
    self->read_alarm.data = &self->read_wanted;
    /* After the listeners', which may have calls to hand in. */
    ev_set_priority(&self->before_sleep, EV_MINPRI);
    ev_prepare_start(self->loop, &self->before_sleep);
    ev_io_start(self->loop, &self->bell);
    ev_periodic_start(self->loop, &self->clock_watch);
    self->clerk = (clerk){
        .loop = self->loop, .books = &self->books, .returned = on_round_returned, .owner = self
    };
    follow_round(self);
    return clerk_start(&self->clerk, problem);
}
