#include "store/jobs/admit.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "core/refunds.h"
#include "core/replacement.h"
#include "store/db/blocks.h"
#include "store/db/disk_space.h"
#include "store/jobs/apply.h"
#include "store/jobs/job_records.h"
#include "store/jobs/jobs.h"
#include "store/jobs/rehearsal.h"
#include "store/jobs/replacements.h"
#include "store/recovery/settings_log.h"

/* What a job's status and index entries add to its request. */
enum { OVERHEAD_BYTES = 256 };

/* An id that the requests have mentioned, as a job or as a refund's charge. */
typedef struct {
    uint64_t digest;
    size_t fresh_number;   /* 0 unless it is new; then its place in `fresh`, from 1 */
    int64_t claimed_minor; /* by the new refunds so far */
    bool is_skipped;
} mention;

/* A new request, as it was given. The checks change nothing in it but the gateway. */
typedef struct {
    span packed;
    endpoint_name gateway;
} fresh_entry;

/* Every request is checked before any is stored, since a transaction cannot be undone in part. */
typedef struct {
    transaction *open;
    admission *intake;
    ARRAY(fresh_entry) fresh;
    size_t fresh_bytes;
    mention *mentions; /* in the order of their coming */
    uint32_t mention_count;
    /* A hash table of their numbers, from 1. It is small enough to stay in the processor's cache.
     */
    uint32_t *table;
    size_t places;    /* a power of two */
    bool has_aliases; /* a new id may be that of a payment adopted under its key */
    ARRAY(batch_repeat) elsewhere;
} admission_check;

static void unpack_fresh(const fresh_entry *entry, job_request *request)
{
    span packed = entry->packed;
    INVARIANT(request_unpack(&packed, request), "what was unpacked once can be unpacked again");
    request->gateway = entry->gateway;
}

static bool fresh_request(const admission_check *check, const mention *seen, job_request *request)
{
    if (seen->fresh_number == 0 || seen->fresh_number > check->fresh.count)
        return false;
    unpack_fresh(&check->fresh.items[seen->fresh_number - 1], request);
    return true;
}

static mention *mention_of(admission_check *check, const job_id *id)
{
    uint64_t seed = check->open->book->identity.secret_seed;
    uint64_t digest = XXH3_64bits_withSeed(id->text, strlen(id->text), seed);
    for (size_t place = digest;; place++) {
        uint32_t *number = &check->table[place & (check->places - 1)];
        if (*number == 0) {
            check->mentions[check->mention_count] = (mention){ .digest = digest };
            *number = ++check->mention_count;
        }
        mention *seen = &check->mentions[*number - 1];
        job_request earlier;
        if (seen->digest == digest &&
            (!fresh_request(check, seen, &earlier) || strcmp(earlier.id.text, id->text) == 0))
            return seen;
    }
}

/* A machine that takes over a row knows only the row's batch, and would ask the gateway about
 * another request than was sent. */
static bool batch_must_agree(const admission_check *check, const job_request *request)
{
    const policy *rules = policies_find(ledger_rules(check->open), &request->gateway);
    return check->intake->claim.epoch.value != 0 && rules != NULL && rules->sends_batch;
}

static bool is_repeat(const admission_check *check, job_request *request,
                      const job_request *earlier, const char *where, error *problem)
{
    if (request->gateway.text[0] == '\0')
        request->gateway = earlier->gateway;
    bool has_other_batch = strcmp(batch_as_given(request).text, batch_as_given(earlier).text) != 0;
    request_field field = has_other_batch && batch_must_agree(check, request)
                              ? FIELD_BATCH
                              : request_conflict(request, earlier);
    if (field != REQUEST_FIELDS)
        return FAIL(problem, ERROR_CONFLICT, "job \"%s\" %s with another %s", request->id.text,
                    where, field == FIELD_DATA ? "value in its data" : request_field_name(field));
    return true;
}

static void count_repeat(admission *intake, const job_request *request, const job_request *earlier)
{
    intake->repeated++;
    if (request->batch.text[0] != '\0' && strcmp(request->batch.text, earlier->batch.text) != 0)
        intake->other_batch++;
}

