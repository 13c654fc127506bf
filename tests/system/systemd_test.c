/* What a supervisor tells systemd, heard on a socket of the test's own. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "store/ledger.h"
#include "tests/support/harness.h"

static int manager;
static buffer heard;

static void close_manager(void *unused)
{
    (void)unused;
    close(manager);
    buffer_free(&heard);
}

static process *start_managed(void)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = "notify" };
    manager = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    keep(&manager, close_manager);
    assert_return_code(bind(manager, (struct sockaddr *)&address, sizeof address), errno);
    return process_start((launch){
        .words = split_words("bursar serve"),
        .environment = WORDS("NOTIFY_SOCKET=/proc/self/cwd/notify", "WATCHDOG_USEC=400000") });
}

static bool hears(const char *text)
{
    char message[1024];
    for (ssize_t got = 0; (got = recv(manager, message, sizeof message, 0)) > 0;)
        buffer_printf(&heard, "%.*s\n", (int)got, message);
    return contains(buffer_text(&heard), text);
}

static void forget_what_was_heard(void)
{
    (void)hears("");
    buffer_cut(&heard, 0);
}

static void ready_reloading_and_stopping_are_each_said_when_true(void)
{
    CONFIGURE(.url = sandbox_start("").url, .more = "drain_timeout = '1h'");
    process *service = start_managed();
    WAIT_UNTIL(hears("READY=1"));
    assert_status(api_get("/healthz"), 200);
    assert_exit(bursar("pause"), 0);
    submit("a", "");
    WAIT_UNTIL(hears("STATUS=1 unfinished, 0 unknown, 0 in review; gateway main is paused\n"));

    /* Even after a reload that fails, or systemd would wait for ever. */
    write_file("bursar.conf", "nonsense");
    forget_what_was_heard();
    send_signal(service->pid, SIGHUP);
    WAIT_UNTIL(hears("READY=1"));
    assert_contains(buffer_text(&heard), "RELOADING=1\nMONOTONIC_USEC=");
    assert_lacks(strstr(buffer_text(&heard), "READY=1"), "RELOADING");

    send_signal(service->pid, SIGTERM);
    WAIT_UNTIL(hears("STOPPING=1\nEXTEND_TIMEOUT_USEC=3660000000\n"));
    assert_exit(service, 0);
}

static void a_service_that_cannot_start_is_never_ready(void)
{
    CONFIGURE(.url = sandbox_start("").url);
    serve();
    assert_exit(start_managed(), 1);
    assert_false(hears("READY"));
}

static bool is_silent_for_a_second(void)
{
    forget_what_was_heard();
    let_time_pass(SECONDS(1));
    return !hears("WATCHDOG");
}

static void the_watchdog_is_fed_while_idle_and_not_while_a_round_is_stuck(void)
{
    CONFIGURE(.url = sandbox_start("").url);
    await_ready(start_managed());
    for (int i = 0; i < 3; i++) {
        forget_what_was_heard();
        WAIT_UNTIL(hears("WATCHDOG=1"));
    }

    error problem;
    ledger *book = ledger_open("ledger", keep(calloc(1, sizeof(policies)), free), &problem);
    assert_non_null(book);
    transaction *in_the_way = ledger_begin(book, LEDGER_WRITE, &problem);
    assert_non_null(in_the_way);
    process *stuck = bursar_start("pause");
    WAIT_UNTIL(is_silent_for_a_second());
    assert_true(ledger_end(in_the_way, &problem));
    ledger_close(book);
    WAIT_UNTIL(hears("WATCHDOG=1"));
    assert_exit(stuck, 0);
}

static bool has_variable(pid_t pid, const char *name)
{
    const char *const *grep =
        WORDS("grep", "-qz", formatted("^%s=", name), formatted("/proc/%d/environ", (int)pid));
    return finish(process_start((launch){ .words = grep }))->status == 0;
}

static void workers_cannot_speak_for_the_service(void)
{
    CONFIGURE(.url = sandbox_start("").url);
    process *service = await_ready(start_managed());
    pid_t worker = worker_pid(0);
    WAIT_UNTIL(contains(read_file(formatted("/proc/%d/comm", (int)worker)), "bursar-worker"));
    assert_true(has_variable(service->pid, "NOTIFY_SOCKET"));
    assert_true(has_variable(worker, "PATH"));
    assert_false(has_variable(worker, "NOTIFY_SOCKET"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(ready_reloading_and_stopping_are_each_said_when_true),
        SYSTEM_TEST(a_service_that_cannot_start_is_never_ready),
        SYSTEM_TEST(the_watchdog_is_fed_while_idle_and_not_while_a_round_is_stuck),
        SYSTEM_TEST(workers_cannot_speak_for_the_service),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
