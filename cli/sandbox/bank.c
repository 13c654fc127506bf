#include "cli/sandbox/bank.h"

#include <stdlib.h>

#include "core/json.h"

/* How often something has been asked for, and the script that a send left for it. */
typedef struct {
    uint64_t count;
    script script;
} scripted_count;

/* Something to do later: decide a booking, or else land a late instruction. */
typedef struct errand {
    LIST_ENTRY(errand) link;
    ev_timer timer;
    bank *gateway;
    booking *undecided;
    booking_status decision;
    petition late;
} errand;

static void announce(const bank *gateway, const booking *entry)
{
    if (gateway->callbacks == NULL || entry->status == BOOKING_PROCESSING)
        return;
    buffer body = { 0 };
    gateway->dialect->write_callback(entry, &body);
    callbacks_add(gateway->callbacks, entry->id, buffer_span(&body));
    buffer_free(&body);
}

static void leave_script(name_index *index, const char *name, const script *steps)
{
    if (steps->text[0] != '\0')
        ((scripted_count *)index_get(index, name, sizeof(scripted_count)))->script = *steps;
}

static entry_result enter(bank *gateway, const petition *asked, fate_effect effect, booking **entry)
{
    instruction order = asked->instruction;
    if (effect == EFFECT_WRONG_AMOUNT)
        order.amount_minor *= 100;
    booking_status status = effect == EFFECT_DECLINE ? BOOKING_FAILED : BOOKING_SUCCEEDED;
    if (effect == EFFECT_SUCCEED_LATER || effect == EFFECT_DECLINE_LATER)
        status = BOOKING_PROCESSING;

    entry_result result = books_enter(&gateway->books, &order, status,
                                      effect == EFFECT_SAME_ID ? "tx_same" : NULL, entry);
    gateway->figures.replays += result == ENTRY_REPLAYED;
    gateway->figures.changed_bodies += result == ENTRY_KEY_REUSED;
    if (result == ENTRY_MADE) {
        leave_script(&gateway->refunds_by_charge, (*entry)->id, &asked->refunds);
        announce(gateway, *entry);
    }
    return result;
}

static void drop_errand(errand *task)
{
    ev_timer_stop(task->gateway->loop, &task->timer);
    LIST_REMOVE(task, link);
    free(task);
}

static void run_errand(errand *task)
{
    bank *gateway = task->gateway;
    if (task->undecided != NULL) {
        books_decide(&gateway->books, task->undecided, task->decision);
        announce(gateway, task->undecided);
    } else {
        booking *entry = NULL;
        enter(gateway, &task->late, EFFECT_SUCCEED, &entry);
        gateway->figures.late_pending--;
    }
    drop_errand(task);
}

static void on_errand_due(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop;
    (void)events;
    run_errand(timer->data);
}

static errand *add_errand(bank *gateway, duration wait)
{
    errand *task = must_have(calloc(1, sizeof *task));
    task->gateway = gateway;
    LIST_INSERT_HEAD(&gateway->errands, task, link);
    ev_timer_init(&task->timer, on_errand_due, duration_seconds(wait), 0);
    task->timer.data = task;
    ev_now_update(gateway->loop);
    ev_timer_start(gateway->loop, &task->timer);
    return task;
}

static void execute(bank *gateway, const petition *asked, fate_effect effect, sandbox_reply *reply)
{
    static const refusal refusals[] = {
        [ENTRY_KEY_REUSED] = REFUSAL_KEY_REUSED,
        [ENTRY_NO_SUCH_CHARGE] = REFUSAL_NO_SUCH_CHARGE,
        [ENTRY_EXCEEDS_CHARGE] = REFUSAL_EXCEEDS_CHARGE,
    };
    booking *entry = NULL;
    entry_result result = enter(gateway, asked, effect, &entry);
    if (entry == NULL) {
        gateway->dialect->refuse(refusals[result], NULL, reply);
        return;
    }
    if (result == ENTRY_MADE && entry->status == BOOKING_PROCESSING) {
        errand *task = add_errand(gateway, gateway->faults.decide_after);
        task->undecided = entry;
        task->decision = effect == EFFECT_SUCCEED_LATER ? BOOKING_SUCCEEDED : BOOKING_FAILED;
    }
    gateway->dialect->answer(entry, ASKS_SEND, reply);
}

