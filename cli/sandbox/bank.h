/* The gateway itself: gives each request its fate, and carries that out in the books. */
#pragma once

#include <sys/queue.h>

#include "cli/sandbox/callbacks.h"
#include "cli/sandbox/dialect.h"

typedef struct {
    int64_t sends;
    int64_t queries;
    int64_t replays;
    int64_t changed_bodies;
    int64_t late_pending;
    int64_t fates[NAMED_FATES + 1]; /* of sends, by fate_number */
    callback_figures callbacks;
} bank_figures;

typedef struct {
    /* Set by the owner. The rest starts as zero. */
    struct ev_loop *loop;
    const dialect *dialect;
    books books;
    faults faults;
    bool refuses_queries;
    bool records;
    const char *api_key;        /* or NULL */
    callback_sender *callbacks; /* or NULL; bank_close stops it */

    bank_figures figures;
    buffer requests; /* JSON Lines, if it records */
    name_index sends_by_reference;
    name_index queries_by_key;
    name_index refunds_by_charge;
    LIST_HEAD(, errand) errands;
} bank;

void bank_serve(bank *gateway, const sandbox_request *request, sandbox_reply *reply);

/* Lands what is late and decides what is accepted, without waiting any longer. */
void bank_release(bank *gateway);

void bank_close(bank *gateway);
