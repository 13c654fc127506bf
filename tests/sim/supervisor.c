/* The supervisor: its rounds of commits, and its deaths. */
#include <unistd.h>

#include "store/jobs/gateways.h"
#include "store/jobs/jobs.h"
#include "store/jobs/leases.h"
#include "store/recovery/recovery.h"
#include "store/recovery/spot_checks.h"
#include "tests/sim/disk.h"
#include "tests/sim/world.h"

transaction *world_begin(world *sim, ledger_access access, bool will_fail)
{
    error problem;
    transaction *open = ledger_begin(sim->book, access, &problem);
    REQUIRE(open != NULL, sim, NULL, "%s", problem.text);
    sim->commit_will_fail = will_fail;
    sim->counts->commits += access == LEDGER_WRITE ? 1 : 0;
    return open;
}

void world_end(world *sim, transaction *open)
{
    error problem;
    disk_fail_flushes(sim->commit_will_fail);
    bool ended = ledger_end(open, &problem);
    REQUIRE(ended || (sim->commit_will_fail && problem.kind == ERROR_UNAVAILABLE), sim, NULL, "%s",
            problem.text);
    disk_fail_flushes(false);
    sim->commit_will_fail = false;
}

void world_open_ledger(world *sim)
{
    error problem;
    ledger_close(sim->book);
    sim->book = ledger_open(sim->folder, &sim->rules, &problem);
    REQUIRE(sim->book != NULL, sim, NULL, "%s", problem.text);
    ledger_set_clock(sim->book, clocks_read, sim);
}

static history_number newest_entry(transaction *open, job_number number)
{
    job stored;
    error absent;
    return jobs_read(open, number, &stored, &absent) ? stored.status.ledger.history
                                                     : (history_number){ 0 };
}

/* Only a query of a job in review may leave no entry, and only if the last had the same answer. */
static void expect_exchange(world *sim, sim_job *subject, const job_input *ended, bool has_entry)
{
    bool is_query = ended->kind == INPUT_ANSWER && ended->result.call == CALL_QUERY;
    if (is_query && !has_entry && subject->state == STATE_REVIEW &&
        subject->last_answer == ended->result.news.answer.verdict)
        sim->counts->sights[SIGHT_SAME_ANSWER_NOT_KEPT]++;
    else
        watch_expect(sim, subject, ended);
    if (is_query && subject->lease != NULL &&
        subject->lease->fence.value == ended->result.fence.value)
        subject->last_answer = ended->result.news.answer.verdict;
}

static void take_report(world *sim, transaction *open, const exchange *made)
{
    report sent = call_report(made);
    buffer_cut(&sim->scratch, 0);
    report_encode(&sent, &sim->scratch);
    history_number newest = newest_entry(open, sent.job);
    REQUIRE(report_apply(open, buffer_span(&sim->scratch)), sim, NULL, "a report is refused");
    if (made->about == NULL || sim->commit_will_fail)
        return;
    sim_job *subject = made->about->job;
    const exchange *other = subject->lease != made ? subject->lease : NULL;
    job stored;
    TRACE(sim, "#%" PRIu64 " report of call %u", subject->number.value, made->serial);
    sim->counts->sights[SIGHT_STALE_REPORT] += subject->lease != made ? 1 : 0;
    expect_exchange(sim, subject, &sent.input, newest_entry(open, sent.job).value != newest.value);
    watch_job(sim, open, subject, &stored);
    REQUIRE(other == NULL || subject->lease == other || job_state_is_outcome(subject->state) ||
                subject->state == STATE_COMPENSATING,
            sim, subject, "a stale report that decides nothing has ended another lease");
    if (!made->is_crossed)
        check_news_counts(sim, made->about, made->said.verdict, &stored);
}

