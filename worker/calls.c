/* Making leased calls, and reporting how each one ended. */
#include <stdio.h>
#include <string.h>

#include "core/rehearsal.h"
#include "store/jobs/reports.h"
#include "worker/worker_state.h"

enum {
    /* A call that waits this many prefetch windows is given back: the gateway has slowed down. */
    MOST_PREFETCH_WINDOWS_WAITED = 10,
    /* A call ends this long before its lease does, so that it is reported in time. */
    REPORT_MARGIN_US = 20000,
};

static bool moves_money(const call *leased)
{
    return leased->about.call == CALL_SEND || leased->about.call == CALL_PREPARE;
}

static report report_on(const call *leased, input_kind kind)
{
    return (report){
        .job = leased->job,
        .input = { .kind = kind,
                   .result = { .fence = leased->fence,
                               .call = leased->about.call,
                               .news.attempt = leased->about.attempt } },
        .outcome = leased->job.value == 0 ? DELIVERY_NOT_BEGUN : DELIVERY_DONE,
    };
}

static void push_report(call *leased, report *outgoing, int64_t now_us)
{
    worker *self = leased->route->self;
    if (leased->job.value == 0) {
        outgoing->delivery =
            (delivery){ leased->route->endpoint->name, leased->event, .fence = leased->fence };
        outgoing->further = buffer_span(&leased->further_events);
    }
    buffer_cut(&self->message, 0);
    report_encode(outgoing, &self->message);
    ring_push(&self->results, buffer_span(&self->message));
    board_mark_slot(self->worker_slot, leased->slot, leased->fence, SLOT_REPORTED);
    self->ring_reserved -= leased->ring_bytes;
    leasing_free_slot(leased);
    if (self->unannounced_us == 0)
        self->unannounced_us = now_us;
}

/* Ends a lease whose request never left. If it was a probe, the next is due at once. */
static void end_unsent(call *leased, report outgoing, int64_t now_us)
{
    if (leased->is_probe)
        leased->route->limiter->probe_at_us = now_us;
    push_report(leased, &outgoing, now_us);
}

/* The settings have changed since the job was submitted, or the gateway gave an unusable id. */
static report report_build_failure(const call *leased)
{
    report outgoing = report_on(leased, INPUT_ANSWER);
    answer *said = &outgoing.input.result.news.answer;
    said->verdict = moves_money(leased) ? VERDICT_REJECTED : VERDICT_UNKNOWN;
    TEXT_COPY(said->code.text, SPAN_LITERAL("unfit_for_gateway"));
    outgoing.input.details = (input_details){ .began = clock_wall(),
                                              .worker_pid = (uint32_t)leased->route->self->pid,
                                              .note = buffer_span(&leased->request.body) };
    return outgoing;
}

static bool is_forbidden(const call *leased)
{
    if (leased->member_until_us != NEVER_US && clock_boot_us() >= leased->member_until_us)
        return true;
    return moves_money(leased) &&
           (leased->route->limiter->paused ||
            leased->route->self->board->batch_stops > leased->batch_stops ||
            (leased->not_after.unix_ms != 0 && clock_wall().unix_ms >= leased->not_after.unix_ms));
}

/* This narrows the gap between "the lease is mine" and the bytes leaving. Nothing can close it. */
static bool may_send(void *subject)
{
    call *leased = subject;
    leased->kept_back = clock_boot_us() >= leased->expires_us || is_forbidden(leased);
    if (!leased->kept_back)
        board_mark_slot(leased->route->self->worker_slot, leased->slot, leased->fence,
                        SLOT_SENDING);
    return !leased->kept_back;
}

static void name_status(outcome_code *code, uint32_t status)
{
    snprintf(code->text, sizeof code->text, "http_%u", status);
}

static failure_class failure_without_reply(const exchange_result *result, outcome_code *code)
{
    TEXT_COPY(code->text, span_of(result->code));
    return result->maybe_sent ? FAILURE_SILENT : FAILURE_UNREACHABLE;
}

static void note_kind_of_gateway(const worker_route *route, bool is_sandbox, verdict said)
{
    bool is_rehearsal = is_sandbox || route->is_test_mode;
    atomic_bool *flag = is_rehearsal ? &route->limiter->rehearsed : &route->limiter->paid;
    bool counts = is_rehearsal ? said != VERDICT_UNKNOWN && said != VERDICT_NOT_EXECUTED
                               : said == VERDICT_SUCCEEDED || said == VERDICT_ACCEPTED;
    if (counts && !*flag)
        *flag = true;
}

