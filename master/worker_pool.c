#include "master/worker_pool.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "master/systemd.h"
#include "shm/shared_memory.h"

enum {
    RING_LEAST_BYTES = 4 << 20,
    RING_BYTES_FOR_AN_ENDPOINT = 256 << 10,
    RING_BYTES_FOR_A_CALL = 4 << 10,
    INHERITED = WORKER_DESCRIPTORS_END - WORKER_SETTINGS,
    /* A worker that ends sooner than this probably cannot work at all. */
    QUICK_DEATH_US = 1000000,
    QUICK_DEATHS_BEFORE_BACKOFF = 3,
};

static const backoff restart_backoff = { { 25 }, { 5000 } };

/* Between fork and exec in a process with threads: nothing here may allocate or lock. */
static _Noreturn void become_child(const char *role, const int *descriptors, char **environment,
                                   pid_t supervisor)
{
    /* A signal to the whole process group is the supervisor's to act on. */
    static const int ignored[] = { SIGTERM, SIGINT, SIGHUP, SIGUSR1, SIGPIPE };
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        (void)signal(ignored[i], SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* The supervisor may have died just before the request took effect. */
    bool ready = prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == supervisor;

    /* First out of the way, since one may stand where another must go. */
    int moved[INHERITED];
    for (int i = 0; i < INHERITED; i++)
        moved[i] = fcntl(descriptors[i], F_DUPFD_CLOEXEC, WORKER_DESCRIPTORS_END);
    for (int i = 0; i < INHERITED; i++)
        ready = ready && moved[i] >= 0 && dup2(moved[i], WORKER_SETTINGS + i) >= 0;
    closefrom(WORKER_DESCRIPTORS_END);
    /* Through /proc, so that it is this very program even after an upgrade replaced the file. */
    if (ready)
        execle("/proc/self/exe", program_invocation_name, role, (char *)NULL, environment);
    _exit(127);
}

pid_t worker_pool_fork(const worker_pool *pool, const char *role, int ring_memory_descriptor,
                       int wake_fd)
{
    const int descriptors[INHERITED] = {
        pool->settings_memory,    pool->board_memory,     ring_memory_descriptor, wake_fd,
        pool->supervisor_wake_fd, pool->watchdog_wake_fd, pool->ownership,
    };
    pid_t supervisor = getpid();
    char **environment = systemd_worker_environment();
    /* Until the child has set its own handling, a signal would run our handler in it. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0)
        become_child(role, descriptors, environment, supervisor);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(environment);
    return pid;
}

static void free_worker_slot(worker_process *process)
{
    if (process->wake_fd >= 0)
        close(process->wake_fd);
    ring_detach(&process->results);
    process->stage = WORKER_SLOT_FREE;
}

static bool start_worker(worker_pool *pool, uint32_t index, error *problem)
{
    worker_process *process = &pool->workers[index];
    board_clear_worker_slot(pool->board, index);
    process->wake_fd = wake_fd_create(problem);
    int memory = process->wake_fd >= 0
                     ? ring_create(&process->results, pool->ring_bytes, index, problem)
                     : -1;
    pid_t pid = memory >= 0 ? worker_pool_fork(pool, "worker", memory, process->wake_fd) : -1;
    if (memory >= 0 && pid < 0)
        error_set_errno(problem, "cannot fork");
    if (memory >= 0)
        close(memory);
    if (pid < 0) {
        free_worker_slot(process);
        return false;
    }
    char state_path[32];
    snprintf(state_path, sizeof state_path, "/proc/%d/stat", (int)pid);
    process->state_file = open(state_path, O_RDONLY | O_CLOEXEC);
    process->stage = WORKER_SLOT_WORKING;
    process->draining = false;
    process->killed_for = NULL;
    process->started_us = clock_boot_us();
    process->pid = pool->board->worker_slots[index].pid = pid;
    worker_pool_wake(pool, index);
    return true;
}

static void note_quick_death(worker_pool *pool)
{
    if (++pool->quick_deaths <= QUICK_DEATHS_BEFORE_BACKOFF || ev_is_active(&pool->restart))
        return;
    duration wait =
        backoff_wait(restart_backoff, pool->quick_deaths - QUICK_DEATHS_BEFORE_BACKOFF, 0);
    ev_timer_set(&pool->restart, duration_seconds(wait), 0);
    ev_timer_start(pool->loop, &pool->restart);
}

static void fill(worker_pool *pool)
{
    if (pool->suspended)
        return;
    uint32_t working = 0;
    for (uint32_t index = 0; index < BOARD_WORKERS; index++)
        working +=
            pool->workers[index].stage == WORKER_SLOT_WORKING && !pool->workers[index].draining;
    for (uint32_t index = 0;
         index < BOARD_WORKERS && working < pool->wanted && !ev_is_active(&pool->restart);
         index++) {
        error problem;
        if (pool->workers[index].stage != WORKER_SLOT_FREE)
            continue;
        if (start_worker(pool, index, &problem)) {
            working++;
        } else {
            log_error("cannot start a worker: %s", problem.text);
            note_quick_death(pool);
        }
    }
}

static void on_restart(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    fill(timer->data);
}

void worker_pool_init(worker_pool *pool)
{
    pool->settings_memory = -1;
    pthread_mutex_init(&pool->reaping, NULL);
    ev_init(&pool->restart, on_restart);
    pool->restart.data = pool;
}

void worker_pool_release(worker_pool *pool)
{
    ev_timer_stop(pool->loop, &pool->restart);
    for (uint32_t index = 0; index < BOARD_WORKERS; index++)
        if (pool->workers[index].stage != WORKER_SLOT_FREE)
            free_worker_slot(&pool->workers[index]);
    if (pool->settings_memory >= 0)
        close(pool->settings_memory);
    pthread_mutex_destroy(&pool->reaping);
}

int worker_pool_snapshot(const settings *config, error *problem)
{
    int memory = memory_create("bursar-settings", sizeof *config, problem);
    if (memory < 0 || pwrite(memory, config, sizeof *config, 0) == sizeof *config)
        return memory;
    error_set_errno(problem, "cannot copy the settings for the workers");
    close(memory);
    return -1;
}

static size_t ring_bytes_for(const settings *config)
{
    size_t calls = 0;
    for (uint32_t i = 0; i < config->gateway_count; i++)
        calls += config->gateways[i].endpoint.concurrency;
    for (uint32_t i = 0; i < config->receiver_count; i++)
        calls += config->receivers[i].endpoint.concurrency;
    calls = MIN(calls / config->workers, LEASES_PER_WORKER);
    return RING_LEAST_BYTES + calls * RING_BYTES_FOR_A_CALL +
           (size_t)(config->gateway_count + config->receiver_count) * RING_BYTES_FOR_AN_ENDPOINT;
}

void worker_pool_adopt(worker_pool *pool, const settings *config, int snapshot)
{
    worker_pool_drain(pool);
    if (pool->settings_memory >= 0)
        close(pool->settings_memory);
    pool->settings_memory = snapshot;
    pool->wanted = config->workers;
    pool->ring_bytes = ring_bytes_for(config);
    pool->quick_deaths = 0;
    fill(pool);
}

static void drain_workers(worker_pool *pool)
{
    ev_timer_stop(pool->loop, &pool->restart);
    for (uint32_t index = 0; index < BOARD_WORKERS; index++) {
        if (pool->workers[index].stage != WORKER_SLOT_WORKING)
            continue;
        pool->workers[index].draining = true;
        pool->board->worker_slots[index].draining = true;
        worker_pool_wake(pool, index);
    }
}

void worker_pool_drain(worker_pool *pool)
{
    pool->wanted = 0;
    drain_workers(pool);
}

void worker_pool_suspend(worker_pool *pool, bool suspended)
{
    if (pool->suspended == suspended)
        return;
    pool->suspended = suspended;
    (suspended ? drain_workers : fill)(pool);
}

static void note_end(worker_pool *pool, const worker_process *process, pid_t pid, int status)
{
    if (process->draining && WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return;
    pool->board->restarts++;
    const char *killed_for = process->killed_for;
    if (killed_for != NULL)
        log_about(LEVEL_WARNING, ABOUT(.worker = pid, .reason = killed_for), "killed worker");
    else if (WIFSIGNALED(status))
        log_about(LEVEL_WARNING, ABOUT(.worker = pid, .reason = strsignal(WTERMSIG(status))),
                  "a worker was ended by signal %d", WTERMSIG(status));
    else
        log_about(LEVEL_WARNING, ABOUT(.worker = pid), "a worker ended with status %d",
                  WEXITSTATUS(status));
    if (clock_boot_us() - process->started_us >= QUICK_DEATH_US)
        pool->quick_deaths = 0;
    else if (!process->draining)
        note_quick_death(pool);
}

static bool reap(worker_pool *pool, uint32_t index)
{
    worker_process *process = &pool->workers[index];
    pid_t pid = process->pid;
    int status = 0;
    pthread_mutex_lock(&pool->reaping);
    bool changed = waitpid(pid, &status, WNOHANG | WUNTRACED) == pid;
    if (changed && !WIFSTOPPED(status))
        process->pid = 0;
    pthread_mutex_unlock(&pool->reaping);
    if (!changed)
        return false;
    /* A wake-up that goes unanswered makes the watchdog look at it. */
    if (WIFSTOPPED(status)) {
        worker_pool_wake(pool, index);
        return false;
    }
    if (process->state_file >= 0)
        close(process->state_file);
    process->stage = WORKER_SLOT_GONE;
    board_clear_worker_slot(pool->board, index);
    note_end(pool, process, pid, status);
    return true;
}

bool worker_pool_reap(worker_pool *pool)
{
    bool any = false;
    for (uint32_t index = 0; index < BOARD_WORKERS; index++)
        if (pool->workers[index].stage == WORKER_SLOT_WORKING)
            any |= reap(pool, index);
    return any;
}

void worker_pool_vacate(worker_pool *pool, uint32_t index)
{
    free_worker_slot(&pool->workers[index]);
    fill(pool);
}

void worker_pool_wake(worker_pool *pool, uint32_t index)
{
    pool->board->worker_slots[index].unanswered = true;
    wake_fd_signal(pool->workers[index].wake_fd);
    if (pool->board->watchdog_asleep)
        wake_fd_signal(pool->watchdog_wake_fd);
}

void worker_pool_signal(worker_pool *pool, uint32_t index, pid_t pid, int signal_number)
{
    pthread_mutex_lock(&pool->reaping);
    if (pid > 0 && pool->workers[index].pid == pid)
        kill(pid, signal_number);
    pthread_mutex_unlock(&pool->reaping);
}

char worker_pool_process_state(worker_pool *pool, uint32_t index)
{
    const worker_process *process = &pool->workers[index];
    char text[512];
    pthread_mutex_lock(&pool->reaping);
    ssize_t length = process->pid != 0 ? pread(process->state_file, text, sizeof text, 0) : 0;
    pthread_mutex_unlock(&pool->reaping);
    /* The state follows the name, which is in brackets and may hold any character. */
    const char *name_end = length > 2 ? memrchr(text, ')', (size_t)length - 2) : NULL;
    return (char)(name_end != NULL ? name_end[2] : '?');
}

void worker_pool_kill_all(worker_pool *pool)
{
    for (uint32_t index = 0; index < BOARD_WORKERS; index++)
        worker_pool_signal(pool, index, pool->workers[index].pid, SIGKILL);
}

uint32_t worker_pool_count(const worker_pool *pool, worker_slot_stage stage)
{
    uint32_t count = 0;
    for (uint32_t index = 0; index < BOARD_WORKERS; index++)
        count += pool->workers[index].stage == stage;
    return count;
}
