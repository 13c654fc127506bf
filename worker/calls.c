/* Making leased calls, and reporting how each one ended. */
#include <stdio.h>
#include <string.h>

#include "core/rehearsal.h"
#include "store/jobs/reports.h"
#include "worker/worker_state.h"

enum {
    /* A call that has waited this many prefetch windows is given back: the gateway has slowed down.
     */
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

static void push_report(call *leased, report *told, int64_t now_us)
{
    worker *self = leased->way->self;
    if (leased->job.value == 0)
        told->delivery = (delivery){ leased->way->endpoint->name, leased->event, leased->fence };
    buffer_cut(&self->message, 0);
    report_encode(told, &self->message);
    ring_push(&self->results, buffer_span(&self->message));
    board_mark_slot(self->worker_slot, leased->slot, leased->fence, SLOT_REPORTED);
    self->ring_promised -= leased->ring_bytes;
    self->leased--;
    TAILQ_INSERT_HEAD(&self->spare, leased, line);
    if (self->unannounced_us == 0)
        self->unannounced_us = now_us;
}

static void give_back(call *leased, int64_t now_us)
{
    report told = report_on(leased, INPUT_LEASE_RETURNED);
    if (leased->is_probe)
        leased->way->limiter->probe_at_us = now_us;
    push_report(leased, &told, now_us);
}

/* The settings have changed since the job was submitted, or the gateway gave an unusable id. */
static void report_unfit(call *leased, int64_t now_us)
{
    report told = report_on(leased, INPUT_ANSWER);
    told.input.result.news.answer.verdict =
        moves_money(leased) ? VERDICT_REJECTED : VERDICT_UNKNOWN;
    TEXT_COPY(told.input.result.news.answer.code.text, SPAN_LITERAL("unfit_for_gateway"));
    told.input.details = (input_details){ .began = clock_wall(),
                                          .worker_pid = (uint32_t)leased->way->self->pid,
                                          .note = buffer_span(&leased->request.body) };
    if (leased->is_probe)
        leased->way->limiter->probe_at_us = now_us;
    push_report(leased, &told, now_us);
}

static bool is_forbidden(const call *leased)
{
    if (leased->member_until_us != NEVER_US && clock_boot_us() >= leased->member_until_us)
        return true;
    return moves_money(leased) &&
           (leased->way->limiter->paused ||
            (leased->not_after.unix_ms != 0 && clock_wall().unix_ms >= leased->not_after.unix_ms));
}

/* This narrows the gap between "the lease is mine" and the bytes leaving. Nothing can close it. */
static bool may_send(void *subject)
{
    call *leased = subject;
    leased->kept_back = clock_boot_us() >= leased->expires_us || is_forbidden(leased);
    if (!leased->kept_back)
        board_mark_slot(leased->way->self->worker_slot, leased->slot, leased->fence, SLOT_SENDING);
    return !leased->kept_back;
}

static void name_status(outcome_code *code, uint32_t status)
{
    snprintf(code->text, sizeof code->text, "http_%u", status);
}

static failure_class failure_without_reply(const exchange_result *result, outcome_code *code)
{
    TEXT_COPY(code->text, span_of(result->code));
    return result->left ? FAILURE_SILENT : FAILURE_UNREACHABLE;
}

static void note_kind_of_gateway(const route *way, bool is_sandbox, verdict said)
{
    bool is_practice = is_sandbox || way->is_test_mode;
    atomic_bool *flag = is_practice ? &way->limiter->rehearsed : &way->limiter->paid;
    bool counts = is_practice ? said != VERDICT_UNKNOWN && said != VERDICT_NOT_EXECUTED
                              : said == VERDICT_SUCCEEDED || said == VERDICT_ACCEPTED;
    if (counts && !*flag)
        *flag = true;
}

static failure_class read_answer(const call *leased, const exchange_result *result, answer *said)
{
    if (!result->whole) {
        said->verdict = result->left ? VERDICT_UNKNOWN : VERDICT_NOT_EXECUTED;
        return failure_without_reply(result, &said->code);
    }
    bool is_sandbox =
        leased->way->is_local && message_header(&result->reply, SANDBOX_HEADER).length > 0;
    if (is_sandbox && leased->is_live) {
        leased->way->limiter->refused_as_live = true;
        said->verdict = moves_money(leased) ? VERDICT_NOT_EXECUTED : VERDICT_UNKNOWN;
        TEXT_COPY(said->code.text, SPAN_LITERAL("sandbox"));
        return FAILURE_MISCONFIGURED;
    }
    failure_class cause = adapter_read_reply(&leased->about, &result->reply, said);
    note_kind_of_gateway(leased->way, is_sandbox, said->verdict);
    if (said->code.text[0] == '\0' &&
        (cause != FAILURE_NONE || said->verdict == VERDICT_REJECTED || said->flaw[0] != '\0'))
        name_status(&said->code, result->reply.status);
    return cause;
}

static failure_class read_receipt(const exchange_result *result, report *told)
{
    uint32_t status = result->reply.status;
    outcome_code *code = &told->input.result.news.answer.code;
    told->outcome = status / 100 == 2 ? DELIVERY_DONE : DELIVERY_FAILED;
    if (told->outcome == DELIVERY_DONE)
        return FAILURE_NONE;
    if (status < 200)
        return failure_without_reply(result, code);
    name_status(code, status);
    return status == 429 ? FAILURE_THROTTLING : FAILURE_FAILING;
}

static input_details describe(const call *leased, const exchange_result *result, const answer *said,
                              int64_t now_us)
{
    buffer *kept = &leased->way->self->kept;
    buffer_cut(kept, 0);
    buffer_add_text(kept, leased->request.method);
    buffer_add_text(kept, " ");
    buffer_add_span(kept, buffer_span(&leased->request.path));
    size_t line_length = kept->length;
    adapter_keep_reply(leased->way->gateway, &result->reply, kept);
    return (input_details){
        .began = leased->began,
        .took_us = now_us - leased->began_us,
        .worker_pid = (uint32_t)leased->way->self->pid,
        .http_status = result->reply.status,
        .request_line = { kept->bytes, line_length },
        .request_body = buffer_span(&leased->request.body),
        .answer_body = { kept->bytes + line_length, kept->length - line_length },
        .note = span_of(result->whole ? said->flaw : result->cause),
    };
}

static void note_health(const call *leased, failure_class cause, duration retry_after,
                        int64_t now_us)
{
    route *way = leased->way;
    call_health health = {
        .cause = cause,
        .subject = leased->job.value + leased->event.value,
        .was_probe = leased->is_probe,
        .was_watch = leased->is_watch,
        .retry_after = retry_after,
    };
    limiter_note(way->limiter, &health, way->endpoint->backoff, now_us);
    /* After a failure nothing is leased ahead until a call has gone well again. */
    double took_us = (double)(now_us - leased->began_us + 1);
    if (cause != FAILURE_NONE)
        way->latency_us = 0;
    else
        way->latency_us += (took_us - way->latency_us) / (way->latency_us > 0 ? 32 : 1);
}

static void end_call(void *subject, const exchange_result *result)
{
    call *leased = subject;
    route *way = leased->way;
    int64_t now_us = clock_boot_us();
    TAILQ_REMOVE(&way->flying, leased, line);
    way->flying_count--;
    if (leased->kept_back) {
        give_back(leased, now_us);
        return;
    }
    report told = report_on(leased, INPUT_ANSWER);
    told.input.result.maybe_sent = result->left;
    if (way->gateway != NULL) {
        note_health(leased, read_answer(leased, result, &told.input.result.news.answer),
                    result->retry_after, now_us);
        told.input.details = describe(leased, result, &told.input.result.news.answer, now_us);
        if (leased->wants_time && result->whole)
            way->limiter->peer_time_ms = transport_peer_time(result->reply.source).unix_ms;
        counters_note_call(&way->self->worker_slot->counters[way->limiter_index],
                           told.input.result.news.answer.verdict, told.input.details.took_us);
    } else {
        note_health(leased, read_receipt(result, &told), result->retry_after, now_us);
    }
    way->self->calls++;
    push_report(leased, &told, now_us);
}

const transport_hooks call_hooks = { may_send, end_call };

static void start(call *leased, int64_t now_us)
{
    route *way = leased->way;
    TAILQ_INSERT_TAIL(&way->flying, leased, line);
    way->flying_count++;
    leased->began = clock_wall();
    if (way->receiver != NULL)
        request_sign_as_webhook(&leased->request, &way->receiver->secret, leased->event_id.text,
                                leased->began);
    else if (adapter_sign(&leased->about, leased->began, &leased->request))
        now_us = clock_boot_us();
    leased->began_us = now_us;
    duration left = { (leased->expires_us - REPORT_MARGIN_US - now_us) / 1000 };
    transport_start(way->carrier, &leased->request,
                    left.ms < way->endpoint->timeout.ms ? left : way->endpoint->timeout, leased);
}

/* The last moment at which it is still worth starting. */
static int64_t start_by_us(const call *leased)
{
    const route *way = leased->way;
    int64_t patience =
        leased->leased_us + MOST_PREFETCH_WINDOWS_WAITED * leasing_prefetch_window_us(way->self);
    /* Any later, and its time-out would have to be cut. On a disk so slow that the lease's own
     * commit takes longer than that, it is, by up to half. */
    int64_t whole = leased->expires_us - way->endpoint->timeout.ms * 1000 - REPORT_MARGIN_US;
    int64_t latest = whole > leased->leased_us ? whole : whole + way->endpoint->timeout.ms * 500;
    return patience < latest ? patience : latest;
}

static bool should_give_back(const call *leased, int64_t now_us)
{
    const route *way = leased->way;
    return way->self->worker_slot->draining || is_forbidden(leased) ||
           now_us > start_by_us(leased) || now_us < way->limiter->quiet_until_us ||
           (limiter_is_down(way->limiter) && !leased->is_probe);
}

void calls_advance(route *way, int64_t now_us)
{
    for (call *leased = TAILQ_LAST(&way->waiting, call_line);
         leased != NULL && leased->leased_us == 0; leased = TAILQ_PREV(leased, call_line, line))
        leased->leased_us = now_us;
    for (call *leased; (leased = TAILQ_FIRST(&way->waiting)) != NULL;) {
        bool unwanted = should_give_back(leased, now_us);
        int64_t turn_us = 0;
        if (!unwanted && !leased->is_unfit)
            turn_us = way->flying_count < way->permits
                          ? limiter_take_turn(way->limiter, way->interval_us, now_us)
                          : NEVER_US;
        if (turn_us != 0) {
            wake_at(way->self, turn_us);
            wake_at(way->self, start_by_us(leased) + 1);
            break;
        }
        TAILQ_REMOVE(&way->waiting, leased, line);
        way->waiting_count--;
        if (unwanted)
            give_back(leased, now_us);
        else
            (leased->is_unfit ? report_unfit : start)(leased, now_us);
    }
    uint32_t flying = way->flying_count;
    transport_kick(way->carrier);
    if (way->flying_count < flying)
        wake_at(way->self, now_us);
}
