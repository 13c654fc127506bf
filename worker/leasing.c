/* How much to lease, and when. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/render.h"
#include "shm/shared_memory.h"
#include "store/jobs/rehearsal.h"
#include "store/jobs/reports.h"
#include "store/postgres/membership.h"
#include "worker/worker_state.h"

enum {
    /* A lease costs two flushes however many jobs it holds, so it should hold several times as much
     * work as they take. But all that is leased is in doubt if the supervisor dies. */
    LEAST_PREFETCH_WINDOW_US = 20000,
    MOST_PREFETCH_WINDOW_US = 200000,
    PREFETCH_WINDOW_IN_COMMITS = 8,
    MOST_AHEAD = 4096,
    LEAST_TOP_UP = 64,
    MOST_GIVING_WAY_US = 20000,
    NO_ROOM_WAIT_US = 500000,
    /* For the cause of a failure, and the method beside the path. */
    REPORT_EXTRA_BYTES = 320,
    MOST_REPORT_BYTES = 128 * 1024,
};

int64_t leasing_prefetch_window_us(const worker *self)
{
    int64_t prefetch_window = (int64_t)self->commit_us * PREFETCH_WINDOW_IN_COMMITS;
    if (prefetch_window < LEAST_PREFETCH_WINDOW_US)
        return LEAST_PREFETCH_WINDOW_US;
    return prefetch_window < MOST_PREFETCH_WINDOW_US ? prefetch_window : MOST_PREFETCH_WINDOW_US;
}

static uint32_t smaller(uint32_t left, uint32_t right)
{
    return left < right ? left : right;
}

static void hold_permits(route *way, uint32_t permits)
{
    if (way->permits != permits)
        way->self->worker_slot->permits[way->limiter_index] = way->permits = permits;
}

void leasing_release_permits(route *way)
{
    hold_permits(way, smaller(way->permits, way->waiting_count + way->flying_count));
}

static uint32_t permits_to_be_had(const route *way)
{
    uint32_t limit = way->endpoint->concurrency;
    uint32_t taken =
        board_permits_elsewhere(way->self->board, way->limiter_index, way->self->worker_index);
    return smaller(way->share, taken < limit ? limit - taken : 0);
}

static bool has_room_to_report(const worker *self)
{
    return self->leased < LEASES_PER_WORKER &&
           self->ring_promised + MOST_REPORT_BYTES <= ring_room(&self->results);
}

/* One route may not take the room that the others need: a receiver that hangs would stop payments.
 */
static bool is_within_its_part(const route *way)
{
    const worker *self = way->self;
    return way->waiting_count + way->flying_count == 0 ||
           (self->leased + self->route_count < LEASES_PER_WORKER &&
            self->ring_promised + (size_t)(self->route_count + 1) * MOST_REPORT_BYTES <=
                self->results.capacity);
}

/* How many calls the permits get through in a prefetch window. */
static double calls_ahead(const route *way, uint32_t permits)
{
    double ahead = way->latency_us > 0
                       ? permits * (double)leasing_prefetch_window_us(way->self) / way->latency_us
                       : 0;
    return ahead < MOST_AHEAD ? ahead : MOST_AHEAD;
}

static bool has_run_out(const route *way)
{
    return way->waiting_count == 0 && way->flying_count < way->share;
}

/* A busy route tops up when the lock happens to be free, so that it seldom has to wait for it. */
static bool runs_low(const route *way)
{
    double ahead = calls_ahead(way, way->permits);
    return ahead >= LEAST_TOP_UP && way->waiting_count < ahead / 3 && way->interval_us == 0 &&
           !limiter_is_down(way->limiter);
}

/* How many calls the route could start within the prefetch window. If none, says what to wait for.
 */
