#include "postgres/client_main.h"

#include <sys/prctl.h>

#include "base/log.h"
#include "client/remote.h"
#include "postgres/db_client.h"
#include "shm/shared_memory.h"

static void keep_waiting(void *unused)
{
    (void)unused;
}

static bool perform(void *service, op_call *call, error *problem)
{
    if (remote_exchange(service, call, problem) != REMOTE_ANSWERED)
        return false;
    return call->status < 400 ||
           FAIL(problem, ERROR_UNAVAILABLE, "the ledger refuses: %s", buffer_text(&call->reply));
}

static bool perform_for_command(void *link, op_call *call, error *problem)
{
    return client_perform(link, call, problem);
}

bool db_client_reserve_for(invocation *given, error *problem)
{
    bool done = db_client_reserve_ids(given->config, perform_for_command, given->ledger, problem);
    client_release(given->ledger);
    return done;
}

int db_client_main(void)
{
    prctl(PR_SET_NAME, "bursar-bridge");
    error problem;
    size_t size = 0;
    const settings *config = memory_map(WORKER_SETTINGS, &size, &problem);
    if (config == NULL || size != sizeof *config) {
        log_error("only a supervisor can start the bridge: use serve");
        return 1;
    }
    remote *service = remote_open(config->data_dir, keep_waiting, NULL, &problem);
    if (service == NULL) {
        log_error("the bridge cannot start: %s", problem.text);
        return 1;
    }
    db_client_run(config, WORKER_OWN_WAKE_FD, perform, service);
    remote_close(service);
    return 0;
}
