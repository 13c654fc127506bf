/* Several machines on one table. The gateway ignores keys, so a second send is a second payment. */
#pragma once

#include "tests/support/cluster.h"

#define IGNORES_KEYS "--idempotency-window none "
#define QUERIES "query = true\nsettle_time = '300ms'\n"
#define UNFINISHED \
    "SELECT count(*) FROM bursar_jobs WHERE state NOT IN ('succeeded', 'failed', 'review')"
/* A job in review holds up its line until a person has decided. */
#define BEHIND_REVIEW "order_key IN (SELECT order_key FROM bursar_jobs WHERE state = 'review')"

/* A statement that inserts PREFIX-1 and on. `members` go on json_build_object's, and may use n. */
const char *insertion(const char *prefix, int count, const char *members);
/* Every payment is of one committed row, and each row says what the books say or is in review. */
void audit_rows(const cluster *database, sandbox mock);

/* The references of the gateway's payments, in the order made. */
const char *paid_at(sandbox mock);

/* Machines "a" and "b", whose gateway answers queries. */
void configure_pair(const cluster *database, sandbox mock);
/* Even if it is up. Returns what the command prints. */
json_t *machine_release(const char *name);
void await_failure(const char *name, const char *text);
/* Writes ID.jsonl, with the job that insert_job would insert, and returns that name. */
const char *job_file(const char *id, const char *members);
/* Returns the job once it is in that state, with or without a service. */
json_t *await_job(const char *name, const char *id, const char *state);
