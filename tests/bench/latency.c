/* How quickly an idle service acts, and what it costs while it waits. The benchmark itself plays
 * the gateway, so that one clock sees both ends. */
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "conf/settings.h"
#include "gateway/registry.h"
#include "store/db/record.h"
#include "store/jobs/admit.h"
#include "tests/bench/workload.h"

enum { SAMPLES = 200, REST_MS = 10, MOST_SOCKETS = 256, PATIENCE_MS = 60000 };

/* A service, a client's connection to it, and the gateway's listener and connections. */
typedef struct {
    process *service;
    int client;
    struct pollfd sockets[MOST_SOCKETS];
    nfds_t socket_count;
    int paid_before; /* the measurement */
} idle_service;

static void watch(idle_service *idle, int socket)
{
    assert_in_range(idle->socket_count, 0, MOST_SOCKETS - 1);
    idle->sockets[idle->socket_count++] = (struct pollfd){ .fd = socket, .events = POLLIN };
}

static void idle_service_close(idle_service *idle)
{
    close(idle->client);
    for (nfds_t i = 0; i < idle->socket_count; i++)
        close(idle->sockets[i].fd);
}

/* Returns the connection on which a request has begun to arrive. */
static int await_call(idle_service *idle)
{
    for (;;) {
        assert_in_range(poll(idle->sockets, idle->socket_count, PATIENCE_MS), 1, MOST_SOCKETS);
        for (struct pollfd *each = idle->sockets + idle->socket_count; --each > idle->sockets;) {
            if (each->revents == 0)
                continue;
            if (recv(each->fd, &(char){ 0 }, 1, MSG_PEEK) > 0)
                return each->fd;
            close(each->fd);
            *each = idle->sockets[--idle->socket_count];
        }
        if (idle->sockets[0].revents != 0)
            watch(idle, accept(idle->sockets[0].fd, NULL, NULL));
    }
}

static void answer_with_success(int connection, int nth)
{
    write_answer(connection, "200 OK", formatted("{'id': 'tx_%d', 'status': 'succeeded'}", nth));
}

static const char *submit_request(int nth)
{
    buffer request = { 0 };
    add_submit_request(&request, nth, 1);
    return keep_text(&request);
}

/* Returns the connection on which its charge waits for an answer. */
static int submit_until_arrival(idle_service *idle, int nth, double *took_ms)
{
    const char *text = submit_request(nth);
    int64_t began_us = clock_boot_us();
    write_text(idle->client, text);
    int connection = await_call(idle);
    const char *charge = read_message(connection);
    *took_ms = seconds_since(began_us) * 1000;
    assert_contains(charge, nth_payment(nth).id);
    assert_contains(read_message(idle->client), "HTTP/1.1 201");
    return connection;
}

/* A service asks about its first few jobs before it sends them. */
static void get_past_spot_checks(idle_service *idle)
{
    for (bool was_asked = true; was_asked; idle->paid_before++) {
        int nth = SAMPLES + idle->paid_before;
        write_text(idle->client, submit_request(nth));
        assert_contains(read_message(idle->client), "HTTP/1.1 201");
        int connection = await_call(idle);
        was_asked = contains(read_message(connection), "GET /charges/");
        if (was_asked) {
            write_answer(connection, "404 Not Found", "{'status': 'not_found'}");
            connection = await_call(idle);
            assert_contains(read_message(connection), "POST /charges");
        }
        answer_with_success(connection, nth);
        await_state(nth_payment(nth).id, "succeeded");
    }
}

static void idle_service_open(idle_service *idle)
{
    int gateway_port = free_port();
    int api_port = free_port();
    *idle = (idle_service){ 0 };
    watch(idle, listen_on(gateway_port));
    idle->service = serve_with_api(formatted("http://127.0.0.1:%d", gateway_port), api_port);
    idle->client = connect_to(api_port);
    get_past_spot_checks(idle);
}

