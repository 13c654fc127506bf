/* A statement's rows, judged one by one. */
#include "store/reconcile/statements.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "core/returns/returns.h"
#include "store/db/blocks.h"
#include "store/db/disk_space.h"
#include "store/differences/differences.h"
#include "store/jobs/apply.h"
#include "store/jobs/job_records.h"
#include "store/jobs/jobs.h"
#include "store/reconcile/returned_rows.h"
#include "store/reconcile/seen_rows.h"
#include "store/recovery/untraced.h"
#include "store/report/proceeds.h"

enum {
    /* At most what a row that is applied adds: a history entry, an event, a seen row and a
     * difference. */
    SLOW_ROW_BYTES = 4096 + DIFFERENCE_BYTES,
    REACH = 256,    /* jobs: several times as many as are usually in flight */
    MOST_READS = 8, /* for each row, so that reading ahead never costs much more than it saves */
    KEPT_JOBS = 4 * REACH,
    SLOTS = 64 * KEPT_JOBS, /* so that few of the jobs within reach share one */
};

/* What is needed of a job that a row matches. */
typedef struct {
    row_owner owner;
    period known; /* from its first lease to its last change */
    uint32_t attempt;
} nearby_match;

typedef struct {
    XXH128_hash_t digest;
    nearby_match match;
} kept_job;

typedef struct {
    kept_job jobs[KEPT_JOBS]; /* by number */
    uint16_t places[SLOTS];   /* in `jobs`, by digest */
} jobs_ahead;

typedef struct {
    transaction *open;
    const statement_step *step;
    span actor;
    buffer jobs;
    buffer differences;
    job_number_list stated;
    job_number_list elsewhen; /* those of them that the gateway dates otherwise than we do */
    size_t slow_rows;
    /* The job of the row that is being taken. Most rows are of a charge's first attempt, and are
     * counted in the report by a bit of their job. */
    row_owner owner;
    bool is_first_payment;
    bool has_keys; /* some row of the step has one */
    /* Statements list payments in about the order in which they were submitted. So the paid jobs
     * that follow the last one matched are read ahead, in the order of the disk, and most rows are
     * then matched with no look-up. A later job may take an earlier one's slot. */
    jobs_ahead *ahead;
    uint64_t last_matched;
    uint64_t last_read;
} matching;

static nearby_match match_of(const job *subject)
{
    const job_status *status = &subject->status;
    return (nearby_match){ row_owner_of(subject),
                           { .from = status->current.first_lease.wall, .to = status->updated_at },
                           status->attempt };
}

static XXH128_hash_t digest_of(job_kind kind, const char *key, const gateway_id *id, money amount)
{
    char text[sizeof(idempotency_key) + sizeof *id + sizeof amount.currency];
    char *end = stpcpy(stpcpy(stpcpy(text, key) + 1, id->text) + 1, amount.currency.code);
    return XXH3_128bits_withSeed(text, (size_t)(end - text),
                                 (uint64_t)amount.minor_units * JOB_KINDS + kind);
}

/* A job that was read ahead, has the row's kind, key, id and amount, and has succeeded; or NULL. */
static const nearby_match *find_nearby(const matching *run, const statement_row *row)
{
    XXH128_hash_t digest = digest_of(row->kind, row->key.text, &row->id, row->amount);
    const kept_job *held = &run->ahead->jobs[run->ahead->places[digest.low64 % SLOTS]];
    bool is_same = held->match.owner.number.value != 0 && XXH128_isEqual(held->digest, digest) != 0;
    return is_same ? &held->match : NULL;
}

/* Notes that a row matched this job, and reads on if the rows are keeping to the jobs' order. */
static void read_ahead(matching *run, job_number matched)
{
    uint64_t last = run->last_matched;
    run->last_matched = matched.value;
    if (matched.value > last + REACH || matched.value + REACH < last)
        return;
    if (run->last_read < matched.value || run->last_read > matched.value + 2 * (uint64_t)REACH)
        run->last_read = matched.value;
    for (size_t reads = 0; reads < MOST_READS && run->last_read < matched.value + REACH; reads++) {
        job next;
        if (!jobs_try_read(run->open, (job_number){ ++run->last_read }, &next) ||
            next.status.state != STATE_SUCCEEDED || job_key(&next) == NULL ||
            next.status.gateway_id.text[0] == '\0' ||
            strcmp(next.request.gateway.text, run->step->gateway.text) != 0)
            continue;
        XXH128_hash_t digest = digest_of(next.request.kind, job_key(&next), &next.status.gateway_id,
                                         next.request.amount);
        uint16_t place = (uint16_t)(run->last_read % KEPT_JOBS);
        run->ahead->jobs[place] = (kept_job){ digest, match_of(&next) };
        run->ahead->places[digest.low64 % SLOTS] = place;
    }
}

