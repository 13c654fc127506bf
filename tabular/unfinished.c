#include "tabular/unfinished.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"

enum { QUIET_MS = 1000 };

/* These refuse a lease whenever their server has not granted one, writer or no writer. */
static bool is_remote(int file)
{
    struct statfs system;
    if (fstatfs(file, &system) != 0)
        return true;
    uint32_t type = (uint32_t)system.f_type;
    return type == NFS_SUPER_MAGIC || type == CIFS_SUPER_MAGIC || type == SMB2_SUPER_MAGIC;
}

/* The kernel grants a read lease only while nobody has the file open for writing. */
static bool has_writer(int file)
{
    /* Standard input may be a temporary file that was opened both ways, and so count itself. */
    if ((fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY || is_remote(file))
        return false;
    /* A writer that comes during the lease is announced by SIGIO, which would end us. */
    if (fcntl(file, F_SETSIG, SIGURG) != 0)
        return false;
    if (fcntl(file, F_SETLEASE, F_RDLCK) != 0)
        return errno == EAGAIN;
    fcntl(file, F_SETLEASE, F_UNLCK);
    return false;
}

bool writers_check_none(int file, struct stat *before, error *problem)
{
    if (fstat(file, before) != 0)
        return FAIL_ERRNO(problem, "it cannot be examined");
    return !S_ISREG(before->st_mode) || !has_writer(file) ||
           FAIL(problem, ERROR_INVALID,
                "a program has it open for writing, so it may not be whole: run this again once "
                "that has closed it");
}

static void wait_until_quiet(const struct stat *file)
{
    int64_t changed_ms = file->st_mtim.tv_sec * 1000 + file->st_mtim.tv_nsec / 1000000;
    int64_t age_ms = clock_wall().unix_ms - changed_ms;
    if (age_ms < QUIET_MS)
        usleep((useconds_t)(QUIET_MS - (age_ms > 0 ? age_ms : 0)) * 1000);
}

bool writers_check_unchanged(int file, const struct stat *before, bool in_mid_line, error *problem)
{
    if (!S_ISREG(before->st_mode))
        return true;
    if (in_mid_line)
        wait_until_quiet(before);
    struct stat after;
    if (!writers_check_none(file, &after, problem))
        return false;
    return (after.st_size == before->st_size && after.st_mtim.tv_sec == before->st_mtim.tv_sec &&
            after.st_mtim.tv_nsec == before->st_mtim.tv_nsec) ||
           FAIL(problem, ERROR_INVALID,
                "it changed while it was being read: run this again once it has been written");
}
