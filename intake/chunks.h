/* A spool's jobs handed to the ledger, a chunk at a time, so that a running service is never held
 * up for long. Each of these releases the ledger before it returns. */
#pragma once

#include "client/client.h"
#include "intake/spool.h"

enum { CHUNK_BYTES = 1024 * 1024 };

typedef struct {
    spool *jobs;
    const findings *found; /* to say where a refused job was read */
    client *ledger;
    const operation *taker; /* op_submit_packed or op_adopt_packed */
    const char *reason;     /* for the second; may be NULL */
} chunk_route;

/* The replies, added up. Starts as { 0 }. */
typedef struct {
    int64_t created;
    int64_t repeated;
    int64_t other_account;
    int64_t without_charge;
    bool unanswered; /* the last chunk may or may not have been stored */
} chunk_counts;

/* Whether storing is one call, and so all or nothing without a check beforehand. */
bool chunks_are_one(const spool *jobs);

/* Stores nothing, but fails as storing would. `outcome` may be NULL, or is an object that gains
 * "totals" and "unpaid" for the jobs that exist already. */
bool chunks_check(const chunk_route *route, chunk_counts *counts, json_t *outcome, error *problem);

/* On failure the counts are of the chunks that were stored before it. */
bool chunks_store(const chunk_route *route, chunk_counts *counts, error *problem);
