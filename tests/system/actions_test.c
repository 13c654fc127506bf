/* What a person can do through the API, and what is refused as unsafe. */
#include <unistd.h>

#include "ops/local_user.h"
#include "ops/operations.h"
#include "tests/support/harness.h"

#define LATER "'run_at': '2999-01-01T00:00:00Z'"
#define DECLINED "'data': {'sandbox': 'decline'}"

static sandbox start(const char *promised)
{
    sandbox mock = sandbox_start("--record");
    CONFIGURE(.url = mock.url, .capabilities = promised);
    serve();
    return mock;
}

static void submit_until(const char *id, const char *members, const char *state)
{
    submit(id, members);
    await_state(id, state);
}

static http_reply act(const char *id, const char *action, const char *body)
{
    return api_post(formatted("/v1/jobs/%s/%s", id, action), body);
}

/* The job's first history entry of that type. */
static json_t *entry_of(const char *id, const char *type)
{
    return value_at(rows_where(value_at(shown(id), "history"), "type", type), "0");
}

static const char *booked(sandbox mock, const char *kind)
{
    return column_of(rows_where(sandbox_rows(mock, "books"), "kind", kind), "amount_minor");
}

static const char *own_name(void)
{
    op_call call = { 0 };
    local_user_acts(&call);
    return formatted("%s", call.actor);
}

static void refunds_never_exceed_their_charge_and_repeats_are_harmless(void)
{
    sandbox mock = start(NULL);
    submit_until("a", "", "succeeded");
    const char *part = "{'id': 'part', 'amount': '3.50', 'reason': 'one item returned'}";
    assert_at(assert_status(act("a", "refund?wait=60s", part), 201), "state", "succeeded");
    assert_status(act("a", "refund", part), 200);
    assert_status(act("a", "refund", "{'id': 'part', 'amount': '3.51'}"), 409);
    assert_status(act("a", "refund", "{'id': 'much', 'amount_minor': 651}"), 409);

    json_t *rest = assert_status(act("a", "refund?wait=60s", "{'id': 'rest'}"), 201);
    assert_at(rest, "amount", "6.50");
    assert_at(assert_status(act("a", "refund", "{'id': 'rest'}"), 200), "amount", "6.50");
    assert_status(act("a", "refund", "{'id': 'more'}"), 409);

    assert_string_equal(column_of(value_at(shown("a"), "refunds"), ""), "part rest");
    assert_at(shown("a"), "refunded_minor", "1000");
    assert_at(entry_of("part", "refund"), "reason", "one item returned");
    assert_at(entry_of("part", "refund"), "actor", own_name());
    assert_string_equal(booked(mock, "refund"), "350 650");
    audit(mock, 3);
}

static void a_mistake_in_a_refund_never_means_everything(void)
{
    static const struct {
        const char *charge;
        const char *body;
        int status;
    } rows[] = {
        { "a", "{'id': 'r', 'amount': ''}", 400 },
        { "a", "{'id': 'r', 'amount': null}", 400 },
        { "a", "{'id': 'r', 'amount_minor': null}", 400 },
        { "a", "{'id': 'r', 'amount_minor': 0}", 400 },
        { "a", "{'id': 'r', 'amount': 5}", 400 },
        { "a", "{'id': 'r', 'ammount': '5.00'}", 400 },
        { "a", "", 400 },
        { "a", "{'id': 'a'}", 409 },
        { "approval", "{'id': 'r'}", 409 },
        { "nobody", "{'id': 'r'}", 404 },
    };
    sandbox mock = start(NULL);
    submit_until("a", "", "succeeded");
    submit_until("approval", "'kind': 'call'", "succeeded");
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        assert_status(act(rows[i].charge, "refund", rows[i].body), rows[i].status);
    audit(mock, 2);
}

