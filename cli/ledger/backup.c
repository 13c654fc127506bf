/* backup and export. */
#include "store/backup/backup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/json.h"
#include "base/output.h"
#include "cli/ledger/isolated.h"
#include "cli/ledger/rotation.h"
#include "cli/ledger/verification.h"
#include "store/backup/last_backup.h"
#include "store/db/folder.h"

typedef struct {
    const settings *config;
    bool is_export;
    bool accepts_damage;
    const char *target; /* NULL for standard output */
    file_path staging;  /* beside it */
    int file;
    rotation *series; /* NULL without --keep */
    wall_time origin; /* when the ledger was created */
    verification found;
} copying;

static file_path folder_of(const char *path)
{
    file_path whole;
    file_path folder;
    snprintf(whole.text, sizeof whole.text, "%s", path);
    snprintf(folder.text, sizeof folder.text, "%s", dirname(whole.text));
    return folder;
}

static bool is_in_folder(const char *path, const char *folder)
{
    struct stat own;
    struct stat other;
    return stat(folder_of(path).text, &own) == 0 && stat(folder, &other) == 0 &&
           own.st_dev == other.st_dev && own.st_ino == other.st_ino;
}

/* A typing mistake must not replace the job file, the configuration or another ledger. */
static bool may_be_replaced(const copying *work, error *problem)
{
    struct stat file;
    if (work->target == NULL || lstat(work->target, &file) != 0)
        return true;
    return (S_ISREG(file.st_mode) &&
            (file.st_size == 0 ||
             (work->is_export ? export_recognise : backup_recognise)(work->target))) ||
           FAIL(problem, ERROR_CONFLICT, "%s exists and is not an earlier %s, so it is left alone",
                work->target, work->is_export ? "export" : "backup");
}

static bool write_export(ledger *book, copying *work, error *problem)
{
    FILE *out = fdopen(work->file, "w");
    if (out == NULL)
        return FAIL_ERRNO(problem, "cannot write the export");
    bool done = export_write(book, out, &work->found, problem);
    (void)fclose(out);
    return done;
}

static bool copy_out(void *task, error *problem)
{
    copying *work = task;
    policies rules;
    settings_policies(work->config, &rules);
    if (!may_be_replaced(work, problem))
        return false;
    if (work->accepts_damage)
        return backup_salvage(work->config->data_dir, &rules, work->staging.text, &work->found,
                              problem);
    ledger *book = ledger_open(work->config->data_dir, &rules, problem);
    if (book != NULL)
        work->origin = backup_origin(book);
    bool done = book != NULL &&
                (work->is_export ? write_export(book, work, problem)
                                 : backup_write(book, work->staging.text, &work->found, problem));
    ledger_close(book);
    return done;
}

static bool begin_file(copying *work, error *problem)
{
    if (is_in_folder(work->target, work->config->data_dir))
        return FAIL(problem, ERROR_INVALID,
                    "%s is in the ledger's own folder; put it elsewhere, best on another disk",
                    work->target);
    snprintf(work->staging.text, sizeof work->staging.text, "%s.partial-XXXXXX", work->target);
    work->file = mkostemp(work->staging.text, O_CLOEXEC);
    return work->file >= 0 || FAIL_ERRNO(problem, "cannot create %s", work->target);
}

/* Until it is on the disk, whatever had the name keeps it. */
static bool end_file(const copying *work, bool keeping, error *problem)
{
    bool kept =
        keeping && ((fsync(work->file) == 0 && rename(work->staging.text, work->target) == 0) ||
                    FAIL_ERRNO(problem, "cannot write %s", work->target));
    close(work->file);
    if (!kept)
        unlink(work->staging.text);
    return kept && folder_flush(folder_of(work->target).text, problem);
}

static void report(const invocation *given, const copying *work)
{
    buffer out = { 0 };
    if (given->json) {
        json_open(&out, NULL, '{');
        json_put_text(&out, "file", work->target);
        verification_put(&out, &work->found);
        if (work->series != NULL)
            json_put_integer(&out, "removed", work->series->removed);
        json_close(&out, '}');
    } else {
        buffer_add_text(&out, work->is_export ? "Exported " : "Backed up and verified ");
        verification_add_counts(&out, &work->found);
        buffer_add_text(&out, " to ");
        buffer_add_printable(&out, span_of(work->target));
        buffer_add_text(&out, ".");
        if (work->series != NULL && work->series->removed > 0)
            buffer_printf(&out, " Older backups removed: %" PRId64 ".", work->series->removed);
    }
    buffer_add_text(&out, "\n");
    output_take(&out);
}