static double time_commit_ms(ledger *book, int nth)
{
    error problem;
    payment charge = nth_payment(nth);
    request_texts texts = { .of = { [FIELD_ID] = span_of(charge.id),
                                    [FIELD_AMOUNT] = span_of("10.00"),
                                    [FIELD_CURRENCY] = span_of("USD") } };
    job_request request;
    request_field culprit = FIELD_ID;
    assert_true(request_from_texts(&texts, &request, &culprit, &problem));
    buffer packed = { 0 };
    request_pack(&request, &packed);

    transaction *open = ledger_begin(book, LEDGER_WRITE, &problem);
    if (open == NULL ||
        !ledger_admit(open, &(admission){ .packed = buffer_span(&packed) }, &problem))
        give_up("%s", problem.text);
    buffer_free(&packed);
    int64_t began_us = clock_boot_us();
    assert_true(ledger_end(open, &problem));
    return seconds_since(began_us) * 1000;
}

/* In a ledger of its own, beside the service's. */
static ledger *open_spare_ledger(void)
{
    error problem;
    bool created = false;
    policies rules;
    settings *config = keep(settings_load("bursar.conf", profile_of, &problem), free);
    if (config == NULL || !ledger_create("spare", &created, &problem))
        give_up("%s", problem.text);
    settings_policies(config, &rules);
    ledger *book = ledger_open("spare", &rules, &problem);
    if (book == NULL)
        give_up("%s", problem.text);
    return book;
}

void bench_latency(int jobs)
{
    (void)jobs;
    idle_service idle;
    idle_service_open(&idle);
    ledger *spare = open_spare_ledger();
    double commits_ms[SAMPLES];
    double arrivals_ms[SAMPLES];
    for (int nth = 0; nth < SAMPLES; nth++) {
        let_time_pass(MILLISECONDS(REST_MS));
        commits_ms[nth] = time_commit_ms(spare, nth);
        let_time_pass(MILLISECONDS(REST_MS));
        answer_with_success(submit_until_arrival(&idle, nth, &arrivals_ms[nth]), nth);
    }
    WAIT_UNTIL(jobs_in("succeeded") == idle.paid_before + SAMPLES);
    ledger_close(spare);
    idle_service_close(&idle);

    double commit_ms = quantile(commits_ms, SAMPLES, 0.5);
    record("one commit, median", "ms", commit_ms);
    record("3 commits + 1 ms", "ms", 3 * commit_ms + 1);
    record("submit to gateway, median", "ms", quantile(arrivals_ms, SAMPLES, 0.5));
    record("submit to gateway, 99th", "ms", quantile(arrivals_ms, SAMPLES, 0.99));
}

void bench_recovery(int jobs)
{
    (void)jobs;
    idle_service idle;
    idle_service_open(&idle);
    submit_until_arrival(&idle, 0, &(double){ 0 });
    WAIT_UNTIL(count_where(value_at(status_now(), "workers"), "in_flight", "1") == 1);
    json_t *holders = rows_where(value_at(status_now(), "workers"), "in_flight", "1");
    pid_t holder = (pid_t)integer_at(holders, "0.pid");
    let_time_pass(SECONDS(1));

    int64_t began_us = clock_boot_us();
    send_signal(holder, SIGKILL);
    int connection = await_call(&idle);
    const char *query = read_message(connection);
    record("kill -9 to first query", "ms", seconds_since(began_us) * 1000);

    assert_contains(query, formatted("GET /charges/%s ", nth_payment(0).id));
    answer_with_success(connection, 0);
    await_state(nth_payment(0).id, "succeeded");
    idle_service_close(&idle);
}

static double cpu_seconds_of_service(json_t *status)
{
    double sum = cpu_seconds((pid_t)integer_at(status, "supervisor.pid"));
    json_t *workers = value_at(status, "workers");
    for (size_t i = 0; i < json_array_size(workers); i++)
        sum += cpu_seconds((pid_t)integer_at(json_array_get(workers, i), "pid"));
    return sum;
}

void bench_idle(int jobs)
{
    (void)jobs;
    idle_service idle;
    idle_service_open(&idle);
    answer_with_success(submit_until_arrival(&idle, 0, &(double){ 0 }), 0);
    await_state(nth_payment(0).id, "succeeded");
    json_t *status = status_now();
    let_time_pass(SECONDS(1));

    int64_t began_us = clock_boot_us();
    double before = cpu_seconds_of_service(status);
    let_time_pass(SECONDS(5));
    record("CPU", "us/s",
           (cpu_seconds_of_service(status) - before) * 1e6 / seconds_since(began_us));
    idle_service_close(&idle);
}
