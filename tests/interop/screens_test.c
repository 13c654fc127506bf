/* Uploads, batches, the report, the audit and events, in headless Chromium. */
#include "tests/support/harness.h"

#define USER(name, role) "user " name " {\n token = " name "-secret\n role = " role "\n}\n"

static int port;

static sandbox start(const char *more)
{
    sandbox mock = sandbox_start("");
    port = free_port();
    CONFIGURE(.url = mock.url,
              .more = formatted(
                  "api {\n listen = '127.0.0.1:%d'\n}\n%s\n%s" USER("ann", "approver")
                      USER("bob", "approver") USER("rae", "reader"),
                  port, more, notify_section("shop", formatted("%s/sandbox/hook", mock.url), "")));
    serve();
    return mock;
}

static const char *visit(const char *name)
{
    const char *url = formatted("http://127.0.0.1:%d/", port);
    launch node = { .words = WORDS("node", node_file("screens.mjs"), name, url) };
    return assert_exit(process_start(node), 0)->out;
}

static void pay_may(void)
{
    write_file("may.csv",
               "id,amount,currency,customer\nMAY-1,1200.00,EUR,ada\nMAY-2,7.25,EUR,bo\n");
    assert_exit(bursar("submit may.csv --batch may"), 0);
    await_outcomes();
}

static void write_june(void)
{
    write_file("june.csv", "Invoice No;Total;Client;Notes\nJUN-1;1.250,50;ada;<b>first</b>\n"
                           "JUN-2;7,25;bo;\nJUN-3;30,00;cy;\n");
}

static void a_file_is_mapped_previewed_compared_approved_by_another_and_its_results_taken(void)
{
    sandbox mock = start("approve_above = { '1250.00 EUR' }");
    pay_may();
    write_june();
    const char *results = visit("upload");
    assert_string_equal(results, bursar("batch results june --csv")->out);
    assert_at(shown("JUN-1"), "amount", "1250.50");
    assert_at(shown("JUN-1"), "data", "{\"customer\":\"ada\"}");
    audit(mock, 5);
}

static void a_slip_is_shown_a_stale_approval_is_refused_and_a_batch_is_paused_and_withdrawn(void)
{
    sandbox mock = start("");
    pay_may();
    write_file("again.csv", "id,amount,currency,customer\nX-1,1200.00,EUR,ada\nX-2,7.25,EUR,bo\n");
    submit("early", "'batch': 'again', 'run_at': '2100-01-01T00:00:00Z'");
    assert_exit(bursar("batch hold again --reason 'the first part'"), 0);
    visit("slip");
    assert_at(await_state("X-1", "cancelled"), "code", "withdrawn");
    await_state("MAY-1", "compensated");
    await_state("MAY-2", "compensated");
    assert_int_equal(sandbox_count(mock, "sends"), 4);
}

static void write_statement(void)
{
    write_file("statement.csv", "Reference,gateway_id,type,amount,currency,time\n"
                                "stranger,tx_0,charge,5.00,EUR,2020-01-01T10:00:00Z\n");
}

static void a_statement_is_uploaded_mapped_and_reconciled(void)
{
    start("");
    write_statement();
    visit("statement");
    assert_at(bursar("reconciliations --json")->json, "source", "statement.csv");
}

static void fill_books(void)
{
    pay_may();
    assert_exit(bursar("refund MAY-1 --id back --amount 200.00"), 0);
    submit("declined", "'batch': 'may', 'data': {'sandbox': 'decline'}");
    await_outcomes();
}

static void the_report_and_the_audit_are_read_and_events_are_sent_again(void)
{
    sandbox mock = start("");
    fill_books();
    size_t events = json_array_size(all_events());
    WAIT_UNTIL(json_array_size(sandbox_rows(mock, "hooks")) == events);
    const char *now = text_at(status_now(), "now");
    assert_string_equal(visit("books"),
                        bursar("report --from %.7s --to %.10s --by batch --csv", now, now)->out);
    WAIT_UNTIL(json_array_size(sandbox_rows(mock, "hooks")) == events + 2);
}

static void each_page_is_in_chinese_too(void)
{
    start("");
    fill_books();
    write_june();
    write_statement();
    visit("chinese");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_file_is_mapped_previewed_compared_approved_by_another_and_its_results_taken),
        SYSTEM_TEST(
            a_slip_is_shown_a_stale_approval_is_refused_and_a_batch_is_paused_and_withdrawn),
        SYSTEM_TEST(a_statement_is_uploaded_mapped_and_reconciled),
        SYSTEM_TEST(the_report_and_the_audit_are_read_and_events_are_sent_again),
        SYSTEM_TEST(each_page_is_in_chinese_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