static void take_callback(world *sim, transaction *open, const callback *news)
{
    error problem;
    REQUIRE(
        gateways_take_callback(open, &news->from->name, &news->said, SPAN_LITERAL("{}"), &problem),
        sim, NULL, "%s", problem.text);
    if (sim->commit_will_fail)
        return;
    if (news->about == NULL) {
        news->from->strays++;
        return;
    }
    sim_job *subject = news->about->job;
    job stored;
    TRACE(sim, "#%" PRIu64 " callback for attempt %u: %s", subject->number.value,
          news->about->attempt, verdict_name(news->said.verdict));
    watch_expect(sim, subject,
                 &(job_input){ .kind = INPUT_CALLBACK,
                               .news.attempt = news->about->attempt,
                               .news.answer = news->said });
    watch_job(sim, open, subject, &stored);
    check_news_counts(sim, news->about, news->said.verdict, &stored);
    REQUIRE(news->said.concern == CONCERN_NONE || news->said.concern == CONCERN_CAPTURED ||
                news->said.concern == CONCERN_FAILED_FOR_NOW || job_is_disputed(&stored),
            sim, subject, "rule 13: news that bears on its money calls nobody");
}

static lease_outcome judge_lease(void *evidence, lease_slot place, fence number)
{
    const world *sim = evidence;
    if (sim->workers[place.worker_slot].state != WORKER_GONE)
        return LEASE_ALIVE;
    return board_lease_unused(sim->board, place, number) ? LEASE_UNUSED : LEASE_LOST;
}

static bool still_holds_its_job(const exchange *made)
{
    return made->about != NULL && made->about->job->lease == made;
}

static void recover_leases(world *sim, transaction *open)
{
    leases_recover(open, sim->first_round ? NULL : judge_lease, sim);
    if (sim->commit_will_fail)
        return;
    /* First for all of them, since the first look at the ledger reads all their events. */
    for (size_t i = 0; i < list_count(&sim->orphans); i++) {
        const exchange *made = list_at(&sim->orphans, i);
        if (still_holds_its_job(made) && call_is_toward_payment(made->call))
            made->about->job->unclear_calls++;
    }
    for (size_t i = 0; i < list_count(&sim->orphans); i++) {
        const exchange *made = list_at(&sim->orphans, i);
        if (!still_holds_its_job(made))
            continue;
        sim_job *subject = made->about->job;
        job stored;
        uint32_t lost_before = subject->leases_lost;
        TRACE(sim, "#%" PRIu64 " recovery of call %u", subject->number.value, made->serial);
        watch_job(sim, open, subject, &stored);
        bool unused = subject->leases_lost == lost_before;
        sim->counts->sights[SIGHT_UNUSED_LEASE] += unused ? 1 : 0;
        REQUIRE(subject->lease == NULL, sim, subject, "never stuck: a dead worker keeps its lease");
        REQUIRE(!made->left || !unused, sim, subject,
                "always explained: a call that was made is taken for one that never began");
    }
}

static void publish(world *sim, transaction *open, sim_endpoint *endpoint)
{
    if (endpoint->policy == NULL) {
        endpoint->limiter->due_us = leases_next_delivery_us(open, &endpoint->name);
        return;
    }
    gateway_record record = gateways_read(open, &endpoint->name);
    if (sim->first_round && record.down)
        limiter_trip(endpoint->limiter);
    if (record.down != limiter_is_down(endpoint->limiter))
        gateways_announce(open, &endpoint->name, !record.down, "");
    endpoint->limiter->paused = record.paused;
    endpoint->limiter->due_us = leases_next_job_us(open, &endpoint->name);
}

static bool any_worker_is_gone(const world *sim)
{
    bool any = false;
    for (uint32_t i = 0; i < sim->worker_count; i++)
        any |= sim->workers[i].state == WORKER_GONE;
    return any;
}

/* Returns the next deadline. */
static int64_t write_all(world *sim, bool will_fail)
{
    transaction *open = world_begin(sim, LEDGER_WRITE, will_fail);
    for (size_t i = 0; i < list_count(&sim->reports); i++)
        take_report(sim, open, list_at(&sim->reports, i));
    if (sim->first_round || any_worker_is_gone(sim))
        recover_leases(sim, open);
    if (sim->first_round)
        spot_checks_begin(open);
    REQUIRE(!recovery_measure(open).active, sim, NULL, "a spot check has raised a false alarm");
    for (size_t i = 0; i < list_count(&sim->callbacks); i++)
        take_callback(sim, open, list_at(&sim->callbacks, i));
    clients_submit(sim, open);
    if (!will_fail)
        operator_act(sim, open);
    leases_pass_deadlines(open);
    for (uint32_t i = 0; i < sim->endpoint_count; i++)
        publish(sim, open, &sim->endpoints[i]);
    watch_events(sim, open);
    int64_t deadline_us = leases_next_deadline_us(open);
    world_end(sim, open);
    return deadline_us;
}

