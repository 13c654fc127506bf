/* Keeps a ledger that has rehearsed from real gateways, and one that has paid from the sandbox. */
#pragma once

#include "master/group_commit.h"
#include "master/supervisor.h"

/* Before any worker has `config`; no round may be running. FAULT_INVALID if a gateway is of the
 * wrong kind for the ledger. While the wall clock is in doubt it also asks each for the time. */
bool vetting_check_gateways(bookkeeping *books, const settings *config, gateway_greeter *greet,
                            fault *problem);

/* Records what kind of gateway the workers have heard from, and pauses one of the wrong kind. */
void vetting_take_news(transaction *open, const party_name *name, gate *its);
