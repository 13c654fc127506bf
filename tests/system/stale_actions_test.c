/* Actions that were decided on an old view of a job, or are repeated. */
#include <string.h>

#include "tests/support/statements.h"

/* The first send never arrives. The second is paid, and its answer is lost. */
#define PAID_AT_THE_SECOND_SEND "'data': {'sandbox': 'lose_request,lose_answer,ok'}"
#define NOT_EXECUTED "--as not-executed --reason 'not at the gateway'"

/* It ignores keys and cannot be asked, so only a person stands between a job and a second send. */
static sandbox bare_gateway(void)
{
    sandbox mock = sandbox_start("--idempotency-window none --query-window none");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE);
    return mock;
}

static const char *version_of(const char *id)
{
    return text_at(shown(id), "version");
}

static void assert_refused(process *command, const char *cause)
{
    assert_contains(assert_exit(command, 1)->err, cause);
}

static http_reply act(const char *action, const char *version, const char *members)
{
    const char *named = version != NULL ? formatted("'if_version': %s, ", version) : "";
    return api_post(formatted("/v1/jobs/a/%s", action),
                    formatted("{%s%s'reason': 'looked it up'}", named, members));
}

static void assert_conflict(http_reply reply, const char *cause)
{
    assert_contains(text_at(assert_status(reply, 409), "detail"), cause);
}

static const char *paid_as(sandbox mock)
{
    return text_at(sandbox_rows(mock, "books"), "0.id");
}

static void a_stale_or_repeated_verdict_is_refused_by_the_command(void)
{
    sandbox mock = bare_gateway();
    submit("a", PAID_AT_THE_SECOND_SEND);
    assert_exit(bursar("run"), 3);
    const char *seen = version_of("a");
    assert_exit(bursar("resolve a --if-version %s " NOT_EXECUTED, seen), 0);
    assert_exit(bursar("run"), 3);
    assert_int_equal(sandbox_count(mock, "executions"), 1);

    assert_refused(bursar("resolve a --if-version %s " NOT_EXECUTED, seen), "has changed");
    assert_refused(bursar("resolve a --if-version %s --as failed --reason x", seen), "has changed");
    assert_exit(bursar("run"), 3);
    assert_true(is_in("a", "review"));

    assert_exit(bursar("resolve a --if-version %s --as succeeded --gateway-id %s --reason seen",
                       version_of("a"), paid_as(mock)),
                0);
    assert_int_equal(sandbox_count(mock, "sends"), 2);
    audit(mock, 1);
}

static void a_stale_or_repeated_verdict_is_refused_by_the_api(void)
{
    sandbox mock = bare_gateway();
    serve();
    submit("a", PAID_AT_THE_SECOND_SEND);
    const char *seen = text_at(await_state("a", "review"), "version");
    assert_status(act("resolve", seen, "'state': 'not_executed', "), 200);
    await_state("a", "review");
    assert_int_equal(sandbox_count(mock, "executions"), 1);

    assert_conflict(act("resolve", seen, "'state': 'not_executed', "), "has changed");
    assert_conflict(act("resolve", seen, "'state': 'failed', "), "has changed");
    assert_conflict(act("resolve", NULL, "'state': 'not_executed', "), "if_version");
    const char *in_bulk = formatted("{'action': 'resolve', 'state': 'not_executed', 'reason': 'x', "
                                    "'jobs': [{'id': 'a', 'if_version': %s}, {'id': 'a'}]}",
                                    seen);
    assert_at(assert_status(api_post("/v1/actions", in_bulk), 200), "refused", "2");

    const char *found = formatted("'state': 'succeeded', 'gateway_id': '%s', ", paid_as(mock));
    assert_at(assert_status(act("resolve", version_of("a"), found), 200), "state", "succeeded");
    assert_int_equal(sandbox_count(mock, "sends"), 2);
    audit(mock, 1);
}

