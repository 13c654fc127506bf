#include "tests/sim/lives.h"

#include <string.h>
#include <unistd.h>

#include "store/backup.h"
#include "store/folder.h"
#include "store/gateways.h"
#include "store/jobs.h"
#include "store/leases.h"
#include "store/order.h"
#include "store/recovery.h"

enum { ROUNDS = 160, MOST_CALM_ROUNDS = 2000, MOST_IN_FLIGHT = 16 };

static bool place_anywhere(void *worker, fence number, board_place *place)
{
    (void)worker, (void)number;
    *place = (board_place){ 0 };
    return true;
}

static void take_job(void *worker, const job *leased, const job *charge)
{
    lives *story = worker;
    const job_request *asked = &leased->request;
    bool is_first = asked->order_key.text[0] == '\0' ||
                    order_first(story->open, &asked->order_key).value == leased->number.value;
    bool is_replay = leased->status.current.doubt && !leased->status.current.presumed;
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
    buffer_add(&((lives *)worker)->sim->scratch, leased, sizeof *leased);
}

static void deliver(lives *story, lease_request *request)
{
    world *sim = story->sim;
    buffer_cut(&sim->scratch, 0);
    for (uint32_t i = 0; i < sim->rules.receiver_count; i++) {
        request->party = sim->rules.receivers[i].name;
        leases_take_deliveries(story->open, request);
    }
    const delivery *tried = (const void *)sim->scratch.bytes;
    for (size_t i = 0; i < sim->scratch.length / sizeof *tried; i++)
        outbox_settle(story->open, &tried[i],
                      strikes(sim, MISHAP_RECEIVER_FAILS) ? DELIVERY_FAILED : DELIVERY_DONE,
                      &(outcome_code){ "refused" });
}

void lives_lease_all(lives *story)
{
    world *sim = story->sim;
    lease_request request = { .most = MOST_IN_FLIGHT,
                              .turn = pick(sim, 100),
                              .worker = story,
                              .place = place_anywhere,
                              .take_job = take_job,
                              .take_delivery = take_delivery };
    for (uint32_t i = 0; i < sim->rules.gateway_count; i++) {
        request.party = sim->rules.gateways[i].name;
        leases_take_jobs(story->open, &request);
    }
    deliver(story, &request);
}

void lives_take_backup(lives *story)
{
    world *sim = story->sim;
    file_path path = folder_file(sim->folder, "backup");
    verification *found = world_allocate(sim, sizeof *found);
    fault problem;
    FILE *file = must_have(fopen(path.text, "we"));
    story->has_backup = true;
    story->is_export = one_in(sim, 3);
    REQUIRE(story->is_export ? export_write(sim->book, file, found, &problem)
                             : backup_write(sim->book, path.text, found, &problem),
            sim, NULL, "%s", problem.text);
    (void)fclose(file);
    TRACE(sim, "a backup is taken");
    REQUIRE(verification_is_clean(found), sim, NULL, "%s", found->damage.told[0]);
}

void lives_restore(lives *story, wall_time began)
{
    world *sim = story->sim;
    file_path path = folder_file(sim->folder, "backup");
    restoration *wanted = world_allocate(sim, sizeof *wanted);
    wanted->backup = story->has_backup && !story->is_export ? path.text : NULL;
    wanted->export =
        story->has_backup && story->is_export ? must_have(fopen(path.text, "re")) : NULL;
    wanted->export_name = path.text;
    wanted->since = story->has_backup ? (wall_time){ 0 } : began;
    wanted->rules = &sim->rules;
    wanted->read_clock = clocks_read;
    wanted->clock_source = sim;
    fault problem;
    REQUIRE(ledger_restore(sim->folder, wanted, &problem), sim, NULL, "%s: %s", problem.text,
            wanted->found.damage.told[0]);
    if (wanted->export != NULL)
        (void)fclose(wanted->export);
    sim->counts->facts[FACT_FORGOTTEN] += wanted->in_doubt;
    sim->counts->sights[wanted->export != NULL ? SIGHT_IMPORT : SIGHT_RESTORE]++;
}

static void lose_the_ledger(lives *story, wall_time began)
{
    world *sim = story->sim;
    TRACE(sim, "the ledger is lost");
    ledger_close(sim->book);
    sim->book = NULL;
    unlink(folder_file(sim->folder, "ledger.mdb").text);
    buffer_cut(&story->in_flight, 0);
    int64_t away_ms = roll(sim, 1, one_in(sim, 4) ? 200000 : 3000);
    sim->now += away_ms;
    if (one_in(sim, 2))
        clocks_boot(sim, away_ms);
    lives_restore(story, began);
    world_open_ledger(sim);
    story->is_resumed = false;
    story->retention = (pruning){ .in_pass = false };

    /* Nothing but the clock tells one restore of a backup from an earlier one. */
    story->restored_by_a_wrong_clock |= sim->wall_error_ms != 0;
    if (story->restored_by_a_wrong_clock)
        return;
    transaction *open = world_begin(sim, LEDGER_READ, false);
    event told = { .kind = EVENT_JOB };
    fault problem;
    REQUIRE(events_read(open, events_next(open, story->highest_event), &told, &problem) &&
                told.kind == EVENT_LEDGER_RESTORED,
            sim, NULL, "always told: a reader of the feed misses what follows a restore");
    world_end(sim, open);
}

