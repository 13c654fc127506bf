/* The supervisor's workers: starting them, replacing them, and keeping each one's ring.
 *
 * A seat goes from free to working, to gone when its worker is reaped, and back to free once its
 * reports and leases are settled in the ledger. All of this belongs to the loop's thread, apart
 * from crew_signal and crew_process_state. */
#pragma once

#include <ev.h>
#include <pthread.h>

#include "conf/settings.h"
#include "shm/board.h"
#include "shm/ring.h"

typedef enum { SEAT_FREE, SEAT_WORKING, SEAT_GONE } seat_stage;

typedef struct {
    seat_stage stage;
    _Atomic pid_t pid; /* 0 once reaped; changed under the crew's lock */
    bool draining;
    int bell;
    int state_file; /* in /proc; kept open, so that the watchdog needs no new descriptor */
    ring results;
    int64_t started_us;
    _Atomic(const char *) killed_for; /* set by the watchdog, and logged once it is reaped */
} crew_member;

typedef struct {
    struct ev_loop *loop;
    board *board;
    /* What each worker inherits. The crew owns only the snapshot of the settings. */
    int settings_memory;
    int board_memory;
    int supervisor_bell;
    int watchdog_bell;
    int ownership;

    uint32_t wanted;
    bool resting;
    size_t ring_bytes;
    uint32_t quick_deaths;
    ev_timer restart;
    pthread_mutex_t reaping; /* so that no signal is sent to a pid that has been reused */
    crew_member members[BOARD_SEATS];
} crew;

/* The caller has set the loop, the board and the descriptors that it owns. */
void crew_init(crew *team);
/* Every worker must have been reaped. */
void crew_release(crew *team);

/* A copy of the settings for workers to come. Returns its descriptor, or -1. */
int crew_snapshot(const settings *config, fault *problem);
/* Takes the snapshot. Those at work finish their calls and leave; new ones start beside them. */
void crew_adopt(crew *team, const settings *config, int snapshot);
/* Has all finish their calls and leave, and starts no more. */
void crew_drain(crew *team);
/* The same, but only for as long as it is `resting`. */
void crew_rest(crew *team, bool resting);

/* Starts this program as `bursar ROLE`, with a worker's descriptors and signals, to die with the
 * supervisor. Returns its pid, or -1 with errno set. */
pid_t crew_fork(const crew *team, const char *role, int ring_memory_descriptor, int bell);

/* Reaps those that have ended. Returns whether any had. */
bool crew_reap(crew *team);
/* Frees a seat that is gone, and starts a worker if one is wanted. */
void crew_vacate(crew *team, uint32_t index);

void crew_wake(crew *team, uint32_t index);
/* From any thread. Does nothing if the seat no longer has that worker. */
void crew_signal(crew *team, uint32_t index, pid_t pid, int signal_number);
/* From any thread. Its letter in /proc, or '?'. */
char crew_process_state(crew *team, uint32_t index);
void crew_kill_all(crew *team);

uint32_t crew_count(const crew *team, seat_stage stage);
