/* How each gateway has been configured over time. A restored ledger looks for its forgotten keys
 * under these settings, whatever the configuration beside it says. */
#pragma once

#include "core/job.h"
#include "store/db/record.h"
#include "store/ledger.h"

/* Room for kinds of job to come. Those not in use are zero, and are not stored. */
enum { LOGGED_KINDS = 8 };

/* In force from the time in its key until the gateway's next entry. */
typedef struct {
    pinned_id pinned;
    bool keeps_declines;
    uint64_t request_fingerprint[LOGGED_KINDS]; /* 0 if it is not known */
} settings_entry;

extern const record_schema settings_entry_schema;

/* Adds an entry for each gateway whose settings have changed. For the ledger's owner alone, since
 * workers may still have older ones. */
void settings_log_note(transaction *open);

/* For a ledger of format 1, which kept none: goes by a job that was sent lately. */
void settings_log_infer(transaction *open, const job *sent);

/* Those in force at some time in the recovery gap, or at any time if that is NULL. An entry that
 * cannot be read counts as another account. */
former_settings settings_log_read(transaction *open, const endpoint_name *gateway, job_kind kind,
                                  const recovery_gap *gap);

/* The pinned settings that give keys of their own: those of `present` first, unless it is NULL, and
 * then the former ones. NULL past the last. */
const pinned_settings *settings_log_key_source(const policy *present, const former_settings *former,
                                               uint32_t index);