/* At some gateways a refund's key is unique only within its charge, so others can use it too. */
static bool refunds_another_charge(const matching *run, const statement_row *row, const job *refund)
{
    job charge;
    if (!job_kinds[row->kind].names_charge || row->charge_id.text[0] == '\0' ||
        !jobs_try_read(run->open, refund->status.charge, &charge))
        return false;
    const char *paid_as = charge.status.gateway_id.text;
    return paid_as[0] != '\0' && strcmp(paid_as, row->charge_id.text) != 0 &&
           job_records_attempt_with_key(run->open, &charge, row->charge_key.text) == 0;
}

/* Leaves the subject NULL if there is none. False only if a record is damaged. */
static bool find_job(const matching *run, const statement_row *row, job *found, row_context *known,
                     error *problem)
{
    *known = (row_context){ 0 };
    problem->kind = ERROR_NOT_FOUND;
    if (row->key.text[0] != '\0' &&
        seen_rows_find_by_key(run->open, &run->step->gateway, row->kind, &row->key, found,
                              &known->attempt, problem) &&
        !refunds_another_charge(run, row, found))
        *known = (row_context){ .subject = found, .attempt = known->attempt, .by_key = true };
    else if (problem->kind == ERROR_NOT_FOUND && row->id.text[0] != '\0' &&
             seen_rows_find_by_id(run->open, &run->step->gateway, row->kind, &row->id, found,
                                  problem))
        *known = (row_context){ .subject = found, .attempt = found->status.attempt };
    return known->subject != NULL || problem->kind == ERROR_NOT_FOUND;
}

static void note_stated(matching *run, const statement_row *row, nearby_match job_named)
{
    period dated = row->at.unix_ms != 0 ? (period){ row->at, statement_row_latest(row), false }
                                        : run->step->covered;
    int64_t slack = STATEMENT_CLOCK_SLACK.ms;
    ARRAY_ADD(&run->stated, job_named.owner.number);
    if (dated.to.unix_ms + slack < job_named.known.from.unix_ms ||
        dated.from.unix_ms - slack > job_named.known.to.unix_ms)
        ARRAY_ADD(&run->elsewhen, job_named.owner.number);
    read_ahead(run, job_named.owner.number);
}

/* Returns the first id that a statement gave under the row's key, if that is another. */
static gateway_id consult_seen_rows(const matching *run, const statement_row *row,
                                    row_context *known)
{
    const endpoint_name *gateway = &run->step->gateway;
    bool reversal = row->status == ROW_REVERSAL;
    seen_row first = { .id = { "" } };
    known->reversed = seen_rows_read(run->open, gateway, row, true, &first) &&
                      (first.id.text[0] == '\0' || row->id.text[0] == '\0' ||
                       strcmp(first.id.text, row->id.text) == 0);
    if (reversal && !known->reversed)
        seen_rows_write(run->open, gateway, row, true);
    if (reversal || statement_contradicts_id(row, known))
        return (gateway_id){ "" };
    if (!seen_rows_read(run->open, gateway, row, false, &first) ||
        (first.id.text[0] == '\0' && row->id.text[0] != '\0') ||
        (first.is_provisional && row->status != ROW_PROVISIONAL &&
         strcmp(first.id.text, row->id.text) == 0)) {
        seen_rows_write(run->open, gateway, row, false);
        return (gateway_id){ "" };
    }
    known->second_id = row->id.text[0] != '\0' && strcmp(first.id.text, row->id.text) != 0;
    return known->second_id ? first.id : (gateway_id){ "" };
}