static void cancel_works_only_while_no_money_can_have_moved(void)
{
    sandbox mock = start(NULL);
    submit("later", LATER);
    submit_until("declined", DECLINED, "failed");
    submit_until("held", "'data': {'sandbox': 'hold'}", "processing");
    const char *why = "{'reason': 'asked\\nby \\u001b[1mphone', 'actor': 'help desk'}";
    assert_at(assert_status(act("later", "cancel", why), 200), "state", "cancelled");
    assert_at(entry_of("later", "cancel"), "reason", "asked by  [1mphone");
    assert_at(entry_of("later", "cancel"), "actor", formatted("%s (for help desk)", own_name()));

    assert_status(act("declined", "cancel", ""), 200);
    assert_status(act("declined", "retry", ""), 409);

    assert_status(act("held", "cancel", ""), 409);
    WAIT_UNTIL(sandbox_count(mock, "in_flight") == 1);
    sandbox_release(mock);
    await_state("held", "succeeded");
    assert_status(act("held", "cancel", ""), 409);
    audit(mock, 3);
}

static void compensate_undoes_whatever_has_happened(void)
{
    sandbox mock = start(NULL);
    submit("later", LATER);
    assert_at(assert_status(act("later", "compensate", ""), 200), "state", "cancelled");

    submit_until("paid", "", "succeeded");
    assert_status(act("paid", "refund?wait=60s", "{'id': 'part', 'amount': '6.00'}"), 201);
    assert_at(act("paid", "compensate?wait=60s", "").json, "state", "compensated");
    assert_at(assert_status(act("paid", "compensate", ""), 200), "state", "compensated");
    assert_string_equal(booked(mock, "refund"), "600 400");

    submit_until("held", "'data': {'sandbox': 'hold'}", "processing");
    assert_status(act("held", "compensate", "{'reason': 'out of stock'}"), 200);
    WAIT_UNTIL(sandbox_count(mock, "in_flight") == 1);
    sandbox_release(mock);
    await_state("held", "compensated");
    assert_at(entry_of("held", "compensate"), "reason", "out of stock");
    audit(mock, 6);
}

static void a_declined_job_is_retried_with_new_data_under_its_own_id(void)
{
    sandbox mock = start(NULL);
    submit_until("a", DECLINED, "failed");
    assert_status(act("a", "retry", "{'data': 'card_2'}"), 400);
    assert_status(act("a", "retry", "{'run_at': ''}"), 400);
    assert_status(act("a", "retry", "{'attempt': '1'}"), 400);
    assert_at(act("a", "retry?wait=60s", "{'attempt': 1}").json, "state", "failed");
    assert_status(act("a", "retry", "{'attempt': 1}"), 409);

    json_t *paid = act("a", "retry?wait=60s", "{'attempt': 2, 'data': {'card': 'card_2'}}").json;
    assert_at(paid, "state", "succeeded");
    assert_at(paid, "attempt", "3");
    assert_at(paid, "data.card", "card_2");
    assert_contains(text_at(sandbox_rows(mock, "requests"), "-1.body"), "card_2");
    assert_status(act("a", "retry", ""), 409);
    submit("a", DECLINED);
    assert_int_equal(sandbox_count(mock, "sends"), 3);
    audit(mock, 1);
}

static void a_retry_can_be_put_off(void)
{
    start(NULL);
    submit_until("a", DECLINED, "failed");
    json_t *queued = assert_status(act("a", "retry", "{" LATER "}"), 200);
    assert_at(queued, "state", "pending");
    assert_contains(text_at(queued, "waiting_for"), "2999-01-01");
}

