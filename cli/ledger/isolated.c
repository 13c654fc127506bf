#include "cli/ledger/isolated.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static const int crashes[] = { SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL };
static const int interruptions[] = { SIGINT, SIGTERM, SIGHUP };

typedef struct {
    bool finished;
    bool done;
    error problem;
    max_align_t task[];
} child_result;

static _Noreturn void run_child(bool (*work)(void *, error *), child_result *shared, pid_t parent)
{
    /* A core dump would hold the ledger, and the secrets of the configuration. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        signal(crashes[i], SIG_DFL);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent) {
        shared->done = work(shared->task, &shared->problem);
        shared->finished = true;
    }
    _exit(EXIT_SUCCESS);
}

/* Returns the signal that ended it, or that we ended it for; else 0. */
static int await_child(pid_t child, const sigset_t *awaited)
{
    int status = 0;
    int interruption = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        int number = sigwaitinfo(awaited, NULL);
        if (number > 0 && number != SIGCHLD && kill(child, SIGKILL) == 0)
            interruption = number;
    }
    return interruption == 0 && WIFSIGNALED(status) ? WTERMSIG(status) : interruption;
}

static bool take_result(const child_result *shared, int ending, error *problem)
{
    if (shared->finished) {
        *problem = shared->problem;
        return shared->done;
    }
    for (size_t i = 0; i < COUNT_OF(crashes); i++)
        if (ending == crashes[i])
            return FAIL(problem, ERROR_DAMAGED, "a page is so damaged that it cannot be read (%s)",
                        strsignal(ending));
    return FAIL(problem, ERROR_UNAVAILABLE, "stopped before the end (%s)", strsignal(ending));
}

static sigset_t signals_to_await(void)
{
    sigset_t awaited;
    sigemptyset(&awaited);
    sigaddset(&awaited, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    for (size_t i = 0; i < COUNT_OF(interruptions); i++) {
        struct sigaction present;
        /* One that is ignored, as under nohup, stays so. */
        if (sigaction(interruptions[i], NULL, &present) == 0 && present.sa_handler != SIG_IGN)
            sigaddset(&awaited, interruptions[i]);
    }
    return awaited;
}

bool run_isolated(bool (*work)(void *task, error *problem), void *task, size_t size, error *problem)
{
    child_result *shared = mmap(NULL, sizeof *shared + size, PROT_READ | PROT_WRITE,
                                MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return FAIL_ERRNO(problem, "cannot get memory");
    memcpy(shared->task, task, size);
    sigset_t awaited = signals_to_await();
    sigset_t before;
    sigprocmask(SIG_BLOCK, &awaited, &before);
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        run_child(work, shared, parent);
    }
    bool done = child > 0 ? take_result(shared, await_child(child, &awaited), problem)
                          : FAIL_ERRNO(problem, "cannot start a process");
    sigprocmask(SIG_SETMASK, &before, NULL);
    memcpy(task, shared->task, size);
    munmap(shared, sizeof *shared + size);
    return done;
}