static void describe_row(buffer *note, const statement_row *row)
{
    if (row->status == ROW_OTHER)
        buffer_printf(note, "Listed as \"%s\":", row->type.text);
    else if (row->status == ROW_UNCONFIRMED)
        buffer_add_text(note, "Begun:");
    else if (row->status == ROW_DECLINED)
        buffer_add_text(note, "Not executed:");
    else
        buffer_add_text(note, row->status == ROW_REVERSAL ? "Reversed:" : "Settled:");
    buffer_printf(note, " %s %s under key \"%s\" and id \"%s\".", money_format(row->amount).text,
                  row->amount.currency.code, row->key.text, row->id.text);
}

static bool apply_row(const matching *run, const statement_row *row, const row_context *known,
                      job *subject)
{
    buffer note = { 0 };
    describe_row(&note, row);
    bool applied = !statement_row_counts_once(row, subject) ||
                   !jobs_history_has_note(run->open, subject, INPUT_STATEMENT, buffer_span(&note));
    if (run->step->reason.length > 0)
        buffer_printf(&note, " %.*s", SPAN_ARGUMENTS(run->step->reason));
    job_input input = {
        .kind = INPUT_STATEMENT,
        .news.attempt = known->attempt,
        .news.answer = statement_answer(row, known),
        .details = { .began = statement_row_time(row),
                     .actor = run->actor,
                     .note = buffer_span(&note) },
    };
    error unreadable;
    applied = applied && ledger_apply(run->open, subject, &input, &unreadable);
    buffer_free(&note);
    return applied;
}

static returned_row take_return(const matching *run, const statement_row *row,
                                const row_context *known, job *payment)
{
    buffer note = { 0 };
    describe_row(&note, row);
    if (run->step->reason.length > 0)
        buffer_printf(&note, " %.*s", SPAN_ARGUMENTS(run->step->reason));
    returned_row taken =
        returned_row_take(run->open, run->step, row, known, payment,
                          (input_details){ .actor = run->actor, .note = buffer_span(&note) });
    buffer_free(&note);
    return taken;
}

static void note_unknown_key(ledger_head *head, const idempotency_key *key)
{
    head->has_unknown_key |= key->text[0] != '\0';
    head->has_unknown_derived_key |= key_is_derived(key->text);
}

static void note_untraced(const matching *run, const statement_row *row)
{
    wall_time end = run->step->covered.to;
    if (end.unix_ms == 0 || end.unix_ms > run->open->now.wall.unix_ms)
        end = run->open->now.wall;
    wall_time dated = row->at.unix_ms != 0 ? statement_row_latest(row) : end;
    untraced_note(run->open, &run->step->gateway, row, dated);
    if (!run->has_keys)
        untraced_note_for_any_amount(run->open, &run->step->gateway, row, dated);
}

/* Applied or not, the row must keep a job that is not paid from being sent. */
static void guard_against_resend(const matching *run, const statement_row *row,
                                 const row_context *known, job *subject, difference_kind differs)
{
    if (differs == DIFFERENCE_MISSING_IN_LEDGER)
        note_unknown_key(&run->open->head, &row->key);
    if (known->subject == NULL ||
        (job_kinds[row->kind].names_charge && !statement_confirms(row, known)))
        note_untraced(run, row);
    if (known->subject == NULL || !statement_blocks_sending(row, known))
        return;
    buffer note = { 0 };
    describe_row(&note, row);
    job_input listed = { .kind = INPUT_LISTED,
                         .news.attempt = known->attempt,
                         .details = { .actor = run->actor, .note = buffer_span(&note) } };
    ledger_apply_to(run->open, subject->number, &listed, subject);
    buffer_free(&note);
}

/* Its key, which is most likely the id that the job had. But not one that no job may be given. */
static job_id id_to_adopt(transaction *open, const statement_row *row)
{
    job_id id;
    job other;
    error absent;
    TEXT_COPY(id.text, span_of(row->key.text));
    if (id.text[0] == '\0' || is_compensation_id(&id) || jobs_find(open, &id, &other, &absent))
        TEXT_COPY(id.text, span_of(row->id.text));
    if (id.text[0] == '\0')
        TEXT_COPY(id.text, span_of(key_for_step(&row->key, "adopt").text));
    return id;
}

/* A plain statement has one column for whichever of the two it knows. */
static statement_row charge_named_by(const statement_row *refund)
{
    return (
        statement_row){ .kind = KIND_CHARGE, .key = refund->charge_key, .id = refund->charge_id };
}

