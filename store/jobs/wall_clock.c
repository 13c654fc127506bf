#include "store/jobs/wall_clock.h"

#include "store/db/blocks.h"
#include "store/db/tables.h"
#include "store/jobs/apply.h"

enum { MOST_RELEASED_AT_ONCE = 4096, LOOK_AGAIN_US = 1000 * 1000 };

wall_clock_figures wall_clock_measure(const transaction *open)
{
    bool is_behind = open->head.time.jump.ms < 0;
    wall_time reads = is_behind ? earliest_wall(open->now) : open->now.wall;
    duration jump = { is_behind ? -open->now.wall_doubt.ms : open->now.wall_doubt.ms };
    return (wall_clock_figures){ jump, reads, { reads.unix_ms - jump.ms } };
}

bool wall_clock_confirm(transaction *open, time_source source, wall_time time)
{
    timekeeping *kept = &open->head.time;
    instant read = { .wall = wall_clock_measure(open).reads,
                     .steady = open->now.steady,
                     .boot_began = open->now.boot_began };
    if (!clocks_agree(time, read.wall))
        return false;
    if (kept->jump.ms != 0 && kept->confirmed_by < source) {
        kept->confirmed_by = source;
        open->now = timekeeping_judge(kept, read);
        open->written = true;
    }
    return true;
}

int64_t wall_clock_release_jobs(transaction *open)
{
    if (open->now.wall_doubt.ms != 0)
        return open->now_boot_us + LOOK_AGAIN_US;
    const set_name held = { SET_CLOCK_HELD, "" };
    job_number number = { 0 };
    for (uint32_t count = 0; count < MOST_RELEASED_AT_ONCE; count++) {
        job subject;
        if ((number.value = set_next(open, held, number.value + 1)) == 0)
            return NEVER_US;
        (void)ledger_apply_to(open, number, &(job_input){ .kind = INPUT_RECONSIDER }, &subject);
    }
    return 0;
}
