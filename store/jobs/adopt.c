/* Recording payments that another system made. admit.h has the contracts. */
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "core/adoption.h"
#include "store/db/disk_space.h"
#include "store/jobs/admit.h"
#include "store/jobs/apply.h"
#include "store/jobs/jobs.h"
#include "store/reconcile/seen_rows.h"
#include "store/recovery/settings_log.h"

/* A history entry and an event. */
enum { ADOPTION_BYTES = 1024 };

/* Replaces a name that is no job's id, but the key of one, with that job's id. It looks at the
 * request's gateway, or at any if it names none. */
static bool resolve_name(transaction *open, const job_request *request, job_kind kind,
                         const char *text, job_id *name, error *problem)
{
    job found;
    if (jobs_find(open, name, &found, problem))
        return true;
    const policies *rules = ledger_rules(open);
    idempotency_key key;
    TEXT_COPY(key.text, span_of(text));
    for (uint32_t i = 0; i < rules->gateway_count && problem->kind == ERROR_NOT_FOUND; i++) {
        const endpoint_name *gateway = &rules->gateways[i].name;
        uint32_t attempt = 0;
        if (request_may_be_at(request, gateway) &&
            seen_rows_find_by_key(open, gateway, kind, &key, &found, &attempt, problem)) {
            *name = found.request.id;
            return true;
        }
    }
    return problem->kind == ERROR_NOT_FOUND;
}

static int compare_ids(const void *left, const void *right)
{
    return strcmp(left, right);
}

/* A tree for tfind. */
static void *ids_of_charges(span packed)
{
    void *ids = NULL;
    for (job_request request; request_unpack(&packed, &request);)
        if (job_kinds[request.kind].refundable && tfind(request.id.text, &ids, compare_ids) == NULL)
            must_have(tsearch(must_have(strdup(request.id.text)), &ids, compare_ids));
    return ids;
}

static bool lacks_its_charge(transaction *open, const job_request *request, void *const *charges)
{
    job charge;
    error problem;
    return job_kinds[request->kind].names_charge &&
           tfind(request->charge.text, charges, compare_ids) == NULL &&
           !jobs_find(open, &request->charge, &charge, &problem) && problem.kind == ERROR_NOT_FOUND;
}

/* The requests as the ledger will know them, with the adoption of each. */
typedef struct {
    buffer packed;
    ARRAY(adoption) adoptions;
    ARRAY(uint64_t) positions; /* among those that were given */
} separated_requests;

static bool separate(transaction *open, admission *intake, separated_requests *out, error *problem)
{
    void *charges = ids_of_charges(intake->packed);
    buffer data = { 0 };
    bool fit = true;
    for (span rest = intake->packed; fit && rest.length > 0; intake->culprit += fit) {
        job_request request;
        adoption given;
        fit = (request_unpack(&rest, &request) ||
               FAIL(problem, ERROR_INVALID, "a packed job is damaged")) &&
              adoption_extract(&request, &given, &data, problem);
        if (fit && given.key.text[0] == '\0' && key_is_derived(request.id.text))
            TEXT_COPY(given.key.text, span_of(request.id.text));
        fit = fit &&
              (given.key.text[0] == '\0' ||
               resolve_name(open, &request, request.kind, given.key.text, &request.id, problem)) &&
              (!job_kinds[request.kind].names_charge ||
               resolve_name(open, &request, KIND_CHARGE, request.charge.text, &request.charge,
                            problem));
        if (fit && given.in_report && lacks_its_charge(open, &request, &charges)) {
            intake->without_charge++;
        } else if (fit) {
            request_pack(&request, &out->packed);
            ARRAY_ADD(&out->positions, intake->culprit);
            ARRAY_ADD(&out->adoptions, given);
        }
    }
    buffer_free(&data);
    tdestroy(charges, free);
    return fit;
}

/* Returns whether it is news. Under a check a job that would be new is not there. */
static bool apply_adoption(transaction *open, const admission *intake, const job_request *request,
                           const adoption *given)
{
    job subject;
    error problem;
    bool found =
        jobs_find(open, &request->id, &subject, &problem) ||
        (problem.kind == ERROR_NOT_FOUND && adopted_find_alias(open, request, &subject, &problem));
    buffer note = { 0 };
    buffer_printf(&note, "Adopted as %s under key \"%s\" and id \"%s\".",
                  given->state == STATE_REVIEW ? "unknown" : job_state_name(given->state),
                  given->key.text, given->id.text);
    bool is_news =
        !found || !jobs_history_has_note(open, &subject, INPUT_ADOPT, buffer_span(&note));
    if (intake->reason.length > 0)
        buffer_printf(&note, " %.*s", SPAN_ARGUMENTS(intake->reason));
    if (is_news && !intake->check_only) {
        job_input news = {
            .kind = INPUT_ADOPT,
            .adoption.news.attempt = found ? subject.status.attempt : 0,
            .adoption.news.answer = { .verdict = given->state == STATE_SUCCEEDED ? VERDICT_SUCCEEDED
                                                                                 : VERDICT_UNKNOWN,
                                      .id = given->id,
                                      .key = given->key },
            .adoption.recovery_gap = open->head.recovery,
            .adoption.state = given->state,
            .adoption.at = given->at,
            .details = { .actor = intake->actor, .note = buffer_span(&note) },
        };
        /* Left as it is, a new job would be sent. So the whole transaction must fail. */
        if (!found || !ledger_apply(open, &subject, &news, &problem))
            transaction_damaged(open, "a record that an adopted job needs");
    }
    buffer_free(&note);
    return is_news;
}

/* The requests that have yet to get their adoptions. */
typedef struct {
    transaction *open;
    admission *intake;
    span rest;
    const adoption *next;
} pending_adoptions;

/* `last` is NULL for all that are left. */
static void apply_up_to(pending_adoptions *pending, const job_id *last)
{
    admission *intake = pending->intake;
    for (job_request request; request_unpack(&pending->rest, &request);) {
        ++*(apply_adoption(pending->open, intake, &request, pending->next++) ? &intake->created
                                                                             : &intake->repeated);
        if (last != NULL && strcmp(request.id.text, last->text) == 0)
            return;
    }
}

/* A refund is stored as pending, and so claims its amount. One that failed must give that back
 * before the next is stored. */
static void apply_when_stored(void *pending, const job *subject, bool is_new)
{
    if (is_new)
        apply_up_to(pending, &subject->request.id);
}

bool ledger_adopt(transaction *open, admission *intake, error *problem)
{
    separated_requests requests = { 0 };
    intake->created = intake->repeated = intake->without_charge = intake->culprit = 0;
    bool fit =
        separate(open, intake, &requests, problem) &&
        (intake->check_only || room_for_new_work(open, intake->culprit * ADOPTION_BYTES, problem));
    pending_adoptions pending = { open, intake, buffer_span(&requests.packed),
                                  requests.adoptions.items };
    admission plain = { .packed = pending.rest,
                        .check_only = intake->check_only,
                        .adoptions = pending.next,
                        .submitter = intake->actor,
                        .visit = apply_when_stored,
                        .visitor = &pending };
    if (fit && requests.packed.length > 0) {
        fit = ledger_admit(open, &plain, problem);
        if (!fit && plain.culprit < requests.positions.count)
            intake->culprit = requests.positions.items[plain.culprit];
    }
    if (fit)
        apply_up_to(&pending, NULL);
    buffer_free(&requests.packed);
    ARRAY_FREE(&requests.adoptions);
    ARRAY_FREE(&requests.positions);
    return fit;
}
