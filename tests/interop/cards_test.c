/* The stripe and adyen types, and their sandboxes, against code that others wrote. */
#include <stdlib.h>
#include <string.h>

#include "tests/support/gateway_types.h"

static process *start_script(const char *mode, const char *first, const char *second)
{
    return process_start(
        (launch){ .words = WORDS("node", node_file("cards.mjs"), mode, first, second) });
}

static json_t *at_emulator(const char *url, const char *path, const char *form)
{
    return assert_status(HTTP(.url = formatted("%s%s", url, path), .token = "sk_test_1",
                              .body = form,
                              .headers = WORDS("Content-Type: application/x-www-form-urlencoded")),
                         200);
}

static void a_charge_is_made_once_on_the_emulator_and_an_unknown_customer_fails(void)
{
    int port = free_port();
    const char *url = formatted("http://127.0.0.1:%d", port);
    process *emulator = start_script("emulate", formatted("%d", port), NULL);
    WAIT_UNTIL(HTTP(.url = url).status != 0 || has_ended(emulator));
    const char *customer = text_at(at_emulator(url, "/v1/customers", "name=Zoe"), "id");
    CONFIGURE(.type = "stripe", .url = url, .capabilities = "api_key = sk_test_1");
    submit("Zoë & co", formatted("'data': {'customer': '%s', 'payment_method': 'pm_1'}", customer));
    submit("b", "'data': {'customer': 'cus_none', 'payment_method': 'pm_1'}");
    assert_exit(bursar("run"), 3);

    json_t *charges = value_at(at_emulator(url, "/v1/charges", NULL), "data");
    json_t *paid = shown("Zoë & co");
    assert_at(paid, "state", "succeeded");
    assert_string_equal(column_of(charges, "amount"), "1000");
    assert_at(charges, "0.payment_intent", text_at(paid, "gateway_id"));
    assert_at(charges, "0.metadata.bursar_key", text_at(paid, "key"));
    assert_at(charges, "0.metadata.bursar_job", "Zoë & co");
    assert_at(shown("b"), "state", "failed");
    assert_at(shown("b"), "code", "resource_missing");
}

/* Leaves the charge "a" waiting for a callback, and returns where that goes. */
static const char *await_callback(const gateway_row *row)
{
    int port = free_port();
    sandbox mock = sandbox_start(
        formatted("--type %s %s --accept 100 --decide-after 1h", row->type, row->flags));
    CONFIGURE(.type = row->type, .url = mock.url, .capabilities = row->settings,
              .more = formatted("callbacks { listen = '127.0.0.1:%d' }", port));
    submit("a", row->members);
    serve();
    await_state("a", "submitted");
    return formatted("http://127.0.0.1:%d/callbacks/main", port);
}

static void assert_taken_only_untouched(const char *url, const char *body, const char *header)
{
    char *tampered = keep(must_have(strdup(body)), free);
    ((char *)must_have(strstr(tampered, ":1000")))[1] = '9';
    assert_status(HTTP(.url = url, .body = tampered, .headers = WORDS(header)), 401);
    assert_at(shown("a"), "state", "submitted");
    assert_status(HTTP(.url = url, .body = body, .headers = WORDS(header)), 200);
    assert_at(shown("a"), "state", "succeeded");
}

static void an_event_that_stripes_library_signs_is_taken(void)
{
    const gateway_row *row = row_of("stripe");
    const char *url = await_callback(row);
    const char *body = requoted(formatted(
        "{'type':'payment_intent.succeeded','data':{'object':{'id':'%s','object':'payment_intent',"
        "'amount':1000,'currency':'eur','description':'支付','metadata':{'bursar_key':'a'},"
        "'status':'succeeded'}}}",
        text_at(shown("a"), "gateway_id")));
    json_t *made = assert_exit(start_script("sign-stripe", row->secrets[1], body), 0)->json;
    assert_taken_only_untouched(url, body,
                                formatted("Stripe-Signature: %s", text_at(made, "signature")));
}

static void an_item_that_adyens_library_signs_is_taken(void)
{
    const gateway_row *row = row_of("adyen");
    const char *url = await_callback(row);
    const char *item = requoted(formatted(
        "{'pspReference':'%s','merchantAccountCode':'Shop','merchantReference':'a',"
        "'amount':{'value':1000,'currency':'EUR'},'eventCode':'AUTHORISATION','success':'true'}",
        text_at(shown("a"), "gateway_id")));
    assert_taken_only_untouched(
        url, assert_exit(start_script("sign-adyen", row->secrets[1], item), 0)->out, NULL);
}

/* What the vendor's library makes of the sandbox's callbacks for a charge and then its refund. */
static const char *accepted_from_sandbox(const char *type)
{
    gateway_row row = *row_of(type);
    row.calls_back = false;
    int port = free_port();
    process *receiver =
        start_script(formatted("receive-%s", type), row.secrets[1], formatted("%d", port));
    sandbox mock = stand_up(
        &row, formatted("--decide-after 1ms --callback-url http://127.0.0.1:%d/", port), "");
    submit("a", row.members);
    serve();
    WAIT_UNTIL(sandbox_count(mock, "callbacks_delivered") == 1 || has_ended(receiver));
    submit("r", "'kind': 'refund', 'charge': 'a'");
    WAIT_UNTIL(sandbox_count(mock, "callbacks_delivered") == 2 || has_ended(receiver));
    return column_of(stop(receiver, SIGTERM)->lines, "type");
}

static void stripes_library_accepts_the_sandboxs_events(void)
{
    assert_string_equal(accepted_from_sandbox("stripe"), "payment_intent.succeeded refund.updated");
}

static void adyens_library_accepts_the_sandboxs_webhooks(void)
{
    assert_string_equal(accepted_from_sandbox("adyen"), "AUTHORISATION REFUND");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_charge_is_made_once_on_the_emulator_and_an_unknown_customer_fails),
        SYSTEM_TEST(an_event_that_stripes_library_signs_is_taken),
        SYSTEM_TEST(an_item_that_adyens_library_signs_is_taken),
        SYSTEM_TEST(stripes_library_accepts_the_sandboxs_events),
        SYSTEM_TEST(adyens_library_accepts_the_sandboxs_webhooks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