static failure_class read_answer(const call *leased, const exchange_result *result, answer *said)
{
    if (!result->whole) {
        said->verdict = result->maybe_sent ? VERDICT_UNKNOWN : VERDICT_NOT_EXECUTED;
        return failure_without_reply(result, &said->code);
    }
    bool is_sandbox =
        leased->route->is_local && message_header(&result->reply, SANDBOX_HEADER).length > 0;
    if (is_sandbox && leased->is_live) {
        leased->route->limiter->refused_as_live = true;
        said->verdict = moves_money(leased) ? VERDICT_NOT_EXECUTED : VERDICT_UNKNOWN;
        TEXT_COPY(said->code.text, SPAN_LITERAL("sandbox"));
        return FAILURE_MISCONFIGURED;
    }
    failure_class cause = adapter_read_reply(&leased->about, &result->reply, said);
    note_kind_of_gateway(leased->route, is_sandbox, said->verdict);
    if (said->code.text[0] == '\0' &&
        (cause != FAILURE_NONE || said->verdict == VERDICT_REJECTED || said->flaw[0] != '\0'))
        name_status(&said->code, result->reply.status);
    return cause;
}

static failure_class read_delivery_reply(const exchange_result *result, report *outgoing)
{
    uint32_t status = result->reply.status;
    outcome_code *code = &outgoing->input.result.news.answer.code;
    outgoing->outcome = status / 100 == 2 ? DELIVERY_DONE : DELIVERY_FAILED;
    if (outgoing->outcome == DELIVERY_DONE)
        return FAILURE_NONE;
    if (status < 200)
        return failure_without_reply(result, code);
    name_status(code, status);
    return status == 429 ? FAILURE_THROTTLING : FAILURE_FAILING;
}

static input_details describe(const call *leased, const exchange_result *result, const answer *said,
                              int64_t now_us)
{
    buffer *kept = &leased->route->self->kept;
    buffer_cut(kept, 0);
    buffer_add_text(kept, leased->request.method);
    buffer_add_text(kept, " ");
    buffer_add_span(kept, buffer_span(&leased->request.path));
    size_t line_length = kept->length;
    adapter_keep_reply(&leased->about, &result->reply, kept);
    size_t action_start = kept->length;
    if (said->needs_customer)
        adapter_add_action(leased->about.gateway, &result->reply, kept);
    return (input_details){
        .began = leased->began,
        .took_us = now_us - leased->began_us,
        .worker_pid = (uint32_t)leased->route->self->pid,
        .http_status = result->reply.status,
        .request_line = { kept->bytes, line_length },
        .request_body = request_shown_body(&leased->request),
        .answer_body = { kept->bytes + line_length, action_start - line_length },
        .customer_action = { kept->bytes + action_start, kept->length - action_start },
        .note = span_of(result->whole ? said->flaw : result->cause),
    };
}

static void note_health(const call *leased, failure_class cause, verdict said, duration retry_after,
                        int64_t now_us)
{
    worker_route *route = leased->route;
    call_health health = {
        .cause = cause,
        .subject = leased->job.value + leased->event.value,
        .was_probe = leased->is_probe,
        .was_review_query = leased->is_review_query,
        .retry_after = retry_after,
        .call = route->gateway != NULL ? leased->about.call : CALL_NONE,
        .said = said,
    };
    limiter_note(route->limiter, &health, route->endpoint->backoff, now_us);
    /* After a failure nothing is leased ahead until a call has gone well again. */
    double took_us = (double)(now_us - leased->began_us + 1);
    if (cause != FAILURE_NONE)
        route->latency_us = 0;
    else
        route->latency_us += (took_us - route->latency_us) / (route->latency_us > 0 ? 32 : 1);
}

static void end_call(void *subject, const exchange_result *result)
{
    call *leased = subject;
    worker_route *route = leased->route;
    int64_t now_us = clock_boot_us();
    TAILQ_REMOVE(&route->in_flight, leased, link);
    route->in_flight_count--;
    if (leased->kept_back) {
        end_unsent(leased, report_on(leased, INPUT_LEASE_RETURNED), now_us);
        return;
    }
    report outgoing = report_on(leased, INPUT_ANSWER);
    outgoing.input.result.maybe_sent = result->maybe_sent;
    if (route->gateway != NULL) {
        answer *said = &outgoing.input.result.news.answer;
        tokens_note_reply(route->tokens, leased->about.token, result->reply.status);
        failure_class cause = read_answer(leased, result, said);
        note_health(leased, cause, said->verdict, result->retry_after, now_us);
        /* A gateway that is down throttles probes at any rate. */
        if (!leased->is_probe || cause == FAILURE_NONE)
            pace_note(pace_of(leased), leased->operation.bounds, cause, leased->began_us, now_us);
        outgoing.input.details = describe(leased, result, said, now_us);
        if (leased->wants_time && result->whole)
            route->limiter->peer_time_ms = transport_peer_time(result->reply.source).unix_ms;
        counters_note_call(&route->self->worker_slot->counters[route->limiter_index], said->verdict,
                           outgoing.input.details.took_us);
    } else {
        note_health(leased, read_delivery_reply(result, &outgoing), VERDICT_UNKNOWN,
                    result->retry_after, now_us);
    }
    route->self->calls++;
    push_report(leased, &outgoing, now_us);
}

