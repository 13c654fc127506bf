#include "tests/bench/workload.h"

#include <stdio.h>
#include <xxhash.h>

#define TOKEN "a-token-that-is-only-for-benchmarks"

payment nth_payment(int nth)
{
    payment made = { .amount_minor = 10000 + nth % 90000 };
    XXH128_hash_t bits = XXH3_128bits(&nth, sizeof nth);
    snprintf(made.id, sizeof made.id, "%08x-%04x-4%03x-%04x-%012llx", (uint32_t)bits.high64,
             (unsigned)(bits.high64 >> 32) & 0xffffU, (unsigned)(bits.high64 >> 52),
             0x8000U | (unsigned)(bits.low64 >> 50), bits.low64 & 0xffffffffffffULL);
    snprintf(made.customer, sizeof made.customer, "cus_%024d", nth % 100003);
    snprintf(made.reference, sizeof made.reference, "order-%010d", nth);
    return made;
}

void write_payment_file(const char *path, int count)
{
    buffer rows = { 0 };
    buffer_add_text(&rows, "id,amount_minor,currency,customer,reference\n");
    for (int nth = 0; nth < count; nth++) {
        payment row = nth_payment(nth);
        buffer_printf(&rows, "%s,%d,USD,%s,%s\n", row.id, row.amount_minor, row.customer,
                      row.reference);
    }
    write_bytes(path, buffer_span(&rows));
    buffer_free(&rows);
}

void add_submit_request(buffer *out, int nth)
{
    payment job = nth_payment(nth);
    char body[256];
    int length = snprintf(body, sizeof body,
                          "{\"id\":\"%s\",\"amount_minor\":%d,\"currency\":\"USD\","
                          "\"data\":{\"customer\":\"%s\",\"reference\":\"%s\"}}",
                          job.id, job.amount_minor, job.customer, job.reference);
    buffer_add_text(out, "POST /v1/jobs HTTP/1.1\r\nHost: 127.0.0.1\r\n"
                         "Authorization: Bearer " TOKEN "\r\n"
                         "Content-Type: application/json\r\nContent-Length: ");
    buffer_add_integer(out, length);
    buffer_add_text(out, "\r\n\r\n");
    buffer_add_text(out, body);
}

const char *start_nginx(void)
{
    int port = free_port();
    /* One process, so that it cannot outlive a benchmark that is killed. */
    write_file("nginx.conf",
               formatted("daemon off; master_process off; pid nginx.pid;\n"
                         "events { worker_connections 4096; }\n"
                         "http {\n"
                         "  access_log off; keepalive_requests 1000000000;\n"
                         "  default_type application/json;\n"
                         "  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .;\n"
                         "  uwsgi_temp_path .; scgi_temp_path .;\n"
                         "  server {\n"
                         "    listen 127.0.0.1:%d backlog=4096;\n"
                         "    return 200 '{\"id\":\"tx_$request_id\",\"status\":\"succeeded\"}';\n"
                         "  }\n"
                         "}\n",
                         port));
    process_start((launch){ .words = split_words("nginx -p . -e stderr -c nginx.conf") });
    const char *url = formatted("http://127.0.0.1:%d", port);
    WAIT_UNTIL(HTTP(.url = url).status == 200);
    return url;
}

void configure_defaults(const char *gateway_url, const char *more)
{
    write_file("bursar.conf", formatted("data_dir = 'ledger'\n%s\ngateway 'main' {\n"
                                        "url = '%s'\nidempotency_window = '24h'\nquery = true\n"
                                        "concurrency = %d\n}\n",
                                        more, gateway_url, BENCH_CONNECTIONS));
    assert_exit(bursar("init"), 0);
}

process *serve_with_api(const char *gateway_url, int port)
{
    configure_defaults(gateway_url,
                       formatted("api {\nlisten = '127.0.0.1:%d'\ntoken = '%s'\n}", port, TOKEN));
    return serve();
}
