/* Every manual action records who took it, whether a service runs or not. */
#include "ops/local_user.h"
#include "tests/support/harness.h"

static void assert_all_by_this_user(json_t *entries)
{
    op_call own = { 0 };
    local_user_acts(&own);
    assert_true(json_array_size(entries) > 0);
    for (size_t i = 0; i < json_array_size(entries); i++)
        assert_at(json_array_get(entries, i), "actor", own.actor);
}

static void take_every_action(bool with_service)
{
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE);
    submit("paid", "");
    submit("undone", "");
    submit("declined", "'data': {'sandbox': 'decline'}");
    submit("stated", "'data': {'sandbox': 'lose_answer'}");
    submit("resolved", "'data': {'sandbox': 'lose_answer'}");
    assert_exit(bursar("run"), 3);
    write_file("old.csv", "id,amount,currency,state,gateway_id\nadopted,1.00,EUR,succeeded,g1\n");
    write_file("statement.csv", "key,type,amount,currency\nstated,charge,10.00,EUR\n");
    if (with_service)
        serve();
    assert_exit(bursar("pause"), 0);
    submit("unwanted", "");
    submit("one-of-many", "'batch': 'bad'");
    static const struct {
        const char *command;
        const char *job;
    } actions[] = {
        { "adopt old.csv", "adopted" },
        { "reconcile statement.csv --apply", "stated" },
        { "resolve resolved --as succeeded", "resolved" },
        { "retry declined", "declined" },
        { "cancel unwanted", "unwanted" },
        { "cancel --batch bad --yes", "one-of-many" },
        { "refund paid --id refund", "refund" },
        { "compensate undone", "undone" },
    };
    for (size_t i = 0; i < COUNT_OF(actions); i++) {
        finish(bursar("%s --reason why", actions[i].command));
        json_t *last = parsed("[]");
        json_array_append(last, value_at(shown(actions[i].job), "history.-1"));
        json_array_append(last, value_at(shown(actions[i].job), "history.0"));
        assert_contains(text_at(last, "0.reason"), "why");
        assert_all_by_this_user(last);
    }
    assert_exit(bursar("resume"), 0);
    json_t *audited = assert_exit(bursar("audit --json"), 0)->lines;
    assert_string_equal(column_of(audited, "action"),
                        "submit submit submit submit submit pause submit submit adopt reconcile "
                        "resolve retry cancel cancel refund compensate resume");
    assert_all_by_this_user(audited);
    assert_all_by_this_user(assert_exit(bursar("reconciliations --json"), 0)->lines);
}

static void with_a_service_every_action_has_its_actor(void)
{
    take_every_action(true);
}

static void with_no_service_every_action_has_its_actor(void)
{
    take_every_action(false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(with_a_service_every_action_has_its_actor),
        SYSTEM_TEST(with_no_service_every_action_has_its_actor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
