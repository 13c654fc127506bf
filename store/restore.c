/* Rule 10. All of it is done to a draft, which becomes the ledger only when no job can be sent. */
#include <string.h>
#include <unistd.h>

#include "store/announce.h"
#include "store/apply.h"
#include "store/audit.h"
#include "store/copies.h"
#include "store/folder.h"
#include "store/job_records.h"
#include "store/jobs.h"
#include "store/ownership.h"
#include "store/schemas.h"

static const char *action_of(const restoration *order)
{
    if (order->backup != NULL)
        return "restore";
    return order->export != NULL ? "import" : "init";
}

/* On the machine that took the copy, and with no reboot since, its age needs no wall clock. */
static blind_spot blind_spot_since_copy(const transaction *open, const clock_reading *taken)
{
    clock_reading now = ledger_read_clock(open->book);
    if (strcmp(now.boot_id, taken->boot_id) != 0 || now.boot_us < taken->boot_us)
        return blind_spot_between(open->now, taken->wall, taken->wall_synchronised, open->now.wall);
    int64_t age_ms = (now.boot_us - taken->boot_us + 999) / 1000;
    return (blind_spot){
        taken->wall, { open->now.steady.ms - age_ms }, taken->wall_synchronised, open->now.steady
    };
}

/* A copy that was taken during a recovery has forgotten what that had, too. */
static blind_spot whole_blind_spot(const transaction *open, const restoration *order)
{
    const clock_reading *taken = &open->book->identity.copied;
    blind_spot spot = open->head.recovery;
    if (taken->wall.unix_ms != 0)
        spot = blind_spot_join(spot, blind_spot_since_copy(open, taken));
    if (order->since.unix_ms != 0 &&
        (taken->wall.unix_ms == 0 || order->since.unix_ms < taken->wall.unix_ms))
        spot = blind_spot_join(spot,
                               blind_spot_between(open->now, order->since, true, open->now.wall));
    return spot;
}

/* Under another prefix or account the forgotten keys would not be found, and be paid again. */
static bool is_unfamiliar(transaction *open, const terms *present)
{
    table_key key;
    bool any = false;
    for (key_start(&key, TAG_TERMS); table_seek_after(open, TABLE_META, &key, 1, NULL);
         any = true) {
        terms used;
        if (table_read(open, TABLE_META, &key, &terms_schema, &used) == FAULT_NONE &&
            used.account == present->account && strcmp(used.prefix.text, present->prefix.text) == 0)
            return false;
    }
    return any;
}

static void begin_recovery(transaction *open, restoration *order)
{
    ledger_head *head = &open->head;
    const blind_spot *spot = &head->recovery;
    head->recovery = whole_blind_spot(open, order);
    head->restored_at = open->now.wall;
    head->restores++;
    /* The original may have claimed and paid rows since, or may still be running. */
    head->membership = (membership){ .tenure = { 0 } };
    order->forgotten_since = spot->first_wall;
    order->age_is_known = spot->first.ms >= open->now.boot_began.ms ||
                          (spot->first_synchronised && open->now.wall_synchronised);
    for (uint32_t i = 0; i < order->rules->gateway_count; i++)
        order->is_unfamiliar[i] = is_unfamiliar(open, &order->rules->gateways[i].policy.terms);

    outbox_recover(open, NULL, NULL);
    announce_restore(open, action_of(order));
    buffer subject = { 0 };
    buffer_printf(&subject, "the ledger as of %s", wall_time_format(spot->first_wall).text);
    audit_add(open, &(audit_entry){ .action = span_of(action_of(order)),
                                    .subject = buffer_span(&subject),
                                    .actor = order->actor,
                                    .reason = order->reason });
    buffer_free(&subject);
}

