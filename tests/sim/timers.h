/* The agenda: everything that will happen, in the order of true time. */
#pragma once

#include "base/clock.h"

/* Milliseconds as they really pass, whatever the machine's clocks say. */
typedef int64_t true_time;

typedef struct world world;
typedef void timer_action(world *sim, void *subject);

/* Starts as zero, and must outlive the agenda. */
typedef struct {
    true_time at;
    uint64_t serial; /* 0 while it is not set; orders the timers of one millisecond */
    timer_action *action;
    void *subject;
} timer;

typedef struct {
    buffer heap;
    uint64_t last_serial;
} timers;

/* Replaces whatever the timer was set for. */
void timers_set(timers *coming, timer *alarm, true_time at, timer_action *action, void *subject);
void timer_stop(timer *alarm);
bool timer_is_set(const timer *alarm);

/* Stops and returns the earliest timer; NULL if none is set. */
timer *timers_next(timers *coming);