static bool take_copy(invocation *given, copying *work, error *problem)
{
    if (work->target != NULL && !begin_file(work, problem))
        return false;
    bool done = run_isolated(copy_out, work, sizeof *work, problem);
    verification_note(&work->found);
    given->needs_attention = !verification_is_clean(&work->found);
    if (done && given->needs_attention && !work->is_export && !work->accepts_damage)
        done = FAIL(
            problem, ERROR_DAMAGED,
            "the ledger is damaged, so no backup was kept; --accept-damage keeps one as it is");
    if (work->target == NULL)
        return done;
    if (work->series != NULL)
        rotation_name(work->series, work->origin, work->found.taken_at);
    if (!end_file(work, done, problem))
        return false;
    error unnoted;
    if (!work->is_export && !given->needs_attention &&
        !last_backup_note(work->config->data_dir, work->found.taken_at, &unnoted))
        output_note("the backup is whole, but the metric of its age will miss it: %s",
                    unnoted.text);
    done = work->series == NULL || rotation_remove_old(work->series, problem);
    report(given, work);
    return done;
}

static bool take_backup_in_series(invocation *given, error *problem)
{
    rotation series = { .folder = given->arguments[0] };
    if (!option_integer(given, "keep", 1, ROTATION_MOST_KEPT, &series.keep, problem))
        return false;
    if (option_is_set(given, "accept-damage"))
        return usage_error(given, problem,
                           "a damaged backup must not take the place of a sound one, so "
                           "--accept-damage needs a FILE and no --keep");
    if (!rotation_begin(&series, problem))
        return false;
    bool done = take_copy(
        given, &(copying){ .config = given->config, .target = series.file.text, .series = &series },
        problem);
    rotation_end(&series);
    return done;
}

static bool back_up(invocation *given, error *problem)
{
    copying work = { .config = given->config,
                     .target = given->arguments[0],
                     .accepts_damage = option_is_set(given, "accept-damage") };
    if (strcmp(work.target, "-") == 0)
        return usage_error(
            given, problem,
            "a backup is verified, so it needs a file; `bursar export` can write to a pipe");
    return option_is_set(given, "keep") ? take_backup_in_series(given, problem)
                                        : take_copy(given, &work, problem);
}

static bool export_ledger(invocation *given, error *problem)
{
    copying work = { .config = given->config, .is_export = true, .file = STDOUT_FILENO };
    if (given->argument_count > 0 && strcmp(given->arguments[0], "-") != 0)
        work.target = given->arguments[0];
    return take_copy(given, &work, problem);
}

static const command_option backup_options[] = {
    { "keep", "N", "write a new file in FOLDER, and keep only the N newest there" },
    ACCEPT_DAMAGE_OPTION("keep the backup even if it is damaged, and exit with 3"),
    { 0 },
};

const command command_backup = {
    .name = "backup",
    .arguments = "FILE|FOLDER",
    .least_arguments = 1,
    .most_arguments = 1,
    .summary = "copy the ledger to a file, also while a service runs",
    .description = "Copies the ledger as it is at one moment, without holding up payments. The "
                   "copy is verified and flushed before it gets its name, so FILE is always a "
                   "whole backup. An earlier backup of that name is replaced; no other file is.\n\n"
                   "With --keep the backup gets a name of its own in FOLDER, which must exist. "
                   "Once it is whole, this ledger's oldest backups of that kind are removed.\n\n"
                   "It holds every job's data and no credentials, and is readable by you alone. "
                   "Keep the configuration with it.",
    .examples = "bursar backup /backups/ledger.bak\n"
                "bursar backup --keep 8 /var/backups/bursar\n",
    .options = { backup_options },
    .run = back_up,
};

const command command_export = {
    .name = "export",
    .arguments = "[FILE]",
    .most_arguments = 1,
    .summary = "write the whole ledger as JSON Lines",
    .description =
        "Writes every record of the ledger, as it is at one moment, to FILE or to standard output, "
        "for `bursar import`. Unlike a backup it does not depend on LMDB's version or the kind of "
        "machine. For jobs to read or to process, use `bursar list`.",
    .examples = "bursar export ledger.jsonl\n"
                "bursar export | gzip > ledger.jsonl.gz\n",
    .run = export_ledger,
};
