#include "tests/sim/recoveries.h"

#include <string.h>
#include <unistd.h>

#include "store/db/folder.h"
#include "store/jobs/gateways.h"
#include "store/jobs/jobs.h"
#include "store/jobs/leases.h"
#include "store/jobs/order.h"
#include "store/postgres/reservations.h"
#include "store/recovery/forget.h"
#include "store/recovery/recovery.h"
#include "store/recovery/settings_log.h"

enum { ROUNDS = 160, MOST_CALM_ROUNDS = 4000, MOST_IN_FLIGHT = 16 };

static bool place_anywhere(void *worker, fence number, lease_slot *place)
{
    (void)worker, (void)number;
    *place = (lease_slot){ 0 };
    return true;
}

static void take_job(void *worker, const job *leased, const job *charge)
{
    recoveries *story = worker;
    const job_request *asked = &leased->request;
    bool is_first = asked->order_key.text[0] == '\0' ||
                    order_first(story->open, &asked->order_key).value == leased->number.value;
    bool is_replay = leased->status.current.doubt && !job_is_presumed(leased);
    if (call_is_toward_payment(leased->status.lease.call)) {
        REQUIRE(story->is_resumed, story->sim, NULL, "\"%s\" is sent before a resume",
                asked->id.text);
        REQUIRE(is_replay || (is_first && clocks_wall(story->sim).unix_ms >= asked->run_at.unix_ms),
                story->sim, NULL, "\"%s\" is sent before its time or turn", asked->id.text);
        REQUIRE(!job_is_pruned(leased) && (charge == NULL || job_is_paid(charge)), story->sim, NULL,
                "\"%s\" is sent without its data, or its charge", asked->id.text);
    }
    buffer_add(&story->in_flight, leased, sizeof *leased);
}

static void take_delivery(void *worker, const delivery *leased, const event *told)
{
    (void)told;
    buffer_add(&((recoveries *)worker)->sim->scratch, leased, sizeof *leased);
}

static void deliver(recoveries *story, lease_request *request)
{
    world *sim = story->sim;
    buffer_cut(&sim->scratch, 0);
    for (uint32_t i = 0; i < sim->rules.receiver_count; i++) {
        request->endpoint = sim->rules.receivers[i].name;
        leases_take_deliveries(story->open, request);
    }
    const delivery *tried = (const void *)sim->scratch.bytes;
    for (size_t i = 0; i < sim->scratch.length / sizeof *tried; i++)
        outbox_settle(story->open, &tried[i],
                      strikes(sim, FAULT_RECEIVER_FAILS) ? DELIVERY_FAILED : DELIVERY_DONE,
                      &(outcome_code){ "refused" });
}

void recoveries_lease_all(recoveries *story)
{
    world *sim = story->sim;
    lease_request request = { .most = MOST_IN_FLIGHT,
                              .turn = pick(sim, 100),
                              .worker = story,
                              .place = place_anywhere,
                              .take_job = take_job,
                              .take_delivery = take_delivery };
    for (uint32_t i = 0; i < sim->rules.gateway_count; i++) {
        request.endpoint = sim->rules.gateways[i].name;
        leases_take_jobs(story->open, &request);
    }
    deliver(story, &request);
}

static void recover(recoveries *story, bool calm)
{
    world *sim = story->sim;
    recovery_figures recovery = recovery_measure(story->open);
    if (story->awaits_alarm && recovery.active) {
        story->awaits_alarm = story->is_resumed = false;
        sim->counts->sights[SIGHT_ROLLBACK_NOTICED]++;
    }
    REQUIRE(recovery.failed_spot_check.text[0] == '\0' || story->was_lost, sim, NULL,
            "a spot check has raised a false alarm");
    forget_jobs(story->open, 1 + pick(sim, 40), (span){ 0 }, (span){ 0 });
    if (calm || one_in(sim, 4)) {
        for (uint32_t i = 0; i < sim->rules.gateway_count; i++)
            gateways_pause(story->open, &sim->rules.gateways[i].name, false, (span){ 0 },
                           (span){ 0 });
        story->is_resumed = true;
    }
    if (!one_in(sim, 8) && (!calm || !recovery.active))
        return;
    recoveries_submit_all_again(story);
    if ((calm || one_in(sim, 2)) && !forget_has_jobs_left(story->open)) {
        TRACE(sim, "any recovery is ended");
        recovery_end(story->open);
    }
}

