#include "master/child_supervisor.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "shm/shared_memory.h"

static const double restart_seconds = 0.5;
static const double parting_seconds = 3;

static void set_timer(db_client_supervisor *child_supervisor, double seconds)
{
    ev_timer_stop(child_supervisor->team->loop, &child_supervisor->timer);
    ev_timer_set(&child_supervisor->timer, seconds, 0);
    ev_timer_start(child_supervisor->team->loop, &child_supervisor->timer);
}

static void start(db_client_supervisor *child_supervisor)
{
    error problem;
    child_supervisor->killed = false;
    child_supervisor->wake_fd = wake_fd_create(&problem);
    pid_t pid = child_supervisor->wake_fd >= 0
                    ? worker_pool_fork(child_supervisor->team, "db-client",
                                       child_supervisor->wake_fd, child_supervisor->wake_fd)
                    : -1;
    if (pid > 0) {
        child_supervisor->pid = pid;
        return;
    }
    if (child_supervisor->wake_fd >= 0) {
        error_set_errno(&problem, "cannot fork");
        close(child_supervisor->wake_fd);
    }
    log_error("cannot start the database client: %s", problem.text);
    set_timer(child_supervisor, restart_seconds);
}

static void end(db_client_supervisor *child_supervisor)
{
    child_supervisor->killed = true;
    kill(child_supervisor->pid, SIGKILL);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    db_client_supervisor *child_supervisor = timer->data;
    if (child_supervisor->pid != 0)
        end(child_supervisor);
    else if (child_supervisor->wanted)
        start(child_supervisor);
}

void child_supervisor_renew(db_client_supervisor *child_supervisor, worker_pool *team, bool wanted)
{
    if (child_supervisor->team == NULL) {
        child_supervisor->team = team;
        ev_init(&child_supervisor->timer, on_timer);
        child_supervisor->timer.data = child_supervisor;
    }
    child_supervisor->wanted = wanted;
    ev_timer_stop(team->loop, &child_supervisor->timer);
    on_timer(team->loop, &child_supervisor->timer, 0);
}

void child_supervisor_wake(const db_client_supervisor *child_supervisor)
{
    if (child_supervisor->pid != 0)
        wake_fd_signal(child_supervisor->wake_fd);
}

void child_supervisor_reap(db_client_supervisor *child_supervisor)
{
    int status = 0;
    if (child_supervisor->pid == 0 ||
        waitpid(child_supervisor->pid, &status, WNOHANG) != child_supervisor->pid)
        return;
    child_supervisor->pid = 0;
    close(child_supervisor->wake_fd);
    bool has_drained = WIFEXITED(status) && WEXITSTATUS(status) == 0;
    if (has_drained || !child_supervisor->wanted)
        return;
    if (!child_supervisor->killed)
        log_warning("the database client has ended, and is started again");
    set_timer(child_supervisor, child_supervisor->killed ? 0 : restart_seconds);
}

bool child_supervisor_dismiss(db_client_supervisor *child_supervisor)
{
    if (child_supervisor->wanted)
        set_timer(child_supervisor, parting_seconds);
    child_supervisor->wanted = false;
    return child_supervisor->pid == 0;
}
