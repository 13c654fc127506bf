/* Watches the engine work, and kills parts of it. */
#include <inttypes.h>

#include "base/output.h"
#include "client/reply.h"
#include "ops/operations.h"
#include "sandbox/demo/scenario.h"

enum { BAR_WIDTH = 20, STALL_SECONDS = 120 };

/* Each comes when that share of the jobs is done, so it lands on a fast or a slow machine alike. */
static const struct {
    int64_t percent;
    bool supervisor;
} kills[] = { { 6, false },  { 15, false }, { 24, false }, { 33, true }, { 43, false },
              { 52, false }, { 62, true },  { 72, false }, { 80, false } };

typedef struct {
    int64_t paid;
    int64_t declined;
    int64_t done;
    int64_t in_doubt;
    int64_t in_flight;
    pid_t busiest;
    int64_t busiest_in_flight;
} snapshot;

static bool take_snapshot(scenario *demo, snapshot *seen, error *problem)
{
    json_t *status = client_call(demo->ledger, &op_status, NULL, NULL, problem);
    if (status == NULL)
        return false;
    const json_t *jobs = json_object_get(status, "jobs");
    *seen = (snapshot){ .paid = member_integer(jobs, "succeeded"),
                        .declined = member_integer(jobs, "failed"),
                        .in_doubt = member_integer(jobs, "unknown") };
    for (job_state state = 0; state < JOB_STATES; state++)
        if (job_state_is_outcome(state))
            seen->done += member_integer(jobs, job_state_name(state));

    const json_t *workers = json_object_get(status, "workers");
    for (size_t i = 0; i < json_array_size(workers); i++) {
        int64_t in_flight = member_integer(json_array_get(workers, i), "in_flight");
        seen->in_flight += in_flight;
        if (in_flight > seen->busiest_in_flight) {
            seen->busiest = (pid_t)member_integer(json_array_get(workers, i), "pid");
            seen->busiest_in_flight = in_flight;
        }
    }
    json_decref(status);
    return true;
}

static void draw(const scenario *demo, const snapshot *seen)
{
    buffer line = { 0 };
    buffer_add_text(&line, "  [");
    for (int64_t i = 0; i < BAR_WIDTH; i++)
        buffer_add_text(&line, i < seen->done * BAR_WIDTH / demo->count ? "#" : "-");
    buffer_printf(&line, "] %s paid, %s declined, %s in doubt, %s in flight",
                  group_count(seen->paid).text, group_count(seen->declined).text,
                  group_count(seen->in_doubt).text, group_count(seen->in_flight).text);
    output_progress(buffer_span(&line));
    buffer_free(&line);
}

static void print_kill(const scenario *demo, const snapshot *seen, const char *victim, pid_t pid,
                       int64_t calls)
{
    output_note("  %4.1f s  %2" PRId64 "%%  kill -9 %s %d, with %" PRId64 " call%s in flight",
                (double)(clock_boot_us() - demo->began_us) / 1e6, seen->done * 100 / demo->count,
                victim, (int)pid, calls, plural(calls));
}

static bool kill_if_due(scenario *demo, const snapshot *seen, pid_t *last_victim, error *problem)
{
    size_t next = (size_t)(demo->workers_killed + demo->supervisors_killed);
    if (next == COUNT_OF(kills) || seen->done * 100 < kills[next].percent * demo->count ||
        seen->in_flight == 0 || seen->busiest == *last_victim)
        return true;
    if (kills[next].supervisor) {
        pid_t supervisor = demo->workspace.engine;
        workspace_kill(&demo->workspace.engine);
        print_kill(demo, seen, "the SUPERVISOR", supervisor, seen->in_flight);
        demo->supervisors_killed++;
        demo->calls_cut_off += seen->in_flight;
        return scenario_start_engine(demo, problem);
    }
    if (workspace_kill_worker(&demo->workspace, seen->busiest)) {
        print_kill(demo, seen, "worker", seen->busiest, seen->busiest_in_flight);
        demo->workers_killed++;
        demo->calls_cut_off += seen->busiest_in_flight;
        *last_victim = seen->busiest;
    }
    return true;
}

static bool watch(scenario *demo, error *problem)
{
    snapshot seen = { 0 };
    pid_t last_victim = 0;
    int64_t progressed_us = clock_boot_us();
    while (seen.done < demo->count) {
        int64_t done_before = seen.done;
        if (!workspace_pause(problem) || !workspace_check(&demo->workspace, problem) ||
            !take_snapshot(demo, &seen, problem) ||
            !kill_if_due(demo, &seen, &last_victim, problem))
            return false;
        draw(demo, &seen);
        if (seen.done > done_before)
            progressed_us = clock_boot_us();
        /* The audit will say what was left. */
        if (clock_boot_us() - progressed_us > SECONDS(STALL_SECONDS).ms * 1000)
            break;
    }
    return true;
}

bool scenario_run(scenario *demo, error *problem)
{
    demo->began_us = clock_boot_us();
    bool watched = scenario_start_engine(demo, problem) && watch(demo, problem);
    demo->ended_us = clock_boot_us();
    output_progress((span){ 0 });
    return watched;
}
