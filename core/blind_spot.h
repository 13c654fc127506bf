/* Blind spots: stretches of time in which sends may have been made that the ledger knows nothing
 * of, as between a backup and its restore, or while another machine had the job (rule 10). */
#pragma once

#include "core/clock.h"

typedef struct {
    /* No such send began before this, by either clock. */
    wall_time first_wall;
    steady_time first;
    bool first_synchronised; /* the wall clock was known to be right then */
    /* And none was still under way after this. 0 if there is no blind spot. */
    steady_time last;
} blind_spot;

static inline bool blind_spot_exists(const blind_spot *spot)
{
    return spot->last.ms != 0;
}

/* From times on another wall clock, which `first_synchronised` vouches for. Unless ours is
 * synchronised too, the age of its keys cannot be told, and their windows count as closed. It never
 * ends before now. */
blind_spot blind_spot_between(instant now, wall_time first, bool first_synchronised,
                              wall_time last);

/* The least that covers both. Either may not exist. */
blind_spot blind_spot_join(blind_spot left, blind_spot right);
