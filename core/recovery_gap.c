#include "core/recovery_gap.h"

#include <sys/param.h>

recovery_gap recovery_gap_between(instant now, wall_time first, bool first_synchronised,
                                  wall_time last)
{
    int64_t age_ms = now.wall.unix_ms - first.unix_ms;
    recovery_gap gap = {
        .first_wall = first,
        .first = { now.steady.ms - age_ms },
        .first_synchronised = first_synchronised && age_ms >= 0,
        .last = { now.steady.ms + MAX(last.unix_ms - now.wall.unix_ms, 0) },
    };
    /* It is put before the last reboot, where no age is believed without two good clocks. */
    if (!gap.first_synchronised || !now.wall_synchronised)
        gap.first.ms = now.boot_began.ms - 1;
    return gap;
}

recovery_gap recovery_gap_join(recovery_gap left, recovery_gap right)
{
    if (!recovery_gap_exists(&left) || !recovery_gap_exists(&right))
        return recovery_gap_exists(&left) ? left : right;
    return (recovery_gap){
        .first_wall = { MIN(left.first_wall.unix_ms, right.first_wall.unix_ms) },
        .first = { MIN(left.first.ms, right.first.ms) },
        .first_synchronised = left.first_synchronised && right.first_synchronised,
        .last = left.last.ms > right.last.ms ? left.last : right.last,
        .attempts = left.attempts == right.attempts ? left.attempts : ANY_ATTEMPT,
    };
}

bool pinned_give_same_keys(const pinned_settings *left, const pinned_settings *right)
{
    return strcmp(left->prefix.text, right->prefix.text) == 0 &&
           left->key_form.least_bytes == right->key_form.least_bytes &&
           left->key_form.most_bytes == right->key_form.most_bytes &&
           strcmp(left->key_form.punctuation, right->key_form.punctuation) == 0;
}
