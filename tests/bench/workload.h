/* What the benchmarks share: the payments, the stand-in gateway and the configuration. */
#pragma once

#include "tests/bench/bench.h"

/* A payment with a random UUID for its id, which is the hard case for an index. */
typedef struct {
    char id[37];
    char customer[32];
    char reference[24];
    int amount_minor;
} payment;

payment nth_payment(int nth);
void write_payment_file(const char *path, int count);
/* Adds a whole POST /v1/jobs, for the listener of serve_with_api. */
void add_submit_request(buffer *out, int nth);

/* Returns the URL of an nginx that answers every request with success and a random id. */
const char *start_nginx(void);

/* Leaves every setting at its default, and creates the ledger. */
void configure_defaults(const char *gateway_url, const char *more);
/* The same, and starts a service whose API listens on `port`. */
process *serve_with_api(const char *gateway_url, int port);
