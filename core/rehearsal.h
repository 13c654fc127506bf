/* Rehearsals and real payments are kept apart. A ledger never sends a job twice, so a job that has
 * succeeded in a rehearsal would pass for paid. */
#pragma once

#include <stdbool.h>

/* On every reply of `bursar sandbox`. */
#define SANDBOX_HEADER "Bursar-Sandbox"
/* On the requests of a ledger that has paid for real. The sandbox refuses them. */
#define LIVE_HEADER "Bursar-Live"

/* What a ledger has been used for. Neither is ever cleared. */
typedef struct {
    bool rehearsed; /* the sandbox, or a vendor's test mode, has answered it */
    bool live;      /* another gateway has taken a payment from it */
} ledger_use;

/* One that has done both keeps its real gateways: it has real payments to see through. */
static inline bool use_refuses_real_gateways(ledger_use use)
{
    return use.rehearsed && !use.live;
}
