/* The web console in headless Chromium. `make interop` runs this. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/support/harness.h"

#define TOKEN "a-token-for-everything-0123456789"
#define READ_TOKEN "a-token-only-for-reading-0123456789"

static int port;

static void configure_console(const char *gateway_url, const char *lines)
{
    port = free_port();
    CONFIGURE(.url = gateway_url, .capabilities = CAPABILITIES_NONE, .gateway = lines,
              .more = formatted("api {\n listen = '127.0.0.1:%d'\n token = '" TOKEN "'\n"
                                " read_token = '" READ_TOKEN "'\n}\n"
                                "user sam {\n token = 'sam-" TOKEN "'\n role = submitter\n}\n"
                                "user olga {\n token = 'olga-" TOKEN "'\n role = operator\n}",
                                port));
}

static process *start_visit(const char *visit, const char *id)
{
    return process_start(
        (launch){ .words = WORDS("node", node_file("console.mjs"), visit,
                                 formatted("http://127.0.0.1:%d/", port), TOKEN, READ_TOKEN, id) });
}

static void answer_with_markup(int listener)
{
    int connection = accept(listener, NULL, NULL);
    read_message(connection);
    write_answer(connection, "502 Bad Gateway", "<script>alert(2)</script><marquee><img src=x>");
    close(connection);
}

static void a_person_finds_and_resolves_a_job_and_markup_stays_text(void)
{
    static const char id[] = "<img src=x onerror=alert(1)>/é?#%2F+&";
    int gateway_port = free_port();
    int listener = listen_on(gateway_port);
    configure_console(formatted("http://127.0.0.1:%d", gateway_port), NULL);
    submit(id, "'data': {'customer': 9007199254740993}");
    serve();
    answer_with_markup(listener);
    await_state(id, "review");
    submit("other", "");
    answer_with_markup(listener);
    await_state("other", "review");
    close(listener);
    submit("unsent", "");

    assert_exit(start_visit("act", id), 0);
    json_t *resolved = shown(id);
    assert_at(resolved, "state", "succeeded");
    assert_at(resolved, "gateway_id", "tx <i>7</i>");
    assert_string_equal(column_of(value_at(resolved, "history"), "type"),
                        "submitted exchange resolve");
    assert_at(resolved, "history.2.reason", "seen in the <i>dashboard</i>");
    assert_at(resolved, "history.2.actor", "api@127.0.0.1 (for night shift)");
    assert_int_equal(count_where(value_at(shown("other"), "history"), "type", "compensate"), 1);
    assert_at(status_now(), "gateways.0.pause_reason", "maintenance");
}

static void a_verdict_from_a_dialog_that_was_opened_before_the_job_changed_is_refused(void)
{
    sandbox mock = sandbox_start("--idempotency-window none");
    configure_console(mock.url, NULL);
    submit("a", "'data': {'sandbox': 'lose_request,lose_answer'}");
    serve();
    await_state("a", "review");
    process *visitor = start_visit("linger", "a");
    WAIT_UNTIL(contains(output_of(visitor), "open") || has_ended(visitor));
    WAIT_UNTIL(bursar("resolve a --as not-executed --reason 'a colleague looked'")->status == 0);
    WAIT_UNTIL(sandbox_count(mock, "executions") == 1);
    const char *version = text_at(await_state("a", "review"), "version");
    assert_exit(bursar("pause"), 0);

    assert_exit(visitor, 0);
    assert_at(shown("a"), "state", "review");
    assert_at(shown("a"), "version", version);
    audit(mock, 1);
}

static void an_open_console_tells_of_a_lost_service_and_of_a_recovery(void)
{
    configure_console(sandbox_start("").url, NULL);
    submit("later", "'run_at': '2100-01-01T00:00:00Z'");
    process *service = serve();
    assert_exit(bursar("backup ledger.bak"), 0);
    process *visitor = start_visit("watch", "later");
    WAIT_UNTIL(contains(output_of(visitor), "calm"));
    stop(service, SIGTERM);
    WAIT_UNTIL(contains(output_of(visitor), "lost"));
    assert_int_equal(rename("ledger", "lost"), 0);
    assert_exit(bursar("restore ledger.bak --reason test"), 0);
    serve();
    assert_exit(visitor, 0);
}

static void fill_ledger(int64_t count)
{
    enum { AT_ONCE = 50000 };
    for (int64_t made = 0; made < count; made += AT_ONCE) {
        const char *batch = formatted("batch%d", (int)(made / AT_ONCE));
        write_payments("payments.csv", batch,
                       (int)(count - made < AT_ONCE ? count - made : AT_ONCE));
        assert_exit(bursar("submit --yes payments.csv --allow-slips --batch %s", batch), 0);
        await_outcomes();
    }
}

/* It prints how long each page took. CONSOLE_JOBS sets the size of the ledger. */
static void every_page_is_drawn_and_fits_a_phone(void)
{
    int64_t count = 3000;
    const char *wanted = getenv("CONSOLE_JOBS");
    assert_true(wanted == NULL || span_to_integer(span_of(wanted), 3000, 100000000, &count));
    configure_console(sandbox_start("--decline 3 --error-after 1 --seed 1").url,
                      "concurrency = 128");
    serve();
    submit("order-1", "'data': {'sandbox': 'throttle,ok'}");
    await_state("order-1", "succeeded");
    assert_status(api_post("/v1/jobs/order-1/refund", "{'id': 'refund-1', 'amount': '2.50'}"), 201);
    /* So that the sums are as wide as those of a large ledger. */
    assert_status(api_post("/v1/jobs", "{'id': 'large', 'amount': '250000000.00', 'currency': "
                                       "'EUR', 'data': {'sandbox': 'ok'}}"),
                  201);
    await_state("large", "succeeded");
    fill_ledger(count);
    write_file("statement.csv", "key,gateway_id,type,amount,currency,time\n"
                                "stranger,tx_0,charge,5.00,EUR,2020-01-01T10:00:00Z\n");
    bursar("reconcile statement.csv");
    assert_exit(start_visit("tour-zh", "order-1"), 0);
    print_message("%s jobs\n%s", text_at(status_now(), "ledger.jobs"),
                  assert_exit(start_visit("tour", "order-1"), 0)->out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_person_finds_and_resolves_a_job_and_markup_stays_text),
        SYSTEM_TEST(a_verdict_from_a_dialog_that_was_opened_before_the_job_changed_is_refused),
        SYSTEM_TEST(an_open_console_tells_of_a_lost_service_and_of_a_recovery),
        SYSTEM_TEST(every_page_is_drawn_and_fits_a_phone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
