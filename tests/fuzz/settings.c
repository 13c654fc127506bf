/* The configuration file. */
#include "conf/settings.h"

#include <stdlib.h>
#include <string.h>

#include "conf/starter.h"
#include "gateway/adapter.h"
#include "gateway/registry.h"
#include "tests/fuzz/stand_ins.h"
#include "tests/fuzz/target.h"

#define GATEWAY "gateway 'main' { url = 'https://pay.example.com' }\n"

static void give_seeds(seed_taker *take)
{
    buffer initial = { 0 };
    starter_write(&initial, "0123456789abcdef0123456789abcdef");
    take(span_of(keep_text(&initial)), true);
    give_texts(
        take, true,
        WORDS("data_dir = '../ledger' workers = 3 // three\n/* and */ lease_grace = 1s\n" GATEWAY,
              "gateway a {\ntype = http\nurl = 'http://[::1]:80/v1/'\napi_key_file = key\n"
              "idempotency_window = 24h\nquery = true\nquery_window = 90d\nsettle_time = 5m\n"
              "query_first = true\nvoid = true\nkey_prefix = eu1\n}\n",
              "gateway b {\nurl = 'http://10.0.0.1'\nallow_plain_http = true\ntimeout = 2s\n"
              "concurrency = 8\nrate = 0.5\nmax_sends = 3\nbackoff_min = 1s\nbackoff_max = 1m\n"
              "review_after = 1h\nexpire_after = 2h\nmax_amount = '50.00'\n}\n",
              "gateway c {\nurl = 'http://[::1]' query = true auth = basic api_key = k\n"
              "hmac_secret = s hmac_message = '{timestamp}{newline}{path}' order_lifetime = 1h\n"
              "operation all { headers = { 'A: {signature}', 'B: {data.b?}' } code = '/a/0' }\n"
              "operation charge { path = '/{id}?a={key}' form = { 'a[b]={payable_until}' }\n"
              "answers = { '2xx,402 /a=b|c and !/d -> unpaid', '200 -> succeeded' } }\n"
              "operation refund { json = { '[{charge.data.a},', '{amount}]' } }\n"
              "operation close {} operation call { path = none }\n}\n",
              GATEWAY "api { listen = 'localhost:7411' token = '0123456789abcdef\\x41' }\n"
                      "callbacks { listen = '0.0.0.0:7412' behind_proxy = true }\n",
              GATEWAY "notify shop { url = 'https://shop.example.com/?a=1' secret = '" TEST_SECRET
                      "' }\n"));
    give_texts(take, false,
               WORDS("", GATEWAY GATEWAY, GATEWAY "workers = 0", GATEWAY "/* open",
                     "gateway a { url = 'http://pay.example.com' }", "gateway a { url = '${NONE}'",
                     GATEWAY "api { listen = '127.0.0.1:7411' tls_cert = c.pem tls_key = k.pem }"));
}

static void check_endpoint(const endpoint_settings *endpoint)
{
    error problem;
    endpoint_name name;
    INVARIANT(endpoint_name_parse(span_of(endpoint->name.text), &name, &problem),
              "an endpoint has a name");
    INVARIANT(text_is_printable(span_of(endpoint->url)) && strchr(endpoint->url, ' ') == NULL &&
                  (strncmp(endpoint->url, "https://", 8) == 0 ||
                   strncmp(endpoint->url, "http://", 7) == 0),
              "a URL is of HTTP, and fits in a request line");
    INVARIANT(endpoint->timeout.ms > 0 && endpoint->concurrency > 0 &&
                  endpoint->concurrency <= SETTINGS_MOST_CONCURRENCY && endpoint->rate >= 0,
              "an endpoint's limits let work through");
    INVARIANT(endpoint->backoff.least.ms > 0 &&
                  endpoint->backoff.least.ms <= endpoint->backoff.most.ms,
              "a backoff rises");
}

static void check_request_text(const outgoing_request *request)
{
    const buffer *headers = &request->headers;
    INVARIANT(request->path.bytes[0] == '/' && strpbrk(request->path.bytes, " #\r\n") == NULL,
              "no value alters a request line");
    for (size_t at = 0; at < headers->length; at += strlen(headers->bytes + at) + 1) {
        INVARIANT(strpbrk(headers->bytes + at, "\r\n") == NULL &&
                      strchr(headers->bytes + at, ':') != NULL,
                  "no value adds a header");
    }
}

static void check_requests(const gateway_settings *gateway)
{
    job_request asked = { { "a b/\"#" },
                          .amount = { 1000, { "CNY" } },
                          .charge = { "c" },
                          .data = SPAN_LITERAL("{\"a\":\"\\\"\\r\\n #\",\"b\":1}") };
    outgoing_request request = { 0 };
    call_summary about;
    error unfit;
    for (asked.kind = 0; asked.kind < JOB_KINDS; asked.kind++) {
        bool undoes = asked.kind == KIND_REFUND || asked.kind == KIND_VOID;
        for (call_kind call = CALL_SEND; call <= CALL_QUERY; call++) {
            if (!adapter_rehearse(gateway, &asked, undoes ? &asked : NULL, call, &request, &about,
                                  &unfit))
                continue;
            adapter_sign(&about, (wall_time){ 1 }, &request);
            check_request_text(&request);
        }
    }
    if (adapter_build_probe(gateway, &request, &about, &unfit))
        check_request_text(&request);
    request_free(&request);
}

static void check_settings(const settings *config)
{
    INVARIANT(config->workers > 0 && config->workers <= SETTINGS_MOST_WORKERS &&
                  config->gateway_count > 0 && config->data_dir[0] == '/',
              "there are workers, a gateway and a place for the ledger");
    INVARIANT(config->api.listener.host[0] == '\0' || config->api.token[0] != '\0' ||
                  config->api.user_count > 0,
              "the API is never open without a token or a user");
    for (uint32_t i = 0; i < config->gateway_count; i++) {
        const gateway_settings *gateway = &config->gateways[i];
        check_endpoint(&gateway->endpoint);
        check_requests(gateway);
        INVARIANT(settings_gateway(config, &gateway->endpoint.name) == gateway,
                  "no two gateways have one name");
        INVARIANT(text_is_printable(span_of(gateway->api_key)), "a key fits in a header");
        INVARIANT(gateway->policy.max_sends > 0 && gateway->policy.pinned.id.value != 0,
                  "a gateway has its pinned settings");
    }
    for (uint32_t i = 0; i < config->receiver_count; i++) {
        check_endpoint(&config->receivers[i].endpoint);
        INVARIANT(config->receivers[i].secret.length > 0, "no event goes unsigned");
    }
}

static bool try(span text)
{
    error problem;
    stand_ins.only_file = as_file(text);
    settings *config = settings_load(stand_ins.only_file, profile_of, &problem);
    stand_ins.only_file = NULL;
    if (config == NULL) {
        check_error(&problem);
        return false;
    }
    check_settings(config);
    free(config);
    return true;
}

const fuzz_target fuzz_settings = { .name = "settings", .give_seeds = give_seeds, .try = try };
