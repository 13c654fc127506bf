/* The API's stated limits: each is refused as stated, and no client holds up another. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "master/api/connections.h"
#include "ops/operations.h"
#include "tests/support/harness.h"

#define TOKEN "full-0123456789abcdef0123456789abcdef"
#define HEADERS " HTTP/1.1\r\nHost: bursar\r\nAuthorization: Bearer " TOKEN "\r\n"

/* Few descriptors make for limits that a test can reach. */
enum { DESCRIPTORS = 512, MOST_CONNECTIONS = DESCRIPTORS / 8, MOST_WAITS = MOST_CONNECTIONS / 2 };

static int port;

static sandbox start(void)
{
    sandbox mock = sandbox_start("");
    port = free_port();
    CONFIGURE(.url = mock.url,
              .more = formatted("api {\n listen = '127.0.0.1:%d'\n token = '" TOKEN "'\n}", port));
    const char *script = formatted("ulimit -n %d && exec \"$0\" serve", DESCRIPTORS);
    await_ready(process_start((launch){ .words = WORDS("sh", "-c", script, bursar_path()) }));
    return mock;
}

static http_reply ask(const char *path, const char *body)
{
    return HTTP(.url = formatted("http://127.0.0.1:%d%s", port, path), .token = TOKEN,
                .body = body);
}

static void say(int link, const char *text)
{
    assert_int_equal(send(link, text, strlen(text), MSG_NOSIGNAL), strlen(text));
}

static int open_with(const char *text)
{
    int link = connect_to(port);
    say(link, text);
    return link;
}

/* The status of the next reply, which must be short; 0 if the connection has ended. */
static long next_status(int link)
{
    char reply[4096] = "";
    for (size_t length = 0; length == 0 || reply[length - 1] != '}';) {
        ssize_t more = recv(link, reply + length, sizeof reply - 1 - length, 0);
        if (more <= 0)
            return 0;
        length += (size_t)more;
    }
    return strtol(reply + strlen("HTTP/1.1 "), NULL, 10);
}

static bool has_news(int link)
{
    return poll(&(struct pollfd){ .fd = link, .events = POLLIN }, 1, 0) == 1;
}

static size_t count_with_news(const int *links, size_t count)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += has_news(links[i]);
    return found;
}

static void close_all(const int *links, size_t count)
{
    for (size_t i = 0; i < count; i++)
        close(links[i]);
}

/* One job, and then spaces. */
static const char *padded(const char *id, int length)
{
    return formatted("%-*s", length, formatted("{\"id\": \"%s\", \"kind\": \"call\"}", id));
}

static void a_body_is_taken_up_to_the_limit_and_no_further(void)
{
    start();
    assert_status(ask("/v1/jobs", padded("a", OP_MOST_BODY_BYTES)), 201);
    assert_status(ask("/v1/jobs", padded("b", OP_MOST_BODY_BYTES + 1)), 413);
    const char *const *chunked = WORDS("Transfer-Encoding: chunked");
    const char *url = formatted("http://127.0.0.1:%d/v1/jobs", port);
    assert_status(HTTP(.url = url, .token = TOKEN, .headers = chunked, .body = padded("c", 99999)),
                  201);
    assert_status(HTTP(.url = url, .token = TOKEN, .headers = chunked,
                       .body = padded("d", OP_MOST_BODY_BYTES + 1)),
                  413);
    assert_string_equal(column_of(value_at(ask("/v1/jobs", NULL).json, "jobs"), "id"), "a c");
}

static void a_length_is_refused_before_its_body_comes(void)
{
    static const struct {
        const char *headers;
        long status;
    } rows[] = {
        { "Content-Length: 4194305\r\n", 413 },
        { "Content-Length: 18446744073709551000\r\n", 413 },
        { "Content-Length: 5\r\nTransfer-Encoding: chunked\r\n", 400 },
    };
    start();
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        int link = open_with(formatted("POST /v1/jobs" HEADERS "%s\r\n", rows[i].headers));
        assert_int_equal(next_status(link), rows[i].status);
        close(link);
    }
}

static void a_client_that_writes_all_before_it_reads_still_gets_its_refusal(void)
{
    enum { LENGTH = 4 * OP_MOST_BODY_BYTES };
    start();
    const char *body = padded("a", LENGTH);
    int link = open_with(formatted("POST /v1/jobs" HEADERS "Content-Length: %d\r\n\r\n", LENGTH));
    say(link, body);
    assert_int_equal(next_status(link), 413);
    close(link);
}

