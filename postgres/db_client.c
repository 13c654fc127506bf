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

uint32_t bridge_gateway(const bridge *self, span name)
{
    for (uint32_t i = 0; i < self->config->gateway_count; i++)
        if (span_is(name, self->config->gateways[i].party.name.text))
            return i;
    return MOST_GATEWAYS;
}

static bool survey_ledger(bridge *self, fault *problem)
{
    op_call *call = &self->survey_call;
    claims_set_windows(self);
    buffer_cut(&call->body, 0);
    const rows_inquiry asked = { self->windows, self->ids, self->told };
    buffer_add(&call->body, &asked, sizeof asked);
    if (!self->perform(self->caller, call, problem))
        return false;
    INVARIANT(call->reply.length >= sizeof self->survey, "the supervisor is this same program");
    memcpy(&self->survey, call->reply.bytes, sizeof self->survey);
    self->id_requests =
        (span){ call->reply.bytes + sizeof self->survey, self->survey.ids * sizeof(id_request) };
    size_t before = sizeof self->survey + self->id_requests.length;
    self->updates = (span){ call->reply.bytes + before, call->reply.length - before };
    self->ours = self->survey.ours;
    return true;
}

static void forget_turn(bridge *self)
{
    self->until_us = 0;
    self->doubt.ms = 0;
    self->checks_anew = false;
    buffer_cut(&self->rulings, 0);
    buffer_cut(&self->receipts, 0);
    batch_empty(&self->claimed);
}

static void take_reply(bridge *self, const json_t *reply)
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

bool bridge_tell_ledger(bridge *self, fault *problem)
{
    const rows_order order = {
        .tenure = self->survey.ours.tenure,
        .next = self->ours,
        .until_us = self->until_us,
        .doubt = self->doubt,
        .checks_anew = self->checks_anew,
        .rulings = (uint32_t)(self->rulings.length / sizeof(id_ruling)),
        .receipts = (uint32_t)(self->receipts.length / sizeof(row_receipt)),
        .inheritances = (uint32_t)(self->claimed.inheritances.length / sizeof(inherited_row)),
    };
    op_call call = { .operation = &op_rows_take };
    buffer_add(&call.body, &order, sizeof order);
    buffer_add_span(&call.body, buffer_span(&self->rulings));
    buffer_add_span(&call.body, buffer_span(&self->receipts));
    buffer_add_span(&call.body, buffer_span(&self->claimed.inheritances));
    buffer_add_span(&call.body, buffer_span(&self->claimed.packed));
    json_t *reply = self->perform(self->caller, &call, problem)
                        ? json_read(buffer_span(&call.reply), problem)
                        : NULL;
    if (reply != NULL) {
        take_reply(self, reply);
        self->survey.ours = self->ours;
    }
    json_decref(reply);
    op_release(&call);
    forget_turn(self);
    return reply != NULL;
}

/* The last claim comes before all else: a refusal of one of its rows may free an id. */
static bool join(bridge *self, fault *problem)
{
    self->may_hold_rows = false;
    self->exhausted = 0;
    return member_join(self, problem) && member_renew(self, problem) &&
           claims_read_in_hand(self, problem);
}

/* One step from having no connection to being ready for work. */
static bool get_ready(bridge *self, fault *problem)
{
    if (self->link.connection == NULL)
        return member_greet(self, problem);
    if (self->ids != IDS_AWAITED)
        return reservations_tell(self, problem);
    self->ours.trouble[0] = '\0';
    self->is_ready = !self->survey.takes_rows || join(self, problem);
    self->checks_anew = true;
    return self->is_ready;
}

static bool only_reserve(bridge *self, fault *problem)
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

static bool work(bridge *self, fault *problem)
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
                    self->ours.holder_serial != self->survey.ours.holder_serial;
    return !self->is_recovering || !has_jobs || member_renew(self, problem);
}

static bool is_done(const bridge *self)
{
    return self->survey.draining && !self->survey.has_leases && self->updates.length == 0 &&
           self->refused[0].count == 0;
}

/* Until the ledger commits, rows are inserted or it is time to renew. */
static bool rest(bridge *self, int bell, fault *problem)
{
    bool notified = false;
    while (database_listen(&self->link, &notified, problem)) {
        if (notified)
            self->exhausted = 0;
        struct pollfd sources[] = { { bell, POLLIN, 0 },
                                    { PQsocket(self->link.connection), POLLIN, 0 } };
        int64_t left_ms = (self->renew_at_us - clock_boot_us() + 999) / 1000;
        if (!self->survey.takes_rows)
            left_ms = LONG_PAUSE_MS;
        if (self->held_up_from_us != 0 && left_ms > SHORT_PAUSE_MS)
            left_ms = SHORT_PAUSE_MS;
        if ((claims_are_wanted(self) && !self->may_hold_rows) || left_ms <= 0 ||
            poll(sources, COUNT_OF(sources), (int)left_ms) <= 0 || sources[0].revents != 0)
            return true;
    }
    return false;
}

