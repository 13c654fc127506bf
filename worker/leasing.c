/* How much to lease, and when. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "core/render.h"
#include "gateway/limits.h"
#include "store/batches/batches.h"
#include "store/jobs/rehearsal.h"
#include "store/jobs/reports.h"
#include "store/rows/membership.h"
#include "worker/worker_state.h"

enum {
    /* A lease costs two flushes however many jobs it holds, so it should hold several times as much
     * work as they take. But all that is leased is in doubt if the supervisor dies. */
    LEAST_PREFETCH_WINDOW_US = 20000,
    MOST_PREFETCH_WINDOW_US = 200000,
    PREFETCH_WINDOW_IN_COMMITS = 8,
    MOST_AHEAD = 4096,
    LEAST_TOP_UP = 64,
    MOST_YIELD_US = 20000,
    LOCK_POLL_US = 1000,
    NO_ROOM_WAIT_US = 500000,
    /* For the cause of a failure, and the method beside the path. */
    REPORT_EXTRA_BYTES = 320,
    MOST_REPORT_BYTES = 128 * 1024,
};

int64_t leasing_prefetch_window_us(const worker *self)
{
    int64_t prefetch_window = (int64_t)self->commit_us * PREFETCH_WINDOW_IN_COMMITS;
    return MIN(MAX(prefetch_window, LEAST_PREFETCH_WINDOW_US), MOST_PREFETCH_WINDOW_US);
}

/* No more than it has calls for. */
static void hold_permits(worker_route *route, uint32_t most)
{
    uint32_t permits = MIN(most, route->waiting_count + route->in_flight_count);
    if (route->permits != permits)
        route->self->worker_slot->permits[route->limiter_index] = route->permits = permits;
}

void leasing_publish(worker *self)
{
    int64_t earliest = 0;
    for (worker_route *route = self->routes; route < self->routes + self->route_count; route++) {
        hold_permits(route, route->permits);
        self->worker_slot->in_flight[route->limiter_index] = route->in_flight_count;
        const call *first =
            TAILQ_FIRST(route->in_flight_count > 0 ? &route->in_flight : &route->waiting);
        if (first != NULL && (earliest == 0 || first->expires_us < earliest))
            earliest = first->expires_us;
    }
    self->worker_slot->first_expiry_us = earliest;
    self->worker_slot->leased = self->leased;
    self->worker_slot->calls = self->calls;
    self->worker_slot->heartbeat++;
    if (earliest != 0)
        alert_watchdog(self);
}

static uint32_t permits_to_be_had(const worker_route *route)
{
    uint32_t limit = route->endpoint->concurrency;
    uint32_t taken = board_permits_elsewhere(route->self->board, route->limiter_index,
                                             route->self->worker_index);
    return MIN(route->share, taken < limit ? limit - taken : 0);
}

static bool has_room_to_report(const worker *self)
{
    return self->leased < LEASES_PER_WORKER &&
           self->ring_reserved + MOST_REPORT_BYTES <= ring_room(&self->results);
}

/* One route may not take the room that others need: a receiver that hangs would stop payments. */
static bool is_within_its_part(const worker_route *route)
{
    const worker *self = route->self;
    return route->waiting_count + route->in_flight_count == 0 ||
           (self->leased + self->route_count < LEASES_PER_WORKER &&
            self->ring_reserved + (size_t)(self->route_count + 1) * MOST_REPORT_BYTES <=
                self->results.capacity);
}

static uint32_t leases_in_a_call(const worker_route *route)
{
    return route->receiver != NULL ? MAX(route->receiver->max_array_events, 1) : 1;
}

/* How many calls the permits get through in a prefetch window. */
static double calls_ahead(const worker_route *route, uint32_t permits)
{
    if (route->latency_us <= 0)
        return 0;
    double ahead = permits * (double)leasing_prefetch_window_us(route->self) / route->latency_us;
    return MIN(ahead, (double)MOST_AHEAD / leases_in_a_call(route));
}