static fate serve_send(bank *gateway, const petition *asked, sandbox_reply *reply)
{
    const instruction *order = &asked->instruction;
    leave_script(&gateway->queries_by_key, order->key, &asked->queries);
    scripted_count *refunds = index_find(&gateway->refunds_by_charge, order->charge);
    uint64_t *count =
        refunds != NULL ? &refunds->count
                        : index_get(&gateway->sends_by_reference, order->reference, sizeof *count);
    const script *own = refunds != NULL ? &refunds->script : &asked->sends;
    fate met = faults_fate_of_send(&gateway->faults, own, order->reference, *count);
    reply->delay = faults_delay(&gateway->faults, order->reference, (*count)++);
    gateway->figures.fates[fate_number(&met)]++;

    if (met.effect == EFFECT_LAND_LATE) {
        add_errand(gateway, gateway->faults.late_by)->late = *asked;
        gateway->figures.late_pending++;
    } else if (met.effect != EFFECT_NONE) {
        execute(gateway, asked, met.effect, reply);
    }
    return met;
}

static fate serve_query(bank *gateway, const instruction *order, sandbox_reply *reply)
{
    scripted_count *asked = index_get(&gateway->queries_by_key, order->key, sizeof *asked);
    fate met = faults_fate_of_query(&gateway->faults, &asked->script, order->key, asked->count);
    reply->delay = faults_delay(&gateway->faults, order->key, asked->count++);

    const booking *entry = books_look_up(&gateway->books, order->kind, order->key);
    if (gateway->refuses_queries)
        gateway->dialect->refuse(REFUSAL_NO_QUERIES, NULL, reply);
    else if (entry == NULL)
        gateway->dialect->refuse(REFUSAL_NOT_FOUND, NULL, reply);
    else
        gateway->dialect->answer(entry, ASKS_QUERY, reply);
    return met;
}

static void reword(const bank *gateway, const fate *met, sandbox_reply *reply)
{
    if (met->wording == SAY_INVALID || met->wording == SAY_NOT_FOUND) {
        buffer_cut(&reply->body, 0);
        gateway->dialect->refuse(met->wording == SAY_INVALID ? REFUSAL_INVALID : REFUSAL_NOT_FOUND,
                                 NULL, reply);
    }
    faults_spoil(&gateway->faults, met, reply);
}

static void record(bank *gateway, const sandbox_request *request, const instruction *order,
                   const fate *met)
{
    buffer *out = &gateway->requests;
    json_open(out, NULL, '{');
    json_put_time(out, "time", clock_wall());
    json_put_text(out, "method", request->method);
    json_put_text(out, "path", request->path);
    json_put_text(out, "key", order->key);
    json_put_text(out, "reference", order->reference);
    json_put_word(out, "fate", met->name);
    json_put_span(out, "body", request->body);
    buffer_add_text(out, "}\n");
}

void bank_serve(bank *gateway, const sandbox_request *request, sandbox_reply *reply)
{
    const dialect *spoken = gateway->dialect;
    petition asked = { 0 };
    fault problem;
    bool well_formed = spoken->read(request, &asked, &problem);
    if (asked.asks == ASKS_NOTHING) {
        spoken->refuse(REFUSAL_NO_ROUTE, NULL, reply);
        return;
    }
    ++*(asked.asks == ASKS_SEND ? &gateway->figures.sends : &gateway->figures.queries);
    reply->counted = true;

    fate met = { .name = "" };
    if (gateway->api_key != NULL && !spoken->is_authorised(request, gateway->api_key))
        spoken->refuse(REFUSAL_UNAUTHORISED, NULL, reply);
    else if (!well_formed)
        spoken->refuse(REFUSAL_INVALID, problem.text, reply);
    else if (asked.asks == ASKS_SEND)
        met = serve_send(gateway, &asked, reply);
    else
        met = serve_query(gateway, &asked.instruction, reply);
    reword(gateway, &met, reply);
    if (gateway->records)
        record(gateway, request, &asked.instruction, &met);
}

static void for_each_errand(bank *gateway, void (*end)(errand *task))
{
    for (errand *next = LIST_FIRST(&gateway->errands); next != NULL;) {
        errand *task = next;
        next = LIST_NEXT(task, link);
        end(task);
    }
}

void bank_release(bank *gateway)
{
    for_each_errand(gateway, run_errand);
}

void bank_close(bank *gateway)
{
    for_each_errand(gateway, drop_errand);
    if (gateway->callbacks != NULL)
        callbacks_stop(gateway->callbacks);
    books_free(&gateway->books);
    buffer_free(&gateway->requests);
    index_free(&gateway->sends_by_reference);
    index_free(&gateway->queries_by_key);
    index_free(&gateway->refunds_by_charge);
}
