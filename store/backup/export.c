#include <inttypes.h>
#include <string.h>

#include "store/backup/copies.h"
#include "store/db/blocks.h"
#include "store/db/schemas.h"

static const char opening[] = "{\"record\":\"" EXPORT_FIRST_RECORD "\"";

typedef struct {
    transaction *open;
    FILE *out;
    clock_reading taken;
    export_sum sum;
    buffer line;
} exporter;

static span record_to_export(const exporter *work, const record_kind *kind, const table_key *key,
                             span stored)
{
    transaction *open = work->open;
    if (kind->form == FORM_BLOCK)
        return table_encode(open, kind->schema, key, block_read(open, key));
    if (kind->schema != &identity_schema)
        return stored;
    ledger_identity identity = open->book->identity;
    identity.copied = work->taken;
    return table_encode(open, kind->schema, key, &identity);
}

static void export_table(exporter *work, table which)
{
    table_key key = { 0 };
    span stored;
    while (ferror(work->out) == 0 && table_walk(work->open, which, &key, &stored)) {
        const record_kind *kind = catalogue_kind_of(which, &key);
        if (kind->schema == NULL)
            continue;
        span record = record_to_export(work, kind, &key, stored);
        buffer_cut(&work->line, 0);
        if (!record_line_write(kind, &key, record, &work->line)) {
            transaction_damaged(work->open, "a record");
            return;
        }
        export_sum_add(&work->sum, kind, &key, record);
        (void)fwrite(work->line.bytes, 1, work->line.length, work->out);
    }
}

bool export_write(ledger *book, FILE *out, verification *found, error *problem)
{
    /* Before the snapshot, so that no send that it lacks is older. */
    exporter work = { .out = out, .taken = ledger_read_clock(book) };
    work.open = ledger_begin(book, LEDGER_READ, problem);
    if (work.open == NULL)
        return false;
    verify_records(work.open, found);
    found->taken_at = work.taken.wall;
    if (!found->records_lost && !transaction_failed(work.open)) {
        fprintf(out, "%s,\"version\":%d,\"taken_at\":\"%s\"}\n", opening, EXPORT_VERSION,
                wall_time_format(work.taken.wall).text);
        for (table which = 0; which < TABLES; which++)
            export_table(&work, which);
        if (!transaction_failed(work.open) && ferror(out) == 0)
            fprintf(out,
                    "{\"record\":\"" EXPORT_LAST_RECORD "\",\"records\":%" PRIu64
                    ",\"checksum\":\"%016" PRIx64 "\"}\n",
                    work.sum.records, work.sum.checksum);
    }
    buffer_free(&work.line);
    bool written =
        (fflush(out) == 0 && ferror(out) == 0) || FAIL_ERRNO(problem, "cannot write the export");
    return ledger_end(work.open, problem) && written &&
           (!found->records_lost ||
            FAIL(problem, ERROR_DAMAGED,
                 "the ledger has damaged records, so an export would lose them"));
}

bool export_recognise(const char *path)
{
    char beginning[sizeof opening] = "";
    FILE *file = fopen(path, "re");
    if (file == NULL)
        return false;
    (void)!fread(beginning, 1, sizeof opening - 1, file);
    (void)fclose(file);
    return strcmp(beginning, opening) == 0;
}
