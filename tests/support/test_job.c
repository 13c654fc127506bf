#include "tests/support/test_job.h"

#include <stdlib.h>
#include <string.h>

test_job *test_job_unsubmitted(capabilities made)
{
    test_job *on = keep(must_have(calloc(1, sizeof *on)), free);
    on->job.request = (job_request){ .id = { "a" },
                                     .amount = { 1000, { "USD" } },
                                     .gateway = { "main" },
                                     .data = SPAN_LITERAL("{}") };
    on->policy = (policy){
        .pinned = { .account = 1, .key_form = { 1, 128, "-" }, .capabilities = made },
        .max_sends = 5,
        .timeout = SECONDS(30),
        .lease_grace = SECONDS(5),
        .review_after = HOURS(24),
        .backoff = { SECONDS(1), SECONDS(8) },
    };
    on->now = (instant){ .wall = { 1700000000000 }, .steady = { 1000 }, .boot_began = { 1 } };
    return on;
}

test_job *test_job_new(capabilities made)
{
    test_job *on = test_job_unsubmitted(made);
    test_job_take(on, INPUT_SUBMITTED);
    return on;
}

test_job *test_job_sent(capabilities made, verdict said)
{
    test_job *on = test_job_new(made);
    assert_exchange(on, CALL_SEND, said);
    return on;
}

test_job *test_job_refund(capabilities made, job_state charge_state)
{
    test_job *on = test_job_unsubmitted(made);
    on->charge.request = on->job.request;
    on->charge.request.id = on->job.request.charge = (job_id){ "c" };
    on->charge.status.state = charge_state;
    if (charge_state == STATE_SUCCEEDED)
        on->charge.status.gateway_id = (gateway_id){ "g0" };
    on->job.request.kind = KIND_REFUND;
    on->job.request.amount.minor_units = 400;
    test_job_take(on, INPUT_SUBMITTED);
    on->charge.status.refunds.reserved_minor = 400;
    return on;
}

bool test_job_try(test_job *on, job_input input)
{
    job_status *status = &on->job.status;
    job_status before;
    memcpy(&before, status, sizeof before);
    pinned_set_id(&on->policy.pinned);
    job_context context = {
        .now = on->now,
        .policy = &on->policy,
        .fixed = before.current.pinned.value != 0 ? &on->fixed : NULL,
        .charge = on->job.request.kind == KIND_REFUND ? &on->charge : NULL,
        .behind_another = on->behind_another,
        .gateway_id_elsewhere = on->gateway_id_elsewhere,
    };
    if (!machine_step(&on->job, &input, &context, &on->to_do, &on->refusal)) {
        assert_int_equal(on->refusal.kind, ERROR_CONFLICT);
        assert_memory_equal(&before, status, sizeof before);
        return false;
    }
    if (status->current.pinned.value != before.current.pinned.value)
        on->fixed = on->policy.pinned;
    return true;
}

void test_job_take(test_job *on, input_kind kind)
{
    job_input input = { .kind = kind };
    if (kind == INPUT_LEASE_RETURNED)
        input.result.fence = on->answer.result.fence;
    if (!test_job_try(on, input))
        give_up("refused: %s", on->refusal.text);
}

bool test_job_resolve(test_job *on, resolution as, const char *id)
{
    job_input verdict_of_person = { .kind = INPUT_RESOLVE, .action.resolution = as };
    TEXT_COPY(verdict_of_person.action.gateway_id.text, span_of(id));
    return test_job_try(on, verdict_of_person);
}

void test_job_wait(test_job *on, duration length)
{
    on->now.steady.ms += length.ms;
    on->now.wall.unix_ms += length.ms;
}

void test_job_reboot(test_job *on, duration wall_moves_by, bool synchronised)
{
    on->now.steady.ms++;
    on->now.boot_began = on->now.steady;
    on->now.wall.unix_ms += wall_moves_by.ms;
    on->now.wall_synchronised = synchronised;
}

call_kind test_job_lease_now(test_job *on)
{
    const job_status *status = &on->job.status;
    job_input offer = { .kind = INPUT_LEASE,
                        .offer.fence.value = on->answer.result.fence.value + 1 };
    /* An offer that changes the plan leases nothing, and the queue then makes another. */
    for (int offers = 0; offers < 2 && !job_is_leased(&on->job); offers++)
        assert_true(test_job_try(on, offer));
    if (job_is_leased(&on->job))
        on->answer = (job_input){ .kind = INPUT_ANSWER,
                                  .result.fence = status->lease.fence,
                                  .result.call = status->lease.call,
                                  .result.news.attempt = status->attempt,
                                  .result.maybe_sent = true };
    return status->lease.call;
}

call_kind test_job_lease(test_job *on)
{
    duration wait = { on->job.status.due.ms - on->now.steady.ms };
    if (wait.ms > 0)
        test_job_wait(on, wait);
    return test_job_lease_now(on);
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

void test_job_answer(test_job *on, answer said)
{
    on->answer.result.news.answer = said;
    assert_true(test_job_try(on, on->answer));
}

void test_job_callback(test_job *on, uint32_t attempt, answer said)
{
    assert_true(test_job_try(
        on, (job_input){ .kind = INPUT_CALLBACK, .news.attempt = attempt, .news.answer = said }));
}
