#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "tests/faults/seams/seams.h"

fault_plan *the_plan;
side own_side;

static _Thread_local const char *activities[8];
static _Thread_local size_t activity_count;

__attribute__((constructor)) static void map_plan(void)
{
    const char *path = getenv(PLAN_VARIABLE);
    int file = path != NULL ? open(path, O_RDWR | O_CLOEXEC) : -1;
    the_plan = mmap(NULL, sizeof *the_plan, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    INVARIANT(the_plan != MAP_FAILED, "the faulty build is started with a plan");
    close(file);
}

void sleep_ms(int length)
{
    struct timespec left = { length / 1000, length % 1000 * 1000000L };
    while (length > 0 && nanosleep(&left, &left) != 0)
        continue;
}

void reach(const char *activity, const char *step)
{
    if (!the_plan->armed || strcmp(the_plan->trap.activity, activity) != 0 ||
        strcmp(the_plan->trap.step, step) != 0 || !atomic_exchange(&the_plan->armed, false))
        return;
    the_plan->caught = getpid();
    while (the_plan->caught == getpid())
        sleep_ms(1);
}

void add_activity(const char *activity)
{
    for (size_t i = 0; i < activity_count; i++)
        if (strcmp(activities[i], activity) == 0)
            return;
    INVARIANT(activity_count < COUNT_OF(activities), "there are only so many activities");
    activities[activity_count++] = activity;
}

void reach_step(const char *step)
{
    for (size_t i = 0; i < activity_count; i++)
        reach(activities[i], step);
}

void clear_activities(void)
{
    activity_count = 0;
}