static bool find_charge(const matching *run, const statement_row *refund, job *charge,
                        row_context *known)
{
    statement_row row = charge_named_by(refund);
    return find_job(run, &row, charge, known, &(error){ 0 }) && known->subject != NULL;
}

static job_id charge_of_row(const matching *run, const statement_row *refund)
{
    statement_row row = charge_named_by(refund);
    job charge;
    row_context known;
    if (row.key.text[0] == '\0' && row.id.text[0] == '\0')
        return (job_id){ "" };
    return find_charge(run, refund, &charge, &known) ? charge.request.id
                                                     : id_to_adopt(run->open, &row);
}

/* For a refund that is no job. */
static returned_row take_outside_refund(const matching *run, const statement_row *row)
{
    job charge;
    row_context known;
    if (!find_charge(run, row, &charge, &known))
        returned_row_keep(run->open, run->step, row);
    else if (job_kinds[charge.request.kind].refundable)
        return take_return(run, row, &known, &charge);
    return RETURNED_ROW_DIFFERS;
}

static bool is_return_of(const statement_row *row, const row_context *known)
{
    return statement_row_is_return(row) && known->subject != NULL &&
           job_kind_has_returns(known->subject->request.kind);
}

static void report_difference(matching *run, const statement_row *row, const row_context *known,
                              job *subject, difference *found)
{
    if (known->subject == NULL) {
        found->id = id_to_adopt(run->open, row);
        found->charge = charge_of_row(run, row);
    } else {
        found->has_job = true;
        found->row.kind = job_kinds[subject->request.kind].listed_as;
        found->id = subject->request.id;
        found->charge = subject->request.charge;
        found->state = found->state_after = subject->status.state;
        found->amount = subject->request.amount;
        if (found->other_id.text[0] == '\0')
            found->other_id = subject->status.gateway_id;
    }
    if (run->step->apply && known->subject != NULL && difference_can_be_applied(found->kind) &&
        !is_return_of(row, known)) {
        found->applied = apply_row(run, row, known, subject);
        found->state_after = subject->status.state;
    }
    if (!statement_row_denies(row))
        guard_against_resend(run, row, known, subject, found->kind);
    /* As the row leaves it, so that the same statement again has the same result. */
    if (found->has_job && !found->applied)
        found->state = found->state_after = subject->status.state;
    difference_pack(found, &run->differences);
    differences_note(run->open, run->step, row, known, found);
}

/* Returns the flags of the row's entry. */
static uint64_t take_slow_row(matching *run, const statement_row *row, row_context *known,
                              job *subject)
{
    run->slow_rows++;
    bool may_apply = run->step->apply && known->subject != NULL;
    difference found = { .row = *row, .other_id = consult_seen_rows(run, row, known) };
    found.kind = statement_judge(row, known);
    if (row->status == ROW_REVERSAL)
        differences_note_reversal(run->open, &run->step->gateway, row);
    if (row->net.currency.code[0] != '\0' &&
        statement_shows_second_payment(row, known, found.kind)) {
        proceeds_note_duplicate(run->open, run->step, row, subject);
        run->is_first_payment &= found.kind != DIFFERENCE_DUPLICATE;
    }
    bool is_record =
        row->status != ROW_REVERSAL && (!known->reversed || statement_confirms(row, known));
    if (known->subject == NULL && job_kinds[row->kind].names_charge) {
        returned_row taken = take_outside_refund(run, row);
        found.applied = taken == RETURNED_ROW_APPLIED;
        if (taken == RETURNED_ROW_KNOWN && found.kind == DIFFERENCE_MISSING_IN_LEDGER) {
            guard_against_resend(run, row, known, subject, found.kind);
            differences_note_agreement(run->open, &run->step->gateway, row);
            return 0;
        }
    }
    if (found.kind == DIFFERENCE_NONE) {
        /* A paid job cannot be refunded until it has an id. */
        bool is_payment = row->status == ROW_SETTLED || row->status == ROW_UNCONFIRMED;
        if (may_apply && is_payment && row->id.text[0] != '\0' && statement_confirms(row, known) &&
            subject->status.gateway_id.text[0] == '\0')
            (void)apply_row(run, row, known, subject);
        differences_note_agreement(run->open, &run->step->gateway, row);
        return is_record ? 0 : STATEMENT_ASIDE;
    }
    report_difference(run, row, known, subject, &found);
    return STATEMENT_DIFFERS;
}