/* Returns whether every job is final. */
static bool play_round(recoveries *story, bool calm)
{
    world *sim = story->sim;
    sim->now += roll(sim, 1, story->in_flight.length > 0 ? 900 : 6000);
    story->open = world_begin(sim, LEDGER_WRITE, false);
    settings_log_note(story->open);
    recoveries_make_calls(story);
    if (!calm && one_in(sim, 3))
        recoveries_submit_new(story);
    recover(story, calm);
    /* What a ledger decides before it has noticed a rollback, it decides on what it knows. */
    if (!story->awaits_alarm && one_in(sim, 12))
        recoveries_reconcile(story);
    if (!story->awaits_alarm)
        recoveries_operate(story, calm);
    leases_pass_deadlines(story->open);
    if (!story->awaits_alarm)
        retention_step(story->open, story->keep, &story->retention);
    recoveries_lease_all(story);
    story->highest_event = events_last(story->open);
    job open_job = { .number = { 0 } };
    for (job_state state = 0; state < JOB_STATES && calm && open_job.number.value == 0; state++)
        if (!job_state_is_final(state))
            open_job.number = jobs_next(
                story->open, &(job_filter){ .has_state = true, .state = state }, (job_number){ 0 });
    bool settled =
        open_job.number.value == 0 && !story->awaits_alarm && !recovery_measure(story->open).active;
    if (calm && jobs_read(story->open, open_job.number, &open_job, &(error){ 0 }))
        TRACE(sim, "\"%s\" is still %s, hold %d", open_job.request.id.text,
              job_state_name(open_job.status.state), open_job.status.hold);
    world_end(sim, story->open);
    return settled;
}

static void audit(recoveries *story)
{
    world *sim = story->sim;
    transaction *open = world_begin(sim, LEDGER_READ, false);
    for (const client_job *own = story->jobs; own < story->jobs + story->job_count; own++) {
        job stored;
        error problem;
        gateway_id paid;
        if (own->is_dropped)
            continue;
        REQUIRE(jobs_find(open, &own->asked.id, &stored, &problem), sim, NULL, "%s", problem.text);
        bool has_paid = recoveries_payment_of(story, &own->asked.id, &paid) != NULL;
        REQUIRE(job_state_is_unpaid(stored.status.state)
                    ? !has_paid
                    : strcmp(paid.text, stored.status.gateway_id.text) == 0,
                sim, NULL, "never guessed: \"%s\" is %s, and its payment is \"%s\"",
                own->asked.id.text, job_state_name(stored.status.state), paid.text);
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
    }
    /* So that the clock never claims to be right when it is not. */
    sim->rates[FAULT_REBOOT] = 1;
    world_open_ledger(sim);
    sim->phase = PHASE_FAULTS;
}

void recoveries_end(recoveries *story)
{
    ledger_close(story->sim->book);
    buffer_free(&story->bookings);
    buffer_free(&story->late);
    buffer_free(&story->verdicts);
    buffer_free(&story->snapshot);
    buffer_free(&story->in_flight);
}

/* As when the ledger first joins a table, where another machine has a job of the same id. */
static void lose_ids_to_another_machine(recoveries *story)
{
    world *sim = story->sim;
    transaction *open = world_begin(sim, LEDGER_WRITE, false);
    job before;
    job after;
    error problem;
    job_number number = { 1 + pick(sim, story->job_count) };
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

void recoveries_run(world *sim)
{
    recoveries *story = world_allocate(sim, sizeof *story);
    story->sim = sim;
    story->is_resumed = true;
    story->keep.ms = one_in(sim, 2) ? roll(sim, 1000, 60000) : 0;
    story->hides_declines = one_in(sim, 2);
    story->marks_replays = one_in(sim, 2);
    story->omits_keys = one_in(sim, 4);
    wall_time began = clocks_wall(sim);
    if (one_in(sim, 4))
        let_rollbacks_be_noticed(sim);
    recoveries_begin(sim);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        play_round(story, false);
        /* A copy of a ledger that has yet to notice its rollback hides that for good. */
        if (one_in(sim, 20) && !story->awaits_alarm)
            (one_in(sim, 2) ? recoveries_take_backup : recoveries_take_snapshot)(story);
        else if (one_in(sim, 50))
            recoveries_lose_the_ledger(story, began);
        else if (one_in(sim, 20) && !clocks_read(sim).wall_synchronised)
            clocks_correct(sim);
    }
    sim->phase = PHASE_OVER;
    clocks_correct(sim);
    for (uint32_t round = 0; !play_round(story, true); round++)
        REQUIRE(round < MOST_CALM_ROUNDS, sim, NULL,
                "never stuck: jobs do not settle after a restore");
    audit(story);
    lose_ids_to_another_machine(story);
    if (one_in(sim, 4))
        recoveries_begin_again_from_statements(story);
    recoveries_end(story);
}