static void follow_commit(world *sim)
{
    buffer_cut(&sim->reports, 0);
    buffer_cut(&sim->orphans, 0);
    buffer_cut(&sim->callbacks, 0);
    sim->first_round = false;
    for (sim_worker *each = sim->workers; each < sim->workers + sim->worker_count; each++) {
        if (each->state == WORKER_GONE) {
            each->state = WORKER_ABSENT;
            after(sim, &each->next_change, roll(sim, 1, 500), worker_start, each);
        }
        worker_wake(sim, each);
    }
}

static void run_round(world *sim, void *unused)
{
    (void)unused;
    bool fails = strikes(sim, FAULT_FAILED_COMMIT);
    int64_t deadline_us = write_all(sim, fails);
    /* One that reports failure may have taken effect. Either way, all of it is done again. */
    if (fails || strikes(sim, FAULT_UNCONFIRMED_COMMIT)) {
        world_open_ledger(sim);
        supervisor_wake(sim);
        if (one_in(sim, 4))
            supervisor_die(sim, false);
        return;
    }
    follow_commit(sim);
    if (deadline_us != NEVER_US)
        by(sim, &sim->next_round, clocks_true_time(sim, deadline_us) + sim->pace_ms, run_round,
           NULL);
}

void supervisor_wake(world *sim)
{
    bool is_near = timer_is_set(&sim->next_round) && sim->next_round.at <= sim->now + sim->pace_ms;
    if (sim->book != NULL && !is_near)
        after(sim, &sim->next_round, roll(sim, sim->pace_ms / 2, sim->pace_ms), run_round, NULL);
}

void supervisor_start(world *sim, void *unused)
{
    (void)unused;
    error problem;
    int descriptor = -1;
    TRACE(sim, "the supervisor starts");
    world_open_ledger(sim);
    sim->board = board_create(&descriptor, &problem);
    REQUIRE(sim->board != NULL, sim, NULL, "%s", problem.text);
    close(descriptor);
    board_open_limiters(sim->board, &sim->rules);
    for (sim_endpoint *endpoint = sim->endpoints; endpoint < sim->endpoints + sim->endpoint_count;
         endpoint++) {
        endpoint_role role = endpoint->policy != NULL ? ENDPOINT_GATEWAY : ENDPOINT_RECEIVER;
        endpoint->limiter =
            &sim->board->limiters[board_find_limiter(sim->board, role, &endpoint->name)];
    }
    for (uint32_t i = 0; i < sim->worker_count; i++)
        sim->workers[i].state = WORKER_GONE;
    sim->first_round = true;
    supervisor_wake(sim);
}

void supervisor_stop(world *sim)
{
    for (uint32_t i = 0; i < sim->worker_count; i++)
        worker_kill(sim, &sim->workers[i]);
    /* The rings go with it. */
    buffer_add_span(&sim->orphans, buffer_span(&sim->reports));
    buffer_cut(&sim->reports, 0);
    timer_stop(&sim->next_round);
    ledger_close(sim->book);
    board_detach(sim->board);
    sim->book = NULL;
    sim->board = NULL;
}

static void start_machine(world *sim, void *subject)
{
    const true_time *off_since = subject;
    clocks_boot(sim, sim->now - *off_since);
    supervisor_start(sim, NULL);
}

void supervisor_die(world *sim, bool with_machine)
{
    TRACE(sim, "the supervisor dies");
    supervisor_stop(sim);
    true_time *died = world_allocate(sim, sizeof *died);
    *died = sim->now;
    int64_t away_ms = roll(sim, 1000, one_in(sim, 2) ? 5000 : 180000);
    after(sim, &sim->next_round, away_ms, with_machine ? start_machine : supervisor_start, died);
}