static const char *array_of(int count)
{
    buffer array = { 0 };
    for (int i = 0; i < count; i++)
        buffer_printf(&array, "%s{\"id\": \"a-%d\", \"kind\": \"call\"}", i == 0 ? "[" : ",", i);
    buffer_add_text(&array, "]");
    return keep_text(&array);
}

static const char *nested(int depth)
{
    buffer data = { 0 };
    for (int i = 0; i < depth; i++)
        buffer_add_text(&data, "{\"a\":");
    buffer_add_text(&data, "1");
    for (int i = 0; i < depth; i++)
        buffer_add_text(&data, "}");
    return formatted("{\"id\": \"deep\", \"kind\": \"call\", \"data\": %s}", keep_text(&data));
}

static void lengths_and_depths_are_taken_up_to_their_limits(void)
{
    start();
    assert_status(ask("/v1/gateways/main/pause", ""), 200);
    assert_status(ask("/v1/jobs", array_of(OP_MOST_BATCH_JOBS + 1)), 413);
    assert_at(assert_status(ask("/v1/jobs", array_of(OP_MOST_BATCH_JOBS)), 201), "created",
              "10000");
    const char *order = formatted("{\"action\": \"cancel\", \"jobs\": %s}", array_of(1001));
    assert_status(ask("/v1/actions", order), 413);
    assert_int_equal(json_array_size(value_at(ask("/v1/jobs?limit=9999", NULL).json, "jobs")),
                     OP_MOST_PAGE_ROWS);

    assert_status(ask("/v1/jobs", nested(100000)), 400);
    assert_status(ask("/v1/jobs", nested(JOB_DATA_MOST_DEPTH + 1)), 400);
    assert_status(ask("/v1/jobs", nested(JOB_DATA_MOST_DEPTH)), 201);
    assert_status(ask("/v1/jobs/a-1/cancel?wait=121s", ""), 400);
    assert_status(ask("/v1/jobs/a-1/cancel", formatted("{\"reason\": \"%01001d\"}", 0)), 400);
    assert_status(ask("/v1/jobs/a-1/cancel?wait=120s", formatted("{\"reason\": \"%01000d\"}", 0)),
                  200);
}

static void silent_connections_keep_nobody_out(void)
{
    sandbox mock = start();
    int member = open_with("GET /v1/totals" HEADERS "\r\n");
    assert_int_equal(next_status(member), 200);
    int silent[3 * MOST_CONNECTIONS];
    for (size_t i = 0; i < COUNT_OF(silent); i++)
        silent[i] = open_with(i % 2 == 0 ? "" : "POST /v1/jo");

    assert_at(ask("/v1/jobs?wait=60s", padded("a", 0)).json, "state", "succeeded");
    assert_status(api_get("/v1/status"), 200);
    say(member, "GET /v1/totals" HEADERS "\r\n");
    assert_int_equal(next_status(member), 200);
    assert_true(count_with_news(silent, COUNT_OF(silent)) >= COUNT_OF(silent) - MOST_CONNECTIONS);
    close_all(silent, COUNT_OF(silent));
    close(member);
    audit(mock, 1);
}

static void a_connection_too_many_is_told_so(void)
{
    start();
    int members[MOST_CONNECTIONS];
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        members[i] = open_with("GET /v1/totals" HEADERS "\r\n");
        assert_int_equal(next_status(members[i]), 200);
    }
    http_reply refusal = ask("/v1/jobs", padded("a", 0));
    assert_status(refusal, 429);
    assert_at(refusal.headers, "retry-after", "1");
    assert_status(api_get("/v1/jobs/a"), 404);
    close(members[0]);
    WAIT_UNTIL(ask("/v1/jobs", padded("a", 0)).status == 201);
    close_all(members + 1, COUNT_OF(members) - 1);
}