/* Two systems that describe one payment agree on no more than this. */
static job_request with_payment_of(job_request request, const job_request *other)
{
    request.kind = other->kind;
    request.amount = other->amount;
    request.gateway = other->gateway;
    return request;
}

/* A row or an adoption says what has happened, and corrects nothing. */
static bool may_correct(const admission *intake, const job_request *request, const job *stored)
{
    return intake->adoptions == NULL && intake->claim.epoch.value == 0 && !intake->unconditional &&
           strcmp(request->id.text, stored->request.id.text) == 0;
}

static bool can_be_replaced(admission_check *check, const job *stored, const job_request *request,
                            error *why_not)
{
    transaction *open = check->open;
    job charge;
    if (stored->number.value <= open->head.forgetting.value)
        return FAIL(why_not, ERROR_CONFLICT, "a recovery is only just beginning; try again");
    if (jobs_is_set_aside(open, stored->number))
        return FAIL(why_not, ERROR_CONFLICT, "a record that it needs is damaged");
    if (mention_of(check, &request->id)->claimed_minor != 0)
        return FAIL(why_not, ERROR_CONFLICT, "a refund of it comes first");
    if (jobs_try_read(open, stored->status.charge, &charge) && charge.status.epoch.value != 0)
        return FAIL(why_not, ERROR_CONFLICT, "its charge stands for a row in the database");
    return replacement_is_safe(stored, request,
                               policies_find(ledger_rules(open), &stored->request.gateway),
                               open->now, why_not);
}

/* For a request that differs from its job. Unless it replaces that, adds to the conflict's text. */
static bool check_correction(admission_check *check, const job_request *request, const job *stored,
                             error *conflict)
{
    former_match former;
    error why_not;
    if (!replacements_match(check->open, stored, request, &former, conflict))
        return false;
    if (former != FORMER_NONE)
        return FAIL(conflict, ERROR_CONFLICT,
                    "%s: it was once as given here, and has been replaced", conflict->text);
    bool is_asked = check->intake->replaces || replacement_is_expected(stored);
    if (!can_be_replaced(check, stored, request, &why_not))
        return is_asked && FAIL(conflict, ERROR_CONFLICT, "%s, and cannot be replaced: %s",
                                conflict->text, why_not.text);
    return is_asked ||
           FAIL(conflict, ERROR_CONFLICT,
                "%s; it is %s, so if this corrects it, submit it with --replace (in the API, "
                "?replace=true)",
                conflict->text,
                stored->status.state == STATE_REVIEW ? "in review after a restore"
                                                     : job_state_name(stored->status.state));
}

/* A corrected file has rows that were right all along. They are sent once for each new batch or
 * file, so that running one file again never undoes a cancel. */
static bool check_revival(admission_check *check, const job_request *request, const job *stored,
                          bool *revives, error *problem)
{
    batch_arrival *arrival = &check->intake->arrival;
    *revives = false;
    if (!check->intake->replaces || stored->status.state != STATE_CANCELLED)
        return true;
    job_request placed = *request;
    placed.batch = *batch_of_arrival(request, arrival);
    former_match former = FORMER_IN_THIS_BATCH;
    if (strcmp(placed.batch.text, stored->request.batch.text) == 0)
        *revives = batches_file_follows_withdrawal(check->open, &stored->request, arrival);
    else if (placed.batch.text[0] != '\0' &&
             !replacements_match(check->open, stored, &placed, &former, problem))
        return false;
    *revives |= former != FORMER_IN_THIS_BATCH;
    return !*revives || can_be_replaced(check, stored, request, problem) ||
           FAIL_PREFIX(problem, "job \"%s\" is cancelled, and cannot be replaced",
                       request->id.text);
}

static void note_if_elsewhere(admission_check *check, const job_request *request, const job *stored)
{
    admission *intake = check->intake;
    if (intake->adoptions != NULL || !batch_waits_for(stored->status.state))
        return;
    if (intake->arrival.file != NULL)
        batches_count_earlier(check->open, &stored->request, intake->arrival.file,
                              &intake->earlier);
    const label *batch = batch_of_arrival(request, &intake->arrival);
    if (batch->text[0] == '\0' || strcmp(batch->text, stored->request.batch.text) == 0)
        return;
    intake->elsewhere++;
    if (!intake->check_only)
        ARRAY_ADD(&check->elsewhere, ((batch_repeat){ stored->number, *batch }));
}

