/* No route lets a card number or security code into the ledger, a refusal or a log. */
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/webhook.h"
#include "tests/support/gateway_types.h"
#include "tests/support/tokens.h"

#define CARD "4242424242424242"
#define DATA "{\"card\": {\"number\": " CARD "}}"

static void assert_refused(const char *command, const char *file)
{
    write_file("jobs", file);
    process *refused = assert_exit(bursar("%s", command), 2);
    assert_lacks(formatted("%s%s", refused->out, refused->err), "4242");
}

static void try_every_command(void)
{
    static const char *const files[] = {
        "id,amount,currency,data.card number\nb,1.00,EUR,4242 4242 4242 4242\n",
        "id,amount,currency,data.cvc\nb,1.00,EUR,4242\n",
        "id,amount,currency,data\nb,1.00,EUR,\"{\"\"a\"\": [" CARD "]}\"\n",
        "id,amount,currency,data.note\nb," CARD ",EUR,shifted\n",
        "id,amount,currency\nb,1.00," CARD "\n",
        "id,amount,currency,batch\nb,1.00,EUR,card " CARD "\n",
        "id,amount,currency\nvisa-" CARD ",1.00,EUR\n",
        "b,1.00,EUR," CARD "\n",
        "{\"id\": \"b\", \"amount\": \"1.00\", \"currency\": \"EUR\", \"data\": " DATA "}\n",
        "{\"id\": \"b\", \"data\": {\"cvc\" 4242}}\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        assert_refused("submit jobs", files[i]);
    assert_refused("adopt jobs", "id,amount,currency,state,data.pan\nb,1.00,EUR,failed," CARD "\n");
    assert_refused("adopt jobs --reason " CARD, "id,amount,currency,state\nb,1.00,EUR,failed\n");
    assert_refused("retry declined --data '" DATA "'", "");
    assert_refused("refund paid --id r --data '" DATA "'", "");
    assert_exit(bursar("pause --reason 'card " CARD " is stolen'"), 0);
    assert_at(status_now(), "gateways.0.pause_reason", "card [secret] is stolen");
}

static void every_route_refuses_card_data(void)
{
    CONFIGURE(.url = sandbox_start("").url);
    submit("paid", "");
    submit("declined", "'data': {'sandbox': 'decline'}");
    assert_exit(bursar("run"), 3);
    try_every_command();
    process *service = serve();
    try_every_command();
    static const char *const requests[][2] = {
        { "/v1/jobs", "{'id': 'b', 'amount': '1.00', 'currency': 'EUR', 'data': " DATA "}" },
        { "/v1/jobs", "[{'id': 'b', 'kind': 'call', 'data': {'cvv': 4242}}]" },
        { "/v1/jobs/declined/retry", "{'data': " DATA "}" },
        { "/v1/jobs/paid/refund", "{'id': 'r', 'data': " DATA "}" },
    };
    for (size_t i = 0; i < COUNT_OF(requests); i++) {
        const char *detail =
            text_at(assert_status(api_post(requests[i][0], requests[i][1]), 400), "detail");
        assert_contains(detail, "must not be stored");
        assert_lacks(detail, "4242");
    }
    assert_lacks(stop(service, SIGTERM)->err, CARD);
    assert_int_equal(json_array_size(bursar("list --json")->lines), 2);
    assert_not_stored(CARD);
}

static void a_file_of_long_order_numbers_is_taken_whole(void)
{
    enum { ROWS = 100000 };
    CONFIGURE(.url = sandbox_start("").url);
    buffer rows = { 0 };
    buffer_add_text(&rows, "id,amount,currency,data.Order number,description\n");
    unsigned seed = 1;
    for (int row = 0; row < ROWS; row++) {
        char number[20] = { (char)('1' + rand_r(&seed) % 9) };
        for (int digit = 1; digit < 16 + row % 4; digit++)
            number[digit] = (char)('0' + rand_r(&seed) % 10);
        buffer_printf(&rows, "%s,1.00,EUR,%s,Order %s\n", number, number, number);
    }
    write_file("orders.csv", keep_text(&rows));
    assert_exit(bursar("submit orders.csv"), 0);
    assert_int_equal(jobs_in("pending"), ROWS);
}

#define CARELESS                                                                       \
    "'code': 'bad " CARD "', 'errorCode': '" CARD "', 'error': {'code': '" CARD "'}, " \
    "'card': {'number': '" CARD "', 'cvc': '7373'}, 'client_secret': 'hush', 'mark': 'kept'"

static void assert_masked(const char *seen)
{
    assert_contains(seen, "kept");
    assert_lacks(seen, CARD);
    assert_lacks(seen, "\\\"7373");
    assert_lacks(seen, "hush");
    assert_not_stored(CARD);
    assert_not_stored("hush");
}

static void card_data_in_an_answer_is_masked(const gateway_row *row)
{
    int port = free_port();
    int listener = listen_on(port);
    make_rsa_keys();
    CONFIGURE(.type = row->type, .url = formatted("http://127.0.0.1:%d", port),
              .capabilities = row->settings, .gateway = "backoff_min = 1h\n backoff_max = 1h");
    submit("a", row->members);
    process *service = serve();
    int connection = accept_call(listener);
    read_message(connection);
    write_answer(connection, "400 Bad Request", "{" CARELESS "}");
    close(connection);
    close(listener);
    WAIT_UNTIL(contains(dumped(shown("a")), "mark"));
    assert_masked(formatted("%s%s", dumped(shown("a")), stop(service, SIGTERM)->err));
}

static void card_data_in_a_stray_callback_is_masked(void)
{
    int port = free_port();
    CONFIGURE(.url = sandbox_start("").url, .gateway = "callback_secret = '" TEST_SECRET "'",
              .more = formatted("callbacks {\n listen = '127.0.0.1:%d'\n}", port));
    serve();
    webhook_secret secret;
    assert_true(webhook_secret_parse(SPAN_LITERAL(TEST_SECRET), &secret, &(error){ 0 }));
    const char *body = requoted("{'key': 'k', 'status': 'failed', " CARELESS "}");
    const char *time = formatted("%lld", (long long)clock_wall().unix_ms / 1000);
    webhook_message message = { .id = span_of("m"),
                                .timestamp = span_of(time),
                                .body = span_of(body) };
    const char *signature =
        formatted("Webhook-Signature: %s", webhook_sign(&secret, &message).text);
    assert_status(HTTP(.url = formatted("http://127.0.0.1:%d/callbacks/main", port), .body = body,
                       .headers = WORDS("Webhook-Id: m", formatted("Webhook-Timestamp: %s", time),
                                        signature)),
                  200);
    assert_masked(assert_exit(bursar("callbacks main --json"), 0)->out);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(every_route_refuses_card_data),
        SYSTEM_TEST(a_file_of_long_order_numbers_is_taken_whole),
        SYSTEM_TEST(card_data_in_a_stray_callback_is_masked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) +
           RUN_FOR_EACH_TYPE(card_data_in_an_answer_is_masked);
}
