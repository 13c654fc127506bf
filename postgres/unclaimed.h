/* Rows that no ledger has, for a person to see and to cancel. None of it needs a ledger. */
#pragma once

#include "core/job.h"
#include "postgres/database.h"

typedef struct {
    int64_t number;
    job_request request;
    job_state state; /* `pending` for one that is new */
    outcome_code code;
    gateway_id gateway_id;
    wall_time inserted_at;
    span machine;      /* that has claimed it, if any */
    span cancelled_by; /* and why */
} table_row;

typedef struct {
    const char *id;    /* NULL for all. That job's row is found even if it is claimed */
    bool with_claimed; /* those that are unfinished; this reads the whole table */
    /* Sees each job once, in the order inserted. The row lasts only for the visit. */
    void (*visit)(void *visitor, const table_row *found);
    void *visitor;
} row_search;

/* Leaves out rows that hold no valid job. */
bool unclaimed_find(const settings *config, const row_search *search, error *problem);

typedef enum {
    ROW_CANCELLED,
    ROW_IN_DOUBT, /* it may have been sent; now it is never sent unasked */
    ROW_CLAIMED,
    ROW_LOCKED, /* by another transaction, or deleted */
} row_outcome;

typedef struct {
    /* In. */
    int64_t number;
    job_id id;
    endpoint_name gateway;
    job_id charge;
    uint64_t digest;
    /* Out. */
    row_outcome outcome;
    char machine[65]; /* that has claimed it */
} row_cancellation;

row_cancellation unclaimed_cancellation_of(const table_row *row);
/* After a failure some may have been cancelled. */
bool unclaimed_cancel(const settings *config, span actor, row_cancellation *rows, size_t count,
                      error *problem);