static void a_verdict_with_no_version_is_taken_only_in_a_jobs_first_review(void)
{
    static const char *const verdicts[] = { "not-executed", "failed", "succeeded" };
    sandbox mock = bare_gateway();
    submit("a", PAID_AT_THE_SECOND_SEND);
    assert_exit(bursar("run"), 3);
    assert_exit(bursar("resolve a " NOT_EXECUTED), 0);
    assert_exit(bursar("run"), 3);
    for (size_t i = 0; i < COUNT_OF(verdicts); i++)
        assert_refused(bursar("resolve a --as %s --reason x", verdicts[i]), "--if-version");
    assert_exit(bursar("run"), 3);
    assert_true(is_in("a", "review"));
    assert_int_equal(sandbox_count(mock, "sends"), 2);
    assert_int_equal(sandbox_count(mock, "executions"), 1);
}

static void a_stale_retry_or_cancel_is_refused(void)
{
    sandbox mock = bare_gateway();
    serve();
    submit("a", "'data': {'sandbox': 'decline,decline,ok'}");
    const char *seen = text_at(await_state("a", "failed"), "version");
    assert_exit(bursar("retry a --if-version %s", seen), 0);
    assert_at(await_state("a", "failed"), "attempt", "2");

    assert_refused(bursar("retry a --if-version %s", seen), "has changed");
    assert_refused(bursar("cancel a --if-version %s", seen), "has changed");
    assert_conflict(act("retry", seen, ""), "has changed");
    assert_conflict(act("cancel", seen, ""), "has changed");
    assert_true(is_in("a", "failed"));

    assert_at(assert_status(act("cancel", version_of("a"), ""), 200), "state", "cancelled");
    assert_int_equal(sandbox_count(mock, "sends"), 2);
    audit(mock, 1);
}

static void a_refund_or_compensation_that_has_not_seen_another_refund_is_refused(void)
{
    sandbox mock = bare_gateway();
    serve();
    submit("a", "");
    const char *seen = text_at(await_state("a", "succeeded"), "version");
    for (int repeat = 0; repeat < 2; repeat++)
        assert_exit(bursar("refund a --id first --amount 4.00 --if-version %s", seen), 0);
    await_state("first", "succeeded");

    assert_refused(bursar("refund a --id other --amount 4.00 --if-version %s", seen),
                   "has changed");
    assert_refused(bursar("compensate a --if-version %s", seen), "has changed");
    assert_conflict(act("refund", seen, "'id': 'other', 'amount': '4.00', "), "has changed");
    assert_conflict(act("compensate", seen, ""), "has changed");
    assert_at(shown("a"), "refunded_minor", "400");
    audit(mock, 2);

    assert_status(act("compensate", version_of("a"), ""), 200);
    await_state("a", "compensated");
    assert_string_equal(column_of(sandbox_rows(mock, "books"), "amount_minor"), "1000 400 600");
}

/* Returns how many commands it gives. */
static int assert_commands_name_the_version(const char *id)
{
    const char *named = formatted(" %s --if-version %s", id, version_of(id));
    const char *rest = assert_exit(bursar("show %s", id), 0)->out;
    int count = 0;
    for (; (rest = strstr(rest, "    bursar ")) != NULL; rest++, count++)
        assert_contains(formatted("%.*s", (int)strcspn(rest, "\n"), rest), named);
    return count;
}

static void every_command_that_show_gives_names_the_version(void)
{
    bare_gateway();
    submit("doubtful", PAID_AT_THE_SECOND_SEND);
    submit("declined", "'data': {'sandbox': 'decline'}");
    assert_exit(bursar("run"), 3);
    assert_int_equal(assert_commands_name_the_version("doubtful"), 3);
    assert_true(assert_commands_name_the_version("declined") > 0);
    assert_exit(bursar("resolve doubtful " NOT_EXECUTED), 0);
    assert_exit(bursar("run"), 3);
    assert_int_equal(assert_commands_name_the_version("doubtful"), 3);
}

