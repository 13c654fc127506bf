/* Getting about the console, and its languages, in headless Chromium. `make interop` runs this. */
#include "core/input.h"
#include "core/review.h"
#include "tests/support/harness.h"

/* A token need not be ASCII. */
#define TOKEN "a-token-for-everything-0123456789-é密"

static int port;

static sandbox start(void)
{
    sandbox mock = sandbox_start("--idempotency-window none");
    port = free_port();
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE,
              .more = formatted("api {\n listen = '127.0.0.1:%d'\n token = '" TOKEN "'\n}", port));
    serve();
    return mock;
}

static void visit(const char *name, const char *detail)
{
    assert_exit(process_start((launch){ .words = WORDS("node", node_file("navigation.mjs"), name,
                                                       formatted("http://127.0.0.1:%d/", port),
                                                       TOKEN, detail) }),
                0);
}

static void back_and_previous_return_to_the_place_and_a_bad_filter_keeps_its_form(void)
{
    start();
    submit_many("later", 120, "'run_at': '2100-01-01T00:00:00Z', 'batch': 'june'");
    visit("lists", "");
}

static void what_cannot_be_sent_is_explained(void)
{
    start();
    visit("mistakes", "");
    assert_at(status_now(), "gateways.0.paused_by",
              "api@127.0.0.1 (for Константин Рождественский)");
}

static void submit_every_sort_of_job(void)
{
    submit("order-1", "");
    await_state("order-1", "succeeded");
    for (int i = 1; i <= 12; i++)
        assert_exit(bursar("refund order-1 --id refund-%d --amount 0.25", i), 0);
    submit("disputed", "");
    await_outcomes();
    write_file("statement.csv", formatted("key,gateway_id,type,amount,currency,time\n"
                                          "disputed,du_1,dispute,6.00,EUR,%s\n",
                                          text_at(status_now(), "now")));
    bursar("reconcile statement.csv --apply --reason test");
    assert_at(shown("disputed"), "returned_minor", "600");
    submit("declined", "'retry_declines': ['3d'], 'data': {'sandbox': 'decline'}");
    WAIT_UNTIL(is_at(shown("declined"), "declines", "1"));
    submit("lost", "'data': {'sandbox': 'lose_answer'}");
    await_state("lost", "review");
    assert_status(api_post("/v1/jobs",
                           "{'id': 'a-payout-with-a-long-id-2030-01-31-0001', 'kind': 'payout', "
                           "'amount': '1234567890.12', 'currency': 'EUR', 'batch': 'wages', "
                           "'data': {'payee': 'p'}, 'run_at': '2100-01-01T00:00:00Z'}"),
                  201);
}

static void refunds_declines_disputes_and_payouts_are_told_apart_even_on_a_phone(void)
{
    start();
    submit_every_sort_of_job();
    visit("jobs", "");
}

/* As "state review,kind charge,". */
static const char *codes_of_the_service(void)
{
    buffer codes = { 0 };
    for (job_state each = 0; each < JOB_STATES; each++)
        buffer_printf(&codes, "state %s,", job_state_name(each));
    for (job_kind each = 0; each < JOB_KINDS; each++)
        buffer_printf(&codes, "kind %s,", job_kind_name(each));
    for (verdict each = 0; each < VERDICTS; each++)
        buffer_printf(&codes, "verdict %s,", verdict_name(each));
    for (review_reason each = REVIEW_NONE + 1; each < REVIEW_REASONS; each++) {
        const char *name = review_reasons[each].name;
        buffer_printf(&codes, "review %s,why %s,check %s,", name, name, name);
    }
    return keep_text(&codes);
}

static void a_chinese_browser_gets_chinese_and_every_code_has_its_translation(void)
{
    start();
    submit_every_sort_of_job();
    assert_exit(bursar("pause"), 0);
    visit("chinese", codes_of_the_service());
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(back_and_previous_return_to_the_place_and_a_bad_filter_keeps_its_form),
        SYSTEM_TEST(what_cannot_be_sent_is_explained),
        SYSTEM_TEST(refunds_declines_disputes_and_payouts_are_told_apart_even_on_a_phone),
        SYSTEM_TEST(a_chinese_browser_gets_chinese_and_every_code_has_its_translation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
