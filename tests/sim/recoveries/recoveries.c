#include "tests/sim/recoveries/recoveries.h"

#include <string.h>
#include <unistd.h>

#include "store/db/folder.h"
#include "store/jobs/gateways.h"
#include "store/jobs/jobs.h"
#include "store/jobs/leases.h"
#include "store/jobs/order.h"
#include "store/recovery/recovery.h"
#include "store/recovery/settings_log.h"
#include "store/rows/reservations.h"

enum { ROUNDS = 160, MOST_CALM_ROUNDS = 4000, MOST_IN_FLIGHT = 16 };

static bool place_anywhere(void *worker, fence number, lease_slot *place)
{
    (void)worker, (void)number;
    *place = (lease_slot){ 0 };
    return true;
}

static void take_job(void *worker, const job *leased, const job *charge)
{
    recoveries *scenario = worker;
    const job_request *asked = &leased->request;
    bool is_first = asked->order_key.text[0] == '\0' ||
                    order_first(scenario->open, &asked->order_key).value == leased->number.value;
    bool is_replay = leased->status.current.doubt && !job_is_presumed(leased);
    if (call_is_toward_payment(leased->status.lease.call)) {
        REQUIRE(scenario->is_resumed, scenario->sim, NULL, "\"%s\" is sent before a resume",
                asked->id.text);
        REQUIRE(is_replay ||
                    (is_first && clocks_wall(scenario->sim).unix_ms >= asked->run_at.unix_ms),
                scenario->sim, NULL, "\"%s\" is sent before its time or turn", asked->id.text);
        REQUIRE(!job_is_pruned(leased) && (charge == NULL || job_is_paid(charge)), scenario->sim,
                NULL, "\"%s\" is sent without its data, or its charge", asked->id.text);
        recoveries_watch_batch(scenario, leased);
    }
    if (leased->status.lease.call == CALL_SEND && charge != NULL && !is_replay)
        recoveries_check_refund(scenario, leased, charge);
    recoveries_watch_try(scenario, leased);
    recoveries_watch_limit(scenario, leased);
    buffer_add(&scenario->in_flight, leased, sizeof *leased);
}

static bool take_delivery(void *worker, const delivery *leased, const event *announced)
{
    (void)announced;
    buffer_add(&((recoveries *)worker)->sim->scratch, leased, sizeof *leased);
    return true;
}

static void deliver(recoveries *scenario, lease_request *request)
{
    world *sim = scenario->sim;
    buffer_cut(&sim->scratch, 0);
    for (uint32_t i = 0; i < sim->rules.receiver_count; i++) {
        request->endpoint = sim->rules.receivers[i].name;
        leases_take_deliveries(scenario->open, request);
    }
    const delivery *tried = (const void *)sim->scratch.bytes;
    for (size_t i = 0; i < sim->scratch.length / sizeof *tried; i++)
        outbox_settle(scenario->open, &tried[i],
                      strikes(sim, FAULT_RECEIVER_FAILS) ? DELIVERY_FAILED : DELIVERY_DONE,
                      &(outcome_code){ "refused" });
}

void recoveries_lease_all(recoveries *scenario)
{
    world *sim = scenario->sim;
    lease_request request = { .most = MOST_IN_FLIGHT,
                              .turn = pick(sim, 100),
                              .worker = scenario,
                              .place = place_anywhere,
                              .take_job = take_job,
                              .take_delivery = take_delivery };
    for (uint32_t i = 0; i < sim->rules.gateway_count; i++) {
        request.endpoint = sim->rules.gateways[i].name;
        leases_take_jobs(scenario->open, &request);
    }
    deliver(scenario, &request);
}

static void recover(recoveries *scenario, bool calm)
{
    world *sim = scenario->sim;
    recovery_figures recovery = recovery_measure(scenario->open);
    if (scenario->awaits_halt && recovery.active) {
        scenario->awaits_halt = scenario->is_resumed = false;
        sim->counts->sights[SIGHT_ROLLBACK_NOTICED]++;
    }
    REQUIRE(recovery.failed_spot_check.text[0] == '\0' || scenario->was_lost, sim, NULL,
            "a spot check has raised a false alarm");
    forget_jobs(scenario->open, 1 + pick(sim, 40), (span){ 0 }, (span){ 0 });
    if (calm || one_in(sim, 4)) {
        for (uint32_t i = 0; i < sim->rules.gateway_count; i++)
            gateways_pause(scenario->open, &sim->rules.gateways[i].name, false, (span){ 0 },
                           (span){ 0 });
        scenario->is_resumed = true;
    }
    if (!one_in(sim, 8) && (!calm || !recovery.active))
        return;
    recoveries_submit_all_again(scenario);
    if ((calm || one_in(sim, 2)) && !forget_has_jobs_left(scenario->open)) {
        TRACE(sim, "any recovery is ended");
        recovery_end(scenario->open);
    }
}