static void recover(lives *story, bool calm)
{
    world *sim = story->sim;
    if (!story->is_resumed && (calm || one_in(sim, 4))) {
        for (uint32_t i = 0; i < sim->rules.gateway_count; i++)
            gateways_pause(story->open, &sim->rules.gateways[i].name, false, (span){ 0 },
                           (span){ 0 });
        story->is_resumed = true;
    }
    if (!one_in(sim, 8) && (!calm || !recovery_measure(story->open).active))
        return;
    lives_submit_all_again(story);
    if (calm || one_in(sim, 2))
        recovery_end(story->open);
}

/* Returns whether every job is final. */
static bool play_round(lives *story, bool calm)
{
    world *sim = story->sim;
    sim->now += roll(sim, 1, story->in_flight.length > 0 ? 900 : 6000);
    story->open = world_begin(sim, LEDGER_WRITE, false);
    lives_make_calls(story);
    if (!calm && one_in(sim, 3))
        lives_submit_new(story);
    recover(story, calm);
    lives_operate(story, calm);
    leases_pass_deadlines(story->open);
    retention_step(story->open, story->keep, &story->retention);
    lives_lease_all(story);
    story->highest_event = events_last(story->open);
    bool settled = true;
    for (job_state state = 0; state < JOB_STATES && calm; state++)
        settled &= job_state_is_final(state) ||
                   jobs_next(story->open, &(job_filter){ .has_state = true, .state = state },
                             (job_number){ 0 })
                           .value == 0;
    world_end(sim, story->open);
    return settled;
}

static void audit(lives *story)
{
    world *sim = story->sim;
    transaction *open = world_begin(sim, LEDGER_READ, false);
    for (const client_job *own = story->jobs; own < story->jobs + story->job_count; own++) {
        job stored;
        fault problem;
        gateway_id paid;
        if (own->is_dropped)
            continue;
        REQUIRE(jobs_find(open, &own->asked.id, &stored, &problem), sim, NULL, "%s", problem.text);
        bool has_paid = lives_payment_of(story, &own->asked.id, &paid) != NULL;
        REQUIRE(job_state_is_unpaid(stored.status.state)
                    ? !has_paid || own->was_moved_on
                    : strcmp(paid.text, stored.status.gateway_id.text) == 0,
                sim, NULL, "never guessed: \"%s\" is %s, and its payment is \"%s\"",
                own->asked.id.text, job_state_name(stored.status.state), paid.text);
        sim->digest = digest_with(sim->digest, (uint64_t)stored.status.updated_at.unix_ms);
    }
    world_end(sim, open);
    audit_by_verifying(sim);
}

void lives_begin(world *sim)
{
    bool created = false;
    fault problem;
    unlink(folder_file(sim->folder, "ledger.mdb").text);
    REQUIRE(ledger_create(sim->folder, &created, &problem), sim, NULL, "%s", problem.text);
    for (uint32_t i = 0; i < sim->rules.gateway_count; i++) {
        policy *rules = &sim->rules.gateways[i].policy;
        rules->queried_by_id = rules->terms.prepares ? KIND_BIT(KIND_CHARGE) : 0;
        rules->closes = false;
    }
    /* So that the clock never claims to be right when it is not. */
    sim->rates[MISHAP_REBOOT] = 1;
    world_open_ledger(sim);
    sim->phase = PHASE_FAULTS;
}

void lives_end(lives *story)
{
    ledger_close(story->sim->book);
    buffer_free(&story->bookings);
    buffer_free(&story->late);
    buffer_free(&story->in_flight);
}

void lives_run(world *sim)
{
    lives *story = world_allocate(sim, sizeof *story);
    story->sim = sim;
    story->is_resumed = true;
    story->keep.ms = one_in(sim, 2) ? roll(sim, 1000, 60000) : 0;
    wall_time began = clocks_wall(sim);
    lives_begin(sim);
    for (uint32_t round = 0; round < ROUNDS; round++) {
        play_round(story, false);
        if (one_in(sim, 30))
            lives_take_backup(story);
        else if (one_in(sim, 50))
            lose_the_ledger(story, began);
        else if (one_in(sim, 20) && !clocks_read(sim).wall_synchronised)
            clocks_correct(sim);
    }
    sim->phase = PHASE_OVER;
    clocks_correct(sim);
    for (uint32_t round = 0; !play_round(story, true); round++)
        REQUIRE(round < MOST_CALM_ROUNDS, sim, NULL,
                "never stuck: jobs do not settle after a restore");
    audit(story);
    lives_end(story);
}