static uint32_t appetite(route *way, int64_t now_us)
{
    worker *self = way->self;
    if (!(has_run_out(way) || runs_low(way)) || way->limiter->due_us == NEVER_US)
        return 0;
    int64_t prefetch_window = leasing_prefetch_window_us(self);
    int64_t rate_free = limiter_rate_free_us(way->limiter, now_us);
    int64_t opens = limiter_opens_us(way->limiter);
    if (opens < rate_free - prefetch_window / 2)
        opens = rate_free - prefetch_window / 2;
    bool down = limiter_is_down(way->limiter);
    /* Set before looking: whoever makes room after we have looked sees it, and rings. */
    self->worker_slot->hungry |= down || opens <= now_us;
    if (opens > now_us) {
        wake_at(self, opens);
        return 0;
    }
    uint32_t permits = permits_to_be_had(way);
    uint32_t least_permits = way->flying_count + (has_run_out(way) ? 1 : 0);
    if (permits < least_permits || self->board->halted || !has_room_to_report(self) ||
        !is_within_its_part(way))
        return 0;
    if (down)
        return 1;
    double wanted =
        fmax(0, permits - way->flying_count + calls_ahead(way, permits) - way->waiting_count);
    double paced = way->interval_us > 0
                       ? 1 + (double)(now_us + prefetch_window - rate_free) / way->interval_us
                       : wanted;
    return (uint32_t)(paced < wanted ? paced : wanted);
}

/* One route's part of a lease transaction. */
typedef struct {
    route *way;
    transaction *open;
    bool probing;
} taking;

static bool place_lease(void *taker, fence number, lease_slot *place)
{
    const taking *now = taker;
    worker *self = now->way->self;
    if (!has_room_to_report(self) || !is_within_its_part(now->way))
        return false;
    if (TAILQ_EMPTY(&self->spare)) {
        call *fresh = must_have(calloc(1, sizeof *fresh));
        fresh->slot = self->slots_made++;
        TAILQ_INSERT_HEAD(&self->spare, fresh, line);
    }
    *place = (lease_slot){ self->worker_index, TAILQ_FIRST(&self->spare)->slot };
    board_mark_slot(self->worker_slot, place->slot, number, SLOT_LEASED);
    return true;
}

static call *take_placed_call(const taking *now, fence number, steady_time expires)
{
    route *way = now->way;
    call *leased = TAILQ_FIRST(&way->self->spare);
    TAILQ_REMOVE(&way->self->spare, leased, line);
    *leased = (call){
        .way = way,
        .slot = leased->slot,
        .fence = number,
        .is_probe = now->probing,
        .expires_us = ledger_steady_as_boot_us(now->open, expires),
        .member_until_us = NEVER_US,
        .request = leased->request,
    };
    request_clear(&leased->request);
    TAILQ_INSERT_TAIL(&way->waiting, leased, line);
    way->waiting_count++;
    way->self->leased++;
    return leased;
}

static void promise_ring_room(call *leased, size_t bytes)
{
    leased->ring_bytes = RING_MESSAGE_OVERHEAD_BYTES + REPORT_OVERHEAD_BYTES + bytes;
    INVARIANT(leased->ring_bytes <= MOST_REPORT_BYTES, "the limits on a job bound its report");
    leased->way->self->ring_promised += leased->ring_bytes;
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
    const taking *now = taker;
    const lease *pinned_of_lease = &leased->status.lease;
    call *made = take_placed_call(now, pinned_of_lease->fence, pinned_of_lease->expires);
    made->job = leased->number;
    made->is_watch = leased->status.state == STATE_REVIEW;
    made->wants_time = ledger_now(now->open).wall_doubt.ms != 0;
    made->not_after = leased->status.expires_at;
    made->member_until_us = membership_deadline_us(now->open, leased);
    error why;
    made->is_unfit =
        !adapter_build(now->way->gateway, leased, charge, &made->request, &made->about, &why);
    if (made->is_unfit)
        buffer_add_printable(&made->request.body, span_of(why.text));
    pass_on_trace(made, leased);
    made->is_live = rehearsal_read(now->open).live;
    if (made->is_live && now->way->is_local)
        request_add_header(&made->request, LIVE_HEADER ": ", "1");
    promise_ring_room(made, made->request.path.length + made->request.body.length +
                                GATEWAY_MOST_KEPT_BYTES + REPORT_EXTRA_BYTES);
}

static void take_delivery(void *taker, const delivery *leased, const event *told)
{
    const taking *now = taker;
    duration length = { now->way->endpoint->timeout.ms + now->way->self->config->lease_grace.ms };
    call *made =
        take_placed_call(now, leased->fence, steady_after(ledger_now(now->open).steady, length));
    made->event = leased->event;
    made->event_id = event_id_of(told);
    made->request.method = "POST";
    render_event(&made->request.body, told);
    if (told->kind == EVENT_JOB)
        pass_on_trace(made, &told->job);
    promise_ring_room(made, 0);
}

