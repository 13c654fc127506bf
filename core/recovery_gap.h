/* Recovery gaps: stretches of time in which sends may have been made that the ledger knows nothing
 * of, as between a backup and its restore, or while another machine had the job (rule 10). */
#pragma once

#include "core/policy.h"

/* Which of a job's attempts may have been sent unseen. Stored. */
typedef enum { ANY_ATTEMPT, PRESENT_ATTEMPT, GAP_ATTEMPTS } gap_attempts;

typedef struct {
    /* No such send began before this, by either clock. */
    wall_time first_wall;
    steady_time first;
    bool first_synchronised; /* the wall clock was known to be right then */
    /* And none was still under way after this. 0 if there is no recovery gap. */
    steady_time last;
    gap_attempts attempts;
} recovery_gap;

enum { MOST_FORMER_PREFIXES = 4 };

/* How a gateway was configured during a recovery gap, beside how it is now. */
typedef struct {
    /* Pinned settings that give other keys than the present ones do. */
    uint32_t count;
    pinned_settings prefixes[MOST_FORMER_PREFIXES];
    bool other_account;     /* or too many prefixes to list, which hides keys as well */
    bool other_fingerprint; /* for the job's kind */
    bool kept_declines;     /* policy.keeps_declines held throughout, for as long a window */
} former_settings;

static inline bool recovery_gap_exists(const recovery_gap *gap)
{
    return gap->last.ms != 0;
}

/* From times on another wall clock, which was right if `first_synchronised`. Unless ours is
 * synchronised too, the age of its keys cannot be told, and their windows count as closed. It never
 * ends before now. */
recovery_gap recovery_gap_between(instant now, wall_time first, bool first_synchronised,
                                  wall_time last);

/* The least that covers both. Either may not exist. */
recovery_gap recovery_gap_join(recovery_gap left, recovery_gap right);

/* Whether more may have happened in it than sends of the present attempt: retries, and refunds. */
static inline bool recovery_gap_hides_actions(const recovery_gap *gap)
{
    return recovery_gap_exists(gap) && gap->attempts == ANY_ATTEMPT;
}

/* Whether the two derive the same key from each id and attempt. */
bool pinned_give_same_keys(const pinned_settings *left, const pinned_settings *right);
