/* What a test asks of the faulty build, which is bursar linked with the wrappers in seams/.
 *
 * The plan is a file that the test and every such process map, so it can be changed while they run.
 * PLAN_VARIABLE, in their environment, names it. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define PLAN_VARIABLE "FAULTS_PLAN"

/* A place in the program: what it is doing, and how far it has come. */
typedef struct {
    char activity[24];
    char step[24];
} crash_point;

/* The owner is the supervisor, or a command that has the ledger to itself. */
typedef enum { SIDE_OWNER, SIDE_WORKER, SIDES } side;

typedef enum {
    INJECTION_NONE,
    INJECTION_NO_SPACE,
    INJECTION_ERROR,
    INJECTION_SHORT_WRITE,
    INJECTION_ERROR_AFTER, /* the bytes are written, and it fails all the same */
    INJECTIONS
} injection;

/* How the supervisor sees the timing of submits, on which it depends whether it defers a commit. */
typedef enum {
    STREAM_AS_IT_IS,
    STREAM_CLOSE,   /* each comes close after another, and then there is a pause */
    STREAM_ENDLESS, /* and there is none, so only something else brings the commit */
} submit_stream;

enum { PLAN_WORKERS = 8 };

typedef struct {
    /* The first process to reach `trap` while it is `armed` names itself in `caught`, and stays
     * there until that is cleared. */
    crash_point trap;
    atomic_bool armed;
    atomic_int caught;

    /* A side's writes and flushes count `countdown` down. The one that brings it to 0 meets the
     * fault `kind`, and all that follow meet `then`. */
    struct {
        atomic_int countdown;
        _Atomic injection kind;
        _Atomic injection then;
    } failing[SIDES];
    atomic_bool disk_full; /* the ledger's file cannot grow */
    atomic_int flush_ms;
    atomic_bool journalling;

    _Atomic submit_stream stream;
    atomic_uint log_flushes; /* of the write-ahead log, that have succeeded */

    /* Whoever next gives up the write lock waits for a waiter, and then fails to wake it. */
    atomic_bool lose_wake_up;

    _Atomic int64_t skipped_us; /* added to the time since boot */
    char boot_id[40];           /* empty for the machine's own */

    atomic_uint workers_started;
    atomic_int workers[PLAN_WORKERS]; /* those that live, and some that did */
} fault_plan;

/* While `journalling`, JOURNAL_FILE gets these in the order that they happen, each followed by its
 * bytes. */
#define JOURNAL_FILE "journal"

typedef enum {
    NOTE_WRITE,          /* to the file, at `offset`; not yet durable */
    NOTE_WRITE_FLUSHED,  /* the last write is durable, and it alone */
    NOTE_FLUSH,          /* every write to the file so far is durable */
    NOTE_CREATE,         /* of the log; not yet durable */
    NOTE_RENAME,         /* not yet durable */
    NOTE_FOLDER_FLUSHED, /* every name so far is durable */
    NOTE_SAID,           /* to a gateway, a receiver or a client */
} note_kind;

typedef enum { DISK_LEDGER, DISK_LOG, DISK_WITNESS, DISK_FILES } disk_file;

typedef struct {
    note_kind kind;
    disk_file file;
    uint64_t length;
    int64_t offset;
} journal_note;
