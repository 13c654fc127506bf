#include "sandbox/demo/workspace.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "conf/text_file.h"

enum { MOST_WORDS = 48, PAUSE_NS = 20 * 1000 * 1000 };

static sigset_t stopping_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGQUIT);
    return signals;
}

bool workspace_open(workspace *space, error *problem)
{
    *space = (workspace){ .folder_descriptor = -1 };
    sigset_t signals = stopping_signals();
    sigprocmask(SIG_BLOCK, &signals, &space->mask_before);
    /* A killed supervisor's workers become ours, so that we can tell when the last has gone. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    const char *parent = getenv("TMPDIR");
    if (parent == NULL || parent[0] == '\0')
        parent = P_tmpdir;
    snprintf(space->folder, sizeof space->folder, "%s/bursar-demo-XXXXXX", parent);
    if (mkdtemp(space->folder) == NULL) {
        space->folder[0] = '\0';
        return FAIL_ERRNO(problem, "cannot make a temporary folder in %s", parent);
    }
    space->folder_descriptor = open(space->folder, O_DIRECTORY | O_CLOEXEC);
    return space->folder_descriptor >= 0 || FAIL_ERRNO(problem, "cannot open %s", space->folder);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about;
    (void)kind;
    (void)place;
    remove(path);
    return 0;
}

void workspace_close(workspace *space)
{
    workspace_kill(&space->engine);
    workspace_kill(&space->sandbox);
    /* Workers die with their supervisor. */
    while (wait(NULL) > 0 || errno == EINTR)
        continue;
    if (space->folder_descriptor >= 0)
        close(space->folder_descriptor);
    if (space->folder[0] != '\0')
        nftw(space->folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    sigprocmask(SIG_SETMASK, &space->mask_before, NULL);
}

bool workspace_pause(error *problem)
{
    sigset_t signals = stopping_signals();
    return sigtimedwait(&signals, NULL, &(struct timespec){ .tv_nsec = PAUSE_NS }) < 0 ||
           FAIL(problem, ERROR_CONFLICT, "the demo was interrupted, and has left nothing behind");
}

static int create(const workspace *space, const char *name, const char *ending)
{
    char whole[NAME_MAX];
    snprintf(whole, sizeof whole, "%s%s", name, ending);
    return openat(space->folder_descriptor, whole, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
}

bool workspace_write(const workspace *space, const char *name, span text, error *problem)
{
    int descriptor = create(space, name, "");
    FILE *file = descriptor >= 0 ? must_have(fdopen(descriptor, "w")) : NULL;
    bool written = file != NULL && fwrite(text.bytes, 1, text.length, file) == text.length;
    if (file != NULL && fclose(file) != 0)
        written = false;
    return written || FAIL_ERRNO(problem, "cannot write %s/%s", space->folder, name);
}

bool workspace_read(const workspace *space, const char *name, buffer *text, error *problem)
{
    buffer path = { 0 };
    buffer_printf(&path, "%s/%s", space->folder, name);
    buffer_cut(text, 0);
    bool whole = text_file_read(path.bytes, text, problem);
    buffer_free(&path);
    return whole;
}

static _Noreturn void exec_child(const workspace *space, const char *const *words, pid_t parent,
                                 int output, int log)
{
    char *arguments[MOST_WORDS] = { (char *)"bursar" };
    for (size_t i = 0; words[i] != NULL && i + 2 < MOST_WORDS; i++)
        arguments[i + 1] = (char *)words[i];
    /* In a group of its own, Ctrl-C does not reach it; and it must not outlive a killed demo. */
    if (setpgid(0, 0) == 0 && prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent &&
        fchdir(space->folder_descriptor) == 0 && freopen("/dev/null", "r", stdin) != NULL &&
        dup2(output, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0 &&
        sigprocmask(SIG_SETMASK, &space->mask_before, NULL) == 0)
        execv("/proc/self/exe", arguments);
    perror("cannot start bursar");
    _exit(EXIT_FAILURE);
}

bool workspace_start(const workspace *space, const char *const *words, pid_t *child, error *problem)
{
    int output = create(space, words[0], ".out");
    int log = create(space, words[0], ".log");
    pid_t parent = getpid();
    pid_t made = output >= 0 && log >= 0 ? fork() : -1;
    if (made == 0)
        exec_child(space, words, parent, output, log);
    if (made < 0)
        error_set_errno(problem, "cannot start `bursar %s`", words[0]);
    else
        *child = made;
    if (output >= 0)
        close(output);
    if (log >= 0)
        close(log);
    return made > 0;
}

static bool fail_with_log(const workspace *space, const char *command_name, error *problem)
{
    char name[NAME_MAX];
    snprintf(name, sizeof name, "%s.log", command_name);
    buffer log = { 0 };
    if (workspace_read(space, name, &log, problem) && log.length > 0)
        buffer_cut(&log, log.length - 1);
    const char *last = strrchr(buffer_text(&log), '\n');
    error_set(problem, ERROR_UNAVAILABLE, "`bursar %s` failed: %s", command_name,
              last != NULL ? last + 1 : buffer_text(&log));
    buffer_free(&log);
    return false;
}

bool workspace_run(const workspace *space, const char *const *words, error *problem)
{
    pid_t child = 0;
    int status = 0;
    if (!workspace_start(space, words, &child, problem))
        return false;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (!workspace_pause(problem)) {
            workspace_kill(&child);
            return false;
        }
    }
    return status == 0 || fail_with_log(space, words[0], problem);
}

static bool check_child(const workspace *space, const char *command_name, pid_t *child,
                        error *problem)
{
    if (*child == 0 || waitpid(*child, NULL, WNOHANG) == 0)
        return true;
    *child = 0;
    return fail_with_log(space, command_name, problem);
}

bool workspace_check(workspace *space, error *problem)
{
    return check_child(space, "sandbox", &space->sandbox, problem) &&
           check_child(space, "serve", &space->engine, problem);
}

void workspace_kill(pid_t *child)
{
    if (*child <= 0)
        return;
    kill(*child, SIGKILL);
    waitpid(*child, NULL, 0);
    *child = 0;
}

bool workspace_kill_worker(const workspace *space, pid_t worker)
{
    return worker > 0 && worker != space->engine && getpgid(worker) == space->engine &&
           kill(worker, SIGKILL) == 0;
}
