/* A pace: the rate of one operation at a gateway, found from which calls it throttles.
 *
 * A throttled call lowers the rate by an eighth, or by more if it comes soon after the last, and
 * the operation pauses for that part of a second. The rate rises so slowly that some hundreds of
 * calls pass before the next is throttled, and ever faster if none is. An operation that begins
 * with no limit gets one as soon as a tenth of the last second's calls are throttled.
 *
 * Any worker writes any field. Each is one atomic word that makes sense alone, and an update that
 * is lost to a race costs one call's worth of evidence. Times are readings of clock_boot_us. */
#pragma once

#include <stdbool.h>

#include "core/rates.h"
#include "shm/turns.h"

/* Starts as zero. */
typedef struct {
    turns turns;
    _Atomic double rate;            /* calls a second; 0 until something has been learned */
    _Atomic double proven_rate;     /* the highest lasting one since throttling was heavy */
    _Atomic double throttled_share; /* a running mean over several seconds */
    _Atomic double calm;            /* since the rate was lowered, in cycles */
    _Atomic int64_t lowered_us;
    _Atomic int64_t in_use_us; /* when the rate last held calls up, or began anew */

    /* A count of the calls that are made with no limit. */
    _Atomic int64_t counted_from_us;
    atomic_uint made;
    atomic_uint throttled;
    _Atomic int64_t limited_us; /* when that count last set the rate */
} operation_pace;

/* In calls a second; 0 for no limit. */
double pace_rate(const operation_pace *pace, rate_bounds bounds);

/* As in shm/turns.h, at that rate. */
int64_t pace_free_us(const operation_pace *pace);
void pace_reserve(operation_pace *pace, rate_bounds bounds, int64_t now_us);
/* Takes a turn of the operation and one of its whole gateway and returns 0, or returns when to ask
 * again. */
int64_t pace_take_turn(operation_pace *pace, rate_bounds bounds, turns *gateway,
                       turn_spacing gateway_spacing, int64_t now_us);

/* Takes in how a call went. Only FAILURE_NONE and FAILURE_THROTTLING say anything of the rate. */
void pace_note(operation_pace *pace, rate_bounds bounds, failure_class cause, int64_t began_us,
               int64_t now_us);
/* Forgets what has been learned. */
void pace_reset(operation_pace *pace);
