#include "worker/worker.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"
#include "gateway/limits.h"
#include "gateway/test_mode.h"
#include "shm/wake_up.h"
#include "worker/worker_state.h"

/* Timers fire a little late. A call may make up this much, or no high rate would be reached. */
enum { CATCH_UP_US = 3000 };

static void enter_write_phase(void *watcher, write_phase phase)
{
    worker *self = watcher;
    self->worker_slot->write_phase = phase;
    counters_note_flushing(&self->worker_slot->commits, phase == WRITE_FLUSHING);
    self->worker_slot->heartbeat++;
    alert_watchdog(self);
}

/* While more reports are on their way they are left to gather, so that one commit takes many. */
static void announce_reports(worker *self, int64_t now_us)
{
    if (self->unannounced_us == 0)
        return;
    double soonest_us = (double)NEVER_US;
    for (const worker_route *route = self->routes; route < self->routes + self->route_count;
         route++)
        if (route->in_flight_count + route->waiting_count > 0 && route->latency_us > 0 &&
            route->latency_us / route->permits < soonest_us)
            soonest_us = route->latency_us / route->permits;
    int64_t prefetch_window = leasing_prefetch_window_us(self);
    if (soonest_us < (double)prefetch_window / 4 &&
        now_us < self->unannounced_us + prefetch_window) {
        wake_at(self, self->unannounced_us + prefetch_window);
        return;
    }
    self->unannounced_us = 0;
    wake_fd_signal(WORKER_SUPERVISOR_WAKE_FD);
}

static void advance_calls(worker *self)
{
    int64_t now_us = clock_boot_us();
    for (worker_route *route = self->routes; route < self->routes + self->route_count; route++)
        calls_advance(route, now_us);
    leasing_publish(self);
}

static void set_timer(worker *self)
{
    /* A timer that is early does no harm, and is cheaper to keep than to move. */
    if (self->wake_us == NEVER_US ||
        (ev_is_active(&self->timer) && self->timer_us <= self->wake_us))
        return;
    self->timer_us = self->wake_us;
    ev_timer_stop(self->loop, &self->timer);
    ev_now_update(self->loop);
    ev_timer_set(&self->timer, (double)(self->wake_us - clock_boot_us()) / 1e6, 0);
    ev_timer_start(self->loop, &self->timer);
}

static bool is_leaving(const worker *self)
{
    return self->book == NULL || self->worker_slot->draining;
}

static void before_sleep(struct ev_loop *loop, ev_prepare *watcher, int events)
{
    (void)events;
    worker *self = watcher->data;
    self->wake_us = NEVER_US;
    advance_calls(self);
    uint32_t leased = self->leased;
    error problem;
    if (!is_leaving(self) && !leasing_refill(self, clock_boot_us(), &problem)) {
        /* LMDB may refuse a handle for good after a failure, so another worker must take over. But
         * the calls in flight are seen to their end first, or they would all be in doubt. */
        log_error("a worker stops once its calls have ended: %s", problem.text);
        ledger_close(self->book);
        self->book = NULL;
    }
    if (self->leased != leased)
        advance_calls(self);
    announce_reports(self, clock_boot_us());
    if (is_leaving(self) && self->leased == 0)
        ev_break(loop, EVBREAK_ALL);
    set_timer(self);
}

static void on_timer(struct ev_loop *loop, ev_timer *watcher, int events)
{
    /* Waking is enough: before_sleep does the work. */
    (void)loop, (void)watcher, (void)events;
}

static void on_wake_fd(struct ev_loop *loop, ev_io *watcher, int events)
{
    (void)loop, (void)events;
    worker *self = watcher->data;
    wake_fd_drain(WORKER_OWN_WAKE_FD);
    self->worker_slot->unanswered = false;
}

/* Spread over many more workers than there are cores, each would wake for a few answers at a time,
 * and the switching would cost more than they add. The rest serve other endpoints, or stand by. */
static uint32_t count_sharers(const settings *config)
{
    enum { MOST_FOR_A_CORE = 2 };
    uint32_t most = MOST_FOR_A_CORE * config->cores;
    return config->workers < most ? config->workers : most;
}