/* Returns whether every job is final. */
static bool play_round(recoveries *scenario, bool calm)
{
    world *sim = scenario->sim;
    sim->now += roll(sim, 1, scenario->in_flight.length > 0 ? 900 : 6000);
    recoveries_move_limits(scenario, calm);
    scenario->open = world_begin(sim, LEDGER_WRITE, false);
    settings_log_note(scenario->open);
    recoveries_make_calls(scenario);
    if (!calm && one_in(sim, 3))
        recoveries_submit_new(scenario);
    recover(scenario, calm);
    if (!calm)
        recoveries_play_returns(scenario);
    recoveries_run_batches(scenario, calm);
    /* What a ledger decides before it has noticed a rollback, it decides on what it knows. */
    if (!scenario->awaits_halt && one_in(sim, 12))
        recoveries_reconcile(scenario);
    recoveries_play_payouts(scenario, calm);
    if (!scenario->awaits_halt)
        recoveries_operate(scenario, calm);
    leases_pass_deadlines(scenario->open);
    if (!scenario->awaits_halt)
        retention_step(scenario->open, scenario->keep, &scenario->retention);
    recoveries_lease_all(scenario);
    scenario->highest_event = events_last(scenario->open);
    job open_job = { .number = { 0 } };
    for (job_state state = 0; state < JOB_STATES && calm && open_job.number.value == 0; state++)
        if (!job_state_is_final(state))
            open_job.number = jobs_next(scenario->open, &(job_filter){ .states = STATE_BIT(state) },
                                        (job_number){ 0 });
    bool settled = open_job.number.value == 0 && !scenario->awaits_halt &&
                   !recovery_measure(scenario->open).active;
    if (calm && jobs_read(scenario->open, open_job.number, &open_job, &(error){ 0 }))
        TRACE(sim, "\"%s\" is still %s, hold %d", open_job.request.id.text,
              job_state_name(open_job.status.state), open_job.status.hold);
    world_end(sim, scenario->open);
    return settled;
}

static void audit(recoveries *scenario)
{
    world *sim = scenario->sim;
    transaction *open = world_begin(sim, LEDGER_READ, false);
    for (const client_job *own = scenario->jobs; own < scenario->jobs + scenario->job_count;
         own++) {
        job stored;
        error problem;
        gateway_id paid;
        if (own->is_dropped)
            continue;
        REQUIRE(jobs_find(open, &own->asked.id, &stored, &problem), sim, NULL, "%s", problem.text);
        bool has_paid = recoveries_payment_of(scenario, &own->asked.id, &paid) != NULL;
        REQUIRE(job_state_is_unpaid(stored.status.state)
                    ? !has_paid
                    : strcmp(paid.text, stored.status.gateway_id.text) == 0,
                sim, NULL, "never guessed: \"%s\" is %s, and its payment is \"%s\"",
                own->asked.id.text, job_state_name(stored.status.state), paid.text);
        const booking *made = recoveries_payment_of(scenario, &own->asked.id, &paid);
        REQUIRE(made == NULL || money_equals(made->asked.amount, stored.request.amount) ||
                    stored.status.announced[STATE_REVIEW] > 0 || own->was_ruled_paid,
                sim, NULL, "\"%s\" was paid with another amount, unnoticed", own->asked.id.text);
        recoveries_audit_batch(scenario, &stored);
        sim->digest = digest_with(sim->digest, (uint64_t)stored.status.updated_at.unix_ms);
    }
    world_end(sim, open);
    audit_by_verifying(sim);
}

void recoveries_begin(world *sim)
{
    bool created = false;
    error problem;
    unlink(folder_file(sim->folder, "ledger.mdb").text);
    unlink(folder_file(sim->folder, "witness").text);
    REQUIRE(ledger_create(sim->folder, &created, &problem), sim, NULL, "%s", problem.text);
    for (uint32_t i = 0; i < sim->rules.gateway_count; i++) {
        policy *rules = &sim->rules.gateways[i].policy;
        rules->queried_by_id = rules->pinned.prepares ? KIND_BIT(KIND_CHARGE) : 0;
        rules->closes = false;
        if (!rules->pinned.prepares && rules->max_sends % 4 == 0)
            rules->steps[KIND_CHARGE] = 2;
        if (rules->steps[KIND_CHARGE] > 0 && rules->voids)
            rules->queried_by_id = rules->queried_by_step = KIND_BIT(KIND_CHARGE);
        /* Its refunds have no keys, whatever its charges have. */
        if (rules->max_sends % 3 == 0) {
            rules->pinned.kinds_apart = KIND_BIT(KIND_REFUND);
            rules->pinned.apart[KIND_REFUND] = rules->pinned.capabilities;
            rules->pinned.apart[KIND_REFUND].idempotency_window = MILLISECONDS(0);
            pinned_set_id(&rules->pinned);
        }
    }
    /* So that the clock never claims to be right when it is not. */
    sim->rates[FAULT_REBOOT] = 1;
    world_open_ledger(sim);
    sim->phase = PHASE_FAULTS;
}