static void a_person_resolves_a_review_and_must_say_why(void)
{
    sandbox mock = start("settle_time = '10ms'");
    submit_until("paid", "'data': {'sandbox': 'lose_answer'}", "review");
    submit_until("lost", "'data': {'sandbox': 'lose_request,ok'}", "review");
    submit_until("unpaid", "'data': {'sandbox': 'lose_request'}", "review");
    assert_status(act("paid", "retry", ""), 409);
    assert_status(act("paid", "cancel", ""), 409);
    assert_status(act("paid", "resolve", "{'state': 'succeeded'}"), 400);
    assert_status(act("paid", "resolve", "{'state': 'succeeded', 'reason': ' \\n'}"), 400);
    assert_status(act("paid", "resolve", "{'state': 'cancelled', 'reason': 'a guess'}"), 400);
    assert_status(act("paid", "resolve", "{'reason': 'no verdict'}"), 400);

    const char *found = formatted("{'state': 'succeeded', 'reason': 'seen', 'gateway_id': '%s'}",
                                  text_at(sandbox_rows(mock, "books"), "0.id"));
    assert_at(assert_status(act("paid", "resolve", found), 200), "state", "succeeded");
    assert_at(entry_of("paid", "resolve"), "reason", "seen");
    assert_status(act("paid", "resolve", "{'state': 'failed', 'reason': 'after all'}"), 409);

    WAIT_UNTIL(act("lost", "resolve", "{'state': 'not_executed', 'reason': 'x'}").status == 200);
    WAIT_UNTIL(act("unpaid", "resolve", "{'state': 'failed', 'reason': 'x'}").status == 200);
    await_state("lost", "succeeded");
    assert_at(shown("unpaid"), "state", "failed");
    audit(mock, 3);
}

static void each_job_of_a_bulk_action_is_judged_alone(void)
{
    sandbox mock = start(NULL);
    submit_many("a", 2, "'data': {'sandbox': 'decline,ok'}");
    submit("paid", "");
    await_outcomes();
    http_reply malformed =
        api_post("/v1/actions", "{'action': 'cancel', 'jobs': [{'id': 'a-1'}, {}]}");
    assert_at(assert_status(malformed, 400), "index", "1");
    assert_status(api_post("/v1/actions", "{'action': 'refund', 'jobs': []}"), 400);

    json_t *reply = assert_status(
        api_post("/v1/actions", "{'action': 'retry', 'reason': 'payday', 'jobs': [{'id': 'paid'}, "
                                "{'id': 'nobody'}, {'id': 'a-1', 'attempt': 1}, "
                                "{'id': 'a-2', 'attempt': 2}]}"),
        200);
    assert_string_equal(column_of(value_at(reply, "results"), "state"),
                        "succeeded null pending failed");
    assert_at(reply, "results.2.error", "null");
    assert_at(reply, "done", "1");
    assert_at(reply, "refused", "3");
    assert_at(entry_of("a-1", "retry"), "reason", "payday");

    assert_at(api_post("/v1/actions", "{'action': 'cancel', 'jobs': [{'id': 'a-2'}]}").json,
              "results.0.state", "cancelled");
    await_state("a-1", "succeeded");
    audit(mock, 3);
}

static void a_pause_stops_sends_until_it_is_lifted_even_past_a_restart(void)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    process *service = serve();
    assert_status(api_post("/v1/gateways/other/pause", ""), 404);
    json_t *gateway =
        assert_status(api_post("/v1/gateways/main/pause", "{'reason': 'audit'}"), 200);
    assert_at(gateway, "paused_by", own_name());
    assert_at(gateway, "pause_reason", "audit");
    submit("a", "");
    assert_exit(stop(service, SIGTERM), 0);
    serve();
    assert_contains(text_at(api_get("/v1/jobs/a?wait=200ms").json, "waiting_for"),
                    "gateway main is paused");
    assert_int_equal(sandbox_count(mock, "sends"), 0);

    assert_at(api_post("/v1/gateways/main/resume", "").json, "paused", "false");
    await_state("a", "succeeded");
    audit(mock, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(refunds_never_exceed_their_charge_and_repeats_are_harmless),
        SYSTEM_TEST(a_mistake_in_a_refund_never_means_everything),
        SYSTEM_TEST(cancel_works_only_while_no_money_can_have_moved),
        SYSTEM_TEST(compensate_undoes_whatever_has_happened),
        SYSTEM_TEST(a_declined_job_is_retried_with_new_data_under_its_own_id),
        SYSTEM_TEST(a_retry_can_be_put_off),
        SYSTEM_TEST(a_person_resolves_a_review_and_must_say_why),
        SYSTEM_TEST(each_job_of_a_bulk_action_is_judged_alone),
        SYSTEM_TEST(a_pause_stops_sends_until_it_is_lifted_even_past_a_restart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
