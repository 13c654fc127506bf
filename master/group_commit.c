#include "master/group_commit.h"

#include <string.h>

#include "base/log.h"
#include "master/rehearsal_check.h"
#include "store/jobs/gateways.h"
#include "store/jobs/leases.h"
#include "store/jobs/reports.h"
#include "store/jobs/wall_clock.h"
#include "store/postgres/membership.h"
#include "store/recovery/forget.h"
#include "store/recovery/settings_log.h"
#include "store/recovery/spot_checks.h"

enum { JOBS_FORGOTTEN_IN_A_COMMIT = 4096 };

void call_queue_add(call_queue *queue, op_call *call)
{
    call->next = NULL;
    *(queue->first != NULL ? &queue->last->next : &queue->first) = call;
    queue->last = call;
}

op_call *call_queue_take(call_queue *queue)
{
    op_call *call = queue->first;
    if (call != NULL)
        queue->first = call->next;
    return call;
}

static void enter_write_phase(void *watcher, write_phase phase)
{
    board *shared = watcher;
    shared->commit_waiting = phase == WRITE_WAITING;
    shared->committing = phase != WRITE_NONE;
    counters_note_flushing(&shared->commits, phase == WRITE_FLUSHING);
}

bool writer_state_open(writer_state *books, error *problem)
{
    policies rules;
    settings_policies(books->context.config, &rules);
    ledger_close(books->book);
    books->follows_settings = false;
    books->book = ledger_open(books->context.config->data_dir, &rules, problem);
    if (books->book != NULL)
        ledger_watch_writes(books->book, enter_write_phase, books->board);
    return books->book != NULL;
}

void writer_state_close(writer_state *books)
{
    ledger_close(books->book);
    buffer_free(&books->message);
}

static void take_reports(writer_state *books, transaction *open, worker_in_commit *each)
{
    ring_finding found = RING_END;
    each->pass = ring_begin_pass(each->results);
    while (!each->corrupt &&
           (found = ring_read(each->results, &each->pass, &books->message)) != RING_END)
        each->corrupt = found == RING_CORRUPT || !report_apply(open, buffer_span(&books->message));
}

typedef struct {
    const board *board;
    const group_commit *work;
} inquest;

static lease_outcome judge_lease(void *evidence, lease_slot place, fence number)
{
    const inquest *held = evidence;
    if (place.worker_slot < BOARD_WORKERS && !held->work->worker_slots[place.worker_slot].gone)
        return LEASE_ALIVE;
    return board_lease_unused(held->board, place, number) ? LEASE_UNUSED : LEASE_LOST;
}

/* Returns how many jobs are in doubt by it. A dead worker's ring is read before its leases move. */
static uint64_t settle_with_workers(writer_state *books, transaction *open, group_commit *work)
{
    bool any_gone = false;
    for (worker_in_commit *each = work->worker_slots; each < work->worker_slots + BOARD_WORKERS;
         each++) {
        if (each->results != NULL)
            take_reports(books, open, each);
        any_gone |= each->gone;
    }
    if (!any_gone && !work->first)
        return 0;
    ledger_free_dead_readers(books->book);
    return leases_recover(open, work->first ? NULL : judge_lease, &(inquest){ books->board, work });
}

static limiter *limiter_of(const writer_state *books, endpoint_role role, const endpoint_name *name)
{
    /* A worker could have written over the name. Then it is the wrong limiter, and not a wild one.
     */
    return &books->board->limiters[board_find_limiter(books->board, role, name) % BOARD_LIMITERS];
}

static void log_health(const char *role, log_fields *about, const limiter *its, bool down)
{
    about->reason = down ? failure_class_name(limiter_cause(its)) : NULL;
    if (down)
        log_about(LEVEL_WARNING, about, "a %s is down: only probes are sent until it answers",
                  role);
    else
        log_about(LEVEL_INFO, about, "a %s is up again", role);
}

static void announce_health(writer_state *books, transaction *open, bool first)
{
    const policies *rules = ledger_rules(open);
    for (uint32_t i = 0; i < rules->gateway_count; i++) {
        const endpoint_name *name = &rules->gateways[i].name;
        limiter *its = limiter_of(books, ENDPOINT_GATEWAY, name);
        if (first && gateways_read(open, name).down)
            limiter_trip(its);
        bool down = limiter_is_down(its);
        if (gateways_announce(open, name, down, down ? failure_class_name(limiter_cause(its)) : ""))
            log_health("gateway", ABOUT(.gateway = name->text), its, down);
    }
    for (uint32_t i = 0; i < rules->receiver_count; i++) {
        const limiter *its = limiter_of(books, ENDPOINT_RECEIVER, &rules->receivers[i].name);
        bool *known_down = &books->receiver_down[its - books->board->limiters];
        if (*known_down != limiter_is_down(its)) {
            *known_down = !*known_down;
            log_health("receiver", ABOUT(.receiver = rules->receivers[i].name.text), its,
                       *known_down);
        }
    }
}

