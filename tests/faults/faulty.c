#include "tests/faults/faulty.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "conf/settings.h"
#include "gateway/registry.h"

static fault_plan *current;

static void unmap_plan(void *mapped)
{
    munmap(mapped, sizeof(fault_plan));
}

fault_plan *plan_begin(void)
{
    int file = open("plan", O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    assert_return_code(ftruncate(file, sizeof *current), errno);
    current = mmap(NULL, sizeof *current, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    assert_ptr_not_equal(current, MAP_FAILED);
    return keep(current, unmap_plan);
}

process *faulty_start(const char *line)
{
    const char *self = keep(must_have(realpath("/proc/self/exe", NULL)), free);
    const char *command =
        formatted("'%.*s/bursar' %s", (int)(strrchr(self, '/') - self), self, line);
    return process_start(
        (launch){ .words = split_words(command), .environment = WORDS(PLAN_VARIABLE "=plan") });
}

process *faulty_serve(void)
{
    return await_ready(faulty_start("serve"));
}

process *limited_start(const char *limit, const char *line)
{
    const char *script = formatted("ulimit %s && exec \"$0\" %s", limit, line);
    return process_start((launch){ .words = WORDS("sh", "-c", script, bursar_path()) });
}

void trap_set(const char *activity, const char *step)
{
    assert_true(TEXT_COPY(current->trap.activity, span_of(activity)));
    assert_true(TEXT_COPY(current->trap.step, span_of(step)));
    pid_t held = current->caught;
    current->armed = true;
    if (held != 0)
        atomic_compare_exchange_strong(&current->caught, &held, 0);
}

pid_t trap_await(void)
{
    const char *point =
        formatted("the point \"%s: %s\"", current->trap.activity, current->trap.step);
    for (int64_t began_us = clock_boot_us(); current->caught == 0;)
        wait_a_little(began_us, point, __FILE__, __LINE__);
    return current->caught;
}

void trap_release(void)
{
    current->caught = 0;
}

void skip_time(duration length)
{
    current->skipped_us += length.ms * 1000;
}

/* A number in the plan may have passed to another process, which would be in another group. */
static bool is_worker_of(const process *service, pid_t pid)
{
    return pid != 0 && getpgid(pid) == service->pid;
}

void signal_workers(const process *service, int signal_number)
{
    for (size_t i = 0; i < PLAN_WORKERS; i++) {
        pid_t pid = current->workers[i];
        if (is_worker_of(service, pid))
            send_signal(pid, signal_number);
    }
}

void kill_service(process *service)
{
    send_signal(-service->pid, SIGKILL);
    finish(service);
    for (size_t i = 0; i < PLAN_WORKERS; i++)
        WAIT_UNTIL(!is_worker_of(service, current->workers[i]) || is_gone(current->workers[i]));
}

static int64_t processor_ms(pid_t pid)
{
    clockid_t clock = 0;
    struct timespec used = { 0 };
    if (clock_getcpuclockid(pid, &clock) == 0)
        clock_gettime(clock, &used);
    return used.tv_sec * 1000 + used.tv_nsec / 1000000;
}

static int64_t service_processor_ms(const process *service)
{
    int64_t total = processor_ms(service->pid);
    for (size_t i = 0; i < PLAN_WORKERS; i++)
        if (is_worker_of(service, current->workers[i]))
            total += processor_ms(current->workers[i]);
    return total;
}

/* A busy machine can only give a process less. So one idle interval is proof enough. */
static bool has_idle_interval(const process *service)
{
    int64_t before_ms = service_processor_ms(service);
    let_time_pass(MILLISECONDS(500));
    return service_processor_ms(service) - before_ms < 50;
}

void assert_does_not_spin(const process *service)
{
    WAIT_UNTIL(has_idle_interval(service));
}

int post_begin(const char *path, const char *body)
{
    const struct sockaddr_un address = { .sun_family = AF_UNIX, .sun_path = SERVICE_SOCKET };
    const struct timeval patience = { .tv_sec = 60 };
    int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) != 0 ||
        connect(connection, (const struct sockaddr *)&address, sizeof address) != 0)
        give_up("cannot reach the service: %s", strerror(errno));
    write_text(connection,
               formatted("POST %s HTTP/1.1\r\nHost: localhost\r\n"
                         "Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
                         path, strlen(body), requoted(body)));
    return connection;
}

int post_finish(int connection)
{
    char line[sizeof "HTTP/1.1 200"] = "";
    ssize_t got = recv(connection, line, sizeof line - 1, MSG_WAITALL);
    if (got < 0 && errno == EAGAIN)
        give_up("the service neither answers nor hangs up");
    close(connection);
    return got == sizeof line - 1 ? (int)strtol(strchr(line, ' '), NULL, 10) : 0;
}

const policies *configured_rules(void)
{
    error problem;
    settings *config = keep(settings_load("bursar.conf", profile_of, &problem), free);
    if (config == NULL)
        give_up("%s", problem.text);
    policies *rules = keep(must_have(malloc(sizeof *rules)), free);
    settings_policies(config, rules);
    return rules;
}

size_t random_below(size_t bound)
{
    static unsigned short state[3];
    return (size_t)nrand48(state) % bound;
}

size_t size_of_file(const char *path)
{
    struct stat about;
    assert_return_code(stat(path, &about), errno);
    return (size_t)about.st_size;
}
