#include "store/db/failed_commit.h"

#include <errno.h>
#include <unistd.h>

#include "store/db/folder.h"

bool failed_commit_open(ledger *book, const char *folder, error *problem)
{
    book->commit_number = folder_open_lock(folder, "commit-number", problem);
    return book->commit_number >= 0;
}

/* Sets errno if it was not. */
static bool is_whole(ssize_t done, size_t wanted)
{
    if (done >= 0)
        errno = EIO;
    return done == (ssize_t)wanted;
}

/* A full disk may have no block for it. The file is then left empty, which stands for any number.
 */
static bool write_number(const ledger *book, uint64_t number)
{
    return pwrite(book->commit_number, &number, sizeof number, 0) == sizeof number ||
           ftruncate(book->commit_number, 0) == 0;
}

/* It is written anew, since Linux takes a page for clean once a flush of it has failed. */
static bool flush_meta_page(const ledger *book, uint64_t commit_number)
{
    char sector[512];
    off_t offset = (off_t)(commit_number % 2 * book->page_bytes);
    return is_whole(pread(book->file, sector, sizeof sector, offset), sizeof sector) &&
           is_whole(pwrite(book->file, sector, sizeof sector, offset), sizeof sector) &&
           fdatasync(book->file) == 0;
}

void failed_commit_undo(transaction *open)
{
    const ledger *book = open->book;
    open->may_follow_failure = false;
    if (book->commit_number < 0 || transaction_failed(open))
        return;
    uint64_t own = mdb_txn_id(open->handle);
    uint64_t tried = 0;
    bool is_known = pread(book->commit_number, &tried, sizeof tried, 0) == sizeof tried;
    if ((!is_known || tried == own) && !(flush_meta_page(book, own) && write_number(book, 0)))
        transaction_fail(open, errno, "commit to");
}

void failed_commit_note_attempt(transaction *open)
{
    if (open->book->commit_number >= 0 && !write_number(open->book, mdb_txn_id(open->handle)))
        transaction_fail(open, errno, "commit to");
}