/* A request that passes is a repeat, unless it `replaces` the job. */
static bool check_stored(admission_check *check, job_request *request, const job *stored,
                         bool *replaces, error *problem)
{
    /* A retry may have replaced the data, and the file that it came from can still be run again. */
    job_request submitted = stored->request;
    if (stored->status.revision != 0 &&
        !job_records_request(check->open, stored->number, 0, &submitted, problem))
        return false;
    job_records_stand_in_for_data(check->open, &submitted, stored->status.ledger.fingerprint,
                                  request->data);
    if (stored->status.adopted || check->intake->adoptions != NULL)
        submitted = with_payment_of(*request, &submitted);
    /* Only an adoption is sure to call a refund's charge what the ledger calls it. */
    if (check->intake->adoptions != NULL)
        submitted.charge = stored->request.charge;
    bool corrects = may_correct(check->intake, request, stored);
    if (!is_repeat(check, request, &submitted, "exists already", problem))
        return *replaces = corrects && check_correction(check, request, stored, problem);
    if (corrects && !check_revival(check, request, stored, replaces, problem))
        return false;
    if (*replaces)
        return true;
    count_repeat(check->intake, request, &submitted);
    note_if_elsewhere(check, request, stored);
    check->intake->other_account += outcome_is_of_another_account(check->open, stored) ? 1 : 0;
    check->intake->cancelled += stored->status.state == STATE_CANCELLED ? 1 : 0;
    if (check->intake->visit != NULL)
        check->intake->visit(check->intake->visitor, stored, false);
    return true;
}

static bool find_charge(admission_check *check, const mention *seen, const job_id *id, job *charge,
                        error *problem)
{
    charge->status = (job_status){ 0 };
    if (fresh_request(check, seen, &charge->request) || jobs_find(check->open, id, charge, problem))
        return job_kinds[charge->request.kind].refundable ||
               FAIL(problem, ERROR_INVALID, "job \"%s\" is not a charge", id->text);
    if (problem->kind == ERROR_NOT_FOUND)
        error_set(problem, ERROR_INVALID, "there is no charge \"%s\" to refund", id->text);
    return false;
}

/* Rule 11. Another machine may be refunding a charge whose row was released. */
static bool is_of_this_epoch(const admission_check *check, const job *charge)
{
    membership_epoch claimed = check->intake->claim.epoch;
    return claimed.value != 0
               ? charge->status.epoch.value == claimed.value
               : membership_epoch_state(check->open, charge->status.epoch) != EPOCH_RELEASED;
}

static bool check_refund(admission_check *check, job_request *refund, job_request *refunded,
                         error *problem)
{
    mention *seen = mention_of(check, &refund->charge);
    const char *name = refund->charge.text;
    job charge;
    if (seen->is_skipped)
        return FAIL(problem, ERROR_CONFLICT, "job \"%s\" refunds \"%s\", which is a conflict",
                    refund->id.text, name);
    if (!find_charge(check, seen, &refund->charge, &charge, problem))
        return false;
    if (refund->gateway.text[0] == '\0')
        refund->gateway = charge.request.gateway;
    if (!refund_matches_charge(refund, &charge.request, problem))
        return false;
    if (seen->fresh_number == 0 && !is_of_this_epoch(check, &charge))
        return FAIL(problem, ERROR_CONFLICT,
                    "charge \"%s\" has no row in the database that this machine holds; insert the "
                    "refund there, to reach the machine that does",
                    name);
    *refunded = charge.request;
    const adoption *adopted = check->intake->adoptions;
    if (adopted != NULL && job_state_is_unpaid(adopted[check->intake->culprit].state))
        return true;
    /* What is adopted may be among those returns. */
    if (adopted != NULL)
        charge.status.returns = (return_account){ .count = 0 };
    if (!check->intake->unconditional &&
        !refund_fits_charge(refund, &charge, seen->claimed_minor, problem))
        return false;
    seen->claimed_minor += refund->amount.minor_units;
    return true;
}