static void clients_that_hang_up_give_their_waits_back(void)
{
    start();
    submit("later", "'run_at': '2099-01-01T00:00:00Z'");
    int patient = open_with("GET /v1/events?wait=120s" HEADERS "\r\n");
    static const char *const requests[] = {
        "GET /v1/events?wait=120s" HEADERS "\r\n",
        "GET /v1/jobs/later?wait=120s" HEADERS "\r\n",
    };
    for (size_t round = 0; round < 2 * COUNT_OF(requests); round++) {
        int waits[MOST_WAITS];
        for (size_t i = 0; i < COUNT_OF(waits); i++)
            waits[i] = open_with(requests[round % COUNT_OF(requests)]);
        WAIT_UNTIL(count_with_news(waits, COUNT_OF(waits)) > 0);
        /* Bytes that lie unread must not hide the hang-up. */
        for (size_t i = 0; i < COUNT_OF(waits) && round >= COUNT_OF(requests); i++)
            (void)send(waits[i], "GET", 3, MSG_NOSIGNAL);
        close_all(waits, COUNT_OF(waits));
        WAIT_UNTIL(ask("/v1/jobs/later?wait=1ms", NULL).status == 200);
    }
    assert_false(has_news(patient));
    submit("a", "");
    assert_int_equal(next_status(patient), 200);
    close(patient);
}

static void waits_are_bounded_and_leave_room_for_work(void)
{
    start();
    int waits[MOST_WAITS + 1];
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        waits[i] = open_with("GET /v1/events?wait=120s" HEADERS "\r\n");
    WAIT_UNTIL(count_with_news(waits, COUNT_OF(waits)) == 1);
    assert_status(ask("/v1/jobs?wait=1s", padded("a", 0)), 429);
    assert_status(ask("/v1/jobs", padded("a", 0)), 201);
    size_t answered = 0;
    for (size_t i = 0; i < COUNT_OF(waits); i++)
        answered += next_status(waits[i]) == 200;
    assert_int_equal(answered, MOST_WAITS);
    assert_status(ask("/v1/jobs/a?wait=1s", NULL), 200);
    close_all(waits, COUNT_OF(waits));
}

static void large_bodies_are_bounded_together_and_small_ones_pass(void)
{
    start();
    int uploads[CLIENTS_MOST_HELD_BYTES / OP_MOST_BODY_BYTES + 1];
    for (size_t i = 0; i < COUNT_OF(uploads); i++)
        uploads[i] = open_with(
            formatted("POST /v1/jobs" HEADERS "Content-Length: %d\r\n\r\n", OP_MOST_BODY_BYTES));
    WAIT_UNTIL(count_with_news(uploads, COUNT_OF(uploads)) == 1);
    assert_status(ask("/v1/jobs", padded("large", 99999)), 429);
    assert_status(ask("/v1/jobs", padded("small", 0)), 201);
    assert_status(api_post("/v1/jobs", padded("local", 99999)), 201);
    close_all(uploads, COUNT_OF(uploads));
    WAIT_UNTIL(ask("/v1/jobs", padded("large", 99999)).status == 201);
}

static bool send_slowly(int link)
{
    let_time_pass(MILLISECONDS(100));
    return has_news(link) || send(link, "x", 1, MSG_NOSIGNAL) != 1;
}

static void a_client_that_dribbles_runs_out_of_time(void)
{
    start();
    int silent = open_with("");
    int dribbling = open_with("POST /v1/jobs" HEADERS "X-Padding: ");
    WAIT_UNTIL(send_slowly(dribbling));
    assert_int_equal(next_status(silent), 408);
    assert_int_equal(next_status(silent), 0);
    close(silent);
    close(dribbling);
}

static void requests_sent_back_to_back_are_each_answered(void)
{
    sandbox mock = start();
    buffer requests = { 0 };
    for (int i = 0; i < 20; i++)
        buffer_printf(&requests, "POST /v1/jobs" HEADERS "Content-Length: 50\r\n\r\n%s",
                      padded(formatted("a-%d", i), 50));
    int link = open_with(keep_text(&requests));
    WAIT_UNTIL(jobs_in("succeeded") == 20);
    close(link);
    audit(mock, 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_body_is_taken_up_to_the_limit_and_no_further),
        SYSTEM_TEST(a_length_is_refused_before_its_body_comes),
        SYSTEM_TEST(a_client_that_writes_all_before_it_reads_still_gets_its_refusal),
        SYSTEM_TEST(lengths_and_depths_are_taken_up_to_their_limits),
        SYSTEM_TEST(silent_connections_keep_nobody_out),
        SYSTEM_TEST(a_connection_too_many_is_told_so),
        SYSTEM_TEST(clients_that_hang_up_give_their_waits_back),
        SYSTEM_TEST(waits_are_bounded_and_leave_room_for_work),
        SYSTEM_TEST(large_bodies_are_bounded_together_and_small_ones_pass),
        SYSTEM_TEST(a_client_that_dribbles_runs_out_of_time),
        SYSTEM_TEST(requests_sent_back_to_back_are_each_answered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
