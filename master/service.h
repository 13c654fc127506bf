/* The inside of a running supervisor: supervisor.c sets it up and tears it down, signals.c acts on
 * signals, commit_loop.c keeps the writer thread supplied, and service.c drains and reloads. Each
 * calls only those named after it. All of it runs in the loop's thread. */
#pragma once

#include "master/api/api.h"
#include "master/child_supervisor.h"
#include "master/supervisor.h"
#include "master/systemd.h"
#include "master/watchdog.h"
#include "master/worker_pool.h"
#include "master/writer_thread.h"

typedef enum {
    STAGE_SERVING,
    STAGE_DRAINING, /* no new leases; calls in flight may finish */
    STAGE_CLOSING,  /* every worker is gone, and the last commit is under way */
    STAGE_ENDED,
} service_stage;

enum { SERVICE_SIGNALS = 5 };

typedef struct service service;

/* A call that the supervisor makes itself, at most one of each at a time. */
typedef struct {
    op_call call; /* first, so that the call leads back to the rest */
    service *owner;
    const operation *operation;
    void (*deliver)(const service *self, op_call *call);
    bool in_progress;
    ev_timer tick;
} own_call;

struct service {
    settings *config;
    supervisor_options options;
    service_stage stage;
    int supervisor_lock;
    struct ev_loop *loop;
    writer_state writer;
    worker_pool pool;
    child_supervisor db_client;
    writer_thread writer_thread;
    watchdog *watchdog;
    api *listeners;

    group_commit work;
    call_queue calls; /* for the next commit */
    uint32_t call_count;
    bool any_abandoned; /* since the last commit began */
    bool write_wanted;
    bool read_wanted;
    bool reload_wanted;
    bool signalled;
    uint32_t failed_commits; /* in a row */

    ev_prepare before_sleep;
    ev_io wake_fd;
    ev_timer write_timer;
    ev_timer read_timer;
    ev_periodic clock_watch;
    ev_timer drain_limit;
    ev_signal signals[SERVICE_SIGNALS];
    own_call dump;
    own_call progress;
    own_call heartbeat;
};

/* service.c */
void service_drain(service *self);
/* Has workers, and the database client if there is to be one, start with the present settings. */
void service_start_children(service *self, int snapshot);
/* Only between commits. */
void service_reload(service *self);

/* commit_loop.c */
/* Ends an earlier supervisor's leases, before there is any worker or writer thread. */
bool commit_loop_recover(service *self, error *problem);
bool commit_loop_start(service *self, error *problem);
void commit_loop_take_call(void *owner, op_call *call);
call_taker commit_loop_taker(service *self);

/* signals.c */
/* Holds back the signals that would end a process that is not ready for them. */
void signals_hold(void);
void signals_start(service *self);
void signals_stop(service *self);
