/* An operator who presses any button at any time, but resolves a job only as the gateway's books
 * show it. A verdict may be given long after they showed that, and more than once. */
#include <string.h>

#include "store/jobs/apply.h"
#include "store/jobs/gateways.h"
#include "store/jobs/jobs.h"
#include "tests/sim/world.h"

typedef struct {
    sim_job *subject;
    job_input ruling;
} old_verdict;

static bool act(world *sim, transaction *open, sim_job *subject, job *stored, job_input *input)
{
    error problem;
    job_state before = stored->status.state;
    uint32_t attempt = stored->status.attempt;
    input->details.actor = SPAN_LITERAL("operator");
    bool done = ledger_apply(open, stored, input, &problem);
    TRACE(sim, "#%" PRIu64 " %s %d: %s", subject->number.value, input_kind_name(input->kind),
          input->action.resolution, done ? "done" : problem.text);
    REQUIRE(done || problem.kind == ERROR_CONFLICT, sim, subject, "%s", problem.text);
    if (!done) {
        sim->counts->sights[SIGHT_ACTION_REFUSED]++;
        return false;
    }
    sim->counts->sights[SIGHT_NEW_ATTEMPT] += stored->status.attempt != attempt ? 1 : 0;
    subject->was_stopped |= input->kind == INPUT_CANCEL || input->kind == INPUT_COMPENSATE;
    subject->was_resolved |= input->kind == INPUT_RESOLVE;
    subject->to_be_undone |= input->kind == INPUT_COMPENSATE;
    subject->was_refused |=
        input->kind == INPUT_RESOLVE && input->action.resolution == RESOLVE_FAILED;
    if (input->action.retry.data.length > 0)
        subject->asked.data = input->action.retry.data;
    if (input->action.retry.run_at.unix_ms != 0)
        subject->run_at = input->action.retry.run_at;
    /* Rule 1: only the retry of a failure builds the body afresh. */
    for (order *each = subject->orders; each != NULL && before == STATE_FAILED;
         each = each->earlier)
        each->body = 0;
    watch_expect(sim, subject, input);
    watch_job(sim, open, subject, stored);
    return true;
}

static bool has_a_send_on_its_way(const world *sim, const sim_job *subject)
{
    for (const exchange *each = subject->sends; each != NULL; each = each->earlier)
        if (call_is_on_its_way(sim, each))
            return true;
    return false;
}

/* Nobody can see a request that is on its way. With a settle_time it is for bursar to refuse until
 * that has passed; without one, the operator must somehow know. */
static bool knows_of_a_send(const world *sim, const sim_job *subject)
{
    const sim_endpoint *gateway = subject->gateway;
    return (gateway->policy->pinned.capabilities.settle_time.ms == 0 ||
            gateway->capabilities_changed >= subject->first_leased) &&
           has_a_send_on_its_way(sim, subject);
}

static bool key_was_executed(const sim_job *subject, const job *stored)
{
    for (const payment *each = subject->payments; each != NULL; each = each->earlier)
        if (each->under->attempt == stored->status.attempt)
            return true;
    return false;
}

/* Its refunds stand in the way of giving a charge another gateway id. */
static void cancel_refunds(world *sim, transaction *open, sim_job *charge, job *stored)
{
    for (sim_job *each = charge->last_refund; each != NULL; each = each->earlier_refund) {
        job refund;
        watch_job(sim, open, each, &refund);
        act(sim, open, each, &refund, &(job_input){ .kind = INPUT_CANCEL });
    }
    watch_job(sim, open, charge, stored);
}

static void resolve(world *sim, transaction *open, sim_job *subject, job *stored)
{
    const payment *standing = standing_payment(subject);
    job_input ruling = { .kind = INPUT_RESOLVE, .action.resolution = RESOLVE_SUCCEEDED };
    if (standing != NULL && standing->state == PAYMENT_PAID) {
        const char *known = stored->status.gateway_id.text;
        if (known[0] != '\0' || !one_in(sim, 4))
            ruling.action.gateway_id = standing->id;
        if (known[0] != '\0' && strcmp(known, standing->id.text) != 0)
            cancel_refunds(sim, open, subject, stored);
    } else if (job_is_paid(stored)) {
        /* It was reversed, and the ledger has not heard. */
        ruling.action.gateway_id = payment_once_paid(subject, &stored->status.gateway_id)->id;
    } else if (standing == NULL && !knows_of_a_send(sim, subject)) {
        bool never_ran =
            !key_was_executed(subject, stored) && subject->announced[STATE_SUCCEEDED] == 0;
        ruling.action.resolution =
            never_ran && !one_in(sim, 3) ? RESOLVE_NOT_EXECUTED : RESOLVE_FAILED;
    } else {
        return;
    }
    if (sim->phase != PHASE_FAULTS || !one_in(sim, 3))
        ruling.action.seen = job_version_of(&stored->status);
    bool may_wait = stored->status.state == STATE_REVIEW &&
                    ruling.action.resolution != RESOLVE_SUCCEEDED &&
                    !has_a_send_on_its_way(sim, subject);
    bool is_put_off = may_wait && strikes(sim, FAULT_OLD_VIEW);
    if (is_put_off || (may_wait && strikes(sim, FAULT_REPEATED_ACTION))) {
        old_verdict *kept = world_allocate(sim, sizeof *kept);
        *kept = (old_verdict){ subject, ruling };
        list_add(&sim->verdicts, kept);
    }
    if (!is_put_off)
        act(sim, open, subject, stored, &ruling);
}

