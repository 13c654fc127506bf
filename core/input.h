/* Facts: everything that can happen to a job, and the history that is kept of it. */
#pragma once

#include "core/job.h"

/* Stored: add at the end. */
typedef enum {
    FACT_SUBMITTED,
    FACT_LEASE,          /* a worker offers to make its next call */
    FACT_ANSWER,         /* a leased call has ended, with or without an answer */
    FACT_LEASE_RETURNED, /* a leased call provably never began */
    FACT_LEASE_LOST,     /* its worker is gone, and the call may have been made */
    FACT_CALLBACK,
    FACT_RECONSIDER,   /* time has passed, or a job that it waits for has moved */
    FACT_REFUND_MOVED, /* one of this charge's refunds has changed state */
    FACT_CANCEL,
    FACT_COMPENSATE,
    FACT_RETRY,
    FACT_RESOLVE,
    FACT_REFUND,     /* a person submitted this refund */
    FACT_FORGOTTEN,  /* it may have been sent without this ledger's knowledge */
    FACT_STATEMENT,  /* a row of the gateway's statement */
    FACT_ADOPT,      /* another system made this payment, or tried to */
    FACT_CLAIMED,    /* a row in PostgreSQL stands for this job, which was here before it */
    FACT_SPOT_CHECK, /* ask whether the gateway knows its key, before anything is sent */
    FACT_LISTED,     /* a statement that was not applied has a payment under one of its keys */
    FACT_KINDS
} fact_kind;

typedef enum { RESOLVE_SUCCEEDED, RESOLVE_FAILED, RESOLVE_NOT_EXECUTED } resolution;

/* The particulars of a fact, which decide nothing and are kept as they are. Never a credential. */
typedef struct {
    wall_time began; /* of a call; 0 for anything else */
    int64_t took_us;
    uint32_t worker_pid;
    uint32_t http_status; /* 0 if no answer came */
    span request_line;    /* the method and the path below the gateway's URL */
    span request_body;
    span answer_body; /* its beginning, made printable */
    span note;        /* why a call failed, or a person's reason */
    span actor;       /* who acted, for a manual action */
} particulars;

/* What a refund's change of state means for its charge. */
typedef struct {
    int64_t reserved_change_minor;
    int64_t paid_change_minor;
    bool compensation_failed;
    refund_turn turn; /* zero for no change */
} refund_move;

/* The row that a job stands for. */
typedef struct {
    tenure_id tenure;
    bool is_missing; /* it has yet to be inserted */
    /* What a released machine left in it. Its gateway id is the fact's answer's. */
    uint32_t attempt;
    bool paid;
    review_reason review;
} row_claim;

typedef struct {
    fact_kind kind;
    particulars particulars;

    /* FACT_LEASE (fence and place), FACT_ANSWER (fence and call), FACT_LEASE_RETURNED (fence). */
    lease lease;

    /* FACT_ANSWER, FACT_CALLBACK, FACT_STATEMENT, FACT_LISTED and FACT_ADOPT. */
    uint32_t attempt; /* the one whose key it concerns; for FACT_RETRY a precondition, or 0 */
    answer answer;    /* for FACT_RESOLVE, its id alone */
    bool left;        /* the send guard let the request go */

    /* Of a manual action: the version of the job that it was decided on; 0 if none was named. */
    job_version seen;
    bool is_one_of_many; /* so nobody need have looked at this job */

    /* FACT_RETRY. */
    span data; /* from request_write_data; empty keeps the old */
    wall_time run_at;

    resolution resolution;

    /* FACT_ADOPT; and FACT_SUBMITTED, of a job that is about to be adopted. */
    job_state adopted_as;   /* succeeded, failed, cancelled or review */
    wall_time adopted_time; /* when it was made; 0 if that is not known */

    refund_move refund;

    /* FACT_FORGOTTEN; and FACT_SUBMITTED and FACT_CLAIMED, of a job that starts in doubt. */
    blind_spot blind_spot;

    row_claim claim; /* FACT_SUBMITTED and FACT_CLAIMED */
} fact;

typedef struct {
    history_number previous;
    wall_time at;
    fact_kind kind;
    job_state state; /* afterwards */
    uint32_t attempt;
    call_kind call;
    verdict verdict;
    bool stale; /* it came after its lease had ended */
    outcome_code code;
    idempotency_key key; /* empty if the key is the job's id, or there was no call */
    particulars particulars;
} history_entry;

/* Cancel, compensate, retry and resolve. */
static inline bool fact_is_manual(fact_kind kind)
{
    return kind == FACT_CANCEL || kind == FACT_COMPENSATE || kind == FACT_RETRY ||
           kind == FACT_RESOLVE;
}

/* FACT_ADOPT, and the submission that comes just before it. */
static inline bool fact_is_of_adoption(const fact *happened)
{
    return happened->adopted_as != STATE_PENDING;
}

const char *fact_kind_name(fact_kind kind);
