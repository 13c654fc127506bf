/* What really happened, which the ledger can only infer. All of it lasts as long as its world. */
#pragma once

#include <sys/queue.h>

#include "store/jobs/reports.h"
#include "tests/sim/timers.h"

typedef struct sim_job sim_job;
typedef struct sim_worker sim_worker;
typedef struct sim_endpoint sim_endpoint;
typedef struct payment payment;

/* One key of one job, in one account of a gateway. */
typedef struct order {
    struct order *earlier; /* of its job */
    sim_job *job;
    uint64_t account;
    idempotency_key key;
    uint32_t attempt;
    uint64_t body; /* a digest of what is sent under it; 0 while it may be built afresh */
    uint64_t request_fingerprint; /* of the last send, with its order's expiry */

    /* The gateway's side. */
    true_time seen_at; /* when the key's window began; 0 if it has not */
    capabilities kept; /* those that every request in that window was sent under */
    payment *latest;
    gateway_id prepared;
    bool is_closed; /* before any send arrived */
} order;

typedef enum {
    PAYMENT_PENDING,
    PAYMENT_UNPAID, /* refused, but payable until it is closed */
    PAYMENT_PAID,
    PAYMENT_DECLINED,
    PAYMENT_REVERSED,
} payment_state;

/* An entry in a gateway's books. */
struct payment {
    payment *earlier; /* of its job */
    order *under;
    gateway_id id;
    payment_state state;
    true_time seen_at; /* these two as its order had them */
    capabilities kept;
    uint64_t request_fingerprint; /* under which a query finds it */
    timer next_change;
};

/* One lease, and the call that is made of it. */
typedef struct exchange {
    uint32_t serial;
    uint32_t slot;
    sim_worker *worker;
    sim_endpoint *endpoint;
    fence fence;
    true_time expires;

    /* A job's. */
    order *about;
    capabilities leased_with;     /* by the configuration at its lease */
    uint64_t request_fingerprint; /* the same */
    wall_time not_after;
    struct exchange *earlier; /* among its job's sends */
    gateway_id named;         /* the prepared payment, or a refund's charge */
    call_kind call;

    /* Or a delivery's. */
    event_number event;

    timer at_worker;   /* its start, and then its end */
    timer at_endpoint; /* its arrival */
    true_time ends;    /* for the worker; at the latest, until it has */
    answer said;
    failure_class cause;
    bool is_probe;
    bool is_spot_check;
    bool left;
    bool returned;   /* given back unmade */
    bool is_awaited; /* its answer will get back in time */
    bool is_crossed; /* the answer is another request's */
} exchange;

typedef struct {
    timer arrival;
    sim_endpoint *from;
    order *about; /* NULL for a key that is nobody's */
    answer said;
} callback;

/* A job as the rest of the world knows it. */
struct sim_job {
    job_number number;
    job_request asked; /* its data is the latest that was given */
    span first_data;
    wall_time run_at;
    sim_endpoint *gateway;
    sim_job *charge;
    sim_job *last_refund;
    sim_job *earlier_refund; /* of the same charge */

    order *orders; /* each list has its newest first */
    payment *payments;
    exchange *sends;
    exchange *lease;
    order *leased_under;

    /* What could excuse an outcome other than success. */
    true_time first_leased;
    uint32_t unclear_calls; /* sends and prepares that may have run without saying how they ended */
    bool was_refused;
    bool was_refused_bare; /* as unpaid, with no order made */
    bool was_closed;
    bool was_resolved;
    bool was_adopted;
    bool was_crossed;
    bool was_stopped;
    bool to_be_undone;
    bool had_concern; /* its gateway has sent news that is no verdict */
    bool was_listed;  /* on a statement */

    /* As last seen in the ledger. */
    job_state state;
    bool lacks_gateway_id;
    TAILQ_ENTRY(sim_job) line;
    bool is_in_line;
    event_number last_event;
    job_state last_announced;
    uint32_t announced[JOB_STATES];
    uint32_t receipts_owed;
    history_number history_read;
    uint64_t history_found; /* sums of the digests of entries */
    uint64_t history_owed;
    uint32_t leases_lost;
    verdict last_answer; /* to a query */
};

typedef struct {
    sim_job *about;       /* NULL for a gateway's */
    event_number earlier; /* of the same job */
    uint32_t received;    /* a bit for each receiver */
} sim_event;
