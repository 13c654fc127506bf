#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/json.h"
#include "base/log.h"
#include "postgres/client_state.h"
#include "shm/shared_memory.h"

static const backoff rejoin_pace = { { 50 }, { 2000 } };

/* Where it only reserves ids, an obstacle is a trouble once it has lasted. */
enum {
    OBSTACLE_PATIENCE_US = 3000000,
    SERVICE_PATIENCE_US = 10000000,
    SHORT_PAUSE_MS = 100,
    LONG_PAUSE_MS = 1000
};

uint32_t db_client_gateway(const db_client *self, span name)
{
    for (uint32_t i = 0; i < self->config->gateway_count; i++)
        if (span_is(name, self->config->gateways[i].endpoint.name.text))
            return i;
    return MOST_GATEWAYS;
}

static bool poll_ledger(db_client *self, error *problem)
{
    op_call *call = &self->poll_call;
    claims_set_windows(self);
    buffer_cut(&call->body, 0);
    const rows_inquiry asked = { self->windows, self->ids, self->told };
    buffer_add(&call->body, &asked, sizeof asked);
    if (!self->perform(self->caller, call, problem))
        return false;
    INVARIANT(call->reply.length >= sizeof self->ledger_poll,
              "the supervisor is this same program");
    memcpy(&self->ledger_poll, call->reply.bytes, sizeof self->ledger_poll);
    self->id_requests = (span){ call->reply.bytes + sizeof self->ledger_poll,
                                self->ledger_poll.ids * sizeof(id_request) };
    size_t before = sizeof self->ledger_poll + self->id_requests.length;
    self->updates = (span){ call->reply.bytes + before, call->reply.length - before };
    self->ours = self->ledger_poll.ours;
    return true;
}

static void forget_turn(db_client *self)
{
    self->until_us = 0;
    self->doubt.ms = 0;
    self->checks_anew = false;
    buffer_cut(&self->rulings, 0);
    buffer_cut(&self->receipts, 0);
    batch_empty(&self->claimed);
}

static void take_reply(db_client *self, const json_t *reply)
{
    const json_t *refused = json_object_get(reply, "refused");
    for (size_t i = 0; i < json_array_size(refused); i++) {
        const json_t *each = json_array_get(refused, i);
        size_t index = (size_t)json_integer_value(json_object_get(each, "index"));
        int64_t number = 0;
        INVARIANT(index < self->claimed.numbers.length / sizeof number, "a refusal is of a row");
        memcpy(&number, self->claimed.numbers.bytes + index * sizeof number, sizeof number);
        outcomes_note_refusal(self, number, json_span(json_object_get(each, "cause")),
                              json_is_true(json_object_get(each, "in_doubt")));
    }
    if (self->claimed.numbers.length > 0)
        self->may_hold_rows = !json_is_null(json_object_get(reply, "unstored"));
}

bool db_client_tell_ledger(db_client *self, error *problem)
{
    const rows_order order = {
        .epoch = self->ledger_poll.ours.epoch,
        .next = self->ours,
        .until_us = self->until_us,
        .doubt = self->doubt,
        .checks_anew = self->checks_anew,
        .rulings = (uint32_t)(self->rulings.length / sizeof(id_ruling)),
        .receipts = (uint32_t)(self->receipts.length / sizeof(row_receipt)),
        .takeovers = (uint32_t)(self->claimed.takeovers.length / sizeof(inherited_row)),
    };
    op_call call = { .operation = &op_rows_take };
    buffer_add(&call.body, &order, sizeof order);
    buffer_add_span(&call.body, buffer_span(&self->rulings));
    buffer_add_span(&call.body, buffer_span(&self->receipts));
    buffer_add_span(&call.body, buffer_span(&self->claimed.takeovers));
    buffer_add_span(&call.body, buffer_span(&self->claimed.packed));
    json_t *reply = self->perform(self->caller, &call, problem)
                        ? json_read(buffer_span(&call.reply), problem)
                        : NULL;
    if (reply != NULL) {
        take_reply(self, reply);
        self->ledger_poll.ours = self->ours;
    }
    json_decref(reply);
    op_release(&call);
    forget_turn(self);
    return reply != NULL;
}

