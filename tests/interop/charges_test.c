/* The example of the type http against a gateway that others wrote, with answers dropped. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/harness.h"

enum { CHARGES = 20, REFUNDS = 5 };

static char example[PATH_MAX];

static json_t *listed(int port, const char *what)
{
    const char *url = formatted("http://127.0.0.1:%d/v1/%s?limit=100", port, what);
    return value_at(assert_status(HTTP(.url = url, .token = "sk_test_1"), 200), "data");
}

static process *start_gateway(int port)
{
    int proxy_port = free_port();
    const char *url = formatted("http://127.0.0.1:%d", proxy_port);
    process *gateway = process_start(
        (launch){ .words = WORDS("node", node_file("charges.mjs"), formatted("%d", port),
                                 formatted("%d", proxy_port)) });
    WAIT_UNTIL(HTTP(.url = url).status != 0 || has_ended(gateway));
    setenv("GATEWAY_URL", url, true);
    setenv("GATEWAY_API_KEY", "sk_test_1", true);
    const char *text = read_file(example);
    int before_the_end = (int)(strrchr(text, '}') - text);
    write_file("bursar.conf",
               formatted("%.*s backoff_min = 20ms backoff_max = 200ms }", before_the_end, text));
    assert_exit(bursar("check"), 0);
    assert_exit(bursar("init"), 0);
    return gateway;
}

/* Each row is a different job's, and agrees with it. */
static void assert_as_in_the_ledger(json_t *rows, size_t count)
{
    assert_int_equal(json_array_size(rows), count);
    for (size_t i = 0; i < count; i++) {
        json_t *row = json_array_get(rows, i);
        json_t *paid = shown(text_at(row, "metadata.job"));
        assert_at(paid, "gateway_id", text_at(row, "id"));
        assert_at(paid, "amount_minor", text_at(row, "amount"));
        assert_at(paid, "key", text_at(row, "metadata.key"));
    }
}

static void charges_and_refunds_are_made_once_though_their_answers_are_dropped(void)
{
    static const char odd[] = "Zoë &amount=1 [x]+%";
    int port = free_port();
    process *gateway = start_gateway(port);
    submit_many("job", CHARGES, "'data': {'source': 'tok_visa'}");
    submit(odd, formatted("'data': {'source': 'tok_visa', 'description': '%s'}", odd));
    submit("declined", "'data': {'source': 'tok_chargeDeclinedInsufficientFunds'}");
    for (int i = 1; i <= REFUNDS; i++)
        assert_exit(bursar("refund job-%d --id back-%d --amount 2.50", i, i), 0);
    serve();
    await_state("job-1", "succeeded");
    assert_exit(bursar("compensate job-1"), 0);
    await_outcomes();

    json_t *charges = rows_where(listed(port, "charges"), "status", "succeeded");
    assert_as_in_the_ledger(charges, CHARGES + 1);
    assert_as_in_the_ledger(listed(port, "refunds"), REFUNDS + 1);
    assert_int_equal(jobs_in("succeeded"), CHARGES + REFUNDS + 1);
    assert_at(shown("job-1"), "state", "compensated");
    assert_at(rows_where(charges, "metadata.job", "job-1"), "0.refunded", "true");
    assert_at(rows_where(charges, "metadata.job", odd), "0.description", odd);
    assert_at(shown("declined"), "state", "failed");
    assert_at(shown("declined"), "code", "insufficient_funds");
    assert_int_equal(json_array_size(stop(gateway, SIGTERM)->lines),
                     2 * (CHARGES + 2 + REFUNDS + 1));
}

int main(void)
{
    if (realpath("gateway/http/example.conf", example) == NULL)
        return 1;
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(charges_and_refunds_are_made_once_though_their_answers_are_dropped),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