/* A job that is decided only remembers the blind spot, for its later attempts and compensations. */
static void forget_job(transaction *open, job_number number, restoration *order)
{
    job subject;
    fault problem;
    fact forgotten = { .kind = FACT_FORGOTTEN,
                       .blind_spot = open->head.recovery,
                       .particulars = { .actor = order->actor, .note = order->reason } };
    if (!jobs_read(open, number, &subject, &problem)) {
        job_records_set_aside(open, number, &problem);
    } else if (!job_state_is_open(subject.status.state)) {
        subject.status.blind_spot =
            blind_spot_join(subject.status.blind_spot, forgotten.blind_spot);
        job_records_write_status(open, &subject, false);
    } else if (ledger_apply_to(open, number, &forgotten, &subject)) {
        order->in_doubt += subject.status.current.doubt ? 1 : 0;
    }
}

/* Newest first: a charge that moves has its refunds reconsidered, so they must be in doubt by then.
 */
static bool enter_recovery(ledger *draft, restoration *order, fault *problem)
{
    job_number number = { 0 };
    for (bool first = true; first || number.value > 0; first = false) {
        transaction *open = ledger_begin(draft, LEDGER_WRITE, problem);
        if (open == NULL)
            return false;
        if (first) {
            begin_recovery(open, order);
            number = open->head.last_job;
        }
        for (uint32_t count = 0; count < DRAFT_STEP_RECORDS && number.value > 0; count++)
            forget_job(open, (job_number){ number.value-- }, order);
        if (number.value == 0) {
            ledger_identity identity = draft->identity;
            identity.copied = (clock_reading){ .boot_us = 0 };
            draft_set_identity(open, &identity);
        }
        if (!ledger_end(open, problem))
            return false;
    }
    return true;
}

static bool is_fit(ledger *copy, restoration *order, fault *problem)
{
    return verify_ledger(copy, &order->found, problem) &&
           (verification_is_clean(&order->found) || order->accept_damage ||
            FAIL(problem, FAULT_DAMAGED, "the copy is damaged, so nothing was restored"));
}

static ledger *draft_from_backup(restoration *order, const char *path, fault *problem)
{
    ledger *backup = draft_open(order->backup, LEDGER_READ, problem);
    bool done = backup != NULL &&
                (backup->identity.copied.wall.unix_ms != 0 || order->since.unix_ms != 0 ||
                 FAIL(problem, FAULT_INVALID,
                      "%s was not made by `bursar backup`, so it does not say when it was taken: "
                      "give a time before that with --since",
                      order->backup)) &&
                is_fit(backup, order, problem) && copy_file(backup, path, false, problem);
    ledger_close(backup);
    return done ? draft_open(path, LEDGER_WRITE, problem) : NULL;
}

static bool fill_from_export(ledger *draft, restoration *order, fault *problem)
{
    if (import_read(draft, order->export, problem))
        return is_fit(draft, order, problem);
    fault_prefix(problem, "%s", order->export_name);
    return false;
}

static ledger *make_draft(void *maker, const char *path, fault *problem)
{
    restoration *order = maker;
    ledger *draft = order->backup != NULL ? draft_from_backup(order, path, problem)
                                          : draft_create(NULL, path, problem);
    if (draft == NULL)
        return NULL;
    ledger_set_rules(draft, order->rules);
    ledger_set_clock(draft, order->read_clock, order->clock_source);
    if ((order->export == NULL || fill_from_export(draft, order, problem)) &&
        enter_recovery(draft, order, problem))
        return draft;
    ledger_close(draft);
    return NULL;
}

bool ledger_restore(const char *folder, restoration *order, fault *problem)
{
    INVARIANT(order->backup != NULL || order->export != NULL || order->since.unix_ms != 0,
              "a recovery has a beginning");
    /* A service whose ledger has been deleted under it may still be sending. */
    int owner = folder_make(folder, problem) ? ownership_take(folder, false, problem) : -1;
    if (owner < 0)
        return false;
    bool created = false;
    bool done = draft_install(folder, make_draft, order, &created, problem);
    close(owner);
    return done &&
           (created ||
            FAIL(
                problem, FAULT_CONFLICT,
                "there is a ledger in %s already, and it may know more: move the folder away first",
                folder));
}
