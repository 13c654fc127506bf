#include "tests/support/storm.h"

enum { CHECK_EVERY_MS = 3000, MOST_CHECKS = 40 };

void storm_round(storm *run, int sends)
{
    run->round++;
    /* A round with no jobs of its own counts from the plan, or the jobs might run out. */
    if (run->add_jobs != NULL) {
        run->sends_due = sandbox_count(run->mock, "sends");
        run->add_jobs(run, sends);
    }
    run->sends_due += sends;
    WAIT_UNTIL(sandbox_count(run->mock, "sends") >= run->sends_due);
}

void storm_kill(storm *run, int kills, int sends_between)
{
    for (int nth = 1; nth <= kills; nth++) {
        storm_round(run, sends_between);
        run->service = kill_in_turn(run->service, nth);
    }
}

/* On a busy machine the answer that declines a wallet's order can miss the timeout. A query then
 * says only that the order is unpaid, so bursar rightly waits for it to expire, in 15 minutes. This
 * expires such orders. One whose decline bursar has heard is left for bursar to close. */
static void expire_orders_with_lost_declines(sandbox mock)
{
    json_t *waiting = bursar("list --state submitted --json")->lines;
    json_t *declined = rows_where(sandbox_rows(mock, "books"), "status", "refused");
    for (size_t i = 0; i < json_array_size(waiting); i++) {
        json_t *record = json_array_get(waiting, i);
        const char *key = text_at(record, "key");
        if (count_where(declined, "key", key) == 0)
            continue;
        json_t *history = value_at(shown(text_at(record, "id")), "history");
        /* Any status will do, since bursar may have closed it meanwhile. */
        if (count_where(history, "verdict", "declined") == 0)
            HTTP(.url = formatted("%s/sandbox/move", mock.url),
                 .body = requoted(formatted("{'key': '%s', 'status': 'failed'}", key)));
    }
}

process *storm_finish(sandbox mock, process *running)
{
    for (int i = 0; i < MOST_CHECKS && !ends_within(running->pid, CHECK_EVERY_MS); i++)
        expire_orders_with_lost_declines(mock);
    return finish(running);
}

/* A refund that only a person can settle keeps its charge compensating, so that is not counted. */
static bool no_job_is_under_way(void)
{
    json_t *jobs = value_at(status_now(), "jobs");
    int64_t count = 0;
    for (const char *const *state =
             WORDS("pending", "processing", "retrying", "submitted", "unknown");
         *state != NULL; state++)
        count += integer_at(jobs, *state);
    return count == 0;
}

static bool is_at_rest(sandbox mock)
{
    return sandbox_count(mock, "late_pending") == 0 && sandbox_count(mock, "undecided") == 0 &&
           sandbox_count(mock, "callbacks_pending") == 0;
}

void storm_await_rest(sandbox mock)
{
    WAIT_UNTIL(no_job_is_under_way() && is_at_rest(mock) && no_job_is_under_way());
}

void storm_assert_faults(sandbox mock)
{
    assert_true(sandbox_count(mock, "fates.lose_answer") > 0);
    assert_true(sandbox_count(mock, "fates.late") > 0);
}

void storm_audit(sandbox mock, size_t job_count)
{
    audit(mock, job_count);
    assert_int_equal(sandbox_count(mock, "changed_bodies"), 0);
}
