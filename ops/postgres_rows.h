/* The two operations by which the database client to PostgreSQL works on the ledger. The database
 * client is the supervisor's own program, so they exchange structs as they lie in memory. */
#pragma once

#include "ops/ops.h"
#include "store/db/record.h"
#include "store/postgres/membership.h"
#include "store/postgres/reservations.h"
#include "store/postgres/rows.h"

enum { ROWS_MOST_AT_ONCE = 4096 };

/* For each gateway of the settings. */
typedef struct {
    uint32_t of[MOST_GATEWAYS];
} gateway_counts;

typedef struct {
    gateway_counts windows; /* how many jobs should wait for each */
    id_choice ids;
    job_number told; /* where the ids go on from, unless they are IDS_AWAITED */
} rows_inquiry;

typedef struct {
    membership ours;
    uint64_t origin;
    bool is_served;  /* by a supervisor, which has a database client of its own */
    bool takes_rows; /* else it only reserves ids, and is no member */
    job_number last_job;
    job_number ids_through; /* the last job that was looked at for the ids */
    uint32_t ids;
    bool draining;
    bool has_leases;
    bool is_full;
    gateway_counts room; /* what is left of each window; none at a gateway that is paused */
} rows_poll;

/* What a job's row must show. */
typedef struct {
    job_number job;
    uint32_t version;
    span id;
    span gateway;
    job_state state;
    span gateway_id;
    span code;
    uint32_t attempt;
    bool undone;
    wall_time known_since; /* of an open job, which may be older than its row, and sent already */
    /* Of a refund that may have no row yet. */
    span request;
    span charge;
    uint64_t digest;
} row_update;

extern const record_schema row_update_schema;

/* POST /local/rows/survey
 * The body is a rows_inquiry. The reply is a rows_poll, that many id_request structs,
 * and a run of up to ROWS_MOST_AT_ONCE row_update records. */
extern const operation op_rows_poll;

typedef struct {
    membership_epoch epoch; /* that the ledger must have */
    membership next;        /* but for its times, and `serial` and `reserved` unless higher */
    int64_t until_us;       /* the deadline, as a reading of clock_boot_us; 0 to leave it */
    duration doubt;         /* for membership_doubt; 0 for none */
    bool checks_anew;       /* spot checks, since the database may have changed unseen */
    uint32_t rulings;
    uint32_t receipts;
    uint32_t takeovers;
} rows_order;

typedef struct {
    uint64_t index; /* among the requests, rising */
    takeover left;
} inherited_row;

/* POST /local/rows
 * The body is a rows_order, that many id_ruling, row_receipt and inherited_row structs, and the
 * packed requests of the rows that were claimed. The reply is {"refused": [{"index", "cause",
 * "in_doubt"}], "unstored"}: the last is null, or says why some rows must be given again. */
extern const operation op_rows_take;

/* Adds the status' "postgres". */
void rows_put_status(buffer *out, transaction *open, const settings *config);
