#include "master/systemd.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <systemd/sd-daemon.h>
#include <time.h>
#include <unistd.h>

#include "ops/endpoints.h"
#include "store/jobs/totals.h"

enum {
    SLOWEST_HEARTBEAT_US = 5000000,
    HEARTBEATS_IN_A_WATCHDOG_PERIOD = 4,
    /* After the drain, for the last commit. */
    CLOSING_SECONDS = 60,
};

static bool run_heartbeat(op_call *call, transaction *open, const op_context *context,
                          error *problem)
{
    (void)problem;
    total_list sums = totals_of_ledger(open, &(label){ 0 });
    int64_t unfinished = 0;
    for (job_state state = 0; state < JOB_STATES; state++)
        unfinished += job_state_is_open(state) ? totals_count_in(&sums, state) : 0;
    buffer_printf(&call->reply,
                  "%" PRId64 " unfinished, %" PRId64 " unknown, %" PRId64 " in review", unfinished,
                  totals_count_in(&sums, STATE_UNKNOWN), totals_count_in(&sums, STATE_REVIEW));
    for (uint32_t i = 0; i < context->config->gateway_count; i++) {
        obstacle_text obstacle;
        if (endpoints_gateway_obstacle(open, context, &context->config->gateways[i].endpoint.name,
                                       &obstacle)) {
            buffer_printf(&call->reply, "; %s", obstacle.text);
            break;
        }
    }
    totals_free(&sums);
    return true;
}

const operation op_heartbeat = { .access = LEDGER_READ, .run = run_heartbeat };

/* A ledger that fails still counts as progress: the supervisor is trying it again, and a restart
 * would lose the results that it holds. */
void systemd_notify_heartbeat(const op_call *call)
{
    (void)sd_notifyf(0, "%sSTATUS=%s", sd_watchdog_enabled(0, NULL) > 0 ? "WATCHDOG=1\n" : "",
                     call->status < 400 ? buffer_text(&call->reply) : "the ledger is unavailable");
}

double systemd_heartbeat_seconds(void)
{
    if (getenv("NOTIFY_SOCKET") == NULL)
        return 0;
    uint64_t period_us = 0;
    bool watched = sd_watchdog_enabled(0, &period_us) > 0;
    uint64_t interval_us = period_us / HEARTBEATS_IN_A_WATCHDOG_PERIOD;
    return (double)(watched && interval_us < SLOWEST_HEARTBEAT_US ? interval_us
                                                                  : SLOWEST_HEARTBEAT_US) /
           1e6;
}

void systemd_notify_ready(void)
{
    (void)sd_notify(0, "READY=1");
}

void systemd_notify_reloading(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    (void)sd_notifyf(0, "RELOADING=1\nMONOTONIC_USEC=%" PRId64,
                     (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000);
}

void systemd_notify_stopping(duration drain_timeout)
{
    (void)sd_notifyf(0, "STOPPING=1\nEXTEND_TIMEOUT_USEC=%" PRId64,
                     (drain_timeout.ms + SECONDS(CLOSING_SECONDS).ms) * 1000);
}

static bool is_for_the_supervisor(const char *entry)
{
    span name = { entry, strcspn(entry, "=") };
    return span_is(name, "NOTIFY_SOCKET") || span_is(name, "WATCHDOG_USEC") ||
           span_is(name, "WATCHDOG_PID");
}

char **systemd_worker_environment(void)
{
    size_t count = 0;
    while (environ[count] != NULL)
        count++;
    char **kept = must_have(calloc(count + 1, sizeof *kept));
    for (size_t from = 0, to = 0; from < count; from++)
        if (!is_for_the_supervisor(environ[from]))
            kept[to++] = environ[from];
    return kept;
}