const transport_hooks call_hooks = { may_send, end_call };

static void start(call *leased, int64_t now_us)
{
    worker_route *route = leased->route;
    TAILQ_INSERT_TAIL(&route->in_flight, leased, link);
    route->in_flight_count++;
    leased->began = clock_wall();
    if (route->receiver != NULL)
        webhook_finish(leased);
    else if (adapter_sign(&leased->about, leased->began, &leased->request))
        now_us = clock_boot_us();
    leased->about.token = tokens_authorize(route->tokens, &leased->request);
    leased->began_us = now_us;
    duration left = { (leased->expires_us - REPORT_MARGIN_US - now_us) / 1000 };
    transport_start(route->transport, &leased->request,
                    left.ms < route->endpoint->timeout.ms ? left : route->endpoint->timeout,
                    leased);
}

/* It ends as a call does that cannot connect: unsent, and counted against the gateway. */
static void end_without_token(call *leased, int64_t now_us)
{
    const token_failure *failure = tokens_failure(leased->route->tokens);
    report outgoing = report_on(leased, INPUT_ANSWER);
    answer *said = &outgoing.input.result.news.answer;
    said->verdict = VERDICT_NOT_EXECUTED;
    TEXT_COPY(said->code.text, SPAN_LITERAL("no_token"));
    outgoing.input.details = (input_details){ .began = clock_wall(),
                                              .worker_pid = (uint32_t)leased->route->self->pid,
                                              .note = span_of(failure->why.text) };
    note_health(leased, failure->cause, VERDICT_UNKNOWN, failure->retry_after, now_us);
    push_report(leased, &outgoing, now_us);
}

/* The last moment at which it is still worth starting. */
static int64_t start_by_us(const call *leased)
{
    const worker_route *route = leased->route;
    int64_t longest_wait_us =
        leased->leased_us + MOST_PREFETCH_WINDOWS_WAITED * leasing_prefetch_window_us(route->self);
    /* Any later, and its time-out would have to be cut. On a disk so slow that the lease's own
     * commit takes longer than that, it is, by up to half. */
    int64_t whole = leased->expires_us - route->endpoint->timeout.ms * 1000 - REPORT_MARGIN_US;
    int64_t latest = whole > leased->leased_us ? whole : whole + route->endpoint->timeout.ms * 500;
    return longest_wait_us < latest ? longest_wait_us : latest;
}

static bool should_give_back(const call *leased, int64_t now_us)
{
    const worker_route *route = leased->route;
    return route->self->worker_slot->draining || is_forbidden(leased) ||
           now_us > start_by_us(leased) || now_us < route->limiter->quiet_until_us ||
           (limiter_is_down(route->limiter) && !leased->is_probe);
}

void calls_advance(worker_route *route, int64_t now_us)
{
    for (call *leased = TAILQ_LAST(&route->waiting, call_list);
         leased != NULL && leased->leased_us == 0; leased = TAILQ_PREV(leased, call_list, link))
        leased->leased_us = now_us;
    for (call *leased; (leased = TAILQ_FIRST(&route->waiting)) != NULL;) {
        bool unwanted = should_give_back(leased, now_us);
        int64_t turn_us = 0;
        token_state token = unwanted ? TOKEN_READY : tokens_want(route->tokens, now_us);
        if (!unwanted && !leased->build_failed && token != TOKEN_FAILED)
            turn_us = token == TOKEN_READY && route->in_flight_count < route->permits
                          ? pace_take_turn(pace_of(leased), leased->operation.bounds,
                                           &route->limiter->all_calls, route->spacing, now_us)
                          : NEVER_US;
        if (turn_us != 0) {
            wake_at(route->self, turn_us);
            wake_at(route->self, start_by_us(leased) + 1);
            break;
        }
        TAILQ_REMOVE(&route->waiting, leased, link);
        route->waiting_count--;
        if (unwanted)
            end_unsent(leased, report_on(leased, INPUT_LEASE_RETURNED), now_us);
        else if (leased->build_failed)
            end_unsent(leased, report_build_failure(leased), now_us);
        else if (token == TOKEN_FAILED)
            end_without_token(leased, now_us);
        else
            start(leased, now_us);
    }
    uint32_t in_flight = route->in_flight_count;
    transport_start_queued(route->transport);
    if (route->in_flight_count < in_flight)
        wake_at(route->self, now_us);
}