/* It may be about a job of any kind that statements list, or about its own charge. */
static bool find_job_of_other(const matching *run, const statement_row *row, job *found,
                              row_context *known, error *problem)
{
    if (!find_job(run, row, found, known, problem))
        return false;
    statement_row guess = *row;
    for (guess.kind = 0; guess.kind < JOB_KINDS && known->subject == NULL; guess.kind++) {
        const kind_traits *traits = &job_kinds[guess.kind];
        if (guess.kind != row->kind && traits->in_statements && traits->listed_as == guess.kind &&
            !find_job(run, &guess, found, known, problem))
            return false;
    }
    guess = (statement_row){ .kind = KIND_CHARGE, .key = row->charge_key, .id = row->charge_id };
    return known->subject != NULL || find_job(run, &guess, found, known, problem);
}

/* It may be a payment under a word that we do not know, so it is never taken as silence. */
static void remember_other(const matching *run, const statement_row *row, const row_context *known)
{
    seen_rows_write_other(run->open, &run->step->gateway, row);
    if (!known->by_key) {
        note_unknown_key(&run->open->head, &row->key);
        note_unknown_key(&run->open->head, &row->charge_key);
    }
    if (known->subject == NULL || !job_kinds[known->subject->request.kind].refundable)
        return;
    /* It could be a refund of that charge, which the ledger has forgotten. */
    statement_row refund = *row;
    refund.status = ROW_SETTLED;
    refund.kind = KIND_REFUND;
    refund.charge_id = known->subject->status.gateway_id;
    TEXT_COPY(refund.charge_key.text, span_of(job_key(known->subject)));
    if (refund.charge_id.text[0] != '\0' || refund.charge_key.text[0] != '\0')
        note_untraced(run, &refund);
}

/* A row of another type, or a declined one, is no record of a payment, so the job that it names may
 * still be missing in the statement. A declined one leaves no seen row, since another request under
 * its key may have been paid. */
static bool take_row_without_payment(matching *run, const statement_row *row, error *problem)
{
    job subject;
    row_context known;
    bool is_other = row->status == ROW_OTHER;
    if (!(is_other ? find_job_of_other : find_job)(run, row, &subject, &known, problem))
        return false;
    if (is_other)
        remember_other(run, row, &known);
    difference found = { .row = *row, .kind = statement_judge(row, &known) };
    if (statement_row_is_return(row) && known.subject == NULL)
        returned_row_keep(run->open, run->step, row);
    if (is_return_of(row, &known)) {
        returned_row taken = take_return(run, row, &known, &subject);
        found.applied = taken == RETURNED_ROW_APPLIED;
        if (taken == RETURNED_ROW_KNOWN &&
            (job_was_paid(&subject) || job_came_back(&subject, known.attempt)))
            found.kind = DIFFERENCE_NONE;
    }
    uint64_t entry = found.kind != DIFFERENCE_NONE ? STATEMENT_DIFFERS : 0;
    if (found.kind != DIFFERENCE_NONE)
        report_difference(run, row, &known, &subject, &found);
    else if (is_other && known.subject == NULL)
        note_untraced(run, row);
    if (found.kind == DIFFERENCE_NONE)
        differences_note_agreement(run->open, &run->step->gateway, row);
    run->slow_rows += is_other || found.kind != DIFFERENCE_NONE;
    buffer_add(&run->jobs, &entry, sizeof entry);
    return true;
}

/* A row that is about no job is left out, so that a wrong file does no harm; but a fee has none. */
static void count_other_proceeds(matching *run, const statement_row *row)
{
    job subject;
    row_context known;
    if (row->net.currency.code[0] == '\0' ||
        !find_job_of_other(run, row, &subject, &known, &(error){ 0 }))
        return;
    if (known.subject != NULL || row->is_fee)
        proceeds_note_other(run->open, run->step, row, known.subject);
}

/* For the row that has just been taken. */
static void count_proceeds(matching *run, const statement_row *row)
{
    bool is_charge =
        row->status != ROW_OTHER && !statement_row_denies(row) && job_kinds[row->kind].sign > 0;
    if (!is_charge || (run->owner.number.value != 0 && !run->is_first_payment))
        count_other_proceeds(run, row);
    else if (run->owner.number.value != 0 && row->net.currency.code[0] != '\0')
        proceeds_note_charge(run->open, run->step, row, &run->owner);
}

