#include "store/db/high_water_mark.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/db/folder.h"

static const char witness_name[] = "witness";

uint64_t witness_progress(const ledger_head *head)
{
    return head->last_job.value + head->last_fence.value + head->last_history.value;
}

/* So that the witness of an earlier ledger in the same folder counts for nothing. */
static span seal_of(const ledger *book)
{
    return (span){ (const char *)&book->identity.secret_seed, sizeof book->identity.secret_seed };
}

static uint64_t read_witness(const ledger *book)
{
    char bytes[32];
    ssize_t length = pread(book->witness, bytes, sizeof bytes, 0);
    span record = { bytes, length > 0 ? (size_t)length : 0 };
    uint64_t progress = 0;
    if (record_unseal(seal_of(book), &record) && record.length == sizeof progress)
        memcpy(&progress, record.bytes, sizeof progress);
    return progress;
}

bool witness_open(ledger *book, const char *folder, fault *problem)
{
    book->witness = folder_open_lock(folder, witness_name, problem);
    return book->witness >= 0;
}

bool witness_check(ledger *book, const char *folder, fault *problem)
{
    /* The witness first, since others may be committing. */
    uint64_t witnessed = read_witness(book);
    transaction *open = ledger_begin(book, LEDGER_READ, problem);
    if (open == NULL)
        return false;
    uint64_t reached = witness_progress(&open->head);
    return ledger_end(open, problem) &&
           (reached >= witnessed ||
            FAIL(problem, FAULT_DAMAGED,
                 "the ledger in %s has lost its latest commits: it is damaged, or an older copy, "
                 "and would pay again what was paid since. Take it in with `bursar recover`",
                 folder));
}

bool witness_saw_work(const char *folder)
{
    struct stat file;
    return stat(folder_file(folder, witness_name).text, &file) == 0 && file.st_size > 0;
}

void witness_clear(const char *folder)
{
    /* Too short for a record, and yet not empty. */
    if (witness_saw_work(folder))
        (void)!truncate(folder_file(folder, witness_name).text, 1);
}

void witness_note(ledger *book, uint64_t progress)
{
    buffer *record = &book->scratch;
    buffer_cut(record, 0);
    buffer_add(record, &progress, sizeof progress);
    record_seal(seal_of(book), record, 0);
    /* If this fails, or two processes come in the wrong order, the witness is merely behind. */
    (void)!pwrite(book->witness, record->bytes, record->length, 0);
}
