#include "base/json.h"
#include "base/output.h"
#include "cli/ledger/isolated.h"
#include "cli/ledger/verification.h"
#include "store/backup/backup.h"

typedef struct {
    const char *folder;
    const char *backup; /* NULL for the ledger */
    verification found;
} inspection;

static bool inspect(void *task, error *problem)
{
    inspection *work = task;
    if (work->backup != NULL)
        return verify_backup(work->backup, &work->found, problem);
    ledger *book = ledger_open(work->folder, &(policies){ 0 }, problem);
    bool done = book != NULL && verify_ledger(book, &work->found, problem);
    ledger_close(book);
    return done;
}

static void add_report(buffer *out, const inspection *work)
{
    const verification *found = &work->found;
    buffer_add_text(out, work->backup != NULL ? "The backup" : "The ledger");
    if (work->backup != NULL && found->taken_at.unix_ms != 0)
        buffer_printf(out, " of %s", wall_time_format(found->taken_at).text);
    if (verification_is_clean(found)) {
        buffer_add_text(out, " is sound: ");
        verification_add_counts(out, found);
        buffer_add_text(out, ".\n");
        return;
    }
    buffer_add_text(out, " is damaged:\n");
    verification_add_lines(out, found);
    if (work->backup == NULL)
        buffer_add_text(
            out,
            found->records_lost || found->set_aside.count > 0
                ? "Stop the service, move the folder away, and restore the last sound backup.\n"
                : "No record is lost. `bursar export` and `bursar import` make the indexes "
                  "anew.\n");
}

static bool verify(invocation *given, error *problem)
{
    inspection work = { .folder = given->config->data_dir,
                        .backup = given->argument_count > 0 ? given->arguments[0] : NULL };
    if (work.backup != NULL && !path_is_filled_file(work.backup, problem))
        return false;
    if (work.backup != NULL && export_recognise(work.backup))
        return FAIL(problem, ERROR_INVALID,
                    "%s is an export: to check it, import it into a spare folder", work.backup);
    if (!run_isolated(inspect, &work, sizeof work, problem) &&
        !verification_take_error(&work.found, problem))
        return false;
    buffer out = { 0 };
    if (given->json) {
        json_open(&out, NULL, '{');
        verification_put(&out, &work.found);
        buffer_add_text(&out, "}\n");
    } else {
        add_report(&out, &work);
    }
    output_take(&out);
    given->needs_attention = !verification_is_clean(&work.found);
    return true;
}

const command command_verify = {
    .name = "verify",
    .arguments = "[BACKUP]",
    .most_arguments = 1,
    .summary = "check the ledger, or a backup, for damage",
    .description = "Checks the checksum of every record, compares every index and counter with the "
                   "records, and lists the jobs that are set aside. It changes nothing, and a "
                   "service can go on working. The exit status is 3 if anything is damaged.",
    .examples = "bursar verify\n"
                "bursar verify /backups/ledger.bak\n",
    .needs_no_ledger = true,
    .run = verify,
};
