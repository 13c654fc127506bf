/* Keeps a ledger that has rehearsed from real gateways, and one that has paid from the sandbox. */
#pragma once

#include "master/supervisor.h"
#include "shm/limiter.h"
#include "store/ledger.h"

/* Before any worker has `config`; no commit may be running. ERROR_INVALID if a gateway is of the
 * wrong kind for the ledger. While the wall clock is in doubt it also asks each for the time. */
bool rehearsal_check_gateways(ledger *book, const settings *config, gateway_greeter *greet,
                              error *problem);

/* A sandbox whose every answer was lost has not shown what it is. So if the ledger has made calls
 * and its use is still not known, this asks the gateways on loopback. For when `config` is about to
 * go out of use; no commit may be running. */
void rehearsal_check_unanswered(ledger *book, const settings *config, gateway_greeter *greet);

/* Records what kind of gateway the workers have heard from, and pauses one of the wrong kind. */
void rehearsal_check_record(transaction *open, const endpoint_name *name, limiter *its);
