/* What every part uses: memory, dice, timers and the trace. */
#include "tests/sim/world.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void list_add(buffer *list, void *item)
{
    buffer_add(list, &item, sizeof item);
}

size_t list_count(const buffer *list)
{
    return list->length / sizeof(void *);
}

void *list_at(const buffer *list, size_t index)
{
    void *item = NULL;
    if (index < list_count(list))
        memcpy(&item, list->bytes + index * sizeof item, sizeof item);
    return item;
}

void *world_allocate(world *sim, size_t bytes)
{
    /* The zone aligns no further than an int, so every piece is a whole number of words. */
    size_t words = (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    return memset(must_have(msgpack_zone_malloc(sim->memory, words * sizeof(uint64_t))), 0, bytes);
}

/* SplitMix64's finaliser. */
uint64_t digest_with(uint64_t digest, uint64_t value)
{
    uint64_t bits = digest + (value + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

int64_t roll(world *sim, int64_t least, int64_t most)
{
    uint64_t bits = digest_with(digest_with(0, sim->plan->seed), ++sim->random_state);
    return most > least ? least + (int64_t)(bits % (uint64_t)(most - least + 1)) : least;
}

uint32_t pick(world *sim, size_t choices)
{
    return (uint32_t)roll(sim, 0, (int64_t)choices - 1);
}

bool one_in(world *sim, uint32_t chances)
{
    return pick(sim, chances) == 0;
}

bool strikes(world *sim, sim_fault which)
{
    if (sim->phase != PHASE_FAULTS || sim->rates[which] == 0 ||
        pick(sim, 10000) >= sim->rates[which])
        return false;
    sim->counts->faults[which]++;
    TRACE(sim, "%s", fault_name(which));
    return true;
}

void after(world *sim, timer *alarm, int64_t wait_ms, timer_action *action, void *subject)
{
    timers_set(&sim->coming, alarm, sim->now + (wait_ms > 0 ? wait_ms : 0), action, subject);
}

void by(world *sim, timer *alarm, true_time at, timer_action *action, void *subject)
{
    if (!timer_is_set(alarm) || at < alarm->at)
        after(sim, alarm, at - sim->now, action, subject);
}

void trace_line(const world *sim, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    printf("%6" PRIu64 " %9.3f  ", sim->steps, duration_seconds(MILLISECONDS(sim->now)));
    vprintf(pattern, arguments);
    putchar('\n');
    fflush(stdout);
    va_end(arguments);
}

void breach(const world *sim, const sim_job *subject, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    fflush(stdout);
    fprintf(stderr, "step %" PRIu64 ": ", sim->steps);
    if (subject != NULL)
        fprintf(stderr, "job #%" PRIu64 " (%s, %s): ", subject->number.value,
                job_kind_name(subject->asked.kind), job_state_name(subject->state));
    vfprintf(stderr, pattern, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    abort();
}
