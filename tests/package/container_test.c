/* The image's entry point, each time in a PID namespace of its own, as a container has. It needs no
 * container engine. `make check-package` runs this. */
#include <stdlib.h>

#include "tests/support/harness.h"

#define UNSHARE "unshare --user --map-root-user --pid --fork --kill-child --mount --mount-proc"

static process *container(const char *arguments)
{
    const char *recipe = read_file(formatted("%s/packaging/Containerfile", getenv("CHECKOUT")));
    assert_contains(recipe, requoted("\nENTRYPOINT ['tini', '--', 'bursar']\nCMD ['serve']\n"));
    return process_start((launch){
        .words = split_words(formatted(UNSHARE " tini -- '%s' %s", bursar_path(), arguments)) });
}

static process *serve_in_container(void)
{
    process *running = container("serve");
    WAIT_UNTIL(has_ended(running) || contains(log_of(running), "serving the ledger"));
    assert_false(has_ended(running));
    return running;
}

static void need_namespaces(void)
{
    if (finish(process_start((launch){ .words = split_words(UNSHARE " true") }))->status != 0)
        skip();
}

/* As an engine does it: to process 1 of the container alone. */
static void signal_container(const process *running, int signal_number)
{
    const char *path = formatted("/proc/%d/task/%d/children", running->pid, running->pid);
    process *children = assert_exit(process_start((launch){ .words = WORDS("cat", path) }), 0);
    pid_t first = (pid_t)strtol(children->out, NULL, 10);
    assert_true(first > 1);
    send_signal(first, signal_number);
}

static void a_stop_waits_for_the_call_in_flight_and_a_hang_up_reloads(void)
{
    need_namespaces();
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url, .capabilities = CAPABILITIES_NONE);
    process *running = serve_in_container();
    signal_container(running, SIGHUP);
    WAIT_UNTIL(contains(log_of(running), "reload"));
    submit("a", "'data': {'sandbox': 'hold'}");
    WAIT_UNTIL(sandbox_count(mock, "sends") == 1);
    signal_container(running, SIGTERM);
    WAIT_UNTIL(contains(log_of(running), "draining"));
    sandbox_release(mock);
    assert_exit(running, 0);
    assert_at(shown("a"), "state", "succeeded");
    audit(mock, 1);
}

static void a_container_that_is_killed_is_followed_by_one_that_pays_nothing_twice(void)
{
    need_namespaces();
    sandbox mock = sandbox_start("");
    CONFIGURE(.url = mock.url);
    process *running = serve_in_container();
    submit("a", "'data': {'sandbox': 'hold'}");
    WAIT_UNTIL(sandbox_count(mock, "sends") == 1);
    signal_container(running, SIGKILL);
    finish(running);
    sandbox_release(mock);
    serve_in_container();
    await_state("a", "succeeded");
    audit(mock, 1);
}

static void a_second_container_may_call_the_service_but_not_open_its_ledger(void)
{
    need_namespaces();
    CONFIGURE(.url = sandbox_start("").url);
    process *running = serve_in_container();
    assert_contains(assert_exit(container("serve"), 1)->err, "ledger");
    assert_contains(assert_exit(container("backup copy"), 1)->err, "another container");
    assert_contains(assert_exit(bursar("verify"), 1)->err, "another container");
    assert_exit(container("status"), 0);

    signal_container(running, SIGTERM);
    assert_exit(running, 0);
    assert_exit(container("backup copy"), 0);
}

static void init_in_an_empty_folder_does_not_pass_off_the_machines_ledger_as_new(void)
{
    need_namespaces();
    write_file("steps", "mount -t tmpfs none /etc && mkdir /etc/bursar && unset BURSAR_CONFIG\n"
                        "\"$1\" init -c /etc/bursar/bursar.conf >/dev/null || exit 9\n"
                        "mkdir -p empty && cd empty && exec \"$@\"\n");
    const char *steps = formatted(UNSHARE " sh steps '%s' init", bursar_path());
    process *refused = assert_exit(process_start((launch){ .words = split_words(steps) }), 2);
    assert_contains(refused->err, "/etc/bursar/bursar.conf, which may pay for real");

    steps = formatted("%s -c bursar.conf", steps);
    assert_exit(process_start((launch){ .words = split_words(steps) }), 0);
    assert_contains(read_file("empty/bursar.conf"), "127.0.0.1:7410");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SYSTEM_TEST(a_stop_waits_for_the_call_in_flight_and_a_hang_up_reloads),
        SYSTEM_TEST(a_container_that_is_killed_is_followed_by_one_that_pays_nothing_twice),
        SYSTEM_TEST(a_second_container_may_call_the_service_but_not_open_its_ledger),
        SYSTEM_TEST(init_in_an_empty_folder_does_not_pass_off_the_machines_ledger_as_new),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
