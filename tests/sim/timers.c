#include "tests/sim/timers.h"

/* One whose timer has been stopped or set anew stays in the heap until its time comes. */
typedef struct {
    true_time at;
    uint64_t serial;
    timer *alarm;
} entry;

static bool precedes(const entry *left, const entry *right)
{
    return left->at != right->at ? left->at < right->at : left->serial < right->serial;
}

void timers_set(timers *coming, timer *alarm, true_time at, timer_action *action, void *subject)
{
    *alarm = (timer){ at, ++coming->last_serial, action, subject };
    const entry added = { at, alarm->serial, alarm };
    size_t place = coming->heap.length / sizeof added;
    buffer_add(&coming->heap, &added, sizeof added);
    entry *heap = (void *)coming->heap.bytes;
    for (; place > 0 && precedes(&added, &heap[(place - 1) / 2]); place = (place - 1) / 2)
        heap[place] = heap[(place - 1) / 2];
    heap[place] = added;
}

void timer_stop(timer *alarm)
{
    alarm->serial = 0;
}

bool timer_is_set(const timer *alarm)
{
    return alarm->serial != 0;
}

static entry take_first(timers *coming)
{
    entry *heap = (void *)coming->heap.bytes;
    size_t count = coming->heap.length / sizeof(entry) - 1;
    const entry first = heap[0];
    const entry last = heap[count];
    size_t place = 0;
    for (size_t child = 1; child < count; child = 2 * place + 1) {
        if (child + 1 < count && precedes(&heap[child + 1], &heap[child]))
            child++;
        if (!precedes(&heap[child], &last))
            break;
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = last;
    buffer_cut(&coming->heap, count * sizeof(entry));
    return first;
}

timer *timers_next(timers *coming)
{
    while (coming->heap.length > 0) {
        entry first = take_first(coming);
        if (first.alarm->serial == first.serial) {
            timer_stop(first.alarm);
            return first.alarm;
        }
    }
    return NULL;
}
