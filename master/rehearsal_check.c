#include "master/rehearsal_check.h"

#include "base/log.h"
#include "gateway/test_mode.h"
#include "store/jobs/gateways.h"
#include "store/jobs/jobs.h"
#include "store/jobs/rehearsal.h"
#include "store/jobs/wall_clock.h"

static bool check_gateway(const gateway_settings *gateway, ledger_use use, gateway_greeter *greet,
                          error *problem)
{
    const char *name = gateway->endpoint.name.text;
    if (gateway_is_in_test_mode(gateway))
        return !use.live ||
               FAIL(problem, ERROR_INVALID,
                    "this ledger has paid for real, and gateway %s is in its vendor's test mode, "
                    "where jobs succeed unpaid. Put its live settings back; to rehearse, run "
                    "`bursar init` in a new folder",
                    name);
    if (!use_refuses_real_gateways(use))
        return true;
    greeting found =
        gateway_is_on_loopback(gateway) ? greet(&gateway->endpoint) : (greeting){ .reached = true };
    return !found.reached || found.is_sandbox ||
           FAIL(
               problem, ERROR_INVALID,
               "this ledger has rehearsed, so jobs that it calls succeeded are unpaid, and gateway "
               "%s is neither the sandbox nor in test mode. No job was sent to it. To pay for "
               "real, run `bursar init` in a new folder, configure the gateway there, and submit "
               "the jobs again",
               name);
}

/* Version 0.1.0 did not record a ledger's use, so it is read from what the ledger is set up for. */
static bool was_live_unrecorded(transaction *open, const gateway_settings *gateway)
{
    job_filter paid = { .states = STATE_BIT(STATE_SUCCEEDED),
                        .gateways = { gateway->endpoint.name } };
    job first;
    error none;
    return !rehearsal_read(open).rehearsed && !gateway_is_on_loopback(gateway) &&
           !gateway_is_in_test_mode(gateway) &&
           jobs_read(open, jobs_next(open, &paid, (job_number){ 0 }), &first, &none) &&
           !outcome_is_of_another_account(open, &first);
}

static bool take_time(ledger *book, wall_time theirs, error *problem)
{
    transaction *open = ledger_begin(book, LEDGER_WRITE, problem);
    if (open == NULL)
        return false;
    (void)wall_clock_confirm(open, TIME_SOURCE_GATEWAY, theirs);
    return ledger_end(open, problem);
}

void rehearsal_check_unanswered(ledger *book, const settings *config, gateway_greeter *greet)
{
    error problem;
    transaction *open = book != NULL ? ledger_begin(book, LEDGER_READ, &problem) : NULL;
    if (open == NULL)
        return;
    bool is_unknown = rehearsal_is_unknown(open);
    if (!ledger_end(open, &problem) || !is_unknown)
        return;
    bool found = false;
    for (uint32_t i = 0; i < config->gateway_count && !found; i++)
        found = gateway_is_on_loopback(&config->gateways[i]) &&
                greet(&config->gateways[i].endpoint).is_sandbox;
    open = found ? ledger_begin(book, LEDGER_WRITE, &problem) : NULL;
    if (open == NULL)
        return;
    rehearsal_note(open, (ledger_use){ .rehearsed = true });
    if (!ledger_end(open, &problem))
        log_warning("cannot record that this ledger has rehearsed: %s", problem.text);
}

bool rehearsal_check_gateways(ledger *book, const settings *config, gateway_greeter *greet,
                              error *problem)
{
    transaction *open = ledger_begin(book, LEDGER_WRITE, problem);
    if (open == NULL)
        return false;
    const gateway_settings *end = config->gateways + config->gateway_count;
    for (const gateway_settings *each = config->gateways; each < end; each++)
        rehearsal_note(open, (ledger_use){ .live = was_live_unrecorded(open, each) });
    ledger_use use = rehearsal_read(open);
    bool wants_time = ledger_now(open).wall_doubt.ms != 0;
    if (!ledger_end(open, problem))
        return false;
    for (const gateway_settings *each = config->gateways; each < end; each++)
        if (!check_gateway(each, use, greet, problem))
            return false;
    for (const gateway_settings *each = config->gateways; wants_time && each < end; each++) {
        wall_time theirs = greet(&each->endpoint).time;
        if (theirs.unix_ms != 0)
            return take_time(book, theirs, problem);
    }
    return true;
}

void rehearsal_check_record(transaction *open, const endpoint_name *name, limiter *its)
{
    ledger_use before = rehearsal_read(open);
    bool refused = atomic_exchange(&its->refused_as_live, false);
    ledger_use seen = { .rehearsed = its->rehearsed, .live = its->paid };
    bool is_wrong_for_live = refused || (seen.rehearsed && before.live && !before.rehearsed);
    const char *reason = NULL;
    if (is_wrong_for_live)
        reason = "it is a sandbox, and this ledger has paid for real: put its live settings back";
    else if (seen.live && use_refuses_real_gateways(before))
        reason = "it has paid for real, and this ledger has rehearsed: its earlier jobs are unpaid";
    rehearsal_note(open, seen);
    if (reason == NULL || gateways_read(open, name).paused)
        return;
    gateways_pause(open, name, true, SPAN_LITERAL("bursar"), span_of(reason));
    log_about(LEVEL_ERROR, ABOUT(.gateway = name->text, .reason = reason), "a gateway is paused");
}