static void add_route(worker *self, endpoint_role role, worker_route route)
{
    route.self = self;
    route.limiter_index = board_find_limiter(self->board, role, &route.endpoint->name);
    INVARIANT(route.limiter_index < BOARD_LIMITERS,
              "the supervisor opens a limiter for each endpoint");
    route.limiter = &self->board->limiters[route.limiter_index];
    route.transport = transport_new(self->loop, route.endpoint, call_hooks);
    route.tokens = tokens_new(self->loop, route.gateway);
    double rate = route.gateway != NULL ? gateway_most_rate(route.gateway) : 0;
    route.spacing = (turn_spacing){ rate > 0 ? 1e6 / rate : 0, CATCH_UP_US };
    route.is_local = route.gateway != NULL && gateway_is_on_loopback(route.gateway);
    route.is_test_mode = route.gateway != NULL && gateway_is_in_test_mode(route.gateway);
    uint32_t sharers = count_sharers(self->config);
    route.share = (route.endpoint->concurrency + sharers - 1) / sharers;
    worker_route *added = &self->routes[self->route_count++];
    *added = route;
    TAILQ_INIT(&added->waiting);
    TAILQ_INIT(&added->in_flight);
}

/* Connections stay open between calls, so a route that took every descriptor would keep them. */
static void fit_shares_to_descriptors(worker *self)
{
    enum { OWN_DESCRIPTORS = 24 };
    uint64_t wanted = 0;
    for (uint32_t i = 0; i < self->route_count; i++)
        wanted += self->routes[i].share;
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= wanted + OWN_DESCRIPTORS)
        return;
    uint64_t spare = limit.rlim_cur > OWN_DESCRIPTORS ? limit.rlim_cur - OWN_DESCRIPTORS : 0;
    log_warning("the limit on open files (ulimit -n) holds this worker to %u calls at once, not %u",
                (unsigned)spare, (unsigned)wanted);
    for (worker_route *route = self->routes; route < self->routes + self->route_count; route++) {
        uint32_t part = (uint32_t)(route->share * spare / wanted);
        route->share = part > 0 ? part : 1;
    }
}

static void add_routes(worker *self)
{
    const settings *config = self->config;
    for (const gateway_settings *each = config->gateways;
         each < config->gateways + config->gateway_count; each++)
        add_route(self, ENDPOINT_GATEWAY,
                  (worker_route){ .endpoint = &each->endpoint, .gateway = each });
    for (const receiver_settings *each = config->receivers;
         each < config->receivers + config->receiver_count; each++)
        add_route(self, ENDPOINT_RECEIVER,
                  (worker_route){ .endpoint = &each->endpoint, .receiver = each });
    fit_shares_to_descriptors(self);
}

static bool attach(worker *self, error *problem)
{
    size_t size = 0;
    self->config = memory_map(WORKER_SETTINGS, &size, problem);
    if (self->config == NULL || size != sizeof *self->config ||
        (self->board = board_attach(WORKER_BOARD, problem)) == NULL ||
        !ring_attach(&self->results, WORKER_RING, &self->worker_index, problem))
        return FAIL(problem, ERROR_INVALID,
                    "only a supervisor can start a worker: use run or serve");
    self->worker_slot = &self->board->worker_slots[self->worker_index];
    self->pid = getpid();
    TAILQ_INIT(&self->spare);
    policies rules;
    settings_policies(self->config, &rules);
    self->book = ledger_open(self->config->data_dir, &rules, problem);
    if (self->book == NULL)
        return false;
    ledger_watch_writes(self->book, enter_write_phase, self);
    self->loop = ev_loop_new(EVFLAG_NOENV);
    return self->loop != NULL || FAIL_ERRNO(problem, "cannot create an event loop");
}

static void release(worker *self)
{
    for (uint32_t i = 0; i < self->route_count; i++) {
        transport_free(self->routes[i].transport);
        tokens_free(self->routes[i].tokens);
    }
    for (call *spare = TAILQ_FIRST(&self->spare), *next = NULL; spare != NULL; spare = next) {
        next = TAILQ_NEXT(spare, link);
        free(spare);
    }
    buffer_free(&self->message);
    buffer_free(&self->kept);
    ev_loop_destroy(self->loop);
    ledger_close(self->book);
}

static void run(worker *self)
{
    add_routes(self);
    ev_prepare_init(&self->before_sleep, before_sleep);
    ev_init(&self->timer, on_timer);
    ev_io_init(&self->wake_fd, on_wake_fd, WORKER_OWN_WAKE_FD, EV_READ);
    self->before_sleep.data = self->wake_fd.data = self;
    ev_prepare_start(self->loop, &self->before_sleep);
    ev_io_start(self->loop, &self->wake_fd);
    ev_run(self->loop, 0);
}

int worker_main(void)
{
    /* Static, so that what a failure leaves behind is not taken for a leak. */
    static worker self;
    prctl(PR_SET_NAME, "bursar-worker");
    transfer_prepare_process();
    wake_up_accept();
    error problem;
    if (!attach(&self, &problem)) {
        log_error("a worker cannot start: %s", problem.text);
        return 1;
    }
    run(&self);
    int status = self.book != NULL ? 0 : 1;
    release(&self);
    transfer_finish_process();
    return status;
}