void recoveries_end(recoveries *scenario)
{
    ledger_close(scenario->sim->book);
    scenario->sim->rules.approve_above = (amount_limit){ .listed_count = 0 };
    buffer_free(&scenario->bookings);
    buffer_free(&scenario->sends);
    buffer_free(&scenario->late);
    buffer_free(&scenario->returns);
    buffer_free(&scenario->verdicts);
    buffer_free(&scenario->snapshot);
    buffer_free(&scenario->in_flight);
}

/* As when the ledger first joins a table, where another machine has a job of the same id. */
static void lose_ids_to_another_machine(recoveries *scenario)
{
    world *sim = scenario->sim;
    transaction *open = world_begin(sim, LEDGER_WRITE, false);
    job before;
    job after;
    error problem;
    job_number number = { 1 + pick(sim, scenario->job_count) };
    if (jobs_read(open, number, &before, &problem) && before.status.state == STATE_SUCCEEDED) {
        reservations_take_ruling(open, &(id_ruling){ .job = number, .is_taken = true });
        REQUIRE(jobs_read(open, number, &after, &problem) &&
                    after.status.review == REVIEW_DUPLICATE_ID,
                sim, NULL, "always notified: another machine has the id of \"%s\", which is paid",
                before.request.id.text);
        sim->counts->reviews[REVIEW_DUPLICATE_ID]++;
    }
    world_end(sim, open);
}

/* The drawn settings seldom have all that this takes. */
static void let_rollbacks_be_noticed(world *sim)
{
    sim->rates[FAULT_EXPIRY] = 0;
    for (uint32_t i = 0; i < sim->rules.gateway_count; i++) {
        policy *rules = &sim->rules.gateways[i].policy;
        rules->pinned.capabilities.query = true;
        rules->pinned.capabilities.query_window = rules->expire_after = MILLISECONDS(0);
        rules->pinned.prepares = rules->query_first = false;
        pinned_set_id(&rules->pinned);
    }
}

/* Later on, a snapshot seldom has a job next in line at every gateway that has paid something. */
static void begin_with_a_rollback(recoveries *scenario, wall_time began)
{
    scenario->open = world_begin(scenario->sim, LEDGER_WRITE, false);
    settings_log_note(scenario->open);
    for (uint32_t i = 0; i < 2 * scenario->sim->rules.gateway_count; i++)
        recoveries_submit_new(scenario);
    world_end(scenario->sim, scenario->open);
    recoveries_take_snapshot(scenario);
    for (uint32_t round = 0; round < 4; round++)
        play_round(scenario, false);
    recoveries_lose_the_ledger(scenario, began);
}

void recoveries_run(world *sim)
{
    recoveries *scenario = world_allocate(sim, sizeof *scenario);
    scenario->sim = sim;
    scenario->is_resumed = true;
    scenario->keep.ms = one_in(sim, 2) ? roll(sim, 1000, 60000) : 0;
    scenario->hides_declines = one_in(sim, 2);
    scenario->marks_replays = one_in(sim, 2);
    scenario->omits_keys = one_in(sim, 4);
    wall_time began = clocks_wall(sim);
    bool notices_rollbacks = one_in(sim, 4);
    if (notices_rollbacks)
        let_rollbacks_be_noticed(sim);
    else if (one_in(sim, 2))
        recoveries_choose_batches(scenario);
    scenario->uses_daily_limits = sim->plan->seed % 3 == 0;
    recoveries_draw_schedules(scenario);
    recoveries_begin(sim);
    if (notices_rollbacks && !one_in(sim, 4))
        begin_with_a_rollback(scenario, began);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        play_round(scenario, false);
        /* A copy of a ledger that has yet to notice its rollback hides that for good. */
        if (one_in(sim, 20) && !scenario->awaits_halt)
            (one_in(sim, 2) ? recoveries_take_backup : recoveries_take_snapshot)(scenario);
        else if (one_in(sim, 50))
            recoveries_lose_the_ledger(scenario, began);
        else if (one_in(sim, 20) && !clocks_read(sim).wall_synchronised)
            clocks_correct(sim);
    }
    sim->phase = PHASE_OVER;
    clocks_correct(sim);
    for (uint32_t round = 0; !play_round(scenario, true); round++)
        REQUIRE(round < MOST_CALM_ROUNDS, sim, NULL,
                "never stuck: jobs do not settle after a restore");
    audit(scenario);
    recoveries_audit_returns(scenario);
    recoveries_audit_payouts(scenario);
    lose_ids_to_another_machine(scenario);
    if (one_in(sim, 4))
        recoveries_begin_again_from_statements(scenario);
    recoveries_end(scenario);
}
