#include "store/db/high_water_mark.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/db/folder.h"

static const char file_name[] = "witness";

/* The mark that is flushed has a place of its own, which no note that comes late can set back. */
enum { LATEST_AT = 0, FLUSHED_AT = 32 };

uint64_t high_water_mark_progress(const ledger_head *head)
{
    return head->last_job.value + head->last_fence.value + head->last_history.value;
}

/* So that the high-water mark of an earlier ledger in the same folder counts for nothing. */
static span checksum_key(const ledger *book)
{
    return (span){ (const char *)&book->identity.secret_seed, sizeof book->identity.secret_seed };
}

bool high_water_mark_open(ledger *book, const char *folder, error *problem)
{
    book->high_water_mark = folder_open_lock(folder, file_name, problem);
    return book->high_water_mark >= 0;
}

static uint64_t read_mark(const ledger *book, off_t offset)
{
    uint64_t mark = 0;
    char bytes[sizeof mark + sizeof(uint32_t)];
    ssize_t length = pread(book->high_water_mark, bytes, sizeof bytes, offset);
    span record = { bytes, length > 0 ? (size_t)length : 0 };
    if (record_strip_checksum(checksum_key(book), &record) && record.length == sizeof mark)
        memcpy(&mark, record.bytes, sizeof mark);
    return mark;
}

uint64_t high_water_mark_read(const ledger *book)
{
    uint64_t latest = read_mark(book, LATEST_AT);
    uint64_t flushed = read_mark(book, FLUSHED_AT);
    return latest > flushed ? latest : flushed;
}

bool high_water_mark_saw_work(const char *folder)
{
    struct stat file;
    return stat(folder_file(folder, file_name).text, &file) == 0 && file.st_size > 0;
}

void high_water_mark_clear(const char *folder)
{
    /* Too short for a record, and yet not empty. */
    if (high_water_mark_saw_work(folder))
        (void)!truncate(folder_file(folder, file_name).text, 1);
}

static bool write_mark(ledger *book, uint64_t progress, off_t offset)
{
    buffer *record = &book->scratch;
    buffer_cut(record, 0);
    buffer_add(record, &progress, sizeof progress);
    record_add_checksum(checksum_key(book), record, 0);
    return pwrite(book->high_water_mark, record->bytes, record->length, offset) ==
           (ssize_t)record->length;
}

void high_water_mark_note(ledger *book, uint64_t progress)
{
    /* If this fails, or two processes come in the wrong order, the mark is merely behind. */
    (void)write_mark(book, progress, LATEST_AT);
}

bool high_water_mark_flush(ledger *book, uint64_t progress)
{
    return write_mark(book, progress, FLUSHED_AT) && fdatasync(book->high_water_mark) == 0;
}
