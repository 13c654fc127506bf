/* Acting on jobs from the console, in headless Chromium. `make interop` runs this. */
#include <stdio.h>

#include "tests/support/gateway_types.h"

#define TOKEN "a-token-for-everything-0123456789"

static int port;

static void serve_console(void)
{
    port = free_port();
    FILE *file = must_have(fopen("bursar.conf", "a"));
    fprintf(file, "\napi {\n listen = \"127.0.0.1:%d\"\n token = \"" TOKEN "\"\n}\n", port);
    assert_int_equal(fclose(file), 0);
    serve();
}

static void visit(const char *name, const char *word)
{
    assert_exit(process_start((launch){ .words = WORDS("node", node_file("acting.mjs"), name,
                                                       formatted("http://127.0.0.1:%d/", port),
                                                       TOKEN, word) }),
                0);
}

static sandbox serve_without_keys(void)
{
    sandbox mock = sandbox_start("--idempotency-window none");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE);
    serve_console();
    return mock;
}

static const char *submit_and_lose_answer(sandbox mock, const char *id)
{
    submit(id, "'data': {'sandbox': 'lose_answer'}");
    await_state(id, "review");
    json_t *books = sandbox_rows(mock, "books");
    return text_at(json_array_get(books, json_array_size(books) - 1), "id");
}

static void set_review_scene(sandbox mock)
{
    submit("wrong", "'data': {'sandbox': 'wrong_amount'}");
    await_state("wrong", "review");
    submit_and_lose_answer(mock, "undone");
    assert_status(api_post("/v1/jobs/undone/compensate", "{}"), 200);
    submit_and_lose_answer(mock, "many-1");
    submit_and_lose_answer(mock, "many-2");
}

static void a_mismatch_and_a_pending_compensation_are_shown_and_many_get_one_verdict(void)
{
    sandbox mock = serve_without_keys();
    set_review_scene(mock);
    visit("review", "");
    assert_at(shown("wrong"), "state", "succeeded");
    assert_at(shown("many-1"), "state", "succeeded");
    assert_at(shown("many-2"), "state", "review");
    assert_int_equal(sandbox_count(mock, "executions"), 4);
}

static void a_mismatch_is_never_called_compensated(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_KEYS,
              .gateway = "backoff_min = '1h'\n backoff_max = '1h'");
    serve_console();
    submit("a", "'data': {'sandbox': 'lose_request,wrong_amount'}");
    await_state("a", "unknown");
    assert_status(api_post("/v1/jobs/a/compensate", "{}"), 200);
    assert_status(api_post("/v1/jobs/a/retry", "{}"), 200);
    await_state("a", "review");
    visit("mismatch", "");
    assert_at(shown("a"), "code", "compensation_failed");
    assert_int_equal(sandbox_count(mock, "executions"), 1);
}

static void the_findings_and_dialogs_are_in_chinese(void)
{
    set_review_scene(serve_without_keys());
    submit("stolen", "'data': {'sandbox': 'decline:stolen_card', 'payment_method': 'pm_old'}");
    await_state("stolen", "failed");
    visit("chinese", "");
}

static void a_refund_that_waits_for_a_gateway_id_is_shown_and_the_id_can_be_given(void)
{
    sandbox mock = serve_without_keys();
    const char *id = submit_and_lose_answer(mock, "a");
    assert_exit(bursar("resolve a --as succeeded --reason seen"), 0);
    assert_status(api_post("/v1/jobs/a/refund", "{'id': 'back', 'amount': '4.00'}"), 201);
    visit("name", id);
    await_state("back", "succeeded");
    audit(mock, 2);
}

static void a_stolen_card_is_retried_only_with_another_and_its_old_id_finds_the_job(void)
{
    sandbox mock = serve_without_keys();
    submit("a", "'data': {'sandbox': 'decline:stolen_card,ok', 'payment_method': 'pm_old', "
                "'customer': 9007199254740993}");
    visit("card", text_at(await_state("a", "failed"), "gateway_id"));
    assert_at(shown("a"), "data.payment_method", "pm_new");
    assert_true(json_is_integer(value_at(shown("a"), "data.customer")));
    audit(mock, 1);
}

static void two_operators_on_one_job_give_one_verdict_and_one_refund(void)
{
    sandbox mock = serve_without_keys();
    visit("two", submit_and_lose_answer(mock, "a"));
    await_outcomes();
    assert_at(shown("a"), "refunded_minor", "300");
    audit(mock, 2);
}

static void an_open_order_can_be_cancelled(void)
{
    const gateway_row *row = row_of("wechatpay");
    sandbox mock = stand_up(row, "--decide-after 1h", "");
    sandbox_script(mock, "a", "'sandbox': 'accept'");
    serve_console();
    submit("a", row->members);
    await_state("a", "submitted");
    visit("cancel", "");
    await_state("a", "cancelled");
    audit(mock, 1);
}

static void resolve_retry_and_refund(const gateway_row *row)
{
    sandbox mock = stand_up(row, "--decide-after 1ms", "");
    sandbox_script(mock, "inflated", "'sandbox': 'wrong_amount'");
    sandbox_script(mock, "declined", "'sandbox': 'decline,ok'");
    serve_console();
    submit("inflated", row->members);
    submit("declined", row->members);
    await_state("inflated", "review");
    await_state("declined", "failed");
    visit("all", "");
    await_outcomes();
    assert_at(shown("inflated"), "state", "succeeded");
    assert_at(shown("declined"), "refunded_minor", "250");
    json_t *books = sandbox_rows(mock, "books");
    assert_int_equal(count_where(books, "status", "succeeded"), 3);
    assert_int_equal(count_where(books, "amount_minor", "250"), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_mismatch_and_a_pending_compensation_are_shown_and_many_get_one_verdict),
        SYSTEM_TEST(a_mismatch_is_never_called_compensated),
        SYSTEM_TEST(the_findings_and_dialogs_are_in_chinese),
        SYSTEM_TEST(a_refund_that_waits_for_a_gateway_id_is_shown_and_the_id_can_be_given),
        SYSTEM_TEST(a_stolen_card_is_retried_only_with_another_and_its_old_id_finds_the_job),
        SYSTEM_TEST(two_operators_on_one_job_give_one_verdict_and_one_refund),
        SYSTEM_TEST(an_open_order_can_be_cancelled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) + RUN_FOR_EACH_TYPE(resolve_retry_and_refund);
}
