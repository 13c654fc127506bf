/* Clients that submit everything again, and an operator who repeats nothing. */
#include <string.h>

#include "store/admit.h"
#include "store/apply.h"
#include "store/jobs.h"
#include "store/record.h"
#include "tests/sim/lives.h"

static void submit(lives *story, client_job *own)
{
    world *sim = story->sim;
    job earlier;
    fault problem;
    bool is_known = jobs_find(story->open, &own->asked.id, &earlier, &problem);
    sim->counts->sights[SIGHT_PRUNED_JOB_REPEATED] += is_known && job_is_pruned(&earlier);
    buffer_cut(&sim->scratch, 0);
    request_pack(&own->asked, &sim->scratch);
    admission intake = { .packed = buffer_span(&sim->scratch) };
    own->is_dropped = !ledger_admit(story->open, &intake, &problem);
    REQUIRE(!own->is_dropped || (!is_known && own->asked.kind == KIND_REFUND), sim, NULL, "%s",
            problem.text);
    REQUIRE(intake.created == 0 || !is_known, sim, NULL, "never twice: a repeat is taken for new");
}

bool lives_invent_job(lives *story)
{
    world *sim = story->sim;
    if (story->job_count == LIVES_MOST_JOBS)
        return false;
    const job_request *other = &story->jobs[pick(sim, story->job_count)].asked;
    bool is_refund = story->job_count > 0 && other->kind == KIND_CHARGE && one_in(sim, 5);
    job_request asked = { .amount = { roll(sim, 2, 5000), { "EUR" } },
                          .gateway = sim->rules.gateways[pick(sim, sim->rules.gateway_count)].name,
                          .data = clients_new_data(sim) };
    if (is_refund) {
        asked.kind = KIND_REFUND;
        asked.charge = other->id;
        asked.gateway = other->gateway;
        asked.amount.minor_units = other->amount.minor_units / 2;
    }
    snprintf(asked.id.text, sizeof asked.id.text, "job-%u", story->job_count);
    if (strikes(sim, MISHAP_ORDER_KEY))
        asked.order_key.text[0] = (char)('a' + pick(sim, 4));
    if (strikes(sim, MISHAP_RUN_AT))
        asked.run_at.unix_ms = clocks_wall(sim).unix_ms + roll(sim, 1, 60000);
    if (strikes(sim, MISHAP_EXPIRY))
        asked.expires_at.unix_ms = clocks_wall(sim).unix_ms + roll(sim, 60001, 120000);
    story->jobs[story->job_count++].asked = asked;
    return true;
}

void lives_submit_new(lives *story)
{
    if (lives_invent_job(story))
        submit(story, &story->jobs[story->job_count - 1]);
}

void lives_submit_all_again(lives *story)
{
    for (client_job *own = story->jobs; own < story->jobs + story->job_count; own++)
        if (!own->is_dropped)
            submit(story, own);
}

/* After a restore, bursar finds one key that a person gave up, if it can ask; and sends nothing by
 * itself to a gateway that promises nothing. Any other such verdict a person must repeat. */
static bool need_not_be_repeated(const lives *story, const client_job *own)
{
    const policy *rules = rulebook_policy(&story->sim->rules, &own->asked.gateway);
    const promises *made = &rules->terms.promises;
    if (!made->query || rules->queried_by_id != 0)
        return made->idempotency_window.ms == 0 && !made->query;
    return !own->gave_up_a_key &&
           (made->query_window.ms == 0 || made->query_window.ms >= made->idempotency_window.ms);
}

static bool act(lives *story, job *subject, fact action)
{
    fault problem;
    bool done = ledger_apply(story->open, subject, &action, &problem);
    TRACE(story->sim, "\"%s\" %s %d: %s", subject->request.id.text, fact_kind_name(action.kind),
          action.resolution, done ? job_state_name(subject->status.state) : problem.text);
    REQUIRE(done || problem.kind == FAULT_CONFLICT, story->sim, NULL, "%s", problem.text);
    return done;
}

/* As bursar advises when they name another gateway id than the one that was paid. */
static void cancel_refunds(lives *story, job_number charge)
{
    job refund = { .number = { 0 } };
    fault problem;
    while (jobs_read(story->open, jobs_next_refund(story->open, charge, refund.number), &refund,
                     &problem))
        if (job_state_is_open(refund.status.state))
            act(story, &refund, (fact){ .kind = FACT_CANCEL });
}

static bool resolve(lives *story, job *subject, bool may_give_up)
{
    fact ruling = { .kind = FACT_RESOLVE, .resolution = RESOLVE_SUCCEEDED };
    story->sim->counts->reviews[REVIEW_FORGOTTEN] += subject->status.review == REVIEW_FORGOTTEN;
    if (lives_payment_of(story, &subject->request.id, &ruling.answer.id) != NULL) {
        if (!act(story, subject, ruling))
            cancel_refunds(story, subject->number);
        return false;
    }
    ruling.resolution = one_in(story->sim, 2) ? RESOLVE_FAILED : RESOLVE_NOT_EXECUTED;
    return may_give_up && !lives_is_on_its_way(story, &subject->request.id) &&
           act(story, subject, ruling);
}

static void look_at(lives *story, client_job *own)
{
    world *sim = story->sim;
    job subject;
    fault unknown;
    if (!jobs_find(story->open, &own->asked.id, &subject, &unknown))
        return;
    if (subject.status.state == STATE_REVIEW &&
        resolve(story, &subject, need_not_be_repeated(story, own)))
        own->gave_up_a_key = own->was_moved_on = true;
    if (subject.status.state == STATE_FAILED)
        own->was_moved_on |= act(story, &subject, (fact){ .kind = FACT_RETRY });
    else if (one_in(sim, 8) && strikes(sim, MISHAP_COMPENSATE))
        act(story, &subject, (fact){ .kind = FACT_COMPENSATE });
    else if (one_in(sim, 8) && strikes(sim, MISHAP_CANCEL))
        act(story, &subject, (fact){ .kind = FACT_CANCEL });
}

void lives_operate(lives *story, bool calm)
{
    const job_filter in_review = { .has_state = true, .state = STATE_REVIEW };
    for (uint32_t i = 0; i < 6 && !calm && story->job_count > 0; i++)
        look_at(story, &story->jobs[pick(story->sim, story->job_count)]);
    job subject = { .number = { 0 } };
    fault problem;
    while (calm && jobs_read(story->open, jobs_next(story->open, &in_review, subject.number),
                             &subject, &problem))
        resolve(story, &subject, true);
}