static bool has_run_out(const worker_route *route)
{
    return route->waiting_count == 0 && route->in_flight_count < route->share;
}

/* A busy route tops up when the lock happens to be free, so that it seldom has to wait for it. */
static bool runs_low(const worker_route *route)
{
    double ahead = calls_ahead(route, route->permits);
    return ahead >= LEAST_TOP_UP && route->waiting_count < ahead / 3 &&
           route->spacing.interval_us == 0 && !limiter_is_down(route->limiter);
}

/* How many calls the route could start in the prefetch window. If none, arranges a wake-up. */
static uint32_t lease_demand(worker_route *route, int64_t now_us)
{
    worker *self = route->self;
    if (!(has_run_out(route) || runs_low(route)) || route->limiter->due_us == NEVER_US)
        return 0;
    int64_t prefetch_window = leasing_prefetch_window_us(self);
    int64_t rate_free = turns_free_us(&route->limiter->all_calls, route->spacing, now_us);
    int64_t opens = limiter_opens_us(route->limiter);
    opens = MAX(opens, rate_free - prefetch_window / 2);
    bool down = limiter_is_down(route->limiter);
    /* Set before looking: whoever makes room after we have looked sees it, and wakes us. */
    self->worker_slot->wants_wake_up |= down || opens <= now_us;
    if (opens > now_us) {
        wake_at(self, opens);
        return 0;
    }
    uint32_t permits = permits_to_be_had(route);
    uint32_t least_permits = route->in_flight_count + (has_run_out(route) ? 1 : 0);
    if (permits < least_permits || self->board->halted || !has_room_to_report(self) ||
        !is_within_its_part(route))
        return 0;
    if (down)
        return 1;
    double wanted = fmax(0, permits - route->in_flight_count + calls_ahead(route, permits) -
                                route->waiting_count);
    double interval_us = route->spacing.interval_us;
    double paced =
        interval_us > 0 ? 1 + (double)(now_us + prefetch_window - rate_free) / interval_us : wanted;
    return (uint32_t)MIN(paced, wanted);
}

/* One route's part of a lease transaction. */
typedef struct {
    worker_route *route;
    transaction *open;
    bool probing;
    int64_t now_us;
    lane from;           /* of the job that is being leased */
    uint32_t calls_left; /* that deliveries may begin */
    call *array;         /* that has room for another event; or NULL */
} lease_batch;

static int64_t lane_free_us(const limiter *shared, lane which)
{
    return pace_free_us(&shared->paces[shared->lane_operations[which] % OPERATIONS]);
}

static bool enter_lane(void *taker, lane which)
{
    lease_batch *batch = taker;
    batch->from = which;
    return lane_free_us(batch->route->limiter, which) <=
           batch->now_us + leasing_prefetch_window_us(batch->route->self);
}

static void reserve_turn(const lease_batch *batch, call *made)
{
    made->operation = gateway_operation_of(&made->about);
    uint8_t *last = &batch->route->limiter->lane_operations[batch->from];
    /* Read first: a write for every call would pull the cache line from core to core. */
    if (*last != made->operation.index)
        *last = (uint8_t)made->operation.index;
    pace_reserve(pace_of(made), made->operation.bounds, batch->now_us);
}

/* A lane opens when half of what was leased ahead is left, so that a lease takes several calls. */
static int64_t next_due_us(const worker_route *route, transaction *open)
{
    if (route->gateway == NULL)
        return leases_next_delivery_us(open, &route->endpoint->name);
    limiter *shared = route->limiter;
    for (lane which = 0; which < LANES; which++)
        shared->lanes.opens_us[which] =
            lane_free_us(shared, which) - leasing_prefetch_window_us(route->self) / 2;
    return leases_next_paced_job_us(open, &route->endpoint->name, &shared->lanes);
}

