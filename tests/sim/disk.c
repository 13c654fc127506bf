#include "tests/sim/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"

#define FOLDER_PATTERN "/dev/shm/bursar-sim-XXXXXX"

static const int endings[] = { SIGABRT, SIGSEGV, SIGBUS, SIGINT, SIGTERM, SIGPIPE };

static struct {
    char path[sizeof FOLDER_PATTERN];
    int folder;
    const char *last_words;
    struct sigaction before[COUNT_OF(endings)];
    bool failing;
} disk;

/* The parameters of these two are named as the C library declares them. */
int fdatasync(int fildes)
{
    (void)fildes;
    errno = disk.failing ? EIO : 0;
    return disk.failing ? -1 : 0;
}

/* Clearing a new ledger's megabytes would take longer than the whole seed. */
int posix_fallocate(int fd, off_t offset, off_t len)
{
    return ftruncate(fd, offset + len) == 0 ? 0 : errno;
}

void disk_fail_flushes(bool failing)
{
    disk.failing = failing;
}

/* It makes only calls that are safe in a signal handler. */
void disk_close(void)
{
    static const char *const files[] = { "ledger.mdb", "ledger.mdb-lock", "open.lock",
                                         "witness",    "new.mdb",         "owner.lock",
                                         "backup",     "ledger.mdb-wal",  "commit-number" };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        unlinkat(disk.folder, files[i], 0);
    close(disk.folder);
    rmdir(disk.path);
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        sigaction(endings[i], &disk.before[i], NULL);
}

static void on_ending(int number)
{
    (void)!write(STDERR_FILENO, disk.last_words, strlen(disk.last_words));
    disk_close();
    raise(number);
}

const char *disk_open(const char *last_words)
{
    memcpy(disk.path, FOLDER_PATTERN, sizeof disk.path);
    INVARIANT(mkdtemp(disk.path) != NULL, "a folder can be made in /dev/shm");
    disk.folder = open(disk.path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    disk.last_words = last_words;
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        sigaction(endings[i], &(struct sigaction){ .sa_handler = on_ending }, &disk.before[i]);
    return disk.path;
}
