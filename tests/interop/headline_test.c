/* The console's headline, charts and differences in headless Chromium. `make interop` runs this. */
#include "tests/support/statements.h"

#define TOKEN "a-token-for-everything-0123456789"
#define STUCK_SOON "stuck_after = '1s'"

static int port;

static sandbox begin_with(const char *flags, setup wanted)
{
    sandbox mock = sandbox_start(flags);
    port = free_port();
    wanted.url = mock.url;
    wanted.more = formatted("%s\n api {\n listen = '127.0.0.1:%d'\n token = '" TOKEN "'\n}\n",
                            wanted.more != NULL ? wanted.more : "", port);
    configure(wanted);
    return mock;
}

static sandbox begin(const char *flags)
{
    return begin_with(flags, (setup){ .gateway = "max_sends = 1000", .more = STUCK_SOON });
}

static process *start_visit(const char *visit)
{
    return process_start(
        (launch){ .words = WORDS("node", node_file("headline.mjs"), visit,
                                 formatted("http://127.0.0.1:%d/", port), TOKEN) });
}

static void await_line(const process *visitor, const char *line)
{
    WAIT_UNTIL(contains(output_of(visitor), line) || has_ended(visitor));
}

static void the_headline_follows_an_outage_a_pause_and_a_frozen_service(void)
{
    sandbox mock = begin("");
    process *service = serve();
    submit("paid", "");
    await_state("paid", "succeeded");
    sandbox_set(mock, "{'outage': '401'}");
    submit("a", "");
    submit("later", "'run_at': '2100-01-01T00:00:00Z'");
    assert_status(api_post("/v1/jobs/paid/refund", "{'id': 'back', 'amount': '2.50'}"), 201);
    process *visitor = start_visit("outage");
    await_line(visitor, "stuck");
    sandbox_set(mock, "{'outage': 'none'}");
    WAIT_UNTIL(jobs_in("succeeded") == 3);
    assert_exit(bursar("pause"), 0);
    await_line(visitor, "clear");
    send_signal(service->pid, SIGSTOP);
    await_line(visitor, "frozen");
    send_signal(service->pid, SIGCONT);
    assert_exit(visitor, 0);
}

static void errors_throttling_and_silence_are_each_stuck_until_they_end(void)
{
    sandbox mock =
        begin_with("--retry-after 0s",
                   (setup){ .gateway = "max_sends = 1000\n timeout = '3s'", .more = STUCK_SOON });
    serve();
    submit("later", "'run_at': '2100-01-01T00:00:00Z'");
    process *visitor = start_visit("outages");
    for (const char *const *fault = WORDS("503", "429", "hang_before"); *fault != NULL; fault++) {
        sandbox_set(mock, formatted("{'outage': '%s'}", *fault));
        int64_t paid = jobs_in("succeeded");
        submit_many(*fault, 4, "");
        await_line(visitor, formatted("stuck by %s", *fault));
        sandbox_set(mock, "{'outage': 'none'}");
        WAIT_UNTIL(jobs_in("succeeded") == paid + 4);
        await_line(visitor, formatted("clear of %s", *fault));
    }
    assert_exit(visitor, 0);
}

static void throttling_a_few_calls_never_flips_the_headline(void)
{
    sandbox mock = begin_with("--throttle 2", (setup){ 0 });
    serve();
    process *visitor = start_visit("throttled");
    await_line(visitor, "watching");
    for (int round = 0; round == 0 || sandbox_count(mock, "fates.throttle") < 3; round++) {
        submit_many(formatted("round%d", round), 50, "");
        await_outcomes();
    }
    assert_exit(bursar("pause"), 0);
    assert_exit(visitor, 0);
}

static void an_outage_keeps_its_cause_over_a_restart(void)
{
    begin_with("--outage 401", (setup){ .capabilities = CAPABILITIES_KEYS, .more = STUCK_SOON });
    submit_many("a", 6, "");
    process *service = serve();
    WAIT_UNTIL(is_at(status_now(), "gateways.0.health", "down"));
    stop(service, SIGTERM);
    /* So that no new call can bring the cause back. */
    assert_exit(bursar("pause"), 0);
    serve();
    assert_exit(start_visit("restarted"), 0);
}

static void a_refund_that_waits_for_its_charges_gateway_id_is_in_the_headline(void)
{
    begin_with("--idempotency-window none", (setup){ .capabilities = CAPABILITIES_NONE });
    serve();
    submit("a", "'data': {'sandbox': 'lose_answer'}");
    await_state("a", "review");
    assert_exit(bursar("resolve a --as succeeded --reason seen"), 0);
    assert_exit(bursar("refund a --id back --amount 4.00"), 0);
    assert_exit(start_visit("refund"), 0);
}

static void a_second_payments_id_finds_its_job(void)
{
    begin("");
    submit("a", "");
    assert_exit(bursar("run"), 0);
    const char *rows = formatted("a,%s,charge,10.00,EUR\na,second,charge,10.00,EUR\n",
                                 text_at(shown("a"), "gateway_id"));
    assert_string_equal(differences_in(rows, ""), "duplicate:a");
    serve();
    assert_exit(start_visit("search"), 0);
}

static void differences_are_paged_filtered_applied_and_closed(void)
{
    begin("");
    submit("a", "");
    assert_exit(bursar("run"), 0);
    submit("gone", "");
    assert_exit(bursar("cancel gone"), 0);
    const char *own = formatted("a,%s,charge,10.00,EUR\n", text_at(shown("a"), "gateway_id"));
    buffer rows = { 0 };
    buffer_printf(&rows, "%sa,second,charge,10.00,EUR\ngone,g,charge,10.00,EUR\n,,fee,-0.25,EUR\n",
                  own);
    for (int i = 0; i < 30; i++)
        buffer_printf(&rows, "k%d,g%d,charge,1.00,EUR\n", i, i);
    differences_in(keep_text(&rows), "--from 2020-01-01 --to 2020-01-01");
    differences_in(own, "--from 2020-01-02 --to 2020-01-02");
    serve();
    assert_exit(start_visit("chinese"), 0);
    assert_exit(start_visit("differences"), 0);
    assert_exit(bursar("differences"), 0);
    assert_at(bursar("differences --json --status closed")->json, "close_reason", "returned");
    assert_true(is_in("gone", "review"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(the_headline_follows_an_outage_a_pause_and_a_frozen_service),
        SYSTEM_TEST(errors_throttling_and_silence_are_each_stuck_until_they_end),
        SYSTEM_TEST(throttling_a_few_calls_never_flips_the_headline),
        SYSTEM_TEST(an_outage_keeps_its_cause_over_a_restart),
        SYSTEM_TEST(a_refund_that_waits_for_its_charges_gateway_id_is_in_the_headline),
        SYSTEM_TEST(a_second_payments_id_finds_its_job),
        SYSTEM_TEST(differences_are_paged_filtered_applied_and_closed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
