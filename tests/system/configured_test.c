/* Jobs at a gateway whose operations are configured, across changes to them. */
#include "tests/support/harness.h"

#define BODY(data)                                                                                \
    "operation charge { json = "                                                                  \
    "'{\"key\":{key},\"reference\":{id},\"amount_minor\":{amount_minor},\"currency\":{currency}," \
    "\"data\":" data "}' }\n"
#define NEEDS_CARD BODY("{\"card\":{data.card},\"sandbox\":\"{data.sandbox?}\"}")

static void a_job_that_lacks_a_field_is_refused_but_a_stored_one_can_be_repeated(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_KEYS);
    write_file("old.csv", "id,amount,currency\nold,1.00,EUR\n");
    assert_exit(bursar("submit old.csv"), 0);
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_KEYS, .gateway = NEEDS_CARD);
    assert_exit(bursar("submit old.csv"), 0);
    write_file("new.csv", "id,amount,currency,card\na,1.00,EUR,c1\nb,1.00,EUR,\n");
    const char *complaint = assert_exit(bursar("submit new.csv"), 2)->err;
    assert_contains(complaint, "new.csv, line 3");
    assert_contains(complaint, "data.card is missing");
    assert_int_equal(jobs_in("pending"), 1);

    assert_exit(bursar("run"), 3);
    assert_at(shown("old"), "code", "unfit_for_gateway");
    assert_at(shown("old"), "history.-1.reason", "data.card is missing");
    assert_int_equal(sandbox_count(mock, "requests"), 0);
    assert_contains(assert_exit(bursar("retry old --data '{\"other\": 1}'"), 2)->err,
                    "data.card is missing");
    assert_exit(bursar("retry old --data '{\"card\": 1}'"), 0);
    assert_exit(bursar("run"), 0);
    audit(mock, 1);
}

static void a_job_in_doubt_waits_for_its_own_request_fingerprint_to_come_back(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_KEYS);
    submit("a", "'data': {'card': 'c1', 'sandbox': 'hold,ok'}");
    process *service = serve();
    WAIT_UNTIL(sandbox_count(mock, "executions") == 1);
    stop(service, SIGKILL);

    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_KEYS, .gateway = BODY("[]"));
    assert_exit(bursar("run"), 3);
    assert_at(shown("a"), "state", "review");
    assert_exit(bursar("retry a"), 1);
    assert_int_equal(sandbox_count(mock, "sends"), 1);

    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_KEYS);
    assert_exit(bursar("retry a"), 0);
    assert_exit(bursar("run"), 0);
    assert_int_equal(sandbox_count(mock, "replays"), 1);
    audit(mock, 1);
}

static void a_waiting_order_is_closed_by_a_cancel_or_by_its_expiry(void)
{
    sandbox mock = sandbox_start("--decide-after 1h");
    CONFIGURE(.url = mock.url,
              .gateway = "operation close {} operation charge { code_url = '/id' }",
              .more =
                  gateway_section("brief", mock.url, "operation close {} order_lifetime = 200ms"));
    submit("a",
           "'gateway': 'main', 'data': {'sandbox': 'accept', 'sandbox_step': 'lose_answer,ok'}");
    submit("b", "'gateway': 'brief', 'data': {'sandbox': 'accept', 'sandbox_step': '503,ok'}");
    submit("c", "'gateway': 'main', 'batch': 'x', 'data': {'sandbox': 'accept'}");
    serve();
    await_state("c", "submitted");
    assert_contains(assert_exit(bursar("cancel --batch x --yes"), 3)->out,
                    "0 jobs; 1 being closed");
    await_state("c", "cancelled");
    json_t *waiting = await_state("a", "submitted");
    assert_at(waiting, "code_url", text_at(waiting, "gateway_id"));
    assert_contains(bursar("show a")->out, "Pay at");
    assert_status(api_post("/v1/jobs/a/cancel", ""), 202);
    assert_at(await_state("a", "cancelled"), "code_url", "null");
    assert_at(await_state("b", "failed"), "code", "order_expired");
    assert_string_equal(column_of(sandbox_rows(mock, "books"), "status"), "failed failed failed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_job_that_lacks_a_field_is_refused_but_a_stored_one_can_be_repeated),
        SYSTEM_TEST(a_job_in_doubt_waits_for_its_own_request_fingerprint_to_come_back),
        SYSTEM_TEST(a_waiting_order_is_closed_by_a_cancel_or_by_its_expiry),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
