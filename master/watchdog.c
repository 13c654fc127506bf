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
    /* It stays up a little longer than it must, so that a busy worker does not ring at every write.
     */
    TICKS_BEFORE_SLEEP = 5,
};

typedef struct {
    pid_t pid;
    uint64_t heartbeat;
    bool killed;
    worker_signs signs;
} watched_worker;

struct watchdog {
    worker_pool *team;
    pthread_t thread;
    atomic_bool stopping;
    bool writer_was_waiting;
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

static void observe(watched_worker *worker, worker_pool *team, uint32_t index)
{
    const worker_slot *watched = &team->board->worker_slots[index];
    worker_signs *signs = &worker->signs;
    uint64_t heartbeat = watched->heartbeat;
    int64_t expiry_us = watched->first_expiry_us;
    bool silent = heartbeat == worker->heartbeat;
    worker->heartbeat = heartbeat;
    signs->write_phase = watched->write_phase;
    signs->has_leases = expiry_us != 0;
    signs->process_state = (char)(silent ? worker_pool_process_state(team, index) : 'R');
    bool stopped = signs->process_state == 'T' || signs->process_state == 't';
    bool overdue =
        signs->has_leases && clock_boot_us() > expiry_us && signs->write_phase == WRITE_NONE;
    signs->silent_ticks = silent ? signs->silent_ticks + 1 : 0;
    signs->stopped_ticks = stopped ? signs->stopped_ticks + 1 : 0;
    signs->overdue_ticks = overdue ? signs->overdue_ticks + 1 : 0;
}

static void judge(watchdog *dog, uint32_t index)
{
    watched_worker *worker = &dog->workers[index];
    const worker_slot *watched = &dog->team->board->worker_slots[index];
    pid_t pid = dog->team->members[index].pid;
    if (pid == 0 || pid != worker->pid || !is_busy(watched)) {
        *worker = (watched_worker){ .pid = pid };
        return;
    }
    observe(worker, dog->team, index);
    if (worker->signs.write_phase == WRITE_WAITING && worker->signs.silent_ticks > 0)
        worker_pool_signal(dog->team, index, pid, WAKE_UP_SIGNAL);
    const char *reason = watchdog_verdict(&worker->signs);
    if (reason == NULL || worker->killed)
        return;
    /* The loop logs it: a log that nobody reads could block us. */
    dog->team->members[index].killed_for = reason;
    worker_pool_signal(dog->team, index, pid, SIGKILL);
    worker->killed = true;
}

static bool any_is_busy(const watchdog *dog)
{
    for (uint32_t index = 0; index < BOARD_WORKERS; index++)
        if (dog->team->members[index].pid != 0 && is_busy(&dog->team->board->worker_slots[index]))
            return true;
    return dog->team->board->commit_waiting;
}

static void watch_writer_thread(watchdog *dog)
{
    bool waiting = dog->team->board->commit_waiting;
    if (waiting && dog->writer_was_waiting)
        kill(getpid(), WAKE_UP_SIGNAL);
    dog->writer_was_waiting = waiting;
}

static void wait_for_wake_fd(const watchdog *dog, int most_ms)
{
    struct pollfd wake_fd = { .fd = dog->team->watchdog_wake_fd, .events = POLLIN };
    if (poll(&wake_fd, 1, most_ms) > 0)
        wake_fd_drain(wake_fd.fd);
}

static void *keep_watch(void *argument)
{
    watchdog *dog = argument;
    board *shared = dog->team->board;
    uint32_t idle_ticks = 0;
    int64_t tick_us = 0;
    while (!dog->stopping) {
        int64_t now_us = clock_boot_us();
        if (now_us < tick_us) {
            wait_for_wake_fd(dog, (int)((tick_us - now_us) / 1000) + 1);
            continue;
        }
        tick_us = now_us + (int64_t)TICK_MS * 1000;
        for (uint32_t index = 0; index < BOARD_WORKERS; index++)
            judge(dog, index);
        watch_writer_thread(dog);
        idle_ticks = any_is_busy(dog) ? 0 : idle_ticks + 1;
        if (idle_ticks < TICKS_BEFORE_SLEEP)
            continue;
        shared->watchdog_asleep = true;
        if (!any_is_busy(dog))
            wait_for_wake_fd(dog, -1);
        shared->watchdog_asleep = false;
        idle_ticks = 0;
    }
    return NULL;
}

watchdog *watchdog_start(worker_pool *team, error *problem)
{
    watchdog *dog = must_have(calloc(1, sizeof *dog));
    dog->team = team;
    if (thread_start(&dog->thread, "bursar-watchdog", keep_watch, dog, problem))
        return dog;
    free(dog);
    return NULL;
}

void watchdog_stop(watchdog *dog)
{
    if (dog == NULL)
        return;
    dog->stopping = true;
    wake_fd_signal(dog->team->watchdog_wake_fd);
    pthread_join(dog->thread, NULL);
    free(dog);
}