static bool place_lease(void *taker, fence number, lease_slot *place)
{
    const lease_batch *batch = taker;
    worker *self = batch->route->self;
    if (!has_room_to_report(self) || !is_within_its_part(batch->route))
        return false;
    if (TAILQ_EMPTY(&self->spare)) {
        call *fresh = must_have(calloc(1, sizeof *fresh));
        fresh->slot = self->slots_made++;
        TAILQ_INSERT_HEAD(&self->spare, fresh, link);
    }
    *place = (lease_slot){ self->worker_index, TAILQ_FIRST(&self->spare)->slot };
    board_mark_slot(self->worker_slot, place->slot, number, SLOT_LEASED);
    return true;
}

static call *take_placed_call(const lease_batch *batch, fence number, steady_time expires)
{
    worker_route *route = batch->route;
    call *leased = TAILQ_FIRST(&route->self->spare);
    TAILQ_REMOVE(&route->self->spare, leased, link);
    *leased = (call){
        .route = route,
        .slot = leased->slot,
        .fence = number,
        .is_probe = batch->probing,
        .expires_us = ledger_steady_as_boot_us(batch->open, expires),
        .member_until_us = NEVER_US,
    };
    request_clear(&leased->request);
    TAILQ_INSERT_TAIL(&route->waiting, leased, link);
    route->waiting_count++;
    route->self->leased++;
    return leased;
}

void leasing_free_slot(call *ended)
{
    worker *self = ended->route->self;
    /* Were they kept for the slot's next call, every slot would come to hold the largest request.
     */
    request_free(&ended->request);
    buffer_free(&ended->further_events);
    self->leased--;
    TAILQ_INSERT_HEAD(&self->spare, ended, link);
}

static void reserve_ring_room(call *leased, size_t bytes)
{
    if (leased->ring_bytes == 0)
        bytes += RING_MESSAGE_OVERHEAD_BYTES + REPORT_OVERHEAD_BYTES;
    leased->ring_bytes += bytes;
    INVARIANT(leased->ring_bytes <= MOST_REPORT_BYTES,
              "the limits on a job and on an array bound a report");
    leased->route->self->ring_reserved += bytes;
}

/* Checked again, since the ledger may have been imported from a file. */
static void pass_on_trace(call *made, const job *subject)
{
    if (subject->request.trace.text[0] == '\0')
        return;
    trace_parent trace = trace_parent_parse(span_of(subject->request.trace.text));
    if (trace.text[0] != '\0')
        request_add_header(&made->request, TRACE_HEADER ": ", trace.text);
}

static void take_job(void *taker, const job *leased, const job *charge)
{
    const lease_batch *batch = taker;
    const lease *granted = &leased->status.lease;
    call *made = take_placed_call(batch, granted->fence, granted->expires);
    made->job = leased->number;
    made->is_review_query =
        leased->status.state == STATE_REVIEW || leased->status.state == STATE_SUCCEEDED;
    made->wants_time = ledger_now(batch->open).wall_doubt.ms != 0;
    made->not_after = leased->status.expires_at;
    made->batch_stops = leased->request.part.value != 0 ? batches_stops(batch->open) : UINT64_MAX;
    made->member_until_us = membership_deadline_us(batch->open, leased);
    error why;
    made->build_failed =
        !adapter_build(batch->route->gateway, leased, charge, &made->request, &made->about, &why);
    if (made->build_failed)
        buffer_add_printable(&made->request.body, span_of(why.text));
    reserve_turn(batch, made);
    pass_on_trace(made, leased);
    made->is_live = rehearsal_read(batch->open).live;
    if (made->is_live && batch->route->is_local)
        request_add_header(&made->request, LIVE_HEADER ": ", "1");
    reserve_ring_room(made, made->request.path.length + request_shown_body(&made->request).length +
                                GATEWAY_MOST_KEPT_BYTES +
                                adapter_most_action_bytes(batch->route->gateway) +
                                REPORT_EXTRA_BYTES);
}