static bool check_limit(const amount_limit *most, const char *setting, const job_request *request,
                        error *problem)
{
    limit_result result = amount_limit_check(most, request->amount);
    if (result == LIMIT_LACKS_CURRENCY)
        return FAIL(problem, ERROR_INVALID,
                    "job \"%s\" is in %s, for which the %s of gateway %s has no amount",
                    request->id.text, request->amount.currency.code, setting,
                    request->gateway.text);
    return result == LIMIT_KEPT ||
           FAIL(problem, ERROR_INVALID, "job \"%s\" is for %s %s, over the %s of gateway %s",
                request->id.text, money_format(request->amount).text, request->amount.currency.code,
                setting, request->gateway.text);
}

bool admit_choose_gateway(const policies *rules, job_request *request, bool is_to_be_sent,
                          error *problem)
{
    if (request->gateway.text[0] == '\0' && rules->gateway_count != 1)
        return FAIL(problem, ERROR_INVALID, "job \"%s\" names no gateway, and %u are configured",
                    request->id.text, rules->gateway_count);
    if (request->gateway.text[0] == '\0')
        request->gateway = rules->gateways[0].name;
    const policy *limits = policies_find(rules, &request->gateway);
    if (limits == NULL)
        return FAIL(problem, ERROR_INVALID, "no gateway named \"%s\" is configured",
                    request->gateway.text);
    money_direction direction = direction_of(request->kind);
    return !is_to_be_sent || (check_limit(&limits->max_amount, "max_amount", request, problem) &&
                              check_limit(&limits->max_daily[direction],
                                          daily_limit_name(direction), request, problem));
}

static bool check_new(admission_check *check, job_request *request, error *problem)
{
    const admission *intake = check->intake;
    bool is_refund = job_kinds[request->kind].names_charge;
    job_request charge;
    if (is_refund && !check_refund(check, request, &charge, problem))
        return false;
    if (intake->unconditional && request->gateway.text[0] != '\0')
        return true;
    return admit_choose_gateway(ledger_rules(check->open), request, intake->adoptions == NULL,
                                problem) &&
           (intake->vet == NULL ||
            intake->vet(intake->vetter, request, is_refund ? &charge : NULL, problem));
}

static bool check_request(admission_check *check, span packed, job_request *request, error *problem)
{
    mention *seen = mention_of(check, &request->id);
    job earlier;
    if (fresh_request(check, seen, &earlier.request)) {
        if (!is_repeat(check, request, &earlier.request, "is given twice, once", problem))
            return false;
        count_repeat(check->intake, request, &earlier.request);
        return true;
    }
    bool replaces = false;
    if (jobs_find(check->open, &request->id, &earlier, problem) ||
        (check->has_aliases && problem->kind == ERROR_NOT_FOUND &&
         adopted_find_alias(check->open, request, &earlier, problem))) {
        bool fits = check_stored(check, request, &earlier, &replaces, problem);
        if (!fits || !replaces)
            return fits;
    } else if (problem->kind != ERROR_NOT_FOUND) {
        return false;
    }
    if (!check_new(check, request, problem))
        return false;
    check->intake->replaced += replaces ? 1 : 0;
    ARRAY_ADD(&check->fresh, ((fresh_entry){ packed, request->gateway }));
    seen->fresh_number = check->fresh.count;
    check->fresh_bytes += packed.length + strlen(request->gateway.text);
    check->intake->created++;
    return true;
}

static bool check_or_skip(admission_check *check, span packed, job_request *request, error *problem)
{
    const admission *intake = check->intake;
    if (check_request(check, packed, request, problem))
        return true;
    if (intake->skip == NULL || problem->kind != ERROR_CONFLICT)
        return false;
    mention_of(check, &request->id)->is_skipped = true;
    intake->skip(intake->visitor, intake->culprit, problem);
    return true;
}

/* What was paid or decided elsewhere is not to be sent, so no batch holds it. */
static void place(transaction *open, admission *intake, job_request *request)
{
    intake->arrival.actor = intake->submitter;
    request->part = (part_number){ 0 };
    if (intake->adoptions != NULL || intake->claim.paid)
        batches_note(open, request);
    else
        batches_place(open, request, &intake->arrival);
}

