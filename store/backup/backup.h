/* Copying a ledger out while it is in use, as a backup or an export, and making one from a copy.
 *
 * A copy is one snapshot. Taking it holds up no writer, but while it lasts the ledger cannot use
 * its free pages again. As for verify.h, call these in a process that can be lost. */
#pragma once

#include <stdio.h>

#include "store/backup/verify.h"

/* Each writes to an empty file, or to a stream, and leaves flushing and naming it to the caller.
 * A backup is verified once it is written, and is whole whatever that finds. A write-ahead log that
 * cannot be committed is replayed into it, and what cannot be replayed is a finding. An export is
 * verified as it is written. If records are lost it fails with ERROR_DAMAGED, and lacks its last
 * line. */
bool backup_write(ledger *book, const char *path, verification *found, error *problem);
bool export_write(ledger *book, FILE *out, verification *found, error *problem);

/* As backup_write, also of a ledger that ledger_open refuses for what it has lost. */
bool backup_salvage(const char *folder, const policies *rules, const char *path,
                    verification *found, error *problem);

/* Whether the file is what backup_write, or export_write, writes. */
bool backup_recognise(const char *path);
bool export_recognise(const char *path);

typedef struct {
    /* In. With none of these three, the ledger begins empty. */
    bool is_in_place; /* the folder's own ledger is the copy */
    const char *backup;
    FILE *export;
    const char *export_name;
    /* All from this time on is forgotten. 0, or a later time, leaves it to the copy to say. */
    wall_time since;
    bool accept_damage; /* in a backup */
    const policies *rules;
    span actor;
    span reason;
    clock_reading (*read_clock)(void *source); /* NULL for the machine's */
    void *clock_source;

    /* Out. */
    verification found;
    wall_time forgotten_since;
    uint64_t in_doubt;
    bool age_is_known; /* of the keys that may have been used since */
    /* For each gateway of the rules, how the copy had it otherwise: in another account or with
     * other requests, and with another key_prefix. */
    bool is_unfamiliar[MOST_GATEWAYS];
    bool has_former_prefix[MOST_GATEWAYS];
    key_prefix former_prefix[MOST_GATEWAYS];
} restoration;

/* Makes a ledger that is in recovery, in a folder that has none (else ERROR_CONFLICT). Until it is
 * whole there is no ledger at all. With `is_in_place` it begins a recovery in the existing one. */
bool ledger_restore(const char *folder, restoration *order, error *problem);

/* A ledger that is closed for a move is refused everywhere, so a copy of it has missed nothing. The
 * one that arrives is the ledger from then on. Neither step is taken beside a service. */
typedef enum { MOVE_LEAVE, MOVE_ARRIVE } move_step;
bool ledger_move(const char *folder, move_step step, span actor, error *problem);