static void hear_from_gateways(const writer_state *books, transaction *open)
{
    const policies *rules = ledger_rules(open);
    for (uint32_t i = 0; i < rules->gateway_count; i++) {
        limiter *its = limiter_of(books, ENDPOINT_GATEWAY, &rules->gateways[i].name);
        wall_time theirs = { atomic_exchange(&its->peer_time_ms, 0) };
        if (theirs.unix_ms > 0)
            (void)wall_clock_confirm(open, TIME_SOURCE_GATEWAY, theirs);
        rehearsal_check_take_news(open, &rules->gateways[i].name, its);
    }
}

static void announce_clock(writer_state *books, const transaction *open)
{
    wall_clock_figures clock = wall_clock_measure(open);
    if (books->clock_in_doubt == (clock.jump.ms != 0))
        return;
    books->clock_in_doubt = !books->clock_in_doubt;
    /* Its next pass was timed by the other clock. */
    books->retention.due_us = books->retention.keep.ms != 0 ? 0 : NEVER_US;
    if (books->clock_in_doubt)
        log_about(LEVEL_WARNING, ABOUT(.reason = "clock_jump"),
                  "the clock has jumped from %s to %s; no run_at, expires_at or retention passes "
                  "by it until a time service, a gateway or `bursar confirm-clock` confirms it",
                  wall_time_format(clock.expected).text, wall_time_format(clock.reads).text);
    else
        log_info("the clock is believed again");
}

static bool set_due(limiter *its, int64_t due_us)
{
    return atomic_exchange(&its->due_us, due_us) > due_us;
}

/* Tells the board what the ledger holds. Returns whether anything is due sooner than it said. */
static bool publish(const writer_state *books, transaction *open)
{
    const policies *rules = ledger_rules(open);
    bool sooner = false;
    for (uint32_t i = 0; i < rules->gateway_count; i++) {
        const endpoint_name *name = &rules->gateways[i].name;
        limiter *its = limiter_of(books, ENDPOINT_GATEWAY, name);
        its->paused = gateways_read(open, name).paused;
        sooner |= set_due(its, leases_next_job_us(open, name));
    }
    for (uint32_t i = 0; i < rules->receiver_count; i++) {
        const endpoint_name *name = &rules->receivers[i].name;
        sooner |= set_due(limiter_of(books, ENDPOINT_RECEIVER, name),
                          leases_next_delivery_us(open, name));
    }
    return sooner;
}

static bool work_remains(const writer_state *books, transaction *open)
{
    if (leases_work_remains(open) || membership_awaits_ids(open) || books->retention.in_pass)
        return true;
    /* Where there is no service, each run is the only chance for jobs in review to be asked about.
     */
    const policies *rules = ledger_rules(open);
    for (uint32_t i = 0; i < rules->gateway_count; i++) {
        const endpoint_name *name = &rules->gateways[i].name;
        if (limiter_cause(limiter_of(books, ENDPOINT_GATEWAY, name)) == FAILURE_NONE &&
            leases_review_query_overdue(open, name, books->started_us))
            return true;
    }
    return false;
}

static transaction *begin(writer_state *books, ledger_access access, error *problem)
{
    if (books->book == NULL && !writer_state_open(books, problem))
        return NULL;
    return ledger_begin(books->book, access, problem);
}

static void run_calls(const writer_state *books, transaction *open, const call_queue *calls)
{
    for (op_call *call = calls->first; call != NULL; call = call->next)
        (void)op_run(call, open, &books->context);
}

static void fail_calls(const call_queue *calls, const error *problem)
{
    for (op_call *call = calls->first; call != NULL; call = call->next)
        op_fail(call, problem);
}

