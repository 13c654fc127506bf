#include "tests/support/machine_fixture.h"

#include <stdlib.h>
#include <string.h>

trial *trial_draft(promises made)
{
    trial *on = keep(must_have(calloc(1, sizeof *on)), free);
    on->job.request = (job_request){ .id = { "a" },
                                     .amount = { 1000, { "USD" } },
                                     .gateway = { "main" },
                                     .data = SPAN_LITERAL("{}") };
    on->policy = (policy){
        .terms = { .account = 1, .key_form = { 1, 128, "-" }, .promises = made },
        .max_sends = 5,
        .timeout = SECONDS(30),
        .lease_grace = SECONDS(5),
        .review_after = HOURS(24),
        .backoff = { SECONDS(1), SECONDS(8) },
    };
    on->now = (instant){ .wall = { 1700000000000 }, .steady = { 1000 }, .boot_began = { 1 } };
    return on;
}

trial *trial_new(promises made)
{
    trial *on = trial_draft(made);
    trial_take(on, FACT_SUBMITTED);
    return on;
}

trial *trial_sent(promises made, verdict said)
{
    trial *on = trial_new(made);
    assert_exchange(on, CALL_SEND, said);
    return on;
}

trial *trial_refund(promises made, job_state charge_state)
{
    trial *on = trial_draft(made);
    on->charge.request = on->job.request;
    on->charge.request.id = on->job.request.charge = (job_id){ "c" };
    on->charge.status.state = charge_state;
    if (charge_state == STATE_SUCCEEDED)
        on->charge.status.gateway_id = (gateway_id){ "g0" };
    on->job.request.kind = KIND_REFUND;
    on->job.request.amount.minor_units = 400;
    trial_take(on, FACT_SUBMITTED);
    on->charge.status.refunds_reserved_minor = 400;
    return on;
}

bool trial_try(trial *on, fact happened)
{
    job_status *status = &on->job.status;
    job_status before;
    memcpy(&before, status, sizeof before);
    terms_seal(&on->policy.terms);
    circumstances around = {
        .now = on->now,
        .policy = &on->policy,
        .fixed = before.current.terms.value != 0 ? &on->fixed : NULL,
        .charge = on->job.request.kind == KIND_REFUND ? &on->charge : NULL,
        .behind_another = on->behind_another,
        .gateway_id_elsewhere = on->gateway_id_elsewhere,
    };
    if (!machine_step(&on->job, &happened, &around, &on->to_do, &on->refusal)) {
        assert_int_equal(on->refusal.kind, FAULT_CONFLICT);
        assert_memory_equal(&before, status, sizeof before);
        return false;
    }
    if (status->current.terms.value != before.current.terms.value)
        on->fixed = on->policy.terms;
    return true;
}

void trial_take(trial *on, fact_kind kind)
{
    if (!trial_try(on, (fact){ .kind = kind, .lease = on->answer.lease }))
        give_up("refused: %s", on->refusal.text);
}

bool trial_resolve(trial *on, resolution as, const char *id)
{
    fact verdict_of_person = { .kind = FACT_RESOLVE, .resolution = as };
    TEXT_COPY(verdict_of_person.answer.id.text, span_of(id));
    return trial_try(on, verdict_of_person);
}

void trial_wait(trial *on, duration length)
{
    on->now.steady.ms += length.ms;
    on->now.wall.unix_ms += length.ms;
}

void trial_reboot(trial *on, duration wall_moves_by, bool synchronised)
{
    on->now.steady.ms++;
    on->now.boot_began = on->now.steady;
    on->now.wall.unix_ms += wall_moves_by.ms;
    on->now.wall_synchronised = synchronised;
}

call_kind trial_lease_now(trial *on)
{
    const job_status *status = &on->job.status;
    fact offer = { .kind = FACT_LEASE, .lease.fence.value = on->answer.lease.fence.value + 1 };
    /* An offer that changes the plan leases nothing, and the queue then makes another. */
    for (int offers = 0; offers < 2 && !job_is_leased(&on->job); offers++)
        assert_true(trial_try(on, offer));
    if (job_is_leased(&on->job))
        on->answer = (fact){
            .kind = FACT_ANSWER, .lease = status->lease, .attempt = status->attempt, .left = true
        };
    return status->lease.call;
}

call_kind trial_lease(trial *on)
{
    duration wait = { on->job.status.due.ms - on->now.steady.ms };
    if (wait.ms > 0)
        trial_wait(on, wait);
    return trial_lease_now(on);
}

answer answer_with_id(verdict said, const char *id)
{
    answer made = { .verdict = said };
    TEXT_COPY(made.id.text, span_of(id));
    TEXT_COPY(made.code.text, span_of(verdict_name(said)));
    return made;
}

answer answer_of(verdict said)
{
    bool is_nameless = said == VERDICT_UNKNOWN || said == VERDICT_REJECTED ||
                       said == VERDICT_NOT_EXECUTED || said == VERDICT_NOT_FOUND;
    return answer_with_id(said, is_nameless ? "" : "g1");
}

void trial_answer(trial *on, answer said)
{
    on->answer.answer = said;
    assert_true(trial_try(on, on->answer));
}

void trial_callback(trial *on, uint32_t attempt, answer said)
{
    assert_true(trial_try(on, (fact){ .kind = FACT_CALLBACK, .attempt = attempt, .answer = said }));
}
