/* Each configuration that `init --gateway` writes, against a stand-in for its vendor. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/harness.h"
#include "tests/support/vendors.h"

typedef struct {
    const char *name;
    stand_in_protocol *protocol;
    const char *currency;
    const char *data;
    const char *decline_code;
    const char *after_lost_answer;
    const char *after_lost_request;
} vendor;

static const char *value_for(const char *variable, const char *url)
{
    if (contains(variable, "_URL}"))
        return url;
    if (contains(variable, "_CURRENCY}"))
        return "EUR";
    return contains(variable, "_ID}") || contains(variable, "_PUBLIC_KEY}") ? VENDOR_USER
                                                                            : VENDOR_SECRET;
}

/* The file has no address of its own, so it can reach nothing but the stand-in. */
static void start(const vendor *at)
{
    vendor_record = (vendor_books){ .count = 0 };
    const char *url = stand_in_open(at->protocol);
    assert_contains(assert_exit(bursar("init --gateway %s", at->name), 0)->out, "_URL");
    const char *text = replace_first(read_file("bursar.conf"), "${VARIABLE}", "");
    text = replace_first(text, "${ORDERS_SECRET}", "");
    for (const char *next = NULL; (next = strstr(text, "${")) != NULL;) {
        const char *variable = formatted("%.*s}", (int)strcspn(next, "}"), next);
        text = replace_first(text, variable, value_for(variable, url));
    }
    assert_contains(text, formatted("= \"%s\"", url));
    write_file("bursar.conf", replace_first(text, "  operation \"all\"",
                                            "backoff_min = 10ms\n operation \"all\""));
}

static void add_job(const vendor *at, const char *id, const char *kind, int amount,
                    const char *more)
{
    write_file(
        "job.jsonl",
        requoted(formatted("{'id': '%s', 'kind': '%s', 'amount_minor': %d, 'currency': '%s', %s}\n",
                           id, kind, amount, at->currency, more)));
    assert_exit(bursar("submit job.jsonl"), 0);
}

static void check_credentials(void)
{
    const char *good = read_file("bursar.conf");
    write_file("bursar.conf", replace_first(good, VENDOR_SECRET, "another-secret"));
    assert_exit(stand_in_serve(bursar_start("check")), 3);
    write_file("bursar.conf", good);
    assert_contains(assert_exit(stand_in_serve(bursar_start("check")), 0)->out,
                    "It takes our requests");
}

/* The stand-in keeps every promise that its vendor documents. */
static void check_by_paying(const vendor *at, const char *kind)
{
    process *check = stand_in_serve(
        bursar_start("check --pay --allow-live --wait 5s --kind %s --currency %s --data '{%s}'",
                     kind, at->currency, requoted(at->data)));
    assert_contains(finish(check)->out, "One trial cannot show");
    assert_exit(check, 0);
    assert_int_equal(vendor_paid(200), 1);
    assert_int_equal(vendor_paid(100), strcmp(kind, "charge") == 0 ? 2 : 0);
}

/* Too long for most of the vendors to carry as a key. */
#define LONG_ID "invoice.2030-01.customer-0000000018.subscription-0000000042"

static void pay(const vendor *at, const char *kind)
{
    const char *data = formatted("'data': {%s}", at->data);
    check_credentials();
    check_by_paying(at, kind);
    add_job(at, LONG_ID, kind, 1000, data);
    add_job(at, "declined", kind, AMOUNT_DECLINED, data);
    add_job(at, "no-answer", kind, AMOUNT_ANSWER_LOST, data);
    add_job(at, "no-request", kind, AMOUNT_REQUEST_LOST, data);
    assert_exit(stand_in_serve(bursar_start("run")), 3);

    assert_at(shown(LONG_ID), "state", "succeeded");
    assert_int_equal(vendor_paid(1000), 1);
    assert_at(shown("declined"), "state", "failed");
    if (at->decline_code != NULL)
        assert_at(shown("declined"), "code", at->decline_code);
    assert_at(shown("no-answer"), "state", at->after_lost_answer);
    assert_int_equal(vendor_paid(AMOUNT_ANSWER_LOST), 1);
    assert_at(shown("no-request"), "state", at->after_lost_request);
    assert_int_equal(vendor_paid(AMOUNT_REQUEST_LOST), is_in("no-request", "succeeded"));
    assert_not_stored(VENDOR_SECRET);
}

static void charge_and_refund(vendor at)
{
    start(&at);
    pay(&at, "charge");
    add_job(&at, "part-1", "refund", 300, "'charge': '" LONG_ID "'");
    add_job(&at, "part-2", "refund", 450, "'charge': '" LONG_ID "'");
    finish(stand_in_serve(bursar_start("run")));
    assert_at(shown("part-1"), "state", "succeeded");
    assert_at(shown("part-2"), "state", "succeeded");
    assert_int_equal(vendor_paid(300), 1);
    assert_int_equal(vendor_paid(450), 1);
}

static void mollie(void)
{
    charge_and_refund((vendor){ "mollie", mollie_stand_in, "EUR",
                                "'customer': 'cst_1', 'payment_method': 'mdt_1'",
                                "insufficient_funds", "succeeded", "succeeded" });
}

static void square(void)
{
    charge_and_refund((vendor){ "square", square_stand_in, "EUR",
                                "'customer': 'c1', 'payment_method': 'ccof:1'",
                                "INSUFFICIENT_FUNDS", "review", "review" });
}

static void gocardless(void)
{
    charge_and_refund((vendor){ "gocardless", gocardless_stand_in, "EUR", "'payment_method': 'MD1'",
                                NULL, "review", "review" });
}

