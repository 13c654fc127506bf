/* Restoring (rule 10, recovery). A copy is made into a staging file, which becomes the ledger only
 * when no job can be sent. */
#include <string.h>
#include <unistd.h>

#include "store/backup/copies.h"
#include "store/db/file_identity.h"
#include "store/db/folder.h"
#include "store/db/high_water_mark.h"
#include "store/db/ownership.h"
#include "store/outbox/announce.h"
#include "store/recovery/recovery.h"
#include "store/recovery/settings_log.h"
#include "store/upgrade.h"

static const char *action_of(const restoration *order)
{
    if (order->backup != NULL)
        return "restore";
    if (order->is_in_place)
        return "recover";
    return order->export != NULL ? "import" : "init";
}

/* On the machine that took the copy, and with no reboot since, its age needs no wall clock. */
static recovery_gap recovery_gap_since_copy(const transaction *open, const clock_reading *taken)
{
    clock_reading now = ledger_read_clock(open->book);
    if (strcmp(now.boot_id, taken->boot_id) != 0 || now.boot_us < taken->boot_us)
        return recovery_gap_between(open->now, taken->wall, taken->wall_synchronised,
                                    open->now.wall);
    int64_t age_ms = (now.boot_us - taken->boot_us + 999) / 1000;
    return (recovery_gap){ taken->wall,
                           { open->now.steady.ms - age_ms },
                           taken->wall_synchronised,
                           open->now.steady,
                           ANY_ATTEMPT };
}

static recovery_gap whole_recovery_gap(const transaction *open, const restoration *order,
                                       const clock_reading *taken)
{
    recovery_gap gap = { .last = { 0 } };
    if (taken->wall.unix_ms != 0)
        gap = recovery_gap_since_copy(open, taken);
    else if (order->since.unix_ms == 0)
        gap = recovery_gap_of_all_time(open);
    if (order->since.unix_ms != 0 &&
        (taken->wall.unix_ms == 0 || order->since.unix_ms < taken->wall.unix_ms))
        gap = recovery_gap_join(
            gap, recovery_gap_between(open->now, order->since, true, open->now.wall));
    return gap;
}

static void begin_recovery(transaction *open, restoration *order, const clock_reading *taken)
{
    ledger_head *head = &open->head;
    const recovery_gap *gap = &head->recovery;
    upgrade_format(open);
    recovery_begin(open, whole_recovery_gap(open, order, taken),
                   &(recovery_cause){ action_of(order), order->actor, order->reason, { "" } });
    /* The original may have claimed and paid rows since, or may still be running. */
    head->membership = (membership){ .epoch = { 0 } };
    order->forgotten_since = gap->first_wall;
    order->age_is_known = gap->first.ms >= open->now.boot_began.ms ||
                          (gap->first_synchronised && open->now.wall_synchronised);
    for (uint32_t i = 0; i < order->rules->gateway_count; i++) {
        former_settings former =
            settings_log_read(open, &order->rules->gateways[i].name, KIND_CHARGE, gap);
        order->is_unfamiliar[i] = former.other_account || former.other_fingerprint;
        order->former_prefix[i] = former.prefixes[0].prefix;
        order->has_former_prefix[i] = former.count > 0;
    }
    outbox_recover(open, NULL, NULL);
}

/* From the first commit on it is a ledger of its own, in which nothing can be sent. */
static bool enter_recovery(ledger *book, restoration *order, clock_reading taken, error *problem)
{
    for (bool first = true, more = true; more; first = false) {
        transaction *open = ledger_begin(book, LEDGER_WRITE, problem);
        if (open == NULL)
            return false;
        if (first) {
            begin_recovery(open, order, &taken);
            file_identity_claim(open);
        }
        order->in_doubt += forget_jobs(open, STAGING_STEP_RECORDS, order->actor, order->reason);
        more = forget_has_jobs_left(open);
        if (!ledger_end(open, problem))
            return false;
    }
    return true;
}

static bool is_fit(ledger *copy, restoration *order, error *problem)
{
    return verify_ledger(copy, &order->found, problem) &&
           (verification_is_clean(&order->found) || order->accept_damage ||
            FAIL(problem, ERROR_DAMAGED, "the copy is damaged, so nothing was restored"));
}

static ledger *staging_from_backup(restoration *order, const char *path, error *problem)
{
    ledger *backup = staging_open(order->backup, LEDGER_READ, problem);
    bool done = backup != NULL &&
                (backup->identity.copied.wall.unix_ms != 0 || order->since.unix_ms != 0 ||
                 FAIL(problem, ERROR_INVALID,
                      "%s was not made by `bursar backup`, so it does not say when it was taken: "
                      "give a time before that with --since",
                      order->backup)) &&
                is_fit(backup, order, problem) && copy_file(backup, path, false, problem);
    ledger_close(backup);
    return done ? staging_open(path, LEDGER_WRITE, problem) : NULL;
}

static ledger *make_staging(void *maker, const char *path, error *problem)
{
    restoration *order = maker;
    ledger *staging = order->backup != NULL ? staging_from_backup(order, path, problem)
                                            : staging_create(path, problem);
    if (staging == NULL)
        return NULL;
    ledger_set_rules(staging, order->rules);
    ledger_set_clock(staging, order->read_clock, order->clock_source);
    if (order->export != NULL && !import_read(staging, order->export, problem))
        error_prefix(problem, "%s", order->export_name);
    else if ((order->export == NULL || is_fit(staging, order, problem)) &&
             enter_recovery(staging, order, staging->identity.copied, problem))
        return staging;
    ledger_close(staging);
    return NULL;
}

/* A ledger that passes for itself may have been written to since it was put back. */
static bool find_when_copied(ledger *book, const char *folder, clock_reading *taken, error *problem)
{
    *taken = book->identity.copied;
    if (taken->wall.unix_ms != 0 || file_identity_check(book, folder, &(error){ 0 }))
        return true;
    return read_last_write(book, taken, problem);
}

static bool recover_in_place(const char *folder, restoration *order, error *problem)
{
    ledger *book = ledger_open_unchecked(folder, order->rules, problem);
    if (book == NULL)
        return false;
    ledger_set_clock(book, order->read_clock, order->clock_source);
    clock_reading taken;
    bool done = find_when_copied(book, folder, &taken, problem) && is_fit(book, order, problem) &&
                enter_recovery(book, order, taken, problem);
    if (done)
        high_water_mark_clear(folder);
    ledger_close(book);
    return done;
}

bool ledger_restore(const char *folder, restoration *order, error *problem)
{
    INVARIANT(order->backup != NULL || order->export != NULL || order->since.unix_ms != 0 ||
                  order->is_in_place,
              "a recovery has a beginning");
    /* A service whose ledger has been deleted under it may still be sending. */
    int owner = folder_make(folder, problem) ? ownership_take(folder, false, problem) : -1;
    if (owner < 0)
        return false;
    bool created = order->is_in_place;
    bool done = order->is_in_place
                    ? recover_in_place(folder, order, problem)
                    : staging_install(folder, make_staging, order, &created, problem);
    close(owner);
    if (done && !created)
        return FAIL(
            problem, ERROR_CONFLICT,
            "there is a ledger in %s already, and it may know more: move the folder away first",
            folder);
    return done;
}
