#include "store/db/ownership.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "store/db/folder.h"

/* A POSIX lock, unlike a flock, names its holder and is not inherited by workers. */
static const char mark_name[] = "supervisor.lock";

static bool is_marked(int mark, pid_t *pid)
{
    struct flock holder = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
    bool marked = fcntl(mark, F_GETLK, &holder) == 0 && holder.l_type != F_UNLCK;
    *pid = marked ? holder.l_pid : 0;
    return marked;
}

int supervisor_claim(const char *folder, error *problem)
{
    int mark = folder_open_lock(folder, mark_name, problem);
    pid_t other = 0;
    while (mark >= 0) {
        struct flock claim = { .l_type = F_WRLCK, .l_whence = SEEK_SET };
        if (fcntl(mark, F_SETLK, &claim) == 0)
            return mark;
        if (errno != EACCES && errno != EAGAIN) {
            error_set_errno(problem, "cannot lock %s in %s", mark_name, folder);
            break;
        }
        if (is_marked(mark, &other)) {
            error_set(problem, ERROR_CONFLICT,
                      "the ledger in %s already has a supervisor, with pid %d", folder, (int)other);
            break;
        }
    }
    if (mark >= 0)
        close(mark);
    return -1;
}

bool supervisor_present(const char *folder, pid_t *pid)
{
    *pid = 0;
    int mark = open(folder_file(folder, mark_name).text, O_RDONLY | O_CLOEXEC);
    if (mark < 0)
        return false;
    bool present = is_marked(mark, pid);
    close(mark);
    return present;
}

int ownership_take(const char *folder, bool wait, error *problem)
{
    return folder_lock(folder, "owner.lock", wait ? LOCK_EX : LOCK_EX | LOCK_NB, problem);
}
