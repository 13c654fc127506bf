#include "core/timekeeping.h"

#include <stdlib.h>

static bool is_tolerable(int64_t difference_ms)
{
    return llabs(difference_ms) <= CLOCK_TOLERANCE.ms;
}

bool clocks_agree(wall_time left, wall_time right)
{
    return is_tolerable(left.unix_ms - right.unix_ms);
}

instant timekeeping_judge(timekeeping *kept, instant read)
{
    wall_time expected = { kept->believed.unix_ms + read.steady.ms - kept->believed_at.ms };
    duration jump = { read.wall.unix_ms - expected.unix_ms };
    /* What confirmed one jump says nothing of another. */
    if (kept->jump.ms == 0 || !is_tolerable(jump.ms - kept->jump.ms))
        *kept =
            (timekeeping){ kept->believed, kept->believed_at, jump, read.steady, TIME_SOURCE_NONE };
    /* After a reboot a jump is expected, and a `run` at boot should not have to wait. */
    bool has_lasted = kept->believed_at.ms < read.boot_began.ms ||
                      read.steady.ms >= steady_after(kept->jump_seen, CLOCK_PROBATION).ms;
    bool is_confirmed =
        kept->confirmed_by == TIME_SOURCE_PERSON ||
        (has_lasted && (read.wall_synchronised || kept->confirmed_by == TIME_SOURCE_GATEWAY));
    if (kept->believed.unix_ms == 0 || is_tolerable(jump.ms) || is_confirmed) {
        *kept = (timekeeping){ .believed = read.wall, .believed_at = read.steady };
        return read;
    }
    if (jump.ms < 0)
        read.wall = expected;
    read.wall_doubt.ms = llabs(jump.ms);
    read.wall_synchronised = false;
    return read;
}