static call *begin_delivery(lease_batch *batch, const delivery *leased, const event *subject)
{
    const worker_route *route = batch->route;
    duration length = { route->endpoint->timeout.ms + route->self->config->lease_grace.ms };
    call *made = take_placed_call(batch, leased->fence,
                                  steady_after(ledger_now(batch->open).steady, length));
    batch->calls_left--;
    if (subject->kind == EVENT_JOB && route->receiver->max_array_events == 0)
        pass_on_trace(made, &subject->job);
    reserve_ring_room(made, 0);
    return made;
}

/* An event that joins an array leaves its slot unused: a delivery's lease needs only its worker. */
static bool take_delivery(void *taker, const delivery *leased, const event *subject)
{
    lease_batch *batch = taker;
    buffer *rendered = &batch->route->self->kept;
    buffer_cut(rendered, 0);
    event_id id = render_event(rendered, subject);
    /* Any event of an array that failed may be the cause, so each is tried again alone. */
    bool may_share = !leased->is_retry;
    call *made = batch->array;
    if (may_share && made != NULL && webhook_add(made, leased, buffer_span(rendered))) {
        reserve_ring_room(made, sizeof(further_delivery));
    } else if (batch->calls_left > 0) {
        made = begin_delivery(batch, leased, subject);
        webhook_begin(made, leased, id, buffer_span(rendered));
    } else {
        return false;
    }
    if (may_share)
        batch->array = webhook_is_full(made) ? NULL : made;
    return true;
}

/* Arrays take what is due now, within a bound that keeps the transaction short. */
static uint32_t most_leases(const lease_batch *batch, uint32_t calls)
{
    uint32_t in_full_calls = batch->probing ? calls : calls * leases_in_a_call(batch->route);
    return MAX(calls, MIN(in_full_calls, MOST_AHEAD));
}

/* Returns whether it was due and still got nothing, as when the disk has no room for results. */
static bool lease_for(worker_route *route, transaction *open)
{
    /* Asked again under the lock, which is what keeps two workers from taking the same permits. */
    int64_t now_us = clock_boot_us();
    route->put_off_us = 0;
    uint32_t calls = lease_demand(route, now_us);
    lease_batch batch = { route, open, limiter_is_down(route->limiter), .now_us = now_us,
                          .calls_left = calls };
    lease_request request = {
        .endpoint = route->endpoint->name,
        .most = most_leases(&batch, calls),
        .probing = batch.probing,
        .turn = batch.probing ? route->limiter->probes : route->turn++,
        .worker = &batch,
        .enter_lane = enter_lane,
        .place = place_lease,
        .take_job = take_job,
        .take_delivery = take_delivery,
    };
    if (request.most == 0 || tokens_state(route->tokens, now_us) == TOKEN_AWAITED)
        return false;
    bool of_jobs = route->gateway != NULL;
    uint32_t permits = permits_to_be_had(route);
    uint32_t taken = (of_jobs ? leases_take_jobs : leases_take_deliveries)(open, &request);
    route->limiter->due_us = next_due_us(route, open);
    bool no_room = taken == 0 && route->limiter->due_us <= now_us && ledger_measure(open).full;
    route->limiter->no_room = no_room;
    if (taken == 0)
        return no_room;
    hold_permits(route, permits);
    turns_reserve(&route->limiter->all_calls, route->spacing, taken, now_us);
    /* One probe at a time. Its end sets the time of the next. */
    if (batch.probing)
        route->limiter->probe_at_us = TAILQ_FIRST(&route->waiting)->expires_us;
    return false;
}

/* After a failed commit it is not known whether its leases exist. They are not even given back: if
 * they do not, their fences will be another worker's. Their slots show that they were never used,
 * which is what the supervisor goes by once this worker is gone. */
