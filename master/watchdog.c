#include "master/watchdog.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "master/thread.h"
#include "shm/shared_memory.h"
#include "shm/wake_up.h"
#include "store/ledger.h"

enum {
    TICK_MS = 100,
    TICKS_STOPPED_AT_THE_LOCK = 3,
    TICKS_OVERDUE = 3,
    TICKS_STOPPED_IDLE = 20,
    TICKS_HUNG = 100,
    /* It stays awake a little longer than it must, so a busy worker need not wake it each time. */
    TICKS_BEFORE_SLEEP = 5,
};

typedef struct {
    pid_t pid;
    uint64_t heartbeat;
    bool killed;
    worker_signs signs;
} watched_worker;

struct watchdog {
    worker_pool *pool;
    pthread_t thread;
    atomic_bool stopping;
    watched_worker workers[BOARD_WORKERS];
};

const char *watchdog_verdict(const worker_signs *signs)
{
    bool writing = signs->write_phase != WRITE_NONE;
    if (writing && signs->stopped_ticks >= TICKS_STOPPED_AT_THE_LOCK)
        return "it is frozen at the ledger's write lock";
    if (signs->write_phase == WRITE_WAITING || signs->write_phase == WRITE_FLUSHING ||
        signs->process_state == 'D')
        return NULL;
    if (signs->overdue_ticks >= TICKS_OVERDUE)
        return "it holds a lease that has expired";
    /* One with leases is left until they expire: its death would put them in doubt. */
    if ((writing || !signs->has_leases) &&
        (signs->stopped_ticks >= TICKS_STOPPED_IDLE || signs->silent_ticks >= TICKS_HUNG))
        return "it does not respond";
    return NULL;
}

static bool is_busy(const worker_slot *watched)
{
    return watched->write_phase != WRITE_NONE || watched->first_expiry_us != 0 ||
           watched->unanswered;
}

static void observe(watched_worker *worker, worker_pool *pool, uint32_t index)
{
    const worker_slot *watched = &pool->board->worker_slots[index];
    worker_signs *signs = &worker->signs;
    uint64_t heartbeat = watched->heartbeat;
    int64_t expiry_us = watched->first_expiry_us;
    bool silent = heartbeat == worker->heartbeat;
    worker->heartbeat = heartbeat;
    signs->write_phase = watched->write_phase;
    signs->has_leases = expiry_us != 0;
    signs->process_state = (char)(silent ? worker_pool_process_state(pool, index) : 'R');
    bool stopped = signs->process_state == 'T' || signs->process_state == 't';
    bool overdue =
        signs->has_leases && clock_boot_us() > expiry_us && signs->write_phase == WRITE_NONE;
    signs->silent_ticks = silent ? signs->silent_ticks + 1 : 0;
    signs->stopped_ticks = stopped ? signs->stopped_ticks + 1 : 0;
    signs->overdue_ticks = overdue ? signs->overdue_ticks + 1 : 0;
}

static void check_worker(watchdog *self, uint32_t index)
{
    watched_worker *worker = &self->workers[index];
    const worker_slot *watched = &self->pool->board->worker_slots[index];
    pid_t pid = self->pool->workers[index].pid;
    if (pid == 0 || pid != worker->pid || !is_busy(watched)) {
        *worker = (watched_worker){ .pid = pid };
        return;
    }
    observe(worker, self->pool, index);
    if (worker->signs.write_phase == WRITE_WAITING && worker->signs.silent_ticks > 0)
        worker_pool_signal(self->pool, index, pid, WAKE_UP_SIGNAL);
    const char *reason = watchdog_verdict(&worker->signs);
    if (reason == NULL || worker->killed)
        return;
    /* The loop logs it: a log that nobody reads could block us. */
    self->pool->workers[index].killed_for = reason;
    worker_pool_signal(self->pool, index, pid, SIGKILL);
    worker->killed = true;
}

static bool any_is_busy(const watchdog *self)
{
    for (uint32_t index = 0; index < BOARD_WORKERS; index++)
        if (self->pool->workers[index].pid != 0 && is_busy(&self->pool->board->worker_slots[index]))
            return true;
    return self->pool->board->commit_waiting;
}

static void wait_for_wake_fd(const watchdog *self, int most_ms)
{
    struct pollfd wake_fd = { .fd = self->pool->watchdog_wake_fd, .events = POLLIN };
    if (poll(&wake_fd, 1, most_ms) > 0)
        wake_fd_drain(wake_fd.fd);
}

static void *run_watchdog(void *argument)
{
    watchdog *self = argument;
    board *shared = self->pool->board;
    uint32_t idle_ticks = 0;
    bool writer_was_waiting = false;
    int64_t tick_us = 0;
    while (!self->stopping) {
        int64_t now_us = clock_boot_us();
        if (now_us < tick_us) {
            wait_for_wake_fd(self, (int)((tick_us - now_us) / 1000) + 1);
            continue;
        }
        tick_us = now_us + (int64_t)TICK_MS * 1000;
        for (uint32_t index = 0; index < BOARD_WORKERS; index++)
            check_worker(self, index);
        bool writer_waits = shared->commit_waiting;
        if (writer_waits && writer_was_waiting)
            kill(getpid(), WAKE_UP_SIGNAL);
        writer_was_waiting = writer_waits;
        idle_ticks = any_is_busy(self) ? 0 : idle_ticks + 1;
        if (idle_ticks < TICKS_BEFORE_SLEEP)
            continue;
        shared->watchdog_asleep = true;
        if (!any_is_busy(self))
            wait_for_wake_fd(self, -1);
        shared->watchdog_asleep = false;
        idle_ticks = 0;
    }
    return NULL;
}

watchdog *watchdog_start(worker_pool *pool, error *problem)
{
    watchdog *self = must_have(calloc(1, sizeof *self));
    self->pool = pool;
    if (thread_start(&self->thread, "bursar-watchdog", run_watchdog, self, problem))
        return self;
    free(self);
    return NULL;
}

void watchdog_stop(watchdog *self)
{
    if (self == NULL)
        return;
    self->stopping = true;
    wake_fd_signal(self->pool->watchdog_wake_fd);
    pthread_join(self->thread, NULL);
    free(self);
}
