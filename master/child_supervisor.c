#include "master/child_supervisor.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "shm/shared_memory.h"

static const double restart_seconds = 0.5;
static const double parting_seconds = 3;

static void set_timer(bridge_keeper *keeper, double seconds)
{
    ev_timer_stop(keeper->team->loop, &keeper->timer);
    ev_timer_set(&keeper->timer, seconds, 0);
    ev_timer_start(keeper->team->loop, &keeper->timer);
}

static void start(bridge_keeper *keeper)
{
    fault problem;
    keeper->killed = false;
    keeper->bell = bell_create(&problem);
    pid_t pid =
        keeper->bell >= 0 ? crew_fork(keeper->team, "bridge", keeper->bell, keeper->bell) : -1;
    if (pid > 0) {
        keeper->pid = pid;
        return;
    }
    if (keeper->bell >= 0) {
        fault_set_errno(&problem, "cannot fork");
        close(keeper->bell);
    }
    log_error("cannot start the bridge to PostgreSQL: %s", problem.text);
    set_timer(keeper, restart_seconds);
}

static void end(bridge_keeper *keeper)
{
    keeper->killed = true;
    kill(keeper->pid, SIGKILL);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    bridge_keeper *keeper = timer->data;
    if (keeper->pid != 0)
        end(keeper);
    else if (keeper->wanted)
        start(keeper);
}

void keeper_renew(bridge_keeper *keeper, crew *team, bool wanted)
{
    if (keeper->team == NULL) {
        keeper->team = team;
        ev_init(&keeper->timer, on_timer);
        keeper->timer.data = keeper;
    }
    keeper->wanted = wanted;
    ev_timer_stop(team->loop, &keeper->timer);
    on_timer(team->loop, &keeper->timer, 0);
}

void keeper_wake(const bridge_keeper *keeper)
{
    if (keeper->pid != 0)
        bell_ring(keeper->bell);
}

void keeper_reap(bridge_keeper *keeper)
{
    int status = 0;
    if (keeper->pid == 0 || waitpid(keeper->pid, &status, WNOHANG) != keeper->pid)
        return;
    keeper->pid = 0;
    close(keeper->bell);
    bool has_drained = WIFEXITED(status) && WEXITSTATUS(status) == 0;
    if (has_drained || !keeper->wanted)
        return;
    if (!keeper->killed)
        log_warning("the bridge to PostgreSQL has ended, and is started again");
    set_timer(keeper, keeper->killed ? 0 : restart_seconds);
}

bool keeper_dismiss(bridge_keeper *keeper)
{
    if (keeper->wanted)
        set_timer(keeper, parting_seconds);
    keeper->wanted = false;
    return keeper->pid == 0;
}
