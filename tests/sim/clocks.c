/* The machine's clocks. The one since boot is right; the wall clock is right when it says so. */
#include <stdio.h>

#include "tests/sim/world.h"

enum { MOST_WALL_ERROR_MS = 180000 };

static const wall_time world_began = { INT64_C(1900000000000) };

int64_t clocks_boot_us(const world *sim)
{
    return (sim->now - sim->booted) * 1000;
}

wall_time clocks_wall(const world *sim)
{
    return (wall_time){ world_began.unix_ms + sim->now + sim->wall_error_ms };
}

true_time clocks_true_time(const world *sim, int64_t boot_us)
{
    return sim->booted + boot_us / 1000;
}

clock_reading clocks_read(void *source)
{
    const world *sim = source;
    clock_reading reading = {
        .boot_us = clocks_boot_us(sim),
        .wall = clocks_wall(sim),
        .wall_synchronised = sim->wall_synchronised,
    };
    snprintf(reading.boot_id, sizeof reading.boot_id, "boot-%u", sim->boots);
    return reading;
}

static void set_wall(world *sim, int64_t error_ms)
{
    sim->wall_error_ms = error_ms;
    /* The kernel's status is relied on only across a reboot, so elsewhere it may be wrong. */
    sim->wall_synchronised = error_ms == 0 || (sim->rates[FAULT_REBOOT] == 0 && one_in(sim, 2));
    TRACE(sim, "the wall clock is off by %" PRId64 " ms", error_ms);
    supervisor_wake(sim);
}

void clocks_jump(world *sim)
{
    set_wall(sim, one_in(sim, 2) ? 0 : roll(sim, -MOST_WALL_ERROR_MS, MOST_WALL_ERROR_MS));
}

void clocks_correct(world *sim)
{
    set_wall(sim, 0);
}

void clocks_boot(world *sim, int64_t off_ms)
{
    sim->boots++;
    sim->booted = sim->now - roll(sim, 1, 500);
    /* With no battery, the clock goes on from where it was shut down. */
    bool stale = one_in(sim, 2);
    sim->counts->sights[SIGHT_STALE_CLOCK_AT_BOOT] += stale ? 1 : 0;
    set_wall(sim, stale ? sim->wall_error_ms - off_ms : 0);
}