static void forget_fresh_leases(worker_route *route, int64_t now_us)
{
    for (call *fresh;
         (fresh = TAILQ_LAST(&route->waiting, call_list)) != NULL && fresh->leased_us == 0;) {
        TAILQ_REMOVE(&route->waiting, fresh, link);
        leasing_free_slot(fresh);
        route->waiting_count--;
        if (fresh->is_probe)
            route->limiter->probe_at_us = now_us;
    }
}

static bool lease_all(worker *self, error *problem)
{
    int64_t began_us = clock_boot_us();
    transaction *open = ledger_begin(self->book, LEDGER_WRITE, problem);
    if (open == NULL)
        return false;
    event_number last_event = events_last(open);
    uint32_t leased_before = self->leased;
    bool no_room = false;
    self->lease_turn++;
    for (uint32_t i = 0; i < self->route_count && !self->worker_slot->draining; i++)
        no_room |= lease_for(&self->routes[(self->lease_turn + i) % self->route_count], open);
    bool decided = events_last(open).value != last_event.value;
    /* Before the commit, so that there is no moment at which the watchdog misses a lease. */
    leasing_publish(self);
    bool committed = ledger_end(open, problem);
    int64_t ended_us = clock_boot_us();
    if (!committed) {
        for (worker_route *route = self->routes; route < self->routes + self->route_count; route++)
            forget_fresh_leases(route, ended_us);
        leasing_publish(self);
        /* The board may now hide work that is due, until the supervisor's next commit. */
        wake_fd_signal(WORKER_SUPERVISOR_WAKE_FD);
        return false;
    }
    if (self->leased > leased_before)
        self->commit_us += ((double)(ended_us - began_us) - self->commit_us) / 4;
    if (no_room)
        self->no_lease_before_us = ended_us + NO_ROOM_WAIT_US;
    /* A job that expired at its lease has an event, and perhaps a successor, to be announced. */
    if (decided)
        wake_fd_signal(WORKER_SUPERVISOR_WAKE_FD);
    return true;
}

/* The supervisor wakes us after its commit. The limit is in case it always has another. */
static bool yields_to_supervisor(worker *self, int64_t now_us)
{
    if (self->yielding_since_us == 0)
        self->yielding_since_us = now_us;
    if (!self->board->commit_waiting || now_us >= self->yielding_since_us + MOST_YIELD_US)
        return false;
    wake_at(self, self->yielding_since_us + MOST_YIELD_US);
    return true;
}

/* Waiting for the lock stops every call of the worker. So while it has other calls to start,
 * deliveries look for a moment at which the lock is free, and wait for it only after a while. */
static bool may_wait_for_lock(worker_route *route, int64_t now_us)
{
    worker *self = route->self;
    if (!has_run_out(route))
        return false;
    bool has_other_calls = false;
    for (const worker_route *other = self->routes; other < self->routes + self->route_count;
         other++)
        has_other_calls |= other->waiting_count > 0;
    if (route->gateway != NULL || !has_other_calls)
        return true;
    if (route->put_off_us == 0)
        route->put_off_us = now_us;
    wake_at(self, now_us + LOCK_POLL_US);
    return now_us >= route->put_off_us + MOST_YIELD_US;
}

bool leasing_refill(worker *self, int64_t now_us, error *problem)
{
    if (now_us < self->no_lease_before_us) {
        wake_at(self, self->no_lease_before_us);
        return true;
    }
    bool wanted = false;
    for (worker_route *route = self->routes; route < self->routes + self->route_count; route++)
        wanted |= lease_demand(route, now_us) > 0 &&
                  (!board_has_writer(self->board) || may_wait_for_lock(route, now_us)) &&
                  tokens_want(route->tokens, now_us) != TOKEN_AWAITED;
    if (wanted && yields_to_supervisor(self, now_us))
        return true;
    self->yielding_since_us = 0;
    if (wanted)
        wake_at(self, now_us);
    return !wanted || lease_all(self, problem);
}
