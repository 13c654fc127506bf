/* Recovery (rule 10): the time from a restore until a person says that all is accounted for. */
#pragma once

#include "core/job.h"
#include "store/ledger.h"

typedef struct {
    bool active;
    /* What happened between these two is forgotten. */
    wall_time since;
    wall_time restored_at;
} recovery_figures;

recovery_figures recovery_measure(transaction *open);

/* What every new job is given. It does not exist outside a recovery. */
blind_spot recovery_blind_spot(transaction *open);

/* Whether reconciled statements of the gateway cover all that is forgotten. */
bool recovery_is_reconciled(transaction *open, const party_name *gateway);

/* New jobs are new again. It clears no doubt, and resumes no gateway. */
void recovery_end(transaction *open);
