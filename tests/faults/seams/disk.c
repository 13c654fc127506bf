/* The disk under the ledger. LMDB is linked statically, so its system calls come here too.
 *
 * A commit writes its pages with pwrite, or with lseek and writev; calls fdatasync; and then writes
 * its meta page through a second descriptor, opened with O_DSYNC. The write-ahead log takes a
 * pwrite and an fdatasync. No flush here reaches the real
 * disk: the journal says what it would have made durable. */
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/text.h"
#include "tests/faults/seams/seams.h"

WRAP(open);
WRAP(close);
WRAP(pread);
WRAP(pwrite);
WRAP(writev);
WRAP(fdatasync);
WRAP(fsync);
WRAP(rename);
WRAP(posix_fallocate);
WRAP(pthread_mutex_unlock);

/* A process opens the ledger once. */
static atomic_int plain_file = -1;
static atomic_int flushing_file = -1;
static atomic_int log_file = -1;
static atomic_int witness_file = -1;

static disk_file kind_of(int file)
{
    if (file == witness_file)
        return DISK_WITNESS;
    return file == log_file ? DISK_LOG : DISK_LEDGER;
}

static void note(note_kind kind, int file, int64_t offset, span bytes)
{
    if (!the_plan->journalling)
        return;
    int journal = real_open(JOURNAL_FILE, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    struct iovec parts[] = {
        { &(journal_note){ kind, kind_of(file), bytes.length, offset }, sizeof(journal_note) },
        { (void *)bytes.bytes, bytes.length },
    };
    INVARIANT(real_writev(journal, parts, 2) == (ssize_t)(sizeof(journal_note) + bytes.length),
              "the journal can be written");
    real_close(journal);
}

static buffer gather(const struct iovec *parts, size_t count)
{
    buffer whole = { 0 };
    for (size_t i = 0; i < count; i++)
        buffer_add(&whole, parts[i].iov_base, parts[i].iov_len);
    return whole;
}

int wrap_open(const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    bool has_mode = (flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = has_mode ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if (span_is(span_of(strrchr(path, '.')), ".mdb-wal")) {
        if (access(path, F_OK) != 0)
            note(NOTE_CREATE, -1, 0, (span){ 0 });
        log_file = real_open(path, flags, mode);
        return atomic_load(&log_file);
    }
    if (span_is(span_of(strrchr(path, '/')), "/witness")) {
        witness_file = real_open(path, flags, mode);
        return atomic_load(&witness_file);
    }
    if (!span_is(span_of(strrchr(path, '.')), ".mdb"))
        return real_open(path, flags, mode);
    int file = real_open(path, flags & ~O_SYNC, mode);
    *((flags & O_DSYNC) != 0 ? &flushing_file : &plain_file) = file;
    return file;
}

int wrap_close(int file)
{
    atomic_compare_exchange_strong(&plain_file, &(int){ file }, -1);
    atomic_compare_exchange_strong(&flushing_file, &(int){ file }, -1);
    atomic_compare_exchange_strong(&log_file, &(int){ file }, -1);
    atomic_compare_exchange_strong(&witness_file, &(int){ file }, -1);
    return real_close(file);
}

/* LMDB reads only to open the file, once it has set up the lock file. */
ssize_t wrap_pread(int file, void *bytes, size_t length, off_t offset)
{
    if (file == plain_file)
        reach(own_side == SIDE_WORKER ? "worker" : "owner", "opening");
    return real_pread(file, bytes, length, offset);
}

static injection next_injection(void)
{
    __typeof__(&the_plan->failing[0]) failing = &the_plan->failing[own_side];
    if (failing->countdown == 0)
        return failing->then;
    return --failing->countdown == 0 ? failing->kind : INJECTION_NONE;
}

static int fail_with(injection kind)
{
    errno = kind == INJECTION_NO_SPACE ? ENOSPC : EIO;
    return -1;
}

static bool lacks_room(int file, off_t end)
{
    struct stat about;
    return the_plan->disk_full && fstat(file, &about) == 0 && end > about.st_size;
}

static ssize_t write_ledger(int file, span bytes, off_t offset)
{
    injection met =
        lacks_room(file, offset + (off_t)bytes.length) ? INJECTION_NO_SPACE : next_injection();
    if (met == INJECTION_NO_SPACE || met == INJECTION_ERROR)
        return fail_with(met);
    if (met == INJECTION_SHORT_WRITE)
        bytes.length /= 2;
    note(NOTE_WRITE, file, offset, bytes);
    ssize_t written = real_pwrite(file, bytes.bytes, bytes.length, offset);
    if (met == INJECTION_ERROR_AFTER)
        return fail_with(met);
    if (file == flushing_file) {
        sleep_ms(the_plan->flush_ms);
        note(NOTE_WRITE_FLUSHED, file, 0, (span){ 0 });
    }
    /* At "durable" the commit is durable, but LMDB has yet to tell other processes of it. */
    if (file == log_file)
        reach_step("logging");
    else
        reach_step(file == flushing_file ? "durable" : "writing");
    return written;
}

ssize_t wrap_pwrite(int file, const void *bytes, size_t length, off_t offset)
{
    /* An empty file has no block yet. */
    if (lacks_room(file, 1))
        return fail_with(INJECTION_NO_SPACE);
    if (file == witness_file)
        note(NOTE_WRITE, file, offset, (span){ bytes, length });
    if (file != plain_file && file != flushing_file && file != log_file)
        return real_pwrite(file, bytes, length, offset);
    return write_ledger(file, (span){ bytes, length }, offset);
}

ssize_t wrap_writev(int file, const struct iovec *parts, int count)
{
    if (file != plain_file)
        return real_writev(file, parts, count);
    buffer whole = gather(parts, (size_t)count);
    ssize_t written = write_ledger(file, buffer_span(&whole), lseek(file, 0, SEEK_CUR));
    buffer_free(&whole);
    return written;
}

int wrap_fdatasync(int file)
{
    if (file != plain_file && file != log_file && file != witness_file) {
        note(NOTE_FOLDER_FLUSHED, file, 0, (span){ 0 });
        return 0;
    }
    injection met = next_injection();
    if (met != INJECTION_NONE)
        return fail_with(met);
    sleep_ms(the_plan->flush_ms);
    note(NOTE_FLUSH, file, 0, (span){ 0 });
    the_plan->log_flushes += file == log_file;
    reach_step(file == log_file ? "logged" : "flushed");
    return 0;
}

int wrap_fsync(int file)
{
    return wrap_fdatasync(file);
}

int wrap_rename(const char *old_path, const char *new_path)
{
    note(NOTE_RENAME, -1, 0, (span){ 0 });
    return real_rename(old_path, new_path);
}

int wrap_posix_fallocate(int file, off_t offset, off_t length)
{
    return lacks_room(file, offset + length) ? ENOSPC : real_posix_fallocate(file, offset, length);
}

/* A robust mutex begins with a word that holds its owner, and a bit that says to wake somebody.
 * Other kinds hold no owner there. */
int wrap_pthread_mutex_unlock(pthread_mutex_t *mutex)
{
    atomic_uint *word = (atomic_uint *)mutex;
    if ((*word & FUTEX_TID_MASK) == (unsigned)gettid() &&
        atomic_exchange(&the_plan->lose_wake_up, false)) {
        while ((*word & FUTEX_WAITERS) == 0)
            sleep_ms(1);
        sleep_ms(20);
        *word &= ~FUTEX_WAITERS;
    }
    return real_pthread_mutex_unlock(mutex);
}

/* These two stand in for the C library's in libcurl and libmicrohttpd, out of the linker's reach.
 */

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): its names are reserved */
ssize_t send(int socket, const void *bytes, size_t length, int flags)
{
    note(NOTE_SAID, -1, 0, (span){ bytes, length });
    return sendto(socket, bytes, length, flags, (struct sockaddr *)NULL, 0);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): its names are reserved */
ssize_t sendmsg(int socket, const struct msghdr *message, int flags)
{
    buffer whole = gather(message->msg_iov, message->msg_iovlen);
    note(NOTE_SAID, -1, 0, buffer_span(&whole));
    buffer_free(&whole);
    return syscall(SYS_sendmsg, socket, message, flags);
}