/* The last claim comes before all else: a refusal of one of its rows may free an id. */
static bool join(db_client *self, error *problem)
{
    self->may_hold_rows = false;
    self->exhausted = 0;
    return member_join(self, problem) && member_renew(self, problem) &&
           claims_read_in_hand(self, problem);
}

/* One step from having no connection to being ready for work. */
static bool get_ready(db_client *self, error *problem)
{
    if (self->link.connection == NULL)
        return member_greet(self, problem);
    if (self->ids != IDS_AWAITED)
        return reservations_tell(self, problem);
    self->ours.failure[0] = '\0';
    self->is_ready = !self->ledger_poll.takes_rows || join(self, problem);
    self->checks_anew = true;
    return self->is_ready;
}

static bool only_reserve(db_client *self, error *problem)
{
    if (!reservations_ask(self, problem))
        return false;
    if (self->held_up_from_us == 0 ||
        clock_boot_us() < self->held_up_from_us + OBSTACLE_PATIENCE_US)
        return true;
    self->held_up_from_us = 0;
    *problem = self->hindrance;
    return false;
}

static bool work(db_client *self, error *problem)
{
    bool is_due = clock_boot_us() >= self->renew_at_us;
    if (is_due)
        self->locked_out = self->exhausted = 0;
    if ((is_due && !member_renew(self, problem)) || !outcomes_write(self, problem))
        return false;
    if (self->may_hold_rows)
        return !is_due || claims_read_in_hand(self, problem);
    /* Only now, since a row in hand may have the id of a job that is here. */
    if (!reservations_ask(self, problem) ||
        (claims_are_wanted(self) && !claims_make(self, problem)))
        return false;
    /* The ledger must hear of a recovery's end no later than of the first job that is not in doubt.
     */
    bool has_jobs = self->claimed.numbers.length > 0 ||
                    self->ours.holder_serial != self->ledger_poll.ours.holder_serial;
    return !self->is_recovering || !has_jobs || member_renew(self, problem);
}

static bool is_done(const db_client *self)
{
    return self->ledger_poll.draining && !self->ledger_poll.has_leases &&
           self->updates.length == 0 && self->refused[0].count == 0;
}

/* Until the ledger commits, rows are inserted or it is time to renew. */
static bool rest(db_client *self, int wake_fd, error *problem)
{
    bool notified = false;
    while (database_listen(&self->link, &notified, problem)) {
        if (notified)
            self->exhausted = 0;
        struct pollfd sources[] = { { wake_fd, POLLIN, 0 },
                                    { PQsocket(self->link.connection), POLLIN, 0 } };
        int64_t left_ms = (self->renew_at_us - clock_boot_us() + 999) / 1000;
        if (!self->ledger_poll.takes_rows)
            left_ms = LONG_PAUSE_MS;
        if (self->held_up_from_us != 0 && left_ms > SHORT_PAUSE_MS)
            left_ms = SHORT_PAUSE_MS;
        if ((claims_are_wanted(self) && !self->may_hold_rows) || left_ms <= 0 ||
            poll(sources, COUNT_OF(sources), (int)left_ms) <= 0 || sources[0].revents != 0)
            return true;
    }
    return false;
}

static bool has_news(const db_client *self)
{
    const membership *known = &self->ledger_poll.ours;
    return self->checks_anew || self->ours.serial != known->serial ||
           self->ours.holder_serial != known->holder_serial ||
           self->ours.reserved.value != known->reserved.value ||
           self->ours.database != known->database ||
           strcmp(self->ours.failure, known->failure) != 0;
}