static bool take_row(matching *run, const statement_row *row, error *problem)
{
    run->owner.number.value = 0;
    if (!statement_row_has_name(row)) {
        run->slow_rows++;
        buffer_add(&run->jobs, &(uint64_t){ 0 }, sizeof(uint64_t));
        return true;
    }
    if (row->status == ROW_OTHER || row->status == ROW_DECLINED)
        return take_row_without_payment(run, row, problem);
    const nearby_match *near = row->status != ROW_REVERSAL ? find_nearby(run, row) : NULL;
    if (near != NULL) {
        run->owner = near->owner;
        run->is_first_payment = near->attempt <= 1;
        buffer_add(&run->jobs, &near->owner.number, sizeof near->owner.number);
        note_stated(run, row, *near);
        return true;
    }
    job subject;
    row_context known;
    if (!find_job(run, row, &subject, &known, problem))
        return false;
    run->is_first_payment = known.attempt <= 1;
    /* A payment under an earlier key does not show that the present one was made. */
    bool names_job = known.subject != NULL &&
                     (known.attempt == subject.status.attempt || statement_confirms(row, &known));
    uint64_t entry = names_job ? subject.number.value : 0;
    if (names_job)
        note_stated(run, row, match_of(&subject));
    if (!statement_is_plain_match(row, &known)) {
        statement_row judged = *row;
        if (statement_lists_known_debit(row, &known))
            judged.status = ROW_PROVISIONAL;
        entry |= take_slow_row(run, &judged, &known, &subject);
    }
    run->owner = row_owner_of(known.subject);
    buffer_add(&run->jobs, &entry, sizeof entry);
    return true;
}

static int compare_numbers(const void *left, const void *right)
{
    uint64_t one = ((const job_number *)left)->value;
    uint64_t other = ((const job_number *)right)->value;
    return (one > other) - (one < other);
}

/* In order, so that each of the set's blocks is read and written once. Frees the numbers. */
static void mark_all(transaction *open, set_kind kind, job_number_list *numbers)
{
    if (numbers->count > 0)
        qsort(numbers->items, numbers->count, sizeof *numbers->items, compare_numbers);
    for (size_t i = 0; i < numbers->count; i++) {
        set_mark(open, (set_name){ kind, "" }, numbers->items[i].value, true);
        if (kind == SET_STATED)
            differences_note_stated(open, numbers->items[i]);
    }
    ARRAY_FREE(numbers);
}

bool statements_match(transaction *open, const statement_step *step, span actor, buffer *out,
                      error *problem)
{
    if (!room_for_new_work(open, (uint64_t)STATEMENT_MOST_SLOW_ROWS * SLOW_ROW_BYTES, problem))
        return false;
    matching run = { .open = open, .step = step, .actor = actor };
    run.ahead = must_have(calloc(1, sizeof *run.ahead));
    statement_row any;
    for (span rest = step->items; !run.has_keys && statement_row_unpack(&rest, &any);)
        run.has_keys = any.key.text[0] != '\0';
    bool going = true;
    for (span rest = step->items; going && rest.length > 0 &&
                                  run.slow_rows < STATEMENT_MOST_SLOW_ROWS &&
                                  run.jobs.length < RECORD_MOST_BYTES / 2;) {
        statement_row row;
        going = (statement_row_unpack(&rest, &row) ||
                 FAIL(problem, ERROR_INVALID, "a packed row is damaged")) &&
                take_row(&run, &row, problem);
        if (going)
            count_proceeds(&run, &row);
    }
    /* An error waits for the step that begins with its row, since this one has written. */
    bool done = going || run.jobs.length > 0;
    mark_all(open, SET_STATED, &run.stated);
    mark_all(open, SET_STATED_ELSEWHEN, &run.elsewhen);
    if (done)
        statement_result_encode(&(statement_result){ .jobs = buffer_span(&run.jobs),
                                                     .differences = buffer_span(&run.differences) },
                                out);
    free(run.ahead);
    buffer_free(&run.jobs);
    buffer_free(&run.differences);
    return done;
}