/* Returns whether it was due and still got nothing, as when the disk has no room for results. */
static bool lease_for(route *way, transaction *open)
{
    /* Asked again under the lock, which is what keeps two workers from taking the same permits. */
    int64_t now_us = clock_boot_us();
    taking now = { way, open, limiter_is_down(way->limiter) };
    lease_request request = {
        .endpoint = way->endpoint->name,
        .most = appetite(way, now_us),
        .probing = now.probing,
        .turn = now.probing ? way->limiter->probes : way->turn++,
        .worker = &now,
        .place = place_lease,
        .take_job = take_job,
        .take_delivery = take_delivery,
    };
    if (request.most == 0)
        return false;
    bool of_jobs = way->gateway != NULL;
    uint32_t permits = permits_to_be_had(way);
    uint32_t taken = (of_jobs ? leases_take_jobs : leases_take_deliveries)(open, &request);
    way->limiter->due_us =
        (of_jobs ? leases_next_job_us : leases_next_delivery_us)(open, &request.endpoint);
    bool no_room = taken == 0 && way->limiter->due_us <= now_us && ledger_measure(open).full;
    way->limiter->no_room = no_room;
    if (taken == 0)
        return no_room;
    hold_permits(way, smaller(permits, way->waiting_count + way->flying_count));
    limiter_set_rate(way->limiter, taken, way->interval_us, now_us);
    /* One probe at a time. Its end sets the time of the next. */
    if (now.probing)
        way->limiter->probe_at_us = TAILQ_FIRST(&way->waiting)->expires_us;
    return false;
}

/* After a failed commit it is not known whether its leases exist. They are not even given back: if
 * they do not, their fences will be another worker's. Their slots show that they were never used,
 * which is what the supervisor goes by once this worker is gone. */
static void forget_fresh_leases(route *way, int64_t now_us)
{
    for (call *fresh;
         (fresh = TAILQ_LAST(&way->waiting, call_line)) != NULL && fresh->leased_us == 0;) {
        TAILQ_REMOVE(&way->waiting, fresh, line);
        TAILQ_INSERT_HEAD(&way->self->spare, fresh, line);
        way->waiting_count--;
        way->self->leased--;
        if (fresh->is_probe)
            way->limiter->probe_at_us = now_us;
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
    worker_publish(self);
    bool committed = ledger_end(open, problem);
    int64_t ended_us = clock_boot_us();
    if (!committed) {
        for (route *way = self->routes; way < self->routes + self->route_count; way++)
            forget_fresh_leases(way, ended_us);
        worker_publish(self);
        /* The board may now hide work that is due, until the supervisor's next round. */
        wake_fd_signal(WORKER_SUPERVISOR_WAKE_FD);
        return false;
    }
    if (self->leased > leased_before)
        self->commit_us += ((double)(ended_us - began_us) - self->commit_us) / 4;
    if (no_room)
        self->no_lease_before_us = ended_us + NO_ROOM_WAIT_US;
    /* A job that expired at its lease has an event, and perhaps a successor, that nobody knows of.
     */
    if (decided)
        wake_fd_signal(WORKER_SUPERVISOR_WAKE_FD);
    return true;
}

/* The supervisor rings after its commit. The limit is for one that always has another waiting. */
static bool gives_way(worker *self, int64_t now_us)
{
    if (self->giving_way_since_us == 0)
        self->giving_way_since_us = now_us;
    if (!self->board->commit_waiting || now_us >= self->giving_way_since_us + MOST_GIVING_WAY_US)
        return false;
    wake_at(self, self->giving_way_since_us + MOST_GIVING_WAY_US);
    return true;
}

bool leasing_refill(worker *self, int64_t now_us, error *problem)
{
    if (now_us < self->no_lease_before_us) {
        wake_at(self, self->no_lease_before_us);
        return true;
    }
    bool wanted = false;
    for (route *way = self->routes; way < self->routes + self->route_count; way++)
        wanted |= appetite(way, now_us) > 0 && (has_run_out(way) || !board_has_writer(self->board));
    if (wanted && gives_way(self, now_us))
        return true;
    self->giving_way_since_us = 0;
    if (wanted)
        wake_at(self, now_us);
    return !wanted || lease_all(self, problem);
}