static bool take_turn(db_client *self, int wake_fd, error *problem)
{
    bool was_ready = self->is_ready;
    if (!(!was_ready                     ? get_ready
          : self->ledger_poll.takes_rows ? work
                                         : only_reserve)(self, problem))
        return false;
    /* The next turn follows at once, since the poll is now out of date. */
    return has_news(self) ? db_client_tell_ledger(self, problem)
                          : !was_ready || rest(self, wake_fd, problem);
}

static void give_up_connection(db_client *self, const error *problem)
{
    database_close(&self->link);
    self->is_ready = false;
    forget_turn(self);
    for (size_t i = 0; i < COUNT_OF(self->refused); i++) {
        buffer_free(&self->refused[i].bytes);
        self->refused[i].count = 0;
    }
    self->ours = self->ledger_poll.ours;
    snprintf(self->ours.failure, sizeof self->ours.failure, "%.*s",
             (int)sizeof self->ours.failure - 1, problem->text);
    if (strcmp(self->ours.failure, self->ledger_poll.ours.failure) == 0)
        return;
    log_about(LEVEL_WARNING, ABOUT(.reason = problem->text), "cannot work with PostgreSQL");
    (void)db_client_tell_ledger(self, &(error){ 0 });
}

static db_client db_client_new(const settings *config, ledger_caller *perform, void *caller)
{
    return (db_client){
        .config = config, .perform = perform, .caller = caller, .poll_call.operation = &op_rows_poll
    };
}

static void release(db_client *self)
{
    database_close(&self->link);
    op_release(&self->poll_call);
    buffer_free(&self->rulings);
    buffer_free(&self->receipts);
    buffer_free(&self->claimed.numbers);
    buffer_free(&self->claimed.takeovers);
    buffer_free(&self->claimed.packed);
}

void db_client_run(const settings *config, int wake_fd, ledger_caller *perform, void *caller)
{
    db_client self = db_client_new(config, perform, caller);
    for (uint32_t failures = 0;;) {
        error problem;
        wake_fd_drain(wake_fd);
        bool surveyed = poll_ledger(&self, &problem);
        if (surveyed && is_done(&self))
            break;
        bool was_ready = self.is_ready;
        if (surveyed && take_turn(&self, wake_fd, &problem)) {
            failures = was_ready ? 0 : failures;
            continue;
        }
        give_up_connection(&self, &problem);
        if (self.ledger_poll.draining && !was_ready)
            break;
        usleep((useconds_t)backoff_wait(rejoin_pace, ++failures, 0).ms * 1000);
    }
    release(&self);
}

/* Leaves it to the supervisor's bridge, for as long as that gets on. */
static bool await_reservations(db_client *self, error *problem)
{
    job_number last = self->ledger_poll.last_job;
    for (int64_t limit_us = 0; self->ours.reserved.value < last.value;) {
        job_number before = self->ours.reserved;
        if (limit_us == 0)
            limit_us = clock_boot_us() + SERVICE_PATIENCE_US;
        else if (clock_boot_us() >= limit_us)
            return FAIL(problem, ERROR_UNAVAILABLE, "%s",
                        self->ours.failure[0] != '\0' ? self->ours.failure
                                                      : "the service has not done so yet");
        usleep(SHORT_PAUSE_MS * 1000);
        if (!poll_ledger(self, problem))
            return false;
        limit_us = self->ours.reserved.value == before.value ? limit_us : 0;
    }
    return true;
}

static bool make_reservations(db_client *self, error *problem)
{
    while (!self->is_ready || self->ours.reserved.value < self->ledger_poll.last_job.value)
        if (!take_turn(self, -1, problem) || !poll_ledger(self, problem))
            return false;
    return true;
}

bool db_client_reserve_ids(const settings *config, ledger_caller *perform, void *caller,
                           error *problem)
{
    db_client self = db_client_new(config, perform, caller);
    bool done =
        poll_ledger(&self, problem) &&
        (self.ledger_poll.is_served ? await_reservations : make_reservations)(&self, problem);
    release(&self);
    return done;
}