/* It does most harm when its job is in review again. */
static void give_an_old_verdict(world *sim, transaction *open)
{
    size_t count = list_count(&sim->verdicts);
    old_verdict *kept = list_at(&sim->verdicts, pick(sim, count));
    for (int tries = 0; tries < 8 && kept->subject->state != STATE_REVIEW; tries++)
        kept = list_at(&sim->verdicts, pick(sim, count));
    job stored;
    watch_job(sim, open, kept->subject, &stored);
    bool would_do_harm =
        stored.status.state == STATE_REVIEW && standing_payment(kept->subject) != NULL;
    if (!act(sim, open, kept->subject, &stored, &kept->ruling))
        sim->counts->sights[SIGHT_STALE_VERDICT_REFUSED] += would_do_harm;
}

static void retry(world *sim, transaction *open, sim_job *subject, job *stored)
{
    job_input again = { .kind = INPUT_RETRY };
    if (stored->status.state == STATE_FAILED && one_in(sim, 2))
        again.action.retry.data = clients_new_data(sim);
    if (stored->status.state == STATE_FAILED && one_in(sim, 4))
        again.action.retry.run_at.unix_ms = clocks_wall(sim).unix_ms + roll(sim, 1, 20000);
    if (one_in(sim, 3))
        again.action.retry.attempt = 1 + pick(sim, 2);
    act(sim, open, subject, stored, &again);
}

static void look_at(world *sim, transaction *open, sim_job *subject)
{
    job stored;
    watch_job(sim, open, subject, &stored);
    if (strikes(sim, FAULT_STATEMENT))
        statements_reconcile(sim, open, subject, &stored);
    if (strikes(sim, FAULT_ADOPTION))
        statements_adopt(sim, open, subject, &stored);
    bool lacks_id = job_is_paid(&stored) && stored.status.gateway_id.text[0] == '\0';
    if (strikes(sim, FAULT_CANCEL))
        act(sim, open, subject, &stored, &(job_input){ .kind = INPUT_CANCEL });
    else if (strikes(sim, FAULT_COMPENSATE))
        act(sim, open, subject, &stored, &(job_input){ .kind = INPUT_COMPENSATE });
    else if ((subject->state == STATE_REVIEW || lacks_id) &&
             (sim->phase == PHASE_RESOLVING || strikes(sim, FAULT_RESOLVE)))
        resolve(sim, open, subject, &stored);
    /* Perhaps of the job that has just been resolved as failed. */
    if (strikes(sim, FAULT_RETRY))
        retry(sim, open, subject, &stored);
}

/* Half of the time, one that wants attention. */
static sim_job *choose_job(world *sim, transaction *open)
{
    sim_job *any = watch_any_job(sim, one_in(sim, 2));
    if (any == NULL || one_in(sim, 2))
        return any;
    job_filter wanted = { .states = STATE_BIT(one_in(sim, 3) ? STATE_FAILED : STATE_REVIEW) };
    sim_job *found = list_at(&sim->jobs, jobs_next(open, &wanted, any->number).value);
    return found != NULL ? found : any;
}

static void set_pause(world *sim, transaction *open, sim_endpoint *gateway, bool paused)
{
    TRACE(sim, "%s is %s", gateway->name.text, paused ? "paused" : "resumed");
    gateways_pause(open, &gateway->name, paused, SPAN_LITERAL("operator"), SPAN_LITERAL(""));
    gateway->paused = paused;
}

static void resend(world *sim, transaction *open)
{
    error problem;
    const endpoint_name *receiver =
        &sim->rules.receivers[pick(sim, sim->rules.receiver_count)].name;
    uint64_t last = events_last(open).value;
    event_number number = { last - pick(sim, last < 50 ? last : 50) };
    REQUIRE(outbox_send_again(open, receiver, number, &problem), sim, NULL, "%s", problem.text);
}

static void resolve_all(world *sim, transaction *open)
{
    for (size_t number = 1; number < list_count(&sim->jobs); number++) {
        sim_job *subject = list_at(&sim->jobs, number);
        bool holds_refunds = subject != NULL && subject->lacks_gateway_id &&
                             (subject->last_refund != NULL || subject->to_be_undone);
        if (holds_refunds || (subject != NULL && subject->state == STATE_REVIEW))
            look_at(sim, open, subject);
    }
}

void operator_act(world *sim, transaction *open)
{
    for (sim_endpoint *each = sim->endpoints; each < sim->endpoints + sim->rules.gateway_count;
         each++)
        if (each->paused && (sim->phase != PHASE_FAULTS || one_in(sim, 10)))
            set_pause(sim, open, each, false);
    for (; sim->jobs_to_look_at > 0; sim->jobs_to_look_at--) {
        sim_job *subject = choose_job(sim, open);
        if (subject != NULL)
            look_at(sim, open, subject);
        if (sim->phase == PHASE_FAULTS && list_count(&sim->verdicts) > 0)
            give_an_old_verdict(sim, open);
        if (strikes(sim, FAULT_PAUSE))
            set_pause(sim, open, &sim->endpoints[pick(sim, sim->rules.gateway_count)], true);
        if (sim->rules.receiver_count > 0 && events_last(open).value > 0 &&
            strikes(sim, FAULT_RESEND))
            resend(sim, open);
    }
    if (sim->phase == PHASE_RESOLVING)
        resolve_all(sim, open);
}