static void store(transaction *open, const admission *intake, job *subject)
{
    error problem;
    job charge;
    bool is_refund = job_kinds[subject->request.kind].names_charge;
    bool done = !is_refund || jobs_find(open, &subject->request.charge, &charge, &problem);
    if (done && is_refund)
        subject->status.charge = charge.number;
    job_input submitted = { .kind = INPUT_SUBMITTED,
                            .arrival.recovery_gap =
                                recovery_gap_join(intake->recovery_gap, open->head.recovery) };
    submitted.arrival.claim = intake->claim;
    submitted.arrival.gateway_id = intake->claimed_id;
    if (done && is_refund && intake->claim.epoch.value == 0 && charge.status.epoch.value != 0)
        submitted.arrival.claim = (row_claim){ .epoch = charge.status.epoch, .is_missing = true };
    if (intake->adoptions != NULL) {
        submitted.arrival.recovery_gap = (recovery_gap){ .last = { 0 } };
        submitted.arrival.is_adoption = true;
    }
    job replaced;
    if (done && intake->replaced > 0 &&
        jobs_find(open, &subject->request.id, &replaced, &problem)) {
        done = replacements_apply(open, &replaced, &subject->request,
                                  submitted.arrival.recovery_gap, &problem);
        subject = &replaced;
    } else {
        done = done && ledger_apply(open, subject, &submitted, &problem);
    }
    if (done && is_refund && intake->actor.length > 0) {
        job_input manual = { .kind = INPUT_REFUND,
                             .details = { .actor = intake->actor, .note = intake->reason } };
        done = ledger_apply(open, subject, &manual, &problem);
    }
    /* It passed the checks, and others may be stored already, so the transaction must fail. */
    if (!done)
        transaction_damaged(open, "a record that a new job needs");
    else if (intake->visit != NULL)
        intake->visit(intake->visitor, subject, true);
}

bool ledger_admit(transaction *open, admission *intake, error *problem)
{
    intake->created = intake->replaced = intake->repeated = intake->culprit = 0;
    intake->other_account = intake->cancelled = intake->other_batch = intake->elsewhere = 0;
    intake->earlier = (earlier_count){ .last_part = { 0 } };
    admission_check check = { .open = open, .intake = intake, .places = 4 };
    check.has_aliases = set_next(open, (set_name){ SET_FOREIGN_KEY, "" }, 1) != 0;
    /* Each request mentions at most two ids. */
    for (size_t count = request_count(intake->packed); check.places < count * 3;)
        check.places *= 2;
    check.table = must_have(calloc(check.places, sizeof *check.table));
    check.mentions = must_have(malloc(check.places * sizeof *check.mentions));
    bool fit = true;
    for (span rest = intake->packed; fit && rest.length > 0; intake->culprit += fit) {
        job_request request;
        span packed = rest;
        bool is_whole = request_unpack(&rest, &request);
        packed.length -= rest.length;
        fit = is_whole && job_kinds[request.kind].submittable
                  ? check_or_skip(&check, packed, &request, problem)
                  : FAIL(problem, ERROR_INVALID, "a packed job is damaged");
    }
    free(check.mentions);
    free(check.table);

    size_t to_store = fit && !intake->check_only ? check.fresh.count : 0;
    if (to_store > 0)
        fit =
            room_for_new_work(open, check.fresh_bytes + intake->created * OVERHEAD_BYTES, problem);
    if (fit && to_store > 0)
        settings_log_note(open);
    for (size_t i = 0; fit && i < to_store; i++) {
        job subject = { .number = { 0 } };
        unpack_fresh(&check.fresh.items[i], &subject.request);
        subject.request.trace = intake->trace;
        TEXT_COPY(subject.request.submitter.text, intake->submitter);
        if (intake->first_stored.text[0] == '\0')
            intake->first_stored = subject.request.id;
        place(open, intake, &subject.request);
        store(open, intake, &subject);
    }
    if (fit)
        batches_note_repeats(open, check.elsewhere.items, check.elsewhere.count);
    ARRAY_FREE(&check.elsewhere);
    ARRAY_FREE(&check.fresh);
    return fit;
}