static bool has_news(const bridge *self)
{
    const membership *known = &self->survey.ours;
    return self->checks_anew || self->ours.serial != known->serial ||
           self->ours.holder_serial != known->holder_serial ||
           self->ours.reserved.value != known->reserved.value ||
           self->ours.database != known->database ||
           strcmp(self->ours.trouble, known->trouble) != 0;
}

static bool take_turn(bridge *self, int bell, fault *problem)
{
    bool was_ready = self->is_ready;
    if (!(!was_ready ? get_ready : self->survey.takes_rows ? work : only_reserve)(self, problem))
        return false;
    /* The next turn follows at once, since the survey is now out of date. */
    return has_news(self) ? bridge_tell_ledger(self, problem)
                          : !was_ready || rest(self, bell, problem);
}

static void give_up_connection(bridge *self, const fault *problem)
{
    database_close(&self->link);
    self->is_ready = false;
    forget_turn(self);
    for (size_t i = 0; i < COUNT_OF(self->refused); i++) {
        buffer_free(&self->refused[i].bytes);
        self->refused[i].count = 0;
    }
    self->ours = self->survey.ours;
    snprintf(self->ours.trouble, sizeof self->ours.trouble, "%.*s",
             (int)sizeof self->ours.trouble - 1, problem->text);
    if (strcmp(self->ours.trouble, self->survey.ours.trouble) == 0)
        return;
    log_about(LEVEL_WARNING, ABOUT(.reason = problem->text), "cannot work with PostgreSQL");
    (void)bridge_tell_ledger(self, &(fault){ 0 });
}

static bridge bridge_new(const settings *config, ledger_caller *perform, void *caller)
{
    return (bridge){ .config = config,
                     .perform = perform,
                     .caller = caller,
                     .survey_call.operation = &op_rows_survey };
}

static void release(bridge *self)
{
    database_close(&self->link);
    op_release(&self->survey_call);
    buffer_free(&self->rulings);
    buffer_free(&self->receipts);
    buffer_free(&self->claimed.numbers);
    buffer_free(&self->claimed.inheritances);
    buffer_free(&self->claimed.packed);
}

void bridge_run(const settings *config, int bell, ledger_caller *perform, void *caller)
{
    bridge self = bridge_new(config, perform, caller);
    for (uint32_t failures = 0;;) {
        fault problem;
        bell_hush(bell);
        bool surveyed = survey_ledger(&self, &problem);
        if (surveyed && is_done(&self))
            break;
        bool was_ready = self.is_ready;
        if (surveyed && take_turn(&self, bell, &problem)) {
            failures = was_ready ? 0 : failures;
            continue;
        }
        give_up_connection(&self, &problem);
        if (self.survey.draining && !was_ready)
            break;
        usleep((useconds_t)backoff_wait(rejoin_pace, ++failures, 0).ms * 1000);
    }
    release(&self);
}

/* Leaves it to the supervisor's bridge, for as long as that gets on. */
static bool await_reservations(bridge *self, fault *problem)
{
    job_number last = self->survey.last_job;
    for (int64_t limit_us = 0; self->ours.reserved.value < last.value;) {
        job_number before = self->ours.reserved;
        if (limit_us == 0)
            limit_us = clock_boot_us() + SERVICE_PATIENCE_US;
        else if (clock_boot_us() >= limit_us)
            return FAIL(problem, FAULT_UNAVAILABLE, "%s",
                        self->ours.trouble[0] != '\0' ? self->ours.trouble
                                                      : "the service has not done so yet");
        usleep(SHORT_PAUSE_MS * 1000);
        if (!survey_ledger(self, problem))
            return false;
        limit_us = self->ours.reserved.value == before.value ? limit_us : 0;
    }
    return true;
}

static bool make_reservations(bridge *self, fault *problem)
{
    while (!self->is_ready || self->ours.reserved.value < self->survey.last_job.value)
        if (!take_turn(self, -1, problem) || !survey_ledger(self, problem))
            return false;
    return true;
}

bool bridge_reserve_ids(const settings *config, ledger_caller *perform, void *caller,
                        fault *problem)
{
    bridge self = bridge_new(config, perform, caller);
    bool done = survey_ledger(&self, problem) &&
                (self.survey.is_served ? await_reservations : make_reservations)(&self, problem);
    release(&self);
    return done;
}
