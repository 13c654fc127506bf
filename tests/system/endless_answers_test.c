/* An answer that never ends, or is nested without end, is cut off and says nothing: whatever it
 * began to say, the payment may have been made. */
#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "gateway/adapter.h"
#include "tests/support/harness.h"

#define DECLINE "{'status': 'failed', 'code': 'insufficient_funds', 'more': "

/* Far more than the limits and the kernel's buffers together. */
enum { MOST_BYTES_TAKEN = 64 << 20 };

static void close_socket(void *descriptor)
{
    close(*(int *)descriptor);
}

/* So that only a limit of size can end an answer. */
#define NO_TIMEOUT "1h"

/* Returns the connection on which the job "a" has been sent. */
static int take_the_send(const char *timeout)
{
    static int sockets[2];
    int port = free_port();
    CONFIGURE(.url = formatted("http://127.0.0.1:%d", port), .capabilities = CAPABILITIES_KEYS,
              .gateway = formatted("timeout = %s\n backoff_min = 1h\n backoff_max = 1h", timeout));
    sockets[0] = listen_on(port);
    submit("a", "");
    serve();
    sockets[1] = accept(sockets[0], NULL, NULL);
    struct timeval patience = { .tv_sec = 60 };
    assert_int_equal(setsockopt(sockets[1], SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience),
                     0);
    keep(&sockets[0], close_socket);
    keep(&sockets[1], close_socket);
    assert_contains(read_message(sockets[1]), "POST /charges");
    return sockets[1];
}

static const char *repeated(const char *piece, size_t times)
{
    buffer text = { 0 };
    for (size_t i = 0; i < times; i++)
        buffer_add_text(&text, piece);
    return keep_text(&text);
}

static void assert_unknown(const char *code)
{
    json_t *record = await_state("a", "unknown");
    assert_at(record, "history.1.verdict", "unknown");
    if (code != NULL)
        assert_at(record, "history.1.code", code);
    assert_true(span_of(text_at(record, "history.1.answer_body")).length <=
                GATEWAY_MOST_KEPT_BYTES);
}

/* Returns how many bytes were taken before the worker hung up. */
static size_t write_endlessly(int connection, const char *beginning, const char *piece)
{
    write_text(connection, requoted(beginning));
    span more = span_of(repeated(piece, 1000));
    size_t taken = 0;
    for (int64_t began_us = clock_boot_us(); write(connection, more.bytes, more.length) > 0;
         taken += more.length)
        assert_true(clock_boot_us() - began_us < MINUTES(1).ms * 1000);
    assert_true(errno == EPIPE || errno == ECONNRESET);
    return taken;
}

static void answer_without_end(const char *beginning, const char *piece)
{
    assert_true(write_endlessly(take_the_send(NO_TIMEOUT), beginning, piece) < MOST_BYTES_TAKEN);
    assert_unknown("answer_too_long");
}

static void an_endless_body_is_cut_off(void)
{
    answer_without_end("HTTP/1.1 402 No\r\n\r\n" DECLINE "0}", "        ");
}

static void an_endless_run_of_chunks_is_cut_off(void)
{
    answer_without_end("HTTP/1.1 400 No\r\nTransfer-Encoding: chunked\r\n\r\n", "4\r\n[[[[\r\n");
}

static void an_endless_run_of_headers_is_cut_off(void)
{
    answer_without_end("HTTP/1.1 400 No\r\n", "X-More: more\r\n");
}

static void an_endless_run_of_interim_answers_is_cut_off(void)
{
    answer_without_end("", "HTTP/1.1 102 Processing\r\n\r\n");
}

static void an_endless_run_of_trailers_is_cut_off(void)
{
    answer_without_end("HTTP/1.1 400 No\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n",
                       "X-More: more\r\n");
}

static void an_endless_header_is_cut_off(void)
{
    /* By libcurl itself, whose versions give it different names. */
    assert_true(write_endlessly(take_the_send(NO_TIMEOUT), "HTTP/1.1 429 No\r\nX: ", "more") <
                MOST_BYTES_TAKEN);
    assert_unknown(NULL);
}

static void an_endless_chunk_heading_ends_at_the_timeout(void)
{
    /* libcurl neither keeps these bytes nor shows them to us. */
    write_endlessly(take_the_send("2s"), "HTTP/1.1 400 No\r\nTransfer-Encoding: chunked\r\n\r\n1;",
                    "more");
    assert_unknown("timeout");
}

static void decline_with_nesting(size_t depth)
{
    write_answer(take_the_send(NO_TIMEOUT), "402 No",
                 formatted(DECLINE "%s%s}", repeated("[", depth - 1), repeated("]", depth - 1)));
}

static void an_answer_nested_to_the_limit_is_read(void)
{
    decline_with_nesting(JSON_MOST_DEPTH);
    await_state("a", "failed");
}

static void an_answer_nested_past_the_limit_says_nothing(void)
{
    decline_with_nesting(JSON_MOST_DEPTH + 1);
    assert_unknown(NULL);
}

static void an_answer_nested_as_deep_as_its_size_allows_says_nothing(void)
{
    decline_with_nesting(GATEWAY_MOST_BODY_BYTES / 2 - 100);
    assert_unknown(NULL);
}

static void decline_with_length(size_t bytes)
{
    const char *text = DECLINE "0}";
    write_answer(take_the_send(NO_TIMEOUT), "402 No",
                 formatted("%s%s", text, repeated(" ", bytes - span_of(text).length)));
}

static void an_answer_as_long_as_the_limit_is_read(void)
{
    decline_with_length(GATEWAY_MOST_BODY_BYTES);
    await_state("a", "failed");
}

static void an_answer_one_byte_longer_says_nothing(void)
{
    decline_with_length(GATEWAY_MOST_BODY_BYTES + 1);
    assert_unknown("answer_too_long");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(an_endless_body_is_cut_off),
        SYSTEM_TEST(an_endless_run_of_chunks_is_cut_off),
        SYSTEM_TEST(an_endless_run_of_headers_is_cut_off),
        SYSTEM_TEST(an_endless_run_of_interim_answers_is_cut_off),
        SYSTEM_TEST(an_endless_run_of_trailers_is_cut_off),
        SYSTEM_TEST(an_endless_header_is_cut_off),
        SYSTEM_TEST(an_endless_chunk_heading_ends_at_the_timeout),
        SYSTEM_TEST(an_answer_nested_to_the_limit_is_read),
        SYSTEM_TEST(an_answer_nested_past_the_limit_says_nothing),
        SYSTEM_TEST(an_answer_nested_as_deep_as_its_size_allows_says_nothing),
        SYSTEM_TEST(an_answer_as_long_as_the_limit_is_read),
        SYSTEM_TEST(an_answer_one_byte_longer_says_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