static bool write_all(writer_state *books, group_commit *work, const call_queue *calls,
                      error *problem)
{
    transaction *open = begin(books, LEDGER_WRITE, problem);
    if (open == NULL)
        return false;
    if (work->first)
        membership_lapse(open);
    if (!books->follows_settings)
        membership_follow_settings(open);
    settings_log_note(open);
    uint64_t in_doubt = settle_with_workers(books, open, work);
    hear_from_gateways(books, open);
    if (work->first)
        spot_checks_begin(open);
    in_doubt += forget_jobs(open, JOBS_FORGOTTEN_IN_A_COMMIT, SPAN_LITERAL("bursar"), (span){ 0 });
    run_calls(books, open, calls);
    announce_clock(books, open);
    int64_t clock_due_us = wall_clock_release_jobs(open);
    leases_pass_deadlines(open);
    announce_health(books, open, work->first);
    work->more_is_due = publish(books, open);
    retention_step(open, books->context.config->retention, &books->retention);
    work->deadline_us = leases_next_deadline_us(open);
    if (books->retention.due_us < work->deadline_us)
        work->deadline_us = books->retention.due_us;
    if (forget_has_jobs_left(open))
        work->deadline_us = clock_boot_us();
    if (clock_due_us < work->deadline_us)
        work->deadline_us = clock_due_us;
    work->work_remains = !books->until_idle || clock_due_us == 0 || work_remains(books, open);
    if (!ledger_end(open, problem))
        return false;
    books->follows_settings = true;
    for (worker_in_commit *each = work->worker_slots; each < work->worker_slots + BOARD_WORKERS;
         each++)
        if (each->results != NULL)
            ring_free(each->results, &each->pass);
    if (in_doubt > 0)
        log_about(LEVEL_WARNING, ABOUT(.count = in_doubt),
                  "jobs are in doubt, and will not be sent again unless that is safe");
    return true;
}

/* After a failed commit nothing is leased, reports stay in their rings, and the ledger is opened
 * anew: LMDB may refuse a handle for good. */
static void note_outcome(writer_state *books, const error *problem)
{
    bool was_failing = books->context.store_error != NULL;
    books->board->halted = problem != NULL;
    books->context.store_error = problem != NULL ? books->store_error.text : NULL;
    if (problem == NULL) {
        if (was_failing)
            log_info("the ledger can be written again");
        return;
    }
    if (!was_failing || strcmp(problem->text, books->store_error.text) != 0)
        log_error("%s; nothing is sent until a commit succeeds", problem->text);
    books->store_error = *problem;
    ledger_close(books->book);
    books->book = NULL;
}

static void sort_out(call_queue *calls, writer_state *books, group_commit *work)
{
    for (op_call *call; (call = call_queue_take(calls)) != NULL;)
        call_queue_add(call->await != NULL ? &books->waiting : &work->finished, call);
}

static void look_again(writer_state *books, transaction *open, const group_commit *work)
{
    int64_t now_us = clock_boot_us();
    bool news = events_last(open).value != books->last_event.value;
    books->last_event = events_last(open);
    for (op_call *call = books->waiting.first; call != NULL; call = call->next) {
        bool last = work->last || now_us >= call->wait_until_us;
        if ((news || last) && call->await(call, open, &books->context, last))
            call->await = NULL;
    }
}

static void read_all(writer_state *books, group_commit *work, call_queue *calls)
{
    error problem;
    transaction *open = begin(books, LEDGER_READ, &problem);
    if (open != NULL)
        run_calls(books, open, calls);
    call_queue fresh = { 0 };
    for (op_call *call; (call = call_queue_take(calls)) != NULL;)
        call_queue_add(call->await != NULL ? &books->waiting : &fresh, call);
    if (open != NULL)
        look_again(books, open, work);
    call_queue waited = books->waiting;
    books->waiting = (call_queue){ 0 };
    if (open == NULL || !ledger_end(open, &problem)) {
        fail_calls(&fresh, &problem);
        fail_calls(&waited, &problem);
    }
    sort_out(&fresh, books, work);
    sort_out(&waited, books, work);
}

void group_commit_run(writer_state *books, group_commit *work)
{
    call_queue writes = { 0 };
    call_queue reads = { 0 };
    for (op_call *call; (call = call_queue_take(&work->calls)) != NULL;)
        call_queue_add(call->operation->access == LEDGER_WRITE ? &writes : &reads, call);
    if (work->must_write || writes.first != NULL) {
        error problem;
        work->wrote = write_all(books, work, &writes, &problem);
        if (!work->wrote)
            fail_calls(&writes, &problem);
        note_outcome(books, work->wrote ? NULL : &problem);
        sort_out(&writes, books, work);
    }
    if (reads.first != NULL || books->waiting.first != NULL)
        read_all(books, work, &reads);
    work->wait_over_us = NEVER_US;
    for (const op_call *call = books->waiting.first; call != NULL; call = call->next)
        if (call->wait_until_us < work->wait_over_us)
            work->wait_over_us = call->wait_until_us;
}
