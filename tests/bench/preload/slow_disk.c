#include "tests/bench/preload/slow_disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { FLUSH_NS = 5000000, SECOND_NS = 1000000000 };

static struct timespec end_of_a_flush_begun_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    long ns = now.tv_nsec + FLUSH_NS;
    return (struct timespec){ now.tv_sec + ns / SECOND_NS, ns % SECOND_NS };
}

static void linger(struct timespec end, const char *counter_path)
{
    int cause = errno;
    int counter = open(counter_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (write(counter, ".", 1) != 1)
        abort();
    close(counter);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, NULL) == EINTR)
        continue;
    errno = cause;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): its names are reserved */

int fdatasync(int file)
{
    struct timespec end = end_of_a_flush_begun_now();
    int result = (int)syscall(SYS_fdatasync, file);
    linger(end, SLOWED_SYNCS_FILE);
    return result;
}

ssize_t pwrite(int file, const void *bytes, size_t length, off_t offset)
{
    struct timespec end = end_of_a_flush_begun_now();
    ssize_t written = syscall(SYS_pwrite64, file, bytes, length, offset);
    if (written > 0 && (fcntl(file, F_GETFL) & O_DSYNC) != 0)
        linger(end, SLOWED_WRITES_FILE);
    return written;
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
