/* Inputs: everything that can happen to a job, and the history that is kept of it. */
#pragma once

#include "core/job.h"

/* Stored: add at the end. */
typedef enum {
    INPUT_SUBMITTED,
    INPUT_LEASE,          /* a worker offers to make its next call */
    INPUT_ANSWER,         /* a leased call has ended, with or without an answer */
    INPUT_LEASE_RETURNED, /* a leased call provably never began */
    INPUT_LEASE_LOST,     /* its worker is gone, and the call may have been made */
    INPUT_CALLBACK,
    INPUT_RECONSIDER,   /* time has passed, or a job that it waits for has moved */
    INPUT_REFUND_MOVED, /* one of this charge's refunds has changed state */
    INPUT_CANCEL,
    INPUT_COMPENSATE,
    INPUT_RETRY,
    INPUT_RESOLVE,
    INPUT_REFUND,     /* a person submitted this refund */
    INPUT_FORGOTTEN,  /* it may have been sent without this ledger's knowledge */
    INPUT_STATEMENT,  /* a row of the gateway's statement */
    INPUT_ADOPT,      /* another system made this payment, or tried to */
    INPUT_CLAIMED,    /* a row in PostgreSQL stands for this job, which was here before it */
    INPUT_SPOT_CHECK, /* ask whether the gateway knows its key, before anything is sent */
    INPUT_LISTED,     /* a statement that was not applied has a payment under one of its keys */
    INPUT_KINDS
} input_kind;

typedef enum { RESOLVE_SUCCEEDED, RESOLVE_FAILED, RESOLVE_NOT_EXECUTED } resolution;

/* The details of an input, which decide nothing and are kept as they are. Never a credential. */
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
} input_details;

/* What a refund's change of state means for its charge. */
typedef struct {
    int64_t reserved_change_minor;
    int64_t paid_change_minor;
    bool compensation_failed;
    refund_turn turn; /* zero for no change */
} refund_move;

/* The row that a job stands for. */
typedef struct {
    membership_epoch epoch;
    bool is_missing; /* it has yet to be inserted */
    /* What a released machine left in it. Its gateway id is the input's answer's. */
    uint32_t attempt;
    bool paid;
    review_reason review;
} row_claim;

typedef struct {
    input_kind kind;
    input_details details;

    /* INPUT_LEASE (fence and place), INPUT_ANSWER (fence and call), INPUT_LEASE_RETURNED (fence).
     */
    lease lease;

    /* INPUT_ANSWER, INPUT_CALLBACK, INPUT_STATEMENT, INPUT_LISTED and INPUT_ADOPT. */
    uint32_t attempt; /* the one whose key it concerns; for INPUT_RETRY a precondition, or 0 */
    answer answer;    /* for INPUT_RESOLVE, its id alone */
    bool left;        /* the send guard let the request go */

    /* Of a manual action: the version of the job that it was decided on; 0 if none was named. */
    job_version seen;
    bool is_one_of_many; /* so nobody need have looked at this job */

    /* INPUT_RETRY. */
    span data; /* from request_write_data; empty keeps the old */
    wall_time run_at;

    resolution resolution;

    /* INPUT_ADOPT; and INPUT_SUBMITTED, of a job that is about to be adopted. */
    job_state adopted_as;   /* succeeded, failed, cancelled or review */
    wall_time adopted_time; /* when it was made; 0 if that is not known */

    refund_move refund;

    /* INPUT_FORGOTTEN; and INPUT_SUBMITTED and INPUT_CLAIMED, of a job that starts in doubt. */
    recovery_gap recovery_gap;

    row_claim claim; /* INPUT_SUBMITTED and INPUT_CLAIMED */
} job_input;

typedef struct {
    history_number previous;
    wall_time at;
    input_kind kind;
    job_state state; /* afterwards */
    uint32_t attempt;
    call_kind call;
    verdict verdict;
    bool stale; /* it came after its lease had ended */
    outcome_code code;
    idempotency_key key; /* empty if the key is the job's id, or there was no call */
    input_details details;
} history_entry;

/* Cancel, compensate, retry and resolve. */
static inline bool input_is_manual(input_kind kind)
{
    return kind == INPUT_CANCEL || kind == INPUT_COMPENSATE || kind == INPUT_RETRY ||
           kind == INPUT_RESOLVE;
}

/* INPUT_ADOPT, and the submission that comes just before it. */
static inline bool input_is_of_adoption(const job_input *input)
{
    return input->adopted_as != STATE_PENDING;
}

const char *input_kind_name(input_kind kind);
