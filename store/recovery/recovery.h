/* Recovery (rule 10): the time from a restore until a person says that all is accounted for. */
#pragma once

#include "core/job.h"
#include "store/ledger.h"

typedef struct {
    bool active;
    /* What happened between these two is forgotten. */
    wall_time since;
    wall_time restored_at;
    job_id failed_spot_check; /* the job whose key began it; empty if a person did */
} recovery_figures;

typedef struct {
    const char *action; /* a word, for the event and the audit log */
    span actor;
    span reason;
    job_id failed_spot_check;
} recovery_cause;

/* Pauses every gateway, and gives every job the recovery gap, joined with that of a recovery that
 * is under way. Jobs take it in a few at a time (store/recovery/forget.h), or when they are next
 * touched, and nothing is leased until all have. */
void recovery_begin(transaction *open, recovery_gap gap, const recovery_cause *cause);

/* For a ledger that has gone back in time, and cannot tell how far. */
recovery_gap recovery_gap_of_all_time(const transaction *open);

recovery_figures recovery_measure(transaction *open);

/* What every new job is given. It does not exist outside a recovery. */
recovery_gap recovery_open_gap(transaction *open);

/* Whether reconciled statements of the gateway cover all that is forgotten. */
bool recovery_is_reconciled(transaction *open, const endpoint_name *gateway);

/* Whether a halted gateway may be resumed. Not while it has been given a key_prefix of its own and
 * would still be asked about the old keys, which another installation has paid. */
bool recovery_lets_resume(transaction *open, const endpoint_name *gateway, error *problem);

/* New jobs are new again. It clears no doubt, and resumes no gateway. */
void recovery_end(transaction *open);