static void a_job_that_a_statement_shows_as_paid_is_not_retried_though_it_was_not_applied(void)
{
    sandbox mock = bare_gateway();
    submit("a", "'data': {'sandbox': 'lose_answer,ok'}");
    assert_exit(bursar("run"), 3);
    assert_exit(bursar("resolve a --as failed --reason 'looked in the wrong place'"), 0);
    save_statement(mock, "", "statement.csv");
    assert_string_equal(differences("statement.csv"), "state_mismatch:a");

    assert_refused(bursar("retry a"), "a statement shows it as paid");
    assert_refused(bursar("retry a --if-version %s", version_of("a")), "a statement shows it");
    assert_exit(bursar("retry --state failed --yes"), 1);
    process *service = serve();
    assert_conflict(act("retry", NULL, ""), "a statement shows it as paid");
    assert_exit(stop(service, SIGTERM), 0);
    assert_true(is_in("a", "failed"));
    assert_int_equal(sandbox_count(mock, "sends"), 1);
}

static void resolve_takes_the_filters_of_list(void)
{
    sandbox mock = bare_gateway();
    submit_many("lost", 3, "'batch': 'lost', 'data': {'sandbox': 'lose_request,ok'}");
    submit_many("paid", 2, "'batch': 'paid', 'data': {'sandbox': 'lose_answer,ok'}");
    assert_exit(bursar("run"), 3);
    assert_refused(bursar("resolve --batch lost " NOT_EXECUTED), "--yes");
    assert_int_equal(jobs_in("review"), 5);

    assert_exit(bursar("resolve --batch lost --yes " NOT_EXECUTED), 0);
    assert_exit(bursar("run"), 3);
    assert_string_equal(column_of(bursar("list --state review --json")->lines, "batch"),
                        "paid paid");
    assert_int_equal(jobs_in("succeeded"), 3);
    assert_int_equal(sandbox_count(mock, "executions"), 5);
    audit(mock, 5);
}

static void a_verdict_with_filters_passes_over_what_the_gateway_has_contradicted(void)
{
    sandbox mock = bare_gateway();
    submit("a", "'data': {'sandbox': 'wrong_amount'}");
    assert_exit(bursar("run"), 3);
    assert_refused(bursar("resolve --state review --yes " NOT_EXECUTED), "by itself");
    assert_exit(bursar("run"), 3);
    assert_int_equal(sandbox_count(mock, "executions"), 1);
}

static void a_repeated_verdict_with_filters_is_refused(void)
{
    sandbox mock = bare_gateway();
    submit_many("job", 2, PAID_AT_THE_SECOND_SEND);
    assert_exit(bursar("run"), 3);
    assert_exit(bursar("resolve --state review --yes " NOT_EXECUTED), 0);
    assert_exit(bursar("run"), 3);
    assert_exit(bursar("resolve --state review --yes " NOT_EXECUTED), 1);
    assert_exit(bursar("run"), 3);
    assert_int_equal(jobs_in("review"), 2);
    assert_int_equal(sandbox_count(mock, "executions"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_stale_or_repeated_verdict_is_refused_by_the_command),
        SYSTEM_TEST(a_stale_or_repeated_verdict_is_refused_by_the_api),
        SYSTEM_TEST(a_verdict_with_no_version_is_taken_only_in_a_jobs_first_review),
        SYSTEM_TEST(a_stale_retry_or_cancel_is_refused),
        SYSTEM_TEST(a_refund_or_compensation_that_has_not_seen_another_refund_is_refused),
        SYSTEM_TEST(every_command_that_show_gives_names_the_version),
        SYSTEM_TEST(a_job_that_a_statement_shows_as_paid_is_not_retried_though_it_was_not_applied),
        SYSTEM_TEST(resolve_takes_the_filters_of_list),
        SYSTEM_TEST(a_verdict_with_filters_passes_over_what_the_gateway_has_contradicted),
        SYSTEM_TEST(a_repeated_verdict_with_filters_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
