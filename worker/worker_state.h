/* The inside of a worker. Times are readings of clock_boot_us.
 *
 * A call is leased (leasing.c), waits a moment for its turn, is made and is reported (calls.c). The
 * loop (worker.c) does whatever has become possible each time before it sleeps. */
#pragma once

#include <sys/queue.h>

#include "shm/board.h"
#include "shm/ring.h"
#include "shm/shared_memory.h"
#include "store/jobs/leases.h"
#include "worker/tokens.h"

typedef struct worker worker;
typedef struct worker_route worker_route;

/* One lease, or those of an array of events. */
typedef struct call {
    TAILQ_ENTRY(call) link;
    worker_route *route;
    uint32_t slot;
    fence fence;
    size_t ring_bytes; /* set aside for its report */
    bool is_probe;
    bool is_review_query; /* a query about a job in review */
    bool kept_back;       /* by the last check before sending */
    int64_t expires_us;
    int64_t leased_us;
    int64_t began_us;
    wall_time began;
    outgoing_request request;

    /* A job's. */
    job_number job;
    call_summary about;
    paced_operation operation;
    bool build_failed; /* no request could be built; its body says why */
    bool wants_time;   /* the wall clock is in doubt, and the gateway may confirm it */
    bool is_live;      /* the ledger has paid for real */
    wall_time not_after;
    uint64_t batch_stops;    /* the ledger's at its lease; UINT64_MAX unless a batch can stop it */
    int64_t member_until_us; /* NEVER_US unless it needs the membership in PostgreSQL */

    /* Or a delivery's. */
    event_number event;
    event_id event_id;
    buffer further_events; /* of further_delivery: the rest of its array */
} call;

typedef TAILQ_HEAD(call_list, call) call_list;

/* The worker's calls to one gateway or receiver. */
struct worker_route {
    worker *self;
    const endpoint_settings *endpoint;
    const gateway_settings *gateway; /* one of these two is NULL */
    const receiver_settings *receiver;
    bool is_local; /* a gateway on loopback, which could be the sandbox */
    bool is_test_mode;
    uint32_t limiter_index;
    limiter *limiter;
    transport *transport;
    token_source *tokens; /* NULL unless it is a gateway that uses OAuth */
    call_list waiting;    /* each in the order leased, and so of expiry */
    call_list in_flight;
    uint32_t waiting_count;
    uint32_t in_flight_count;
    uint32_t share; /* of the concurrency: the most permits that it takes */
    uint32_t permits;
    uint32_t turn;
    int64_t put_off_us;   /* since when its lease has been put off for the lock; or 0 */
    turn_spacing spacing; /* of all its calls together */
    double latency_us;    /* a running mean; 0 until a call has gone well */
};

struct worker {
    const settings *config;
    board *board;
    uint32_t worker_index;
    worker_slot *worker_slot;
    pid_t pid;
    ring results;
    ledger *book; /* NULL once it has failed; then the worker leaves as soon as it can */
    struct ev_loop *loop;
    ev_prepare before_sleep;
    ev_io wake_fd;
    ev_timer timer;
    int64_t timer_us;
    worker_route routes[MOST_GATEWAYS + MOST_RECEIVERS];
    uint32_t route_count;

    call_list spare;
    uint32_t slots_made;
    uint32_t leased;
    uint64_t calls;
    size_t ring_reserved; /* bytes */
    buffer message;
    buffer kept;

    int64_t wake_us; /* the earliest time that anything has asked to be woken at */
    /* When the oldest report was pushed that the supervisor has not been woken for; or 0. */
    int64_t unannounced_us;
    int64_t no_lease_before_us;
    int64_t yielding_since_us;
    double commit_us; /* a running mean of what a lease costs, the wait for the lock included */
    uint32_t lease_turn;
};

static inline void wake_at(worker *self, int64_t time_us)
{
    if (time_us < self->wake_us)
        self->wake_us = time_us;
}

/* A delivery's has no limit, and learns none. */
static inline operation_pace *pace_of(const call *leased)
{
    return &leased->route->limiter->paces[leased->operation.index];
}

static inline void alert_watchdog(const worker *self)
{
    /* The watchdog says that it sleeps, and then looks once more. So one of us sees the other. */
    if (self->board->watchdog_asleep)
        wake_fd_signal(WORKER_WATCHDOG_WAKE_FD);
}

/* leasing.c */
/* How far ahead the worker leases, and how long it lets reports gather. */
int64_t leasing_prefetch_window_us(const worker *self);
/* For a call that is in no list, and that libcurl no longer has. */
void leasing_free_slot(call *ended);
/* Leases for every route that has run out of calls. False if the ledger failed; the leases taken
 * before then still stand. */
bool leasing_refill(worker *self, int64_t now_us, error *problem);
/* Tells the board what the worker holds, and gives back the permits that it has no calls for. */
void leasing_publish(worker *self);

/* webhooks.c. `rendered` is the event's JSON. */
void webhook_begin(call *made, const delivery *leased, event_id id, span rendered);
/* True at once for a receiver that takes no arrays. */
bool webhook_is_full(const call *made);
/* For a call that is not full. False if the array would have too many bytes. */
bool webhook_add(call *made, const delivery *leased, span rendered);
/* Ends the body, and signs it as of the call's beginning. */
void webhook_finish(call *made);

/* calls.c */
extern const transport_hooks call_hooks;
/* Starts the waiting calls that can start, and gives back those that should not wait. */
void calls_advance(worker_route *route, int64_t now_us);
