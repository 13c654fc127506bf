/* Configuring bursar, running it as a service, and asking it things. */
#pragma once

#include "tests/support/network.h"

/* Any 32 bytes, for `secret` and `callback_secret`. */
#define TEST_SECRET "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="
#define SERVICE_SOCKET "ledger/bursar.sock"

/* The four kinds of promise that a gateway can make. */
#define CAPABILITIES_KEYS "idempotency_window = '24h'\n"
#define CAPABILITIES_QUERIES "query = true\n settle_time = '1s'\n"
#define CAPABILITIES_BOTH CAPABILITIES_KEYS CAPABILITIES_QUERIES
#define CAPABILITIES_NONE ""

/* Each is lines of configuration, or NULL. Unless they say otherwise there are two workers, and
 * backoffs are tens of milliseconds. */
typedef struct {
    const char *type;         /* NULL for http */
    const char *url;          /* of the gateway "main" */
    const char *capabilities; /* NULL for CAPABILITIES_BOTH */
    const char *gateway;      /* more settings of that gateway */
    const char *more;         /* top-level settings and other sections */
} setup;

/* CONFIGURE(.url = mock.url, .gateway = "rate = 5") writes bursar.conf, and the first time creates
 * the ledger in ./ledger. */
#define CONFIGURE(...) configure((setup){ __VA_ARGS__ })
void configure(setup wanted);

/* Sections for `more`. The gateway makes both promises; the receiver has TEST_SECRET. */
const char *gateway_section(const char *name, const char *url, const char *lines);
const char *notify_section(const char *name, const char *url, const char *lines);

/* Starts `bursar serve`, and returns once it answers and has a worker. */
process *serve(void);
process *await_ready(process *service);

/* Over the Unix socket. A body has ' for ". */
http_reply api_get(const char *pattern, ...) PRINTF_LIKE(1, 2);
http_reply api_post(const char *path, const char *body);

/* Stores a charge of 10.00 EUR, or the jobs PREFIX-1 to PREFIX-count with amounts that differ.
 * `members` are added to each, and win: "'priority': 3, 'data': {'sandbox': 'decline'}", or "".
 * submit_many puts the job's number for the NTH of "_NTH" in them.
 * These and all below work with or without a running service. */
void submit(const char *id, const char *members);
void submit_many(const char *prefix, int count, const char *members);
/* The members with that number in place of "NTH". */
const char *numbered(const char *members, int nth);
/* Writes the same jobs as a CSV file. */
void write_payments(const char *path, const char *prefix, int count);

/* The job with its history. */
json_t *shown(const char *id);
bool is_in(const char *id, const char *state);
/* Returns the job once it is in that state. */
json_t *await_state(const char *id, const char *state);

/* No file of the ledger has these bytes. */
void assert_not_stored(const char *text);

json_t *status_now(void);
int64_t jobs_in(const char *state);
/* Waits until every job is final or in review. */
void await_outcomes(void);
/* The pid of the nth worker, from 0; 0 if there is none just now. */
pid_t worker_pid(int nth);
/* The nth kill of a series, from 1: a worker, or each third time the supervisor, which is started
 * again. Returns the service that is now running. */
process *kill_in_turn(process *service, int64_t nth);
/* An array of every event in the feed. */
json_t *all_events(void);