static void gocardless_with_its_keys_relied_on(void)
{
    const vendor at = { "gocardless", gocardless_stand_in, "EUR",      "'payment_method': 'MD1'",
                        NULL,         "succeeded",         "succeeded" };
    start(&at);
    write_file("bursar.conf", replace_first(read_file("bursar.conf"), "# idempotency_window",
                                            "idempotency_window"));
    pay(&at, "charge");
}

static void checkout(void)
{
    charge_and_refund((vendor){ "checkout", checkout_stand_in, "EUR",
                                "'payment_method': 'src_1', 'previous_payment': 'pay_1'", "20051",
                                "succeeded", "succeeded" });
}

static void razorpay(void)
{
    charge_and_refund((vendor){ "razorpay", razorpay_stand_in, "INR",
                                "'customer': 'cust_1', 'payment_method': 'token_1', 'email': "
                                "'a@example.com', 'contact': '9123456789'",
                                "insufficient_funds", "succeeded", "review" });
}

static void authorizenet(void)
{
    charge_and_refund((vendor){ "authorizenet", authorizenet_stand_in, "EUR",
                                "'customer': '18', 'payment_method': '42'", "2", "review",
                                "review" });
    assert_contains(dumped(shown("part-1")), "[secret]");
}

static void braintree(void)
{
    charge_and_refund((vendor){ "braintree", braintree_stand_in, "EUR", "'payment_method': 'cGF5'",
                                "2001", "succeeded", "review" });
}

static void wise(void)
{
    const vendor at = { "wise", wise_stand_in, "EUR",   "'payee': '8692237'",
                        NULL,   "succeeded",   "review" };
    start(&at);
    pay(&at, "payout");
}

static void a_short_balance_at_wise_fails_nobody(void)
{
    const vendor at = { .name = "wise", .protocol = wise_stand_in, .currency = "EUR" };
    start(&at);
    add_job(&at, "a", "payout", AMOUNT_BEYOND_BALANCE, "'data': {'payee': 1}");
    assert_exit(stand_in_serve(bursar_start("run")), 3);
    assert_at(shown("a"), "state", "retrying");
    assert_int_equal(vendor_paid(AMOUNT_BEYOND_BALANCE), 0);
}

/* The job has no outcome of its own, and is sent once. */
static json_t *misleading_charge(const char *name, stand_in_protocol *protocol)
{
    const vendor at = { .name = name, .protocol = protocol, .currency = "EUR" };
    start(&at);
    write_file("bursar.conf", replace_first(read_file("bursar.conf"), "review_after = ",
                                            "retry_declines = 1h\n review_after = 1s\n # "));
    add_job(&at, "a", "charge", AMOUNT_MISLEADING,
            "'data': {'customer': 'c', 'payment_method': 'm'}");
    assert_exit(stand_in_serve(bursar_start("run")), 3);
    assert_int_equal(vendor_paid(AMOUNT_MISLEADING), 1);
    return shown("a");
}

static void a_temporary_error_at_square_is_no_decline(void)
{
    assert_at(misleading_charge("square", square_stand_in), "state", "review");
}

static void nor_is_a_duplicate_at_braintree(void)
{
    assert_at(misleading_charge("braintree", braintree_stand_in), "state", "review");
}

static void a_payment_that_mollie_has_charged_back_is_no_success(void)
{
    assert_at(misleading_charge("mollie", mollie_stand_in), "state", "review");
    assert_contains(dumped(shown("a")), "reversed");
}

static void a_refund_that_checkout_forbids_fails(void)
{
    const vendor at = { .name = "checkout", .protocol = checkout_stand_in, .currency = "EUR" };
    start(&at);
    add_job(&at, "a", "charge", 5000, "'data': {'payment_method': 's', 'previous_payment': 'p'}");
    add_job(&at, "back", "refund", AMOUNT_MISLEADING, "'charge': 'a'");
    finish(stand_in_serve(bursar_start("run")));
    assert_at(shown("back"), "state", "failed");
}

static void init_writes_a_built_in_type_and_replaces_nothing(void)
{
    assert_contains(assert_exit(bursar("init --gateway acme"), 2)->err, "gocardless");
    assert_int_equal(access("bursar.conf", F_OK), -1);
    assert_contains(assert_exit(bursar("init --gateway stripe"), 0)->out, "STRIPE_");
    const char *written = read_file("bursar.conf");
    assert_contains(written, "gateway \"stripe\"");
    assert_int_equal(access("ledger/ledger.mdb", F_OK), 0);
    assert_contains(assert_exit(bursar("init --gateway mollie"), 2)->err, "is there already");
    assert_string_equal(read_file("bursar.conf"), written);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(mollie),
        SYSTEM_TEST(square),
        SYSTEM_TEST(gocardless),
        SYSTEM_TEST(gocardless_with_its_keys_relied_on),
        SYSTEM_TEST(checkout),
        SYSTEM_TEST(razorpay),
        SYSTEM_TEST(authorizenet),
        SYSTEM_TEST(braintree),
        SYSTEM_TEST(wise),
        SYSTEM_TEST(a_short_balance_at_wise_fails_nobody),
        SYSTEM_TEST(a_temporary_error_at_square_is_no_decline),
        SYSTEM_TEST(nor_is_a_duplicate_at_braintree),
        SYSTEM_TEST(a_payment_that_mollie_has_charged_back_is_no_success),
        SYSTEM_TEST(a_refund_that_checkout_forbids_fails),
        SYSTEM_TEST(init_writes_a_built_in_type_and_replaces_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
